"""Reading CoNLL columns: the ways in which such files are written, and the errors and warnings about them."""

import pytest

import scoring
from scoring import Refused
from tests.scoring.chunking_samples import (
    COUNTS,
    GOLD,
    GOLD_RECORDS,
    SYSTEM,
    assert_perfect,
    assert_rejected,
    build_source,
    format_columns,
    score_and_check,
)

TWO_TOKENS = "Ann\tB-PER\nleft\tO\n"
NESTED_ENTITIES = "#\tsource\t[2020-01-01]\t\n1\tUni\tB-ORG\tO\n2\tKiel\tI-ORG\tB-LOC\n\n1\tBonn\tB-LOC\tO\n"


@pytest.mark.parametrize(
    "text",
    [
        SYSTEM,
        "\ufeff" + SYSTEM.replace("\n", "\r\n") + "\r\n \r\n",
        SYSTEM.replace("\t", "   ").replace("\n", " \n").rstrip(),
        SYSTEM.replace("\t", " \t "),
        SYSTEM.replace("\t", "\t\t", 3),
        SYSTEM.replace("\t", " ", 2),
        SYSTEM.replace("#yolo\t", "#yolo "),
        SYSTEM.replace("\n", "\t\n"),
        SYSTEM.replace("\n", "\t\n", 1),
        SYSTEM.replace("\n\n", "\n\t\n"),
        "\t" + SYSTEM.replace("\n", "\n\t"),
        SYSTEM.replace("\t", "\tNN\t"),
        SYSTEM.replace("\t", "\tNN\t").replace("Lee\tNN", "Lee\t"),
        SYSTEM.replace("\t", " NN\t"),
        SYSTEM.replace("\t", "\tNN "),
        SYSTEM.replace("\n\n", "\n\n\n"),
        SYSTEM.replace("ö", "o\u0308"),
        SYSTEM.replace("B-LOC", "B-LOC\u00a0"),
        "-DOCSTART- -X- O\n\n# newdoc\n# sent_id = 1\n# remark\n" + SYSTEM.replace("left", "# in between here\nleft"),
        "#Sentence\t1\n" + SYSTEM.replace("Bob", "#\tthird\nBob"),
        '<doc id="1">\n<s>\n' + SYSTEM.replace("\n\n", "\n</s>\n<s>\n").replace("Lee", "<g/>\nLee") + "</s>\n</doc>\n",
    ],
)
def test_a_file_scores_the_same_in_any_layout(text):
    for report in (score_and_check(text), score_and_check(GOLD, gold=text)):
        assert report.counts == COUNTS
        assert report.warnings == []
        assert report.gold.keys == ["Ann Lee left Malmö", "# #yolo", "Bob ran"]


@pytest.mark.parametrize(
    "text",
    [
        "서 B-LOC\n  I-LOC\n역 I-LOC\n에 O\n",
        "서\tB-LOC\n \tI-LOC\n역\tI-LOC\n에\tO\n",
        "서\tB-LOC\n\tI-LOC\n역\tI-LOC\n에\tO\n",
        "서\t\tB-LOC\n\t\tI-LOC\n역\tI-LOC\n에\tO\n",
        "서 NN B-LOC\n  SP I-LOC\n역 NN I-LOC\n에 JK O\n",
    ],
)
def test_a_token_may_be_blank(text):
    report = score_and_check(text, text)
    assert_perfect(report, 1)
    assert report.tally.evidence(0)["gold"][0]["text"] == "서  역"
    excerpt = report.gold.excerpt([0])
    assert_perfect(score_and_check(text, excerpt.gold, excerpt.input), 1)


def test_a_blank_token_may_be_in_a_later_column():
    text = "1\t서\tB-LOC\n2\t \tI-LOC\n3\t\tI-LOC\n4\t역\tI-LOC\n"
    assert_perfect(score_and_check(text, text, token_column=2), 1)


@pytest.mark.parametrize("other_lines", ["", "sold\tO\n", "New York\tB-LOC\nsold\tO\n", "\tB-Work of\nsold\tO\n"])
def test_between_tabs_a_type_may_hold_spaces(other_lines):
    gold = f"Sunrise\tB-Work of Art\n{other_lines}"
    report = score_and_check(gold.replace("of Art", "of Fiction"), gold)
    groups = report.breakdowns()[0].groups
    assert groups["Work of Art"].counts == {"matched": 0, "predicted": 0, "gold": 1}
    assert groups["Work of Fiction"].counts == {"matched": 0, "predicted": 1, "gold": 0}


def test_most_tokens_may_hold_spaces():
    text = "Hà Nội\tB-LOC\nthủ đô\tO\nlà\tO\n"
    assert_perfect(score_and_check(text, text), 1)


def test_a_token_with_spaces_may_resemble_a_tag():
    text = "die U-Bahn B-PROD\nKaren O O\nfährt O\nheute O\nab O\n"
    assert_perfect(score_and_check(text, text), 1)


