"""Row-wise kernels on both cores."""

import math
from collections.abc import Callable

import numpy as np

from scoring.concurrency import THREAD_COUNT, map_concurrently
from scoring.text.ranges import BLOCK_ROWS, Array, iterate_blocks


def map_partitions(function: Callable[[slice], Array], row_count: int) -> Array:
    """Call `function` on one partition of the rows in each thread, and join the results on their last axis."""
    partition_size = max(BLOCK_ROWS, math.ceil(row_count / THREAD_COUNT))
    partitions = iterate_blocks(row_count, partition_size) if row_count else [slice(None)]
    return np.concatenate(list(map_concurrently(function, partitions)), axis=-1)
