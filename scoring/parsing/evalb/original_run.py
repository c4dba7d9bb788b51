"""A whole run of the C program evalb: its loop over the lines, and its limit of errors."""

from array import array
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest

import numpy as np

from scoring import progress
from scoring.files import Source
from scoring.parsing.evalb.original_rules import UNREADABLE_LINE, OriginalRules
from scoring.parsing.evalb.parameters import Parameters
from scoring.parsing.evalb.score_table import COLUMNS, VALID, ScoreTable
from scoring.report import Evidence
from scoring.streams import open_source


def score_as_original(gold: Source, test: Source, parameters: Parameters) -> ScoreTable:
    """Score two files as the C program does."""
    rules = OriginalRules(parameters)
    # evalb compares its count with the limit before adding to it.
    max_error_count = max(parameters.max_errors + 1, 0)
    cells = array("i")
    messages: list[str] = []

    def report_errors(line_number: int, errors: list[str]) -> bool:
        """Add `errors` to the messages, and return whether one of them aborts the run."""
        for error in errors:
            messages.append(f"{line_number} : {error}")
            if error == UNREADABLE_LINE or len(messages) > max_error_count:
                return True
        return False

    is_aborted = False
    for line_number, (gold_line, test_line) in enumerate(zip_longest(iterate_lines(gold), iterate_lines(test)), 1):
        progress.report_stage("Applying evalb's rules")
        if gold_line is None:
            is_aborted = report_errors(line_number, [_describe_surplus_lines("test")])
            break
        if test_line is None:
            errors = [*rules.parse_line(gold_line).errors, _describe_surplus_lines("gold")]
            is_aborted = report_errors(line_number, errors)
            break
        result = rules.score_sentence(gold_line, test_line)
        is_aborted = report_errors(line_number, result.errors)
        if is_aborted:
            break
        cells.extend(result.get_row())

    @cache
    def load_line_pairs() -> list[tuple[bytes, bytes]]:
        return list(zip(iterate_lines(gold), iterate_lines(test), strict=False))

    def build_evidence(row: int) -> Evidence:
        return rules.score_sentence(*load_line_pairs()[row]).build_evidence()

    columns = dict(zip(COLUMNS, np.asarray(cells).reshape(-1, len(COLUMNS)).T, strict=True))
    return ScoreTable(columns, columns["status"] == VALID, build_evidence, messages, is_aborted)


def iterate_lines(source: Source) -> Iterator[bytes]:
    """Yield the lines of `source` as evalb reads them: undecoded, and ending at LF alone."""
    with open_source(source) as stream:
        yield from stream


def _describe_surplus_lines(side: str) -> str:
    return f"Number of lines unmatch (too many lines in {side} file)"
