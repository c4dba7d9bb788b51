"""The trial of a draft: its organizers upload as a trial team, which publishing deletes with all that it has made."""

from itertools import count

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from competition import text, visibility
from competition.exceptions import NotAllowed
from competition.models import (
    Competition,
    ErrorAnalysis,
    LeaderboardStatistics,
    OutgoingEmail,
    OverallStatistics,
    Result,
    Submission,
    Team,
)
from competition.services import entries, retention, teams

TRIAL_TEAM_NAME = "Trial"


@transaction.atomic
def join_trial(competition: Competition, user: User) -> Team:
    """Put the organizer `user` in the draft's trial team, which is created if there is none, and return it."""
    competition = competition.lock()
    if not (competition.draft and visibility.is_organizer(user, competition)):
        raise NotAllowed("Only a draft can be tried, and only by its organizers.")
    team = competition.teams.filter(is_trial=True).first() or _create_trial_team(competition)
    current_team = visibility.get_team(user, competition)
    if current_team is None:
        teams.join_team(team, user)
        competition.record_event(user, f"Joined the trial of the draft, as the team {team}.")
    elif current_team != team:
        raise NotAllowed(f"You are in the team {current_team}, which cannot upload to a draft. Leave it first.")
    return team


def _create_trial_team(competition: Competition) -> Team:
    name = TRIAL_TEAM_NAME
    for number in count(2):
        if not teams.find_team(competition, name):
            break
        name = f"{TRIAL_TEAM_NAME} {number}"
    return competition.teams.create(name=name, casefolded_name=text.casefold_name(name), is_trial=True)


@transaction.atomic
def clear_trial(competition: Competition, actor: object) -> None:
    """Delete the trial's submissions, which restores its quota. The trial team stays."""
    competition = competition.lock()
    if delete_trial_submissions(competition):
        competition.record_event(actor, "Deleted the trial's submissions.")


def delete_trial(competition: Competition) -> None:
    """Delete the trial team with its members, tokens and submissions. The caller holds the competition's lock."""
    delete_trial_submissions(competition)
    competition.teams.filter(is_trial=True).delete()


def delete_trial_submissions(competition: Competition) -> bool:
    """Delete the trial's submissions and all that derives from them, and return whether there were any.

    The caller holds the competition's lock.
    """
    submissions = Submission.objects.filter(team__competition=competition, team__is_trial=True)
    if not submissions.exists():
        return False
    delete_submissions(submissions)
    # No other team can upload to a draft, so all of these rows are about the trial.
    LeaderboardStatistics.objects.filter(test_set__track__competition=competition).delete()
    OverallStatistics.objects.filter(track__competition=competition).delete()
    OutgoingEmail.objects.filter(competition=competition).delete()
    for test_set in competition.get_test_sets():
        # The queued job removes the statistics that a running job may still save.
        entries.invalidate_leaderboard_cache(test_set)
    return True


def delete_submissions(submissions: QuerySet[Submission]) -> None:
    """Delete `submissions` with their results and jobs, and schedule the deletion of their files.

    A worker that runs one of those jobs loses its lease, and saves nothing. The caller holds the competition's lock.
    """
    retention.schedule_deletion(
        retention.collect_keys(submissions)
        | retention.collect_keys(Result.objects.filter(submission__in=submissions))
        | retention.collect_keys(ErrorAnalysis.objects.filter(result__submission__in=submissions))
    )
    submissions.exclude(parent=None).delete()
    submissions.delete()
