"""The words, tags and brackets of a file's sentences, as blocks of integer arrays."""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import uint64

from scoring import progress
from scoring.concurrency import map_concurrently
from scoring.files import Source
from scoring.jit import compile_kernel
from scoring.parsing import limits
from scoring.parsing.scanner import DEPTH, END, LABEL, START, ScannedBlock, scan_block
from scoring.parsing.tree_file import BLOCK_SENTENCES, TreeFile
from scoring.parsing.vocabulary import DELETED, TRACE, UNCOUNTED, WRAPPER, SymbolArrays, Vocabulary
from scoring.text.ragged import RaggedArray
from scoring.text.ranges import Array, ByteRanges, iterate_blocks


class TreeBlock(NamedTuple):
    """Consecutive sentences, without traces, wrappers and deleted labels. All ids are those of normalized forms."""

    words: Array
    tags: Array
    word_offsets: Array
    """Sentence i has `words[word_offsets[i] : word_offsets[i + 1]]`."""
    brackets: Array
    """Rows of LABEL, START and END in opening order. START and END count the words of the bracket's sentence."""
    bracket_offsets: Array

    @property
    def word_counts(self) -> Array:
        return np.diff(self.word_offsets)

    @property
    def bracket_counts(self) -> Array:
        return np.diff(self.bracket_offsets)

    def pack_arrays(self) -> TreeBlock:
        """Return a copy in the smallest integer types, which takes about a third of the memory.

        The copy has a memory map of its own. On the heap, between the reader's large temporary arrays, it would leave
        gaps of half its size.
        """
        types = [np.min_scalar_type(array.max(initial=0)) for array in self]
        layout = np.dtype([("", dtype, array.shape) for dtype, array in zip(types, self, strict=True)], align=True)
        record = np.ndarray((), layout, mmap.mmap(-1, layout.itemsize, mmap.MAP_PRIVATE))
        packed = TreeBlock(*(record[name] for name in layout.names or ()))
        for destination, array in zip(packed, self, strict=True):
            destination[...] = array
        return packed


_EMPTY_BLOCK = TreeBlock(np.empty(0), np.empty(0), np.zeros(1, int), np.empty((0, 3)), np.zeros(1, int))


@dataclass(frozen=True)
class Trees:
    """A file's sentences. Those of a tokenized input have words alone, and a malformed one has nothing."""

    vocabulary: Vocabulary
    blocks: list[TreeBlock]
    """Packed, with BLOCK_SENTENCES sentences in each but the last."""
    line_numbers: Array
    word_counts: Array
    lengths: Array
    """The number of words that count towards the parameters' cutoff."""
    errors: Array
    """Each sentence's `ErrorCode`."""

    def __len__(self) -> int:
        return len(self.line_numbers)

    @cached_property
    def required_count(self) -> int:
        """The sentences up to the last with a word. An input cannot tell later ones from surplus blank lines."""
        return len(np.trim_zeros(self.word_counts, "b"))

    def clear_sentences(self) -> Trees:
        """Return as many sentences, all of them empty."""
        zeros = np.zeros(len(self), np.int32)
        return Trees(self.vocabulary, [], self.line_numbers, zeros, zeros, zeros)

    def get_word_ids(self, row: int) -> Array:
        block_index, index = divmod(row, BLOCK_SENTENCES)
        block = self.blocks[block_index]
        return block.words[block.word_offsets[index] : block.word_offsets[index + 1]]

    def get_words(self, row: int) -> list[str]:
        return self.vocabulary.words.get_texts(self.get_word_ids(row))

    def unpack_words(self, rows: slice) -> RaggedArray:
        """Return the words of `rows`, as `unpack_rows` does."""
        block, indices = self._locate_rows(rows)
        return _unpack_ragged(block.words, block.word_offsets, indices)

    def unpack_rows(self, rows: slice) -> TreeBlock:
        """Return `rows`, which lie in one block, in int32 for the kernels. Rows past the file's end are empty."""
        block, indices = self._locate_rows(rows)
        words = _unpack_ragged(block.words, block.word_offsets, indices)
        tags = _unpack_ragged(block.tags, block.word_offsets, indices)
        brackets = _unpack_ragged(block.brackets, block.bracket_offsets, indices)
        return TreeBlock(words.values, tags.values, words.offsets, brackets.values, brackets.offsets)

    def _locate_rows(self, rows: slice) -> tuple[TreeBlock, Array]:
        """Return the block of `rows`, and the indices of their offsets in it."""
        block_index, first_index = divmod(rows.start, BLOCK_SENTENCES)
        block = self.blocks[block_index] if block_index < len(self.blocks) else _EMPTY_BLOCK
        return block, np.arange(first_index, first_index + rows.stop - rows.start + 1)


