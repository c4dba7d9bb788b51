"""From a segmentation to its error rate, and the memory that 30 million words take.

The peer is --peer lmplz=PATH/lmplz with --peer flashlight=PATH/pyvenv.cfg, of an environment with flashlight-text and
kenlm. Without it, Goldboard is timed alone or against --peer release.

The peer's time excludes starting Python, segmenting the corpus and counting errors. Goldboard's includes them.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

import scoring
from scoring.files import read_source
from tests.benchmarks.costs import (
    Cost,
    measure_call,
    measure_command,
    measure_prepared,
    print_costs,
    run_at_each_size,
)
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD, ROOT

CORPUS_WORDS = 1_100_000
LARGE_CORPUS_WORDS = 30_000_000
CORPUS_WORDS_PER_UTTERANCE = 11_000
SENTENCE_LENGTH = 20
LETTERS = "aäbdefghijklmnoöprstuvyš"
UNITS = ["<blank>", "<w>", *LETTERS]
REAL_DATA_DIRECTORY = ROOT.parent / "shared/data/speech/en"
PEER_SCRIPT = Path(__file__).parent / "peers/flashlight_speech.py"


def sample_zipf(size, sample_count, rng):
    """Return integers below `size`, each with a probability about proportional to 1 / its rank."""
    return (np.exp(rng.random(sample_count) * np.log(size + 1)) - 1).astype(np.int32)


def generate_track(directory, word_count, utterance_count, rng):
    """Write an agglutinative language whose words are independent, so that it has more n-grams than a real one."""
    morphs = ["".join(rng.choice(list(LETTERS), length)) for length in rng.integers(2, 7, 20_000)]
    morph_triples = sample_zipf(len(morphs), 3 * (word_count // 20), rng).reshape(-1, 3).tolist()
    segmentations = {}
    for rank, triple in enumerate(morph_triples):
        morph_count = 1 + min(2, rank // 300, rank % 5)
        word_morphs = [morphs[index] for index in triple[:morph_count]]
        segmentations["".join(word_morphs)] = " ".join(word_morphs)
    vocabulary = np.array(list(segmentations), object)

    def generate_sentences(count):
        words = vocabulary[sample_zipf(len(vocabulary), count * SENTENCE_LENGTH, rng)]
        return [" ".join(row) for row in words.reshape(count, -1)]

    references = {f"u{number}": text for number, text in enumerate(generate_sentences(utterance_count))}
    lines_by_filename = {
        "wordlist.txt": segmentations,
        "system.txt": segmentations.values(),
        "corpus.txt": generate_sentences(word_count // SENTENCE_LENGTH),
        "units.txt": UNITS,
        "references.tsv": map("\t".join, references.items()),
    }
    for filename, lines in lines_by_filename.items():
        (directory / filename).write_text("\n".join(lines) + "\n", encoding="utf-8")
    posteriors = {name: synthesize_noisy_frames(text, rng) for name, text in references.items()}
    np.savez(directory / "posteriors.npz", **posteriors)


def synthesize_noisy_frames(text, rng):
    """Return log-posteriors in which each letter, and a blank after it, lasts one or two frames."""
    units = ["<w>" if letter == " " else letter for letter in f"{text} "]
    path = np.array([(UNITS.index(unit), UNITS.index("<blank>")) for unit in units]).ravel()
    path = np.repeat(path, rng.integers(1, 3, len(path)))
    logits = 10 * np.eye(len(UNITS))[path] + rng.normal(0, 3, (len(path), len(UNITS)))
    log_posteriors = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return log_posteriors.clip(-20).astype(np.float16)


def copy_real_track(directory):
    for filename in ("references.tsv", "units.txt", "posteriors.npz"):
        shutil.copyfile(REAL_DATA_DIRECTORY / filename, directory / filename)
    for name, real_name in (("corpus", "corpus"), ("wordlist", "wordlist"), ("system", "systems/morfessor")):
        (directory / f"{name}.txt").write_bytes(read_source(REAL_DATA_DIRECTORY / f"{real_name}.txt.gz").data)


def run(bench):
    rng = np.random.default_rng(bench.seed)
    scoring.find_task("speech").precompile()
    if REAL_DATA_DIRECTORY.exists():
        print(" read English, Morfessor's morphs")
        copy_real_track(bench.directory)
        print_costs(*measure_track(bench, repeats=3))

    def measure_generated_track(size, copies):
        word_count = size * copies
        generate_track(bench.directory, word_count, max(1, word_count // CORPUS_WORDS_PER_UTTERANCE), rng)
        return measure_track(bench, repeats=3 if copies == 1 else 1)

    run_at_each_size("words of a generated language", CORPUS_WORDS, bench.scale, measure_generated_track)
    large_word_count = int(LARGE_CORPUS_WORDS * min(bench.scale, 1))
    generate_track(bench.directory, large_word_count, 10, rng)
    print(f" {large_word_count:,} words, and 10 utterances")
    cost, _ = measure_command(build_command(bench.directory), 1)
    print_costs(None, {"goldboard score": cost})


def get_file_options(directory):
    return {
        "corpus": directory / "corpus.txt",
        "posteriors": directory / "posteriors.npz",
        "units": directory / "units.txt",
    }


def build_command(directory):
    files = [directory / "references.tsv", directory / "system.txt", "--input", directory / "wordlist.txt"]
    options = [f"-O{name}={path}" for name, path in get_file_options(directory).items()]
    return [*GOLDBOARD, "score", "speech", *files, *options, "--json"]


def measure_peer(bench, repeats):
    """Return the peer's cost as it reports it, and its letter error rate."""
    directory = bench.directory
    segmentations = (directory / "system.txt").read_text("utf-8").splitlines()
    tokens_by_word = {line.replace(" ", ""): f"{line} <w>" for line in segmentations}
    sentences = (directory / "corpus.txt").read_text("utf-8").splitlines()
    token_lines = [" ".join(tokens_by_word[word] for word in sentence.split()) for sentence in sentences]
    (directory / "tokens.txt").write_text("\n".join(token_lines) + "\n", encoding="utf-8")

    command = [bench.get_peer("flashlight").parent / "bin/python", PEER_SCRIPT, bench.get_peer("lmplz"), directory]
    results = []
    for _ in range(repeats):
        process_cost, output = measure_command(command, 1)
        results.append(json.loads(output))
    fastest = min(results, key=lambda result: result["seconds"])
    hypotheses = scoring.Source("flashlight", fastest["hypotheses"].encode())
    report = scoring.prepare("transcription", directory / "references.tsv", unit="letters").score(hypotheses)
    return Cost(fastest["seconds"], fastest["cpu_seconds"], process_cost.megabytes), report.metrics["error_rate"]


def measure_track(bench, repeats):
    gold_path = bench.directory / "references.tsv"
    system_path = bench.directory / "system.txt"
    options = {"input": bench.directory / "wordlist.txt", **get_file_options(bench.directory)}

    costs, report = measure_prepared(bench, "speech", gold_path, system_path, 4, **options)
    costs["preparing gold"], gold = measure_call(lambda: scoring.prepare("speech", gold_path, **options), 3)
    metrics = report.metrics
    costs["goldboard score"], output = measure_command(build_command(bench.directory), repeats)
    assert_same_results(json.loads(output)["metrics"], metrics)
    if bench.peers.keys().isdisjoint(["flashlight", "lmplz"]):
        return None, costs

    peer_cost, peer_error_rate = measure_peer(bench, min(repeats, 2))
    print(f"  letter error rate {metrics['error_rate']:.2%}, the peer's {peer_error_rate:.2%}")
    # On a single utterance, either may make fewer errors by chance.
    if metrics["error_rate"] > peer_error_rate and len(gold.keys) > 1:
        sys.exit("The peer makes fewer errors.")
    return peer_cost, costs
