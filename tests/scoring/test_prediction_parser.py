"""The grammar reader and the Earley parser."""

import json

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from scoring import Refused, Source
from scoring.files import read_source
from scoring.prediction import parser as parser_module
from scoring.prediction.closures import build_tables
from scoring.prediction.evaluation import StreamEvaluation
from scoring.prediction.generation import sample_sequences
from scoring.prediction.grammar import read_grammar
from scoring.prediction.heap import pop_heap, push_heap
from scoring.prediction.metrics import compute_efficiency
from scoring.prediction.parser import ParseError, Parser
from scoring.prediction.sequences import read_separate_files
from scoring.prediction.stacks import ExpansionStacks
from tests.scoring.prediction_reference import ConvergenceError, ReferenceParser, format_grammar
from tests.support import get_shared_directory

CASES = (
    "weighted ambiguous left-recursive empty-rules unary-cycle all-bracketings never-ending long-stream manual-sample"
)


def parse_grammar(text):
    return read_grammar(Source("g.pcfg", text.encode()))


def predict_after(parser, symbols):
    with pytest.raises(ParseError) as error:
        parser.parse_steps(parser.create_steps([*symbols, "unknown"]))
    assert error.value.step == len(symbols)
    return parser.get_distribution()


@pytest.mark.parametrize("case", CASES.split())
def test_reference_cases_match(case):
    directory = get_shared_directory(f"prediction/cases/{case}")
    for run in json.loads((directory / "expected.json").read_text())["runs"]:
        sequences = read_separate_files(
            read_source(directory / run.pop("actual")), read_source(directory / run.pop("predicted"))
        )
        evaluation = StreamEvaluation(
            read_grammar(read_source(directory / "grammar.pcfg")), *sequences, run.pop("mode") == "sentence"
        )
        result = evaluation.compute_result(ngrams=True, prob_rand=run.pop("prob_rand"))
        actual = {name.removesuffix(", %"): value for name, value in result.items()}
        actual |= {name: evaluation.steps[name].tolist() for name in ("prob_max", "prob_actual")}
        for name, value in run.items():
            assert actual[name] == pytest.approx(value, rel=0, abs=1e-6 if case == "long-stream" else 1e-8), name


alternatives = st.lists(st.tuples(st.text("SABab", max_size=3), st.integers(1, 4)), min_size=1, max_size=3)
grammars = st.fixed_dictionaries(dict.fromkeys("SAB", alternatives)).map(
    lambda rules: {left: rules[left] for left in "SAB"}
)
choices = st.lists(st.integers(0, 1), min_size=5, max_size=5)


@settings(max_examples=150)
@given(grammars, choices, st.booleans())
@example({"S": [("Sa", 1), ("b", 2)]}, [0, 0, 1, 0, 0], False)
@example({"S": [("SS", 1), ("a", 2), ("ba", 1), ("", 1)]}, [0, 1, 0, 0, 1], False)
@example({"S": [("A", 3), ("aAb", 2)], "A": [("B", 1), ("a", 1)], "B": [("S", 1), ("A", 1), ("", 2)]}, [0] * 5, True)
@example({"S": [("aAb", 1), ("aa", 1)], "A": [("AA", 3), ("", 1)]}, [0, 1, 0, 0, 0], False)
@example({left: [*((x + y, 1) for x in "SAB" for y in "SAb"), ("a", 9), ("", 2)] for left in "SAB"}, [0, 1] * 3, False)
def test_distributions_match_brute_force(rules, choices, is_one_sentence):
    try:
        parser = Parser(parse_grammar(format_grammar(rules)), is_one_sentence)
    except Refused:
        assume(False)
    reference = ReferenceParser(rules)
    text = ""
    for choice in choices:
        try:
            expected = reference.compute_distribution(text, is_one_sentence)
        except ConvergenceError:
            assume(False)
        assert predict_after(parser, text[-1:]) == pytest.approx(expected, abs=1e-8)
        if not expected:
            break
        text += list(expected)[choice % len(expected)]


@given(st.lists(st.tuples(st.text("ABab", max_size=3), st.integers(1, 4)), min_size=1, max_size=3), choices)
def test_stacks_add_up_to_the_distribution(start, choices):
    rules = {"S": [*start, ("a", 1)], "A": [("aS", 1), ("B", 2), ("aB", 1)], "B": [("b", 1), ("", 1), ("bA", 1)]}
    parser = Parser(parse_grammar(format_grammar(rules)))
    symbols = []
    stacks = ExpansionStacks(parser)
    for step, choice in enumerate(choices[:4]):
        expected = predict_after(parser, symbols)
        stacks.expand_stacks(step, starts_sentence=not step)
        sums = {symbol: sum(stack.probability for stack in stacks if stack.terminal == symbol) for symbol in expected}
        assert sums == pytest.approx(expected)
        symbols = [list(expected)[choice % len(expected)]]
        stacks.accept_terminal(symbols[0])


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("A: A A | ;", 1),
        ("A: A A | B ; B: B B | ;", 1),
        ("A: A A [3] | ;", 1 / 3),
        ('A: A A [0.5] | [0.499999] | "x" [0.000001] ;', 1 - 2e-6**0.5),
    ],
)
def test_the_empty_probability_is_exact_near_critical_grammars(rules, expected):
    assert build_tables(parse_grammar(f'S: "a" A ; {rules}')).empty_probabilities[1] == pytest.approx(
        expected, abs=1e-11
    )


