"""The links of a leaderboard page. Each keeps the reader's other choices, such as the filter and the sort order."""

from dataclasses import replace
from typing import Any, NamedTuple

from django.utils.text import capfirst

from competition.models import Phase, Subset
from competition.views.leaderboard_parameters import LeaderboardParameters
from competition.visibility import Leaderboard


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool


class TestSetSummary(NamedTuple):
    """The fields that the menus need. Loading every language's gold as well would cost more than the whole page."""

    language: str
    name: str
    phase_id: int | None


def get_navigation_context(parameters: LeaderboardParameters, leaderboard: Leaderboard) -> dict[str, Any]:
    """Return the page's menus and links. For the table of all languages, `leaderboard` is the first language's."""
    test_set = leaderboard.test_set
    track_test_sets = [
        TestSetSummary(*values) for values in test_set.track.test_sets.values_list(*TestSetSummary._fields)
    ]
    menus = {
        "Languages": _get_language_links(parameters, leaderboard, track_test_sets),
        "Phases": _get_phase_links(parameters, leaderboard, track_test_sets),
        "Subsets": _get_subset_links(parameters, leaderboard),
        "Releases": _get_release_links(parameters, leaderboard),
    }
    # Defaults change at the reveal and with each release, so these links state them.
    explicit_parameters = replace(
        parameters,
        subset=leaderboard.subset.value,
        phase=leaderboard.phase.name if leaderboard.phase else "",
        release=str(leaderboard.release.number) if leaderboard.release else "",
    )
    return {
        "menus": {label: links for label, links in menus.items() if len(links) > 1},
        "permanent_url": explicit_parameters.build_url(),
        "export_url": replace(explicit_parameters, sort="").build_url("api:"),
        "unsorted_url": replace(parameters, sort="").build_url(),
        "query": parameters.get_query(),
    }


def _get_language_links(
    parameters: LeaderboardParameters, leaderboard: Leaderboard, track_test_sets: list[TestSetSummary]
) -> list[Link]:
    test_sets = [test_set for test_set in track_test_sets if test_set.phase_id == leaderboard.test_set.phase_id]
    if len(test_sets) == 1:
        return []
    links = [Link("All", replace(parameters, language=None, sort="").build_url(), parameters.language is None)]
    # The table of all languages has other columns than a language's leaderboard.
    sort = parameters.sort if parameters.language else ""
    for test_set in test_sets:
        url = replace(parameters, language=test_set.language, sort=sort).build_url()
        links.append(Link(test_set.name, url, test_set.language == parameters.language))
    return links


def _get_phase_links(
    parameters: LeaderboardParameters, leaderboard: Leaderboard, track_test_sets: list[TestSetSummary]
) -> list[Link]:
    competition = leaderboard.test_set.competition
    test_sets = [test_set for test_set in track_test_sets if parameters.language in (None, test_set.language)]
    phase_ids = {test_set.phase_id for test_set in test_sets}
    all_phases = list(competition.phases.all())
    phases: list[Phase | None] = [phase for phase in all_phases if phase.pk in phase_ids]
    phases.append(None)
    if competition.revealed:
        phases += [phase for phase in all_phases if phase.post_evaluation]

    links = []
    for phase in phases:
        url = replace(parameters, phase=phase.name if phase else "", subset="", release="").build_url()
        links.append(Link(capfirst(phase.name) if phase else "Official", url, phase == leaderboard.phase))
    return links


def _get_subset_links(parameters: LeaderboardParameters, leaderboard: Leaderboard) -> list[Link]:
    if not leaderboard.test_set.competition.revealed:
        return []
    links = []
    for subset in (Subset.FINAL, Subset.PUBLIC):
        if leaderboard.gold.sizes[subset]:
            url = replace(parameters, subset=subset.value).build_url()
            links.append(Link(str(subset.label), url, subset == leaderboard.subset))
    return links


def _get_release_links(parameters: LeaderboardParameters, leaderboard: Leaderboard) -> list[Link]:
    if leaderboard.release is None:
        return []
    links = []
    for release in leaderboard.test_set.competition.releases.all():
        url = replace(parameters, release=str(release.number)).build_url()
        links.append(Link(str(release), url, release == leaderboard.release))
    return links
