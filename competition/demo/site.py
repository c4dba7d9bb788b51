"""Fill a site with the demo competition, its two accounts and the baselines' entries."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from competition import storage
from competition.demo import baselines, write_files
from competition.models import Competition
from competition.runtime.data_directory import get_or_create_secret
from competition.services import accounts, administration, submissions, teams
from competition.services.competitions import load_competition
from scoring import Refused

EXAMPLE_UPLOAD_FILENAME = "try-segmentation-eng.txt"
USERNAMES_BY_ROLE = {"Organizer": "demo-organizer", "Participant": "demo-participant"}


def set_up() -> str:
    """Create the demo unless it exists, and return a message with its logins."""
    directory = settings.DATA_DIRECTORY / "demo"
    directory.mkdir(exist_ok=True)
    usernames = USERNAMES_BY_ROLE.values()
    passwords = {username: get_or_create_secret(directory / f"{username}-password", 9) for username in usernames}
    if not Competition.objects.filter(slug="demo").exists():
        with transaction.atomic():
            _create_demo(directory, passwords)
    logins = "".join(
        f"  {role + ':':<13} {username}  password {passwords[username]}\n"
        for role, username in USERNAMES_BY_ROLE.items()
    )
    return f"\n{logins}  File to try:  {directory / EXAMPLE_UPLOAD_FILENAME}  (Segmentation, English)\n\n"


def _create_demo(directory: Path, passwords: dict[str, str]) -> None:
    competition, _ = load_competition(write_files(directory))
    organizer = _create_user(USERNAMES_BY_ROLE["Organizer"], passwords)
    participant = _create_user(USERNAMES_BY_ROLE["Participant"], passwords)
    accounts.make_owner(organizer)
    competition.organizers.add(organizer)
    administration.post_announcement(
        competition, "The evaluation phase is open. The baselines are there to be beaten.", organizer
    )
    teams.create_team(competition, "Newcomers", participant)
    for team_name, upload in _iterate_baseline_uploads(competition, directory):
        team = teams.find_team(competition, team_name) or teams.create_team(competition, team_name)
        submissions.create_submissions(team, upload)
    word_list = (directory / "eng/wordlist.txt").read_text("utf-8")
    (directory / EXAMPLE_UPLOAD_FILENAME).write_text(_split_off_suffixes(word_list), "utf-8")


def _create_user(username: str, passwords: dict[str, str]) -> User:
    if accounts.find_account(username):
        hint = "Set GOLDBOARD_DATA to a new directory for the demo."
        raise Refused(f"This site has an account {username} already. {hint}")
    return accounts.create_account(username, passwords[username])


def _iterate_baseline_uploads(competition: Competition, directory: Path) -> Iterator[tuple[str, submissions.Upload]]:
    """Yield the name of each baseline, which becomes a team, with its upload for each test set."""
    for test_set in competition.get_test_sets().filter(follows=None):
        track = test_set.track.slug
        language = test_set.language
        input_text = storage.read_bytes(test_set.gold.input).decode()
        for name, output in baselines.run_baselines(test_set.gold.task, input_text, directory).items():
            conditions = {"supervision": "supervised" if name in baselines.SUPERVISED else "unsupervised"}
            upload = submissions.Upload(
                f"{language}.txt", output.encode(), track, language, system="baseline", conditions=conditions
            )
            yield name, upload


def _split_off_suffixes(word_list: str) -> str:
    """Return a naive segmentation, which splits the last three characters off each long word."""
    words = (line.split()[-1] for line in word_list.splitlines())
    return "".join(f"{word[:-3]} {word[-3:]}\n" if len(word) > 5 else f"{word}\n" for word in words)
