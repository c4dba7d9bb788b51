"""Labelled attachment by relation, part of speech and arc length, and all headline scores by sentence length."""

import numpy as np

from scoring.dependencies.kernels import ROOT
from scoring.dependencies.matching import Matching
from scoring.dependencies.readers import Labels, Treebank
from scoring.metrics import build_f_metrics
from scoring.report import Breakdown, Report, ScoreSummary
from scoring.text.ranges import Array

ARC_LENGTHS = {"root": 0, "1": 1, "2": 2, "3–6": 3, "7 or more": 7}
SENTENCE_LENGTHS = {"1–10": 1, "11–20": 11, "21–30": 21, "31–40": 31, "over 40": 41}
MAX_GROUPS = 100
ARC_METRICS = build_f_metrics(lambda table: (table["correct"], table["predicted"], table["gold"]))


def compute_breakdowns(report: Report, matching: Matching, rows: Array | None) -> list[Breakdown]:
    gold = matching.gold
    system = matching.system
    sentence_sizes = np.diff(gold.document.first_words)
    selected = np.ones(len(sentence_sizes), bool) if rows is None else rows
    gold_mask = np.repeat(selected, sentence_sizes)
    system_mask = np.repeat(selected, np.diff(matching.system_word_bounds))

    def count_groups(gold_groups: Labels, system_groups: Labels) -> dict[str, ScoreSummary]:
        return _count_groups(matching, gold_groups, gold_mask, system_groups, system_mask)

    relations = count_groups(gold.relations, system.relations)
    tags = count_groups(gold.upos, system.upos)
    arc_lengths = count_groups(_group_by_arc_length(gold), _group_by_arc_length(system))
    bands = np.digitize(sentence_sizes, list(SENTENCE_LENGTHS.values())) - 1
    length_masks = {name: bands == band for band, name in enumerate(SENTENCE_LENGTHS)}
    return [
        Breakdown("Relation", ARC_METRICS, _select_most_frequent(relations)),
        Breakdown("Part of speech", ARC_METRICS, _select_most_frequent(tags)),
        Breakdown("Arc length", ARC_METRICS, arc_lengths),
        report.by_masks("Sentence length", length_masks, rows),
    ]


def _group_by_arc_length(treebank: Treebank) -> Labels:
    lengths = np.abs(treebank.heads - np.arange(len(treebank.heads)))
    lengths[treebank.heads == ROOT] = 0
    return Labels(np.digitize(lengths, list(ARC_LENGTHS.values())) - 1, list(ARC_LENGTHS))


def _count_groups(
    matching: Matching, gold_groups: Labels, gold_mask: Array, system_groups: Labels, system_mask: Array
) -> dict[str, ScoreSummary]:
    """Count the arcs of the masked words in each side's own group, but a correct arc in gold's group on both sides."""
    names = list(dict.fromkeys([*gold_groups.names, *system_groups.names]))
    is_correct = matching.is_correct["las"]
    correct_words = matching.gold_words[is_correct]
    system_ids = system_groups.translate_ids(gold_groups)
    system_ids[matching.system_words[is_correct]] = gold_groups.ids[correct_words]
    table = {
        "correct": np.bincount(gold_groups.ids[correct_words[gold_mask[correct_words]]], minlength=len(names)),
        "gold": np.bincount(gold_groups.ids[gold_mask], minlength=len(names)),
        "predicted": np.bincount(system_ids[system_mask], minlength=len(names)),
    }
    groups = {}
    for group in np.flatnonzero(table["gold"] + table["predicted"]).tolist():
        row = {name: column[group : group + 1] for name, column in table.items()}
        counts: dict[str, int | float] = {name: column.item() for name, column in row.items()}
        groups[names[group]] = ScoreSummary(counts, {metric.name: metric.compute_value(row) for metric in ARC_METRICS})
    return groups


def _select_most_frequent(groups: dict[str, ScoreSummary]) -> dict[str, ScoreSummary]:
    """Ties go by name, since the order of the ids comes from the whole of gold."""
    names = sorted(groups, key=lambda name: (-groups[name].counts["gold"], -groups[name].counts["predicted"], name))
    return {name: groups[name] for name in names[:MAX_GROUPS]}
