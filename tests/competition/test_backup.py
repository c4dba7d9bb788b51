"""Backing up a site and restoring it."""

import gzip
import io
import json
import re
import sqlite3
import stat
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from competition.backups import backup_file
from tests.helpers import factories
from tests.helpers.site_process import Site, wait_until
from tests.servers import Servers
from tests.support import run_goldboard

LEADERBOARD_PATH = "/api/v1/competitions/morpho/leaderboards/seg/eng"
PASSWORD = "correct horse battery"


def load_competition(site):
    site.run(
        "load",
        factories.write_competition(
            site.directory / "morpho", factories.TOML.replace("submissions = 3", "submissions = 9999")
        ),
    )


def send_form(site, path, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', site.http.get(path).text)[1]
    return site.http.post(path, data=fields | {"csrfmiddlewaretoken": token}).status_code


def fetch_responses(site, team, submission):
    submission_paths = [f"/api/v1/submissions/{submission}", f"/api/v1/submissions/{submission}/file"]
    paths = [
        LEADERBOARD_PATH,
        f"{LEADERBOARD_PATH}?format=csv",
        "/competitions/morpho/data/seg/eng/input",
        *submission_paths,
    ]
    return [site.http.get(path, headers=team).raise_for_status().content for path in paths]


def copy_under_load(old_site, new_site):
    load_competition(old_site)
    team, busy = old_site.add_teams(2)
    old_site.start()
    assert send_form(old_site, "/accounts/signup/", username="ada", password1=PASSWORD, password2=PASSWORD) == 302
    old_site.wait_for_submission(team, first := old_site.upload(team, factories.GOOD_IN_PUBLIC))
    before = fetch_responses(old_site, team, first)
    uploads_by_id = {}
    stop_event = threading.Event()

    def upload_until_stopped():
        while not stop_event.wait(0.02):
            data = factories.PERFECT + f"extra{len(uploads_by_id)}\n".encode()
            uploads_by_id[old_site.upload(busy, data, language="fin")] = data

    with ThreadPoolExecutor() as pool:
        uploading = pool.submit(upload_until_stopped)
        try:
            acknowledged = wait_until(lambda: set(uploads_by_id))
            old_site.run("backup", file := old_site.directory / "backup.tar.gz")
        finally:
            stop_event.set()
        uploading.result()
    assert len(uploads_by_id) > len(acknowledged) and stat.S_IMODE(file.stat().st_mode) == 0o600

    new_site.run("restore", file)
    new_site.start()
    new_site.http.cookies = old_site.http.cookies
    assert fetch_responses(new_site, team, first) == before
    assert "ada" in new_site.http.get("/accounts/").text
    new_site.http.cookies.clear()
    assert send_form(new_site, "/accounts/login/", login="ada", password=PASSWORD) == 302
    history = new_site.http.get("/api/v1/competitions/morpho/submissions", headers=busy).json()["submissions"]
    restored_ids = {row["id"] for row in history}
    assert acknowledged <= restored_ids
    for submission_id in restored_ids:
        assert (
            new_site.http.get(f"/api/v1/submissions/{submission_id}/file", headers=busy).content
            == uploads_by_id[submission_id]
        )
        assert new_site.wait_for_submission(busy, submission_id)["status"] == "scored"
    assert new_site.wait_for_submission(team, later := new_site.upload(team, factories.PERFECT))[
        "status"
    ] == "scored" and later > max(restored_ids)


@pytest.mark.parametrize(
    "move", ["none", pytest.param("out", marks=pytest.mark.faults), pytest.param("back", marks=pytest.mark.faults)]
)
@pytest.mark.lengthy
def test_a_site_that_is_taking_uploads_comes_back_the_same(tmp_path, move):
    with Servers() as servers, Site(tmp_path / "old") as old_site, Site(tmp_path / "new") as new_site:
        old_site.environment["GOLDBOARD_LEASE_SECONDS"] = (
            "6"  # A job that the backup caught in progress resumes after it.
        )
        if move == "out":
            new_site.scale_out(servers)
            old_site.environment["GOLDBOARD_SECRET_KEY"] = new_site.environment["GOLDBOARD_SECRET_KEY"]
        if move == "back":
            old_site.scale_out(servers)
        copy_under_load(old_site, new_site)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("backup") / "site") as site:
        load_competition(site)
        site.run("backup", site.directory / "backup")
        yield site


def get_command_error(site, *arguments):
    process = run_goldboard(*arguments, env=site.environment)
    assert process.returncode == 1 and len(process.stderr.splitlines()) == 1, process.stderr
    return process.stderr


