"""Arguments and options that the scoring commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from scoring.errors import quote_text
from scoring.files import Source, read_source, unpack_source

_STDIN_USED_KEY = "scoring.stdin_used"


def resolve_argument(path: str) -> str | Source:
    """Return standard input for "-", and any other path as it is, so that a task can choose how to read it."""
    if path != "-":
        return path
    context = click.get_current_context()
    if context.meta.get(_STDIN_USED_KEY):
        raise click.UsageError("Only one file can come from standard input.")
    context.meta[_STDIN_USED_KEY] = True
    return unpack_source("standard input", sys.stdin.buffer.read())


def read_argument(path: str) -> Source:
    """Read and unpack the file at `path`, or standard input for "-"."""
    return read_source(resolve_argument(path))


def write_html(path: Path, html: str, input_paths: Iterable[str | None]) -> None:
    """Write the file of `--html`, unless it is one of `input_paths`, as after a mistake in the argument order."""
    try:
        existing_paths = [name for name in input_paths if name and Path(name).is_file()]
        if path.exists() and any(map(path.samefile, existing_paths)):
            raise click.UsageError(f"--html would overwrite {click.format_filename(path)}. Name another file.")
        path.write_text(html, "utf-8", "replace")
    except OSError as error:
        raise click.FileError(str(path), error.strerror) from None


def _parse_task_options(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    options = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not separator:
            raise click.BadParameter(f"write KEY=VALUE, not {quote_text(pair)}.")
        if key in ("input", "system"):
            raise click.BadParameter(f"{quote_text(key)} is not an option of a task. See --help for how to name files.")
        options[key] = value
    return options


task_options = click.option(
    "-O",
    "options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_task_options,
    help="An option of the task. Repeatable.",
)
input_option = click.option(
    "--input", type=click.Path(), help="The public input. By default, the input that gold implies."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with metrics as fractions from 0 to 1.")
html_option = click.option(
    "--html",
    "html_path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the results, with their error views, as one web page.",
)
