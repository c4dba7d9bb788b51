"""Boundary counts, and the metrics over them."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from scoring.metrics import Metric, Table, build_f_metrics
from scoring.report import Evidence
from scoring.segmentation.partitions import map_partitions
from scoring.text.ranges import Array, ByteRanges
lazy from scoring.segmentation import kernels

COUNTS = ("hits", "insertions", "deletions")


def build_metrics() -> Sequence[Metric]:
    return build_f_metrics(_get_boundary_totals, empty=Fraction(1))


def count_boundaries(gold: ByteRanges, system: ByteRanges) -> Array:
    """Return one row for each of COUNTS, and one column for each pair of segmentations of the same word."""

    def count_partition(rows: slice) -> Array:
        counts = np.empty((len(COUNTS), len(gold[rows])), np.int64)
        kernels.count_boundaries(*gold[rows].arrays, *system[rows].arrays, counts)
        return counts

    return map_partitions(count_partition, len(gold))


def build_evidence(gold_morphs: list[str], system_morphs: list[str]) -> Evidence:
    """Return both segmentations and their boundaries. A boundary is the number of characters before it."""
    word = "".join(gold_morphs)
    gold_boundaries = set(accumulate(map(len, gold_morphs[:-1])))
    system_boundaries = set(accumulate(map(len, system_morphs[:-1])))
    return {
        "kind": "boundaries",
        "word": word,
        "gold": " ".join(gold_morphs),
        "answer": " ".join(system_morphs) or word,
        "answered": bool(system_morphs),
        "hits": sorted(gold_boundaries & system_boundaries),
        "insertions": sorted(system_boundaries - gold_boundaries),
        "deletions": sorted(gold_boundaries - system_boundaries),
    }


def _get_boundary_totals(table: Table) -> tuple[Array, Array, Array]:
    """Return each word's matched, predicted and gold boundaries."""
    hits = table["hits"]
    return hits, hits + table["insertions"], hits + table["deletions"]
