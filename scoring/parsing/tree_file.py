"""A file of trees, read in blocks: once to index its lines, and once more for each layout that is parsed."""

from collections.abc import Iterator, Sequence

import numpy as np

from scoring.concurrency import map_concurrently
from scoring.errors import Refused
from scoring.files import Source
from scoring.parsing import layouts, limits
from scoring.parsing.dialects import convert_dialect
from scoring.parsing.layouts import LineIndex
from scoring.parsing.markup import MARKUP, MARKUP_FIRST_BYTES, remove_markup
from scoring.parsing.scanner import PADDING, summarize_lines
from scoring.streams import open_source
from scoring.text.ranges import SPACE, Array, iterate_blocks
from scoring.text.splitting import split_lines

READ_BYTES = 1 << 19
BLOCK_SENTENCES = 2048
"""Block k of any file holds the same sentences, so gold and a system's trees are compared block by block."""

_STARTS_MARKUP = np.isin(np.arange(256), list(MARKUP_FIRST_BYTES))


class TreeFile:
    """A file of trees whose layout is not decided yet."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.head = read_head(source)
        self._plain_source, self._line_numbers = convert_dialect(source, self.head)
        self._first_markup_chunk: int | None = None
        self.index = self._index_lines()

    def iterate_layouts(self) -> Iterator[Array]:
        if self._line_numbers is None:
            return layouts.iterate_layouts(self.index)
        return iter([self.guess_layout()])

    def guess_layout(self) -> Array:
        if self._line_numbers is None:
            return layouts.guess_layout(self.index)
        return np.arange(len(self._line_numbers))

    def get_line_numbers(self, lines: Array) -> Array:
        """Return the 1-based numbers by which messages refer to `lines`."""
        if self._line_numbers is None:
            return lines.astype(np.int32) + 1
        return np.array(self._line_numbers, np.intp)[lines]

    def iterate_sentence_blocks(self, starts: Array, rows: slice = slice(None)) -> Iterator[tuple[bytes, Array]]:
        """Yield the sentences `rows` of the layout `starts` in blocks, each as the arguments of `scan_block`."""
        first_row, stop_row, _ = rows.indices(len(starts))
        all_offsets = np.append(self.index.offsets[starts], self.index.offsets[-1])[first_row : stop_row + 1]
        chunks = self._iterate_cleaned_chunks()
        chunk = memoryview(b"")
        chunk_offset = 0
        for block in iterate_blocks(stop_row - first_row, BLOCK_SENTENCES):
            offsets = all_offsets[block.start : block.stop + 1]
            start = int(offsets[0])
            stop = int(offsets[-1])
            parts = []
            while True:
                if start < chunk_offset + len(chunk):
                    parts.append(chunk[max(start - chunk_offset, 0) : stop - chunk_offset])
                if stop <= chunk_offset + len(chunk):
                    break
                chunk_offset += len(chunk)
                chunk = memoryview(next(chunks, b""))
                if not chunk:
                    raise self.source.refuse("changed while it was being read. Try again.")
            yield b"".join([*parts, PADDING]), offsets - start

    def get_tree_texts(self, starts: Array, rows: Sequence[int]) -> list[str]:
        """Return the sentences `rows` of the layout `starts`, each on one line with single spaces."""
        selected_rows = set(rows)
        texts = {}
        for block_index, (text, offsets) in enumerate(self.iterate_sentence_blocks(starts)):
            for index in range(len(offsets) - 1):
                row = block_index * BLOCK_SENTENCES + index
                if row in selected_rows:
                    tree = text[offsets[index] : offsets[index + 1]].replace(MARKUP, b"")
                    texts[row] = b" ".join(tree.split()).decode()
        return [texts[row] for row in rows]

    def _iterate_cleaned_chunks(self) -> Iterator[bytes]:
        for chunk_index, chunk in enumerate(_iterate_chunks(self._plain_source)):
            has_markup = self._first_markup_chunk is not None and chunk_index >= self._first_markup_chunk
            yield remove_markup(chunk) if has_markup else chunk

    def _index_lines(self) -> LineIndex:
        summaries = [_summarize_chunk(b"")]
        line_count = 0
        chunks = map_concurrently(lambda chunk: (chunk, _summarize_chunk(chunk)), _iterate_chunks(self._plain_source))
        for chunk_index, (chunk, summary) in enumerate(chunks):
            if self._first_markup_chunk is None and _STARTS_MARKUP[summary.first_bytes].any():
                self._first_markup_chunk = chunk_index
            if self._first_markup_chunk is not None:
                self.source.decode_part(chunk)
                summary = _summarize_chunk(remove_markup(chunk))
            summaries.append(summary)
            line_count += len(summary.first_bytes)
            if line_count > limits.MAX_LINES:
                message = f"the file has more than the limit of {limits.MAX_LINES:,} lines."
                raise self.source.refuse(message, limits.MAX_LINES + 1)
        sizes, balances, first_bytes, is_indented, label_hashes = zip(*summaries, strict=True)
        return LineIndex(
            offsets=np.concatenate([[0], *sizes]).cumsum(),
            depths=np.concatenate([[0], *balances]).cumsum(dtype=np.int32),
            first_bytes=np.concatenate(first_bytes),
            is_indented=np.concatenate(is_indented),
            label_hashes=np.concatenate(label_hashes),
        )


def read_head(source: Source) -> bytes:
    """Return the first lines of `source`, which tell its format."""
    return next(_iterate_chunks(source), b"")


def _iterate_chunks(source: Source) -> Iterator[bytes]:
    """Yield whole lines of `source`, each ending in LF. They are not checked to be UTF-8."""
    with open_source(source) as stream:
        while chunk := stream.read(READ_BYTES) + stream.readline():
            try:
                text = Source(source.name, chunk).normalize_line_ends()
            except Refused:
                source.normalize_line_ends()  # Raises the same error with its line number in the whole file.
                raise
            if text:
                yield text if text.endswith(b"\n") else text + b"\n"


def _summarize_chunk(chunk: bytes) -> LineIndex:
    """Return the index of `chunk`, with each line's own size and balance in place of offsets and depths."""
    lines = split_lines(chunk)
    balances = np.empty(len(lines), np.int32)
    first_bytes = np.empty(len(lines), np.uint8)
    label_hashes = np.empty(len(lines), np.uint32)
    summarize_lines(*lines.arrays, balances, first_bytes, label_hashes)
    is_indented = lines.buffer[lines.starts] <= SPACE
    return LineIndex(lines.sizes + 1, balances, first_bytes, is_indented, label_hashes)
