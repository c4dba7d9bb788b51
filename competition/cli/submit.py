"""The `goldboard submit` command, a front end of the Python client."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from scoring.cli.terminal import show_progress
lazy from competition.client import Client

PRINTED_METRIC_COUNT = 3


@click.command()
@click.argument("slug")
@click.argument("track")
@click.argument("path", metavar="FILE_OR_DIRECTORY", type=click.Path(exists=True, path_type=Path))
@click.option("--language", default="", help="Leave it out for a directory or an archive of files named by language.")
@click.option("--url", envvar="GOLDBOARD_URL", required=True, show_envvar=True, help="The site's URL.")
@click.option("--token", envvar="GOLDBOARD_TOKEN", required=True, show_envvar=True, help="Your team's API token.")
@click.option("--system", default="", help="A name for the leaderboard. By default, the file's.")
@click.option("--description", default="", help="A sentence or two for the leaderboard.")
@click.option("--condition", metavar="NAME:CHOICE", multiple=True, help="Such as data:constrained. Repeatable.")
@click.option(
    "--role", type=click.Choice(["primary", "contrastive"]), help="The role in every language, once it is scored."
)
@click.option("--phase", default="", help="Needed only while an extension keeps two phases open.")
@click.option("--check-only", is_flag=True, help="Only check the file, which costs no upload.")
@click.option("--wait/--no-wait", default=True, help="Whether to wait for the score. By default, it does.")
@click.option("--json", "as_json", is_flag=True, help="Print the API's responses.")
def submit(url: str, token: str, condition: tuple[str, ...], wait: bool, as_json: bool, **upload: Any) -> None:
    """Upload a file or a directory to a track, and wait for its score. The status is 1 unless every part succeeds."""
    client = Client(url, token)
    conditions = {}
    for pair in filter(None, condition):
        name, _, choice = pair.partition(":")
        conditions[name] = choice
    with show_progress():
        created_submissions = client.submit(**upload, conditions=conditions, wait=False)
    if not as_json:
        ids = ", ".join(str(submission["id"]) for submission in created_submissions)
        click.echo(f"Received as {ids}.", err=True)

    submissions = []
    for submission in created_submissions:
        if wait:
            with show_progress():
                submission = client.wait_for_result(submission)
        if not as_json:
            click.echo(_format_submission(submission))
        submissions.append(submission)
    if as_json:
        click.echo(json.dumps({"submissions": submissions}, indent=2))
    if any(submission["status"] in ("rejected", "failed") for submission in submissions):
        sys.exit(1)


def _format_submission(submission: dict[str, Any]) -> str:
    lines = [f"{submission['track']}/{submission['language']}: {submission['status']}"]
    if submission["error"]:
        lines.append(submission["error"])
    for subset, score in submission["scores"].items():
        metrics = list(score["metrics"].items())[:PRINTED_METRIC_COUNT]
        # Values are not padded with zeros, because the server may have rounded them to fewer places.
        values = [f"{name} {round(value, 4):.12g}" for name, value in metrics if value is not None]
        lines.append(f"{subset}: {', '.join(values)}")
    lines += [f"Warning: {warning}" for warning in submission["warnings"]]
    return "\n  ".join(lines)
