"""A team's choice of entries, and the `entry` and `live_entry` roles from which leaderboards are read.

The caller of `update_entry_roles` or of a function that invalidates leaderboards must hold the competition's lock.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from competition import ranking, text
from competition.exceptions import NotAllowed
from competition.models import Competition, Phase, Role, StatisticsJob, Status, Submission, Team, TestSet
from competition.models.competitions import new_stamp
from competition.models.jobs import WAITING_STATUSES
from scoring import Refused
from scoring.errors import quote_text

INELIGIBLE_MESSAGE = "Only a scored submission that has not been withdrawn can be an entry."


@transaction.atomic
def set_role(submission: Submission, role: Role | None) -> None:
    """Make `submission` its team's primary entry or a contrastive one. With None, the default rule applies again.

    Its derived submissions inherit the role, except where that would override a role that the team chose explicitly.
    """
    competition = _lock_for_change(submission)
    _validate_phase_has_roles(submission.phase)
    if role and (submission.status != Status.SCORED or submission.withdrawn):
        raise NotAllowed(INELIGIBLE_MESSAGE)
    _prepare_role_change(competition, submission, role)
    _assign_role(submission, role)


@transaction.atomic
def set_upload_role(submission: Submission, role: Role | None) -> list[Submission]:
    """Set `role` in every language of the upload of `submission`, or in none if one of them cannot take it.

    Rejected, failed and withdrawn submissions are skipped. One that still waits takes the role once it is scored.
    Return the submissions that were not skipped.
    """
    competition = _lock_for_change(submission)
    _validate_phase_has_roles(submission.phase)
    siblings = get_eligible_siblings(submission)
    if not siblings:
        raise NotAllowed(INELIGIBLE_MESSAGE)
    for sibling in siblings:
        _prepare_role_change(competition, sibling, role)
        if sibling.waiting:
            Submission.objects.filter(pk=sibling.pk).update(requested_role=role or "")
        else:
            _assign_role(sibling, role)
    return siblings


def get_eligible_siblings(submission: Submission) -> list[Submission]:
    """Return the submissions from the upload of `submission` that are or may become entries, without derived ones."""
    siblings = submission.get_upload_siblings().filter(parent=None, withdrawn=False, check_only=False)
    return list(siblings.filter(status__in=[Status.SCORED, *WAITING_STATUSES]).select_related("test_set__track"))


def validate_requested_role(team: Team, phase: Phase, test_sets: Iterable[TestSet], role: Role) -> None:
    """Raise `NotAllowed` if a new upload of `team` to `test_sets` cannot take `role`."""
    _validate_phase_has_roles(phase)
    if role == Role.CONTRASTIVE:
        for test_set in test_sets:
            for affected in [test_set, *test_set.derived_test_sets.all()]:
                _validate_contrastive_limit(team.competition, affected, team.submissions.filter(test_set=affected))


def apply_requested_role(submission: Submission) -> None:
    """Give the newly scored `submission` the role that its team requested. The caller holds the competition's lock."""
    submission.refresh_from_db(fields=["requested_role"])
    if not submission.requested_role or submission.test_set.competition.revealed:
        return
    if submission.requested_role == Role.PRIMARY:
        # An earlier upload that is scored later must not displace this one.
        _cancel_primary_requests(_get_other_submissions(submission).filter(pk__lt=submission.pk))
    _assign_role(submission, Role(submission.requested_role))


def _validate_phase_has_roles(phase: Phase) -> None:
    if phase.post_evaluation:
        raise NotAllowed("In a post-evaluation phase, a team's best score stands for it.")


def _prepare_role_change(competition: Competition, submission: Submission, role: Role | None) -> None:
    """Check the limit of contrastive entries, or cancel the requests that a new choice of primary supersedes."""
    if role == Role.PRIMARY:
        _cancel_primary_requests(_get_other_submissions(submission))
    elif role == Role.CONTRASTIVE:
        for affected in [submission, *get_dependent_submissions(submission)]:
            _validate_contrastive_limit(competition, affected.test_set, _get_other_submissions(affected))


def _validate_contrastive_limit(competition: Competition, test_set: TestSet, others: QuerySet[Submission]) -> None:
    """Raise `NotAllowed` if a team's `others` in `test_set`, scored or waiting, leave no contrastive entry free."""
    is_requested = Q(requested_role=Role.CONTRASTIVE) | Q(parent__requested_role=Role.CONTRASTIVE)
    is_pending = is_requested & Q(status__in=WAITING_STATUSES, check_only=False)
    if others.filter(Q(role=Role.CONTRASTIVE) | is_pending).count() >= competition.max_contrastive:
        raise NotAllowed(
            f"The limit of contrastive entries for {test_set} is {competition.max_contrastive}. Undo another one first."
        )


