"""CoNLL-U files as users write them, the input, and what the task shows beside its counts."""

import re
import unicodedata

import numpy as np
import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring import Refused, Source
from scoring.dependencies import Dependencies
from scoring.dependencies.conllu import MAX_REGION_WORDS, MAX_SENTENCE_WORDS
from scoring.error_analysis.analyses import build_analysis, render_analysis
from scoring.error_analysis.arc_layout import lay_out_arcs

GOLD, SYSTEM = Dependencies.example
INPUT = "Vamos al mar.\nVen ya\n"


def format_sentence(*words, misc="_"):
    """Each word is (FORM, HEAD, DEPREL)."""
    lines = [
        f"{word_id}\t{form}\t_\tX\t_\t_\t{head}\t{relation}\t_\t{misc}\n"
        for word_id, (form, head, relation) in enumerate(words, 1)
    ]
    return "".join(lines) + "\n"


def format_chain(forms, misc="_"):
    return format_sentence(*[(form, index, "dep") for index, form in enumerate(forms)], misc=misc)


def prepare(gold=GOLD, input=None, **options):
    input_source = input and Source("input", input.encode())
    return scoring.prepare("dependencies", Source("gold", gold.encode()), input=input_source, **options)


def score(system=SYSTEM, gold=GOLD, **options):
    return prepare(gold, **options).score(Source("system", system.encode()))


def get_implied_input(gold):
    task = prepare(gold)
    return task.excerpt(range(len(task.keys))).input


def test_the_example_has_the_counts_of_the_definition():
    report = score()
    assert report.items[["las_correct", "las_gold", "las_predicted"]].values.tolist() == [[2, 5, 4], [2, 2, 2]]
    assert (report.metrics["las"], report.metrics["precision"], report.metrics["recall"]) == (8 / 13, 4 / 6, 4 / 7)
    assert (report.counts["elas_correct"], report.counts["eulas_correct"]) == (4, 5)
    assert report.warnings == []


def test_precision_and_recall_are_those_of_the_metric_that_ranks():
    report = score(rank_by="uas")
    assert report.gold.ranking(report.gold.options) == ("uas", "precision")
    assert (report.metrics["precision"], report.metrics["recall"]) == (5 / 6, 5 / 7)


@pytest.mark.parametrize(
    "system",
    [
        SYSTEM.rstrip(),
        SYSTEM.replace("\n\n", "\n\n\n"),
        "\ufeff" + SYSTEM.replace("\n", "\r\n"),
        SYSTEM.replace("\n\n", "\n" + "\t" * 9 + "\n"),
        SYSTEM.replace("\n\n", "\n \n"),
        SYSTEM.replace("_\n", "_\t\n"),
        "\n# newdoc\n\n" + SYSTEM.replace("\n2\t", "\n# a comment\n2\t") + "# the end\n",
        SYSTEM.replace("\tmar\tmar", "\tm\xa0a r\tmar"),
    ],
)
def test_a_file_as_users_save_it_scores_like_the_clean_one(system):
    assert score(system).counts == score().counts


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("\t1\tobj", "\t2\tobj", 2, "cycle"),
        ("\t1\tobj", "\t3\tobj", 3, "cycle"),
        ("\t1\tobj", "\t5\tobj", 3, "word 5, but the sentence has 4 words"),
        ("\t1\tobj", "\t-1\tobj", 3, "HEAD, the seventh column, is '-1'"),
        ("\t1\tobj", "\t_\tobj", 3, "HEAD, the seventh column, is '_'"),
        ("\t1\tobj", "\t0\tobj", 3, "second root"),
        ("1:obl", "9:obl", 3, "DEPS refers to word 9"),
        ("1:obl", "obl", 3, "DEPS, the ninth column, is 'obl'"),
        ("3\tmar", "4\tmar", 3, "'4' where 3 is expected"),
        ("3\tmar", "03-Apr\tmar", 3, "spreadsheet"),
        ("3\tmar", "3-9\tmar\t_\t_\t_\t_\t_\t_\t_\t_\n3\tmar", 3, "not followed by all of its words"),
        ("\n\n1\tVen", "\n1\tVen", 5, "blank line after each sentence"),
        ("3\tmar", "3\t ", 3, "FORM is empty"),
        ("3\tmar", "3\tmer", 3, "the file has 'er.Venya' where the input has 'ar.Venya'"),
        ("\t1:obl\t_", "", 3, "8 columns"),
        ("\t1:obl\t_", "\t1:obl\t_\t0.9", 3, "11 columns"),
        ("\t", " ", 1, "Spaces stand in place of TABs"),
        ("\t", ",", 1, "CSV"),
        (SYSTEM[SYSTEM.index("1\tVen") :], "", 4, "ends early"),
        (SYSTEM, "# nothing\n", None, "no sentence"),
    ],
)
def test_a_bad_file_is_rejected_with_its_line_and_cause_by_check_and_score_alike(old, new, line, cause):
    system = Source("system", SYSTEM.replace(old, new).encode())
    with pytest.raises(Refused, match=re.escape(cause)) as scored:
        prepare().score(system)
    with pytest.raises(Refused) as checked:
        scoring.check("dependencies", Source("input", INPUT.encode()), system)
    assert (scored.value.line, str(scored.value)) == (line, str(checked.value))


