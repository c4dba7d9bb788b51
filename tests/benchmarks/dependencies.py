"""Real submissions to CoNLL 2018, one file at a time and as one team's whole directory.

Needs --peer ud-eval=PATH, the eval.py of UniversalDependencies/tools, and --peer conll2018=PATH, the task's
official-submissions directory (LINDAT 11234/1-2885).
"""

import json
import sys
from functools import partial

import scoring
from tests.benchmarks.costs import PREPARED_LABEL, Cost, get_minimum_cost, measure_call, measure_command, print_costs
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

TREEBANKS = ("kk_ktb", "de_gsd", "he_htb", "ja_gsd", "pl_sz")
ROUND_COUNT = 5
TEAM = "TurkuNLP-18"
GOLD_DIRECTORY = "00-gold-standard"


def run(bench):
    official_command = [sys.executable, bench.get_peer("ud-eval"), "-c"]
    submissions = bench.get_peer("conll2018")
    for treebank in TREEBANKS:
        paths = [submissions / directory / f"{treebank}.conllu" for directory in (GOLD_DIRECTORY, TEAM)]
        print(f" {treebank}", flush=True)
        peer_cost, costs = measure_file(official_command, *paths)
        print_costs(peer_cost, costs)

    if bench.scale > 1:
        print(f" {treebank}, {round(bench.scale)} copies", flush=True)
        copies = [bench.directory / name for name in ("gold.conllu", "system.conllu")]
        for path, copy in zip(paths, copies, strict=True):
            copy.write_bytes(path.read_bytes() * round(bench.scale))
        print_costs(*measure_file(official_command, *copies), costs)
    measure_directory(official_command, submissions / GOLD_DIRECTORY, submissions / TEAM)


def measure_file(official_command, gold_path, system_path):
    costs = {}
    costs["preparing gold"], gold = measure_call(partial(scoring.prepare, "dependencies", gold_path), 5)
    # The two sides alternate, so that a slow spell of the machine cannot fall on one of them alone.
    peer_costs = []
    prepared_costs = []
    for _ in range(ROUND_COUNT):
        peer_cost, peer_output = measure_command([*official_command, gold_path, system_path], 1)
        peer_costs.append(peer_cost)
        prepared_costs.append(measure_call(lambda: gold.score(system_path).metrics, 10)[0])
    costs[PREPARED_LABEL] = min(prepared_costs)
    costs["goldboard ud-eval"], output = measure_command([*GOLDBOARD, "ud-eval", "-c", gold_path, system_path], 3)
    assert_same_results(output, peer_output)
    return get_minimum_cost(peer_costs), costs


def measure_directory(official_command, gold_directory, system_directory):
    gold_paths = sorted(gold_directory.glob("*.conllu"))
    print(f" {len(gold_paths)} treebanks", flush=True)
    peer_costs = []
    peer_counts = {}
    for gold_path in gold_paths:
        cost, output = measure_command([*official_command, gold_path, system_directory / gold_path.name], 1)
        peer_costs.append(cost)
        las_row = next(line for line in output.splitlines() if line.startswith("LAS"))
        peer_counts[gold_path.stem] = int(las_row.split("|")[1])
    seconds, cpu_seconds, megabytes = zip(*peer_costs, strict=True)

    command = [*GOLDBOARD, "score", "dependencies", gold_directory, system_directory, "--json"]
    cost, output = measure_command(command, 3)
    results = json.loads(output)["languages"]
    assert_same_results({code: results[code]["counts"]["las_correct"] for code in peer_counts}, peer_counts)
    print_costs(Cost(sum(seconds), sum(cpu_seconds), max(megabytes)), {"goldboard score": cost})
