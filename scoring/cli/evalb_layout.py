"""evalb's report, byte for byte."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from scoring.concurrency import map_concurrently
from scoring.parsing.evalb.score_table import COUNT_COLUMNS, ERROR, SKIP, VALID, ScoreTable
from scoring.parsing.trace import format_trace
from scoring.text.ranges import Array, iterate_blocks

SEPARATOR = "=" * 76 + "\n"
HEADER = (
    "  Sent.                        Matched  Bracket   Cross        Correct Tag\n"
    " ID  Len.  Stat. Recal  Prec.  Bracket gold test Bracket Words  Tags Accracy\n"
)


def format_report(table: ScoreTable, cutoff: int, shows_trace: bool, prints_nan: bool) -> Iterator[bytes]:
    """Yield the report in parts. With `prints_nan`, F is the C program's -nan where nothing matches."""
    yield (HEADER + SEPARATOR).encode()
    blocks = list(iterate_blocks(len(table)))
    for block, rows in zip(blocks, map_concurrently(partial(_format_rows, table), blocks), strict=True):
        if not shows_trace:
            yield rows
            continue
        for row, line in enumerate(rows.splitlines(keepends=True), block.start):
            yield line + f"{format_trace(table.build_evidence(row))}\n\n".encode()
    if not table.is_aborted:
        yield f"{SEPARATOR}{_format_totals(table)}=== Summary ===\n".encode()
        yield _format_summary("All", table, np.ones(len(table), np.bool_), prints_nan).encode()
        yield _format_summary(f"len<={cutoff}", table, table.columns["length"] <= cutoff, prints_nan).encode()


def _format_rows(table: ScoreTable, block: slice) -> bytes:
    """Format a row for each sentence of `block`, column by column, which is many times faster."""
    columns = {name: column[block] for name, column in table.columns.items()}
    thousands, units = np.divmod(block.start + 1 + np.arange(len(columns["length"])), 1000)

    def compute_percentages(numerator: str, denominator: str) -> Array:
        return 100.0 * columns[numerator] / np.maximum(columns[denominator], 1)

    cells = [
        # The first two make the sentence's number as "%4d" does.
        np.where(thousands, _format_column(b"%d", thousands), b" "),
        np.where(thousands, _format_column(b"%03d", units), _format_column(b"%3d", units)),
        _format_column(b"  %3d", columns["length"]),
        _format_column(b"    %d", columns["status"]),
        _format_column(b"  %6.2f", compute_percentages("matched", "gold")),
        _format_column(b" %6.2f", compute_percentages("matched", "predicted")),
        _format_column(b"   %3d", columns["matched"]),
        _format_column(b"    %3d", columns["gold"]),
        _format_column(b"  %3d", columns["predicted"]),
        _format_column(b"    %3d", columns["crossing"]),
        _format_column(b"   %4d", columns["words"]),
        _format_column(b"  %4d", columns["correct_tags"]),
        _format_column(b"   %6.2f\n", compute_percentages("correct_tags", "words")),
    ]
    # NumPy pads the shorter cells with zero bytes.
    return np.rec.fromarrays(cells).view(np.uint8).tobytes().replace(b"\0", b"")


def _format_column(template: bytes, column: Array) -> Array:
    """Return `column` as text, with each distinct value formatted once."""
    if column.dtype.kind == "f":
        values, indices = np.unique(column, return_inverse=True)
    else:
        values = np.arange(column.max() + 1)
        indices = column
    return np.array([template % value for value in values.tolist()], np.bytes_)[indices]


def _format_totals(table: ScoreTable) -> str:
    matched, gold, predicted, crossing, words, correct_tags = map(table.sum_column, COUNT_COLUMNS)
    tag_totals = f"  {words:5} {correct_tags:5}   {_compute_percentage(correct_tags, words):6.2f}\n"
    if not gold or not predicted:
        return tag_totals
    recall = _compute_percentage(matched, gold)
    precision = _compute_percentage(matched, predicted)
    return f"{recall:22.2f} {precision:6.2f} {matched:6} {gold:5} {predicted:5}  {crossing:5}{tag_totals}"


def _format_summary(heading: str, table: ScoreTable, rows: Array, prints_nan: bool) -> str:
    """Format the summary of the sentences that the mask `rows` selects."""
    columns = table.columns
    totals = {name: table.sum_column(name, rows) for name in COUNT_COLUMNS}
    is_valid = rows & (columns["status"] == VALID)

    def compute_sentence_share(passes: Array) -> float:
        return _compute_percentage(int((is_valid & passes).sum()), int((table.is_included & rows).sum()))

    recall = _compute_percentage(totals["matched"], totals["gold"])
    precision = _compute_percentage(totals["matched"], totals["predicted"])
    f_measure: float | None = None if prints_nan else 0
    if recall:
        f_measure = 2 * precision * recall / (precision + recall)
    masks = {
        "sentence": rows,
        "Error sentence": rows & (columns["status"] == ERROR),
        "Skip  sentence": rows & (columns["status"] == SKIP),
        "Valid sentence": is_valid,
    }
    values = {
        "Bracketing Recall": recall,
        "Bracketing Precision": precision,
        "Bracketing FMeasure": f_measure,
        "Complete match": compute_sentence_share(2 * columns["matched"] == columns["gold"] + columns["predicted"]),
        "Average crossing": totals["crossing"] / max(int(is_valid.sum()), 1),
        "No crossing": compute_sentence_share(columns["crossing"] == 0),
        "2 or less crossing": compute_sentence_share(columns["crossing"] <= 2),
        "Tagging accuracy": _compute_percentage(totals["correct_tags"], totals["words"]),
    }
    lines = [f"Number of {name:<16}= {mask.sum():6}" for name, mask in masks.items()]
    lines += [f"{name:<26}= {'  -nan' if value is None else format(value, '6.2f')}" for name, value in values.items()]
    return "\n".join(["", f"-- {heading} --", *lines, ""])


def _compute_percentage(numerator: int, denominator: int) -> float:
    return 100.0 * numerator / denominator if denominator else 0.0
