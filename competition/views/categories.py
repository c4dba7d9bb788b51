"""The page of a leaderboard's systems by category."""

from dataclasses import replace

from django.http import Http404, HttpResponse
from django.views.decorators.http import require_safe

from competition import selectors, visibility
from competition.exceptions import NotAllowed
from competition.exports.categories import build_category_table
from competition.models import AnalysisStatus
from competition.services.category_scores import request_category_scores
from competition.views.base import UserRequest, render_competition_page
from competition.views.leaderboard_parameters import LeaderboardParameters


@require_safe
def show_category_table(request: UserRequest, slug: str, track: str, language: str) -> HttpResponse:
    """Show the table that the query parameters `breakdown` and `metric` select, or the progress of its jobs."""
    competition = selectors.get_competition_or_404(slug, request.user)
    try:
        visibility.validate_category_access(competition, request.user)
    except NotAllowed as error:
        return render_competition_page(request, competition, "access_denied.html", error.status, reason=error)
    parameters = replace(LeaderboardParameters.from_query(slug, track, language, request.GET), sort="")
    [leaderboard] = selectors.get_leaderboards_or_404(
        competition, track, language, parameters.subset, parameters.phase, parameters.release
    )
    leaderboard = leaderboard.filter_by_conditions(selectors.parse_conditions(parameters.conditions))
    scores = request_category_scores(leaderboard)
    waiting_count = sum(job.waiting for job in scores.values())
    has_failed = any(job.status == AnalysisStatus.FAILED for job in scores.values())

    table = None
    if not waiting_count and not has_failed:
        breakdown_slug = request.GET.get("breakdown", "")
        metric_name = request.GET.get("metric", "")
        table = build_category_table(leaderboard, scores, breakdown_slug, metric_name)
        if table is None and (breakdown_slug or metric_name):
            raise Http404
    return render_competition_page(
        request,
        competition,
        "categories.html",
        leaderboard=leaderboard,
        parameters=parameters,
        waiting_count=waiting_count,
        has_failed=has_failed,
        table=table,
    )
