"""A track that an organizer's program scores."""

import pytest
from allauth.account.models import EmailAddress
from django.core import mail
from django.db import transaction
from django.test import Client

from competition import visibility
from competition.archive.verification.checks import verify_archive
from competition.archive.writer import write_archive
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import FileSource
from competition.models import FinalRun
from competition.services import competitions, corrections, job_runner, releases, results, teams
from scoring import Refused
from scoring.program import runs
from tests.competition import test_two_installs as two_installs
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_api import create_api_client, post_submission
from tests.helpers import factories, programs
from tests.helpers.packing import build_zip
from tests.helpers.programs import build_output

HOME = "/competitions/morpho/"
FILE_TOML = programs.HEADER + 'example = "example.txt"\n[tracks.languages.eng]\ngold = "ref"\nsplit = { public = 1 }\n'
TWO_GOLD_FILES = {"ref/a.txt": "first", "ref/b.txt": "second", "example.txt": "x"}
COUNTING_COMMAND = """command: 'echo "accuracy: 1\\nerrors: $(find $input -type f | wc -l)" > $output/scores.txt'"""


@pytest.fixture
def competition(db, tmp_path):
    return programs.load_competition(tmp_path)[0]


def submit_output(team, **changes):
    return factories.submit_and_score(team, build_output(**changes), track="emotion")


def get_accuracies(submission):
    by_subset = visibility.get_scores(factories.refetch(submission)).by_subset
    return {subset: totals.metrics["accuracy"] for subset, totals in by_subset.items()}


def get_standings(competition):
    rows = factories.get_leaderboard(competition, track="emotion").rows
    return [(row.rank, row.team, row.totals.metrics["accuracy"]) for row in rows]


def get_page(client, url):
    response = client.get(url)
    assert response.status_code == 200
    return response.content.decode()


def test_scores_rank_reveal_and_verify(competition, alpha, beta, member, tmp_path, monkeypatch):
    submission = submit_output(alpha, final1="x")
    submit_output(beta, public1="x")
    assert get_accuracies(submission) == {"sample": 1, "public": 1}
    assert get_standings(competition) == [(1, "Alpha", 1), (2, "Beta", 0.5)]
    page = get_page(member, submission.get_absolute_url())
    assert "gold is sample1 sample2" in page
    assert "public1" not in page
    assert "no intervals, tests or error views" in page
    assert "no intervals, tests or error views" in get_page(member, f"{HOME}boards/emotion/eng/")
    latex = get_page(member, "/api/v1/competitions/morpho/leaderboards/emotion/eng?format=tex")
    assert "Accuracy" in latex and "interval" not in latex
    assert "goldboard score" not in get_page(member, f"{HOME}data/")
    assert member.get(f"{HOME}data/emotion/eng/option-program").status_code == 404

    factories.reveal_competition(competition)
    assert get_standings(competition) == [(1, "Beta", 1), (2, "Alpha", 0.5)]
    factories.run_background_jobs()
    with (tmp_path / "results.zip").open("wb") as file:
        write_archive(competition, file, "test", with_gold=True)
    findings = verify_archive(tmp_path / "results.zip", run_programs=True)
    assert (findings.mismatches, findings.unchecked) == ([], [])
    monkeypatch.setattr(runs, "run_sandboxed", lambda *_: pytest.fail("The program ran unasked."))
    assert "--run-programs" in str(verify_archive(tmp_path / "results.zip").unchecked)


def test_a_team_gets_as_many_free_rejections_as_uploads(alpha, member, organizer):
    wrong_length = factories.submit_and_score(alpha, b"a\n", track="emotion")
    assert "has 1 line, but the input has 6" in wrong_length.error_message
    on_sample = submit_output(alpha, sample1="crash-on-sample1")
    assert "cannot compare sample1" in on_sample.error_message
    for _ in range(2):
        on_public = submit_output(alpha, public1="crash-on-public1")
    assert (on_public.status, factories.get_remaining_quota(alpha, on_public)) == ("rejected", 3)
    assert "public1" not in get_page(member, on_public.get_absolute_url())
    assert "cannot compare public1" in get_page(organizer, on_public.get_absolute_url())

    charged = submit_output(alpha, public1="crash-on-public1")
    assert (charged.status, factories.get_remaining_quota(alpha, charged)) == ("rejected", 2)
    assert "cost no upload" not in get_page(member, charged.get_absolute_url())


@pytest.mark.parametrize("missing_part", ["bubblewrap", "module"])
def test_a_broken_installation_fails_the_job_and_rejects_nothing(alpha, monkeypatch, missing_part):
    if missing_part == "bubblewrap":
        monkeypatch.setenv("PATH", "")
    else:
        run_sandboxed = runs.run_sandboxed
        monkeypatch.setattr(runs, "run_sandboxed", lambda _, *rest: run_sandboxed(["python3", "-m", "gone"], *rest))
    submission = submit_output(alpha)
    assert (submission.status, submission.error_message) == ("failed", "")


