"""The commands `score` and `check`, which need no server and no data directory."""

import json
from pathlib import Path

import click

import scoring
from scoring.cli.arguments import html_option, input_option, json_option, resolve_argument, task_options, write_html
from scoring.cli.formatting import format_report, iterate_trace, serialize_report
from scoring.cli.terminal import print_warnings, show_progress
from scoring.concurrency import run_concurrently
from scoring.errors import format_count
from scoring.significance import NO_ITEM_COUNTS_MESSAGE
lazy from scoring.cli.directories import DirectoryJob, print_directory_scores
lazy from scoring.error_analysis.standalone import render_score_page


@click.command()
@click.argument("task")
@click.argument("gold", type=click.Path())
@click.argument("system", type=click.Path())
@input_option
@task_options
@json_option
@click.option("--breakdowns", is_flag=True, help="Add the scores by group, such as word category, to the JSON.")
@click.option("--trace", is_flag=True, help="Also print each item with its evidence.")
@html_option
def score(
    task: str,
    gold: str,
    system: str,
    input: str | None,
    options: dict[str, str],
    as_json: bool,
    breakdowns: bool,
    trace: bool,
    html_path: Path | None,
) -> None:
    """Score a system's file against gold, as the server does. Any one file may be - for standard input.

    If GOLD and SYSTEM are directories, it pairs their files by language, and prints each score and the mean.
    """
    task_class = scoring.find_task(task)
    if (html_path or trace) and not task_class.has_item_counts:
        raise click.UsageError(NO_ITEM_COUNTS_MESSAGE)
    if Path(gold).is_dir() and Path(system).is_dir() and not task_class.accepts_directories(options):
        if html_path or (trace and not as_json):
            raise click.UsageError("With directories, --trace needs --json, and --html is unavailable.")
        if input is not None and not Path(input).is_dir():
            raise click.UsageError("With directories, --input must be a directory too.")
        job = DirectoryJob(task, options, with_breakdowns=breakdowns and as_json, with_items=trace)
        print_directory_scores(job, Path(gold), Path(system), None if input is None else Path(input), as_json)
        return
    gold_file = resolve_argument(gold)
    input_file = None if input is None else resolve_argument(input)
    system_file = resolve_argument(system)
    with show_progress():
        prepared_gold, system_source = run_concurrently(
            lambda: scoring.prepare(task, gold_file, input=input_file, **options),
            lambda: task_class.read_ahead(task_class.convert_value(system_file, "system")),
        )
        report = prepared_gold.score(system_source)
        if html_path:
            html = render_score_page(click.format_filename(system_source.name), report)
            write_html(html_path, html, [gold, system, input, *options.values()])
    if as_json:
        click.echo(json.dumps(serialize_report(report, breakdowns, trace), indent=2))
        return
    if trace:
        for text in iterate_trace(report):
            click.echo(text)
        click.echo()
    click.echo(format_report(report))
    print_warnings(report.warnings)


@click.command()
@click.argument("task")
@click.argument("input", type=click.Path())
@click.argument("system", type=click.Path())
@task_options
def check(task: str, input: str, system: str, options: dict[str, str]) -> None:
    """Validate a file without gold, with the messages that the server would give."""
    task_class = scoring.find_task(task)
    input_file = resolve_argument(input)
    system_source = task_class.convert_value(resolve_argument(system), "system")
    with show_progress():
        warnings = scoring.check(task, input_file, system_source, **options)
    for warning in warnings:
        click.echo(f"Warning: {warning}")
    suffix = f", with {format_count(len(warnings), 'warning')}" if warnings else ""
    click.echo(f"{click.format_filename(system_source.name)} can be scored{suffix}.")
