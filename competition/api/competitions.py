from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest
from ninja import Router
from ninja.responses import Response

from competition import caching, selectors, storage, visibility
from competition.api import schemas
from competition.api.access import TeamRequest, TeamTokenAuth, allow_anonymous, get_authorized_team
from competition.exceptions import NotAllowed
from competition.models import Competition, Team, TestSet

router = Router(tags=["Competitions"])


@router.get("/competitions", response=list[schemas.CompetitionSummary], auth=None)
def list_competitions(request: HttpRequest) -> QuerySet[Competition]:
    return visibility.get_visible_competitions(None).order_by("id")


@router.get("/competitions/{slug:slug}", response=schemas.Competition, auth=None)
def get_competition(request: HttpRequest, slug: str) -> Response:
    """Return the competition's schedule, test sets, files, pages and announcements."""
    competition = selectors.get_competition_or_404(slug)
    test_sets = caching.get_or_compute(
        ("serialized test sets", competition.pk),
        visibility.get_downloads_version(competition),
        lambda: list(map(_serialize_test_set, visibility.get_test_sets_with_files(competition))),
    )
    fields = {
        "slug": competition.slug,
        "title": competition.title,
        "summary": competition.summary,
        "revealed": competition.revealed,
        "terms": competition.terms,
        "conditions": dict(competition.conditions),
        "max_contrastive": competition.max_contrastive,
        "phases": list(competition.phases.all()),
        "test_sets": [],
        "pages": list(competition.pages.all()),
        "announcements": list(competition.announcements.all()),
        "releases": list(competition.releases.all()),
    }
    # The cached test sets are validated already. Validating them again would take most of the request's time.
    return Response(schemas.Competition.model_validate(fields).model_dump() | {"test_sets": test_sets})


def _serialize_test_set(test_set: TestSet) -> dict[str, Any]:
    fields = {
        "track": test_set.track.slug,
        "language": test_set.language,
        "name": test_set.name,
        "task": test_set.gold.task,
        "phase": test_set.phase.name if test_set.phase else None,
        "follows": test_set.follows.track.slug if test_set.follows else None,
        "files": {name: test_set.build_url("api:download", name) for name in visibility.get_downloads(test_set)},
        "scheduled_files": {file.filename: file.release for file in visibility.get_scheduled_files(test_set)},
        "commitments": visibility.get_commitments(test_set),
    }
    return schemas.TestSet.model_validate(fields).model_dump()


@router.get(
    "/competitions/{slug:slug}/data/{slug:track}/{language}/{slug:name}",
    auth=[TeamTokenAuth(), allow_anonymous],
    url_name="download",
)
def download_file(
    request: TeamRequest, slug: str, track: str, language: str, name: str, phase: str = "", version: int | None = None
) -> FileResponse:
    """Download one of a test set's `files`. A token is needed where the competition has terms or approves teams."""
    competition = selectors.get_competition_or_404(slug)
    requested_phase = selectors.get_phase_or_404(competition, phase)
    test_set = selectors.get_test_set_or_404(competition, track, language, requested_phase)
    team = get_authorized_team(request, slug) if isinstance(request.auth, Team) else None
    if restriction := visibility.get_download_restriction(competition, team):
        raise NotAllowed(restriction)
    download = selectors.get_download_or_404(test_set, name, version)
    return storage.build_download_response(download.key, download.filename)
