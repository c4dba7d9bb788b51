"""The command `compare`: whether systems' scores differ by more than chance."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import scoring
from scoring.cli.arguments import html_option, input_option, json_option, resolve_argument, task_options, write_html
from scoring.cli.terminal import format_table, print_warnings, show_progress
from scoring.metrics import Value
from scoring.report import Report
from scoring.significance.comparison import Comparison
lazy from scoring.error_analysis.building import build_analysis
lazy from scoring.error_analysis.standalone import render_comparison_page


@click.command()
@click.argument("arguments", metavar="TASK GOLD SYSTEM SYSTEM...", nargs=-1, required=True, type=click.Path())
@input_option
@task_options
@click.option("--metric", metavar="NAME", help="Any metric of the task. By default, the one that ranks.")
@click.option("--cutoff", "max_length", type=click.IntRange(0), metavar="N", help="Only sentences of at most N words.")
@click.option("--one-sided", is_flag=True, help="Test in the observed direction only, as Bikel's comparator does.")
@click.option("--trials", type=click.IntRange(1), metavar="N", help="At least 10,000, and 25 for each pair.")
@click.option("--seed", type=click.IntRange(0), metavar="N", default=0, help="The random seed. By default, 0.")
@json_option
@html_option
def compare(
    arguments: tuple[str, ...],
    input: str | None,
    options: dict[str, Any],
    max_length: int | None,
    as_json: bool,
    html_path: Path | None,
    **settings: Any,
) -> None:
    """Give each system's 95% interval, and test each pair.

    It also compares outputs of evalb: goldboard compare [evalb] A.out B.out
    """
    for name in options:
        if name in settings:
            raise click.UsageError(f"Write --{name.replace('_', '-')}, not -O {name}.")
        if name == "on_report":
            raise click.UsageError("No task has an option on_report.")
    task, *paths = arguments
    analyses: list[bytes] = []

    def store_analysis(report: Report) -> None:
        analyses.append(build_analysis(report, None))

    with show_progress():
        if task == "evalb" or _is_path(task):
            if input is not None or options:
                raise click.UsageError("Outputs of evalb take no --input or -O. For short sentences, use --cutoff.")
            outputs = paths if task == "evalb" else arguments
            comparison = scoring.compare_evalb(*map(resolve_argument, outputs), cutoff=max_length, **settings)
        else:
            settings["on_report"] = store_analysis if html_path else None
            comparison = _compare_systems(task, paths, input, max_length, settings | options)
        printable_comparison = replace(comparison, names=[click.format_filename(name) for name in comparison.names])
        if html_path:
            html = render_comparison_page(printable_comparison, analyses)
            write_html(html_path, html, [*arguments, input, *options.values()])
    if as_json:
        click.echo(json.dumps(_serialize_comparison(comparison), indent=2))
        return
    click.echo(_format_comparison(printable_comparison))
    print_warnings(comparison.warnings)


def _is_path(argument: str) -> bool:
    """A task's name takes precedence over a file's, and an identifier that is neither counts as a misspelt task."""
    return argument not in scoring.list_task_names() and (not argument.isidentifier() or Path(argument).is_file())


def _compare_systems(
    task: str, paths: Sequence[str], input_path: str | None, max_length: int | None, keywords: dict[str, Any]
) -> Comparison:
    task_class = scoring.find_task(task)
    if len(paths) < 3:
        raise click.UsageError("After the task, name gold and at least two systems.")
    if max_length is not None:
        length_options = task_class.get_length_limit_options(max_length)
        if length_options is None:
            raise click.UsageError(f"The task {task} has no sentence-length cut-off.")
        keywords = {**keywords, **length_options}
    input_file = None if input_path is None else resolve_argument(input_path)
    return scoring.compare(task, *map(resolve_argument, paths), input=input_file, **keywords)


def _serialize_comparison(comparison: Comparison) -> dict[str, Any]:
    names = comparison.names
    return {
        "metric": comparison.metric.name,
        "higher_is_better": comparison.metric.higher_is_better,
        "systems": [
            {"name": name, "value": _to_json_number(system.value), "interval": system.interval}
            for name, system in zip(names, comparison.systems, strict=True)
        ],
        "pairs": [
            {
                "a": names[pair.a],
                "b": names[pair.b],
                "difference": _to_json_number(pair.difference),
                "p_value": pair.p_value,
                "p_holm": pair.p_holm,
                "significant": pair.significant,
            }
            for pair in comparison.pairs
        ],
        "trials": comparison.trials,
        "seed": comparison.seed,
        "one_sided": comparison.one_sided,
        "signature": comparison.signature,
        "warnings": comparison.warnings,
    }


def _to_json_number(value: Value) -> float | None:
    return None if value is None else float(value)


def _format_comparison(comparison: Comparison) -> str:
    systems = format_table(comparison.format_systems())
    pairs = format_table(comparison.format_pairs(), left=2)
    return f"{systems}\n\n{pairs}\n\n{comparison.describe_method()} * Holm p < 0.05.\n{comparison.signature}"
