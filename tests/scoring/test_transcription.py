import json
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scoring
from scoring import Refused, Source
from scoring.transcription import Transcription, layouts
from scoring.transcription.evidence import build_evidence, format_evidence
from tests.scoring.morphemes_reference import compute_edit_distance
from tests.support import get_shared_directory, run_goldboard

GOLD, SYSTEM = Transcription.example
IDS = "u1\nu2\n"
COUNTS = {"substitutions": 1, "insertions": 1, "deletions": 1, "reference": 8}


def make_source(text, name="file"):
    return Source(name, text.encode())


def score_texts(gold, system, input=None, **options):
    prepared = scoring.prepare(
        "transcription", make_source(gold, "gold"), input and make_source(input, "input"), **options
    )
    return prepared.score(make_source(system, "system"))


def count_errors(report):
    return report.items[["substitutions", "insertions", "deletions"]].sum(axis=1).tolist()


def test_the_rate_is_all_edits_over_the_reference_length():
    report = score_texts(GOLD, SYSTEM)
    assert report.counts == COUNTS
    assert report.overall.values == {
        "error_rate": Fraction(3, 8),
        "substitution_rate": Fraction(1, 8),
        "insertion_rate": Fraction(1, 8),
        "deletion_rate": Fraction(1, 8),
        "utterance_error_rate": 1,
    }
    assert report.warnings == []


def test_lower_is_better_for_every_metric():
    assert not any(metric.higher_is_better for metric in Transcription.metrics(Transcription.option_type()))


@pytest.mark.parametrize("name", ["greedy", "morfessor", "every-letter"])
@pytest.mark.parametrize("unit", ["words", "letters"])
def test_totals_match_jiwer(name, unit):
    directory = get_shared_directory("speech/transcription")
    expected = json.loads((directory / "expected.json").read_text())
    jiwer = expected["results"][name][unit]["jiwer"]
    report = scoring.prepare("transcription", directory / expected["references"], unit=unit).score(
        directory / f"{name}.tsv"
    )
    counts = report.counts
    assert report.overall.values["error_rate"] == Fraction(jiwer["errors"], jiwer["N"])
    assert (counts["reference"], counts["insertions"] - counts["deletions"]) == (jiwer["N"], jiwer["I"] - jiwer["D"])


@pytest.mark.parametrize(
    ("options", "gold", "system", "error_count", "length"),
    [
        ({}, "a cat", "acat", 2, 2),
        ({"unit": "letters"}, " a   cat ", "acat", 1, 5),
        ({"unit": "letters", "count_spaces": False}, "a cat", "acat", 0, 4),
        ({"unit": "letters"}, "pää", "pa\u0308a", 1, 3),
        ({"unit": "phonemes"}, "tʃ aɪ l d", "ʃ aɪ l d", 1, 4),
        ({}, "Éa b", "éa B", 2, 2),
        ({"ignore_case": True, "unit": "letters"}, "Éß b", "éß B", 0, 4),
        ({"ignore_case": True, "unit": "letters"}, "İZMİR", "izmir", 0, 5),
        ({"ignore_case": True, "unit": "letters"}, "ΤΗΣ ΓΗΣ", "τησγης", 1, 7),
    ],
)
def test_options_choose_the_units(options, gold, system, error_count, length):
    report = score_texts(f"u {gold}", f"u {system}", **options)
    assert (count_errors(report), report.counts["reference"]) == ([error_count], length)


LAYOUTS = {
    "tabs": "{id}\t{text}\n",
    "kaldi": "{id} {text}\n",
    "trn": "{text} ({id})\n",
    "sphinx": "{text} ({id} -4012)\n",
    "windows": " {id}\t\t{text} \t\r\n\r\n",
    "loose trn": ";; a comment\n{text}( {id} ) \r\n",
}


def format_layout(text, layout):
    pairs = (line.split("\t") for line in text.splitlines())
    return "\ufeff" + "".join(LAYOUTS[layout].format(id=name, text=words) for name, words in pairs)


