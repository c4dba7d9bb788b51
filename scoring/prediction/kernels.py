"""The kernels of a probabilistic Earley parser.

Its `Chart` differs from Stolcke's in two ways:

- A node is divided by its symbol's forward probability, so weights stay conditional and long input cannot underflow.
- In place of a completed rule, a node lists what follows that rule where that is cheap, so that right recursion takes
  linear time.
"""

from typing import NamedTuple

import numpy as np

from scoring.jit import borrow_arrays, compile_kernel
from scoring.prediction.chart import COLUMN_NODE, ITEM_COUNT, NEXT_SERIAL, NODE_COUNT, WORK_BUDGET, Chart
from scoring.prediction.closures import COMPLETED_STATE, END_OF_RULE, ROOT_STATE, GrammarTables
from scoring.prediction.heap import pop_heap, push_heap
from scoring.text.ranges import Array

# Special values of a step's "symbol": one that the grammar lacks, and one that the parser is to sample.
UNKNOWN_SYMBOL = -1
SAMPLED_SYMBOL = -2

# The values of a step's "start".
CONTINUES = 0
FOLLOWS_BREAK = 1
STARTS_INDEPENDENTLY = 2

# Why `parse_batch` stops.
DONE = 0
CHART_FULL = 1
IMPOSSIBLE_SYMBOL = 2
UNFINISHED_SENTENCE = 3
TOO_AMBIGUOUS = 4

MAX_COPIED_ITEMS = 8
TIE_TOLERANCE = 1e-12
MIN_WEIGHT = 1e-290
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

STEP = np.dtype(
    [
        ("symbol", np.int32),
        ("start", np.int32),
        ("best", np.int32),
        ("prob_max", np.float64),
        ("prob_actual", np.float64),
        ("random_value", np.float64),
    ],
    align=True,
)


class NewNode(NamedTuple):
    """The node being built."""

    symbol: int
    first_item: int
    first_serial: int


@compile_kernel
def parse_batch(
    tables: GrammarTables,
    chart: Chart,
    steps: Array,
    is_one_sentence: bool,
    forward: Array,
    step_budget: int,
    max_budget: int,
) -> tuple[int, int]:
    """Fill in `steps`, and return how many are done and why it stopped.

    `forward` is left with each symbol's forward probability at the last step that was begun.
    """
    tables = borrow_arrays(tables)
    chart = borrow_arrays(chart)
    nonterminal_count = len(tables.left_corners)
    counters = chart.counters
    expected_weights = np.zeros(nonterminal_count)
    queue = np.zeros(nonterminal_count + 1, np.int64)
    nodes_by_symbol = np.zeros(nonterminal_count, np.int64)
    for index in range(len(steps)):
        step = steps[index]
        if step.start != CONTINUES:
            if step.start == FOLLOWS_BREAK and not _can_end_sentence(chart):
                return index, UNFINISHED_SENTENCE
            counters[ITEM_COUNT] = 1
            counters[NODE_COUNT] = 1
            counters[COLUMN_NODE] = 0
            counters[WORK_BUDGET] += max_budget // 100
        counters[WORK_BUDGET] = min(max_budget, counters[WORK_BUDGET] + step_budget)
        can_restart = not is_one_sentence or counters[COLUMN_NODE] == 0
        _predict_symbols(tables, chart, can_restart, expected_weights, forward)
        _fill_step(forward[nonterminal_count:], steps, index)
        if step.prob_actual == 0:
            return index, IMPOSSIBLE_SYMBOL
        terminal = nonterminal_count + step.symbol
        status = _scan_terminal(tables, chart, terminal, can_restart, forward, queue, nodes_by_symbol)
        if status != DONE:
            return index, status
    return len(steps), DONE


@compile_kernel(forceinline=True)
def _can_end_sentence(chart: Chart) -> bool:
    column = chart.counters[COLUMN_NODE]
    index = chart.node_offsets[column]
    stop = chart.node_offsets[column + 1]
    while index < stop and chart.items[index].state != ROOT_STATE:
        index += 1
    return index < stop


@compile_kernel(forceinline=True)
def _predict_symbols(
    tables: GrammarTables, chart: Chart, can_restart: bool, expected_weights: Array, forward: Array
) -> None:
    """Write to `forward` the probability that each symbol begins here. `expected_weights` is scratch space."""
    items, node_offsets, _, _, _, counters = chart
    next_symbols = tables.next_symbols
    left_corners = tables.left_corners
    column = counters[COLUMN_NODE]
    expected_weights[:] = 0
    forward[:] = 0
    for index in range(node_offsets[column], node_offsets[column + 1]):
        item = items[index]
        symbol = next_symbols[item.state]
        if symbol >= len(expected_weights):
            forward[symbol] += item.weight
        elif can_restart or item.state != ROOT_STATE:
            expected_weights[symbol] += item.weight
    for symbol in range(len(expected_weights)):
        weight = expected_weights[symbol]
        if weight > 0:
            for corner in range(len(forward)):
                forward[corner] += weight * left_corners[symbol, corner]


