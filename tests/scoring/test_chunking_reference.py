"""Real submissions and reference cases, against published results and the output of other scorers."""

import json

import numpy as np
import pytest

import scoring
from scoring import Refused
from scoring.chunking.metrics import CandidatePool, count_ranks
from tests.scoring.chunking_samples import build_source, format_columns
from tests.support import get_shared_directory

UNER_OPTIONS = {"token_column": 2, "tag_column": 3}


def load_json(name):
    return json.loads((get_shared_directory("chunking") / name).read_text("utf-8"))


def get_confidence(report):
    return CandidatePool(report.tally.table).select_items(np.ones(len(report.gold.keys), np.int64))


def assert_evaluations(report, expected):
    """Compare `report` with whichever of the three evaluations `expected` has."""
    metrics = report.metrics
    if first_best := expected.get("first_best"):
        matched = first_best["tp"]
        assert list(report.counts.values()) == [matched, matched + first_best["fp"], matched + first_best["fn"]]
        assert metrics["f_measure"] == pytest.approx(first_best["f1"], abs=1e-12)
    if histogram := expected.get("rank_histogram"):
        assert count_ranks(report.tally.table["rank"]) == {int(rank): count for rank, count in histogram.items()}
    if "nbest_found_share" in expected:
        assert metrics["coverage"] == pytest.approx(expected["nbest_found_share"], abs=1e-12)
        assert metrics["mean_reciprocal_rank"] == pytest.approx(expected["nbest_mean_reciprocal_rank"], abs=1e-12)
    if reference := expected.get("confidence"):
        expected_metrics = {name: reference[name] for name in ("average_precision", "break_even", "reciprocal_rank")}
        expected_metrics |= {f"precision_at_{k}": value for k, value in reference["precision_at"].items()}
        expected_metrics["max_f_measure"] = reference["max_f1"]
        assert {name: metrics[name] for name in expected_metrics} == pytest.approx(expected_metrics, abs=1e-12)
        confidence = get_confidence(report)
        assert all(getattr(confidence, name) == reference[name] for name in ("gold", "candidates", "right", "missed"))
        assert confidence.eleven_point_precision() == pytest.approx(reference["eleven_point"], abs=1e-12)


@pytest.mark.parametrize(
    ("corpus", "gold_name", "options"),
    [("wnut17-en", "gold.conll", {}), ("uner-da", "gold.iob2", UNER_OPTIONS), ("uner-zh", "gold.iob2", UNER_OPTIONS)],
)
@pytest.mark.parametrize("peer", ["seqeval_default", "seqeval_strict_iob2"])
def test_real_submissions_get_their_published_f_and_the_results_of_seqeval(corpus, gold_name, options, peer):
    directory = get_shared_directory("chunking") / corpus
    gold = scoring.prepare("chunking", directory / gold_name, scheme="IOB2", strict="strict" in peer, **options)
    for name, expected in load_json(f"{corpus}/expected.json")["systems"].items():
        report = gold.score(directory / name)
        peer_result = expected[peer]
        assert list(report.counts.values()) == [peer_result["correct"], peer_result["found"], peer_result["gold"]]
        f_by_type = {name: score.metrics["f_measure"] for name, score in report.breakdowns()[0].groups.items()}
        assert f_by_type == pytest.approx({name: score["f1"] for name, score in peer_result["per_type"].items()})
        if peer == "seqeval_default" and "published_f1" in expected:
            assert round(100 * report.metrics["f_measure"], 2) == expected["published_f1"]
        defect_counts = [expected["tokens_differing_from_gold"], expected["ill_formed_I_tags"]]
        reported_counts = [warning.split()[0] for warning in report.tally.feedback]
        assert reported_counts == [f"{count:,}" for count in defect_counts if count]
        assert not report.tally.notes


