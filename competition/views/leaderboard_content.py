"""Rendering the part of a leaderboard page that is cached for all readers.

Its templates get no request, so nothing about the reader who caused the rendering can enter the cache.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.template.loader import get_template, render_to_string
from django.utils.safestring import SafeString, mark_safe

from competition import selectors, visibility
from competition.exports.matrix import DEFAULT_VIEW
from competition.models import Competition, Subset
from competition.ranking import LeaderboardRow
from competition.views import matrix_content
from competition.views.leaderboard_navigation import get_navigation_context
from competition.views.leaderboard_parameters import LeaderboardParameters
from competition.visibility import Leaderboard
from scoring.metrics import build_sort_key

PAGE_SIZE = 100


class RenderedRow(NamedTuple):
    team_id: int
    html: str
    own_html: str
    """The row as its own team sees it: highlighted, and linked to the submission."""


@dataclass(frozen=True)
class LeaderboardContent:
    parameters: LeaderboardParameters
    competition: Competition
    pages: list[Mapping[str, object]]
    """The slug and title of the competition's Markdown pages, for the navigation."""
    title: str
    header: SafeString
    table_head: SafeString
    rows: list[RenderedRow]
    footer: SafeString

    def build_table_body(self, team_id: int | None) -> SafeString:
        """Join the rows for a reader who is a member of the team `team_id`."""
        return mark_safe("".join(row.own_html if row.team_id == team_id else row.html for row in self.rows))


def validate_parameters(parameters: LeaderboardParameters, leaderboards: list[Leaderboard]) -> LeaderboardParameters:
    """Return `parameters` without unknown choices, and with the page number limited to the last page."""
    if parameters.language is None:
        matrix = matrix_content.load_matrix(parameters, leaderboards)
        view = matrix.view
        columns = [leaderboard.test_set.language for leaderboard in matrix.leaderboards]
        row_count = len(matrix.rows)
    else:
        view = DEFAULT_VIEW
        columns = [metric.name for metric in leaderboards[0].columns]
        row_count = len(_filter_leaderboard(parameters, leaderboards[0]).rows)
    sort = parameters.sort if parameters.sort in ["team", *columns] else ""
    page_count = max(1, ceil(row_count / PAGE_SIZE))
    return replace(parameters, view=view, sort=sort, page=min(parameters.page, page_count))


def render_content(parameters: LeaderboardParameters, leaderboards: list[Leaderboard]) -> LeaderboardContent:
    """Render one page of the unfiltered `leaderboards`, for validated `parameters`."""
    matrix = matrix_content.load_matrix(parameters, leaderboards) if parameters.language is None else None
    leaderboard = matrix.track_results.representative if matrix else leaderboards[0]
    competition = leaderboard.test_set.competition
    context = get_navigation_context(parameters, leaderboard)
    context["parameters"] = parameters
    context["competition"] = competition
    context["leaderboard"] = leaderboard
    if matrix:
        template_prefix = "leaderboards/matrix"
        title = f"{leaderboard.test_set.track}, {matrix.view.group or 'all languages'}"
        context |= matrix_content.get_matrix_context(parameters, matrix, leaderboards, PAGE_SIZE)
        context["menus"] |= matrix_content.get_view_menus(parameters, matrix)
    else:
        template_prefix = "leaderboards/language"
        title = f"{leaderboard.test_set.track}, {leaderboard.test_set.name}"
        context |= _get_language_context(parameters, leaderboard)
    if leaderboard.phase:
        title += f" ({leaderboard.phase})"

    row_template = get_template(f"{template_prefix}_row.html")
    rows = []
    for row_context in context["row_contexts"]:
        html = row_template.render(context | row_context)
        own_html = row_template.render(context | row_context | {"is_own": True})
        rows.append(RenderedRow(row_context["row"].team_id, str.strip(html), str.strip(own_html)))
    return LeaderboardContent(
        parameters=parameters,
        competition=competition,
        pages=list(competition.pages.values("slug", "title")),
        title=title,
        header=render_to_string("leaderboards/matrix_header.html" if matrix else "leaderboards/header.html", context),
        table_head=render_to_string(f"{template_prefix}_table_head.html", context),
        rows=rows,
        footer=render_to_string(f"{template_prefix}_footer.html", context),
    )


def _filter_leaderboard(parameters: LeaderboardParameters, leaderboard: Leaderboard) -> Leaderboard:
    return leaderboard.filter_by_conditions(selectors.parse_conditions(parameters.conditions))


def _get_language_context(parameters: LeaderboardParameters, leaderboard: Leaderboard) -> dict[str, Any]:
    test_set = leaderboard.test_set
    filtered_leaderboard = _filter_leaderboard(parameters, leaderboard)
    page_obj = Paginator(_sort_rows(filtered_leaderboard, parameters.sort), PAGE_SIZE).page(parameters.page)
    public_ranks = {}
    if leaderboard.release and leaderboard.subset == Subset.FINAL:
        public_ranks = visibility.get_leaderboard(test_set, Subset.PUBLIC, leaderboard.release).ranks_by_team

    row_contexts = []
    previous_group = None
    for row in page_obj:
        row_context: dict[str, Any] = {"row": row}
        if row.rank and (public_rank := public_ranks.get(row.team_id)):
            row_context["public_rank"] = public_rank
            row_context["ranks_gained"] = public_rank - row.rank
        if row.group is not None and not parameters.sort:
            row_context["starts_group"] = previous_group is not None and row.group != previous_group
            previous_group = row.group
        row_contexts.append(row_context)

    entries_are_published = leaderboard.release is not None and visibility.entries_are_published(test_set.competition)
    context = {
        "page_obj": page_obj,
        "row_contexts": row_contexts,
        "hidden_teams": leaderboard.unranked,
        "shows_public_ranks": bool(public_ranks),
        "link_submissions": parameters.link_submissions or entries_are_published,
    }
    if leaderboard.subset == Subset.FINAL:
        version = None if leaderboard.gold == test_set.gold else leaderboard.gold.version
        context["subset_listing_url"] = test_set.build_url("download", "subsets", version=version)
    return context


def _sort_rows(leaderboard: Leaderboard, column: str) -> Sequence[LeaderboardRow]:
    """Sort by `column`. Rows with equal values, which may be rounded, stay in rank order."""
    if not column:
        return leaderboard.rows
    if column == "team":
        return sorted(leaderboard.rows, key=lambda row: row.team.casefold())
    metrics = [leaderboard.gold.metric_formats[column]]
    return sorted(leaderboard.rows, key=lambda row: build_sort_key(metrics, row.totals.values))
