"""Real treebanks and parsers, against the published counts and evalb's own rows."""

import csv
import json
import re

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from tests.scoring.parsing_samples import get_percentage, join_lines, make_source
from tests.support import get_shared_directory

COUNTS = {"matched": "all_matched", "predicted": "all_test", "gold": "all_gold"}
# The table counts this treebank's ROOT wrapper as a bracket.
GUM_COUNTS = {"matched": 14_719, "predicted": 19_087, "gold": 18_666}


@pytest.fixture
def runs(monkeypatch):
    directory = get_shared_directory("parsing")
    monkeypatch.chdir(directory)
    rows = csv.DictReader((directory / "expected.tsv").read_text().splitlines(), delimiter="\t")
    scored_runs = [row | {"params": row["options"].split()[1]} for row in rows if row["all_f"]]
    assert len(scored_runs) == 14
    return scored_runs


def test_library_and_command_give_the_expected_counts(runs):
    for run in runs:
        expected = GUM_COUNTS if "gum" in run["gold"] else {name: int(run[column]) for name, column in COUNTS.items()}
        assert scoring.prepare("parsing", run["gold"], params=run["params"]).score(run["test"]).counts == expected
        arguments = ["score", "parsing", run["gold"], run["test"], "-O", f"params={run['params']}", "--json"]
        assert json.loads(CliRunner().invoke(main, arguments).stdout)["counts"] == expected


def test_each_sentence_that_evalb_accepts_has_evalbs_counts(runs):
    columns = ["length", "matched", "gold", "predicted", "crossing", "words", "correct_tags"]
    for run in (run for run in runs if "gum" not in run["gold"]):
        report = scoring.prepare("parsing", run["gold"], params=run["params"]).score(run["test"])
        rows = report.items[columns].to_numpy().tolist()
        printed_rows = [
            line.split() for line in (get_shared_directory("parsing") / run["stdout"]).read_text().splitlines()
        ]
        valid_rows = [row for row in printed_rows if len(row) == 12 and row[2] == "0"]
        assert len(valid_rows) > 1000
        assert [rows[int(row[0]) - 1] for row in valid_rows] == [
            [int(row[1]), *map(int, row[5:11])] for row in valid_rows
        ]


def test_the_default_is_collins_parameter_file():
    directory = get_shared_directory("parsing")
    gold = directory / "en-craft/gold.mrg"
    system = directory / "en-craft/pcfg-plain.mrg"
    default_report = scoring.prepare("parsing", gold).score(system)
    explicit_report = scoring.prepare("parsing", gold, params=directory / "prm/COLLINS.prm").score(system)
    assert default_report.items.equals(explicit_report.items)


def test_check_warns_of_a_real_parsers_own_tokenization_as_scoring_does(runs):
    options = {"params": "prm/greynir.prm"}
    system = "is-greynir/greynir.mrg"
    gold = scoring.prepare("parsing", "is-greynir/gold.mrg", **options)
    warnings = scoring.check("parsing", make_source(join_lines(*gold.keys)), system, **options)
    assert warnings == gold.score(system).warnings
    assert "Other words than the input's for 67 sentences" in warnings[0]


def test_a_treebank_stripped_of_punctuation_scores_in_full():
    gold = get_shared_directory("parsing") / "en-craft/gold.mrg"
    stripped = re.sub(r"\((?:[,:.]|``|'') [^\s()]+\)", "", gold.read_text(encoding="utf-8"))
    assert get_percentage(scoring.prepare("parsing", gold).score(make_source(stripped)), "complete_match") == 100


@pytest.mark.parametrize(
    ("name", "sentence_count", "bracket_count"),
    [
        ("en-craft/original-layout.tree", 30, 652),
        ("en-gum/original-layout.ptb", 41, 899),
        ("ja-keyaki/original-layout.psd", 30, 615),
        ("is-greynir/original-layout.gld", 10, 55),
    ],
)
def test_treebanks_are_read_as_published_and_excerpted_as_plain_trees(name, sentence_count, bracket_count):
    gold = scoring.prepare("parsing", get_shared_directory("parsing") / name)
    report = gold.score(make_source(gold.excerpt(range(sentence_count)).gold))
    assert (report.counts, report.warnings) == (dict.fromkeys(COUNTS, bracket_count), [])


def test_keyakis_own_layout_has_the_words_and_brackets_of_its_conversion():
    directory = get_shared_directory("parsing") / "ja-keyaki"
    converted = join_lines(*(directory / "gold.mrg").read_text(encoding="utf-8").splitlines()[:30])
    report = scoring.prepare("parsing", make_source(converted)).score(directory / "original-layout.psd")
    assert (get_percentage(report), report.warnings) == (100, [])
