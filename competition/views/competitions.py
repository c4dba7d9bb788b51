"""A competition's overview, its Markdown pages and its terms."""

from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe

from competition import caching, visibility
from competition.models import Competition, Track
from competition.selectors import get_competition_or_404
from competition.services import teams
from competition.views.base import UserRequest, render_competition_page
from competition.visibility import Leaderboard


class OverallCard(NamedTuple):
    metric_title: str
    url: str
    formatted_mean: str
    team_names: list[str]


@require_safe
def show_overview(request: UserRequest, slug: str) -> HttpResponse:
    competition = get_competition_or_404(slug, request.user)
    cache_versions = list(competition.get_test_sets().values_list("cache_version", flat=True))
    cards = caching.get_or_compute(
        ("leaderboard cards", competition.pk), cache_versions, partial(_render_leaderboard_cards, competition)
    )
    return render_competition_page(request, competition, "overview.html", leaderboard_cards=cards, now=timezone.now())


def _render_leaderboard_cards(competition: Competition) -> str:
    """Render the leaders of each test set. Development leaderboards decide nothing, so they are listed separately."""
    test_sets = list(competition.get_test_sets().select_related("track__competition__release"))
    official_leaderboards = []
    development_leaderboards = []
    for leaderboard in visibility.get_leaderboards(test_sets):
        if leaderboard.phase is None:
            official_leaderboards.append(leaderboard)
        elif leaderboard.rows or not leaderboard.test_set.competition.closed_at:
            development_leaderboards.append(leaderboard)
    tracks = []
    for track, group in groupby(official_leaderboards, key=attrgetter("test_set.track")):
        leaderboards = list(group)
        tracks.append((track, _build_overall_cards(track, leaderboards), leaderboards))
    context = {"tracks": tracks, "development_leaderboards": development_leaderboards}
    return render_to_string("leaderboards/overview_cards.html", context)


def _build_overall_cards(track: Track, leaderboards: list[Leaderboard]) -> list[OverallCard]:
    """Return a card for each metric of the track's overall standings that has a leader."""
    track_results = visibility.TrackResults(leaderboards)
    if track_results.rules is None:
        return []
    url = reverse("leaderboard_matrix", args=[track.competition.slug, track.slug])
    cards = []
    for index, metric in enumerate(track_results.metrics.values()):
        leaders = [standing for standing in track_results.get_standings(metric) if standing.rank == 1]
        if leaders and leaders[0].mean is not None:
            mean_format = track_results.get_mean_format(metric)
            mean = mean_format.format_value(visibility.round_to_format(leaders[0].mean, mean_format))
            team_names = [standing.competitor.team for standing in leaders]
            metric_url = f"{url}?{urlencode({'metric': metric.name})}" if index else url
            cards.append(OverallCard(metric.title, metric_url, mean, team_names))
    return cards


@require_safe
def show_page(request: UserRequest, slug: str, name: str) -> HttpResponse:
    competition = get_competition_or_404(slug, request.user)
    page = get_object_or_404(competition.pages, slug=name)
    return render_competition_page(request, competition, "page.html", current_page=page)


def show_terms(request: UserRequest, slug: str) -> HttpResponse:
    """Show the terms, and on POST record that the user accepts them."""
    competition = get_competition_or_404(slug, request.user)
    if not competition.terms:
        raise Http404
    if request.method == "POST":
        if not request.user.is_authenticated:
            return redirect_to_login(request.path)
        teams.accept_terms(competition, request.user)
        return redirect("data", slug)
    acceptance = visibility.get_acceptance(request.user, competition)
    return render_competition_page(request, competition, "terms.html", acceptance=acceptance)
