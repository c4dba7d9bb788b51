"""Gold: a word and its correct segmentations on each line."""

from dataclasses import dataclass

import numpy as np

from scoring.errors import quote_text
from scoring.files import Source
from scoring.segmentation import kernels
from scoring.segmentation.diagnostics import describe_gold_convention
from scoring.segmentation.metrics import count_boundaries
from scoring.segmentation.normalization import normalize_segmentations
from scoring.segmentation.word_list import split_word_lines
from scoring.text.diagnostics import describe_file_format
from scoring.text.interning import EMPTY, InternTable, find_first_rows
from scoring.text.ragged import gather_indices
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import split_words


@dataclass(frozen=True)
class GoldWords:
    """The segmentations of word i are `alternatives[offsets[i] : offsets[i + 1]]`."""

    words: ByteRanges
    alternatives: ByteRanges
    offsets: Array

    def take_rows(self, rows: Array) -> GoldWords:
        indices, offsets = gather_indices(self.offsets, rows)
        return GoldWords(self.words[rows], self.alternatives[indices], offsets)

    def format_line(self, row: int) -> str:
        indices = range(self.offsets[row], self.offsets[row + 1])
        alternatives = [" ".join(split_words(self.alternatives.get_text(index))) for index in indices]
        return f"{self.words.get_text(row)}\t{', '.join(alternatives)}\n"

    def match_segmentations(self, segmentations: ByteRanges) -> tuple[Array, Array]:
        """Return, for each word, the alternative that fits its segmentation best, and the counts against that one."""
        word_rows = np.repeat(np.arange(len(self.words)), np.diff(self.offsets))
        counts = count_boundaries(self.alternatives, segmentations[word_rows])
        chosen = np.empty(len(self.words), np.int64)
        kernels.choose_alternatives(counts, self.offsets, chosen)
        return chosen, counts.take(chosen, axis=1)


def read_gold(source: Source) -> GoldWords:
    """Return each word once, in the file's order."""
    data = normalize_segmentations(source.decode(), has_columns=True).encode()
    lines = split_word_lines(source, data)
    words = ByteRanges(data, lines.starts.copy(), lines.sizes.copy())
    capacity = len(lines) + data.count(b",")
    alternatives = ByteRanges(data, np.zeros(capacity, np.int32), np.zeros(capacity, np.int32))
    offsets = np.zeros(len(lines) + 1, np.int64)
    invalid_row = kernels.split_gold_lines(*words.arrays, offsets, alternatives.starts, alternatives.sizes)
    if invalid_row != kernels.NO_INVALID_LINE:
        raise source.refuse(_describe_invalid_line(lines.get_text(invalid_row), data), invalid_row + 1)

    gold = GoldWords(words, alternatives, offsets)
    ids = InternTable(capacity=len(words)).add(words)
    first_rows = find_first_rows(ids)
    if not len(first_rows):
        raise source.refuse("is empty. Gold has a word, a TAB and its segmentation on each line.")
    is_repeat = ids != EMPTY
    is_repeat[first_rows] = False
    for row in np.flatnonzero(is_repeat).tolist():
        first_row = int(first_rows[ids[row] - 1])
        if gold.format_line(row) != gold.format_line(first_row):
            problem = f"{quote_text(words.get_text(row))} has other segmentations on line {first_row + 1}."
            raise source.refuse(f"{problem} Put all of them on one line, separated by ', '.", row + 1)
    return gold.take_rows(first_rows)


def _describe_invalid_line(line: str, data: bytes) -> str:
    word, tab, segmentations = line.strip(" \t").partition("\t")
    if not tab:
        problem = f"expected a word, a TAB and its segmentations, but found {quote_text(line)}."
        return f"{problem} {describe_file_format(data)}".rstrip()
    if len(split_words(word)) > 1:
        return f"the word {quote_text(word)} holds a space, which would be a boundary. Remove the space, or the line."
    sentences = [
        f"{quote_text(segmentations)} does not spell {quote_text(word)}.",
        describe_gold_convention(word.strip(" "), segmentations),
        "Each segmentation must be the word itself with a space at each boundary.",
        "Alternatives are separated by ', '.",
    ]
    return " ".join(filter(None, sentences))
