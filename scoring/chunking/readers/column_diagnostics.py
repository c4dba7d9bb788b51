"""Diagnostics for a CoNLL file whose tokens or tags may be in other columns than those that are read."""

import numpy as np

from scoring.chunking.options import LAST_COLUMN, ChunkingOptions
from scoring.chunking.readers.columns import MAX_EXAMINED_COLUMNS, ColumnFile, is_tag_column
from scoring.chunking.readers.inputs import Input, TokenInput
from scoring.chunking.tags import OUTSIDE
from scoring.errors import format_examples
from scoring.text.diagnostics import find_answer_columns, sample_rows, sample_texts
from scoring.text.ranges import ByteRanges

MAX_EXAMINED_TOKENS = 200
PHRASE_TYPES = {"ADJP", "ADVP", "CONJP", "INTJ", "LST", "NC", "NP", "PC", "PP", "PRT", "SBAR", "UCP", "VC", "VP"}
"""The phrase chunks that CoNLL-2003 and its successors have as a feature column, before the entity tags."""


def check_columns(file: ColumnFile, input: Input, options: ChunkingOptions, has_chunks: bool) -> list[str]:
    """Return a warning if `file` has token numbers for tokens, or tags in a column that is not scored.

    A `tag_column` that the options choose settles the second question, unless that column holds no chunk.
    """
    sentences = [describe_token_numbers(file)]
    # A file that is too narrow for the options is read in the default way.
    option_applies = file.layout.tag_column in (options.tag_column - 1, options.tag_column + file.layout.width)
    is_chosen = option_applies and options.tag_column != LAST_COLUMN
    if not (is_chosen and has_chunks):
        sentences.append(describe_ignored_tags(file, input))
    warning = " ".join(filter(None, sentences))
    return [warning] if warning else []


def validate_gold_columns(gold: ColumnFile, options: ChunkingOptions) -> None:
    """Reject gold for which the default columns are evidently wrong, as for GermEval's nested entities."""
    if options.tag_column != LAST_COLUMN:
        return
    token_numbers = describe_token_numbers(gold)
    ignored_tags = describe_ignored_tags(gold, None) if token_numbers else ""
    if ignored_tags:
        raise gold.build_error(f"its columns are ambiguous. {token_numbers} {ignored_tags}", 0)


def validate_input_has_no_tags(input_file: ColumnFile, gold_tags: ByteRanges) -> None:
    """Reject an input that has gold's tags, as participants download it. Feature columns of tags are allowed."""
    for column in range(input_file.layout.width):
        if not input_file.get_column(column).differs_from(gold_tags).any():
            message = f"column {column + 1} has gold's tags, but the input must hold no answers. Remove it."
            raise input_file.build_error(message, 0)


def describe_token_numbers(file: ColumnFile) -> str:
    """Say so if the token column counts the tokens of each sentence, and the next column may hold the tokens."""
    if file.tokens is None or file.layout.width < 3:
        return ""
    tokens = file.tokens[:MAX_EXAMINED_TOKENS].to_list()
    indices = np.arange(len(tokens))
    sentences = np.searchsorted(file.sentence_offsets, indices, side="right") - 1
    positions = indices - file.sentence_offsets[sentences]
    for numbers in (positions + 1, positions, indices + 1, indices):
        if len(tokens) > 1 and tokens == list(map(str, numbers)):
            return (
                f"Column {file.layout.token_column + 1} holds token numbers, not tokens: set the option token_column."
            )
    return ""


def describe_ignored_tags(file: ColumnFile, input: Input | None) -> str:
    """Name the columns that hold other tags than the scored column, except the features that `input` provides."""
    layout = file.layout
    first_column = max(0, layout.width - MAX_EXAMINED_COLUMNS)
    columns = set(range(first_column, layout.width)) - {layout.token_column, layout.tag_column}
    if not columns:
        return ""
    # Counted from the end, the columns after the token's are unaffected by tokens with spaces.
    relative_columns = [column - layout.width if column > layout.token_column else column for column in sorted(columns)]
    tag_columns = find_answer_columns(layout.table, layout.token_lines, relative_columns, _has_tags)
    ignored_columns = [column % layout.width for column in tag_columns]
    numbers = [column + 1 for column in ignored_columns if not _is_feature_column(file, column, input)]
    if not numbers:
        return ""
    subject = (
        f"Column {numbers[0]} holds" if len(numbers) == 1 else f"Columns {format_examples(numbers, len(numbers))} hold"
    )
    return (
        f"{subject} tags too, but only column {layout.tag_column + 1} is scored. "
        "Remove the other tags, or set the option tag_column."
    )


def _has_tags(fields: list[str]) -> bool:
    return is_tag_column([field.strip() for field in fields])


def _is_feature_column(file: ColumnFile, column: int, input: Input | None) -> bool:
    """Return whether a column of tags cannot be the answer: it repeats the scored one or the input, or has phrases."""
    tags = file.get_column(column)
    if not tags.differs_from(file.tags).any():
        return True
    input_file = input.file if isinstance(input, TokenInput) else None
    if input_file and column < input_file.layout.width:
        input_column = input_file.get_column(column)
        if len(input_column) == len(tags) and not input_column.differs_from(tags).any():
            return True
    sampled_rows = sample_rows(len(tags))
    return _has_phrase_types(tags[sampled_rows]) and not _has_phrase_types(file.tags[sampled_rows])


def _has_phrase_types(tags: ByteRanges) -> bool:
    type_names = {tag[2:] for tag in sample_texts(tags) if tag != OUTSIDE}
    return bool(type_names) and type_names <= PHRASE_TYPES
