"""Intervals, rank ranges and error analyses on the server."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import scoring
from competition.jobs import scheduling
from competition.models import LeaderboardStatistics, Result, StatisticsJob, Submission, Team
from competition.services import entries, leaderboard_statistics, releases, teams
from scoring.significance import MIN_ITEMS
from tests.competition.test_api import LEADERBOARD_API_URL
from tests.helpers import factories
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    PERFECT,
    TOML,
    load_competition,
    run_background_jobs,
    submit_and_score,
)
from tests.helpers.organizing import SUBSET_LISTS

LEADERBOARD_URL = "/competitions/morpho/boards/seg/eng/"
LINES = [f"w{index} s" for index in range(200)]


def test_a_worker_adds_what_compare_computes_once_for_each_change(db, client, tmp_path, monkeypatch):
    monkeypatch.setattr(leaderboard_statistics, "INTERVAL_BATCH_SIZE", 2)
    competition = load_competition(
        tmp_path,
        TOML.replace(SUBSET_LISTS, "split = { public = 1 }"),
        {"all": LINES},
        words=factories.join_lines(map(factories.join_morphs, LINES)),
    )
    for name, correct_count in {"A": 150, "B": 149, "C": 50}.items():
        (tmp_path / name).write_text(
            factories.join_lines([*LINES[:correct_count], *map(factories.join_morphs, LINES[correct_count:])])
        )
        submit_and_score(teams.create_team(competition, name), (tmp_path / name).read_bytes())
    assert "interval" not in client.get(LEADERBOARD_API_URL).json()["rows"][0]
    run_background_jobs()
    rows = client.get(LEADERBOARD_API_URL).json()["rows"]
    offline = scoring.compare("segmentation", tmp_path / "gold.txt", *(tmp_path / name for name in "ABC"))
    assert [row["interval"] for row in rows] == [
        [round(end, 3) for end in system.interval] for system in offline.systems
    ]
    assert [row["rank_range"] for row in rows] == [[1, 2], [1, 2], [3, 3]]
    assert re.findall(r'<tr class=" ?(gap|)">', client.get(LEADERBOARD_URL).text) == ["", "", "gap"]
    assert client.get(f"{LEADERBOARD_API_URL}?format=svg").text.count("<svg") == 1
    assert not StatisticsJob.objects.exists()

    submit_and_score(teams.create_team(competition, "D"), factories.join_lines(LINES).encode())
    pending_rows = client.get(LEADERBOARD_API_URL).json()["rows"]
    assert [("interval" in row, "rank_range" in row) for row in pending_rows] == [(False, False)] + [(True, False)] * 3
    run_background_jobs()
    assert [row["rank_range"] for row in client.get(LEADERBOARD_API_URL).json()["rows"]][:2] == [[1, 1], [2, 3]]
    assert LeaderboardStatistics.objects.count() == 1


def test_the_final_leaderboard_shows_rank_changes_and_columns_sort(competition, alpha, beta, client):
    submit_and_score(alpha, factories.GOOD_IN_PUBLIC)
    submit_and_score(beta, GOOD_IN_FINAL)
    factories.reveal_competition(competition)

    def get_rows(**query):
        pattern = r'"row"><bdi>(\w+).*?pinned">(\d)<small>(. \d)'
        return re.findall(pattern, client.get(LEADERBOARD_URL, query).text, re.DOTALL)

    assert (
        get_rows(subset="final")
        == [("Beta", "2", "▲ 1"), ("Alpha", "1", "▼ 1")]
        == get_rows(sort="team")[::-1]
        == get_rows(sort="recall")
    )


@pytest.mark.parametrize("revealed", [False, True])
def test_a_leaderboard_takes_as_many_queries_with_a_thousand_teams_as_with_ten(
    competition, alpha, member, revealed, client
):
    submission = submit_and_score(alpha)
    query_counts = []
    result = submission.results.get()
    for first, last in [(1, 10), (10, 1000)]:
        new_teams = Team.objects.bulk_create(
            Team(competition=competition, name=f"T{index}") for index in range(first, last)
        )
        fields = {
            name: getattr(submission, name)
            for name in ("test_set", "phase", "received_at", "status", "entry", "live_entry")
        }
        copies = Submission.objects.bulk_create(Submission(team=team, **fields) for team in new_teams)
        Result.objects.bulk_create(Result(submission=copy, gold=result.gold, totals=result.totals) for copy in copies)
        entries.invalidate_leaderboard_cache(submission.test_set)
        if revealed:
            releases.create_release(factories.refetch(competition))
        with CaptureQueriesContext(connection) as queries:
            assert member.get(LEADERBOARD_URL).context["page_obj"].paginator.count == last
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]


def get_after_jobs(browser, url):
    """Request `url`, run the jobs that this queues, and return the response to a second request."""
    browser.get(url)
    factories.run_jobs()
    return browser.get(url)


@pytest.mark.parametrize("publish_gold", [False, True])
def test_items_are_shown_only_where_gold_is_published(competition, alpha, member, tmp_path, publish_gold):
    load_competition(tmp_path, f"publish_gold = {str(publish_gold).lower()}\n{TOML}")
    first = submit_and_score(alpha, factories.build_system_output("wal ked"))
    second = submit_and_score(alpha, PERFECT)
    analysis_url = f"{first.get_absolute_url()}?"
    comparison_url = f"{first.get_absolute_url()}compare/?with={second.pk}&"
    for url in (analysis_url, comparison_url):
        page = get_after_jobs(member, url).context["analysis_html"]
        assert ("talk" in page, "jump" in page, "bird" in page) == (True, False, False)
        assert [member.get(f"{url}subset={subset}").status_code for subset in ("public", "final")] == [404, 404]
    factories.reveal_competition(competition)
    assert ("bird" in get_after_jobs(member, f"{analysis_url}subset=final").text) == publish_gold
    page = get_after_jobs(member, f"{comparison_url}subset=final").context["analysis_html"]
    assert ("100.00" in page, "bird" in page) == (True, publish_gold)


def test_items_can_be_searched_and_another_teams_submission_cannot_be_compared(alpha, beta, member):
    submission = submit_and_score(alpha, factories.build_system_output())
    other_submission = submit_and_score(beta)
    page = get_after_jobs(member, f"{submission.get_absolute_url()}?q=talk").context["analysis_html"]
    assert ("talk" in page, "walk" in page) == (True, False)
    assert member.get(f"{submission.get_absolute_url()}compare/?with={other_submission.pk}").status_code == 404


def test_statistics_wait_for_recent_uploads_and_for_their_own_previous_job(alpha, beta):
    test_set = submit_and_score(alpha).test_set

    def count_runnable_jobs():
        return scheduling.get_runnable_jobs(StatisticsJob).filter(test_set=test_set).count()

    factories.submit_file(beta)
    assert count_runnable_jobs() == 0
    factories.run_jobs()
    assert count_runnable_jobs() == 1
    factories.claim_job(test_set.statistics_jobs.get())
    entries.invalidate_leaderboard_cache(test_set)
    assert count_runnable_jobs() == 0


def test_a_change_that_relied_on_a_job_that_had_started_gets_its_statistics(competition, alpha, beta, monkeypatch):
    def change_leaderboard(leaderboard):
        monkeypatch.undo()
        submit_and_score(beta)
        leaderboard.test_set.statistics_jobs.queued().delete()  # As if the change had seen the running job as queued.

    submit_and_score(alpha)
    monkeypatch.setattr(leaderboard_statistics, "_compute_statistics", change_leaderboard)
    run_background_jobs()
    leaderboard = factories.get_leaderboard(competition)
    assert len(leaderboard.rows) == 2
    assert LeaderboardStatistics.objects.filter(digest=leaderboard.digest).exists()


@pytest.mark.parametrize("item_count", [1, MIN_ITEMS - 1, MIN_ITEMS])
def test_too_few_items_give_no_interval_or_rank_range(db, tmp_path, item_count):
    lines = LINES[:item_count]
    words = factories.join_lines(map(factories.join_morphs, lines))
    competition = load_competition(
        tmp_path, TOML.replace(SUBSET_LISTS, "split = { public = 1 }"), {"all": lines}, words=words
    )
    submit_and_score(teams.create_team(competition, "A"), factories.join_lines(lines).encode())
    submit_and_score(teams.create_team(competition, "B"), words.encode())
    run_background_jobs()
    has_enough_items = item_count >= MIN_ITEMS
    assert [result.intervals["public"] is not None for result in Result.objects.all()] == [has_enough_items] * 2
    assert len(LeaderboardStatistics.objects.get().rank_ranges) == (2 if has_enough_items else 0)
    assert not StatisticsJob.objects.exists()
