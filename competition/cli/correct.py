"""`goldboard correct`. It runs the rescoring itself, so it needs no worker."""

from contextlib import suppress
from pathlib import Path

import click

from competition.cli.context import open_competition
from competition.exceptions import NotAllowed
from scoring import Refused
from scoring.cli.terminal import format_table
from scoring.files import read_raw_source
lazy from competition import text
lazy from competition.importing.config_file import FileReference
lazy from competition.importing.file_sources import CONFIG_FILENAME
lazy from competition.models import Competition, Correction, RescoringStatus
lazy from competition.ranking import LeaderboardRow
lazy from competition.services import correction_previews, corrections, job_runner
lazy from scoring.metrics import MetricFormat


@click.command()
@click.argument("slug")
@click.argument("path", required=False)
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--reason", help="Required with FILE. Everyone will read it.")
@click.option("--yes", is_flag=True, help="Apply it without asking.")
@click.option("--drop-items", is_flag=True, help="Accept that the correction drops items from the subsets.")
@click.option("--apply", is_flag=True, help="Show the pending correction, and apply it.")
@click.option("--discard", is_flag=True, help="Discard the pending correction.")
@click.option("--rescore", is_flag=True, help="Keep the files, and score again where an upgrade has changed the task.")
def correct(
    slug: str,
    path: str | None,
    file: Path | None,
    reason: str | None,
    yes: bool,
    drop_items: bool,
    apply: bool,
    discard: bool,
    rescore: bool,
) -> None:
    """Correct gold, after showing how the subsets and the leaderboards would change.

    FILE is the new version. PATH is the file that it replaces, as competition.toml names it.
    """
    if [path is not None, apply, discard, rescore].count(True) != 1 or (path is None) != (file is None):
        raise click.UsageError("Give PATH and FILE, or one of --apply, --discard and --rescore.")
    if file and reason is None:
        raise click.UsageError("Missing option '--reason'.")
    competition = open_competition(slug)

    if discard:
        correction = _get_pending_correction(competition)
        corrections.discard_correction(correction, text.COMMAND_LINE_ACTOR)
        click.echo(f"Discarded the correction: {correction.reason}")
    elif apply:
        correction = _get_pending_correction(competition)
        click.echo(f"The pending correction: {correction.reason}")
        corrections.retry_failed_rescorings(correction)
        _review_and_apply(correction, yes, drop_items)
    else:
        files = {_get_stored_path(path): read_raw_source(file).data} if path is not None and file else {}
        reason = corrections.RESCORING_REASON if reason is None else reason
        correction = corrections.propose_correction(competition, files, reason, text.COMMAND_LINE_ACTOR)
        try:
            _review_and_apply(correction, yes, drop_items)
        except BaseException:  # Ctrl-C too.
            with suppress(NotAllowed):  # Another organizer has applied or discarded it.
                corrections.discard_correction(correction, text.COMMAND_LINE_ACTOR)
            raise


def _get_pending_correction(competition: Competition) -> Correction:
    correction = corrections.get_pending_correction(competition)
    if correction is None:
        raise Refused(f"{competition} has no pending correction.")
    return correction


def _get_stored_path(path: str) -> str:
    """Return the path in the site's copy of the file that competition.toml calls `path`."""
    return path if path == CONFIG_FILENAME else FileReference(path, key_path=()).stored_path


def _review_and_apply(correction: Correction, yes: bool, drop_items: bool) -> None:
    subset_changes = correction_previews.get_subset_changes(correction)
    for line in [*subset_changes, *(f"Note: {note}" for note in correction.notes)]:
        click.echo(line)
    needs_drop_confirmation = not drop_items and any(change.dropped_count for change in subset_changes)
    if needs_drop_confirmation and yes:
        raise Refused("This correction drops items, so it is not applied. Give the whole file, or add --drop-items.")

    _rescore_submissions(correction)
    for change in correction_previews.preview_leaderboards(correction, text.COMMAND_LINE_ACTOR):
        click.echo(f"\n{_format_leaderboard_change(change)}")
    click.echo()
    if needs_drop_confirmation:
        click.confirm("The dropped items would count in no score. Drop them?", abort=True)
    if not yes:
        click.confirm("Apply the correction?", abort=True)

    is_applied = corrections.approve_correction(correction, text.COMMAND_LINE_ACTOR, drop_items=True)
    click.echo("The correction is applied." if is_applied else "The correction is applied once new uploads are scored.")


def _rescore_submissions(correction: Correction) -> None:
    job_runner.run_jobs_inline(correction.get_rescorings())
    rejected = correction.get_rescorings().filter(status=RescoringStatus.REJECTED).first()
    if rejected:
        raise Refused(f"{rejected.submission} cannot be scored against this gold: {rejected.error_message}")
    for rescoring in correction.get_unreadable_rescorings():
        click.echo(
            f"Note: {rescoring.submission} is no longer accepted, and scores as empty: {rescoring.error_message}"
        )


def _format_leaderboard_change(change: correction_previews.LeaderboardChange) -> str:
    leaderboard = change.leaderboard
    metric = leaderboard.ranking_metric
    table_rows = [[f"{leaderboard.test_set}, {leaderboard.subset}", "Rank", metric.title, "Was", ""]]
    for row, previous_row in change.rows:
        table_rows.append(
            [row.team, *_format_rank_and_score(row, metric), *_format_rank_and_score(previous_row, metric)]
        )
    return format_table(table_rows)


def _format_rank_and_score(row: LeaderboardRow | None, metric: MetricFormat) -> list[str]:
    if row is None:
        return ["", ""]
    return [str(row.rank or "–"), metric.format_value(row.totals.values[metric.name])]