def test_an_option_allows_several_roots():
    assert score(SYSTEM.replace("\t1\tobj", "\t0\tobj"), allow_multiple_roots=True).counts["uas_correct"] == 4


def test_text_is_not_normalized_and_another_unicode_form_is_named():
    decomposed = format_chain([unicodedata.normalize("NFD", "café"), "noir"])
    assert score(decomposed, decomposed).metrics["las"] == 1
    with pytest.raises(Refused, match="Unicode normalization"):
        score(format_chain(["café", "noir"]), decomposed)


def test_a_file_without_deps_is_warned_of_where_they_rank():
    system = re.sub(r"\t\d:\w+\t", "\t_\t", SYSTEM)
    assert score(system).warnings == []
    assert "DEPS" in score(system, rank_by="elas").tally.feedback[0]


def test_relations_of_another_convention_are_named_only_to_holders_of_gold():
    report = score(re.sub(r"\t(root|case|punct|advmod)\t", lambda match: match[0].upper(), SYSTEM))
    assert "letter case" in report.warnings[0]
    assert report.tally.feedback == []


def test_a_long_chain_of_heads_is_scored_up_to_the_limit():
    chain = format_chain("a" * MAX_SENTENCE_WORDS)
    assert score(chain, chain).counts["las_correct"] == MAX_SENTENCE_WORDS
    with pytest.raises(Refused, match="line 1: this sentence is longer than the limit of 100,000 words"):
        score(format_chain("a" * (MAX_SENTENCE_WORDS + 1)), chain)


def test_a_multiword_region_is_aligned_up_to_the_limit():
    def format_multiword_token(word_count):
        return f"1-{word_count}\tab\t_\t_\t_\t_\t_\t_\t_\t_\n" + format_chain("a" * word_count)

    largest = format_multiword_token(MAX_REGION_WORDS)
    assert score(largest, largest).counts["las_correct"] == MAX_REGION_WORDS
    with pytest.raises(Refused, match=r"line 1: the adjacent multiword tokens .* limit of 2,000 words"):
        score(format_multiword_token(MAX_REGION_WORDS + 1), largest)


def test_a_missing_file_has_gold_counts_and_no_others():
    counts = prepare().score_missing().counts
    assert {name: count for name, count in counts.items() if count} == {
        name: count for name, count in score().counts.items() if name.endswith("_gold")
    }


def test_the_implied_input_is_running_text():
    assert get_implied_input(GOLD) == "Vamos al mar. Ven ya\n"


@pytest.mark.parametrize(
    ("first_gold", "second_gold"),
    [
        # Gold that does not say how its text was spaced.
        (format_chain(["It", "'s", "."]) + format_chain(["Go"]), format_chain(["It's", ".", "Go"])),
        ("# text = Go\n" + format_chain(["Go"]) + format_chain(["It", "'s"]), format_chain(["Go", "It's"])),
        # A script without spaces, with SpaceAfter=No or only with comments.
        (
            format_chain(["我们", "走"], "SpaceAfter=No") + format_chain(["好"], "SpaceAfter=No"),
            format_chain(["我", "们走好"], "SpaceAfter=No"),
        ),
        (
            "# text = 我们走\n"
            + format_chain(["我们", "走"])
            + "# newpar\n# text = 好吧\n"
            + format_chain(["好", "吧"]),
            "# text = 我们走好吧\n" + format_chain(["我", "们", "走好吧"]),
        ),
        (
            "# text = We go.\n" + format_chain(["We", "go", "."]) + "# text = Come on\n" + format_chain(["Come", "on"]),
            "# text = We go. Come on\n" + format_chain(["We", "go.", "Come on"]),
        ),
    ],
)
def test_the_implied_input_does_not_depend_on_boundaries(first_gold, second_gold):
    assert get_implied_input(first_gold) == get_implied_input(second_gold)


