"""Layouts, bad files and limits."""

import unicodedata

import pytest

import scoring
from scoring import Refused
from scoring.parsing import limits
from scoring.parsing.limits import MAX_BRACKETS, MAX_DEPTH, MAX_SYMBOL_BYTES, MAX_WORDS
from tests.scoring.parsing_samples import (
    CAFE,
    CATS,
    DOG,
    WRONG_DOG,
    format_xml,
    get_percentage,
    indent_tree,
    join_lines,
    make_source,
    prepare_gold,
    score_text,
)

GOLD = join_lines(DOG, CATS, CAFE)


LAYOUTS = {
    "one per line": lambda trees: join_lines(*trees),
    "no last newline": "\n".join,
    "blank lines at the end": lambda trees: join_lines(*trees, "", " ", ""),
    "blank lines between": lambda trees: join_lines("", *(f"{tree}\n" for tree in trees)),
    "Windows": lambda trees: "\ufeff" + join_lines(*trees).replace("\n", "\r\n"),
    "decomposed accents": lambda trees: unicodedata.normalize("NFD", join_lines(*trees)),
    "stray spaces": lambda trees: join_lines(*trees).replace("(", " ( ").replace(")", "\t) "),
    "no spaces": lambda trees: join_lines(*trees).replace(" (", "("),
    "indented": lambda trees: join_lines(*map(indent_tree, trees)),
    "indented, blank lines between": lambda trees: "\n\n".join(map(indent_tree, trees)),
    "indented, all shifted": lambda trees: "\n\n".join(f"  {indent_tree(tree)}" for tree in trees),
    "Penn Treebank": lambda trees: join_lines(*map(indent_tree, trees)).replace("(TOP\n ", "("),
    "two wrappers": lambda trees: join_lines(*(f"( {tree.replace('TOP', 'ROOT')})" for tree in trees)),
    "Stanford's XML": format_xml,
    "XML with a root": lambda trees: (
        f'<?xml version="1.0"?>\n<corpus><!-- <tree>x</tree> -->{format_xml(trees)}</corpus>'
    ),
    "CoreNLP's XML": lambda trees: f"<root>{format_xml(trees, 'parse')}</root>".replace("é", "&#233;"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_alike_as_gold_system_and_input(layout):
    text = LAYOUTS[layout]([DOG, CATS, CAFE])
    for report in (score_text(GOLD, text), score_text(text, GOLD), score_text(GOLD, GOLD, input=make_source(text))):
        assert (report.counts, report.warnings) == ({"matched": 11, "predicted": 11, "gold": 11}, [])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize(
    "corrupt_tree",
    [lambda tree: tree[:-1], lambda tree: tree + ")", lambda tree: tree.replace(")", " x)", 1), lambda _: "(())"],
)
def test_a_malformed_or_failed_tree_affects_only_itself(layout, row, corrupt_tree):
    trees = [DOG, CATS, CAFE]
    trees[row] = corrupt_tree(trees[row])
    report = score_text(GOLD, LAYOUTS[layout](trees))
    assert report.items["matched"].tolist() == [0 if index == row else size for index, size in enumerate((3, 4, 4))]
    assert len(report.warnings) == 1


def test_a_failure_after_trees_with_blank_lines_between_shifts_nothing():
    assert score_text(GOLD, f"{DOG}\n\n{CATS}\n\n(())\n").items["matched"].tolist() == [3, 4, 0]


def test_opposite_mistakes_do_not_join_the_lines_between_them():
    text = join_lines(DOG[:-1], CATS, CAFE + ")")
    assert score_text(GOLD, text).items["parsed"].tolist() == [0, 1, 0]
    with pytest.raises(Refused, match=r"gold, line 1: .* never closed"):
        prepare_gold(text)


def test_gold_may_span_lines_without_indentation():
    assert prepare_gold("(S\n(NP (NN a))\n(VP (VB b)\n(S (VB c))))\n").keys == ["a b c"]


def test_blank_lines_are_missing_parses_the_first_and_last_included():
    report = score_text(GOLD, join_lines("", CATS, ""))
    assert report.items["missing"].tolist() == [1, 0, 1]
    assert report.warnings == ["No parse for 2 sentences (lines 1, 3). All their gold brackets count as missed."]


@pytest.mark.parametrize(
    "skipped_element", ['<s id="2" skipped="true"/>', "<s><tree/></s>", "<s><tree></tree></s>", "<s>\n</s>"]
)
def test_a_skipped_sentence_in_xml_is_a_missing_parse(skipped_element):
    report = score_text(GOLD, f"{format_xml([DOG])}{skipped_element}\n{format_xml([CAFE])}")
    assert report.items["matched"].tolist() == [3, 0, 4]
    assert f"(line {format_xml([DOG]).count(chr(10)) + 1})" in report.warnings[0]


def test_declared_entities_are_never_expanded():
    text = '<!DOCTYPE s [<!ENTITY pet "dog">]><s><tree>(S (NN &pet;) (NN &amp;lt;) <![CDATA[(NN <&amp;)]]>)</tree></s>'
    assert prepare_gold(text).keys == ["&pet; &lt; <&amp;"]


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("", "no tree in this file"),
        ("the dog barks .\ncats sleep often !\nwe met\n", "no tree in this file"),
        (
            join_lines(DOG, CAFE),
            "line 2: the file has 2 sentences, but the input has 3. The files first differ here: .* 2, .* 'we met",
        ),
        (
            join_lines(DOG, CATS, CAFE, DOG),
            "line 4: the file has 4 sentences, but the input has 3. The surplus starts here",
        ),
        (join_lines(DOG, ""), "line 2: the file has 2 sentences, but the input has 3. It ends here, before 'we met"),
        (join_lines(indent_tree(DOG), indent_tree(CATS)), "has 2 sentences, but the input has 3"),
        (format_xml([DOG[:-1], CATS]), "has 2 sentences, but the input has 3"),
        (join_lines(DOG, CAFE, CATS), "line 2: .* words differ .* another file"),
    ],
)
def test_a_file_that_does_not_fit_the_input_is_rejected_at_the_first_divergence(system, message):
    with pytest.raises(Refused, match=message):
        score_text(GOLD, system)


