"""Preparing a speech track's acoustic data. Only this command needs PyTorch."""

from importlib.util import find_spec
from pathlib import Path

import click
lazy import transformers

from scoring.cli.terminal import print_warnings, show_progress
from scoring.errors import format_count
lazy from scoring.posteriors.writer import GREEDY_FILENAME, POSTERIORS_FILENAME, UNITS_FILENAME, write_posteriors

REQUIRED_MODULES = ("torch", "transformers", "soundfile", "soxr")
WORD_PIECES_WARNING = (
    "The model writes word pieces. They are spelt out as letters, which only approximates their probabilities."
)
NO_BOUNDARY_WARNING = "The model marks no word boundaries, so a boundary gets half of each blank's probability."


@click.command()
@click.argument("audio_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", metavar="NAME_OR_DIRECTORY", required=True, help="A CTC model, on Hugging Face or on disk.")
@click.option(
    "-o",
    "--output",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The directory to write to. By default, the current one.",
)
@click.option("--keep-case", is_flag=True, help="Keep the model's upper-case letters, instead of lower-casing them.")
def posteriors(audio_directory: Path, model: str, output_directory: Path, keep_case: bool) -> None:
    """Write a speech track's posteriors and units, from a recording of each utterance."""
    missing_modules = [name for name in REQUIRED_MODULES if not find_spec(name)]
    if missing_modules:
        raise click.ClickException(
            f"this command needs the extra 'speech' (missing: {', '.join(missing_modules)}). "
            'In Goldboard\'s source directory, run: pip install ".[speech]"'
        )
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with show_progress():
        utterance_count, converter = write_posteriors(audio_directory, model, output_directory, keep_case)
    click.echo(
        f"Wrote {POSTERIORS_FILENAME} ({format_count(utterance_count, 'utterance')}), "
        f"{UNITS_FILENAME} ({format_count(len(converter.units), 'unit')}) "
        f"and {GREEDY_FILENAME} to {click.format_filename(output_directory.resolve())}."
    )
    if converter.has_word_pieces:
        print_warnings([WORD_PIECES_WARNING])
    if not converter.has_word_boundary:
        print_warnings([NO_BOUNDARY_WARNING])
