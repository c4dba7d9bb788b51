"""Functions that look up the objects that a URL names, and raise `Http404` if there are none.

Free text from a URL is compared in Python, because a database may reject some characters.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from django.db import connection
from django.http import Http404
from django.shortcuts import get_object_or_404

from competition import visibility
from competition.models import LANGUAGE_CODE_PATTERN, Competition, Phase, Release, Submission, Subset, TestSet
from competition.visibility import AnyUser, Download, Leaderboard

# In SQL, because building it with the ORM takes longer than all the rest of a request for a cached leaderboard.
# The id of an anonymous user is NULL, which equals nothing.
CACHE_STATE_QUERY = """
    SELECT test_set.language, test_set.cache_version, competition.draft, membership.team_id, organizer.id IS NOT NULL
    FROM competition_testset AS test_set
    JOIN competition_track AS track ON track.id = test_set.track_id
    JOIN competition_competition AS competition ON competition.id = track.competition_id
    LEFT JOIN competition_membership AS membership
        ON membership.competition_id = competition.id AND membership.user_id = %(user_id)s
    LEFT JOIN competition_competition_organizers AS organizer
        ON organizer.competition_id = competition.id AND organizer.user_id = %(user_id)s
    WHERE competition.slug = %(slug)s AND track.slug = %(track)s
"""


class CacheState(NamedTuple):
    """What a request must read from the database to serve a cached leaderboard to one reader."""

    version: object
    """Changes whenever the leaderboard may have changed."""
    team_id: int | None
    is_organizer: bool


def get_competition_or_404(slug: str, user: AnyUser | None = None) -> Competition:
    """Return the competition `slug`. A draft is found only if `user` organizes it."""
    return get_object_or_404(visibility.get_visible_competitions(user).select_related("release"), slug=slug)


def get_phase_or_404(competition: Competition, name: str | None) -> Phase | None:
    """Return the phase `name`, or None if `name` is empty."""
    if not name:
        return None
    return get_first_or_404(phase for phase in competition.phases.all() if phase.name == name)


def get_release_or_404(competition: Competition, number: int | str | None) -> Release | None:
    """Return the release `number`, or None if `number` is empty."""
    if not number:
        return None
    return get_first_or_404(release for release in competition.releases.all() if str(release.number) == str(number))


def get_track_test_sets(
    competition: Competition, phase: Phase | None, track: str, language: str | None = None
) -> list[TestSet]:
    """Return the test sets of `track`, or only that of `language`, in `phase` or else in the evaluation data."""
    if language is not None and not re.fullmatch(LANGUAGE_CODE_PATTERN, language):
        return []
    owning_phase = phase if phase and phase.own_data else None
    test_sets = competition.get_test_sets().filter(phase=owning_phase, track__slug=track)
    if language is not None:
        test_sets = test_sets.filter(language=language)
    return list(test_sets.select_related("track__competition__release"))


def get_test_set_or_404(competition: Competition, track: str, language: str, phase: Phase | None = None) -> TestSet:
    return get_first_or_404(get_track_test_sets(competition, phase, track, language))


def get_cache_state_or_404(user: AnyUser, slug: str, track: str, language: str | None) -> CacheState:
    """Return the cache state of the leaderboards of `language`, or of all languages of `track`.

    This is the only query for a cached leaderboard, so it also checks that `user` may see the competition.
    """
    with connection.cursor() as cursor:
        cursor.execute(CACHE_STATE_QUERY, {"slug": slug, "track": track, "user_id": user.pk})
        rows = [row for row in cursor.fetchall() if language in (None, row[0])]
    if not rows:
        raise Http404
    _, _, is_draft, team_id, is_listed_organizer = rows[0]
    if is_draft:
        get_competition_or_404(slug, user)
    cache_versions = sorted(cache_version for _, cache_version, *_ in rows)
    return CacheState((is_draft, cache_versions), team_id, bool(is_listed_organizer) or user.is_superuser)


def get_leaderboards_or_404(
    competition: Competition,
    track: str,
    language: str | None = None,
    subset: str | None = None,
    phase_name: str | None = None,
    release_number: int | str | None = None,
) -> list[Leaderboard]:
    """Return the leaderboard of `language`, or one for each language."""
    phase = get_phase_or_404(competition, phase_name)
    test_sets = get_track_test_sets(competition, phase, track, language)
    if not test_sets or subset not in (None, "", Subset.PUBLIC, Subset.FINAL):
        raise Http404
    return visibility.get_leaderboards(
        test_sets,
        subset=Subset(subset) if subset else None,
        release=get_release_or_404(competition, release_number),
        phase=phase if phase and phase.post_evaluation else None,
    )


def parse_conditions(conditions: Iterable[str]) -> list[tuple[str, str]]:
    """Split each "name:choice" into a pair, skipping empty strings."""
    pairs = []
    for condition in conditions:
        if condition:
            name, _, choice = condition.partition(":")
            pairs.append((name, choice))
    return pairs


def find_submission(submission_id: int) -> Submission | None:
    """Return the submission with its related objects, or None. The caller checks who may see it."""
    submissions = Submission.objects.select_related(
        "team", "phase", "test_set__track__competition", "test_set__current_gold", "test_set__phase"
    )
    submission = submissions.filter(pk=submission_id).first()
    if submission:
        submission.team.competition = submission.test_set.competition  # The same row, which saves a query.
    return submission


def get_visible_submission_or_404(user: AnyUser, submission_id: int) -> Submission:
    submission = find_submission(submission_id)
    if submission is None or not visibility.may_see_submission(user, submission):
        raise Http404
    return submission


def get_download_or_404(test_set: TestSet, name: str, version: int | str | None = None) -> Download:
    """Return the file `name`. After the reveal, earlier versions are offered too, so that hashes can be checked."""
    gold = None
    if version:
        gold_versions = visibility.get_gold_versions(test_set) if test_set.competition.revealed else []
        gold = get_first_or_404(gold for gold in gold_versions if str(gold.version) == str(version))
    downloads = visibility.get_downloads(test_set, gold)
    if name not in downloads:
        raise Http404
    return downloads[name]


def get_first_or_404[T](objects: Iterable[T]) -> T:
    first = next(iter(objects), None)
    if first is None:
        raise Http404
    return first
