"""The command `tasks`: what the installed tasks declare."""

import textwrap
from collections.abc import Mapping
from typing import Any

import click

import scoring
lazy from scoring.task import Task

LINE_WIDTH = 110


@click.command()
@click.argument("names", metavar="[TASK]...", nargs=-1)
def tasks(names: tuple[str, ...]) -> None:
    """List the tasks, with their formats, options and metrics."""
    click.echo("\n\n".join(_describe_task(scoring.find_task(name)) for name in names or scoring.list_task_names()))


def _describe_task(task: type[Task[Any]]) -> str:
    default_options = task.option_type()
    metrics = {
        metric.name: metric.title if metric.higher_is_better else f"{metric.title} (lower is better)"
        for metric in task.metrics(default_options)
    }
    ranking = ", then ".join(task.ranking(default_options))
    counts = f"Counts {', '.join(task.counts)} for each {task.item}. " if task.counts else ""
    lines = [
        f"{click.style(task.name, bold=True)}: {task.title}",
        f"  {counts}Ranks by {ranking}.",
    ]
    for title, definitions in {"Files": task.formats, "Options": _describe_options(task), "Metrics": metrics}.items():
        if definitions:
            lines += [f"  {title}", _format_definitions(definitions)]
    return "\n".join(lines)


def _describe_options(task: type[Task[Any]]) -> dict[str, str]:
    descriptions = {}
    for name, field in task.option_type.model_fields.items():
        default = "…" if field.default is None or isinstance(field.default, tuple) else field.default
        placeholder = "FILE" if name in task.option_type.get_file_options() else default
        descriptions[f"{name}={placeholder}"] = field.description or ""
    return descriptions


def _format_definitions(definitions: Mapping[str, str]) -> str:
    indent = max(map(len, definitions)) + 6
    paragraphs = []
    for term, text in definitions.items():
        prefix = f"    {term}".ljust(indent)
        paragraphs.append(textwrap.fill(text or "-", LINE_WIDTH, initial_indent=prefix, subsequent_indent=" " * indent))
    return "\n".join(paragraphs)
