"""The sequence files of pcfg-predict-eval: an actual and a predicted one, or the two combined."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scoring.errors import Refused, format_count, quote_text
from scoring.files import Source
from scoring.prediction.grammar import unescape_symbol
from scoring.prediction.readers import read_lines

_QUOTED_SYMBOL = r'"((?:[^"\\]|\\["\\])++)"'
_PAIR = re.compile(rf"{_QUOTED_SYMBOL}(:|=|!=)(?:{_QUOTED_SYMBOL}|\?)")


@dataclass(frozen=True)
class SymbolStream:
    source: Source
    symbols: list[str]
    breaks: list[int]
    """The steps that have an empty line before them."""
    line_offsets: list[int]
    """How many symbols come before each line."""

    def build_error(self, problem: str, step: int) -> Refused:
        return self.source.refuse(f"step {step}: {problem}", bisect_right(self.line_offsets, step))


def read_stream(source: Source, max_symbols: int | None = None) -> SymbolStream:
    symbols: list[str] = []
    breaks = []
    line_offsets = []
    follows_blank_line = False
    for line in read_lines(source):
        if max_symbols is not None and len(symbols) >= max_symbols:
            break
        line_offsets.append(len(symbols))
        line_symbols = line.split()
        if line_symbols and symbols and follows_blank_line:
            breaks.append(len(symbols))
        symbols += line_symbols
        follows_blank_line = not line_symbols
    return SymbolStream(source, symbols[:max_symbols], breaks, line_offsets)


def read_separate_files(
    actual: Source, predicted: Source, max_symbols: int | None = None
) -> tuple[SymbolStream, Sequence[str | None]]:
    """Return the actual sequence, and the prediction for each of its steps."""
    actual_stream = read_stream(actual, max_symbols)
    predicted_stream = read_stream(predicted, max_symbols)
    expected_count = len(actual_stream.symbols)
    if len(predicted_stream.symbols) != expected_count:
        symbols = format_count(len(predicted_stream.symbols), "symbol")
        raise predicted.refuse(f"has {symbols}, but the actual sequence has {expected_count:,}. Predict each one.")
    if unpaired_breaks := set(actual_stream.breaks) ^ set(predicted_stream.breaks):
        step = min(unpaired_breaks)
        side = "actual" if step in actual_stream.breaks else "predicted"
        problem = f"only the {side} sequence has a break before this symbol. Put empty lines at the same steps."
        raise predicted_stream.build_error(problem, step)
    return actual_stream, predicted_stream.symbols


def read_combined_file(combined: Source, max_symbols: int | None = None) -> tuple[SymbolStream, Sequence[str | None]]:
    """Return the same from one file of pairs, with None for no prediction."""
    stream = read_stream(combined, max_symbols)
    actual_by_pair: dict[str, str] = {}
    predicted_by_pair: dict[str, str | None] = {}
    for pair in dict.fromkeys(stream.symbols):
        match = _PAIR.fullmatch(pair)
        if match is None:
            problem = f'{quote_text(pair)} is not a pair such as "a":"b", "a"="a", "a"!="b" or "a":?.'
            raise stream.build_error(f"{problem} Plain sequences need two files.", stream.symbols.index(pair))
        actual, delimiter, predicted = match.groups()
        if delimiter == ("!=" if actual == predicted else "="):
            problem = f"the delimiter of {quote_text(pair)} contradicts its symbols. ':' fits any pair."
            raise stream.build_error(problem, stream.symbols.index(pair))
        actual_by_pair[pair] = unescape_symbol(actual)
        predicted_by_pair[pair] = None if predicted is None else unescape_symbol(predicted)
    actual_stream = replace(stream, symbols=[actual_by_pair[pair] for pair in stream.symbols])
    return actual_stream, [predicted_by_pair[pair] for pair in stream.symbols]
