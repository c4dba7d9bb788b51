"""The parsing task: its metrics, its options, and the cases in which evalb misleads."""

import json

import pytest

from scoring import Refused, find_task
from tests.scoring.parsing_samples import (
    CAFE,
    CATS,
    DOG,
    WRONG_DOG,
    get_percentage,
    join_lines,
    make_source,
    prepare_gold,
    score_text,
)

MISTAGGED = WRONG_DOG.replace("(. .)", "(NN .)")
QUOTE = "(TOP (S (NP (NNS dogs) ('' ')) (VP (VBP bark))))"
CURLY = QUOTE.replace("')", "’)")
HYPHEN = "(TOP (NP (NN a) (HYPH -) (NN b)))"
PARENTHESES = "(TOP (NP (-LRB- -LRB-) (NN a) (-RRB- -RRB-)))"


def build_flat_tree(word_count):
    return f"(TOP (NP {' '.join(f'(NN w{number})' for number in range(word_count))}))"


def replace_wrapper(wrapper, tree):
    return tree.replace("TOP", wrapper)


# Numbered as in the specification of evalb: gold, system, F.
MISLEADING_CASES = {
    "1 blank line": ([DOG, DOG], [DOG, ""], 66.67),
    "2 respelt word": ([DOG, DOG], [DOG, WRONG_DOG.replace("dog", "Dog")], 66.67),
    "3 full stop tagged as a noun": ([DOG, DOG], [DOG, MISTAGGED], 54.55),
    "5 quote tagged as possessive": ([QUOTE], [QUOTE.replace("''", "POS")], 100),
    "6 curly quote": ([CURLY], [CURLY.replace("''", "POS")], 100),
    "7 hyphen tagged as punctuation": ([HYPHEN], [HYPHEN.replace("HYPH", ":")], 100),
    "8 stray blank line": ([DOG, CATS, CAFE], [DOG, "", CATS, CAFE], 100),
    **{
        f"9 wrapper {wrapper!r} earns nothing": (
            [replace_wrapper(wrapper, DOG)],
            [replace_wrapper(wrapper, WRONG_DOG)],
            0,
        )
        for wrapper in ("ROOT", "S1", "")
    },
    **{
        f"10 wrapper {wrapper!r} costs nothing": ([DOG], [replace_wrapper(wrapper, DOG)], 100)
        for wrapper in ("ROOT", "S1", "VROOT")
    },
    **{
        f"11 unlabelled against {wrapper}": ([replace_wrapper("", DOG)], [replace_wrapper(wrapper, DOG)], 100)
        for wrapper in ("TOP", "ROOT")
    },
    "12 nothing right": ([DOG], [WRONG_DOG], 0),
    "14 many tagging errors": ([DOG] * 13, [MISTAGGED] * 12 + [DOG], 9.09),
    "15 two lines": ([DOG.replace(" (VP", "\n(VP")], [DOG.replace(" (VP", "\n(VP")], 100),
    "15 label alone on a line": ([DOG.replace(" (S", "\n(S")], [DOG.replace(" (S", "\n(S")], 100),
    "16 byte-order mark": ([DOG], ["\ufeff" + DOG], 100),
    "16 stray space": ([DOG], [DOG.replace("dog", "dog ")], 100),
    **{f"17 {size} words": ([build_flat_tree(size)], [build_flat_tree(size)], 100) for size in (201, 250)},
    **{f"18 {size} brackets": (*[["(X " * size + "(NN a)" + ")" * size]] * 2, 100) for size in (201, 250)},
    **{f"19 word of {size} bytes": (*[[DOG.replace("dog", "g" * size)]] * 2, 100) for size in (130, 5503)},
}


@pytest.mark.parametrize("case", MISLEADING_CASES)
def test_cases_that_mislead_evalb_get_their_fair_score(case):
    gold, system, f_measure = MISLEADING_CASES[case]
    assert get_percentage(score_text(join_lines(*gold), join_lines(*system))) == f_measure


def test_a_respelt_word_is_named():  # Case 2
    (warning,) = score_text(join_lines(DOG, DOG), join_lines(DOG, WRONG_DOG.replace("dog", "Dog"))).tally.feedback
    assert "line 2" in warning
    assert "after word 1, the file has 'Dog barks .' where the input has 'dog barks .'" in warning


def test_a_short_file_is_rejected():  # Case 4
    with pytest.raises(Refused, match=r"has 1 sentence, but the input has 3\. It ends here, before 'the dog"):
        score_text(join_lines(DOG, DOG, DOG), join_lines(DOG))


def test_a_word_tagged_as_punctuation_is_only_a_tagging_mistake():  # Case 7
    assert get_percentage(score_text(HYPHEN, HYPHEN.replace("HYPH", ":")), "tagging_accuracy") == 66.67


def test_a_sentence_of_punctuation_is_valid_with_nothing_to_score():  # Case 13
    report = score_text("(TOP (X (. .)))", "(TOP (X (. .)))")
    assert report.counts == {"matched": 0, "predicted": 0, "gold": 0}
    assert (get_percentage(report, "parsed"), get_percentage(report, "complete_match"), report.warnings) == (
        100,
        100,
        [],
    )


@pytest.mark.parametrize("raw", [{"L": "(", "R": ")"}, {"L": "("}, {"R": ")"}])
def test_raw_parentheses_get_a_message_that_names_the_cause(raw):  # Case 20
    system = PARENTHESES
    for side, parenthesis in raw.items():
        system = system.replace(f" -{side}RB-)", f" {parenthesis})")
    (warning,) = score_text(join_lines(DOG, PARENTHESES), join_lines(DOG, system)).warnings
    assert "must be written -LRB- or -RRB-" in warning