def _cancel_primary_requests(submissions: QuerySet[Submission]) -> None:
    submissions.filter(requested_role=Role.PRIMARY).update(requested_role="")


def _assign_role(submission: Submission, role: Role | None) -> None:
    if role == Role.PRIMARY:
        previous_primaries = _get_other_submissions(submission).filter(role=Role.PRIMARY)
        inheritors = Submission.objects.filter(parent__in=previous_primaries, role_is_inherited=True)
        inheritors.update(role="", role_is_inherited=False)
        previous_primaries.update(role="", role_is_inherited=False)
    _save_role(submission, role, is_inherited=False)
    for derived in get_dependent_submissions(submission):
        if role == Role.PRIMARY and _get_other_submissions(derived).filter(role=Role.PRIMARY).exists():
            _save_role(derived, None, is_inherited=False)
        else:
            _save_role(derived, role, is_inherited=role is not None)
    _update_leaderboards(submission)


def _save_role(submission: Submission, role: Role | None, is_inherited: bool) -> None:
    row = Submission.objects.filter(pk=submission.pk)
    row.update(role=role or "", role_is_inherited=is_inherited, requested_role="")


def _get_other_submissions(submission: Submission) -> QuerySet[Submission]:
    """Return the same team's other submissions to the same test set."""
    return Submission.objects.filter(team=submission.team_id, test_set=submission.test_set_id).exclude(pk=submission.pk)


def get_dependent_submissions(submission: Submission) -> list[Submission]:
    """Return the derived submissions that take the role of `submission` and are withdrawn with it."""
    derived_submissions = submission.derived_submissions.filter(withdrawn=False)
    return [derived for derived in derived_submissions if not derived.has_explicit_role]


def get_overriding_primaries(submission: Submission) -> list[Submission]:
    """Return the explicit primary entries that keep derived submissions of `submission` from becoming primary."""
    derived_test_sets = submission.derived_submissions.values("test_set")
    primaries = submission.team.submissions.filter(
        test_set__in=derived_test_sets, role=Role.PRIMARY, role_is_inherited=False
    )
    return list(primaries.exclude(parent=submission))


def get_test_sets_losing_rank(submission: Submission) -> list[TestSet]:
    """Return the test sets in which the team would have no ranked entry if `submission` became contrastive."""
    test_sets = []
    for affected in [submission, *get_dependent_submissions(submission)]:
        replacements = _get_other_submissions(affected).filter(status=Status.SCORED, withdrawn=False)
        if affected.entry == Role.PRIMARY and not replacements.exclude(role=Role.CONTRASTIVE).exists():
            test_sets.append(affected.test_set)
    return test_sets


@transaction.atomic
def withdraw_submission(submission: Submission) -> list[Submission]:
    """Remove `submission` from the leaderboards permanently, without returning its quota.

    Return the derived submissions that were withdrawn with it. One with an explicitly chosen role stays.
    """
    _lock_for_change(submission)
    dependents = get_dependent_submissions(submission)
    withdrawn_ids = [submission.pk, *(dependent.pk for dependent in dependents)]
    rows = Submission.objects.filter(pk__in=withdrawn_ids)
    rows.update(withdrawn=True, role="", role_is_inherited=False, requested_role="")
    _update_leaderboards(submission)
    return dependents


@transaction.atomic
def update_description(submission: Submission, system: str, description: str, conditions: Mapping[str, str]) -> None:
    """Set the system name, description and conditions of `submission` and of its derived submissions."""
    competition = _lock_for_change(submission)
    description_fields = validate_description(competition, system, description, conditions)
    submission.get_with_derived().update(**description_fields)
    _update_leaderboards(submission)


def validate_description(
    competition: Competition, system: str, description: str, conditions: Mapping[str, str]
) -> dict[str, Any]:
    """Validate a team's description of its system, and return it as field values of `Submission`."""
    choices_by_name = dict(competition.conditions)
    for name, choice in conditions.items():
        if name not in choices_by_name:
            declared_names = ", ".join(choices_by_name) or "none"
            raise Refused(f"There is no condition {quote_text(name)}. The conditions are: {declared_names}.")
        if choice and choice not in choices_by_name[name]:
            raise Refused(f"{name} cannot be {quote_text(choice)}. Choose among: {', '.join(choices_by_name[name])}.")
    return {
        "system": text.validate_name(system, "system"),
        "description": text.validate_sentences(description, "description"),
        "conditions": {name: choice for name, choice in conditions.items() if choice},
    }


