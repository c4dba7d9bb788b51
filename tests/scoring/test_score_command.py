import gzip
import json
import os
import pty
import sys
import time

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring import progress
from scoring.cli import terminal
from tests.support import get_shared_directory, run_goldboard

SCORE = ("score", "segmentation", "gold.txt", "system.txt")
CHECK = ("check", "segmentation", "list.txt", "system.txt")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "gold.txt").write_text("boulevard\tboulevard\ncupbearers'\tcup bear er s '\n")
    (tmp_path / "system.txt").write_text("boule vard\ncup bearer s'\n")
    (tmp_path / "list.txt").write_text("3 boulevard\n1 cupbearers'\n")
    (tmp_path / "longer.txt").write_text("boulevard\ncupbearers'\ndogs\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def get_imported_packages(*arguments):
    result = run_goldboard(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "GOLDBOARD_DATA": "data"})
    assert result.returncode == 0, result.stderr
    modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "click" in modules
    return modules


def test_score_prints_a_table_and_a_signature():
    *table, _, footer = (line.split() for line in run_command(*SCORE).stdout.splitlines())
    assert table[:3] == [["F", "57.14"], ["Precision", "66.67"], ["Recall", "50.00"]]
    assert table[4:7] == [["Hits", "2"], ["Insertions", "1"], ["Deletions", "2"]]
    assert footer == ["2", "words,", scoring.prepare("segmentation", "gold.txt").signature]


def test_json_has_fractions_warnings_and_the_options_used():
    result = run_command(*SCORE, "--input", "longer.txt", "-O", "max_missing=0.5", "--json")
    assert json.loads(result.stdout) == {
        "task": "segmentation",
        "signature": f"segmentation:1|max_missing:0.5|gold:{scoring.files.read_source('gold.txt').digest[:12]}",
        "counts": {"hits": 2, "insertions": 1, "deletions": 2},
        "metrics": {"f_measure": 4 / 7, "precision": 2 / 3, "recall": 1 / 2},
        "warnings": ["The file has 1 of the 3 listed words missing or misspelt, counted as unsplit: 'dogs'."],
    }


def test_a_trace_has_each_item_as_text_or_as_data():
    assert run_command(*SCORE, "--trace").stdout.splitlines()[:2] == [
        "1\tDES: boulevard, SUG: boule vard, #hits: 0, #ins: 1, #del: 0",
        "2\tDES: cup bear er s ', SUG: cup bearer s', #hits: 2, #ins: 0, #del: 2",
    ]
    items = json.loads(run_command(*SCORE, "--trace", "--json").stdout)["items"]
    assert [(item["word"], item["deletions"]) for item in items] == [("boulevard", []), ("cupbearers'", [7, 10])]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_can_come_from_standard_input(working_directory, pack):
    piped_result = CliRunner().invoke(
        main, [*SCORE[:3], "-"], input=pack((working_directory / "system.txt").read_bytes())
    )
    assert piped_result.stdout == run_command(*SCORE).stdout
    assert "Only one file" in CliRunner().invoke(main, [*SCORE[:2], "-", "-"], input="").stderr


def test_scores_by_group_are_in_the_table_and_on_request_in_the_json(working_directory):
    (working_directory / "gold.txt").write_text("cats\tcat @@s\t100\nredo\tre @@do\t010\n")
    (working_directory / "system.txt").write_text("cats\tcat @@s\nredo\tredo\n")
    command = ("score", "morphemes", "gold.txt", "system.txt")
    assert any(line.startswith("100") and "100.00" in line for line in run_command(*command).stdout.splitlines())
    [groups] = json.loads(run_command(*command, "--json", "--breakdowns").stdout)["breakdowns"].values()
    assert [group["counts"]["matched"] for _, group in sorted(groups.items())] == [0, 2]