def _unpack_ragged(values: Array, offsets: Array, indices: Array) -> RaggedArray:
    bounds = offsets.take(indices, mode="clip").astype(np.int32)
    return RaggedArray(values[bounds[0] : bounds[-1]].astype(np.int32), bounds - bounds[0])


def iterate_block_rows(row_count: int) -> Iterator[slice]:
    """Yield the rows of each block of a file with `row_count` sentences."""
    return iterate_blocks(row_count, BLOCK_SENTENCES)


class _InternedBlock(NamedTuple):
    """A scanned block with the ids of its symbols as written, and the tables that were current at that point."""

    block: TreeBlock
    labels: Array
    errors: Array
    tables: list[SymbolArrays]


class _ParsedBlock(NamedTuple):
    packed: TreeBlock
    word_counts: Array
    lengths: Array
    errors: Array


def parse_trees(file: TreeFile, starts: Array, base_vocabulary: Vocabulary, rows: slice = slice(None)) -> Trees:
    """Parse the sentences `rows` of the layout `starts`, with ids from a copy of `base_vocabulary`.

    Only interning must take the blocks in order. The stages before and after it run in other threads.
    """
    vocabulary = base_vocabulary.copy()
    line_numbers = file.get_line_numbers(starts[rows])
    scanned_blocks = map_concurrently(_scan_text, file.iterate_sentence_blocks(starts, rows))
    interned_blocks = _intern_blocks(file.source, scanned_blocks, vocabulary, line_numbers)
    parsed_blocks = map_concurrently(_finish_block, interned_blocks)

    word_counts = np.empty(len(line_numbers), np.int32)
    lengths = np.empty(len(line_numbers), np.int32)
    errors = np.empty(len(line_numbers), np.uint8)
    blocks = []
    for block_rows, parsed in zip(iterate_block_rows(len(line_numbers)), parsed_blocks, strict=True):
        progress.report_stage("Reading trees", block_rows.start / len(line_numbers))
        word_counts[block_rows] = parsed.word_counts
        lengths[block_rows] = parsed.lengths
        errors[block_rows] = parsed.errors
        blocks.append(parsed.packed)
    return Trees(vocabulary, blocks, line_numbers, word_counts, lengths, errors)


def _scan_text(text_and_offsets: tuple[bytes, Array]) -> tuple[bytes, ScannedBlock]:
    text, offsets = text_and_offsets
    return text, scan_block(text, offsets)


def _intern_blocks(
    source: Source, scanned_blocks: Iterable[tuple[bytes, ScannedBlock]], vocabulary: Vocabulary, line_numbers: Array
) -> Iterator[_InternedBlock]:
    """Add the symbols of each block to `vocabulary`. Reject `source` if they are not UTF-8, or too many."""
    max_symbol_count = vocabulary.count_symbols() + limits.MAX_SYMBOLS
    for block_rows, (text, scanned) in zip(iterate_block_rows(len(line_numbers)), scanned_blocks, strict=True):
        # Adding a symbol decodes it, which validates all the text of the well-formed sentences.
        if scanned.errors.any():
            source.decode_part(text)
        try:
            interned = _intern_block(text, scanned, vocabulary)
        except UnicodeDecodeError:
            source.decode_part(text)
            raise
        if vocabulary.count_symbols() > max_symbol_count:
            message = (
                f"up to here, the file has more than the limit of {limits.MAX_SYMBOLS:,} different words and labels."
            )
            raise source.refuse(message, int(line_numbers[block_rows.stop - 1]))
        yield interned


