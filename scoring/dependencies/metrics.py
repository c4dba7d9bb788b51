"""The 15 measures of the official scorer, each an F1 score over three columns of the item table."""

from dataclasses import replace
from functools import cache
from typing import Literal

from scoring.metrics import Metric, build_f_metrics

type MetricName = Literal[
    "las", "uas", "clas", "mlas", "blex", "elas", "eulas", "upos", "xpos", "ufeats", "alltags", "lemmas", "tokens",
    "sentences", "words",
]  # fmt: skip

TITLES = {
    "tokens": "Tokens",
    "sentences": "Sentences",
    "words": "Words",
    "upos": "UPOS",
    "xpos": "XPOS",
    "ufeats": "UFeats",
    "alltags": "AllTags",
    "lemmas": "Lemmas",
    "uas": "UAS",
    "las": "LAS",
    "clas": "CLAS",
    "mlas": "MLAS",
    "blex": "BLEX",
    "elas": "ELAS",
    "eulas": "EULAS",
}
"""In the order of the official scorer's table."""
CONTENT_METRICS = ("clas", "mlas", "blex")
ENHANCED_METRICS = ("elas", "eulas")


def get_count_names(name: str) -> tuple[str, str, str]:
    return f"{name}_correct", f"{name}_gold", f"{name}_predicted"


@cache
def build_metrics(rank_by: str) -> tuple[Metric, ...]:
    """Return the F1 score that ranks, its precision and recall, and then the other F1 scores."""
    others = [_build_f_precision_recall(name)[0] for name in TITLES if name != rank_by]
    return (*_build_f_precision_recall(rank_by), *others)


def _build_f_precision_recall(name: str) -> tuple[Metric, Metric, Metric]:
    correct, gold, predicted = get_count_names(name)
    f_measure, precision, recall = build_f_metrics(lambda table: (table[correct], table[predicted], table[gold]))
    return replace(f_measure, name=name, title=TITLES[name]), precision, recall
