"""The commands that back up and restore a site."""

from pathlib import Path

import click

from scoring import Refused
from scoring.errors import format_examples
lazy from competition.backups import backup_file, operations
lazy from competition.runtime import startup


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the whole site into FILE, while it runs."""
    if file.exists():
        raise Refused("exists already. Choose a new name.", str(file))
    if not file.parent.is_dir():
        raise Refused("is not a directory.", str(file.parent))
    startup.open_site()
    with startup.translate_outage_errors():
        damaged_keys = operations.create_backup(file)
    megabytes = file.stat().st_size / 1e6
    click.echo(f"Wrote {file} ({megabytes:,.1f} MB). It holds hidden gold and secrets: keep it private.")
    if damaged_keys:
        examples = format_examples(damaged_keys, len(damaged_keys))
        raise Refused(f"These stored files are damaged, and were copied as they are: {examples}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--check", "check_only", is_flag=True, help="Only check that the backup is whole.")
def restore(file: Path, check_only: bool) -> None:
    """Restore the backup in FILE into an empty site."""
    manifest = backup_file.verify_backup(file)
    if check_only:
        click.echo(f"{file} is a whole backup, made at {manifest['made_at']}.")
        return
    startup.configure_django()
    with startup.translate_outage_errors():
        has_backup_key = operations.restore_backup(file, manifest)
    click.echo(f"Restored the site as it was at {manifest['made_at']}.")
    if not has_backup_key:
        click.echo("GOLDBOARD_SECRET_KEY is not the backup's key, so everyone must log in again. Tokens still work.")
