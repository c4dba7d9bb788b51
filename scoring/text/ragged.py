"""Many short integer sequences in one array, such as the tokens of each word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from scoring.text.ranges import Array


@dataclass(frozen=True)
class RaggedArray:
    """Row i is `values[offsets[i] : offsets[i + 1]]`."""

    values: Array
    offsets: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> Self:
        values = np.fromiter(chain.from_iterable(rows), np.int32)
        return cls.from_sizes(values, map(len, rows))

    @classmethod
    def from_sizes(cls, values: Array, sizes: Iterable[int]) -> Self:
        offsets = np.fromiter(chain([0], sizes), np.int64).cumsum()
        return cls(values, offsets)

    def take_rows(self, rows: Array) -> RaggedArray:
        indices, offsets = gather_indices(self.offsets, rows)
        return RaggedArray(self.values[indices], offsets)

    def expand_values(self, table: RaggedArray) -> RaggedArray:
        """Replace each value by the row of `table` that it indexes."""
        expanded = table.take_rows(self.values)
        return RaggedArray(expanded.values, expanded.offsets[self.offsets])


def gather_indices(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """Return the indices of the values of `rows`, in order, and the offset of each of those rows among them."""
    starts = offsets[rows]
    sizes = offsets[rows + 1] - starts
    new_offsets = np.append(0, sizes.cumsum())
    indices = np.repeat(starts - new_offsets[:-1], sizes)
    indices += np.arange(len(indices))
    return indices, new_offsets


def count_true(mask: Array, offsets: Array) -> Array:
    """Count the true elements of `mask` between each two consecutive `offsets`."""
    totals = np.zeros(len(mask) + 1, np.int32)
    np.cumsum(mask, out=totals[1:])
    return np.diff(totals.take(offsets))
