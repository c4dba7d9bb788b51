"""The text layer's kernels, which other kernels may call. `buffer`, `starts` and `sizes` are `ByteRanges.arrays`.

Indices in inner loops are unsigned, which spares Numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from scoring.jit import compile_kernel, prefetch
from scoring.text.ranges import CELL_BYTES, CELL_MASKS, NEWLINE, SPACE, TAB, Array, is_blank

ABSENT = -1
"""The id of a string that a table lacks."""
EMPTY = 0
"""The id of the empty string, in every table."""

INLINE_BYTES = 2 * CELL_BYTES
GROUP_CELLS = 4
"""Overflow cells are read in groups of this many, since the end of a shorter loop could not be predicted."""
BATCH_ROWS = 128
CACHED_ENTRIES = 1 << 16
"""A table with more entries outgrows the processor's cache, so prefetching its entries pays."""
SIZE_MASK = np.uint64(0xFFFFFFFF)
ENTRY_COUNT = 0
OVERFLOW_COUNT = 1
IS_NOT_BLANK = (~is_blank(np.arange(256))).astype(np.uint64)
"""By byte value. A lookup takes fewer instructions than the comparisons."""


class TableArrays(NamedTuple):
    """The storage of an `InternTable`: open addressing with linear probing."""

    multiplier: np.uint64
    """Random, so that no file can be written to collide. The ids do not depend on it."""
    slots: Array
    """uint32. A hash's low bits select a slot, which holds the hash's other bits and an id, or 0 if it is free."""
    entries: Array
    """By id, three uint64: the string's first two cells, and its index in `overflow` << 32 | its size."""
    hashes: Array
    """By id, for moving to more slots."""
    overflow: Array
    """The cells after the first two of each string."""
    counts: Array
    """ENTRY_COUNT and OVERFLOW_COUNT: how much of `entries` and `overflow` is used."""
    batch: Array
    """Scratch space for BATCH_ROWS strings: the first two cells, the hash and the likely id of each."""


