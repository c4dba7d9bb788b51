"""The kernels that read bracketed text. They know its syntax alone, and no parameters.

Indices are unsigned, which spares Numba its test for negative ones.
"""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numba import int64, uint64

from scoring.jit import compile_kernel
from scoring.parsing.limits import MAX_BRACKETS, MAX_DEPTH, MAX_SYMBOL_BYTES, MAX_WORDS
from scoring.text.ranges import CELL_BYTES, CELL_MASKS, NEWLINE, SPACE, Array, ByteRanges

OPEN = ord("(")
CLOSE = ord(")")

# The columns of `ScannedBlock.brackets`. The first one holds the label once the tree is built.
DEPTH = LABEL = 0
START = 1
END = 2

PADDING = b"\n" * (CELL_BYTES + 1)
"""Must follow the sentences of `scan_block`, which reads eight bytes at once."""

_ONE = np.uint64(1)
_LOW_BITS = np.uint64(0x0101010101010101)
_BYTE_INDICES = np.uint64(0x0001020304050607)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CACHE_BITS = 12
# The zero byte is `markup.MARKUP`.
_IS_WHITESPACE = np.isin(np.arange(256), list(b"\0 \t\n\v\f\r"))
_IS_SYMBOL_BYTE = ~_IS_WHITESPACE & ~np.isin(np.arange(256), [OPEN, CLOSE])


class ErrorCode(IntEnum):
    NONE = 0
    UNCLOSED_BRACKET = 1
    SURPLUS_CLOSE = 2
    TEXT_OUTSIDE = 3
    UNTAGGED_WORD = 4
    RAW_PARENTHESIS = 5
    TOO_DEEP = 6
    TOO_MANY_WORDS = 7
    TOO_MANY_BRACKETS = 8
    SYMBOL_TOO_LONG = 9


_ESCAPE_HINT = "as a word or a tag, a parenthesis must be written -LRB- or -RRB-"
SYNTAX_ERRORS = {
    ErrorCode.UNCLOSED_BRACKET: f"a bracket is never closed; {_ESCAPE_HINT}",
    ErrorCode.SURPLUS_CLOSE: f"there is a closing bracket too many; {_ESCAPE_HINT}",
    ErrorCode.TEXT_OUTSIDE: "there is text outside the brackets",
    ErrorCode.UNTAGGED_WORD: "a word lacks a bracket and a tag of its own, as in (NN dog)",
    ErrorCode.RAW_PARENTHESIS: f"a leaf holds a raw parenthesis; {_ESCAPE_HINT}",
}
LIMIT_ERRORS = {
    ErrorCode.TOO_DEEP: f"this tree is nested deeper than the limit of {MAX_DEPTH:,} brackets.",
    ErrorCode.TOO_MANY_WORDS: f"this sentence is longer than the limit of {MAX_WORDS:,} words.",
    ErrorCode.TOO_MANY_BRACKETS: f"this tree has more than the limit of {MAX_BRACKETS:,} brackets.",
    ErrorCode.SYMBOL_TOO_LONG: f"a word or label is longer than the limit of {MAX_SYMBOL_BYTES:,} bytes.",
}
"""The errors for which a whole file is rejected."""


class NameList(NamedTuple):
    """The byte ranges of a block's tags or labels. Most repeats are left out, which saves two thirds of the lookups."""

    starts: Array
    sizes: Array
    used_count: Array
    """Its one element is the number of ranges."""
    cache: Array
    """By hash, the last name of up to seven bytes: those bytes as an integer plus one, and its index."""

    @classmethod
    def allocate(cls, capacity: int) -> Self:
        cache = np.zeros((1 << _CACHE_BITS, 2), np.uint64)
        return cls(np.empty(capacity, np.int32), np.empty(capacity, np.int32), np.zeros(1, np.uint64), cache)

    def get_ranges(self, text: bytes) -> ByteRanges:
        return ByteRanges(text, self.starts[: self.used_count[0]], self.sizes[: self.used_count[0]])


class ScannedBlock(NamedTuple):
    """Consecutive sentences as byte ranges. A sentence with an error has neither leaves nor brackets."""

    word_starts: Array
    word_sizes: Array
    tags: Array
    """Each leaf's index in `tag_names`."""
    leaf_offsets: Array
    """Sentence i has the leaves from `leaf_offsets[i]` up to `leaf_offsets[i + 1]`."""
    labels: Array
    """Each bracket's index in `label_names`."""
    brackets: Array
    """Rows of DEPTH, START and END in opening order. START and END count the leaves of the bracket's sentence."""
    bracket_offsets: Array
    errors: Array
    """Each sentence's `ErrorCode`."""
    tag_names: NameList
    label_names: NameList


