"""Choosing one role for all the languages of an upload."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition.exceptions import NotAllowed
from competition.models import Role, Submission
from competition.services import entries, job_runner, releases, submissions
from tests.competition.test_api import create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.factories import GOOD_IN_FINAL, PERFECT, refetch, run_jobs
from tests.helpers.packing import build_zip

WEAK_ARCHIVE = build_zip({"eng.txt": GOOD_IN_FINAL, "fin.txt": GOOD_IN_FINAL})


def upload_archive(team, data=WEAK_ARCHIVE, system="weak", role=None):
    return submissions.create_submissions(team, submissions.Upload("run.zip", data, "seg", system=system, role=role))


def get_entries(competition):
    leaderboards = [factories.get_leaderboard(competition, language=language) for language in ("eng", "fin")]
    return [[(row.system, row.role) for row in leaderboard.rows] for leaderboard in leaderboards]


@pytest.fixture
def best(alpha):
    created = upload_archive(alpha, build_zip({"eng.txt": PERFECT, "fin.txt": PERFECT}), "best")
    run_jobs()
    return created


@pytest.mark.parametrize(
    ("role", "expected"),
    [("primary", [("weak", "primary")]), ("contrastive", [("best", "primary"), ("weak", "contrastive")])],
)
@pytest.mark.parametrize("interface", ["api", "form"])
def test_an_upload_takes_its_role_in_every_language(competition, alpha, member, best, interface, role, expected):
    if interface == "api":
        response = post_submission(create_api_client(alpha), WEAK_ARCHIVE, language="", system="weak", role=role)
        assert [submission["role"] for submission in response.json()["submissions"]] == [role, role]
    else:
        fields = {"track": "seg", "system": "weak", "role": role, "file": SimpleUploadedFile("a.zip", WEAK_ARCHIVE)}
        member.post("/competitions/morpho/submit/", fields)
    run_jobs()
    assert get_entries(competition) == [expected, expected]


def test_a_rejected_file_displaces_no_chosen_primary(competition, alpha, best):
    entries.set_upload_role(best[0], Role.PRIMARY)
    _, rejected = upload_archive(alpha, build_zip({"eng": GOOD_IN_FINAL, "fin": b"nonsense\n"}), role=Role.PRIMARY)
    run_jobs()
    assert get_entries(competition) == [[("weak", "primary")], [("best", "primary")]]
    assert (refetch(best[1]).role, refetch(rejected).chosen_role) == ("primary", "")


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_request_wins_in_any_order_of_scoring(competition, alpha, order):
    created = upload_archive(alpha, system="first", role=Role.PRIMARY)
    created += upload_archive(alpha, system="second", role=Role.PRIMARY)
    for submission in created[::order]:
        assert job_runner.run_job(refetch(submission))
    assert get_entries(competition) == [[("second", "primary")]] * 2


def test_a_choice_made_while_an_upload_waits_stands(competition, alpha, best):
    upload_archive(alpha, role=Role.PRIMARY)
    entries.set_role(best[0], Role.PRIMARY)
    run_jobs()
    assert get_entries(competition) == [[("best", "primary")], [("weak", "primary")]]


def test_the_contrastive_limit_counts_waiting_uploads_and_changes_all_languages_or_none(competition, alpha, best):
    competition.max_contrastive = 1
    competition.save()
    factories.submit_file(alpha, language="fin", role=Role.CONTRASTIVE)
    with pytest.raises(NotAllowed, match="limit of contrastive entries"):
        upload_archive(refetch(alpha), role=Role.CONTRASTIVE)
    with pytest.raises(NotAllowed, match="limit of contrastive entries"):
        entries.set_upload_role(best[0], Role.CONTRASTIVE)
    assert [submission.chosen_role for submission in Submission.objects.all()] == ["", "", "contrastive"]


def test_a_retry_cannot_exceed_the_contrastive_limit(competition, alpha):
    competition.max_contrastive = 1
    competition.save()
    failed = factories.submit_file(alpha, role=Role.CONTRASTIVE)
    Submission.objects.update(status="failed")
    replacement = factories.submit_and_score(alpha, role=Role.CONTRASTIVE)
    with pytest.raises(NotAllowed, match="limit of contrastive entries"):
        releases.retry_submission(refetch(failed), "test")
    entries.set_role(replacement, None)
    releases.retry_submission(refetch(failed), "test")
    run_jobs()
    assert refetch(failed).role == "contrastive"


@pytest.mark.parametrize("is_scored", [True, False])
def test_the_api_sets_the_role_of_an_existing_upload(competition, alpha, beta, client, best, is_scored):
    url = f"/api/v1/uploads/{upload_archive(alpha)[1].pk}"
    if is_scored:
        run_jobs()

    def patch_role(api_client, role):
        return api_client.patch(url, {"role": role}, "application/json")

    assert [patch_role(other, "primary").status_code for other in (client, create_api_client(beta))] == [401, 404]
    api_client = create_api_client(alpha)
    assert [row["role"] for row in patch_role(api_client, "primary").json()["submissions"]] == ["primary"] * 2
    run_jobs()
    assert get_entries(competition) == [[("weak", "primary")]] * 2
    patch_role(api_client, None)
    assert get_entries(competition) == [[("best", "primary")]] * 2
    factories.reveal_competition(competition)
    assert patch_role(api_client, "primary").status_code == 403


def test_the_page_asks_before_an_upload_gives_up_its_ranks(competition, member, outsider, best):
    url = f"/uploads/{best[0].pk}/role/"
    assert url in member.get(f"/uploads/{best[0].pk}/").text
    assert outsider.post(url, {"action": "contrastive", "confirmed": "yes"}).status_code == 404
    assert len(member.post(url, {"action": "contrastive"}).context["test_sets"]) == 2
    assert get_entries(competition) == [[("best", "primary")]] * 2
    response = member.post(url, {"action": "contrastive", "confirmed": "yes"}, follow=True)
    assert "This upload is contrastive in 2 languages." in response.text
    assert get_entries(competition) == [[("best", "contrastive")]] * 2
