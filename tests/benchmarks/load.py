"""200 teams send 2,000 uploads while leaderboards are read and workers are killed, on both set-ups.

It runs on loopback, with the default settings, and needs the servers of tests/servers.py.
"""

import itertools
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import httpx
import numpy as np

import scoring
from tests.benchmarks.segmentation import COPY_PLACEHOLDER, generate_texts
from tests.helpers.site_process import (
    Site,
    find_free_port,
    kill_processes,
    list_descendant_processes,
    list_pool_processes,
)
from tests.servers import Servers

TEAM_COUNT = 200
UPLOADS_PER_TEAM = 10
WORD_COUNT = 10_000
SYSTEM_COUNT = 20
UPLOADER_COUNT = 8
READER_COUNT = 4
READ_INTERVAL_SECONDS = 0.2
KILL_INTERVAL_SECONDS = 3
TIMEOUT_SECONDS = 900
TOML = f"""slug = "morpho"
title = "Morpho"
[[phases]]
name = "evaluation"
opens = 2020-01-01T00:00:00Z
closes = 2099-01-01T00:00:00Z
max_submissions = {UPLOADS_PER_TEAM}
[[tracks]]
slug = "seg"
task = "segmentation"
[tracks.languages.eng]
input = "words.txt"
gold = "gold.txt"
subsets = {{ public = "public.txt", final = "final.txt" }}
"""
LEADERBOARD_PATHS = ["/competitions/morpho/boards/seg/eng/", "/api/v1/competitions/morpho/leaderboards/seg/eng"]
SUBMISSIONS_EXPRESSION = """[
    [row.pk, row.status, row.attempts, [result.totals["public"]["values"] for result in row.results.all()]]
    for row in Submission.objects.prefetch_related("results")
]"""


def write_competition(directory, rng):
    """Write the competition. Return some system outputs, each with its public F-measure as the library scores it."""
    texts = generate_texts(WORD_COUNT, rng.random())
    words, gold_lines, system_lines = (text.replace(COPY_PLACEHOLDER, "a").splitlines() for text in texts)
    files = {
        "words": words,
        "gold": gold_lines,
        "public_gold": gold_lines[::2],
        "public": [line.split("\t")[0] for line in gold_lines[::2]],
        "final": [line.split("\t")[0] for line in gold_lines[1::2]],
    }
    for name, lines in files.items():
        (directory / f"{name}.txt").write_text("\n".join(lines))
    (directory / "competition.toml").write_text(TOML)

    public_gold = scoring.prepare("segmentation", directory / "public_gold.txt", directory / "words.txt")
    systems = []
    for index in range(SYSTEM_COUNT):
        lines = [line if rng.randrange(SYSTEM_COUNT) <= index else line.replace(" ", "") for line in system_lines]
        data = "\n".join(lines).encode()
        systems.append((data, public_gold.score(data).metrics["f_measure"]))
    return systems


class LoadTest:
    """The clients of one run. `launchers` are the processes of `goldboard serve` or `goldboard worker`."""

    def __init__(self, site, ports, launchers, rng):
        self.site = site
        self.ports = ports
        self.launchers = launchers
        self.rng = rng
        self.finished = threading.Event()
        self.deadline = time.monotonic() + TIMEOUT_SECONDS
        self.responses = []  # The kind, status code and seconds of each request.
        self.expected_scores = {}  # By the id of each acknowledged submission.
        self.kill_counts = Counter()

    def should_continue(self, delay_seconds):
        return not self.finished.wait(delay_seconds) and time.monotonic() < self.deadline

    def send_request(self, kind, path, **options):
        url = f"http://127.0.0.1:{self.rng.choice(self.ports)}{path}"
        start_time = time.monotonic()
        try:
            response = self.site.http.request("POST" if options else "GET", url, **options)
        except httpx.TransportError:
            response = httpx.Response(599)
        self.responses.append((kind, response.status_code, time.monotonic() - start_time))
        return response

    def send_upload(self, serial_number, team, system):
        if not self.should_continue(0):
            return
        data, f_measure = system
        # A word outside the list makes each file new to the storage, and changes no score.
        form = {"data": {"track": "seg", "language": "eng"}, "files": {"file": data + b"\n%d\n" % serial_number}}
        response = self.send_request("upload", "/api/v1/competitions/morpho/submissions", headers=team, **form)
        if response.status_code == 202:
            self.expected_scores[response.json()["submissions"][0]["id"]] = f_measure

    def read_leaderboards(self):
        while self.should_continue(READ_INTERVAL_SECONDS):
            self.send_request("leaderboard", self.rng.choice(LEADERBOARD_PATHS))

    def kill_workers(self):
        """Kill pool processes. With several hosts, every tenth kill is of a whole host, which is then replaced."""
        iteration = 0
        while self.should_continue(KILL_INTERVAL_SECONDS):
            iteration += 1
            launcher = self.rng.choice(self.launchers)
            if len(self.launchers) > 1 and iteration % 10 == 0:
                kill_processes(*list_descendant_processes(launcher.pid), launcher.pid)
                self.kill_counts["hosts"] += 1
                self.launchers[self.launchers.index(launcher)] = self.site.start("worker")
            elif pool_pids := list_pool_processes(launcher):
                kill_processes(self.rng.choice(pool_pids))
                self.kill_counts["workers"] += 1

    def count_waiting_jobs(self):
        lines = self.send_request("metrics", "/metrics").text.splitlines()
        gauges = ('goldboard_queue_depth{lane="quick"}', 'goldboard_jobs_running{lane="quick"}')
        return sum(int(line.split()[1]) for line in lines if line.startswith(gauges))


