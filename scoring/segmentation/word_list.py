"""The words that a system must segment, and a table to find them by their spelling."""

from scoring.errors import quote_text
from scoring.files import Source
from scoring.segmentation import kernels
from scoring.segmentation.partitions import map_partitions
from scoring.text.diagnostics import build_unusable_file_error
from scoring.text.interning import ABSENT, EMPTY, InternTable, find_first_rows
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import split_lines, validate_line_sizes

MAX_LINES = 30_000_000
MAX_LINE_BYTES = 10_000
BLANK_LINE = EMPTY - 1
UNLISTED = ABSENT - 1


class WordList:
    """The distinct, non-empty rows of `words`, in order of first appearance. A word holds no space or TAB."""

    def __init__(self, words: ByteRanges) -> None:
        self._table = InternTable(capacity=len(words))
        ids = self._table.add(words)
        self.words = words if len(self._table) > len(words) else words[find_first_rows(ids)]
        self.max_word_bytes = int(self.words.sizes.max(initial=0))

    def __len__(self) -> int:
        return len(self.words)

    def find(self, segmentations: ByteRanges) -> Array:
        """Return the row in `words` that each of `segmentations` spells, or BLANK_LINE or UNLISTED: both negative."""

        def find_partition(rows: slice) -> Array:
            return self._table.find_without_blanks(segmentations[rows])

        word_rows = map_partitions(find_partition, len(segmentations))
        word_rows -= 1
        return word_rows


def split_word_lines(source: Source, data: bytes) -> ByteRanges:
    """Split `data`, the text of `source`, into lines within the task's limits."""
    lines = split_lines(data, source.name, MAX_LINES)
    validate_line_sizes(source, lines, MAX_LINE_BYTES, "Write one word per line.")
    return lines


def read_word_list(source: Source) -> WordList:
    words = split_word_lines(source, source.to_normalized_utf8())
    invalid_row = kernels.remove_counts(*words.arrays)
    if invalid_row != kernels.NO_INVALID_LINE:
        line = quote_text(words.get_text(invalid_row))
        problem = f"expected one word, optionally after its count and a space, but found {line}."
        raise build_unusable_file_error(source, problem, "", invalid_row + 1)
    word_list = WordList(words)
    if not word_list:
        raise source.refuse("is empty. A word list has one word per line.")
    return word_list
