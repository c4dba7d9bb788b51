"""The `goldboard` command: the commands of `scoring.cli`, and those that use or run a site."""

import click

import scoring.cli

SECTIONS = {
    **scoring.cli.SECTIONS,
    "Taking part": {
        "submit": "competition.cli.submit:submit",
        "verify": "competition.cli.archive:verify",
    },
    "Running a site": {
        "demo": "competition.cli.site:demo",
        "serve": "competition.cli.site:serve",
        "web": "competition.cli.site:web",
        "worker": "competition.cli.site:worker",
        "compile": "competition.cli.organize:compile_tasks",
        "backup": "competition.cli.backup:backup",
        "restore": "competition.cli.backup:restore",
    },
    "Running a competition": {
        "init": "competition.cli.organize:init",
        "import-codabench": "competition.cli.codabench:import_codabench",
        "load": "competition.cli.organize:load",
        "owner": "competition.cli.organize:owner",
        "organizer": "competition.cli.organize:organizer",
        "team": "competition.cli.organize:team",
        "correct": "competition.cli.correct:correct",
        "reveal": "competition.cli.reveal:reveal",
        "archive": "competition.cli.archive:archive",
    },
}
SERVER_COMMANDS = {"demo", "serve", "web", "worker"}


@click.group(
    cls=scoring.cli.LazyCommandGroup,
    sections=SECTIONS,
    server_commands=SERVER_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="goldboard")
def main() -> None:
    """Score system outputs and run shared tasks."""
