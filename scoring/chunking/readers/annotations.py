"""Reading a system's file or gold, and checking it against the input."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched

import numpy as np

from scoring.chunking.chunks import MAX_TYPES, ChunkArray
from scoring.chunking.options import DEFAULT_MAX_DIFFERING, EVALUATION_METRICS, ChunkingOptions
from scoring.chunking.predictions import Predictions
from scoring.chunking.readers.alignment import align_tags, align_tokens
from scoring.chunking.readers.column_diagnostics import check_columns, validate_gold_columns, validate_input_has_no_tags
from scoring.chunking.readers.columns import ColumnFile, TokenSequence
from scoring.chunking.readers.inputs import (
    Input,
    TextInput,
    TokenInput,
    convert_token_offsets,
    normalize_text,
    read_input,
)
from scoring.chunking.readers.json_lines import Record, is_json_lines, read_records
from scoring.chunking.readers.record_diagnostics import describe_ignored_key, describe_offset_convention
from scoring.chunking.readers.tag_lists import TagLists, TagListSource
from scoring.chunking.tags import TagSequence, decode_tags
from scoring.errors import Refused, format_count, format_line_numbers, quote_text
from scoring.files import Source

BATCH_RECORDS = 128
"""The number of records that exist as Python objects at one time."""
ORDER_HINT = "Give one record for each sentence of the input, in order."


@dataclass(frozen=True)
class Annotation:
    """The chunks of a system's file or of gold."""

    input: Input
    predictions: Predictions
    """In token offsets if there is a `sequence`, and else in character offsets."""
    warnings: list[str]
    sequence: TokenSequence | None = None

    @cached_property
    def character_predictions(self) -> Predictions:
        if self.sequence is None:
            return self.predictions
        return replace(self.predictions, first_best=self.to_character_offsets(self.predictions.first_best))

    def to_character_offsets(self, chunks: ChunkArray) -> ChunkArray:
        """Convert `chunks` from token offsets. A token that differs from the input's has the location of that one."""
        assert self.sequence is not None
        tokenized = self.input if isinstance(self.input, TokenInput) else TokenInput(self.sequence, is_implied=True)
        return convert_token_offsets(chunks, tokenized.get_words, self.input.get_text)


def read_system_output(source: Source, input: Input, options: ChunkingOptions) -> Annotation:
    content = _read_content(source, options)
    if isinstance(content, TokenSequence):
        annotation = _read_tags(content, input, options, is_gold=False)
    else:
        annotation = _read_json_lines(source, content, input, options, is_gold=False)
    key = options.ranked_evaluation
    if not annotation.predictions.is_present[key].any():
        warning = f'Systems rank by {options.rank_by}, which needs JSON Lines with "{key}". This file has none.'
        annotation.warnings.append(warning)
    return annotation


def read_gold(source: Source, input_source: Source | None, options: ChunkingOptions) -> Annotation:
    """Read gold and the input. Without `input_source`, the input is gold's tokens or texts."""
    input = None if input_source is None else read_input(input_source, options)
    content = _read_content(source, options)
    if not isinstance(content, TokenSequence):
        input = input or TextInput(source, content, is_implied=True)
        return _read_json_lines(source, content, input, options, is_gold=True)
    if isinstance(content, ColumnFile):
        validate_gold_columns(content, options)
    # A track that is strict with participants may still have a few differing tokens between its input and gold.
    max_differing = max(DEFAULT_MAX_DIFFERING, options.max_differing)
    gold_options = options.model_copy(update={"max_differing": max_differing})
    gold = _read_tags(content, input or TokenInput(content, is_implied=True), gold_options, is_gold=True)
    if isinstance(input, TokenInput) and input.file and len(gold.predictions.first_best):
        validate_input_has_no_tags(input.file, content.tags)
    return gold


def _read_content(source: Source, options: ChunkingOptions) -> TokenSequence | bytes:
    """Return the tags of `source`, or its UTF-8 text if it is JSON Lines."""
    if isinstance(source, TagListSource):
        return TagLists(source)
    data = source.to_utf8()
    return data if is_json_lines(data) else ColumnFile(source, data, options, is_tagged=True)


