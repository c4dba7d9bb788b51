"""Build competition.toml and the files that it names from a bundle."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import tomlkit
from django.utils.text import slugify

from competition.importing.codabench.bundle import Bundle, Files, build_zip
from competition.importing.codabench.examples import choose_example
from competition.importing.codabench.manifest import MANIFEST_FILENAME, Task, read_manifest
from competition.importing.codabench.schedule import ScheduledPhase, convert_phases
from competition.importing.file_sources import CONFIG_FILENAME
from competition.text import normalize_text
from scoring import Refused, Source
from scoring.errors import format_examples, quote_text
from scoring.program.options import METADATA_FILENAMES

LANGUAGE_CODE = "all"
MAX_SLUG_LENGTH = 44
"""This leaves room for a numeric suffix."""
MAX_TITLE_LENGTH = 100
MAX_DECIMAL_PLACES = 12
IMAGE_PATTERN = re.compile(r"<img\b|!\[", re.IGNORECASE)

type Settings = dict[str, Any]


@dataclass(frozen=True)
class Conversion:
    files: Files
    notes: list[str]
    """What was not carried over, and what had to be chosen."""


def convert_bundle(files: Mapping[str, bytes], reserved_slugs: Collection[str] = ()) -> Conversion:
    """Convert a bundle's files, by path. The competition's slug is none of `reserved_slugs`."""
    return _Converter(Bundle(files)).convert(reserved_slugs)


def _build_slug(title: str, default: str, reserved_slugs: Collection[str]) -> str:
    slug = slugify(title)[:MAX_SLUG_LENGTH].strip("-_") or default
    candidates = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in reserved_slugs)


def _normalize_title(title: str) -> str:
    return normalize_text(title)[:MAX_TITLE_LENGTH].strip()


class _Converter:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.manifest = read_manifest(Source(MANIFEST_FILENAME, bundle.files[MANIFEST_FILENAME]))
        self.files: Files = {}
        self.notes: list[str] = []
        self.directories: dict[str, Files] = {}
        self.phases = convert_phases(self.manifest, self.notes)
        self.metrics = self._convert_columns()
        self.reference_fingerprints: set[bytes] = set()
        for task in self.manifest.tasks:
            if task.reference_data:
                for path, data in bundle.read_dataset(task.reference_data).items():
                    self.reference_fingerprints |= bundle.compute_fingerprints(path, data)

    def convert(self, reserved_slugs: Collection[str]) -> Conversion:
        manifest = self.manifest
        config: Settings = {
            "slug": _build_slug(manifest.title, "competition", reserved_slugs),
            "title": _normalize_title(manifest.title) or "Competition",
            "summary": normalize_text(manifest.description),
            "registration": "open" if manifest.registration_auto_approve else "approved",
        }
        if terms := self._read_page(manifest.terms):
            config["terms"] = "terms.md"
            self.files["terms.md"] = terms.encode()
        config["pages"] = self._convert_pages()
        config["phases"] = [phase.settings for phase in self.phases]
        config["tracks"] = self._convert_tracks()
        self._note_ignored_settings()

        notes = list(dict.fromkeys(map(normalize_text, self.notes)))
        comments = "".join(f"# {note}\n" for note in notes)
        self.files[CONFIG_FILENAME] = (
            f"# Imported from {MANIFEST_FILENAME}.\n{comments}\n{tomlkit.dumps(config)}".encode()
        )
        return Conversion(self.files, notes)

    def _note_ignored_settings(self) -> None:
        keys = {key for section in self.manifest.iterate_sections() for key in section.model_extra or ()}
        if keys & {"docker_image", "competition_docker_image"}:
            self.notes.append("The Docker image is not used. The scoring program runs with the site's Python packages.")
        if keys := keys - {"docker_image", "competition_docker_image"}:
            names = [f"{key} (of tasks and phases)" if key == "description" else key for key in sorted(keys)]
            self.notes.append(f"These settings are not carried over: {format_examples(names, len(names), limit=20)}.")

    def _convert_pages(self) -> list[str]:
        paths: dict[str, str] = {}
        for page in self.manifest.pages:
            if text := self._read_page(page.file):
                title = _normalize_title(page.title) or "Page"
                slug = _build_slug(title, "page", paths)
                paths[slug] = f"pages/{slug}.md"
                self.files[paths[slug]] = f"# {title}\n\n{text}".encode()
        return list(paths.values())

    def _read_page(self, name: str) -> str:
        """Return the page as Markdown, or "" if it cannot be carried over."""
        if not name:
            return ""
        source = self.bundle.get_file(name)
        if source is None:
            raise Refused(f"names the page {quote_text(name, 255)}, which is not in the bundle.", MANIFEST_FILENAME)
        if not self._is_publishable(source.name, source.data):
            return ""
        text = source.decode()
        if not text.strip():
            self.notes.append(f"The page {name} is left out, as it is empty.")
            return ""
        if IMAGE_PATTERN.search(text):
            self.notes.append(f"The images of {name} are not shown.")
        if source.name.lower().endswith((".html", ".htm")):
            # Markdown passes HTML through, but takes an indented line for code.
            parts = re.split(r"(<pre\b.*?(?:</pre>|\Z))", text, flags=re.DOTALL | re.IGNORECASE)
            parts[::2] = [re.sub(r"(?m)^[ \t]+", "", part) for part in parts[::2]]
            text = "".join(parts)
        return text

    def _convert_columns(self) -> list[Settings]:
        leaderboard, *other_leaderboards = self.manifest.leaderboards
        if other_leaderboards:
            self.notes.append("Only the first leaderboard is carried over.")
        metrics = {}
        columns = sorted(
            leaderboard.columns, key=lambda column: (column.index != leaderboard.primary_index, column.index)
        )
        for column in columns:
            if column.computation or column.hidden:
                reason = "hidden" if column.hidden else "computed from others. Let the scoring program write it"
                self.notes.append(f"The column {column.key!r} is left out, as it is {reason}.")
                continue
            metrics[column.key] = {
                "name": column.key,
                "title": _normalize_title(column.title or column.key),
                "higher_is_better": column.sorting == "desc",
                "percent": False,
                "places": min(column.precision, MAX_DECIMAL_PLACES),
            }
        if not metrics:
            raise Refused("the leaderboard has no visible column that the scoring program writes.", MANIFEST_FILENAME)
        self.notes.append(f"The column {next(iter(metrics))!r} ranks the entries.")
        return list(metrics.values())

    def _convert_tracks(self) -> list[Settings]:
        """Return a track for each task of the evaluation phase, which is the last one before the reveal."""
        *earlier_phases, evaluation_phase = [phase for phase in self.phases if not phase.settings["post_evaluation"]]
        evaluation_tasks = self.manifest.get_tasks(evaluation_phase.source)
        is_blind = evaluation_phase.settings.get("blind", False)
        visibility = "hidden until the reveal" if is_blind else 'public. To hide them, write "split = { final = 1 }"'
        self.notes.append(f"The data of {evaluation_phase.name!r} decides the results. Its scores are {visibility}.")
        if len(evaluation_tasks) > 1:
            self.notes.append("Each task is a track with its own uploads. Phases' tasks are matched by position.")

        # A phase either has data of its own for each of its tracks, or uses the evaluation data in all.
        evaluation_references = list(map(self._read_reference, evaluation_tasks))
        phases_with_data = []
        for phase in self.phases:
            tasks = self.manifest.get_tasks(phase.source)
            if list(map(self._read_reference, tasks)) == evaluation_references:
                if list(map(self._read_program, tasks)) != list(map(self._read_program, evaluation_tasks)):
                    self.notes.append(f"The phase {phase.name!r} uses the program of {evaluation_phase.name!r}.")
            elif phase in earlier_phases:
                phases_with_data.append(phase)
                for task in tasks[len(evaluation_tasks) :]:
                    self.notes.append(f"The task {task.name!r} is left out: {evaluation_phase.name!r} has fewer tasks.")
            else:
                self.notes.append(f"The phase {phase.name!r} uses the data of {evaluation_phase.name!r}, not its own.")

        tracks: dict[str, Settings] = {}
        for position, task in enumerate(evaluation_tasks):
            title = (_normalize_title(task.name) or "Task") if len(evaluation_tasks) > 1 else "Results"
            slug = _build_slug(title, "task", tracks)
            dataset = self._convert_task(task, "final" if is_blind else "public")
            phase_datasets = {}
            for phase in self.phases:
                tasks = self.manifest.get_tasks(phase.source)
                if position >= len(tasks):
                    continue
                paths = self._convert_downloads(phase, tasks[position])
                if phase in phases_with_data:
                    phase_datasets[phase.name] = self._convert_task(tasks[position], "public") | {"files": paths}
                    continue
                offered_paths = [file["path"] for file in dataset["files"]]
                new_paths = [path for path in paths if path not in offered_paths]
                dataset["files"] += [{"path": path, "release": phase.settings["opens"]} for path in new_paths]
            if phase_datasets:
                dataset["phases"] = phase_datasets
                self._prevent_inherited_example(dataset)
            tracks[slug] = {"slug": slug, "title": title, "task": "program", "options": {"metrics": self.metrics}}
            tracks[slug]["languages"] = {LANGUAGE_CODE: dataset}
        return list(tracks.values())

    @staticmethod
    def _prevent_inherited_example(dataset: Settings) -> None:
        """Name gold as the example of each phase that has none, as a phase inherits its language's options."""
        for phase_dataset in dataset["phases"].values():
            if "example" in dataset["options"]:
                phase_dataset["options"].setdefault("example", phase_dataset["gold"])

    def _read_reference(self, task: Task) -> Files:
        if not (task.reference_data and task.scoring_program):
            problem = f"the task {task.name or task.index!r} needs both reference_data and scoring_program."
            raise Refused(f"{problem} If Codabench stores the task, add its files to the bundle.", MANIFEST_FILENAME)
        return self.bundle.read_dataset(task.reference_data)

    def _read_program(self, task: Task) -> Files:
        """Return the program's files, without a wrapper directory around its metadata."""
        files = self.bundle.read_dataset(task.scoring_program)
        metadata_paths = [path for path in files if posixpath.basename(path) in METADATA_FILENAMES]
        wrapper = posixpath.dirname(min(metadata_paths, key=lambda path: path.count("/"), default=""))
        return {path.removeprefix(f"{wrapper}/"): data for path, data in files.items()}

    def _convert_task(self, task: Task, subset: str) -> Settings:
        program = self._read_program(task)
        options = {"program": self._add_directory("scoring_program", program)}
        example, note = choose_example(self.bundle, self.manifest, task, program, self.metrics)
        self.notes.append(f"Task {task.name or task.index!r}: {note}")
        if example:
            options["example"] = self._add_directory(f"example/{task.index}", example)
        split = tomlkit.inline_table()
        split[subset] = 1
        gold_path = self._add_directory(f"reference/{task.index}", self._read_reference(task))
        return {"gold": gold_path, "split": split, "files": [], "options": options}

    def _add_directory(self, name: str, files: Files) -> str:
        """Add `files` under `name`, with a number if other files have that name. Return the directory's path."""
        candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
        directory = next(path for path in candidates if self.directories.get(path, files) == files)
        self.directories[directory] = files
        self.files |= {f"{directory}/{path}": data for path, data in files.items()}
        return directory

    def _convert_downloads(self, phase: ScheduledPhase, task: Task) -> list[str]:
        """Add the phase's downloads as zip archives, without any reference data, and return their paths."""
        names = {"starting_kit": phase.source.starting_kit, "public_data": phase.source.public_data}
        if self.manifest.make_input_data_available:
            names["input_data"] = task.input_data
        elif task.input_data:
            self.notes.append(f"The input data {task.input_data} is left out, as the bundle does not publish it.")
        paths = []
        for kind, name in names.items():
            files = self.bundle.read_dataset(name) if name else {}
            files = {
                path: data for path, data in files.items() if self._is_publishable(posixpath.join(name, path), data)
            }
            if not files:
                continue
            data = build_zip(files)
            candidates = (f"downloads/{kind}{'' if number == 1 else f'_{number}'}.zip" for number in count(1))
            path = next(path for path in candidates if self.files.get(path, data) == data)
            self.files[path] = data
            paths.append(path)
        return paths

    def _is_publishable(self, path: str, data: bytes) -> bool:
        """Return whether the file is known to hold no reference data. Otherwise note why it is left out."""
        try:
            fingerprints = self.bundle.compute_fingerprints(path, data)
        except Refused as error:
            self.notes.append(f"{path} is left out, as it cannot be searched for reference data: {error}")
            return False
        if fingerprints.isdisjoint(self.reference_fingerprints):
            return True
        self.notes.append(f"{path} is left out, as it holds a copy of reference data.")
        return False
