"""The text layer's ranges, splitter and interning table, against Python's own strings."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring import Refused
from scoring.text import interning, splitting
from scoring.text.interning import ABSENT, EMPTY, InternTable
from scoring.text.ragged import RaggedArray
from scoring.text.ranges import ByteRanges
from scoring.text.splitting import Delimiter, detect_delimiter, split_fields, split_lines

TEXTS = st.text(" \t\nab\x01é\u00a0", max_size=40)
STRINGS = st.lists(st.text(" \taя", max_size=3) | st.text("a", max_size=40).map("{}я".format), max_size=30)
PLAIN_SPLITTERS = {
    Delimiter.TAB: lambda line: line.split("\t"),
    Delimiter.TAB_RUNS: lambda line: re.findall("[^\t]+", line),
    Delimiter.WHITESPACE: lambda line: re.findall("[^ \t]+", line),
}


def split_lines_plainly(text):
    return text.removesuffix("\n").split("\n") if text else []


@given(TEXTS, st.sampled_from(Delimiter), st.sampled_from([1, 7, 1000]))
def test_lines_and_fields_equal_those_of_str_split(text, delimiter, block_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "BLOCK_BYTES", block_bytes)
        patch.setattr(splitting, "CONCURRENT_BLOCK_BYTES", block_bytes)
        lines = split_lines(text.encode())
        table = split_fields(text.encode(), delimiter)
    expected = [PLAIN_SPLITTERS[delimiter](line) for line in split_lines_plainly(text)]
    assert lines.to_list() == split_lines_plainly(text)
    assert [table.get_fields(line) for line in range(len(table))] == expected
    for column in (0, 2, -1, -2):
        expected_column = [fields[column] if -len(fields) <= column < len(fields) else "" for fields in expected]
        assert table.get_column(column).to_list() == expected_column


def test_a_span_keeps_inner_spacing_and_is_empty_on_a_short_line():
    table = split_fields(b"a New  York B\nb c\n\nd e f", Delimiter.WHITESPACE)
    assert table.get_span(1, -2).to_list() == ["New  York", "", "", "e"]
    assert table.get_span(0, -1, np.array([3, 1])).to_list() == ["d e f", "b c"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("01 intro.wav\tgood evening\n02\t\n", Delimiter.TAB),
        ("u1 good\tevening\nu2 rain is due\nu3 yes\n", Delimiter.WHITESPACE),
        ("# a b\n# c d\nSunrise\tB-Work of Art\n", Delimiter.TAB),
        ("a O\t\nb O\t\n", Delimiter.WHITESPACE),
        ("", Delimiter.WHITESPACE),
    ],
)
def test_most_lines_decide_the_delimiter(text, expected):
    assert detect_delimiter(text.encode(), comment_prefix="#") is expected


def test_limits_name_the_file(monkeypatch):
    with pytest.raises(Refused, match=r"big\.txt: has more than the limit of 2 lines"):
        split_lines(b"a\nb\nc", "big.txt", max_lines=2)
    monkeypatch.setattr(splitting, "MAX_FIELDS", 3)
    with pytest.raises(Refused, match=r"big\.txt: has more than the limit of 3 spaces"):
        split_fields(b"a b c d", Delimiter.WHITESPACE, "big.txt")


@given(STRINGS, STRINGS)
def test_ranges_compare_and_strip_as_strings_do(left, right):
    count = min(len(left), len(right))
    ranges = ByteRanges.from_strings(left)
    differs = ranges[:count].differs_from(ByteRanges.from_strings(right[:count]))
    assert differs.tolist() == [left[row] != right[row] for row in range(count)]
    assert ranges.strip_blanks().to_list() == [string.strip(" \t") for string in left]
    assert ranges.find_rows(b"a").tolist() == [row for row, string in enumerate(left) if string == "a"]
    assert ranges.get_first_bytes().tolist() == [(string.encode() or b"\0")[0] for string in left]


@settings(deadline=None)
@given(STRINGS, STRINGS)
def test_the_table_numbers_strings_as_a_dict_does(added, queried):
    expected = {"": EMPTY}
    expected_ids = [expected.setdefault(string, len(expected)) for string in added]
    table = InternTable()
    ids = table.add(ByteRanges.from_strings(added))
    assert ids.tolist() == expected_ids
    assert table.get_strings().to_list() == list(expected)
    assert interning.find_first_rows(ids).tolist() == [added.index(string) for string in list(expected)[1:]]

    queries = ByteRanges.from_strings(queried)
    table.copy().add(queries)
    assert table.find(queries).tolist() == [expected.get(string, ABSENT) for string in queried]
    spellings = [re.sub("[ \t]", "", string) for string in queried]
    assert interning.remove_blanks(queries).to_list() == spellings
    assert table.find_without_blanks(queries).tolist() == [expected.get(string, ABSENT) for string in spellings]
    assert interning.count_characters(queries).tolist() == [len(string) for string in queried]


def test_strings_with_equal_hashes_get_different_ids():
    table = InternTable()
    table.arrays = table.arrays._replace(multiplier=np.uint64(0))
    prefix = "a" * 23
    ids = table.add(ByteRanges.from_strings(["a", "b", prefix, f"{prefix}b", f"{prefix}c", f"{prefix}bb", "a"]))
    assert ids.tolist() == [1, 2, 3, 4, 5, 6, 1]
    assert table.find(ByteRanges.from_strings([f"{prefix}c", f"{prefix}bc", ""])).tolist() == [5, ABSENT, EMPTY]


def test_ids_survive_the_growth_of_the_table():
    words = ByteRanges.from_strings(f"{number:0{number % 40}}" for number in range(150_000))
    table = InternTable()
    expected = np.arange(1, len(words) + 1)
    assert np.array_equal(table.add(words), expected)
    assert np.array_equal(table.find(words), expected)
    assert not table.get_strings(expected).differs_from(words).any()


def test_a_ragged_array_takes_and_expands_rows():
    table = RaggedArray.from_rows([[7], [], [8, 9]])
    expanded = RaggedArray.from_rows([[2, 0], [1], [2]]).expand_values(table)
    assert expanded.values.tolist() == [8, 9, 7, 8, 9]
    assert expanded.offsets.tolist() == [0, 3, 3, 5]
