"""Strings as byte ranges of one buffer, so that a million tokens need no Python object each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Rows = Array | slice

TAB = ord("\t")
NEWLINE = ord("\n")
SPACE = ord(" ")
CELL_BYTES = 8
"""Strings are compared and hashed in cells of this many bytes, each read as one integer."""
CELL_MASKS = np.array([(1 << 8 * byte_count) - 1 for byte_count in range(CELL_BYTES + 1)], np.uint64)
"""Element n keeps the first n bytes of a cell."""
MAX_STEP_CELLS = 8
SIZE_SAMPLE_ROWS = 256
BLOCK_ROWS = 1 << 15
"""Rows processed at once, so that intermediate arrays stay in the processor's cache."""


@dataclass(frozen=True)
class ByteRanges:
    """Row i is the UTF-8 string `data[starts[i] : starts[i] + sizes[i]]`, which holds no line break.

    `starts` and `sizes` are int32. A kernel takes `*ranges.arrays`.
    """

    data: bytes
    starts: Array
    sizes: Array

    @classmethod
    def from_strings(cls, strings: Iterable[str]) -> Self:
        encoded = [string.encode() for string in strings]
        sizes = np.fromiter(map(len, encoded), np.int32, len(encoded))
        starts = np.cumsum(sizes + 1, dtype=np.int32) - sizes - 1
        return cls(b"\n".join(encoded), starts, sizes)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.data, self.starts[rows], self.sizes[rows])

    @property
    def buffer(self) -> Array:
        """`data` as a read-only uint8 array."""
        return np.frombuffer(self.data, np.uint8)

    @property
    def cells(self) -> Array:
        """`data` as overlapping uint64 values: element i holds the eight bytes from offset i."""
        data = self.data.ljust(CELL_BYTES + 1, b"\0")
        return np.ndarray(len(data) - CELL_BYTES + 1, "<u8", data, strides=(1,))

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.buffer, self.starts, self.sizes

    @property
    def ends(self) -> Array:
        return self.starts + self.sizes

    def get_text(self, row: int) -> str:
        start = self.starts[row]
        return self.data[start : start + self.sizes[row]].decode()

    def get_line_number(self, row: int) -> int:
        """Return the 1-based line of `data` on which `row` starts. It scans `data`, so use it for messages only."""
        return self.data.count(b"\n", 0, self.starts[row]) + 1

    def get_first_bytes(self) -> Array:
        """Return each row's first byte, or 0 for an empty row."""
        if not self.data:
            return np.zeros(len(self), np.uint8)
        return self.buffer.take(self.starts, mode="clip") * (self.sizes > 0)

    def join_lines(self) -> bytes:
        """Return the rows as the lines of one text, with no final line break."""
        data = self.data
        parts = []
        for block in iterate_blocks(len(self)):
            ranges = self[block]
            bounds = zip(ranges.starts.tolist(), ranges.ends.tolist(), strict=True)
            parts.append(b"\n".join([data[start:end] for start, end in bounds]))
        return b"\n".join(parts)

    def to_list(self) -> list[str]:
        return self.join_lines().decode().split("\n") if len(self) else []

    def find_rows(self, text: bytes) -> Array:
        """Return the rows that equal `text`."""
        rows = np.flatnonzero(self.sizes == len(text))
        expected = ByteRanges(text, np.zeros(len(rows), np.int32), self.sizes[rows])
        return rows[~self[rows].differs_from(expected)]

    def differs_from(self, other: ByteRanges) -> Array:
        """Return whether each row's bytes differ from those of the same row of `other`."""
        differs = self.sizes != other.sizes
        for block in iterate_blocks(len(self), BLOCK_ROWS // 2):
            left_starts = self.starts[block]
            right_starts = other.starts[block]
            block_differs = differs[block]
            remaining = np.minimum(self.sizes[block], other.sizes[block])
            rows: Rows = slice(None)
            offset = 0
            while len(remaining):
                # A step costs nearly the same for any width, so it takes enough cells to finish most rows.
                cell_count = min(MAX_STEP_CELLS, int(2 * remaining[:SIZE_SAMPLE_ROWS].mean()) // CELL_BYTES + 1)
                step_bytes = CELL_BYTES * cell_count
                cells = _load_cells(self.data, np.add(left_starts[rows], offset, dtype=np.intp), cell_count)
                cells ^= _load_cells(other.data, np.add(right_starts[rows], offset, dtype=np.intp), cell_count)
                cells &= _build_masks(cell_count).take(remaining, axis=0, mode="clip")
                block_differs[rows] |= reduce(np.bitwise_or, cells.T) != 0
                longer = np.flatnonzero(remaining > step_bytes)
                rows = longer if isinstance(rows, slice) else rows[longer]
                remaining = remaining[longer] - step_bytes
                offset += step_bytes
        return differs

    def strip_blanks(self) -> Self:
        """Return the rows without the spaces and TABs at their edges."""
        if not self.data:
            return self
        starts = self.starts.copy()
        ends = self.ends
        is_filled = self.sizes > 0
        is_left_padded = is_blank(self.buffer.take(starts, mode="clip")) & is_filled
        is_right_padded = is_blank(self.buffer.take(ends - 1, mode="clip")) & is_filled
        if not (is_left_padded.any() or is_right_padded.any()):
            return self
        # The offsets at which runs of blanks start and end, alternately.
        edges = np.flatnonzero(np.diff(is_blank(self.buffer), prepend=False, append=False))
        run_ends = edges[np.searchsorted(edges, starts[is_left_padded], "right")]
        starts[is_left_padded] = np.minimum(run_ends, ends[is_left_padded])
        run_starts = edges[np.searchsorted(edges, ends[is_right_padded]) - 1]
        ends[is_right_padded] = np.maximum(run_starts, starts[is_right_padded])
        return type(self)(self.data, starts, ends - starts)

    def replace_rows(self, rows: Rows, replacements: ByteRanges) -> Self:
        """Return a copy in which `rows` hold `replacements`, whose buffer is appended to `data`."""
        starts = self.starts.copy()
        sizes = self.sizes.copy()
        starts[rows] = replacements.starts + len(self.data)
        sizes[rows] = replacements.sizes
        return type(self)(self.data + replacements.data, starts, sizes)


def is_blank(byte_values: Array) -> Array:
    """Return which bytes are a space or a TAB. Other kinds of space may belong to a word."""
    return (byte_values == SPACE) | (byte_values == TAB)


def iterate_blocks(count: int, block_size: int = BLOCK_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + block_size, count)) for start in range(0, count, block_size))


@cache
def _build_masks(cell_count: int) -> Array:
    """Return an array whose row n keeps the first n bytes of `cell_count` cells."""
    byte_counts = np.arange(CELL_BYTES * cell_count + 1)[:, np.newaxis] - CELL_BYTES * np.arange(cell_count)
    return CELL_MASKS.take(byte_counts, mode="clip")


def _load_cells(data: bytes, positions: Array, cell_count: int) -> Array:
    """Return a row of `cell_count` cells from each of `positions`. Bytes past the end of `data` are zero."""
    width = CELL_BYTES * cell_count
    data = data.ljust(width, b"\0")
    last_position = len(data) - width
    if positions.max() <= last_position:
        windows = _view_windows(data, width)[positions]
    else:
        windows = _view_windows(data, width)[np.minimum(positions, last_position)]
        rows = np.flatnonzero(positions > last_position)
        padded_tail = data[last_position:] + bytes(width)
        windows[rows] = _view_windows(padded_tail, width)[np.minimum(positions[rows] - last_position, width)]
    return windows.view("<u8").reshape(-1, cell_count)


def _view_windows(data: bytes, width: int) -> Array:
    """Return `data` as overlapping elements: element i holds `width` bytes from offset i."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
