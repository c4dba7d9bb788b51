"""The commands that write and verify a results archive. Verifying needs no site, so it must not load Django."""

import shutil
import tempfile
from pathlib import Path

import click

from scoring import Refused
from scoring.cli.terminal import show_progress
from scoring.errors import quote_text
from scoring.progress import report_stage
lazy from competition.archive.verification.checks import verify_archive
lazy from competition.archive.writer import get_statistics_jobs, write_archive
lazy from competition.cli.context import open_competition
lazy from competition.services.job_runner import run_jobs_inline
lazy from competition.text import COMMAND_LINE_ACTOR


@click.command()
@click.argument("slug")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-gold", is_flag=True, help="Include gold and submissions, so that verify can score them again.")
def archive(slug: str, file: Path, with_gold: bool) -> None:
    """Write a revealed competition's pages and exports to FILE, a zip archive that needs no server."""
    competition = open_competition(slug)
    # The temporary file keeps an earlier archive intact if writing is rejected.
    with show_progress(), tempfile.TemporaryFile() as temporary_file:
        if competition.revealed:
            report_stage("Computing intervals and plots")
            run_jobs_inline(get_statistics_jobs(competition))
        write_archive(competition, temporary_file, COMMAND_LINE_ACTOR, with_gold)
        temporary_file.seek(0)
        try:
            with file.open("wb") as output_file:
                shutil.copyfileobj(temporary_file, output_file)
        except OSError as error:
            raise Refused(f"cannot be written ({error.strerror}). Check the path.", str(file)) from None
    preposition = "with" if with_gold else "without"
    click.echo(f"Wrote {file}, {preposition} gold and submissions. Its first page is index.html.")


@click.command()
@click.argument("archive", type=click.Path(exists=True, path_type=Path))
@click.option("--run-programs", is_flag=True, help="Run the archive's scoring programs, in a sandbox.")
def verify(archive: Path, run_programs: bool) -> None:
    """Recompute the numbers in a static archive, zipped or unpacked. The status is 1 if any differs."""
    with show_progress():
        findings = verify_archive(archive, run_programs)
    click.echo(f"The archive of {quote_text(findings.title, 200)}")
    sections = {"Checked": findings.checked, "Not checked": findings.unchecked, "Mismatch": findings.mismatches}
    for label, lines in sections.items():
        for line in lines:
            click.echo(f"{label}: {line}")
    if findings.mismatches:
        noun = "mismatch" if len(findings.mismatches) == 1 else "mismatches"
        raise Refused(f"found {len(findings.mismatches):,} {noun}.", str(archive))
    click.echo("No mismatch in what could be checked." if findings.unchecked else "Every number is as published.")
