"""The time from an upload to its visible score, and an idle site's processor time. It reads Linux's /proc.

With --peer release=PYTHON, the interpreter of an installed release 0.1.0, both sites run side by side. For each task,
the peer is `goldboard score`, or for segmentation --peer evaluation=PATH/evaluation.perl.
"""

import json
import math
import os
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np

from scoring.files import read_source
from scoring.prediction.generation import sample_sequences
from scoring.prediction.grammar import read_grammar
from scoring.prediction.parser import Parser
from tests.benchmarks import chunking, morphemes, parsing, prediction, segmentation, speech, transcription
from tests.benchmarks.costs import Cost, measure_command, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.helpers.site_process import Site, list_descendant_processes, wait_until
from tests.support import GOLDBOARD

TOML = """slug = "morpho"
title = "Benchmark"
phases = [{{ name = "main", opens = 2020-01-01T00:00:00Z, closes = 2099-01-01T00:00:00Z, max_submissions = 1000 }}]
[[tracks]]
slug = "seg"
task = "{task}"
[tracks.languages.eng]
split = {{ public = 1 }}
"""
SMALL_WORD_COUNT = 2000
IDLE_SECONDS = 20
# Public scores are rounded to as few as two significant digits.
SCORE_TOLERANCE = 0.005


def get_last_case(cases):
    return list(cases.values())[-1]


def write_segmentation_files(bench, size, copies):
    word_list, gold, system = segmentation.write_files(
        bench, *segmentation.CASES["Finnish letters, shuffled"], size, copies
    )
    return system, {"gold": gold, "input": word_list}


def write_morphemes_files(bench, size, copies):
    return write_gold_and_system(
        bench, morphemes.generate_texts(size * copies, *get_last_case(morphemes.CASES), random.Random(bench.seed))
    )


def write_parsing_files(bench, size, copies):
    return write_gold_and_system(bench, ([text * copies] for text in parsing.generate_texts(size, bench.seed)))


def write_chunking_files(bench, size, copies):
    sentences = list(
        chunking.generate_sentences(size * copies, get_last_case(chunking.CORPORA), random.Random(bench.seed))
    )
    gold = chunking.write_columns(bench.directory / "gold.conll", "{0}\t{1}\n", sentences)
    system = chunking.write_columns(bench.directory / "system.conll", "{0}\t{2}\n", sentences)
    return system, {"gold": gold}


def write_transcription_files(bench, size, copies):
    transcription.write_files(bench, get_last_case(transcription.CASES), size * copies)
    return bench.directory / "system.tsv", {"gold": bench.directory / "gold.tsv"}


