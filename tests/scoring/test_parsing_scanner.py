"""The scanner against a regular expression, and reading in blocks against reading at once."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import scoring
from scoring import Refused, streams
from scoring.parsing import tree_file
from scoring.parsing.scanner import PADDING, scan_block
from scoring.parsing.tree_file import BLOCK_SENTENCES
from scoring.text.ranges import ByteRanges
from tests.scoring.parsing_samples import CAFE, CATS, DOG, WRONG_DOG, indent_tree, join_lines, score_text

SYMBOL_PIECES = ["a", "b", "abcdefg", "abcdefgh", "é", "e\u0301", "\x01", "\xa0", "木", "'", "$", "*"]
SYMBOLS = st.lists(st.sampled_from(SYMBOL_PIECES), min_size=1, max_size=4).map("".join)
MANY_SIMILAR_TAGS = [(f"{'long' * (number % 4)}{number % 5000}", "a") for number in range(9000)]


@given(st.lists(st.tuples(SYMBOLS, SYMBOLS), max_size=20), st.sampled_from([" ", "\t ", "\n", "\f"]))
@example(MANY_SIMILAR_TAGS, " ")
def test_the_scanner_finds_every_tag_and_word(leaves, space):
    text = "".join(f"({tag}{space}{word})" for tag, word in leaves).encode() + b"\n"
    block = scan_block(text + PADDING, np.array([0, len(text)]))
    assert block.leaf_offsets.tolist() == [0, len(leaves)]
    rows = slice(len(leaves))
    tags = block.tag_names.get_ranges(text)[block.tags[rows]]
    words = ByteRanges(text, block.word_starts[rows], block.word_sizes[rows])
    assert list(zip(tags.to_list(), words.to_list(), strict=True)) == leaves


@given(st.text("(()) a", max_size=14))
def test_the_scanner_accepts_only_balanced_brackets_with_tagged_words(text):
    remainder = re.sub(r"\( *a+ +a+ *\)", "L", text)
    replaced_count = 1
    while replaced_count:
        remainder, replaced_count = re.subn(r"\( *a*[ L]*\)", "L", remainder)
    data = f"{text}\n".encode()
    has_error = bool(scan_block(data + PADDING, np.array([0, len(data)])).errors[0])
    # "()" beside a word may be a raw parenthesis, which is an error too.
    if has_error and re.search(r"\( *\)", text):
        return
    assert has_error == bool(remainder.strip(" L"))


@pytest.mark.parametrize("read_bytes", [1, 1000])
def test_a_file_of_many_blocks_scores_like_its_parts(monkeypatch, read_bytes):
    gold = join_lines(DOG, CATS, CAFE)
    system = join_lines(*map(indent_tree, [WRONG_DOG, "(())", CAFE])).replace("\n", "\r\n")
    expected = score_text(gold, system)
    monkeypatch.setattr(tree_file, "READ_BYTES", read_bytes)
    copies = 1 if read_bytes == 1 else BLOCK_SENTENCES
    report = score_text(f"{gold * copies}# The end.\n", system * copies)
    assert report.items.to_numpy().tolist() == expected.items.to_numpy().tolist() * copies
    assert report.tally.evidence(3 * copies - 3) == expected.tally.evidence(0)
    assert report.breakdowns()[1].groups["NP"].counts["gold"] == 4 * copies
    assert report.gold.excerpt([3 * copies - 1]).gold == join_lines(CAFE)


@pytest.fixture
def streamed_path(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MIN_STREAMED_BYTES", 1)
    path = tmp_path / "gold.mrg"
    path.write_text(join_lines(DOG, CAFE), encoding="utf-8")
    return path


def test_a_file_that_stays_on_disk_scores_and_pickles_like_one_in_memory(streamed_path):
    report = scoring.prepare("parsing", streamed_path).score(streamed_path)
    assert isinstance(report.gold.source, streams.FileSource)
    pickled_report = pickle.dumps(report)
    streamed_path.unlink()
    expected = score_text(join_lines(DOG, CAFE), join_lines(DOG, CAFE))
    for result in (report, pickle.loads(pickled_report)):
        assert (result.counts, result.signature) == (expected.counts, expected.signature)


def test_a_file_that_changes_on_disk_is_not_read_again(streamed_path):
    gold = scoring.prepare("parsing", streamed_path)
    streamed_path.write_text(CATS)
    with pytest.raises(Refused, match="has changed since it was first read"):
        gold.excerpt([0])


@pytest.mark.parametrize(("bad_byte", "message"), [(b"\xe9", "not UTF-8"), (b"\0", "zero bytes")])
def test_an_error_in_a_later_chunk_has_its_line_in_the_whole_file(streamed_path, monkeypatch, bad_byte, message):
    monkeypatch.setattr(tree_file, "READ_BYTES", 100)
    streamed_path.write_bytes(join_lines(DOG).encode() * 100 + b"(NN %b)\n" % bad_byte)
    with pytest.raises(Refused, match=f"line 101: .*{message}"):
        scoring.prepare("parsing", streamed_path)
