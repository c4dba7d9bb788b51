"""The flags and the report of Morpho Challenge's evaluation.perl."""

import time

import click

from scoring.cli.arguments import read_argument
from scoring.cli.terminal import print_warnings, show_progress
lazy from scoring.segmentation.overlap import score_overlap


@click.command()
@click.option("-desired", "gold", metavar="GOLD", required=True, help="The gold standard.")
@click.option("-suggested", "system", metavar="SYSTEM", required=True, help="The segmentation to score.")
@click.option("-trace", is_flag=True, help="First print a line for each evaluated word.")
@click.option("--input", "word_list", metavar="WORDLIST", help="Count every listed word, exactly as the server does.")
def evaluation(gold: str, system: str, trace: bool, word_list: str | None) -> None:
    """Stand in for evaluation.perl: score the words that are in both files."""
    with show_progress():
        word_list_source = None if word_list is None else read_argument(word_list)
        overlap = score_overlap(read_argument(gold), read_argument(system), word_list_source)
    report = overlap.report
    evaluated_count = len(overlap.rows)
    if trace:
        click.echo("\n".join(report.gold.describe(report.tally.evidence(row)) for row in overlap.rows.tolist()))
    percent = {name: f"{100 * (value or 0):.2f}%" for name, value in overlap.totals.metrics.items()}
    click.echo(
        f"goldboard evaluation, {time.ctime()}\n"
        f'Evaluation of segmentation in file "{click.format_filename(system)}" against\n'
        f'gold standard segmentation in file "{click.format_filename(gold)}":\n'
        f"Number of words in gold standard: {overlap.gold_words} (type count)\n"
        f"Number of words in data set: {overlap.system_words} (type count)\n"
        f"Number of words evaluated: {evaluated_count} "
        f"({100 * evaluated_count / overlap.system_words:.2f}% of all words in data set)\n"
        "Morpheme boundary detections statistics:\n"
        f"F-measure:  {percent['f_measure']}\n"
        f"Precision:  {percent['precision']}\n"
        f"Recall:     {percent['recall']}"
    )
    print_warnings(overlap.warnings)
