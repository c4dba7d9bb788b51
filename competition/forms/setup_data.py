"""The set-up forms that take a track's gold, input and further files, several at once."""

import posixpath
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest

from competition import text
from competition.forms.setup_base import SettingsForm
from competition.forms.setup_fields import MultipleFileField
from competition.forms.setup_nodes import Node, Table, Value
from competition.forms.setup_tracks import SplitInput, TrackForm, TrackSettings, build_language_code_field
from competition.importing import file_names, schema
from competition.importing.bundles import extract_bundle
from competition.importing.config_file import ConfigFile
from competition.importing.toml_editing import Assign, Edit
from competition.importing.toml_errors import KeyPath, contains_key_path
from competition.services.setup import generate_slug
from scoring import Refused
from scoring.archives import is_archive


class DropZone(Value):
    """The files for one `key` of a language's table."""

    kind = "drop_zone"

    def __init__(self, form: SettingsForm, key: str, label: str, help_text: str) -> None:
        field = MultipleFileField(label=label, help_text=help_text, required=False)
        field.widget.attrs["data-max-bytes"] = settings.MAX_UPLOAD
        field.widget.attrs["data-max-files"] = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        super().__init__(form, f"{key}_uploads", field)
        self.key = key
        self.assignments: list[tuple[str, str, bytes]] = []
        """The language code, the name and the content of each file."""

    def get_files(self, code: str) -> list[tuple[str, bytes]]:
        """Return the base name and the content of each file that is assigned to the language `code`."""
        return [(posixpath.basename(name), data) for file_code, name, data in self.assignments if file_code == code]

    def read_files(self, extracts_archives: bool) -> list[tuple[str, bytes]]:
        """Return each file's name and content. A member of an archive is named by its path there."""
        files: list[tuple[str, bytes]] = []
        for file in self.value:
            name = text.normalize_text(file.name)
            data = file.read()
            if extracts_archives and is_archive(data):
                files += extract_bundle(name, data).items()
            else:
                files.append((name, data))
        return files


