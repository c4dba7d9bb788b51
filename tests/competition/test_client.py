"""The Python client and `goldboard submit`, against a live server."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from competition.cli.submit import submit
from competition.client import Client
from scoring import Refused
from tests.helpers import factories
from tests.helpers.site_process import Site


@pytest.fixture(scope="module")
def live_site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("client")
    with Site(directory / "site") as site:
        site.run("load", factories.write_competition(directory / "competition"))
        site.start()
        yield site


def create_token(site, team_name):
    return site.add_team(team_name)["Authorization"].removeprefix("Bearer ")


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def test_the_client_downloads_submits_and_reads_leaderboards(live_site, tmp_path):
    client = Client(live_site.url, create_token(live_site, "007"))
    paths = client.download_data("morpho", "seg", tmp_path, "eng")
    assert {path.parent for path in paths} == {tmp_path / "eng"}
    assert "walked" in (tmp_path / "eng/seg-eng-input.txt").read_text().split()

    write_files(tmp_path, {"run.txt": factories.PERFECT})
    [submission] = client.submit("morpho", "seg", str(tmp_path / "run.txt"), language="eng", system="=NA")
    assert (submission["status"], submission["scores"]["public"]["metrics"]["f_measure"]) == ("scored", 1)
    assert client.update_upload(submission["id"], role="primary") == client.list_submissions("morpho")
    assert client.update_submission(submission["id"], code_url="https://example.org/code")["role"] == "primary"
    assert client.set_affiliation("morpho", "-42")["affiliation"] == "-42"

    anonymous_client = Client(live_site.url)
    row = anonymous_client.get_leaderboard("morpho", "seg", "eng").set_index("team").loc["007"]
    assert list(row[["rank", "system", "f_measure"]]) == [1, "=NA", 1]
    assert list(row[["affiliation", "paper_url", "code_url"]].dropna()) == ["-42", "https://example.org/code"]
    matrix = anonymous_client.get_leaderboard("morpho", "seg").set_index("team")
    assert list(matrix.loc["007", ["eng", "fin"]].isna()) == [False, True]


def test_the_command_submits_a_directory_with_a_role(live_site, tmp_path):
    files = {"eng/pred.txt": factories.GOOD_IN_FINAL, "aug_fin.seg.tsv": b"nonsense\n", "fin.other.tsv": b""}
    write_files(tmp_path / "run-2", files | {".git/eng.txt": b""})
    environment = {"GOLDBOARD_URL": live_site.url, "GOLDBOARD_TOKEN": create_token(live_site, "Beta")}
    arguments = ["morpho", "seg", str(tmp_path / "run-2"), "--role", "contrastive", "--json"]
    result = CliRunner().invoke(submit, arguments, env=environment, catch_exceptions=False)
    english, finnish = json.loads(result.stdout)["submissions"]
    assert (result.exit_code, english["entry"], finnish["status"]) == (1, "contrastive", "rejected")
    assert english["warnings"][-1] == "These files of the archive were not used: 'fin.other.tsv'."
    assert "run-2.zip/aug_fin.seg.tsv" in finnish["error"]


def test_errors_name_their_cause(live_site, tmp_path):
    client = Client(live_site.url, "gb_unknown")
    with pytest.raises(Refused, match="holds no files"):
        client.submit("morpho", "seg", tmp_path)
    with pytest.raises(Refused, match="no such file"):
        client.submit("morpho", "seg", tmp_path / "run.txt")
    with pytest.raises(Refused, match="does not know this token"):
        client.list_submissions("morpho")
    with pytest.raises(Refused, match="nothing at /api/v1/competitions/morpho/leaderboards/seg/swe"):
        client.get_leaderboard("morpho", "seg", "swe")
    with pytest.raises(Refused, match="offers no files now for track='trees'"):
        client.download_data("morpho", "trees", tmp_path)
    with pytest.raises(Refused, match="Cannot reach"):
        Client(live_site.url.removeprefix("http://")).get_competition("morpho")


def test_the_client_waits_for_a_table_by_category(live_site, tmp_path):
    toml = "publish_gold = true\n" + factories.TOML.replace('"morpho"', '"past"')
    live_site.run("load", factories.write_competition(tmp_path, toml))
    team = live_site.add_team("Gamma", "past")
    live_site.wait_for_submission(team, live_site.upload(team, factories.PERFECT, slug="past"))
    live_site.run("reveal", "past", "--yes")
    table = Client(live_site.url).get_category_table("past", "seg", "eng", breakdown="morphs-in-gold", metric="recall")
    assert table[["team", "2", "3"]].to_numpy().tolist() == [["Gamma", 1, 1]]


def test_the_client_imports_no_django(live_site):
    program = (
        "import sys; from competition.client import Client;"
        f"Client({live_site.url!r}).get_leaderboard('morpho', 'seg', 'eng');"
        "print({'django', 'celery', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{'pandas'}\n"
