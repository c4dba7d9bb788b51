"""`goldboard correct`, `reveal`, `load` and `team add`."""

import pytest
from click.testing import CliRunner

from competition.cli import main, reveal
from competition.runtime import startup
from competition.services import corrections, job_runner, reopening, teams
from tests.helpers.factories import TOML, load_competition, refetch, submit_and_score, submit_file


@pytest.fixture(autouse=True)
def use_test_database(competition, monkeypatch):
    monkeypatch.setattr(startup, "open_site", lambda: None)


@pytest.fixture
def new_gold_path(alpha, tmp_path):
    submit_and_score(alpha)
    path = tmp_path / "new.txt"
    path.write_bytes((tmp_path / "gold.txt").read_bytes().replace(b"cat s", b"ca ts"))
    return path


def run_command(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)


def get_gold_version(competition):
    return competition.get_test_sets().first().gold.version


@pytest.mark.parametrize(("reply", "expected_version"), [("y\n", 2), ("n\n", 1), ("", 1)])
def test_correct_shows_a_preview_and_asks(competition, new_gold_path, reply, expected_version):
    result = run_command("correct", "morpho", "./gold.txt", new_gold_path, "--reason", "A typo.", input=reply)
    assert "seg/eng: sample 2 → 2, public 4 → 4, final 4 → 4" in result.output
    assert "Alpha" in result.output
    assert get_gold_version(competition) == expected_version
    assert corrections.get_pending_correction(competition) is None


@pytest.mark.parametrize(
    ("options", "reply", "expected_version"),
    [(["--yes"], "", 1), (["--yes", "--drop-items"], "", 2), ([], "y\n", 1), ([], "y\ny\n", 2)],
)
def test_correct_drops_items_only_with_its_own_confirmation(competition, tmp_path, options, reply, expected_version):
    (tmp_path / "short.txt").write_text("played\n")
    arguments = ["correct", "morpho", "final.txt", tmp_path / "short.txt", "--reason", "Shorter."]
    result = run_command(*arguments, *options, input=reply)
    assert "final 4 → 1, 3 dropped" in result.output
    assert "3 words in no subset" in result.output
    assert get_gold_version(competition) == expected_version
    assert (result.exit_code == 0) == (expected_version == 2)
    assert corrections.get_pending_correction(competition) is None


@pytest.mark.parametrize(("options", "expected_version"), [(["--apply", "--yes"], 2), (["--discard"], 1)])
def test_a_pending_correction_is_applied_or_discarded(competition, new_gold_path, tmp_path, options, expected_version):
    """A command that is killed at its prompt leaves its correction pending."""
    corrections.propose_correction(competition, {"gold.txt": new_gold_path.read_bytes()}, "A typo.", "test")
    for arguments in (
        ["correct", "morpho", "gold.txt", new_gold_path, "--reason", "Again."],
        ["load", tmp_path],
        ["reveal", "morpho"],
    ):
        assert (
            "goldboard correct morpho --apply or goldboard correct morpho --discard" in run_command(*arguments).output
        )
    assert run_command("correct", "morpho", "--apply", input="n\n").exit_code == 1

    assert run_command("correct", "morpho", *options).exit_code == 0
    assert get_gold_version(competition) == expected_version
    assert "has no pending correction" in run_command("correct", "morpho", *options).output


@pytest.mark.parametrize("arguments", [[], ["gold.txt"], ["--apply", "--discard"], ["gold.txt", "new.txt"]])
def test_correct_rejects_incomplete_arguments(arguments):
    assert run_command("correct", "morpho", *arguments).exit_code == 2


@pytest.mark.parametrize(
    ("is_terminal", "closing_year", "options", "reply", "expects_reveal"),
    [
        (True, "2099", [], "n\n", False),
        (True, "2099", [], "y\n", True),
        (True, "2099", ["--yes"], "", True),
        (True, "2021", [], "", True),
        (False, "2099", [], "", True),
    ],
)
def test_reveal_asks_on_a_terminal_while_a_phase_is_open(
    competition, tmp_path, monkeypatch, is_terminal, closing_year, options, reply, expects_reveal
):
    load_competition(tmp_path, TOML.replace("2099", closing_year))
    monkeypatch.setattr(reveal, "is_interactive", lambda: is_terminal)
    run_command("reveal", "morpho", *options, input=reply)
    assert refetch(competition).revealed == expects_reveal


def test_reveal_stops_if_an_organizer_reopens_meanwhile(competition, alpha, monkeypatch):
    submit_file(alpha)
    run_job = job_runner.run_job

    def reopen_and_run_job(job):
        reopening.reopen_competition(competition, None, "test")
        return run_job(job)

    monkeypatch.setattr(job_runner, "run_job", reopen_and_run_job)
    assert "has reopened the competition" in run_command("reveal", "morpho", "--yes").output
    assert not refetch(competition).revealed


def test_team_add_says_when_the_team_exists_and_ends_with_a_token(alpha):
    output = run_command("team", "add", "morpho", "Alpha").output
    assert "exists already" in output
    assert teams.find_token(output.splitlines()[-1]).team == alpha
