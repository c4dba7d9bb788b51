"""Commands that set up a competition. Lazily imported modules need Django, so use them only after `open_site`."""

import secrets
from importlib import import_module
from pathlib import Path

import click
lazy from django.conf import settings
lazy from django.contrib.auth.models import User

from competition.cli.context import open_competition, open_site
from scoring import Refused
from scoring.cli.terminal import show_progress
from scoring.errors import format_count
from scoring.registry import precompile_tasks
lazy from competition import demo, text
lazy from competition.importing.file_sources import CONFIG_FILENAME
lazy from competition.services import accounts, administration, competitions, teams


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Write the demo's files, as the start of your own competition."""
    if directory.exists() and any(directory.iterdir()):
        raise Refused("is not empty. Name a new directory.", str(directory))
    config_path = demo.write_files(directory)
    click.echo(f"Edit {config_path}, then give it to goldboard load.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def load(file: Path) -> None:
    """Create or update a competition from its TOML file, or from its directory."""
    open_site()
    with show_progress():
        competition, report = competitions.load_competition(file / CONFIG_FILENAME if file.is_dir() else file)
    for test_set in report.test_sets:
        item_count = format_count(len(test_set.assignments.keys), test_set.spec.task.item)
        sizes = ", ".join(f"{size:,} {subset}" for subset, size in test_set.gold.sizes.items())
        click.echo(f"{test_set}: {item_count} ({sizes})")
        for note in test_set.notes:
            click.echo(f"  Note: {note}")
    for warning in report.warnings:
        click.echo(f"Note: {warning}")
    url = competition.get_absolute_url()
    click.echo(f"Loaded {competition.title} into {settings.DATA_DIRECTORY}. Its page is {url}")
    if not competition.organizers.exists():
        click.echo(f"To manage it from there: goldboard organizer add {competition.slug} USERNAME")


@click.group()
def team() -> None:
    """Manage teams."""


@team.command("add")
@click.argument("slug")
@click.argument("name")
def add_team(slug: str, name: str) -> None:
    """Create a team, unless it exists. The last line of output is a new API token for it."""
    competition = open_competition(slug)
    named_team = teams.find_team(competition, name)
    if named_team:
        click.echo(f"The team {named_team} exists already.")
        token = administration.issue_team_token(named_team, text.COMMAND_LINE_ACTOR)
    else:
        named_team, token = administration.add_team(competition, name, text.COMMAND_LINE_ACTOR)
    click.echo(f"A new API token for the team {named_team}, which is shown only once:\n{token}")


@click.group()
def organizer() -> None:
    """Manage organizers."""


@organizer.command("add")
@click.argument("slug")
@click.argument("username")
def add_organizer(slug: str, username: str) -> None:
    """Make an account an organizer. A new account gets a generated password."""
    competition = open_competition(slug)
    user = _get_or_create_user(username)
    administration.add_organizer(competition, user, text.COMMAND_LINE_ACTOR)
    click.echo(f"{user} organizes {competition}.")
    _fill_caches()  # The user can now load any task from a page.


@click.group()
def owner() -> None:
    """Manage the site's owners."""


@owner.command("add")
@click.argument("username")
def add_owner(username: str) -> None:
    """Let an account do everything from pages. A new account gets a generated password."""
    open_site()
    user = _get_or_create_user(username)
    accounts.make_owner(user)
    click.echo(f"{user} owns the site.")
    _fill_caches()  # The user can now load any task from a page.


@click.command("compile")
def compile_tasks() -> None:
    """Compile every task's kernels now, so that nothing later waits for it. Run it after an upgrade."""
    _fill_caches()


def _fill_caches() -> None:
    import_module("matplotlib.font_manager")  # Its first import builds the font cache.
    precompile_tasks()


def _get_or_create_user(username: str) -> User:
    user = accounts.find_account(username)
    if user is None:
        password = secrets.token_urlsafe(12)
        user = accounts.create_account(username, password)
        click.echo(f"Created the account {user} with the password {password}")
    return user
