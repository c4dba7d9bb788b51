"""Requests and commands that race, on both set-ups."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.helpers import factories
from tests.helpers.site_process import Site, wait_until

pytestmark = pytest.mark.faults

LARGE_QUOTA_TOML = factories.TOML.replace("max_submissions = 3", "max_submissions = 1000")


@pytest.fixture(params=["embedded", "scaled out"])
def site(request, tmp_path, servers):
    with Site(tmp_path / "site") as site:
        if request.param == "scaled out":
            site.scale_out(servers)
        yield site


@contextmanager
def upload_continuously(site, teams, data):
    """Upload for each team from before the block until after it. Yield a list of team indices and responses."""
    responses = []
    finished = threading.Event()

    def send_uploads(team_index):
        for _ in range(900):  # Within the quota.
            if finished.wait(0.25):
                return
            responses.append((team_index, site.post(teams[team_index], data)))

    with ThreadPoolExecutor(len(teams)) as pool:
        futures = [pool.submit(send_uploads, index) for index in range(len(teams))]
        try:
            wait_until(lambda: len(responses) >= 10)
            yield responses
            previous_count = len(responses)
            wait_until(lambda: len(responses) >= previous_count + 10)
        finally:
            finished.set()
    for future in futures:
        future.result()


def get_acknowledged_uploads(responses):
    """Return the team index of each acknowledged submission, by its id."""
    return {
        response.json()["submissions"][0]["id"]: team for team, response in responses if response.status_code == 202
    }


def test_exactly_three_of_eight_simultaneous_uploads_count(site, tmp_path):
    site.run("load", factories.write_competition(tmp_path))
    teams = site.add_teams(3)
    barrier = threading.Barrier(8)
    site.start()

    def send_upload(team):
        barrier.wait()
        return site.post(team, factories.PERFECT).status_code

    with ThreadPoolExecutor(8) as pool:
        for team in teams:
            assert sorted(pool.map(send_upload, [team] * 8)) == [202] * 3 + [429] * 5
    wait_until(lambda: site.evaluate("[Submission.objects.count(), Result.objects.count()]") == [9, 9])


def test_a_reveal_counts_every_upload_that_was_acknowledged_and_no_later_one(site, tmp_path):
    site.run("load", factories.write_competition(tmp_path, LARGE_QUOTA_TOML))
    teams = site.add_teams(3)
    site.start()
    with upload_continuously(site, teams, factories.GOOD_IN_FINAL) as responses:
        site.run("reveal", "morpho")
        published = site.get_leaderboard_rows(subset="final")
        counted = site.evaluate("list(Result.objects.values_list('submission', flat=True))")
    assert {response.status_code for _, response in responses} == {202, 403}
    acknowledged = get_acknowledged_uploads(responses)
    assert sorted(counted) == sorted(acknowledged)
    assert site.evaluate("Submission.objects.count()") == len(acknowledged)
    assert [row["metrics"]["f_measure"] for row in published] == [1, 1, 1]


def test_a_correction_reaches_every_upload_before_during_and_after_it(site, tmp_path):
    site.run("load", factories.write_competition(tmp_path, LARGE_QUOTA_TOML))
    teams = site.add_teams(3)
    site.start()
    corrected = tmp_path / "corrected.txt"
    corrected.write_text((tmp_path / "gold.txt").read_text().replace("jump ing", "jumping"))
    with upload_continuously(site, teams, factories.GOOD_IN_FINAL) as responses:
        site.run("correct", "morpho", "gold.txt", corrected, "--reason", "A typo.", "--yes")
        wait_until(lambda: site.get_leaderboard_rows()[0]["metrics"]["f_measure"] == 0.5)
    acknowledged = get_acknowledged_uploads(responses)
    assert len(acknowledged) == len(responses)
    scores = {
        site.wait_for_submission(teams[team], submission_id)["scores"]["public"]["metrics"]["f_measure"]
        for submission_id, team in acknowledged.items()
    }
    assert scores == {0.5}
    corrected_results = "list(Result.objects.filter(gold__version=2).values_list('submission', flat=True))"
    assert sorted(site.evaluate(corrected_results)) == sorted(acknowledged)
