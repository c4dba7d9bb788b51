from datetime import timedelta

import pytest
from django.utils import timezone

from competition.exceptions import NotAllowed, QuotaExceeded
from competition.models import Role, Submission
from competition.services import administration, entries, extensions, releases, teams
from scoring import Refused
from tests.competition.test_api import LEADERBOARD_API_URL, create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    GOOD_IN_PUBLIC,
    PERFECT,
    PHASE,
    TOML,
    load_competition,
    submit_and_score,
    submit_file,
)
from tests.helpers.forms import submit_form

HOME = "/competitions/morpho/"
DEVELOPMENT_TOML = TOML.replace(
    PHASE, PHASE.replace("evaluation", "development").replace("2099", "2098") + PHASE.replace("2020", "2098")
)
DEVELOPMENT_TOML += (
    '[tracks.languages.eng.phases.development]\ninput = "devwords.txt"\ngold = "dev.txt"\nsplit = { public = 1 }\n'
)
DEVELOPMENT_FILES = {"devwords": "hats\nredid\n", "dev": "hats\that s\nredid\tre did\n"}
POST_EVALUATION_PHASE = PHASE.replace("evaluation", "post-evaluation").replace("2020", "2021")


def get_scores_by_team(client, query=""):
    return [
        (row["team"], row["metrics"]["f_measure"])
        for row in client.get(f"{LEADERBOARD_API_URL}?{query}").json()["rows"]
    ]


def test_a_development_phase_has_its_own_data_and_leaderboard_and_releases_no_other(db, client, tmp_path):
    team = teams.create_team(load_competition(tmp_path, DEVELOPMENT_TOML, **DEVELOPMENT_FILES), "Alpha")
    assert client.get(f"{HOME}data/seg/eng/input?phase=development").getvalue() == b"hats\nredid\n"
    assert client.get(f"{HOME}data/seg/eng/input").status_code == 404
    submit_and_score(team, b"hat s\nredid\n")
    with pytest.raises(Refused, match="Its languages are: eng"):
        submit_file(team, language="fin")

    load_competition(tmp_path, DEVELOPMENT_TOML.replace("2098", "2021"), **DEVELOPMENT_FILES)
    submit_and_score(team, GOOD_IN_FINAL)
    assert [get_scores_by_team(client, "phase=development"), get_scores_by_team(client)] == [
        [("Alpha", 0.67)],
        [("Alpha", 0.4)],
    ]
    assert client.get(f"{HOME}boards/seg/eng/?phase=development").status_code == 200


def test_post_evaluation_follows_the_reveal_on_a_leaderboard_of_its_own(competition, alpha, client, tmp_path):
    submit_and_score(alpha, GOOD_IN_PUBLIC)
    load_competition(tmp_path, TOML.replace(PHASE, PHASE.replace("2099", "2021") + POST_EVALUATION_PHASE))
    with pytest.raises(NotAllowed, match="opens after the final results"):
        submit_file(alpha)
    assert client.get(f"{LEADERBOARD_API_URL}?phase=post-evaluation").status_code == 403
    assert releases.reveal_competition(competition, "test", confirmed=False)
    official = client.get(LEADERBOARD_API_URL).json()
    best = submit_and_score(alpha, GOOD_IN_FINAL)
    submit_and_score(alpha, GOOD_IN_PUBLIC)
    submit_and_score(teams.create_team(competition, "Latecomer"), factories.build_system_output("re do"))
    assert get_scores_by_team(client, "phase=post-evaluation") == [("Alpha", 1), ("Latecomer", 1 / 3)]
    with pytest.raises(NotAllowed):
        entries.set_role(best, Role.PRIMARY)
    assert client.get(LEADERBOARD_API_URL).json() == official
    administration.mark_baseline(alpha, True, "test")  # A new release still has the official entries alone.
    assert (client.get(LEADERBOARD_API_URL).json()["release"], get_scores_by_team(client)) == (2, [("Alpha", 0)])


def test_a_daily_quota_returns_the_next_day_and_the_total_does_not(alpha, tmp_path):
    load_competition(tmp_path, TOML.replace("= 3", "= 3\nmax_daily = 2"))
    api_client = create_api_client(alpha)
    assert [post_submission(api_client).status_code for _ in range(3)] == [202, 202, 429]
    Submission.objects.update(received_at=timezone.now() - timedelta(days=1))
    quota = api_client.get("/api/v1/competitions/morpho/team").json()["quotas"][0]
    assert (quota["language"], quota["left"], quota["left_today"]) == ("eng", 1, 1)
    assert [post_submission(api_client).status_code for _ in range(2)] == [202, 429]


def test_an_extension_gives_one_team_more_time_and_uploads(competition, alpha, beta, organizer, tmp_path):
    load_competition(tmp_path, TOML.replace("2099", "2021"))
    url = f"{HOME}organize/teams/{alpha.pk}/"
    assert submit_form(organizer, url, "extend", closes="2098-01-01T12:00", uploads=1).status_code == 302
    assert [submit_file(alpha).status for _ in range(4)] == ["queued"] * 4
    with pytest.raises(QuotaExceeded):
        submit_file(alpha)
    with pytest.raises(NotAllowed, match="has closed"):
        submit_file(beta)
    assert releases.has_open_phase(competition)


def test_an_extension_that_reaches_into_the_next_phase_leaves_the_choice(db, tmp_path):
    competition = load_competition(tmp_path, DEVELOPMENT_TOML.replace("2098", "2021"), **DEVELOPMENT_FILES)
    team = teams.create_team(competition, "Alpha")
    extensions.grant_extension(team, competition.phases.first(), timezone.now() + timedelta(days=1), 0, "test")
    assert [submit_file(team, PERFECT, phase=name).phase.name for name in ("", "development")] == [
        "evaluation",
        "development",
    ]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (DEVELOPMENT_TOML.replace("phases.development", "phases.training"), "development, evaluation"),
        (
            DEVELOPMENT_TOML + '[tracks.languages.fin.phases.evaluation]\ngold = "x"\nsplit = { public = 1 }',
            "every phase has data",
        ),
        (TOML.replace(PHASE, POST_EVALUATION_PHASE), "every phase is a post-evaluation"),
        (
            TOML.replace(PHASE, POST_EVALUATION_PHASE.replace("2099", "2022") + PHASE.replace("2020", "2022")),
            "must be the last",
        ),
        (TOML + 'files = ["gold.txt"]', "is secret"),
        (TOML + 'files = ["final.txt"]', "is secret"),
    ],
)
def test_a_schedule_that_cannot_work_or_would_leak_is_rejected(db, tmp_path, toml, message):
    with pytest.raises(Refused, match=message):
        load_competition(tmp_path, toml, **DEVELOPMENT_FILES)


def test_deadlines_are_shown_anywhere_on_earth_too(competition, client):
    page = client.get(HOME).text
    assert '<time datetime="2099-01-01T00:00:00Z">' in page
    assert "31 Dec 2098, 12:00 AoE" in page


def test_development_gold_may_be_offered_for_download_unless_it_holds_hidden_words(db, tmp_path):
    load_competition(tmp_path, DEVELOPMENT_TOML + 'files = ["dev.txt"]', **DEVELOPMENT_FILES)
    with pytest.raises(Refused, match="published in a sample or a download, such as 'cats'"):
        load_competition(tmp_path, DEVELOPMENT_TOML + 'files = ["dev.txt"]', devwords="cats\n", dev="cats\tcat s\n")
    with pytest.raises(Refused, match="such as 'birds'"):
        load_competition(tmp_path, DEVELOPMENT_TOML, devwords="birds\n", dev="birds\tbird s\n")