def write_edited_backup(source, path, edit_members):
    members = {name: content.read() for name, content in backup_file.read_members(source.directory / "backup")}
    del members[backup_file.CHECKSUM_NAME]
    edit_members(members)
    backup_file.write_members(path, ((name, io.BytesIO(data)) for name, data in members.items()))
    return path


def test_nothing_is_overwritten(source):
    assert "has accounts or competitions" in get_command_error(source, "restore", source.directory / "backup")
    assert "exists already" in get_command_error(source, "backup", source.directory / "backup")


DAMAGE = {
    "empty": lambda data: b"",
    "another file": lambda data: gzip.compress(b"words" * 1000),
    "cut": lambda data: data[: len(data) // 2],
    "cut by a byte": lambda data: data[:-1],
    "a flipped bit": lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
    "an write_edited_backup row": lambda data: gzip.compress(gzip.decompress(data).replace(b'"Morpho"', b'"Murphy"')),
    "cut between members": lambda data: gzip.compress(gzip.decompress(data).split(b"checksum\0")[0]),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_backup_changes_nothing(source, site, kind):
    (file := site.directory / "damaged").write_bytes(DAMAGE[kind]((source.directory / "backup").read_bytes()))
    assert "is damaged" in get_command_error(site, "restore", file)
    assert not (site.directory / "data").exists()


@pytest.mark.parametrize("newer", [{"format": 2}, {"migrations": [["competition", "9999_later"]]}])
def test_a_backup_from_a_newer_version_is_rejected(source, site, newer):
    def edit_members(members):
        members[backup_file.MANIFEST_NAME] = json.dumps(json.loads(members[backup_file.MANIFEST_NAME]) | newer).encode()

    assert "newer version" in get_command_error(
        site, "restore", write_edited_backup(source, site.directory / "newer", edit_members)
    )


def test_a_restore_that_fails_can_be_run_again(source, site):
    broken = write_edited_backup(
        source, site.directory / "broken", lambda members: members.pop("tables/competition_track/0.jsonl")
    )
    assert "database cannot be used" in get_command_error(site, "restore", broken)
    assert "site is empty" in get_command_error(site, "backup", site.directory / "nothing")
    site.run("restore", source.directory / "backup")
    assert site.evaluate("[row.title for row in Competition.objects.all()]") == ["Morpho"]


def test_a_backup_from_an_older_migration_is_brought_up_to_date(source, site):
    """allauth's sixth migration lower-cases addresses, so the rows must be there before it runs."""

    def edit_members(members):
        manifest = json.loads(members[backup_file.MANIFEST_NAME])
        manifest["migrations"] = [
            (app, name) for app, name in manifest["migrations"] if app != "account" or name < "0006"
        ]
        members[backup_file.MANIFEST_NAME] = json.dumps(manifest).encode()
        user = {"id": 1, "username": "ada", "email": "Ada@Example.org", "date_joined": "2020-01-01 00:00:00+00:00"}
        user |= dict.fromkeys(["password", "first_name", "last_name"], "")
        user |= dict.fromkeys(["is_superuser", "is_staff", "is_active"], False)
        members["tables/auth_user/0.jsonl"] = f"{json.dumps(list(user))}\n{json.dumps(list(user.values()))}".encode()
        for name in [name for name in members if name.startswith("files/")]:
            members[name] = members.pop(name)  # Files come after all tables.

    site.run("restore", write_edited_backup(source, site.directory / "older", edit_members))
    with closing(sqlite3.connect(site.directory / "data" / "goldboard.sqlite3")) as database:
        assert database.execute("SELECT email FROM auth_user").fetchall() == [("ada@example.org",)]


def test_a_corrupted_file_is_reported_and_the_rest_is_saved(source, site):
    site.run("restore", source.directory / "backup")
    (corrupted_path := next((site.directory / "data" / "files").glob("??/*"))).write_bytes(b"rot")
    assert corrupted_path.name in get_command_error(site, "backup", site.directory / "backup")
    assert "is a whole backup" in site.run("restore", "--check", site.directory / "backup")


def test_memory_does_not_grow_with_the_number_of_files(tmp_path):
    def measure_peak_memory(count):
        tracemalloc.start()
        try:
            backup_file.write_members(
                tmp_path / "many", ((f"files/{index}", io.BytesIO(b"word")) for index in range(count))
            )
            assert sum(1 for _ in backup_file.read_members(tmp_path / "many")) == count + 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_memory(2000) < measure_peak_memory(200) * 1.5
