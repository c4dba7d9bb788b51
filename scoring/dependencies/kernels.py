"""Kernels that find the structure of a CoNLL-U file and align the words of two files.

A table is passed as its fields' `ByteRanges.arrays` and its `offsets`. Words are numbered through the file, from 0.
"""

import numpy as np

from scoring.jit import compile_kernel
from scoring.text.kernels import is_blank_byte
from scoring.text.ranges import Array

COLUMN_COUNT = 10
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(COLUMN_COUNT)

ROOT = -1
"""The head of a sentence's root."""
UNALIGNED = -2
NOT_A_NUMBER = -1
MAX_DIGITS = 9

NO_ERROR, WRONG_COLUMN_COUNT, INVALID_ID, UNEXPECTED_ID, UNFINISHED_MULTIWORD, INVALID_EDGE = range(6)

ZERO = ord("0")
HASH = ord("#")
HYPHEN = ord("-")
PERIOD = ord(".")
COLON = ord(":")
BAR = ord("|")
UNDERSCORE = ord("_")


@compile_kernel(inline="always")
def _parse_number(buffer: Array, start: int, end: int) -> int:
    """Return the value of the decimal digits in `buffer[start:end]`, or NOT_A_NUMBER."""
    if not 0 < end - start <= MAX_DIGITS:
        return NOT_A_NUMBER
    value = 0
    for position in range(start, end):
        digit = int(np.int64(buffer[np.uint64(position)]) - ZERO)
        if not 0 <= digit <= 9:
            return NOT_A_NUMBER
        value = 10 * value + digit
    return value


@compile_kernel(inline="always")
def _find_byte(buffer: Array, start: int, end: int, byte: int) -> int:
    """Return the first position of `byte` in `buffer[start:end]`, or `end`."""
    for position in range(start, end):
        if buffer[np.uint64(position)] == byte:
            return position
    return end


@compile_kernel(inline="always")
def _is_blank_range(buffer: Array, start: int, end: int) -> bool:
    position = start
    while position < end and is_blank_byte(buffer[np.uint64(position)]):
        position += 1
    return position == end


@compile_kernel
def scan_lines(
    buffer: Array, starts: Array, sizes: Array, offsets: Array, words: Array, token_lines: Array, first_words: Array
) -> tuple[int, int, int, int, int]:
    """Find the words, tokens and sentences of a table. Return an error code, its line, and the three counts.

    The three rows of `words` receive each word's line, token and HEAD, and `first_words` each sentence's first word.
    """
    word_count = 0
    token_count = 0
    sentence_count = 0
    next_id = 1
    last_multiword_id = 0
    for line in range(len(offsets) - 1):
        field = offsets[line]
        last_field = offsets[line + 1] - 1
        start = starts[field]
        end = start + sizes[field]
        line_end = starts[last_field] + sizes[last_field]
        word_id = _parse_number(buffer, start, end)

        if word_id == NOT_A_NUMBER:
            if _is_blank_range(buffer, start, line_end):
                if next_id <= last_multiword_id:
                    return UNFINISHED_MULTIWORD, token_lines[token_count - 1], 0, 0, 0
                next_id = 1
                last_multiword_id = 0
                continue
            if buffer[start] == HASH:
                continue

        surplus_field = field + COLUMN_COUNT
        if last_field < surplus_field - 1:
            return WRONG_COLUMN_COUNT, line, 0, 0, 0
        if last_field >= surplus_field and not _is_blank_range(buffer, starts[surplus_field], line_end):
            return WRONG_COLUMN_COUNT, line, 0, 0, 0

        if word_id == NOT_A_NUMBER:
            period = _find_byte(buffer, start, end, PERIOD)
            separator = min(period, _find_byte(buffer, start, end, HYPHEN))
            first_id = _parse_number(buffer, start, separator)
            last_id = _parse_number(buffer, separator + 1, end)
            if first_id == NOT_A_NUMBER or last_id == NOT_A_NUMBER:
                return INVALID_ID, line, 0, 0, 0
            if separator == period:  # An empty node.
                continue
            if next_id <= last_multiword_id:
                return UNFINISHED_MULTIWORD, token_lines[token_count - 1], 0, 0, 0
            if first_id != next_id:
                return UNEXPECTED_ID, line, next_id, 0, 0
            if last_id < first_id:
                return INVALID_ID, line, 0, 0, 0
            last_multiword_id = last_id
            token_lines[token_count] = line
            token_count += 1
            continue

        if word_id != next_id:
            return UNEXPECTED_ID, line, next_id, 0, 0
        if word_id == 1:
            first_words[sentence_count] = word_count
            sentence_count += 1
        if word_id > last_multiword_id:
            token_lines[token_count] = line
            token_count += 1
        head_start = starts[field + HEAD]
        words[0, word_count] = line
        words[1, word_count] = token_count - 1
        words[2, word_count] = _parse_number(buffer, head_start, head_start + sizes[field + HEAD])
        word_count += 1
        next_id += 1

    if next_id <= last_multiword_id:
        return UNFINISHED_MULTIWORD, token_lines[token_count - 1], 0, 0, 0
    first_words[sentence_count] = word_count
    return NO_ERROR, 0, word_count, token_count, sentence_count


@compile_kernel
def find_cycle(heads: Array, visitors: Array) -> int:
    """Return a word on the first cycle of `heads`, or ROOT if there is none. `visitors` must be filled with ROOT."""
    for first_word in range(len(heads)):
        word = first_word
        while word != ROOT and visitors[word] == ROOT:
            visitors[word] = first_word
            word = heads[word]
        if word != ROOT and visitors[word] == first_word:
            return word
    return ROOT


