import io
import json
from itertools import repeat
from types import SimpleNamespace

import numpy as np
import pytest

import scoring
from scoring import ChunkerEvaluator, Refused
from tests.scoring.chunking_samples import GOLD_RECORDS, RANKED_RECORDS, build_source
from tests.support import get_shared_directory, run_goldboard


class StoredChunker:
    """Returns the output in `records`, one record for each call of `chunk`."""

    def __init__(self, records):
        self.records = iter(records)

    def chunk(self, text):
        self.record = next(self.records)
        return self.record["chunks"]

    def n_best(self, text, limit):
        return ((entry.get("score"), entry["chunks"]) for entry in self.record["nbest"])

    def n_best_chunks(self, text, limit):
        return self.record["confidence"]


def evaluate_records(gold_records, system_records, **options):
    evaluator = ChunkerEvaluator(StoredChunker(system_records), **options)
    for record in gold_records:
        evaluator.add_case(record["text"], record["chunks"])
    return evaluator


def read_records(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_running_results_equal_those_of_the_task_on_the_cases_so_far():
    gold_path = get_shared_directory("chunking") / "uner-da/gold.jsonl"
    system_path = get_shared_directory("chunking") / "uner-da/crf-ranked.jsonl"
    limits = {"max_nbest": 4, "max_candidates": 3}
    report = scoring.prepare("chunking", gold_path, **limits).score(system_path)
    evaluator = ChunkerEvaluator(StoredChunker(read_records(system_path)), **limits)
    gold_records = read_records(gold_path)
    for case_count, record in enumerate(gold_records, 1):
        evaluator.add_case(record["text"], record["chunks"])
        if case_count in (1, 100, len(gold_records)):
            mask = np.arange(len(gold_records)) < case_count
            running_values = evaluator.first_best.values | evaluator.n_best.values
            running_values["average_precision"] = evaluator.confidence.average_precision()
            assert running_values.items() <= report.totals(mask).values.items()
            assert evaluator.per_type == report.breakdowns(mask)[0].groups
    assert evaluator.rank_histogram == {-1: 58, 0: 445, 1: 40, 2: 17, 3: 5}


def test_verbose_mode_writes_the_reports_that_trace_prints(tmp_path):
    (tmp_path / "gold").write_bytes(build_source(GOLD_RECORDS).data)
    (tmp_path / "system").write_bytes(build_source(RANKED_RECORDS).data)
    stream = io.StringIO()
    evaluator = evaluate_records(GOLD_RECORDS, RANKED_RECORDS, verbose=stream)
    trace = run_goldboard("score", "chunking", "gold", "system", "--trace", cwd=tmp_path).stdout
    assert trace.startswith(stream.getvalue())
    last_reports = [evaluator.first_best_report(), evaluator.n_best_report(), evaluator.confidence_report()]
    assert stream.getvalue().endswith("\n".join(["Sentence 2", "🙂 Oslo", *last_reports, "\n"]))
    assert last_reports == [
        'First-best:\n  missed  LOC 2-6 "Oslo"',
        "N-best: gold is not listed among 1 chunking\n     0             no chunks",
        'Confidence: 1 candidate\n  extra          0.5  PER 2-6 "Oslo"\n  missed              LOC 2-6 "Oslo"',
    ]


def test_the_summary_has_all_three_evaluations():
    lines = str(evaluate_records(GOLD_RECORDS, RANKED_RECORDS)).splitlines()
    assert "  all types: F 50.00, Precision 100.00, Recall 33.33, 1 matched, 1 predicted, 3 gold" in lines
    assert {"2 cases", "  Rank 1: 1 case", "  Coverage: 50.00", "  Average precision: 50.00"} <= set(lines)
    assert "  Average precision: –" in evaluate_records([], []).summary().splitlines()


@pytest.mark.parametrize(("whitespace", "chunk"), [(None, (0, 7, "PER")), ([" ", "  ", " ", ""], (1, 9, "PER"))])
def test_a_tagged_chunk_includes_only_its_inner_whitespace(whitespace, chunk):
    evaluator = ChunkerEvaluator(lambda text: [chunk])
    evaluator.add_tagged(["Ann", "Lee", "ran"], ["B-PER", "I-PER", "O"], whitespace)
    assert evaluator.first_best.counts == {"matched": 1, "predicted": 1, "gold": 1}
    assert evaluator.n_best is None
    assert evaluator.confidence is None
    assert evaluator.n_best_report() == ""


def test_an_infinite_n_best_list_is_truncated_and_is_the_only_evaluation():
    chunker = SimpleNamespace(n_best=lambda text, limit: repeat((0, [])))
    evaluator = ChunkerEvaluator(chunker, max_nbest_report=2)
    evaluator.add_tagged([], [])
    assert evaluator.first_best is None
    assert evaluator.first_best_report() == ""
    assert evaluator.rank_histogram == {0: 1}
    assert evaluator.n_best_report().startswith("N-best: gold has rank 0 among 64 chunkings\n")
    assert evaluator.n_best_report().count("no chunks") == 2


def test_numpy_numbers_and_an_output_of_none_are_accepted():
    candidates = [(np.int64(0), np.int32(3), "PER", np.float32(0.5))]
    evaluator = ChunkerEvaluator(SimpleNamespace(chunk=lambda text: None, n_best_chunks=lambda text, limit: candidates))
    evaluator.add_case("Ann", {(0, 3, "PER")})
    assert evaluator.first_best.counts["predicted"] == 0
    assert evaluator.confidence.average_precision() == 1


@pytest.mark.parametrize(
    ("tokens", "tags", "message"),
    [
        (["a", "b"], ["O"], "2 tokens need"),
        (["a", "b"], ["O", "PER"], "token 2: 'PER' is not"),
        (["a"], ["O"], "chunker's output"),
    ],
)
def test_a_rejected_case_is_not_counted(tokens, tags, message):
    evaluator = ChunkerEvaluator(lambda text: [(0, 3, "X")])
    with pytest.raises(Refused, match=message):
        evaluator.add_tagged(tokens, tags)
    assert evaluator.cases == 0
    assert evaluator.first_best.counts["predicted"] == 0
