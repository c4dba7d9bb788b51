"""Checking leaderboards by scoring their entries again against the archive's gold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from competition.archive.manifest import MANIFEST_PATH, GoldVersion
from competition.archive.verification.findings import Findings
from competition.archive.verification.leaderboards import ArchivedLeaderboard, check_ranks
from competition.archive.verification.matrices import MatrixChecker
from competition.archive.verification.reader import ArchiveReader
from scoring import Refused
from scoring.errors import quote_text
from scoring.metrics import Mask, Table
from scoring.program.task import Program
from scoring.registry import find_task
from scoring.report import ScoreSummary
from scoring.significance import MIN_ITEMS, statistics
from scoring.task import Task

SCORING_SOURCE = "scoring gives"


@dataclass
class RescoringCounts:
    leaderboards: int = 0
    rows: int = 0
    intervals: int = 0
    rank_ranges: int = 0
    unchecked_intervals: int = 0
    """Those of subsets under `MIN_ITEMS` items, which release 0.1.0 published."""
    unchecked_rank_ranges: int = 0


@dataclass(frozen=True)
class ScoredEntry:
    """What the checks need from a report. The report itself would retain the whole parsed file."""

    table: Table
    totals_by_subset: dict[str, ScoreSummary]


def get_skip_reason(
    leaderboard: ArchivedLeaderboard, installed_task_names: Sequence[str], run_programs: bool
) -> str | None:
    """Return why `leaderboard` cannot be scored again, or None if it can."""
    task_name = leaderboard.gold_version.task
    if leaderboard.gold_version.scoring_inputs is None:
        return "the archive was made without gold and submissions"
    if task_name not in installed_task_names:
        return f"the task {quote_text(task_name)} is not installed"
    if find_task(task_name) is Program and not run_programs:
        return "the archive's scoring program is run only with --run-programs"
    installed_version = str(find_task(task_name).version)
    match = re.match(rf"{re.escape(task_name)}:([0-9]{{1,9}})\|", leaderboard.data.signature)
    if match and match[1] != installed_version:
        return f"the task {task_name} had version {match[1]}, and the installed one has version {installed_version}"
    return None


def rescore_leaderboards(
    findings: Findings,
    counts: RescoringCounts,
    reader: ArchiveReader,
    entry_paths: Mapping[int, str],
    leaderboards: Sequence[ArchivedLeaderboard],
    matrix_checker: MatrixChecker,
) -> None:
    """Check `leaderboards`, which share one gold version, and add what was checked to `counts`."""
    gold_version = leaderboards[0].gold_version
    gold = _prepare_gold(reader, gold_version)
    _validate_metric_declarations(gold, leaderboards[0])
    masks = _read_subset_masks(reader, gold_version, gold)

    entries = {}
    for leaderboard in leaderboards:
        if leaderboard.data.rows and leaderboard.data.subset not in masks:
            raise Refused("has entries, but its subset has no items.", leaderboard.path)
        for row in leaderboard.data.rows:
            if row.submission not in entry_paths:
                raise Refused(f"names no file for submission {row.submission}.", MANIFEST_PATH)
            if row.submission not in entries:
                entries[row.submission] = _score_entry(reader, entry_paths[row.submission], gold, masks)

    verified_data = []
    for leaderboard in leaderboards:
        data = leaderboard.data
        if data.signature != gold.get_masked_signature(gold_version.number):
            findings.check_equal(leaderboard.path, "the signature", data.signature, gold.signature, SCORING_SOURCE)
        counts.leaderboards += 1
        if data.subset in masks:
            tables = {row.submission: entries[row.submission].table for row in data.rows}
            _check_empty_values(findings, leaderboard, gold, masks[data.subset])
            matrix_checker.collect_terms(leaderboard, gold, tables, masks[data.subset])
        if not data.rows:
            continue
        _check_totals(findings, leaderboard, entries)
        counts.rows += len(data.rows)

        interval_count = sum(row.interval is not None for row in data.rows)
        rank_range_count = sum(row.rank_range is not None for row in data.rows)
        if not gold.has_item_counts:
            findings.check_equal(leaderboard.path, "the number of intervals", interval_count, 0, SCORING_SOURCE)
            findings.check_equal(leaderboard.path, "the number of rank ranges", rank_range_count, 0, SCORING_SOURCE)
            continue
        if masks[data.subset].sum() < MIN_ITEMS:
            counts.unchecked_intervals += interval_count
            counts.unchecked_rank_ranges += rank_range_count
            continue
        counts.intervals += interval_count
        counts.rank_ranges += rank_range_count
        # A release repeats the leaderboards that its correction did not affect, and resampling is slow.
        if (data.subset, data.rows) not in verified_data:
            mismatch_count = len(findings.mismatches)
            _check_statistics(findings, leaderboard, gold, entries, masks[data.subset])
            if len(findings.mismatches) == mismatch_count:
                verified_data.append((data.subset, data.rows))


def _prepare_gold(reader: ArchiveReader, gold_version: GoldVersion) -> Task[Any]:
    inputs = gold_version.scoring_inputs
    if inputs is None or gold_version.gold is None:
        raise Refused("names no gold file, which scoring needs.", MANIFEST_PATH)
    task = find_task(gold_version.task)
    for name in task.option_type.get_file_options():
        # The library would interpret the value as a path on this machine.
        if name in inputs.options:
            message = f"gives the option {quote_text(name)} as a value, where it must be a file of the archive."
            raise Refused(message, MANIFEST_PATH)
    option_files = {name: reader.read_source(path) for name, path in inputs.option_files.items()}
    options = task.option_type.parse(inputs.options | option_files)
    input_source = reader.read_source(inputs.input) if inputs.input else None
    return task(reader.read_source(gold_version.gold), input_source, options)


def _read_subset_masks(reader: ArchiveReader, gold_version: GoldVersion, gold: Task[Any]) -> dict[str, Mask]:
    """Return the mask of the public and of the final subset, omitting one that has no items."""
    if gold_version.subsets is None:
        raise Refused("names no list of subsets, which scoring needs.", MANIFEST_PATH)
    lines = reader.read_source(gold_version.subsets).decode().split("\n")[:-1]
    records = [line.split("\t", 2) for line in lines]  # The item's number, its subset and its key.
    numbers_and_keys = [record[::2] for record in records]
    if numbers_and_keys != [[str(number), key] for number, key in enumerate(gold.keys, start=1)]:
        raise Refused(f"does not list the items of {gold_version.gold}.", gold_version.subsets)
    subset_names = np.array([record[1] for record in records], object)
    masks = {subset: subset_names == subset for subset in ("public", "final")}
    return {subset: mask for subset, mask in masks.items() if mask.any()}


def _validate_metric_declarations(gold: Task[Any], leaderboard: ArchivedLeaderboard) -> None:
    """Raise `Refused` unless the manifest's metrics rank as the task's do. Titles and added metrics may differ."""
    gold_version = leaderboard.gold_version
    task_directions = {(metric.name, metric.higher_is_better) for metric in gold.metrics(gold.options)}
    archived_directions = {(metric.name, metric.higher_is_better) for metric in gold_version.metric_formats}
    if not archived_directions <= task_directions or gold_version.ranked_by != list(gold.ranking(gold.options)):
        message = f"the metrics of {leaderboard.listing.version} are not those that its task declares."
        raise Refused(message, MANIFEST_PATH)


def _score_entry(reader: ArchiveReader, path: str, gold: Task[Any], masks: Mapping[str, Mask]) -> ScoredEntry:
    report = gold.score(reader.read_source(path))
    totals_by_subset = {subset: report.totals(mask) for subset, mask in masks.items()}
    return ScoredEntry(report.tally.table, totals_by_subset)


def _check_totals(findings: Findings, leaderboard: ArchivedLeaderboard, entries: Mapping[int, ScoredEntry]) -> None:
    """Check the published counts, metrics and ranks. The task may have gained counts and metrics since."""
    row_values = []
    for row in leaderboard.data.rows:
        totals = entries[row.submission].totals_by_subset[leaderboard.data.subset]
        row_values.append(totals.values)
        for name, count in (row.counts or {}).items():
            findings.check_equal(leaderboard.path, f"{name!r} of {row}", count, totals.counts.get(name), SCORING_SOURCE)
        metrics = totals.metrics
        for name, value in row.metrics.items():
            findings.check_equal(leaderboard.path, f"{name!r} of {row}", value, metrics[name], SCORING_SOURCE)
    check_ranks(findings, leaderboard, row_values, SCORING_SOURCE)


def _check_empty_values(findings: Findings, leaderboard: ArchivedLeaderboard, gold: Task[Any], mask: Mask) -> None:
    """Check what a missing entry counts as in overall standings."""
    if not leaderboard.listing.empty_values:
        return
    metrics = gold.score_missing().totals(mask).metrics
    for name, value in leaderboard.listing.empty_values.items():
        subject = f"{name!r} of an empty file in {leaderboard.listing.stem}"
        findings.check_equal(MANIFEST_PATH, subject, value, metrics.get(name), SCORING_SOURCE)


def _check_statistics(
    findings: Findings,
    leaderboard: ArchivedLeaderboard,
    gold: Task[Any],
    entries: Mapping[int, ScoredEntry],
    mask: Mask,
) -> None:
    """Check the published intervals and rank ranges, by resampling with the site's seed."""
    path = leaderboard.path
    rows = leaderboard.data.rows
    metric = gold.get_metrics_by_name(gold.options)[leaderboard.gold_version.ranked_by[0]]

    rows_with_intervals = [row for row in rows if row.interval]
    estimates = statistics.estimates(metric, [entries[row.submission].table for row in rows_with_intervals], mask)
    for row, estimate in zip(rows_with_intervals, estimates, strict=True):
        findings.check_equal(path, f"the interval of {row}", row.interval, estimate.interval, SCORING_SOURCE)

    if not any(row.rank_range for row in rows):
        return
    ranked_rows = [row for row in rows if row.rank]
    rank_ranges = statistics.places(metric, [entries[row.submission].table for row in ranked_rows], mask)
    expected_ranges = {}
    for row, rank_range in zip(ranked_rows, rank_ranges, strict=True):
        if rank_range:
            expected_ranges[row.submission] = (rank_range.best, rank_range.worst)
    for row in rows:
        expected_range = expected_ranges.get(row.submission)
        findings.check_equal(path, f"the rank range of {row}", row.rank_range, expected_range, SCORING_SOURCE)
