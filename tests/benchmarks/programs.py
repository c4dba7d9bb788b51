"""The time from an upload to its visible score, as a multiple of the scoring program's own runs."""

import json
import random
import statistics
import subprocess
import sys
import time

from tests.benchmarks.harness import assert_same_results
from tests.helpers.site_process import Site

REPEATS = 5
BASE_LINE_COUNT = 10_000
POLLING_INTERVAL_SECONDS = 0.02
SCRIPT = """
import json, pathlib, sys, time

gold = pathlib.Path(sys.argv[1], "ref/gold.txt").read_text().splitlines()
system = pathlib.Path(sys.argv[1], "res/run.txt").read_text().splitlines()
time.sleep(1)
accuracy = sum(map(str.__eq__, gold, system)) / len(gold)
pathlib.Path(sys.argv[2], "scores.json").write_text(json.dumps({"accuracy": accuracy}))
"""
TOML = """
slug = "morpho"
title = "Programs"

[[phases]]
name = "evaluation"
opens = 2020-01-01T00:00:00Z
closes = 2099-01-01T00:00:00Z
max_submissions = 100

[[tracks]]
slug = "file"
task = "program"
options = { program = "evaluate.py", metrics = ["accuracy"], system_filename = "run.txt" }
languages.eng = { gold = "ref/gold.txt", split = { public = 1 } }

[[tracks]]
slug = "lines"
task = "program"
options = { program = "evaluate.py", metrics = ["accuracy"], system_filename = "run.txt", items = "lines" }
languages.fin = { gold = "ref/gold.txt", input = "input.txt", split = { sample = 0.1, public = 0.3, final = 0.6 } }
"""
# Each track's language, and the number of runs before its public score.
TRACKS = {"file": ("eng", 1), "lines": ("fin", 2)}


def write_files(directory, seed, line_count):
    generator = random.Random(seed)
    files = {"evaluate.py": SCRIPT, "competition.toml": TOML}
    files["input.txt"] = "".join(f"text {number}\n" for number in range(line_count))
    for path in ("ref/gold.txt", "res/run.txt"):
        files[path] = "".join(generator.choices(["joy\n", "fear\n"], k=line_count))
    for path, text in files.items():
        (directory / path).parent.mkdir(exist_ok=True)
        (directory / path).write_text(text)


def measure_direct_run(directory):
    start_time = time.perf_counter()
    subprocess.run([sys.executable, directory / "evaluate.py", directory, directory], check=True)
    return time.perf_counter() - start_time


def measure_upload(site, team, data, track, language):
    """Return the seconds until the API shows the upload's public score, and that score."""
    start_time = time.perf_counter()
    submission_id = site.upload(team, data, track, language)
    while (submission := site.get_submission(team, submission_id))["status"] in ("queued", "scoring"):
        time.sleep(POLLING_INTERVAL_SECONDS)
    return time.perf_counter() - start_time, submission["scores"]["public"]["metrics"]["accuracy"]


def run(bench):
    directory = bench.directory
    write_files(directory, bench.seed, int(BASE_LINE_COUNT * bench.scale))
    data = (directory / "res/run.txt").read_bytes()
    with Site(directory / "site") as site:
        site.run("load", directory / "competition.toml")
        team = site.add_team("Alpha")
        site.start()
        for track, (language, run_count) in TRACKS.items():
            direct_seconds = []
            upload_seconds = []
            for _ in range(REPEATS):
                direct_seconds.append(run_count * measure_direct_run(directory))
                seconds, accuracy = measure_upload(site, team, data, track, language)
                upload_seconds.append(seconds)
            if track == "file":
                expected = json.loads((directory / "scores.json").read_text())["accuracy"]
                assert_same_results(abs(accuracy - expected) <= 0.005, True)  # Public scores are rounded.
            direct_median = statistics.median(direct_seconds)
            upload_median = statistics.median(upload_seconds)
            print(
                f"  items = {track:<6} upload to score {upload_median:.2f} s, the program's own runs "
                f"({run_count}) {direct_median:.2f} s: {upload_median / direct_median:.2f}x",
                flush=True,
            )
