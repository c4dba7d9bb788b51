"""Error rates, for any task that compares a hypothesis with a reference unit by unit."""

from collections.abc import Iterable, Sequence
from functools import partial
from operator import countOf, itemgetter

import numpy as np
from rapidfuzz.distance import Levenshtein

from scoring.metrics import Metric, Table
from scoring.text.ranges import Array

type Units = Sequence[str]
"""One utterance's words or phonemes in a list, or its letters in a string."""

COUNTS = ("substitutions", "insertions", "deletions", "reference")


def count_edits(references: Iterable[Units], hypotheses: Iterable[Units]) -> dict[str, Array]:
    """Return the columns of COUNTS, with a row for each pair, from an alignment with the fewest edits."""
    get_operation = itemgetter(0)
    values: list[int] = []
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        edits = () if reference == hypothesis else Levenshtein.editops(reference, hypothesis).as_list()
        substitution_count = countOf(map(get_operation, edits), "replace")
        values += (len(edits), substitution_count, len(reference), len(hypothesis))
    columns = np.array(values, np.int64).reshape(-1, 4).T.copy()
    edit_counts, substitutions, reference_lengths, hypothesis_lengths = columns
    # Insertions and deletions make up the other edits, and differ as the lengths do.
    insertions = (edit_counts - substitutions + hypothesis_lengths - reference_lengths) // 2
    deletions = edit_counts - substitutions - insertions
    return dict(zip(COUNTS, (substitutions, insertions, deletions, reference_lengths), strict=True))


def sum_errors(table: Table, prefix: str = "") -> Array:
    return table[f"{prefix}substitutions"] + table[f"{prefix}insertions"] + table[f"{prefix}deletions"]


def build_error_rate(title: str = "Error rate", prefix: str = "") -> Metric:
    """Return the metric `error_rate`. A `prefix` such as "word_" starts its name and those of its columns."""
    terms = partial(_get_error_terms, prefix)
    return Metric(f"{prefix}error_rate", title, terms, empty=None, higher_is_better=False)


def build_metrics(unit: str) -> list[Metric]:
    """Return the error rate over `unit` (such as "words"), its three parts, and the share of wrong utterances."""
    metrics = [build_error_rate(f"{unit.removesuffix('s').capitalize()} error rate")]
    for edit in ("substitution", "insertion", "deletion"):
        terms = itemgetter(f"{edit}s", "reference")
        metrics.append(Metric(f"{edit}_rate", f"{edit.capitalize()} rate", terms, None, higher_is_better=False))
    metrics.append(
        Metric("utterance_error_rate", "Utterance error rate", _get_utterance_terms, None, higher_is_better=False)
    )
    return metrics


def _get_error_terms(prefix: str, table: Table) -> tuple[Array, Array]:
    return sum_errors(table, prefix), table[f"{prefix}reference"]


def _get_utterance_terms(table: Table) -> tuple[Array, Array]:
    return sum_errors(table).clip(max=1), np.ones_like(table["reference"])
