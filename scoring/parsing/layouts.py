"""The ways in which a file's lines may form sentences. A layout is the index of each sentence's first line."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scoring.parsing.markup import MARKUP
from scoring.parsing.scanner import CLOSE
from scoring.text.ranges import NEWLINE, Array


class LineIndex(NamedTuple):
    """What the layouts need to know of each line, so that the text itself can stay on disk."""

    offsets: Array
    """Each line's byte offset, then the size of the text."""
    depths: Array
    """How many brackets are open at each of `offsets`."""
    first_bytes: Array
    """Each line's first byte other than whitespace, or NEWLINE."""
    is_indented: Array
    label_hashes: Array
    """A hash of each line's first label."""

    @property
    def content_lines(self) -> Array:
        """The lines that are neither blank nor markup."""
        return np.flatnonzero((self.first_bytes != NEWLINE) & (self.first_bytes != ord(MARKUP)))


def iterate_layouts(index: LineIndex) -> Iterator[Array]:
    """Yield every layout, the most literal first. The input's sentences decide which one is meant."""
    yield split_by_line(index)
    # A comment may also stand in for a failed parse.
    yield np.arange(len(index.first_bytes))
    yield split_by_balance(index)
    # These two find the next tree after a malformed one that spans lines.
    yield split_by_margin(index)
    yield split_by_paragraph(index)


def split_by_line(index: LineIndex) -> Array:
    return np.flatnonzero(index.first_bytes != ord(MARKUP))


def split_by_balance(index: LineIndex) -> Array:
    lines = index.content_lines
    return lines[index.depths[lines] == 0]


def split_by_margin(index: LineIndex) -> Array:
    lines = index.content_lines
    is_start = ~index.is_indented[lines] & (index.first_bytes[lines] != CLOSE)
    is_start[:1] = True
    return lines[is_start]


def split_by_paragraph(index: LineIndex) -> Array:
    lines = index.content_lines
    return lines[np.diff(lines, prepend=-2) > 1]


def guess_layout(index: LineIndex) -> Array:
    """Return the layout of a file whose number of trees is unknown. Blank lines only separate trees.

    A bracket too few on one line and one too many on a later line would join all the trees between them. The sign is
    that most of the unindented lines inside a tree start with that tree's own label.
    """
    balanced_starts = split_by_balance(index)
    margin_starts = split_by_margin(index)
    inner_lines = margin_starts[index.depths[margin_starts] != 0]
    enclosing_starts = balanced_starts[np.searchsorted(balanced_starts, inner_lines) - 1]
    root_label_count = np.count_nonzero(index.label_hashes[inner_lines] == index.label_hashes[enclosing_starts])
    return margin_starts if 2 * root_label_count > len(inner_lines) else balanced_starts
