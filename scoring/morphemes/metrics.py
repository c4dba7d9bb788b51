"""The comparison of a system's morphemes with gold's, and the metrics over its counts."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cpdist

from scoring.metrics import Metric, Table, build_f_metrics
from scoring.report import Evidence
from scoring.text.ranges import Array, ByteRanges, iterate_blocks

COUNTS = ("matched", "predicted", "gold")
BOUNDARY = "|"
BATCH_ROWS = 512
"""Rows compared at once. Their strings then stay in the processor's cache, and need no fresh memory."""


class MorphemeMatcher:
    """Gold's morphemes, ready to compare."""

    def __init__(self, morphemes: ByteRanges) -> None:
        self.morphemes = morphemes
        texts = unify_boundaries(morphemes)
        self._texts = np.array(texts, object)
        # Equal morphemes share one object, which then stays in the processor's cache with its hash.
        canonical: dict[str, str] = {}
        self._sequences = np.empty(len(texts), object)
        for row, text in enumerate(texts):
            pieces = text.split(BOUNDARY)
            self._sequences[row] = tuple(map(canonical.setdefault, pieces, pieces, strict=True))
        self._lengths = np.fromiter(map(len, self._sequences), np.int64)

    def count_matches(self, predictions: ByteRanges) -> dict[str, Array]:
        """Return the columns of COUNTS and `distance`. Only rows whose bytes differ from gold's need aligning."""
        matched = self._lengths.copy()
        predicted = self._lengths.copy()
        distance = np.zeros_like(self._lengths)
        differing_rows = np.flatnonzero(predictions.differs_from(self.morphemes))
        for batch in iterate_blocks(len(differing_rows), BATCH_ROWS):
            rows = differing_rows[batch]
            texts = unify_boundaries(predictions[rows])
            sequences = list(map(str.split, texts, repeat(BOUNDARY), strict=False))
            match_counts = map(LCSseq.similarity, self._sequences[rows].tolist(), sequences, strict=True)
            matched[rows] = np.fromiter(match_counts, np.int64)
            predicted[rows] = np.fromiter(map(len, sequences), np.int64)
            distance[rows] = cpdist(self._texts[rows].tolist(), texts, scorer=Levenshtein.distance)
        return {"matched": matched, "predicted": predicted, "gold": self._lengths.copy(), "distance": distance}

    def build_evidence(self, predictions: ByteRanges, row: int) -> Evidence:
        """Return both sides' morphemes. Those marked as matched are a longest common subsequence."""
        gold_text = self._texts[row]
        (system_text,) = unify_boundaries(predictions[row : row + 1])
        gold_sequence = gold_text.split(BOUNDARY)
        system_sequence = system_text.split(BOUNDARY)
        gold = [{"text": text, "matched": False} for text in gold_sequence]
        system = [{"text": text, "matched": False} for text in system_sequence]
        for block in LCSseq.editops(gold_sequence, system_sequence).as_matching_blocks():
            for offset in range(block.size):
                gold[block.a + offset]["matched"] = True
                system[block.b + offset]["matched"] = True
        return {"gold": gold, "system": system, "distance": Levenshtein.distance(gold_text, system_text)}


def unify_boundaries(morphemes: ByteRanges) -> list[str]:
    """Write each boundary as BOUNDARY. As in SIGMORPHON's script, a bar in the text is one too."""
    boundary = BOUNDARY.encode()
    data = morphemes.join_lines().replace(b" @@", boundary).replace(b" ", boundary)
    return data.decode().split("\n")


def build_metrics() -> Sequence[Metric]:
    distance = Metric("distance", "Distance", _get_distance_terms, empty=None, higher_is_better=False, percent=False)
    return (*build_f_metrics(_get_morpheme_counts), distance)


def _get_morpheme_counts(table: Table) -> tuple[Array, Array, Array]:
    return table["matched"], table["predicted"], table["gold"]


def _get_distance_terms(table: Table) -> tuple[Array, Array]:
    return table["distance"], np.ones_like(table["distance"])
