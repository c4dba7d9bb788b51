"""Scoring a submission with an organizer's program, which runs once for each subset.

A run's output can quote its gold, and its failure can depend on that gold. Participants therefore get only the sample's
output, and before the reveal the final subset's run is a separate job, of which they see nothing.
"""

from dataclasses import dataclass

from django.db import transaction

from competition import storage, visibility
from competition.jobs import leases
from competition.models import AnalysisStatus, FinalRun, Gold, QueueName, Result, Submission, Subset
from competition.models.submissions import serialize_totals
from competition.services import results
from scoring import Refused
from scoring.metrics import Mask
from scoring.program.runs import ProgramFailure
from scoring.program.task import Program, ProgramReport
from scoring.report import ScoreSummary

HIDDEN_FAILURE_MESSAGE = (
    "The scoring program failed on this file. Only the organizers can see its output on hidden gold."
)
MAX_QUOTED_LINE_LENGTH = 300


class BrokenProgramError(Exception):
    """The program fails on its trial submission too. It is no `Refused`, because the upload is not at fault."""


class ProgramRejection(Refused):
    """The program failed on an upload. The message and `sample_output` are safe for its team to read."""

    def __init__(self, subset: Subset, failure: ProgramFailure, sample_output: str) -> None:
        super().__init__(_describe_sample_failure(failure) if subset == Subset.SAMPLE else HIDDEN_FAILURE_MESSAGE)
        self.sample_output = sample_output
        self.hidden_output = "" if subset == Subset.SAMPLE else f"On the {subset} subset, {failure}"


@dataclass(frozen=True)
class ProgramOutcome:
    rows: list[Result | FinalRun]
    """Unsaved."""
    sample_output: str


def run_program(submission: Submission, gold: Gold, report: ProgramReport) -> ProgramOutcome:
    """Run the program on each subset, except on the final one while its scores are hidden. Raise `ProgramRejection`."""
    masks = results.get_subset_masks(gold)
    is_final_deferred = Subset.FINAL in masks and not visibility.final_scores_are_visible(submission)
    totals = {}
    sample_output = ""
    for subset, mask in masks.items():
        if subset == Subset.FINAL and is_final_deferred:
            totals[subset.value] = serialize_totals(ScoreSummary({}, dict.fromkeys(gold.metric_formats)))
            continue
        try:
            scores = report.run_program(mask)
        except ProgramFailure as failure:
            _validate_program_works(report.gold, mask)
            raise ProgramRejection(subset, failure, failure.log if subset == Subset.SAMPLE else sample_output) from None
        totals[subset.value] = serialize_totals(report.totals(mask))
        if subset == Subset.SAMPLE:
            sample_output = scores.log

    item_table_key = storage.save_bytes(results.serialize_item_table(report.tally.table))
    result = Result(submission=submission, gold=gold, totals=totals, items=item_table_key)
    if is_final_deferred:
        # In the other queues, its duration would delay scores and mail that participants wait for.
        return ProgramOutcome([result, FinalRun(result=result, queue_name=QueueName.SLOW)], sample_output)
    return ProgramOutcome([result], sample_output)


def _validate_program_works(gold: Program, mask: Mask) -> None:
    """Repeat the trial on one subset, to tell a bad upload from a broken interpreter or sandbox."""
    try:
        gold.score_example().run_program(mask)
    except Refused as error:
        raise BrokenProgramError(f"The trial run no longer works: {error}") from None


def _describe_sample_failure(failure: ProgramFailure) -> str:
    message = f"The scoring program failed on the sample's items. {failure.cause}"
    if lines := failure.log.strip().splitlines():
        message += f" Its output ends with: {lines[-1][:MAX_QUOTED_LINE_LENGTH]}"
    return message


def complete_final_run(job: FinalRun) -> None:
    """Run the claimed `job`, and add its scores to the result if the lease is still held."""
    result = job.result
    mask = results.get_subset_masks(result.gold)[Subset.FINAL]
    try:
        totals = results.score_submission(result.submission, result.gold).totals(mask)
    except Refused as error:
        leases.finish_job(job, AnalysisStatus.FAILED, error_message=str(error))
        return
    with transaction.atomic():
        result.submission.test_set.competition.lock()
        if leases.finish_job(job, AnalysisStatus.DONE):
            # No cache version changes, because the time of that change would be visible.
            result.totals[Subset.FINAL.value] = serialize_totals(totals)
            result.save(update_fields=["totals"])
            job.delete()
