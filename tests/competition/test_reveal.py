"""The reveal, and its release."""

from datetime import UTC, datetime

import pytest

from competition import storage, visibility
from competition.exceptions import NotAllowed
from competition.models import Release, Submission
from competition.services import entries, extensions, releases
from competition.services.job_runner import run_sweep
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    GOOD_IN_PUBLIC,
    TOML,
    get_leaderboard,
    get_standings,
    load_competition,
    refetch,
    run_jobs,
    submit_and_score,
    submit_file,
)
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import CONSOLE, get_messages


def create_failed_submission(team):
    submission = submit_file(team)
    Submission.objects.filter(pk=submission.pk).update(status="failed", attempts=3)
    return submission


def test_the_final_subset_decides_the_winner(competition, alpha, beta):
    submit_and_score(alpha, GOOD_IN_PUBLIC)
    submit_and_score(beta, GOOD_IN_FINAL)
    with pytest.raises(NotAllowed):
        get_leaderboard(competition, "final")
    assert releases.reveal_competition(competition, "test", confirmed=True)
    assert get_standings(competition, "public") == [(1, "Alpha"), (2, "Beta")]
    assert get_standings(competition) == [(1, "Beta"), (2, "Alpha")]
    assert get_leaderboard(competition).rows[0].totals.counts == {"hits": 5, "insertions": 0, "deletions": 0}


def test_the_reveal_closes_at_once_and_publishes_when_the_queue_is_empty(competition, alpha, beta):
    done = submit_and_score(alpha)
    submit_file(beta)
    assert not releases.reveal_competition(competition, "test", confirmed=True)
    for late_action in (
        lambda: submit_file(alpha),
        lambda: entries.set_role(done, None),
        lambda: get_leaderboard(competition, "final"),
    ):
        with pytest.raises(NotAllowed):
            late_action()
    run_jobs()
    run_sweep()
    assert get_standings(competition, "final") == [(1, "Alpha"), (1, "Beta")]


@pytest.mark.parametrize(("choice", "winners"), [("retry", [(1, "Alpha")]), ("waive", [])])
def test_a_failure_stops_the_reveal_until_it_is_resolved(competition, alpha, organizer, outsider, choice, winners):
    create_failed_submission(alpha)
    submit_form(organizer, CONSOLE, "reveal", confirmed="on")
    _, form_data = read_form(organizer, CONSOLE, choice)
    assert outsider.post(CONSOLE, form_data).status_code == 404
    run_sweep()
    assert not refetch(competition).revealed
    assert "Failed submissions" in organizer.get(CONSOLE).text
    organizer.post(CONSOLE, form_data)
    run_jobs()
    run_sweep()
    assert get_standings(competition, "final") == winners


@pytest.mark.parametrize("closing_year", ["2099", "2021"])
def test_the_reveal_needs_an_organizer_and_a_confirmation(
    competition, organizer, outsider, client, tmp_path, closing_year
):
    load_competition(tmp_path, TOML.replace("2099", closing_year))
    confirmed_form = read_form(organizer, CONSOLE, "reveal", confirmed="on")
    assert outsider.post(*confirmed_form).status_code == 404
    assert "/accounts/login/" in client.post(*confirmed_form).url
    assert "Confirm that you want" in get_messages(submit_form(organizer, CONSOLE, "reveal", follow=True))
    assert not refetch(competition).closed_at
    organizer.post(*confirmed_form)
    assert refetch(competition).revealed


@pytest.mark.parametrize("change", ["publish gold", "move the deadline", "extend a team's deadline"])
def test_a_stale_page_cannot_reveal(competition, alpha, organizer, tmp_path, change):
    closed_toml = TOML.replace("2099", "2021")
    load_competition(tmp_path, closed_toml)
    stale_form = read_form(organizer, CONSOLE, "reveal", confirmed="on")
    match change:
        case "publish gold":
            load_competition(tmp_path, "publish_gold = true\n" + closed_toml)
        case "move the deadline":
            load_competition(tmp_path, TOML)
        case _:
            extensions.grant_extension(alpha, competition.phases.get(), datetime(2099, 1, 1, tzinfo=UTC), 0, "test")
    assert "has changed since you opened" in get_messages(organizer.post(*stale_form, follow=True))
    assert not refetch(competition).closed_at


def test_a_stale_page_cannot_waive_a_submission_that_is_being_retried(alpha, organizer):
    submission = create_failed_submission(alpha)
    stale_form = read_form(organizer, CONSOLE, "waive")
    releases.retry_submission(submission, "co-organizer")
    assert "has changed since you opened" in get_messages(organizer.post(*stale_form, follow=True))


def test_a_release_is_made_once_and_does_not_follow_later_changes(competition, alpha):
    submit_and_score(alpha, system="first")
    releases.reveal_competition(competition, "test", confirmed=True)
    Submission.objects.update(system="tampered")
    releases.reveal_competition(competition, "test", confirmed=True)
    assert (Release.objects.count(), get_leaderboard(competition).rows[0].system) == (1, "first")


def test_membership_is_published_and_gold_only_by_choice(competition, tmp_path):
    def get_downloads():
        return visibility.get_downloads(competition.get_test_sets().first())

    load_competition(tmp_path, "publish_gold = true\n" + TOML)
    assert list(get_downloads()) == ["input", "sample-gold"]
    load_competition(tmp_path)
    releases.reveal_competition(competition, "test", confirmed=True)
    assert list(get_downloads()) == ["input", "sample-gold", "subsets"]
    assert b"\tfinal\tplayed\n" in storage.read_bytes(get_downloads()["subsets"].key)
    load_competition(tmp_path, "publish_gold = true\n" + TOML)
    assert storage.read_bytes(get_downloads()["gold"].key) == (tmp_path / "gold.txt").read_bytes()


def test_the_preview_has_blind_entries_where_the_public_subset_decides(competition, alpha, tmp_path):
    load_competition(tmp_path, TOML.replace("= 3", "= 3\nblind = true").replace(', final = "final.txt"', ""))
    submit_and_score(alpha)
    assert [row.team for row in releases.preview_final_leaderboards(competition, "test")[0].rows] == ["Alpha"]
