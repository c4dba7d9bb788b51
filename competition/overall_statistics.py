"""The intervals and rank ranges of overall standings, from the entries' item tables.

A worker and `goldboard verify` both use this module, so it must not load Django.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from competition import overall
from competition.overall import Competitor, Language, OverallRules, RowStatistics, Standing, StatisticsKey
from scoring.metrics import Column, Mask, Metric, MetricFormat, Table
from scoring.progress import report_stage
from scoring.significance import MIN_ITEMS, stratified
from scoring.significance.resampling import to_float, widen_columns

MAX_TESTED_ROWS = 60
"""Larger standings have no rank ranges: the pairs, and the trials for each pair, both grow quadratically."""
INTERVAL_DECIMAL_PLACES = 12


@dataclass(frozen=True)
class LanguageTerms:
    """What resampling needs of one leaderboard. It is far smaller than the item tables."""

    item_count: int
    seed: int
    metrics: dict[str, Metric]
    block_sums: dict[str, dict[int, Column]]
    """By metric name and submission id."""


def build_language_terms(
    code: str, language_count: int, metrics: Iterable[MetricFormat], tables: Iterable[tuple[int, Table]], mask: Mask
) -> LanguageTerms:
    """Reduce `tables`, pairs of a submission id and its item table, for those of `metrics` that are ratios of sums."""
    ratio_metrics = {metric.name: metric for metric in metrics if isinstance(metric, Metric)}
    item_count = int(mask.sum())
    seed = zlib.crc32(code.encode())
    block_indices = stratified.assign_blocks(item_count, language_count, seed)
    block_sums: dict[str, dict[int, Column]] = {name: {} for name in ratio_metrics}
    for submission_id, table in tables if ratio_metrics else []:
        wide_table = widen_columns(table)
        for name, metric in ratio_metrics.items():
            block_sums[name][submission_id] = stratified.sum_blocks(metric.terms(wide_table), mask, block_indices)
    return LanguageTerms(item_count, seed, ratio_metrics, block_sums)


def compute_statistics(
    rules: OverallRules,
    languages: Sequence[Language],
    competitors: Sequence[Competitor],
    terms: Mapping[str, LanguageTerms],
) -> dict[StatisticsKey, RowStatistics]:
    """Return the statistics of each row that has any, in every metric and group. `terms` is by language code."""
    groups = {
        name: members
        for name, members in overall.get_groups(rules, languages).items()
        if sum(terms[language.code].item_count for language in members) >= MIN_ITEMS
    }
    if not groups or not competitors:
        return {}
    group_codes = [{language.code for language in members} for members in groups.values()]
    memberships = np.array([[language.code in codes for language in languages] for codes in group_codes])

    statistics: dict[StatisticsKey, RowStatistics] = {}
    metrics = overall.get_overall_metrics(rules, languages)
    for metric_index, metric in enumerate(metrics):
        report_stage("Resampling the overall standings", metric_index / len(metrics))
        if any(metric.name not in terms[language.code].metrics for language in languages):
            continue
        strata = [_build_stratum(rules, metric, language, competitors, terms[language.code]) for language in languages]
        standings = {
            name: overall.compute_standings(rules, metric, members, competitors) for name, members in groups.items()
        }
        statistics |= _compute_metric_statistics(metric, strata, memberships, competitors, standings)
    return statistics


def _build_stratum(
    rules: OverallRules,
    metric: MetricFormat,
    language: Language,
    competitors: Sequence[Competitor],
    terms: LanguageTerms,
) -> stratified.Stratum:
    """Return the stratum of `language`. A missing entry has the value of an empty file in every block."""
    block_sums = terms.block_sums[metric.name]
    entries = [competitor.entries.get(language.code) for competitor in competitors]
    entry_denominators = [block_sums[entry.submission][1] for entry in entries if entry]
    denominators = np.max(entry_denominators, axis=0) if entry_denominators else np.ones(1)
    missing_value = to_float(overall.get_missing_value(rules, metric, language))
    missing_sums = np.array([missing_value * denominators, denominators])
    sums = np.array([block_sums[entry.submission] if entry else missing_sums for entry in entries])
    return stratified.Stratum(sums, to_float(terms.metrics[metric.name].empty), terms.seed)


def _compute_metric_statistics(
    metric: MetricFormat,
    strata: Sequence[stratified.Stratum],
    memberships: Mask,
    competitors: Sequence[Competitor],
    standings_by_group: Mapping[str, Sequence[Standing]],
) -> dict[StatisticsKey, RowStatistics]:
    indices = {competitor: index for index, competitor in enumerate(competitors)}
    is_ranked = np.zeros((len(memberships), len(competitors)), bool)
    for group_index, standings in enumerate(standings_by_group.values()):
        is_ranked[group_index, [indices[standing.competitor] for standing in standings if standing.rank]] = True
    is_ranked[is_ranked.sum(axis=1) > MAX_TESTED_ROWS] = False
    means = stratified.compute_means(strata, memberships)
    intervals = stratified.compute_intervals(strata, memberships)
    rank_ranges = stratified.compute_rank_ranges(strata, memberships, is_ranked, metric.higher_is_better)

    statistics = {}
    for group_index, (group, standings) in enumerate(standings_by_group.items()):
        for standing in standings:
            index = indices[standing.competitor]
            interval = intervals[group_index][index]
            rank_range = rank_ranges[group_index, index].tolist() if is_ranked[group_index, index] else None
            if interval and standing.mean is not None:
                key = (metric.name, group, standing.competitor.key)
                statistics[key] = _align_statistics(standing, means[group_index, index], interval, rank_range)
    return statistics


def _align_statistics(
    standing: Standing, exact_mean: float, interval: tuple[float, float], rank_range: list[int] | None
) -> RowStatistics:
    """Fit the statistics to the published mean and rank, which before the reveal come from rounded scores.

    An interval around the exact mean would disclose the digits that the rounding hides.
    """
    shift = to_float(standing.mean) - float(exact_mean)
    low, high = (round(bound + shift, INTERVAL_DECIMAL_PLACES) + 0.0 for bound in interval)  # Adding 0.0 unsigns -0.0.
    if rank_range is None or standing.rank is None:
        return RowStatistics((low, high), None)
    best_rank, worst_rank = rank_range
    return RowStatistics((low, high), (min(best_rank, standing.rank), max(worst_rank, standing.rank)))
