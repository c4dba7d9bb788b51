from typing import Any

from django.http import Http404
from django.urls import reverse
from django.utils import timezone
from ninja import Router, Status

from competition.api import schemas
from competition.api.access import TeamRequest, get_authorized_team
from competition.services import quotas, teams

router = Router(tags=["Your team"])


@router.get("/competitions/{slug:slug}/team", response=schemas.Team)
def get_team(request: TeamRequest, slug: str) -> dict[str, Any]:
    """Return your team's members, tokens and remaining quota. `closed` says why it cannot upload now."""
    team = get_authorized_team(request, slug)
    team_quotas, closed_reason = quotas.get_team_quotas(team, timezone.now())
    return {
        "name": team.name,
        "affiliation": team.affiliation,
        "members": list(team.memberships.values_list("user__username", flat=True)),
        "approved": team.approved,
        "invitation": request.build_absolute_uri(reverse("invitation", args=[team.invitation])),
        "closed": closed_reason,
        "quotas": [_serialize_quota(quota) for quota in team_quotas],
        "tokens": list(team.tokens.all()),
    }


@router.patch("/competitions/{slug:slug}/team", response=schemas.Team)
def update_team(request: TeamRequest, slug: str, changes: schemas.TeamChanges) -> dict[str, Any]:
    """Set your team's affiliation, which leaderboards show. This also works after the reveal."""
    teams.set_affiliation(get_authorized_team(request, slug), changes.affiliation)
    return get_team(request, slug)


def _serialize_quota(quota: quotas.Quota) -> dict[str, Any]:
    return {
        "phase": quota.window.phase.name,
        "closes": quota.window.closes,
        "track": quota.test_set.track.slug,
        "language": quota.test_set.language,
        "left": quota.remaining,
        "left_today": quota.remaining_today,
    }


@router.post("/competitions/{slug:slug}/team/tokens", response={201: schemas.TokenSecret})
def create_token(request: TeamRequest, slug: str) -> Status[dict[str, str]]:
    """Create a token, which belongs to the same member as the one that you send."""
    team = get_authorized_team(request, slug)
    return Status(201, {"token": teams.issue_token(team, request.token.holder)})


@router.delete("/competitions/{slug:slug}/team/tokens/{int:id}", response={204: None})
def revoke_token(request: TeamRequest, slug: str, id: int) -> Status[None]:
    if not teams.revoke_token(get_authorized_team(request, slug), id):
        raise Http404
    return Status(204, None)
