"""The metrics of the `speech` task, as functions of the item table."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from scoring.metrics import AnyMetric, Metric, PooledMetric, Table, Value
from scoring.text.ranges import Array
from scoring.transcription.metrics import build_error_rate

MAX_EXPONENT = 700
"""A perplexity with a larger natural logarithm would overflow a float."""


def build_metrics(counts_phonemes: bool) -> list[AnyMetric]:
    return [
        build_error_rate("Phoneme error rate" if counts_phonemes else "Letter error rate"),
        build_error_rate("Word error rate", "word_"),
        PooledMetric("perplexity", "Perplexity per word", _prepare_perplexity, higher_is_better=False, percent=False),
        Metric("unknown_word_rate", "Unknown word rate", _get_unknown_word_terms, None, higher_is_better=False),
        Metric(
            "lexicon_size",
            "Lexicon size",
            _get_lexicon_size_terms,
            None,
            higher_is_better=False,
            percent=False,
            places=0,
        ),
    ]


def _get_unknown_word_terms(table: Table) -> tuple[Array, Array]:
    return table["unknown_words"], table["word_reference"]


def _get_lexicon_size_terms(table: Table) -> tuple[Array, Array]:
    """Every row holds the same size, so their mean is that size for any subset."""
    return table["lexicon_size"], np.ones_like(table["lexicon_size"])


def _prepare_perplexity(table: Table) -> Callable[[Array], Value]:
    """Normalize per word, not per morph, so that lexicons compare. An utterance's end is a word, as in KenLM."""

    def compute_value(weights: Array) -> Value:
        # No row is selected, or the file is missing and so there is no model.
        if not weights @ table["lexicon_size"]:
            return None
        word_count = (weights * (table["word_reference"] + 1)).sum()
        cross_entropy = -(weights * table["log_probability"]).sum() / word_count
        return Fraction(math.exp(min(cross_entropy, MAX_EXPONENT)))

    return compute_value
