"""100,000 utterances, by words and by letters. Needs jiwer, installed beside Goldboard."""

import json
import random
import sys
from functools import partial
from importlib.util import find_spec
from itertools import product

lazy import jiwer

import scoring
from tests.benchmarks.costs import measure_call, measure_command, measure_prepared, print_costs, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

UTTERANCE_COUNT = 100_000
CASES = {
    "a good system": ("aaeeiioouybcdfghlmnprstv", 0.08),
    "a poor system, in Cyrillic": ("ааееииооуыбвгдклмнпрстхш", 0.4),
}
JIWER_COMMAND = "from jiwer.cli import cli; cli()"


def generate_texts(size, letters, error_rate, rng):
    """Return references, and hypotheses in which a share of the words is misspelt, dropped or followed by another."""
    vocabulary = ["".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(20_000)]

    def recognize_word(word):
        if rng.random() >= error_rate:
            return [word]
        return rng.choice([[word[:-1] + rng.choice(letters)], [word[1:]], [], [word, rng.choice(vocabulary)]])

    references = []
    hypotheses = []
    for _ in range(size):
        words = rng.choices(vocabulary, k=rng.randint(5, 30))
        references.append(" ".join(words))
        hypothesis = " ".join([*recognize_word(word) for word in words])
        # jiwer's command skips lines of under two characters.
        hypotheses.append(hypothesis.ljust(2, letters[0]))
    return references, hypotheses


def write_files(bench, parameters, size):
    """Write files with ids, each in an order of its own, and files without for jiwer's command. Return the texts."""
    rng = random.Random(bench.seed)
    references, hypotheses = generate_texts(size, *parameters, rng)
    for name, texts in (("gold", references), ("system", hypotheses)):
        lines = [f"speaker{row % 40}-{row}\t{text}\n" for row, text in enumerate(texts)]
        rng.shuffle(lines)
        (bench.directory / f"{name}.tsv").write_text("".join(lines), encoding="utf-8")
        (bench.directory / f"{name}.txt").write_text("\n".join(texts), encoding="utf-8")
    return references, hypotheses


def count_with_jiwer(references, hypotheses, unit):
    process = jiwer.process_words if unit == "words" else jiwer.process_characters
    result = process(references, hypotheses)
    reference_length = result.hits + result.substitutions + result.deletions
    return [result.substitutions, result.insertions, result.deletions, reference_length]


def run(bench):
    if not find_spec("jiwer"):
        sys.exit(f"This benchmark needs jiwer. Install it with: {sys.executable} -m pip install jiwer")
    for (title, parameters), unit in product(CASES.items(), ("words", "letters")):
        measure = partial(measure_case, bench, parameters, unit)
        run_at_each_size(f"utterances, {title}, {unit}", UTTERANCE_COUNT, bench.scale, measure)


def measure_case(bench, parameters, unit, size, copies):
    """Time both libraries, then both commands. jiwer's library gets texts that are already read and paired."""
    references, hypotheses = write_files(bench, parameters, size * copies)
    repeats = 2 if copies == 1 else 1
    gold = bench.directory / "gold.tsv"
    system = bench.directory / "system.tsv"
    peer_cost, expected = measure_call(partial(count_with_jiwer, references, hypotheses, unit), repeats)
    costs, report = measure_prepared(bench, "transcription", gold, system, repeats + 1, unit=unit)
    costs["preparing gold"], _ = measure_call(partial(scoring.prepare, "transcription", gold, unit=unit), repeats + 1)
    assert_same_results(list(report.counts.values()), expected)
    print("  against jiwer's library:")
    print_costs(peer_cost, costs)

    flags = ["-r", bench.directory / "gold.txt", "-h", bench.directory / "system.txt"]
    if unit == "letters":
        flags.append("--cer")
    peer_cost, peer_output = measure_command([sys.executable, "-c", JIWER_COMMAND, *flags], repeats)
    command = [*GOLDBOARD, "score", "transcription", gold, system, f"-Ounit={unit}", "--json"]
    costs["goldboard score"], output = measure_command(command, repeats)
    assert_same_results(json.loads(output)["metrics"]["error_rate"], float(peer_output))
    print("  against its command:")
    return peer_cost, costs
