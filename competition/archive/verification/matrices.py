"""Checking the tables of all languages, and their overall standings, against the languages' leaderboards."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from competition import overall, overall_statistics
from competition.archive.manifest import MANIFEST_PATH, MatrixListing
from competition.archive.verification.consistency import Record, check_csv_files
from competition.archive.verification.findings import Findings
from competition.archive.verification.leaderboards import ArchivedLeaderboard
from competition.archive.verification.reader import ArchiveReader
from competition.exports import schemas
from competition.exports.serializers import build_matrix_record, list_distinct_urls
from competition.overall import Language, Standing
from competition.overall_statistics import LanguageTerms
from scoring import Refused
from scoring.metrics import Mask, Table, Value
from scoring.task import Task

LEADERBOARDS_SOURCE = "the leaderboards give"
RESAMPLING_SOURCE = "resampling gives"
MAX_RECOVERED_DENOMINATOR = 2**25
"""A float determines a fraction with a denominator up to this."""

type RowName = tuple[str, str]
"""A team and, in a table by system, a system."""


@dataclass
class OverallCounts:
    intervals: int = 0
    rank_ranges: int = 0
    unchecked_tables: int = 0


@dataclass
class MatrixChecker:
    """Call `collect_terms` for each leaderboard that is scored again, and then `check_matrix` for each listing."""

    findings: Findings
    reader: ArchiveReader
    listings: Sequence[MatrixListing]
    leaderboards: Mapping[str, ArchivedLeaderboard]
    counts: OverallCounts = field(default_factory=OverallCounts)
    _terms: dict[tuple[str, ...], dict[str, LanguageTerms]] = field(default_factory=lambda: defaultdict(dict))
    _languages: dict[str, Language] = field(default_factory=dict)
    _statistics: dict[tuple[str, ...], dict[overall.StatisticsKey, overall.RowStatistics]] = field(default_factory=dict)

    def collect_terms(
        self, leaderboard: ArchivedLeaderboard, gold: Task[Any], tables: Mapping[int, Table], mask: Mask
    ) -> None:
        """Retain what resampling needs of `leaderboard`, for each of the overall standings that it is part of."""
        code = leaderboard.data.language
        for listing in self.listings:
            terms = self._terms[tuple(listing.leaderboards)]
            if listing.overall and leaderboard.listing.stem in listing.leaderboards and code not in terms:
                declared_metrics = overall.get_overall_metrics(listing.overall, self._get_languages(listing))
                names = [metric.name for metric in declared_metrics]
                metrics = [
                    metric for metric in gold.metrics(gold.options) if gold.has_item_counts and metric.name in names
                ]
                language_count = len(listing.leaderboards)
                terms[code] = overall_statistics.build_language_terms(
                    code, language_count, metrics, tables.items(), mask
                )

    def check_matrix(self, listing: MatrixListing) -> None:
        path = f"{listing.stem}.json"
        languages = self._get_languages(listing)
        matrix = self.reader.read_json(path, schemas.Matrix)
        members = overall.get_groups(listing.overall, languages).get(listing.group)
        if listing.overall:
            metrics = overall.get_overall_metrics(listing.overall, languages)
        else:
            metrics = [languages[0].metrics[languages[0].ranked_by[0]]]
        metric = next((metric for metric in metrics if listing.metric in ("", metric.name)), None)
        if members is None or metric is None:
            raise Refused(f"does not declare the metric or the group of {listing.stem}.", MANIFEST_PATH)
        data_by_code = {
            self.leaderboards[stem].data.language: self.leaderboards[stem].data for stem in listing.leaderboards
        }
        signatures = {language.code: data_by_code[language.code].signature for language in members}
        header = (matrix.metric, matrix.group, matrix.by, matrix.missing)
        expected_header = (metric.name, listing.group, listing.by, listing.overall and listing.overall.missing)
        self._check_equal(path, "the metric, group, kind of row and missing rule", header, expected_header)
        self._check_equal(path, "the list of signatures", matrix.signatures, signatures)

        competitors = overall.collect_competitors(languages, listing.by)
        standings = overall.compute_standings(listing.overall, metric, members, competitors)
        standings_by_name = {_get_row_name(listing, row.competitor.team, row.systems): row for row in standings}
        names = [_get_row_name(listing, row.team, row.systems) for row in matrix.rows]
        self._check_equal(path, "the list of teams", sorted(names), sorted(standings_by_name))
        if listing.overall:
            self._check_equal(path, "the order of rows", names, list(standings_by_name))

        metric_names = {
            language.code: metric.name if listing.overall else language.ranked_by[0] for language in members
        }
        has_common_metric = set(metric_names.values()) == {metric.name}
        entries_by_submission = {entry.submission: entry for data in data_by_code.values() for entry in data.rows}
        checked_rows = []
        records: list[tuple[str, Record]] = []
        for name, row in zip(names, matrix.rows, strict=True):
            if standing := standings_by_name.get(name):
                entries = {code: entries_by_submission[entry.submission] for code, entry in standing.entries.items()}
                self._check_row(path, row, standing, entries, standing.mean if has_common_metric else None)
                checked_rows.append((row, standing))
            scores = {
                code: row.languages[code].metrics.get(metric_name) if code in row.languages else None
                for code, metric_name in metric_names.items()
            }
            entry_roles = [entry.role for entry in row.languages.values()]
            record = build_matrix_record(dict(row), entry_roles, scores, listing.overall is not None)
            records.append((repr(row.team), record))
        check_csv_files(self.findings, self.reader, listing.stem, records)
        if any(row.interval or row.rank_range for row in matrix.rows):
            self._check_statistics(listing, metric.name, checked_rows)

    def _check_row(
        self,
        path: str,
        row: schemas.MatrixRow,
        standing: Standing,
        entries: Mapping[str, schemas.LeaderboardRow],
        mean: Value,
    ) -> None:
        for code in sorted(entries.keys() | row.languages.keys()):
            if row.languages.get(code) != entries.get(code):
                self.findings.mismatches.append(
                    f"{path}: the entry of {row.team!r} for {code!r} differs from that on its leaderboard."
                )
        self._check_equal(path, f"'baseline' of {row.team!r}", row.baseline, standing.competitor.is_baseline)
        self._check_equal(path, f"the mean of {row.team!r}", row.mean, None if mean is None else float(mean))
        self._check_equal(path, f"the rank of {row.team!r}", row.rank, standing.rank)
        if row.systems is not None:
            self._check_equal(path, f"the list of systems of {row.team!r}", row.systems, standing.systems)
        metadata = (row.affiliation, row.paper_urls, row.code_urls)
        expected_metadata = (
            next(iter(entries.values())).affiliation,
            list_distinct_urls(entry.paper_url for entry in entries.values()),
            list_distinct_urls(entry.code_url for entry in entries.values()),
        )
        self._check_equal(path, f"the affiliation and links of {row.team!r}", metadata, expected_metadata)

    def _check_statistics(
        self, listing: MatrixListing, metric_name: str, rows: Sequence[tuple[schemas.MatrixRow, Standing]]
    ) -> None:
        """Check the intervals and rank ranges, by resampling with the site's seeds."""
        terms = self._terms[tuple(listing.leaderboards)]
        if listing.overall is None or len(terms) < len(listing.leaderboards):
            self.counts.unchecked_tables += 1
            return
        cache_key = (listing.by, repr(listing.overall), *listing.leaderboards)
        if cache_key not in self._statistics:
            languages = self._get_languages(listing)
            competitors = overall.collect_competitors(languages, listing.by)
            statistics = overall_statistics.compute_statistics(listing.overall, languages, competitors, terms)
            self._statistics[cache_key] = statistics
        for row, standing in rows:
            expected = self._statistics[cache_key].get((metric_name, listing.group, standing.competitor.key))
            self.findings.check_equal(
                f"{listing.stem}.json",
                f"the interval and rank range of {row.team!r}",
                (row.interval, row.rank_range),
                tuple(expected or (None, None)),
                RESAMPLING_SOURCE,
            )
            self.counts.intervals += row.interval is not None
            self.counts.rank_ranges += row.rank_range is not None

    def _get_languages(self, listing: MatrixListing) -> list[Language]:
        for stem in listing.leaderboards:
            if stem not in self.leaderboards:
                raise Refused("cannot be checked without each language's leaderboard.", f"{listing.stem}.json")
            if stem not in self._languages:
                self._languages[stem] = _build_language(self.leaderboards[stem])
        return [self._languages[stem] for stem in listing.leaderboards]

    def _check_equal(self, path: str, subject: str, actual: object, expected: object) -> None:
        self.findings.check_equal(path, subject, actual, expected, LEADERBOARDS_SOURCE)


def _get_row_name(listing: MatrixListing, team: str, systems: Sequence[str] | None) -> RowName:
    return team, systems[0] if systems and listing.by == "system" else ""


def _build_language(leaderboard: ArchivedLeaderboard) -> Language:
    entries = []
    for row in leaderboard.data.rows:
        values = {name: _recover_fraction(value) for name, value in row.metrics.items()}
        entries.append(overall.Entry(row.team, row.system, row.role, row.rank, row.submission, values))
    metrics = {metric.name: metric for metric in leaderboard.gold_version.metric_formats}
    empty_values = {name: _recover_fraction(value) for name, value in leaderboard.listing.empty_values.items()}
    return Language(leaderboard.data.language, metrics, leaderboard.gold_version.ranked_by, entries, empty_values)


def _recover_fraction(value: float | None) -> Value:
    """Return the ratio of counts behind `value`, so that means which tie exactly on the site do so here."""
    if value is None:
        return None
    ratio = Fraction(value).limit_denominator(MAX_RECOVERED_DENOMINATOR)
    return ratio if float(ratio) == value else Fraction(value)
