"""Settling a scoring program's runs on the final subset, which the reveal waits for."""

from django.db.models import F

from competition.models import AnalysisStatus, Competition, FinalRun, Rescoring, Result, Status, Submission
from competition.models.jobs import JobQuerySet
from competition.services import entries


def get_final_runs(competition: Competition) -> JobQuerySet[FinalRun]:
    """Return the unfinished and failed runs against the gold in force."""
    return FinalRun.objects.filter(
        result__submission__team__competition=competition, result__gold=F("result__submission__test_set__current_gold")
    )


def get_failed_runs(competition: Competition) -> JobQuerySet[FinalRun]:
    """Return the failed runs that an organizer must retry or waive."""
    failed_runs = get_final_runs(competition).filter(status=AnalysisStatus.FAILED)
    return failed_runs.filter(waived=False, result__submission__withdrawn=False)


def retry_final_run(competition: Competition, submission: Submission) -> None:
    runs = get_final_runs(competition).filter(result__submission=submission, status=AnalysisStatus.FAILED)
    runs.update(status=AnalysisStatus.QUEUED, attempts=0, waived=False, error_message="")


def waive_final_run(competition: Competition, submission: Submission) -> None:
    get_final_runs(competition).filter(result__submission=submission, status=AnalysisStatus.FAILED).update(waived=True)


def exclude_failed_submissions(competition: Competition) -> None:
    """Mark the submissions whose final run has failed as failed and waived, and select their teams' entries again.

    Participants see this change, so it belongs in the transaction that publishes the first release.
    """
    failed_runs = get_final_runs(competition).filter(status=AnalysisStatus.FAILED)
    for submission in Submission.objects.filter(pk__in=list(failed_runs.values_list("result__submission", flat=True))):
        Rescoring.objects.filter(submission=submission).delete()
        Result.objects.filter(submission=submission).delete()
        Submission.objects.filter(pk=submission.pk).update(
            status=Status.FAILED, waived=True, role="", role_is_inherited=False, entry="", live_entry=""
        )
        entries.update_entry_roles(submission.test_set, submission.team_id)
