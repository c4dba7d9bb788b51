"""The manual's example task, installed as an organizer would install it."""

import shutil
import subprocess
import sys

import pytest

from tests.helpers.factories import PHASE
from tests.helpers.site_process import wait_until
from tests.support import ROOT

TOML = f"""slug = "morpho"\ntitle = "Tags"\npublish_gold = true\npublish_submissions = true\n{PHASE}
[[tracks]]
slug = "tags"
task = "tagging"
options = {{ ignore_case = true }}
languages.eng = {{ gold = "gold.txt", subsets = {{ public = "public.txt", final = "final.txt" }} }}
"""


def test_an_installed_task_gets_all_that_the_server_offers(site, tmp_path):
    source = shutil.copytree(ROOT / "docs/example-task", tmp_path / "source")
    pip_options = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *pip_options, "--target", tmp_path / "added", source], check=True
    )
    site.environment["PYTHONPATH"] = str(tmp_path / "added")
    gold = "cat\tN\n" + "".join(f"runs{number}\tV\nred{number}\tA\n" for number in range(3))
    files = {"competition.toml": TOML, "gold.txt": gold, "public.txt": "1", "final.txt": "2\n3\n4\n5\n6\n7"}
    for name, text in files.items():
        (site.directory / name).write_text(text)
    assert "ignore_case" in site.run("tasks", "tagging")
    site.run("load", "competition.toml")
    site.start()
    team = site.add_team("Alpha")
    rejected = site.wait_for_submission(team, site.upload(team, b"N\n", "tags"))
    scored = site.wait_for_submission(team, site.upload(team, b"n\r\n" + b"V\r\nWRONG\r\n" * 3, "tags"))
    assert rejected["error"] == "run.txt, line 1: has 1 labels, but the input has 7 lines."
    assert scored["scores"] == {"public": {"metrics": {"accuracy": 1}}}
    site.run("reveal", "morpho")
    [row] = wait_until(
        lambda: [row for row in site.get_leaderboard_rows("tags", subset="final") if "rank_range" in row]
    )
    assert (row["metrics"], row["counts"]) == ({"accuracy": 0.5}, {"right": 3, "lines": 6})
    assert row["interval"] == pytest.approx([1 / 6, 5 / 6])
    wait_until(lambda: "WRONG" in site.http.get(f"/submissions/{scored['id']}/").text)
