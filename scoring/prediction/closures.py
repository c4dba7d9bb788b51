"""The sums over unbounded derivations that a parser needs: empty expansions, left recursion and unary cycles.

They follow Stolcke, "An efficient probabilistic context-free parsing algorithm that computes prefix probabilities",
Computational Linguistics 21(2), 1995.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from scoring.errors import Refused
from scoring.prediction.grammar import Grammar, Rule
from scoring.text.ranges import Array

END_OF_RULE = -1
ROOT_STATE = 0
"""The state that expects a new sentence."""
COMPLETED_STATE = 1
"""Stands for any completed rule."""
MAX_PROBABILITY = 1 - 1e-9
"""Closer to 1, a geometric series loses too many digits."""
MAX_NEWTON_STEPS = 60


class GrammarTables(NamedTuple):
    """A grammar as arrays. A state is a position in a rule's right side, and the next position is the next state."""

    next_symbols: Array
    """The symbol that each state expects, or END_OF_RULE."""
    left_sides: Array
    """The nonterminal of each state's rule."""
    entry_probabilities: Array
    """The probability that the left side takes the state's rule, and that the symbols before the state are empty."""
    entry_states: Array
    """The states with such a probability and a further symbol after theirs, in the order of their symbols."""
    entry_offsets: Array
    """Where each symbol's entry states start."""
    empty_probabilities: Array
    """Each symbol's probability of yielding nothing."""
    left_corners: Array
    """[A, X]: the expected number of times that X is the left corner of nonterminal A, at any depth."""
    unit_closure: Array
    """[X, A]: the same, where everything else in A is empty."""


def build_tables(grammar: Grammar) -> GrammarTables:
    """Return the tables of `grammar`, or reject it if its sums do not converge."""
    nonterminal_count = len(grammar.nonterminals)
    symbol_count = nonterminal_count + len(grammar.terminals)
    nullable = _compute_least_model([(rule.left, rule.right) for rule in grammar.rules])
    emitting = _find_emitting_nonterminals(grammar, nullable)
    if useless := set(range(nonterminal_count)) - nullable - emitting:
        message = "can neither be empty nor begin with a terminal. Give it an alternative that can."
        raise grammar.reject_nonterminal(min(useless), message)
    if 0 not in emitting:
        raise grammar.source.refuse("the start symbol can only be empty. Give it a terminal.", grammar.line_numbers[0])
    empty_probabilities = _solve_empty_probabilities(grammar, nullable, emitting)
    if empty_probabilities[0] > MAX_PROBABILITY:
        raise _reject_extreme_weights(grammar, 0)

    # Each state's next symbol, left side and entry probability, from ROOT_STATE and COMPLETED_STATE on.
    states = [(0, 0, 0.0), (END_OF_RULE, 0, 0.0)]
    left_corners = np.zeros((nonterminal_count, symbol_count))
    unit_steps = np.zeros((nonterminal_count, symbol_count))
    for rule in grammar.rules:
        if rule.left not in emitting:
            continue
        for symbol, entry_probability, exit_probability in _iterate_positions(rule, empty_probabilities):
            states.append((symbol, rule.left, entry_probability))
            left_corners[rule.left, symbol] += entry_probability
            unit_steps[rule.left, symbol] += entry_probability * exit_probability
        states.append((END_OF_RULE, rule.left, 0.0))
    next_symbols, left_sides, entry_probabilities = map(np.array, zip(*states, strict=True))
    entry_states = np.flatnonzero((entry_probabilities[:-1] > 0) & (next_symbols[1:] != END_OF_RULE))
    entry_states = entry_states[np.argsort(next_symbols[entry_states], kind="stable")]
    return GrammarTables(
        next_symbols=next_symbols,
        left_sides=left_sides,
        entry_probabilities=entry_probabilities,
        entry_states=entry_states,
        entry_offsets=np.searchsorted(next_symbols[entry_states], np.arange(symbol_count + 1)),
        empty_probabilities=np.array(empty_probabilities),
        left_corners=_compute_closure(grammar, left_corners),
        unit_closure=np.ascontiguousarray(_compute_closure(grammar, unit_steps).T),
    )


def iterate_left_corners(rules: Sequence[Rule], nullable: set[int]) -> Iterator[tuple[int, int]]:
    """Yield each rule's left side with each symbol that may come first in it."""
    for rule in rules:
        for symbol in rule.right:
            yield rule.left, symbol
            if symbol not in nullable:
                break


def _find_emitting_nonterminals(grammar: Grammar, nullable: set[int]) -> set[int]:
    """Return the nonterminals that can begin with a terminal."""
    nonterminal_count = len(grammar.nonterminals)
    corners = iterate_left_corners(grammar.rules, nullable)
    return _compute_least_model([(left, (symbol,) if symbol < nonterminal_count else ()) for left, symbol in corners])


