import json
from fractions import Fraction
from unicodedata import normalize

import numpy as np
import pytest

import scoring
from scoring import Refused, Source
from scoring.metrics import build_sort_key
from scoring.segmentation import Segmentation, word_list
from tests.support import get_shared_directory

GOLD = "cafés\tcafé s\nunkind\tun kind\nwalked\twalk ed\n"
WORDS = "cafés\nunkind\nwalked\n"
SYSTEM = "café s\nunk ind\nwalk ed\n"
COUNTS = {"hits": 2, "insertions": 1, "deletions": 1}


def make_source(name, text):
    return Source(name, text.encode() if isinstance(text, str) else text)


def prepare_gold(gold=GOLD, words=None, **options):
    words = None if words is None else make_source("list.txt", words)
    return scoring.prepare("segmentation", make_source("gold.txt", gold), input=words, **options)


def score_texts(system=SYSTEM, gold=GOLD, words=None, **options):
    return prepare_gold(gold, words, **options).score(make_source("system.txt", system))


def get_error_message(*arguments, **options):
    with pytest.raises(Refused) as raised:
        score_texts(*arguments, **options)
    return str(raised.value)


def test_the_worked_example_gives_its_documented_counts():
    gold, system = Segmentation.example
    report = score_texts(system, gold)
    assert report.overall.values == {"f_measure": Fraction(4, 7), "precision": Fraction(2, 3), "recall": Fraction(1, 2)}
    assert report.items.to_numpy().tolist() == [["boulevard", 0, 1, 0, 1], ["cupbearers'", 2, 0, 2, 1]]
    assert report.warnings == []


def test_no_boundaries_on_either_side_is_perfect():
    assert score_texts("cat\n", "cat\tcat\n").metrics == {"f_measure": 1, "precision": 1, "recall": 1}


@pytest.mark.parametrize(
    ("alternatives", "answer", "chosen"),
    [
        ("a bcdefg, abc defg, abcde fg", "abc defg", "abc defg"),
        ("a b cd e f g, a bcdefg", "a b cdefg", "a bcdefg"),
        ("a b cd e fg, a bcdefg", "a b cdefg", "a b cd e fg"),
        ("a bcdefg, a b cdefg", "abcdefg", "a b cdefg"),
        ("abcdefg, a bcdefg", "abcdefg", "abcdefg"),
    ],
    ids=["best F", "F before precision", "then precision", "then the last", "unsplit is perfect"],
)
def test_the_choice_among_alternatives(alternatives, answer, chosen):
    assert score_texts(answer, f"abcdefg\t{alternatives}").tally.evidence(0)["gold"] == chosen


def test_a_word_may_hold_commas():
    assert score_texts("1 ,5,", "1,5,\t1, 5 ,, 1 ,5,").counts == {"hits": 1, "insertions": 0, "deletions": 0}


def test_equal_f_is_ranked_by_precision():
    word = "abcdefghijklmnopqrstuvwxyz"
    gold = prepare_gold(f"{word}\ta b c d {word[4:]}")
    precise = gold.score(make_source("system", f"a {word[1:-1]} z")).overall.values
    imprecise = gold.score(make_source("system", " ".join(word[:21]) + word[21:])).overall.values
    metrics = {metric.name: metric for metric in gold.metrics(gold.options)}
    ranking = [metrics[name] for name in gold.ranking(gold.options)]
    assert precise["f_measure"] == imprecise["f_measure"] == Fraction(1, 3)
    assert build_sort_key(ranking, precise) < build_sort_key(ranking, imprecise)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: text + "\n \n\t\n",
        lambda text: " " + text.replace(" ", " \t ").replace("\n", "\t\n  "),
        lambda text: normalize("NFD", text),
        lambda text: "\n".join(reversed(text.split("\n"))),
    ],
    ids=["CRLF", "CR", "BOM", "no last line end", "blank lines", "spacing", "NFD", "reversed"],
)
def test_how_a_file_is_saved_makes_no_difference(save):
    for report in (score_texts(system=save(SYSTEM)), score_texts(gold=save(GOLD)), score_texts(words=save(WORDS))):
        assert (report.counts, report.warnings) == (COUNTS, [])


def test_a_boundary_between_a_letter_and_its_accent_moves_after_the_accent():
    assert score_texts("cafe \u0301s\nunk ind\nwalk ed").counts == COUNTS


def test_a_gold_word_may_begin_with_an_accent():
    assert score_texts("\u0301 e", "\u0301e\t\u0301 e").counts["hits"] == 1


