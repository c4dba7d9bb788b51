"""Processes that share PostgreSQL, Redis and S3, and no disk."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers import factories
from tests.helpers.site_process import find_free_port
from tests.support import run_goldboard

pytestmark = pytest.mark.faults


@pytest.fixture
def site(servers, site):
    site.scale_out(servers)
    return site


def run_in_new_data_directory(site, **changes):
    """Return the error of a command in a new data directory. With valid settings, it is "no competition"."""
    environment = site.environment | {"GOLDBOARD_DATA": tempfile.mkdtemp(dir=site.directory)} | changes
    message = run_goldboard("reveal", "other", env=environment).stderr
    assert len(message.splitlines()) == 1, message
    return message


def test_one_process_takes_an_upload_another_scores_it_and_a_third_serves_it(site):
    site.run("load", factories.write_competition(site.directory / "morpho"))
    teams = site.add_teams(10)
    other_port = find_free_port()
    site.start("web")
    site.start("web", other_port)
    site.start("worker")
    uploads = [factories.PERFECT + b"\n" * index for index in range(10)]
    submission_ids = list(map(site.upload, teams, uploads, strict=True))
    for team, data, submission_id in zip(teams, uploads, submission_ids, strict=True):
        assert site.wait_for_submission(team, submission_id)["scores"]["public"]["metrics"]["f_measure"] == 1
        file_url = f"http://127.0.0.1:{other_port}/api/v1/submissions/{submission_id}/file"
        assert site.http.get(file_url, headers=team).content == data
    assert not [*site.directory.glob("*/files"), *site.directory.glob("*/*.sqlite3")]
    assert "Traceback" not in site.log.read_text()


def test_processes_that_start_at_once_migrate_one_at_a_time(site):
    with ThreadPoolExecutor(5) as pool:
        assert all("no competition" in message for message in pool.map(run_in_new_data_directory, [site] * 5))


def test_a_process_with_inconsistent_settings_is_rejected(site, servers):
    assert "no competition" in run_in_new_data_directory(site)
    assert "same GOLDBOARD_SECRET_KEY" in run_in_new_data_directory(site, GOLDBOARD_SECRET_KEY="")
    assert "same REDIS_URL" in run_in_new_data_directory(site, REDIS_URL="")
    assert "does not hold the files" in run_in_new_data_directory(site, **servers.s3.create_environment())
    assert "does not hold the files" in run_in_new_data_directory(
        site, **{name: "" for name in site.environment if "S3_" in name}
    )
    assert "Storage cannot be used" in run_in_new_data_directory(site, S3_SECRET_ACCESS_KEY="wrong")
    assert "database cannot be used" in run_in_new_data_directory(site, DATABASE_URL=servers.postgresql.url("absent"))
    key = {"GOLDBOARD_SECRET_KEY": "0123456789" * 5}
    assert "no competition" in run_in_new_data_directory(site, **key, GOLDBOARD_REPLACE_SECRET_KEY="1")
    assert "no competition" in run_in_new_data_directory(site, **key)


def test_files_can_be_in_a_shared_directory(site):
    site.environment |= {name: "" for name in site.environment if name.startswith("S3_")}
    site.environment["GOLDBOARD_FILES"] = str(site.directory / "mounted")
    site.run("load", factories.write_competition(site.directory / "morpho"))
    team = site.add_team("Alpha")
    site.start()
    assert site.wait_for_submission(team, site.upload(team, factories.PERFECT))["status"] == "scored"


def test_an_outage_gets_503_and_a_restart_goes_unnoticed(site, servers):
    site.run("load", factories.write_competition(site.directory / "morpho"))
    team = site.add_team("Alpha")
    site.start("web")
    for outage in (servers.postgresql.stopped, servers.s3.suspended):
        with outage():
            response = site.post(team, factories.PERFECT)
            assert (response.status_code, response.headers["Retry-After"]) == (503, "10")
    assert site.upload(team, factories.PERFECT) == 1
    assert all(site.get_submission(team, 1) for _ in range(20))  # Every thread now keeps a connection.
    servers.postgresql.restart()
    assert all(site.get_submission(team, 1) for _ in range(20))


FORK_PROGRAM = """
import os, competition.runtime.startup
competition.runtime.startup.open_site()
from competition import storage
key = storage.save_bytes(b"word")
with storage.default_storage.use_client() as inherited_client:
    if not os.fork():
        with storage.default_storage.use_client() as client:
            os._exit(storage.read_bytes(key) != b"word" or client is inherited_client)
assert os.wait()[1] == 0
"""


def test_a_forked_worker_has_its_own_connections_to_s3(site):
    subprocess.run([sys.executable, "-c", FORK_PROGRAM], env=site.environment, check=True, timeout=120)