def write_prediction_files(bench, size, copies):
    (grammar := bench.directory / "grammar.pcfg").write_text(prediction.GRAMMARS["ambiguous attachment"], "utf-8")
    parser, rng = Parser(read_grammar(read_source(grammar))), np.random.default_rng(bench.seed)
    rows = np.array(parser.grammar.terminals, object)[sample_sequences(parser, rng, size * copies // 20, 20)]
    system, files = write_gold_and_system(bench, (rows[:, -1] + "\n", rng.permutation(rows[:, -1]) + "\n"))
    prefixes = prediction.write_lines(bench.directory / "input.txt", map(" ".join, rows[:, :-1]))
    return system, files | {"input": prefixes, "options.grammar": grammar}


def write_speech_files(bench, size, copies):
    directory = bench.directory
    utterances = max(1, size * copies // speech.CORPUS_WORDS_PER_UTTERANCE)
    speech.generate_track(directory, size * copies, utterances, np.random.default_rng(bench.seed))
    options = {f"options.{name}": file for name, file in speech.get_file_options(directory).items()}
    return directory / "system.txt", {
        "gold": directory / "references.tsv",
        "input": directory / "wordlist.txt",
        **options,
    }


def write_gold_and_system(bench, sides):
    gold, system = bench.directory / "gold.txt", bench.directory / "system.txt"
    for file, lines in zip((gold, system), sides, strict=True):
        file.write_text("".join(lines), encoding="utf-8")
    return system, {"gold": gold}


TASKS = {
    "segmentation": ("words", segmentation.WORD_COUNT, write_segmentation_files),
    "morphemes": ("words", morphemes.WORD_COUNT, write_morphemes_files),
    "parsing": ("trees", parsing.TREE_COUNT, write_parsing_files),
    "chunking": ("tokens", chunking.TOKEN_COUNT, write_chunking_files),
    "transcription": ("utterances", transcription.UTTERANCE_COUNT, write_transcription_files),
    "prediction": ("symbols", prediction.SYMBOL_COUNT, write_prediction_files),
    "speech": ("words of text", speech.CORPUS_WORDS, write_speech_files),
}


class BenchmarkSite(Site):
    """A site with generated files for one task. Its HTTP client is minimal, because it shares the cores."""

    def __init__(self, bench, task, size, copies=1, goldboard_command=GOLDBOARD):
        super().__init__(Path(tempfile.mkdtemp(dir=bench.directory), "site"), goldboard_command)
        self.environment["GOLDBOARD_MAX_UPLOAD_MB"] = "512"
        _, _, write_files = TASKS[task]
        self.system, self.files = write_files(replace(bench, directory=self.directory), size, copies)
        file_settings = "".join(f'{key} = "{file.name}"\n' for key, file in self.files.items())
        (self.directory / "competition.toml").write_text(TOML.format(task=task) + file_settings)
        self.run("load", "competition.toml")
        request = httpx.Request("POST", self.url, data={"track": "seg"}, files={"file": self.system.read_bytes()})
        self.request_body = request.read()
        self.headers = self.add_team("Alpha") | {"Content-Type": request.headers["Content-Type"]}
        self.connection = HTTPConnection("127.0.0.1", self.port)

    def request_json(self, path, body=None):
        self.connection.request("POST" if body else "GET", path, body, self.headers)
        return json.load(self.connection.getresponse())

    def send_upload(self):
        return self.request_json("/api/v1/competitions/morpho/submissions", self.request_body)["submissions"][0]["id"]

    def wait_for_metrics(self, submission_id, polling_interval):
        while True:
            submission = self.request_json(f"/api/v1/submissions/{submission_id}")
            if submission["status"] not in ("queued", "scoring"):
                return submission["scores"]["public"]["metrics"]
            time.sleep(polling_interval)

    def time_upload(self, polling_interval):
        """Return the seconds from the start of an upload until its score is visible, and its metrics."""
        start_time = time.perf_counter()
        metrics = self.wait_for_metrics(self.send_upload(), polling_interval)
        return time.perf_counter() - start_time, metrics


def read_resource_usage(processes):
    """Return the total CPU seconds of `processes` and their descendants, and the peak megabytes of the largest."""
    cpu_ticks = 0
    peak_kilobytes = 0
    for process in processes:
        for pid in (process.pid, *list_descendant_processes(process.pid)):
            stat_fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            cpu_ticks += int(stat_fields[11]) + int(stat_fields[12])
            peak_field = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2]
            peak_kilobytes = max(peak_kilobytes, int(peak_field.split()[0]))
    return cpu_ticks / os.sysconf("SC_CLK_TCK"), peak_kilobytes / 1024


def assert_same_metrics(metrics, expected_metrics):
    differing_names = [
        name
        for name, value in metrics.items()
        if not math.isclose(value or 0, expected_metrics[name] or 0, rel_tol=SCORE_TOLERANCE, abs_tol=SCORE_TOLERANCE)
    ]
    assert_same_results(differing_names, [])


def measure_task(bench, task, size, copies):
    repeats = 4 if copies == 1 else 2
    with BenchmarkSite(bench, task, size, copies) as site:
        command = [*GOLDBOARD, "score", task, site.files["gold"], site.system, "--json"]
        for key, path in site.files.items():
            if key != "gold":
                command.append(f"--input={path}" if key == "input" else f"-O{key.removeprefix('options.')}={path}")
        peer_cost, output = measure_command(command, 1)
        expected_metrics = json.loads(output)["metrics"]
        if task == "segmentation" and "evaluation" in bench.peers:
            command = ["perl", bench.peers["evaluation"], "-desired", site.files["gold"], "-suggested", site.system]
            peer_cost, output = measure_command(command, 1)
            assert_same_results(f"{expected_metrics['f_measure']:.2%}" in output, True)

        queue_name = "slow" if task == "speech" else "quick"
        processes = [site.start("web"), site.spawn(*GOLDBOARD, "worker", "--queue", queue_name)]
        for _ in range(3):  # The worker starts, and each of its processes prepares gold.
            _, metrics = site.time_upload(0.1)
        cpu_seconds_before, _ = read_resource_usage(processes)
        seconds = min(site.time_upload(min(0.02, peer_cost.seconds / 100))[0] for _ in range(repeats))
        cpu_seconds_after, megabytes = read_resource_usage(processes)
    assert_same_metrics(metrics, expected_metrics)
    cpu_seconds = (cpu_seconds_after - cpu_seconds_before) / repeats
    return peer_cost, {"upload to visible score": Cost(seconds, cpu_seconds, megabytes)}


def print_comparison(label, values, unit, max_ratio=None):
    """Print this version's value, and if `values` has a second one, the release's and their ratio."""
    line = f"  {label:<32}{values[0]:9.1f} {unit}"
    if len(values) > 1:
        line += f"   the release {values[1]:9.1f} {unit} {values[0] / values[1]:6.2f}x"
        if max_ratio:
            line += f" (target: at most {max_ratio}x)"
    print(line, flush=True)


def measure_idle_cpu(launchers):
    """Return the share of a core, in percent, that each of `launchers` and its descendants use while idle."""
    start_usages = [read_resource_usage([launcher])[0] for launcher in launchers]
    start_time = time.perf_counter()
    time.sleep(IDLE_SECONDS)
    end_usages = [read_resource_usage([launcher])[0] for launcher in launchers]
    seconds = time.perf_counter() - start_time
    return [100 * (end - start) / seconds for start, end in zip(start_usages, end_usages, strict=True)]


def wait_until_idle(site):
    def is_idle():
        lines = site.http.get("/metrics").text.splitlines()
        job_counts = [line for line in lines if line.startswith(("goldboard_queue_depth", "goldboard_jobs_running"))]
        return all(line.endswith(" 0") for line in job_counts)

    wait_until(is_idle)


def compare_with_release(bench, word_count, repeats, polling_interval, max_ratio):
    """Time uploads to `goldboard serve`, alternating between this version and the release if there is one."""
    commands = [GOLDBOARD]
    if "release" in bench.peers:
        commands.append([str(bench.peers["release"]), "-P", "-m", "competition"])
    print(f" {word_count:,} words on an idle site", flush=True)
    with ExitStack() as stack:
        sites = [stack.enter_context(BenchmarkSite(bench, "segmentation", word_count, 1, cmd)) for cmd in commands]
        launchers = [site.start() for site in sites]
        durations = [[] for _ in sites]
        for _ in range(repeats + 1):
            all_metrics = []
            for site, site_durations in zip(sites, durations, strict=True):
                seconds, metrics = site.time_upload(polling_interval)
                site_durations.append(1000 * seconds)
                all_metrics.append(metrics)
                wait_until_idle(site)
            assert_same_metrics(all_metrics[0], all_metrics[-1])
        print_comparison("the first upload after a start", [values[0] for values in durations], "ms")
        medians = [statistics.median(values[1:]) for values in durations]
        print_comparison("later uploads, median", medians, "ms", max_ratio)
        print_comparison("idle processor time", measure_idle_cpu(launchers), "% ", max_ratio=1)


def compare_worker_counts(bench, word_count):
    """Time two worker processes against one. A job can use two cores, so one is also timed on a single core."""
    pin_to_one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    setups = {"two workers": ("2", []), "one worker": ("1", []), "one worker on one core": ("1", pin_to_one_core)}
    best_seconds = dict.fromkeys(setups, math.inf)
    with BenchmarkSite(bench, "segmentation", word_count) as site:
        site.start("web")
        for label, (worker_count, command_prefix) in [*setups.items()] * 2:
            site.environment["GOLDBOARD_WORKERS"] = worker_count
            submission_ids = [site.send_upload() for _ in range(36)]
            worker = site.spawn(*command_prefix, *GOLDBOARD, "worker", "--queue", "quick")
            site.wait_for_metrics(submission_ids[5], 0.02)
            start_time = time.perf_counter()
            for submission_id in submission_ids[6:]:
                site.wait_for_metrics(submission_id, 0.1)
            best_seconds[label] = min(best_seconds[label], time.perf_counter() - start_time)
            site.stop(worker)
    print(f" 30 files of {word_count:,} words")
    for label, seconds in best_seconds.items():
        print(f"  {label:<36}{seconds:8.1f} s {seconds / best_seconds['two workers']:7.2f}x as long", flush=True)


def run(bench):
    large_word_count = int(segmentation.WORD_COUNT * min(bench.scale, 1))
    compare_with_release(bench, SMALL_WORD_COUNT, repeats=21, polling_interval=0.002, max_ratio=3)
    compare_with_release(bench, large_word_count, repeats=9, polling_interval=0.02, max_ratio=1.2)
    compare_worker_counts(bench, large_word_count)
    for task, (item_name, base_size, _) in TASKS.items():
        run_at_each_size(f"{item_name}, {task}", base_size, bench.scale, partial(measure_task, bench, task))
