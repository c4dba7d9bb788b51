"""Teams, their members and their API tokens."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.db import transaction

from competition import text
from competition.exceptions import NotAllowed
from competition.models import Competition, Membership, Team, Token
from competition.models.teams import new_invitation
from competition.services import entries
from scoring import Refused
from scoring.errors import quote_text

MAX_TOKENS = 100
TOKEN_HINT_LENGTH = 8


@transaction.atomic
def create_team(competition: Competition, name: str, founder: User | None = None, affiliation: str = "") -> Team:
    """Create a team with `founder` as its member. A team without one is made by organizers, and needs no approval."""
    competition = competition.lock()
    name = text.validate_name(name, "team")
    casefolded_name = text.casefold_name(name)
    if competition.closed_at and not competition.phases.filter(post_evaluation=True).exists():
        raise NotAllowed("The competition is over.")
    # A participant may not impersonate another team. An organizer may have reasons for names that look alike.
    if founder:
        name_is_taken = competition.teams.filter(casefolded_name=casefolded_name).exists()
    else:
        name_is_taken = competition.teams.filter(name=name).exists()
    if name_is_taken:
        raise Refused(f"There is a team called {name} already. Choose another name.")
    needs_approval = founder is not None and competition.approves_teams
    team = competition.teams.create(
        name=name,
        casefolded_name=casefolded_name,
        affiliation=_validate_affiliation(affiliation),
        approved=not needs_approval,
    )
    if founder:
        join_team(team, founder)
    return team


@transaction.atomic
def set_affiliation(team: Team, affiliation: str, organizer: User | None = None) -> None:
    """Set the affiliation that leaderboards show, including released ones. A change by an `organizer` is logged."""
    affiliation = _validate_affiliation(affiliation)
    competition = team.competition.lock()
    team.refresh_from_db(fields=["affiliation"])
    if affiliation == team.affiliation:
        return
    if organizer:
        previous_text = quote_text(team.affiliation, text.MAX_AFFILIATION_LENGTH)
        new_text = quote_text(affiliation, text.MAX_AFFILIATION_LENGTH)
        message = f"Changed the affiliation of the team {team} from {previous_text} to {new_text}."
        competition.record_event(organizer, message)
    team.affiliation = affiliation
    team.save(update_fields=["affiliation"])
    entries.invalidate_leaderboards_of_entries(team.submissions.all())


def _validate_affiliation(affiliation: str) -> str:
    affiliation = text.normalize_text(affiliation)
    if len(affiliation) > text.MAX_AFFILIATION_LENGTH:
        raise Refused(f"The affiliation must have at most {text.MAX_AFFILIATION_LENGTH} characters.")
    return affiliation


@transaction.atomic
def join_team(team: Team, user: User) -> None:
    competition = team.competition.lock()
    if user.memberships.filter(competition=competition).exists():
        raise NotAllowed("You are in a team of this competition already.")
    Membership.objects.create(competition=competition, team=team, user=user)


def remove_membership(team: Team, user: User) -> None:
    """Remove `user` from `team`, and invalidate the user's tokens and the invitation link."""
    team.memberships.filter(user=user).delete()
    team.tokens.filter(holder=user).delete()
    renew_invitation(team)


def renew_invitation(team: Team) -> None:
    """Replace the team's invitation key, so that the old link stops working."""
    Team.objects.filter(pk=team.pk).update(invitation=new_invitation())


def accept_terms(competition: Competition, user: User) -> None:
    competition.acceptances.get_or_create(user=user)


def find_team(competition: Competition, name: str) -> Team | None:
    return competition.teams.filter(name=text.normalize_text(name)).first()


def issue_token(team: Team, holder: User | None = None) -> str:
    """Create an API token and return its secret, of which only a hash is stored."""
    if team.tokens.count() >= MAX_TOKENS:
        raise NotAllowed(f"A team may have {MAX_TOKENS} tokens. Revoke one first.")
    secret = f"gb_{secrets.token_urlsafe(32)}"
    team.tokens.create(digest=_hash_secret(secret), hint=secret[:TOKEN_HINT_LENGTH], holder=holder)
    return secret


def revoke_token(team: Team, token_id: int) -> bool:
    """Delete one of the team's tokens. Return whether it existed."""
    deleted_count, _ = team.tokens.filter(pk=token_id).delete()
    return deleted_count > 0


def find_token(secret: str) -> Token | None:
    return Token.objects.filter(digest=_hash_secret(secret)).select_related("team__competition").first()


def _hash_secret(secret: str) -> str:
    # Secrets are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