def test_a_failure_on_final_gold_blocks_the_reveal_until_it_is_waived(competition, alpha, organizer):
    fallback = submit_output(alpha, public1="x")
    submission = submit_output(alpha, final1="crash-on-final1")
    assert (submission.status, submission.entry) == ("scored", "primary")
    assert "cannot compare final1" in get_page(organizer, f"{HOME}organize/")
    assert organizer.post(f"{HOME}organize/preview/").status_code == 200
    assert not releases.reveal_competition(competition, "test", confirmed=True)

    releases.retry_submission(submission, "test")
    assert not releases.publish_if_ready(competition)
    factories.run_jobs()
    assert list(releases.get_unresolved_failures(competition)) == [submission]
    releases.waive_submission(submission, "test")
    competition.refresh_from_db()
    assert [row.submission for row in factories.get_leaderboard(competition, track="emotion").rows] == [fallback.pk]
    assert factories.refetch(submission).status == "failed"


def test_changing_the_program_is_a_correction_which_settles_a_final_failure(competition, alpha, beta, tmp_path):
    submit_output(alpha, final1="crash-on-final1")
    submit_output(beta, public1="stop")
    script = programs.SCRIPT.replace('f"crash-on-{expected}"', '"stop"')
    with pytest.raises(Refused, match="as a correction"):
        programs.load_competition(tmp_path, changes={"scorer/evaluate.py": script})

    files = {"scorer/evaluate.py": b"import added", "scorer/added.py": script.encode()}
    correction = corrections.propose_correction(competition, files, "A bug.", "test")
    factories.run_background_jobs()
    assert "public1" not in correction.get_unreadable_rescorings().get().error_message
    assert corrections.approve_correction(correction, "test")
    factories.reveal_competition(competition)
    assert get_standings(competition) == [(1, "Alpha", 0.5), (2, "Beta", 0)]

    gold = build_output(final1="crash-on-final1")
    correction = corrections.propose_correction(competition, {"gold.txt": gold}, "A typo.", "test")
    factories.run_jobs(["chores"])
    assert corrections.approve_correction(correction, "test")
    assert get_standings(competition)[0] == (1, "Alpha", 1)


def collect_responses(directory, gold):
    """Return what a team sees while its final runs wait and after they end, and the number that failed."""
    mail.outbox.clear()
    responses = []
    with transaction.atomic():
        two_installs.reset_sequences()
        competition, _ = programs.load_competition(directory, changes={"gold.txt": gold.decode()})
        user = create_user("member")
        team = teams.create_team(competition, "Alpha", user)
        EmailAddress.objects.create(user=user, email="member@example.org", verified=True).set_as_primary()
        clients = [create_signed_in_client(user), create_api_client(team), Client()]
        for data in (build_output(final1="crash-on-final1"), build_output(public1="crash-on-public1")):
            responses.append(two_installs.normalize_response(post_submission(clients[1], data, track="emotion")))
        urls = two_installs.list_urls(team.submissions.values_list("id", flat=True), team.invitation)
        urls = [url.replace("/seg", "/emotion") for url in urls[:-1] if not any(map(url.count, ("trees", "next")))]
        for queue_names in (["quick", "chores"], ["slow", "chores"]):
            factories.run_jobs(queue_names)
            job_runner.run_sweep()
            for url in urls:
                responses += [two_installs.normalize_response(client.get(url)) for client in clients]
        responses.append([(email.subject, email.body) for email in mail.outbox])
        failure_count = FinalRun.objects.filter(status="failed").count()
        transaction.set_rollback(True)
    return responses, failure_count


def test_a_program_that_prints_gold_and_fails_on_final_gold_changes_no_response(db, tmp_path, settings):
    settings.SENDS_MAIL = True
    first, first_failure_count = collect_responses(tmp_path, build_output())
    second, second_failure_count = collect_responses(tmp_path, build_output(final1="other1", final2="other2"))
    assert (first_failure_count, second_failure_count) == (1, 0)
    assert "gold is sample1 sample2" in str(first)
    assert "gold is public" not in str(first)
    assert len(first[-1]) == 2
    assert first == second


