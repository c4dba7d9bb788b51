"""Reading an archived leaderboard's JSON, and checking its order and ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from competition.archive.manifest import MANIFEST_PATH, GoldVersion, LeaderboardListing, Manifest
from competition.archive.verification.findings import Findings
from competition.archive.verification.reader import ArchiveReader
from competition.exports import schemas
from scoring import Refused
from scoring.metrics import Value, assign_ranks, build_sort_key


@dataclass(frozen=True)
class ArchivedLeaderboard:
    listing: LeaderboardListing
    gold_version: GoldVersion
    data: schemas.Leaderboard

    @property
    def path(self) -> str:
        return f"{self.listing.stem}.json"


def read_leaderboard(reader: ArchiveReader, manifest: Manifest, listing: LeaderboardListing) -> ArchivedLeaderboard:
    """Read the JSON of `listing`, and raise `Refused` unless it has the metrics that the manifest declares."""
    gold_version = manifest.gold_versions.get(listing.version)
    if gold_version is None:
        raise Refused(f"does not describe the gold of {listing.stem}.", MANIFEST_PATH)
    metric_names = {metric.name for metric in gold_version.metric_formats}
    if not metric_names.issuperset(gold_version.ranked_by):
        raise Refused(f"does not describe the ranking metrics of {listing.stem}.", MANIFEST_PATH)
    path = f"{listing.stem}.json"
    data = reader.read_json(path, schemas.Leaderboard)
    for row in data.rows:
        if row.metrics.keys() != metric_names:
            raise Refused(f"{row} does not have the metrics of its task.", path)
    return ArchivedLeaderboard(listing, gold_version, data)


def check_ranks_against_json(findings: Findings, leaderboard: ArchivedLeaderboard) -> None:
    """Check the order and ranks against the published scores, for a leaderboard that cannot be scored again."""
    row_values = []
    for row in leaderboard.data.rows:
        row_values.append({name: None if value is None else Fraction(value) for name, value in row.metrics.items()})
    check_ranks(findings, leaderboard, row_values, "its scores give")


def check_ranks(
    findings: Findings, leaderboard: ArchivedLeaderboard, row_values: Sequence[Mapping[str, Value]], source: str
) -> None:
    """Check the order and ranks against `row_values`, which has the metric values of each row."""
    rows = leaderboard.data.rows
    formats_by_name = {metric.name: metric for metric in leaderboard.gold_version.metric_formats}
    ranking = [formats_by_name[name] for name in leaderboard.gold_version.ranked_by]
    sort_keys = []
    for row, values in zip(rows, row_values, strict=True):
        sort_keys.append((row.role == "disqualified", build_sort_key(ranking, values)))

    sorted_indices = sorted(range(len(rows)), key=lambda index: sort_keys[index])
    actual_order = [row.submission for row in rows]
    expected_order = [rows[index].submission for index in sorted_indices]
    findings.check_equal(leaderboard.path, "the order of submissions", actual_order, expected_order, source)

    primary_indices = [index for index in sorted_indices if rows[index].role == "primary"]
    ranks = assign_ranks(sort_keys[index] for index in primary_indices)
    ranks_by_index = dict(zip(primary_indices, ranks, strict=True))
    for index, row in enumerate(rows):
        findings.check_equal(leaderboard.path, f"the rank of {row}", row.rank, ranks_by_index.get(index), source)