@pytest.mark.parametrize("words", ["900 cafés\n1 unkind\n25 walked", "   900 cafés\nunkind\n25\twalked", WORDS * 2])
def test_counts_and_repeats_in_the_list_carry_no_weight(words):
    report = score_texts(words=words)
    assert (report.counts, report.warnings) == (COUNTS, [])


def test_a_number_can_be_a_word():
    assert prepare_gold("1999\t19 99\n42\t42", "1999\n7 42").keys == ["1999", "42"]


@pytest.mark.parametrize("line", ["", "wolk ed", "Walk ed"], ids=["left out", "misspelt", "other case"])
def test_a_word_with_no_answer_counts_as_unsplit(line):
    report = score_texts(SYSTEM.replace("walk ed", line), max_missing=0.5)
    assert report.counts == {"hits": 1, "insertions": 1, "deletions": 2}
    assert "1 of the 3 listed words missing or misspelt, counted as unsplit: 'walked'" in report.warnings[0]
    assert report.items["answered"].tolist() == [1, 1, 0]


def test_one_percent_of_the_list_may_be_missing_and_no_more():
    other_words = [f"w{number}\n" for number in range(297)]
    words = WORDS + "".join(other_words)
    assert score_texts(SYSTEM + "".join(other_words[3:]), words=words).counts == COUNTS
    message = get_error_message(SYSTEM + "".join(other_words[4:]), words=words)
    assert "4 of the 300 listed words missing or misspelt, more than the limit of 1%: 'w0'" in message


def test_an_identical_repeat_counts_once():
    report = score_texts(SYSTEM + "walk  ed\n")
    assert report.counts == COUNTS
    assert report.warnings == ["Ignored 1 line repeating an earlier one: 'walk  ed' (line 4)."]


def test_conflicting_repeats_are_rejected_with_both_lines():
    assert get_error_message(SYSTEM + "un kind").startswith(
        "system.txt, line 4: 'un kind' conflicts with 'unk ind' on line 2."
    )


def test_words_outside_the_list_are_ignored_even_when_they_conflict():
    report = score_texts(SYSTEM + "do g\nd og\n")
    assert report.counts == COUNTS
    assert report.warnings == ["Ignored 2 lines spelling no listed word: 'do g' (line 4), 'd og' (line 5)."]


def test_gold_words_outside_the_list_are_ignored_and_only_the_holder_of_gold_is_told():
    report = score_texts(gold=GOLD + "secrets\tsecret s\n", words=WORDS)
    assert (report.counts, report.tally.feedback, report.gold.excluded_keys) == (COUNTS, [], ["secrets"])
    assert report.warnings == ["Ignored 1 gold word outside the word list: 'secrets'."]


