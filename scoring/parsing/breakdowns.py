"""Scores by bracket label and by sentence length. They are computed only on request."""

import numpy as np

from scoring.parsing.kernels import MATCHED, UNMATCHED
from scoring.parsing.metrics import BRACKET_METRICS
from scoring.parsing.scored_trees import ScoredTrees
from scoring.report import Breakdown, Chart, Report, ScoreSummary
from scoring.text.ranges import Array

MAX_LABEL_GROUPS = 30
MIN_LENGTH_BY_GROUP = {"1–10": 0, "11–20": 11, "21–30": 21, "31–40": 31, "41–60": 41, "over 60": 61}


def break_down_by_label(scored: ScoredTrees, rows: Array | None) -> Breakdown:
    """Group by label, the most frequent first. A match of equivalent labels counts for gold's, so groups add up."""
    is_selected = np.ones(len(scored.gold), np.bool_) if rows is None else np.array(rows, np.bool_)
    gold_counts, system_counts = scored.count_labels(is_selected)
    matched = gold_counts[:, MATCHED]
    extra = system_counts.sum(axis=1) - system_counts[:, MATCHED]
    table = {"matched": matched, "predicted": matched + extra, "gold": matched + gold_counts[:, UNMATCHED]}
    names = scored.vocabulary.labels.texts
    labels = np.flatnonzero(table["predicted"] + table["gold"]).tolist()
    # Ties go by name: ids follow first appearance, which may be in hidden rows.
    labels.sort(key=lambda label: (-table["gold"][label], -extra[label], names[label]))
    groups = {names[label] or "(no label)": [label] for label in labels[:MAX_LABEL_GROUPS]}
    if rare_labels := labels[MAX_LABEL_GROUPS:]:
        groups[f"({len(rare_labels):,} more)"] = rare_labels

    def summarize_labels(members: list[int]) -> ScoreSummary:
        group_table = {name: column[members] for name, column in table.items()}
        counts = {name: column.sum().item() for name, column in group_table.items()}
        return ScoreSummary(counts, {metric.name: metric.compute_value(group_table) for metric in BRACKET_METRICS})

    return Breakdown("Label", BRACKET_METRICS, {name: summarize_labels(members) for name, members in groups.items()})


def break_down_by_length(report: Report, rows: Array | None) -> Breakdown:
    """Group all sentences by length, even where only the short ones rank."""
    group_indices = np.digitize(report.tally.table["length"], list(MIN_LENGTH_BY_GROUP.values())) - 1
    masks = {name: group_indices == index for index, name in enumerate(MIN_LENGTH_BY_GROUP)}
    return Breakdown("Length in words", BRACKET_METRICS, report.by_masks("", masks, rows).groups)


def build_length_chart(report: Report, rows: Array | None) -> Chart:
    groups = break_down_by_length(report, rows).groups
    series = {
        metric.title: [(name, 100 * (summary.metrics[metric.name] or 0)) for name, summary in groups.items()]
        for metric in BRACKET_METRICS[1:]
    }
    return Chart("Precision and recall by sentence length", "line", "Length in words", "Score (%)", series)
