"""Read and validate the files of each test set. Nothing is stored here."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from competition.importing import isolation, programs, split_files, subsets
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.importing.gold_data import GoldData, build_gold_data
from competition.importing.subsets import Assignments
from competition.importing.test_set_specs import TestSetKey, TestSetSpec, get_test_set_key, resolve_test_set_specs
from competition.importing.toml_errors import mentions_option
from competition.models import Competition, Subset
from scoring import Refused, Source
from scoring.errors import format_count
from scoring.options import Options
from scoring.packing import read_packed_source
from scoring.program.task import Program
from scoring.progress import listen_to_progress, report_stage


@dataclass(frozen=True)
class PreviousVersion:
    """What a test set carries over from the site's current version, or from an export."""

    split: dict[str, float]
    assignments: Assignments
    unchanged_gold: GoldData | None = None
    """The stored gold, if it was made from the same files and settings as this load has."""


@dataclass
class PreparedTestSet:
    spec: TestSetSpec
    gold: GoldData
    assignments: Assignments
    options: Options | None = None
    """None if the files could not be read. `gold` is then the stored version."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The files that `gold` references, by storage key."""
    hidden_list_keys: list[str] = field(default_factory=list)
    """The storage keys of the unpacked lists of public and final items."""
    notes: list[str] = field(default_factory=list)
    is_source_unchanged: bool = False
    """Whether the stored gold was made from the same files and settings. If it differs, the software has changed."""
    stored_gold_error: str = ""
    """Why this version of the software rejects the stored gold, or reads it differently."""

    def __str__(self) -> str:
        return str(self.spec.key)


def prepare_test_sets(
    config: ConfigFile, split_key: str, competition: Competition | None, *, isolate: bool
) -> list[PreparedTestSet]:
    """Read every test set of `config`. `competition` is the one that it updates, if any.

    With `isolate`, a subprocess does the reading under the limits of one job, as a web server requires.
    """
    specs = resolve_test_set_specs(config)
    for spec in specs:
        for reference in spec.list_files():
            config.read_raw_file(reference)  # The subprocess uses neither the database nor storage.
    previous_versions = _get_previous_versions(config, specs, competition)
    prepare = partial(_prepare_all, config, specs, split_key, previous_versions)
    return isolation.run_isolated(prepare) if isolate else prepare()


def read_stored_config(competition: Competition) -> ConfigFile | None:
    """Return the site's copy of competition.toml, or None if this version of the software rejects it."""
    try:
        return ConfigFile(FileSource.from_competition(competition))
    except Refused:
        return None


def _get_previous_versions(
    config: ConfigFile, specs: list[TestSetSpec], competition: Competition | None
) -> dict[TestSetKey, PreviousVersion]:
    if competition is None:
        records = split_files.read_split_records(config.file_source)
        return {key: PreviousVersion(dict(record.split), record.assignments) for key, record in records.items()}

    stored_inputs = _get_stored_scoring_inputs(competition)
    unchanged_keys = {spec.key for spec in specs if spec.get_scoring_inputs(config) == stored_inputs.get(spec.key)}
    previous_versions = {}
    for test_set in competition.get_test_sets():
        key = get_test_set_key(test_set)
        gold = test_set.gold
        unchanged_gold = GoldData.from_model(gold) if key in unchanged_keys else None
        previous_versions[key] = PreviousVersion(gold.split, subsets.read_assignments(gold), unchanged_gold)
    return previous_versions


def _get_stored_scoring_inputs(competition: Competition) -> dict[TestSetKey, dict[str, Any]]:
    config = read_stored_config(competition)
    if config is None:
        return {}
    try:
        return {spec.key: spec.get_scoring_inputs(config) for spec in resolve_test_set_specs(config)}
    except Refused:  # A task has been uninstalled, and this load may be replacing it.
        return {}


def _prepare_all(
    config: ConfigFile, specs: list[TestSetSpec], split_key: str, previous_versions: dict[TestSetKey, PreviousVersion]
) -> list[PreparedTestSet]:
    test_sets = []
    for index, spec in enumerate(specs):
        report_stage(f"Reading {spec.key}", index / len(specs))
        with listen_to_progress(lambda stage, fraction: None):  # A task's own stages would hide the one above.
            test_sets.append(_prepare_or_retain(config, spec, split_key, previous_versions.get(spec.key)))
    for task in dict.fromkeys(test_set.spec.task for test_set in test_sets):
        task.precompile()  # So that no job has to compile.
    return test_sets


