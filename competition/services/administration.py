"""Organizers' actions on a competition's files, announcements, organizers and teams. Each is recorded in the log."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from competition import markdown, storage, text, visibility
from competition.exceptions import NotAllowed
from competition.importing import file_references
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource, normalize_relative_path
from competition.importing.preparation import read_stored_config
from competition.importing.split_files import build_split_files
from competition.models import Announcement, Competition, Membership, Team
from competition.services import entries, releases, teams
from competition.services.competitions import LoadReport, save_competition
from scoring import Refused
from scoring.errors import quote_text

MAX_ANNOUNCEMENT_LENGTH = 10_000


def create_competition(files: Mapping[str, bytes], user: User, *, isolate: bool) -> tuple[Competition, LoadReport]:
    """Create a draft from `files`, by path, with `user` as its organizer."""
    if not visibility.may_create_competition(user):
        raise NotAllowed("Only those whom the site's owner has allowed it may create competitions.")
    competition, report = save_competition(ConfigFile(FileSource(files)), None, user, draft=True, isolate=isolate)
    competition.organizers.add(user)
    return competition, report


def change_files(competition: Competition, files: Mapping[str, bytes], actor: object, *, isolate: bool) -> LoadReport:
    """Add or replace `files`, by path, and load the competition again."""
    for path in files:
        if normalize_relative_path(path) != path:
            hint = "inside the competition's directory, such as fin/gold.txt"
            raise Refused(f"{quote_text(path)} is not a plain path {hint}.")
    config = ConfigFile(FileSource.from_competition(competition, files))
    _, report = save_competition(config, competition, actor, draft=True, isolate=isolate)
    return report


def list_unused_paths(competition: Competition) -> list[str]:
    """Return the stored files that no setting references, or none if the settings cannot be read."""
    config = read_stored_config(competition)
    try:
        return file_references.find_unused_paths(config, config.file_source.stored_keys) if config else []
    except Refused:  # A task has been uninstalled, which the console reports.
        return []


def export_competition(competition: Competition, actor: object) -> bytes:
    """Return a zip archive that loads again with the same subsets. It holds hidden gold."""
    competition.record_event(actor, "Exported the competition's files.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, key in competition.get_file_keys().items():
            archive.writestr(f"{competition.slug}/{path}", storage.read_bytes(key))
        for path, data in build_split_files(competition).items():
            archive.writestr(f"{competition.slug}/{path}", data)
    return buffer.getvalue()


def post_announcement(competition: Competition, markdown_text: str, actor: object) -> None:
    if not markdown_text.strip() or len(markdown_text) > MAX_ANNOUNCEMENT_LENGTH or "\0" in markdown_text:
        raise Refused(f"An announcement is text of between 1 and {MAX_ANNOUNCEMENT_LENGTH:,} characters.")
    markdown.render_markdown(markdown_text)  # Raises `Refused` past the renderer's limits.
    announcement = competition.announcements.create(text=markdown_text)
    competition.record_event(actor, f"Posted announcement {announcement.pk}: {quote_text(markdown_text, 200)}")


def remove_announcement(announcement: Announcement, actor: object) -> None:
    announcement.competition.record_event(actor, f"Removed announcement {announcement.pk}: {announcement.text}")
    announcement.delete()


def add_organizer(competition: Competition, user: User, actor: object) -> None:
    competition.organizers.add(user)
    competition.record_event(actor, f"Made {user} an organizer.")


@transaction.atomic
def remove_organizer(competition: Competition, user: User, actor: object) -> None:
    if not competition.lock().organizers.exclude(pk=user.pk).exists():
        raise NotAllowed("A competition needs an organizer. Add another one first.")
    competition.organizers.remove(user)
    for trial_team in competition.teams.filter(is_trial=True, memberships__user=user):
        teams.remove_membership(trial_team, user)
    competition.record_event(actor, f"Removed the organizer {user}.")


@transaction.atomic
def add_team(competition: Competition, name: str, actor: object) -> tuple[Team, str]:
    """Create a team without members, which works through the API. Return it and its token."""
    if team := teams.find_team(competition, name):
        raise Refused(f"There is a team called {team} already. Choose another name, or issue a token on its page.")
    team = teams.create_team(competition, name)
    competition.record_event(actor, f"Added the team {team}.")
    return team, issue_team_token(team, actor)


def issue_team_token(team: Team, actor: object) -> str:
    token = teams.issue_token(team)
    team.competition.record_event(actor, f"Issued an API token for the team {team}.")
    return token


def revoke_tokens(team: Team, actor: object) -> None:
    team.tokens.all().delete()
    team.competition.record_event(actor, f"Revoked the API tokens of the team {team}.")


def approve_team(team: Team, actor: object) -> None:
    if Team.objects.filter(pk=team.pk, approved=False).update(approved=True):
        team.competition.record_event(actor, f"Approved the team {team}.")


@transaction.atomic
def remove_member(membership: Membership, actor: object) -> None:
    membership.competition.record_event(actor, f"Removed {membership.user} from the team {membership.team}.")
    teams.remove_membership(membership.team, membership.user)


def mark_baseline(team: Team, baseline: bool, actor: object) -> None:
    message = f"The team {team} is {'now' if baseline else 'no longer'} a baseline."
    _change_standing(team, actor, message, baseline=baseline)


def disqualify_team(team: Team, reason: str, actor: object) -> None:
    reason = text.validate_sentences(reason, "reason", required=True)
    _change_standing(team, actor, f"The team {team} is disqualified: {reason}", disqualified=reason)


def reinstate_team(team: Team, actor: object) -> None:
    _change_standing(team, actor, f"The team {team} is no longer disqualified.", disqualified="")


@transaction.atomic
def _change_standing(team: Team, actor: object, message: str, **fields: Any) -> None:
    """Update the team's `fields`. Ranks move, so after the reveal this publishes a new release."""
    competition = team.competition.lock()
    if not Team.objects.filter(pk=team.pk).exclude(**fields).update(**fields):
        return
    competition.record_event(actor, message)
    if competition.revealed and team.submissions.exclude(entry="").exists():
        releases.create_release(competition, message)
    for test_set in competition.get_test_sets():
        entries.invalidate_leaderboard_cache(test_set)