def _intern_block(text: bytes, scanned: ScannedBlock, vocabulary: Vocabulary) -> _InternedBlock:
    leaves = slice(scanned.leaf_offsets[-1])
    brackets = slice(scanned.bracket_offsets[-1])
    words = vocabulary.words.add_symbols(ByteRanges(text, scanned.word_starts[leaves], scanned.word_sizes[leaves]))
    tags = vocabulary.tags.add_symbols(scanned.tag_names.get_ranges(text)).take(scanned.tags[leaves])
    labels = vocabulary.labels.add_symbols(scanned.label_names.get_ranges(text)).take(scanned.labels[brackets])
    block = TreeBlock(words, tags, scanned.leaf_offsets, scanned.brackets, scanned.bracket_offsets)
    return _InternedBlock(block, labels, scanned.errors, [table.arrays for table in vocabulary])


def _finish_block(interned: _InternedBlock) -> _ParsedBlock:
    """Apply the parameters to a block, and pack it."""
    block, labels, errors, tables = interned
    lengths = np.empty(len(errors), np.int32)
    word_indices = np.empty(limits.MAX_WORDS + 1, np.int32)
    _filter_block(block, labels, *tables, word_indices, lengths)
    words = slice(block.word_offsets[-1])
    brackets = slice(block.bracket_offsets[-1])
    block = block._replace(words=block.words[words], tags=block.tags[words], brackets=block.brackets[brackets])
    return _ParsedBlock(block.pack_arrays(), block.word_counts, lengths, errors)


@compile_kernel
def _filter_block(
    block: TreeBlock,
    labels: Array,
    word_table: SymbolArrays,
    tag_table: SymbolArrays,
    label_table: SymbolArrays,
    word_indices: Array,
    lengths: Array,
) -> None:
    """Normalize the ids of the scanned `block` in place, and remove its traces, wrappers and deleted labels.

    Each element is written and then overwritten unless it stays, as a branch could not be predicted. `word_indices`
    is scratch space for the number of words before each leaf of a sentence.
    """
    words, tags, word_offsets, brackets, bracket_offsets = block
    first_leaf = word_count = first_bracket = bracket_count = uint64(0)
    for row in range(len(lengths)):
        first_word = word_count
        stop_leaf = uint64(word_offsets[row + 1])
        length = 0
        for leaf in range(first_leaf, stop_leaf):
            tag = uint64(tags[leaf])
            word_indices[leaf - first_leaf] = word_count - first_word
            words[word_count] = word_table.normalized_ids[uint64(words[leaf])]
            tags[word_count] = tag_table.normalized_ids[tag]
            word_count += uint64(not tag_table.flags[tag] & TRACE)
            length += not tag_table.flags[tag] & UNCOUNTED
        word_indices[stop_leaf - first_leaf] = word_count - first_word
        word_offsets[row + 1] = word_count
        lengths[row] = length
        first_leaf = stop_leaf

        stop_bracket = uint64(bracket_offsets[row + 1])
        open_wrapper_count = 0
        for bracket in range(first_bracket, stop_bracket):
            label = uint64(labels[bracket])
            depth = brackets[bracket, DEPTH]
            is_wrapper = (open_wrapper_count >= depth) & (label_table.flags[label] & WRAPPER != 0)
            open_wrapper_count = min(open_wrapper_count, depth) + is_wrapper
            brackets[bracket_count, LABEL] = label_table.normalized_ids[label]
            brackets[bracket_count, START] = word_indices[uint64(brackets[bracket, START])]
            brackets[bracket_count, END] = word_indices[uint64(brackets[bracket, END])]
            bracket_count += uint64(not (is_wrapper | (label_table.flags[label] & DELETED != 0)))
        bracket_offsets[row + 1] = bracket_count
        first_bracket = stop_bracket
