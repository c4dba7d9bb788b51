"""Every heavy page and export, with 1,000 teams and 100,000 submissions, and with 160,000 words. It needs no peer.

A page is timed just after a new result, when none of it is cached. Its memory is what Python allocates for it.
"""

import json
import os
import random
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from fractions import Fraction
from functools import partial
from multiprocessing import get_context
from pathlib import Path

# Models can be imported only after `open_site`, in the subprocess.
lazy from django.db import connection, transaction
lazy from django.test import Client

from tests.benchmarks import segmentation
from tests.benchmarks.costs import measure_call, measure_command, run_at_each_size
from tests.benchmarks.harness import assert_same_results
from tests.support import GOLDBOARD
lazy from competition.models import TestSet
lazy from competition.runtime.startup import open_site
lazy from competition.services.accounts import create_account
lazy from competition.services.competitions import load_competition
lazy from competition.services.entries import invalidate_leaderboard_cache, update_entry_roles
lazy from competition.services.teams import create_team, issue_token
lazy from tests.helpers.factories import reveal_competition, run_background_jobs, run_jobs, submit_and_score

TEAM_COUNT = 1000
UPLOADS_PER_TEAM = 100
WORD_COUNT = 160_000
SMALL_TEAM_COUNT = 20
SMALL_WORD_COUNT = 16_000
TOML = """slug = "morpho"
title = "Benchmark"
phases = [{ name = "main", opens = 2020-01-01T00:00:00Z, closes = 2099-01-01T00:00:00Z, max_submissions = 9999 }]
[[tracks]]
slug = "seg"
task = "segmentation"
[tracks.languages.eng]
input = "list.txt"
gold = "gold.txt"
split = { sample = 0.3, public = 0.3, final = 0.4 }
"""
HOME = "/competitions/morpho/"
API = "/api/v1/competitions/morpho"
PARTICIPANT_URLS = {
    "leaderboard": f"{HOME}boards/seg/eng/",
    "leaderboard, sorted": f"{HOME}boards/seg/eng/?sort=recall",
    "leaderboard as json": f"{API}/leaderboards/seg/eng?format=json",
    "leaderboard as csv": f"{API}/leaderboards/seg/eng?format=csv",
    "leaderboard as tex": f"{API}/leaderboards/seg/eng?format=tex",
    "leaderboard as svg": f"{API}/leaderboards/seg/eng?format=svg",
    "all languages": f"{HOME}boards/seg/",
    "all languages as csv": f"{API}/leaderboards/seg?format=csv",
    "overview": HOME,
    "team": f"{HOME}team/",
    "submission and its errors": "/submissions/1/",
    "errors, searched": "/submissions/1/?q=aa",
    "comparison": "/submissions/1/compare/?with=2",
    "data": f"{HOME}data/",
    "download of the input": f"{HOME}data/seg/eng/input",
    "API: competition": API,
    "API: submissions": f"{API}/submissions",
}
ORGANIZER_URLS = {
    "organizers: leaderboard": f"{HOME}boards/seg/eng/",
    "organizers: console": f"{HOME}organize/",
    "organizers: teams": f"{HOME}organize/teams/",
    "organizers: one team": f"{HOME}organize/teams/1/",
    "organizers: log": f"{HOME}organize/log/",
}


def run_in_site_process(bench, function, *arguments):
    """Call `function` in a subprocess that has opened the site in `bench.directory`. A process can open only one."""
    with ProcessPoolExecutor(1, get_context("spawn"), _open_site, [bench.directory / "data"]) as executor:
        return executor.submit(function, bench, *arguments).result()


def _open_site(data_directory):
    os.environ["GOLDBOARD_DATA"] = str(data_directory)
    open_site()


