"""As many words as SIGMORPHON's English test set. Needs --peer evaluate=PATH/evaluate.py."""

import random
import re
import sys
from functools import partial

from tests.benchmarks.costs import measure_command, measure_prepared, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

WORD_COUNT = 57_755
PREPARED_REPEATS = 10
CASES = {
    "a good system": ("aaeeiioouybcdfghlmnprstv", 0.1),
    "a poor system, in Cyrillic": ("ааееииооуыбвгдклмнпрстхш", 0.7),
}


def generate_texts(size, letters, error_rate, rng):
    """Return the texts of gold, and of a system that gets the share `error_rate` of the words wrong."""
    vocabulary = ["".join(rng.choices(letters, k=rng.randint(2, 7))) for _ in range(20_000)]
    gold_lines = []
    system_lines = []
    for _ in range(size):
        morphemes = rng.choices(vocabulary, k=rng.choice([1, 2, 2, 3, 3]))
        word = "".join(morphemes)
        gold_lines.append(f"{word}\t{' @@'.join(morphemes)}\t{rng.randrange(8):03b}\n")
        if rng.random() < error_rate:
            offset = rng.randrange(1, len(word))
            split_at_random = [word[:offset], word[offset:]]
            split_last_letter = [*morphemes[:-1], morphemes[-1][:-1], morphemes[-1][-1]]
            morphemes = rng.choice([split_at_random, split_last_letter])
        system_lines.append(f"{word}\t{' @@'.join(morphemes)}\n")
    return "".join(gold_lines), "".join(system_lines)


def run(bench):
    for title, parameters in CASES.items():
        run_at_each_size(f"words, {title}", WORD_COUNT, bench.scale, partial(measure_case, bench, parameters))


def measure_case(bench, parameters, size, copies):
    peer = bench.get_peer("evaluate")
    gold = bench.directory / "gold.tsv"
    system = bench.directory / "system.tsv"
    gold_text, system_text = generate_texts(size * copies, *parameters, random.Random(bench.seed))
    gold.write_text(gold_text, encoding="utf-8")
    system.write_text(system_text, encoding="utf-8")
    peer_cost, output = measure_command([sys.executable, peer, "--gold", gold, "--guess", system], 1)
    expected = dict(line.split("\t") for line in output.splitlines() if "\t" in line)

    costs, report = measure_prepared(bench, "morphemes", gold, system, PREPARED_REPEATS)
    metrics = report.metrics
    values = {name: f"{value if name == 'distance' else 100 * value:.2f}" for name, value in metrics.items()}
    assert_same_results(values, expected)
    costs["goldboard score"], output = measure_command([*GOLDBOARD, "score", "morphemes", gold, system], 3)
    assert_same_results(re.findall(r"\d+\.\d\d", output)[:4], list(values.values()))
    return peer_cost, costs
