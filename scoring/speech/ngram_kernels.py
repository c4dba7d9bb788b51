"""The language model's kernels: counting n-grams, estimating their weights and looking them up.

N-grams are the rows of the int32 table `ngrams`. `slots` is a hash table of row numbers, keyed on an n-gram's history
and last token. It uses linear probing, and its size is a power of two.
"""

from typing import NamedTuple

import numpy as np

from scoring.jit import compile_kernel, prefetch
from scoring.text.ranges import Array

# Token ids.
UNKNOWN = 0
SENTENCE_START = 1
SENTENCE_END = 2
WORD_BOUNDARY = 3
FIRST_MORPH = 4

# Columns of `ngrams`.
HISTORY = 0
"""The row of the n-gram without its last token."""
TOKEN = 1
SUFFIX = 2
"""The row of the n-gram without its first token."""
COUNT = 3
SUCCESSOR_MASK = COUNT
"""Replaces the count in a finished model. Bit `token % 32` is set for each token that follows the n-gram, which
avoids most unsuccessful look-ups."""
NGRAM_COLUMN_COUNT = 4

# Columns of `weights`.
PROBABILITY = 0
BACKOFF = 1

NONE = -1
ROOT = 0
"""The row of the empty history."""
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
BATCH_SIZE = 128
PREFETCH_DISTANCE = 16


class ModelArrays(NamedTuple):
    """A `LanguageModel` as kernels take it."""

    slots: Array
    ngrams: Array
    weights: Array
    history_count: int
    """The rows from this one on are of the highest order, and so are never a history."""
    start_history: int


@compile_kernel
def hash_pair(high: int, low: int) -> int:
    """Return a 32-bit hash of two 32-bit integers."""
    key = (np.uint64(high) << np.uint64(32)) ^ np.uint64(low)
    product = key * HASH_MULTIPLIER
    product = (product ^ (product >> np.uint64(29))) * HASH_MULTIPLIER
    return np.int64(product >> np.uint64(32))  # type: ignore[return-value]


@compile_kernel(inline="always")
def _find_slot(slots: Array, ngrams: Array, history: int, token: int) -> int:
    """Return the slot that holds an n-gram, or the empty slot where it belongs."""
    mask = len(slots) - 1
    slot = hash_pair(history, token) & mask
    while slots[slot] != NONE and (ngrams[slots[slot], HISTORY] != history or ngrams[slots[slot], TOKEN] != token):
        slot = (slot + 1) & mask
    return slot


@compile_kernel
def fill_slots(slots: Array, ngrams: Array) -> None:
    """Insert distinct `ngrams` into the empty hash table `slots`."""
    mask = len(slots) - 1
    for row in range(len(ngrams)):
        later_row = min(row + PREFETCH_DISTANCE, len(ngrams) - 1)
        prefetch(slots, hash_pair(ngrams[later_row, HISTORY], ngrams[later_row, TOKEN]) & mask)
        slot = hash_pair(ngrams[row, HISTORY], ngrams[row, TOKEN]) & mask
        while slots[slot] != NONE:
            slot = (slot + 1) & mask
        slots[slot] = row


@compile_kernel
def count_block(slots: Array, ngrams: Array, row_count: int, tokens: Array, lower_rows: Array, rows: Array) -> int:
    """Count the n-gram that ends at each of `tokens`, and return the new `row_count` of `ngrams`.

    `lower_rows[i + 1]` is the row of the (n-1)-gram that ends at token i. `rows[i + 1]` receives that of the n-gram.
    """
    mask = len(slots) - 1
    for batch_start in range(0, len(tokens), BATCH_SIZE):
        batch_end = min(batch_start + BATCH_SIZE, len(tokens))
        # Each look-up misses the cache at its slot and at its row. A batch overlaps the misses of each kind.
        for index in range(batch_start, batch_end):
            prefetch(slots, hash_pair(lower_rows[index], tokens[index]) & mask)
        for index in range(batch_start, batch_end):
            prefetch(ngrams, slots[hash_pair(lower_rows[index], tokens[index]) & mask])

        for index in range(batch_start, batch_end):
            history = lower_rows[index]
            token = tokens[index]
            if history == NONE or token == SENTENCE_START:
                rows[index + 1] = NONE
                continue
            slot = _find_slot(slots, ngrams, history, token)
            if slots[slot] == NONE:
                slots[slot] = row_count
                ngrams[row_count, HISTORY] = history
                ngrams[row_count, TOKEN] = token
                ngrams[row_count, SUFFIX] = lower_rows[index + 1]
                ngrams[row_count, COUNT] = 0
                row_count += 1
            rows[index + 1] = slots[slot]
            ngrams[slots[slot], COUNT] += 1
    return row_count


