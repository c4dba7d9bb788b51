"""The prediction task, and the generator of its files."""

import json

import numpy as np
import pytest

import scoring
from scoring import Refused, Source
from scoring.prediction.generation import generate_track
from scoring.prediction.grammar import read_grammar


def make_source(text, name="file"):
    return Source(name, text.encode())


GRAMMAR = make_source('S: "a" B "d" ; B: "b" [3] | "c" "c" ;')
INPUT = "a b d a c\na c c d a\na b d a b\na c c d a\n"
GOLD = "c\nb\nd\nc\n"
SYSTEM = "c\nb\na\nb\n"


def add_prefixes(answers, delimiter="\t"):
    pairs = zip(INPUT.splitlines(), answers.splitlines(), strict=True)
    return "".join(f"{prefix}{delimiter}{answer}\n" for prefix, answer in pairs)


def prepare_gold(gold=GOLD, input=INPUT, **options):
    return scoring.prepare(
        "prediction", make_source(gold, "gold"), input=input and make_source(input, "input"), **options
    )


def test_the_worked_example_scores_against_its_bound():
    report = prepare_gold(grammar=GRAMMAR).score(make_source(SYSTEM))
    assert report.counts == {"hits": 2, "symbols": 4}
    assert report.metrics == pytest.approx({"accuracy": 0.5, "bound": 0.875, "efficiency": 0.4})
    assert report.warnings == []
    assert prepare_gold(grammar=GRAMMAR, prob_rand=0.6).score(make_source(SYSTEM)).metrics["efficiency"] == 0


def test_only_accuracy_is_public_and_it_needs_no_grammar_or_input():
    gold = prepare_gold(grammar=GRAMMAR)
    assert [metric.name for metric in gold.metrics(gold.options) if not metric.secret] == ["accuracy"]
    assert "grammar:secret" in gold.get_masked_signature(1)
    report = prepare_gold(input=None).score(make_source(SYSTEM))
    assert report.metrics == {"accuracy": 0.5}
    assert [breakdown.title for breakdown in report.breakdowns()] == ["Gold symbol"]


def test_a_share_of_respelt_symbols_just_at_the_limit_is_accepted():
    gold = prepare_gold("b", "a " * 100, max_differing=0.29)
    assert gold.score(make_source("x " * 29 + "a " * 71 + "b")).counts["hits"] == 1
    with pytest.raises(Refused, match="limit of 29%"):
        gold.score(make_source("x " * 30 + "a " * 70 + "b"))


def test_sentence_mode_knows_that_the_sentence_goes_on():
    grammar = make_source('S: "a" | "a" "b" ;')
    for mode, bound in (("stream", 0.5), ("sentence", 1)):
        assert prepare_gold("b", "a", grammar=grammar, mode=mode).score(make_source("b")).metrics["bound"] == bound


@pytest.mark.parametrize(
    "system",
    [
        "\ufeffc\r\nb\r\na\r\nb",
        " c \n\tb\na\t\nb\n\n \n",
        add_prefixes(SYSTEM),
        add_prefixes(SYSTEM).replace("\t", "  "),
    ],
)
def test_a_file_saved_another_way_scores_the_same(system):
    report = prepare_gold().score(make_source(system))
    assert (report.items["hits"].tolist(), report.warnings) == ([1, 1, 0, 0], [])


@pytest.mark.parametrize("system", ["\nb\nd\n\n", "c b\nb\nd\n \n\n", add_prefixes("\nb\nd\n\n")])
def test_a_line_without_one_answer_is_a_miss_with_a_warning(system):
    report = prepare_gold().score(make_source(system))
    assert report.items["hits"].tolist() == [0, 1, 1, 0]
    assert "2 lines (1, 4)" in report.warnings[0]


@pytest.mark.parametrize("system", ["zz\n?\na\nb\n", "c\n\nd\nc\n", add_prefixes(SYSTEM).replace("a b", "A b", 1)])
def test_feedback_depends_on_neither_gold_nor_the_grammar(system):
    expected = list(scoring.check("prediction", make_source(INPUT), make_source(system)))
    for gold in (prepare_gold(grammar=GRAMMAR), prepare_gold("zz\nzz\nzz\nzz\n")):
        assert gold.score(make_source(system)).tally.feedback == expected


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("", "holds no symbols"),
        ("c\nb\na\n", "line 3: the file has 3 lines, but the input has 4"),
        (SYSTEM + "a\n", "line 5: the file has 5 lines"),
        (add_prefixes(SYSTEM).replace("a c c d a\tb\n", "", 1), "line 2: .* The files first differ here"),
        (INPUT, "has no answer after any prefix"),
        ("1 c\n2 b\n3 a\n4 b\n", "line 1: .* the file has '1' where"),
        (add_prefixes(SYSTEM).replace("\n", "\t0.5\n"), "line 1: more than one field follows the prefix"),
        (add_prefixes(SYSTEM, ","), "as in CSV"),
        ("1,c\n2,b\n3,a\n4,b\n", "as in CSV"),
        ("c;0.5\nb;0.5\na;1\nb;1\n", "as in CSV"),
        ('"c"\n"b"\n"a"\n"b"\n', "quotation marks"),
        ("['c']\n['b']\n['a']\n['b']\n", "quotation marks or brackets"),
        ("▁c\n▁b\n▁a\n▁b\n", "tokenizer's marks"),
        ('["c", "b", "a", "b"]', "This is JSON"),
    ],
)
def test_another_file_is_rejected(system, message):
    with pytest.raises(Refused, match=message):
        prepare_gold().score(make_source(system))


