"""Leaderboards as JSON and CSV. Proportions are fractions from 0 to 1, with the leaderboard's own precision.

`goldboard verify` imports this module and must not load Django, hence the lazy imports.
"""

import csv
import io
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from competition.exports.formulas import escape_formula
lazy from competition.exports.matrix import Matrix, MatrixRow
lazy from competition.ranking import LeaderboardRow
lazy from competition.visibility import Leaderboard
lazy from scoring.metrics import Value
lazy from scoring.report import ScoreSummary

BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel decodes a CSV file in the system's legacy encoding instead of UTF-8."""
STATISTICS_COLUMNS = ("interval_low", "interval_high", "rank_best", "rank_worst")


def serialize_score(totals: ScoreSummary) -> dict[str, Any]:
    data: dict[str, Any] = {"metrics": totals.metrics}
    if totals.counts:
        data["counts"] = totals.counts
    return data


def list_distinct_urls(urls: Iterable[str | None]) -> list[str]:
    """Return the links of a row of the table of all languages, given those of its entries."""
    return sorted({url for url in urls if url})


def serialize_leaderboard(leaderboard: Leaderboard) -> dict[str, Any]:
    return {
        **_serialize_header(leaderboard),
        "language": leaderboard.test_set.language,
        "signature": leaderboard.signature,
        "ranked_by": leaderboard.gold.ranked_by,
        "rows": [_serialize_row(row) for row in leaderboard.rows],
        "unranked": leaderboard.unranked,
    }


def serialize_matrix(matrix: Matrix) -> dict[str, Any]:
    signatures = {leaderboard.test_set.language: leaderboard.signature for leaderboard in matrix.leaderboards}
    rows = []
    for row in matrix.rows:
        entries = {}
        for language, cell in zip(signatures, row.cells, strict=True):
            if cell.entry:
                entries[language] = _serialize_row(cell.entry)
        rows.append(_serialize_matrix_row(row, matrix.is_ranked) | {"languages": entries})
    header = _serialize_header(matrix.track_results.representative)
    header |= {"metric": matrix.metric.name, "group": matrix.group, "by": matrix.by}
    if rules := matrix.track_results.rules:
        header["missing"] = rules.missing
    return {**header, "signatures": signatures, "rows": rows}


def _serialize_matrix_row(row: MatrixRow, is_ranked: bool) -> dict[str, Any]:
    data = {"team": row.team, "systems": row.systems, "baseline": row.baseline, "mean": _to_float(row.mean)}
    data |= {"affiliation": row.affiliation, "paper_urls": row.paper_urls, "code_urls": row.code_urls}
    if not is_ranked:
        return data
    return {"rank": row.rank, **data, "interval": row.interval, "rank_range": row.rank_range}


def _serialize_header(leaderboard: Leaderboard) -> dict[str, Any]:
    return {
        "track": leaderboard.test_set.track.slug,
        "subset": leaderboard.subset.value,
        "phase": leaderboard.phase.name if leaderboard.phase else None,
        "release": leaderboard.release.number if leaderboard.release else None,
    }


def _serialize_row(row: LeaderboardRow) -> dict[str, Any]:
    data = {
        "rank": row.rank,
        "team": row.team,
        "system": row.system,
        "submission": row.submission,
        "role": row.role,
        "description": row.description,
        "conditions": dict(row.conditions),
        "affiliation": row.affiliation,
        "paper_url": row.paper_url,
        "code_url": row.code_url,
        **serialize_score(row.totals),
    }
    optional_fields = {"reason": row.reason, "interval": row.interval, "rank_range": row.rank_range}
    return data | {name: value for name, value in optional_fields.items() if value}


def format_leaderboard_csv(leaderboard: Leaderboard) -> str:
    if leaderboard.rows:
        totals = leaderboard.rows[0].totals
        score_names = [*totals.values, *totals.counts]
    else:
        score_names = [metric.name for metric in leaderboard.columns]
    condition_names = [name for name, _ in leaderboard.test_set.competition.conditions]
    header = ["rank", "team", "system", "role", *score_names, *STATISTICS_COLUMNS, *condition_names]
    header += ["description", "submission", "signature", "affiliation", "paper_url", "code_url"]

    records: list[Sequence[object]] = [header]
    for row in leaderboard.rows:
        conditions = dict(row.conditions)
        record: list[object] = [row.rank, row.team, row.system, row.role]
        record += row.totals.metrics.values()
        record += row.totals.counts.values()
        record += row.interval or (None, None)
        record += row.rank_range or (None, None)
        record += [conditions.get(name) for name in condition_names]
        record += [row.description, row.submission, leaderboard.signature]
        record += [row.affiliation, row.paper_url, row.code_url]
        records.append(record)
    return _format_csv(records)


def format_matrix_csv(matrix: Matrix) -> str:
    languages = [leaderboard.test_set.language for leaderboard in matrix.leaderboards]
    empty_row = {"systems": [], "affiliation": "", "paper_urls": [], "code_urls": []}
    empty_record = build_matrix_record(empty_row, [], dict.fromkeys(languages), matrix.is_ranked)
    records: list[Sequence[object]] = [[name for name, _ in empty_record]]
    for row in matrix.rows:
        scores = {language: _to_float(cell.value) for language, cell in zip(languages, row.cells, strict=True)}
        entry_roles = [cell.entry.role for cell in row.cells if cell.entry]
        record = build_matrix_record(
            _serialize_matrix_row(row, matrix.is_ranked), entry_roles, scores, matrix.is_ranked
        )
        records.append([value for _, value in record])
    return _format_csv(records)


def build_matrix_record(
    row: Mapping[str, Any], entry_roles: Collection[str], scores: Mapping[str, float | None], is_ranked: bool
) -> list[tuple[str, object]]:
    """Return the column names and values of a CSV row, given its JSON and its entries' roles and scores."""
    role = "contrastive" if set(entry_roles) == {"contrastive"} else "primary"
    if row.get("baseline"):
        role = "baseline"
    record: list[tuple[str, object]] = [("rank", row.get("rank"))] if is_ranked else []
    record += [("team", row.get("team")), ("role", role)]
    record += [*scores.items(), ("mean", row.get("mean"))]
    if is_ranked:
        interval = row.get("interval") or (None, None)
        rank_range = row.get("rank_range") or (None, None)
        record += zip(STATISTICS_COLUMNS, [*interval, *rank_range], strict=True)
    if row["systems"] is not None:  # Archives of release 0.1.0 have none.
        record.append(("systems", "; ".join(row["systems"])))
    if row["affiliation"] is not None:  # Likewise.
        record.append(("affiliation", row["affiliation"]))
        record += [(name, " ".join(row[name])) for name in ("paper_urls", "code_urls")]
    return record


def _to_float(value: Value) -> float | None:
    return None if value is None else float(value)


def _format_csv(records: Iterable[Sequence[object]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    for record in records:
        writer.writerow([escape_formula(value) for value in record])
    return output.getvalue()
