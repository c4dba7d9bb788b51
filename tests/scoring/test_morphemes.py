import json
import re
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scoring
from scoring import Refused, Source
from scoring.errors import format_line_numbers
from scoring.morphemes import Morphemes, columns
from tests.scoring import morphemes_reference
from tests.support import get_shared_directory

GOLD, SYSTEM = Morphemes.example
WORDS = [f"Word{number}" for number in range(20)]


def make_source(text, name="file"):
    return Source(name, text.encode())


def format_lines(words):
    return "".join(f"{word}\tx\n" if word else "\n" for word in words)


def score_texts(gold, system, **options):
    return scoring.prepare("morphemes", make_source(gold, "gold"), **options).score(make_source(system))


def get_messages(system, words=WORDS, **options):
    """Return the warnings or the error, which must be the same with no gold and with any gold."""

    def run_check(function):
        try:
            return " ".join(function())
        except Refused as error:
            return f"rejected: {error}"

    message = run_check(
        lambda: scoring.check("morphemes", make_source("\n".join(words)), make_source(system), **options)
    )
    for other_columns in ("x", "a @@b\t101"):
        gold = "".join(f"{word}\t{other_columns}\n" for word in words)
        assert run_check(lambda gold=gold: score_texts(gold, system, **options).tally.feedback) == message
    return message


def test_the_worked_example_gives_its_documented_counts():
    report = score_texts(GOLD, SYSTEM)
    assert report.counts == {"matched": 3, "predicted": 5, "gold": 6}
    assert list(report.overall.values.values()) == [Fraction(6, 11), Fraction(3, 5), Fraction(1, 2), 1]
    assert report.gold.describe(report.tally.evidence(1)) == "funniest\ngold:   [fun] [y] est\nsystem: [funny] est"
    distance = Morphemes.metrics(report.gold.options)[-1]
    assert (distance.format_value(Fraction(1)), distance.higher_is_better) == ("1.00", False)


def test_categories_cover_only_the_chosen_rows():
    (breakdown,) = score_texts(GOLD, SYSTEM).breakdowns(np.array([False, True]))
    assert {name: totals.counts["matched"] for name, totals in breakdown.groups.items()} == {"110": 1}
    assert breakdown.metric_formats[-1].name == "distance"
    assert not score_texts(SYSTEM, SYSTEM).breakdowns()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SYSTEM.replace("\n", "\r\n"),
        SYSTEM.rstrip(),
        "\n" + SYSTEM.replace("\n", "\n \t\n"),
        SYSTEM + "\n \n\t\t\n",
        SYSTEM.replace("\t", "\t\t"),
        SYSTEM.replace("\t", "  \t"),
        SYSTEM.replace("\n", "\t\n"),
        SYSTEM.replace("\n", "\t000\tmore\n"),
        "\t" + SYSTEM,
    ],
)
def test_a_file_as_people_save_it_scores_like_a_clean_one(text):
    report = score_texts(GOLD, text)
    assert (report.overall, report.warnings) == (score_texts(GOLD, SYSTEM).overall, [])


@pytest.mark.parametrize("line", ["b\t", "b", "", "b\t\t1"])
def test_an_empty_answer_is_one_empty_morpheme_and_is_reported(line):
    report = score_texts("a\ta\nb\t1\nc\tc\n", f"a\ta\t1\n{line}\nc\tc\t1\n")
    assert report.counts == {"matched": 2, "predicted": 3, "gold": 3}
    assert report.warnings == ["No morphemes after a TAB on 1 line (2). Each counts as one empty morpheme."]