@compile_kernel
def interpolate_order(ngrams: Array, weights: Array, start: int, end: int, discounts: Array, totals: Array) -> None:
    """Set the probabilities of the n-grams in rows `start` to `end`, and the backoff weights of their histories.

    The weights are not logarithms yet. `totals` is zeroed scratch space with a row for each history: the sum of its
    successors' counts, and of their discounts.
    """
    for row in range(start, end):
        later_history = ngrams[min(row + PREFETCH_DISTANCE, end - 1), HISTORY]
        prefetch(ngrams, later_history)
        prefetch(totals, later_history)

        history = ngrams[row, HISTORY]
        count = ngrams[row, COUNT]
        ngrams[history, SUCCESSOR_MASK] = 0
        totals[history, 0] += count
        totals[history, 1] += discounts[min(count, 3)]

    for row in range(start, end):
        later_row = min(row + PREFETCH_DISTANCE, end - 1)
        prefetch(ngrams, ngrams[later_row, HISTORY])
        prefetch(totals, ngrams[later_row, HISTORY])
        prefetch(weights, ngrams[later_row, HISTORY])
        prefetch(weights, ngrams[later_row, SUFFIX])

        history = ngrams[row, HISTORY]
        count = ngrams[row, COUNT]
        backoff = totals[history, 1] / totals[history, 0]
        weights[history, BACKOFF] = backoff
        ngrams[history, SUCCESSOR_MASK] |= 1 << (ngrams[row, TOKEN] & 31)
        discounted_probability = (count - discounts[min(count, 3)]) / totals[history, 0]
        weights[row, PROBABILITY] = discounted_probability + backoff * weights[ngrams[row, SUFFIX], PROBABILITY]


@compile_kernel(inline="always")
def score_token(
    slots: Array, ngrams: Array, weights: Array, history_count: int, history: int, token: int
) -> tuple[float, int]:
    """Return ln p(`token` | `history`), and the history after `token`."""
    backoff = 0.0
    row = 1 + token
    while history != ROOT:
        if (ngrams[history, SUCCESSOR_MASK] >> (token & 31)) & 1:
            matching_row = slots[_find_slot(slots, ngrams, history, token)]
            if matching_row != NONE:
                row = matching_row
                break
        backoff += weights[history, BACKOFF]
        history = ngrams[history, SUFFIX]
    next_history = row if row < history_count else ngrams[row, SUFFIX]
    return backoff + weights[row, PROBABILITY], next_history


@compile_kernel(inline="always")
def prefetch_token(slots: Array, ngrams: Array, history: int, token: int, slots_are_loaded: bool) -> None:
    """Prefetch the slots that `score_token` may read or, if `slots_are_loaded`, the rows that they point to."""
    mask = len(slots) - 1
    while history != ROOT:
        if (ngrams[history, SUCCESSOR_MASK] >> (token & 31)) & 1:
            slot = hash_pair(history, token) & mask
            if slots_are_loaded:
                prefetch(ngrams, max(slots[slot], 0))
                prefetch(ngrams, max(slots[(slot + 1) & mask], 0))
            else:
                prefetch(slots, slot)
        history = ngrams[history, SUFFIX]


@compile_kernel
def score_tokens(model: ModelArrays, tokens: Array, log_probabilities: Array) -> None:
    """Write the log-probability of each of `tokens`, which may span sentences. SENTENCE_START gets 0."""
    slots, ngrams, weights, history_count, start_history = model
    history = start_history
    for index in range(len(tokens)):
        if tokens[index] == SENTENCE_START:
            log_probabilities[index] = 0.0
            history = start_history
        else:
            log_probability, history = score_token(slots, ngrams, weights, history_count, history, tokens[index])
            log_probabilities[index] = log_probability
