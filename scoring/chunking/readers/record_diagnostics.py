"""Diagnostics for JSON Lines: offsets that follow another convention, and chunks under a key that is not read."""

import io
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import from_json

from scoring.chunking.chunks import ChunkArray
from scoring.chunking.readers.inputs import Input
from scoring.chunking.readers.json_lines import EXPECTED_VALUES
from scoring.chunking.tags import OUTSIDE, is_tag
from scoring.errors import quote_text
from scoring.text.diagnostics import sample_rows

type Span = tuple[int, int]

MAX_EXAMINED_RECORDS = 50
MAX_EXAMINED_CHARACTERS = 2_000_000
"""Converting an offset takes time linear in its text, so this limits the total length of the sampled chunks' texts."""
OFFSET_HINT = "Count code points from 0, with the end excluded."
UNSPACED_SCRIPTS = r"\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff"
"""Thai to Myanmar, Khmer, and the CJK scripts with Hangul. In these, a chunk often ends between two letters."""
INSIDE_WORD = re.compile(rf"(?<=[^\W{UNSPACED_SCRIPTS}])(?=[^\W{UNSPACED_SCRIPTS}])")


class SampledChunk(NamedTuple):
    item: int
    text: str
    span: Span


def _convert_code_units(text: str, span: Span, encoding: str, unit_bytes: int) -> Span:
    """Convert `span` from the code units of `encoding` to code points."""
    data = text.encode(encoding, "replace")
    start, end = (len(data[: unit_bytes * offset].decode(encoding, "replace")) for offset in span)
    return start, end


def _convert_token_indices(text: str, span: Span) -> Span:
    """Convert `span` from indices of the words of `text`, with the end included or not, or return an invalid span."""
    words = list(re.finditer(r"\S+", text))
    start, end = span
    if start >= len(words) or end > len(words):
        return -1, -1
    return words[start].start(), words[max(start, end - 1)].end()


OFFSET_CONVENTIONS: dict[str, Callable[[str, Span], Span]] = {
    "The offsets seem to count UTF-16 units, in which an emoji takes two": lambda text, span: _convert_code_units(
        text, span, "utf-16-le", 2
    ),
    "The offsets seem to count UTF-8 bytes": lambda text, span: _convert_code_units(text, span, "utf-8", 1),
    "The end offsets seem to be inclusive, but must be exclusive": lambda _, span: (span[0], span[1] + 1),
    "The offsets seem to count from 1": lambda _, span: (span[0] - 1, span[1] - 1),
    "The offsets seem to count from 1, with an inclusive end": lambda _, span: (span[0] - 1, span[1]),
    "The chunks seem to include the space before them": lambda text, span: (
        span[0] + text.startswith(" ", span[0]),
        span[1],
    ),
    "The second numbers seem to be lengths, not end offsets": lambda _, span: (span[0], span[0] + span[1]),
    "The offsets seem to count tokens, not characters": _convert_token_indices,
}
"""Each converts a span to code points with an exclusive end. Of those that fit equally well, the first is named."""


def describe_offset_convention(chunks: ChunkArray, input: Input, line_numbers: Sequence[int]) -> str:
    """Return a warning if `chunks` cut through words, and either another convention explains it or most of them do."""
    sample = _sample_chunks(chunks, input)
    misaligned = [chunk for chunk in sample if not _is_aligned(chunk.text, chunk.span)]
    if not misaligned:
        return ""
    explanation = ""
    explained: list[SampledChunk] = []
    for description, convert_span in OFFSET_CONVENTIONS.items():
        repaired = _find_repaired_chunks(sample, convert_span)
        if len(repaired) > len(explained):
            explanation = f" {description}."
            explained = repaired
    if not explained and 2 * len(misaligned) <= len(sample):
        return ""
    item, text, (start, end) = (explained or misaligned)[0]
    example = f"on line {line_numbers[item]}, [{start}, {end}] is {quote_text(text[start:end])}"
    return f"Chunks start or end inside words, or at a space: {example}.{explanation} {OFFSET_HINT}"


def describe_ignored_key(data: bytes) -> str:
    """Return a warning if one of the first records has chunks or tags under an unknown key. The records are valid."""
    lines = (line for line in io.BytesIO(data) if not line.isspace())
    for line in islice(lines, MAX_EXAMINED_RECORDS):
        for key, value in from_json(line).items():
            if key not in EXPECTED_VALUES and _resembles_chunks(value):
                return f'The key {quote_text(key)} seems to hold chunks, but is ignored. Put the answer in "chunks".'
    return ""


def _sample_chunks(chunks: ChunkArray, input: Input) -> list[SampledChunk]:
    sampled_chunks = chunks[sample_rows(len(chunks))]
    sample = []
    character_count = 0
    for item, (start, end, _) in zip(sampled_chunks.items.tolist(), sampled_chunks.to_list(), strict=True):
        text = input.get_text(item)
        sample.append(SampledChunk(item, text, (start, end)))
        character_count += len(text)
        if character_count > MAX_EXAMINED_CHARACTERS:
            break
    return sample


def _is_aligned(text: str, span: Span) -> bool:
    """Return whether `span` is a non-empty part of `text` that cuts no word and has no whitespace at its edges."""
    start, end = span
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return False
    return not INSIDE_WORD.match(text, start) and not INSIDE_WORD.match(text, end)


def _find_repaired_chunks(sample: list[SampledChunk], convert_span: Callable[[str, Span], Span]) -> list[SampledChunk]:
    """Return the misaligned chunks that `convert_span` aligns, if it fits most of the chunks that it changes."""
    changed_count = 0
    aligned_count = 0
    repaired = []
    for chunk in sample:
        span = convert_span(chunk.text, chunk.span)
        if span == chunk.span:
            continue
        changed_count += 1
        if _is_aligned(chunk.text, span):
            aligned_count += 1
            if not _is_aligned(chunk.text, chunk.span):
                repaired.append(chunk)
    is_consistent = aligned_count >= 0.9 * changed_count and 2 * len(repaired) >= changed_count
    return repaired if is_consistent else []


def _resembles_chunks(value: Any) -> bool:
    """Return whether a JSON value is a list of tags with some chunk, or a list of labelled spans."""
    if not isinstance(value, list) or not value:
        return False
    match value[0]:
        case [int(), int(), str(), *_]:
            return True
        case {"start": int(), "end": int(), **attributes}:
            return not attributes.keys().isdisjoint(["type", "label", "entity", "entity_group"])
    return all(isinstance(tag, str) and is_tag(tag) for tag in value) and set(value) != {OUTSIDE}