RESPELT = ["word0", "word1", "word2", "#NAME?", *WORDS[4:]]


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        (format_lines(RESPELT), r"^Other words than the input's on 4 lines \(1, 2, 3, 4\)"),
        (
            format_lines(RESPELT[:9] + WORDS[10:]),
            "^rejected: file, line 10: .*19 lines.*'Word10' where the input has 'Word9'",
        ),
        (format_lines([*RESPELT[:9], "", "", *WORDS[10:]]), "^rejected: file, line 10: .*21 lines.*has nothing where"),
        (format_lines(["#NAME?"] * 3 + WORDS[3:9] + WORDS[10:]), "^rejected: file, line 10: "),
        (format_lines(["#NAME?"] * 3 + WORDS[3:]), "^Other words(?!.*misaligned)"),
        (format_lines(WORDS[:18] + WORDS[19:]), "^rejected: file, line 19: .*first differ here"),
        (format_lines(RESPELT[:12]), "^rejected: file, line 12: .*ends here, before 'Word12'"),
        (format_lines([*WORDS, "more"]), "^rejected: file, line 21: .*surplus"),
        (format_lines(["word", *WORDS]), "^rejected: file, line 1: .*first differ here"),
        (format_lines([*WORDS[:15], *WORDS[16:], "more"]), "^Other words.*On line 16.*misaligned"),
        (format_lines([*WORDS[:14], *WORDS[15:], "more"]), "^rejected: file, line 15: .*6 of 20 words.*another file"),
        (format_lines(WORDS).replace("\t", ","), "^rejected: file, line 1: no line has morphemes after a TAB"),
        ("\n\n", "^rejected: file: is empty"),
        ("a\tb\nc\t" + "x " * 10_000, "^rejected: file, line 2: is longer than the limit"),
        ("a\tb\nc\td" + "\u0301\u0323" * 51, "^rejected: file, line 2: .*accents in a row"),
        ("a" + "\tb" * 100, "^rejected: file: .*100 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_check_and_tally_name_the_same_problem_whatever_gold_is(system, expected):
    assert re.search(expected, get_messages(system))


@pytest.mark.parametrize(
    ("morphemes", "cause"),
    [
        ("walk@@ ed", "'@@' stands before the space"),
        ("walk@@ed", "'@@' has no space before it"),
        ("▁walk ed", "SentencePiece"),
        ("walk ##ed", "WordPiece"),
        ("walk @@##ed", "WordPiece"),
        ("walk ed</w>", "end-of-word"),
        ("walk + ed", "'+' stands between"),
        ("walk+ed", "'+' stands between"),
        ("walk-ed", "'-' stands between"),
        ("walk/STM ed/SUF", "categories such as /STM"),
        ('"walk @@ed"', "CSV quotation marks"),
        ("['walk', 'ed']", "Python or JSON list"),
        ("<s> walk @@ed </s>", "markup"),
        ("walk @@ed ", "An empty morpheme on 1 line (2), as in 'walk @@ed '"),
        (" walk @@ed", "An empty morpheme on 1 line (2)"),
        ("walk  @@ed", "An empty morpheme on 1 line (2)"),
        ("walk @@ ed", "An empty morpheme on 1 line (2)"),
        ("walk | ed", "An empty morpheme on 1 line (2)"),
        ("walk @@ed\twal @@ked", "rejected: file, line 2: column 3 also holds morphemes"),
        ("110\t0.9\twalk ed", "rejected: file, line 2: column 4 also holds morphemes"),
        ("walk\ted", "rejected: file, line 2: TABs separate the morphemes"),
    ],
)
def test_another_notation_is_named(morphemes, cause):
    assert cause in get_messages(f"ran\tran\nwalked\t{morphemes}\n", ["ran", "walked"])


@pytest.mark.parametrize(
    ("item", "morphemes"),
    [("e-mails", "e-mail @@s"), ("a+b", "a+b"), ("hot dogs", "hot dog @@s"), ("dogs", "dog|s\tdog|s\tdogs")],
)
def test_marks_of_the_input_and_harmless_columns_get_no_message(item, morphemes):
    assert get_messages(f"{item}\t{morphemes}\n", [item]) == ""


def test_only_the_holder_of_gold_is_told_of_its_notation_and_letter_case():
    report = score_texts("walked\twalk@@ ed\n", "walked\tWALK @@ED\n")
    assert report.tally.feedback == []
    assert "upper case and gold in lower case" in report.tally.notes[0]
    assert report.gold.notes[0].startswith("In gold: In this file '@@' stands before the space")


def test_blank_lines_in_gold_and_the_input_are_skipped():
    input = make_source("\nunhappiness\n \nfunniest\n")
    report = score_texts(GOLD.replace("\n", "\n\n"), SYSTEM, input=input)
    assert (report.overall, report.warnings) == (score_texts(GOLD, SYSTEM).overall, [])


def test_a_missing_file_matches_nothing():
    table = score_texts(GOLD, SYSTEM).gold.tally_missing().table
    assert [table[name].sum() for name in Morphemes.counts] == [0, 2, 6]


def test_too_many_lines_are_rejected(monkeypatch):
    monkeypatch.setattr(columns, "MAX_LINES", 20)
    assert "limit of 20 lines" in get_messages(format_lines([*WORDS, "more"]))


def test_sentences_differ_word_by_word():
    sentences, system = ["The dogs bark .", "Cats do not ."], format_lines(["the dogs  bark .", "cats do not ."])
    assert get_messages(system, sentences).startswith("Other words")
    assert "2 of 8 words" in get_messages(system, sentences, max_differing=0.2)
    assert "after word 1, the file has 'not .'" in get_messages(format_lines([sentences[0], "Cats not ."]), sentences)


@pytest.mark.parametrize(
    ("gold", "input", "expected"),
    [
        ("a\ta\nb\n", None, "gold, line 2: 'b' has no morphemes"),
        ("a\ta\n\nb\n", None, "gold, line 3: 'b' has no morphemes"),
        ("a\ta\nb @@s\tbs\n", None, "gold, line 2: the first column holds morphemes"),
        ("a\ta\n\tb\n", None, "gold, line 2: has no word"),
        ("word\tsegments\n" + GOLD, None, "gold, line 1: .*header row"),
        ("cats,cat @@s\n", None, "gold, line 1: .*',' separates the columns"),
        (GOLD, GOLD, "input, line 1: has a second column"),
        (GOLD, "unhappiness\n", "gold, line 2: .*surplus"),
        (GOLD, "other\nwords\n", "gold, line 1: .*another file"),
        ("".join(f"a\ta\t{number}\n" for number in range(1001)), None, "1,000 categories"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_gold_or_input_is_rejected(gold, input, expected):
    with pytest.raises(Refused, match=expected):
        scoring.prepare("morphemes", make_source(gold, "gold"), input=input and make_source(input, "input"))


def test_keys_and_the_implied_input_hold_one_line_of_words_each():
    gold = scoring.prepare("morphemes", make_source("a\u2028b\ta @@b\t101\n c\x0b \x85d\tc d\t110\n"))
    assert gold.keys == ["a b", "c d"]
    assert gold.excerpt(range(2)).input == "a b\nc d\n"


MORPHEME_PIECES = st.lists(
    st.sampled_from(["a", "b", "ab", "é", "e\u0301", "𐌰", " @@", " @@", " ", "@", "|", "\u2028"])
)


@given(
    st.lists(st.tuples(MORPHEME_PIECES.filter(bool).map("".join), MORPHEME_PIECES.map("".join)), max_size=6), st.data()
)
def test_rows_evidence_and_excerpts_agree_with_the_plain_version(pairs, data):
    pairs = [("a", "a"), *pairs]
    gold, system = ([f"w{row}\t{pair[side]}\n" for row, pair in enumerate(pairs)] for side in (0, 1))
    report = score_texts("".join(gold), "".join(system))
    expected = [morphemes_reference.count_item(*pair) for pair in pairs]
    assert report.items.drop(columns="item").to_dict("records") == expected
    for row, counts in enumerate(expected):
        evidence = json.loads(json.dumps(report.tally.evidence(row)))
        sides = evidence["gold"], evidence["system"]
        assert [[morpheme["text"] for morpheme in side] for side in sides] == list(
            map(morphemes_reference.split_morphemes, pairs[row])
        )
        matched_gold, matched_system = (
            [morpheme["text"] for morpheme in side if morpheme["matched"]] for side in sides
        )
        assert matched_gold == matched_system
        assert (evidence["kind"], len(matched_gold)) == ("morphemes", counts["matched"])

    empty_lines = [
        line for line, (_, text) in enumerate(pairs, 1) if text and "" in morphemes_reference.split_morphemes(text)
    ]
    empty_warnings = [warning for warning in report.tally.feedback if warning.startswith("An empty morpheme")]
    assert len(empty_warnings) == bool(empty_lines)
    assert all(format_line_numbers(empty_lines) in warning for warning in empty_warnings)

    rows = np.array([True, *(data.draw(st.booleans()) for _ in pairs[1:])])
    excerpt = report.gold.excerpt(np.flatnonzero(rows))
    excerpt_report = score_texts(excerpt.gold, "".join(np.array(system)[rows]), input=make_source(excerpt.input))
    assert excerpt_report.overall == report.totals(rows)


def test_an_excerpt_keeps_its_categories():
    assert score_texts(GOLD, SYSTEM).gold.excerpt([1]).gold == "funniest\tfun @@y @@est\t110\n"


@pytest.mark.parametrize("with_input", [False, True])
def test_real_entries_get_their_published_figures_and_the_wrong_file_is_rejected(with_input):
    directory = get_shared_directory("morphemes")

    @cache
    def prepare_gold(gold):
        input = next((directory / gold).parent.glob("input.tsv*")) if with_input else None
        return scoring.prepare("morphemes", directory / gold, input=input)

    scored_count = 0
    for entry in json.loads((directory / "expected.json").read_text()):
        gold, system = prepare_gold(entry["gold"]), directory / entry["submission"]
        if entry["submission"] == "ces/systems/NUM_DI.tsv":
            with pytest.raises(Refused, match="seems to be another file"):
                gold.score(system)
            continue
        report = gold.score(system)
        groups = {"all": report.overall}
        for breakdown in report.breakdowns():
            groups |= breakdown.groups
        assert groups.keys() == entry["official_script"].keys()
        for name, totals in groups.items():
            metrics = {key: value * (1 if key == "distance" else 100) for key, value in totals.metrics.items()}
            printed = {key: float(value) for key, value in entry["official_script"][name].items()}
            assert metrics == pytest.approx(printed, abs=0.005001)
            if published := (entry["published_scores"] or {}).get(name):
                assert metrics == pytest.approx(published, abs=1e-9)
        scored_count += 1
    assert scored_count == 25
