"""Scores by prefix length, by gold symbol and by the bound."""

from collections import Counter
from itertools import pairwise

import numpy as np

from scoring.prediction.metrics import ACCURACY, BOUND
from scoring.report import Breakdown, Chart, Report
from scoring.text.ranges import Array

MAX_SYMBOL_GROUPS = 30
MIN_GROUP_LENGTHS = (1, 5, 10, 20, 50, 100)


def break_down_by_length(report: Report, prefix_lengths: Array, rows: Array | None) -> Breakdown:
    names = [f"{low}–{high - 1}" for low, high in pairwise(MIN_GROUP_LENGTHS)]
    names.append(f"{MIN_GROUP_LENGTHS[-1]} or more")
    group_indices = np.digitize(prefix_lengths, MIN_GROUP_LENGTHS) - 1
    return report.by_masks("Prefix length", {name: group_indices == index for index, name in enumerate(names)}, rows)


def break_down_by_symbol(report: Report, gold_symbols: list[str], rows: Array | None) -> Breakdown:
    """Group by the gold symbols that are most frequent among `rows`. The other rows' gold may be hidden."""
    symbols = np.array(gold_symbols, object)
    counts = Counter((symbols if rows is None else symbols[rows]).tolist())
    masks = {symbol: symbols == symbol for symbol, _ in counts.most_common(MAX_SYMBOL_GROUPS)}
    # The bound is an expectation before gold is known, so it says nothing of items selected by their gold.
    return Breakdown("Gold symbol", [ACCURACY], report.by_masks("", masks, rows).groups)


def build_bound_charts(report: Report, rows: Array | None) -> list[Chart]:
    """Return a chart of accuracy by the probability of the likeliest symbol, unless `rows` selects nothing."""
    deciles = np.minimum(report.tally.table["bound"].round(9) * 10, 9).astype(int)
    masks = {f"{10 * decile}–{10 * decile + 10}": deciles == decile for decile in range(10)}
    groups = report.by_masks("", masks, rows).groups
    if not groups:
        return []
    series = {
        metric.title: [(name, 100 * (summary.metrics[metric.name] or 0)) for name, summary in groups.items()]
        for metric in (ACCURACY, BOUND)
    }
    return [Chart("Accuracy against the bound", "bar", "Probability of the likeliest symbol (%)", "Hits (%)", series)]