@pytest.mark.parametrize("gold", LAYOUTS)
@pytest.mark.parametrize("system", LAYOUTS)
def test_any_two_formats_score_alike(gold, system):
    report = score_texts(format_layout(GOLD, gold), format_layout(SYSTEM, system))
    assert (report.counts, report.gold.keys, report.warnings) == (COUNTS, ["u1", "u2"], [])


def test_tabs_between_words_are_spaces():
    assert score_texts(GOLD.replace(" ", "\t"), SYSTEM.replace(" ", "\t", 2)).counts == COUNTS


def test_brackets_in_a_text_are_not_taken_for_ids():
    gold = "u1 well (laughs)\nu2 no (laughs)\n"
    assert count_errors(score_texts(gold, "u1 well (laughs)\nu2 no (coughs)\n")) == [0, 1]
    assert count_errors(score_texts(gold, "well (laughs) (u1)\n(u2)\n")) == [0, 2]
    assert score_texts("u1 well (laughs)\n", "u1 well", input="u1").counts["deletions"] == 1


def test_a_missing_utterance_is_all_deletions():
    report = score_texts(GOLD, "u2\tgood morning\nu9\textra\n")
    assert report.counts == {"substitutions": 0, "insertions": 0, "deletions": 6, "reference": 8}
    assert report.warnings == [
        "No line for 1 utterance ('u1'). A missing utterance counts as all deletions.",
        "Ignored 1 utterance ('u9') that the input lacks, the first on line 2.",
    ]


def test_order_and_identical_repeats_make_no_difference():
    assert score_texts(GOLD, "".join(reversed(SYSTEM.splitlines(keepends=True))) * 2).counts == COUNTS


def test_words_heard_in_silence_are_insertions():
    report = score_texts("u1\nu2 yes\n", "u1 oh no\nu2 yes\n")
    assert report.metrics["error_rate"] == 2
    assert report.totals(np.array([True, False])).values["error_rate"] is None
    assert "no text for 1 utterance ('u1')" in report.gold.notes[0]


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (" \n", "system: is empty"),
        ("u1 a\n\nu1 b\n", "system, line 3: the id 'u1' is also on line 1, with another text"),
        ("a (u1)\nb (u2\n", "system, line 2: does not end with an (id)"),
        ("u1\t\t0.1\nu2\tgood morning\t0.9\n", "system, line 2: has 3 columns"),
        ("\nthe cat\n", "system, line 2: no line has an id of the input, such as 'u1'. This one has 'the'"),
        ("u1 a\nu2 " + "a" * layouts.MAX_LINE_CHARACTERS, "system, line 2: is longer than the limit"),
        ("\n" * (layouts.MAX_LINES + 1), "system: has more than the limit of 5,000,000 lines"),
        ("u1 a" + "\u0301\u0323" * 100, "system, line 1: has more than the limit of 100 accents"),
    ],
    ids=["empty", "conflict", "broken trn", "columns", "no ids", "long line", "many lines", "many accents"],
)
def test_check_and_score_reject_in_the_same_words(system, message):
    with pytest.raises(Refused, match=re.escape(message)) as score_error:
        score_texts(GOLD, system)
    with pytest.raises(Refused) as check_error:
        scoring.check("transcription", make_source(IDS), make_source(system, "system"))
    assert str(check_error.value) == str(score_error.value)


def test_feedback_follows_the_input_and_not_gold():
    ids, system = "a\nb\nc\n", "b x\nd y\n"
    feedback = scoring.check("transcription", make_source(ids), make_source(system))
    assert "('a', 'c')" in feedback[0]
    for gold in ("a x\nb y\nc z\n", "c\nb\na q\n"):
        assert score_texts(gold, system, ids).tally.feedback == feedback


