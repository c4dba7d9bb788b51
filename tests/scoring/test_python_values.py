"""The library as it is used in a training loop or a notebook."""

import gzip
import io
import pickle

import pandas as pd
import pytest

import scoring
from scoring import Refused

GOLD = ["walked\twalk ed", "cats\tcat s"]
SYSTEM = ["walk ed", "ca ts"]
EXPECTED_COUNTS = {"hits": 1, "insertions": 1, "deletions": 1}
CONVERTERS = {
    "list": list,
    "generator": iter,
    "series": pd.Series,
    "lines with line ends": lambda lines: [f"{line}\r\n" for line in lines],
    "bytes": lambda lines: "\n".join(lines).encode(),
    "gzipped bytes": lambda lines: gzip.compress("\n".join(lines).encode()),
    "text stream": lambda lines: io.StringIO("\n".join(lines)),
    "binary stream": lambda lines: io.BytesIO("\n".join(lines).encode()),
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_lines_bytes_and_open_files_score_like_a_path(convert):
    words = ["walked", "cats"]
    gold = scoring.prepare("segmentation", convert(GOLD), input=convert(words))
    assert gold.score(convert(SYSTEM)).counts == EXPECTED_COUNTS
    assert not scoring.check("segmentation", convert(words), convert(SYSTEM))


def test_compare_numbers_the_systems_that_have_no_file_name(tmp_path):
    path = tmp_path / "run.txt"
    path.write_text("walk ed\ncat s\n")
    with path.open() as stream:
        comparison = scoring.compare("segmentation", GOLD, SYSTEM, stream, b"walked\ncats\n")
    assert comparison.names == ["system 1", str(path), "system 3"]
    assert [system.value for system in comparison.systems] == [0.5, 1, 0]
    assert "<th>system 1</th><td>50.00</td>" in comparison._repr_html_()
    with pytest.raises(Refused, match=r"^system 2, line 1: this is not UTF-8"):
        scoring.compare("segmentation", GOLD, SYSTEM, b"\xe4")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("walk ed\n" * 10_000, r"^system: a string is read as a path.*text\.encode\(\)"),
        ("walk ed " * 10_000, "cannot be read"),
        ("a\0b", "cannot be read"),
        (["walk ed", "ca\nts"], "^system, line 2: holds a line break"),
        (["walk ed", None], "^system, line 2: each line must be a string, not NoneType"),
        (["walk ed", "\ud800"], "^system, line 2: this is not UTF-8"),
        ({"walk ed": 1}, "not dict"),
        (pd.DataFrame({"walk ed": [1]}), "not DataFrame"),
        (None, "not NoneType"),
    ],
    ids=["text", "long path", "zero byte", "line break", "no string", "surrogate", "dict", "data frame", "none"],
)
def test_an_unusable_value_gets_a_short_error(value, message):
    with pytest.raises(Refused, match=message) as error:
        scoring.prepare("segmentation", GOLD).score(value)
    assert len(str(error.value)) < 300


def test_an_unpickled_report_is_complete_after_its_files_are_deleted(tmp_path):
    path = tmp_path / "system.txt"
    path.write_text("\n".join(SYSTEM))
    report = scoring.prepare("segmentation", GOLD, max_missing=0.5).score(path)
    data = pickle.dumps(report)
    path.unlink()
    restored = pickle.loads(data)
    assert (restored.counts, restored.signature) == (EXPECTED_COUNTS, report.signature)
    assert restored.items.equals(report.items)
    assert restored.tally.evidence(1) == report.tally.evidence(1)


def test_a_report_displays_as_a_table_with_escaped_warnings():
    report = scoring.prepare("segmentation", [*GOLD, "<b>\t<b>"], max_missing=0.5).score(SYSTEM)
    html = report._repr_html_()
    assert "<tr><th>F</th><td>50.00</td></tr>" in html
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "f_measure=0.5" in repr(report)
