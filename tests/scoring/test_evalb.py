"""The `evalb` command."""

import csv
import gzip
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from scoring.parsing.evalb.score_table import COUNT_COLUMNS
from tests.benchmarks.parsing import SUMMARY_METRICS
from tests.scoring.parsing_samples import CATS, DOG, WRONG_DOG, indent_tree, join_lines, score_text
from tests.support import get_shared_directory


def invoke_evalb(*arguments, **options):
    return CliRunner().invoke(main, ["evalb", *map(str, arguments)], catch_exceptions=False, **options)


@pytest.fixture
def run_evalb(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_on_texts(gold, test, *flags):
        (tmp_path / "gold").write_bytes(gold.encode())
        (tmp_path / "test").write_bytes(test.encode())
        return invoke_evalb(*flags, "gold", "test")

    return run_on_texts


def get_summary_value(result, caption="Bracketing FMeasure"):
    return re.search(rf"^{caption} += +(\S+)", result.stdout, re.MULTILINE)[1]


@pytest.fixture
def runs(monkeypatch):
    monkeypatch.chdir(get_shared_directory("parsing"))
    with (get_shared_directory("parsing") / "expected.tsv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def test_rows_are_numbered_as_in_c_past_each_power_of_ten(run_evalb):
    rows = run_evalb(join_lines(DOG) * 10_001, join_lines(DOG) * 10_001).stdout.splitlines()[3:10_004]
    assert [row[:-72] for row in rows] == [f"{number:4d}" for number in range(1, 10_002)]


def test_original_prints_every_reference_output_to_the_byte(runs):
    directory = get_shared_directory("parsing")
    assert {directory / row["stdout"] for row in runs} == set(directory.rglob("*.out"))
    for row in runs:
        result = invoke_evalb("--original", *row["options"].split(), row["gold"], row["test"])
        assert result.stdout_bytes == (directory / row["stdout"]).read_bytes(), row["stdout"]
        assert result.exit_code == int(row["exit"])


def test_default_prints_the_servers_counts_and_metrics(runs):
    for row in runs[1::2]:
        report = scoring.prepare("parsing", row["gold"], params=row["options"].split()[1]).score(row["test"])
        result = invoke_evalb(*row["options"].split(), row["gold"], row["test"])
        _, rows, summary = result.stdout.split("=" * 76 + "\n")
        assert [[int(cell) for cell in line.split()[5:11]] for line in rows.splitlines()] == (
            report.items[list(COUNT_COLUMNS)].to_numpy().tolist()
        )
        assert re.findall(r"= +(\d+\.\d\d)$", summary, re.MULTILINE) == [
            f"{report.metrics[prefix + name] * (1 if name == 'average_crossing' else 100):.2f}"
            for prefix in ("", "short_")
            for name in SUMMARY_METRICS
        ]


def test_a_clean_file_prints_the_same_under_both_rules_with_no_message(run_evalb):
    files = (join_lines(DOG, DOG, CATS), join_lines(DOG, WRONG_DOG, CATS))
    goldboard_result = run_evalb(*files, "--compare-rules")
    original_result = run_evalb(*files, "--compare-rules", "--original", "-pcollins")
    assert goldboard_result.stdout == original_result.stdout
    assert (
        goldboard_result.stdout.splitlines()[4]
        == "   2    4    0    0.00   0.00     0      3    2      1      3     3   100.00"
    )
    assert goldboard_result.stderr == original_result.stderr == ""


@pytest.mark.parametrize(
    ("test", "goldboard_f", "original_f", "reason"),
    [
        (join_lines("", DOG), "66.67", "100.00", "1 sentence with no parse"),
        (join_lines(WRONG_DOG.replace("dog", "Dog"), DOG), "66.67", "100.00", "1 sentence whose kept words"),
        (join_lines(WRONG_DOG.replace("(. .)", "(NN .)"), DOG), "54.55", "100.00", "1 sentence whose kept words"),
        (join_lines(DOG, DOG).replace("TOP", "ROOT"), "100.00", "85.71", "outer wrapper"),
    ],
)
def test_one_line_gives_both_scores_and_the_reason_in_either_mode(run_evalb, test, goldboard_f, original_f, reason):
    results = [
        run_evalb(join_lines(DOG, DOG), test, "--compare-rules", "-p", "collins", *flags)
        for flags in ([], ["--original"])
    ]
    assert [get_summary_value(result) for result in results] == [goldboard_f, original_f]
    for result in results:
        [line] = [line for line in result.stderr.splitlines() if "--original" in line]
        assert f"F {goldboard_f}, evalb's (--original) F {original_f}" in line
        assert reason in line
    assert "--original" not in run_evalb(join_lines(DOG, DOG), test).stderr


def test_a_short_file_is_rejected_unless_the_original_is_asked_for(run_evalb):
    goldboard_result = run_evalb(join_lines(DOG, DOG, DOG), join_lines(DOG))
    original_result = run_evalb(join_lines(DOG, DOG, DOG), join_lines(DOG), "--original", "--compare-rules")
    assert (goldboard_result.exit_code, goldboard_result.stdout) == (1, "")
    assert (original_result.exit_code, get_summary_value(original_result)) == (0, "100.00")
    assert "has 1 sentence" in goldboard_result.stderr
    assert "has 1 sentence" in original_result.stderr


def test_only_the_original_gives_up_and_flags_apply_from_left_to_right(run_evalb):
    files = join_lines(*[DOG] * 13), join_lines(*[DOG.replace("(. .)", "(NN .)")] * 12, DOG)
    assert run_evalb(*files, "--original", "-e99", "-p", "collins").exit_code == 1
    assert run_evalb(*files, "--original", "-p", "collins", "-e11").exit_code == 0
    goldboard_result = run_evalb(*files, "-c", "3", "--compare-rules")
    assert (goldboard_result.exit_code, get_summary_value(goldboard_result)) == (0, "100.00")
    assert "gives up on line 12" in goldboard_result.stderr
    assert "-- len<=3 --\nNumber of sentence        =      0" in goldboard_result.stdout


@pytest.mark.parametrize("mode", [[], ["--original"]])
def test_past_the_limit_of_errors_the_second_score_is_the_one_that_a_higher_limit_gives(run_evalb, mode):
    files = join_lines(*[DOG] * 16), join_lines(*[DOG.replace("(. .)", "(NN .)")] * 14, DOG, WRONG_DOG)
    comparison = run_evalb(*files, "-pcollins", "--compare-rules", *mode).stderr.splitlines()[-1]
    assert comparison.endswith("evalb gives up on line 12, unless its last flag is -e 13 or more.")
    assert run_evalb(*files, "--original", "-pcollins", "-e12").exit_code == 1
    assert (
        f"(--original) F {get_summary_value(run_evalb(*files, '--original', '-pcollins', '-e13'))}: evalb leaves out 14"
        in comparison
    )


@pytest.mark.parametrize("size", [1, 20])
@pytest.mark.parametrize(
    "sides", [(DOG, indent_tree(DOG)), (indent_tree(DOG), DOG), (indent_tree(DOG), indent_tree(DOG))]
)
def test_indented_trees_are_named_as_the_reason_whatever_the_limit(run_evalb, sides, size):
    comparison = run_evalb(*(join_lines(*[tree] * size) for tree in sides), "--compare-rules").stderr
    assert "evalb needs one tree per line" in comparison
    assert "-e" not in comparison


def test_a_line_that_evalb_cannot_read_leaves_no_second_score_under_any_limit(run_evalb):
    comparison = run_evalb(
        join_lines(*[DOG] * 16), join_lines(*[DOG.replace("(. .)", "(NN .)")] * 14, DOG, f"{DOG} x"), "--compare-rules"
    ).stderr
    assert comparison.endswith("no score: evalb gives up on line 16, which it cannot read.\n")


@pytest.mark.parametrize(("flags", "brackets"), [([], "4"), (["-pcollins"], "4"), (["-pcharniak"], "3")])
def test_only_charniak_deletes_s1(run_evalb, flags, brackets):
    tree = join_lines(DOG.replace("TOP", "S1"))
    assert run_evalb(tree, tree, "--original", *flags).stdout.splitlines()[3].split()[6] == brackets


def test_with_no_parameters_only_the_original_keeps_punctuation(run_evalb):
    words = [run_evalb(DOG, DOG, *flags).stdout.splitlines()[3].split()[9] for flags in ([], ["--original"])]
    assert words == ["3", "4"]


def test_no_match_is_nan_only_in_the_original(run_evalb):
    assert [get_summary_value(run_evalb(DOG, WRONG_DOG, "-pcollins", *flags)) for flags in ([], ["--original"])] == [
        "0.00",
        "-nan",
    ]


@pytest.mark.parametrize(
    "test_text",
    ["\ufeff" + join_lines(DOG, CATS), join_lines(indent_tree(DOG), indent_tree(CATS)), f"{DOG}\r\n{CATS}\r\n\r\n"],
)
def test_files_as_users_save_them_print_like_clean_ones(run_evalb, test_text):
    assert (
        run_evalb(join_lines(DOG, CATS), test_text).stdout
        == run_evalb(join_lines(DOG, CATS), join_lines(DOG, CATS)).stdout
    )


def test_the_original_has_no_size_limits(run_evalb):
    tree = "(X " * 12_000 + "(NN long) " * 12_000 + f"(NN {'a' * 20_000})" + ")" * 12_000
    assert run_evalb(tree, tree, "--original").stdout.splitlines()[3].split()[5:10] == ["12000"] * 3 + ["0", "12001"]


@pytest.mark.parametrize("flags", [["-d"], ["-d", "-pcollins", "--original"]])
def test_the_trace_follows_its_row(run_evalb, flags):
    output = run_evalb(DOG, "(TOP (S (DT the) (VP (VB dog) (VBZ barks)) (. .)))", *flags).stdout
    assert output.splitlines()[5:10] == [
        "  matched   S       1-3      the dog barks",
        "  missed    NP      1-2      the dog",
        "  crossing  VP      2-3      dog barks",
        "  missed    VP      3-3      barks",
        "  tag       VB      2        dog (gold has NN)",
    ]


def test_the_task_describes_a_sentence_as_the_trace_does(run_evalb):
    report = score_text(join_lines(DOG, CATS), join_lines("", CATS))
    description = report.gold.describe(report.tally.evidence(0))
    assert description.startswith("the dog barks .\n  no usable parse\n  missed ")
    assert description in run_evalb(join_lines(DOG, CATS), join_lines("", CATS), "-d").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-x"], "-x"),
        (["-e", "many"], "needs an integer"),
        (["third"], "two files"),
        (["-pCOLLINS.prm"], "COLLINS.prm. Check the path, or give collins or charniak"),
    ],
)
def test_bad_arguments_are_named(run_evalb, flags, message):
    result = run_evalb(DOG, DOG, *flags)
    assert result.exit_code
    assert message in result.stderr


def test_reads_gzip_from_standard_input_without_django(tmp_path):
    (tmp_path / "gold").write_text(DOG)
    command = [sys.executable, "-X", "importtime", "-m", "competition", "evalb", tmp_path / "gold", "-"]
    result = subprocess.run(command, input=gzip.compress(DOG.encode()), capture_output=True, check=True)
    assert b"FMeasure       = 100.00" in result.stdout
    assert b"django" not in result.stderr