def scan_block(text: bytes, offsets: Array) -> ScannedBlock:
    """Parse each sentence `text[offsets[i] : offsets[i + 1]]`. It is whole lines, and PADDING follows the last."""
    sentence_count = len(offsets) - 1
    ranges = ByteRanges(text, offsets[:-1], np.diff(offsets))
    open_count = int(np.count_nonzero(ranges.buffer == OPEN))
    leaf_capacity = min(open_count, sentence_count * MAX_WORDS)
    bracket_capacity = min(open_count, sentence_count * MAX_BRACKETS)
    block = ScannedBlock(
        word_starts=np.empty(leaf_capacity, np.int32),
        word_sizes=np.empty(leaf_capacity, np.int32),
        tags=np.empty(leaf_capacity, np.int32),
        leaf_offsets=np.zeros(sentence_count + 1, np.int32),
        labels=np.empty(bracket_capacity, np.int32),
        brackets=np.empty((bracket_capacity, 3), np.int32),
        bracket_offsets=np.zeros(sentence_count + 1, np.int32),
        errors=np.empty(sentence_count, np.uint8),
        tag_names=NameList.allocate(leaf_capacity),
        label_names=NameList.allocate(bracket_capacity),
    )
    _scan_sentences(ranges.buffer, ranges.cells, offsets, np.empty(MAX_DEPTH, np.uint32), block)
    return block


@compile_kernel
def _scan_sentences(text: Array, cells: Array, offsets: Array, stack: Array, block: ScannedBlock) -> None:
    """Fill in `block`. `stack` holds the rows of the open brackets."""
    # Unpacked once, as Numba counts a reference to each array of a tuple whenever the tuple is used.
    word_starts, word_sizes, tags, leaf_offsets, labels, brackets, bracket_offsets, errors, _, _ = block
    tag_starts, tag_sizes, tag_count, tag_cache = block.tag_names
    label_starts, label_sizes, label_count, label_cache = block.label_names
    for row in range(len(offsets) - 1):
        position = uint64(offsets[row])
        end = uint64(offsets[row + 1])
        first_leaf = leaf = uint64(leaf_offsets[row])
        first_bracket = bracket = uint64(bracket_offsets[row])
        depth = uint64(0)
        after_label = end
        has_raw_parenthesis = False
        error = ErrorCode.NONE
        while position < end:
            byte = text[position]
            position += _ONE
            if byte == CLOSE:
                if not depth:
                    error = ErrorCode.SURPLUS_CLOSE
                    break
                depth -= _ONE
                brackets[stack[depth], END] = leaf - first_leaf
                continue
            if byte != OPEN:
                if _IS_WHITESPACE[byte]:
                    continue
                error = ErrorCode.UNTAGGED_WORD if depth else ErrorCode.TEXT_OUTSIDE
                break

            open_position = position - _ONE
            label_start = _skip_whitespace(text, position, end)
            label_end = _find_symbol_end(text, cells, label_start) if label_start < end else end
            position = _skip_whitespace(text, label_end, end)
            if label_end - label_start > MAX_SYMBOL_BYTES:
                error = ErrorCode.SYMBOL_TOO_LONG
                break
            if position < end and _IS_SYMBOL_BYTE[text[position]]:
                word_start = position
                word_end = _find_symbol_end(text, cells, word_start)
                position = _skip_whitespace(text, word_end, end)
                if word_end - word_start > MAX_SYMBOL_BYTES:
                    error = ErrorCode.SYMBOL_TOO_LONG
                    break
                if position >= end or text[position] != CLOSE:
                    error = ErrorCode.UNTAGGED_WORD
                    break
                if leaf - first_leaf == MAX_WORDS:
                    error = ErrorCode.TOO_MANY_WORDS
                    break
                tags[leaf] = _add_name(
                    tag_starts,
                    tag_sizes,
                    tag_count,
                    tag_cache,
                    cells[label_start],
                    label_start,
                    label_end - label_start,
                )
                word_starts[leaf] = word_start
                word_sizes[leaf] = word_end - word_start
                leaf += _ONE
                position += _ONE
                continue

            if depth == MAX_DEPTH:
                error = ErrorCode.TOO_DEEP
                break
            if bracket - first_bracket == MAX_BRACKETS:
                error = ErrorCode.TOO_MANY_BRACKETS
                break
            if label_end > label_start:
                after_label = position
            elif position < end and text[position] == CLOSE:
                has_raw_parenthesis |= open_position == after_label or _is_raw_leaf(text, int64(open_position))
            labels[bracket] = _add_name(
                label_starts,
                label_sizes,
                label_count,
                label_cache,
                cells[label_start],
                label_start,
                label_end - label_start,
            )
            brackets[bracket, DEPTH] = depth
            brackets[bracket, START] = leaf - first_leaf
            stack[depth] = bracket
            bracket += _ONE
            depth += _ONE

        # With no word, "(ROOT ())" is how some parsers report a failure.
        if has_raw_parenthesis and leaf > first_leaf and error < ErrorCode.TOO_DEEP:
            error = ErrorCode.RAW_PARENTHESIS
        elif depth and error == ErrorCode.NONE:
            error = ErrorCode.UNCLOSED_BRACKET
        errors[row] = error.value
        leaf_offsets[row + 1] = leaf if error == ErrorCode.NONE else first_leaf
        bracket_offsets[row + 1] = bracket if error == ErrorCode.NONE else first_bracket


