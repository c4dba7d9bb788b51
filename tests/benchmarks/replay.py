"""All of CoNLL 2018 through `goldboard serve`: one archive for each team, then the reveal and the results archive.

It needs the peers of the benchmark `dependencies`, and Linux for the workers' memory. A scale below 1 takes that share
of the teams and of the treebanks. The official scorer is timed on a sample of 40 files times the scale, so a scale of
48 times it on every file. Its eval.py imports the packages udapi and regex.
"""

import csv
import random
import sqlite3
import sys
import time
import zipfile
from contextlib import closing, contextmanager, suppress
from math import ceil
from pathlib import Path

from tests.benchmarks.costs import measure_command
from tests.benchmarks.dependencies import GOLD_DIRECTORY
from tests.benchmarks.harness import assert_same_results
from tests.helpers.site_process import Site, list_descendant_processes, wait_until
from tests.support import ROOT

INPUT_DIRECTORY = "01-blind-input"
EXPECTED_MEANS_PATH = ROOT.parent / "shared" / "data" / "dependencies" / "expected-replay.tsv"
OFFICIAL_SAMPLE_SIZE = 40
TIMEOUT_SECONDS = 3600
API = "/api/v1/competitions/conll"
TOML = """slug = "conll"
title = "CoNLL 2018"

[[phases]]
name = "evaluation"
opens = 2020-01-01T00:00:00Z
closes = 2099-01-01T00:00:00Z
max_submissions = 1
blind = true

[[tracks]]
slug = "ud"
task = "dependencies"

[tracks.language_pattern]
gold = "gold/{language}.conllu"
input = "input/{language}.txt"
split = { final = 1 }

[tracks.overall]
metrics = ["las", "mlas", "blex"]
missing = "zero"
"""


def run(bench):
    data_directory = bench.get_peer("conll2018")
    official_command = [sys.executable, bench.get_peer("ud-eval"), "-c"]
    generator = random.Random(bench.seed)
    all_gold_paths = sorted((data_directory / GOLD_DIRECTORY).glob("*.conllu"))
    gold_paths = select_share(generator, all_gold_paths, bench.scale)
    team_directories = [path for path in sorted(data_directory.glob("*/")) if not path.name[0].isdigit()]
    paths_by_team = {}
    for directory in select_share(generator, team_directories, bench.scale):
        if paths := [directory / gold.name for gold in gold_paths if (directory / gold.name).exists()]:
            paths_by_team[directory.name] = paths
    system_paths = [path for paths in paths_by_team.values() for path in paths]
    megabytes = sum(path.stat().st_size for path in system_paths) / 2**20
    print(f" {len(paths_by_team)} teams, {len(gold_paths)} treebanks, {len(system_paths):,} files, {megabytes:,.0f} MB")

    config_path = write_competition(bench.directory / "task", gold_paths)
    archive_paths = {team: write_zip(bench.directory / f"{team}.zip", paths) for team, paths in paths_by_team.items()}
    with Site(bench.directory / "site") as site:
        seconds = replay_competition(site, config_path, archive_paths)
        if gold_paths == all_gold_paths:
            compare_means(site, paths_by_team)
        sample_size = min(ceil(OFFICIAL_SAMPLE_SIZE * bench.scale), len(system_paths))
        sample_paths = generator.sample(system_paths, sample_size)
        official_seconds = time_official_scorer(site, official_command, sample_paths, system_paths)

    scoring_seconds = seconds["first upload to last score"]
    publishing_seconds = seconds["reveal"] + seconds["statistics"] + seconds["archive"]
    print(f"  first upload to last score is {official_seconds / scoring_seconds:.1f} times as fast as that")
    print(f"  reveal, statistics and archive take {publishing_seconds / scoring_seconds:.2f} times as long as scoring")


def select_share(generator, paths, share):
    return sorted(generator.sample(paths, ceil(len(paths) * min(share, 1))))


def write_competition(directory, gold_paths):
    for name in ("gold", "input"):
        (directory / name).mkdir(parents=True)
    for gold_path in gold_paths:
        gold_path.copy_into(directory / "gold")
        (gold_path.parent.parent / INPUT_DIRECTORY / f"{gold_path.stem}.txt").copy_into(directory / "input")
    (directory / "competition.toml").write_text(TOML)
    return directory / "competition.toml"