def _prepare_or_retain(
    config: ConfigFile, spec: TestSetSpec, split_key: str, previous: PreviousVersion | None
) -> PreparedTestSet:
    """Prepare the test set. An error in files that this load leaves unchanged is recorded, and not raised."""
    if previous is None or previous.unchanged_gold is None:
        return _prepare_test_set(config, spec, split_key, previous)

    stored_gold = previous.unchanged_gold
    try:
        prepared = _prepare_test_set(config, spec, split_key, previous)
    except Refused as error:
        prepared = PreparedTestSet(spec, stored_gold, previous.assignments)
        prepared.stored_gold_error = f"This version of Goldboard rejects a stored file. {error}"
    else:
        if prepared.gold.signature != stored_gold.signature:
            change = f"from {stored_gold.signature} to {prepared.gold.signature}"
            prepared.stored_gold_error = f"The task has changed since gold was loaded, {change}."
        elif prepared.assignments != previous.assignments:
            prepared.stored_gold_error = f"This version of Goldboard reads other items from {spec.gold.name}."
    prepared.is_source_unchanged = True
    return prepared


def _prepare_test_set(
    config: ConfigFile, spec: TestSetSpec, split_key: str, previous: PreviousVersion | None
) -> PreparedTestSet:
    task = spec.task
    if task.needs_input and spec.input is None:
        message = f'the {task.name} task needs input = "FILE": the input that gold implies would give gold away.'
        raise config.build_error(message, spec.key_path)

    options = _parse_options(config, spec)
    with config.locate_errors((*spec.key_path[:2], "task")):
        task.validate_declarations(options)
    input_source = config.read_file(spec.input) if spec.input else None
    with config.locate_errors(spec.key_path):
        gold = task(_read_gold(config, spec), input_source, options)
    if isinstance(gold, Program):
        programs.validate_settings(config, spec, gold)

    keys = list(gold.keys)
    subset_lists = {subset: config.read_file(reference) for subset, reference in spec.subset_lists.items()}
    if split := spec.dataset.split:
        codes = subsets.assign_by_hash(keys, split, split_key)
        if previous and previous.split == dict(split):
            codes = subsets.retain_assignments(keys, codes, previous.assignments)
    else:
        codes = subsets.assign_by_lists(gold, subset_lists)
    size_notes = _validate_subset_sizes(config, spec, codes)
    if isinstance(gold, Program) and not (previous and previous.unchanged_gold):
        gold.notes += programs.run_trial(config, spec, gold, codes)

    assignments = Assignments(keys, codes)
    gold_data, files = build_gold_data(spec, gold, input_source, assignments)
    hidden_list_keys = [source.digest for subset, source in subset_lists.items() if subset != Subset.SAMPLE]
    input_notes = () if input_source else gold.get_derived_input_notes()
    notes = [*gold.notes, *input_notes, *size_notes]
    return PreparedTestSet(spec, gold_data, assignments, gold.options, files, hidden_list_keys, notes)


def _read_gold(config: ConfigFile, spec: TestSetSpec) -> Source:
    if spec.task is Program:
        return read_packed_source(config.read_raw_file(spec.gold), "gold")
    return config.read_file(spec.gold)


def _parse_options(config: ConfigFile, spec: TestSetSpec) -> Options:
    values = spec.option_values
    file_options = spec.task.option_type.get_file_options()
    for name, reference in spec.option_files.items():
        is_raw = file_options[name].packed or file_options[name].directory
        values[name] = config.read_raw_file(reference) if is_raw else config.read_file(reference)
    try:
        return spec.task.option_type.parse(values)
    except Refused as error:
        key_paths = [setting.key_path for name, setting in spec.options.items() if mentions_option(error.problem, name)]
        with config.locate_errors(key_paths[0] if key_paths else spec.key_path):
            raise


def _validate_subset_sizes(config: ConfigFile, spec: TestSetSpec, codes: bytes) -> list[str]:
    """Reject an empty subset that a leaderboard needs. Return notes on other empty subsets and unassigned items."""
    key_path = (*spec.key_path, "split" if spec.dataset.split else "subsets")
    declared = dict(spec.dataset.split or spec.dataset.subsets or {})
    empty_subsets = [subset for subset in Subset if subset.code not in codes]
    item_noun = spec.task.item
    declared_subsets = [subset for subset in Subset if declared[subset]]
    if len(declared_subsets) == 1 and codes.count(declared_subsets[0].code) == len(codes) > 0:
        if declared_subsets == [Subset.SAMPLE]:
            return ["All gold is published as the sample, so uploads are scored but not ranked."]
        if declared_subsets == [Subset.FINAL]:
            return []
    if spec.key.phase and Subset.PUBLIC in empty_subsets:
        message = f"no {item_noun} is in the public subset, which its leaderboard shows. Give it some."
        raise config.build_error(message, key_path)
    if Subset.FINAL in empty_subsets and (declared[Subset.FINAL] or Subset.PUBLIC in empty_subsets):
        message = f"no {item_noun} is in the final subset, which decides the winners. Give it some."
        raise config.build_error(message, key_path)

    notes = []
    for subset in empty_subsets:
        if declared[subset] or (subset == Subset.FINAL and not spec.key.phase):
            notes.append(f"The {subset} subset is empty.")
    if unassigned_count := codes.count(subsets.NO_SUBSET):
        notes.append(f"{format_count(unassigned_count, item_noun)} in no subset will count for nothing.")
    return notes
