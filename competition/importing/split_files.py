"""The two files that an export adds, so that every item keeps its subset when the export is loaded elsewhere."""

import re
import secrets
from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints, TypeAdapter, ValidationError, model_validator

from competition.importing import schema, subsets
from competition.importing.file_sources import FileSource
from competition.importing.test_set_specs import TestSetKey, get_test_set_key
from competition.models import Competition

SPLIT_KEY_FILENAME = "split-key.txt"
"""The key of the hash that assigns items to subsets."""
SPLIT_SUBSETS_FILENAME = "split-subsets.json"
"""The subsets of each test set in which an item has kept its subset through a correction of its text."""
SPLIT_FILENAMES = (SPLIT_KEY_FILENAME, SPLIT_SUBSETS_FILENAME)


class SplitRecord(BaseModel):
    """The result of splitting one test set."""

    test_set: TestSetKey
    split: schema.Split
    keys: list[str]
    codes: Annotated[str, StringConstraints(pattern="^[spf]*$")]

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        if len(self.keys) != len(self.codes):
            raise ValueError("keys and codes differ in length")
        return self

    @property
    def assignments(self) -> subsets.Assignments:
        return subsets.Assignments(self.keys, self.codes.encode())


RECORDS_ADAPTER = TypeAdapter(list[SplitRecord])


def build_split_files(competition: Competition) -> dict[str, bytes]:
    """Return the files to add to an export, by path."""
    records = []
    for test_set in competition.get_test_sets():
        if not test_set.gold.split:
            continue
        split = schema.Split(**test_set.gold.split)
        assignments = subsets.read_assignments(test_set.gold)
        if assignments.codes != subsets.assign_by_hash(assignments.keys, split, competition.split_key):
            key = get_test_set_key(test_set)
            codes = assignments.codes.decode()
            records.append(SplitRecord(test_set=key, split=split, keys=assignments.keys, codes=codes))

    files = {SPLIT_KEY_FILENAME: f"{competition.split_key}\n".encode()}
    if records:
        files[SPLIT_SUBSETS_FILENAME] = RECORDS_ADAPTER.dump_json(records)
    return files


def read_or_generate_split_key(file_source: FileSource) -> str:
    source = file_source.read_file(SPLIT_KEY_FILENAME)
    if source is None:
        return secrets.token_hex(32)
    split_key = source.text().strip()
    if not re.fullmatch("[0-9a-f]{64}", split_key):
        raise source.refuse("is not the key that the export wrote. Restore it, or remove it to split anew.", 1)
    return split_key


def read_split_records(file_source: FileSource) -> dict[TestSetKey, SplitRecord]:
    source = file_source.read_file(SPLIT_SUBSETS_FILENAME)
    if source is None:
        return {}
    try:
        records = RECORDS_ADAPTER.validate_json(source.data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        hint = "Restore it, or remove it to split corrected items anew."
        raise source.refuse(f"is not the file that the export wrote. {hint}") from None
    return {record.test_set: record for record in records}
