"""Lists of tags in memory, as seqeval takes them."""

import pickle

import numpy as np
import pytest

import scoring
from scoring import Refused
from tests.scoring.chunking_samples import COUNTS, GOLD, SYSTEM, assert_perfect, build_source

GOLD_TAGS = [["B-PER", "I-PER", "O", "B-LOC"], ["O", "B-TAG"], ["B-PER", "O"]]
SYSTEM_TAGS = [["B-PER", "O", "O", "B-LOC"], ["O", "B-TAG"], ["B-ORG", "O"]]


@pytest.mark.parametrize("gold", [GOLD_TAGS, build_source(GOLD), GOLD.splitlines()])
@pytest.mark.parametrize(
    "system", [SYSTEM_TAGS, tuple(map(tuple, SYSTEM_TAGS)), list(map(np.array, SYSTEM_TAGS)), build_source(SYSTEM)]
)
def test_lists_and_files_mix_freely(gold, system):
    report = scoring.prepare("chunking", gold).score(system)
    assert report.counts == COUNTS
    assert report.warnings == []


def test_a_two_dimensional_array_is_a_list_of_sentences():
    tags = np.array([["B-PER", "O"], ["O", "B-LOC"]])
    assert_perfect(scoring.prepare("chunking", tags).score(tags), 2)


def test_an_empty_sentence_is_an_item():
    tags = [[], ["B-PER"], [], ["B-Work of Art"], []]
    report = scoring.prepare("chunking", tags).score(tags)
    assert_perfect(report, 2)
    assert report.items["gold"].tolist() == [0, 1, 0, 1, 0]


def test_the_input_may_be_lists_of_tokens():
    report = scoring.prepare("chunking", [["B-PER", "O"], []], input=[["Ann", "left"], []]).score([["O", "O"], []])
    assert report.gold.keys == ["Ann left", ""]
    assert report.tally.evidence(0)["gold"][0]["text"] == "Ann"


def test_a_report_on_lists_can_be_pickled_and_compared():
    gold = scoring.prepare("chunking", GOLD_TAGS)
    report = pickle.loads(pickle.dumps(gold.score(SYSTEM_TAGS)))
    assert report.counts == COUNTS
    assert report.breakdowns()[0].groups["LOC"].metrics["f_measure"] == 1
    assert report.signature == gold.signature != scoring.prepare("chunking", SYSTEM_TAGS).signature


def test_ill_formed_tags_are_located_by_sentence():
    report = scoring.prepare("chunking", [["O"], ["B-PER"]], scheme="IOB2").score([["O"], ["I-PER"]])
    assert report.warnings == ["1 ill-formed tag (sentence 2). Such tags are read by conlleval's rule."]


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ([["O"], ["O", "PER"]], "system, sentence 2, tag 2: 'PER' is not a tag"),
        ([["O"], ["O", ""]], "system, sentence 2, tag 2: the tag is missing"),
        ([["O"], ["O", -100]], "system, sentence 2, tag 2: '-100' is not a string"),
        ([["O"], ["O\nO", "O"]], "system, sentence 2, tag 1: .* is not a string"),
        ([["O"], ["O", "\ud800"]], "system, sentence 2, tag 2: .* is not a string"),
        ([["O"], "OO"], "system, sentence 2: has the type str"),
        ([["O"], None], "system, sentence 2: has the type NoneType"),
        ([["O"], ["O"]], "system, sentence 2: has 1 tag, where sentence 2 has 2 tokens"),
        ([["O"]], "has 1 sentence, but the input has 2"),
    ],
)
def test_invalid_lists_are_rejected_with_their_location(system, message):
    with pytest.raises(Refused, match=message):
        scoring.prepare("chunking", [["O"], ["O", "B-PER"]]).score(system)