class DataInput(Node):
    """Assigns uploaded files to languages. The user states each file's role, as a wrong guess could publish gold."""

    kind = "data"

    def __init__(self, form: SettingsForm, track: TrackSettings) -> None:
        self.track = track
        formats = track.task.formats
        input_note = "Required." if self._needs_input(track.values) else "Optional: by default, gold implies it."
        self.gold = DropZone(form, "gold", "Gold files", f"All but the sample stays hidden. {formats.get('gold', '')}")
        self.input = DropZone(form, "input", "Input files", f"{input_note} {formats.get('input', '')}")
        downloads_help = "Optional, such as training data. A file that names no language is offered with every one."
        self.downloads = DropZone(form, "files", "Further downloads", downloads_help)
        self.zones = [self.gold, self.input, self.downloads]

        code_help = "Only if the files' names do not give it. They then all belong to this language."
        self.code = Value(form, "language_code", build_language_code_field(required=False, help_text=code_help))
        self.extras: list[Node] = [self.code]
        phase_names = [phase.name for phase in track.config.competition.phases if not phase.post_evaluation]
        if len(phase_names) > 1 and track.languages:
            choices = {"": "The evaluation data"} | {name: f"Only the phase {name}" for name in phase_names}
            self.extras.append(Value(form, "phase", forms.ChoiceField(label="For", choices=choices, required=False)))
        self.split = SplitInput(form, "Subsets of new gold", track.get_default_split())
        self.extras.append(self.split)
        super().__init__(form, [*self.zones, *self.extras])

    def _needs_input(self, track_values: dict[str, Any]) -> bool:
        return self.track.task.needs_input and not track_values.get("follows")

    def assign_files(self) -> None:
        """Fill each zone's `assignments`, or add an error to the zone."""
        for zone in self.zones:
            accepts_directories = self.track.task.accepts_directories(self.track.values.get("options", {}))
            try:
                for name, data in zone.read_files(zone is not self.downloads and not accepts_directories):
                    zone.assignments += [(code, name, data) for code in self._find_codes(zone, name)]
            except Refused as error:
                zone.add_error(str(error))
                return

        input_codes = {code for code, _, _ in self.input.assignments}
        new_codes = [code for code, _, _ in self.gold.assignments if not self._get_dataset(code)]
        codes_without_input = [code for code in new_codes if code not in input_codes]
        if codes_without_input and self._needs_input(self.track.values | self.form.cleaned_data):
            self.input.add_error(
                f"Add the input of {', '.join(codes_without_input)} together with the gold. "
                "In this task, an input made from gold would disclose which items are scored."
            )

    def _find_codes(self, zone: DropZone, name: str) -> list[str]:
        """Return the languages that the file belongs to. Only a download can belong to several."""
        new_codes = [code for code, _, _ in self.gold.assignments]
        known_codes = [code for code in self.track.languages if self._get_dataset(code)]
        known_codes = list(dict.fromkeys(known_codes + new_codes))
        guessed_code = file_names.guess_language_code(name)
        if zone is self.gold:
            same_codes = [code for code in self.track.languages if code.lower() == (guessed_code or "").lower()]
            code = self.code.value or next(iter(same_codes), guessed_code)
        else:
            code = self.code.value or file_names.find_known_language_code(name, known_codes)
            candidate_codes = new_codes or known_codes
            if code is None and zone is self.downloads and known_codes:
                return self._find_codes_of_download(name, known_codes)
            if code is None and guessed_code is None and len(candidate_codes) == 1:
                code = candidate_codes[0]
            if code not in known_codes:
                languages = ", ".join(known_codes) or "none yet"
                raise Refused(
                    f"its name has no language that has gold ({languages}). Add the gold, or rename it.", name
                )

        if code is None:
            raise Refused("its name has no language code. Rename it, as in fin.gold.txt, or give the code below.", name)
        if self.form.cleaned_data.get("phase") and code not in self.track.languages:
            raise Refused(f"the language {code} has no evaluation data. Add that before the data of a phase.", name)
        other_names = [other_name for other_code, other_name, _ in zone.assignments if other_code == code]
        if other_names and zone is not self.downloads:
            raise Refused(f"{other_names[0]} is for the language {code} too. Give one {zone.key} file for each.", name)
        return [code]

    def _find_codes_of_download(self, name: str, known_codes: list[str]) -> list[str]:
        """Return the languages of a download that names none: those whose file it replaces, or else all.

        The other languages would lack the release date that the replaced file may have.
        """
        keys_by_code = {}
        for code in known_codes:
            for file in self._get_downloads(code):
                if posixpath.basename(file.path) == posixpath.basename(name):
                    keys_by_code[code] = self.form.stored_keys.get(posixpath.normpath(file.path))
        if len(set(keys_by_code.values())) > 1:
            raise Refused("several languages have different files of this name. Give the language code below.", name)
        return list(keys_by_code) or known_codes

    def _get_downloads(self, code: str) -> list[schema.ExtraFile]:
        dataset = self._get_dataset(code)
        return list(dataset.files) if dataset else []

    def _get_dataset(self, code: str) -> schema.Dataset | None:
        """Return the existing settings that the files of the language will change, or None."""
        language = self.track.languages.get(code)
        phase_name = self.form.cleaned_data.get("phase")
        return language.phases.get(phase_name) if language and phase_name else language

    def collect_edits(self, key_path: KeyPath) -> list[Edit]:
        """`key_path` is that of the track."""
        self.form.nodes_by_key_path[(*key_path, "languages")] = self.gold
        codes = {code for zone in self.zones for code, _, _ in zone.assignments}
        edits = []
        for code in sorted(codes):
            edits += self._collect_language_edits((*key_path, "languages", code), code)
        return edits

    def _collect_language_edits(self, key_path: KeyPath, code: str) -> list[Edit]:
        if phase_name := self.form.cleaned_data.get("phase"):
            key_path = (*key_path, "phases", phase_name)
        dataset = self._get_dataset(code)
        track_slug = self.track.values.get("slug") or self.track.task.name
        directory_prefix = f"{track_slug}/{code}/{'phase-' if phase_name else ''}"
        values: dict[str, Any] = {}
        for zone in self.zones:
            self.form.nodes_by_key_path[(*key_path, zone.key)] = zone
        for zone in (self.gold, self.input):
            for filename, data in zone.get_files(code):
                old_path = getattr(dataset, zone.key, None)
                values[zone.key] = self.form.add_upload(zone, filename, data, directory_prefix + zone.key, old_path)

        download_edits = self._collect_download_edits((*key_path, "files"), code, f"{directory_prefix}files")
        if dataset:
            return [*(Assign((*key_path, key), value) for key, value in values.items()), *download_edits]
        values["split"] = self.split.assign_to((*key_path, "split")).value
        return [Assign(key_path, values), *download_edits]

    def _collect_download_edits(self, key_path: KeyPath, code: str, directory: str) -> list[Edit]:
        """Append each download to `files`. One that has a listed name replaces that file, and keeps its date."""
        old_files = self._get_downloads(code)
        indices_by_name = {posixpath.basename(file.path): index for index, file in enumerate(old_files)}
        file_count = len(old_files)
        edits: list[Edit] = []
        for filename, data in self.downloads.get_files(code):
            index = indices_by_name.get(filename)
            if index is None:
                path = self.form.add_upload(self.downloads, filename, data, directory)
                edits.append(Assign((*key_path, file_count), path))
                file_count += 1
                continue
            old_file = old_files[index]
            path = self.form.add_upload(self.downloads, filename, data, directory, old_file.path)
            if path != old_file.path:
                edits.append(Assign((*key_path, index), _serialize_download(old_file, path)))
        if edits and old_files and not contains_key_path(self.track.config.declared_values, key_path):
            # The files come from the track's pattern, and the language's own list will replace that one.
            edits.insert(0, Assign(key_path, [_serialize_download(file, file.path) for file in old_files]))
        return edits


