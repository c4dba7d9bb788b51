from typing import Any, Literal, cast

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.http import content_disposition_header
from ninja import Query, Router, Schema

from competition import caching, selectors
from competition.cached_responses import CachedResponse
from competition.exports import latex, schemas, serializers
from competition.exports.filenames import build_file_stem, build_matrix_file_stem
from competition.exports.matrix import MatrixView, build_matrix
from competition.visibility import AnyUser, Leaderboard, TrackResults

router = Router(tags=["Leaderboards"], auth=None)

CONTENT_TYPES = {"csv": "text/csv", "tex": "application/x-tex", "svg": "image/svg+xml"}
EXPORT_RESPONSES: dict[str, Any] = {
    "responses": {
        200: {"content": {content_type: {} for content_type in CONTENT_TYPES.values()}},
        304: {"description": "The leaderboard still has the ETag in If-None-Match."},
    }
}


class LeaderboardQuery(Schema):
    subset: Literal["public", "final"] | None = None
    phase: str | None = None
    release: int | None = None
    condition: list[str] = []
    format: Literal["json", "csv", "tex", "svg"] = "json"
    bom: bool = False


class MatrixQuery(LeaderboardQuery):
    format: Literal["json", "csv", "tex"] = "json"
    metric: str = ""
    group: str = ""
    by: Literal["team", "system"] = "team"


@router.get(
    "/competitions/{slug:slug}/leaderboards/{slug:track}/{language}",
    response=schemas.Leaderboard,
    openapi_extra=EXPORT_RESPONSES,
    url_name="leaderboard",
)
def get_leaderboard(
    request: HttpRequest, slug: str, track: str, language: str, query: Query[LeaderboardQuery]
) -> HttpResponse:
    """Return the public leaderboard, or after the reveal the latest release's final one. `svg` is its plot."""
    return _get_cached_export(request, slug, track, language, query)


@router.get(
    "/competitions/{slug:slug}/leaderboards/{slug:track}",
    response=schemas.Matrix,
    openapi_extra=EXPORT_RESPONSES,
    url_name="leaderboard_matrix",
)
def get_leaderboard_matrix(request: HttpRequest, slug: str, track: str, query: Query[MatrixQuery]) -> HttpResponse:
    """Return all of a track's languages side by side with their mean, and its overall standings if it has any."""
    return _get_cached_export(request, slug, track, None, query)


def _get_cached_export(
    request: HttpRequest, slug: str, track: str, language: str | None, query: LeaderboardQuery
) -> HttpResponse:
    """Serve an export from the cache. The session's user counts, so that organizers can export from a draft."""
    user = cast(AnyUser, request.user)
    version = selectors.get_cache_state_or_404(user, slug, track, language).version
    conditions = sorted(set(query.condition) - {""})

    def build_export() -> CachedResponse:
        competition = selectors.get_competition_or_404(slug, user)
        leaderboards = selectors.get_leaderboards_or_404(
            competition, track, language, query.subset, query.phase, query.release
        )
        if isinstance(query, MatrixQuery):
            return CachedResponse.from_response(_export_matrix(leaderboards, query, conditions))
        leaderboard = leaderboards[0].filter_by_conditions(selectors.parse_conditions(conditions))
        return CachedResponse.from_response(_export_leaderboard(leaderboard, query, conditions))

    key = ("export", slug, track, language, *query.model_dump(exclude={"condition"}).values(), *conditions)
    return caching.get_or_compute(key, version, build_export).build_response(request)


def _export_leaderboard(leaderboard: Leaderboard, query: LeaderboardQuery, conditions: list[str]) -> HttpResponse:
    match query.format:
        case "json":
            return JsonResponse(serializers.serialize_leaderboard(leaderboard))
        case "csv":
            text = serializers.format_leaderboard_csv(leaderboard)
        case "tex":
            text = latex.format_leaderboard_latex(leaderboard, conditions)
        case _:
            text = leaderboard.plot
            conditions = []  # The plot is not filtered.
    if not text:
        raise Http404
    return build_attachment(text, build_file_stem(leaderboard, conditions), query)


def _export_matrix(leaderboards: list[Leaderboard], query: MatrixQuery, conditions: list[str]) -> HttpResponse:
    track_results = TrackResults(leaderboards)
    view = MatrixView(query.metric, query.group, query.by)
    if not view.is_valid(track_results):
        raise Http404
    matrix = build_matrix(track_results, view, selectors.parse_conditions(conditions))
    match query.format:
        case "json":
            return JsonResponse(serializers.serialize_matrix(matrix))
        case "csv":
            text = serializers.format_matrix_csv(matrix)
        case _:
            text = latex.format_matrix_latex(matrix, conditions)
    return build_attachment(text, build_matrix_file_stem(matrix, conditions), query)


def build_attachment(text: str, stem: str, query: LeaderboardQuery) -> HttpResponse:
    if query.format == "csv" and query.bom:
        text = serializers.BYTE_ORDER_MARK + text
    headers = {"Content-Disposition": content_disposition_header(True, f"{stem}.{query.format}")}
    return HttpResponse(text, f"{CONTENT_TYPES[query.format]}; charset=utf-8", headers=headers)
