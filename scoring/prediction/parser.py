"""The distribution of the next symbol, at each step of a sequence."""

from collections.abc import Sequence

import numpy as np

from scoring import progress
from scoring.prediction import kernels
from scoring.prediction.chart import ITEM_COUNT, NODE_COUNT, copy_reachable_nodes, create_chart
from scoring.prediction.closures import build_tables
from scoring.prediction.grammar import Grammar, quote_symbol
from scoring.text.ranges import Array

# Work is counted in chart items visited. Each step adds to a budget, which saves up to MAX_BUDGET.
# Each new start adds a hundredth of MAX_BUDGET, so that many short sequences may be quite ambiguous.
MAX_BUDGET = 100_000_000
STEP_BUDGET = 5000
STEP_BUDGET_PER_STATE = 10
MAX_CHART_ITEMS = 1 << 23
INITIAL_CHART_ITEMS = 1 << 12
BATCH_STEPS = 10_000
MAX_QUOTED_CHARACTERS = 200

TOO_AMBIGUOUS_MESSAGE = (
    "the grammar leaves too many parses open to go on. Use shorter sequences, or a less ambiguous grammar."
)


class ParseError(Exception):
    """The parser cannot take a step. The caller knows which file and line that is."""

    def __init__(self, step: int, status: int) -> None:
        self.step = step
        self.status = status

    def format_message(self, symbol: str) -> str:
        if self.status == kernels.IMPOSSIBLE_SYMBOL:
            if len(symbol) > MAX_QUOTED_CHARACTERS:
                symbol = symbol[:MAX_QUOTED_CHARACTERS] + "…"
            return f"no expansion stacks survived on processing terminal symbol {quote_symbol(symbol)}"
        if self.status == kernels.UNFINISHED_SENTENCE:
            return "a break comes before this symbol, but no sentence can end there. Remove the empty line."
        return TOO_AMBIGUOUS_MESSAGE


class Parser:
    """Reads symbols from left to right, and keeps its position between calls."""

    def __init__(self, grammar: Grammar, is_one_sentence: bool = False) -> None:
        self.grammar = grammar
        self.is_one_sentence = is_one_sentence
        self.tables = build_tables(grammar)
        self._forward = np.zeros(len(self.tables.empty_probabilities))
        self._step_budget = STEP_BUDGET + STEP_BUDGET_PER_STATE * len(self.tables.next_symbols)
        self._chart = create_chart(self.tables, INITIAL_CHART_ITEMS, MAX_BUDGET)

    def create_steps(self, symbols: Sequence[str]) -> Array:
        """Return records for `parse_steps`. Set their "start" wherever a symbol does not continue those before it."""
        indices = {terminal: index for index, terminal in enumerate(self.grammar.terminals)}
        steps = np.zeros(len(symbols), kernels.STEP)
        steps["symbol"] = [indices.get(symbol, kernels.UNKNOWN_SYMBOL) for symbol in symbols]
        return steps

    def parse_steps(self, steps: Array, start: int = 0, stop: int | None = None) -> None:
        """Fill in "best", "prob_max" and "prob_actual" of `steps[start:stop]`, or raise `ParseError`."""
        index = start
        stop = len(steps) if stop is None else stop
        is_retry = False
        while index < stop:
            progress.report_stage("Parsing", index / len(steps))
            batch = steps[index : min(stop, index + BATCH_STEPS)]
            done_count, status = kernels.parse_batch(
                self.tables, self._chart, batch, self.is_one_sentence, self._forward, self._step_budget, MAX_BUDGET
            )
            index += done_count
            if status == kernels.CHART_FULL:
                # The break has been validated, and the chart cleared.
                if steps["start"][index] == kernels.FOLLOWS_BREAK:
                    steps["start"][index] = kernels.STARTS_INDEPENDENTLY
                self._compact_chart(index, must_grow=is_retry and not done_count)
            elif status != kernels.DONE:
                raise ParseError(index, status)
            is_retry = status == kernels.CHART_FULL

    def get_distribution(self) -> dict[str, float]:
        """Return what could have come at the last step that was begun, even if it failed, in code point order."""
        weights = self._forward[len(self.grammar.nonterminals) :]
        indices = np.flatnonzero(weights)
        probabilities = weights[indices] / weights.sum()
        terminals = [self.grammar.terminals[index] for index in indices]
        return dict(zip(terminals, probabilities.tolist(), strict=True))

    def _compact_chart(self, step: int, must_grow: bool) -> None:
        """Drop unreachable nodes, and double the chart if that leaves it more than half full."""
        capacity = len(self._chart.items)
        self._move_chart(capacity)
        used_count = max(self._chart.counters[ITEM_COUNT], self._chart.counters[NODE_COUNT])
        if must_grow or 2 * used_count > capacity:
            if capacity >= MAX_CHART_ITEMS:
                raise ParseError(step, kernels.TOO_AMBIGUOUS)
            self._move_chart(2 * capacity)

    def _move_chart(self, capacity: int) -> None:
        new_chart = create_chart(self.tables, capacity, MAX_BUDGET)
        copy_reachable_nodes(self._chart, new_chart)
        self._chart = new_chart
