from http import HTTPStatus
from typing import Literal, cast

from django.http import Http404, HttpResponse, JsonResponse
from ninja import Query, Router

from competition import selectors, visibility
from competition.api import schemas
from competition.api.access import TeamRequest, TeamTokenAuth, allow_anonymous, get_authorized_team
from competition.api.leaderboards import CONTENT_TYPES, LeaderboardQuery, build_attachment
from competition.exports import categories
from competition.exports.filenames import build_file_stem
from competition.models import AnalysisStatus, Team
from competition.services.category_scores import request_category_scores

router = Router(tags=["Leaderboards"])

RETRY_AFTER_SECONDS = 1
CATEGORY_RESPONSES = {
    "responses": {
        200: {"content": {CONTENT_TYPES["csv"]: {}, CONTENT_TYPES["tex"]: {}}},
        202: {"description": "Workers are computing the table. Repeat the request."},
    }
}


class CategoryQuery(LeaderboardQuery):
    format: Literal["json", "csv", "tex"] = "json"
    breakdown: str = ""
    metric: str = ""


@router.get(
    "/competitions/{slug:slug}/leaderboards/{slug:track}/{language}/categories",
    auth=[TeamTokenAuth(), allow_anonymous],
    response=schemas.CategoryTable,
    openapi_extra=CATEGORY_RESPONSES,
    url_name="categories",
)
def get_category_table(
    request: TeamRequest, slug: str, track: str, language: str, query: Query[CategoryQuery]
) -> HttpResponse:
    """Return a leaderboard's systems by category, once gold is published. Access is the same as to the data."""
    user = cast(visibility.AnyUser, request.user)
    competition = selectors.get_competition_or_404(slug, user)
    # The session's user counts, so that the page's download links work.
    requester = get_authorized_team(request, slug) if isinstance(request.auth, Team) else user
    visibility.validate_category_access(competition, requester)
    conditions = sorted(set(query.condition) - {""})
    [leaderboard] = selectors.get_leaderboards_or_404(
        competition, track, language, query.subset, query.phase, query.release
    )
    leaderboard = leaderboard.filter_by_conditions(selectors.parse_conditions(conditions))
    scores = request_category_scores(leaderboard)
    if any(job.waiting for job in scores.values()):
        detail = "The table is being computed. Repeat the request."
        headers = {"Retry-After": str(RETRY_AFTER_SECONDS)}
        return JsonResponse({"detail": detail}, status=HTTPStatus.ACCEPTED, headers=headers)
    if any(job.status == AnalysisStatus.FAILED for job in scores.values()):
        detail = "The table could not be computed. Repeat the request in 15 minutes."
        return JsonResponse({"detail": detail}, status=HTTPStatus.SERVICE_UNAVAILABLE)

    table = categories.build_category_table(leaderboard, scores, query.breakdown, query.metric)
    if table is None:
        raise Http404
    match query.format:
        case "json":
            return JsonResponse(categories.serialize_category_table(table))
        case "csv":
            text = categories.format_category_csv(table)
        case _:
            text = categories.format_category_latex(table, conditions)
    stem = build_file_stem(leaderboard, [f"{table.metric.name} by {table.breakdown}", *conditions])
    return build_attachment(text, stem, query)
