"""The command that converts a Codabench or CodaLab bundle. It opens no database."""

from pathlib import Path

import click

from scoring import Refused
from scoring.files import read_raw_source
lazy from competition.importing.bundles import extract_bundle
lazy from competition.importing.codabench.conversion import convert_bundle
lazy from competition.importing.file_sources import CONFIG_FILENAME
lazy from competition.runtime.startup import configure_django
lazy from scoring.packing import read_directory


@click.command("import-codabench")
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@click.argument("output_directory", type=click.Path(file_okay=False, path_type=Path))
def import_codabench(bundle: Path, output_directory: Path) -> None:
    """Convert a Codabench or CodaLab bundle, as an archive or a directory, into a competition's directory."""
    if output_directory.exists() and any(output_directory.iterdir()):
        raise Refused("is not empty. Name a new directory.", str(output_directory))
    configure_django()
    conversion = convert_bundle(_read_bundle(bundle))
    for relative_path, data in conversion.files.items():
        path = output_directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    for note in conversion.notes:
        click.echo(f"Note: {note}")
    click.echo(f"Review {output_directory / CONFIG_FILENAME}, then give it to goldboard load.")


def _read_bundle(bundle: Path) -> dict[str, bytes]:
    if not bundle.is_dir():
        return extract_bundle(str(bundle), read_raw_source(bundle).data)
    for path in bundle.rglob("*"):
        # A page that links to a private file would publish it.
        if not path.resolve().is_relative_to(bundle.resolve()):
            raise Refused("is a symbolic link that leaves the bundle. Replace it with a copy.", str(path))
    return read_directory(bundle)
