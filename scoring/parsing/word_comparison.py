"""A system's words against the input's. Participants read these messages, so they never depend on gold's trees."""

import numpy as np

from scoring.concurrency import map_concurrently
from scoring.errors import format_count, format_examples
from scoring.files import Source
from scoring.parsing.kernels import count_equivalent
from scoring.parsing.scanner import SYNTAX_ERRORS
from scoring.parsing.trees import Trees, iterate_block_rows
from scoring.parsing.vocabulary import LEXICAL, SymbolTable
from scoring.text.alignment import Alignment
from scoring.text.ragged import RaggedArray
from scoring.text.ranges import Array


class WordComparison:
    """The trees of a file beside the sentences that the input requires, as far as both go."""

    def __init__(self, sentences: Trees, trees: Trees) -> None:
        self.sentences = sentences
        self.trees = trees
        row_count = min(sentences.required_count, len(trees))
        self.is_answered = trees.word_counts[:row_count] > 0
        self.is_malformed = trees.errors[:row_count] > 0
        self.is_missing = ~self.is_answered & ~self.is_malformed & (sentences.word_counts[:row_count] > 0)
        self.has_same_words = np.zeros(row_count, np.bool_)
        self.differing_counts = np.zeros(row_count, np.int32)
        """How many words differ, position by position, with or without punctuation: whichever is fewer."""
        for _ in map_concurrently(self._compare_rows, iterate_block_rows(row_count)):
            pass

    def _compare_rows(self, rows: slice) -> None:
        table = self.trees.vocabulary.words
        expected = self.sentences.unpack_words(rows)
        found = self.trees.unpack_words(rows)
        counts = _count_differing_words(expected, found, table)
        self.has_same_words[rows] = counts == 0
        counts *= self.is_answered[rows]
        if counts.any():
            expected = _remove_punctuation(expected, table)
            found = _remove_punctuation(found, table)
            self.differing_counts[rows] = np.minimum(counts, _count_differing_words(expected, found, table))

    def build_alignment(self, source: Source, found_count: int) -> Alignment:
        """Return the alignment check of `source`, which has `found_count` sentences."""
        return Alignment(
            source=source,
            found_count=found_count,
            expected_sizes=self.sentences.word_counts[: self.sentences.required_count],
            differing_counts=self.differing_counts,
            get_found_words=self.trees.get_words,
            get_expected_words=self.sentences.get_words,
            get_line_number=self.trees.line_numbers.item,
        )

    def describe_letter_case(self) -> str:
        """Say so if the first tree with other words than the input's differs in letter case alone."""
        rows = np.flatnonzero(self.differing_counts)
        if not rows.size:
            return ""
        found = " ".join(self.trees.get_words(rows[0]))
        expected = " ".join(self.sentences.get_words(rows[0]))
        return "Letter case matters: keep the input's." if found.casefold() == expected.casefold() else ""

    def get_warnings(self, alignment: Alignment) -> list[str]:
        warnings = []
        missing_rows = np.flatnonzero(self.is_missing)
        if missing_rows.size:
            warnings.append(
                f"No parse for {self._format_locations(missing_rows)}. All their gold brackets count as missed."
            )
        for error, cause in SYNTAX_ERRORS.items():
            malformed_rows = np.flatnonzero(self.trees.errors == error)
            if malformed_rows.size:
                location = self._format_locations(malformed_rows)
                warnings.append(f"A malformed tree, which counts as no parse, for {location}: {cause}.")
        differing_rows = np.flatnonzero(self.is_answered & ~self.has_same_words)
        if differing_rows.size:
            sentences = [
                f"Other words than the input's for {self._format_locations(differing_rows)}.",
                f"First, {alignment.describe_difference(int(differing_rows[0]))}.",
                self.describe_letter_case(),
                "Such a tree counts as no parse unless it differs only in words that are deleted for scoring, such as",
                "punctuation.",
            ]
            warnings.append(" ".join(filter(None, sentences)))
        if alignment.misaligned_row is not None:
            line_number = self.trees.line_numbers[alignment.misaligned_row]
            warnings.append(
                f"The lines seem to be misaligned from line {line_number}: they hold other sentences' trees."
            )
        return warnings

    def _format_locations(self, rows: Array) -> str:
        """Return, for example, "2 sentences (lines 1, 3)"."""
        line_numbers = format_examples(self.trees.line_numbers[rows[:5]].tolist(), len(rows))
        noun = "lines" if len(rows) > 1 else "line"
        return f"{format_count(len(rows), 'sentence')} ({noun} {line_numbers})"


def _count_differing_words(expected: RaggedArray, found: RaggedArray, table: SymbolTable) -> Array:
    """Count the positions at which each sentence's words differ, up to the end of the longer side."""
    equivalent_counts = count_equivalent(
        expected.values, expected.offsets, found.values, found.offsets, table.equivalences
    )
    return np.maximum(np.diff(expected.offsets), np.diff(found.offsets)) - equivalent_counts


def _remove_punctuation(words: RaggedArray, table: SymbolTable) -> RaggedArray:
    """Return the lexical words alone, whatever their tags."""
    is_lexical = table.flags.take(words.values) & LEXICAL > 0
    lexical_counts = np.append(np.int32(0), is_lexical.cumsum(dtype=np.int32))
    return RaggedArray(words.values[is_lexical], lexical_counts[words.offsets])