def test_a_file_that_is_too_narrow_for_the_column_options_is_read_in_the_default_way():
    gold = "# text = 10 000 kr.\n1\t10 000\tB-SUM\t-\n2\tkr\tI-SUM\t-\n3\t.\tO\t-\n"
    for system in (gold, "10 000\tB-SUM\nkr\tI-SUM\n.\tO\n", [{"chunks": [[0, 9, "SUM"]]}]):
        report = score_and_check(system, gold, token_column=2, tag_column=3)
        assert_perfect(report, 1)
        assert report.tally.evidence(0)["text"] == "10 000 kr."


@pytest.mark.parametrize(
    "input",
    [
        "# id 0a1\tdomain=en\n# _ _ _\nAnn _ _ _\n",
        "# sentence 1\n# SYM X\nAnn NNP PROPN\n",
        "# first\n# #\nAnn NNP\n",
        "#\tsource\t2020\n#\t_\t_\nAnn\t_\t_\n",
        '<doc id="1">\n#\nAnn\n</doc>\n',
        "<s>\n# _\nAnn _\n</s>\n",
    ],
)
def test_comments_and_markup_in_an_input_are_not_tokens(input):
    text = "# O\nAnn B-PER\n"
    assert_perfect(score_and_check(text, text, input), 1)


def test_a_token_may_resemble_markup():
    text = "<s>\tO\n<URL>\tB-URL\n</s>\tO\n"
    assert_perfect(score_and_check(text, text), 1)


def test_tags_without_tokens_are_paired_by_position():
    report = score_and_check("# id 1\nB-PER\nO\nO\nB-LOC\n\nO\nB-TAG\n\nB-ORG\nO\n")
    assert report.counts == COUNTS
    assert report.warnings == []


def test_gold_without_tokens_accepts_any_tokens():
    assert_perfect(score_and_check(TWO_TOKENS, "B-PER\nO\n"), 1)


def test_tags_without_tokens_cannot_be_located_in_a_text():
    assert_rejected("B-PER\nO\nB-PER\n\nO\nB-LOC\n", GOLD_RECORDS, 1, "has tags but no tokens")


@pytest.mark.parametrize(
    ("system", "line_number", "expected_text"),
    [
        (SYSTEM.replace("B-LOC", "LOC"), 4, "'LOC' is not a tag"),
        (SYSTEM.replace("B-LOC", "b-LOC"), 4, "'b-LOC' is not a tag"),
        (SYSTEM.replace("B-LOC", "B-" + "x" * 300), 4, "longer than the limit"),
        (SYSTEM.replace("left\tO", "left"), 3, "fewer columns"),
        (SYSTEM.replace("left\tO", "left\t"), 3, "the tag is missing"),
        (SYSTEM.replace("B-LOC", "O\tB-LOC"), 4, "several tags"),
        ("token\ttag\n" + SYSTEM, 1, "'tag' is not a tag"),
        (
            SYSTEM.replace("\t", " ").replace("B-LOC", "B-Work of Art"),
            4,
            "separate the columns of every line with TABs",
        ),
        (
            SYSTEM.replace("#\tO\n#yolo\tB-TAG\n\n", ""),
            6,
            "has 2 sentences, but the input has 3. The files first differ",
        ),
        (SYSTEM + "\nmore\tO\n", 12, "The surplus starts here"),
        (SYSTEM.split("\nBob")[0], 6, "It ends here, before 'Bob ran'"),
        (format_columns("OOOO", "OO", "OO"), 1, "seems to be another file"),
        (SYSTEM.replace("\n", "\n▁").replace("▁\n", "\n").rstrip("▁"), 1, "SentencePiece"),
        ("O\nO\nO\nO\n\nO\n\nO\nO\n", 6, "has 1 tag, where sentence 2 has 2 tokens"),
        ("O\nO\nO\nO\n\nO\nO\n", 6, "has 2 sentences, but the input has 3"),
        ("O\nO\nleft O\nO\n", 3, "most lines have only a tag"),
    ],
)
def test_invalid_columns_are_rejected_with_their_line(system, line_number, expected_text):
    assert_rejected(system, GOLD, line_number, expected_text)


