"""The `morphemes` task."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from pydantic import Field

from scoring.files import Source
from scoring.metrics import Metric
from scoring.morphemes.breakdowns import Categories, build_distance_chart
from scoring.morphemes.diagnostics import SAMPLE_LINES, describe_notation
from scoring.morphemes.metrics import COUNTS, MorphemeMatcher, build_metrics
from scoring.morphemes.readers import InputItems, read_gold_columns, read_input, read_predictions
from scoring.options import Options
from scoring.report import Breakdown, Chart, Evidence, Report, Tally
from scoring.task import Excerpt, Task
from scoring.text.diagnostics import describe_case_mismatch, sample_rows
from scoring.text.ranges import Array, ByteRanges

DEFAULT_MAX_DIFFERING = 0.25


class MorphemesOptions(Options):
    max_differing: float = Field(
        DEFAULT_MAX_DIFFERING,
        ge=0,
        le=1,
        description="The share of words that may differ from the input before a file is rejected.",
    )


class Morphemes(Task[MorphemesOptions]):
    name = "morphemes"
    version = 1
    title = "Morpheme precision, recall and F, and edit distance, of words or sentences"
    item = "item"
    formats = {
        "input": "One word or sentence per line.",
        "gold": "On each line a word or sentence, a TAB, its morphemes joined by ' @@', and optionally a TAB and a "
        "category.",
        "system": "For each line of the input, in order: that line, a TAB, and its morphemes joined by ' @@', such as "
        "un @@happy @@ness.",
    }
    counts = COUNTS
    option_type = MorphemesOptions
    example = (
        "unhappiness\tun @@happy @@ness\t010\nfunniest\tfun @@y @@est\t110\n",
        "unhappiness\tun @@happi @@ness\nfunniest\tfunny @@est\n",
    )

    def __init__(self, gold: Source, input: Source | None, options: MorphemesOptions) -> None:
        super().__init__(gold, input, options)
        columns = read_gold_columns(gold)
        warnings = describe_notation(columns)
        if input is None:
            self._input = InputItems(gold, columns)
        else:
            self._input = read_input(input)
            # A track that is strict with participants may still have a few respelt words in its own input.
            max_differing = max(DEFAULT_MAX_DIFFERING, options.max_differing)
            warnings += self._input.validate_alignment(gold, columns, max_differing)
        self.notes += [f"In gold: {warning}" for warning in warnings]
        self._matcher = MorphemeMatcher(columns.morphemes)
        self._categories = Categories(gold, columns.categories)

    @classmethod
    def metrics(cls, options: MorphemesOptions) -> Sequence[Metric]:
        return build_metrics()

    @classmethod
    def headline(cls, options: MorphemesOptions) -> Sequence[str]:
        return ("f_measure", "precision", "recall", "distance")

    @classmethod
    def check(cls, input: Source, system: Source, options: MorphemesOptions) -> Sequence[str]:
        return read_predictions(system, read_input(input), options.max_differing).feedback

    def tally(self, system: Source) -> Tally:
        predictions = read_predictions(system, self._input, self.options.max_differing)
        return self._tally_morphemes(predictions.morphemes, predictions.feedback)

    def tally_missing(self) -> Tally:
        return self._tally_morphemes(ByteRanges.from_strings([""] * len(self.keys)), [])

    @property
    def keys(self) -> Sequence[str]:
        return self._input.texts

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        indices = np.array(rows, np.intp)
        items = [self.keys[row] for row in rows]
        morphemes = self._matcher.morphemes[indices].to_list()
        categories = self._categories.fields[indices].to_list()
        lines = ["\t".join(filter(None, fields)) for fields in zip(items, morphemes, categories, strict=True)]
        return Excerpt("".join(f"{line}\n" for line in lines), "".join(f"{item}\n" for item in items))

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        by_category = report.by_masks("Category", self._category_masks, rows)
        return [by_category] if by_category.groups else []

    def charts(self, report: Report, rows: Array | None) -> Sequence[Chart]:
        distances = report.tally.table["distance"]
        return [build_distance_chart(distances if rows is None else distances[rows])]

    def describe(self, evidence: Evidence) -> str:
        gold = " ".join(map(_format_morpheme, evidence["gold"]))
        system = " ".join(map(_format_morpheme, evidence["system"]))
        return f"{evidence['item']}\ngold:   {gold}\nsystem: {system}"

    @cached_property
    def _category_masks(self) -> dict[str, Array]:
        return self._categories.build_masks()

    def _tally_morphemes(self, predictions: ByteRanges, feedback: list[str]) -> Tally:
        table = self._matcher.count_matches(predictions)
        notes = self._compare_case(predictions)
        return Tally(table, feedback, partial(self._build_evidence, predictions), notes=notes)

    def _build_evidence(self, predictions: ByteRanges, row: int) -> Evidence:
        return {"kind": "morphemes", "item": self.keys[row], **self._matcher.build_evidence(predictions, row)}

    def _compare_case(self, predictions: ByteRanges) -> list[str]:
        """Return a warning for gold's holders if `predictions` follow another convention of letter case."""
        rows = sample_rows(len(predictions), SAMPLE_LINES)
        mismatch = describe_case_mismatch(predictions[rows].to_list(), self._matcher.morphemes[rows].to_list())
        return [f"{mismatch} Morphemes must be equal in case to match."] if mismatch else []


def _format_morpheme(morpheme: dict[str, Any]) -> str:
    if not morpheme["matched"]:
        return f"[{morpheme['text']}]"
    return morpheme["text"] or '""'
