"""Seven treebanks of CoNLL 2018 as a blind competition, from the real submissions to the overall standings."""

import csv
import io
import re
from collections import defaultdict

import pytest
from click.testing import CliRunner

from competition.cli import main
from competition.services import competitions, teams
from tests.helpers import archives, factories
from tests.helpers.packing import build_zip
from tests.support import get_shared_directory

pytestmark = pytest.mark.lengthy

TREEBANKS = ["af_afribooms", "br_keb", "fr_sequoia", "he_htb", "kk_ktb", "vi_vtb", "zh_gsd"]
API_URL = "/api/v1/competitions/conll/leaderboards/ud"
PAGE_URL = "/competitions/conll/boards/ud/"
TOML = f"""slug = "conll"
title = "CoNLL 2018"
{factories.PHASE}blind = true
[[tracks]]
slug = "ud"
task = "dependencies"
[tracks.overall]
metrics = ["las", "mlas", "blex"]
groups = {{ low-resource = ["br_keb", "kk_ktb"] }}
"""


def run_competition(data_directory, directory):
    toml = TOML
    outputs_by_team = defaultdict(dict)
    for treebank in TREEBANKS:
        toml += f'[tracks.languages.{treebank}]\ngold = "{data_directory / treebank}/gold.conllu.gz"\n'
        toml += f'input = "{data_directory / treebank}/input.txt.gz"\nsplit.final = 1\n'
        for path in (data_directory / treebank / "systems").iterdir():
            outputs_by_team[path.name.removesuffix(".conllu.gz")][treebank] = path.read_bytes()
    (directory / "competition.toml").write_text(toml)
    competition, _ = competitions.load_competition(directory / "competition.toml")
    for name, outputs in outputs_by_team.items():
        team = teams.create_team(competition, name)
        for treebank, output in outputs.items():
            factories.submit_file(team, output, treebank, "ud", system=name)
    factories.run_jobs()
    return competition


def read_expected_standings(data_directory):
    standings = defaultdict(list)
    with (data_directory / "expected-overall.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            standings[row["group"], row["metric"].lower()].append((row["system"], float(row["mean_f1"])))
    return standings


def check_standings(client, query, expected_rows):
    json_rows = client.get(API_URL, query).json()["rows"]
    csv_rows = csv.DictReader(io.StringIO(client.get(API_URL, query | {"format": "csv"}).text))
    latex_rows = archives.parse_latex_rows(client.get(API_URL, query | {"format": "tex"}).text)[1:9]
    page_rows = client.get(PAGE_URL, query).text.split("<tbody>")[1].split("</tr>")[:-1]
    all_rows = zip(expected_rows, json_rows, csv_rows, latex_rows, page_rows, strict=True)
    for rank, ((team, mean), json_row, csv_row, latex_row, page_row) in enumerate(all_rows, start=1):
        assert (json_row["rank"], json_row["team"], json_row["systems"]) == (rank, team, [team])
        assert json_row["mean"] == pytest.approx(mean, abs=5e-7)
        low, high = json_row["interval"]
        best_rank, worst_rank = json_row["rank_range"]
        assert mean - 0.02 < low < mean < high < mean + 0.02
        assert best_rank <= rank <= worst_rank

        expected_cells = {"rank": rank, "team": team, "mean": json_row["mean"], "interval_low": low}
        expected_cells |= {"interval_high": high, "rank_best": best_rank, "rank_worst": worst_rank}
        assert {name: csv_row[name] for name in expected_cells} == {
            name: str(cell) for name, cell in expected_cells.items()
        }
        percentages = [f"{100 * value:.2f}" for value in (json_row["mean"], low, high)]
        assert latex_row[:2] == [str(rank), team]
        assert re.findall(r"\d+\.\d\d", " ".join(latex_row[2:4])) == percentages
        assert f'rank">{rank}<' in page_row
        assert f"<bdi>{team}</bdi>" in page_row
        assert re.findall(r"\d+\.\d\d", page_row)[:3] == percentages


def test_the_real_submissions_arrive_at_the_expected_standings(db, client, tmp_path):
    data_directory = get_shared_directory("dependencies")
    competition = run_competition(data_directory, tmp_path)
    assert client.get(API_URL).json()["rows"] == []
    assert client.get(API_URL, {"subset": "final"}).status_code == 403
    factories.reveal_competition(competition)
    factories.run_background_jobs()

    expected_standings = read_expected_standings(data_directory)
    assert len(expected_standings) == 6
    for (group, metric), expected_rows in expected_standings.items():
        check_standings(client, {"group": group, "metric": metric}, expected_rows)

    files = archives.export_archive(competition)
    assert files["boards/1-ud/release-1/final.json"] == client.get(API_URL).content
    (tmp_path / "archive.zip").write_bytes(build_zip(files))
    result = CliRunner().invoke(main, ["verify", str(tmp_path / "archive.zip")])
    assert result.exit_code == 0, result.output
    assert "48 intervals and 48 rank ranges of overall standings" in result.output
