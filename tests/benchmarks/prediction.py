"""20,000 symbols, as one stream and as the prefixes of a track. It needs no peer."""

import json
import re
from functools import partial

import numpy as np

import scoring
from scoring.files import read_source
from scoring.prediction.evaluation import StreamEvaluation
from scoring.prediction.generation import sample_sequences
from scoring.prediction.grammar import read_grammar
from scoring.prediction.parser import Parser
from scoring.prediction.sequences import read_separate_files
from tests.benchmarks.costs import measure_call, measure_command, measure_prepared, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

SYMBOL_COUNT = 20_000
PREFIX_LENGTH = 19
REPEATS = 7
GRAMMARS = {
    "ambiguous attachment": """S: NP VP ; NP: "кот" [4] | "этот" "кот" [4] | NP PP [2] ; PP: "на" NP ;
        VP: "ест" [2] | "ест" NP [5] | VP PP [2] ;""",
    "empty rules and a unary cycle": 'S: A B "." ; A: B | "a" A | [2] ; B: A | "b" [3] ;',
    "right recursion that may end anywhere": 'S: "a" S [500] | "b" S [499] | "a" ;',
    "a sentence that never ends": 'S: "a" S S [2] | "b" ;',
}


def run(bench):
    scoring.find_task("prediction").precompile()
    grammar = bench.directory / "grammar.pcfg"
    for name, rules in GRAMMARS.items():
        grammar.write_text(rules, encoding="utf-8")
        run_at_each_size(f"symbols, {name}", SYMBOL_COUNT, bench.scale, partial(measure_size, bench, grammar))


def measure_size(bench, grammar, size, copies):
    parser = Parser(read_grammar(read_source(grammar)))
    rng = np.random.default_rng(bench.seed)
    terminals = np.array(parser.grammar.terminals, object)
    stream = terminals[sample_sequences(parser, rng, 1, size * copies)[0]]
    rows = terminals[sample_sequences(parser, rng, size * copies // (PREFIX_LENGTH + 1), PREFIX_LENGTH + 1)]
    return None, measure_stream(bench, grammar, stream, rng) | measure_track(bench, grammar, rows, rng)


def write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def measure_stream(bench, grammar, stream, rng):
    predictions = rng.permutation(stream)
    actual = write_lines(bench.directory / "actual.seq", [" ".join(stream)])
    predicted = write_lines(bench.directory / "predicted.seq", [" ".join(predictions)])

    def evaluate_stream():
        sequences = read_separate_files(read_source(actual), read_source(predicted))
        return StreamEvaluation(read_grammar(read_source(grammar)), *sequences).compute_result()

    costs = {}
    costs["a stream"], result = measure_call(evaluate_stream, REPEATS)
    assert_same_results(result["npredict_actual"], np.count_nonzero(stream == predictions))
    command = [*GOLDBOARD, "pcfg-predict-eval", grammar, actual, predicted]
    costs["goldboard pcfg-predict-eval"], output = measure_command(command, 2)
    assert_same_results(int(re.search(r"npredict_actual\D+(\d+)", output)[1]), result["npredict_actual"])
    return costs


def measure_track(bench, grammar, rows, rng):
    predictions = rng.permutation(rows[:, -1])
    gold = write_lines(bench.directory / "gold.txt", map(" ".join, rows))
    system = write_lines(bench.directory / "system.txt", predictions)
    costs, report = measure_prepared(bench, "prediction", gold, system, REPEATS, grammar=grammar)
    costs["preparing gold"], _ = measure_call(partial(scoring.prepare, "prediction", gold, grammar=grammar), REPEATS)
    summary = report.overall
    assert_same_results(summary.counts["hits"], np.count_nonzero(rows[:, -1] == predictions))
    command = [*GOLDBOARD, "score", "prediction", gold, system, f"-Ogrammar={grammar}", "--json"]
    costs["goldboard score"], output = measure_command(command, 2)
    assert_same_results(json.loads(output)["metrics"], summary.metrics)
    return costs
