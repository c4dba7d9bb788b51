"""The plots of the n-best and confidence evaluations."""

import numpy as np

from scoring.chunking.metrics import NOT_LISTED, CandidatePool, count_ranks
from scoring.metrics import Table
from scoring.report import Chart
from scoring.text.ranges import Array

MAX_POINTS = 200


def build_charts(table: Table, mask: Array | None) -> list[Chart]:
    """Return a chart for each ranked evaluation that the rows of `mask` have."""
    if mask is None:
        mask = np.ones(len(table["gold"]), bool)
    charts = []
    if table["has_nbest"][mask].any():
        charts.append(_build_rank_histogram(table["rank"][mask]))
    candidates = CandidatePool(table).select_items(mask.astype(np.int64))
    if candidates is not None and candidates.gold:
        # The last point, (1, 0), is a convention. Plotted, it would show recall that the system never reached.
        charts.append(_build_precision_recall_curve(100 * candidates.pr_curve()[:-1]))
    return charts


def _build_rank_histogram(ranks: Array) -> Chart:
    counts = count_ranks(np.minimum(ranks, MAX_POINTS))
    bars = []
    for rank in range(max(counts) + 1):
        label = f"{rank}+" if rank == MAX_POINTS else str(rank)
        bars.append((label, counts.get(rank, 0)))
    bars.append(("not listed", counts.get(NOT_LISTED, 0)))
    return Chart("Rank of the gold chunking", "bar", "Rank, from 0", "Sentences", {"Sentences": bars})


def _build_precision_recall_curve(points: Array) -> Chart:
    sample_rows = np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).round().astype(np.intp)
    series = [(recall, precision) for recall, precision in points[sample_rows].tolist()]
    return Chart("Precision and recall of the candidates", "line", "Recall", "Precision", {"Precision": series})
