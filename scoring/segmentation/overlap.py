"""Scoring as evaluation.perl frames it: with no word list, only the words that are in both files count."""

from dataclasses import dataclass

import numpy as np

from scoring.errors import format_count
from scoring.files import Source
from scoring.report import Report, ScoreSummary
from scoring.segmentation.readers import NO_LINE, Segmentations
from scoring.segmentation.task import Segmentation, SegmentationOptions
from scoring.segmentation.word_list import WordList
from scoring.text.interning import remove_blanks
from scoring.text.ranges import Array


@dataclass(frozen=True)
class Overlap:
    report: Report
    rows: Array
    """The evaluated words' rows, in the order of the system's file."""
    totals: ScoreSummary
    gold_words: int
    system_words: int
    warnings: list[str]


def score_overlap(gold: Source, system: Source, word_list: Source | None) -> Overlap:
    """Score the words of both files. With `word_list`, every listed gold word counts, exactly as on the server."""
    options = SegmentationOptions.parse({} if word_list else {"max_missing": 1})
    task = Segmentation(gold, word_list, options)
    segmentations = task.read_system(system)
    report = Report(task, task.tally_segmentations(segmentations))
    line_rows = segmentations.line_rows[task.word_rows]
    is_answered = line_rows != NO_LINE
    is_evaluated = np.ones_like(is_answered) if word_list else is_answered
    totals = report.totals(is_evaluated)
    boundary_count = totals.counts["hits"] + totals.counts["insertions"]
    # A convention such as @@ marks leaves just the unsplit words readable, and those would score well.
    if not word_list and segmentations.likely_cause and not boundary_count:
        raise system.refuse(f"splits no gold word. {segmentations.likely_cause}")

    order = np.argsort(np.where(is_answered, line_rows, len(segmentations.lines)), kind="stable")
    skipped_count = int(np.count_nonzero(~is_evaluated))
    return Overlap(
        report,
        rows=order[is_evaluated[order]],
        totals=totals,
        gold_words=len(line_rows) + len(task.excluded_keys),
        system_words=len(WordList(remove_blanks(segmentations.lines))),
        warnings=report.warnings if word_list else _describe_skipped_words(report, skipped_count, segmentations),
    )


def _describe_skipped_words(report: Report, skipped_count: int, segmentations: Segmentations) -> list[str]:
    if not skipped_count:
        return []
    f_measure = report.gold.metrics(report.gold.options)[0].format_value(report.overall.values["f_measure"])
    summary = f"Skipped {format_count(skipped_count, 'gold word')} that the file lacks"
    hint = segmentations.likely_cause or "Give --input WORDLIST to count all that were asked for."
    return [f"{summary}; counted as unsplit, F would be {f_measure}. {hint}"]
