"""2,000 lines of generated Chinese, the size of a bakeoff's test set.

Needs --peer sighan=PATH, the script `score` of the SIGHAN bakeoffs, and Perl and diff.
"""

import json
import random
import re
from functools import partial

import scoring
from tests.benchmarks.costs import PREPARED_LABEL, measure_call, measure_command, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

LINE_COUNT = 2000
CHARACTERS = [chr(code) for code in range(0x4E00, 0x5E00)]
ERROR_RATE = 0.04


def write_files(bench, line_count):
    rng = random.Random(bench.seed)
    words = ["".join(rng.choices(CHARACTERS, k=rng.choice([2, 2, 2, 3, 4]))) for _ in range(30_000)]
    gold_lines = [rng.choices(words, k=rng.randint(5, 100)) for _ in range(line_count)]
    system_lines = [[" ".join(word) if rng.random() < ERROR_RATE else word for word in line] for line in gold_lines]
    contents = {
        "vocabulary": words[:27_000],
        "gold": map("  ".join, gold_lines),
        "system": map(" ".join, system_lines),
    }
    for name, lines in contents.items():
        (bench.directory / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return [bench.directory / name for name in contents]


def run(bench):
    run_at_each_size("lines", LINE_COUNT, bench.scale, partial(measure, bench))


def measure(bench, size, copies):
    vocabulary, gold_path, system_path = write_files(bench, size * copies)
    peer_cost, peer_output = measure_command(["perl", bench.get_peer("sighan"), vocabulary, gold_path, system_path], 1)
    costs = {}
    prepare_gold = partial(scoring.prepare, "tokenization", gold_path, vocabulary=vocabulary)
    costs["preparing gold"], gold = measure_call(prepare_gold, 5)
    costs[PREPARED_LABEL], _ = measure_call(lambda: gold.score(system_path).metrics, 5)
    command = [*GOLDBOARD, "score", "tokenization", gold_path, system_path, f"-Ovocabulary={vocabulary}", "--json"]
    costs["goldboard score"], output = measure_command(command, 3)
    f_measure = json.loads(output)["metrics"]["f_measure"]
    assert_same_results(f"{f_measure:.3f}", re.search(r"=== F MEASURE:\s+(\S+)", peer_output)[1])
    return peer_cost, costs
