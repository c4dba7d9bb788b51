"""Looking up tasks by name. They register in the entry point group `goldboard.tasks`."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from scoring import progress
from scoring.concurrency import run_concurrently
from scoring.errors import Refused, quote_text
from scoring.files import FileLike
lazy from scoring.task import Task

ENTRY_POINT_GROUP = "goldboard.tasks"


def list_task_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


@cache
def find_task(name: str) -> type[Task[Any]]:
    matches = entry_points(group=ENTRY_POINT_GROUP, name=name)
    if not matches:
        raise Refused(f"there is no task {quote_text(name)}. The tasks are: {', '.join(list_task_names())}.")
    return matches[name].load()


def precompile_tasks(plug_ins: bool = True) -> None:
    """Compile or load the kernels of every built-in task, and with `plug_ins` those of the other tasks too."""
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        if plug_ins or entry_point.module.startswith(f"{__package__}."):
            entry_point.load().precompile()


def prepare(task: str, gold: FileLike, /, input: FileLike | None = None, **options: Any) -> Task[Any]:
    """Read gold once, to score any number of files. Without `input`, the input is derived from gold."""
    task_class = find_task(task)
    parsed_options = task_class.option_type.parse(options)
    task_class.validate_declarations(parsed_options)
    progress.report_stage("Reading gold")
    gold_source = task_class.convert_value(gold, "gold")
    input_source = None if input is None else task_class.convert_value(input, "input")
    # Every signature needs gold's digest, so a second thread computes it meanwhile.
    prepared_gold, _ = run_concurrently(
        lambda: task_class(gold_source, input_source, parsed_options), lambda: gold_source.digest
    )
    return prepared_gold


def check(task: str, input: FileLike, system: FileLike, /, **options: Any) -> Sequence[str]:
    """Validate a system's file without gold, as the server would: return its warnings, or raise `Refused`."""
    task_class = find_task(task)
    parsed_options = task_class.option_type.parse(options)
    input_source = task_class.convert_value(input, "input")
    system_source = task_class.convert_value(system, "system")
    return task_class.check(input_source, system_source, parsed_options)
