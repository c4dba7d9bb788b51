"""Leaving and removing a team. Both are possible until the team spends quota."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from competition.exceptions import NotAllowed
from competition.models import Status, Team
from competition.services import teams, trials

SPENDS_QUOTA = Q(check_only=False) & ~Q(status=Status.REJECTED, rejection_costs_quota=False)
"""Selects submissions. It includes failed ones, which the organizers can have scored again."""


def has_spent_quota(team: Team) -> bool:
    return team.submissions.filter(SPENDS_QUOTA).exists()


@transaction.atomic
def leave_team(team: Team, user: User) -> None:
    """Remove `user` from `team`, and delete the team if that leaves it empty, which frees its name.

    This is allowed only before the team has spent quota, or a user could spend one team's quota after another's.
    """
    team.competition.lock()
    if has_spent_quota(team):
        raise NotAllowed("Your team has made submissions, so only an organizer can take you out of it.")
    teams.remove_membership(team, user)
    # A scoring program's rejections can probe gold, so organizers keep the record of them.
    if not team.memberships.exists() and not team.submissions.filter(rejected_by_program=True).exists():
        _delete_team(team)


@transaction.atomic
def remove_team(team: Team, actor: object) -> None:
    """Delete `team` on behalf of the organizer `actor`. For a team that waits for approval, this declines it."""
    competition = team.competition.lock()
    if has_spent_quota(team):
        raise NotAllowed(f"{team} has made submissions, so it cannot be removed. You can disqualify it.")
    competition.record_event(actor, f"{'Removed' if team.approved else 'Declined'} the team {team}.")
    _delete_team(team)


def _delete_team(team: Team) -> None:
    trials.delete_submissions(team.submissions.all())
    team.delete()
