"""Checks that the second column holds morphemes in the task's notation. They see one file, and never compare two."""

import re

import numpy as np

from scoring.errors import format_line_numbers, quote_text
from scoring.files import Source
from scoring.morphemes.columns import Columns
from scoring.text import diagnostics
from scoring.text.diagnostics import Convention, build_separator_convention
from scoring.text.ranges import SPACE, Array, ByteRanges, iterate_blocks
from scoring.text.splitting import BLOCK_BYTES

BAR = ord("|")
AT_SIGN = ord("@")
SAMPLE_LINES = 250
"""Fewer than usual: a good system's whole file is scored in the time of a few thousand lines in Python."""
CONVENTIONS = (
    *(convention for convention in diagnostics.COMMON_CONVENTIONS if convention is not diagnostics.BPE_PREFIX),
    Convention("'@@' has no space before it", r"@@(?<=[^\s@]@@)(?=\S)"),
    *map(build_separator_convention, "-_/·=~*,;:.>"),
)
BOUNDARY = re.compile(r" @@|[ |+]")


def validate_column_order(source: Source, columns: Columns) -> None:
    """Reject a file that has the morphemes first. Gold's first column may become the public input."""
    rows = diagnostics.sample_rows(len(columns), SAMPLE_LINES)
    if b" @@" in columns.morphemes[rows].join_lines():
        return
    for row, item in zip(rows.tolist(), columns.items[rows].to_list(), strict=True):
        if " @@" in item:
            problem = f"the first column holds morphemes, {quote_text(item)}. Put the word or sentence first."
            raise source.refuse(problem, columns.get_line_number(row))


def validate_extra_columns(source: Source, columns: Columns) -> None:
    """Reject a file in which a column after the second holds morphemes too, since it may be the one to score."""
    rows = np.flatnonzero(columns.lines.ends > columns.morphemes.ends)
    rows = rows[diagnostics.sample_rows(len(rows), SAMPLE_LINES)]
    for row, line in zip(rows.tolist(), columns.lines[rows].to_list(), strict=True):
        fields = line.split("\t")
        filled_columns = [column for column, field in enumerate(fields) if field.strip()]
        if len(filled_columns) < 3:
            continue
        item, morphemes, *extra_fields = (fields[column] for column in filled_columns)
        for column, field in zip(filled_columns[2:], extra_fields, strict=True):
            if field != morphemes and _holds_morphemes(field, item):
                problem = f"column {column + 1} also holds morphemes, {quote_text(field)}, but only column 2 is scored."
                raise source.refuse(
                    f"{problem} Keep one column of morphemes, as the second.", columns.get_line_number(row)
                )
        if morphemes + "".join(extra_fields) == item:
            problem = f"TABs separate the morphemes of {quote_text(item)}, but only column 2 is scored."
            raise source.refuse(f"{problem} Join morphemes by ' @@'.", columns.get_line_number(row))


def describe_notation(columns: Columns) -> list[str]:
    """Return warnings about marks and spaces that are scored as morphemes, or as parts of them."""
    warnings = []
    rows = diagnostics.sample_rows(len(columns), SAMPLE_LINES)
    morpheme_sample = diagnostics.sample_texts(columns.morphemes[rows])
    item_sample = diagnostics.sample_texts(columns.items[rows])
    if description := diagnostics.describe_convention(morpheme_sample, item_sample, CONVENTIONS):
        warnings.append(f"{description} Such marks are scored as text. Join morphemes by ' @@', as in 'walk @@ed'.")
    empty_rows = find_empty_morphemes(columns.morphemes)
    if len(empty_rows):
        example = quote_text(columns.morphemes.get_text(empty_rows[0]))
        location = format_line_numbers(columns.line_numbers[empty_rows].tolist())
        warnings.append(
            f"An empty morpheme on {location}, as in {example}. A space or ' @@' that is doubled, or at either end, "
            "adds one, and it is scored like any other."
        )
    return warnings


def find_empty_morphemes(morphemes: ByteRanges) -> Array:
    """Return the rows that have a boundary at either end, or two in a row. Rows must be in the order of the buffer."""
    buffer = morphemes.buffer
    # Candidates are found by pairs of bytes, and at the end of the text. The exact test runs on their rows alone.
    positions = [np.array([len(buffer)])]
    for block in iterate_blocks(len(buffer), BLOCK_BYTES):
        block_bytes = buffer[block.start : block.stop + 1]
        is_separator = (block_bytes <= SPACE) | (block_bytes == BAR)
        may_end_separator = is_separator | (block_bytes == AT_SIGN)
        positions.append(np.flatnonzero(may_end_separator[:-1] & is_separator[1:]) + block.start + 1)
    filled_rows = np.flatnonzero(morphemes.sizes)
    indices = np.searchsorted(morphemes.starts[filled_rows], np.concatenate(positions), "right") - 1
    rows = filled_rows[np.unique(indices[indices >= 0])]
    texts = morphemes[rows].to_list()
    return rows[np.array(["" in re.split(r" @@|[ |]", text) for text in texts], bool)]


def _holds_morphemes(field: str, item: str) -> bool:
    """Return whether `field` has the task's mark, or spells `item` with boundaries."""
    if field.startswith("@@") or " @@" in field:
        return "@@" not in item
    return field.strip() != item.strip() and BOUNDARY.sub("", field) == BOUNDARY.sub("", item)
