"""Correct gold: propose new files, rescore every submission beside its present result, then switch in one step."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from competition import storage, text
from competition.exceptions import NotAllowed
from competition.importing import (
    advisories,
    change_summary,
    leak_detection,
    markdown_files,
    packed_downloads,
    update_validation,
)
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import CONFIG_FILENAME, FileSource, normalize_relative_path
from competition.importing.preparation import PreparedTestSet, prepare_test_sets
from competition.importing.split_files import SPLIT_FILENAMES
from competition.importing.test_set_specs import get_test_set_key
from competition.jobs.dispatch import notify_workers
from competition.models import Competition, Correction, Gold, Rescoring, RescoringStatus, Result, Status
from competition.services import correction_previews, entries, evaluation, releases, retention, stored_gold
from scoring import Refused
from scoring.errors import format_count, quote_text

SCORING_SETTINGS = ("gold", "input", "split", "subsets", "options")
RESCORING_REASON = "Scored again, because an upgrade of the site has changed the task."


def get_pending_correction(competition: Competition) -> Correction | None:
    return competition.corrections.filter(applied=False).first()


def propose_correction(
    competition: Competition, files: Mapping[str, bytes], reason: str, actor: object, *, isolate: bool = False
) -> Correction:
    """Propose to replace the competition's `files`, by path, and queue the rescoring. Participants see no change yet.

    Without files, it rescores the test sets whose task or reader has changed since their gold was loaded.
    `isolate` is as in `prepare_test_sets`.
    """
    update_validation.validate_no_pending_correction(competition)
    reason = text.validate_sentences(reason, "reason", required=True)
    files = {path: data for path, data in files.items() if path not in SPLIT_FILENAMES}
    stored_config = ConfigFile(FileSource.from_competition(competition))
    config = _build_corrected_config(stored_config, files)
    stored_gold.validate_stored_gold(competition, isolate=isolate)
    prepared_test_sets = prepare_test_sets(config, competition.split_key, competition, isolate=isolate)
    packed_downloads.validate_no_packed_gold(config, prepared_test_sets, competition)
    file_keys = {path: storage.save_bytes(data) for path, data in files.items()}

    with transaction.atomic():
        competition = competition.lock()
        retention.protect_files({file_keys[path]: data for path, data in files.items()})
        update_validation.validate_no_pending_correction(competition)
        update_validation.validate_not_stale(config, competition)
        published_items = leak_detection.collect_published_items(competition)
        leak_detection.validate_no_leaks(config, prepared_test_sets, published_items)
        competition.published_items = storage.save_bytes(leak_detection.serialize_published_items(published_items))
        competition.save()

        changed = _select_changed_test_sets(competition, config, prepared_test_sets)
        notes = [f"{prepared}: {note}" for prepared in changed for note in prepared.notes]
        notes += advisories.describe_unused_uploads(config)
        correction = competition.corrections.create(reason=reason, files=file_keys, notes=notes)
        test_sets = {get_test_set_key(test_set): test_set for test_set in competition.get_test_sets()}
        for prepared in changed:
            gold = stored_gold.create_gold_version(test_sets[prepared.spec.key], prepared, correction=correction)
            _queue_rescorings(gold)

        stored_keys = config.file_source.stored_keys
        changes = change_summary.describe_setting_changes(stored_config.competition, config.competition)
        changes += change_summary.describe_file_changes(stored_keys, stored_keys | file_keys)
        competition.record_event(actor, f"Proposed a correction ({'; '.join(changes) or 'rescoring only'}): {reason}")
    return correction


def _build_corrected_config(stored_config: ConfigFile, files: Mapping[str, bytes]) -> ConfigFile:
    """Return the settings with `files` replaced. Raise `Refused` if they change anything that decides no score."""
    stored_keys = stored_config.file_source.stored_keys
    for path in files:
        if path in stored_keys:
            continue
        # The stored settings already use a new file if it is in a directory that they name.
        may_be_used = CONFIG_FILENAME in files or not advisories.find_unused_paths(stored_config, [path])
        if not may_be_used or normalize_relative_path(path) != path:
            raise Refused(f"The competition has no file {quote_text(path)} to replace.")
    config = ConfigFile(FileSource(files, stored_keys))
    if _dump_other_settings(config) != _dump_other_settings(stored_config):
        raise Refused(f"In {CONFIG_FILENAME}, a correction can change only gold, input, split, subsets and options.")
    for reference in markdown_files.list_markdown_files(config):
        if config.get_file_key(reference) != stored_config.get_file_key(reference):
            raise Refused(f"A correction cannot change the page {quote_text(reference.name)}. Change it under Files.")
    return config


def _dump_other_settings(config: ConfigFile) -> dict[str, Any]:
    """Return the settings that decide no score."""
    dataset_exclusions = dict.fromkeys(SCORING_SETTINGS, True)
    language_exclusions = dataset_exclusions | {"phases": {"__all__": dataset_exclusions}}
    exclusions: Any = {"tracks": {"__all__": {"options": True, "languages": {"__all__": language_exclusions}}}}
    return config.competition.model_dump(exclude=exclusions)


def _select_changed_test_sets(
    competition: Competition, config: ConfigFile, prepared_test_sets: Sequence[PreparedTestSet]
) -> list[PreparedTestSet]:
    """Return the test sets that need a new version of gold. Raise `Refused` if there is none."""
    if not config.file_source.uploads:
        outdated = [prepared for prepared in prepared_test_sets if prepared.stored_gold_error]
        readable = [prepared for prepared in outdated if prepared.options is not None]
        if outdated and not readable:
            raise Refused(f"{outdated[0].stored_gold_error} Correct that file.")
        if not readable:
            raise Refused("No task has changed since gold was loaded, so there is nothing to score again.")
        return readable

    current_golds = {get_test_set_key(test_set): test_set.gold for test_set in competition.get_test_sets()}
    changed = [
        prepared
        for prepared in prepared_test_sets
        if not (prepared.is_source_unchanged or prepared.gold.is_scoring_equivalent(current_golds[prepared.spec.key]))
    ]
    if not changed:
        raise Refused("This changes no gold: it is the file that is in force, or one that decides no score.")
    return changed


def _queue_rescorings(gold: Gold) -> None:
    queue_name = evaluation.get_rescoring_queue_name(gold)
    submission_ids = gold.test_set.submissions.filter(status=Status.SCORED).values_list("id", flat=True)
    Rescoring.objects.bulk_create(
        Rescoring(submission_id=submission_id, gold=gold, queue_name=queue_name) for submission_id in submission_ids
    )
    notify_workers(queue_name)


def retry_failed_rescorings(correction: Correction) -> None:
    failed_rescorings = correction.get_rescorings().filter(status=RescoringStatus.FAILED)
    failed_rescorings.update(status=RescoringStatus.QUEUED, attempts=0)


@transaction.atomic
def approve_correction(correction: Correction, actor: object, *, drop_items: bool = False) -> bool:
    """Approve the correction, and return whether it is applied. If not, the sweeper applies it when it is ready.

    A correction that drops items from the subsets needs `drop_items`.
    """
    competition = _lock_pending_correction(correction)
    if correction.get_rescorings().filter(status=RescoringStatus.REJECTED).exists():
        raise NotAllowed("Some submissions cannot be scored against the corrected gold, so it cannot be applied.")
    subset_changes = correction_previews.get_subset_changes(correction)
    if any(change.dropped_count for change in subset_changes) and not drop_items:
        dropped = format_count(max(change.dropped_count for change in subset_changes), "item")
        raise NotAllowed(f"This correction drops {dropped} from a test set. Confirm that you want to drop them.")
    retry_failed_rescorings(correction)
    Correction.objects.filter(pk=correction.pk).update(approved=True)
    summary = "; ".join(map(str, subset_changes))
    competition.record_event(actor, f"Approved the correction ({summary}): {correction.reason}")
    return apply_correction(correction)


@transaction.atomic
def apply_correction(correction: Correction) -> bool:
    """Put the correction's gold in force if it is approved and ready. Return whether it is in force."""
    competition = correction.competition.lock()
    current = Correction.objects.filter(pk=correction.pk, version=correction.version, approved=True).first()
    if current is None:
        return False
    if current.applied or not current.is_ready():
        return current.applied

    Correction.objects.filter(pk=correction.pk).update(applied=True)
    _replace_files(competition, correction.files)
    _warn_of_unreadable_uploads(correction)
    correction.golds.update(adopted_at=timezone.now())
    correction.get_rescorings().delete()
    for gold in correction.golds.all():
        test_sets = competition.get_test_sets().filter(pk=gold.test_set_id)
        test_sets.update(current_gold=gold)
        test_set = test_sets.get()
        entries.update_entry_roles(test_set)
        entries.invalidate_leaderboard_cache(test_set)
    competition.record_event(releases.SERVER_ACTOR, "Applied the correction.")
    if competition.revealed:
        releases.create_release(competition, correction.reason)
    return True


