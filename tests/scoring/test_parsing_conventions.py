"""Treebanks and parser output in other conventions: each is read rightly, or named."""

import re

import pytest

import scoring
from scoring import Refused
from tests.scoring.parsing_samples import (
    CAFE,
    CATS,
    DOG,
    format_xml,
    get_percentage,
    indent_tree,
    join_lines,
    make_source,
    prepare_gold,
    score_text,
)

TREES = [DOG, CATS, CAFE]
GOLD = join_lines(*TREES)
SENTENCES = ["the dog barks .", "cats sleep often !", "we met AT&T café"]


def format_each(template, items=TREES):
    return "".join(template.format(item) for item in items)


MARKED_UP_TREEBANKS = {
    "Chinese Treebank": "<DOC>\n<DOCID>a (1)</DOCID>\n" + format_each("<S ID=1>\n{}\n</S>\n") + "</DOC>\n",
    "tags on the tree's line": format_each("<s id='1'> {} </s>\n"),
    "tags around an indented tree": format_each("<S> {} </S>\n", map(indent_tree, TREES)),
    "Penn Treebank header": "*x*x*x*x*\n*x*  Copyright (C) 1995  *x*\n*x*x*x*x*\n\n" + GOLD,
    "sentence ids": format_each("# sent_id = 1\n# text = a ( b\n{}\n\n", map(indent_tree, TREES)),
    "Stanford's best parse with its score": format_each("# Parse 1 with score -41.2\n{}\n"),
    "Negra, Lisp and C comments": "%% one\n;; two\n// three\n" + GOLD,
    "CorpusSearch": "/*\nPREFACE (of a search)\n*/\n" + format_each("/~*\nthe text\n*~/\n{}\n"),
    "SGML comment": "<!-- two\nlines -->\n" + GOLD,
    "concatenated files with byte-order marks": format_each("\ufeff{}\n"),
}


@pytest.mark.parametrize("text", MARKED_UP_TREEBANKS.values(), ids=MARKED_UP_TREEBANKS)
def test_comments_and_sgml_are_skipped_in_gold_system_and_input(text):
    for report in (score_text(GOLD, text), score_text(text, GOLD), score_text(GOLD, GOLD, input=make_source(text))):
        assert (report.counts, report.warnings) == ({"matched": 11, "predicted": 11, "gold": 11}, [])
    assert prepare_gold(text).excerpt(range(3)).gold == GOLD


@pytest.mark.parametrize("word", ["#", "%", ";", "<b>", "#1"])
def test_a_word_that_starts_a_line_is_no_comment(word):
    assert prepare_gold(f"(S (SYM\n{word})\n (SYM\n{word}\n))").keys == [f"{word} {word}"]


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        (join_lines(DOG, "# no parse", CAFE), [3, 0, 4]),
        (join_lines("# my parser", DOG, CATS, ""), [3, 4, 0]),
        (join_lines("# my parser", "", CATS, CAFE), [0, 4, 4]),
    ],
)
def test_comments_do_not_shift_missing_parses(system, expected):
    assert score_text(GOLD, system).items["matched"].tolist() == expected


MARKED_UP_INPUTS = {
    "Charniak's parser": format_each("<s> {} </s>\n", SENTENCES),
    "SGML lines": "<DOC>\n<DATE>1996 (2)</DATE>\n" + format_each("<S ID=1>\n{}\n</S>\n", SENTENCES) + "</DOC>\n",
    "sentence ids": format_each("# sent_id = 1\n{}\n\n", SENTENCES),
    "a header": join_lines("# The test set (2027)", *SENTENCES),
    "blank lines": format_each("{}\n\n", SENTENCES),
}


@pytest.mark.parametrize("text", MARKED_UP_INPUTS.values(), ids=MARKED_UP_INPUTS)
def test_comments_and_sgml_are_skipped_in_a_tokenized_input(text):
    input = make_source(text, "input")
    assert score_text(GOLD, GOLD, input=input).counts["matched"] == 11
    assert scoring.check("parsing", input, make_source(GOLD)) == []
    with pytest.raises(Refused, match="has 2 sentences, but the input has 3"):
        scoring.check("parsing", input, make_source(join_lines(DOG, CATS)))


@pytest.mark.parametrize("words", ["# 5", "<URL>", "<s> </s>"])
def test_a_sentence_that_looks_like_markup_stays_a_sentence(words):
    gold = join_lines(f"(S {format_each('(X {})', words.split())})", DOG)
    input = make_source(join_lines(words, SENTENCES[0]), "input")
    assert score_text(gold, gold, input=input).counts["matched"] == 4
    assert scoring.check("parsing", input, make_source(gold)) == []


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize("header", ["", '<?xml version="1.0"?>\n<corpus>\n'])
def test_stanfords_bare_failure_in_xml_is_a_missing_parse(header, row):
    elements = [format_xml([tree]) for tree in TREES]
    elements[row] = "(())\n"
    report = score_text(GOLD, header + "".join(elements))
    assert report.items["missing"].tolist() == [index == row for index in range(3)]
    assert report.counts["matched"] == report.counts["predicted"] > 0