@pytest.mark.parametrize("corpus", ["uner-da", "uner-zh"])
def test_ranked_output_gets_the_defined_values_and_the_curves_of_lingpipe(corpus):
    directory = get_shared_directory("chunking") / corpus
    # The default limits come last, as the curves are for those.
    for expected in reversed(load_json(f"{corpus}/expected.json")["ranked"]["crf-ranked.jsonl"]):
        limits = {"max_nbest": expected["max_nbest"], "max_candidates": expected["max_confidence_chunks"]}
        report = scoring.prepare("chunking", directory / "gold.jsonl", **limits).score(directory / "crf-ranked.jsonl")
        assert_evaluations(report, expected["by_definition"])
    confidence = get_confidence(report)
    expected_curves = load_json(f"{corpus}/expected-curves.json")
    for name in ("pr", "roc"):
        for key, interpolated in ((name, False), (f"{name}_interpolated", True)):
            curve = getattr(confidence, f"{name}_curve")(interpolated)
            area = getattr(confidence, f"area_under_{name}")(interpolated)
            np.testing.assert_allclose(curve, expected_curves[key], atol=1e-12)
            assert area == pytest.approx(expected["lingpipe"]["confidence"][f"area_{key}"])


@pytest.mark.parametrize("corpus", ["uner-da", "uner-zh"])
def test_columns_and_json_lines_mix_freely(corpus):
    directory = get_shared_directory("chunking") / corpus
    expected = load_json(f"{corpus}/expected.json")["systems"]["crf-viterbi.conll"]["conlleval"]
    for gold_name, system_name in (("gold.iob2", "crf-ranked.jsonl"), ("gold.jsonl", "crf-viterbi.conll")):
        report = scoring.prepare("chunking", directory / gold_name, **UNER_OPTIONS).score(directory / system_name)
        assert list(report.counts.values()) == [expected["correct"], expected["found"], expected["gold"]]
        assert report.tally.feedback == []


def test_ranked_cases_give_the_defined_values():
    for case in load_json("cases/ranked.json"):
        report = scoring.prepare("chunking", build_source(case["gold"])).score(build_source(case["system"]))
        assert_evaluations(report, case["by_definition"])


def decode_through_task(tags, **options):
    """Return the chunks of `tags` in token offsets, or "error"."""
    source = build_source(format_columns(tags))
    try:
        report = scoring.prepare("chunking", source, **options).score(source)
    except Refused:
        return "error"
    # Each token is one letter and a space.
    return [[span["start"] // 2, (span["end"] + 1) // 2, span["type"]] for span in report.tally.evidence(0)["gold"]]


def test_tag_sequences_are_decoded_as_in_seqeval_unless_a_tag_belongs_to_no_scheme():
    options_by_peer = {
        "seqeval_default": {},
        "seqeval_strict_iob2": {"scheme": "IOB2", "strict": True},
        "seqeval_strict_iobes": {"scheme": "IOBES", "strict": True},
    }
    for case in load_json("cases/tag-sequences.json"):
        expected = {peer: case[peer] for peer in options_by_peer}
        if case["tags"][0] in ("PER", "ORG", "B_X", "b-X"):
            expected = dict.fromkeys(options_by_peer, "error")
        elif "U-X" in case["tags"]:  # seqeval's default mode does not support BILOU.
            expected["seqeval_default"] = [[0, 2, "X"], [2, 3, "X"]]
        chunks = {peer: decode_through_task(case["tags"], **options) for peer, options in options_by_peer.items()}
        assert chunks == expected


def test_bugs_reported_against_other_scorers_are_absent():
    for case in load_json("cases/bug-reports.json"):
        scheme, _, strict = case["scheme"].partition(", ")
        gold_source = build_source(format_columns(case["gold"]))
        system_source = build_source(format_columns(case["system"]))
        try:
            gold = scoring.prepare("chunking", gold_source, scheme=scheme, strict=bool(strict))
            counts = gold.score(system_source).counts
            result = {"gold": counts["gold"], "found": counts["predicted"], "correct": counts["matched"]}
        except Refused:
            result = "error: tag outside the scheme"
        assert result == case["right"]
