"""Reading JSON Lines: invalid records, and offsets or types that follow another convention."""

import json

import pytest

from scoring import Refused
from scoring.chunking.readers import annotations
from tests.scoring.chunking_samples import (
    GOLD_RECORDS,
    RANKED_RECORDS,
    assert_perfect,
    assert_rejected,
    score_and_check,
)

TEXT = "Café 🙂 hired Olaf Berg in Bergen yesterday evening"
GOLD = [{"text": TEXT, "chunks": [[13, 22, "PER"], [26, 32, "LOC"]]}]


def build_system(*spans):
    return [
        {"chunks": [[start, end, type_name] for (start, end), type_name in zip(spans, ["PER", "LOC"], strict=True)]}
    ]


@pytest.mark.parametrize(
    ("second_line", "expected_text"),
    [
        ('{"chunks": [[2, 7, "LOC"]]}', "within the text's 6 characters"),
        ('{"chunks": [[3, 2, "LOC"]]}', "start before the end"),
        ('{"chunks": [[-1, 2, "LOC"]]}', "within the text"),
        (json.dumps({"nbest": [{"chunks": []}, {"chunks": [[0, 10**30, "LOC"]]}]}), "within the text"),
        ('{"confidence": [[2, 6, "LOC", 1], [2, 7, "LOC", 0]]}', "the chunk \"[2, 7, 'LOC', 0.0]\""),
        ('{"chunks": [[true, 2, "LOC"]]}', '"chunks" should be a list of'),
        ('{"confidence": [[2, 6, "LOC", NaN]]}', "finite scores"),
        ('{"confidence": [[2, 6, "LOC", 1e999]]}', "finite scores"),
        ('{"nbest": [[]]}', '"nbest" should be'),
        ('{"id": 3, "chunks": []}', "where the input has '2'"),
        ('{"text": "Oslo", "chunks": []}', 'the "text" is'),
        ('{"chunks": [', "not a JSON object"),
        ("[" * 100_000, "not a JSON object"),
    ],
    ids=lambda text: text[:30],
)
@pytest.mark.parametrize("batch_size", [1, 2])
def test_an_invalid_record_is_rejected_with_its_line(monkeypatch, batch_size, second_line, expected_text):
    monkeypatch.setattr(annotations, "BATCH_RECORDS", batch_size)
    assert_rejected('{"chunks": []}\n' + second_line, GOLD_RECORDS, 2, expected_text)


@pytest.mark.parametrize(
    "system",
    [json.dumps(RANKED_RECORDS), json.dumps(RANKED_RECORDS, indent=1), "# my run\n" + json.dumps(RANKED_RECORDS[0])],
)
def test_json_that_is_not_one_object_per_line_is_rejected_as_such(system):
    with pytest.raises(Refused, match=r"line 1: this is not a JSON object .* one whole object on each line"):
        score_and_check(system, GOLD_RECORDS)


def test_a_text_in_another_unicode_form_is_rejected_for_that_reason():
    with pytest.raises(Refused, match="another Unicode form"):
        score_and_check([{"text": "e\u0301", "chunks": []}], [{"text": "\u00e9", "chunks": []}])


@pytest.mark.parametrize(
    ("spans", "expected_text"),
    [
        ([(13, 21), (26, 31)], "end offsets seem to be inclusive"),
        ([(14, 23), (27, 33)], "UTF-16 units"),
        ([(17, 26), (30, 36)], "UTF-8 bytes"),
        ([(14, 22), (27, 32)], "from 1, with an inclusive end"),
        ([(12, 22), (25, 32)], "include the space before them"),
        ([(3, 5), (6, 7)], "count tokens"),
        ([(15, 20), (28, 29)], "inside words"),
    ],
)
def test_offsets_in_another_convention_get_a_warning_that_names_it(spans, expected_text):
    assert expected_text in score_and_check(build_system(*spans), GOLD).tally.feedback[0]


def test_offsets_from_one_are_named_in_gold_and_in_candidates():
    records = [{"text": "Ann met Bob here", "chunks": [[1, 4, "PER"], [9, 12, "PER"]]}]
    report = score_and_check([{"confidence": [[1, 4, "PER", 0.5]]}], records, rank_by="average_precision")
    assert ["count from 1." in warning for warning in report.warnings] == [True, True]


@pytest.mark.parametrize(
    "gold",
    [
        [{"text": "王小雨在北京", "chunks": [[0, 3, "PER"], [4, 6, "LOC"]]}],
        [{"text": "서울역에 갔다", "chunks": [[0, 3, "LOC"]]}],
        [{"text": "Annas dog met Bob's cat in (Oslo)", "chunks": [[0, 4, "PER"], [14, 17, "PER"], [28, 32, "LOC"]]}],
    ],
)
def test_chunks_that_legitimately_end_inside_words_get_no_warning(gold):
    assert_perfect(score_and_check(gold, gold), len(gold[0]["chunks"]))


def test_a_shift_in_a_script_without_spaces_is_named_only_to_those_who_hold_gold():
    gold = [{"text": "王小雨在北京", "chunks": [[0, 3, "PER"], [4, 6, "LOC"]]}]
    report = score_and_check(build_system((0, 2), (4, 5)), gold)
    assert "2 chunks, not 0, would match gold if 1 is added to each end offset" in report.warnings[0]
    assert report.tally.feedback == []


def test_whitespace_at_the_edge_of_a_type_is_ignored():
    assert_perfect(score_and_check([{"chunks": [[13, 22, " PER"], [26, 32, "LOC\u00a0"]]}], GOLD), 2)


@pytest.mark.parametrize(
    ("type_name", "expected_text"),
    [("per", "letter case"), ("B-PER", "a B- or I- prefix"), ("PER.", "punctuation"), ("ＰＥＲ", "full-width")],
)
def test_types_that_gold_lacks_are_named_only_to_those_who_hold_gold(type_name, expected_text):
    report = score_and_check([{"chunks": [[13, 22, type_name], [26, 32, "LOC"]]}], GOLD)
    assert expected_text in report.warnings[0]
    assert report.tally.feedback == []


@pytest.mark.parametrize("value", [[[0, 4, "ORG"]], [{"start": 0, "end": 4, "label": "ORG"}], ["B-ORG", "O"]])
def test_chunks_under_an_unknown_key_are_named(value):
    expected_text = "The key 'predicted' seems to hold chunks"
    assert expected_text in score_and_check([GOLD[0] | {"predicted": value}], GOLD).tally.feedback[0]
    assert_rejected([{"predicted": value}], GOLD, 1, expected_text)


def test_other_unknown_keys_are_ignored():
    assert_perfect(score_and_check([GOLD[0] | {"tokens": TEXT.split(), "model": "crf", "spans": []}], GOLD), 2)
