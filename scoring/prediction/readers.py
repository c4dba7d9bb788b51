"""The files of a track: a prefix on each line of the input, and a symbol on each line of gold and of an upload."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.errors import format_count, format_line_numbers, quote_text
from scoring.files import MAX_LINE_BYTES, Source
from scoring.text.alignment import Alignment, count_differing_words
from scoring.text.diagnostics import Convention, build_unusable_file_error, describe_file_format, sample_rows
from scoring.text.ranges import Array
from scoring.text.splitting import read_text_lines

MAX_BYTES = 100 << 20
MAX_LINES = 5_000_000
MAX_SAMPLED_CHARACTERS = 200
FORMAT_HINT = "Each line holds one symbol, or else each line holds its prefix and then one symbol."

_ANSWER_CONVENTIONS = (
    Convention("the symbols are in quotation marks or brackets", r"""^[\[(]?(["']?)(.+?)\1,?[\])]?$""", r"\2"),
    Convention("',', ';' or '|' separates each symbol from a prefix or an id, as in CSV", r"""^.*[,;|]"?|"$"""),
    Convention("',', ';', '|' or ':' follows each symbol, as in CSV", r"(?<=.)[,;|:].*"),
    Convention("the symbols carry a tokenizer's marks", r"^(?:▁|Ġ|##)|(?:@@|</w>)$"),
)


@dataclass(frozen=True)
class Prefixes:
    """The input: each prefix's symbols, joined by single spaces."""

    texts: list[str]

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def lengths(self) -> Array:
        return np.array([text.count(" ") + 1 for text in self.texts])

    @cached_property
    def vocabulary(self) -> set[str]:
        return {symbol for text in self.texts for symbol in text.split()}


@dataclass(frozen=True)
class Predictions:
    """The content of gold or of an upload."""

    symbols: list[str]
    """Empty where a line has no symbol, or more than one."""
    repeated_prefixes: list[str] | None
    """The prefixes as the file repeats them, if it does."""
    warnings: list[str]


def read_lines(source: Source, min_count: int = 0) -> list[str]:
    """Return the lines of `source`, without the blank ones at its end that go beyond `min_count` lines."""
    if len(source.data) > MAX_BYTES:
        raise source.refuse(f"is larger than the limit of {MAX_BYTES >> 20} MB.")
    lines = read_text_lines(source, MAX_LINES, MAX_LINE_BYTES, "Check the file's line ends.")
    content_count = len(lines)
    while content_count and not lines[content_count - 1].strip():
        content_count -= 1
    if not content_count:
        raise source.refuse("holds no symbols.")
    return lines[: max(content_count, min_count)]


def read_prefixes(input: Source) -> Prefixes:
    texts = [" ".join(line.split()) for line in read_lines(input)]
    if "" in texts:
        raise input.refuse("this line is blank, but a prefix needs a symbol. Remove the line.", texts.index("") + 1)
    return Prefixes(texts)


def read_predictions(source: Source, prefixes: Prefixes, max_differing: float) -> Predictions:
    """Read gold or an upload against the input. No message depends on anything else."""
    symbols, repeated_prefixes = _split_answers(read_lines(source, len(prefixes)))
    differing_counts = np.zeros(min(len(symbols), len(prefixes)), np.int32)
    if repeated_prefixes is not None:
        _compare_prefixes(source, symbols, repeated_prefixes, prefixes, differing_counts)
    alignment = Alignment(
        source=source,
        found_count=len(symbols),
        expected_sizes=prefixes.lengths,
        differing_counts=differing_counts,
        get_found_words=lambda row: repeated_prefixes[row].split() if repeated_prefixes else [],
        get_expected_words=lambda row: prefixes.texts[row].split(),
        get_line_number=lambda row: row + 1,
        item_noun="line",
        word_noun="symbol",
    )
    if len(symbols) != len(prefixes):
        alignment.validate_item_count(_add_file_format(source, "Leave a line blank to give no answer."))
    case_warnings = _validate_symbol_convention(source, symbols, prefixes)
    if differing_counts.any():
        alignment.validate_words(max_differing, _add_file_format(source, FORMAT_HINT))
    warnings = [*alignment.get_warnings("Answers are paired with prefixes by position."), *case_warnings]
    return Predictions(symbols, repeated_prefixes, [*warnings, *_validate_any_answer(source, symbols)])


def read_predictions_without_input(source: Source, expected_count: int | None = None) -> Predictions:
    """Read gold that comes with no input, or an upload for gold that has `expected_count` symbols and no prefixes."""
    symbols, repeated_prefixes = _split_answers(read_lines(source, expected_count or 0))
    if expected_count is not None and len(symbols) != expected_count:
        problem = f"has {format_count(len(symbols), 'line')}, but {expected_count:,} are needed, one for each prefix."
        raise source.refuse(f"{problem} Leave a line blank to give no answer.", min(len(symbols), expected_count) + 1)
    return Predictions(symbols, repeated_prefixes, _validate_any_answer(source, symbols))


def _split_answers(lines: list[str]) -> tuple[list[str], list[str] | None]:
    """Return each line's symbol, and its prefix if most lines have one."""
    rows = [line.rsplit(None, 1) for line in lines]
    widths = list(map(len, rows))
    if widths.count(2) <= widths.count(1):
        return [row[0] if len(row) == 1 else "" for row in rows], None
    symbols = [row[1] if len(row) == 2 else "" for row in rows]
    repeated_prefixes = [" ".join(row[0].split()) if len(row) == 2 else "" for row in rows]
    return symbols, repeated_prefixes


def _compare_prefixes(
    source: Source, symbols: list[str], repeated_prefixes: list[str], prefixes: Prefixes, differing_counts: Array
) -> None:
    """Fill in `differing_counts`, and clear the symbol of each line that has a prefix alone or a surplus column."""
    surplus_rows = []
    for row, (repeated, expected) in enumerate(zip(repeated_prefixes, prefixes.texts, strict=False)):
        if repeated == expected:
            continue
        has_surplus = repeated.startswith(f"{expected} ")
        if has_surplus:
            surplus_rows.append(row)
        if has_surplus or not symbols[row] or f"{repeated} {symbols[row]}" == expected:
            repeated_prefixes[row] = expected
            symbols[row] = ""
        else:
            differing_counts[row] = count_differing_words(repeated.split(), expected.split())
    if 2 * len(surplus_rows) > len(symbols):
        problem = "more than one field follows the prefix, such as a probability or further candidates."
        raise source.refuse(f"{problem} {FORMAT_HINT}", surplus_rows[0] + 1)


def _validate_symbol_convention(source: Source, symbols: list[str], prefixes: Prefixes) -> list[str]:
    """If no answer is a symbol of the input, reject a convention that explains it, or warn of another letter case."""
    vocabulary = prefixes.vocabulary
    if not vocabulary.isdisjoint(symbols):
        return []
    answers = [symbol for symbol in symbols if symbol]
    sample = [answers[index][:MAX_SAMPLED_CHARACTERS] for index in sample_rows(len(answers))]
    for convention in _ANSWER_CONVENTIONS:
        repaired = [symbol for symbol in sample if convention.undo(symbol) in vocabulary]
        if 2 * len(repaired) > len(sample):
            problem = f"no answer is a symbol of the input: {convention.description}, as in {quote_text(repaired[0])}."
            raise source.refuse(f"{problem} Write the bare symbols.")
    casefolded_vocabulary = {symbol.casefold() for symbol in vocabulary}
    if 2 * sum(symbol.casefold() in casefolded_vocabulary for symbol in sample) > len(sample):
        return ["The answers differ from the input's symbols in letter case, and symbols must be equal to match."]
    return []


def _validate_any_answer(source: Source, symbols: list[str]) -> list[str]:
    """Reject a file with no answer, and return a warning if some lines have none."""
    if not any(symbols):
        raise build_unusable_file_error(source, "has no answer after any prefix.", FORMAT_HINT)
    line_numbers = [line_number for line_number, symbol in enumerate(symbols, 1) if not symbol]
    if not line_numbers:
        return []
    return [f"There is no answer, or more than one, on {format_line_numbers(line_numbers)}. Each counts as a miss."]


def _add_file_format(source: Source, hint: str) -> str:
    return f"{describe_file_format(source.to_utf8())} {hint}".lstrip()
