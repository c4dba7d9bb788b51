"""Reject an update of an existing competition that would lose or invalidate its data."""

from collections.abc import Sequence

from competition.exceptions import NotAllowed
from competition.importing.config_file import ConfigFile
from competition.importing.preparation import PreparedTestSet
from competition.importing.test_set_specs import get_test_set_key
from competition.models import Competition, Status, TestSet
from scoring.errors import format_examples


def build_pending_correction_error(competition: Competition) -> NotAllowed:
    command = f"goldboard correct {competition.slug}"
    return NotAllowed(
        "A correction of gold is pending. Apply or discard it first: on the page Correct gold, "
        f"or with {command} --apply or {command} --discard."
    )


def validate_no_pending_correction(competition: Competition) -> None:
    if competition.corrections.filter(applied=False).exists():
        raise build_pending_correction_error(competition)


def validate_not_stale(config: ConfigFile, competition: Competition) -> None:
    """Reject a change to the site's copy of the files if another change was saved while it was being validated."""
    stored_keys = config.file_source.stored_keys
    if stored_keys and stored_keys != competition.get_file_keys():
        raise NotAllowed("Someone has changed the competition meanwhile. Try again.")


def validate_no_data_loss(config: ConfigFile, test_sets: Sequence[PreparedTestSet], competition: Competition) -> None:
    _validate_phases(config, test_sets, competition)

    stored_test_sets = {get_test_set_key(test_set): test_set for test_set in competition.get_test_sets()}
    for prepared in test_sets:
        stored = stored_test_sets.pop(prepared.spec.key, None)
        if stored:
            _validate_test_set_update(config, prepared, stored)
        elif competition.closed_at:
            message = f"{prepared} cannot be added after the reveal. Take it out."
            raise config.build_error(message, prepared.spec.key_path)

    for key, removed in stored_test_sets.items():
        if competition.closed_at or removed.submissions.exists():
            reason = "is revealed" if competition.closed_at else "has submissions"
            raise config.build_error(f"{key} {reason}, so it must stay. Put it back.", ("tracks",))


def get_freeze_reason(test_set: TestSet) -> str | None:
    """Return why only a correction can change the test set's gold, or None if a load can."""
    if test_set.competition.closed_at:
        return "is revealed"
    if test_set.submissions.filter(check_only=False).exclude(status=Status.REJECTED).exists():
        return "has submissions"
    return None


def find_renamed_phases(config: ConfigFile, competition: Competition) -> dict[str, str]:
    """Return the new name of each renamed phase, by its old name.

    A phase is renamed if its name disappears, and one phase with a new name has its opening or closing time.
    """
    stored_phases = {phase.name: phase for phase in competition.phases.all()}
    declared_names = {phase.name for phase in config.competition.phases}
    added_phases = [phase for phase in config.competition.phases if phase.name not in stored_phases]
    new_names: dict[str, str] = {}
    for name, stored in stored_phases.items():
        matches = [phase.name for phase in added_phases if phase.opens == stored.opens or phase.closes == stored.closes]
        if name not in declared_names and len(matches) == 1 and matches[0] not in new_names.values():
            new_names[name] = matches[0]
    return new_names


def _validate_phases(config: ConfigFile, test_sets: Sequence[PreparedTestSet], competition: Competition) -> None:
    declared_phases = {phase.name: phase for phase in config.competition.phases}
    phases_with_data = {test_set.spec.key.phase for test_set in test_sets}
    renamed_phases = find_renamed_phases(config, competition)
    for phase in competition.phases.all():
        declared = declared_phases.get(phase.name)
        has_same_leaderboards = (
            declared is not None
            and declared.post_evaluation == phase.post_evaluation
            and (phase.name in phases_with_data) == phase.own_data
        )
        if not has_same_leaderboards and phase.submissions.exists():
            message = f"the phase {phase.name!r} has submissions, so it must stay, on the same leaderboards."
            raise config.build_error(f"{message} Put it back.", ("phases",))

        if declared is None and phase.name not in renamed_phases:
            team_names = list(phase.extensions.values_list("team__name", flat=True))
            if team_names:
                teams = format_examples(team_names, len(team_names))
                message = f"removing the phase {phase.name!r} would erase the extensions of these teams: {teams}."
                hint = "Remove those on the teams' pages first. To rename the phase, keep one of its two dates."
                raise config.build_error(f"{message} {hint}", ("phases",))


def _validate_test_set_update(config: ConfigFile, prepared: PreparedTestSet, stored: TestSet) -> None:
    reason = get_freeze_reason(stored)
    if reason is None:
        return
    key_path = prepared.spec.key_path
    if not (prepared.is_source_unchanged or prepared.gold.is_scoring_equivalent(stored.gold)):
        message = f"{prepared} {reason}, so a load cannot change its gold, input, subsets or options."
        raise config.build_error(f"{message} Restore them, or make the change as a correction.", key_path)
    stored_parent_key = get_test_set_key(stored.follows) if stored.follows else None
    if prepared.spec.parent_key != stored_parent_key:
        raise config.build_error(f"{prepared} {reason}, so what it follows cannot change. Restore it.", key_path)
