"""Why a file's lines spell no listed word: the usual conventions, each tested by undoing it."""

import numpy as np

from scoring.errors import quote_text
from scoring.segmentation.word_list import WordList
from scoring.text.diagnostics import (
    COMMON_CONVENTIONS,
    MAX_TEXT_CHARACTERS,
    MIN_SHARE,
    Convention,
    describe_convention,
    find_repair,
    sample_rows,
)
from scoring.text.ranges import Array, ByteRanges

SPELLING_HINT = "Write only the word, as the list spells it, with a space at each boundary."
# Of conventions that explain equally many lines, the first is named.
CONVENTIONS = (
    Convention("the counts are left in", r"^\s*\d+\s| \d+\s*$"),
    Convention("the lines have further columns after a TAB", r"\t.*"),
    Convention("the lines have a count or a word before a TAB", r"^.*\t"),
    *COMMON_CONVENTIONS,
    Convention("boundaries are marked by another kind of space", r"[\s\u200b]"),
    Convention("the lines hold marks that the words lack", r'[-+|/·_=*~:;,."@#]'),
    Convention("the counts are left in, with + between morphs", r"^\s*\d+\s|\+"),
    Convention("the counts are left in, and morphs carry categories such as /STM", r"^\s*\d+\s|/[A-Z]+|\+"),
    Convention("morphs carry categories such as /STM, with + between them", r"/[A-Z]+|\+"),
    Convention("the word stands before its segmentation", r"^\s*[^\s,;]+[\s,;]"),
    Convention("the lines hold several segmentations", ", .*"),
    Convention("letter case differs from the list's", ".+", lambda match: match[0].lower()),
)
LOWER_CASE = Convention("the words are in lower case, unlike the list's", "^")


def describe_likely_cause(lines: ByteRanges, unlisted_rows: Array, missing_words: ByteRanges) -> str:
    """Name the convention by which `unlisted_rows` of `lines` spell a good share of `missing_words`, if any."""
    if not len(unlisted_rows):
        return ""
    rows = unlisted_rows[sample_rows(len(unlisted_rows))]
    texts = [text[:MAX_TEXT_CHARACTERS] for text in lines[rows].to_list()]
    lowered_words = ByteRanges.from_strings(map(str.lower, missing_words.to_list()))
    repairs = [
        _find_spelling_repair(texts, missing_words, CONVENTIONS),
        _find_spelling_repair(texts, lowered_words, (LOWER_CASE,)),
    ]
    best = max(filter(None, repairs), key=lambda repair: len(repair[1]), default=None)
    if best is None:
        return ""
    convention, indices = best
    explained_count = len(indices) * len(unlisted_rows) / len(rows)
    if explained_count < MIN_SHARE * len(missing_words):
        return ""
    example = f"line {rows[indices[0]] + 1} is {quote_text(texts[indices[0]])}"
    return f"In this file {convention.description}: {example}. {SPELLING_HINT}"


def describe_gold_convention(word: str, segmentations: str) -> str:
    """Name the convention by which the first of a gold line's `segmentations` would spell `word`, if any."""
    text = segmentations[:MAX_TEXT_CHARACTERS].partition(", ")[0]
    repair = _find_spelling_repair([text], ByteRanges.from_strings([word]), CONVENTIONS)
    if repair is None or repair[0].undo(text) == text:
        return describe_convention([segmentations])
    return f"In this file {repair[0].description}."


def _find_spelling_repair(
    texts: list[str], words: ByteRanges, conventions: tuple[Convention, ...]
) -> tuple[Convention, Array] | None:
    word_list = WordList(words)

    def spells_word(repaired_texts: list[str]) -> Array:
        return np.greater_equal(word_list.find(ByteRanges.from_strings(repaired_texts)), 0)

    return find_repair(texts, spells_word, conventions)
