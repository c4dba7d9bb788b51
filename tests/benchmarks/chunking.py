"""A million tokens: in columns, as lists of tags and as ranked JSON Lines. Needs --peer conlleval=PATH/conlleval.pl.

seqeval is timed too if this Python can import it, or given --peer seqeval=PATH/seqeval/__init__.py.
"""

import json
import random
import re
import sys
from functools import partial
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import scoring
from tests.benchmarks.costs import (
    PREPARED_LABEL,
    Cost,
    measure_call,
    measure_command,
    measure_prepared,
    print_costs,
    run_at_each_size,
)
from tests.benchmarks.harness import assert_same_results
from tests.scoring.plain_chunking import decode_plainly
from tests.support import GOLDBOARD


class CorpusSpec(NamedTuple):
    letters: str
    type_names: list[str]
    chunk_probability: float


class Sentence(NamedTuple):
    words: list[str]
    gold_tags: list[str]
    system_tags: list[str]


TOKEN_COUNT = 1_000_000
CORPORA = {
    "named entities": CorpusSpec("aaeeiioouybcdfghlmnprstv", ["PER", "LOC", "ORG", "creative-work"], 0.1),
    "phrase chunks, in Cyrillic": CorpusSpec(
        "ааееииооуыбвгдклмнпрстхш", ["NP", "NP", "NP", "VP", "PP", "ADVP", "SBAR"], 0.8
    ),
}
NBEST_SIZE = 5
SEQEVAL_SCRIPT = Path(__file__).parent / "peers/seqeval_chunking.py"


def generate_sentences(token_count, spec, rng):
    """Yield sentences in which the system's tag is random for a tenth of the tokens in chunks, and 1% of the others."""
    vocabulary = ["".join(rng.choices(spec.letters, k=rng.randint(1, 9))) for _ in range(30_000)]
    all_tags = ["O", *(f"{prefix}-{name}" for prefix in "BI" for name in spec.type_names)]
    while token_count > 0:
        min_length = rng.randint(3, 35)
        gold_tags = []
        while len(gold_tags) < min_length:
            name = rng.choice(spec.type_names)
            if rng.random() < spec.chunk_probability:
                gold_tags += [f"B-{name}"] + [f"I-{name}"] * rng.choice([0, 0, 1, 2])
            else:
                gold_tags.append("O")
        system_tags = []
        for tag in gold_tags:
            error_probability = 0.01 if tag == "O" else 0.1
            system_tags.append(rng.choice(all_tags) if rng.random() < error_probability else tag)
        token_count -= len(gold_tags)
        yield Sentence(rng.choices(vocabulary, k=len(gold_tags)), gold_tags, system_tags)


def write_columns(path, line_format, sentences):
    """Write a line for each token, from its word, gold tag and system tag, and return `path`."""
    blocks = ["".join(map(line_format.format, *sentence, strict=True)) + "\n" for sentence in sentences]
    path.write_text("".join(blocks), encoding="utf-8")
    return path


def decode_character_chunks(words, tags):
    word_starts = [0, *accumulate(len(word) + 1 for word in words)]
    return sorted((word_starts[start], word_starts[end] - 1, name) for start, end, name in decode_plainly(tags))


def write_json_lines(gold_path, system_path, sentences, rng):
    """Write the same chunks with n-best lists and scored candidates, and return the coverage of the lists."""
    covered_count = 0
    with gold_path.open("w", encoding="utf-8") as gold_file, system_path.open("w", encoding="utf-8") as system_file:
        for words, gold_tags, system_tags in sentences:
            gold_chunks = decode_character_chunks(words, gold_tags)
            first_best = decode_character_chunks(words, system_tags)
            candidates = sorted({*gold_chunks, *first_best})
            chunkings = [first_best]
            for _ in range(NBEST_SIZE - 1):
                chunkings.append([chunk for chunk in candidates if rng.random() < 0.8])
            covered_count += gold_chunks in chunkings
            record = {
                "chunks": first_best,
                "nbest": [{"score": -rank, "chunks": chunks} for rank, chunks in enumerate(chunkings)],
                "confidence": [[*chunk, rng.random()] for chunk in candidates],
            }
            print(json.dumps({"text": " ".join(words), "chunks": gold_chunks}, ensure_ascii=False), file=gold_file)
            print(json.dumps(record), file=system_file)
    return covered_count / len(sentences)


