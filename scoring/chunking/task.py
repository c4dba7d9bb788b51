"""The `chunking` task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from scoring.chunking.charts import build_charts
from scoring.chunking.chunks import ChunkArray, GoldIndex
from scoring.chunking.comparison import Comparison
from scoring.chunking.evidence import build_evidence, format_case_report
from scoring.chunking.metrics import COUNTS, FIRST_BEST_METRICS, build_metrics, summarize_first_best
from scoring.chunking.options import EVALUATION_METRICS, ChunkingOptions
from scoring.chunking.predictions import Predictions
from scoring.chunking.readers.annotations import Annotation, read_gold, read_system_output
from scoring.chunking.readers.column_diagnostics import describe_ignored_tags
from scoring.chunking.readers.columns import ColumnFile
from scoring.chunking.readers.inputs import TokenInput, normalize_text, read_input
from scoring.chunking.readers.record_diagnostics import OFFSET_HINT
from scoring.chunking.readers.tag_lists import convert_tag_lists, is_tag_lists
from scoring.files import Source
from scoring.metrics import AnyMetric
from scoring.report import Breakdown, Chart, Evidence, Report, Tally
from scoring.task import Excerpt, Role, Task
from scoring.text.diagnostics import describe_unmatched_labels
from scoring.text.ranges import Array

OFFSET_SHIFTS = {
    "1 is added to each end offset": (0, 1),
    "1 is subtracted from each offset": (-1, -1),
    "1 is subtracted from each start offset": (-1, 0),
}


@dataclass(frozen=True)
class ChunkingTally(Tally):
    comparison: Comparison = field(kw_only=True)
    """Has the counts by type, which cannot be columns because the types differ from file to file."""


class Chunking(Task[ChunkingOptions]):
    name = "chunking"
    version = 1
    title = "Precision, recall and F of typed spans, with n-best and confidence evaluation"
    item = "sentence"
    formats = {
        "input": 'One token per line and a blank line after each sentence, or JSON Lines with "id" and "text".',
        "gold": 'CoNLL columns with a token and its tag on each line, or JSON Lines with "text" and "chunks".',
        "system": "For each token of the input, in order: the token and its tag, such as B-PER, with a blank line "
        'after each sentence. Or for each sentence a line of JSON with any of "chunks": [[start, end, type]], '
        '"nbest": [{"score", "chunks"}] and "confidence": [[start, end, type, score]], in character offsets.',
    }
    counts = COUNTS
    option_type = ChunkingOptions
    example = (
        "Ann\tB-PER\nLee\tI-PER\nleft\tO\nOslo\tB-LOC\n\n",
        "Ann\tB-PER\nLee\tO\nleft\tO\nOslo\tB-LOC\n\n",
    )

    def __init__(self, gold: Source, input: Source | None, options: ChunkingOptions) -> None:
        super().__init__(gold, input, options)
        self._gold = read_gold(gold, input, options)
        self._input = self._gold.input
        self._gold_index = GoldIndex(self._gold.predictions.first_best, len(self._input))
        self._gold_types = set(self._gold_index.chunks.count_by_type())
        self.notes += [f"In gold: {warning}" for warning in self._gold.warnings]

    @classmethod
    def convert_value(cls, value: Any, role: Role) -> Source:
        """Also accept a list of tags for each sentence, as seqeval does, or for the input a list of tokens."""
        if is_tag_lists(value):
            return convert_tag_lists(value, role)
        return super().convert_value(value, role)

    @classmethod
    def metrics(cls, options: ChunkingOptions) -> Sequence[AnyMetric]:
        headline = cls.headline(options)
        return sorted(build_metrics(options.precision_at), key=lambda metric: metric.name not in headline)

    @classmethod
    def ranking(cls, options: ChunkingOptions) -> Sequence[str]:
        tie_breakers = EVALUATION_METRICS[options.ranked_evaluation][:2]
        return tuple(dict.fromkeys([options.rank_by, *tie_breakers]))

    @classmethod
    def headline(cls, options: ChunkingOptions) -> Sequence[str]:
        return tuple(dict.fromkeys([options.rank_by, *EVALUATION_METRICS[options.ranked_evaluation]]))

    @classmethod
    def check(cls, input: Source, system: Source, options: ChunkingOptions) -> Sequence[str]:
        return read_system_output(system, read_input(input, options), options).warnings

    def tally(self, system: Source) -> Tally:
        return self._compare_with_gold(read_system_output(system, self._input, self.options))

    def tally_missing(self) -> Tally:
        predictions = Predictions.from_first_best(ChunkArray.from_lists([]), len(self._input))
        return self._compare_with_gold(Annotation(self._input, predictions, []))

    @cached_property
    def keys(self) -> Sequence[str]:
        return [normalize_text(" ".join(self._input.get_words(row))) for row in range(len(self._input))]

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        return Excerpt("".join(map(self._format_gold_sentence, rows)), self._input.format_sentences(rows))

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        assert isinstance(report.tally, ChunkingTally)
        counts_by_type = report.tally.comparison.count_by_type(rows)
        groups = {name: summarize_first_best(counts) for name, counts in counts_by_type.items()}
        return [Breakdown("Type", FIRST_BEST_METRICS, groups)] if groups else []

    def charts(self, report: Report, rows: Array | None) -> Sequence[Chart]:
        return build_charts(report.tally.table, rows)

    def describe(self, evidence: Evidence) -> str:
        return format_case_report(evidence)

    @cached_property
    def _character_index(self) -> GoldIndex:
        if self._gold.sequence is None:
            return self._gold_index
        return GoldIndex(self._gold.character_predictions.first_best, len(self._input))

    def _compare_with_gold(self, system: Annotation) -> Tally:
        # Tags for the input's tokens compare in token offsets, which avoids locating each token in its text.
        in_tokens = (
            isinstance(self._input, TokenInput) and self._gold.sequence is not None and system.sequence is not None
        )
        if in_tokens:
            comparison = Comparison(self._gold_index, system.predictions)
        else:
            comparison = Comparison(self._character_index, system.character_predictions)
        notes = [
            describe_unmatched_labels(system.predictions.main_chunks.count_by_type(), self._gold_types, "type"),
            self._describe_extra_tag_columns(system),
            _describe_offset_shift(comparison) if system.sequence is None else "",
        ]
        return ChunkingTally(
            table=comparison.table,
            feedback=system.warnings,
            evidence=partial(self._build_evidence, comparison, in_tokens),
            notes=list(filter(None, notes)),
            comparison=comparison,
        )

    def _build_evidence(self, comparison: Comparison, in_tokens: bool, row: int) -> Evidence:
        to_character_offsets = self._gold.to_character_offsets if in_tokens else None
        text = self._input.get_text(row)
        return build_evidence(comparison, row, text, self.options.max_nbest_report, to_character_offsets)

    def _describe_extra_tag_columns(self, system: Annotation) -> str:
        """Name the ignored tags of a file that is wider than gold, as when predictions are appended to gold's lines."""
        gold_file = self._gold.sequence
        system_file = system.sequence
        if not isinstance(gold_file, ColumnFile) or not isinstance(system_file, ColumnFile):
            return ""
        if system_file.layout.width <= gold_file.layout.width:
            return ""
        note = describe_ignored_tags(system_file, self._input)
        return "" if any(note in warning for warning in system.warnings) else note

    def _format_gold_sentence(self, row: int) -> str:
        sequence = self._gold.sequence
        if not isinstance(self._input, TokenInput) or sequence is None:
            chunks = self._gold.character_predictions.first_best.select_item(row)
            return self._input.format_record(row, chunks=sorted(chunks.to_list()))
        columns = [self._input.get_words(row), sequence.tags[sequence.get_token_rows(row)].to_list()]
        token_column, _ = self.options.resolve_columns(width=2)
        if token_column == 1:
            columns.reverse()
        return self._input.format_sentence(row, list(map("\t".join, zip(*columns, strict=True))))


def _describe_offset_shift(comparison: Comparison) -> str:
    """Say so if most chunks match gold only after a shift by one. In a script without spaces, no cut word shows it."""
    chunks = comparison.predictions.first_best
    matched_count = np.count_nonzero(comparison.is_matched)
    if 4 * matched_count >= len(chunks):
        return ""
    for description, (start_shift, end_shift) in OFFSET_SHIFTS.items():
        shifted_chunks = replace(chunks, starts=chunks.starts + start_shift, ends=chunks.ends + end_shift)
        shifted_count = np.count_nonzero(comparison.gold.match_chunks(shifted_chunks))
        if shifted_count > 2 * matched_count and 4 * shifted_count >= len(chunks):
            return f"{shifted_count:,} chunks, not {matched_count:,}, would match gold if {description}. {OFFSET_HINT}"
    return ""
