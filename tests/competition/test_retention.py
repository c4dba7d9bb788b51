"""The limit on a team's rejected and check-only files."""

import pytest

from competition import storage
from competition.exceptions import QuotaExceeded
from competition.models import Submission, Subset
from competition.runtime.database import SiteLock, acquire_site_lock
from competition.services import corrections, error_analyses, retention, teams
from tests.helpers import factories

UPLOAD_LIMIT = 1000


@pytest.fixture(autouse=True)
def small_upload_limit(settings):
    settings.MAX_UPLOAD = UPLOAD_LIMIT


def build_invalid_file(index):
    return (b"\xff%d" % index).ljust(UPLOAD_LIMIT)


def submit_invalid_files(team, indices, **fields):
    return [factories.submit_and_score(team, build_invalid_file(index), **fields) for index in indices]


def are_stored(submissions):
    return [storage.has_file(submission.file) for submission in submissions]


@pytest.mark.parametrize("check_only", [False, True])
def test_the_oldest_files_beyond_four_upload_limits_are_deleted(alpha, beta, check_only):
    entry = factories.submit_and_score(alpha)
    other_teams = submit_invalid_files(beta, [99])
    rejected = submit_invalid_files(alpha, range(6), check_only=check_only)
    assert are_stored([entry, *other_teams, *rejected]) == [True, True, False, False, True, True, True, True]
    assert list(Submission.objects.filter(file_deleted=True)) == rejected[:2]


def test_a_checked_file_that_is_then_submitted_stays(alpha):
    factories.submit_and_score(alpha, check_only=True)
    entry = factories.submit_and_score(alpha)
    submit_invalid_files(alpha, range(5))
    assert are_stored([entry]) == [True]
    assert not factories.refetch(entry).file_deleted


def test_content_that_has_other_uses_stays_and_the_team_cannot_tell(competition, alpha, beta, member):
    entry = factories.submit_and_score(beta)
    gold = entry.test_set.gold
    shared_files = [factories.PERFECT, storage.read_bytes(gold.gold_file), storage.read_bytes(gold.input)]
    checks = [factories.submit_and_score(alpha, data, check_only=True) for data in shared_files]
    rejected = submit_invalid_files(alpha, range(5))
    assert are_stored([*checks, rejected[0]]) == [True, True, True, False]

    headers = {"Authorization": f"Bearer {teams.issue_token(alpha)}"}
    for submission in (*checks, rejected[0]):
        for url in (f"/submissions/{submission.pk}/file", f"/api/v1/submissions/{submission.pk}/file"):
            response = member.get(url, headers=headers)
            assert response.status_code == 410 and "has been deleted" in response.text


def test_every_file_that_a_site_stores_counts_as_referenced(db, tmp_path, settings):
    settings.STORAGES = settings.STORAGES | {
        "default": {"BACKEND": "competition.storage.DurableStorage", "OPTIONS": {"location": tmp_path / "files"}}
    }
    competition = factories.load_competition(tmp_path, factories.TOML + 'files = ["train.txt"]\n', train="walk ed\n")
    submission = factories.submit_and_score(teams.create_team(competition, "Alpha"))
    error_analyses.request_error_analysis(submission, Subset.SAMPLE)
    corrected_gold = (tmp_path / "gold.txt").read_bytes().replace(b"sing er s", b"singer s")
    corrections.propose_correction(competition, {"gold.txt": corrected_gold}, "A fix.", "test")
    factories.run_jobs()
    factories.run_background_jobs()
    keys = set(storage.list_keys()) - {competition.published_items}  # The correction has superseded this list.
    assert len(keys) > 10
    assert retention.find_referenced_keys(keys) == keys


def test_a_file_that_is_deleted_while_it_is_uploaded_again_is_stored_again(alpha, monkeypatch):
    protect_files = retention.protect_files

    def delete_then_protect(contents):
        storage.delete_file(*contents)
        protect_files(contents)

    monkeypatch.setattr(retention, "protect_files", delete_then_protect)
    assert factories.submit_and_score(alpha).status == "scored"


def test_nothing_is_deleted_during_a_backup(alpha):
    with acquire_site_lock(SiteLock.BACKUP):
        rejected = submit_invalid_files(alpha, range(5))
        assert all(are_stored(rejected))
    retention.delete_all_surplus_files()
    assert are_stored(rejected) == [False, True, True, True, True]


def test_files_that_await_a_check_are_limited_too(alpha):
    for index in range(4):
        factories.submit_file(alpha, build_invalid_file(index), check_only=True)
    with pytest.raises(QuotaExceeded, match="waiting for a check"):
        factories.submit_file(alpha, build_invalid_file(4), check_only=True)
    factories.run_jobs()
    assert factories.submit_file(alpha, build_invalid_file(4), check_only=True).waiting
