"""The jobs that score or check a submission, and that score it again against corrected gold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from competition.jobs import leases
from competition.jobs.dispatch import notify_workers
from competition.models import (
    ErrorAnalysis,
    FinalRun,
    Gold,
    QueueName,
    Rescoring,
    RescoringStatus,
    Result,
    Status,
    Submission,
    TestSet,
)
from competition.services import (
    derived_submissions,
    emails,
    entries,
    error_analyses,
    program_runs,
    quotas,
    results,
    retention,
    stored_gold,
)
from scoring import Refused, Source
from scoring.program.task import ProgramReport
from scoring.report import Report

type UnsavedRows = Sequence[Result | ErrorAnalysis | FinalRun]


@dataclass(frozen=True)
class Evaluation:
    """The outcome of evaluating a submission, before it is saved."""

    status: Status
    error_message: str = ""
    warnings: Sequence[str] = ()
    rows: UnsavedRows = field(default_factory=list)
    # By the salt of each proposed version of gold that the submission was also scored against.
    proposed_gold_rows: dict[str, UnsavedRows] = field(default_factory=dict)
    program_output: str = ""
    program_rejection: program_runs.ProgramRejection | None = None


def evaluate_submission(submission: Submission) -> None:
    """Score or check the claimed `submission`, and save the outcome if the lease is still held."""
    test_sets = TestSet.objects.select_related("track__competition", "current_gold")
    submission.test_set = test_sets.get(pk=submission.test_set_id)
    gold = submission.test_set.gold
    evaluation = _check_upload(submission, gold) if submission.check_only else _score_upload(submission, gold)
    _save_evaluation(submission, gold, evaluation)
    if evaluation.status != Status.SCORED:
        retention.delete_surplus_files(submission.team)


def _check_upload(submission: Submission, gold: Gold) -> Evaluation:
    """Validate the upload against the input. No gold is prepared, so a check is quick even for a slow task."""
    task_class, options = results.get_task_and_options(gold)
    input_source = results.read_stored_source("the input", gold.input) if gold.input else Source("the input", b"")
    try:
        warnings = task_class.check(input_source, results.read_upload(submission), options)
    except Refused as error:
        return Evaluation(Status.REJECTED, error_message=str(error))
    return Evaluation(Status.CHECKED, warnings=warnings)


def _score_upload(submission: Submission, gold: Gold) -> Evaluation:
    # This is outside the try block, because an error in gold must never become a message to the team.
    prepared_gold = results.get_prepared_gold(gold)
    try:
        report = prepared_gold.score(results.read_upload(submission))
    except Refused as error:
        return Evaluation(Status.REJECTED, error_message=str(error))
    if isinstance(report, ProgramReport):
        return _run_program(submission, gold, report)
    return Evaluation(
        Status.SCORED,
        warnings=report.tally.feedback,
        rows=_build_rows(submission, gold, report),
        proposed_gold_rows=_score_against_proposed_gold(submission, gold),
    )


def _run_program(submission: Submission, gold: Gold, report: ProgramReport) -> Evaluation:
    try:
        outcome = program_runs.run_program(submission, gold, report)
    except program_runs.ProgramRejection as rejection:
        return Evaluation(
            Status.REJECTED, str(rejection), program_output=rejection.sample_output, program_rejection=rejection
        )
    return Evaluation(Status.SCORED, rows=outcome.rows, program_output=outcome.sample_output)


def _score_against_proposed_gold(submission: Submission, gold: Gold) -> dict[str, UnsavedRows]:
    """Score against pending corrections now. As separate jobs, a stream of uploads would postpone a correction."""
    rows_by_salt = {}
    for proposed_gold in _get_newer_versions(gold).filter(adopted_at=None, slow=False):
        with suppress(Exception):  # A rescoring job then meets the same error, and reports it.
            report = results.score_submission(submission, proposed_gold)
            rows_by_salt[proposed_gold.salt] = _build_rows(submission, proposed_gold, report)
    return rows_by_salt


def _get_newer_versions(gold: Gold) -> QuerySet[Gold]:
    return Gold.objects.filter(test_set=gold.test_set_id, version__gt=gold.version)


def _build_rows(submission: Submission, gold: Gold, report: Report) -> UnsavedRows:
    """Return the result, and for a slow task its error analyses, which would take as long to compute later."""
    if isinstance(report, ProgramReport):
        return program_runs.run_program(submission, gold, report).rows
    result = results.build_result(submission, gold, report)
    if gold.slow:
        return [result, *error_analyses.build_error_analyses(result, report)]
    return [result]


def _save_rows(rows: UnsavedRows) -> None:
    for row in rows:
        row.save()
        if isinstance(row, FinalRun):
            notify_workers(row.queue_name)


@transaction.atomic
def _save_evaluation(submission: Submission, gold: Gold, evaluation: Evaluation) -> None:
    test_set = submission.test_set
    test_set.track.competition = test_set.competition.lock()
    newer_versions = list(_get_newer_versions(gold))
    if any(version.adopted_at for version in newer_versions):  # A correction was applied during the job.
        leases.finish_job(submission, Status.QUEUED, attempts=0)
        return
    if not leases.finish_job(submission, evaluation.status, **_build_outcome_fields(submission, evaluation)):
        return

    _save_rows(evaluation.rows)
    if evaluation.status == Status.SCORED:
        entries.apply_requested_role(submission)
        if entries.update_entry_roles(test_set, submission.team_id):
            # A blind entry is on no leaderboard until the reveal, which queues the statistics.
            entries.invalidate_leaderboard_cache(test_set, queue_statistics=not submission.phase.blind)
        for proposed_gold in newer_versions:
            _create_rescoring(submission, proposed_gold, evaluation.proposed_gold_rows.get(proposed_gold.salt, []))
        notify_workers(*submission.derived_submissions.values_list("queue_name", flat=True))
    else:
        derived_submissions.propagate_parent_status(submission.derived_submissions.all())
    emails.notify_upload_finished(submission)


def _build_outcome_fields(submission: Submission, evaluation: Evaluation) -> dict[str, Any]:
    """Return the field values of the finished `submission`. The caller holds the competition's lock."""
    fields: dict[str, Any] = {
        "error_message": evaluation.error_message,
        "warnings": list(evaluation.warnings),
        "program_output": evaluation.program_output,
    }
    if evaluation.program_rejection:
        fields["rejected_by_program"] = True
        fields["hidden_program_output"] = evaluation.program_rejection.hidden_output
        if not quotas.has_free_program_rejection(submission):
            fields["rejection_costs_quota"] = True
            fields["error_message"] = f"{quotas.NO_FREE_REJECTION_MESSAGE} {evaluation.error_message}"
    return fields


