"""Checking the CSV files against the JSON. This needs no gold."""

import csv
import io
from collections.abc import Iterator, Sequence

from competition.archive.manifest import SPREADSHEET_CSV_SUFFIX
from competition.archive.verification.findings import Findings
from competition.archive.verification.leaderboards import ArchivedLeaderboard
from competition.archive.verification.reader import ArchiveReader
from competition.exports import schemas
from competition.exports.serializers import STATISTICS_COLUMNS, escape_formula
from scoring import Refused

JSON_SOURCE = "the JSON gives"

type Record = list[tuple[str, object]]
"""The column names and values of one CSV row. A condition may have the same name as another column."""


def check_leaderboard(findings: Findings, reader: ArchiveReader, leaderboard: ArchivedLeaderboard) -> None:
    data = leaderboard.data
    ranked_by = leaderboard.gold_version.ranked_by
    findings.check_equal(leaderboard.path, "ranked_by", data.ranked_by, ranked_by, "the manifest gives")
    for path, header, rows in _read_csv_files(reader, leaderboard.listing.stem):
        records = [(str(row), _build_leaderboard_record(row, data.signature, header)) for row in data.rows]
        _check_csv(findings, path, header, rows, records)


def _build_leaderboard_record(row: schemas.LeaderboardRow, signature: str, header: Sequence[str]) -> Record:
    """Return the expected CSV row. Only the CSV's own `header` lists all of the competition's conditions."""
    record: Record = [("rank", row.rank), ("team", row.team), ("system", row.system), ("role", row.role)]
    record += row.metrics.items()
    record += (row.counts or {}).items()
    interval = row.interval or (None, None)
    rank_range = row.rank_range or (None, None)
    record += zip(STATISTICS_COLUMNS, [*interval, *rank_range], strict=True)
    last_columns: Record = [("description", row.description), ("submission", row.submission), ("signature", signature)]
    if row.affiliation is not None:
        last_columns += [("affiliation", row.affiliation), ("paper_url", row.paper_url), ("code_url", row.code_url)]
    condition_names = header[len(record) : -len(last_columns)]
    record += [(name, row.conditions.get(name)) for name in condition_names]
    return record + last_columns


def check_csv_files(
    findings: Findings, reader: ArchiveReader, stem: str, records: Sequence[tuple[str, Record]]
) -> None:
    """Compare each CSV file of the table `stem` with `records`, each of which is paired with its label."""
    for path, header, rows in _read_csv_files(reader, stem):
        _check_csv(findings, path, header, rows, records)


def _read_csv_files(reader: ArchiveReader, stem: str) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Yield the path, header and rows of each CSV file of the table `stem`."""
    paths = [f"{stem}.csv"]
    if f"{stem}.{SPREADSHEET_CSV_SUFFIX}" in reader.members:
        paths.append(f"{stem}.{SPREADSHEET_CSV_SUFFIX}")
    for path in paths:
        text = reader.read_text(path)
        csv_reader = csv.reader(io.StringIO(text, newline=""))
        try:
            header = next(csv_reader, [])
            rows = list(csv_reader)
        except csv.Error as error:
            raise Refused(f"is not valid CSV ({error}).", path) from None
        yield path, header, rows


def _check_csv(
    findings: Findings, path: str, header: list[str], rows: list[list[str]], records: Sequence[tuple[str, Record]]
) -> None:
    """Compare `rows` with the expected `records`, each of which is paired with its label for messages."""
    findings.check_equal(path, "the number of rows", len(rows), len(records), JSON_SOURCE)
    for row, (label, record) in zip(rows, records, strict=False):
        expected_header = [_format_csv_value(name) for name, _ in record]
        findings.check_equal(path, "the header", header, expected_header, JSON_SOURCE)
        findings.check_equal(path, f"the number of cells of {label}", len(row), len(record), JSON_SOURCE)
        for cell, (name, value) in zip(row, record, strict=False):
            findings.check_equal(path, f"{name!r} of {label}", cell, _format_csv_value(value), JSON_SOURCE)


def _format_csv_value(value: object) -> str:
    return "" if value is None else str(escape_formula(value))