@compile_kernel
def _is_raw_leaf(text: Array, position: int) -> bool:
    """Return whether the "()" at `position` is part of "(( ()" or "() ))", with a parenthesis as tag and word."""
    if position >= 3 and text[position - 3] == OPEN and text[position - 2] == OPEN and text[position - 1] == SPACE:
        return True
    if position + 4 >= len(text):
        return False
    return text[position + 2] == SPACE and text[position + 3] == CLOSE and text[position + 4] == CLOSE


@compile_kernel(forceinline=True)
def _skip_whitespace(text: Array, position: np.uint64, end: np.uint64) -> np.uint64:
    while position < end and _IS_WHITESPACE[text[position]]:
        position += _ONE
    return position


@compile_kernel(forceinline=True)
def _find_symbol_end(text: Array, cells: Array, position: np.uint64) -> np.uint64:
    """Return the position of the next whitespace or parenthesis.

    None of them is above CLOSE, so the other bytes are skipped up to seven at once, with no branch to mispredict.
    """
    while True:
        cell = cells[position]
        low_byte_marks = (cell - uint64(CLOSE + 1) * _LOW_BITS) & ~cell & (_LOW_BITS << uint64(7))
        low_byte_marks |= _ONE << uint64(63)
        first_mark = low_byte_marks & (~low_byte_marks + _ONE)
        position += (first_mark >> uint64(7)) * _BYTE_INDICES >> uint64(56)
        if not _IS_SYMBOL_BYTE[text[position]]:
            return position
        position += _ONE


@compile_kernel(forceinline=True)
def _add_name(
    starts: Array, sizes: Array, count: Array, cache: Array, cell: np.uint64, start: np.uint64, size: np.uint64
) -> np.uint64:
    """Return the index of a range in `names` that equals the one at `start`, whose first eight bytes are `cell`."""
    key = (cell & CELL_MASKS[min(size, uint64(CELL_BYTES))]) + _ONE
    slot = key * _HASH_MULTIPLIER >> uint64(64 - _CACHE_BITS)
    if size < CELL_BYTES and cache[slot, 0] == key:
        return cache[slot, 1]
    index = count[0]
    count[0] = index + _ONE
    starts[index] = start
    sizes[index] = size
    if size < CELL_BYTES:
        cache[slot, 0] = key
        cache[slot, 1] = index
    return index


@compile_kernel
def summarize_lines(
    text: Array, starts: Array, sizes: Array, balances: Array, first_bytes: Array, label_hashes: Array
) -> None:
    """Write each line's opening less closing parentheses, and its values of `LineIndex`."""
    for row in range(len(starts)):
        position = uint64(starts[row])
        end = position + uint64(sizes[row])
        line = text[position:end]
        balance = np.int32(0)
        for index in range(len(line)):
            balance = np.int32(balance + (line[index] == OPEN) - (line[index] == CLOSE))
        balances[row] = balance

        while position < end and text[position] and _IS_WHITESPACE[text[position]]:
            position += _ONE
        first_bytes[row] = text[position] if position < end else NEWLINE

        position = _skip_whitespace(text, position + _ONE, end)
        label_hash = np.uint32(0)
        while position < end and _IS_SYMBOL_BYTE[text[position]]:
            label_hash = np.uint32(31 * label_hash + text[position])
            position += _ONE
        label_hashes[row] = label_hash
