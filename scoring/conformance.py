"""A check that a task fulfils the interface of `scoring.task.Task`, for its author's tests."""

import json
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from scoring.error_analysis.analyses import build_analysis, render_analysis
from scoring.errors import Refused
from scoring.files import FileLike, Source
from scoring.metrics import POOL_PREFIX, get_item_columns
from scoring.report import Report
from scoring.task import Task

REQUIRED_ATTRIBUTES = ("name", "version", "title", "item", "formats", "counts", "example")


class ConformanceError(AssertionError):
    """A task violates its interface."""


def check_task(
    task: type[Task[Any]],
    gold: FileLike | None = None,
    system: FileLike | None = None,
    input: FileLike | None = None,
    **options: Any,
) -> None:
    """Exercise `task` as the commands and the server do, and raise `ConformanceError` at the first violation.

    `gold` and `system` default to the task's `example`, and `input` to the input that gold implies.
    """
    for name in REQUIRED_ATTRIBUTES:
        _require(hasattr(task, name), f"the class attribute {name} is missing")
    _require(task.formats.keys() >= {"input", "gold", "system"}, "formats must describe input, gold and system")
    parsed_options = task.option_type.parse(options)
    try:
        task.validate_declarations(parsed_options)
    except Refused as error:
        raise ConformanceError(str(error)) from None
    example_gold, example_system = task.example
    gold_source = task.convert_value(example_gold.encode() if gold is None else gold, "gold")
    system_source = task.convert_value(example_system.encode() if system is None else system, "system")
    if input is None:
        input_source = task(gold_source, None, parsed_options).derive_input()
    else:
        input_source = task.convert_value(input, "input")
    prepared_gold = task(gold_source, input_source, parsed_options)

    report = prepared_gold.score(system_source)
    _check_report(report)
    _check_scoring_is_repeatable(report, system_source)
    _check_messages_agree(prepared_gold, input_source, system_source)
    _check_excerpts(report, input_source, system_source)
    try:
        missing_report = prepared_gold.score_missing()
    except Refused:
        raise ConformanceError("tally rejects an empty file, so the task must override tally_missing") from None
    _check_report(missing_report)


def _require(condition: object, violation: str) -> None:
    if not condition:
        raise ConformanceError(violation)


def _check_report(report: Report) -> None:
    gold = report.gold
    table = report.tally.table
    item_count = len(gold.keys)
    _require(item_count, "the example must have at least one item")
    for name, column in table.items():
        is_numeric = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"
        _require(is_numeric, f"the column {name} must be a one-dimensional numeric array")
        expected_length = len(table.get("pool_item", ())) if name.startswith(POOL_PREFIX) else item_count
        _require(len(column) == expected_length, f"the column {name} has {len(column)} rows, not {expected_length}")
    _require(get_item_columns(table).keys() >= set(gold.counts), "the table must have every column of counts")

    all_rows = np.ones(item_count, bool)
    _require(report.totals(all_rows) == report.overall, "a mask of all rows must give the overall score")
    for row in range(item_count):
        evidence = report.tally.evidence(row)
        try:
            json.dumps(evidence, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ConformanceError(f"the evidence of row {row} is not JSON data: {error}") from None
        _require(isinstance(gold.describe(evidence), str), "describe must return a string")
    # Building an analysis also computes the breakdowns and the charts, and renders the evidence template.
    for rows in (None, np.arange(item_count) == 0):
        render_analysis(build_analysis(report, rows))


def _check_scoring_is_repeatable(report: Report, system: Source) -> None:
    windows_file = Source(system.name, b"\xef\xbb\xbf" + system.normalize_line_ends().replace(b"\n", b"\r\n"))
    _require(report.gold.score(system).overall == report.overall, "scoring a file twice must give the same score")
    _require(
        _get_outcome(lambda: report.gold.score(windows_file).overall) == report.overall,
        "CRLF line ends and a byte-order mark must not change the score: read files with Source.text()",
    )
    restored_report = pickle.loads(pickle.dumps(report))
    _require(
        restored_report.totals() == report.overall,
        "an unpickled report must give the same score: pass __init__'s arguments to super().__init__ unchanged",
    )


def _check_messages_agree(gold: Task[Any], input: Source, system: Source) -> None:
    for description, data in _generate_variants(system.normalize_line_ends()):
        _compare_messages(gold, input, Source(system.name, data), description)


def _compare_messages(gold: Task[Any], input: Source, system: Source, description: str) -> None:
    try:
        check_outcome = _get_outcome(lambda: list(gold.check(input, system, gold.options)))
        tally_outcome = _get_outcome(lambda: list(gold.tally(system).feedback))
    except Exception as error:
        raise ConformanceError(f"{description} must be scored or raise Refused, but raises {error!r}") from error
    _require(
        check_outcome == tally_outcome,
        f"check and tally must give the same messages, but for {description} check gives {check_outcome!r} "
        f"and tally gives {tally_outcome!r}",
    )


def _generate_variants(data: bytes) -> Iterator[tuple[str, bytes]]:
    lines = data.splitlines(keepends=True)
    yield "the system's file", data
    yield "an empty file", b""
    yield "a file of blank lines", b"\n" * len(lines)
    yield "the file without its first line", b"".join(lines[1:])
    yield "the file without its last line", b"".join(lines[:-1])
    yield "the file in reverse line order", b"".join(reversed(lines))
    yield "the file twice over", data + data
    yield "half of the file", data[: len(data) // 2]
    yield "the file in upper case", data.upper()
    yield "the file with an extra column", data.replace(b"\n", b"\tx\n")
    yield "the file with spaces for TABs", data.replace(b"\t", b" ")
    yield "a file that is not UTF-8", data + b"\xe4\n"


def _check_excerpts(report: Report, input: Source, system: Source) -> None:
    gold = report.gold

    def prepare_excerpt(rows: Sequence[int]) -> Task[Any]:
        excerpt = gold.excerpt(rows)
        excerpt_input = input if excerpt.input is None else Source("input", excerpt.input.encode())
        return type(gold)(Source("gold", excerpt.gold.encode()), excerpt_input, gold.options)

    full_outcome = _get_outcome(lambda: prepare_excerpt(range(len(gold.keys))).score(system).counts)
    _require(full_outcome == report.counts, f"an excerpt of all rows must score like gold, but gives {full_outcome!r}")
    last_row = len(gold.keys) - 1
    keys_outcome = _get_outcome(lambda: list(prepare_excerpt([last_row]).keys))
    _require(
        keys_outcome == [gold.keys[last_row]],
        f"an excerpt of one row must hold that item alone, but gives {keys_outcome!r}",
    )


def _get_outcome[Result](function: Callable[[], Result]) -> Result | str:
    """Return the result of `function`, or the message of the `Refused` that it raises."""
    try:
        return function()
    except Refused as error:
        return str(error)