def write_zip(zip_path, member_paths):
    with zipfile.ZipFile(zip_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file:
        for path in member_paths:
            zip_file.write(path, path.name)
    return zip_path


def replay_competition(site, config_path, archive_paths):
    """Run the competition from its load to its archive. Print and return the seconds that each stage takes."""
    seconds = {}
    peak_megabytes = {}

    @contextmanager
    def time_stage(label):
        start_time = time.perf_counter()
        yield
        seconds[label] = time.perf_counter() - start_time
        print(f"  {label:<28}{seconds[label]:8.1f} s", flush=True)

    def wait_for_jobs(table_name):
        wait_until(lambda: count_waiting_jobs(site, table_name) == 0, TIMEOUT_SECONDS)
        peak_megabytes.update(read_peak_megabytes(server))

    with time_stage("load"):
        site.run("load", config_path)
    call = "administration.add_team(Competition.objects.get(), name, 'benchmark')"
    tokens = site.evaluate(f"{{name: {call}[1] for name in {list(archive_paths)}}}")
    server = site.start()
    with time_stage("first upload to last score"):
        for team, path in archive_paths.items():
            headers = {"Authorization": f"Bearer {tokens[team]}"}
            files = {"file": (path.name, path.read_bytes())}
            site.http.post(f"{API}/submissions", headers=headers, data={"track": "ud"}, files=files).raise_for_status()
        wait_for_jobs("competition_submission")
    with time_stage("reveal"):
        site.run("reveal", "conll", "--yes")
    with time_stage("statistics"):
        wait_for_jobs("competition_statisticsjob")
    with time_stage("archive"):
        site.run("archive", "conll", site.directory / "results.zip")
    peaks = ", ".join(f"{peak:,.0f}" for peak in sorted(peak_megabytes.values(), reverse=True))
    print(f"  peak memory of the server and of each worker process: {peaks} MB")
    return seconds


def count_waiting_jobs(site, table_name):
    """Read the database directly, because polling the API would take processor time from the workers."""
    [database_path] = (site.directory / "data").glob("*.sqlite3")
    with closing(sqlite3.connect(database_path, timeout=60)) as database:
        query = f"SELECT COUNT(*) FROM {table_name} WHERE status IN ('queued', 'scoring', 'running')"
        return database.execute(query).fetchone()[0]


def read_peak_megabytes(server):
    """Return the peak resident memory of `server` and of each of its descendants, by pid."""
    peaks = {}
    for pid in [server.pid, *list_descendant_processes(server.pid)]:
        with suppress(FileNotFoundError, ProcessLookupError):
            for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peaks[pid] = int(line.split()[1]) / 1024
    return peaks


def compare_means(site, teams):
    """Compare the overall standings with the means of the official scorer's results, which have six decimal places."""
    with EXPECTED_MEANS_PATH.open() as file:
        expected_rows = [row for row in csv.DictReader(file, delimiter="\t") if row["system"] in teams]
    for metric in dict.fromkeys(row["metric"] for row in expected_rows):
        response = site.http.get(f"{API}/leaderboards/ud", params={"metric": metric.lower()}).raise_for_status()
        means = {row["team"]: f"{row['mean']:.6f}" for row in response.json()["rows"]}
        assert_same_results(means, {row["system"]: row["mean_f1"] for row in expected_rows if row["metric"] == metric})
    print(f"  all {len(expected_rows)} means equal {EXPECTED_MEANS_PATH.name}")


def time_official_scorer(site, official_command, sample_paths, system_paths):
    """Check the site's LAS for each of `sample_paths`. Return the official scorer's time for all `system_paths`."""
    sample_seconds = 0
    for path in sample_paths:
        cost, output = measure_command([*official_command, path.parent.parent / GOLD_DIRECTORY / path.name, path], 1)
        sample_seconds += cost.seconds
        las_row = next(line for line in output.splitlines() if line.startswith("LAS"))
        rows = site.get_leaderboard_rows("ud", path.stem, "final", "conll")
        counts = {row["team"]: row["counts"]["las_correct"] for row in rows}
        assert_same_results(counts.get(path.parent.name), int(las_row.split("|")[1]))

    total_bytes = sum(path.stat().st_size for path in system_paths)
    seconds = sample_seconds * total_bytes / sum(path.stat().st_size for path in sample_paths)
    method = "timed on every file"
    if len(sample_paths) < len(system_paths):
        method = f"an estimate: {sample_seconds:.1f} s on {len(sample_paths)} random files, scaled by bytes"
    print(f"  {'the official scorer':<28}{seconds:8.1f} s ({method})")
    return seconds
