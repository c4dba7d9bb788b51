"""The kernels of the CTC beam search.

A hypothesis is a row of an int32 table, with its score in a parallel array. For each frame, the hypotheses in the beam
are expanded into candidates, which are scored by the language model, recombined and pruned.
Indices in inner loops are unsigned, which spares Numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from scoring.jit import compile_kernel
from scoring.speech.ngram_kernels import NONE, SENTENCE_END, ModelArrays, hash_pair, prefetch_token, score_token
from scoring.text.ranges import Array

# Columns of a hypothesis. The first three are its state.
LM_HISTORY = 0
NODE = 1
LAST_UNIT = 2
BACKPOINTER = 3
"""The row of `backpointers` that holds the last token of the hypothesis, not counting NEW_TOKEN."""
NEW_TOKEN = 4
"""In a candidate, the token that it completes in this frame, or NONE."""
COLUMN_COUNT = 5

ROOT_NODE = 0
MARGIN_SLACK = 1.0
MARGIN_STEP = 3.0
"""These two affect only the speed of the search. See `search_utterance`."""


class SearchSettings(NamedTuple):
    blank_unit: int
    boundary_unit: int
    lm_weight: float
    word_bonus: float
    beam_threshold: float
    beam_size: int


class PrefixTree(NamedTuple):
    """The lexicon by its units. Nodes are numbered breadth first, so the children of a node are adjacent."""

    units: Array
    """The unit that leads to each node."""
    child_offsets: Array
    """The children of node i are the nodes from `child_offsets[i]` up to `child_offsets[i + 1]`."""
    lookahead_scores: Array
    """The best unigram score below each node, with which an incomplete morph competes against complete ones."""
    token_offsets: Array
    tokens: Array
    """`tokens[token_offsets[i] : token_offsets[i + 1]]` end at node i. There are several if morphs are homophones."""


@compile_kernel
def _select_largest(values: Array, count: int, rank: int) -> float:
    """Return the value of 0-based `rank` in descending order, by quickselect. It reorders `values[:count]`."""
    low = 0
    high = count
    while True:
        # Swapping every value unconditionally is faster than a branch that cannot be predicted.
        pivot = values[(low + high) // 2]
        greater_end = low
        for index in range(uint64(low), uint64(high)):
            value = values[index]
            values[index] = values[uint64(greater_end)]
            values[uint64(greater_end)] = value
            greater_end += value > pivot
        if rank < greater_end:
            high = greater_end
            continue
        low = greater_end
        for index in range(uint64(greater_end), uint64(high)):
            value = values[index]
            values[index] = values[uint64(low)]
            values[uint64(low)] = value
            low += value == pivot
        if rank < low:
            return pivot


@compile_kernel
def _expand_beam(
    frame: Array,
    beam: Array,
    beam_scores: Array,
    beam_count: int,
    candidates: Array,
    scores: Array,
    tree: PrefixTree,
    settings: SearchSettings,
    margin: float,
) -> tuple[int, float]:
    """Write the successors of `beam` to `candidates`. Return their number, and the best score minus `margin`.

    That cutoff only rises, and a log-probability is never positive, so a successor skipped here would be pruned later.
    A candidate that completes a token still lacks the token's score, which `_apply_language_model` adds.
    """
    units, child_offsets, lookahead_scores, token_offsets, tokens = tree
    blank_unit = settings.blank_unit
    boundary_unit = settings.boundary_unit
    word_bonus = settings.word_bonus
    cutoff = -np.inf
    count = 0

    def append_candidate(history: int, node: int, unit: int, backpointer: int, token: int, score: float) -> int:
        """Return the new `count`. A candidate below `cutoff` is overwritten by the next, which avoids a branch."""
        new_row = uint64(count)
        candidates[new_row, LM_HISTORY] = history
        candidates[new_row, NODE] = node
        candidates[new_row, LAST_UNIT] = unit
        candidates[new_row, BACKPOINTER] = backpointer
        candidates[new_row, NEW_TOKEN] = token
        scores[new_row] = score
        return count + (score >= cutoff)

    best_unit_score = -np.inf
    for unit in range(len(frame)):
        if unit != blank_unit:
            best_unit_score = max(best_unit_score, frame[unit] + word_bonus * (unit == boundary_unit))
    for row in range(beam_count):
        self_loop_score = max(frame[blank_unit], frame[beam[row, LAST_UNIT]])
        cutoff = max(cutoff, beam_scores[row] + self_loop_score - margin)

    for row in range(beam_count):
        history = beam[row, LM_HISTORY]
        node = beam[row, NODE]
        last_unit = beam[row, LAST_UNIT]
        backpointer = beam[row, BACKPOINTER]
        count = append_candidate(history, node, blank_unit, backpointer, NONE, beam_scores[row] + frame[blank_unit])
        if last_unit != blank_unit:
            count = append_candidate(history, node, last_unit, backpointer, NONE, beam_scores[row] + frame[last_unit])
        base_score = beam_scores[row] - lookahead_scores[node]
        if base_score + best_unit_score < cutoff:
            continue
        for child in range(child_offsets[node], child_offsets[node + 1]):
            unit = units[uint64(child)]
            score = base_score + frame[uint64(unit)] + word_bonus * (unit == boundary_unit)
            if score < cutoff or unit == last_unit:
                continue
            if child_offsets[child] < child_offsets[child + 1]:
                count = append_candidate(history, child, unit, backpointer, NONE, score + lookahead_scores[child])
                cutoff = max(cutoff, score + lookahead_scores[child] - margin)
            for index in range(token_offsets[child], token_offsets[child + 1]):
                count = append_candidate(history, ROOT_NODE, unit, backpointer, tokens[index], score)
    return count, cutoff


@compile_kernel
def _apply_language_model(
    candidates: Array,
    scores: Array,
    count: int,
    cutoff: float,
    model: ModelArrays,
    lm_weight: float,
    margin: float,
    rows: Array,
) -> float:
    """Add the token's score to each candidate that completes one, and advance its history. Return the new `cutoff`.

    In a large model nearly every look-up misses the cache, so all those of a frame are prefetched first.
    `rows` is scratch space for those candidates, which are listed once because their test cannot be predicted.
    """
    slots, ngrams, weights, history_count, _ = model
    row_count = uint64(0)
    for row in range(count):
        rows[row_count] = row
        row_count += uint64((candidates[row, NEW_TOKEN] != NONE) & (scores[row] >= cutoff))
    for slots_are_loaded in (False, True):
        for index in range(row_count):
            row = rows[index]
            prefetch_token(slots, ngrams, candidates[row, LM_HISTORY], candidates[row, NEW_TOKEN], slots_are_loaded)
    for index in range(row_count):
        row = rows[index]
        token = candidates[row, NEW_TOKEN]
        if scores[row] >= cutoff:
            history = candidates[row, LM_HISTORY]
            log_probability, next_history = score_token(slots, ngrams, weights, history_count, history, token)
            candidates[row, LM_HISTORY] = next_history
            scores[row] += lm_weight * log_probability
            cutoff = max(cutoff, scores[row] - margin)
    return cutoff


@compile_kernel
def _recombine_candidates(candidates: Array, scores: Array, count: int, cutoff: float, slots: Array) -> int:
    """Retain the best candidate of each state, if it reaches `cutoff`, and return how many remain."""
    mask = 15
    while mask < 2 * count:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        slots[slot] = NONE

    retained_count = 0
    for row in range(count):
        if scores[row] < cutoff:
            continue
        history = candidates[row, LM_HISTORY]
        node = candidates[row, NODE]
        last_unit = candidates[row, LAST_UNIT]
        slot = uint64(hash_pair(history, node * 4099 + last_unit) & mask)
        while slots[slot] != NONE:
            other = uint64(slots[slot])
            if (
                candidates[other, LM_HISTORY] == history
                and candidates[other, NODE] == node
                and candidates[other, LAST_UNIT] == last_unit
            ):
                break
            slot = (slot + uint64(1)) & uint64(mask)
        if slots[slot] == NONE:
            slots[slot] = retained_count
            retained_count += 1
        elif scores[row] <= scores[uint64(slots[slot])]:
            continue
        target_row = uint64(slots[slot])
        scores[target_row] = scores[row]
        for column in range(COLUMN_COUNT):
            candidates[target_row, column] = candidates[row, column]
    return retained_count


@compile_kernel
def _find_beam_cutoff(scores: Array, count: int, beam_size: int, scratch: Array) -> tuple[float, int]:
    """Return the lowest score that fits in the beam, and how many candidates with exactly that score fit."""
    for row in range(count):
        scratch[row] = scores[row]
    cutoff = _select_largest(scratch, count, beam_size - 1)
    tie_count = beam_size
    for row in range(beam_size):
        tie_count -= scratch[row] > cutoff
    return cutoff, tie_count


@compile_kernel
def _select_final_hypothesis(
    beam: Array, beam_scores: Array, beam_count: int, model: ModelArrays, lm_weight: float
) -> tuple[int, float]:
    """Return the backpointer and score of the best hypothesis. One between morphs precedes any inside a morph."""
    slots, ngrams, weights, history_count, _ = model
    best_backpointer = NONE
    best_score = -np.inf
    best_is_complete = False
    for row in range(beam_count):
        is_complete = beam[row, NODE] == ROOT_NODE
        score = beam_scores[row]
        if is_complete:
            log_probability, _ = score_token(slots, ngrams, weights, history_count, beam[row, LM_HISTORY], SENTENCE_END)
            score += lm_weight * log_probability
        if is_complete > best_is_complete or (is_complete == best_is_complete and score > best_score):
            best_backpointer = beam[row, BACKPOINTER]
            best_score = score
            best_is_complete = is_complete
    return best_backpointer, best_score


@compile_kernel
def search_utterance(
    frames: Array, model: ModelArrays, tree: PrefixTree, settings: SearchSettings, max_successors: int, tokens: Array
) -> tuple[int, float]:
    """Write the tokens of the best path to `tokens` in reverse order, and return their number and the path's score.

    No hypothesis has more than `max_successors` successors, and no path has more tokens than frames.
    """
    beam_size = settings.beam_size
    threshold = settings.beam_threshold
    capacity = beam_size * max_successors
    beam = np.empty((beam_size, COLUMN_COUNT), np.int32)
    beam_scores = np.empty(beam_size, np.float64)
    candidates = np.empty((capacity, COLUMN_COUNT), np.int32)
    scores = np.empty(capacity, np.float64)
    slots = np.empty(4 * capacity + 16, np.int32)
    rows = np.empty(capacity, np.uint32)
    scratch = np.empty(capacity, np.float64)
    # Each row holds the previous backpointer and a token.
    backpointers = np.empty((beam_size * len(frames), 2), np.int32)
    backpointer_count = 0

    beam[0, LM_HISTORY] = model.start_history
    beam[0, NODE] = ROOT_NODE
    beam[0, LAST_UNIT] = settings.blank_unit
    beam[0, BACKPOINTER] = NONE
    beam_scores[0] = 0.0
    beam_count = 1
    margin = threshold

    for frame in frames:
        # A margin below `threshold` gives the same beam if it still fills it. The previous frame predicts the margin.
        while True:
            count, cutoff = _expand_beam(
                frame, beam, beam_scores, beam_count, candidates, scores, tree, settings, margin
            )
            cutoff = _apply_language_model(candidates, scores, count, cutoff, model, settings.lm_weight, margin, rows)
            count = _recombine_candidates(candidates, scores, count, cutoff, slots)
            if count >= beam_size or margin >= threshold:
                break
            margin = min(margin + max(MARGIN_STEP, margin / 4), threshold)

        best_score = cutoff + margin
        tie_count = beam_size
        if count > beam_size:
            cutoff, tie_count = _find_beam_cutoff(scores, count, beam_size, scratch)
        margin = min(best_score - cutoff + MARGIN_SLACK, threshold)

        beam_count = 0
        for row in range(count):
            tie_count -= scores[row] == cutoff
            if scores[row] < cutoff or (scores[row] == cutoff and tie_count < 0):
                continue
            for column in range(NEW_TOKEN):
                beam[beam_count, column] = candidates[row, column]
            if candidates[row, NEW_TOKEN] != NONE:
                backpointers[backpointer_count, 0] = candidates[row, BACKPOINTER]
                backpointers[backpointer_count, 1] = candidates[row, NEW_TOKEN]
                beam[beam_count, BACKPOINTER] = backpointer_count
                backpointer_count += 1
            beam_scores[beam_count] = scores[row]
            beam_count += 1

    backpointer, path_score = _select_final_hypothesis(beam, beam_scores, beam_count, model, settings.lm_weight)
    token_count = 0
    while backpointer != NONE:
        tokens[token_count] = backpointers[backpointer, 1]
        backpointer = backpointers[backpointer, 0]
        token_count += 1
    return token_count, path_score
