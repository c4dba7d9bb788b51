"""The acoustic model's units, and how each letter is spelled in them."""

import io
from collections.abc import Sequence

import numpy as np

from scoring.errors import quote_text
from scoring.files import Source
from scoring.speech.readers import BLANK_UNIT, BOUNDARY_UNIT, read_spelling_table, read_units
from scoring.text.ragged import RaggedArray
from scoring.text.splitting import split_words


class Alphabet:
    """Spells letters by `spelling_table`. Without one, a letter is the unit that has its name."""

    def __init__(self, units: Source, spelling_table: Source | None) -> None:
        columns = read_units(units)
        self.unit_count = len(columns)
        self.blank_column = columns[BLANK_UNIT]
        self.boundary_column = columns[BOUNDARY_UNIT]
        if spelling_table is None:
            spellings = {unit: [unit] for unit in columns if len(unit) == 1}
            self._hint = f"Add it to {units.name}, remove it here, or spell the letters with the option 'spelling'."
        else:
            phonemes = columns.keys() - {BLANK_UNIT, BOUNDARY_UNIT}
            spellings = read_spelling_table(spelling_table, phonemes, units.name)
            self._hint = f"Give it a line in {spelling_table.name}, with no phoneme if it is silent."
        self._spellings = dict(sorted(spellings.items()))
        self._code_points = np.array([ord(letter) for letter in self._spellings], np.uint32)
        column_lists = [[columns[unit] for unit in spelling] for spelling in self._spellings.values()]
        self._columns_by_letter = RaggedArray.from_rows(column_lists)
        self.silent_letters = "".join(letter for letter, spelling in self._spellings.items() if not spelling)

    def validate_letters(self, text: str, source: Source) -> None:
        """Reject `source` if `text`, which holds its words, has a letter with no spelling."""
        unknown_letters = set(text) - self._spellings.keys() - set(" \t\n")
        if unknown_letters:
            letter = min(unknown_letters, key=text.index)
            word = next(word for word in split_words(text.replace("\n", " ")) if letter in word)
            message = f"the letter {quote_text(letter)} has no unit. {self._hint}"
            raise source.refuse(message, _find_line_number(source, word))

    def encode_morphs(self, morphs: Sequence[str]) -> RaggedArray:
        """Return the columns of each morph's units."""
        code_points = np.frombuffer("".join(morphs).encode("utf-32-le"), "<u4")
        letter_indices = RaggedArray.from_sizes(np.searchsorted(self._code_points, code_points), map(len, morphs))
        return letter_indices.expand_values(self._columns_by_letter)

    def spell_text(self, text: str) -> list[str]:
        """Return the units of `text`, with BOUNDARY_UNIT for each space."""
        return [unit for letter in text for unit in self._spellings.get(letter, [BOUNDARY_UNIT])]


def _find_line_number(source: Source, word: str) -> int | None:
    """Return the first line that has `word`. A search for one letter might find it in an id or a count."""
    for line_number, line in enumerate(io.StringIO(source.text()), 1):
        if word in line and word in split_words(line.removesuffix("\n")):
            return line_number
    return None
