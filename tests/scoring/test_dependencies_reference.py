"""Real submissions to CoNLL 2018, against the official scorer's counts and printed reports."""

import csv
import json
from collections import defaultdict

import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from tests.support import get_shared_directory

TREEBANKS = ["af_afribooms", "br_keb", "en_pud", "fr_sequoia", "he_htb", "kk_ktb", "vi_vtb", "zh_gsd"]


def read_expected_counts(treebank):
    """Return the official counts of each system's file for `treebank`."""
    expected = defaultdict(dict)
    with (get_shared_directory("dependencies") / "expected.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["treebank"] == treebank:
                name = row["metric"].lower()
                expected[row["system"]] |= {
                    f"{name}_{kind}": int(row[kind]) for kind in ("correct", "gold", "predicted")
                }
    assert expected
    return expected


@pytest.mark.parametrize("treebank", TREEBANKS)
def test_the_library_and_the_command_give_the_official_counts(treebank):
    directory = get_shared_directory("dependencies") / treebank
    gold_path = directory / "gold.conllu.gz"
    gold = scoring.prepare("dependencies", gold_path, input=directory / "input.txt.gz")
    for system, expected in read_expected_counts(treebank).items():
        system_path = directory / "systems" / f"{system}.conllu.gz"
        counts = gold.score(system_path).counts
        assert {name: counts[name] for name in expected} == expected
        result = CliRunner().invoke(main, ["score", "dependencies", str(gold_path), str(system_path), "--json"])
        assert json.loads(result.stdout)["counts"] == counts


@pytest.mark.parametrize("system", ["copied-basic", "repeated-edges"])
@pytest.mark.parametrize(("layout", "flags"), [("default", []), ("verbose", ["-v"]), ("counts", ["-c", "-v"])])
def test_ud_eval_prints_the_official_reports_and_ignores_repeated_edges(system, layout, flags):
    directory = get_shared_directory("dependencies") / "en_pud"
    paths = [str(directory / "gold.conllu.gz"), str(directory / "systems" / f"{system}.conllu.gz")]
    result = CliRunner().invoke(main, ["ud-eval", *flags, *paths])
    assert result.stdout == (directory / f"copied-basic.{layout}.out").read_text()


@pytest.mark.parametrize("treebank", ["en_pud", "he_htb", "zh_gsd"])
def test_the_implied_input_is_the_official_text_in_one_paragraph(treebank):
    directory = get_shared_directory("dependencies") / treebank
    gold = scoring.prepare("dependencies", directory / "gold.conllu.gz")
    implied_text = gold.excerpt(range(len(gold.keys))).input
    official_text = scoring.files.read_source(directory / "input.txt.gz").decode()
    if treebank == "zh_gsd":  # The official input breaks its lines inside words.
        assert implied_text.replace("\n", " ").strip() == "".join(gold.keys)
    else:
        assert implied_text.split() == official_text.split()
    assert "\n\n" not in implied_text
