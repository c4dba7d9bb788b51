"""A list of 1.6 million words, a tenth of them in gold. Needs --peer evaluation=PATH/evaluation.perl."""

import random
import re
from functools import cache, partial

import scoring
from tests.benchmarks.costs import measure_command, measure_prepared, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD

WORD_COUNT = 1_600_000
LETTERS = "aaeeiioouyhjklmnprstv"
COPY_PLACEHOLDER = "#"
"""Starts each word, and becomes another letter in each copy of the words."""
CASES = {
    "ASCII, in the list's order": ({}, False),
    "Finnish letters, shuffled": (str.maketrans("yo", "öä"), True),
    "Cyrillic, shuffled": (str.maketrans("aeiouyhjklmnprstv", "аеиоуыхйклмнпрств"), True),
}


def perturb_segmentation(segmentation, rng):
    """Add a boundary at random, and perhaps remove the first one."""
    offset = rng.randrange(len(segmentation))
    perturbed = f"{segmentation[:offset]} {segmentation[offset:]}".replace(" ", "", rng.randrange(2))
    return " ".join(perturbed.split())


@cache
def generate_texts(size, seed):
    """Return the texts of a word list with counts, of gold, and of a system that is often right."""
    rng = random.Random(seed)
    morphs = ["".join(rng.choices(LETTERS, k=rng.randint(1, 7))) for _ in range(50_000)]
    segmentations = {}
    while len(segmentations) < size:
        word_morphs = rng.choices(morphs, k=rng.randint(1, 5))
        segmentations[COPY_PLACEHOLDER + "".join(word_morphs)] = COPY_PLACEHOLDER + " ".join(word_morphs)
    words = sorted(segmentations)

    gold_lines = []
    for word in sorted(rng.sample(words, size // 10)):
        alternatives = [segmentations[word]]
        if rng.random() < 0.2:
            alternatives.append(perturb_segmentation(segmentations[word], rng))
        gold_lines.append(f"{word}\t{', '.join(alternatives)}")
    list_lines = [f"{int(rng.paretovariate(1))} {word}" for word in words]
    system_lines = [perturb_segmentation(segmentations[word], rng) for word in words]
    return ["\n".join(lines) + "\n" for lines in (list_lines, gold_lines, system_lines)]


def write_files(bench, translation, is_shuffled, size, copies):
    paths = [bench.directory / name for name in ("list.txt", "gold.txt", "system.txt")]
    for path, template in zip(paths, generate_texts(size, bench.seed), strict=True):
        template = template.translate(translation)
        text = "".join(template.replace(COPY_PLACEHOLDER, f"{copy:x}") for copy in range(10, 10 + copies))
        if is_shuffled and path.name == "system.txt":
            lines = text.splitlines(keepends=True)
            random.Random(bench.seed).shuffle(lines)
            text = "".join(lines)
        path.write_text(text, encoding="utf-8")
    return paths


def run(bench):
    scoring.find_task("segmentation").precompile()
    for title, parameters in CASES.items():
        run_at_each_size(f"words, {title}", WORD_COUNT, bench.scale, partial(measure_case, bench, parameters))


def measure_case(bench, parameters, size, copies):
    peer = bench.get_peer("evaluation")
    repeats = 3 if copies == 1 else 1
    word_list, gold, system = write_files(bench, *parameters, size, copies)
    flags = ["-desired", gold, "-suggested", system]
    peer_cost, output = measure_command(["perl", peer, *flags], min(repeats, 2))
    expected = re.findall(r"([\d.]+)%$", output, re.MULTILINE)

    costs, report = measure_prepared(bench, "segmentation", gold, system, 3 * repeats, input=word_list)
    values = report.overall.values
    metrics = report.gold.metrics(report.gold.options)
    assert_same_results([metric.format_value(values[metric.name]) for metric in metrics], expected)

    commands = {
        "goldboard score": ["score", "segmentation", gold, system, "--input", word_list],
        "goldboard score, no list": ["score", "segmentation", gold, system],
        "goldboard evaluation": ["evaluation", *flags],
    }
    for label, arguments in commands.items():
        costs[label], output = measure_command([*GOLDBOARD, *arguments], repeats)
        assert_same_results(re.findall(r"\d+\.\d\d(?=%?$)", output, re.MULTILINE)[:3], expected)
    return peer_cost, costs
