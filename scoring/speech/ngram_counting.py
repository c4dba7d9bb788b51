"""Counting the n-grams of every order in a stream of sentences that is never in memory all at once."""

from collections.abc import Iterable
from concurrent.futures import Executor
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from scoring.speech.ngram_kernels import COUNT, NGRAM_COLUMN_COUNT, NONE, SENTENCE_START, TOKEN, count_block, fill_slots
from scoring.text.ranges import Array


class TokenBlock(NamedTuple):
    tokens: Array
    rows: Array
    """The row of the n-gram that ends just before `tokens`, then of the n-gram that ends at each token."""


class NgramCounter:
    """The n-grams of one order above the first, numbered in order of first appearance."""

    def __init__(self) -> None:
        self._ngrams = np.zeros((1, NGRAM_COLUMN_COUNT), np.int32)
        self._slots = np.full(2, NONE, np.int32)
        self._row_count = 0
        self._last_row = NONE

    @property
    def ngrams(self) -> Array:
        return self._ngrams[: self._row_count]

    def add_block(self, block: TokenBlock | None) -> TokenBlock | None:
        """Count a `block` from the order below, and return it with this order's rows. None passes through."""
        if block is None:
            return None
        required_rows = self._row_count + len(block.tokens)
        if required_rows > len(self._ngrams):
            self._resize_table(1 << required_rows.bit_length())
        rows = np.empty_like(block.rows)
        rows[0] = self._last_row
        self._row_count = count_block(self._slots, self._ngrams, self._row_count, block.tokens, block.rows, rows)
        self._last_row = rows[-1]
        return TokenBlock(block.tokens, rows)

    def _resize_table(self, capacity: int) -> None:
        resized = np.zeros((capacity, NGRAM_COLUMN_COUNT), np.int32)
        resized[: self._row_count] = self.ngrams
        self._ngrams = resized
        del self._slots  # Lowers the peak of memory.
        self._slots = build_slots(self.ngrams, capacity)


def build_slots(ngrams: Array, capacity: int) -> Array:
    """Return a hash table of `ngrams` that is at most two thirds full with `capacity` rows."""
    slot_count = 1 << (capacity * 3 // 2).bit_length()
    slots = np.full(slot_count, NONE, np.int32)
    fill_slots(slots, ngrams)
    return slots


def count_ngrams(token_blocks: Iterable[Array], vocabulary_size: int, order: int, executor: Executor) -> list[Array]:
    """Return a table of raw counts for each order. Its HISTORY and SUFFIX are rows of the previous table.

    `token_blocks` continues from an implied SENTENCE_START. The orders form a pipeline: while one counts a block, the
    next counts the previous block.
    """
    unigrams = np.zeros((vocabulary_size, NGRAM_COLUMN_COUNT), np.int32)
    unigrams[:, TOKEN] = np.arange(vocabulary_size)
    counters = [NgramCounter() for _ in range(order - 1)]
    stage_outputs: Iterable[TokenBlock | None] = [None] * len(counters)
    previous_token = SENTENCE_START
    # The trailing None values flush the pipeline.
    for tokens in chain(token_blocks, repeat(None, len(counters))):
        block = None
        if tokens is not None:
            block = TokenBlock(tokens, np.append(np.int32(previous_token), tokens))
            previous_token = tokens[-1]
            np.add.at(unigrams[:, COUNT], tokens, np.int32(1))
        stage_outputs = executor.map(NgramCounter.add_block, counters, [block, *stage_outputs])
    list(stage_outputs)  # Waits for the last round.
    return [unigrams, *(counter.ngrams for counter in counters)]
