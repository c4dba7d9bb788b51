"""After an upgrade, a stricter reader may reject stored files, and a task's version may be higher."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

import scoring
from competition.models import Gold
from competition.services import competitions, corrections, releases
from tests.helpers import factories
from tests.helpers.factories import TOML, get_leaderboard, get_standings, refetch, run_background_jobs, submit_and_score
from tests.helpers.forms import submit_form
from tests.helpers.organizing import (
    CONSOLE,
    CORRECTION_PAGE,
    edit_file,
    run_without_isolation,  # noqa: F401
)


@pytest.fixture
def task(alpha):
    """The class of the competition's task, with one submission scored before the upgrade."""
    submit_and_score(alpha)
    for gold in Gold.objects.all():
        Gold.objects.filter(pk=gold.pk).update(salt=gold.salt[::-1])  # As after a restart, no prepared gold is cached.
    return scoring.find_task("segmentation")


@pytest.fixture
def raised_version(task, monkeypatch):
    monkeypatch.setattr(task, "version", task.version + 1)
    return task.version


@pytest.fixture
def stricter_reader(task, monkeypatch):
    read_gold = task.__init__

    def read_gold_strictly(self, gold, *args):
        if b"play ed" in gold.data:
            raise gold.refuse("'play ed' is no longer valid.", 7)
        read_gold(self, gold, *args)

    monkeypatch.setattr(task, "__init__", read_gold_strictly)


def submit_until_failed(team):
    submission = factories.submit_file(team)
    factories.run_jobs()
    assert refetch(submission).status == "failed"
    return refetch(submission)


def test_a_raised_version_does_not_block_an_unrelated_edit(competition, raised_version, tmp_path):
    signature = get_leaderboard(competition).signature
    config_path = factories.write_competition(tmp_path, TOML.replace("2099", "2098"))
    _, report = competitions.load_competition(config_path)
    assert competition.phases.get().closes.year == 2098
    assert get_leaderboard(competition).signature == signature
    assert "goldboard correct morpho --rescore" in report.warnings[-1]
    # Finnish has no submissions, so the load brings it up to date.
    assert get_leaderboard(competition, language="fin").signature == f"segmentation:{raised_version}|gold:v2"


def test_nothing_is_scored_under_an_outdated_signature(competition, raised_version, beta, organizer):
    failed = submit_until_failed(beta)
    assert get_standings(competition) == [(1, "Alpha")]
    assert f"to segmentation:{raised_version}|" in organizer.get(CONSOLE).text

    submit_form(organizer, CONSOLE, "rescore")
    run_background_jobs()
    submit_form(organizer, CORRECTION_PAGE, "apply")
    releases.retry_submission(failed, "test")
    factories.run_jobs()

    assert get_standings(competition) == [(1, "Alpha"), (1, "Beta")]
    assert get_leaderboard(competition).signature == f"segmentation:{raised_version}|gold:v2"
    assert not organizer.get(CONSOLE).context["test_sets_with_errors"]


def test_the_console_names_rejected_gold_before_any_upload(competition, stricter_reader, organizer):
    Gold.objects.update(validated_with="")  # As the migration leaves it.
    assert "gold.txt, line 7: " in organizer.get(CONSOLE).text
    assert get_standings(competition) == [(1, "Alpha")]
    assert edit_file(organizer, TOML.replace("2099", "2098")).status_code == 302


def test_only_organizers_learn_why_gold_is_rejected(competition, stricter_reader, beta, outsider, organizer):
    failed = submit_until_failed(beta)
    assert "play ed" not in failed.error_message + outsider.get(failed.get_absolute_url()).text
    assert factories.get_remaining_quota(beta, failed) == 3
    assert "gold.txt, line 7: " in organizer.get(CONSOLE).text


def test_rejected_gold_is_corrected_one_file_at_a_time(competition, alpha, tmp_path, organizer, request):
    gold_text = (tmp_path / "gold.txt").read_text()
    english_toml, _, finnish_toml = TOML.rpartition('"gold.txt"')
    factories.load_competition(tmp_path, f'{english_toml}"finnish.txt"{finnish_toml}', finnish=gold_text)
    request.getfixturevalue("stricter_reader")
    Gold.objects.update(validated_with="")

    new_gold = SimpleUploadedFile("gold.txt", gold_text.replace("play ed", "pla yed").encode())
    organizer.post(CORRECTION_PAGE, {"path": "gold.txt", "reason": "A typo.", "file": new_gold})
    run_background_jobs()
    submit_form(organizer, CORRECTION_PAGE, "apply")

    assert submit_and_score(alpha).status == "scored"
    [test_set] = organizer.get(CONSOLE).context["test_sets_with_errors"]
    assert "finnish.txt, line 7: " in test_set.gold.validation_error


def test_an_upload_that_is_no_longer_accepted_does_not_block_a_correction(
    competition, alpha, task, tmp_path, organizer, monkeypatch
):
    def reject_upload(self, system):
        raise system.refuse("is in an obsolete format.")

    monkeypatch.setattr(task, "tally", reject_upload)
    monkeypatch.setattr(task, "precompile", classmethod(lambda cls: None))
    new_gold = (tmp_path / "gold.txt").read_bytes().replace(b"cat s", b"ca ts")
    corrections.propose_correction(competition, {"gold.txt": new_gold}, "A typo.", "test")
    run_background_jobs()
    assert "scores as empty: run.txt: is in an obsolete format." in organizer.get(CORRECTION_PAGE).text

    submit_form(organizer, CORRECTION_PAGE, "apply")
    [row] = get_leaderboard(competition).rows
    assert row.totals.values["recall"] == 0
    assert "obsolete format" in alpha.submissions.get().warnings[0]
