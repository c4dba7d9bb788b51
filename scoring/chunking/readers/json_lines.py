"""JSON Lines: an object for each sentence, with chunks as character offsets."""

import io
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, FiniteFloat, StringConstraints, TypeAdapter, ValidationError

from scoring.chunking.chunks import MAX_TYPE_BYTES
from scoring.chunking.options import MAX_NBEST
from scoring.errors import Refused
from scoring.files import Source

MAX_LINES = 5_000_000
OBJECT_START = re.compile(rb'\s*+(?:(?:#|//|```).*+\s*+)?\[?\s*+\{(?:\s*+"[^"\n]*+" *+:| *+\} *+(?:\n|$))')
"""Also matches after a comment, a code fence or an array's bracket, so that such files get an error about JSON."""
EXPECTED_VALUES = {
    "id": "a string or a whole number",
    "text": "a string",
    "chunks": "a list of [start, end, type]",
    "nbest": 'a list of {"score": a finite number, "chunks": a list of [start, end, type]}',
    "confidence": "a list of [start, end, type, score], with finite scores",
}

FAIL_FAST = Field(fail_fast=True)
"""An error for each of a million list entries would take gigabytes."""
TypeName = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TYPE_BYTES)]
ScoredChunk = tuple[int, int, TypeName, FiniteFloat]
AnyChunk = Annotated[tuple[int, int, TypeName] | ScoredChunk, Field(union_mode="left_to_right")]
ChunkList = Annotated[list[AnyChunk], FAIL_FAST]


class NBestEntry(TypedDict):
    chunks: ChunkList
    score: NotRequired[FiniteFloat | None]


class Record(TypedDict, total=False):
    id: str | int | None
    text: str | None
    chunks: ChunkList | None
    nbest: Annotated[list[NBestEntry], FAIL_FAST, Field(max_length=MAX_NBEST)] | None
    confidence: Annotated[list[ScoredChunk], FAIL_FAST] | None


def is_json_lines(data: bytes) -> bool:
    return OBJECT_START.match(data) is not None


def read_records(source: Source, data: bytes) -> Iterator[tuple[int, Record]]:
    """Yield the line number and the record of each non-blank line of `data`, which is `source` as UTF-8."""
    if data.count(b"\n") > MAX_LINES:
        raise source.refuse(f"has more than the limit of {MAX_LINES:,} lines.")
    adapter = _get_record_adapter()
    for line_number, line in enumerate(io.BytesIO(data), 1):
        if line.isspace():
            continue
        try:
            record = adapter.validate_json(line.rstrip(b"\n"), strict=True)
        except ValidationError as error:
            raise source.refuse(_describe_validation_error(error), line_number) from None
        yield line_number, record


def validate_record(values: dict[str, Any], build_error: Callable[[str], Refused]) -> Record:
    """Validate Python `values` as `read_records` validates a line."""
    try:
        return _get_record_adapter().validate_python(values)
    except ValidationError as error:
        raise build_error(_describe_validation_error(error)) from None


@cache
def _get_record_adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def _describe_validation_error(error: ValidationError) -> str:
    details = error.errors(include_input=False)[0]
    if not details["loc"]:
        cause = details["msg"].replace("line 1 ", "")
        return f"this is not a JSON object ({cause}). Write one whole object on each line."
    key, *inner_path = details["loc"]
    if details["type"] == "too_long" and not inner_path:
        return f'"{key}" is longer than the limit of {MAX_NBEST:,} entries. Keep the best ones.'
    message = f'"{key}" should be {EXPECTED_VALUES[str(key)]}.'
    if inner_path and isinstance(inner_path[0], int):
        message += f" See its entry {inner_path[0] + 1:,}."
    return message