def populate_site(bench, team_count, word_count=SMALL_WORD_COUNT):
    """Create two real results, and copies with random scores. Return a participant's and an organizer's headers."""
    *_, system_path = segmentation.write_files(bench, *segmentation.CASES["Finnish letters, shuffled"], word_count, 1)
    (bench.directory / "competition.toml").write_text(TOML)
    competition, _ = load_competition(bench.directory / "competition.toml")
    member = create_account("member", "unused")
    organizer = create_account("organizer", "unused")
    competition.organizers.add(organizer)
    team = create_team(competition, "Own", member)
    submission = submit_and_score(team, system_path.read_bytes())
    last_submission = submit_and_score(team, system_path.read_bytes().replace(b"a ", b"a"))
    result = submission.results.get()
    generator = random.Random(bench.seed)

    def generate_totals():
        metric_names = [name for name, _ in result.totals["public"]["values"]]
        values = [[name, str(Fraction(generator.randrange(10**5), 10**6))] for name in metric_names]
        return json.dumps({subset: totals | {"values": values} for subset, totals in result.totals.items()})

    other_team_ids = [create_team(competition, f"Équipe {number}").pk for number in range(1, team_count)]
    team_ids = [team.pk] * (team_count // 10) + other_team_ids * UPLOADS_PER_TEAM
    submission_values = ([team_id, f"2020-01-01 00:00:00.{index:06}", "", ""] for index, team_id in enumerate(team_ids))
    copy_row(submission, ["team_id", "received_at", "entry", "live_entry"], submission_values)
    result_values = ([last_submission.pk + 1 + index, generate_totals()] for index in range(len(team_ids)))
    copy_row(result, ["submission_id", "totals"], result_values)
    update_entry_roles(submission.test_set)
    invalidate_leaderboard_cache(submission.test_set)
    participant_headers = build_session_headers(member) | {"Authorization": f"Bearer {issue_token(team)}"}
    return participant_headers, build_session_headers(organizer)


def build_session_headers(user):
    client = Client()
    client.force_login(user)
    return {"Cookie": f"sessionid={client.cookies['sessionid'].value}; csrftoken={'a' * 32}"}


def copy_row(instance, varied_columns, value_lists):
    """Insert a copy of `instance` for each list of values of `varied_columns`. The ORM would take minutes."""
    table = instance._meta.db_table
    copied_columns = [field.column for field in instance._meta.fields if field.column not in ("id", *varied_columns)]
    columns = ", ".join(copied_columns + varied_columns)
    expressions = ", ".join(copied_columns + ["%s"] * len(varied_columns))
    statement = f"INSERT INTO {table} ({columns}) SELECT {expressions} FROM {table} WHERE id = {instance.pk}"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(statement, value_lists)


def measure_pages(bench, participant_headers, organizer_headers):
    test_set = TestSet.objects.get()
    client = Client(SERVER_NAME="localhost")

    def fetch_uncached(url, headers):
        invalidate_leaderboard_cache(test_set, False)
        response = client.get(url, headers=headers)
        assert_same_results(response.status_code, 200)
        return sum(len(chunk) for chunk in response)

    def measure_page(url, headers):
        cost, _ = measure_call(partial(fetch_uncached, url, headers), 3)
        tracemalloc.start()
        fetch_uncached(url, headers)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return cost._replace(megabytes=peak_bytes / 2**20)

    costs = {}
    costs["job: intervals, ranks and plot"], _ = measure_call(run_background_jobs, 1)
    for job_label, page_label in [("job: errors", "submission and its errors"), ("job: comparison", "comparison")]:
        fetch_uncached(PARTICIPANT_URLS[page_label], participant_headers)
        costs[job_label], _ = measure_call(run_jobs, 1)
    for urls, headers in [(PARTICIPANT_URLS, participant_headers), (ORGANIZER_URLS, organizer_headers)]:
        for label, url in urls.items():
            costs[label] = measure_page(url, headers)
    costs["the reveal"], _ = measure_call(partial(reveal_competition, test_set.competition), 1)
    run_background_jobs()
    costs["final leaderboard"] = measure_page(PARTICIPANT_URLS["leaderboard"], participant_headers)
    return costs


def measure_site(bench, team_count, word_count):
    bench = replace(bench, directory=Path(tempfile.mkdtemp(dir=bench.directory)))
    headers = run_in_site_process(bench, populate_site, team_count, word_count)
    costs = run_in_site_process(bench, measure_pages, *headers)
    goldboard = ["env", f"GOLDBOARD_DATA={bench.directory / 'data'}", *GOLDBOARD]
    for command, *arguments in (["archive", "morpho"], ["backup"]):
        output_path = bench.directory / f"{command}.zip"
        costs[f"goldboard {command}"], _ = measure_command([*goldboard, command, *arguments, output_path], 1)
    return None, costs


def run(bench):
    def measure_teams(size, copies):
        return measure_site(bench, size * copies, SMALL_WORD_COUNT)

    def measure_words(size, copies):
        return measure_site(bench, SMALL_TEAM_COUNT, size * copies)

    run_at_each_size("teams", TEAM_COUNT, bench.scale, measure_teams)
    run_at_each_size("words", WORD_COUNT, bench.scale, measure_words)