@compile_kernel
def split_edges(buffer: Array, starts: Array, sizes: Array, edges: Array) -> tuple[int, int]:
    """Split each word's DEPS into edges, without those from empty nodes. Return an error code and a number.

    The number is the count of edges, or after an error the word. The four rows of `edges` receive each edge's word, its
    HEAD, and the start and size of its label.
    """
    edge_count = 0
    for word in range(len(starts)):
        start = starts[word]
        end = start + sizes[word]
        if sizes[word] == 1 and buffer[start] == UNDERSCORE:
            continue
        while start < end:
            edge_end = _find_byte(buffer, start, end, BAR)
            colon = _find_byte(buffer, start, edge_end, COLON)
            period = _find_byte(buffer, start, colon, PERIOD)
            head_id = _parse_number(buffer, start, period)
            if colon == edge_end or head_id == NOT_A_NUMBER:
                return INVALID_EDGE, word
            if period == colon:
                edges[0, edge_count] = word
                edges[1, edge_count] = head_id
                edges[2, edge_count] = colon + 1
                edges[3, edge_count] = edge_end - colon - 1
                edge_count += 1
            start = edge_end + 1
    return NO_ERROR, edge_count


@compile_kernel(inline="always")
def _is_past_region(starts: Array, ends: Array, is_multiword: Array, word: int, region_end: int) -> bool:
    if word >= len(starts):
        return True
    if is_multiword[word]:
        return starts[word] >= region_end
    return ends[word] > region_end


@compile_kernel
def align_spans(
    gold: tuple[Array, Array, Array], system: tuple[Array, Array, Array], partners: Array, regions: Array
) -> int:
    """Align plain words whose spans are equal, and return the number of multiword regions, which are left to align.

    `gold` and `system` hold each word's start, end and whether it is in a multiword token. `partners` receives the gold
    word of each aligned system word. A row of `regions` receives a range of gold words and one of system words.
    """
    gold_starts, gold_ends, gold_is_multiword = gold
    system_starts, system_ends, system_is_multiword = system
    gold_word = 0
    system_word = 0
    region_count = 0
    while gold_word < len(gold_starts) and system_word < len(system_starts):
        gold_start = gold_starts[gold_word]
        system_start = system_starts[system_word]

        if not gold_is_multiword[gold_word] and not system_is_multiword[system_word]:
            if gold_start == system_start and gold_ends[gold_word] == system_ends[system_word]:
                partners[system_word] = gold_word
                gold_word += 1
                system_word += 1
            elif gold_start <= system_start:
                gold_word += 1
            else:
                system_word += 1
            continue

        if gold_is_multiword[gold_word]:
            region_end = gold_ends[gold_word]
            if not system_is_multiword[system_word] and system_start < gold_start:
                system_word += 1
        else:
            region_end = system_ends[system_word]
            if gold_start < system_start:
                gold_word += 1
        first_gold_word = gold_word
        first_system_word = system_word
        while not (
            _is_past_region(gold_starts, gold_ends, gold_is_multiword, gold_word, region_end)
            and _is_past_region(system_starts, system_ends, system_is_multiword, system_word, region_end)
        ):
            if gold_word < len(gold_starts) and (
                system_word == len(system_starts) or gold_starts[gold_word] <= system_starts[system_word]
            ):
                if gold_is_multiword[gold_word]:
                    region_end = max(region_end, gold_ends[gold_word])
                gold_word += 1
            else:
                if system_is_multiword[system_word]:
                    region_end = max(region_end, system_ends[system_word])
                system_word += 1
        if gold_word > first_gold_word and system_word > first_system_word:
            regions[region_count, 0] = first_gold_word
            regions[region_count, 1] = gold_word
            regions[region_count, 2] = first_system_word
            regions[region_count, 3] = system_word
            region_count += 1
    return region_count


@compile_kernel
def align_regions(
    regions: Array, gold_forms: Array, system_forms: Array, partners: Array, lengths: Array, drops_gold: Array
) -> None:
    """Align the words of each region by the longest common subsequence of their form ids, and write to `partners`.

    The rest is scratch space for the largest region. `lengths` has two rows of the subsequence table. `drops_gold` has
    a bit for each pair of words: whether dropping the gold word keeps the subsequence's length.
    """
    for region in range(len(regions)):
        first_gold_word = regions[region, 0]
        first_system_word = regions[region, 2]
        row_count = np.int64(regions[region, 1] - first_gold_word)
        column_count = np.int64(regions[region, 3] - first_system_word)
        lengths[:, : column_count + 1] = 0
        drops_gold[: row_count * column_count // 8 + 1] = 0

        for row in range(row_count - 1, -1, -1):
            current = row % 2
            below = 1 - current
            for column in range(column_count - 1, -1, -1):
                length = max(lengths[below, column], lengths[current, column + 1])
                if gold_forms[first_gold_word + row] == system_forms[first_system_word + column]:
                    length = lengths[below, column + 1] + 1
                lengths[current, column] = length
                if length == lengths[below, column]:
                    cell = row * column_count + column
                    drops_gold[cell // 8] |= 1 << cell % 8

        row = 0
        column = 0
        while row < row_count and column < column_count:
            cell = row * column_count + column
            if gold_forms[first_gold_word + row] == system_forms[first_system_word + column]:
                partners[first_system_word + column] = first_gold_word + row
                row += 1
                column += 1
            elif drops_gold[cell // 8] >> cell % 8 & 1:
                row += 1
            else:
                column += 1
