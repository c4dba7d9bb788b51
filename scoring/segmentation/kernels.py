"""Kernels over segmented words. `buffer`, `starts` and `sizes` are `ByteRanges.arrays`."""

from numba import uint64

from scoring.jit import compile_kernel, prefetch
from scoring.text.kernels import is_blank_byte, is_continuation_byte
from scoring.text.ranges import Array

COMMA = ord(",")
ZERO = ord("0")
NINE = ord("9")
PREFETCH_DISTANCE = 8
NO_INVALID_LINE = -1


@compile_kernel(inline="always")
def _skip_blanks(buffer: Array, start: int, end: int) -> int:
    position = start
    while position < end and is_blank_byte(buffer[uint64(position)]):
        position += 1
    return position


@compile_kernel(inline="always")
def _skip_word(buffer: Array, start: int, end: int) -> int:
    position = start
    while position < end and not is_blank_byte(buffer[uint64(position)]):
        position += 1
    return position


@compile_kernel
def has_boundary_inside_character(buffer: Array) -> bool:
    """Return whether a blank separates the bytes of a character, as a system that segments bytes may write it."""
    is_found = False
    for position in range(uint64(1), uint64(len(buffer))):
        is_found |= is_blank_byte(buffer[position - uint64(1)]) & is_continuation_byte(buffer[position])
    return is_found


@compile_kernel
def remove_counts(buffer: Array, starts: Array, sizes: Array) -> int:
    """Narrow each line of a word list to its word. Return the first row that is not `[count] word`."""
    for row in range(len(starts)):
        end = starts[row] + sizes[row]
        word_start = _skip_blanks(buffer, starts[row], end)
        digits_end = word_start
        while digits_end < end and ZERO <= buffer[uint64(digits_end)] <= NINE:
            digits_end += 1
        next_start = _skip_blanks(buffer, digits_end, end)
        if digits_end < next_start < end:
            word_start = next_start
        word_end = _skip_word(buffer, word_start, end)
        if _skip_blanks(buffer, word_end, end) < end:
            return row
        starts[row] = word_start
        sizes[row] = word_end - word_start
    return NO_INVALID_LINE


@compile_kernel
def split_gold_lines(
    buffer: Array, starts: Array, sizes: Array, offsets: Array, alternative_starts: Array, alternative_sizes: Array
) -> int:
    """Narrow each gold line to its word, and list its alternatives up to `offsets[row + 1]`. Return the first bad row.

    An alternative ends where it has spelt the word, so commas inside words need no escape.
    """
    count = 0
    for row in range(len(starts)):
        end = starts[row] + sizes[row]
        word_start = _skip_blanks(buffer, starts[row], end)
        word_end = _skip_word(buffer, word_start, end)
        starts[row] = word_start
        sizes[row] = word_end - word_start
        position = word_end
        while word_start < end:
            alternative_starts[count] = position
            for word_position in range(word_start, word_end):
                position = _skip_blanks(buffer, position, end)
                if position == end or buffer[position] != buffer[word_position]:
                    return row
                position += 1
            alternative_sizes[count] = position - alternative_starts[count]
            count += 1
            position = _skip_blanks(buffer, position, end)
            if position == end:
                break
            if buffer[position] != COMMA:
                return row
            position += 1
        offsets[row + 1] = count
    return NO_INVALID_LINE


@compile_kernel
def count_boundaries(
    gold: Array,
    gold_starts: Array,
    gold_sizes: Array,
    system: Array,
    system_starts: Array,
    system_sizes: Array,
    counts: Array,
) -> None:
    """Write the hits, insertions and deletions of pairs that spell the same word. An empty system row is unsplit."""
    for row in range(len(gold_starts)):
        upcoming_row = min(row + PREFETCH_DISTANCE, len(gold_starts) - 1)
        prefetch(system, system_starts[upcoming_row])
        prefetch(system, system_starts[upcoming_row] + system_sizes[upcoming_row])
        gold_end = gold_starts[row] + gold_sizes[row]
        system_end = system_starts[row] + system_sizes[row]
        gold_position = _skip_blanks(gold, gold_starts[row], gold_end) + 1
        system_position = _skip_blanks(system, system_starts[row], system_end) + 1
        hit_count = 0
        gold_count = 0
        system_count = 0
        while True:
            gold_next = _skip_blanks(gold, gold_position, gold_end)
            system_next = _skip_blanks(system, system_position, system_end)
            if gold_next >= gold_end:
                break
            is_gold_boundary = gold_next > gold_position
            is_system_boundary = system_next > system_position
            hit_count += is_gold_boundary & is_system_boundary
            gold_count += is_gold_boundary
            system_count += is_system_boundary
            gold_position = gold_next + 1
            system_position = system_next + 1
        counts[0, row] = hit_count
        counts[1, row] = system_count - hit_count
        counts[2, row] = gold_count - hit_count


@compile_kernel
def choose_alternatives(counts: Array, offsets: Array, chosen: Array) -> None:
    """Write each word's alternative with the best F, then the best precision, then the last listed. 0/0 is 1."""
    for word in range(len(chosen)):
        best_scores = (-1.0, -1.0)
        for alternative in range(offsets[word], offsets[word + 1]):
            hit_count = counts[0, alternative]
            system_count = hit_count + counts[1, alternative]
            total_count = system_count + hit_count + counts[2, alternative]
            # One division of small integers: equal fractions give equal floats, and unequal ones keep their order.
            f_measure = 2 * hit_count / total_count if total_count else 1.0
            precision = hit_count / system_count if system_count else 1.0
            if (f_measure, precision) >= best_scores:
                best_scores = (f_measure, precision)
                chosen[word] = alternative
