"""The commands, in real processes."""

import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers import factories
from tests.helpers.site_process import is_process_alive, list_descendant_processes, wait_until
from tests.support import ROOT, run_goldboard


@pytest.mark.parametrize("broker", ["filesystem", "redis"])
def test_an_upload_goes_through_a_worker_to_the_leaderboard_and_ctrl_c_stops_everything(site, tmp_path, broker):
    if broker == "redis":
        site.use_redis()
    launcher = site.start()
    site.run("load", factories.write_competition(tmp_path))
    team = site.add_team("Alpha")
    assert site.wait_for_submission(team, site.upload(team, factories.GOOD_IN_FINAL))["status"] == "scored"
    assert [(row["team"], row["metrics"]["f_measure"]) for row in site.get_leaderboard_rows()] == [("Alpha", 0.4)]
    assert "Seg, eng: Alpha" in site.run("reveal", "morpho")
    assert site.get_leaderboard_rows(subset="final")[0]["metrics"]["f_measure"] == 1
    assert (site.directory / "data/queue").exists() == (broker == "filesystem")

    descendant_pids = list_descendant_processes(launcher.pid)
    assert len(descendant_pids) >= 3
    assert site.stop(launcher) == 0
    wait_until(lambda: not any(map(is_process_alive, descendant_pids)))
    assert not re.search("Traceback|ERROR|Warning", site.log.read_text())


def test_simultaneous_uploads_respect_the_quota_and_the_reveal_needs_no_worker(site, tmp_path):
    site.run("load", factories.write_competition(tmp_path))
    team = site.add_team("Alpha")
    site.start("web")

    def send_upload(_):
        return site.post(team, factories.PERFECT).status_code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(send_upload, range(8))) == [202] * 3 + [429] * 5
    assert "Finishing 3 waiting submissions" in site.run("reveal", "morpho")
    assert [row["team"] for row in site.get_leaderboard_rows(subset="final")] == ["Alpha"]


def test_the_defaults_are_safe(site):
    site.start("web")
    assert site.http.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    assert "Django" not in site.http.get("/nowhere").text
    data_directory = site.directory / "data"
    assert len((data_directory / "secret-key").read_text()) >= 50
    assert not any(path.stat().st_mode & 0o077 for path in [data_directory, *data_directory.rglob("*")])
    assert f"running at http://127.0.0.1:{site.port}" in site.log.read_text()
    second_server = run_goldboard("web", "--port", site.port, env=site.environment)
    assert second_server.returncode == 1
    assert "Choose another with --port" in second_server.stderr


@pytest.mark.lengthy
def test_the_wheel_runs_the_demo_from_another_directory_and_keeps_its_data(site, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(install_directory := tmp_path / "installed")
    site.environment["PYTHONPATH"] = str(install_directory)
    command = [sys.executable, "-c", "import competition; print(competition.__file__)"]
    assert str(install_directory) in subprocess.check_output(
        command, env=site.environment, cwd=site.directory, text=True
    )

    def count_leaderboard_rows():
        test_sets = [("segmentation", "eng"), ("segmentation", "fin"), ("segmentation", "tur"), ("parsing", "eng")]
        return [len(site.get_leaderboard_rows(*test_set, slug="demo")) for test_set in test_sets]

    launcher = site.start("demo")
    wait_until(lambda: site.evaluate("Submission.objects.all().waiting().count()") == 0)
    assert count_leaderboard_rows() == [6, 6, 6, 4]
    page = site.http.get("/competitions/demo/").text
    assert "model-labelled" in page
    assert {site.http.get(link).status_code for link in re.findall(r'"(/static/[^"]+)"', page)} == {200}
    site.stop(launcher)
    site.start("demo")
    assert site.http.get("/competitions/demo/").text == page
    logins = re.findall(r"demo-\w+  password \S+", site.log.read_text())
    assert (len(set(logins)), len(logins)) == (2, 4)


def test_init_writes_a_competition_that_loads(site):
    site.run("init", "mine")
    assert "segmentation/tur: 380 words" in site.run("load", "mine/competition.toml")
    assert "with the password" in site.run("organizer", "add", "demo", "chair")
    second_init = run_goldboard("init", "mine", cwd=site.directory)
    assert second_init.returncode == 1
    assert "is not empty" in second_init.stderr


def test_a_malformed_setting_is_rejected_at_start_up(site):
    process = run_goldboard("serve", env=site.environment | {"GOLDBOARD_WORKERS": "many"})
    assert process.stderr == "Error: GOLDBOARD_WORKERS must be a whole number above zero, not 'many'.\n"


def test_manage_py_runs_djangos_commands(site):
    environment = {name: value for name, value in site.environment.items() if name != "DJANGO_SETTINGS_MODULE"}
    output = subprocess.check_output([sys.executable, ROOT / "manage.py", "check"], env=environment, text=True)
    assert "no issues" in output
