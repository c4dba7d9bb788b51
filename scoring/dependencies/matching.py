"""Which of a system's words and edges are correct, and the counts of that for each gold sentence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.dependencies.alignment import align_words
from scoring.dependencies.kernels import ROOT, UNALIGNED
from scoring.dependencies.metrics import CONTENT_METRICS
from scoring.dependencies.readers import Labels, Treebank, encode_edges, remove_subtype
from scoring.text.alignment import match_spans
from scoring.text.ragged import count_true
from scoring.text.ranges import Array, ByteRanges


@dataclass(frozen=True)
class Matching:
    """A system's treebank beside gold's. The aligned pairs of words are `gold_words[i]` and `system_words[i]`."""

    gold: Treebank
    system: Treebank
    partners: Array
    """For each system word, the gold word aligned with it or UNALIGNED. The last element makes ROOT its own partner."""
    gold_words: Array
    system_words: Array

    @classmethod
    def from_treebanks(cls, gold: Treebank, system: Treebank) -> Matching:
        partners = align_words(gold.document, system.document)
        system_words = np.flatnonzero(partners != UNALIGNED)
        gold_words = partners.take(system_words).astype(np.intp)
        return cls(gold, system, np.append(partners, np.int32(ROOT)), gold_words, system_words)

    @cached_property
    def is_correct(self) -> dict[str, Array]:
        """For each metric that compares words, whether each aligned pair is correct."""
        gold = self.gold
        system = self.system
        upos = self._compare_labels(gold.upos, system.upos)
        features = self._compare_labels(gold.features, system.features)
        relation = self._compare_labels(gold.relations, system.relations)
        xpos = self._compare_labels(gold.xpos, system.xpos)
        lemma = self._compare_lemmas()
        head = gold.heads.take(self.gold_words) == self.partners.take(system.heads.take(self.system_words))
        content_arc = head & relation & gold.is_content.take(self.gold_words)
        children = self._compare_functional_children(head & relation & upos & features)
        return {
            "words": np.ones_like(head),
            "upos": upos,
            "xpos": xpos,
            "ufeats": features,
            "alltags": upos & xpos & features,
            "lemmas": lemma,
            "uas": head,
            "las": head & relation,
            "clas": content_arc,
            "mlas": content_arc & upos & features & children,
            "blex": content_arc & lemma,
        }

    @cached_property
    def system_word_bounds(self) -> Array:
        """The first system word that starts in each gold sentence or after it, and then the number of words."""
        return self._find_bounds(self.system.document.word_spans[0])

    @cached_property
    def pair_bounds(self) -> Array:
        """The first aligned pair of each gold sentence, and then the number of pairs."""
        return np.searchsorted(self.gold_words, self.gold.document.first_words)

    def count_by_sentence(self) -> dict[str, Array]:
        """Return the item table: the columns NAME_correct, NAME_gold and NAME_predicted for each metric."""
        gold = self.gold.document
        system = self.system.document
        word_bounds = self.system_word_bounds
        word_totals = (np.diff(gold.first_words), np.diff(word_bounds))
        content_totals = (
            count_true(self.gold.is_content, gold.first_words),
            count_true(self.system.is_content, word_bounds),
        )
        counts = {
            "tokens": self._count_spans(gold.token_offsets, system.token_offsets),
            "sentences": self._count_spans(gold.sentence_offsets, system.sentence_offsets),
        }
        for name, is_correct in self.is_correct.items():
            totals = content_totals if name in CONTENT_METRICS else word_totals
            counts[name] = (count_true(is_correct, self.pair_bounds), *totals)

        gold_edges = self.gold.edges
        system_edges = self.system.edges
        edge_totals = (
            np.diff(np.searchsorted(gold_edges.words, gold.first_words)),
            np.diff(np.searchsorted(system_edges.words, word_bounds)),
        )
        counts["elas"] = (self._count_edges(gold_edges.labels, system_edges.labels), *edge_totals)
        universal_labels = [edges.labels.map_names(_remove_step_subtypes) for edges in (gold_edges, system_edges)]
        counts["eulas"] = (self._count_edges(*universal_labels), *edge_totals)

        table = {
            f"{name}_{kind}": column
            for name, columns in counts.items()
            for kind, column in zip(("correct", "gold", "predicted"), columns, strict=True)
        }
        table["content_aligned"] = count_true(self.gold.is_content.take(self.gold_words), self.pair_bounds)
        return {name: column.astype(np.int64, copy=False) for name, column in table.items()}

    def _compare_labels(self, gold: Labels, system: Labels) -> Array:
        return gold.ids.take(self.gold_words) == system.translate_ids(gold).take(self.system_words)

    def _compare_lemmas(self) -> Array:
        """Any lemma is correct where gold's is `_`."""
        lemma_table, gold_ids = self.gold.interned_lemmas
        [unannotated_id] = lemma_table.find(ByteRanges.from_strings(["_"]))
        expected = gold_ids.take(self.gold_words)
        found = lemma_table.find(self.system.document.get_lemmas()).take(self.system_words)
        return (expected == found) | (expected == unannotated_id)

    def _compare_functional_children(self, is_equal_child: Array) -> Array:
        """Return whether each pair has the same functional children, given which pairs agree as children.

        The alignment preserves order, so the two lists are equal when every child on either side has an equal partner.
        """
        gold = self.gold
        system = self.system
        # Shifted by one, so that ROOT has an index.
        size = len(gold.heads) + 1
        equal_children = self.gold_words[is_equal_child & gold.is_functional.take(self.gold_words)]
        equal_counts = np.bincount(gold.heads.take(equal_children) + 1, minlength=size)[1:].take(self.gold_words)
        gold_counts = np.bincount(gold.heads[gold.is_functional] + 1, minlength=size)[1:]
        system_counts = np.bincount(system.heads[system.is_functional] + 1, minlength=len(system.heads) + 1)[1:]
        is_gold_covered = gold_counts.take(self.gold_words) == equal_counts
        return is_gold_covered & (system_counts.take(self.system_words) == equal_counts)

    def _find_bounds(self, starts: Array) -> Array:
        """Return the index in the sorted text offsets `starts` at which each gold sentence begins, then their count."""
        return np.searchsorted(starts, self.gold.document.sentence_offsets)

    def _count_spans(self, gold_offsets: Array, system_offsets: Array) -> tuple[Array, Array, Array]:
        gold_bounds = self._find_bounds(gold_offsets[:-1])
        system_bounds = self._find_bounds(system_offsets[:-1])
        is_matched = match_spans(
            gold_offsets[:-1], gold_offsets[1:], system_offsets[:-1], system_offsets[1:], gold_offsets[-1]
        )
        return count_true(is_matched, gold_bounds), np.diff(gold_bounds), np.diff(system_bounds)

    def _count_edges(self, gold_labels: Labels, system_labels: Labels) -> Array:
        """Count the correct edges in each gold sentence. No edge of either file is matched twice."""
        gold_edges = self.gold.edges
        words = self.partners.take(self.system.edges.words)
        heads = self.partners.take(self.system.edges.heads)
        is_aligned = (words != UNALIGNED) & (heads != UNALIGNED)
        system_keys = np.sort(encode_edges(words, heads, system_labels.translate_ids(gold_labels))[is_aligned])
        # The keys sort by word first, so sorting leaves `gold_edges.words` in step with them.
        gold_keys = np.sort(encode_edges(gold_edges.words, gold_edges.heads, gold_labels.ids))
        copy_indices = np.arange(len(gold_keys)) - np.searchsorted(gold_keys, gold_keys)
        system_copies = np.searchsorted(system_keys, gold_keys, "right") - np.searchsorted(system_keys, gold_keys)
        edge_bounds = np.searchsorted(gold_edges.words, self.gold.document.first_words)
        return count_true(copy_indices < system_copies, edge_bounds)


def _remove_step_subtypes(label: str) -> str:
    return ">".join(map(remove_subtype, label.split(">")))