def _create_rescoring(submission: Submission, proposed_gold: Gold, rows: UnsavedRows) -> None:
    """Create the rescoring job, already finished if its `rows` have been computed."""
    Rescoring.objects.create(
        submission=submission,
        gold=proposed_gold,
        queue_name=get_rescoring_queue_name(proposed_gold),
        status=RescoringStatus.SCORED if rows else RescoringStatus.QUEUED,
    )
    _save_rows(rows)


def get_rescoring_queue_name(gold: Gold) -> QueueName:
    return QueueName.SLOW if gold.slow else QueueName.CHORES


def rescore_submission(job: Rescoring) -> None:
    """Score a submission against proposed gold, and save the result if the lease is still held."""
    error_message = ""
    try:
        report = results.score_submission(job.submission, job.gold)
        rows = _build_rows(job.submission, job.gold, report)
    except Refused as error:
        error_message = str(error)
        # One upload that makes a program fail must not prevent its correction. The preview lists such uploads.
        is_program_failure = isinstance(error, program_runs.ProgramRejection)
        if not is_program_failure and stored_gold.is_rejection_caused_by(job.gold):
            leases.finish_job(job, RescoringStatus.REJECTED, error_message=error_message)
            return
        rows = _build_rows(job.submission, job.gold, results.get_prepared_gold(job.gold).score_missing())
    with transaction.atomic():
        if leases.finish_job(job, RescoringStatus.SCORED, error_message=error_message):
            _save_rows(rows)