def is_changeable(submission: Submission) -> bool:
    """Return whether the team may still change `submission`. Official entries are fixed once the reveal begins."""
    return submission.phase.post_evaluation or not submission.test_set.competition.closed_at


def _lock_for_change(submission: Submission) -> Competition:
    """Lock and return the competition, and reload `submission`. Raise `NotAllowed` if it cannot be changed."""
    competition = submission.test_set.competition.lock()
    submission.refresh_from_db()
    if not is_changeable(submission):
        raise NotAllowed("The competition is over, so entries can no longer be changed.")
    return competition


def _update_leaderboards(submission: Submission) -> None:
    """Update the leaderboards of the submission's test set and of the test sets derived from it."""
    for test_set in [submission.test_set, *submission.test_set.derived_test_sets.all()]:
        update_entry_roles(test_set, submission.team_id)
        invalidate_leaderboard_cache(test_set)
    submission.refresh_from_db()


def update_entry_roles(test_set: TestSet, team_id: int | None = None) -> bool:
    """Select the entries of one team, or of all teams, and save their roles. Return whether any changed."""
    gold = test_set.gold
    competition = test_set.competition
    candidates = ranking.get_candidates(gold, team_id)
    if competition.revealed:
        # The official entries are now fixed, even through a correction.
        live_entries = []
        for phase in competition.phases.filter(post_evaluation=True):
            phase_candidates = [candidate for candidate in candidates if candidate.phase_id == phase.pk]
            live_entries += ranking.select_entries(gold, phase_candidates, gold.deciding_subset)
        return _save_entry_roles(candidates, "live_entry", live_entries)

    official_entries = ranking.select_entries(gold, candidates)
    live_entries = official_entries
    if any(candidate.blind for candidate in candidates):
        live_entries = ranking.select_entries(gold, [candidate for candidate in candidates if not candidate.blind])
    official_changed = _save_entry_roles(candidates, "entry", official_entries)
    live_changed = _save_entry_roles(candidates, "live_entry", live_entries)
    return official_changed or live_changed


def _save_entry_roles(candidates: list[ranking.Candidate], field_name: str, entries: list[ranking.Candidate]) -> bool:
    """Set `field_name` to the role of each of `entries`, and clear it elsewhere. Return whether any row changed."""
    roles_by_submission = {entry.submission: entry.role for entry in entries}
    changed_ids_by_role = defaultdict(list)
    for candidate in candidates:
        role = roles_by_submission.get(candidate.submission, "")
        if role != getattr(candidate, field_name):
            changed_ids_by_role[role].append(candidate.submission)
    for role, submission_ids in changed_ids_by_role.items():
        Submission.objects.filter(pk__in=submission_ids).update(**{field_name: role})
    return bool(changed_ids_by_role)


def invalidate_leaderboard_cache(test_set: TestSet, queue_statistics: bool = True) -> None:
    """Give `test_set` a new cache version and, if `queue_statistics`, queue a statistics job.

    No worker is notified, so that a burst of changes results in one job.
    """
    test_set.cache_version = new_stamp()
    TestSet.objects.filter(pk=test_set.pk).update(cache_version=test_set.cache_version)
    if queue_statistics and not test_set.statistics_jobs.filter(status=Status.QUEUED, overall=False).exists():
        StatisticsJob.objects.create(test_set=test_set)


def invalidate_all_leaderboards(competition: Competition) -> None:
    """Invalidate every cached leaderboard of `competition`, for a change that affects no statistics."""
    for test_set in competition.get_test_sets():
        invalidate_leaderboard_cache(test_set, queue_statistics=False)


def invalidate_leaderboards_of_entries(submissions: QuerySet[Submission]) -> None:
    """Invalidate the cached leaderboards that list any of `submissions`, for a change that affects no statistics."""
    entry_submissions = submissions.exclude(entry="", live_entry="")
    for test_set in TestSet.objects.filter(pk__in=entry_submissions.values("test_set")):
        invalidate_leaderboard_cache(test_set, queue_statistics=False)