def _compute_least_model(clauses: Sequence[tuple[int, Sequence[int]]]) -> set[int]:
    """Return the least set that holds a Horn clause's head whenever it holds all of its body."""
    unsatisfied_counts = [len(body) for _, body in clauses]
    clauses_by_symbol = defaultdict(list)
    for index, (_, body) in enumerate(clauses):
        for symbol in body:
            clauses_by_symbol[symbol].append(index)
    model = set()
    pending_symbols = [head for head, body in clauses if not body]
    while pending_symbols:
        symbol = pending_symbols.pop()
        model.add(symbol)
        for index in clauses_by_symbol.pop(symbol, ()):
            unsatisfied_counts[index] -= 1
            if not unsatisfied_counts[index]:
                pending_symbols.append(clauses[index][0])
    return model


def _iterate_positions(rule: Rule, empty_probabilities: Sequence[float]) -> Iterator[tuple[int, float, float]]:
    """Yield each symbol, the probability of `rule` with nothing before it, and the probability of nothing after it."""
    probabilities = [empty_probabilities[symbol] for symbol in rule.right]
    entry_probabilities = accumulate(probabilities, mul, initial=rule.probability)
    exit_probabilities = list(accumulate(reversed(probabilities[1:]), mul, initial=1.0))
    return zip(rule.right, entry_probabilities, reversed(exit_probabilities), strict=False)


def _solve_empty_probabilities(grammar: Grammar, nullable: set[int], emitting: set[int]) -> list[float]:
    """Return the least solution of the rules' equations, by Newton's method."""
    values = np.zeros(len(grammar.nonterminals) + len(grammar.terminals))
    rules = [rule for rule in grammar.rules if nullable.issuperset(rule.right)]
    # Only nonterminals without any terminal can be critical, where Newton's method loses half its digits.
    # They are certain to be empty unless their branching process is supercritical.
    if non_emitting := sorted(nullable - emitting):
        _, mean_offspring = _evaluate_equations(rules, non_emitting, np.ones_like(values))
        spectral_radius = np.abs(np.linalg.eigvals(mean_offspring)).max()
        values[non_emitting] = spectral_radius * MAX_PROBABILITY <= 1
    unknowns = [symbol for symbol in sorted(nullable) if not values[symbol]]
    for _ in range(MAX_NEWTON_STEPS):
        sums, jacobian = _evaluate_equations(rules, unknowns, values)
        residuals = sums - values[unknowns]
        if (residuals <= 1e-15 * sums).all():
            break
        try:
            values[unknowns] += np.linalg.solve(np.eye(len(unknowns)) - jacobian, residuals)
        except np.linalg.LinAlgError:
            raise _reject_extreme_weights(grammar, unknowns[jacobian.sum(axis=1).argmax()]) from None
        values = values.clip(0, 1)
    return values.tolist()


def _evaluate_equations(rules: Sequence[Rule], unknowns: Sequence[int], values: Array) -> tuple[Array, Array]:
    """Return the right sides of the equations of `unknowns` at `values`, and their Jacobian."""
    rows = {symbol: row for row, symbol in enumerate(unknowns)}
    empty_probabilities = values.tolist()
    sums = np.zeros(len(rows))
    jacobian = np.zeros((len(rows), len(rows)))
    for rule in rules:
        if rule.left not in rows:
            continue
        product = rule.probability
        for symbol, entry_probability, exit_probability in _iterate_positions(rule, empty_probabilities):
            product = entry_probability * empty_probabilities[symbol]
            if symbol in rows:
                jacobian[rows[rule.left], rows[symbol]] += entry_probability * exit_probability
        sums[rows[rule.left]] += product
    return sums, jacobian


def _compute_closure(grammar: Grammar, steps: Array) -> Array:
    """Sum the paths of any length over `steps`. Unlike a matrix inverse, this keeps what is impossible at exactly 0."""
    nonterminal_count = len(steps)
    paths = steps[:, :nonterminal_count].copy()
    for pivot in range(nonterminal_count):
        if paths[pivot, pivot] > MAX_PROBABILITY:
            raise _reject_extreme_weights(grammar, pivot)
        rows = np.flatnonzero(paths[:, pivot])
        paths[rows] += np.outer(paths[rows, pivot], paths[pivot] / (1 - paths[pivot, pivot]))
    paths += np.eye(nonterminal_count)
    return np.hstack([paths, paths @ steps[:, nonterminal_count:]])


def _reject_extreme_weights(grammar: Grammar, symbol: int) -> Refused:
    message = "is almost certain to be empty or to begin with itself. Make its weights less extreme."
    return grammar.reject_nonterminal(symbol, message)
