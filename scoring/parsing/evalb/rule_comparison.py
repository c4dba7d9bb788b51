"""The line that gives a pair of files' scores under both sets of rules, and says why they differ."""

import re
import sys
from dataclasses import replace

import numpy as np

from scoring.errors import Refused, format_count
from scoring.files import Source
from scoring.parsing.evalb.goldboard_rules import score_as_goldboard
from scoring.parsing.evalb.original_run import iterate_lines, score_as_original
from scoring.parsing.evalb.parameters import WRAPPER_LABELS, Parameters
from scoring.parsing.evalb.score_table import COUNT_COLUMNS, ERROR, SKIP, ScoreTable
from scoring.parsing.tree_file import TreeFile
from scoring.parsing.trees import parse_trees
from scoring.parsing.vocabulary import Vocabulary

_OUTER_LABEL = re.compile(rb"\s*+\(([^\s()=-]*+)[^\s()]*+\s*+\(")


def compare_rules(gold: Source, test: Source, parameters: Parameters) -> str | None:
    """Return one line with both scores and the reasons, or None if both sets of rules give the same totals."""
    original = score_as_original(gold, test, parameters)
    try:
        goldboard = score_as_goldboard(gold, test, parameters)
    except Refused as error:
        return f"Goldboard's rules give no score, evalb's (--original) {_format_score(original)}: {error}"
    if not original.is_aborted and _sum_columns(goldboard) == _sum_columns(original):
        return None

    multiline_source = next((source for source in (gold, test) if _has_multiline_tree(source, parameters)), None)
    if multiline_source is not None:
        reasons = [f"evalb needs one tree per line, and {multiline_source.name} spreads trees over several"]
    elif not original.is_aborted:
        reasons = _list_reasons(gold, test, parameters, goldboard, original)
    else:
        abort_line_number = len(original) + 1
        original = score_as_original(gold, test, replace(parameters, max_errors=sys.maxsize))
        if original.is_aborted:
            reasons = [f"evalb gives up on line {len(original) + 1:,}, which it cannot read"]
        else:
            reasons = _list_reasons(gold, test, parameters, goldboard, original)
            min_limit = max(len(original.messages) - 1, 0)
            reasons.append(
                f"evalb gives up on line {abort_line_number:,}, unless its last flag is -e {min_limit} or more"
            )
    scores = f"Goldboard's rules give {_format_score(goldboard)}, evalb's (--original) {_format_score(original)}"
    return f"{scores}: {'; '.join(reasons)}."


def _list_reasons(
    gold: Source, test: Source, parameters: Parameters, goldboard: ScoreTable, original: ScoreTable
) -> list[str]:
    reasons = []
    statuses = original.columns["status"]
    if skip_count := int(np.count_nonzero(statuses == SKIP)):
        reasons.append(f"evalb leaves out {format_count(skip_count, 'sentence')} with no parse")
    if error_count := int(np.count_nonzero(statuses == ERROR)):
        sentences = format_count(error_count, "sentence")
        reasons.append(f"evalb leaves out {sentences} whose kept words or brackets it rejects")
    if _has_counted_wrapper(gold, parameters) or _has_counted_wrapper(test, parameters):
        reasons.append("evalb counts the outer wrapper as a bracket")
    if len(original) != len(goldboard):
        lines = format_count(len(original), "line")
        reasons.append(f"evalb reads {lines} for {format_count(len(goldboard), 'sentence')}")
    elif (original.is_included & (original.columns["words"] != goldboard.columns["words"])).any():
        reasons.append("evalb keeps other words than gold's tags do, as when it repairs a quote")
    return reasons or ["evalb deletes words by each file's own tags, counts wrappers and compares bytes"]


def _has_counted_wrapper(source: Source, parameters: Parameters) -> bool:
    counted_wrappers = {"", *WRAPPER_LABELS} - parameters.get_deleted_bracket_labels()
    matches = filter(None, map(_OUTER_LABEL.match, iterate_lines(source)))
    return any(match[1].decode() in counted_wrappers for match in matches)


def _has_multiline_tree(source: Source, parameters: Parameters) -> bool:
    """Return whether `source` has a well-formed tree that does not end on its first line."""
    file = TreeFile(source)
    starts = file.guess_layout()
    trees = parse_trees(file, starts, Vocabulary.create(parameters))
    is_left_open = file.index.depths[starts + 1] > file.index.depths[starts]
    return bool((is_left_open & (trees.errors == 0)).any())


def _format_score(table: ScoreTable) -> str:
    if table.is_aborted:
        return "no score"
    bracket_count = table.sum_column("gold") + table.sum_column("predicted")
    f_measure = 2 * table.sum_column("matched") / max(bracket_count, 1)
    return f"F {100 * f_measure:.2f}"


def _sum_columns(table: ScoreTable) -> list[int]:
    return [int(table.is_included.sum()), *map(table.sum_column, COUNT_COLUMNS)]
