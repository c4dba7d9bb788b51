import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from competition.cli import main

FILES = {
    "gold/eng.gold.txt": "cats\tcat s\ndogs\tdog s\n",
    "gold/fin.gold.txt": "talot\ttalo t\n",
    "gold/deu.rst.gold.txt": "Hunde\tHund e\n",
    "run/eng/pred.txt": "cat s\ndo gs\n",
    "run/aug_fin.word.txt": "talo t\n",
    "run/notes.log": "",
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(FILES)


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def run_score(*arguments):
    return CliRunner().invoke(main, ["score", "segmentation", *arguments], catch_exceptions=False)


def test_json_has_each_languages_result_and_a_mean_in_which_a_missing_file_counts():
    result = json.loads(run_score("gold", "run", "--json").stdout)
    assert list(result) == ["languages", "mean"]
    assert list(result["languages"]) == ["deu.rst", "eng", "fin"]
    assert result["languages"]["eng"] == json.loads(run_score("gold/eng.gold.txt", "run/eng/pred.txt", "--json").stdout)
    assert result["languages"]["deu.rst"]["counts"] == {"hits": 0, "insertions": 0, "deletions": 1}
    assert "missing" in result["languages"]["deu.rst"]["warnings"][0]
    assert result["mean"]["f_measure"] == (0 + 0.5 + 1) / 3


def test_the_table_has_a_row_for_each_language_and_reports_missing_and_ignored_files():
    result = run_score("gold", "run")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert [row[:2] for row in rows[1:]] == [
        ["deu.rst", "0.00"],
        ["eng", "50.00"],
        ["fin", "100.00"],
        ["Mean", "50.00"],
    ]
    assert rows[1][-1] == "missing"
    assert "deu.rst: The system's file is missing" in result.stderr
    assert "'notes.log'" in result.stderr


def test_inputs_and_options_apply_to_every_language():
    write_files({"lists/eng.txt": "cats\ndogs\nowls\n", "lists/deu.rst.txt": "Hunde\n"})
    assert "no input file for 'fin'" in run_score("gold", "run", "--input", "lists").stderr
    Path("lists/fin.txt.gz").write_bytes(gzip.compress(b"talot\n"))
    assert "eng: The file has 1 of the 3" in run_score("gold", "run", "--input", "lists", "-Omax_missing=0.5").stderr


def test_gold_files_in_the_system_directory_are_not_taken_for_outputs():
    write_files({"gold/eng.pred.txt": FILES["run/eng/pred.txt"]})
    languages = json.loads(run_score("gold", "gold", "--json").stdout)["languages"]
    assert [result["metrics"]["f_measure"] for result in languages.values()] == [0, 0.5, 0]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"run/eng/other.txt": ""}, "gold run", "more than one file for 'eng'"),
        ({"run/eng/pred.txt": "a\0"}, "gold run", "run/eng/pred.txt, line 1: this is not UTF-8"),
        ({"other/a.txt": ""}, "gold other", "names one of gold's languages: 'deu.rst', 'eng', 'fin'"),
        ({"other/README.md": ""}, "other run", "holds no gold file"),
        ({}, "gold run --html out.html", "--html is unavailable"),
    ],
)
def test_a_problem_is_named_and_gives_no_score(files, arguments, message):
    write_files(files)
    result = run_score(*arguments.split())
    assert result.exit_code > 0
    assert result.stdout == ""
    assert message in result.stderr
