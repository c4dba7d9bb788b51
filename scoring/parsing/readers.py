"""The readers of gold and of a system's trees. Only `read_gold` sees anything secret."""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from scoring.errors import Refused
from scoring.files import Source
from scoring.parsing import layouts
from scoring.parsing.diagnostics import describe_tree_format
from scoring.parsing.evalb.parameters import Parameters
from scoring.parsing.scanner import LIMIT_ERRORS, OPEN, SYNTAX_ERRORS, ErrorCode
from scoring.parsing.tree_file import TreeFile
from scoring.parsing.trees import Trees, parse_trees
from scoring.parsing.vocabulary import Vocabulary
from scoring.parsing.word_comparison import WordComparison
from scoring.text.ranges import Array

_TREE_HINT = "Write bracketed trees, such as (S (NP (NNS dogs)) (VP (VBP bark)))."
_COUNT_HINT = "Give one tree for each sentence, in order. For no parse, leave a blank line or write ()."
_WORDS_HINT = "Parse the input as it is tokenized, and give one tree for each sentence, in order."


class SystemTrees(NamedTuple):
    comparison: WordComparison
    warnings: list[str]


def read_gold(source: Source, parameters: Parameters) -> Trees:
    file = TreeFile(source)
    return parse_well_formed_trees(file, Vocabulary.create(parameters, file.head))


def parse_well_formed_trees(file: TreeFile, vocabulary: Vocabulary) -> Trees:
    """Return the trees of `file`, or reject it at the first malformed one."""
    trees = parse_trees(file, file.guess_layout(), vocabulary)
    if not len(trees):
        raise _build_error(file, "there is no tree in this file.", _TREE_HINT)
    _validate_limits(file, trees)
    if trees.errors.any():
        row = np.flatnonzero(trees.errors)[0]
        problem = f"the tree that starts here is malformed: {SYNTAX_ERRORS[trees.errors[row]]}."
        raise _build_error(file, problem, "Correct it.", int(trees.line_numbers[row]))
    return trees


def read_system(source: Source, sentences: Trees, max_differing: float) -> SystemTrees:
    """Return a tree, perhaps missing or malformed, for each of `sentences`. Only their words are used."""
    file = TreeFile(source)
    comparisons = _compare_fitting_layouts(file, sentences)
    comparison = max(comparisons, key=lambda candidate: np.count_nonzero(candidate.has_same_words), default=None)
    if comparison is None:
        _reject_sentence_count(file, sentences)
    _validate_limits(file, comparison.trees)
    if sentences.required_count:
        _validate_any_tree(file, comparison.trees)
    alignment = comparison.build_alignment(source, sentences.required_count)
    if comparison.differing_counts.any():
        hints = [describe_tree_format(file.head), comparison.describe_letter_case(), _WORDS_HINT]
        alignment.validate_words(max_differing, " ".join(filter(None, hints)))
    return SystemTrees(comparison, comparison.get_warnings(alignment))


def _compare_fitting_layouts(file: TreeFile, sentences: Trees) -> Iterator[WordComparison]:
    """Yield a comparison for each distinct layout that has the required sentences, and after them nothing to score."""
    required_count = sentences.required_count
    content_lines = file.index.content_lines
    last_content_line = content_lines[-1] if content_lines.size else -1
    tried_layouts: list[Array] = []
    for all_starts in file.iterate_layouts():
        content_count = int(np.searchsorted(all_starts, last_content_line, "right"))
        starts = all_starts[: max(content_count, required_count)]
        if len(starts) < required_count or any(np.array_equal(starts, tried) for tried in tried_layouts):
            continue
        tried_layouts.append(starts)
        # The last sentence alone rules out most wrong layouts.
        if len(starts) > required_count:
            last_tree = parse_trees(file, starts, sentences.vocabulary, slice(-1, None))
            if _has_content(last_tree, 0):
                continue
        trees = parse_trees(file, starts, sentences.vocabulary)
        if not _has_content(trees, required_count):
            yield WordComparison(sentences, trees)


def _has_content(trees: Trees, first_row: int) -> bool:
    """Return whether any sentence from `first_row` on has a word or is malformed."""
    return bool(trees.word_counts[first_row:].any() or trees.errors[first_row:].any())


def _validate_limits(file: TreeFile, trees: Trees) -> None:
    rows = np.flatnonzero(trees.errors >= min(LIMIT_ERRORS))
    if rows.size:
        raise file.source.refuse(LIMIT_ERRORS[trees.errors[rows[0]]], int(trees.line_numbers[rows[0]]))


def _validate_any_tree(file: TreeFile, trees: Trees) -> None:
    """Reject a file in which every tree is missing or malformed, with the first cause."""
    if trees.word_counts.any():
        return
    malformed_rows = np.flatnonzero(trees.errors)
    if not malformed_rows.size:
        raise _build_error(file, "there is no tree in this file: every parse is missing or empty.", _TREE_HINT)
    row = malformed_rows[0]
    problem = f"there is no usable tree in this file: {SYNTAX_ERRORS[trees.errors[row]]}."
    if trees.errors[row] == ErrorCode.TEXT_OUTSIDE and OPEN not in file.head:
        problem = "there is no tree in this file."
    raise _build_error(file, problem, _TREE_HINT, int(trees.line_numbers[row]))


def _reject_sentence_count(file: TreeFile, sentences: Trees) -> NoReturn:
    """Reject a file for which no layout gives the required sentences, at the first divergence."""
    required_count = sentences.required_count
    starts = file.guess_layout()
    # Blank lines are missing parses if trees take one line each and most of them have no blank line in between.
    is_one_per_line = len(starts) == len(file.index.content_lines)
    if len(starts) and is_one_per_line:
        lines = layouts.split_by_line(file.index)
        rows = np.searchsorted(lines, starts)
        if 2 * np.count_nonzero(np.diff(rows) > 1) < len(starts):
            starts = lines[: max(rows[-1] + 1, required_count)]
    trees = parse_trees(file, starts, sentences.vocabulary, slice(required_count + 1))
    _validate_limits(file, trees)
    if required_count:
        _validate_any_tree(file, trees)
    hint = " ".join(filter(None, [describe_tree_format(file.head), _COUNT_HINT]))
    WordComparison(sentences, trees).build_alignment(file.source, len(starts)).validate_item_count(hint)
    raise AssertionError("A layout with the required number of sentences was not tried.")


def _build_error(file: TreeFile, problem: str, hint: str, line_number: int | None = None) -> Refused:
    """Return an error that names the file's format, if it is known, between `problem` and `hint`."""
    format_description = describe_tree_format(file.head)
    return file.source.refuse(" ".join(filter(None, [problem, format_description, hint])), line_number)
