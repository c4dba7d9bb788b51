"""The test sets that competition.toml declares, with the settings that each inherits from its track or parent track."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import scoring
from competition.importing import schema
from competition.importing.config_file import ConfigFile, FileReference
from competition.importing.toml_errors import KeyPath
from competition.models import Subset, TestSet
from scoring.task import Task


class TestSetKey(NamedTuple):
    """Identifies a test set across loads. `phase` is None except for a phase's own data."""

    track: str
    language: str
    phase: str | None

    def __str__(self) -> str:
        return f"{self.track}/{self.language}" + (f" ({self.phase})" if self.phase else "")


class OptionSetting(NamedTuple):
    value: Any
    key_path: KeyPath


@dataclass(frozen=True)
class TestSetSpec:
    """One test set's settings. `input` and `options` may be inherited, so they carry key paths of their own."""

    key: TestSetKey
    track: schema.Track
    task: type[Task[Any]]
    dataset: schema.Dataset
    key_path: KeyPath
    input: FileReference | None
    options: dict[str, OptionSetting]

    @property
    def parent_key(self) -> TestSetKey | None:
        """The test set whose uploads this one reuses."""
        return self.key._replace(track=self.track.follows) if self.track.follows else None

    @property
    def gold(self) -> FileReference:
        allows_directory = self.task.accepts_directories(self.option_values)
        return FileReference(self.dataset.gold, (*self.key_path, "gold"), allows_directory)

    @property
    def subset_lists(self) -> dict[Subset, FileReference]:
        return {
            Subset(subset): FileReference(filename, (*self.key_path, "subsets", subset))
            for subset, filename in self.dataset.subsets or ()
            if filename
        }

    @property
    def option_files(self) -> dict[str, FileReference]:
        file_options = self.task.option_type.get_file_options()
        return {
            name: FileReference(str(setting.value), setting.key_path, file_options[name].directory)
            for name, setting in self.options.items()
            if name in file_options
        }

    @property
    def option_values(self) -> dict[str, Any]:
        """The options that are not files."""
        file_options = self.task.option_type.get_file_options()
        return {name: setting.value for name, setting in self.options.items() if name not in file_options}

    @property
    def extra_files(self) -> list[FileReference]:
        files = enumerate(self.dataset.files)
        return [FileReference(file.path, (*self.key_path, "files", index)) for index, file in files]

    def list_files(self) -> list[FileReference]:
        references = [*self.option_files.values(), self.input, self.gold, *self.subset_lists.values()]
        return [reference for reference in references if reference] + self.extra_files

    def get_scoring_inputs(self, config: ConfigFile) -> dict[str, Any]:
        """Return every setting that determines the scores, with each file given by its storage key."""
        return {
            "task": self.track.task,
            "gold": config.get_file_key(self.gold),
            "input": self.input and config.get_file_key(self.input),
            "split": self.dataset.split,
            "subsets": {subset: config.get_file_key(file) for subset, file in self.subset_lists.items()},
            "option_files": {name: config.get_file_key(file) for name, file in self.option_files.items()},
            "option_values": self.option_values,
        }


def get_test_set_key(test_set: TestSet) -> TestSetKey:
    return TestSetKey(test_set.track.slug, test_set.language, test_set.phase.name if test_set.phase else None)


def resolve_test_set_specs(config: ConfigFile) -> list[TestSetSpec]:
    declared_specs = {spec.key: spec for spec in _iterate_declared_specs(config)}
    phases_with_data = {key.phase for key in declared_specs}
    if all(phase.name in phases_with_data or phase.post_evaluation for phase in config.competition.phases):
        raise config.build_error("every phase has data of its own. Add one for the evaluation data.", ("phases",))

    specs = []
    for spec in declared_specs.values():
        if spec.parent_key:
            spec = _inherit_from_parent(config, spec, declared_specs.get(spec.parent_key))
        specs.append(spec)
    return specs


def _iterate_declared_specs(config: ConfigFile) -> Iterator[TestSetSpec]:
    phase_names = [phase.name for phase in config.competition.phases if not phase.post_evaluation]
    for track_index, track in enumerate(config.competition.tracks):
        track_path = ("tracks", track_index)
        with config.locate_errors((*track_path, "task")):
            task = scoring.find_task(track.task)
        for code, language in track.languages.items():
            language_path: KeyPath = (*track_path, "languages", code)
            inherited_options = _locate_options(track.options, track_path)
            inherited_options |= _locate_options(language.options, language_path)
            for phase_name, dataset in [(None, language), *language.phases.items()]:
                key_path = language_path if phase_name is None else (*language_path, "phases", phase_name)
                if phase_name is not None and phase_name not in phase_names:
                    message = f"only a phase before the reveal can have data of its own: {', '.join(phase_names)}."
                    raise config.build_error(message, key_path)
                yield TestSetSpec(
                    key=TestSetKey(track.slug, code, phase_name),
                    track=track,
                    task=task,
                    dataset=dataset,
                    key_path=key_path,
                    input=None if dataset.input is None else FileReference(dataset.input, (*key_path, "input")),
                    options=inherited_options | _locate_options(dataset.options, key_path),
                )


def _locate_options(options: dict[str, Any], section_path: KeyPath) -> dict[str, OptionSetting]:
    return {name: OptionSetting(value, (*section_path, "options", name)) for name, value in options.items()}


def _inherit_from_parent(config: ConfigFile, spec: TestSetSpec, parent: TestSetSpec | None) -> TestSetSpec:
    """Return `spec` with its parent's input and the options that both tasks have, so that both read uploads alike."""
    follows_path = (*spec.key_path[:2], "follows")
    if parent is None or parent.parent_key:
        raise config.build_error(f"there is no test set {spec.parent_key} that takes uploads. Add it.", follows_path)
    expected_task = spec.task.parent_task or spec.task.name
    if parent.task.name != expected_task:
        raise config.build_error(f"a {spec.task.name} track can follow only a {expected_task} track.", follows_path)
    option_names = spec.task.option_type.model_fields
    inherited_options = {name: setting for name, setting in parent.options.items() if name in option_names}
    return replace(spec, input=spec.input or parent.input, options=inherited_options | spec.options)
