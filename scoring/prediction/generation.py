"""Samples the files of a track from a grammar."""

from dataclasses import dataclass

import numpy as np

from scoring.errors import Refused
from scoring.prediction.grammar import Grammar
from scoring.prediction.kernels import SAMPLED_SYMBOL, STARTS_INDEPENDENTLY, STEP
from scoring.prediction.parser import TOO_AMBIGUOUS_MESSAGE, ParseError, Parser
from scoring.text.ranges import Array

MAX_SYMBOLS = 10_000_000


@dataclass(frozen=True)
class TrackFiles:
    """The texts of a track's three files."""

    train: str
    input: str
    gold: str


def generate_track(
    grammar: Grammar, seed: int, *, train_count: int, prefix_count: int, min_length: int, max_length: int
) -> TrackFiles:
    """Sample every line independently. A training sequence is as long as the longest prefix and its gold symbol."""
    if not 1 <= min_length <= max_length:
        raise Refused("the shortest prefix must have at least 1 symbol, and no more than the longest.")
    if (train_count + prefix_count) * (max_length + 1) > MAX_SYMBOLS:
        raise Refused(f"that takes more than the limit of {MAX_SYMBOLS:,} symbols. Ask for fewer or shorter lines.")
    parser = Parser(grammar)
    terminals = np.array(grammar.terminals, object)
    train_rng, prefix_rng, length_rng = np.random.default_rng(seed).spawn(3)
    train_sequences = sample_sequences(parser, train_rng, train_count, max_length + 1)
    sequences = sample_sequences(parser, prefix_rng, prefix_count, max_length + 1)
    lengths = length_rng.integers(min_length, max_length + 1, prefix_count)
    _extend_nested_prefixes(sequences, lengths)
    rows = list(zip(terminals[sequences].tolist(), lengths.tolist(), strict=True))
    return TrackFiles(
        train="".join(" ".join(symbols) + "\n" for symbols in terminals[train_sequences].tolist()),
        input="".join(" ".join(symbols[:length]) + "\n" for symbols, length in rows),
        gold="".join(symbols[length] + "\n" for symbols, length in rows),
    )


def sample_sequences(parser: Parser, rng: np.random.Generator, count: int, length: int) -> Array:
    """Return `count` rows of `length` terminal indices. The parser samples them, as an expansion may never finish."""
    steps = np.zeros(count * length, STEP)
    steps["symbol"] = SAMPLED_SYMBOL
    steps["random_value"] = rng.random(len(steps))
    steps["start"][::length] = STARTS_INDEPENDENTLY
    try:
        parser.parse_steps(steps)
    except ParseError as error:
        raise parser.grammar.source.refuse(f"step {error.step % length}: {TOO_AMBIGUOUS_MESSAGE}") from None
    return steps["symbol"].reshape(count, length).copy()


def _extend_nested_prefixes(sequences: Array, lengths: Array) -> None:
    """Increase `lengths` in place until no longer prefix begins with a shorter one.

    This looks at no symbol after a prefix's end, so gold keeps its distribution, and the bound stays true.
    """
    rows = np.arange(len(lengths))
    # The rows of a group agree up to `length`.
    groups = np.zeros(len(lengths), np.int64)
    radix = sequences.max(initial=0) + 1
    for length in range(1, sequences.shape[1] - 1):
        keys = groups * radix + sequences[rows, length - 1]
        _, groups, group_sizes = np.unique(keys, return_inverse=True, return_counts=True)
        is_longer = lengths[rows] > length
        is_continued = np.isin(groups, groups[is_longer])
        lengths[rows[is_continued & ~is_longer]] += 1
        is_shared = is_continued & (group_sizes[groups] > 1)
        rows = rows[is_shared]
        groups = groups[is_shared]
        if not len(rows):
            break
