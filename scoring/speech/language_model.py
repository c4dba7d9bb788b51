"""The language model: interpolated modified Kneser-Ney (Chen and Goodman 1998), with no pruning."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from scoring.concurrency import THREAD_COUNT
from scoring.speech import ngram_kernels
from scoring.speech.ngram_counting import build_slots, count_ngrams
from scoring.speech.ngram_kernels import (
    COUNT,
    HISTORY,
    NGRAM_COLUMN_COUNT,
    NONE,
    PROBABILITY,
    ROOT,
    SENTENCE_START,
    SUFFIX,
    ModelArrays,
)
from scoring.text.ranges import Array

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
SENTENCE_START_ROW = 1 + SENTENCE_START


@dataclass(frozen=True)
class LanguageModel:
    """One table of the n-grams of all orders. Row 0 is the empty history, and the unigram of token t has row 1 + t."""

    ngrams: Array
    weights: Array
    """Each n-gram's probability and backoff weight, as natural logarithms."""
    slots: Array
    order_offsets: list[int]
    """The n-grams of order n are the rows from `order_offsets[n]` up to `order_offsets[n + 1]`."""

    @property
    def order(self) -> int:
        return len(self.order_offsets) - 2

    @property
    def arrays(self) -> ModelArrays:
        start_history = SENTENCE_START_ROW if self.order > 1 else ROOT
        return ModelArrays(self.slots, self.ngrams, self.weights, self.order_offsets[-2], start_history)

    @property
    def unigram_log_probabilities(self) -> Array:
        return self.weights[1 : self.order_offsets[2], PROBABILITY].astype(np.float64)

    def get_rows(self, order: int) -> range:
        """Return the rows of the n-grams of one `order`."""
        return range(self.order_offsets[order], self.order_offsets[order + 1])

    def score_tokens(self, tokens: Array) -> Array:
        """Return the log-probability of each of `tokens`, which may span sentences."""
        log_probabilities = np.empty(len(tokens))
        ngram_kernels.score_tokens(self.arrays, tokens, log_probabilities)
        return log_probabilities


def train_language_model(token_blocks: Iterable[Array], vocabulary_size: int, order: int) -> LanguageModel:
    """Estimate a model from blocks of tokens, in which SENTENCE_END and SENTENCE_START separate the sentences."""
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        ngrams, order_offsets = _concatenate_orders(count_ngrams(token_blocks, vocabulary_size, order, executor))
        slots_future = executor.submit(build_slots, ngrams, len(ngrams))
        _apply_continuation_counts(ngrams, order_offsets)
        weights = np.ones((len(ngrams), 2), np.float32)
        weights[ROOT, PROBABILITY] = 1 / (vocabulary_size - 1)  # SENTENCE_START is never predicted.
        for start, end in pairwise(order_offsets[1:]):
            discounts = np.array([0, *_estimate_discounts(ngrams[start:end, COUNT])])
            ngram_kernels.interpolate_order(ngrams, weights, start, end, discounts, np.zeros((start, 2)))
        # A discount of 0 would give some tokens the probability 0, and rounding could give others more than 1.
        weights.clip(np.finfo(np.float32).tiny, 1, out=weights)
        np.log(weights, out=weights)
        return LanguageModel(ngrams, weights, slots_future.result(), order_offsets)


def _concatenate_orders(tables: list[Array]) -> tuple[Array, list[int]]:
    """Move `tables` into one, and return it with the offset of each order. Emptying `tables` frees their memory."""
    order_offsets = [0, *accumulate(map(len, tables), initial=1)]
    ngrams = np.empty((order_offsets[-1], NGRAM_COLUMN_COUNT), np.int32)
    ngrams[ROOT] = NONE
    for order in range(1, len(tables) + 1):
        rows = ngrams[order_offsets[order] : order_offsets[order + 1]]
        rows[:] = tables.pop(0)
        rows[:, HISTORY] += order_offsets[order - 1]
        rows[:, SUFFIX] += order_offsets[order - 1]
    return ngrams, order_offsets


def _apply_continuation_counts(ngrams: Array, order_offsets: list[int]) -> None:
    """Below the highest order, replace each count by the number of distinct tokens that precede the n-gram.

    An n-gram that begins with SENTENCE_START has no such token, and retains its raw count.
    """
    history_count = order_offsets[-2]
    continuation_counts = np.zeros(history_count, np.int32)
    np.add.at(continuation_counts, ngrams[order_offsets[2] :, SUFFIX], np.int32(1))
    np.copyto(ngrams[:history_count, COUNT], continuation_counts, where=continuation_counts > 0)
    ngrams[SENTENCE_START_ROW, COUNT] = 0


def _estimate_discounts(counts: Array) -> tuple[float, ...]:
    """Return the discounts for counts of 1, of 2, and of 3 or more."""
    # The copy is contiguous, unlike the column.
    clipped_counts = np.minimum(counts, 5)
    frequencies = {count: int(np.count_nonzero(clipped_counts == count)) for count in (1, 2, 3, 4)}
    if not (frequencies[1] and frequencies[2] and frequencies[3]):
        return FALLBACK_DISCOUNTS
    scale = frequencies[1] / (frequencies[1] + 2 * frequencies[2])
    discounts = tuple(count - (count + 1) * scale * frequencies[count + 1] / frequencies[count] for count in (1, 2, 3))
    return discounts if min(discounts) >= 0 else FALLBACK_DISCOUNTS
