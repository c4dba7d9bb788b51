"""The input, and the files that must follow it line by line. Participants read these messages, so none sees gold."""

from dataclasses import dataclass

import numpy as np

from scoring.errors import format_line_numbers, quote_text
from scoring.files import Source
from scoring.morphemes.columns import Columns, read_columns
from scoring.morphemes.diagnostics import describe_notation, validate_column_order, validate_extra_columns
from scoring.text.alignment import Alignment, count_differing_words
from scoring.text.diagnostics import HEADER_ROW, build_unusable_file_error, describe_convention, sample_texts
from scoring.text.ranges import ByteRanges
from scoring.text.splitting import normalize_spacing

LAYOUT_HINT = "On each line write the word or sentence, a TAB, and its morphemes joined by ' @@'."


class InputItems:
    """The words or sentences to segment."""

    def __init__(self, source: Source, columns: Columns) -> None:
        self.texts = list(map(normalize_spacing, columns.items.to_list()))
        if "" in self.texts:
            line_number = columns.get_line_number(self.texts.index(""))
            raise source.refuse("has no word or sentence. Remove the line.", line_number)
        self._ranges = ByteRanges.from_strings(self.texts)
        self._word_counts = np.array([text.count(" ") + 1 for text in self.texts])

    def validate_alignment(self, source: Source, columns: Columns, max_differing: float) -> list[str]:
        """Reject a file whose items are not these, in this order. Return a warning if it only respells some."""
        items = columns.items
        shared_count = min(len(items), len(self.texts))
        rows = np.flatnonzero(items[:shared_count].differs_from(self._ranges[:shared_count]))
        differing_counts = np.zeros(shared_count, np.int64)
        for row, text in zip(rows.tolist(), items[rows].to_list(), strict=True):
            words = text.split()
            # In a file of the right length, a blank line answers nothing, which is no sign of another file.
            if words or len(items) != len(self.texts):
                differing_counts[row] = count_differing_words(words, self.texts[row].split())
        alignment = Alignment(
            source,
            found_count=len(items),
            expected_sizes=self._word_counts,
            differing_counts=differing_counts,
            get_found_words=lambda row: items.get_text(row).split(),
            get_expected_words=lambda row: self.texts[row].split(),
            get_line_number=columns.get_line_number,
            item_noun="line",
        )
        alignment.validate_item_count("Give one line for each line of the input, in order.")
        cause = describe_convention(sample_texts(items[rows]), sample_texts(self._ranges[rows]))
        hint = "Keep the input's order, and copy its lines unchanged into the first column."
        alignment.validate_words(max_differing, f"{cause} {hint}".lstrip())
        return alignment.get_warnings("Lines are paired by position all the same.")


@dataclass(frozen=True)
class Predictions:
    morphemes: ByteRanges
    """A row for each of the input's items."""
    feedback: list[str]


def read_input(source: Source) -> InputItems:
    columns = read_columns(source).remove_blank_lines()
    # Participants download the input, so gold must not pass for it.
    filled_rows = np.flatnonzero(columns.morphemes.strip_blanks().sizes)
    if len(filled_rows):
        problem = "has a second column, but the input must hold no answers. Keep only the first column."
        raise source.refuse(problem, columns.get_line_number(filled_rows[0]))
    return InputItems(source, columns)


def read_gold_columns(source: Source) -> Columns:
    columns = _read_answer_columns(source).remove_blank_lines()
    empty_rows = np.flatnonzero(columns.morphemes.sizes == 0)
    if len(empty_rows):
        row = int(empty_rows[0])
        problem = f"{quote_text(columns.items.get_text(row))} has no morphemes after a TAB."
        raise source.refuse(f"{problem} {LAYOUT_HINT}", columns.get_line_number(row))
    return columns


def read_predictions(source: Source, input_items: InputItems, max_differing: float) -> Predictions:
    columns = _read_answer_columns(source)
    # A blank line leaves an item unanswered, unless every item has a line without the blank ones.
    if len(columns) > len(input_items.texts):
        filled_columns = columns.remove_blank_lines()
        if len(filled_columns) >= len(input_items.texts):
            columns = filled_columns
    feedback = input_items.validate_alignment(source, columns, max_differing)
    if empty_lines := columns.line_numbers[columns.morphemes.sizes == 0].tolist():
        feedback.append(
            f"No morphemes after a TAB on {format_line_numbers(empty_lines)}. Each counts as one empty morpheme."
        )
    return Predictions(columns.morphemes, feedback + describe_notation(columns))


def _read_answer_columns(source: Source) -> Columns:
    """Read gold or a system's file, and reject it if its second column cannot be the morphemes."""
    columns = read_columns(source)
    first_line = columns.lines.get_text(0)
    if not columns.morphemes.sizes.any():
        problem = f"no line has morphemes after a TAB. This one is {quote_text(first_line)}."
        raise build_unusable_file_error(source, problem, LAYOUT_HINT, 1)
    if "\t" in first_line and HEADER_ROW.fullmatch(first_line):
        raise source.refuse(f"{quote_text(first_line)} is a header row. Remove it.", 1)
    validate_column_order(source, columns)
    validate_extra_columns(source, columns)
    return columns
