"""Assign gold's items to subsets. The result has one byte for each item: its `Subset.code`, or `NO_SUBSET`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from competition import storage
from competition.importing.schema import Split
from competition.models import Gold, Subset
from scoring import Source
from scoring.errors import format_count, quote_text
from scoring.task import Task

NO_SUBSET = ord("-")
SUBSET_NAMES = {subset.code: subset.value for subset in Subset} | {NO_SUBSET: "none"}
HASH_RANGE = 2**64
MAX_ITEM_NUMBER_DIGITS = 11


@dataclass(frozen=True)
class Assignments:
    """The key and the subset code of each item, in gold's order."""

    keys: list[str]
    codes: bytes

    def get_rows(self, subset: Subset) -> list[int]:
        subset_code = subset.code
        return [row for row, code in enumerate(self.codes) if code == subset_code]

    def get_keys(self, subset: Subset) -> list[str]:
        return [self.keys[row] for row in self.get_rows(subset)]

    def format_listing(self) -> str:
        """Return a line for each item with its number, subset and key."""
        return "".join(f"{row + 1}\t{SUBSET_NAMES[self.codes[row]]}\t{key}\n" for row, key in enumerate(self.keys))


def read_assignments(gold: Gold) -> Assignments:
    lines = storage.read_bytes(gold.subset_listing).decode().split("\n")[:-1]
    keys = [line.split("\t", 2)[2] for line in lines]
    return Assignments(keys, storage.read_bytes(gold.subsets))


def assign_by_hash(keys: Sequence[str], split: Split, split_key: str) -> bytes:
    """Assign each item by a keyed hash of its text alone, so that adding or removing items moves no other item."""
    sample_limit = split.sample * HASH_RANGE
    public_limit = (1 - split.final) * HASH_RANGE
    sample_code, public_code, final_code = (subset.code for subset in Subset)
    hash_key = bytes.fromhex(split_key)
    codes = bytearray()
    for key in keys:
        hash_value = int.from_bytes(blake2b(key.encode(), key=hash_key, digest_size=8).digest())
        if hash_value < sample_limit:
            codes.append(sample_code)
        elif hash_value < public_limit:
            codes.append(public_code)
        else:
            codes.append(final_code)
    return bytes(codes)


def match_previous_rows(keys: Sequence[str], previous_keys: Sequence[str]) -> list[int | None]:
    """Return each item's row in the previous version, or None for a new item.

    If the item count is unchanged, a new text in the row of a removed one is the same item, corrected in place.
    """
    previous_rows_by_key = {key: row for row, key in enumerate(previous_keys)}
    previous_rows = [previous_rows_by_key.get(key) for key in keys]
    if len(keys) == len(previous_keys):
        current_keys = set(keys)
        for row, previous_key in enumerate(previous_keys):
            is_corrected = previous_rows[row] is None and previous_key not in current_keys
            if is_corrected or keys[row] == previous_key:
                previous_rows[row] = row
    return previous_rows


def retain_assignments(keys: Sequence[str], hashed_codes: bytes, previous: Assignments) -> bytes:
    """Return `hashed_codes`, with the previous subset for every item that the previous version had."""
    codes = bytearray(hashed_codes)
    for row, previous_row in enumerate(match_previous_rows(keys, previous.keys)):
        if previous_row is not None:
            codes[row] = previous.codes[previous_row]
    return bytes(codes)


def count_dropped_items(previous: Assignments, current: Assignments) -> int:
    """Return the number of items that were in a subset, and are now absent or in none."""
    retained_counts: dict[str, int] = defaultdict(int)
    for row, previous_row in enumerate(match_previous_rows(current.keys, previous.keys)):
        if previous_row is not None and current.codes[row] != NO_SUBSET:
            retained_counts[previous.keys[previous_row]] += 1

    # Keys may repeat, so each retained item accounts for one previous item with its key.
    dropped_count = 0
    for key, code in zip(previous.keys, previous.codes, strict=True):
        if code == NO_SUBSET:
            continue
        if retained_counts[key]:
            retained_counts[key] -= 1
        else:
            dropped_count += 1
    return dropped_count


def assign_by_lists(gold: Task[Any], subset_lists: Mapping[Subset, Source]) -> bytes:
    """Assign the items that each list names, by key or by item number."""
    rows_by_key: dict[str, list[int]] = defaultdict(list, {key: [] for key in gold.excluded_keys})
    for row, key in enumerate(gold.keys):
        rows_by_key[key].append(row)

    codes = bytearray([NO_SUBSET]) * len(gold.keys)
    for subset, source in subset_lists.items():
        for line_number, row in _iterate_listed_rows(gold, rows_by_key, source):
            if codes[row] not in (NO_SUBSET, subset.code):
                other_subset = SUBSET_NAMES[codes[row]]
                message = f"this {gold.item} is in the {other_subset} subset too. Take it out of one of the two lists."
                raise source.refuse(message, line_number)
            codes[row] = subset.code
    return bytes(codes)


def _iterate_listed_rows(
    gold: Task[Any], rows_by_key: Mapping[str, list[int]], source: Source
) -> Iterator[tuple[int, int]]:
    """Yield the line number and the gold row of each item that the list names."""
    entries = {}
    for line_number, line in enumerate(source.text().split("\n"), 1):
        words = [word for word in line.replace("\t", " ").split(" ") if word]
        if words:
            entries[line_number] = " ".join(words)

    # Rows skip the excluded entries, so with any of those an item number would not match the gold file.
    lists_keys = bool(gold.excluded_keys) or all(entry in rows_by_key for entry in entries.values())
    lists_numbers = not lists_keys and next(iter(entries.values())).isdecimal()
    item_count = len(gold.keys)
    for line_number, entry in entries.items():
        if lists_numbers:
            is_number = entry.isdecimal() and len(entry) <= MAX_ITEM_NUMBER_DIGITS
            if not (is_number and 1 <= int(entry) <= item_count):
                hint = f"gold has {format_count(item_count, gold.item)}, from 1"
                raise source.refuse(f"{quote_text(entry)} is not an item number: {hint}.", line_number)
            yield line_number, int(entry) - 1
        elif entry in rows_by_key:
            for row in rows_by_key[entry]:
                yield line_number, row
        else:
            message = f"gold has no {gold.item} {quote_text(entry)}. Correct or remove this line."
            raise source.refuse(message, line_number)