def run(bench):
    for name in list(os.environ):  # The benchmark must not reach a developer's own site.
        if name.startswith(("GOLDBOARD_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "S3_")):
            del os.environ[name]
    rng = random.Random(bench.seed)
    systems = write_competition(bench.directory, rng)
    fault_count = 0
    for setup in ("embedded", "scaled out"):
        with Servers() as servers, Site(bench.directory / setup) as site:
            if setup == "scaled out":
                site.scale_out(servers)
            site.run("load", bench.directory / "competition.toml")
            teams = site.add_teams(max(1, round(TEAM_COUNT * bench.scale)))
            if site.is_scaled_out:
                ports = [site.port, find_free_port()]
                for port in ports:
                    site.start("web", port)
                load_test = LoadTest(site, ports, [site.start("worker") for _ in range(2)], rng)
            else:
                load_test = LoadTest(site, [site.port], [site.start()], rng)
            print(f" {setup}: {len(teams)} teams")
            uploading_teams = teams * UPLOADS_PER_TEAM
            apply_load(load_test, uploading_teams, systems)
            faults = count_faults(load_test, len(uploading_teams))
            print("  " + ", ".join(f"{count} {fault}" for fault, count in faults.items()), flush=True)
            fault_count += sum(faults.values())
    if fault_count:
        sys.exit(f"The load test found {fault_count} faults.")


def apply_load(load_test, uploading_teams, systems):
    """Send an upload for each of `uploading_teams`, wait until the queue is empty, and print the timings."""
    load_test.rng.shuffle(uploading_teams)
    uploaded_systems = load_test.rng.choices(systems, k=len(uploading_teams))
    with ThreadPoolExecutor(READER_COUNT + 1) as background, ThreadPoolExecutor(UPLOADER_COUNT) as uploaders:
        futures = [background.submit(load_test.read_leaderboards) for _ in range(READER_COUNT)]
        futures.append(background.submit(load_test.kill_workers))
        try:
            start_time = time.monotonic()
            list(uploaders.map(load_test.send_upload, itertools.count(), uploading_teams, uploaded_systems))
            upload_seconds = time.monotonic() - start_time
            while load_test.count_waiting_jobs() and load_test.should_continue(0.5):
                pass
            total_seconds = time.monotonic() - start_time
        finally:
            load_test.finished.set()
    for future in futures:
        future.result()

    upload_count = len(load_test.expected_scores)
    print(f"  {upload_count:,} uploads acknowledged in {upload_seconds:.0f} s, all scored in {total_seconds:.0f} s")
    for expected_kind in ("upload", "leaderboard"):
        milliseconds = [1000 * seconds for kind, _, seconds in load_test.responses if kind == expected_kind]
        median, p99, maximum = np.percentile(milliseconds, [50, 99, 100])
        print(
            f"  {len(milliseconds):,} {expected_kind} responses: "
            f"median {median:.0f} ms, 99% within {p99:.0f} ms, all within {maximum:.0f} ms"
        )


def count_faults(load_test, upload_count):
    """Compare the database with what was acknowledged, and return the number of faults of each kind."""
    status_counts = Counter()
    stored_scores = {}
    retried_count = 0
    for submission_id, status, attempts, results in load_test.site.evaluate(SUBMISSIONS_EXPRESSION):
        status_counts[status] += 1
        stored_scores[submission_id] = [float(Fraction(dict(values)["f_measure"])) for values in results]
        retried_count += attempts > 1
    print(f"  killed: {dict(load_test.kill_counts)}; {retried_count} jobs were started again")

    expected_scores = load_test.expected_scores
    return {
        "lost": len(expected_scores.keys() - stored_scores.keys()),
        "stuck": status_counts["queued"] + status_counts["scoring"],
        "failed": status_counts["failed"] + status_counts["rejected"],
        "without exactly one correct result": sum(stored_scores.get(key) != [f] for key, f in expected_scores.items()),
        "5xx or no response": sum(status >= 500 for _, status, _ in load_test.responses),
        "leaderboard errors": sum(kind == "leaderboard" and status != 200 for kind, status, _ in load_test.responses),
        "not acknowledged": upload_count - len(expected_scores),
    }
