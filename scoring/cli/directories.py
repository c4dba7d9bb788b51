"""`goldboard score` on two directories: a score for each language, and the mean."""

import json
import multiprocessing
import signal
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

import scoring
from scoring import progress
from scoring.cli.formatting import serialize_report
from scoring.cli.terminal import format_table, print_warnings, show_progress
from scoring.errors import Refused, format_count, format_examples, quote_text
from scoring.languages import infer_languages, match_languages
from scoring.metrics import Value
from scoring.report import ScoreSummary

WORKER_COUNT = 2
"""Each worker holds one language at a time, so this bounds memory too."""


@dataclass(frozen=True)
class DirectoryJob:
    task: str
    options: Mapping[str, str]
    with_breakdowns: bool
    with_items: bool


@dataclass(frozen=True)
class LanguageFiles:
    gold: Path
    system: Path | None
    input: Path | None


@dataclass(frozen=True)
class LanguageResult:
    summary: ScoreSummary
    json_data: dict[str, Any]


def print_directory_scores(
    job: DirectoryJob, gold_directory: Path, system_directory: Path, input_directory: Path | None, as_json: bool
) -> None:
    task_class = scoring.find_task(job.task)
    options = task_class.option_type.parse(job.options)
    files_by_language = _pair_files(gold_directory, system_directory, input_directory)
    results = _score_languages(job, files_by_language)
    metrics = task_class.get_metrics_by_name(options)
    means = {name: _compute_mean([result.summary.values[name] for result in results.values()]) for name in metrics}
    if as_json:
        languages = {code: result.json_data for code, result in results.items()}
        click.echo(json.dumps({"languages": languages, "mean": ScoreSummary({}, means).metrics}, indent=2))
        return
    columns = [metrics[name] for name in task_class.headline(options)]
    rows = [["Language", *(metric.title for metric in columns), ""]]
    for code, result in results.items():
        values = [metric.format_value(result.summary.values[metric.name]) for metric in columns]
        rows.append([click.format_filename(code), *values, "" if files_by_language[code].system else "missing"])
    rows.append(["Mean", *(metric.format_value(means[metric.name]) for metric in columns), ""])
    click.echo(format_table(rows))
    for code, result in results.items():
        print_warnings(f"{click.format_filename(code)}: {warning}" for warning in result.json_data["warnings"])


def _pair_files(gold_directory: Path, system_directory: Path, input_directory: Path | None) -> dict[str, LanguageFiles]:
    gold_paths = infer_languages(_list_files(gold_directory), _list_files(system_directory))
    if not gold_paths:
        raise Refused("holds no gold file.", str(gold_directory))
    gold_files = {code: gold_directory / path for code, path in gold_paths.items()}
    system_files = _find_files(system_directory, gold_files)
    if not system_files:
        codes = format_examples([quote_text(code) for code in gold_files], len(gold_files))
        raise Refused(f"holds no file whose path names one of gold's languages: {codes}.", str(system_directory))
    used_files = {*system_files.values(), *gold_files.values()}
    ignored_paths = [path for path in _list_files(system_directory) if system_directory / path not in used_files]
    if ignored_paths:
        listing = format_examples([quote_text(path) for path in ignored_paths], len(ignored_paths))
        print_warnings([f"{format_count(len(ignored_paths), 'file')} matched no language of gold: {listing}."])
    input_files = {} if input_directory is None else _find_files(input_directory, gold_files)
    for code in gold_files:
        if input_directory is not None and code not in input_files:
            raise Refused(f"holds no input file for {quote_text(code)}.", str(input_directory))
    return {
        code: LanguageFiles(path, system_files.get(code), input_files.get(code)) for code, path in gold_files.items()
    }


def _list_files(directory: Path) -> list[str]:
    """Return the relative paths of the files below `directory`, without hidden ones."""
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts))


def _find_files(directory: Path, gold_files: Mapping[str, Path]) -> dict[str, Path]:
    """Return each language's file in `directory`. A gold file there counts only if the directory holds no other."""
    all_paths = _list_files(directory)
    gold_paths = {path.resolve() for path in gold_files.values()}
    other_paths = [path for path in all_paths if directory.resolve() / path not in gold_paths]
    matches = match_languages(other_paths, gold_files) or match_languages(all_paths, gold_files)
    for code, paths in matches.items():
        if len(paths) > 1:
            listing = format_examples([quote_text(path) for path in paths], len(paths))
            raise Refused(f"holds more than one file for {quote_text(code)}: {listing}. Keep one.", str(directory))
    return {code: directory / paths[0] for code, paths in matches.items()}


def _score_languages(job: DirectoryJob, files_by_language: Mapping[str, LanguageFiles]) -> dict[str, LanguageResult]:
    # The largest languages start first, so that the workers finish at about the same time.
    codes = sorted(files_by_language, key=lambda code: -files_by_language[code].gold.stat().st_size)
    # Forked workers inherit the imported task. Only this process handles Ctrl-C.
    executor = ProcessPoolExecutor(
        min(WORKER_COUNT, len(codes)),
        multiprocessing.get_context("fork" if sys.platform == "linux" else None),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    with executor:
        try:
            # The first submission forks, which must precede the start of the progress thread.
            futures = {code: executor.submit(_score_language, job, files_by_language[code]) for code in codes}
            with show_progress():
                progress.report_stage(f"Scored 0 of {len(codes)} languages")
                for done_count, future in enumerate(as_completed(futures.values()), 1):
                    future.result()
                    progress.report_stage(f"Scored {done_count} of {len(codes)} languages")
        except BaseException:
            executor.terminate_workers()
            raise
    return {code: futures[code].result() for code in files_by_language}


def _score_language(job: DirectoryJob, files: LanguageFiles) -> LanguageResult:
    gold = scoring.prepare(job.task, files.gold, input=files.input, **job.options)
    report = gold.score(files.system) if files.system else gold.score_missing()
    json_data = serialize_report(report, job.with_breakdowns, job.with_items)
    if files.system is None:
        json_data["warnings"].insert(0, "The system's file is missing, and is scored as an empty one.")
    return LanguageResult(report.overall, json_data)


def _compute_mean(values: Sequence[Value]) -> Value:
    """Return the unweighted mean. It is undefined if any value is: skipping a language could raise it."""
    defined_values = [value for value in values if value is not None]
    if len(defined_values) < len(values):
        return None
    return sum(defined_values, Fraction(0)) / len(values)
