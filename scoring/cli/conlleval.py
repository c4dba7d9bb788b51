"""The flags and the report of CoNLL's conlleval."""

import re
from collections.abc import Iterator, Mapping

import click

from scoring.cli.arguments import read_argument
from scoring.files import Source
lazy from scoring.chunking.conlleval import ConllevalCounts, count_chunks
lazy from scoring.chunking.metrics import COUNTS
lazy from scoring.chunking.tags import UNTYPED
lazy from scoring.text.splitting import Delimiter

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)
TEXT_METRICS_FORMAT = "precision: {:6.2f}%; recall: {:6.2f}%; FB1: {:6.2f}"
LATEX_METRICS_FORMAT = r" &  {:6.2f}\% & {:6.2f}\% & {:6.2f} \\"


@click.command()
@click.option("-l", "latex", is_flag=True, help="Print the rows of a LaTeX table.")
@click.option("-r", "raw", is_flag=True, help="Tags have no prefix, and each token is a chunk.")
@click.option("-d", "delimiter", metavar="DELIMITER", help="A character or a pattern. By default, spaces and TABs.")
@click.option("-o", "outside_tag", metavar="TAG", default="O", help="Another tag for tokens outside chunks.")
@click.argument("file", type=click.Path(), default="-")
def conlleval(latex: bool, raw: bool, delimiter: str | None, outside_tag: str, file: str) -> None:
    """Stand in for conlleval: score the gold and predicted tags that end each line of standard input or FILE."""
    source = read_argument(file)
    if delimiter is None or delimiter == " ":
        counts = count_chunks(source, Delimiter.WHITESPACE, raw, outside_tag)
    else:
        counts = count_chunks(_convert_to_tabs(source, delimiter), Delimiter.TAB_RUNS, raw, outside_tag)
    report = _format_latex_report(counts) if latex else _format_text_report(counts)
    click.echo("".join(report).encode(), nl=False)


def _convert_to_tabs(source: Source, delimiter: str) -> Source:
    """Replace `delimiter` by TABs. One longer than a character is a regular expression, as in conlleval."""
    if delimiter in ("\t", r"\t"):
        return source
    try:
        pattern = re.compile(re.escape(delimiter) if len(delimiter) == 1 else delimiter)
    except re.error as error:
        raise click.BadParameter(f"is not a regular expression: {error}.", param_hint="-d") from None
    if pattern.match(""):
        raise click.BadParameter("must match at least one character.", param_hint="-d")
    lines = [pattern.sub("\t", line) for line in source.decode().split("\n")]
    return Source(source.name, "\n".join(lines).encode())


def _format_text_report(counts: ConllevalCounts) -> Iterator[str]:
    totals = _sum_counts(counts)
    yield f"processed {counts.token_count} tokens with {totals['gold']} phrases; "
    yield f"found: {totals['predicted']} phrases; correct: {totals['matched']}.\n"
    if counts.token_count:
        accuracy = 100 * counts.correct_tag_count / counts.token_count
        yield f"accuracy: {accuracy:6.2f}%; {TEXT_METRICS_FORMAT.format(*_compute_percentages(totals))}\n"
    for name, type_counts in _iterate_types(counts):
        metrics = TEXT_METRICS_FORMAT.format(*_compute_percentages(type_counts))
        yield f"{_get_padding(name, 17)}{name}: {metrics}  {type_counts['predicted']}\n"


def _format_latex_report(counts: ConllevalCounts) -> Iterator[str]:
    yield r"        & Precision &  Recall  & F$_{\beta=1} \\\hline"
    for name, type_counts in _iterate_types(counts):
        escaped_name = name.translate(LATEX_ESCAPES)
        metrics = LATEX_METRICS_FORMAT.format(*_compute_percentages(type_counts))
        yield f"\n{escaped_name}{_get_padding(escaped_name, 7)}{metrics}"
    overall_metrics = LATEX_METRICS_FORMAT.format(*_compute_percentages(_sum_counts(counts)))
    yield f"\\hline\nOverall{overall_metrics}\\hline\n"


def _iterate_types(counts: ConllevalCounts) -> Iterator[tuple[str, Mapping[str, int]]]:
    """Yield each type's name and counts in conlleval's order.

    Untyped chunks come first, with an empty name, and conlleval lists them once for each side that has any.
    """
    if untyped_counts := counts.counts_by_type.get(UNTYPED):
        for side in ("gold", "predicted"):
            if untyped_counts[side]:
                yield "", untyped_counts
    for name, type_counts in counts.counts_by_type.items():
        if name != UNTYPED:
            yield name, type_counts


def _sum_counts(counts: ConllevalCounts) -> dict[str, int]:
    return {name: sum(type_counts[name] for type_counts in counts.counts_by_type.values()) for name in COUNTS}


def _compute_percentages(counts: Mapping[str, int]) -> tuple[float, float, float]:
    """Return precision, recall and F in conlleval's order of floating-point operations, so that ties round alike."""
    precision = 100 * counts["matched"] / (counts["predicted"] or 1)
    recall = 100 * counts["matched"] / (counts["gold"] or 1)
    f_measure = 2 * precision * recall / (precision + recall or 1)
    return precision, recall, f_measure


def _get_padding(name: str, width: int) -> str:
    """Return the spaces that pad `name` to `width` bytes, as Perl counts them."""
    return " " * (width - len(name.encode()))
