"""Pairing the sentences and tokens of a tagged file with those of the input."""

import numpy as np

from scoring.chunking.readers.column_diagnostics import describe_token_numbers
from scoring.chunking.readers.columns import LAYOUT_HINT, ColumnFile, TokenSequence
from scoring.chunking.readers.inputs import Input, TokenInput
from scoring.errors import format_count
from scoring.text.alignment import Alignment
from scoring.text.diagnostics import SAMPLE_LINES, describe_convention
from scoring.text.ranges import Array


def align_tokens(file: ColumnFile, input: Input, max_differing: float, is_gold: bool) -> tuple[Array, list[str]]:
    """Return which sentences of `file` can be scored, and warnings. Reject a file that has other sentences."""
    tokens = file.tokens
    assert tokens is not None
    if isinstance(input, TokenInput) and input.sequence is file:
        return np.ones(len(file), bool), []

    def get_found_words(row: int) -> list[str]:
        return tokens[file.get_token_rows(row)].to_list()

    differing_counts, token_counts, is_alignable = input.compare_tokens(tokens, file.sentence_offsets)
    if len(file) == len(input) and not differing_counts.any():
        return is_alignable, []
    alignment = Alignment(
        source=file.source,
        found_count=len(file),
        expected_sizes=np.pad(token_counts, (0, len(input) - len(token_counts))),
        differing_counts=differing_counts,
        get_found_words=get_found_words,
        get_expected_words=input.get_words,
        get_line_number=file.get_sentence_line_number,
        word_noun="token",
    )
    alignment.validate_item_count("Keep the input's order, with a blank line after each sentence.")

    sampled_rows = np.flatnonzero(differing_counts)[:20].tolist()
    found_words = [word for row in sampled_rows for word in get_found_words(row)[:SAMPLE_LINES]]
    expected_words = [word for row in sampled_rows for word in input.get_words(row)[:SAMPLE_LINES]]
    cause = describe_token_numbers(file) or describe_convention(found_words, expected_words)
    alignment.validate_words(max_differing, f"{cause} Keep the input's order, and copy its tokens unchanged.".lstrip())

    row = alignment.find_first_divergence()
    sentences = [
        f"{differing_counts.sum():,} of {token_counts.sum():,} tokens differ from the input's.",
        f"From line {file.get_sentence_line_number(row)}, {alignment.describe_difference(row)}.",
        cause,
        "The sentences seem to be misaligned from there." if alignment.misaligned_row is not None else "",
        "Tokens are paired by position.",
    ]
    warnings = [" ".join(filter(None, sentences))]
    unalignable_rows = np.flatnonzero(~is_alignable)
    if len(unalignable_rows):
        if is_gold:
            row = int(unalignable_rows[0])
            message = f"this sentence's tokens do not fit the input's: {alignment.describe_difference(row)}."
            raise file.build_sentence_error(message, row)
        count = format_count(len(unalignable_rows), "sentence")
        locations = file.format_locations(file.sentence_offsets[unalignable_rows])
        warnings.append(f"Another length than the input's in {count} ({locations}). Each counts as having no chunks.")
    return is_alignable, warnings


def align_tags(sequence: TokenSequence, input: Input) -> None:
    """Reject tags without tokens unless every sentence has the input's length, as nothing else shows a misalignment."""
    if not isinstance(input, TokenInput):
        message = f"has tags but no tokens, and the input has texts, which are not tokenized. {LAYOUT_HINT}"
        raise sequence.build_sentence_error(message, 0)
    shared_count = min(len(sequence), len(input))
    found_lengths = sequence.sentence_lengths[:shared_count]
    expected_lengths = input.sequence.sentence_lengths[:shared_count]
    hint = "Tags without tokens are paired by position, so give one for each token of each sentence."
    if (found_lengths != expected_lengths).any():
        row = int(np.argmax(found_lengths != expected_lengths))
        found = format_count(found_lengths[row], "tag")
        expected = format_count(expected_lengths[row], "token")
        raise sequence.build_sentence_error(f"has {found}, where sentence {row + 1:,} has {expected}. {hint}", row)
    if len(sequence) != len(input):
        message = f"has {format_count(len(sequence), 'sentence')}, but the input has {len(input):,}. {hint}"
        raise sequence.build_sentence_error(message, min(shared_count, len(sequence) - 1))
