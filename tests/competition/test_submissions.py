import gzip
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import storage, visibility
from competition.exceptions import NotAllowed, QuotaExceeded, UploadTooLarge
from competition.middleware import ARRIVAL_TIME_KEY
from competition.models import Submission
from competition.services import accounts, submissions, teams
from scoring import Refused
from tests.helpers.factories import (
    PERFECT,
    PHASE,
    TOML,
    get_remaining_quota,
    load_competition,
    refetch,
    run_jobs,
    submit_and_score,
    submit_file,
)
from tests.helpers.packing import build_zip


@pytest.mark.parametrize(
    "data",
    [
        PERFECT,
        b"\xef\xbb\xbf" + PERFECT.replace(b"\n", b"\r\n") + b"\r\n",
        gzip.compress(PERFECT, mtime=0),
        build_zip({"out/run.txt": PERFECT, "__MACOSX/out/._run.txt": b"\0"}),
        build_zip({"eng.txt": PERFECT, "README": b"hello"}),
    ],
    ids=["plain", "Windows", "gzip", "zip", "zip with more"],
)
def test_a_file_is_stored_unchanged_and_scored(alpha, data):
    submission = submit_and_score(alpha, data)
    assert storage.read_bytes(submission.file) == data
    assert visibility.get_scores(submission).by_subset["public"].metrics["f_measure"] == 1


def test_a_rejection_gives_the_line_and_costs_no_quota(alpha):
    submission = submit_and_score(alpha, PERFECT + b"w alked\n")
    assert submission.status == "rejected"
    assert "run.txt, line 12" in submission.error_message
    assert get_remaining_quota(alpha, submission) == 3


def test_the_quota_is_per_team_and_test_set_and_counts_waiting_uploads(alpha, beta):
    for _ in range(3):
        submit_file(alpha)
    with pytest.raises(QuotaExceeded, match="its 3 submissions"):
        submit_file(alpha)
    assert [submit_file(alpha, language="fin").status, submit_file(beta).status] == ["queued", "queued"]


@pytest.mark.parametrize(
    ("old", "new", "reason"), [("2020", "2098", "opens on 2098-01-01"), ("2099", "2021", "has closed")]
)
def test_uploads_outside_every_phase_are_rejected(alpha, tmp_path, old, new, reason):
    load_competition(tmp_path, TOML.replace(old, new))
    with pytest.raises(NotAllowed, match=reason):
        submit_file(alpha)
    assert not Submission.objects.exists()


def test_an_upload_received_in_time_is_scored_after_the_deadline(alpha, tmp_path):
    submission = submit_file(alpha)
    load_competition(tmp_path, TOML.replace("2099", "2021"))
    run_jobs()
    assert refetch(submission).status == "scored"


def test_the_size_limit_holds_before_and_after_unpacking(alpha, settings):
    settings.MAX_UPLOAD = 1 << 20
    large = PERFECT + b"\n" * settings.MAX_UPLOAD
    with pytest.raises(UploadTooLarge):
        submit_file(alpha, large)
    for packed in (gzip.compress(large), build_zip({"a.txt": large}), build_zip({"a.gz": gzip.compress(large)})):
        assert "limit of 1 MB when unpacked" in submit_and_score(alpha, packed).error_message


def test_a_broken_archive_is_rejected(alpha):
    assert "cannot be unpacked" in submit_and_score(alpha, build_zip({"a.txt": PERFECT})[:-30]).error_message


def test_an_archive_makes_a_submission_for_each_language(alpha):
    archive = build_zip({"run/eng.txt": PERFECT, "run/FIN.out.txt": b"nonsense\n"})
    created = submissions.create_submissions(alpha, submissions.Upload("run.zip", archive, "seg"))
    run_jobs()
    assert [(submission.test_set.language, refetch(submission).status) for submission in created] == [
        ("eng", "scored"),
        ("fin", "rejected"),
    ]


def test_a_language_over_quota_does_not_block_the_rest_of_an_archive(alpha):
    for _ in range(3):
        submit_file(alpha)
    created = submissions.create_submissions(
        alpha, submissions.Upload("a.zip", build_zip({"eng": PERFECT, "fin": PERFECT}), "seg")
    )
    assert [submission.status for submission in created] == ["rejected", "queued"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"track": "x"}, "tracks are: seg"), ({"language": "x"}, "eng, fin"), ({"language": ""}, "Choose a language")],
)
def test_an_unknown_test_set_is_rejected_with_the_choices(alpha, fields, message):
    with pytest.raises(Refused, match=message):
        submit_file(alpha, **fields)


@pytest.mark.parametrize("name", ["ALPHA", " Ａlpha ", "Al\u200bpha", "", "\u200b", "x" * 101])
def test_a_team_needs_a_name_of_its_own(competition, alpha, name):
    with pytest.raises(Refused):
        teams.create_team(competition, name, accounts.create_account("founder", "secret"))


def test_names_lose_control_characters(competition):
    assert teams.create_team(competition, "a\r\nb\0 \u202ec").name == "a b c"


def test_a_user_has_one_team_in_a_competition(competition, alpha):
    with pytest.raises(NotAllowed):
        teams.create_team(competition, "Second", alpha.memberships.get().user)


@pytest.mark.parametrize("path", ["/api/v1/competitions/morpho/submissions", "/competitions/morpho/submit/"])
@pytest.mark.parametrize(("arrival_year", "expected_count"), [(2020, 1), (2022, 0)])
def test_the_deadline_applies_to_the_time_of_arrival(alpha, member, tmp_path, path, arrival_year, expected_count):
    load_competition(tmp_path, TOML.replace("2099", "2021"))
    arrival_time = datetime(arrival_year, 6, 1, tzinfo=UTC)
    fields = {"track": "seg", "language": "eng", "file": SimpleUploadedFile("run.txt", PERFECT)}
    headers = {"Authorization": f"Bearer {teams.issue_token(alpha)}"}
    member.post(path, fields, headers=headers, **{ARRIVAL_TIME_KEY: arrival_time})
    assert [submission.received_at for submission in Submission.objects.all()] == [arrival_time] * expected_count


def test_a_form_from_a_phase_that_has_closed_does_not_enter_the_next(member, tmp_path):
    path = "/competitions/morpho/submit/"
    assert '<input type="hidden" name="phase" value="evaluation"' in member.get(path).text
    next_phase = PHASE.replace("evaluation", "second").replace("2020", "2022")
    load_competition(tmp_path, TOML.replace(PHASE, PHASE.replace("2099", "2021") + next_phase))

    fields = {"phase": "evaluation", "track": "seg", "language": "eng", "file": SimpleUploadedFile("run.txt", PERFECT)}
    page = member.post(path, fields).text
    assert "The phase evaluation has closed" in page
    assert '<option value="second"' in page
    assert not Submission.objects.exists()
