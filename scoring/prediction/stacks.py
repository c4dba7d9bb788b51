"""The expansion stacks that survive a sequence, for display. A chart cannot list them, and no score uses them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from scoring.errors import Refused
from scoring.prediction.closures import iterate_left_corners
from scoring.prediction.parser import Parser

MAX_STACKS = 10_000
MAX_MOVES = 1_000_000
_HINT = "Run the command without --dump-stacks."


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    """An open rule, and the stack beneath it. Equal frames are one object."""

    rule: int
    dot: int
    start_step: int
    parent: Frame | None


class Stack(NamedTuple):
    probability: float
    terminal: str
    nonterminals: list[tuple[str, int]]
    """From the innermost, each with the step at which its expansion began."""


class ExpansionStacks:
    """Call `expand_stacks` and `accept_terminal` in turn, once for each step."""

    def __init__(self, parser: Parser) -> None:
        self._grammar = parser.grammar
        self._restart_weight = 1 / (1 - parser.tables.empty_probabilities[0])
        self._is_one_sentence = parser.is_one_sentence
        self._rules_by_symbol = defaultdict(list)
        for index, rule in enumerate(self._grammar.rules):
            self._rules_by_symbol[rule.left].append((index, rule.probability))
        self._validate_no_left_recursion(set(parser.tables.empty_probabilities.nonzero()[0].tolist()))
        self._probabilities: dict[Frame, float] = {}
        """By top frame, the stacks that expect a terminal."""

    def __iter__(self) -> Iterator[Stack]:
        for top, probability in self._probabilities.items():
            nonterminals = []
            frame: Frame | None = top
            while frame:
                left = self._grammar.rules[frame.rule].left
                nonterminals.append((self._grammar.nonterminals[left], frame.start_step))
                frame = frame.parent
            yield Stack(probability, self._get_terminal(top), nonterminals)

    def expand_stacks(self, step: int, starts_sentence: bool) -> None:
        """Advance every stack until it expects a terminal."""
        get_frame = cache(Frame)

        def open_rules(symbol: int, parent: Frame | None, weight: float) -> list[tuple[Frame, float]]:
            rules = reversed(self._rules_by_symbol[symbol])
            return [(get_frame(rule, 0, step, parent), weight * probability) for rule, probability in rules]

        def advance_dot(frame: Frame, weight: float) -> tuple[Frame, float]:
            return get_frame(frame.rule, frame.dot + 1, frame.start_step, frame.parent), weight

        if starts_sentence:
            pending = open_rules(0, None, 1)
        else:
            pending = [advance_dot(top, weight) for top, weight in reversed(self._probabilities.items())]
        weights: dict[Frame, float] = defaultdict(float)
        move_count = 0
        while pending:
            top, weight = pending.pop()
            right = self._grammar.rules[top.rule].right
            if top.dot < len(right) and right[top.dot] in self._rules_by_symbol:
                pending += open_rules(right[top.dot], top, weight)
            elif top.dot < len(right):
                weights[top] += weight
            elif top.parent:
                pending.append(advance_dot(top.parent, weight))
            elif top.start_step < step and not self._is_one_sentence:
                pending += open_rules(0, None, weight * self._restart_weight)
            move_count += 1
            if len(weights) > MAX_STACKS:
                raise self._build_error(f"step {step} has more than the limit of {MAX_STACKS:,} stacks")
            if move_count + len(pending) > MAX_MOVES:
                raise self._build_error(f"step {step} has too many ways to reach its stacks")
        total_weight = sum(weights.values())
        self._probabilities = {top: weight / total_weight for top, weight in weights.items() if weight}

    def accept_terminal(self, terminal: str) -> None:
        """Keep the stacks that expect `terminal`."""
        stacks = self._probabilities.items()
        self._probabilities = {top: weight for top, weight in stacks if self._get_terminal(top) == terminal}

    def _get_terminal(self, top: Frame) -> str:
        symbol = self._grammar.rules[top.rule].right[top.dot]
        return self._grammar.terminals[symbol - len(self._grammar.nonterminals)]

    def _validate_no_left_recursion(self, nullable: set[int]) -> None:
        sorter: TopologicalSorter[int] = TopologicalSorter()
        for left, corner in iterate_left_corners(self._grammar.rules, nullable):
            sorter.add(left, corner)
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1]
            problem = "can begin with itself (left recursion or a unary cycle), so there is no end to the stacks."
            raise self._grammar.reject_nonterminal(cycle[0], f"{problem} {_HINT}") from None

    def _build_error(self, problem: str) -> Refused:
        return self._grammar.source.refuse(f"{problem}. {_HINT}")