def run(bench):
    if not has_seqeval(bench):
        print(" seqeval is missing, so it is not timed. Install it, or give --peer seqeval=PATH/seqeval/__init__.py.")
    for layout, measure in (("columns", measure_columns), ("ranked JSON Lines", measure_json_lines)):
        for name, spec in CORPORA.items():
            run_at_each_size(f"tokens, {name}, {layout}", TOKEN_COUNT, bench.scale, partial(measure, bench, spec))


def has_seqeval(bench):
    return "seqeval" in bench.peers or find_spec("seqeval") is not None


def measure_columns(bench, spec, size, copies):
    repeats = 3 if copies == 1 else 1
    sentences = list(generate_sentences(size * copies, spec, random.Random(bench.seed)))
    gold_path = write_columns(bench.directory / "gold.conll", "{0}\t{1}\n", sentences)
    system_path = write_columns(bench.directory / "system.conll", "{0}\t{2}\n", sentences)
    combined_path = write_columns(bench.directory / "combined.conll", "{0} {1} {2}\n", sentences)
    redirection = ["sh", "-c", 'exec "$@" < "$0"', combined_path]
    peer_cost, peer_report = measure_command([*redirection, "perl", bench.get_peer("conlleval")], min(repeats, 2))

    costs, score = measure_goldboard(bench, gold_path, system_path, repeats)
    counts = "with {gold} phrases; found: {predicted} phrases; correct: {matched}.".format(**score.counts)
    assert_same_results(counts, peer_report[peer_report.index("with") : peer_report.index("\n")])
    costs["goldboard conlleval"], report = measure_command([*redirection, *GOLDBOARD, "conlleval"], repeats)
    assert_same_results(report, peer_report)
    if has_seqeval(bench):
        compare_with_seqeval(bench, combined_path, sentences, costs)
        print("  against conlleval:")
    return peer_cost, costs


def compare_with_seqeval(bench, combined_path, sentences, file_costs):
    import_directories = [bench.peers["seqeval"].parents[1]] if "seqeval" in bench.peers else []
    process_cost, output = measure_command([sys.executable, SEQEVAL_SCRIPT, combined_path, *import_directories], 1)
    peer_result = json.loads(output)
    print("  against seqeval, on files, once it is imported:")
    print_costs(Cost(*peer_result["file"], process_cost.megabytes), file_costs)

    gold_tags = [sentence.gold_tags for sentence in sentences]
    system_tags = [sentence.system_tags for sentence in sentences]
    gold = scoring.prepare("chunking", gold_tags)
    whole_cost, metrics = measure_call(lambda: scoring.prepare("chunking", gold_tags).score(system_tags).metrics, 3)
    prepared_cost, _ = measure_call(lambda: gold.score(system_tags).metrics, 3)
    assert_same_results(f"{metrics['f_measure']:.10f}", f"{peer_result['f_measure']:.10f}")
    print("  against seqeval, on lists in memory:")
    print_costs(Cost(*peer_result["lists"]), {"preparing gold and scoring": whole_cost, PREPARED_LABEL: prepared_cost})


def measure_json_lines(bench, spec, size, copies):
    """No peer reads these files, so the first-best counts are compared with those of the tags."""
    rng = random.Random(bench.seed)
    sentences = list(generate_sentences(size * copies, spec, rng))
    gold = scoring.prepare("chunking", [sentence.gold_tags for sentence in sentences])
    expected_counts = gold.score([sentence.system_tags for sentence in sentences]).counts
    gold_path = bench.directory / "gold.jsonl"
    system_path = bench.directory / "system.jsonl"
    expected_coverage = write_json_lines(gold_path, system_path, sentences, rng)
    del sentences  # The garbage collector would traverse them during the measurement.
    costs, score = measure_goldboard(bench, gold_path, system_path, 3 if copies == 1 else 1)
    assert_same_results(score.counts, expected_counts)
    assert_same_results(score.metrics["coverage"], expected_coverage)
    return None, costs


def measure_goldboard(bench, gold_path, system_path, repeats):
    costs, report = measure_prepared(bench, "chunking", gold_path, system_path, repeats + 2)
    costs["preparing gold"], _ = measure_call(lambda: scoring.prepare("chunking", gold_path), repeats + 1)
    score = report.overall
    command = [*GOLDBOARD, "score", "chunking", gold_path, system_path]
    costs["goldboard score"], output = measure_command(command, repeats)
    assert_same_results(re.search(r"\d+\.\d\d", output)[0], f"{100 * score.metrics['f_measure']:.2f}")
    return costs, score
