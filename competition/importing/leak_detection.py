"""Reject settings that would disclose hidden items. Both a load and a correction are validated here."""

import json
from collections import defaultdict
from collections.abc import Sequence

from competition import storage, visibility
from competition.importing import markdown_files, programs, subsets
from competition.importing.config_file import ConfigFile
from competition.importing.preparation import PreparedTestSet
from competition.models import Competition, Subset
from scoring.errors import format_count, quote_text

MAX_CHANCE_OVERLAP = 0.1
"""The share of hidden items that another corpus may have too, if the task's items repeat by chance."""

type PublishedItems = dict[str, set[str]]
"""The keys of the items whose gold has been published, by `_get_scope`."""


def collect_published_items(competition: Competition) -> PublishedItems:
    """Return the items that earlier loads have published, and those that the current test sets publish."""
    published: PublishedItems = defaultdict(set)
    if competition.published_items:
        for scope, keys in json.loads(storage.read_bytes(competition.published_items)).items():
            published[scope].update(keys)
    if competition.draft:  # Its downloads reach only its organizers.
        return published
    test_sets = list(visibility.get_test_sets_with_files(competition))
    offered_keys = {download.key for test_set in test_sets for download in visibility.get_downloads(test_set).values()}
    extra_file_keys = {key for test_set in test_sets for _, key in test_set.extra_files}
    for test_set in test_sets:
        gold = test_set.gold
        # A file with a release date of its own can publish gold before its phase opens.
        is_gold_offered = gold.gold_file in offered_keys and gold.gold_file in extra_file_keys
        if not (is_gold_offered or visibility.is_released(test_set)):
            continue
        assignments = subsets.read_assignments(gold)
        scope = _get_scope(gold.task, test_set.language, test_set.phase.name if test_set.phase else None)
        published[scope].update(assignments.keys if is_gold_offered else assignments.get_keys(Subset.SAMPLE))
    return published


def serialize_published_items(published: PublishedItems) -> bytes:
    return json.dumps({scope: sorted(keys) for scope, keys in published.items()}).encode()


def validate_no_leaks(
    config: ConfigFile, test_sets: Sequence[PreparedTestSet], previously_published: PublishedItems
) -> None:
    """Raise `Refused` if a hidden item would be disclosed. A small chance overlap only adds a note to its test set."""
    _validate_inputs(config, test_sets)
    _validate_whole_samples(config, test_sets)
    _validate_programs(config, test_sets)
    download_keys = _validate_downloads(config, test_sets)

    published: PublishedItems = defaultdict(set, {scope: set(keys) for scope, keys in previously_published.items()})
    disclosed_keys = [_get_disclosed_keys(config, test_set, download_keys) for test_set in test_sets]
    for test_set, keys in zip(test_sets, disclosed_keys, strict=True):
        published[_get_scope(test_set.gold.task, test_set.spec.key.language, test_set.spec.key.phase)] |= keys
    for test_set, keys in zip(test_sets, disclosed_keys, strict=True):
        _validate_hidden_items_unpublished(config, test_set, published, keys)
        _validate_final_items_unscored(config, test_set, test_sets)


def _get_scope(task: str, language: str, phase: str | None) -> str:
    return f"{task}/{language}/{phase or ''}"


def _get_gold_file_keys(config: ConfigFile, test_set: PreparedTestSet) -> set[str]:
    """Return the storage keys of the gold file, both as given and unpacked."""
    return {config.get_file_key(test_set.spec.gold), test_set.gold.gold_file}


def _get_disclosed_keys(config: ConfigFile, test_set: PreparedTestSet, download_keys: set[str]) -> set[str]:
    """Return the keys of the items whose gold this test set publishes."""
    if _get_gold_file_keys(config, test_set) & download_keys:
        return set(test_set.assignments.keys)
    return set(test_set.assignments.get_keys(Subset.SAMPLE))


