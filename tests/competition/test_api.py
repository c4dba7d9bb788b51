import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from competition.models import Token
from competition.services import releases, teams
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    PERFECT,
    TOML,
    build_system_output,
    load_competition,
    run_jobs,
    submit_and_score,
)

SUBMISSIONS = "/api/v1/competitions/morpho/submissions"
LEADERBOARD_API_URL = "/api/v1/competitions/morpho/leaderboards/seg/eng"


def create_api_client(team):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {teams.issue_token(team)}"})


def post_submission(api_client, data=PERFECT, **fields):
    return api_client.post(
        SUBMISSIONS, {"track": "seg", "language": "eng", "file": SimpleUploadedFile("a", data)} | fields
    )


def test_an_upload_is_acknowledged_and_can_be_polled(alpha):
    api_client = create_api_client(alpha)
    response = post_submission(api_client, build_system_output("walk ed", "cat s", "d og"))
    [created] = response.json()["submissions"]
    assert (response.status_code, created["status"], created["scores"]) == (202, "queued", {})
    run_jobs()
    submission = api_client.get(f"/api/v1/submissions/{created['id']}").json()
    assert (submission["status"], submission["signature"]) == ("scored", "segmentation:1|gold:v1")
    assert submission["scores"] == {
        "sample": {
            "metrics": {"f_measure": 2 / 3, "precision": 1, "recall": 0.5},
            "counts": {"hits": 1, "insertions": 0, "deletions": 1},
        },
        "public": {"metrics": {"f_measure": 0.33, "precision": 0.5, "recall": 0.25}},
    }


def test_a_token_gives_access_to_only_its_own_team_and_competition(alpha, beta, client, member, tmp_path):
    url = f"/api/v1/submissions/{submit_and_score(alpha).pk}"
    invalid_client = Client(headers={"Authorization": "Bearer gb_guess"})
    assert [reader.get(url).status_code for reader in (create_api_client(beta), client, invalid_client)] == [
        404,
        401,
        401,
    ]
    other_team = teams.create_team(load_competition(tmp_path, TOML.replace('"morpho"', '"other"')), "Alpha")
    assert [post_submission(reader).status_code for reader in (create_api_client(other_team), client, member)] == [
        403,
        401,
        401,
    ]


def test_tokens_are_stored_hashed(alpha):
    assert teams.issue_token(alpha)[3:] not in str(Token.objects.values().get())


def test_errors_are_4xx_with_a_reason(competition, alpha):
    api_client = create_api_client(alpha)
    assert [post_submission(api_client).status_code for _ in range(4)] == [202, 202, 202, 429]
    assert "The tracks are" in post_submission(api_client, track="x\0").json()["detail"]
    assert api_client.post(SUBMISSIONS, {"track": "seg"}).status_code == 422
    releases.reveal_competition(competition, "test", confirmed=True)
    assert post_submission(api_client, language="fin").status_code == 403


def test_leaderboards_need_no_login_and_gain_counts_at_the_reveal(competition, alpha, client):
    submission = submit_and_score(alpha, GOOD_IN_FINAL, system="ours")
    row = {"rank": 1, "team": "Alpha", "system": "ours", "submission": submission.pk}
    row |= {"role": "primary", "description": "", "conditions": {}}
    row |= {"affiliation": "", "paper_url": "", "code_url": ""}
    assert client.get(LEADERBOARD_API_URL).json()["rows"] == [
        row | {"metrics": {"f_measure": 0.4, "precision": 1, "recall": 0.25}}
    ]
    assert client.get(f"{LEADERBOARD_API_URL}?subset=final").status_code == 403
    releases.reveal_competition(competition, "test", confirmed=True)
    assert client.get(f"{LEADERBOARD_API_URL}?subset=final").json()["rows"][0]["counts"]["hits"] == 5


@pytest.mark.parametrize(
    ("url", "status"),
    [
        (f"{LEADERBOARD_API_URL}?subset=sample", 422),
        (f"{LEADERBOARD_API_URL}x", 404),
        (f"/api/v1/submissions/{10**30}", 404),
        ("/healthz", 200),
    ],
)
def test_other_urls(alpha, url, status):
    assert create_api_client(alpha).get(url).status_code == status
