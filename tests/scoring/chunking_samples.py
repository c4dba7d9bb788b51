"""Small chunking files, and a scoring function that also tests `check`."""

import json

import pytest

import scoring
from scoring import Refused, Source

GOLD = "Ann\tB-PER\nLee\tI-PER\nleft\tO\nMalmö\tB-LOC\n\n#\tO\n#yolo\tB-TAG\n\nBob\tB-PER\nran\tO\n"
SYSTEM = "Ann\tB-PER\nLee\tO\nleft\tO\nMalmö\tB-LOC\n\n#\tO\n#yolo\tB-TAG\n\nBob\tB-ORG\nran\tO\n"
COUNTS = {"matched": 2, "predicted": 4, "gold": 4}
GOLD_RECORDS = [
    {"id": 1, "text": "Ann met Bob", "chunks": [[0, 3, "PER"], [8, 11, "PER"]]},
    {"id": 2, "text": "🙂 Oslo", "chunks": [[2, 6, "LOC"]]},
]
RANKED_RECORDS = [
    {
        "chunks": [[0, 3, "PER"]],
        "nbest": [
            {"score": -0.4, "chunks": [[0, 3, "PER"]]},
            {"score": -1.2, "chunks": [[8, 11, "PER"], [0, 3, "PER"]]},
        ],
        "confidence": [[0, 3, "PER", 0.9], [8, 11, "ORG", 0.6], [8, 11, "PER", 0.3]],
    },
    {"chunks": [], "nbest": [{"chunks": []}], "confidence": [[2, 6, "PER", 0.5]]},
]


def build_source(content, name="system"):
    """Return a file with `content`, which is its text or a list of JSON records."""
    text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
    return Source(name, text.encode())


def format_columns(*tag_lists):
    return "".join("".join(f"w {tag}\n" for tag in tags) + "\n" for tags in tag_lists)


def score_and_check(system, gold=GOLD, input=None, **options):
    """Score `system`, and assert that `check` gives the same messages from the input alone."""
    input_source = None if input is None else build_source(input, "input")
    prepared_gold = scoring.prepare("chunking", build_source(gold, "gold"), input_source, **options)
    input_source = input_source or prepared_gold.derive_input()
    try:
        report = prepared_gold.score(build_source(system))
    except Refused as scoring_error:
        with pytest.raises(Refused) as check_error:
            scoring.check("chunking", input_source, build_source(system), **options)
        assert str(check_error.value) == str(scoring_error)
        raise
    assert scoring.check("chunking", input_source, build_source(system), **options) == report.tally.feedback
    return report


def assert_rejected(system, gold, line_number, expected_text, **options):
    with pytest.raises(Refused) as error:
        score_and_check(system, gold, **options)
    assert expected_text in error.value.problem
    assert error.value.line == line_number


def assert_perfect(report, chunk_count):
    """Assert that all of `chunk_count` chunks match, with no warning."""
    assert report.counts == {"matched": chunk_count, "predicted": chunk_count, "gold": chunk_count}
    assert report.warnings == []
