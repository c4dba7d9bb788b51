"""The flags and the three reports of eval.py, the scorer of Universal Dependencies."""

import re
from collections.abc import Iterator

import click

import scoring
from scoring.cli.arguments import read_argument
from scoring.cli.terminal import print_warnings, show_progress
from scoring.files import Source
from scoring.report import Report
lazy from scoring.dependencies.metrics import CONTENT_METRICS, ENHANCED_METRICS, TITLES, get_count_names

SUMMARY_LABELS = {
    "las": "LAS F1 Score",
    "mlas": "MLAS Score",
    "blex": "BLEX Score",
    "elas": "ELAS F1 Score",
    "eulas": "EULAS F1 Score",
}
WITHOUT_ALIGNED_COUNT = ("tokens", "sentences", "elas", "eulas")
SEPARATOR_LINE = "-----------+-----------+-----------+-----------+-----------"
EMPTY_NODE = re.compile(rb"^\d+\.\d+\t", re.MULTILINE)


@click.command("ud-eval")
@click.argument("gold")
@click.argument("system")
@click.option("-v", "--verbose", is_flag=True, help="Print precision, recall and F1 for every metric.")
@click.option("-c", "--counts", "shows_counts", is_flag=True, help="Print the counts for every metric.")
@click.option("--no-enhanced", is_flag=True, help="Leave out ELAS and EULAS.")
@click.option("--enhancements", default="0", help="Only 0 is supported: all enhancements are scored.")
@click.option("--no-empty-nodes", metavar="VALUE", help="With any value, reject a file that has empty nodes.")
@click.option("--multiple-roots-okay", is_flag=True, help="Allow several roots in a sentence.")
def ud_eval(
    gold: str,
    system: str,
    verbose: bool,
    shows_counts: bool,
    no_enhanced: bool,
    enhancements: str,
    no_empty_nodes: str | None,
    multiple_roots_okay: bool,
) -> None:
    """Stand in for eval.py of Universal Dependencies: score a CoNLL-U file against gold."""
    if enhancements != "0":
        raise scoring.Refused(
            "--enhancements supports only 0, which scores every enhanced edge. "
            "To ignore some types of enhancement, remove them from both files first."
        )
    with show_progress():
        gold_source = read_argument(gold)
        system_source = read_argument(system)
        if no_empty_nodes:
            _validate_no_empty_nodes(gold_source)
            _validate_no_empty_nodes(system_source)
        task = scoring.prepare("dependencies", gold_source, allow_multiple_roots=multiple_roots_okay)
        report = task.score(system_source)

    names = [name for name in TITLES if not (no_enhanced and name in ENHANCED_METRICS)]
    if shows_counts:
        lines = _format_counts(report, names)
    elif verbose:
        lines = _format_scores(report, names)
    else:
        lines = _format_summary(report, names)
    click.echo("\n".join(lines))
    print_warnings(report.warnings)


def _validate_no_empty_nodes(source: Source) -> None:
    data = source.to_utf8()
    if match := EMPTY_NODE.search(data):
        line_number = data.count(b"\n", 0, match.start()) + 1
        raise source.refuse("this is an empty node, which --no-empty-nodes forbids. Collapse it first.", line_number)


def _format_summary(report: Report, names: list[str]) -> Iterator[str]:
    for name in names:
        if name in SUMMARY_LABELS:
            correct, gold, predicted = _get_counts(report, name)
            yield f"{SUMMARY_LABELS[name]}: {_to_percent(2 * correct, gold + predicted):.2f}"


def _format_counts(report: Report, names: list[str]) -> Iterator[str]:
    yield "Metric     | Correct   |      Gold | Predicted | Aligned"
    yield SEPARATOR_LINE
    for name in names:
        correct, gold, predicted = _get_counts(report, name)
        aligned = _count_aligned(report, name)
        # eval.py leaves a count of 0 blank, except for Words.
        aligned_cell = aligned if aligned or name == "words" else ""
        yield f"{TITLES[name]:11}|{correct:10} |{gold:10} |{predicted:10} |{aligned_cell:10}"


def _format_scores(report: Report, names: list[str]) -> Iterator[str]:
    yield "Metric     | Precision |    Recall |  F1 Score | AligndAcc"
    yield SEPARATOR_LINE
    for name in names:
        correct, gold, predicted = _get_counts(report, name)
        precision = _to_percent(correct, predicted)
        recall = _to_percent(correct, gold)
        f_measure = _to_percent(2 * correct, gold + predicted)
        aligned = _count_aligned(report, name)
        accuracy_cell = "" if aligned is None or name == "words" else f"{_to_percent(correct, aligned):10.2f}"
        yield f"{TITLES[name]:11}|{precision:10.2f} |{recall:10.2f} |{f_measure:10.2f} |{accuracy_cell}"


def _get_counts(report: Report, name: str) -> list[int]:
    return [int(report.counts[count_name]) for count_name in get_count_names(name)]


def _count_aligned(report: Report, name: str) -> int | None:
    if name in WITHOUT_ALIGNED_COUNT:
        return None
    return int(report.tally.table["content_aligned" if name in CONTENT_METRICS else "words_correct"].sum())


def _to_percent(numerator: int, denominator: int) -> float:
    """Divide first, as eval.py does, so that the last printed digit rounds the same way."""
    return 100 * (numerator / denominator) if denominator else 0.0
