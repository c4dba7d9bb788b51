"""`goldboard reveal`. It runs the remaining jobs itself, so it needs no worker."""

import sys

import click

from competition.cli.context import open_competition
from scoring import Refused
from scoring.cli.terminal import show_progress
from scoring.errors import format_count, format_examples
lazy from competition import text, visibility
lazy from competition.models import Competition
lazy from competition.services import confirmations, corrections, final_runs, job_runner, releases


@click.command()
@click.argument("slug")
@click.option("--failed", type=click.Choice(["retry", "waive"]), help="What to do with submissions that failed.")
@click.option("--yes", is_flag=True, help="Do not ask, even if a phase is still open.")
def reveal(slug: str, failed: str | None, yes: bool) -> None:
    """End a competition, and publish its final leaderboards. This cannot be undone."""
    competition = open_competition(slug)
    if not competition.closed_at:
        _close_competition(competition, may_ask=not yes and is_interactive())
    for submission in list(releases.get_unresolved_failures(competition)):
        if failed == "retry":
            releases.retry_submission(submission, text.COMMAND_LINE_ACTOR)
        elif failed == "waive":
            releases.waive_submission(submission, text.COMMAND_LINE_ACTOR)
    with show_progress():
        _run_remaining_jobs(competition)

    if not releases.publish_if_ready(competition):
        competition.refresh_from_db()
        if not competition.closed_at:
            raise Refused("An organizer has reopened the competition, which has cancelled the reveal.")
        submission_ids = list(releases.get_unresolved_failures(competition).values_list("id", flat=True))
        failures = format_count(len(submission_ids), "submission")
        examples = format_examples(submission_ids, len(submission_ids))
        raise Refused(
            f"Submissions are closed, but the reveal has stopped: {failures} failed through no fault of the team "
            f"({examples}). Run this again with --failed retry or --failed waive."
        )
    competition.refresh_from_db()
    for leaderboard in visibility.get_leaderboards(list(competition.get_test_sets())):
        winners = ", ".join(row.team for row in leaderboard.leaders)
        click.echo(f"{leaderboard.test_set}: {winners or 'no entries'}")
    click.echo(f"{competition} is revealed.")


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _close_competition(competition: Competition, may_ask: bool) -> None:
    releases.validate_revealable(competition)
    version = confirmations.get_version(competition)
    if may_ask and releases.has_open_phase(competition):
        click.confirm(f"A phase of {competition} has not closed yet. End it now? This cannot be undone.", abort=True)
    with show_progress(), confirmations.require_version(competition, competition, version):
        releases.reveal_competition(competition, text.COMMAND_LINE_ACTOR, confirmed=True)


def _run_remaining_jobs(competition: Competition) -> None:
    """Score the waiting submissions, and finish an approved correction."""
    waiting_submissions = releases.get_waiting_submissions(competition)
    if waiting_count := waiting_submissions.count():
        click.echo(f"Finishing {format_count(waiting_count, 'waiting submission')}.")
    job_runner.run_jobs_inline(waiting_submissions)

    correction = corrections.get_pending_correction(competition)
    if correction and correction.approved:
        job_runner.run_jobs_inline(correction.get_rescorings())
        if not corrections.apply_correction(correction):
            command = f"goldboard correct {competition.slug}"
            raise Refused(
                "Submissions are closed, but a correction could not be finished. "
                f"Run {command} --apply or {command} --discard, then this command again."
            )
    job_runner.run_jobs_inline(final_runs.get_final_runs(competition))
