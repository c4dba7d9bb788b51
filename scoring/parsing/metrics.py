"""evalb's metrics as functions of the item table."""

from dataclasses import replace

import numpy as np

from scoring.metrics import Metric, Table, build_f_metrics
from scoring.text.ranges import Array

SHORT_PREFIX = "short_"


def _get_sentence_share(table: Table, passes: Array) -> tuple[Array, Array]:
    """Return the terms of the share of sentences that pass a test. One with no usable parse fails every test."""
    return table["parsed"] * passes, np.ones_like(table["parsed"])


def _get_complete_share(table: Table) -> tuple[Array, Array]:
    return _get_sentence_share(table, 2 * table["matched"] == table["predicted"] + table["gold"])


BRACKET_METRICS = build_f_metrics(lambda table: (table["matched"], table["predicted"], table["gold"]))
"""F, precision and recall."""

_METRICS = (
    *BRACKET_METRICS,
    Metric("complete_match", "Complete match", _get_complete_share),
    Metric(
        "average_crossing",
        "Average crossing",
        lambda table: (table["crossing"], table["parsed"]),
        empty=None,
        higher_is_better=False,
        percent=False,
    ),
    Metric("no_crossing", "No crossing", lambda table: _get_sentence_share(table, table["crossing"] == 0)),
    Metric(
        "two_or_fewer_crossing",
        "Two or fewer crossing",
        lambda table: _get_sentence_share(table, table["crossing"] <= 2),
    ),
    Metric("tagging_accuracy", "Tagging accuracy", lambda table: (table["correct_tags"], table["words"])),
    Metric("parsed", "Parsed", lambda table: _get_sentence_share(table, table["parsed"])),
)


def build_metrics(cutoff: int) -> tuple[Metric, ...]:
    """Return the metrics of all sentences, then those of the sentences with at most `cutoff` words."""
    return (*_METRICS, *(_restrict_to_short_sentences(metric, cutoff) for metric in _METRICS))


def _restrict_to_short_sentences(metric: Metric, cutoff: int) -> Metric:
    def get_terms(table: Table) -> tuple[Array, Array]:
        numerator, denominator = metric.terms(table)
        return numerator * table["short"], denominator * table["short"]

    title = f"{metric.title} (≤ {cutoff} words)"
    return replace(metric, name=SHORT_PREFIX + metric.name, title=title, terms=get_terms)
