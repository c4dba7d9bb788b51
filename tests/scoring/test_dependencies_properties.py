"""The kernels against the plain implementation, on random retokenizations and multiword tokens."""

import sys
import unicodedata
from collections import Counter

import pytest

import scoring
from scoring.text.interning import remove_spaces
from scoring.text.ranges import ByteRanges
from tests.helpers.mutators import generate_seeded_randoms
from tests.scoring import plain_dependencies


def test_every_count_of_every_sentence_equals_the_plain_implementation():
    totals = Counter()
    for rng in generate_seeded_randoms(400, "dependencies"):
        text = "".join(rng.choices("aabéΣ字", k=rng.randint(1, 25)))
        gold_text = plain_dependencies.generate_treebank(text, rng)
        system_text = plain_dependencies.generate_treebank(text, rng)
        report = scoring.prepare("dependencies", gold_text.encode()).score(system_text.encode())
        expected_rows = plain_dependencies.count_by_sentence(gold_text, system_text)
        for name in report.counts:
            expected = [row[name] for row in expected_rows]
            assert report.tally.table[name].tolist() == expected, f"{name}\n{gold_text}\n{system_text}"
        totals.update(report.counts)
    assert min(totals.values()) > 10


def test_gold_is_perfect_against_itself():
    for rng in generate_seeded_randoms(50, "identity"):
        text = plain_dependencies.generate_treebank("abcdéfghij", rng).encode()
        counts = scoring.prepare("dependencies", text).score(text).counts
        for name in [name.removesuffix("_gold") for name in counts if name.endswith("_gold")]:
            assert counts[f"{name}_correct"] == counts[f"{name}_gold"] == counts[f"{name}_predicted"]


@pytest.mark.parametrize("plane_start", [0, 0x10000])
def test_exactly_the_spaces_of_unicode_are_removed(plane_start):
    code_points = range(plane_start, min(plane_start + 0x10000, sys.maxunicode))
    characters = [chr(code) for code in code_points if not 0xD800 <= code < 0xE000]
    sizes = remove_spaces(ByteRanges.from_strings(characters)).sizes
    removed = {character for character, size in zip(characters, sizes, strict=True) if not size}
    assert removed == {each for each in characters if unicodedata.category(each) == "Zs" or each in "\t\n"}
