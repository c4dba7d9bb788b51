"""The chunking task's counts, metrics, evidence and excerpts."""

import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scoring
from scoring import Refused
from scoring.chunking import Chunking
from scoring.chunking.readers import annotations
from scoring.metrics import PooledMetric
from scoring.text import splitting
from tests.scoring.chunking_samples import (
    COUNTS,
    GOLD,
    GOLD_RECORDS,
    RANKED_RECORDS,
    SYSTEM,
    assert_perfect,
    build_source,
    format_columns,
    score_and_check,
)
from tests.scoring.plain_chunking import decode_plainly

TYPE_NAMES = ("X", "a-rather-long-type-1", "a-rather-long-type-2")
TAGS = st.sampled_from(["O"] * 4 + [f"{prefix}-{name}" for prefix in "BIIESLUMW" for name in TYPE_NAMES])


def test_a_declared_scheme_restricts_the_tags_and_gold_does_not():
    system = SYSTEM.replace("B-LOC", "S-LOC")
    assert score_and_check(system).counts == COUNTS
    with pytest.raises(Refused, match="line 4: 'S-LOC' is not a tag of the scheme IOB2"):
        score_and_check(system, scheme="IOB2")


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("IOB1", "I-X I-X I-X B-X O I-Y"),
        ("IOB2", "B-X I-X I-X B-X O B-Y"),
        ("IOBES", "B-X I-X E-X S-X O S-Y"),
        ("BILOU", "B-X I-X L-X U-X O U-Y"),
        ("BMES", "B-X M-X E-X S-X O S-Y"),
        ("BMEWO", "B-X M-X E-X W-X O W-Y"),
    ],
)
def test_each_scheme_encodes_the_same_chunks(scheme, tags):
    gold = [{"text": "w w w w w w", "chunks": [[0, 5, "X"], [6, 7, "X"], [10, 11, "Y"]]}]
    system = format_columns(tags.split())
    assert_perfect(score_and_check(system, gold, scheme=scheme, strict=True), 3)
    assert score_and_check(system, gold).metrics["f_measure"] == 1


def test_strict_bmes_drops_a_chunk_that_lacks_its_end():
    report = score_and_check(format_columns("BMS"), format_columns("BES"), scheme="BMES", strict=True)
    assert report.counts == {"matched": 1, "predicted": 1, "gold": 2}
    assert report.warnings == ["1 ill-formed tag (line 2). A chunk with such a tag is dropped."]


@pytest.mark.parametrize(
    ("gold", "options"),
    [(GOLD, {}), (GOLD_RECORDS, {}), ("B-X a\n\nO b\nB-Y c\n", {"token_column": 2, "tag_column": 1})],
)
def test_an_excerpt_is_the_gold_of_its_rows_and_its_input_has_no_answers(gold, options):
    whole = scoring.prepare("chunking", build_source(gold), **options)
    excerpt = whole.excerpt([1])
    part = scoring.prepare("chunking", build_source(excerpt.gold), input=build_source(excerpt.input), **options)
    assert part.keys == whole.keys[1:2]
    assert part.score(build_source(excerpt.gold)).counts["matched"] == 1
    assert not any(text in excerpt.input for text in ("B-", "O\n", "LOC"))


@pytest.mark.parametrize("gold", [GOLD, GOLD_RECORDS, "B-PER\nO\n"])
def test_gold_is_rejected_as_the_input(gold):
    with pytest.raises(Refused, match="the input must hold no answers"):
        scoring.prepare("chunking", build_source(gold), input=build_source(gold))


@pytest.mark.parametrize(("gold", "chunk_count"), [(GOLD, 4), (GOLD_RECORDS, 3)])
def test_a_missing_file_has_no_chunks(gold, chunk_count):
    report = scoring.prepare("chunking", build_source(gold)).score_missing()
    assert report.counts == {"matched": 0, "predicted": 0, "gold": chunk_count}
    assert report.tally.evidence(0)["gold"][0]["text"].startswith("Ann")


def test_scores_by_type_follow_a_mask():
    (breakdown,) = score_and_check(SYSTEM).breakdowns(np.array([False, True, True]))
    counts_by_type = {name: tuple(score.counts.values()) for name, score in breakdown.groups.items()}
    assert counts_by_type == {"ORG": (0, 1, 0), "PER": (0, 0, 1), "TAG": (1, 1, 1)}


