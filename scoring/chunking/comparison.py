"""Matching predictions against gold: the counting that the task, `ChunkerEvaluator` and `conlleval` share."""

from functools import cached_property

import numpy as np

from scoring.chunking.chunks import GoldIndex
from scoring.chunking.metrics import NOT_LISTED
from scoring.chunking.predictions import Predictions
from scoring.text.ranges import Array


class Comparison:
    def __init__(self, gold: GoldIndex, predictions: Predictions) -> None:
        self.gold = gold
        self.predictions = predictions
        self.is_matched = gold.match_chunks(predictions.first_best)
        self.is_correct_candidate = gold.match_chunks(predictions.candidates)
        self.nbest_offsets = np.cumsum(predictions.nbest_sizes) - predictions.nbest_sizes
        """The first n-best entry of each sentence."""
        self.gold_ranks = self._find_gold_ranks()

    @cached_property
    def table(self) -> dict[str, Array]:
        """The item table. Stored results hold its column names."""
        item_count = self.gold.item_count
        predictions = self.predictions
        # The pool is stored in the order that the metrics sort it in, which makes their sort a single pass.
        order = np.argsort(-predictions.candidate_scores, kind="stable")
        candidate_items = predictions.candidates.items[order]
        return {
            "matched": np.bincount(predictions.first_best.items[self.is_matched], minlength=item_count),
            "predicted": predictions.first_best.count_by_item(item_count),
            "gold": self.gold.chunk_counts.copy(),
            "rank": self.gold_ranks,
            "has_nbest": np.full(item_count, predictions.is_present["nbest"].any(), np.int64),
            "has_confidence": np.full(item_count, predictions.is_present["confidence"].any(), np.int64),
            "pool_item": candidate_items,
            # A paired test renumbers pool_item, but ties must remain in gold's order.
            "pool_sentence": candidate_items.copy(),
            "pool_score": predictions.candidate_scores[order],
            "pool_right": self.is_correct_candidate[order].astype(np.int64),
        }

    def count_by_type(self, mask: Array | None = None) -> dict[str, dict[str, int]]:
        """Return the first-best counts of each type that gold or the system has in the sentences of `mask`."""
        first_best = self.predictions.first_best
        chunk_sets = {"matched": first_best[self.is_matched], "predicted": first_best, "gold": self.gold.chunks}
        counts = {}
        for count_name, chunks in chunk_sets.items():
            selected_chunks = chunks if mask is None else chunks[mask[chunks.items]]
            counts[count_name] = selected_chunks.count_by_type()
        type_names = sorted(counts["predicted"].keys() | counts["gold"].keys())
        return {name: {count_name: counts[count_name].get(name, 0) for count_name in counts} for name in type_names}

    def _find_gold_ranks(self) -> Array:
        """Return the 0-based rank of each sentence's first n-best entry that has exactly gold's chunks."""
        chunks = self.predictions.nbest_chunks
        entry_sentences = self.predictions.get_entry_sentences()
        entry_count = len(entry_sentences)
        is_matched = self.gold.match_chunks(self.predictions.get_nbest_chunks_by_sentence())
        matched_counts = np.bincount(chunks.items[is_matched], minlength=entry_count)
        has_no_extra_chunk = matched_counts == chunks.count_by_item(entry_count)
        has_every_gold_chunk = matched_counts == self.gold.chunk_counts[entry_sentences]
        exact_entries = np.flatnonzero(has_no_extra_chunk & has_every_gold_chunk)
        first_exact_entries = exact_entries[np.diff(entry_sentences[exact_entries], prepend=-1) > 0]

        sentences = entry_sentences[first_exact_entries]
        ranks = np.full(self.gold.item_count, NOT_LISTED)
        ranks[sentences] = first_exact_entries - self.nbest_offsets[sentences]
        return ranks
