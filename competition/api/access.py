"""Authentication of API requests by team token."""

from typing import cast

from django.http import HttpRequest
from ninja.security import HttpBearer

from competition.exceptions import NotAllowed
from competition.models import Team, Token
from competition.selectors import get_competition_or_404
from competition.services import teams


class TeamRequest(HttpRequest):
    """A request that `TeamTokenAuth` has authenticated."""

    auth: Team
    token: Token


class TeamTokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Team | None:
        stored_token = teams.find_token(token)
        if stored_token is None:
            return None
        cast(TeamRequest, request).token = stored_token
        return stored_token.team


def allow_anonymous(request: HttpRequest) -> bool:
    """Accept a request without credentials. List it after `TeamTokenAuth` where a token is optional."""
    return "Authorization" not in request.headers


def get_authorized_team(request: TeamRequest, slug: str) -> Team:
    """Return the token's team, which must belong to the competition `slug`."""
    if request.auth.competition.slug != slug:
        get_competition_or_404(slug)
        raise NotAllowed("This token belongs to a team of another competition.")
    return request.auth