def _read_tags(sequence: TokenSequence, input: Input, options: ChunkingOptions, is_gold: bool) -> Annotation:
    tags = TagSequence.from_column(sequence.tags, sequence.build_error)
    chunks, ill_formed_indices = decode_tags(
        tags, sequence.sentence_offsets, sequence.build_error, options.scheme, options.strict
    )
    warnings = []
    if isinstance(sequence, ColumnFile) and sequence.tokens is not None:
        warnings += check_columns(sequence, input, options, has_chunks=len(chunks) > 0)
        is_alignable, alignment_warnings = align_tokens(sequence, input, options.max_differing, is_gold)
        warnings += alignment_warnings
        if not is_alignable.all():
            chunks = chunks[is_alignable[chunks.items]]
    else:
        align_tags(sequence, input)

    if len(ill_formed_indices):
        count = format_count(len(ill_formed_indices), "ill-formed tag")
        rule = "A chunk with such a tag is dropped" if options.strict else "Such tags are read by conlleval's rule"
        warning = f"{count} ({sequence.format_locations(ill_formed_indices)}). {rule}."
        if options.scheme == "any":
            warning += " In IOB1 a chunk may open with I-: set the option scheme to say so."
        warnings.append(warning)
    return Annotation(input, Predictions.from_first_best(chunks, len(input)), warnings, sequence)


def _read_json_lines(source: Source, data: bytes, input: Input, options: ChunkingOptions, is_gold: bool) -> Annotation:
    line_numbers = array("l")
    keys: set[str] = set()
    parts = []

    def build_error(message: str, index_in_batch: int) -> Refused:
        return source.refuse(message, batch_line_numbers[index_in_batch])

    for batch in batched(_pair_records(source, data, input, is_gold), BATCH_RECORDS, strict=False):
        batch_line_numbers, text_lengths, records = zip(*batch, strict=True)
        line_numbers.extend(batch_line_numbers)
        keys.update(*records)
        parts.append(Predictions.from_records(records, np.array(text_lengths), options, build_error))
    ignored_key_warning = describe_ignored_key(data)
    if keys.isdisjoint(EVALUATION_METRICS):
        message = f'no line has "chunks", "nbest" or "confidence". Give at least one of them. {ignored_key_warning}'
        raise source.refuse(message.rstrip(), line_numbers[0])
    predictions = Predictions.concatenate(parts)
    if len(predictions.first_best.type_names) > MAX_TYPES:
        raise source.refuse(f"has more than the limit of {MAX_TYPES:,} types of chunk.")

    warnings = [ignored_key_warning, describe_offset_convention(predictions.main_chunks, input, line_numbers)]
    for key, is_present in predictions.is_present.items():
        if is_present.any() and not is_present.all():
            lines = format_line_numbers(np.array(line_numbers)[~is_present].tolist())
            warnings.append(f'No "{key}" on {lines}. Each counts as an empty list.')
    return Annotation(input, predictions, list(filter(None, warnings)))


def _pair_records(source: Source, data: bytes, input: Input, is_gold: bool) -> Iterator[tuple[int, int, Record]]:
    """Yield for each sentence of `input` the line number of its record, the length of its text, and the record."""
    sentence_count = len(input)
    row = 0
    line_number = None
    for line_number, record in read_records(source, data):
        if row == sentence_count:
            message = f"the input has only {format_count(row, 'sentence')}. The surplus starts here. {ORDER_HINT}"
            raise source.refuse(message, line_number)
        text = input.get_text(row)
        for key, expected in (("id", input.ids[row]), ("text", text)):
            found = record.get(key)
            if found is not None and expected is not None and str(found) != str(expected):
                raise source.refuse(_describe_mismatch(key, str(found), str(expected)), line_number)
        if is_gold and record.get("chunks") is None:
            raise source.refuse('has no "chunks". Write [] for a sentence that has none.', line_number)
        yield line_number, len(text), record
        row += 1
    if row < sentence_count:
        message = f"the file has {format_count(row, 'sentence')}, but the input has {sentence_count:,}. It ends here."
        raise source.refuse(f"{message} {ORDER_HINT}", line_number)


def _describe_mismatch(key: str, found: str, expected: str) -> str:
    message = f'the "{key}" is {quote_text(found)} where the input has {quote_text(expected)}'
    if normalize_text(found) == normalize_text(expected):
        message += ", with its accents in another Unicode form"
    return f"{message}. Keep the input's order, and copy it exactly or leave it out."
