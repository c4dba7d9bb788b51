"""Submitting a checked file with one click, and the page that shows the outcome of an upload."""

import html

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition.models import Submission
from tests.helpers import factories
from tests.helpers.factories import PERFECT, TOML, load_competition, run_jobs, submit_and_score, submit_file
from tests.helpers.organizing import HOME
from tests.helpers.packing import build_zip
from tests.helpers.pages import get_visible_text

INVALID_FILE = PERFECT + b"w alked\n"
FILE_WITH_WARNING = PERFECT + b"cat s\n"


def post_file(client, data, filename="run.txt", **fields):
    """Send the upload form with its default language, score the file, and return the URL of the outcome."""
    form_data = {"track": "seg", "language": "eng", "file": SimpleUploadedFile(filename, data)}
    url = client.post(f"{HOME}submit/", form_data | fields).url
    run_jobs()
    return url


def post_check(client, check, **options):
    return client.post(f"/uploads/{check.pk}/submit/", **options)


def test_a_checked_file_is_submitted_once_with_its_description_and_role(alpha, member, tmp_path):
    load_competition(tmp_path, f'conditions.data = ["open", "closed"]\n{TOML}')
    fields = {"system": "mine", "description": "Tuned.", "condition-data": "open", "role": "contrastive"}
    check_url = post_file(member, PERFECT, check_only="on", **fields)
    check = Submission.objects.get()
    assert check.chosen_role == ""
    assert "Submit this file as contrastive" in member.get(check_url).text

    redirect_urls = [post_check(member, check).url for _ in range(2)]
    run_jobs()
    submission = Submission.objects.get(check_only=False)
    assert redirect_urls == [submission.get_absolute_url()] * 2
    assert (submission.status, submission.file, submission.entry) == ("scored", check.file, "contrastive")
    assert (submission.system, submission.description, submission.conditions) == ("mine", "Tuned.", {"data": "open"})
    assert factories.get_remaining_quota(alpha, submission) == 2
    assert f'<a href="{submission.get_absolute_url()}">has been submitted' in member.get(check_url).text


def test_a_waiting_check_reserves_no_contrastive_entry(alpha, tmp_path):
    load_competition(tmp_path, f"max_contrastive = 1\n{TOML}")
    submit_file(alpha, check_only=True, role="contrastive")
    assert submit_and_score(alpha, role="contrastive").entry == "contrastive"


def test_only_the_languages_that_passed_are_submitted(alpha, member):
    archive = build_zip({"eng.txt": INVALID_FILE, "fin.txt": PERFECT})
    assert "Submit 1 language" in member.get(post_file(member, archive, "run.zip", check_only="on")).text
    post_check(member, Submission.objects.first())
    run_jobs()
    submission = Submission.objects.get(check_only=False)
    assert (submission.test_set.language, submission.member, submission.status) == ("fin", "fin.txt", "scored")


@pytest.mark.parametrize(
    ("cause", "expected_message"),
    [
        ("waiting", "finished and passed"),
        ("rejected", "finished and passed"),
        ("no check", "finished and passed"),
        ("deleted", "This file has been deleted"),
        ("quota", "used its 3 submissions"),
        ("reveal", "The competition is over"),
    ],
)
def test_a_check_that_cannot_be_submitted_gives_the_reason(competition, alpha, member, cause, expected_message):
    check = submit_file(alpha, INVALID_FILE if cause == "rejected" else PERFECT, check_only=cause != "no check")
    if cause != "waiting":
        run_jobs()
    match cause:
        case "deleted":
            Submission.objects.update(file_deleted=True)
        case "quota":
            for _ in range(3):
                submit_file(alpha)
        case "reveal":
            factories.reveal_competition(competition)
    submission_count = Submission.objects.count()
    assert expected_message in post_check(member, check, follow=True).text
    assert Submission.objects.count() == submission_count


def test_only_the_team_submits_its_checked_file(alpha, outsider, organizer, client):
    check = submit_and_score(alpha, check_only=True)
    assert "Submit this file" not in organizer.get(check.get_absolute_url()).text
    assert [post_check(user, check).status_code for user in (outsider, organizer, client)] == [404, 404, 302]
    assert Submission.objects.count() == 1


def test_the_outcome_page_shows_each_languages_warnings_and_whole_message(alpha, member):
    url = post_file(member, build_zip({"eng.txt": FILE_WITH_WARNING, "fin.txt": INVALID_FILE}), "run.zip")
    long_message = "Start <b>." + " word" * 200 + " End."
    Submission.objects.filter(status="rejected").update(error_message=long_message)
    [warning] = Submission.objects.get(status="scored").warnings
    page = member.get(url)
    assert html.escape(warning) in page.text
    assert html.escape(long_message) in page.text
    assert "Status Public F " in get_visible_text(page)


def test_a_table_of_several_metrics_names_the_metric_of_each_score(alpha, member, tmp_path):
    track = '[[tracks]]\nslug = "asr"\ntask = "transcription"\n'
    track += '[tracks.languages.eng]\ngold = "references.txt"\nsplit = { public = 1 }\n'
    references = "u1\tgood morning\nu2\tthank you\n"
    load_competition(tmp_path, TOML + track, references=references)
    submit_file(alpha)
    submit_and_score(alpha, references.replace("you", "ewe").encode(), track="asr")
    text = get_visible_text(member.get(f"{HOME}team/"))
    assert [expected in text for expected in ("Public score", " 100 F ", " 25 Word error rate ")] == [True] * 3
