"""The reader of the input: one tokenized sentence per line, or trees."""

from collections.abc import Callable, Iterator

import numpy as np

from scoring.errors import Refused, describe_word_difference, format_count
from scoring.files import Source
from scoring.parsing import limits
from scoring.parsing.dialects import starts_with_tree
from scoring.parsing.markup import clear_input_comments, clear_input_metadata
from scoring.parsing.readers import parse_well_formed_trees
from scoring.parsing.scanner import LIMIT_ERRORS, ErrorCode
from scoring.parsing.tree_file import TreeFile, read_head
from scoring.parsing.trees import TreeBlock, Trees, iterate_block_rows
from scoring.parsing.vocabulary import Vocabulary
from scoring.text.ranges import Array
from scoring.text.splitting import Delimiter, FieldTable, split_fields

_GOLD_HINT = "The input must be gold's words without traces, one sentence per line."


def apply_to_input[Result](
    source: Source, vocabulary: Vocabulary, validate: Callable[[Trees], Result], get_tree_count: Callable[[], int]
) -> Result:
    """Return `validate` of the first reading of the input `source` that it does not reject.

    A line such as "# 5" or "<URL>" may be a sentence or markup, and only a file of trees can tell. If all readings are
    rejected, raise the error of the one whose number of sentences is closest to `get_tree_count()`.
    """
    if starts_with_tree(read_head(source)):
        return validate(parse_well_formed_trees(TreeFile(source), vocabulary))
    errors = []
    for table, lines in _iterate_readings(source):
        try:
            return validate(_build_sentences(source, table, lines, vocabulary))
        except Refused as error:
            errors.append((len(lines), error))
    tree_count = get_tree_count() if len(errors) > 1 else 0
    _, closest_error = min(errors, key=lambda candidate: abs(candidate[0] - tree_count))
    raise closest_error


def validate_input(source: Source, gold: Trees) -> None:
    """Reject an input that is not exactly gold's words, since messages about one must hold for the other."""
    apply_to_input(source, gold.vocabulary, lambda input: _validate_same_words(source, input, gold), gold.__len__)


def _validate_same_words(source: Source, sentences: Trees, gold: Trees) -> None:
    for rows in iterate_block_rows(min(len(sentences), len(gold))):
        found = sentences.unpack_words(rows)
        expected = gold.unpack_words(rows)
        if np.array_equal(found.values, expected.values) and np.array_equal(found.offsets, expected.offsets):
            continue
        row = next(row for row in range(rows.start, rows.stop) if sentences.get_words(row) != gold.get_words(row))
        difference = describe_word_difference(sentences.get_words(row), gold.get_words(row), other="gold")
        problem = f"this sentence differs from the tree on line {gold.line_numbers[row]} of gold: {difference}."
        raise source.refuse(f"{problem} {_GOLD_HINT}", int(sentences.line_numbers[row]))
    if sentences.required_count != gold.required_count:
        problem = f"has {format_count(sentences.required_count, 'sentence')}, but gold has {gold.required_count:,}."
        raise source.refuse(f"{problem} {_GOLD_HINT}")


def _iterate_readings(source: Source) -> Iterator[tuple[FieldTable, Array]]:
    """Yield each distinct reading as its words and the lines that are sentences, the literal one first."""
    text = source.to_utf8().replace(b"\f", b" ").replace(b"\v", b" ")
    table = split_fields(text, Delimiter.WHITESPACE, source.name, limits.MAX_LINES)
    # A blank line is a sentence that has only traces in gold.
    yield table, np.arange(len(table))
    has_inner_blank_lines = not np.trim_zeros(table.widths, "b").all()
    if has_inner_blank_lines:
        yield table, np.flatnonzero(table.widths)
    for clear_markup in (clear_input_metadata, clear_input_comments):
        cleared_text = clear_markup(text)
        if cleared_text != text:
            text = cleared_text
            table = split_fields(text, Delimiter.WHITESPACE, source.name, limits.MAX_LINES)
            yield table, np.flatnonzero(table.widths)


def _build_sentences(source: Source, table: FieldTable, lines: Array, base_vocabulary: Vocabulary) -> Trees:
    """Return the sentences on `lines` of `table`. The other lines are blank."""
    if not len(lines):
        raise source.refuse("there is no sentence in this file. Write one tokenized sentence per line.")
    _validate_words(source, table)
    vocabulary = base_vocabulary.copy()
    raw_ids = vocabulary.words.add_symbols(table.fields)
    if len(vocabulary.words) - len(base_vocabulary.words) > limits.MAX_SYMBOLS:
        raise source.refuse(f"has more than the limit of {limits.MAX_SYMBOLS:,} different words.")
    words = vocabulary.words.normalized_ids[raw_ids]
    word_offsets = np.append(table.offsets[lines], len(words))
    blocks = []
    for rows in iterate_block_rows(len(lines)):
        offsets = word_offsets[rows.start : rows.stop + 1]
        block = TreeBlock(
            words=words[offsets[0] : offsets[-1]],
            tags=np.empty(0, np.int32),
            word_offsets=offsets - offsets[0],
            brackets=np.empty((0, 3), np.int32),
            bracket_offsets=np.zeros_like(offsets),
        )
        blocks.append(block.pack_arrays())
    word_counts = table.widths[lines]
    return Trees(vocabulary, blocks, lines + 1, word_counts, word_counts, np.zeros(len(lines), np.uint8))


def _validate_words(source: Source, table: FieldTable) -> None:
    text = table.fields.data
    parenthesis_offsets = [text.index(parenthesis) for parenthesis in b"()" if parenthesis in text]
    if parenthesis_offsets:
        line_number = text.count(b"\n", 0, min(parenthesis_offsets)) + 1
        raise source.refuse("a word holds a parenthesis, which no tree can. Write -LRB- or -RRB-.", line_number)
    long_lines = np.flatnonzero(table.widths > limits.MAX_WORDS)
    if long_lines.size:
        raise source.refuse(LIMIT_ERRORS[ErrorCode.TOO_MANY_WORDS], int(long_lines[0]) + 1)
    long_words = np.flatnonzero(table.fields.sizes > limits.MAX_SYMBOL_BYTES)
    if long_words.size:
        raise source.refuse(LIMIT_ERRORS[ErrorCode.SYMBOL_TOO_LONG], table.fields.get_line_number(long_words[0]))
