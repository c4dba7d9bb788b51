"""The sentence rows of evalb's output, as item tables for a paired test."""

import re
from collections.abc import Sequence

import numpy as np

from scoring.errors import format_count
from scoring.files import Source
from scoring.parsing.evalb.score_table import VALID
from scoring.text.ranges import Array

_COUNT = r"(\d{1,9})"
_PERCENTAGE = r"\d+[.,]\d+"
_ROW = re.compile(
    rf"{_COUNT} {_COUNT} {_COUNT} {_PERCENTAGE} {_PERCENTAGE} {_COUNT} {_COUNT} {_COUNT} \d+ \d+ \d+ {_PERCENTAGE}",
    re.ASCII,
)
_COLUMNS = ("line", "number", "length", "status", "matched", "gold", "predicted")


def read_outputs(sources: Sequence[Source]) -> tuple[list[dict[str, Array]], list[str]]:
    """Return a table for each of `sources`, and warnings. All must be about the same sentences."""
    tables = [_read_rows(source) for source in sources]
    expected_lengths = tables[0]["length"]
    first_name = sources[0].name
    warnings = []
    for source, table in zip(sources, tables, strict=True):
        lengths = table["length"]
        if len(lengths) != len(expected_lengths):
            raise source.refuse(
                f"has {format_count(len(lengths), 'sentence')}, but {first_name} has {len(expected_lengths):,}. "
                "Use the same gold for both, and raise evalb's error limit (-e) if it stopped early."
            )
        differing_rows = np.flatnonzero(lengths != expected_lengths)
        if differing_rows.size:
            row = differing_rows[0]
            raise source.refuse(
                f"sentence {row + 1} has length {lengths[row]}, but {expected_lengths[row]} in {first_name}. "
                "Use the same gold and parameters for both.",
                int(table["line"][row]),
            )
        if b"=== Summary ===" not in source.data:
            warnings.append(f"{source.name} has no summary, so evalb may have stopped before the last sentence.")
        dropped_count = int(np.count_nonzero((table["status"] != VALID) & (table["gold"] == 0)))
        if dropped_count:
            warnings.append(
                f"{source.name}: evalb dropped {format_count(dropped_count, 'sentence')}, which can raise the score. "
                "To count every sentence, compare the trees themselves, with the task 'parsing'."
            )
    return tables, warnings


def _read_rows(source: Source) -> dict[str, Array]:
    rows: list[list[int]] = []
    for line_number, line in enumerate(source.decode().split("\n"), 1):
        match = _ROW.fullmatch(" ".join(line.split()))
        if match is None:
            continue
        cells = list(map(int, match.groups()))
        sentence_number, _, _, matched, gold, predicted = cells
        if sentence_number != len(rows) + 1:
            problem = f"expected sentence {len(rows) + 1}, not {sentence_number}."
            raise source.refuse(f"{problem} Give the whole output of one run of evalb.", line_number)
        if matched > min(gold, predicted):
            raise source.refuse("more brackets match than there are. Run evalb again.", line_number)
        rows.append([line_number, *cells])
    if not rows:
        raise source.refuse("has none of evalb's sentence rows. To compare other files, name a task and its gold.")
    return dict(zip(_COLUMNS, np.array(rows).T, strict=True))