def test_the_input_may_be_conllu_but_not_with_a_parse():
    tokenized = prepare(input=re.sub(r"\t\d\t\w+\t\d:\S+", "\t_\t_\t_", GOLD))
    assert tokenized.score(SYSTEM.encode()).counts == score().counts
    assert tokenized.excerpt([1]).input == "1\tVen" + "\t_" * 8 + "\n2\tya" + "\t_" * 8 + "\n\n"
    with pytest.raises(Refused, match="input, line 2: the input has a HEAD"):
        prepare(input=GOLD)


def test_gold_must_have_the_text_of_the_input():
    with pytest.raises(Refused, match="gold, line 9: the text first differs"):
        prepare(input=INPUT.replace("Ven", "Van"))


def test_an_excerpt_holds_its_own_sentences_alone():
    first, second = (prepare().excerpt([row]) for row in range(2))
    assert first.gold + second.gold == GOLD
    assert (first.input, second.input) == ("Vamos al mar.\n", "Ven ya\n")


def test_breakdowns_count_the_selected_sentences():
    relations, tags, arc_lengths, sentence_lengths = score().breakdowns(np.array([True, False]))
    assert {name: list(group.counts.values()) for name, group in relations.groups.items()} == {
        "case": [0, 1, 1],
        "punct": [1, 1, 1],
        "root": [1, 1, 1],
        "det": [0, 1, 0],
        "obl": [0, 1, 0],
        "obj": [0, 0, 1],
    }
    assert tags.groups["NOUN"].counts == {"correct": 0, "gold": 1, "predicted": 1}
    assert arc_lengths.groups["3–6"].counts == {"correct": 1, "gold": 2, "predicted": 1}
    assert sentence_lengths.groups["1–10"].metrics["las"] == 4 / 9


def test_evidence_marks_heads_labels_and_tokenization():
    evidence = score(SYSTEM.replace("1\tpunct", "3\tpunct")).tally.evidence(0)
    assert [word["status"] for word in evidence["gold"]] == ["matched", "token", "token", "label", "head"]
    assert [word["partner"] for word in evidence["system"]] == [0, None, 3, 4]


def test_a_head_in_another_gold_sentence_is_marked_as_such():
    report = score(format_chain("abcd"), format_chain("ab") + format_chain("cd"))
    assert [word["head"] for word in report.tally.evidence(1)["system"]] == [None, 0]
    assert "a word of another sentence" in report.gold.describe(report.tally.evidence(1))


@pytest.mark.parametrize(("forms", "is_reversed"), [(["one", "two"], False), (["אחת", "שתיים"], True)])
def test_the_diagram_has_gold_above_and_follows_the_direction_of_the_text(forms, is_reversed):
    diagram = lay_out_arcs(score(format_chain(forms), format_chain(forms)).tally.evidence(0))
    assert (diagram.words[0].x > diagram.words[1].x) == is_reversed
    assert [arc.label_y < 0 for arc in diagram.arcs] == [True, True, False, False]


def test_the_error_view_is_searched_by_missed_relation():
    analysis = build_analysis(score(), None)
    assert render_analysis(analysis).count('class="arcs"') == 2
    assert render_analysis(analysis, query="missed:obl").count('class="arcs"') == 1
    assert 'class="arcs"' not in render_analysis(analysis, query="missed:advmod")


@pytest.mark.parametrize(
    ("flags", "exit_code", "expected"),
    [
        ([], 1, "line 3: this is a second root"),
        (["--multiple-roots-okay", "--no-enhanced"], 0, "LAS F1 Score: 61.54\nMLAS Score: 75.00\nBLEX Score: 50.00\n"),
        (["--enhancements", "12"], 1, "--enhancements supports only 0"),
        (["--no-empty-nodes", "1"], 1, "line 8: this is an empty node"),
    ],
)
def test_ud_eval_takes_the_flags_of_the_official_scorer(flags, exit_code, expected, tmp_path):
    (tmp_path / "gold").write_text(GOLD)
    (tmp_path / "system").write_text(SYSTEM.replace("\t1\tobj", "\t0\tobj").rstrip() + "\n2.1\tgap" + "\t_" * 8)
    result = CliRunner().invoke(main, ["ud-eval", *flags, str(tmp_path / "gold"), str(tmp_path / "system")])
    assert result.exit_code == exit_code
    assert expected in result.output


@pytest.mark.parametrize("column", [2, 3, 4, 5, 7])
def test_spaces_at_the_edge_of_an_annotation_change_no_count(column):
    padded_lines = []
    for line in SYSTEM.splitlines():
        fields = line.split("\t")
        if fields[0].isdigit():
            fields[column] = f" {fields[column]} "
        padded_lines.append("\t".join(fields))
    assert score("\n".join(padded_lines)).counts == score().counts
