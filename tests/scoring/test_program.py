"""The task `program`, offline."""

import gzip
import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner

import scoring
from scoring import Refused, Source
from scoring.cli.score import score
from scoring.packing import read_packed_source
from tests.helpers import programs
from tests.helpers.packing import build_zip
from tests.helpers.programs import build_output, build_writer_command, write_files

LISTING_COMMAND = "cd $input; grep -r '' . | sort; echo 'score: 1' > $output/scores.txt"


@pytest.fixture(autouse=True)
def _enter_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, programs.FILES))


def prepare_gold(gold="gold.txt", **options):
    return scoring.prepare("program", gold, **{"program": "scorer", "metrics": "accuracy,errors"} | options)


def list_run_inputs(gold, system, rows=None, **options):
    """Return each line of each file that the program can read from $input."""
    report = prepare_gold(gold, command=LISTING_COMMAND, metrics="score", **options).score(system)
    return report.run_program(None if rows is None else np.array(rows)).log.splitlines()


def test_the_command_prints_the_declared_scores(tmp_path):
    (tmp_path / "run.txt").write_bytes(build_output(final1="x", final2="x", public1="x"))
    arguments = ["program", "gold.txt", "run.txt", "-O", "program=scorer", "-O", "metrics=accuracy,errors"]
    result = json.loads(CliRunner().invoke(score, [*arguments, "--json"]).stdout)
    assert result["metrics"] == {"accuracy": 0.5, "errors": 3}
    assert f"program:{read_packed_source('scorer', '').digest[:12]}" in result["signature"]
    assert "50.00" in CliRunner().invoke(score, arguments).stdout
    assert "no intervals, tests or error views" in CliRunner().invoke(score, [*arguments, "--trace"]).output


def test_two_directories_are_one_gold_and_one_submission(tmp_path):
    write_files(tmp_path, {"ref/a.txt": "x\ny\n", "res/b.txt": "x\nz\n"})
    arguments = ["program", "ref", "res", "-O", "program=scorer", "-O", "metrics=accuracy", "--json"]
    assert json.loads(CliRunner().invoke(score, arguments).stdout)["metrics"] == {"accuracy": 0.5}


def test_a_run_gets_only_the_selected_lines_and_the_header():
    options = {"items": "lines", "header": True, "gold_filename": "g", "system_filename": "s"}
    system = b"\xef\xbb\xbfanswer\r\nA\r\n\r\nC\r\n\r\n"
    lines = list_run_inputs(b"label\na\nb\nc\n", system, [False, True, True], **options)
    assert lines == ["./ref/g:b", "./ref/g:c", "./ref/g:label", "./res/s:", "./res/s:C", "./res/s:answer"]


def test_a_run_gets_only_the_selected_blocks():
    lines = list_run_inputs(b"a\nb\n\n\nc\nd\n", b"\nA\n \nC\n", [False, True], items="blocks")
    assert lines == ["./ref/gold:", "./ref/gold:c", "./ref/gold:d", "./res/system:", "./res/system:C"]


def test_whole_files_keep_their_names(tmp_path):
    write_files(tmp_path, {"ref/a.txt": "1", "ref/sub/b.txt": "2", "ref/.DS_Store": "3"})
    upload = Source("run.zip", build_zip({"x.txt": "4", "y/z.txt": "5", "__MACOSX/x": "6"}))
    assert list_run_inputs("ref", upload) == ["./ref/a.txt:1", "./ref/sub/b.txt:2", "./res/x.txt:4", "./res/y/z.txt:5"]
    assert list_run_inputs("ref/a.txt", Source("p.tsv.gz", gzip.compress(b"7"))) == ["./ref/a.txt:1", "./res/p.tsv:7"]


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (b"a\n", "has 1 line, but the input has 6"),
        (b"", "has 0 lines"),
        (b"\xe4\n" * 6, "not UTF-8"),
        (build_zip({"a": "1", "b": "2"}), "exactly one text file"),
        (build_zip({"../a": "1"}), "not a plain relative path"),
        (build_zip({"/a": "1"}), "not a plain relative path"),
        (build_zip({"a": "1", "a/b": "2"}), "both a file and a directory"),
        (build_zip({}), "holds no files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_check_and_score_reject_an_invalid_file_alike(system, message):
    with pytest.raises(Refused, match=message) as check_error:
        scoring.check("program", "input.txt", system, items="lines")
    with pytest.raises(Refused) as score_error:
        prepare_gold(input="input.txt", items="lines").score(system)
    assert str(score_error.value) == str(check_error.value)


@pytest.mark.parametrize(
    ("filename", "content", "expected"),
    [
        ("scores.txt", "other: x\nscore:0.1\n", Fraction(1, 10)),
        ("scores.txt", "'score': -1e-3\r\n", Fraction(-1, 1000)),
        ("scores.json", '{"score": "2", "other": null}', 2),
        ("scores.json", '{"score": NaN}', "not a finite number"),
        ("scores.json", '{"score": 1e999}', "not a finite number"),
        ("scores.json", '{"score": true}', "not a finite number"),
        ("scores.json", '{"score": [1]}', "not a finite number"),
        ("scores.json", '{"f1": 1}', "no score 'score', which the option metrics declares. It wrote: 'f1'"),
        ("scores.json", "[1]", "not a JSON object"),
        ("other.txt", "score: 1", "neither scores.json nor scores.txt"),
    ],
)
def test_scores_are_the_declared_finite_numbers(filename, content, expected):
    report = prepare_gold(command=build_writer_command(filename, content), metrics="score").score(b"x")
    if isinstance(expected, str):
        with pytest.raises(Refused, match=expected):
            report.totals()
    else:
        assert report.totals().values == {"score": expected}


def test_the_signature_depends_on_the_content_of_the_program_and_on_the_options(tmp_path):
    signature = prepare_gold().signature
    archive = build_zip({"metadata.yaml": programs.METADATA, "evaluate.py": programs.SCRIPT})
    assert prepare_gold(program=archive, example=b"x").signature == signature
    assert prepare_gold(command="true").signature != signature
    write_files(tmp_path, {"scorer/evaluate.py": programs.SCRIPT + "\n"})
    assert prepare_gold().signature != signature


def test_a_single_script_needs_no_command_and_its_report_can_be_pickled():
    report = prepare_gold(program="scorer/evaluate.py").score(build_output())
    assert pickle.loads(pickle.dumps(report)).metrics == {"accuracy": 1, "errors": 0}


def test_a_missing_file_has_the_worst_known_score():
    gold = prepare_gold(metrics=["accuracy", {"name": "errors", "higher_is_better": False}])
    assert gold.score_missing().metrics == {"accuracy": 0, "errors": None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"program": None}, "needs the option program"),
        ({"program": b"x"}, "no metadata.yaml"),
        ({"program": build_zip({"metadata": "- 1"})}, "not YAML with a key command"),
        ({"metrics": "a,a"}, "declares a metric twice"),
        ({"gold_filename": "../x"}, "relative path"),
        ({"header": True}, "only if items is lines or blocks"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(Refused, match=message):
        prepare_gold(**options)


def test_a_comparison_is_rejected():
    with pytest.raises(Refused, match="no intervals"):
        scoring.compare("program", "gold.txt", b"a", b"b", program="scorer")