def _validate_inputs(config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> None:
    """Reject an input that is the test set's own gold, or any hidden gold."""
    hidden_gold_owners = {test_set.gold.gold_file: test_set for test_set in test_sets if not test_set.spec.key.phase}
    for test_set in test_sets:
        gold = test_set.gold
        owner = test_set if gold.input == gold.gold_file else hidden_gold_owners.get(gold.input)
        if owner:
            message = f"the input is the gold of {owner}, which participants would then download."
            raise config.build_error(f"{message} Give one without answers.", (*test_set.spec.key_path, "input"))


def _validate_whole_samples(config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> None:
    """Reject a test set that is wholly a sample if its gold file is hidden elsewhere, under any task or language."""
    hidden_gold_owners = {
        test_set.gold.gold_file: test_set for test_set in test_sets if not test_set.gold.is_all_sample
    }
    for test_set in test_sets:
        owner = hidden_gold_owners.get(test_set.gold.gold_file)
        if owner and test_set.gold.is_all_sample:
            message = f"this sample would publish the gold of {owner}. Give it a gold file of its own."
            raise config.build_error(message, (*test_set.spec.key_path, "gold"))


def _validate_programs(config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> None:
    sizes_and_specs = [(test_set.gold.sizes, test_set.spec) for test_set in test_sets]
    visible_specs = [spec for sizes, spec in sizes_and_specs if sizes[Subset.SAMPLE] or sizes[Subset.PUBLIC]]
    final_specs = [spec for sizes, spec in sizes_and_specs if sizes[Subset.FINAL]]
    programs.validate_no_gold_in_programs(config, visible_specs, final_specs)


def _validate_downloads(config: ConfigFile, test_sets: Sequence[PreparedTestSet]) -> set[str]:
    """Reject a secret file as a page, a public option or one of `files`, and return the storage keys of `files`.

    A phase's gold is allowed.
    """
    secret_keys = set()
    for test_set in test_sets:
        secret_keys |= _get_secret_file_keys(config, test_set)

    published_references = markdown_files.list_markdown_files(config)
    for test_set in test_sets:
        for name, reference in test_set.spec.option_files.items():
            if not test_set.gold.option_files[name]["secret"]:
                published_references.append(reference)
    for reference in published_references:
        if config.get_file_key(reference) in secret_keys:
            message = f"{quote_text(reference.name)} is secret, and participants could read it here. Name another file."
            raise config.build_error(message, reference.key_path)

    download_keys = set()
    for test_set in test_sets:
        for reference in test_set.spec.extra_files:
            key = config.get_file_key(reference)
            if key in secret_keys:
                message = f"{quote_text(reference.name)} is secret, so it cannot be offered for download. Take it out."
                raise config.build_error(message, (*test_set.spec.key_path, "files"))
            download_keys.add(key)
    return download_keys


def _get_secret_file_keys(config: ConfigFile, test_set: PreparedTestSet) -> set[str]:
    """Return the storage keys of the test set's secret files, both as given and unpacked."""
    spec = test_set.spec
    keys = set()
    for name, reference in spec.option_files.items():
        option_file = test_set.gold.option_files[name]
        if option_file["secret"] and not spec.task.option_type.get_file_options()[name].may_be_offered:
            keys |= {config.get_file_key(reference), option_file["key"]}
    if not (spec.key.phase or test_set.gold.is_all_sample):
        keys |= _get_gold_file_keys(config, test_set) | programs.get_gold_member_keys(config, spec)
        keys.update(test_set.hidden_list_keys)
        keys.update(config.get_file_key(file) for subset, file in spec.subset_lists.items() if subset != Subset.SAMPLE)
    return keys


def _validate_hidden_items_unpublished(
    config: ConfigFile, test_set: PreparedTestSet, published: PublishedItems, disclosed_keys: set[str]
) -> None:
    """Reject a hidden item whose gold is published, unless it repeats an item of the test set's own sample."""
    _, language, phase = test_set.spec.key
    own_scope = _get_scope(test_set.gold.task, language, phase)
    hidden_keys = test_set.assignments.get_keys(Subset.PUBLIC) + test_set.assignments.get_keys(Subset.FINAL)
    for scope, published_keys in published.items():
        is_same_data = scope == own_scope
        # The scope of the evaluation data is a prefix of the scopes of its phases' own data.
        if is_same_data or (not phase and scope.startswith(own_scope)):
            description = "whose gold is published in a sample or a download"
            _validate_overlap(config, test_set, hidden_keys, published_keys - disclosed_keys, is_same_data, description)


def _validate_final_items_unscored(
    config: ConfigFile, test_set: PreparedTestSet, test_sets: Sequence[PreparedTestSet]
) -> None:
    """Reject a final item that another test set's public leaderboard scores."""
    for other in test_sets:
        is_comparable = other.gold.task == test_set.gold.task and other.spec.key.language == test_set.spec.key.language
        if other is test_set or not is_comparable:
            continue
        scored_keys = set(other.assignments.get_keys(Subset.PUBLIC))
        scored_keys.difference_update(test_set.assignments.get_keys(Subset.PUBLIC))
        final_keys = test_set.assignments.get_keys(Subset.FINAL)
        is_same_data = other.gold.gold_file == test_set.gold.gold_file
        description = f"that the leaderboard of {other} scores"
        _validate_overlap(config, test_set, final_keys, scored_keys, is_same_data, description)


def _validate_overlap(
    config: ConfigFile,
    test_set: PreparedTestSet,
    hidden_keys: list[str],
    known_keys: set[str],
    is_same_data: bool,
    description: str,
) -> None:
    exposed_keys = [key for key in hidden_keys if key in known_keys]
    if not exposed_keys:
        return
    task = test_set.spec.task
    items = f"{format_count(len(exposed_keys), task.item)} {description}, such as {quote_text(exposed_keys[0])}"
    is_small_overlap = len(exposed_keys) <= MAX_CHANCE_OVERLAP * len(hidden_keys)
    if is_same_data or not (task.repeats_by_chance and is_small_overlap):
        message = f"this would hide {items}. Keep each item in one subset, in every track and phase."
        raise config.build_error(message, test_set.spec.key_path)
    test_set.notes.append(f"The hidden subsets hold {items}.")
