"""The text layer's alignment check and format diagnostics."""

import numpy as np
import pytest

from scoring import Refused, Source
from scoring.text import diagnostics
from scoring.text.alignment import Alignment, count_differing_words, describe_text_difference, find_first_difference
from scoring.text.splitting import Delimiter, split_fields

SENTENCES = [f"word{number} follows{number}" for number in range(10)]


def align_sentences(sentences):
    """Return the alignment of a file in which each sentence takes three lines."""
    found = [sentence.split() for sentence in sentences]
    expected = [sentence.split() for sentence in SENTENCES]
    return Alignment(
        Source("system", b""),
        found_count=len(found),
        expected_sizes=np.array([len(words) for words in expected]),
        differing_counts=np.array(list(map(count_differing_words, found, expected, strict=False))),
        get_found_words=found.__getitem__,
        get_expected_words=expected.__getitem__,
        get_line_number=lambda row: 3 * row + 1,
    )


def test_a_dropped_item_is_found_after_earlier_respelt_ones():
    alignment = align_sentences(["a b", "c d", "e f", *SENTENCES[3:5], *SENTENCES[6:]])
    with pytest.raises(Refused, match=r"line 16: the file has 9 sentences.*in sentence 6, the file has 'word6"):
        alignment.validate_item_count("Keep the order.")


def test_the_limit_on_differing_words_is_inclusive():
    alignment = align_sentences([*SENTENCES[:9], "word9 other"])
    alignment.validate_words(0.05, "")
    assert "On line 28, in sentence 10, after word 1" in alignment.get_warnings("")[0]
    with pytest.raises(Refused, match="1 of 20 words differ"):
        alignment.validate_words(0.049, "")


@pytest.mark.parametrize(
    ("found", "expected", "offset", "description"),
    [
        ("a語", "a誤", 1, "the file has '語' where the input has '誤'"),
        ("ab", "abc", 2, "the file has nothing where the input has 'c'"),
    ],
)
def test_texts_differ_from_the_start_of_a_character(found, expected, offset, description):
    assert find_first_difference(found.encode(), found.encode()) is None
    assert find_first_difference(found.encode(), expected.encode()) == offset
    assert describe_text_difference(found.encode(), expected.encode(), offset) == description


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
        ('<?xml version="1.0"?>', "XML"),
        ('[{"id": 1}]', "JSON"),
        ("# text = a\n1\ta" + "\t_" * 8 + "\n", "CoNLL-U"),
        ("(S (NP (NN a)))\n", "trees"),
        ("a;b c\nd;e\n", "';' separates"),
    ],
)
def test_a_well_known_format_is_named(text, name):
    assert name in diagnostics.describe_file_format(text.encode())


def test_prose_is_no_known_format():
    assert diagnostics.describe_file_format(b"Well, it rains.\nIt does, too.\n") == ""


@pytest.mark.parametrize(
    ("label", "cause"),
    [("np", "letter case"), (" NP", "a space at the edge"), ("NP^S", "parent annotation"), ("X", "never occur")],
)
def test_labels_that_match_nothing_are_explained(label, cause):
    assert cause in diagnostics.describe_unmatched_labels({label: 3, "VP": 2}, {"NP", "VP"})


def test_a_rare_wrong_label_is_an_ordinary_error():
    assert diagnostics.describe_unmatched_labels({"X": 1, "VP": 2}, {"NP", "VP"}) == ""


def test_a_mark_that_the_input_has_too_is_no_convention():
    assert "'+' stands between" in diagnostics.describe_convention(["a+b"], ["ab"])
    assert diagnostics.describe_convention(["a+b"], ["a+b"]) == ""


def test_an_unscored_column_that_looks_like_the_answer_is_found():
    table = split_fields(b"a NN B-PER O\nb VB O O\n", Delimiter.WHITESPACE)
    columns = diagnostics.find_answer_columns(table, np.arange(2), [1, 2], lambda fields: "B-PER" in fields)
    assert columns == [2]