@pytest.mark.parametrize(
    ("gold", "input", "message"),
    [
        ("c\nb\n", "a c\n\na\n", "input, line 2: this line is blank"),
        ("\nb\n", "a c\na\n", "gold, line 1: this line has no symbol"),
        ("c\nd\n", "a c\na\n", 'gold, line 2: step 1: no expansion stacks survived on processing terminal symbol "d"'),
        ("c\nb\n", "a c\nb a\n", "input, line 2: step 0: no expansion"),
        ("c\n", None, "the bound needs them"),
    ],
)
def test_invalid_gold_or_input_is_rejected_with_its_line(gold, input, message):
    with pytest.raises(Refused, match=message):
        prepare_gold(gold, input, grammar=GRAMMAR)


def test_only_golds_holder_is_warned_of_prefixes_cut_from_one_sequence():
    gold = prepare_gold("c\nc\nd\n", "a\na c\na c c\n")
    assert "2 lines (1, 2)" in gold.notes[0]
    assert gold.score(make_source("a\na\na\n")).tally.feedback == []
    assert prepare_gold("c\nc\n", "a\na cc\n").notes == []


def test_answers_in_another_letter_case_are_named():
    assert "letter case" in prepare_gold().score(make_source(SYSTEM.upper())).tally.feedback[0]


def test_symbols_that_gold_never_has_are_named_to_its_holder_alone():
    report = prepare_gold().score(make_source("3\n2\n1\n2\n"))
    assert report.tally.feedback == []
    assert "Most symbols in the file never occur in gold" in report.warnings[0]


def test_a_missing_file_scores_as_all_misses():
    report = prepare_gold(grammar=GRAMMAR).score_missing()
    assert (report.counts, report.warnings) == ({"hits": 0, "symbols": 4}, [])


def test_without_an_input_a_file_needs_as_many_lines_as_gold():
    with pytest.raises(Refused, match="line 4: has 3 lines, but 4 are needed"):
        prepare_gold(input=None).score(make_source("c\nb\na\n"))


def test_an_excerpt_scores_like_its_rows():
    gold = prepare_gold(grammar=GRAMMAR)
    excerpt = gold.excerpt([0, 3])
    assert (excerpt.gold, excerpt.input) == ("a b d a c\tc\na c c d a\tc\n", "a b d a c\na c c d a\n")
    expected = gold.score(make_source(SYSTEM)).totals(np.array([True, False, False, True]))
    for input in (excerpt.input, None):
        assert prepare_gold(excerpt.gold, input, grammar=GRAMMAR).score(make_source("c\nb\n")).overall == expected


def test_views_cover_the_masked_rows_alone():
    gold = prepare_gold(grammar=GRAMMAR)
    report = gold.score(make_source(SYSTEM))
    rows = np.array([False, True, False, True])
    assert [list(breakdown.groups) for breakdown in report.breakdowns(rows)] == [["5–9"], ["b", "c"]]
    assert gold.charts(report, rows)[0].series == {"Accuracy": [("70–80", 50)], "Bound": [("70–80", 75)]}
    assert not report.breakdowns(rows & False)
    assert not gold.charts(report, rows & False)
    assert report.totals(rows & False).metrics == {"accuracy": 0, "bound": None, "efficiency": None}
    evidence = json.loads(json.dumps(report.tally.evidence(3)))
    assert gold.describe(evidence) == "a c c d a\tgold: c\tsystem: b\tlikeliest: b (75.00%)"


@pytest.mark.parametrize("rules", ['S: "a" [3] | "b" ;', 'S: S S [2] | "a" [2] | "b" S "c" | ;', 'S: "a" "b" ;'])
def test_generated_prefixes_hide_gold_and_leave_the_bound_true(rules):
    files = generate_track(
        read_grammar(make_source(rules)), 1, train_count=0, prefix_count=3000, min_length=1, max_length=9
    )
    prefixes = {tuple(line.split()) for line in files.input.splitlines()}
    assert not prefixes & {prefix[:length] for prefix in prefixes for length in range(len(prefix))}
    gold = prepare_gold(files.gold, files.input, grammar=make_source(rules))
    evidence = gold.score(make_source(files.gold)).tally.evidence
    metrics = gold.score(make_source("\n".join(evidence(row)["best"] for row in range(3000)))).metrics
    assert metrics["accuracy"] == pytest.approx(metrics["bound"], abs=0.03)
    assert gold.notes == []
