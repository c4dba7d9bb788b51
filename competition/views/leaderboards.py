"""The leaderboard page. Its content is cached for all readers, and the page around it is rendered for each."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version as get_package_version

from django.contrib import messages
from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe

from competition import caching, selectors
from competition.cached_responses import CachedResponse, compute_etag
from competition.exceptions import NotAllowed
from competition.views.base import UserRequest, render_competition_page
from competition.views.leaderboard_content import LeaderboardContent, render_content, validate_parameters
from competition.views.leaderboard_parameters import LeaderboardParameters

PACKAGE_VERSION = get_package_version("goldboard")


@require_safe
def show_leaderboard(request: UserRequest, slug: str, track: str, language: str | None = None) -> HttpResponse:
    """Show the leaderboard of `language`, or without one all languages of `track` side by side."""
    state = selectors.get_cache_state_or_404(request.user, slug, track, language)
    version = state.version
    parameters = LeaderboardParameters.from_query(slug, track, language, request.GET)
    has_messages = len(messages.get_messages(request)) > 0
    is_shared_page = not request.user.is_authenticated and not has_messages
    if is_shared_page and (cached_page := caching.get_cached(("anonymous page", parameters), version)):
        return cached_page.build_response(request)

    try:
        content = _get_content(request, parameters, version)
    except NotAllowed as error:
        competition = selectors.get_competition_or_404(slug, request.user)
        return render_competition_page(request, competition, "access_denied.html", error.status, reason=error)
    if is_shared_page:
        cached_page = CachedResponse.from_response(_render_page(request, content, team_id=None, is_organizer=False))
        caching.set_cached(("anonymous page", content.parameters), version, cached_page)
        return cached_page.build_response(request)
    return _build_personal_response(request, content, state, has_messages)


def _get_content(request: UserRequest, parameters: LeaderboardParameters, version: object) -> LeaderboardContent:
    """Return the content from the cache, or render it. It is cached only under validated parameters."""
    if content := caching.get_cached(("content", parameters), version):
        return content
    competition = selectors.get_competition_or_404(parameters.slug, request.user)
    leaderboards = selectors.get_leaderboards_or_404(
        competition, parameters.track, parameters.language, parameters.subset, parameters.phase, parameters.release
    )
    parameters = validate_parameters(parameters, leaderboards)
    return caching.get_or_compute(("content", parameters), version, partial(render_content, parameters, leaderboards))


def _build_personal_response(
    request: UserRequest, content: LeaderboardContent, state: selectors.CacheState, has_messages: bool
) -> HttpResponse:
    """Render the page for one reader, or return a 304 if nothing on it has changed for that reader."""
    version, team_id, is_organizer = state
    if is_organizer:
        content = _get_content(request, replace(content.parameters, link_submissions=True), version)
    if has_messages:
        return _render_page(request, content, team_id, is_organizer)

    # The page's sign-out form is valid only with this CSRF cookie, which `get_token` creates if necessary.
    get_token(request)
    reader = (request.user.get_username(), team_id, is_organizer, request.META["CSRF_COOKIE"])
    etag = compute_etag(ascii((PACKAGE_VERSION, version, content.parameters, reader)).encode())
    response = get_conditional_response(request, etag=etag) or _render_page(request, content, team_id, is_organizer)
    response["ETag"] = etag
    response["Cache-Control"] = "private, no-cache"
    return response


def _render_page(
    request: UserRequest, content: LeaderboardContent, team_id: int | None, is_organizer: bool
) -> HttpResponse:
    context = {
        "competition": content.competition,
        "pages": content.pages,
        "is_organizer": is_organizer,
        "content": content,
        "table_body": content.build_table_body(team_id),
    }
    return render(request, "leaderboard.html", context)
