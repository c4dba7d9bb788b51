"""The interning table, which gives equal strings equal integer ids."""

import secrets
from collections.abc import Callable
from copy import deepcopy
from typing import Self

import numpy as np

from scoring.text import kernels
from scoring.text.kernels import ABSENT, EMPTY, ENTRY_COUNT, INLINE_BYTES, OVERFLOW_COUNT, TableArrays
from scoring.text.ranges import CELL_BYTES, Array, ByteRanges, iterate_blocks

__all__ = ["ABSENT", "EMPTY", "InternTable", "count_characters", "find_first_rows", "remove_blanks", "remove_spaces"]

BATCH_SHAPE = (kernels.BATCH_ROWS, 4)


class InternTable:
    """A hash table of strings. Ids are int32 and dense: EMPTY (0), then 1, 2, ... in order of first appearance.

    `capacity` is the expected number of distinct strings. It is optional, and saves a large table from growing.
    """

    def __init__(self, capacity: int = 0) -> None:
        self.arrays = TableArrays(
            multiplier=np.uint64(secrets.randbits(64) | 1),
            slots=np.zeros(2, np.uint32),
            entries=np.zeros((1, 3), np.uint64),
            hashes=np.zeros(1, np.uint32),
            overflow=np.zeros(1, np.uint64),
            counts=np.array([1, 0], np.int64),
            batch=np.empty(BATCH_SHAPE, np.uint64),
        )
        self.reserve(capacity, 0)

    def __len__(self) -> int:
        """Return the number of ids, EMPTY included."""
        return int(self.arrays.counts[ENTRY_COUNT])

    def add(self, strings: ByteRanges) -> Array:
        """Return the id of each of `strings`, and insert those that are new."""
        ids = np.empty(len(strings), np.int32)
        cells = strings.cells
        for block in iterate_blocks(len(strings)):
            sizes = strings.sizes[block]
            self.reserve(len(sizes), int(sizes.sum()))
            kernels.look_up_ranges(self.arrays, cells, strings.starts[block], sizes, ids[block], True)
        return ids

    def find(self, strings: ByteRanges) -> Array:
        """Return the id of each of `strings`, or ABSENT. It releases the GIL, and several threads may call it."""
        ids = np.empty(len(strings), np.int32)
        arrays = self.arrays._replace(batch=np.empty(BATCH_SHAPE, np.uint64))
        kernels.look_up_ranges(arrays, strings.cells, strings.starts, strings.sizes, ids, False)
        return ids

    def find_without_blanks(self, strings: ByteRanges) -> Array:
        """Return what `find(remove_blanks(strings))` would, in one kernel call that needs no copy of the text."""
        ids = np.empty(len(strings), np.int32)
        arrays = self.arrays._replace(batch=np.empty(BATCH_SHAPE, np.uint64))
        max_batch_bytes = min(kernels.BATCH_ROWS * int(strings.sizes.max(initial=0)), int(strings.sizes.sum()))
        scratch = np.empty(max_batch_bytes + 2 * CELL_BYTES, np.uint8)
        scratch_cells = np.ndarray(len(scratch) - CELL_BYTES + 1, "<u8", scratch, strides=(1,))
        kernels.look_up_without_blanks(arrays, *strings.arrays, scratch, scratch_cells, ids)
        return ids

    def get_strings(self, ids: Array | slice = slice(None)) -> ByteRanges:
        """Return the strings that have `ids`; by default all, so that row i has id i."""
        entries = self.arrays.entries[: len(self)][ids]
        sizes = (entries[:, 2] & kernels.SIZE_MASK).astype(np.int32)
        cell_counts = (np.maximum(sizes, INLINE_BYTES) + CELL_BYTES - 1) // CELL_BYTES
        offsets = np.append(0, np.cumsum(cell_counts))
        cells = np.empty(offsets[-1], "<u8")
        kernels.copy_entries(entries, self.arrays.overflow, offsets, cells)
        starts = (CELL_BYTES * offsets[:-1]).astype(np.int32)
        return ByteRanges(cells.tobytes(), starts, sizes)

    def copy(self) -> Self:
        """Return a table with the same ids, to which strings can be added while this one stays as it is."""
        return deepcopy(self)

    def reserve(self, string_count: int, byte_count: int) -> None:
        """Make space for `string_count` more strings of `byte_count` bytes in total. It may replace `arrays`."""
        arrays = self.arrays
        entry_count = len(self) + string_count
        overflow_count = int(arrays.counts[OVERFLOW_COUNT])
        slots = arrays.slots
        if len(slots) < 2 * entry_count:
            slots = np.zeros(1 << (2 * entry_count).bit_length(), np.uint32)
            kernels.fill_slots(arrays.hashes[: len(self)], slots)
        self.arrays = arrays._replace(
            slots=slots,
            entries=_grow_array(arrays.entries, len(self), entry_count),
            hashes=_grow_array(arrays.hashes, len(self), entry_count),
            overflow=_grow_array(arrays.overflow, overflow_count, overflow_count + byte_count // CELL_BYTES),
        )


def find_first_rows(ids: Array) -> Array:
    """Return the rows at which ids 1, 2, ... first appear, given all that one `add` to a new table returned."""
    highest_ids = np.maximum.accumulate(ids)
    return np.flatnonzero(np.diff(highest_ids, prepend=np.int32(EMPTY)))


def remove_blanks(strings: ByteRanges) -> ByteRanges:
    """Return `strings` without their spaces and TABs, in a new buffer."""
    return _copy_filtered(strings, kernels.copy_without_blanks)


def remove_spaces(strings: ByteRanges) -> ByteRanges:
    """Return `strings` without TABs, line breaks and spaces of any kind (category Zs), in a new buffer."""
    return _copy_filtered(strings, kernels.copy_without_spaces)


def _copy_filtered(strings: ByteRanges, kernel: Callable[..., None]) -> ByteRanges:
    output = np.empty(int(strings.sizes.sum()), np.uint8)
    offsets = np.empty(len(strings) + 1, np.int32)
    kernel(*strings.arrays, output, offsets)
    return ByteRanges(output[: offsets[-1]].tobytes(), offsets[:-1], np.diff(offsets))


def count_characters(strings: ByteRanges) -> Array:
    """Return the number of code points in each of `strings`."""
    counts = np.empty(len(strings), np.int64)
    kernels.count_characters(*strings.arrays, counts)
    return counts


def _grow_array(array: Array, used_count: int, required_count: int) -> Array:
    """Return `array` if it has `required_count` rows, or else a copy that at least doubles it."""
    if len(array) >= required_count:
        return array
    grown = np.empty((max(required_count, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[:used_count] = array[:used_count]
    return grown
