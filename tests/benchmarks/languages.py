"""The pages that list every test set, with 150 test sets and 40 teams, as multiples of /healthz. It needs no peer."""

from functools import partial

# Models can be imported only after `open_site`, in the subprocess.
lazy from django.test import Client

from tests.benchmarks.costs import measure_call
from tests.benchmarks.harness import assert_same_results
from tests.benchmarks.pages import API, HOME, copy_row, run_in_site_process
from tests.helpers.packing import build_zip
lazy from competition.models import Result, Submission
lazy from competition.services import entries, teams
lazy from tests.helpers import factories

TEST_SET_COUNT = 150
TEAM_COUNT = 40
URLS = {"overview": HOME, "data": f"{HOME}data/", "API: competition": API, "leaderboard": f"{HOME}boards/seg/l0/"}


def run(bench):
    run_in_site_process(bench, measure_pages)


def populate_site(bench):
    """Score one real upload for each language, and copy its results to the other teams."""
    codes = [f"l{index}" for index in range(max(2, round(TEST_SET_COUNT * bench.scale)))]
    toml = f'slug = "morpho"\ntitle = "Benchmark"\n{factories.PHASE}{factories.TRACK}'
    toml += "".join(factories.LANGUAGE.format(code=code) for code in codes)
    competition = factories.load_competition(bench.directory / "task", toml)
    first_team, *other_teams = (teams.create_team(competition, f"Team {index}") for index in range(TEAM_COUNT))
    upload = build_zip({f"{code}.txt": factories.GOOD_IN_FINAL for code in codes})
    factories.submit_and_score(first_team, upload, language="")
    for result in list(Result.objects.select_related("submission")):
        submission = result.submission
        copy_row(submission, ["team_id"], [[team.pk] for team in other_teams])
        copy_ids = Submission.objects.filter(test_set=submission.test_set_id, results=None).values_list("id")
        copy_row(result, ["submission_id"], list(copy_ids))
        entries.invalidate_leaderboard_cache(submission.test_set, queue_statistics=False)
    return competition


def measure_pages(bench):
    test_set = populate_site(bench).get_test_sets().first()
    client = Client(SERVER_NAME="localhost")

    def fetch_page(url):
        assert_same_results(client.get(url).status_code, 200)

    def measure_after_new_result(url):
        entries.invalidate_leaderboard_cache(test_set, queue_statistics=False)
        return measure_call(partial(fetch_page, url), 1)[0].cpu_seconds

    health_seconds = measure_call(partial(fetch_page, "/healthz"), 200)[0].cpu_seconds
    print(f"  /healthz takes {health_seconds * 1000:.2f} ms of processor time")
    for label, url in URLS.items():
        first_seconds = measure_call(partial(fetch_page, url), 1)[0].cpu_seconds
        seconds = measure_call(partial(fetch_page, url), 20)[0].cpu_seconds
        changed_seconds = min(measure_after_new_result(url) for _ in range(3))
        print(
            f"  {label:<18}{seconds * 1000:6.1f} ms, {seconds / health_seconds:5.1f} times that; "
            f"{changed_seconds * 1000:.0f} ms after a new result, {first_seconds * 1000:.0f} ms for the first request"
        )
