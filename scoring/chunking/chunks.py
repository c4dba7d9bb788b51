"""The chunks of many sentences as arrays, and an index that tests which of them are in gold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from operator import itemgetter
from typing import Any
from unicodedata import normalize

import numpy as np

from scoring.text.ranges import Array, Rows, iterate_blocks

type Chunk = tuple[int, int, str]
"""Start, exclusive end and type."""

MAX_OFFSET = 1 << 30
"""Past the end of any text."""
MAX_TYPES = 10_000
MAX_TYPE_BYTES = 200


@dataclass(frozen=True)
class ChunkArray:
    """Chunks in the order of their items. Offsets count tokens or characters from the start of the sentence."""

    items: Array
    starts: Array
    ends: Array
    type_ids: Array
    """Indices into `type_names`."""
    type_names: Sequence[str]

    @classmethod
    def from_lists(cls, chunk_lists: Sequence[Sequence[tuple[Any, ...]]]) -> ChunkArray:
        """Convert a list of tuples for each item. A tuple starts with the three fields of a `Chunk`."""
        chunks = list(chain.from_iterable(chunk_lists))
        list_sizes = np.fromiter(map(len, chunk_lists), np.intp)
        raw_type_ids: dict[str, int] = defaultdict(count().__next__)
        type_names = map(itemgetter(2), chunks)
        raw_ids = np.fromiter(map(raw_type_ids.__getitem__, type_names), np.intp, len(chunks))
        type_ids: dict[str, int] = {}
        id_mapping = assign_type_ids(map(normalize_type, raw_type_ids), type_ids)
        return cls(
            items=np.repeat(np.arange(len(chunk_lists), dtype=np.int32), list_sizes),
            starts=_convert_offsets(chunks, 0),
            ends=_convert_offsets(chunks, 1),
            type_ids=id_mapping[raw_ids],
            type_names=list(type_ids),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[ChunkArray], item_counts: Sequence[int]) -> ChunkArray:
        """Join `parts`, of which each covers the next `item_counts[i]` items."""
        items = []
        first_item = 0
        for part, item_count in zip(parts, item_counts, strict=True):
            items.append(part.items + first_item)
            first_item += item_count
        type_ids: dict[str, int] = {}
        part_type_ids = [assign_type_ids(part.type_names, type_ids)[part.type_ids] for part in parts]
        return cls(
            items=np.concatenate(items),
            starts=np.concatenate([part.starts for part in parts]),
            ends=np.concatenate([part.ends for part in parts]),
            type_ids=np.concatenate(part_type_ids),
            type_names=list(type_ids),
        )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: Rows) -> ChunkArray:
        return replace(
            self, items=self.items[rows], starts=self.starts[rows], ends=self.ends[rows], type_ids=self.type_ids[rows]
        )

    def find_distinct_rows(self) -> Array:
        """Return the first row of each distinct chunk of each item, ordered by item and offsets."""
        high_keys = np.array([self.ends, self.items], np.int64)
        keys = (high_keys << 32) | [self.type_ids, self.starts]
        order = np.lexsort(keys)
        differs_from_previous = np.diff(keys.take(order, axis=1), prepend=-1).any(axis=0)
        return order[differs_from_previous]

    def get_item_rows(self, item: int) -> slice:
        start, stop = np.searchsorted(self.items, np.array([item, item + 1], self.items.dtype))
        return slice(start, stop)

    def select_item(self, item: int) -> ChunkArray:
        return self[self.get_item_rows(item)]

    def to_list(self) -> list[Chunk]:
        names = [self.type_names[type_id] for type_id in self.type_ids.tolist()]
        return list(zip(self.starts.tolist(), self.ends.tolist(), names, strict=True))

    def count_by_item(self, item_count: int) -> Array:
        return np.bincount(self.items, minlength=item_count)

    def count_by_type(self) -> dict[str, int]:
        """Return the number of chunks of each type that occurs."""
        counts = np.bincount(self.type_ids, minlength=len(self.type_names)).tolist()
        return {name: type_count for name, type_count in zip(self.type_names, counts, strict=True) if type_count}


class GoldIndex:
    """Gold's chunks, each packed into one integer and sorted for binary search."""

    def __init__(self, chunks: ChunkArray, item_count: int) -> None:
        self.chunks = chunks
        self.item_count = item_count
        self.chunk_counts = chunks.count_by_item(item_count)
        self._type_ids = {name: type_id for type_id, name in enumerate(chunks.type_names)}
        # The last index of each dimension stands for every value that gold lacks, as `_pack_chunks` clips.
        max_start = chunks.starts.max(initial=0)
        max_length = (chunks.ends - chunks.starts).max(initial=0)
        self._key_shape = (item_count + 1, max_start + 2, max_length + 2, len(chunks.type_names) + 1)
        keys = np.sort(self._pack_chunks(chunks, self._map_type_ids(chunks)), kind="stable")
        self._keys = np.append(keys, np.iinfo(np.intp).max)

    def match_chunks(self, chunks: ChunkArray) -> Array:
        """Return whether each of `chunks` is in gold."""
        is_matched = np.empty(len(chunks), bool)
        type_mapping = self._map_type_ids(chunks)
        for block in iterate_blocks(len(chunks)):
            keys = self._pack_chunks(chunks[block], type_mapping)
            is_matched[block] = self._keys[np.searchsorted(self._keys, keys)] == keys
        return is_matched

    def _map_type_ids(self, chunks: ChunkArray) -> Array:
        """Return gold's id for each type of `chunks`."""
        unknown_id = len(self._type_ids)
        return np.array([self._type_ids.get(name, unknown_id) for name in chunks.type_names], np.intp)

    def _pack_chunks(self, chunks: ChunkArray, type_mapping: Array) -> Array:
        indices = (chunks.items, chunks.starts, chunks.ends - chunks.starts, type_mapping.take(chunks.type_ids))
        return np.ravel_multi_index(indices, self._key_shape, mode="clip")


def normalize_type(name: str) -> str:
    """Return a type as it is compared: in NFC, and without whitespace at its edges."""
    return normalize("NFC", name.strip() or name)


def assign_type_ids(names: Iterable[str], type_ids: dict[str, int]) -> Array:
    """Return the id of each of `names`, and add those that `type_ids` lacks to it."""
    return np.array([type_ids.setdefault(name, len(type_ids)) for name in names], np.int32)


def _convert_offsets(chunks: Sequence[tuple[Any, ...]], field_index: int) -> Array:
    # NumPy chooses the dtype, as a JSON integer may overflow any but `object`.
    offsets = np.array(list(map(itemgetter(field_index), chunks)))
    return offsets.clip(-1, MAX_OFFSET).astype(np.int32)