def test_a_file_is_rejected_only_if_over_a_quarter_of_its_words_differ():
    one_changed = DOG.replace("dog", "Dog")
    two_changed = one_changed.replace("the", "The")
    assert (
        get_percentage(score_text(DOG, one_changed), "parsed")
        == get_percentage(score_text(DOG, two_changed, max_differing=0.5), "parsed")
        == 0
    )
    with pytest.raises(Refused, match="2 of 4 words differ"):
        score_text(DOG, two_changed)


def test_a_run_of_misaligned_lines_is_a_warning():
    trees = [f"(S (NN a{number}) (NN b{number}))" for number in range(200)]
    report = score_text(join_lines(*trees), join_lines(*trees[:170], *trees[171:], trees[170]))
    assert report.counts["matched"] == 170
    assert "misaligned from line 171" in report.warnings[-1]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("\n", "no tree"),
        (join_lines(DOG, DOG[:-1], DOG), "line 2: .* never closed"),
        (join_lines(DOG, "", "words"), "line 3: .* outside"),
    ],
)
def test_malformed_gold_is_rejected(gold, message):
    with pytest.raises(Refused, match=message):
        prepare_gold(gold)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("the dog barks .\nthe cat barks .", "input, line 2: .* 'cat barks .' where gold has 'dog barks .'"),
        ("the dog barks .", "has 1 sentence, but gold has 2"),
        ("the dog barks .\nthe ( dog", "line 2: a word holds a parenthesis"),
    ],
)
def test_an_input_that_is_not_golds_words_is_rejected(text, message):
    with pytest.raises(Refused, match=message):
        prepare_gold(join_lines(DOG, WRONG_DOG), input=make_source(text, "input"))


TREES_BY_LIMIT = {
    "depth": (MAX_DEPTH, lambda size: "(X " * size + "(NN a)" + ")" * size),
    "brackets": (MAX_BRACKETS, lambda size: "(X " + "(Y)" * (size - 1) + "(NN a))"),
    "words": (MAX_WORDS, lambda size: "(X " + "(NN a)" * size + ")"),
    "bytes in a word": (MAX_SYMBOL_BYTES, lambda size: f"(X (NN {'a' * size}))"),
}


@pytest.mark.parametrize(("limit", "build_tree"), TREES_BY_LIMIT.values(), ids=TREES_BY_LIMIT)
def test_a_tree_at_a_limit_is_scored_and_one_past_it_is_rejected(limit, build_tree):
    at_limit = join_lines(DOG, build_tree(limit))
    past_limit = join_lines(DOG, build_tree(limit + 1))
    assert get_percentage(score_text(at_limit, at_limit)) == 100
    for gold, system in ((at_limit, past_limit), (past_limit, at_limit)):
        with pytest.raises(Refused, match=f"line 2: .* limit of {limit:,}"):
            score_text(gold, system)


def test_an_input_sentence_past_the_limit_is_rejected():
    with pytest.raises(Refused, match=r"input, line 2: .* limit"):
        scoring.check("parsing", make_source("a\n" + "a " * (MAX_WORDS + 1), "input"), make_source(DOG))


@pytest.mark.parametrize(("limit", "line_number"), [("MAX_LINES", 21), ("MAX_SYMBOLS", 30)])
def test_a_file_past_a_limit_is_rejected(monkeypatch, limit, line_number):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(Refused, match=f"line {line_number}: .* limit of 20"):
        prepare_gold(join_lines(*(f"(NN {number})" for number in range(30))))


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("", "("),
        ("(X (NN a", "\u0301\u0323"),
        ("<", "a"),
        ("</tree>", " "),
        *(("<a></tree>", piece) for piece in ("<tree ", "<s ", "<!--", "<tree><![CDATA[", "&amp")),
        ("<a></tree><s ", "/ "),
        *(("", piece) for piece in ("<a> ", "/* \n", "# \n", "(())", ") </a>", "1 ", "a\n", "(a b\n")),
        ("( (ID x))\n", "(ID "),
        ("( (META (ID-A)) ", "(a b (lemma c) "),
    ],
)
def test_a_megabyte_of_unfinished_markup_is_rejected(start, piece):
    """A reader that went back over the text at each piece would take hours."""
    with pytest.raises(Refused):
        score_text(GOLD, start + piece * (2**20 // len(piece)))


@pytest.mark.parametrize(
    "text",
    [join_lines(DOG, CAFE), join_lines(DOG, "(X (é a))"), f"<doc>\n<!-- é -->\n{format_xml([DOG, CATS])}"],
    ids=["in a word", "in a tag", "outside the trees"],
)
def test_latin_1_is_rejected_with_its_line(text):
    latin_source = scoring.Source("latin", text.encode("latin-1"))
    with pytest.raises(Refused, match="latin, line 2: this is not UTF-8"):
        prepare_gold(join_lines(DOG, CAFE)).score(latin_source)
    with pytest.raises(Refused, match="latin, line 2: this is not UTF-8"):
        scoring.prepare("parsing", latin_source)