def _replace_files(competition: Competition, file_keys: Mapping[str, str]) -> None:
    """Update the site's copy of the files, and the downloads that offer them."""
    new_keys_by_old = {file.key: file_keys[file.path] for file in competition.files.filter(path__in=file_keys)}
    for path, key in file_keys.items():
        competition.files.update_or_create(path=path, defaults={"key": key})
    for test_set in competition.get_test_sets():
        test_set.extra_files = [[name, new_keys_by_old.get(key, key)] for name, key in test_set.extra_files]
        test_set.save(update_fields=["extra_files"])


def _warn_of_unreadable_uploads(correction: Correction) -> None:
    for rescoring in correction.get_unreadable_rescorings().select_related("submission"):
        submission = rescoring.submission
        submission.warnings = [f"This file is no longer accepted, so it scores as empty: {rescoring.error_message}"]
        submission.save(update_fields=["warnings"])


def apply_ready_corrections() -> None:
    for correction in Correction.objects.filter(approved=True, applied=False):
        apply_correction(correction)


@transaction.atomic
def discard_correction(correction: Correction, actor: object) -> None:
    competition = _lock_pending_correction(correction)
    competition.record_event(actor, f"Discarded the correction: {correction.reason}")
    correction.get_rescorings().delete()  # First, so that no worker can add a result after the next line.
    Result.objects.filter(gold__correction=correction).delete()
    correction.delete()


def _lock_pending_correction(correction: Correction) -> Competition:
    """Lock and return the competition. Raise `NotAllowed` unless `correction` is still its pending one."""
    competition = correction.competition.lock()
    if not competition.corrections.filter(applied=False, version=correction.version).exists():
        raise NotAllowed("This correction has been applied or discarded already.")
    return competition