@pytest.mark.parametrize(
    ("system", "line_number", "expected_text"),
    [
        ("\n", None, "has no tokens"),
        ("# a remark\n", None, "has only comments"),
        ("Ann\nleft\n", 1, "'Ann' has no tag"),
        ("Ann,B-PER\nleft,O\n", 1, "',' separates the columns"),
        ("Ann;B-PER\nleft;O\n", 1, "';' separates the columns"),
        ("B-PER\tAnn\nO\tleft\n", 1, "Column 1 holds tags"),
        ("Ann\tB-PER\t0.98\nleft\tO\t0.99\n", 1, "Column 2 holds tags"),
        ("Ann\t1\nleft\t0\n", 1, "'1' is not a tag"),
        ('<?xml version="1.0"?>\n<s><e type="PER">Ann</e> left</s>\n', 2, "This is XML"),
        ("1\tAnn\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tleft\t_\t_\t_\t_\t0\troot\t_\t_\n", 1, "This is CoNLL-U"),
    ],
)
def test_a_file_without_usable_tags_is_rejected_with_the_cause(system, line_number, expected_text):
    assert_rejected(system, TWO_TOKENS, line_number, expected_text)


@pytest.mark.parametrize("delimiter", ["\t", " "])
@pytest.mark.parametrize(
    "tags",
    ["I-PER|B-LOC", "O|B-LOC", "I-PER#O", "I-PER,B-LOC", "I-PER+B-LOC", "I-PER B-LOC", "I-PER\tB-LOC"],
)
def test_several_tags_for_one_token_are_rejected(tags, delimiter):
    system = GOLD.replace("\t", delimiter).replace("I-PER", tags)
    assert_rejected(system, GOLD, 2, "several tags")
    with pytest.raises(Refused, match=r"gold, line 2: .*several tags"):
        scoring.prepare("chunking", build_source(system, "gold"))


def test_a_sentence_of_another_length_has_no_chunks():
    report = score_and_check(SYSTEM.replace("#yolo\tB-TAG\n", "#yolo\tB-TAG\n##s\tO\n"))
    assert report.counts == {"matched": 1, "predicted": 3, "gold": 4}
    assert "WordPiece" in report.warnings[0]
    assert "1 sentence (line 6). Each counts as having no chunks" in report.warnings[1]


@pytest.mark.parametrize(
    ("system", "expected_text"),
    [
        ("Ann\tO\tB-PER\nleft\tO\tO\n", "Column 2 holds tags too, but only column 3 is scored"),
        ("Ann NNP B-PER B-NP\nleft VBD O B-VP\n", "Column 3 holds tags too, but only column 4 is scored"),
        ("Ann B-LOC B-ORG B-PER\nleft O O O\n", "Columns 2, 3 hold tags too"),
    ],
)
def test_an_ignored_column_of_tags_gets_a_warning(system, expected_text):
    assert expected_text in score_and_check(system, TWO_TOKENS).tally.feedback[0]
    assert expected_text in score_and_check(TWO_TOKENS, system).warnings[-1]


@pytest.mark.parametrize(
    ("system", "input", "options"),
    [
        ("Ann NNP B-NP B-PER\nleft VBD B-VP O\n", None, {}),
        ("Ann B-PER B-PER\nleft O O\n", None, {}),
        ("Ann B-NAME B-PER\nleft O O\n", "Ann B-NAME\nleft O\n", {}),
        ("Ann O B-PER\nleft O O\n", None, {"tag_column": 3}),
    ],
)
def test_feature_columns_and_a_chosen_tag_column_get_no_warning(system, input, options):
    assert_perfect(score_and_check(system, system, input, **options), 1)


def test_gold_with_token_numbers_and_two_tag_columns_needs_the_column_options():
    with pytest.raises(Refused, match=r"Column 1 holds token numbers.*Column 3 holds tags too"):
        scoring.prepare("chunking", build_source(NESTED_ENTITIES))
    assert_perfect(score_and_check(NESTED_ENTITIES, NESTED_ENTITIES, token_column=2, tag_column=3), 2)


def test_token_numbers_in_the_token_column_are_named():
    assert_rejected("1\tAnn\tB-PER\n2\tleft\tO\n", TWO_TOKENS, 1, "Column 1 holds token numbers")


def test_tags_that_are_appended_after_the_chosen_column_get_a_warning():
    gold = "1\tAnn\tB-PER\n2\tleft\tO\n"
    options = {"token_column": 2, "tag_column": 3}
    after_placeholders = score_and_check("1\tAnn\tO\tB-PER\n2\tleft\tO\tO\n", gold, **options)
    after_gold = score_and_check("1\tAnn\tB-PER\tO\n2\tleft\tO\tO\n", gold, **options)
    for report in (after_placeholders, after_gold):
        (warning,) = report.warnings
        assert "Column 4 holds tags too" in warning
    assert after_placeholders.tally.feedback


@pytest.mark.parametrize(
    ("tag", "expected_text"),
    [("B-per", "letter case"), ("B-B-PER", "a B- or I- prefix"), ("B-PERSON", "never occur in gold: 'PERSON'")],
)
def test_types_that_gold_lacks_are_named_only_to_those_who_hold_gold(tag, expected_text):
    report = score_and_check(TWO_TOKENS.replace("B-PER", tag), TWO_TOKENS)
    assert expected_text in report.warnings[0]
    assert report.tally.feedback == []