def _serialize_download(file: schema.ExtraFile, path: str) -> Any:
    """Return the TOML value of `file` at `path`."""
    return {"path": path, "release": file.release} if file.release else path


class DataForm(SettingsForm):
    """Adds languages to a track, or replaces their files."""

    action = "upload"

    def __init__(self, request: HttpRequest, track: TrackSettings) -> None:
        super().__init__(request, track.config)
        self.track = track
        self.data_input = DataInput(self, track)
        self.nodes = [self.data_input]
        self.add_to_version([track.values["task"], list(track.languages)])

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        if any(zone.value for zone in self.data_input.zones):
            self.data_input.assign_files()
        else:
            self.data_input.gold.add_error("Choose at least one file.")

    def collect_edits(self) -> list[Edit]:
        return self.data_input.collect_edits(self.track.key_path)


class NewTrackForm(TrackForm):
    """Adds a track together with its files, since a published competition can have no track without gold."""

    def __init__(self, request: HttpRequest, config: ConfigFile, task_name: str) -> None:
        track = TrackSettings(config, len(config.competition.tracks), {"task": task_name})
        super().__init__(request, track, omitted_keys=("task",))
        self.initial["slug"] = generate_slug(task_name, [other.slug for other in config.competition.tracks], "track")
        self.data_input = DataInput(self, track)
        self.nodes.append(Table(self, "Data", {"": self.data_input}))

    def clean(self) -> None:
        super().clean()
        if not self.errors:
            self.data_input.assign_files()

    def collect_edits(self) -> list[Edit]:
        key_path = self.track.key_path
        table = {"slug": self.cleaned_data["slug"] or "", "task": self.track.values["task"]}
        return [Assign(key_path, table), *super().collect_edits(), *self.data_input.collect_edits(key_path)]
