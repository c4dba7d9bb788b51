"""The kernels that delete punctuation, then match and cross brackets.

Each takes a whole block and unpacks its tuples once: Numba counts a reference to every array in a tuple or a slice
whenever it is used, which would take as long as the scoring itself.
"""

import numpy as np
from numba import int64, uint64

from scoring.jit import compile_kernel
from scoring.parsing.limits import MAX_WORDS
from scoring.parsing.scanner import END, LABEL, START
from scoring.parsing.trees import TreeBlock
from scoring.parsing.vocabulary import DELETED
from scoring.text.kernels import EMPTY
from scoring.text.ranges import Array

# The marks of a bracket.
UNMATCHED = 0
CROSSING = 1
MATCHED = 2

_ONE = np.uint64(1)


@compile_kernel
def delete_words(block: TreeBlock, gold: TreeBlock, uses_gold_tags: Array, tag_flags: Array) -> None:
    """Remove from `block`, in place, the words with a deleted tag and the brackets that are left empty.

    The tags of `gold` decide in the sentences that `uses_gold_tags`. Each element is written and then overwritten
    unless it stays, as a branch could not be predicted.
    """
    words, tags, word_offsets, brackets, bracket_offsets = block
    _, gold_tags, gold_offsets, _, _ = gold
    retained_indices = np.empty(MAX_WORDS + 1, np.int32)
    first_word = retained_word = first_bracket = retained_bracket = uint64(0)
    for row in range(len(uses_gold_tags)):
        first_retained_word = retained_word
        first_gold_word = uint64(gold_offsets[row])
        word_count = uint64(word_offsets[row + 1]) - first_word
        for index in range(word_count):
            tag = tags[first_word + index]
            deciding_tag = gold_tags[first_gold_word + index] if uses_gold_tags[row] else tag
            retained_indices[index] = retained_word - first_retained_word
            words[retained_word] = words[first_word + index]
            tags[retained_word] = tag
            retained_word += uint64(not tag_flags[uint64(deciding_tag)] & DELETED)
        retained_indices[word_count] = retained_word - first_retained_word
        word_offsets[row + 1] = retained_word
        first_word += word_count

        stop_bracket = uint64(bracket_offsets[row + 1])
        for bracket in range(first_bracket, stop_bracket):
            start = retained_indices[uint64(brackets[bracket, START])]
            end = retained_indices[uint64(brackets[bracket, END])]
            brackets[retained_bracket, LABEL] = brackets[bracket, LABEL]
            brackets[retained_bracket, START] = start
            brackets[retained_bracket, END] = end
            retained_bracket += uint64(start < end)
        bracket_offsets[row + 1] = retained_bracket
        first_bracket = stop_bracket


@compile_kernel
def match_brackets(
    gold: TreeBlock,
    system: TreeBlock,
    is_parsed: Array,
    is_labelled: bool,
    equivalences: Array,
    label_count: int,
    gold_marks: Array,
    system_marks: Array,
) -> Array:
    """Mark the matches, and return their number in each sentence that `is_parsed`.

    As in evalb, a gold bracket takes the first free one with its span and an equivalent label. Opening order sorts
    both sides by start, then longest first, so they are merged. The system's brackets over one span wait in a queue for
    each label: `heads` has each label's first bracket, or -1, and `links` each bracket's successor.
    """
    _, _, _, gold_brackets, gold_offsets = gold
    _, _, _, system_brackets, system_offsets = system
    heads = np.full(label_count, -1, np.int32)
    links = np.empty(len(system_brackets), np.int32)
    matched_counts = np.zeros(len(is_parsed), np.int32)
    for row in range(len(is_parsed)):
        gold_index = uint64(gold_offsets[row])
        gold_stop = uint64(gold_offsets[row + 1])
        system_index = uint64(system_offsets[row])
        system_stop = uint64(system_offsets[row + 1])
        while is_parsed[row] and gold_index < gold_stop and system_index < system_stop:
            span = _get_span_key(gold_brackets, gold_index)
            system_span = _get_span_key(system_brackets, system_index)
            if span != system_span:
                gold_index += uint64(int(span < system_span))
                system_index += uint64(int(span > system_span))
                continue

            first_queued = system_index
            while system_index < system_stop and _get_span_key(system_brackets, system_index) == span:
                system_index += _ONE
            queued = system_index
            while queued > first_queued:
                queued -= _ONE
                label = uint64(system_brackets[queued, LABEL] if is_labelled else EMPTY)
                links[queued] = heads[label]
                heads[label] = queued

            while gold_index < gold_stop and _get_span_key(gold_brackets, gold_index) == span:
                label = uint64(gold_brackets[gold_index, LABEL] if is_labelled else EMPTY)
                best = label
                if label < uint64(len(equivalences)):
                    for other in range(len(equivalences)):
                        if equivalences[label, other] and heads[other] >= 0 and not 0 <= heads[best] < heads[other]:
                            best = uint64(other)
                if heads[best] >= 0:
                    match = uint64(heads[best])
                    gold_marks[gold_index] = MATCHED
                    system_marks[match] = MATCHED
                    heads[best] = links[match]
                    matched_counts[row] += 1
                gold_index += _ONE

            for queued in range(first_queued, system_index):
                heads[uint64(system_brackets[queued, LABEL] if is_labelled else EMPTY)] = -1
    return matched_counts


