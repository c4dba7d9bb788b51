"""Reopening a competition whose dates were wrong, or whose reveal has published nothing yet."""

from datetime import UTC, datetime

import pytest

from competition import storage, visibility
from competition.exceptions import NotAllowed
from competition.services import administration, job_runner, releases, reopening
from tests.competition.test_api import create_api_client, post_submission
from tests.competition.test_reveal import create_failed_submission
from tests.helpers import factories
from tests.helpers.factories import GOOD_IN_FINAL, GOOD_IN_PUBLIC, TOML, load_competition, refetch, submit_and_score
from tests.helpers.forms import read_form, submit_form
from tests.helpers.organizing import CONSOLE, HOME, get_messages

PAST_TOML = TOML.replace("2099-01-01T00:00:00Z", "2021-01-01T00:00:00Z  # The deadline.")
LATER_PHASE = """
[[phases]]
name = "post-evaluation"
opens = 2021-01-01T00:00:00Z
closes = 2090-01-01T00:00:00Z
max_submissions = 3
"""
TWO_PHASE_TOML = PAST_TOML.replace(factories.TRACK, LATER_PHASE + factories.TRACK)
NEW_DEADLINE = datetime(2080, 1, 1, 12, tzinfo=UTC)


def read_stored_toml(competition):
    return storage.read_bytes(competition.get_file_keys()["competition.toml"]).decode()


def test_a_deadline_that_has_passed_is_moved_in_the_file_too(competition, alpha, organizer, tmp_path):
    submission = submit_and_score(alpha)
    assert "Reopen" not in organizer.get(CONSOLE).text
    load_competition(tmp_path, TWO_PHASE_TOML)
    assert post_submission(create_api_client(alpha)).status_code == 403

    submit_form(organizer, CONSOLE, "reopen", closes_0="2080-01-01", closes_1="00:00", closes_2="-12:00")
    assert factories.get_remaining_quota(alpha, submission) == 2
    expected_toml = TWO_PHASE_TOML.replace("2021-01-01T00:00:00Z", "2080-01-01T00:00:00-12:00")
    assert read_stored_toml(competition) == expected_toml
    assert competition.events.first().message == (
        "Reopened the competition: the evaluation phase closes on 2080-01-01 12:00 UTC, not 2021-01-01 00:00 UTC; "
        "the post-evaluation phase opens on 2080-01-01 12:00 UTC, not 2021-01-01 00:00 UTC."
    )
    assert [phase.closes.year for phase in competition.phases.all()] == [2080, 2090]
    assert administration.change_files(refetch(competition), {}, "test", isolate=False).changes == []


def test_a_pending_reveal_is_cancelled_and_has_disclosed_nothing(competition, alpha, beta, organizer, client):
    early = submit_and_score(alpha, GOOD_IN_PUBLIC)
    waived = create_failed_submission(alpha)
    releases.waive_submission(waived, "test")
    factories.submit_file(beta, GOOD_IN_FINAL)
    assert not releases.reveal_competition(competition, "test", confirmed=True)
    assert "Be the first" not in client.get(f"{HOME}boards/seg/fin/").text

    submit_form(organizer, CONSOLE, "reopen")
    assert "Be the first" in client.get(f"{HOME}boards/seg/fin/").text
    factories.run_jobs()
    job_runner.run_sweep()
    assert not refetch(competition).revealed
    assert "final" not in visibility.get_scores(refetch(early)).by_subset
    assert client.get(f"{HOME}boards/seg/eng/?subset=final").status_code != 200
    assert list(releases.get_unresolved_failures(competition)) == [waived]

    releases.retry_submission(refetch(waived), "test")
    factories.run_jobs()
    factories.reveal_competition(competition)
    assert len(factories.get_standings(competition)) == 2


@pytest.mark.parametrize(
    ("closes", "message"),
    [
        ("", "2021-01-01 00:00 UTC has passed"),
        ("2022-01-01", "has passed"),
        ("tomorrow", "as a valid date"),
        ("2095-01-01", "The post-evaluation phase ends on 2090"),
        ("9999-12-31", "as a valid date"),
    ],
)
def test_a_bad_deadline_changes_nothing(competition, alpha, organizer, tmp_path, closes, message):
    create_failed_submission(alpha)
    load_competition(tmp_path, TWO_PHASE_TOML)
    releases.reveal_competition(competition, "test", confirmed=True)
    assert message in get_messages(submit_form(organizer, CONSOLE, "reopen", follow=True, closes_0=closes))
    assert refetch(competition).closed_at
    assert read_stored_toml(competition) == TWO_PHASE_TOML


def test_a_reveal_that_finishes_first_is_final(competition, alpha, organizer):
    factories.submit_file(alpha)
    releases.reveal_competition(competition, "test", confirmed=True)
    stale_form = read_form(organizer, CONSOLE, "reopen")
    factories.run_jobs()
    job_runner.run_sweep()
    assert "cannot be reopened" in get_messages(organizer.post(*stale_form, follow=True))
    assert post_submission(create_api_client(alpha)).status_code == 403


def test_a_phase_whose_gold_has_been_released_stays_closed(db, tmp_path):
    own_data = '[tracks.languages.fin.phases.evaluation]\ninput = "dev-words.txt"\ngold = "dev.txt"\n'
    own_data += 'split = { public = 1 }\nfiles = [{ path = "dev.txt", release = 2021-01-02T00:00:00Z }]\n'
    first_phase = factories.PHASE.replace("evaluation", "first").replace("2020", "2010").replace("2099", "2011")
    toml = PAST_TOML + own_data + first_phase
    competition = load_competition(tmp_path, toml, **{"dev-words": "runs\n", "dev": "runs\trun s\n"})
    with pytest.raises(NotAllowed, match="has been released"):
        reopening.reopen_competition(competition, NEW_DEADLINE, "test")