@compile_kernel(forceinline=True)
def _fill_step(terminal_weights: Array, steps: Array, index: int) -> None:
    """Write the likeliest terminal and the probabilities of `steps[index]`, and sample its symbol if it has none."""
    step = steps[index]
    total = 0.0
    highest = 0.0
    for weight in terminal_weights:
        total += weight
        highest = max(highest, weight)
    if total == 0:
        return
    while terminal_weights[step.best] < highest - TIE_TOLERANCE * total:
        step.best += 1
    if step.symbol == SAMPLED_SYMBOL:
        remainder = step.random_value * total
        for symbol in range(len(terminal_weights)):
            if terminal_weights[symbol] > 0 and remainder >= 0:
                step.symbol = symbol
                remainder -= terminal_weights[symbol]
    step.prob_max = highest / total
    step.prob_actual = terminal_weights[step.symbol] / total if step.symbol >= 0 else 0.0


@compile_kernel(forceinline=True)
def _scan_terminal(
    tables: GrammarTables,
    chart: Chart,
    terminal: int,
    can_restart: bool,
    forward: Array,
    queue: Array,
    nodes_by_symbol: Array,
) -> int:
    """Build the node of `terminal`, and those of the nonterminals that begin with it and may go on after it.

    `end` is the index after the last item. The helpers take it and the remaining work `budget`, and return both.
    """
    items, node_offsets, _, _, _, counters = chart
    first_node = counters[NODE_COUNT]
    end = counters[ITEM_COUNT]
    budget = counters[WORK_BUDGET]
    if first_node + len(nodes_by_symbol) + 2 > len(node_offsets):
        return CHART_FULL
    nodes_by_symbol[:] = 0
    queue[0] = terminal
    queued_count = 1
    built_count = 0
    while built_count < queued_count:
        new_node = NewNode(queue[built_count], end, counters[NEXT_SERIAL])
        counters[NEXT_SERIAL] += len(items)
        end, budget = _advance_rules(tables, chart, new_node, end, budget, can_restart, forward)
        end, budget = _complete_rules(chart, new_node, end, budget, new_node.symbol == terminal)
        end, budget, queued_count = _begin_rules(
            tables, chart, new_node, end, budget, forward, queue, queued_count, nodes_by_symbol
        )
        if budget < 0:
            return TOO_AMBIGUOUS
        if end == len(items):
            return CHART_FULL
        built_count += 1
        node_offsets[first_node + built_count] = end
    counters[ITEM_COUNT] = end
    counters[NODE_COUNT] = first_node + built_count
    counters[COLUMN_NODE] = first_node
    counters[WORK_BUDGET] = budget
    return DONE


@compile_kernel(forceinline=True)
def _advance_rules(
    tables: GrammarTables, chart: Chart, new_node: NewNode, end: int, budget: int, can_restart: bool, forward: Array
) -> tuple[int, int]:
    """Advance the column's items that expect the new node's symbol, or a nonterminal that may yield it alone."""
    next_symbols, _, _, _, _, empty_probabilities, left_corners, unit_closure = tables
    items, node_offsets, completed_weights, completed_heap, slots, counters = chart
    symbol = new_node.symbol
    column = counters[COLUMN_NODE]
    for index in range(node_offsets[column], node_offsets[column + 1]):
        item = items[index]
        state = np.int64(item.state)
        node = np.int64(item.node)
        expected = next_symbols[state]
        share = unit_closure[symbol, expected] if expected < len(left_corners) else 1.0 * (expected == symbol)
        weight = item.weight * share / forward[symbol] if can_restart or state != ROOT_STATE else 0.0
        end, work, weight = _add_later_states(
            next_symbols, empty_probabilities, items, slots, new_node, end, state, node, weight
        )
        _add_completion(completed_weights, completed_heap, node, weight)
        budget -= work
        if budget < 0:
            break
    return end, budget