@pytest.mark.parametrize(
    "rules",
    [
        'S: "a" S [99] | "b" S [99] | "a" ;',
        'S: S "a" [99] | "b" ;',
        'S: "a" S S [3] | "b" | "c" ;',
        'S: "a" | "a" "b" ;',
    ],
)
def test_work_for_each_symbol_does_not_grow_along_a_stream(rules, monkeypatch):
    monkeypatch.setattr(parser_module, "MAX_BUDGET", 100)
    assert sample_sequences(Parser(parse_grammar(rules)), np.random.default_rng(0), 1, 20_000).min() == 0


def test_dropping_unreachable_nodes_changes_nothing(monkeypatch):
    rules = parse_grammar('S: S S [2] | "a" [3] | "b" S "c" [2] ;')
    results = []
    for size in (8, 1 << 16):
        monkeypatch.setattr(parser_module, "INITIAL_CHART_ITEMS", size)
        results.append(sample_sequences(Parser(rules), np.random.default_rng(0), 20, 60).tolist())
    assert results[0] == results[1]


@pytest.mark.parametrize(("limit", "value"), [("MAX_BUDGET", 100_000), ("MAX_CHART_ITEMS", 4096)])
def test_a_sequence_that_needs_too_much_is_rejected(limit, value, monkeypatch):
    monkeypatch.setattr(parser_module, limit, value)
    sequence = Source("s", b"a\n" * 5000)
    with pytest.raises(Refused, match=r"s, line \d\d\d?: step \d+: the grammar leaves too many parses"):
        StreamEvaluation(parse_grammar('S: S S | "a" [2] ;'), *read_separate_files(sequence, sequence)).compute_result()


def test_notation_adds_weights_and_reads_quotes_and_comments():
    text = "\ufeff# x\r\nS: '#' [2] | \"\\\"\" [ 1e0 ] | 'gone' [0] ; # y\r\nS:'#'|'it\\'s'[.4e1];U: U 'unreached';"
    assert predict_after(Parser(parse_grammar(text)), []) == pytest.approx({'"': 1 / 8, "#": 3 / 8, "it's": 1 / 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "has no rules"),
        ('S: "a"', "line 1: at column 7, expected '|' or ';' but found the end"),
        ('S: "a"\nT: "b" ;', "line 2: at column 2, expected '|' or ';' but found ':'"),
        ('S: "a ;', "which is not closed"),
        ('S: "a\\n" ;', "at column 6, a backslash"),
        ('S: "a" ;\nS: T ;', "line 2: at column 4, 'T' has no rule"),
        ('S: "a" [0] ;', "total 0"),
        ('S: "a" [1e308] | "b" [1e308] ;', "total inf"),
        *((f'S: "a" [{weight}] ;', "is not a weight") for weight in ("-1", "nan", "1e999", "0,5", "")),
        ('S: "" ;', "may not be empty"),
        ('S: "a b" ;', "hold whitespace"),
        ('S: "a" A ;\nA: A "x" ;', "line 2: 'A' can neither be empty nor begin"),
        ("S: | S S ;", "can only be empty"),
        ('S: S "a" [1e20] | "b" ;', "less extreme"),
        ('S: [1e20] | "b" ;', "less extreme"),
        ("".join(f"N{n}: N{n + 1} ;" for n in range(1000)) + 'N1000: "a" ;', "1,000 nonterminals"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_grammar_is_rejected_with_its_location(text, message):
    with pytest.raises(Refused) as error:
        Parser(parse_grammar(text))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("arguments", "expected"), [((1, 2, 4), 0), ((3, 2, 4), 0.5), ((5, 2, 4), 1), ((2, 2, 2), 1), ((2, 3, 1), 0)]
)
def test_efficiency_stays_between_the_baseline_and_the_bound(arguments, expected):
    assert compute_efficiency(*arguments) == expected


def test_many_short_sequences_may_be_more_ambiguous_than_a_long_one(monkeypatch):
    monkeypatch.setattr(parser_module, "MAX_BUDGET", 1_000_000)
    monkeypatch.setattr(parser_module, "STEP_BUDGET", 0)
    assert sample_sequences(Parser(parse_grammar('S: S S | "a" [2] ;')), np.random.default_rng(0), 1000, 30).shape == (
        1000,
        30,
    )


@given(st.lists(st.integers(0, 99), unique=True))
def test_completed_nodes_are_taken_latest_first(nodes):
    heap = np.zeros(len(nodes) + 1, np.int64)
    for node in nodes:
        push_heap(heap, node)
    assert [pop_heap(heap) for _ in nodes] == sorted(nodes, reverse=True)
