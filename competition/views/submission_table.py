"""The table of a team's submissions, or of those of one upload."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from typing import Any

from django.utils import timezone

from competition import visibility
from competition.models import Submission, Subset, TestSet
from scoring.metrics import MetricFormat

LONG_WAIT = timedelta(seconds=15)


def get_submission_table_context(submissions: Iterable[Submission]) -> dict[str, Any]:
    """Return the context of partials/submission_table.html, for `submissions` of one team."""
    submissions = list(submissions)
    subsets = [Subset.PUBLIC]
    if submissions and visibility.final_scores_are_visible(submissions[0]):
        subsets.append(Subset.FINAL)

    @cache
    def describe_test_set(test_set: TestSet) -> tuple[str, MetricFormat]:
        return str(test_set), test_set.gold.ranking[0]

    rows = []
    for submission in submissions:
        test_set_name, metric = describe_test_set(submission.test_set)
        scores = visibility.get_scores(submission, metric.name)
        values = [scores.format_value(subset, metric) if subset in scores.by_subset else "" for subset in subsets]
        rows.append((submission, test_set_name, metric.title, values))
    metric_titles = {metric_title for _, _, metric_title, _ in rows}
    return {
        "submission_rows": rows,
        "score_subsets": subsets,
        "common_metric_title": metric_titles.pop() if len(metric_titles) == 1 else "",
        "has_waiting_submissions": any(submission.waiting for submission in submissions),
        "is_long_wait": is_long_wait(submissions),
    }


def is_long_wait(submissions: Iterable[Submission]) -> bool:
    """Return whether some of `submissions` are waiting, and all of those for longer than `LONG_WAIT`.

    Their page is then polled less often, so that the teams in a long queue do not take the workers' processor time.
    """
    receipt_times = [submission.received_at for submission in submissions if submission.waiting]
    return bool(receipt_times) and timezone.now() - max(receipt_times) > LONG_WAIT
