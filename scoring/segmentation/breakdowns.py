"""Scores by the kind of word. They are computed only when asked for."""

import numpy as np

from scoring.report import Breakdown, Chart, Report
from scoring.text.ranges import Array

MIN_LENGTHS = {"1–4": 0, "5–7": 5, "8–10": 8, "11–13": 11, "14–16": 14, "over 16": 17}
MORPH_COUNT_NAMES = ("1", "2", "3", "4", "5 or more")


def break_down_by_length(report: Report, word_lengths: Array, rows: Array | None) -> Breakdown:
    bands = np.digitize(word_lengths, list(MIN_LENGTHS.values())) - 1
    masks = {name: bands == band for band, name in enumerate(MIN_LENGTHS)}
    return report.by_masks("Length in letters", masks, rows)


def break_down_by_morph_count(report: Report, rows: Array | None) -> Breakdown:
    """Group by the gold alternative that each word was scored against."""
    table = report.tally.table
    boundary_counts = (table["hits"] + table["deletions"]).clip(max=len(MORPH_COUNT_NAMES) - 1)
    masks = {name: boundary_counts == count for count, name in enumerate(MORPH_COUNT_NAMES)}
    return report.by_masks("Morphs in gold", masks, rows)


def build_length_chart(by_length: Breakdown) -> Chart:
    series = {}
    for metric in by_length.metric_formats[1:]:
        series[metric.title] = [
            (name, 100 * (totals.metrics[metric.name] or 0)) for name, totals in by_length.groups.items()
        ]
    return Chart("Precision and recall by word length", "line", by_length.title, "Score (%)", series)
