"""The kernels against the plain reference. conftest.py turns Numba's bounds checking on."""

import random
from fractions import Fraction
from unicodedata import normalize

from hypothesis import given, settings
from hypothesis import strategies as st

import scoring
from scoring import Refused, Source
from scoring.text.ranges import BLOCK_ROWS
from tests.scoring import segmentation_reference as reference

# Digits and commas mean something in the formats. Then one to four bytes, bare accents, Hangul and odd spaces.
LETTERS = "aabe1,äéệяй語𝒳\u0301\u0323\u212b각\u1161\u1100\u00a0\u2028"
WORDS = st.text(LETTERS, min_size=1, max_size=12)
BLANKS = st.sampled_from(["", "", "", " ", " ", "  ", "\t", " \t "])


def draw_segmentation(draw, word, blanks=BLANKS):
    letters = normalize(draw(st.sampled_from(["NFC", "NFD"])), word)
    gaps = draw(st.lists(blanks, min_size=len(letters), max_size=len(letters)))
    return draw(blanks) + "".join(letter + gap for letter, gap in zip(letters, gaps, strict=True))


def draw_source(draw, name, lines):
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = end.join(lines) + end * draw(st.integers(0, 3))
    return Source(name, text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig"]))))


@st.composite
def draw_case(draw):
    words = draw(st.lists(WORDS, min_size=1, max_size=7, unique_by=lambda word: normalize("NFC", word)))
    listed_words = words[: draw(st.integers(1, len(words)))]
    gold = {
        word: [
            draw_segmentation(draw, word, st.sampled_from(["", "", " ", "  "])) for _ in range(draw(st.integers(1, 3)))
        ]
        for word in words
        if word == words[0] or draw(st.booleans())
    }
    lines = [
        draw_segmentation(draw, word) for word in words for _ in range(draw(st.sampled_from([1] * 12 + [0, 0, 2])))
    ]
    lines = draw(st.permutations(lines + lines[: draw(st.integers(0, 1))] + draw(st.lists(BLANKS, max_size=2))))
    limit = draw(st.sampled_from(["1", "0.5", "0.01"]))
    files = (
        draw_source(draw, "gold", [f"{word}\t{', '.join(alternatives)}" for word, alternatives in gold.items()]),
        draw_source(draw, "list", [draw(st.sampled_from(["", "7 ", " 120\t"])) + word for word in listed_words]),
        draw_source(draw, "system", lines),
    )
    return files, limit, reference.score_words(listed_words, gold, lines, Fraction(limit))


def get_counts_by_word(report):
    columns = (report.tally.table[name].tolist() for name in report.gold.counts)
    return dict(zip(report.gold.keys, zip(*columns, strict=True), strict=True))


def get_result_or_message(function):
    try:
        return function()
    except Refused as error:
        return str(error)


@settings(max_examples=250)
@given(draw_case())
def test_counts_errors_evidence_check_and_excerpt_agree_with_the_plain_version(case):
    (gold, words, system), limit, expected = case
    prepared = scoring.prepare("segmentation", gold, input=words, max_missing=limit)
    report = get_result_or_message(lambda: prepared.score(system))
    checked = get_result_or_message(lambda: scoring.check("segmentation", words, system, max_missing=limit))
    if expected is None:
        assert isinstance(report, str)
        assert checked == report
        return
    assert get_counts_by_word(report) == expected
    assert checked == report.tally.feedback
    for row, counts in enumerate(expected.values()):
        assert tuple(len(report.tally.evidence(row)[name]) for name in prepared.counts) == counts
    excerpt = Source("excerpt", prepared.excerpt(range(0, len(expected), 2)).gold.encode())
    excerpt_report = scoring.prepare("segmentation", excerpt, input=words, max_missing=limit).score(system)
    assert get_counts_by_word(excerpt_report) == dict(list(expected.items())[::2])


@settings(max_examples=200)
@given(st.text("ab1, \t\n\r\u0301é").map(str.encode) | st.binary())
def test_any_bytes_in_any_of_the_files_are_scored_or_rejected_by_name(data):
    clean = {"gold": b"ab\ta b\n", "list": b"ab\n", "system": b"a b\n"}
    for name in clean:
        gold, words, system = (Source(*file) for file in (clean | {name: data}).items())
        try:
            assert scoring.prepare("segmentation", gold, input=words).score(system).gold.keys == ["ab"]
        except Refused as error:
            assert error.file in clean


def test_a_long_shuffled_list_is_scored_across_blocks():
    rng = random.Random(1)
    truth = {}
    while len(truth) < 2.2 * BLOCK_ROWS:
        morphs = ["".join(rng.choices("abcäя", k=rng.randint(1, 6))) for _ in range(3)]
        truth["".join(morphs)] = morphs
    gold = {word: [f"{a} {b}{c}", f"{a} {b} {c}"] for word, (a, b, c) in list(truth.items())[::4]}
    lines = [rng.choice([f"{a}{b} {c}", f"{a} {b}{c}"]) for a, b, c in rng.sample(list(truth.values()), len(truth) - 9)]
    texts = ([f"{word}\t{', '.join(alternatives)}" for word, alternatives in gold.items()], truth, lines)
    gold_file, words, system = (Source("file", "\n".join(text).encode()) for text in texts)
    report = scoring.prepare("segmentation", gold_file, input=words).score(system)
    assert get_counts_by_word(report) == reference.score_words(truth, gold, lines, Fraction(1, 100))
