"""Error analyses and comparisons. A page requests one, and a worker computes and stores it.

Callers get `subset` and `itemized` from `visibility`.
"""

from competition import storage
from competition.jobs import leases
from competition.jobs.dispatch import notify_workers
from competition.models import AnalysisStatus, ErrorAnalysis, QueueName, Result, Submission, Subset
from competition.services import results
from scoring.error_analysis import analyses, comparisons
from scoring.report import Report


def request_error_analysis(
    submission: Submission, subset: Subset, other: Submission | None = None, itemized: bool = True
) -> ErrorAnalysis:
    """Return the analysis of `submission`, or its comparison with `other`.

    It is queued if it is new, or if it has failed and its retry delay has passed.
    """
    gold = submission.test_set.gold
    analysis, is_queued = ErrorAnalysis.objects.get_or_create(
        result=submission.results.get(gold=gold),
        other=other.results.get(gold=gold) if other else None,
        subset=subset,
        itemized=itemized,
        defaults={"queue_name": QueueName.QUICK},
    )
    if analysis.status == AnalysisStatus.FAILED:
        is_queued = leases.retry_failed_jobs(ErrorAnalysis.objects.filter(pk=analysis.pk))
        analysis.refresh_from_db()
    if is_queued:
        notify_workers(QueueName.QUICK)
    return analysis


def compute_error_analysis(job: ErrorAnalysis) -> None:
    """Compute the claimed `job`, and record its output if the lease is still held."""
    subset = Subset(job.subset)
    if job.other:
        content = _build_comparison([job.result, job.other], subset, job.itemized)
    else:
        content = _load_or_build_analysis(job.result, subset)
    leases.finish_job(job, AnalysisStatus.DONE, file=storage.save_bytes(content))


def build_error_analyses(result: Result, report: Report) -> list[ErrorAnalysis]:
    """Store the analysis of each subset, and return their unsaved rows."""
    rows = []
    for subset, mask in results.get_subset_masks(result.gold).items():
        file_key = storage.save_bytes(analyses.build_analysis(report, mask))
        rows.append(ErrorAnalysis(result=result, subset=subset, status=AnalysisStatus.DONE, file=file_key))
    return rows


def _load_or_build_analysis(result: Result, subset: Subset) -> bytes:
    stored_analysis = result.error_analyses.filter(other=None, subset=subset, status=AnalysisStatus.DONE).first()
    if stored_analysis:
        return storage.read_bytes(stored_analysis.file)
    report = results.score_submission(result.submission, result.gold)
    return analyses.build_analysis(report, results.get_subset_masks(result.gold)[subset])


def _build_comparison(pair: list[Result], subset: Subset, itemized: bool) -> bytes:
    gold = pair[0].gold
    return comparisons.build_comparison(
        results.get_ranking_metric(gold),
        [f"{result.submission.team}: {result.submission.system} ({result.submission_id})" for result in pair],
        [results.load_item_table(result) for result in pair],
        results.get_subset_masks(gold)[subset],
        [_load_or_build_analysis(result, subset) for result in pair] if itemized else None,
    )