def test_evidence_marks_spans_in_the_text():
    evidence = json.loads(json.dumps(score_and_check(SYSTEM).tally.evidence(0)))
    assert evidence["kind"] == "spans"
    assert evidence["text"] == "Ann Lee left Malmö"
    gold_spans = [tuple(span.values()) for span in evidence["gold"]]
    system_spans = [tuple(span.values()) for span in evidence["system"]]
    assert gold_spans == [(0, 7, "PER", "Ann Lee", "missed"), (13, 18, "LOC", "Malmö", "matched")]
    assert system_spans == [(0, 3, "PER", "Ann", "extra"), (13, 18, "LOC", "Malmö", "matched")]


@pytest.mark.parametrize("batch_size", [1, 2])
def test_ranked_output_gets_the_metrics_of_the_documented_example(monkeypatch, batch_size):
    monkeypatch.setattr(annotations, "BATCH_RECORDS", batch_size)
    report = score_and_check(RANKED_RECORDS, GOLD_RECORDS)
    expected = {
        "f_measure": Fraction(1, 2),
        "coverage": Fraction(1, 2),
        "mean_reciprocal_rank": Fraction(1, 4),
        "average_precision": Fraction(1, 2),
        "max_f_measure": Fraction(4, 7),
        "break_even": Fraction(1, 3),
    }
    assert {name: report.overall.values[name] for name in expected} == expected
    histogram, curve = report.gold.charts(report, None)
    assert histogram.series == {"Sentences": [("0", 0), ("1", 1), ("not listed", 1)]}
    assert curve.series["Precision"][-1] == pytest.approx((200 / 3, 50))


def test_weights_are_equivalent_to_repeated_sentences():
    report = score_and_check(RANKED_RECORDS, GOLD_RECORDS)
    repeated_report = score_and_check([RANKED_RECORDS[0]] * 2, [GOLD_RECORDS[0]] * 2)
    metrics = [metric for metric in Chunking.metrics(report.gold.options) if isinstance(metric, PooledMetric)]
    values = {metric.name: metric.measure(report.tally.table)(np.array([2, 0])) for metric in metrics}
    assert len(values) == 10
    assert values == {name: repeated_report.overall.values[name] for name in values}


@pytest.mark.parametrize("metric", ["mean_reciprocal_rank", "average_precision", "precision_at_5"])
def test_a_file_without_the_ranked_evaluation_gets_a_warning_and_the_same_columns(metric):
    first_best_report = score_and_check([{"chunks": []}] * 2, GOLD_RECORDS, rank_by=metric)
    ranked_report = score_and_check(RANKED_RECORDS, GOLD_RECORDS, rank_by=metric)
    assert Chunking.ranking(first_best_report.gold.options)[0] == metric
    assert first_best_report.metrics[metric] is None
    assert first_best_report.warnings[0].startswith(f"Systems rank by {metric}")
    assert ranked_report.warnings == []
    first_best_columns = [(name, column.dtype) for name, column in first_best_report.tally.table.items()]
    assert first_best_columns == [(name, column.dtype) for name, column in ranked_report.tally.table.items()]


def test_an_unknown_ranking_metric_is_rejected():
    with pytest.raises(Refused, match="should be one of f_measure"):
        score_and_check(SYSTEM, rank_by="area")


@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=6), min_size=1, max_size=4))
def test_files_and_lists_give_the_counts_of_the_plain_implementation(sentences):
    gold = [[gold_tag for gold_tag, _ in pairs] for pairs in sentences]
    system = [[system_tag for _, system_tag in pairs] for pairs in sentences]
    expected = []
    for gold_chunks, system_chunks in zip(map(decode_plainly, gold), map(decode_plainly, system), strict=True):
        expected.append((len(gold_chunks & system_chunks), len(system_chunks), len(gold_chunks)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "BLOCK_BYTES", 16)
        file_report = score_and_check(format_columns(*system), format_columns(*gold))
    for report in (file_report, scoring.prepare("chunking", gold).score(system)):
        table = report.tally.table
        assert list(zip(table["matched"], table["predicted"], table["gold"], strict=True)) == expected