XML_NODES = '<s><tree style="xml"><node value="NN"><leaf value="dog"/></node></tree></s>\n'
UNUSABLE_FILES = {
    "Charniak's n-best list": (format_each("2\t1\n-41.2\n{0}\n-43.0\n{0}\n\n"), "n-best list.*scores"),
    "Berkeley's n-best list": (format_each("{0}\n{0}\n\n"), "n-best list"),
    "Stanford's n-best list": (format_each("# Parse 1\n{0}\n# Parse 2\n{0}\n"), "n-best list"),
    "a score on the line before": (format_each("-41.2\n{}\n"), "Lines with scores"),
    "a score before each tree": (format_each("-41.2\t{}\n"), "'-41.2', stands before each tree"),
    "a score after each tree": (format_each("{} ||| -41.2\n"), "-41.2', stands after each tree"),
    "an id before each tree": (format_each("wsj_2300:{}\n"), "'wsj_2300:', stands before each tree"),
    "XML nodes": (XML_NODES * 3, "XML nodes"),
    "TIGER XML": ('<corpus>\n<s>\n<terminals>\n<t word="dog"/>\n</terminals>\n</s>\n</corpus>\n', "XML nodes"),
    "CSV": (format_each('"{}"\n'), "CSV quotation marks"),
    "NLTK objects": ("Tree('S', [Tree('NN', ['dog'])])\n" * 3, "NLTK"),
    "square brackets": (GOLD.replace("(", "[").replace(")", "]"), "square brackets"),
    "JSON": (format_each('{{"tree": "{}"}}\n'), "JSON"),
    "CoNLL-U": ("1\tdog\t_\t_\t_\t_\t0\troot\t_\t_\n\n" * 3, "CoNLL-U"),
    "words with slashed tags": ("(S (NP the/DT dog/NN))\n" * 3, "lacks a bracket and a tag"),
    "failures only": ("(())\n" * 3, "every parse is missing"),
    "blank lines only": ("\n" * 3, "every parse is missing"),
}


@pytest.mark.parametrize(("system", "cause"), UNUSABLE_FILES.values(), ids=UNUSABLE_FILES)
def test_a_file_with_no_usable_tree_is_rejected_with_the_cause(system, cause):
    with pytest.raises(Refused, match=cause) as scoring_error:
        score_text(GOLD, system)
    with pytest.raises(Refused) as check_error:
        scoring.check("parsing", make_source(join_lines(*SENTENCES)), make_source(system))
    assert str(check_error.value) == str(scoring_error.value)


@pytest.mark.parametrize("leaves", ["(( () (NN a) () ))", "(( () (NN a)", "(NN a) () ))", "($( -) (NN a)"])
def test_a_raw_parenthesis_as_a_tag_is_named(leaves):
    gold = join_lines(DOG, "(S (-LRB- -LRB-) (NN a) (-RRB- -RRB-))")
    (warning,) = score_text(gold, join_lines(DOG, f"(S {leaves})")).warnings
    assert "must be written -LRB- or -RRB-" in warning


SPMRL_GOLD = "( (SENT (NP-SUJ##head=1## (DET##lem=le|g=m## Le) (NC-X##lem=chat## chat)) (VN (V##lem=dormir## dort))))"


@pytest.mark.parametrize(
    "system", ["( (SENT (NP (DET Le) (NC chat)) (VN (V dort))))", SPMRL_GOLD, SPMRL_GOLD.replace("g=m", "g=f")]
)
def test_spmrl_features_are_cut_from_tags_and_labels_as_in_evalb_spmrl(system):
    report = score_text(SPMRL_GOLD, system)
    assert (get_percentage(report), get_percentage(report, "tagging_accuracy"), report.warnings) == (100, 100, [])


def test_without_features_in_gold_a_tag_keeps_its_suffix_and_its_hash_sign():
    report = score_text("(S (NN-X a) (# #) (NN b))", "(S (NN a) ($ #) (NN##g=m## b))")
    assert report.items["correct_tags"].tolist() == [1]


@pytest.mark.parametrize(
    ("replacements", "cause"),
    [
        ({"(NP": "(NP^S", "(VP": "(VP^S"}, "parent annotation"),
        ({"(NP": "(np", "(VP": "(vp", "(S ": "(s "}, "letter case"),
        ({"(NP": "(@NP"}, "binarization"),
        ({"(NP": "(NP_3", "(VP": "(VP_12"}, "subcategory"),
        ({"(NP": "(X", "(VP": "(X", "(S ": "(X "}, "Most labels in the file never occur in gold"),
        ({"(NN ": "(nn ", "(DT ": "(dt "}, "The tag .* letter case"),
    ],
)
def test_labels_in_another_convention_are_named_to_golds_holder_alone(replacements, cause):
    system = GOLD
    for old, new in replacements.items():
        system = system.replace(old, new)
    report = score_text(GOLD, system)
    assert report.tally.feedback == []
    assert re.search(cause, report.warnings[0])


def test_a_few_labels_that_gold_lacks_get_no_warning():
    assert score_text(GOLD, GOLD.replace("ADVP", "UCP")).warnings == []


def test_words_in_another_letter_case_are_named():
    with pytest.raises(Refused, match="Letter case matters"):
        score_text(GOLD, GOLD.upper())
    assert "Letter case matters" in score_text(GOLD, GOLD.replace("the", "The")).warnings[0]
