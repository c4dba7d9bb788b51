"""The `parsing` task behind evalb's flags."""

import getopt
import sys
from dataclasses import replace
from pathlib import Path

import click

from scoring.cli.arguments import read_argument
from scoring.cli.terminal import show_progress
from scoring.errors import Refused, quote_text
from scoring.parsing.evalb.parameters import DEFAULTS, PRESETS, Parameters, apply_preset, read_parameters
from scoring.streams import stream_source
lazy from scoring.cli.evalb_layout import format_report
lazy from scoring.parsing.evalb.goldboard_rules import score_as_goldboard
lazy from scoring.parsing.evalb.original_run import score_as_original
lazy from scoring.parsing.evalb.rule_comparison import compare_rules


# evalb's flags take effect from left to right. Click does not keep their order, so getopt reads them.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.option("--original", is_flag=True, help="Apply the C program's rules, to reproduce published figures.")
@click.option("--compare-rules", "compares_rules", is_flag=True, help="Say if and why the two sets of rules disagree.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="GOLD TEST")
@click.pass_context
def evalb(context: click.Context, original: bool, compares_rules: bool, arguments: tuple[str, ...]) -> None:
    """Score trees as the server does, with evalb's flags and layout.

    \b
    -p FILE  A parameter file, or the preset collins or charniak.
             The default is collins; with --original it is none, as in evalb.
    -e N     The limit of errors under evalb's rules (10). Goldboard's have none.
    -c N     The most words in a sentence of the second summary (40).
    -d       Trace each sentence's brackets and tags.

    -p, -e and -c take effect from left to right. Files may be gzipped, and - is standard input.
    """
    try:
        flags, paths = getopt.gnu_getopt(list(arguments), "p:e:c:dDh")
    except getopt.GetoptError as error:
        raise click.UsageError(f"{error}.") from None
    flag_names = {name for name, _ in flags}
    if "-h" in flag_names:
        click.echo(context.get_help())
        return
    if len(paths) != 2:
        raise click.UsageError(f"Give two files, GOLD and TEST, not {len(paths)}.")
    if not original and "-p" not in flag_names:
        flags.insert(0, ("-p", "collins"))
    parameters = _apply_flags(flags)
    shows_trace = parameters.debug > 0 or "-d" in flag_names or "-D" in flag_names

    gold, test = (read_argument(path) if path == "-" else stream_source(path) for path in paths)
    score_files = score_as_original if original else score_as_goldboard
    with show_progress():
        table = score_files(gold, test, parameters)
        comparison = compare_rules(gold, test, parameters) if compares_rules else None
    sys.stdout.buffer.writelines(format_report(table, parameters.cutoff, shows_trace, prints_nan=original))
    sys.stdout.buffer.flush()
    for warning in parameters.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for message in table.messages:
        click.echo(message, err=True)
    if comparison:
        click.echo(comparison, err=True)
    context.exit(int(table.is_aborted))


def _apply_flags(flags: list[tuple[str, str]]) -> Parameters:
    parameters = DEFAULTS
    for flag, value in flags:
        if flag == "-p" and value in PRESETS:
            parameters = apply_preset(value, parameters)
        elif flag == "-p":
            if value != "-" and not Path(value).exists():
                raise Refused(f"there is no parameter file {value}. Check the path, or give {' or '.join(PRESETS)}.")
            parameters = read_parameters(read_argument(value), parameters)
        elif flag == "-e":
            parameters = replace(parameters, max_errors=_parse_integer(flag, value))
        elif flag == "-c":
            parameters = replace(parameters, cutoff=_parse_integer(flag, value))
    return parameters


def _parse_integer(flag: str, value: str) -> int:
    try:
        return int(value)
    except ValueError:
        raise click.UsageError(f"{flag} needs an integer, not {quote_text(value)}.") from None