def test_a_whole_file_track_takes_directories_and_archives(db, tmp_path):
    changes = TWO_GOLD_FILES | {"scorer/metadata.yaml": COUNTING_COMMAND}
    competition, report = programs.load_competition(tmp_path, FILE_TOML, changes)
    assert "errors = 3" in str(report.test_sets[0].notes)
    assert {"ref/a.txt", "scorer/evaluate.py"} <= competition.get_file_keys().keys()
    gold = competition.get_test_sets().get().gold
    stored_config = ConfigFile(FileSource.from_competition(competition))
    competitions.save_competition(stored_config, competition, "test", draft=False, isolate=True)
    assert competition.get_test_sets().get().gold == gold

    team = teams.create_team(competition, "Alpha")
    upload = build_zip({"eng.txt": "1", "eng/b.txt": "2", "c.txt": "3"})
    assert factories.submit_and_score(team, upload, track="emotion", check_only=True).status == "checked"
    submission = factories.submit_and_score(team, upload, track="emotion")
    assert visibility.get_scores(submission).by_subset["public"].metrics["errors"] == 5
    assert visibility.get_scores(submission).public_digits == 4


@pytest.mark.parametrize(
    ("toml", "changes", "message"),
    [
        (programs.TOML, {"scorer/evaluate.py": "import absent"}, "(?s)trial run.*No module named 'absent'"),
        (programs.TOML.replace('"errors"', '"loss"'), {}, "no score 'loss'.*It wrote: 'accuracy', 'errors'"),
        (programs.TOML, {"input.txt": "a\n"}, "has 6 lines, but the input has 1"),
        (programs.TOML.replace('input = "input.txt"', ""), {}, "needs input"),
        (programs.TOML, {"scorer/copy.txt": programs.FILES["gold.txt"]}, "the program holds the gold of emotion/eng"),
        (FILE_TOML.replace("public = 1", "public = 0.5, final = 0.5"), TWO_GOLD_FILES, "a whole file is one item"),
        (
            FILE_TOML + 'files = ["ref/a.txt"]',
            TWO_GOLD_FILES | {"scorer/metadata.yaml": COUNTING_COMMAND},
            "'ref/a.txt' is secret",
        ),
    ],
    ids=["module", "metric", "count", "input", "gold in program", "split", "download"],
)
def test_a_load_rejects_a_mistake(db, tmp_path, toml, changes, message):
    with pytest.raises(Refused, match=message):
        programs.load_competition(tmp_path, toml, changes)


def test_a_load_without_bubblewrap_rejects_only_a_program(db, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Refused, match="install bubblewrap"):
        programs.load_competition(tmp_path)
    assert factories.load_competition(tmp_path).slug == "morpho"


def test_a_load_stores_directories_from_outside_its_own(db, tmp_path):
    programs.write_files(tmp_path, programs.FILES)
    competition, _ = programs.load_competition(tmp_path / "inner", programs.TOML.replace('"scorer"', '"../scorer"'))
    gold = competition.get_test_sets().get().gold
    stored_config = ConfigFile(FileSource.from_competition(competition))
    _, report = competitions.save_competition(stored_config, competition, "test", draft=False, isolate=False)
    assert report.test_sets[0].gold.signature == gold.signature


def test_gold_in_a_zip_based_format_reaches_the_program_whole(db, tmp_path):
    data = build_zip({"a.npy": "1", "b.npy": "2"})
    (tmp_path / "gold.npz").write_bytes(data)
    changes = {"example.txt": "x", "scorer/metadata.yaml": COUNTING_COMMAND}
    competition, _ = programs.load_competition(tmp_path, FILE_TOML.replace('"ref"', '"gold.npz"'), changes)
    prepared_gold = results.get_prepared_gold(competition.get_test_sets().get().gold)
    assert prepared_gold.get_gold_files([0]) == {"gold.npz": data}


def test_overall_standings_rank_wholly_final_files_without_intervals(db, tmp_path, client):
    pattern = '[tracks.overall]\n[tracks.language_pattern]\ngold = "ref/{language}.txt"\nsplit = { final = 1 }\n'
    changes = {"ref/eng.txt": "a\nb\n", "ref/fin.txt": "c\nd\n"}
    competition, _ = programs.load_competition(tmp_path, programs.HEADER + pattern, changes)
    uploads = {"Alpha": {"eng.txt": "a\nb\n"}, "Beta": {"eng.txt": "a\nx\n", "fin.txt": "c\nd\n"}}
    for name, files in uploads.items():
        team = teams.create_team(competition, name)
        factories.submit_and_score(team, build_zip(files), track="emotion", language="")
    factories.reveal_competition(competition)
    factories.run_background_jobs()
    rows = client.get("/api/v1/competitions/morpho/leaderboards/emotion").json()["rows"]
    standings = [(row["rank"], row["team"], row["mean"], row.get("interval")) for row in rows]
    assert standings == [(1, "Beta", 0.75, None), (2, "Alpha", 0.5, None)]
    assert "being computed" not in get_page(client, f"{HOME}boards/emotion/")

    with (tmp_path / "results.zip").open("wb") as file:
        write_archive(competition, file, "test", with_gold=True)
    findings = verify_archive(tmp_path / "results.zip", run_programs=True)
    assert (findings.mismatches, findings.unchecked) == ([], [])