@pytest.mark.parametrize(
    ("input", "message"),
    [
        (GOLD, "input, line 1: has more than an id"),
        ("u1\n", "gold, line 2: the input has no utterance 'u2'"),
        ("u1\nu2\nu3\n", "input, line 3: gold has no utterance 'u3'"),
    ],
)
def test_an_input_that_is_not_the_ids_of_gold_is_rejected(input, message):
    with pytest.raises(Refused, match=message):
        score_texts(GOLD, SYSTEM, input)


def test_an_excerpt_holds_and_scores_only_its_rows():
    excerpt = score_texts(format_layout(GOLD, "trn"), SYSTEM).gold.excerpt([1])
    assert (excerpt.gold, excerpt.input) == ("u2\tgood morning\n", "u2\n")
    assert count_errors(score_texts(excerpt.gold, SYSTEM, excerpt.input)) == [1]


def test_breakdowns_group_by_length_and_speaker():
    report = score_texts("ann-1 a b c d e\nann-2 a b c d e f\nbob_1 a\n", "ann-1 a b c d e\nann-2 a b c\nbob_1 b\n")

    def get_error_rates(rows=None):
        return {
            breakdown.title: {name: totals.values["error_rate"] for name, totals in breakdown.groups.items()}
            for breakdown in report.breakdowns(rows)
        }

    assert get_error_rates() == {
        "Length in words": {"0–5": Fraction(1, 6), "6–10": Fraction(1, 2)},
        "Speaker": {"ann": Fraction(3, 11), "bob": 1},
    }
    assert get_error_rates(np.array([True, False, True])) == {"Speaker": {"ann": 0, "bob": 1}}


def test_the_trace_shows_the_alignment(tmp_path):
    (tmp_path / "gold").write_text(GOLD)
    (tmp_path / "system").write_text(SYSTEM)
    output = run_goldboard("score", "transcription", "gold", "system", "--trace", cwd=tmp_path).stdout
    assert "u1\ngold:   the cat  sat on the mat\nsystem: the cats sat on *** mat\n            S           D\n" in output
    assert re.search(r"Word error rate +37\.50", output)


def test_a_trace_lines_up_wide_letters_wraps_and_spells_out_control_characters():
    assert format_evidence(build_evidence("u", "日本語", "日語")).endswith("日本語\nsystem: 日**語\n          D")
    assert format_evidence(build_evidence("u", "a" * 150, "a" * 150)).count("gold:") == 2
    assert "\\x1b" in format_evidence(build_evidence("u", ["a"], ["\x1b"]))


TEXTS = st.lists(st.sampled_from(["a", "b", "ab", "ä", "語", "😀a", "(a)"]), max_size=30).map(" ".join)


@given(st.lists(st.tuples(TEXTS, st.none() | TEXTS), max_size=4), st.sampled_from(["words", "letters"]))
def test_counts_and_evidence_are_those_of_a_shortest_alignment(pairs, unit):
    pairs = [("a", "a"), *pairs]
    gold, system = (
        "".join(f"u{row} {text}\n" for row, text in enumerate(side) if text is not None)
        for side in zip(*pairs, strict=True)
    )
    report = score_texts(gold, system, unit=unit)
    split = str.split if unit == "words" else list
    for row, (reference, hypothesis) in enumerate(
        (split(gold_text), split(system_text or "")) for gold_text, system_text in pairs
    ):
        steps = json.loads(json.dumps(report.tally.evidence(row)))["steps"]
        assert [step["gold"] for step in steps if step["edit"] != "insertion"] == reference
        assert [step["system"] for step in steps if step["edit"] != "deletion"] == hypothesis
        assert all((step["edit"] == "match") == (step["gold"] == step["system"]) for step in steps)
        edits = [sum(step["edit"] + "s" == name for step in steps) for name in Transcription.counts[:3]]
        assert [report.tally.table[name][row] for name in Transcription.counts] == [*edits, len(reference)]
        assert sum(edits) == compute_edit_distance(reference, hypothesis)
