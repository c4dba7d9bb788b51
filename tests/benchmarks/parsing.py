"""50,000 trees; with --scale 10, also ten times as many. Needs --peer evalb=PATH."""

import random
import re
from functools import cache, partial
from itertools import accumulate, pairwise

import scoring
from tests.benchmarks.costs import measure_command, measure_prepared, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

TREE_COUNT = 50_000
LABELS = ["NP", "NP", "NP-SBJ", "VP", "VP", "PP", "PP-LOC", "S", "SBAR", "ADJP", "ADVP", "PRT"]
TAGS = ["NN", "NN", "NNS", "NNP", "DT", "IN", "JJ", "VBD", "VBZ", "RB", "CD", "PRP"]
DELETED_LABELS = ["TOP", "-NONE-", ",", ":", "``", "''", "."]
PARAMETER_LINES = [
    *(f"DELETE_LABEL {label}" for label in DELETED_LABELS),
    "DELETE_LABEL_FOR_LENGTH -NONE-",
    "EQ_LABEL ADVP PRT",
]
SUMMARY_METRICS = [
    "recall",
    "precision",
    "f_measure",
    "complete_match",
    "average_crossing",
    "no_crossing",
    "two_or_fewer_crossing",
    "tagging_accuracy",
]
"""In the order of evalb's summary."""


def generate_leaf(word, rng):
    """Return a gold leaf, perhaps with a trace, and the system's."""
    if rng.random() < 0.07:
        return "(, ,)", "(, ,)"
    tag = rng.choice(TAGS)
    trace = " (NP (-NONE- *T*-1))" if rng.random() < 0.05 else ""
    system_tag = tag if rng.random() < 0.95 else "FW"
    return f"({tag} {word}){trace}", f"({system_tag} {word})"


def generate_phrase(leaves, rng):
    """Return a gold phrase over `leaves`, and the system's, which is often right."""
    if len(leaves) == 1:
        return leaves[0]
    cuts = sorted({0, len(leaves), rng.randrange(1, len(leaves)), rng.randrange(len(leaves))})
    children = [generate_phrase(leaves[start:end], rng) for start, end in pairwise(cuts)]
    gold_children, system_children = zip(*children, strict=True)
    label = rng.choice(LABELS)
    if rng.random() < 0.1:
        first, *rest = [system_leaf for _, system_leaf in leaves] if len(leaves) < 6 else system_children
        system_children = [first, f"(NP {' '.join(rest)})"]
    system_label = label if rng.random() < 0.9 else "X"
    return f"({label} {' '.join(gold_children)})", f"({system_label} {' '.join(system_children)})"


@cache
def generate_texts(tree_count, seed):
    """Return gold and a system's output, with sentences of newspaper length that are within evalb's limits."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("aaeeiioubcdfghklmnprstvwyäð", k=rng.randint(2, 9))) for _ in range(tree_count)]
    zipf_weights = list(accumulate(1 / rank for rank in range(1, tree_count + 1)))
    gold_lines = []
    system_lines = []
    for _ in range(tree_count):
        sentence = rng.choices(words, cum_weights=zipf_weights, k=int(rng.triangular(1, 55, 15)))
        gold_phrase, system_phrase = generate_phrase([generate_leaf(word, rng) for word in sentence], rng)
        gold_lines.append(f"(TOP (S (NN {sentence[0]}) {gold_phrase} (. .)))\n")
        system_lines.append(f"(TOP (S (NN {sentence[0]}) {system_phrase} (. .)))\n")
    return "".join(gold_lines), "".join(system_lines)


def run(bench):
    scoring.find_task("parsing").precompile()
    run_at_each_size("trees", TREE_COUNT, bench.scale, partial(measure_size, bench))


def measure_size(bench, size, copies):
    parameters = bench.directory / "collins.prm"
    gold = bench.directory / "gold.mrg"
    system = bench.directory / "system.mrg"
    parameters.write_text("\n".join([*PARAMETER_LINES, ""]))
    for path, text in zip((gold, system), generate_texts(size, bench.seed), strict=True):
        path.write_text(text * copies, encoding="utf-8")
    arguments = ["-p", parameters, gold, system]
    repeats = 3 if copies == 1 else 2
    peer_cost, peer_output = measure_command([bench.get_peer("evalb"), *arguments], repeats)

    costs, report = measure_prepared(bench, "parsing", gold, system, repeats + 2)
    metrics = report.metrics
    summary_values = [
        f"{metrics[prefix + name] * (1 if name == 'average_crossing' else 100):.2f}"
        for prefix in ("", "short_")
        for name in SUMMARY_METRICS
    ]
    peer_summary = peer_output.partition("Summary")[2]
    assert_same_results(summary_values, re.findall(r"= +(\d+\.\d\d)$", peer_summary, re.MULTILINE))

    costs["goldboard score"], output = measure_command([*GOLDBOARD, "score", "parsing", gold, system], repeats)
    assert_same_results(re.findall(r"\d+\.\d\d", output)[:3], summary_values[2::-1])
    costs["goldboard evalb"], output = measure_command([*GOLDBOARD, "evalb", *arguments], repeats)
    assert_same_results(output.splitlines(), peer_output.splitlines())
    # evalb's own rules run in plain Python, so they are timed once and not at the largest size.
    if copies == 1:
        costs["goldboard evalb --original"], output = measure_command(
            [*GOLDBOARD, "evalb", "--original", *arguments], 1
        )
        assert_same_results(output.splitlines(), peer_output.splitlines())
    return peer_cost, costs
