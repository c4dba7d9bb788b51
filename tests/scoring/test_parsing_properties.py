"""The task against its reference implementation, and what it may tell participants. Numba checks bounds here."""

from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

import scoring
from scoring.parsing.evalb.parameters import COLLINS, read_parameters
from tests.scoring import parsing_reference as reference
from tests.scoring.parsing_samples import indent_tree, join_lines, make_source, prepare_gold

WORDS = ["a", "A", "b", ".", ",", "é", "e\u0301", "語", "eightlet", "eightlets", "a-much-longer-word"]
TAGS = ["N", "N", "V", "NP", "ADVP", "PRT", ",", "."]
LABELS = ["S", "NP", "NP-SBJ", "NP=2", "VP", "ADVP", "PRT", "TOP", "ROOT", "S1-X", "", "-X", ","]
PARAMETERS = [
    None,
    make_source("LABELED 0\nCUTOFF_LEN 4\nDELETE_LABEL ,\nDELETE_LABEL -NONE-\nDELETE_LABEL_FOR_LENGTH .\n"),
    make_source(
        "EQ_LABEL S NP\nEQ_LABEL NP VP\nEQ_LABEL N V\nEQ_LABEL PRT ,\nDELETE_LABEL ,\nEQ_WORD a A\nEQ_WORD A b\n"
    ),
]
PIECES = [
    *"(((()))  \n\n",
    "(N a)",
    "(. .)",
    "(-NONE- *)",
    "(TOP ",
    "(S ",
    "a",
    "<tree>",
    "</tree>",
    "(ID x)",
    "#",
    "<s>",
    "##",
]


def generate_tree(leaves, rng):
    """Return any bracketing of the leaves, with unary chains, traces and empty phrases."""
    if len(leaves) == 1 and rng.random() < 0.6:
        return leaves[0]
    cuts = sorted(rng.choices(range(len(leaves) + 1), k=2))
    parts = (leaves[: cuts[0]], leaves[cuts[0] : cuts[1]], leaves[cuts[1] :])
    children = [generate_tree(excerpt_gold, rng) for excerpt_gold in parts if excerpt_gold]
    if rng.random() < 0.15:
        children.insert(rng.randint(0, len(children)), ("NP", [("-NONE-", "*")] * rng.randrange(2)))
    return rng.choice(LABELS), children


def generate_sentence(rng):
    return [(rng.choice(TAGS), rng.choice(WORDS)) for _ in range(rng.randint(1, 8))]


def retag_leaves(leaves, rng):
    return [(tag if rng.random() < 0.7 else rng.choice(TAGS), word) for tag, word in leaves]


def generate_parse(leaves, rng):
    unpunctuated = [leaf for leaf in leaves if leaf[0] not in ",."]
    respelt = [(tag, word.swapcase()) for tag, word in leaves]
    variants = [
        *[retag_leaves(leaves, rng)] * 4,
        unpunctuated,
        respelt,
        generate_sentence(rng),
        [*leaves, (",", ",")],
        [],
    ]
    variant = rng.choice(variants)
    return generate_tree(variant, rng) if variant else None


def generate_corpus(rng):
    """Return gold trees and parses. The first parse is never missing, as a file needs one."""
    sentences = [generate_sentence(rng) for _ in range(rng.randint(1, 8))]
    gold = [generate_tree(leaves, rng) for leaves in sentences]
    parses = [generate_tree(sentences[0], rng), *(generate_parse(leaves, rng) for leaves in sentences[1:])]
    return gold, parses


def format_trees(trees):
    return join_lines(*(reference.format_tree(tree) if tree else "" for tree in trees))


def collect_messages(get_warnings):
    """Return the warnings, or the error."""
    try:
        return list(get_warnings())
    except scoring.Refused as error:
        return str(error)


@settings(max_examples=300)
@given(st.integers(), st.sampled_from(PARAMETERS))
def test_counts_equal_those_of_the_reference_implementation(seed, params):
    gold, parses = generate_corpus(Random(seed))
    parameters = read_parameters(params) if params else COLLINS
    table = (
        prepare_gold(format_trees(gold), params=params, max_differing=1)
        .score(make_source(format_trees(parses)))
        .tally.table
    )
    for row, pair in enumerate(zip(gold, parses, strict=True)):
        expected = reference.score_sentence(*pair, parameters)
        assert {name: table[name][row] for name in expected} == expected


@settings(max_examples=300)
@given(st.integers(), st.sampled_from([0.25, 1]))
def test_check_says_what_scoring_says_whatever_golds_tags_and_brackets(seed, max_differing):
    rng = Random(seed)
    gold, parses = generate_corpus(rng)
    other_gold = [generate_tree(retag_leaves(reference.list_overt_leaves(tree, COLLINS), rng), rng) for tree in gold]
    wordless = ["(X (-NONE- *))\n"] * rng.randrange(2)
    text = rng.choice([str, indent_tree])(format_trees(parses))
    for _ in range(rng.randrange(3)):
        offset = rng.randrange(len(text) + 1)
        text = text[:offset] + "".join(rng.choices(PIECES, k=rng.randrange(4))) + text[offset + rng.randrange(30) :]
    first, second = (
        prepare_gold("".join([format_trees(trees), *wordless]), max_differing=max_differing)
        for trees in (gold, other_gold)
    )
    input = first.derive_input()
    system = make_source(text)
    checked = collect_messages(lambda: scoring.check("parsing", input, system, max_differing=max_differing))
    assert (
        collect_messages(lambda: first.tally(system).feedback)
        == collect_messages(lambda: second.tally(system).feedback)
        == checked
    )


@settings(max_examples=100)
@given(st.integers())
def test_an_excerpt_scores_as_its_rows_do(seed):
    rng = Random(seed)
    gold, parses = generate_corpus(rng)
    full_gold = prepare_gold(join_lines(*(indent_tree(reference.format_tree(tree)) for tree in gold)), max_differing=1)
    rows = [0, *sorted(rng.sample(range(1, len(gold)), rng.randrange(len(gold))))]
    excerpt = full_gold.excerpt(rows)
    excerpt_gold = prepare_gold(excerpt.gold, input=make_source(excerpt.input), max_differing=1)
    expected = full_gold.score(make_source(format_trees(parses))).items.iloc[rows]
    assert excerpt_gold.score(make_source(format_trees(parses[row] for row in rows))).items.equals(
        expected.reset_index(drop=True)
    )


@settings(max_examples=400)
@given(*[st.lists(st.sampled_from(PIECES), max_size=12).map("".join)] * 2)
def test_any_text_is_rejected_or_scored_consistently(first, second):
    for gold, system in ((first, second), (first, first), ("(S (N a) (. .))\n(N a)\n", second)):
        try:
            report = prepare_gold(gold, max_differing=1).score(make_source(system))
        except scoring.Refused:
            continue
        table = report.tally.table
        for row, matched in enumerate(table["matched"]):
            evidence = report.tally.evidence(row)
            for side, column in (("gold", "gold"), ("system", "predicted")):
                marks = [bracket["mark"] for bracket in evidence[side]]
                assert (marks.count("matched"), len(marks)) == (matched, table[column][row])
