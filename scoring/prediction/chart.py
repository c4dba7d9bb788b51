"""The parser's memory.

An item is a state, a weight, and the node that says what follows the state's rule. A node is a list of items: what
comes next once a symbol that began at some position is completed. The newest column is the node of the last terminal.
"""

from typing import NamedTuple

import numpy as np

from scoring.jit import compile_kernel
from scoring.prediction.closures import ROOT_STATE, GrammarTables
from scoring.text.ranges import Array

# The indices of `Chart.counters`.
ITEM_COUNT = 0
NODE_COUNT = 1
COLUMN_NODE = 2
NEXT_SERIAL = 3
WORK_BUDGET = 4

ITEM = np.dtype([("state", np.int32), ("node", np.int32), ("weight", np.float64)])


class Chart(NamedTuple):
    items: Array
    """Its length is a power of two. Item 0 expects a sentence, and is all of node 0."""
    node_offsets: Array
    """Node n is `items[node_offsets[n] : node_offsets[n + 1]]`."""
    completed_weights: Array
    """While a node is built: for each earlier node, the weight of its rules that end here. Otherwise 0."""
    completed_heap: Array
    """The number of such nodes, and then those nodes as a binary heap with the latest on top."""
    slots: Array
    """A hash table of the node being built, with twice as many slots as items. It holds serial numbers."""
    counters: Array


def create_chart(tables: GrammarTables, capacity: int, work_budget: int) -> Chart:
    """Return a chart for `capacity` items that expects the start of a sentence."""
    chart = Chart(
        items=np.zeros(capacity, ITEM),
        node_offsets=np.zeros(capacity, np.int64),
        completed_weights=np.zeros(capacity),
        completed_heap=np.zeros(capacity + 1, np.int64),
        slots=np.zeros(2 * capacity, np.int64),
        counters=np.array([1, 1, 0, 1, work_budget]),
    )
    # Empty sentences cannot be observed, so the weight sums over any number of them.
    chart.items[0] = (ROOT_STATE, 0, 1 / (1 - tables.empty_probabilities[0]))
    chart.node_offsets[1] = 1
    return chart


@compile_kernel
def copy_reachable_nodes(source: Chart, target: Chart) -> None:
    """Copy to the new chart `target` the nodes that the column of `source` still leads to, keeping their order."""
    source_items, source_offsets, _, _, _, source_counters = source
    target_items, target_offsets, _, _, _, target_counters = target
    column = source_counters[COLUMN_NODE]
    is_reachable = np.zeros(len(source_offsets), np.bool_)
    pending_nodes = [column]
    while pending_nodes:
        node = pending_nodes.pop()
        if not is_reachable[node]:
            is_reachable[node] = True
            for index in range(source_offsets[node], source_offsets[node + 1]):
                pending_nodes.append(np.int64(source_items[index].node))

    new_numbers = np.zeros(len(source_offsets), np.int64)
    node_count = 1
    item_count = 1
    for node in range(1, len(is_reachable)):
        if is_reachable[node]:
            for index in range(source_offsets[node], source_offsets[node + 1]):
                target_items[item_count] = source_items[index]
                item_count += 1
            new_numbers[node] = node_count
            node_count += 1
            target_offsets[node_count] = item_count
    for index in range(item_count):
        target_items[index].node = new_numbers[target_items[index].node]
    target_counters[ITEM_COUNT] = item_count
    target_counters[NODE_COUNT] = node_count
    target_counters[COLUMN_NODE] = new_numbers[column]
    target_counters[WORK_BUDGET] = source_counters[WORK_BUDGET]
