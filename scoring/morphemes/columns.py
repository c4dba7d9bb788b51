"""A file's lines as columns: the item, its morphemes and its category."""

from dataclasses import dataclass

import numpy as np

from scoring.files import Source
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import Delimiter, FieldTable, split_fields, validate_line_sizes

MAX_LINES = 5_000_000
MAX_LINE_BYTES = 20_000
MAX_COLUMNS = 100
LINE_HINT = "Write one word or sentence per line."


@dataclass(frozen=True)
class Columns:
    """A row for each line. A column that a line lacks is empty there.

    They stay bytes, since most of a system's lines only need comparing with the input's and gold's.
    """

    items: ByteRanges
    morphemes: ByteRanges
    categories: ByteRanges
    lines: ByteRanges
    line_numbers: Array

    def __len__(self) -> int:
        return len(self.lines)

    def remove_blank_lines(self) -> Columns:
        rows = np.flatnonzero(self.lines.strip_blanks().sizes)
        return Columns(
            self.items[rows], self.morphemes[rows], self.categories[rows], self.lines[rows], self.line_numbers[rows]
        )

    def get_line_number(self, row: int) -> int:
        return int(self.line_numbers[row])


def read_columns(source: Source) -> Columns:
    data = _remove_final_blank_lines(source.to_normalized_utf8())
    if not data:
        raise source.refuse(f"is empty. {LINE_HINT}")
    table = split_fields(data, Delimiter.TAB, source.name, MAX_LINES, max_mean_width=MAX_COLUMNS)
    lines = table.get_span(0, -1)
    validate_line_sizes(source, lines, MAX_LINE_BYTES, LINE_HINT)
    items, morphemes, categories = (table.get_column(column) for column in range(3))
    if table.widths.max() > 2 and not table.fields.sizes.all():
        unpadded_table = split_fields(data, Delimiter.TAB_RUNS)
        rows = _find_padded_lines(table, unpadded_table)
        for column, fields in enumerate((items, morphemes, categories)):
            unpadded_fields = unpadded_table.get_column(column, rows)
            fields.starts[rows] = unpadded_fields.starts
            fields.sizes[rows] = unpadded_fields.sizes
    return Columns(items, morphemes, categories, lines, np.arange(1, len(lines) + 1))


def _remove_final_blank_lines(data: bytes) -> bytes:
    """Remove the blank lines at the end, but not the spaces that end the last line, since those count."""
    text_end = len(data.rstrip(b" \t\n"))
    if not text_end:
        return b""
    line_end = data.find(b"\n", text_end)
    return data if line_end < 0 else data[: line_end + 1]


def _find_padded_lines(table: FieldTable, unpadded_table: FieldTable) -> Array:
    """Return the lines on which a run of TABs is padding: they have the usual columns without their empty ones."""
    usual_width = max(2, np.median(unpadded_table.widths))
    return np.flatnonzero((unpadded_table.widths < table.widths) & (unpadded_table.widths >= usual_width))