def test_feedback_is_the_same_for_any_gold_and_for_none():
    system = "café s\ncafé s\nwolk ed\nunkind\n"
    feedback = scoring.check(
        "segmentation", make_source("list.txt", WORDS), make_source("system.txt", system), max_missing=0.5
    )
    assert len(feedback) == 3
    for gold in (GOLD, "walked\twalked", "unkind\tu nkind\nwolked\twolk ed"):
        assert score_texts(system, gold, WORDS, max_missing=0.5).tally.feedback == feedback


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("", "is empty"),
        ("\n", "is empty"),
        ("3 café s\n1 un kind\n2 walk ed", "the counts are left in"),
        (GOLD, "TAB"),
        (SYSTEM.replace(" ", " @@"), "start with the mark '@@'"),
        (SYSTEM.replace(" ", " ##"), "WordPiece"),
        (SYSTEM.replace(" ", "+"), "'+' stands between"),
        (SYSTEM.replace(" ", "\u00a0"), "another kind of space"),
        (SYSTEM.upper(), "letter case differs"),
        (SYSTEM.replace(" ", "@@ "), "'@@' stands before the space"),
        (SYSTEM.replace(" ", " + "), "'+' stands between"),
        (SYSTEM.replace(" ", "-"), "marks that the words lack"),
        ("▁café s\n▁un kind\n▁walk ed\n", "SentencePiece"),
        ("café/STM s/SUF\nun/PRE kind/STM\n", "categories such as /STM"),
        ("4 café/STM + s/SUF\n1 un/PRE + kind/STM\n", "counts are left in, and morphs carry categories"),
        ('"café s"\n"un kind"\n', "CSV quotation marks"),
        ("['café', 's']\n['un', 'kind']\n", "Python or JSON list"),
        ('{"cafés": ["café", "s"]}', "This is JSON"),
        ("café s\n", "cut short"),
        ("dog s\ncat s\n", "another word list"),
        (SYSTEM.encode("utf-16"), "line 1: this is not UTF-8"),
        (b"un kind\nwalk ed\ncaf\xe9 s", "line 3: this is not UTF-8"),
        (SYSTEM.encode() * 5 + b"caf\xe9 s", "line 16: this is not UTF-8"),
        (SYSTEM.encode().replace(b"\xc3", b"\xc3 "), "line 1: this is not UTF-8"),
        (SYSTEM.encode().replace(b"\xc3", b"\xc3\t "), "line 1: this is not UTF-8"),
        (SYSTEM.encode() * 5 + b"caf\xe9" * 100, "line 16: this is not UTF-8"),
        (SYSTEM + "x" * 10_001, "line 4: is longer than the limit of 10,000 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_file_is_rejected_with_its_cause(system, cause):
    assert cause in get_error_message(system)


@pytest.mark.parametrize("line", [b"caf\xe9s", b"3 two caf\xe9s"])
def test_a_word_list_that_is_not_utf8_is_rejected_for_that(line):
    assert "list.txt, line 2: this is not UTF-8" in get_error_message(words=b"unkind\n" + line)


def test_a_file_with_no_listed_word_is_rejected_whatever_the_limit():
    assert "3 of the 3 listed words missing" in get_error_message("dog s", max_missing=1)


def test_too_many_lines_are_rejected(monkeypatch):
    monkeypatch.setattr(word_list, "MAX_LINES", 10)
    assert get_error_message(SYSTEM * 4) == "system.txt: has more than the limit of 10 lines."


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"gold": "\n"}, "gold.txt: is empty"),
        ({"gold": GOLD + "dogs"}, "gold.txt, line 4: expected a word, a TAB"),
        ({"gold": GOLD + "flies\tfly s"}, "gold.txt, line 4: 'fly s' does not spell 'flies'"),
        ({"gold": GOLD + "hot dog\thot dog"}, "gold.txt, line 4: the word 'hot dog' holds a space"),
        ({"gold": GOLD + "walked\twalked"}, "gold.txt, line 4: 'walked' has other segmentations on line 3"),
        ({"gold": "cats\tcat @@s"}, "gold.txt, line 1: 'cat @@s' does not spell 'cats'. In this file pieces start"),
        ({"gold": "cats\tcat s\t110"}, "gold.txt, line 1: 'cat s\\t110' does not spell 'cats'. In this file the lines"),
        ({"words": "dog"}, "gold.txt: has no word that is in the word list"),
        ({"words": ""}, "list.txt: is empty"),
        ({"words": WORDS + "dog 12"}, "list.txt, line 4: expected one word"),
    ],
)
def test_invalid_gold_or_input_is_rejected(files, message):
    assert get_error_message(**files).startswith(message)


def test_lower_casing_the_words_is_named():
    assert "in lower case, unlike the list's" in get_error_message("os lo\n", "Oslo\tOs lo\n")


def test_a_missing_file_leaves_every_word_unsplit():
    tally = prepare_gold().tally_missing()
    assert [tally.table[name].sum() for name in ("hits", "insertions", "deletions", "answered")] == [0, 0, 3, 0]
    assert tally.evidence(0)["answer"] == "cafés"


def test_a_repeated_gold_line_counts_once():
    assert score_texts(gold=GOLD * 2).counts == COUNTS


def test_evidence_gives_boundaries_in_characters():
    evidence = score_texts("c afé s", "cafés\tca fé s").tally.evidence(0)
    assert json.loads(json.dumps(evidence)) == {
        "kind": "boundaries",
        "word": "cafés",
        "gold": "ca fé s",
        "answer": "c afé s",
        "answered": True,
        "hits": [4],
        "insertions": [1],
        "deletions": [2],
    }


def test_an_excerpt_holds_only_its_rows_and_scores_as_they_do():
    excerpt = prepare_gold(words=WORDS).excerpt([1, 2])
    assert (excerpt.gold, excerpt.input) == ("unkind\tun kind\nwalked\twalk ed\n", None)
    assert score_texts(gold=excerpt.gold, words=WORDS).overall == score_texts().totals(np.array([False, True, True]))


def test_real_misspelt_words_count_against_their_system():
    directory = get_shared_directory("segmentation") / "ces"
    report = scoring.prepare("segmentation", directory / "gold.txt").score(directory / "participants/JB132.txt")
    assert "16 of the 4,000 listed words" in report.warnings[0]
    assert report.counts["hits"] + report.counts["deletions"] == 10_352


def test_a_real_upload_of_the_wrong_file_is_rejected():
    directory = get_shared_directory("segmentation") / "ces"
    with pytest.raises(Refused, match="3,793 of the 4,000 listed words"):
        scoring.prepare("segmentation", directory / "gold.txt").score(directory / "participants/NUM_DI.txt")