def test_progress_is_shown_on_a_terminal_only(monkeypatch, capsys):
    def report_slow_stage():
        with terminal.show_progress():
            progress.report_stage("Counting [x]", 0.5)
            time.sleep(0.4)

    monkeypatch.setattr(terminal, "PROGRESS_DELAY_SECONDS", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    report_slow_stage()
    assert capsys.readouterr().err == ""
    controller_descriptor, terminal_descriptor = pty.openpty()
    with (
        os.fdopen(terminal_descriptor, "w") as stream,
        os.fdopen(controller_descriptor, "rb", buffering=0) as controller,
    ):
        monkeypatch.setattr(sys, "stderr", stream)
        report_slow_stage()
        output = b""
        while b"\x1b[?25h" not in output:  # The escape sequence that restores the cursor.
            output += controller.read(4096)
    assert b"Counting [x] (50%)" in output


@pytest.mark.parametrize("name", scoring.list_task_names())
def test_tasks_lists_what_each_task_declares(name):
    task = scoring.find_task(name)
    listing = run_command("tasks").stdout
    assert f"{name}: {task.title}" in listing
    assert all(f"    {option}=" in listing for option in task.option_type.model_fields)
    assert all(f"    {metric.name} " in listing for metric in task.metrics(task.option_type()))


def test_check_accepts_a_clean_file():
    result = run_command(*CHECK)
    assert (result.exit_code, result.output) == (0, "system.txt can be scored.\n")


@pytest.mark.parametrize(("limit", "status"), [(0.5, 0), (0.1, 1)])
def test_check_gives_the_same_warnings_and_errors_as_score(limit, status):
    scored = run_command(*SCORE, "--input", "longer.txt", "-O", f"max_missing={limit}")
    checked = run_command("check", "segmentation", "longer.txt", "system.txt", "-O", f"max_missing={limit}")
    assert scored.exit_code == checked.exit_code == status
    assert "'dogs'" in scored.stderr
    assert checked.output.startswith(scored.stderr)


def test_a_rejected_file_gives_one_message_and_no_score(working_directory):
    (working_directory / "system.txt").write_bytes(b"boule vard\ncaf\xe9\n")
    result = run_goldboard(*SCORE, "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "Error: system.txt, line 2: this is not UTF-8 text. Save the file as UTF-8.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("score", "segmenting", "gold.txt", "system.txt"), "there is no task 'segmenting'. The tasks are: "),
        (("score", "segmentation", "gold.txt", "absent.txt"), "absent.txt: cannot be read"),
        (("score", "segmentation", "gold.txt", "."), ".: cannot be read"),
        ((*SCORE, "-O", "colour=red"), "there is no option 'colour'. The options are: max_missing."),
        ((*SCORE, "-O", "max_missing=2"), "option 'max_missing'"),
        ((*SCORE, "-O", "max_missing"), "write KEY=VALUE"),
        ((*SCORE, "-O", "input=list.txt"), "'input' is not an option of a task"),
        ((*CHECK, "-O", "task=x"), "there is no option 'task'"),
    ],
)
def test_a_mistake_in_the_command_is_named(arguments, message):
    result = run_command(*arguments)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "arguments", [SCORE, CHECK, ("tasks",), ("evaluation", "-desired", "gold.txt", "-suggested", "system.txt")]
)
def test_scoring_needs_no_server_and_no_data_directory(arguments, working_directory):
    assert not get_imported_packages(*arguments) & {"django", "celery", "pandas"}
    assert not (working_directory / "data").exists()


@pytest.mark.parametrize("arguments", [(), ("score",), ("check",)])
def test_help_loads_no_numeric_library(arguments):
    assert not get_imported_packages(*arguments, "--help") & {"numpy", "numba", "pandas"}


def test_library_and_command_reproduce_evaluation_perl_on_real_entries():
    data = get_shared_directory("segmentation")
    rows = json.loads((data / "expected.json").read_text())
    complete_rows = [row for row in rows if row["evaluated_words"] == (data / row["gold"]).read_bytes().count(b"\n")]
    assert len(complete_rows) == 24
    for row in complete_rows:
        gold = data / row["gold"]
        system = data / row["submission"]
        # The participants' Czech files contain only the gold words.
        word_list = None if system.parent.name == "participants" else gold.parent / "wordlist.txt.gz"
        report = scoring.prepare("segmentation", gold, input=word_list).score(system)
        formatted_values = {
            metric.name: metric.format_value(report.overall.values[metric.name]) for metric in report.gold.metrics(None)
        }
        command_result = json.loads(run_command("score", "segmentation", gold, system, "--json").stdout)
        assert (
            report.counts
            == command_result["counts"]
            == {name: row[name] for name in ("hits", "insertions", "deletions")}
        )
        assert formatted_values == {name: row[name] for name in ("f_measure", "precision", "recall")}
        assert report.warnings == []
