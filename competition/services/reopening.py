"""Reopening a competition that has closed too early, by its dates or by a reveal that has published nothing yet.

Closing discloses nothing: final scores, blind scores and subsets become visible only with the first release.
"""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from competition import storage, text, visibility
from competition.exceptions import NotAllowed
from competition.importing import leak_detection
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.importing.toml_editing import Assign
from competition.models import Competition, Phase, Submission
from competition.services import entries, final_runs
from competition.services.stored_config import edit_stored_config
from scoring import Refused


def get_last_phase(competition: Competition) -> Phase:
    """Return the last phase before the reveal."""
    return competition.phases.filter(post_evaluation=False).latest("opens")


def can_reopen(competition: Competition) -> bool:
    if competition.draft or competition.revealed:
        return False
    return bool(competition.closed_at) or get_last_phase(competition).closes <= timezone.now()


@transaction.atomic
def reopen_competition(competition: Competition, closes: datetime | None, actor: object) -> Phase:
    """Cancel a pending reveal, and let the last phase close at `closes`. None keeps its deadline. Return that phase."""
    competition = competition.lock()
    if competition.revealed:
        raise NotAllowed("The final results are published, so the competition cannot be reopened.")
    if not can_reopen(competition):
        raise NotAllowed("The competition has not closed, so it cannot be reopened.")
    phase = get_last_phase(competition)
    if (closes or phase.closes) <= timezone.now():
        raise Refused(f"{text.format_utc_time(closes or phase.closes)} has passed. Give a deadline in the future.")
    _validate_gold_is_hidden(phase)

    changes = []
    if competition.closed_at:
        _cancel_reveal(competition)
        changes.append("cancelled the reveal")
    if closes and closes != phase.closes:
        changes += _move_deadline(competition, phase, closes)
    entries.invalidate_all_leaderboards(competition)
    competition.record_event(actor, f"Reopened the competition: {'; '.join(changes)}.")
    return phase


def _validate_gold_is_hidden(phase: Phase) -> None:
    """Reject a phase with data of its own whose gold is a download by now, as any team could copy it."""
    all_test_sets = visibility.get_test_sets_with_files(phase.competition)
    offered_keys = {file.key for test_set in all_test_sets for file in visibility.get_downloads(test_set).values()}
    for test_set in phase.get_test_sets():
        if test_set.gold.gold_file in offered_keys and not test_set.gold.is_all_sample:
            raise NotAllowed(f"The gold of {test_set} has been released, so its phase cannot be reopened.")


def _cancel_reveal(competition: Competition) -> None:
    """Clear `closed_at` and the waivers, so that there is time to retry the failed submissions."""
    competition.closed_at = None
    competition.save()
    Submission.objects.filter(team__competition=competition, waived=True).update(waived=False)
    final_runs.get_final_runs(competition).update(waived=False)


def _move_deadline(competition: Competition, phase: Phase, closes: datetime) -> list[str]:
    """Save the new deadline, postpone a post-evaluation phase that would overlap, and describe the changes."""
    moved_times = [(phase, "closes")]
    for later_phase in competition.phases.filter(post_evaluation=True, opens__lt=closes):
        if later_phase.closes <= closes:
            hint = "Give an earlier deadline, or move that phase first."
            raise Refused(f"The {later_phase} phase ends on {text.format_utc_time(later_phase.closes)}. {hint}")
        moved_times.append((later_phase, "opens"))

    # A postponed phase withdraws its data, but its sample has been published.
    published_items = leak_detection.collect_published_items(competition)
    competition.published_items = storage.save_bytes(leak_detection.serialize_published_items(published_items))
    competition.save()

    declared_phases = ConfigFile(FileSource.from_competition(competition)).competition.phases
    declared_names = [declared_phase.name for declared_phase in declared_phases]
    edits = []
    changes = []
    for moved_phase, key in moved_times:
        edits.append(Assign(("phases", declared_names.index(moved_phase.name), key), closes))
        old_time = text.format_utc_time(getattr(moved_phase, key))
        changes.append(f"the {moved_phase} phase {key} on {text.format_utc_time(closes)}, not {old_time}")
        setattr(moved_phase, key, closes)
        moved_phase.save()
    edit_stored_config(competition, edits)
    return changes
