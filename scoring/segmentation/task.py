"""The `segmentation` task. The modules that need Numba are loaded only when there are files to read."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from pydantic import Field

from scoring.concurrency import run_concurrently
from scoring.errors import format_count, format_examples, quote_text
from scoring.files import Source
from scoring.metrics import Metric
from scoring.options import Options
from scoring.report import Breakdown, Chart, Evidence, Report, Tally
from scoring.segmentation.breakdowns import break_down_by_length, break_down_by_morph_count, build_length_chart
from scoring.segmentation.metrics import COUNTS, build_evidence, build_metrics
from scoring.task import Excerpt, Task
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import split_words
lazy from scoring.segmentation.gold import read_gold
lazy from scoring.segmentation.readers import Segmentations, read_segmentations
lazy from scoring.segmentation.word_list import WordList, read_word_list
lazy from scoring.text.interning import count_characters


class SegmentationOptions(Options):
    max_missing: float = Field(
        0.01, ge=0, le=1, description="The largest share of the listed words that a file may leave out or misspell."
    )


class Segmentation(Task[SegmentationOptions]):
    name = "segmentation"
    version = 1
    title = "Morph boundary precision, recall and F, by word type"
    item = "word"
    formats = {
        "input": "One word per line, optionally after its count and a space.",
        "gold": "On each line a word, a TAB, and its correct segmentations separated by a comma and a space.",
        "system": "Every listed word on a line of its own, in any order, with a space at each boundary and no count.",
    }
    counts = COUNTS
    option_type = SegmentationOptions
    needs_input = True
    repeats_by_chance = False
    example = ("boulevard\tboulevard\ncupbearers'\tcup bear er s '\n", "boule vard\ncup bearer s'\n")

    def __init__(self, gold: Source, input: Source | None, options: SegmentationOptions) -> None:
        super().__init__(gold, input, options)
        if input is None:
            gold_words = read_gold(gold)
            self._word_list = WordList(gold_words.words)
        else:
            gold_words, self._word_list = run_concurrently(partial(read_gold, gold), partial(read_word_list, input))
        word_rows = self._word_list.find(gold_words.words)
        listed_rows = np.flatnonzero(word_rows >= 0)
        if not len(listed_rows):
            raise gold.refuse("has no word that is in the word list. Check that the two files belong together.")
        self._gold = gold_words.take_rows(listed_rows)
        self.word_rows = word_rows[listed_rows]
        """Each item's row in the word list."""
        self._unlisted_words = gold_words.words[np.flatnonzero(word_rows < 0)].to_list()
        if unlisted_count := len(self._unlisted_words):
            examples = format_examples([quote_text(word) for word in self._unlisted_words[:5]], unlisted_count)
            self.notes.append(f"Ignored {format_count(unlisted_count, 'gold word')} outside the word list: {examples}.")

    @classmethod
    def metrics(cls, options: SegmentationOptions) -> Sequence[Metric]:
        return build_metrics()

    @classmethod
    def check(cls, input: Source, system: Source, options: SegmentationOptions) -> Sequence[str]:
        return read_segmentations(system, read_word_list(input), options.max_missing).feedback

    def tally(self, system: Source) -> Tally:
        return self.tally_segmentations(self.read_system(system))

    def tally_missing(self) -> Tally:
        return self.tally_segmentations(Segmentations.build_unanswered(self._word_list))

    def read_system(self, system: Source) -> Segmentations:
        return read_segmentations(system, self._word_list, self.options.max_missing)

    def tally_segmentations(self, segmentations: Segmentations) -> Tally:
        selected = segmentations.select(self.word_rows)
        chosen_alternatives, counts = self._gold.match_segmentations(selected)
        table = dict(zip(COUNTS, counts, strict=True))
        table["answered"] = (selected.sizes > 0).astype(np.int64)
        return Tally(table, segmentations.feedback, partial(self._build_evidence, chosen_alternatives, selected))

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        breakdowns = [break_down_by_morph_count(report, rows), break_down_by_length(report, self._word_lengths, rows)]
        return [breakdown for breakdown in breakdowns if len(breakdown.groups) > 1]

    def charts(self, report: Report, rows: Array | None) -> Sequence[Chart]:
        return [build_length_chart(break_down_by_length(report, self._word_lengths, rows))]

    def describe(self, evidence: Evidence) -> str:
        """Return the trace line of evaluation.perl."""
        hits, insertions, deletions = (len(evidence[name]) for name in COUNTS)
        return (
            f"DES: {evidence['gold']}, SUG: {evidence['answer']}, #hits: {hits}, #ins: {insertions}, #del: {deletions}"
        )

    @cached_property
    def keys(self) -> Sequence[str]:
        return self._gold.words.to_list()

    @property
    def excluded_keys(self) -> Sequence[str]:
        return self._unlisted_words

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        return Excerpt("".join(map(self._gold.format_line, rows)), None)

    @cached_property
    def _word_lengths(self) -> Array:
        return count_characters(self._gold.words)

    def _build_evidence(self, chosen_alternatives: Array, segmentations: ByteRanges, row: int) -> Evidence:
        gold_morphs = split_words(self._gold.alternatives.get_text(chosen_alternatives[row]))
        return build_evidence(gold_morphs, split_words(segmentations.get_text(row)))
