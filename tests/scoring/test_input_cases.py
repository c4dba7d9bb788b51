"""Ordinary files from public bug reports and real corpora, each run through the command.

A case's `case.json` gives the arguments, and the right counts, the cause that a message must name, or both.
"""

import json
import re
import shutil

import pytest
from click.testing import CliRunner

from competition.cli import main
from tests.helpers.site_process import Site
from tests.support import get_shared_directory, run_goldboard

# For each case, what its message must match. None where it must be scored rightly.
MESSAGE_PATTERNS = {
    "blank-token-a": None,
    "bmes-a": None,
    "compound-tag-a": r"I-ORG\|B-LOC.*several tags",
    "id-delimiter-a": r"'\|' separates",
    "id-with-space-a": None,
    "ignore-case-a": None,
    "input-comment-a": None,
    "label-convention-b": r"parent annotation",
    "label-convention-c": r"lower case and gold in upper case.*ignore_case",
    "label-convention-d": r"##",
    "label-convention-e": r"' PER'.*space",
    "morpheme-marks-a": r"'@@' stands before the space",
    "morpheme-marks-c": r"'\+' stands between",
    "offset-convention-a": r"exclusive",
    "offset-convention-c": r"UTF-16",
    "parser-scores-a": r"n-best",
    "sphinx-hypotheses": None,
    "stanford-failed-parse": None,
    "stanford-xml-nodes": r"XML",
    "tags-only": r"no tokens",
    "third-column-a": r"has 3 columns",
    "transcript-markup-a": r"'<s>'.*as text",
    "treebank-markup-a": r"SGML",
    "type-with-space-a": r"Work of Art",
    "unclear-category-suffix": r"categories such as /STM",
    "unclear-ctm": r"This is CTM",
    "unclear-raw-parenthesis": r"-LRB-",
    "wrong-column-a": r"tag_column",
    "wrong-column-c": r"[Cc]olumn 3 also holds morphemes",
}
CASES_WITH_OWN_TEST = {"unclear-tar", "unclear-toml-nbsp", "windows-zip"}
MUST_BE_REJECTED = {"third-column-a", "parser-scores-a", "stanford-xml-nodes"}


@pytest.fixture
def enter_case(monkeypatch):
    """Return a function that changes to a case's directory and returns its `case.json`."""

    def enter_directory(name):
        directory = get_shared_directory("input-cases") / name
        monkeypatch.chdir(directory)
        return json.loads((directory / "case.json").read_text())

    return enter_directory


def run_command(arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_every_case_is_listed():
    names = {path.parent.name for path in get_shared_directory("input-cases").glob("*/case.json")}
    assert names == MESSAGE_PATTERNS.keys() | CASES_WITH_OWN_TEST


@pytest.mark.parametrize("name", MESSAGE_PATTERNS)
def test_a_case_is_scored_rightly_or_its_cause_is_named(name, enter_case):
    case = enter_case(name)
    result = run_command(case["args"])
    message = result.stderr
    if result.exit_code == 0:
        report = json.loads(result.stdout)
        values = report["counts"] | report["metrics"]
        if "expected" in case and case["expected"].items() <= values.items():
            return
        assert name not in MUST_BE_REJECTED
        message = " ".join(report["warnings"])
    assert MESSAGE_PATTERNS[name], result.output
    assert re.search(MESSAGE_PATTERNS[name], " ".join(message.split())), result.output


def test_a_tar_archive_is_scored_like_the_file_in_it(enter_case):
    result = run_command([*enter_case("unclear-tar")["args"], "--json"])
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["counts"]["matched"] == 3


def test_a_no_break_space_in_toml_is_named(enter_case, tmp_path, monkeypatch):
    monkeypatch.setenv("GOLDBOARD_DATA", str(tmp_path))
    result = run_goldboard(*enter_case("unclear-toml-nbsp")["args"])
    assert result.returncode == 1
    assert re.search(r"line 1\b.*U\+00A0", result.stderr, re.DOTALL), result.stderr


def test_a_zip_with_backslashes_is_checked_for_each_language(enter_case, tmp_path):
    case = enter_case("windows-zip")
    with Site(tmp_path / "site") as site:
        shutil.copytree(".", tmp_path / "site", dirs_exist_ok=True)
        site.run("load", "competition")
        site.environment["GOLDBOARD_TOKEN"] = site.add_team("Alpha", "winzip")["Authorization"].split()[1]
        site.start()
        output = site.run(*case["args"], "--url", site.url)
    for part, status in case["expected"].items():
        assert f"{part}: {status}" in output
