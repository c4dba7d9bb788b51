import json
import re

import pytest
from click.testing import CliRunner

from competition.cli import main
from tests.support import get_shared_directory

GOLD = "boulevard\tboulevard\ncupbearers'\tcup bear er s '\ndogs\tdog s\n"


def run_evaluation(gold, system, *flags):
    return CliRunner().invoke(main, ["evaluation", "-desired", str(gold), "-suggested", str(system), *flags])


@pytest.fixture
def evaluate_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gold").write_text(GOLD)
    (tmp_path / "list").write_text("boulevard\ncupbearers'\ncats\n")

    def evaluate_text(system, *flags):
        (tmp_path / "system").write_bytes(system if isinstance(system, bytes) else system.encode())
        return run_evaluation("gold", "system", *flags)

    return evaluate_text


def parse_percentages(result):
    return re.findall(r"([\d.]+)%$", result.stdout, re.MULTILINE)


def test_the_report_has_the_originals_layout_and_covers_the_words_in_both_files(evaluate_text):
    result = evaluate_text("cup bearer s'\ncat s\nboule vard\n", "-trace")
    lines = result.stdout.splitlines()
    assert re.fullmatch(r"goldboard evaluation, \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}", lines.pop(2))
    assert lines == [
        "DES: cup bear er s ', SUG: cup bearer s', #hits: 2, #ins: 0, #del: 2",
        "DES: boulevard, SUG: boule vard, #hits: 0, #ins: 1, #del: 0",
        'Evaluation of segmentation in file "system" against',
        'gold standard segmentation in file "gold":',
        "Number of words in gold standard: 3 (type count)",
        "Number of words in data set: 3 (type count)",
        "Number of words evaluated: 2 (66.67% of all words in data set)",
        "Morpheme boundary detections statistics:",
        "F-measure:  57.14%",
        "Precision:  66.67%",
        "Recall:     50.00%",
    ]
    assert "Skipped 1 gold word that the file lacks; counted as unsplit, F would be 50.00" in result.stderr


def test_repeats_and_the_way_a_file_is_saved_change_nothing(evaluate_text):
    clean = evaluate_text("dog s\nboule vard\n")
    reformatted = evaluate_text("\ufeff dog  s\r\ndog s\r\ndog s\r\nboule vard\r\n\r\n")
    assert reformatted.stdout.splitlines()[1:] == clean.stdout.splitlines()[1:]
    assert parse_percentages(clean) == ["66.67", "50.00", "100.00"]


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("", "is empty"),
        ("\n", "is empty"),
        ("3 dog s\n1 boulevard\n", "counts are left in"),
        ("dogs\tdog s\nboulevard\tboulevard\n", "TAB"),
        ("dog @@s\nboulevard\n", "'@@'"),
        ("dog s\n".encode("utf-16"), "UTF-8"),
        ("cat s\n", "another word list"),
        ("dog s\ndo gs\n", "conflicts"),
    ],
)
def test_a_file_that_the_original_would_overrate_is_rejected_with_the_cause(evaluate_text, system, cause):
    result = evaluate_text(system)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


def test_with_a_word_list_it_scores_as_the_server_does(evaluate_text):
    assert parse_percentages(evaluate_text("cup bearer s'\ncats\nboule vard\ndog s", "--input", "list"))[0] == "57.14"
    assert "missing or misspelt" in evaluate_text("cup bearer s'\ncats\n", "--input", "list").stderr


def test_every_figure_of_the_original_is_reproduced():
    directory = get_shared_directory("segmentation")
    for row in json.loads((directory / "expected.json").read_text()):
        result = run_evaluation(directory / row["gold"], directory / row["submission"])
        assert parse_percentages(result) == [row["f_measure"], row["precision"], row["recall"]], row
        assert f"Number of words evaluated: {row['evaluated_words']} " in result.stdout


def test_two_spellings_of_an_accent_are_one_word_of_the_data_set(evaluate_text):
    assert "words in data set: 2 " in evaluate_text("dog s\ncaf\u00e9\ncafe \u0301\n").stdout
