"""The language model of the `speech` task, for other toolkits."""

from typing import BinaryIO

import click

from scoring.cli.arguments import read_argument, task_options
from scoring.cli.terminal import print_warnings, show_progress
lazy from scoring.speech.arpa import format_arpa, train_from_files
lazy from scoring.speech.options import SpeechOptions


@click.command()
@click.argument("system", type=click.Path())
@click.option("--input", type=click.Path(), help="The word list. By default, the words of the corpus.")
@task_options
@click.option("--output", "-o", type=click.File("wb"), default="-", help="By default, standard output.")
def arpa(system: str, input: str | None, options: dict[str, str], output: BinaryIO) -> None:
    """Write a segmentation's language model as ARPA. Takes the options of the speech task, and needs -O corpus=FILE."""
    system_source = read_argument(system)
    input_source = None if input is None else read_argument(input)
    with show_progress():
        model, warnings = train_from_files(system_source, input_source, SpeechOptions.parse(options))
    for text in format_arpa(model):
        output.write(text.encode())
    print_warnings(warnings)