@compile_kernel(forceinline=True)
def _complete_rules(chart: Chart, new_node: NewNode, end: int, budget: int, is_terminal: bool) -> tuple[int, int]:
    """Add what follows the rules that end here: the latest first, as its completion may complete an earlier one."""
    items, node_offsets, completed_weights, completed_heap, slots, _ = chart
    while completed_heap[0] and budget >= 0:
        node = pop_heap(completed_heap)
        weight = completed_weights[node]
        completed_weights[node] = 0.0
        if not is_terminal and not _is_cheap_to_copy(items, node_offsets[node], node_offsets[node + 1]):
            end = _add_item(items, slots, new_node, end, np.int64(COMPLETED_STATE), node, weight)
            continue
        for index in range(node_offsets[node], node_offsets[node + 1]):
            item = items[index]
            state = np.int64(item.state)
            next_node = np.int64(item.node)
            if state == COMPLETED_STATE and is_terminal:
                _add_completion(completed_weights, completed_heap, next_node, weight * item.weight)
            else:
                end = _add_item(items, slots, new_node, end, state, next_node, weight * item.weight)
        budget -= node_offsets[node + 1] - node_offsets[node]
    return end, budget


@compile_kernel(forceinline=True)
def _begin_rules(
    tables: GrammarTables,
    chart: Chart,
    new_node: NewNode,
    end: int,
    budget: int,
    forward: Array,
    queue: Array,
    queued_count: int,
    nodes_by_symbol: Array,
) -> tuple[int, int, int]:
    """Add the rules that begin with the new node's symbol, and queue their left sides.

    The unit closure covers the rules whose remainder is empty.
    """
    next_symbols, left_sides, entry_probabilities, entry_states, entry_offsets, empty_probabilities, _, units = tables
    items, _, _, _, slots, counters = chart
    symbol = new_node.symbol
    nonterminal_count = len(nodes_by_symbol)
    # After the nonterminals that may yield the symbol alone comes the symbol itself, if it is a terminal.
    for candidate in range(nonterminal_count + (symbol >= nonterminal_count)):
        expected = candidate if candidate < nonterminal_count else symbol
        share = units[symbol, candidate] if candidate < nonterminal_count else 1.0
        if share == 0:
            continue
        for index in range(entry_offsets[expected], entry_offsets[expected + 1]):
            state = entry_states[index]
            left = left_sides[state]
            weight = forward[left] * entry_probabilities[state] * share / forward[symbol]
            if weight > 0 and nodes_by_symbol[left] == 0:
                nodes_by_symbol[left] = counters[NODE_COUNT] + queued_count
                queue[queued_count] = left
                queued_count += 1
            end, work, _ = _add_later_states(
                next_symbols, empty_probabilities, items, slots, new_node, end, state, nodes_by_symbol[left], weight
            )
            budget -= work
            if budget < 0:
                return end, budget, queued_count
    return end, budget, queued_count


@compile_kernel(forceinline=True)
def _add_later_states(
    next_symbols: Array,
    empty_probabilities: Array,
    items: Array,
    slots: Array,
    new_node: NewNode,
    end: int,
    state: int,
    node: int,
    weight: float,
) -> tuple[int, int, float]:
    """Add the state after `state`, and each one that empty symbols lead to from there.

    Return the new `end`, the work done, and the weight that reaches the end of the rule.
    """
    next_state = state + 1
    while weight > 0 and next_symbols[next_state] != END_OF_RULE:
        end = _add_item(items, slots, new_node, end, next_state, node, weight)
        weight *= empty_probabilities[next_symbols[next_state]]
        next_state += 1
    return end, next_state - state, weight


@compile_kernel(forceinline=True)
def _add_completion(completed_weights: Array, completed_heap: Array, node: int, weight: float) -> None:
    if weight > 0 and completed_weights[node] == 0:
        push_heap(completed_heap, node)
    completed_weights[node] += weight


@compile_kernel(forceinline=True)
def _is_cheap_to_copy(items: Array, start: int, stop: int) -> bool:
    """Return whether the node `items[start:stop]` is small, or does nothing but complete further rules."""
    index = start
    while index < stop and items[index].state == COMPLETED_STATE:
        index += 1
    return index == stop or stop - start <= MAX_COPIED_ITEMS


@compile_kernel(forceinline=True)
def _add_item(items: Array, slots: Array, new_node: NewNode, end: int, state: int, node: int, weight: float) -> int:
    """Add `weight` to an item of the new node, whose items stop at `end`, and return the new `end`.

    A slot below the node's first serial number is left over from an earlier node, and so is free.
    """
    if weight >= MIN_WEIGHT and end < len(items):
        serial_to_index = new_node.first_item - new_node.first_serial
        mask = len(slots) - 1
        slot = np.int64((np.uint64((node << 21) + state) * _HASH_MULTIPLIER) >> np.uint64(36)) & mask
        while slots[slot] >= new_node.first_serial:
            item = items[slots[slot] + serial_to_index]
            if item.state == state and item.node == node:
                break
            slot = (slot + 1) & mask
        if slots[slot] < new_node.first_serial:
            slots[slot] = end - serial_to_index
            item = items[end]
            item.state = state
            item.node = node
            item.weight = 0.0
            end += 1
        items[slots[slot] + serial_to_index].weight += weight
    return end
