"""The `prediction` task. Numba is imported only to compute the bound."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import eq
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from scoring.errors import format_line_numbers
from scoring.files import Source
from scoring.metrics import AnyMetric
from scoring.options import File, Options
from scoring.prediction.breakdowns import break_down_by_length, break_down_by_symbol, build_bound_charts
from scoring.prediction.grammar import read_grammar
from scoring.prediction.metrics import ACCURACY, BOUND, EFFICIENCY
from scoring.prediction.readers import (
    FORMAT_HINT,
    Predictions,
    Prefixes,
    read_predictions,
    read_predictions_without_input,
    read_prefixes,
)
from scoring.report import Breakdown, Chart, Evidence, Report, Tally
from scoring.task import Excerpt, Task
from scoring.text.diagnostics import describe_unmatched_labels
from scoring.text.ranges import Array
lazy from scoring.prediction.kernels import STARTS_INDEPENDENTLY
lazy from scoring.prediction.parser import ParseError, Parser

MAX_DIFFERING = 0.25
NOTE_SAMPLE_SIZE = 1000


class PredictionOptions(Options):
    grammar: Annotated[Source | None, File(secret=True)] = Field(
        None, description="The grammar that generated the symbols. It adds the bound and the efficiency."
    )
    mode: Literal["stream", "sentence"] = Field(
        "stream", description="Whether a prefix may run through several sentences, or it and its answer lie in one."
    )
    prob_rand: float | None = Field(
        None, ge=0, le=1, description="The accuracy at which efficiency is 0. By default, 1 / the grammar's terminals."
    )
    max_differing: float = Field(
        MAX_DIFFERING,
        ge=0,
        le=1,
        description="The share of repeated prefix symbols that may differ from the input before a file is rejected.",
    )


class Prediction(Task[PredictionOptions]):
    name = "prediction"
    version = 1
    title = "Accuracy of the next symbol after each prefix, against the bound of the grammar"
    item = "symbol"
    formats = {
        "input": "One prefix per line: symbols separated by spaces. The prefixes are independent of one another.",
        "gold": "On each line, the symbol that follows that line's prefix. The prefix may stand before it.",
        "system": "For each line of the input, in order: the one symbol that you predict. All lines may repeat their "
        "prefix before it.",
    }
    counts = ("hits", "symbols")
    option_type = PredictionOptions
    needs_input = True
    example = ("a b d a\tc\na c\tc\n", "b\nc\n")

    def __init__(self, gold: Source, input: Source | None, options: PredictionOptions) -> None:
        super().__init__(gold, input, options)
        self._prefixes: Prefixes | None = None
        if input is not None:
            self._prefixes = read_prefixes(input)
            content = read_predictions(gold, self._prefixes, MAX_DIFFERING)
        else:
            content = read_predictions_without_input(gold)
            if content.repeated_prefixes is not None:
                self._prefixes = Prefixes(content.repeated_prefixes)
        self._symbols = content.symbols
        if "" in self._symbols:
            line_number = self._symbols.index("") + 1
            raise gold.refuse(f"this line has no symbol, or more than one. {FORMAT_HINT}", line_number)
        self.notes += [f"In gold: {warning}" for warning in content.warnings]
        if self._prefixes is not None:
            self.notes += _describe_leaked_symbols(self._prefixes.texts, self._symbols)
        self._columns: dict[str, Array] = {"symbols": np.ones(len(self._symbols), np.int64)}
        self._likeliest_symbols: list[str] = []
        if options.grammar:
            self._compute_bound(options.grammar, input or gold)

    def _compute_bound(self, grammar: Source, prefix_source: Source) -> None:
        """Parse each prefix and its gold symbol, and add the columns "bound" and "chance"."""
        if self._prefixes is None:
            raise self.source.refuse("has no prefixes, and the bound needs them. Give the input too.")
        parser = Parser(read_grammar(grammar), is_one_sentence=self.options.mode == "sentence")
        symbols = []
        for prefix, gold_symbol in zip(self._prefixes.texts, self._symbols, strict=True):
            symbols += prefix.split()
            symbols.append(gold_symbol)
        gold_steps = np.cumsum(self._prefixes.lengths + 1) - 1
        first_steps = gold_steps - self._prefixes.lengths
        steps = parser.create_steps(symbols)
        steps["start"][first_steps] = STARTS_INDEPENDENTLY
        try:
            parser.parse_steps(steps)
        except ParseError as error:
            row = int(np.searchsorted(gold_steps, error.step))
            source = self.source if error.step == gold_steps[row] else prefix_source
            message = f"step {error.step - first_steps[row]}: {error.format_message(symbols[error.step])}"
            raise source.refuse(message, row + 1) from None
        terminals = parser.grammar.terminals
        chance = 1 / len(terminals) if self.options.prob_rand is None else self.options.prob_rand
        self._likeliest_symbols = [terminals[index] for index in steps["best"][gold_steps].tolist()]
        self._columns["bound"] = steps["prob_max"][gold_steps]
        self._columns["chance"] = np.full(len(gold_steps), chance)

    @classmethod
    def metrics(cls, options: PredictionOptions) -> Sequence[AnyMetric]:
        return (ACCURACY, BOUND, EFFICIENCY) if options.grammar else (ACCURACY,)

    @classmethod
    def check(cls, input: Source, system: Source, options: PredictionOptions) -> Sequence[str]:
        return read_predictions(system, read_prefixes(input), options.max_differing).warnings

    def tally(self, system: Source) -> Tally:
        if self._prefixes is None:
            return self._build_tally(read_predictions_without_input(system, len(self._symbols)))
        return self._build_tally(read_predictions(system, self._prefixes, self.options.max_differing))

    def tally_missing(self) -> Tally:
        return self._build_tally(Predictions([""] * len(self._symbols), None, []))

    def _build_tally(self, predictions: Predictions) -> Tally:
        hits = np.fromiter(map(eq, predictions.symbols, self._symbols, strict=True), np.int64)

        def build_evidence(row: int) -> Evidence:
            return {
                "kind": "symbol",
                "prefix": self._prefixes.texts[row] if self._prefixes else None,
                "gold": self._symbols[row],
                "system": predictions.symbols[row] or None,
                "hit": bool(hits[row]),
                "best": self._likeliest_symbols[row] if self._likeliest_symbols else None,
                "best_probability": float(self._columns["bound"][row]) if self._likeliest_symbols else None,
            }

        sample_counts = Counter(filter(None, predictions.symbols[:NOTE_SAMPLE_SIZE]))
        note = describe_unmatched_labels(sample_counts, self._known_symbols, "symbol")
        return Tally(
            {"hits": hits, **self._columns}, predictions.warnings, build_evidence, notes=[note] if note else []
        )

    @cached_property
    def _known_symbols(self) -> set[str]:
        return set(self._symbols).union(self._prefixes.vocabulary if self._prefixes else ())

    @property
    def keys(self) -> Sequence[str]:
        if self._prefixes is None:
            return [str(row + 1) for row in range(len(self._symbols))]
        return self._prefixes.texts

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        if self._prefixes is None:
            return Excerpt("".join(f"{self._symbols[row]}\n" for row in rows), None)
        prefixes = self._prefixes.texts
        gold = "".join(f"{prefixes[row]}\t{self._symbols[row]}\n" for row in rows)
        return Excerpt(gold, "".join(f"{prefixes[row]}\n" for row in rows))

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        breakdowns = [break_down_by_symbol(report, self._symbols, rows)]
        if self._prefixes is not None:
            breakdowns.insert(0, break_down_by_length(report, self._prefixes.lengths, rows))
        return [breakdown for breakdown in breakdowns if breakdown.groups]

    def charts(self, report: Report, rows: Array | None) -> Sequence[Chart]:
        return build_bound_charts(report, rows) if self.options.grammar else ()

    def describe(self, evidence: Evidence) -> str:
        parts = [evidence["prefix"], f"gold: {evidence['gold']}", f"system: {evidence['system'] or '(no answer)'}"]
        if evidence["best"]:
            parts.append(f"likeliest: {evidence['best']} ({evidence['best_probability']:.2%})")
        return "\t".join(filter(None, parts))

    @classmethod
    def precompile(cls) -> None:
        gold, system = (Source("example", text.encode()) for text in cls.example)
        grammar = Source("example", b'S: "a" B "d" ; B: "b" | "c" "c" ;')
        cls(gold, None, cls.option_type.parse({"grammar": grammar})).tally(system)


def _describe_leaked_symbols(prefixes: list[str], gold_symbols: list[str]) -> list[str]:
    """Return a note if some prefix begins with another line's prefix and gold symbol."""
    sorted_prefixes = sorted(f"{prefix} " for prefix in prefixes)
    line_numbers = []
    for line_number, (prefix, symbol) in enumerate(zip(prefixes, gold_symbols, strict=True), 1):
        sequence = f"{prefix} {symbol} "
        index = bisect_left(sorted_prefixes, sequence)
        if index < len(sorted_prefixes) and sorted_prefixes[index].startswith(sequence):
            line_numbers.append(line_number)
    if not line_numbers:
        return []
    return [
        f"Another prefix begins with the prefix and gold symbol of {format_line_numbers(line_numbers)}. "
        "If they were cut from one sequence, the input reveals that gold."
    ]
