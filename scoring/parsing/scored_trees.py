"""One file of trees, scored against gold block by block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scoring.concurrency import map_concurrently
from scoring.parsing import kernels
from scoring.parsing.evalb.parameters import Parameters
from scoring.parsing.kernels import CROSSING, MATCHED, UNMATCHED
from scoring.parsing.scanner import LABEL
from scoring.parsing.trees import TreeBlock, Trees, iterate_block_rows
from scoring.parsing.vocabulary import SymbolTable
from scoring.parsing.word_comparison import WordComparison
from scoring.report import Evidence
from scoring.text.diagnostics import describe_unmatched_labels
from scoring.text.ranges import Array

COUNTS = ("matched", "predicted", "gold", "crossing", "words", "correct_tags")


class ScoredBlock(NamedTuple):
    """Consecutive sentences without their deleted words. The arrays of both blocks may go on past their offsets."""

    gold: TreeBlock
    system: TreeBlock
    gold_marks: Array
    system_marks: Array
    is_parsed: Array
    counts: dict[str, Array]


class ScoredTrees:
    """Each sentence's counts. Marks are not stored: evidence and label counts score their rows again."""

    def __init__(self, gold: Trees, comparison: WordComparison, parameters: Parameters) -> None:
        self.gold = gold
        self.system = comparison.trees
        self.vocabulary = comparison.trees.vocabulary
        self._is_labelled = bool(parameters.labelled)
        # Sentences with no words at the end of gold need no tree.
        padding = (0, len(gold) - len(comparison.has_same_words))
        self._has_same_words = np.pad(comparison.has_same_words, padding)
        self.is_missing = np.pad(comparison.is_missing, padding)
        self._has_tree = ~self.is_missing & ~np.pad(comparison.is_malformed, padding)
        self.is_parsed = np.empty(len(gold), np.bool_)
        self._counts = {name: np.empty(len(gold), np.int32) for name in COUNTS}
        for rows, block in self._iterate_scored_blocks():
            self.is_parsed[rows] = block.is_parsed
            for name in COUNTS:
                self._counts[name][rows] = block.counts[name]

    def build_table(self, cutoff: int) -> dict[str, Array]:
        """Return the item table. A sentence is short if its length is at most `cutoff`."""
        return self._counts | {
            "length": self.gold.lengths.copy(),
            "short": (self.gold.lengths <= cutoff).astype(np.int32),
            "parsed": self.is_parsed.astype(np.int32),
            "missing": self.is_missing.astype(np.int32),
        }

    def count_labels(self, is_selected: Array) -> tuple[Array, Array]:
        """Count gold's and the system's brackets in the selected sentences, by label and mark."""
        gold_counts = np.zeros((len(self.vocabulary.labels), MATCHED + 1), np.int64)
        system_counts = np.zeros_like(gold_counts)
        for rows, block in self._iterate_scored_blocks():
            _add_label_counts(gold_counts, block.gold, block.gold_marks, is_selected[rows])
            _add_label_counts(system_counts, block.system, block.system_marks, is_selected[rows] & block.is_parsed)
        return gold_counts, system_counts

    def build_evidence(self, row: int) -> Evidence:
        gold, system, gold_marks, system_marks, is_parsed, counts = self._score_rows(slice(row, row + 1))
        words = slice(counts["words"][0])
        return {
            "kind": "trees",
            "sentence": " ".join(self.gold.get_words(row)),
            "parsed": bool(is_parsed[0]),
            "words": self.vocabulary.words.get_texts(gold.words[words]),
            "gold_tags": self.vocabulary.tags.get_texts(gold.tags[words]),
            "system_tags": self.vocabulary.tags.get_texts(system.tags[words]) if is_parsed[0] else [],
            "gold": self._describe_brackets(gold.brackets[: counts["gold"][0]], gold_marks, "missed"),
            "system": self._describe_brackets(system.brackets[: counts["predicted"][0]], system_marks, "extra"),
        }

    def describe_unmatched_symbols(self) -> list[str]:
        """Name the system's labels and tags that follow another convention than gold's. The result depends on gold.

        A convention holds throughout a file, so the system's first block with a word is a large enough sample.
        """
        sample = next((block for block in self.system.blocks if len(block.words)), None)
        if sample is None:
            return []
        gold_vocabulary = self.gold.vocabulary
        system_labels = _count_texts(sample.brackets[:, LABEL], self.vocabulary.labels)
        system_tags = _count_texts(sample.tags, self.vocabulary.tags)
        notes = [describe_unmatched_labels(system_tags, _list_normalized(gold_vocabulary.tags), "tag")]
        if self._is_labelled:
            notes.insert(0, describe_unmatched_labels(system_labels, _list_normalized(gold_vocabulary.labels)))
        return [note for note in notes if note]

    def _iterate_scored_blocks(self) -> Iterator[tuple[slice, ScoredBlock]]:
        block_rows = list(iterate_block_rows(len(self.gold)))
        return zip(block_rows, map_concurrently(self._score_rows, block_rows), strict=True)

    def _score_rows(self, rows: slice) -> ScoredBlock:
        """Score `rows`, which lie in one block."""
        words, tags, labels = self.vocabulary
        gold = self.gold.unpack_rows(rows)
        system = self.system.unpack_rows(rows)
        # Gold's tags decide what is deleted where the words are the same, and otherwise each side's own do.
        has_same_words = self._has_same_words[rows]
        kernels.delete_words(system, gold, has_same_words, tags.flags)
        kernels.delete_words(gold, gold, np.zeros_like(has_same_words), tags.flags)

        word_counts = gold.word_counts
        same_word_counts = kernels.count_equivalent(
            gold.words, gold.word_offsets, system.words, system.word_offsets, words.equivalences
        )
        is_parsed = self._has_tree[rows] & (system.word_counts == word_counts) & (same_word_counts == word_counts)
        same_tag_counts = kernels.count_equivalent(
            gold.tags, gold.word_offsets, system.tags, system.word_offsets, tags.equivalences
        )
        gold_marks = np.full(gold.bracket_offsets[-1], UNMATCHED, np.uint8)
        system_marks = np.full(system.bracket_offsets[-1], UNMATCHED, np.uint8)
        matched_counts = kernels.match_brackets(
            gold, system, is_parsed, self._is_labelled, labels.equivalences, len(labels), gold_marks, system_marks
        )
        predicted_counts = system.bracket_counts * is_parsed
        counts = {
            "matched": matched_counts,
            "predicted": predicted_counts,
            "gold": gold.bracket_counts,
            "crossing": kernels.mark_crossing(gold, system, matched_counts < predicted_counts, system_marks),
            "words": word_counts,
            "correct_tags": same_tag_counts * is_parsed,
        }
        return ScoredBlock(gold, system, gold_marks, system_marks, is_parsed, counts)

    def _describe_brackets(self, brackets: Array, marks: Array, unmatched_name: str) -> list[dict[str, str | int]]:
        mark_names = {MATCHED: "matched", CROSSING: "crossing", UNMATCHED: unmatched_name}
        return [
            {"label": self.vocabulary.labels.texts[label], "start": start, "end": end, "mark": mark_names[mark]}
            for (label, start, end), mark in zip(brackets.tolist(), marks.tolist(), strict=False)
        ]


def _add_label_counts(counts: Array, block: TreeBlock, marks: Array, is_selected: Array) -> None:
    """Add the brackets of the selected sentences of `block` to `counts`, by label and mark."""
    cells = block.brackets[: len(marks), LABEL] * counts.shape[1] + marks
    selected_cells = cells[np.repeat(is_selected, block.bracket_counts)]
    counts += np.bincount(selected_cells, minlength=counts.size).reshape(counts.shape)


def _count_texts(ids: Array, table: SymbolTable) -> dict[str, int]:
    counts = np.bincount(ids)
    present_ids = np.flatnonzero(counts)
    return dict(zip(table.get_texts(present_ids), counts[present_ids].tolist(), strict=True))


def _list_normalized(table: SymbolTable) -> set[str]:
    """Return the normalized forms in `table`: those of its file, and those that the parameters pair."""
    return set(table.get_texts(np.unique(table.normalized_ids))) - {""}
