"""The throughput of cached pages with 1,000 teams and 100,000 submissions, as a share of /healthz. It needs no peer."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from pathlib import Path

from tests.benchmarks.costs import measure_call
from tests.benchmarks.harness import assert_same_results
from tests.benchmarks.pages import PARTICIPANT_URLS, TEAM_COUNT, populate_site, run_in_site_process
from tests.helpers.site_process import Site
from tests.support import GOLDBOARD

ANONYMOUS_PAGES = ["leaderboard", "leaderboard as json", "leaderboard as csv", "leaderboard as tex", "all languages"]
SIGNED_IN_PAGES = ["leaderboard", "all languages", "overview", "team", "submission and its errors"]
READER_COUNT = 4
ROUND_COUNT = 3
ROUND_SECONDS = 0.5


@dataclass
class Throughput:
    request_count: int = 0
    seconds: float = 0
    server_cpu_seconds: float = 0

    @property
    def per_second(self):
        return self.request_count / self.seconds

    @property
    def per_cpu_second(self):
        return self.request_count / self.server_cpu_seconds


def get_cpu_seconds(process):
    stat_fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = stat_fields[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def send_requests(port, url, headers, seconds):
    """Request `url` over one connection for `seconds`, at least once. Return the number of requests."""
    deadline = time.perf_counter() + seconds
    request_count = 0
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while request_count == 0 or time.perf_counter() < deadline:
            connection.request("GET", url, headers=headers)
            response = connection.getresponse()
            response.read()
            assert_same_results(response.status, 200)
            request_count += 1
    return request_count


def measure_round(throughput, server, port, url, headers):
    """Add one round of concurrent requests to `throughput`."""
    start_time = time.perf_counter()
    start_cpu_seconds = get_cpu_seconds(server)
    with ThreadPoolExecutor(READER_COUNT) as executor:
        futures = [executor.submit(send_requests, port, url, headers, ROUND_SECONDS) for _ in range(READER_COUNT)]
    throughput.request_count += sum(future.result() for future in futures)
    throughput.seconds += time.perf_counter() - start_time
    throughput.server_cpu_seconds += get_cpu_seconds(server) - start_cpu_seconds


def run(bench):
    with Site(bench.directory / "site") as site:
        site_bench = replace(bench, directory=bench.directory / "site")
        team_count = max(2, int(TEAM_COUNT * bench.scale))
        participant_headers, _ = run_in_site_process(site_bench, populate_site, team_count)
        team = site.add_team("Newcomer")
        server = site.start("web")
        worker = site.spawn(*GOLDBOARD, "worker", "--queue", "quick")
        assert_same_results(site.get_leaderboard_rows()[0]["team"], "Own")
        site.wait_for_submission(team, site.upload(team, (site_bench.directory / "system.txt").read_bytes()))
        cost, rows = measure_call(site.get_leaderboard_rows, 1)
        assert_same_results({row["team"] for row in rows[:2]}, {"Newcomer", "Own"})
        print(f"  the first leaderboard after a result takes {cost.seconds * 1000:.0f} ms")
        site.stop(worker)

        cases = [(label, "", {"Accept-Encoding": "gzip"}) for label in ANONYMOUS_PAGES]
        cases += [(label, "not gzipped", {}) for label in ANONYMOUS_PAGES[:2]]
        cases += [(label, "signed in", participant_headers) for label in SIGNED_IN_PAGES]
        for label, remark, headers in cases:
            url = PARTICIPANT_URLS[label]
            send_requests(site.port, url, headers, seconds=0)
            health_check = Throughput()
            page = Throughput()
            for _ in range(ROUND_COUNT):
                measure_round(health_check, server, site.port, "/healthz", {})
                measure_round(page, server, site.port, url, headers)
            ratio = page.per_second / health_check.per_second
            cpu_ratio = page.per_cpu_second / health_check.per_cpu_second
            print(
                f"  {label:<28}{remark:<12}{page.per_second:7.0f}/s {ratio:6.2f}x /healthz"
                f"   server CPU {1000 / page.per_cpu_second:6.2f} ms {cpu_ratio:6.2f}x",
                flush=True,
            )
