"""The reveal: close submissions, wait for the queue to drain, then publish the leaderboards as a release."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from competition import ranking, visibility
from competition.exceptions import NotAllowed
from competition.importing import update_validation
from competition.jobs.dispatch import notify_workers
from competition.models import Competition, Role, Status, Submission, Subset
from competition.models.jobs import JobQuerySet
from competition.services import emails, entries, final_runs

SERVER_ACTOR = "the server"
"""The audit log's actor for a step that follows automatically."""


def has_open_phase(competition: Competition) -> bool:
    """Return whether a phase before the reveal has yet to close, for any team."""
    now = timezone.now()
    closes_later = Q(closes__gt=now) | Q(extensions__closes__gt=now)
    return competition.phases.filter(closes_later, post_evaluation=False).exists()


def get_waiting_submissions(competition: Competition) -> JobQuerySet[Submission]:
    return Submission.objects.filter(team__competition=competition).waiting()


def get_unresolved_failures(competition: Competition) -> QuerySet[Submission]:
    """Return the failed submissions that an organizer must retry or waive. A derived one goes with its parent."""
    has_failed_final_run = Q(pk__in=final_runs.get_failed_runs(competition).values("result__submission"))
    failed = Submission.objects.filter(Q(status=Status.FAILED) | has_failed_final_run, team__competition=competition)
    return failed.filter(waived=False, withdrawn=False, check_only=False).exclude(parent__status=Status.FAILED)


def validate_revealable(competition: Competition) -> None:
    if competition.draft:
        raise NotAllowed("The competition is a draft. Publish it first.")
    if competition.corrections.filter(applied=False, approved=False).exists():
        raise update_validation.build_pending_correction_error(competition)


@transaction.atomic
def reveal_competition(competition: Competition, actor: object, confirmed: bool) -> bool:
    """Close submissions and the choice of entries, and return whether the leaderboards are published.

    If they are not, the sweeper publishes them as soon as no submission is waiting or failed. `confirmed` allows the
    reveal while a phase is open.
    """
    competition = competition.lock()
    if not competition.closed_at:
        validate_revealable(competition)
        if has_open_phase(competition) and not confirmed:
            raise NotAllowed("The last phase has not closed yet. Confirm that you want to end the competition early.")
        competition.closed_at = timezone.now()
        competition.save()
        competition.record_event(actor, "Closed the competition, to reveal its results.")
        entries.invalidate_all_leaderboards(competition)
    return publish_if_ready(competition)


@transaction.atomic
def publish_if_ready(competition: Competition) -> bool:
    """Publish the first release if the competition is closed and nothing is outstanding. Return whether it is out."""
    competition = competition.lock()
    if competition.revealed:
        return True
    if not competition.closed_at:
        return False
    # In this order, because a waiting submission may fail between the queries, while a retry needs our lock.
    if get_waiting_submissions(competition).exists() or final_runs.get_final_runs(competition).waiting().exists():
        return False
    if get_unresolved_failures(competition).exists():
        return False
    if competition.corrections.filter(applied=False, approved=True).exists():
        return False
    final_runs.exclude_failed_submissions(competition)
    create_release(competition)
    return True


def create_release(competition: Competition, reason: str = "") -> None:
    """Publish every leaderboard as it stands, under the next number. The caller holds the competition's lock."""
    number = competition.releases.count() + 1
    release = competition.releases.create(number=number, reason=reason, overall=_get_overall_rules(competition))
    competition.release = release
    competition.save()
    for test_set in competition.get_test_sets():
        gold = test_set.gold
        official_entries = ranking.get_official_entries(gold)
        for subset in (Subset.PUBLIC, Subset.FINAL):
            rows = [row.serialize() for row in ranking.rank_entries(gold, official_entries, subset)]
            release.snapshots.create(gold=gold, subset=subset, rows=rows)
        entries.invalidate_leaderboard_cache(test_set)
    competition.record_event(SERVER_ACTOR, f"Published release {release.number}.")
    emails.notify_release(competition, reason)


def publish_changed_overall_rules(competition: Competition) -> None:
    """Publish a new release if the latest one ranks the tracks by other rules. The caller holds the lock."""
    if competition.release and competition.release.overall != _get_overall_rules(competition):
        create_release(competition, "The rules of the overall standings have changed.")


def _get_overall_rules(competition: Competition) -> dict[str, Any] | None:
    """Return the value of `Release.overall`."""
    return {track.slug: track.overall for track in competition.tracks.all() if track.overall} or None


def publish_ready_competitions() -> None:
    for competition in Competition.objects.filter(closed_at__isnull=False, release=None):
        publish_if_ready(competition)


def preview_final_leaderboards(competition: Competition, actor: object) -> list[visibility.Leaderboard]:
    """Return the final leaderboards as a reveal would publish them now, and record that in the audit log."""
    competition.record_event(actor, "Previewed the final scores.")
    test_sets = competition.get_test_sets()
    return [visibility.preview_leaderboard(test_set, test_set.gold, final=True) for test_set in test_sets]


@transaction.atomic
def retry_submission(submission: Submission, actor: object) -> None:
    competition = submission.test_set.competition.lock()
    if competition.revealed and not submission.phase.post_evaluation:
        raise NotAllowed("The results are published, so nothing more can be scored.")
    if submission.status == Status.FAILED and submission.requested_role == Role.CONTRASTIVE:
        # The failure freed this role, and the team may have given it to another upload.
        entries.validate_requested_role(submission.team, submission.phase, [submission.test_set], Role.CONTRASTIVE)
    submission.get_with_derived().filter(status=Status.FAILED).update(status=Status.QUEUED, attempts=0, waived=False)
    final_runs.retry_final_run(competition, submission)
    competition.record_event(actor, f"Retried submission {submission.pk}.")
    notify_workers(submission.queue_name)


@transaction.atomic
def waive_submission(submission: Submission, actor: object) -> None:
    """Let the reveal proceed without a submission that the server could not score."""
    competition = submission.test_set.competition.lock()
    submission.get_with_derived().filter(status=Status.FAILED).update(waived=True)
    final_runs.waive_final_run(competition, submission)
    competition.record_event(actor, f"Waived submission {submission.pk}.")
    publish_if_ready(competition)
