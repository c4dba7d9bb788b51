"""The `tokenization` task: a word is correct if gold has one with the same character span."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Annotated

import numpy as np
from pydantic import Field

from scoring.files import Source
from scoring.metrics import Metric, build_f_metrics
from scoring.options import File, Options
from scoring.report import Breakdown, Evidence, Report, Tally
from scoring.task import Excerpt, Task
from scoring.text.alignment import match_spans
from scoring.text.diagnostics import describe_convention
from scoring.text.interning import ABSENT, count_characters
from scoring.text.ragged import count_true
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import sample_lines
from scoring.tokenization.readers import (
    SegmentedText,
    get_warnings,
    pair_lines,
    read_segmented_text,
    read_vocabulary,
)

LENGTH_BANDS = {"1–20": 1, "21–40": 21, "41–80": 41, "over 80": 81}
WORD_METRICS = build_f_metrics(lambda table: (table["matched"], table["predicted"], table["gold"]))
VOCABULARY_METRICS = (
    Metric("oov_rate", "OOV rate", lambda table: (table["oov_gold"], table["gold"]), None),
    Metric("oov_recall", "OOV recall", lambda table: (table["oov_matched"], table["oov_gold"]), None),
    Metric(
        "iv_recall",
        "IV recall",
        lambda table: (table["matched"] - table["oov_matched"], table["gold"] - table["oov_gold"]),
        None,
    ),
)


class TokenizationOptions(Options):
    vocabulary: Annotated[Source | None, File()] = Field(
        None, description="The training words, one on each line. It adds the OOV rate, OOV recall and IV recall."
    )


class Tokenization(Task[TokenizationOptions]):
    name = "tokenization"
    version = 1
    title = "Word precision, recall and F of segmented running text"
    item = "line"
    formats = {
        "input": "One sentence on each line, not segmented.",
        "gold": "The same lines, with spaces between the words.",
        "system": "The input's lines, in order, with spaces between the words.",
    }
    counts = ("matched", "predicted", "gold")
    option_type = TokenizationOptions
    example = ("我们 喜欢 语言\n今天 天气 很 好\n", "我们 喜欢 语 言\n今天 天气 很好\n")

    def __init__(self, gold: Source, input: Source | None, options: TokenizationOptions) -> None:
        super().__init__(gold, input, options)
        self._gold = read_segmented_text(gold)
        if input is None:
            # The implied input has no blank lines, and messages give its line numbers.
            line_numbers = np.arange(1, len(self._gold.lines) + 1)
            self._input = SegmentedText(gold, self._gold.words, self._gold.first_words, line_numbers)
            if convention := describe_convention(sample_lines(gold.to_utf8())):
                self.notes.append(f"{convention} That is read as part of the text.")
        else:
            self._input = read_segmented_text(input)
            self._validate_input(input)
        if len(self._gold.words) == len(self._gold.lines):
            self.notes.append("No line of gold is split into words.")
        self._is_oov = None
        if options.vocabulary:
            self._is_oov = read_vocabulary(options.vocabulary).find(self._gold.words) == ABSENT

    def _validate_input(self, input: Source) -> None:
        rows = pair_lines(self._gold, self._input)
        if self._gold.words.data != self._input.words.data:
            missing_rows = np.delete(np.arange(len(self._input.lines)), rows)
            row = missing_rows[0] if len(missing_rows) else rows[-1]
            raise input.refuse(
                "gold lacks the text of this line. Give both the same lines.", int(self._input.line_numbers[row])
            )

    @classmethod
    def metrics(cls, options: TokenizationOptions) -> Sequence[Metric]:
        return (*WORD_METRICS, *VOCABULARY_METRICS) if options.vocabulary else WORD_METRICS

    @classmethod
    def headline(cls, options: TokenizationOptions) -> Sequence[str]:
        names = [metric.name for metric in WORD_METRICS]
        return [*names, "oov_recall"] if options.vocabulary else names

    @classmethod
    def check(cls, input: Source, system: Source, options: TokenizationOptions) -> Sequence[str]:
        input_text = read_segmented_text(input)
        segmented = read_segmented_text(system)
        return get_warnings(segmented, input_text, pair_lines(segmented, input_text))

    def tally(self, system: Source) -> Tally:
        segmented = read_segmented_text(system)
        rows = pair_lines(segmented, self._input)
        return self._count_matches(segmented, rows, get_warnings(segmented, self._input, rows))

    def tally_missing(self) -> Tally:
        no_rows = np.empty(0, np.intp)
        empty_text = SegmentedText(self.source, ByteRanges.from_strings([]), np.zeros(1, np.intp), no_rows)
        return self._count_matches(empty_text, no_rows, [])

    def _count_matches(self, segmented: SegmentedText, rows: Array, warnings: list[str]) -> Tally:
        """Count the words of `segmented`, whose lines answer gold's `rows`."""
        gold = self._gold
        word_counts = np.diff(segmented.first_words)
        starts = segmented.words.starts + np.repeat(gold.lines.starts[rows] - segmented.lines.starts, word_counts)
        ends = starts + segmented.words.sizes
        is_matched = match_spans(gold.words.starts, gold.words.ends, starts, ends, len(gold.words.data))

        predicted = np.zeros(len(gold.lines), np.int64)
        predicted[rows] = word_counts
        table = {
            "matched": count_true(is_matched, gold.first_words),
            "predicted": predicted,
            "gold": np.diff(gold.first_words),
        }
        if self._is_oov is not None:
            table["oov_gold"] = count_true(self._is_oov, gold.first_words)
            table["oov_matched"] = count_true(self._is_oov & is_matched, gold.first_words)

        def get_evidence(row: int) -> Evidence:
            system_words = segmented.get_words(int(np.searchsorted(rows, row))) if predicted[row] else []
            return _build_evidence(gold.get_words(row), system_words)

        table = {name: column.astype(np.int64) for name, column in table.items()}
        return Tally(table, warnings, get_evidence)

    @cached_property
    def keys(self) -> Sequence[str]:
        return self._gold.lines.to_list()

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        gold_text = "".join(" ".join(self._gold.get_words(row)) + "\n" for row in rows)
        return Excerpt(gold_text, "".join(f"{self.keys[row]}\n" for row in rows))

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        bands = np.digitize(count_characters(self._gold.lines), list(LENGTH_BANDS.values())) - 1
        masks = {name: bands == band for band, name in enumerate(LENGTH_BANDS)}
        return [report.by_masks("Length in characters", masks, rows)]

    def describe(self, evidence: Evidence) -> str:
        return f"gold:   {evidence['gold']}\nsystem: {evidence['answer']}"


def _build_evidence(gold_words: list[str], system_words: list[str]) -> Evidence:
    text = "".join(gold_words)
    gold_boundaries = set(accumulate(map(len, gold_words[:-1])))
    system_boundaries = set(accumulate(map(len, system_words[:-1])))
    return {
        "kind": "boundaries",
        "word": text,
        "gold": " ".join(gold_words),
        "answer": " ".join(system_words),
        "answered": bool(system_words),
        "hits": sorted(gold_boundaries & system_boundaries),
        "insertions": sorted(system_boundaries - gold_boundaries),
        "deletions": sorted(gold_boundaries - system_boundaries),
    }
