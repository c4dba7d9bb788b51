import html
import json
import re
import shlex
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from competition import visibility
from competition.services import teams
from scoring.dependencies.task import EXAMPLE_GOLD, EXAMPLE_SYSTEM
from tests.helpers import factories
from tests.helpers.factories import GOOD_IN_PUBLIC, PERFECT, TOML, load_competition, submit_and_score, submit_file
from tests.helpers.organizing import PARSING_TOML, build_trees
from tests.helpers.pages import get_visible_text
from tests.support import run_goldboard

HOME = "/competitions/morpho/"


def test_the_form_leads_to_a_page_that_polls_the_submission(member):
    form_data = {"track": "seg", "language": "eng", "file": SimpleUploadedFile("run.txt", GOOD_IN_PUBLIC)}
    response = member.post(f"{HOME}submit/", form_data, follow=True)
    assert "hx-get" in response.text
    factories.run_jobs()
    url = response.redirect_chain[-1][0]
    assert " F 0.00 100 " in get_visible_text(member.get(url))
    factories.run_jobs()  # The first request queued the error analysis.
    assert "hx-get" not in member.get(url).text
    assert "2 of 3" in member.get(f"{HOME}submit/").text


def test_a_submission_that_has_waited_long_is_polled_less_often(alpha, member):
    submission = submit_file(alpha)
    urls = [submission.get_absolute_url(), f"/uploads/{submission.pk}/", f"{HOME}team/"]

    def get_polling_intervals():
        return {re.search(r'hx-trigger="every (\w+)"', member.get(url).text)[1] for url in urls}

    assert get_polling_intervals() == {"700ms"}
    alpha.submissions.update(received_at=submission.received_at - timedelta(minutes=1))
    assert get_polling_intervals() == {"3s"}


def test_the_form_says_why_an_upload_is_rejected(alpha, member):
    for _ in range(3):
        submit_file(alpha)
    response = member.post(
        f"{HOME}submit/", {"track": "seg", "language": "eng", "file": SimpleUploadedFile("a", PERFECT)}
    )
    assert (response.status_code, "used its 3 submissions" in response.text) == (429, True)


def test_users_text_stays_text(competition, client, alpha, member):
    markup = "<img src=x onerror=alert(1)>"
    submit_and_score(teams.create_team(competition, markup), system=markup)
    rejected = submit_and_score(alpha, markup.encode(), system=markup)
    for text in (
        client.get(HOME).text,
        client.get(f"{HOME}boards/seg/eng/").text,
        member.get(rejected.get_absolute_url()).text,
    ):
        assert markup not in text
        assert html.escape(markup) in text


def test_data_is_released_when_the_first_phase_opens(db, client, tmp_path):
    load_competition(tmp_path, TOML.replace("2020", "2098"))
    assert client.get(f"{HOME}data/seg/eng/input").status_code == 404
    assert ">1 Jan 2098, 00:00 UTC<" in client.get(f"{HOME}data/").text
    load_competition(tmp_path)
    assert client.get(f"{HOME}data/seg/eng/sample-gold").getvalue() == b"walked\twalk ed\ntalks\ttalk s\n"


@pytest.mark.parametrize("task", ["segmentation", "parsing"])
def test_the_shown_command_scores_the_downloads_as_the_track_does(db, client, tmp_path, task):
    if task == "parsing":
        toml = PARSING_TOML + '\noptions = { params = "rules.txt", cutoff = 1 }'
        competition = load_competition(
            tmp_path, toml, trees=build_trees(4), rules="DELETE_LABEL VP\n", sample="1", public="2", final="3\n4"
        )
        upload = build_trees(4).replace("NP", "XP").encode()
        sample_output = upload.splitlines(keepends=True)[0]
    else:
        competition = load_competition(tmp_path)
        upload = factories.build_system_output("walk ed", "ta lks")
        sample_output = upload
    test_set = competition.get_test_sets().first()
    submission = submit_and_score(teams.create_team(competition, "Alpha"), upload, track=test_set.track.slug)

    directory = tmp_path / "participant"
    directory.mkdir()
    (directory / "YOUR-FILE").write_bytes(sample_output)
    page = client.get(f"{HOME}data/").text
    for link in re.findall(r'href="([^"]+)" download', page):
        download = client.get(link)
        (directory / re.search(r'filename="(.+)"', download["Content-Disposition"])[1]).write_bytes(download.getvalue())
    command = shlex.split(html.unescape(re.search(r"goldboard (score [^<]+)", page)[1]))
    local_result = json.loads(run_goldboard(*command, "--json", cwd=directory).stdout)
    scores = visibility.get_scores(submission)
    assert (local_result["counts"], local_result["metrics"]) == (
        scores.by_subset["sample"].counts,
        scores.by_subset["sample"].metrics,
    )
    assert local_result["signature"].split("|")[:-1] == scores.signature.split("|")[:-1]


def test_many_counts_are_shown_with_a_row_for_each_metric(alpha, member, tmp_path):
    track = '[[tracks]]\nslug = "ud"\ntask = "dependencies"\n[tracks.languages.spa]\ngold = "treebank.txt"\n'
    load_competition(tmp_path, TOML + track + "split = { sample = 1 }", treebank=EXAMPLE_GOLD)
    submission = submit_and_score(alpha, EXAMPLE_SYSTEM.encode(), track="ud", language="spa")
    text = get_visible_text(member.get(submission.get_absolute_url()))
    assert "Counts Sample subset Correct Gold Predicted Tokens 6 6 6 Sentences 2 2 2 Words 5 7 6 " in text
    assert "Tokens correct" not in text


def test_a_submissions_page_shows_the_quota_of_its_own_test_set(alpha, member):
    submit_file(alpha)
    submissions = [submit_file(alpha, language=language) for language in ("eng", "fin")]
    pages = [member.get(submission.get_absolute_url()).text for submission in submissions]
    assert [re.search(r"(\d) of 3 uploads left", page)[1] for page in pages] == ["1", "2"]


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