@compile_kernel(forceinline=True)
def _get_span_key(brackets: Array, index: np.uint64) -> np.int64:
    return (int64(brackets[index, START]) << 32) - brackets[index, END]


@compile_kernel
def mark_crossing(gold: TreeBlock, system: TreeBlock, is_selected: Array, system_marks: Array) -> Array:
    """Mark the system's unmatched brackets that cross one of gold's, and return their number in each sentence.

    Only the sentences that `is_selected` are examined. The depth of a gap between words is the number of gold brackets
    around it. As those nest, a span crosses one if and only if some gap inside it is shallower than one of its ends.
    """
    _, _, word_offsets, gold_brackets, gold_offsets = gold
    _, _, _, system_brackets, system_offsets = system
    gap_depths = np.empty(MAX_WORDS + 2, np.int32)
    crossing_counts = np.zeros(len(is_selected), np.int32)
    for row in range(len(is_selected)):
        if not is_selected[row]:
            continue
        gap_count = uint64(word_offsets[row + 1] - word_offsets[row] + 2)
        for gap in range(gap_count):
            gap_depths[gap] = 0
        for index in range(uint64(gold_offsets[row]), uint64(gold_offsets[row + 1])):
            gap_depths[uint64(gold_brackets[index, START] + 1)] += 1
            gap_depths[uint64(gold_brackets[index, END])] -= 1
        depth = 0
        for gap in range(gap_count):
            depth += gap_depths[gap]
            gap_depths[gap] = depth

        for index in range(uint64(system_offsets[row]), uint64(system_offsets[row + 1])):
            if system_marks[index] == MATCHED:
                continue
            start = uint64(system_brackets[index, START])
            end = uint64(system_brackets[index, END])
            edge_depth = max(gap_depths[start], gap_depths[end])
            is_crossing = False
            for gap in range(start + _ONE, end):
                is_crossing |= gap_depths[gap] < edge_depth
            system_marks[index] = CROSSING if is_crossing else UNMATCHED
            crossing_counts[row] += is_crossing
    return crossing_counts


@compile_kernel
def count_equivalent(
    expected: Array, expected_offsets: Array, found: Array, found_offsets: Array, equivalences: Array
) -> Array:
    """Return how many ids of each sentence are equal or equivalent on both sides, position by position."""
    counts = np.empty(len(expected_offsets) - 1, np.int32)
    for row in range(len(counts)):
        expected_size = expected_offsets[row + 1] - expected_offsets[row]
        found_size = found_offsets[row + 1] - found_offsets[row]
        count = 0
        for index in range(uint64(min(expected_size, found_size))):
            expected_id = expected[uint64(expected_offsets[row]) + index]
            found_id = found[uint64(found_offsets[row]) + index]
            if expected_id == found_id:
                count += 1
            elif max(expected_id, found_id) < len(equivalences):
                count += equivalences[expected_id, found_id]
        counts[row] = count
    return counts
