"""Random item weights, with a row for each trial. They are generated in blocks of items, to bound memory."""

from collections.abc import Callable, Iterator

import numpy as np

from scoring.metrics import Column

type WeightSampler = Callable[[np.random.Generator, int, int], Iterator[Column]]

BLOCK_SIZE = 1024
COUNTING_BATCH_SIZE = 16
"""The trials whose draws are counted at once, which keeps the counts within the CPU cache."""


def split_count(total: int, block_size: int = BLOCK_SIZE) -> list[int]:
    """Split `total` into block sizes: 2,500 gives 1,024, 1,024 and 452."""
    return [min(block_size, total - start) for start in range(0, total, block_size)]


def sample_swaps(rng: np.random.Generator, trial_count: int, item_count: int) -> Iterator[Column]:
    """Yield blocks that hold 1 where a trial exchanges two systems' outputs for an item, and 0 elsewhere."""
    for width in split_count(item_count):
        random_bytes = rng.integers(256, size=(trial_count, (width + 7) // 8), dtype=np.uint8)
        yield np.unpackbits(random_bytes, axis=1, count=width)


def sample_bootstrap_weights(rng: np.random.Generator, trial_count: int, item_count: int) -> Iterator[Column]:
    """Yield blocks that hold how often each item occurs in a sample with replacement."""
    widths = split_count(item_count)
    draws_per_block = rng.multinomial(item_count, np.array(widths) / item_count, trial_count)
    for width, draw_counts in zip(widths, draws_per_block.T, strict=True):
        draws = rng.integers(width, size=draw_counts.sum(), dtype=np.uint16)
        yield _count_draws(draws, draw_counts, width)


def _count_draws(draws: Column, draw_counts: Column, width: int) -> Column:
    """Return how often each trial drew each item. `draws` holds the `draw_counts` items of one trial after another."""
    weights = np.empty((len(draw_counts), width), np.int32)
    offsets = np.concatenate([[0], np.cumsum(draw_counts)])
    for start in range(0, len(draw_counts), COUNTING_BATCH_SIZE):
        batch_counts = draw_counts[start : start + COUNTING_BATCH_SIZE]
        end = start + len(batch_counts)
        flat_indices = np.repeat(np.arange(len(batch_counts)) * width, batch_counts)
        flat_indices += draws[offsets[start] : offsets[end]]
        weights[start:end] = np.bincount(flat_indices, minlength=len(batch_counts) * width).reshape(-1, width)
    return weights