@compile_kernel(inline="always")
def is_blank_byte(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@compile_kernel(inline="always")
def is_continuation_byte(byte: int) -> bool:
    """Return whether `byte` continues a UTF-8 character."""
    return byte & 0xC0 == 0x80


@compile_kernel(inline="always")
def load_cell(cells: Array, position: int, byte_count: int) -> np.uint64:
    """Return up to eight bytes from `position` of `ByteRanges.cells`, with zeros after the first `byte_count`."""
    index = min(position, len(cells) - 1)
    shift = uint64(8 * (position - index)) & uint64(63)
    mask = CELL_MASKS[uint64(max(0, min(byte_count, CELL_BYTES)))]
    return (cells[uint64(index)] >> shift) & mask


@compile_kernel
def count_characters(buffer: Array, starts: Array, sizes: Array, counts: Array) -> None:
    """Write each range's number of code points to `counts`."""
    for row in range(len(starts)):
        count = 0
        for position in range(uint64(starts[row]), uint64(starts[row] + sizes[row])):
            count += not is_continuation_byte(buffer[position])
        counts[row] = count


@compile_kernel
def copy_without_blanks(buffer: Array, starts: Array, sizes: Array, output: Array, offsets: Array) -> None:
    """Concatenate the ranges in `output` without spaces and TABs. Row i ends at `offsets[i + 1]`."""
    size = uint64(0)
    offsets[0] = 0
    for row in range(len(starts)):
        for position in range(uint64(starts[row]), uint64(starts[row] + sizes[row])):
            # A blank is written and then overwritten, as a branch here could not be predicted.
            byte = buffer[position]
            output[size] = byte
            size += IS_NOT_BLANK[byte]
        offsets[row + 1] = size


@compile_kernel(inline="always")
def _get_space_size(buffer: Array, position: np.uint64) -> int:
    """Return the number of bytes of the TAB, line break or space (category Zs) at `position`, or 0."""
    byte = buffer[position]
    if byte < 0xC2:
        return 1 if byte <= SPACE and (is_blank_byte(byte) or byte == NEWLINE) else 0
    if byte == 0xC2:
        return 2 if buffer[position + uint64(1)] == 0xA0 else 0
    if not 0xE1 <= byte <= 0xE3:
        return 0
    second = int64(buffer[position + uint64(1)])
    third = int64(buffer[position + uint64(2)])
    code_point = (int64(byte) & 0x0F) << 12 | (second & 0x3F) << 6 | third & 0x3F
    return 3 if 0x2000 <= code_point <= 0x200A or code_point in (0x1680, 0x202F, 0x205F, 0x3000) else 0


@compile_kernel
def copy_without_spaces(buffer: Array, starts: Array, sizes: Array, output: Array, offsets: Array) -> None:
    """Do as `copy_without_blanks` does, but drop line breaks and every kind of space. The ranges must be UTF-8."""
    size = uint64(0)
    offsets[0] = 0
    for row in range(len(starts)):
        position = uint64(starts[row])
        end = uint64(starts[row] + sizes[row])
        while position < end:
            space_size = _get_space_size(buffer, position)
            if space_size:
                position += uint64(space_size)
            else:
                output[size] = buffer[position]
                size += uint64(1)
                position += uint64(1)
        offsets[row + 1] = size


@compile_kernel(inline="always")
def _mix_cell(state: np.uint64, cell: np.uint64, multiplier: np.uint64) -> np.uint64:
    product = (state ^ cell) * multiplier
    return product ^ (product >> uint64(32))


@compile_kernel(inline="always")
def _count_overflow_cells(size: int) -> int:
    return (size - INLINE_BYTES + CELL_BYTES - 1) >> 3


@compile_kernel(inline="always")
def _load_overflow_cell(cells: Array, start: int, size: int, cell_index: int) -> np.uint64:
    """Return a cell after the inline ones. The last, and any beyond it, is the string's final eight bytes."""
    offset = min(INLINE_BYTES + CELL_BYTES * cell_index, size - CELL_BYTES)
    return cells[uint64(start + offset)]


@compile_kernel
def look_up_ranges(table: TableArrays, cells: Array, starts: Array, sizes: Array, ids: Array, insert: bool) -> None:
    """Write the id of each range of `cells` (`ByteRanges.cells`) to `ids`.

    A string that the table lacks gets the next id if `insert` is set, and ABSENT otherwise. Before inserting, call
    `InternTable.reserve`. Threads that look up at once need a `table.batch` each.
    """
    multiplier, slots, entries, hashes, overflow, counts, batch = table
    mask = uint64(len(slots) - 1)
    for first_row in range(0, len(starts), BATCH_ROWS):
        row_count = uint64(min(BATCH_ROWS, len(starts) - first_row))

        for index in range(row_count):
            start = int64(starts[uint64(first_row) + index])
            size = int64(sizes[uint64(first_row) + index])
            first_cell = load_cell(cells, start, size)
            second_cell = load_cell(cells, start + CELL_BYTES, size - CELL_BYTES)
            state = _mix_cell(uint64(size) * multiplier, first_cell, multiplier)
            state = _mix_cell(state, second_cell, multiplier)
            for first_index in range(0, _count_overflow_cells(size), GROUP_CELLS):
                for cell_index in range(first_index, first_index + GROUP_CELLS):
                    state = _mix_cell(state, _load_overflow_cell(cells, start, size, cell_index), multiplier)
            hash_value = (state * multiplier) >> uint64(32)
            batch[index, 0] = first_cell
            batch[index, 1] = second_cell
            batch[index, 2] = hash_value
            prefetch(slots, hash_value & mask)

        # A string costs up to three cache misses in a row: slot, entry and overflow. A batch overlaps those of each.
        if counts[ENTRY_COUNT] > CACHED_ENTRIES:
            for index in range(row_count):
                hash_value = batch[index, 2]
                slot = hash_value & mask
                while slots[slot] and slots[slot] ^ hash_value > mask:
                    slot = (slot + uint64(1)) & mask
                batch[index, 3] = slots[slot] & mask
                prefetch(entries, batch[index, 3])
                prefetch(entries, batch[index, 3] + uint64(1))
            for index in range(row_count):
                location = entries[batch[index, 3], 2]
                prefetch(overflow, location >> uint64(32))
                prefetch(overflow, int64(location >> uint64(32)) + _count_overflow_cells(int64(location & SIZE_MASK)))

        for index in range(row_count):
            row = uint64(first_row) + index
            start = int64(starts[row])
            size = int64(sizes[row])
            hash_value = batch[index, 2]
            slot = hash_value & mask
            while slots[slot]:
                entry = slots[slot] ^ (hash_value & ~mask)
                if entry <= mask:
                    difference = (entries[entry, 0] ^ batch[index, 0]) | (entries[entry, 1] ^ batch[index, 1])
                    difference |= (entries[entry, 2] & SIZE_MASK) ^ uint64(size)
                    cell_count = 0 if difference else _count_overflow_cells(size)
                    overflow_start = entries[entry, 2] >> uint64(32)
                    for first_index in range(0, cell_count, GROUP_CELLS):
                        for cell_index in range(first_index, first_index + GROUP_CELLS):
                            stored_cell = overflow[overflow_start + uint64(min(cell_index, cell_count - 1))]
                            difference |= stored_cell ^ _load_overflow_cell(cells, start, size, cell_index)
                    if not difference:
                        break
                slot = (slot + uint64(1)) & mask

            if slots[slot]:
                ids[row] = slots[slot] & mask
            elif size == 0:
                ids[row] = EMPTY
            elif insert:
                entry = uint64(counts[ENTRY_COUNT])
                counts[ENTRY_COUNT] += 1
                slots[slot] = (hash_value & ~mask) | entry
                hashes[entry] = hash_value
                entries[entry, 0] = batch[index, 0]
                entries[entry, 1] = batch[index, 1]
                entries[entry, 2] = (uint64(counts[OVERFLOW_COUNT]) << uint64(32)) | uint64(size)
                for cell_index in range(_count_overflow_cells(size)):
                    overflow[counts[OVERFLOW_COUNT]] = _load_overflow_cell(cells, start, size, cell_index)
                    counts[OVERFLOW_COUNT] += 1
                ids[row] = entry
            else:
                ids[row] = ABSENT


@compile_kernel
def look_up_without_blanks(
    table: TableArrays, buffer: Array, starts: Array, sizes: Array, scratch: Array, scratch_cells: Array, ids: Array
) -> None:
    """Write the id that each range has without its spaces and TABs, or ABSENT.

    `scratch` must hold any BATCH_ROWS of the ranges, and `scratch_cells` is its view as overlapping cells.
    """
    offsets = np.empty(BATCH_ROWS + 1, np.int32)
    compact_sizes = np.empty(BATCH_ROWS, np.int32)
    for first_row in range(0, len(starts), BATCH_ROWS):
        end_row = min(first_row + BATCH_ROWS, len(starts))
        row_count = end_row - first_row
        copy_without_blanks(buffer, starts[first_row:end_row], sizes[first_row:end_row], scratch, offsets)
        for index in range(row_count):
            compact_sizes[index] = offsets[index + 1] - offsets[index]
        look_up_ranges(table, scratch_cells, offsets[:row_count], compact_sizes, ids[first_row:end_row], False)


@compile_kernel
def fill_slots(hashes: Array, slots: Array) -> None:
    """Enter the id of each of `hashes`, except EMPTY, in the zeroed `slots`."""
    mask = uint64(len(slots) - 1)
    for entry in range(uint64(1), uint64(len(hashes))):
        slot = hashes[entry] & mask
        while slots[slot]:
            slot = (slot + uint64(1)) & mask
        slots[slot] = (hashes[entry] & ~mask) | entry


@compile_kernel
def copy_entries(entries: Array, overflow: Array, offsets: Array, output: Array) -> None:
    """Write all cells of entry i to `output[offsets[i] : offsets[i + 1]]`."""
    for entry in range(len(entries)):
        start = offsets[entry]
        output[start] = entries[entry, 0]
        output[start + 1] = entries[entry, 1]
        overflow_start = int64(entries[entry, 2] >> uint64(32))
        size = int64(entries[entry, 2] & SIZE_MASK)
        for cell_index in range(_count_overflow_cells(size)):
            overlap_bytes = max(0, INLINE_BYTES + CELL_BYTES * (cell_index + 1) - size)
            output[start + 2 + cell_index] = overflow[overflow_start + cell_index] >> uint64(8 * overlap_bytes)
