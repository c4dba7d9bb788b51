"""Splitting a text file into lines or blocks, and joining a subset of them into a file again."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from scoring.errors import format_count, format_examples, quote_text
from scoring.files import Source
from scoring.packing import is_packed, unpack_files
from scoring.program.options import ProgramOptions


@dataclass(frozen=True)
class ItemFile:
    header: str
    """The header line with its line end, or an empty string."""
    items: list[str]
    terminator: str

    def join_rows(self, rows: Iterable[int]) -> str:
        return self.header + "".join(self.items[row] + self.terminator for row in rows)


def get_item_noun(options: ProgramOptions) -> str:
    return options.items.removesuffix("s")


def extract_only_file(source: Source) -> tuple[str, Source]:
    """Return the path and the content of an archive's only file."""
    files = unpack_files(source)
    if len(files) > 1:
        listing = format_examples([quote_text(path) for path in files], len(files), limit=3)
        raise source.refuse(f"must hold exactly one text file, but holds {listing}.")
    [(path, data)] = files.items()
    return path, Source(source.name, data)


def split_items(source: Source, options: ProgramOptions, expected_count: int | None = None) -> ItemFile:
    """Split `source`. Raise `Refused` unless it has `expected_count` items, which is the input's count."""
    if is_packed(source):
        _, source = extract_only_file(source)
    text = source.decode()
    header = ""
    if options.header:
        header_line, _, text = text.partition("\n")
        header = f"{header_line}\n"
    if options.items == "lines":
        item_file = ItemFile(header, _split_lines(text, expected_count or 0), "\n")
    else:
        item_file = ItemFile(header, _split_blocks(text), "\n\n")

    noun = get_item_noun(options)
    if expected_count not in (None, len(item_file.items)):
        found = format_count(len(item_file.items), noun) + (" after its header" if options.header else "")
        hint = f"Give one {noun} for each of the input's, in the same order."
        raise source.refuse(f"has {found}, but the input has {expected_count:,}. {hint}")
    if not item_file.items:
        raise source.refuse(f"has no {noun}s.")
    return item_file


def _split_lines(text: str, min_count: int) -> list[str]:
    """Return the lines. A blank line is an empty answer, except at the end and beyond `min_count`."""
    lines = text.removesuffix("\n").split("\n") if text else []
    while len(lines) > min_count and not lines[-1].strip():
        lines.pop()
    return lines


def _split_blocks(text: str) -> list[str]:
    groups = groupby(text.split("\n"), key=lambda line: bool(line.strip()))
    return ["\n".join(lines) for is_block, lines in groups if is_block]