def test_every_metric_of_the_documented_example():
    report = score_text(join_lines(DOG, DOG, DOG), join_lines(DOG, WRONG_DOG.replace("NN", "VB"), ""))
    assert report.counts == {"matched": 3, "predicted": 5, "gold": 9}
    assert {name: get_percentage(report, name) for name in report.metrics if not name.startswith("short_")} == {
        "f_measure": 42.86,
        "precision": 60,
        "recall": 33.33,
        "complete_match": 33.33,
        "average_crossing": 50,
        "no_crossing": 33.33,
        "two_or_fewer_crossing": 66.67,
        "tagging_accuracy": 55.56,
        "parsed": 66.67,
    }


def test_average_crossing_is_undefined_with_no_parse():
    report = prepare_gold(join_lines(DOG, CATS)).score_missing()
    assert report.metrics["average_crossing"] is None
    assert (report.counts, report.warnings) == ({"matched": 0, "predicted": 0, "gold": 7}, [])


def test_withholding_a_poor_parse_can_raise_f_but_never_recall():
    complete = score_text(join_lines(DOG, DOG, DOG), join_lines(DOG, WRONG_DOG.replace("NN", "VB"), ""))
    withheld = score_text(join_lines(DOG, DOG, DOG), join_lines(DOG, "", ""))
    assert (get_percentage(complete), get_percentage(withheld)) == (42.86, 50.00)
    assert get_percentage(complete, "recall") == get_percentage(withheld, "recall") == 33.33
    assert withheld.counts["gold"] == complete.counts["gold"] == 9


def test_length_counts_punctuation_but_not_traces():
    short_tree = build_flat_tree(39).replace("(NP", "(NP (-NONE- *) (, ,)")
    long_tree = build_flat_tree(40).replace("(NP", "(NP (-NONE- *) (, ,)")
    report = score_text(join_lines(short_tree, long_tree), join_lines(short_tree, ""))
    assert report.items["length"].tolist() == [40, 41]
    assert (get_percentage(report, "recall"), get_percentage(report, "short_recall")) == (50, 100)
    assert (
        get_percentage(
            score_text(join_lines(short_tree, long_tree), join_lines(short_tree, ""), cutoff=41), "short_recall"
        )
        == 50
    )


def test_the_track_says_which_sentences_rank():
    task = find_task("parsing")
    assert task.ranking(task.option_type()) == ("f_measure", "precision")
    assert task.ranking(task.option_type(rank_by="short")) == ("short_f_measure", "short_precision")


def test_a_parse_without_punctuation_is_scored():
    gold = "(S (`` ``) (NP (NN a)) (, ,) (VP (VB b)) ('' '') (. .))"
    assert get_percentage(score_text(gold, "(S (NP (NN a)) (VP (VB b)))")) == 100


def test_a_parse_that_omits_a_hard_word_counts_as_no_parse():
    report = score_text(join_lines(DOG, DOG), join_lines(DOG, DOG.replace("(VBZ barks)", "")))
    assert report.counts == {"matched": 3, "predicted": 3, "gold": 6}


def test_a_parameter_file_replaces_collins_parameters():
    params = make_source("# Unlabelled\r\nLABELED 0\r\nCUTOFF_LEN 3\r\nEQ_WORD dog Dog\r\nCOLOUR 1\r\n", "my.prm")
    report = score_text(DOG, WRONG_DOG.replace("dog", "Dog"), params=params)
    assert report.counts == {"matched": 1, "predicted": 2, "gold": 3}
    assert report.items[["words", "short"]].to_numpy().tolist() == [[4, 0]]
    assert report.gold.notes == ["Line 5 of the parameter file is skipped, as in evalb: 'COLOUR 1'."]


@pytest.mark.parametrize(
    ("text", "message"),
    [("LABELED 1\nCUTOFF_LEN many", "line 2: CUTOFF_LEN needs"), ("DELETE_LABEL", "no value"), (DOG, "not an evalb")],
)
def test_an_unusable_parameter_file_is_rejected(text, message):
    with pytest.raises(Refused, match=message):
        prepare_gold(DOG, params=make_source(text, "my.prm"))


def test_evidence_marks_every_bracket():
    report = score_text(
        join_lines(CATS, DOG, DOG), join_lines(CATS, WRONG_DOG.replace("(X (DT the)", "(S (Y (DT the))"), "")
    )
    evidence = json.loads(json.dumps(report.tally.evidence(1)))
    assert (evidence["kind"], evidence["words"]) == ("trees", ["the", "dog", "barks"])
    brackets_by_side = {side: [tuple(bracket.values()) for bracket in evidence[side]] for side in ("gold", "system")}
    assert brackets_by_side == {
        "gold": [("S", 0, 3, "matched"), ("NP", 0, 2, "missed"), ("VP", 2, 3, "missed")],
        "system": [("S", 0, 3, "matched"), ("Y", 0, 1, "extra"), ("X", 1, 3, "crossing")],
    }
    assert (report.tally.evidence(2)["parsed"], report.tally.evidence(2)["system"]) == (False, [])


def test_an_items_key_survives_a_correction_of_its_tree():
    corrected = WRONG_DOG.replace("(. .)", "(-NONE- *) (NN .)")
    assert prepare_gold(DOG).keys == prepare_gold(corrected).keys == ["the dog barks ."]
