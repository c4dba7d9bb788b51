"""The context of the templates of the table of all languages."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.core.paginator import Paginator
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from competition import selectors
from competition.exports.matrix import Matrix, MatrixCell, MatrixRow, build_matrix
from competition.views.leaderboard_navigation import Link
from competition.views.leaderboard_parameters import LeaderboardParameters
from competition.visibility import Leaderboard, TrackResults
from scoring.metrics import build_sort_key

MAX_LISTED_SYSTEMS = 3
"""A row with more systems lists them in a disclosure element."""


def load_matrix(parameters: LeaderboardParameters, leaderboards: Sequence[Leaderboard]) -> Matrix:
    conditions = selectors.parse_conditions(parameters.conditions)
    return build_matrix(TrackResults(leaderboards), parameters.view, conditions)


def get_matrix_context(
    parameters: LeaderboardParameters, matrix: Matrix, leaderboards: Sequence[Leaderboard], page_size: int
) -> dict[str, Any]:
    page_obj = Paginator(_sort_rows(matrix, parameters.sort), page_size).page(parameters.page)
    hidden_teams = {name for leaderboard in leaderboards for name in leaderboard.unranked}
    ranked_rows = [row for row in matrix.rows if row.rank]
    return {
        "matrix": matrix,
        "page_obj": page_obj,
        "row_contexts": [{"row": row, "cells_html": _render_cells(row.cells)} for row in page_obj],
        "hidden_teams": sorted(sorted(hidden_teams), key=str.casefold),
        "max_listed_systems": MAX_LISTED_SYSTEMS,
        "ranked_rows": ranked_rows,
        "leaders": [row for row in ranked_rows if row.rank == 1],
        "has_intervals": any(row.interval for row in matrix.rows),
        "decides_winners": matrix.track_results.representative.decides_winners and matrix.by == "team",
    }


def get_view_menus(parameters: LeaderboardParameters, matrix: Matrix) -> dict[str, list[Link]]:
    """Return the menus of metrics, groups and kinds of row, each only if it offers a choice."""
    track_results = matrix.track_results

    def build_link(label: str, **choice: str) -> Link:
        view = matrix.view._replace(**choice).normalize(track_results)
        return Link(label, replace(parameters, view=view).build_url(), view == matrix.view)

    menus = {}
    if matrix.is_ranked and len(track_results.metrics) > 1:
        menus["Metrics"] = [build_link(metric.title, metric=name) for name, metric in track_results.metrics.items()]
    if group_names := list(track_results.groups)[1:]:
        menus["Groups"] = [build_link("Overall", group=""), *(build_link(name, group=name) for name in group_names)]
    if track_results.has_system_view or matrix.view.by:
        menus["Rows"] = [build_link("By team", by=""), build_link("By system", by="system")]
    return menus


def _render_cells(cells: Sequence[MatrixCell]) -> SafeString:
    """Render a row's languages without a template, which would take ten times as long for thousands of cells."""
    parts = []
    for cell in cells:
        css_class = "number main" if cell.rank == 1 else "number"
        rank = f"<small>rank {cell.rank}</small>" if cell.rank else ""
        parts.append(f'<td class="{css_class}">{escape(cell.metric.format_value(cell.value))}{rank}</td>')
    return mark_safe("".join(parts))


def _sort_rows(matrix: Matrix, column: str) -> Sequence[MatrixRow]:
    """Sort by team name, or by the language `column`. Equal values, which may be rounded, go by that leaderboard."""
    if column == "team":
        return sorted(matrix.rows, key=lambda row: row.team.casefold())
    languages = [leaderboard.test_set.language for leaderboard in matrix.leaderboards]
    if column not in languages:
        return matrix.rows
    index = languages.index(column)
    positions = {entry.submission: position for position, entry in enumerate(matrix.leaderboards[index].rows)}

    def get_sort_key(row: MatrixRow) -> tuple[Any, ...]:
        cell = row.cells[index]
        position = positions[cell.entry.submission] if cell.entry else len(positions)
        return build_sort_key([cell.metric], {cell.metric.name: cell.value}), position

    return sorted(matrix.rows, key=get_sort_key)
