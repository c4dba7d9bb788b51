"""Settings, start-up and logs."""

import fcntl
import logging
import os
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from django.core import mail

from competition.runtime import durability, environment, log_formatters
from scoring import Refused
from tests.helpers import factories
from tests.servers import PgBouncer
from tests.support import ROOT, run_goldboard

KEY = "0123456789" * 5
S3 = {"S3_BUCKET": "b", "S3_ACCESS_KEY_ID": "id", "S3_SECRET_ACCESS_KEY": "hunter2"}


@pytest.fixture
def load_settings(monkeypatch, tmp_path):
    """Return a function from environment variables to the settings. Loading them connects to nothing."""

    def execute_settings(**variables):
        for name, value in {"GOLDBOARD_DATA": tmp_path / "data", **variables}.items():
            monkeypatch.setenv(name, str(value))
        path = ROOT / "competition" / "settings.py"
        return runpy.run_path(str(path))

    return execute_settings


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"DATABASE_URL": "mysql://u:hunter2@localhost/db"}, "DATABASE_URL must start with postgresql://"),
        ({"DATABASE_URL": "postgresql://u:hunter2@localhost"}, "must name the database"),
        ({"DATABASE_URL": "postgresql://u:hunter2/x@localhost/db"}, "write / as %2F"),
        ({"REDIS_URL": "redis://:hunter2@localhost:port/0"}, "REDIS_URL has no valid host and port"),
        ({"REDIS_URL": "redis://localhost/queue"}, "number of a database"),
        ({"GOLDBOARD_URL": "tasks.example.org"}, "must start with https://"),
        ({"GOLDBOARD_URL": "https://example.org/tasks"}, "must end with the host"),
        ({"GOLDBOARD_WORKERS": "0"}, "above zero"),
        ({"GOLDBOARD_DEBUG": "maybe"}, "GOLDBOARD_DEBUG must be one of"),
        ({"GOLDBOARD_LOG_FORMAT": "xml"}, "one of text, json"),
        ({"GOLDBOARD_SECRET_KEY": "hunter2"}, "50 random characters"),
        ({"GOLDBOARD_SECRET_KEY": KEY, "GOLDBOARD_SECRET_KEY_FILE": "key"}, "not both"),
        ({"GOLDBOARD_SECRET_KEY_FILE": "no-such-file"}, "GOLDBOARD_SECRET_KEY_FILE cannot be read"),
        ({"GOLDBOARD_SECRET_KEY_FILE": os.devnull}, "empty file"),
        ({"S3_BUCKET": "b"}, "needs all of"),
        (S3 | {"GOLDBOARD_FILES": "files"}, "S3_BUCKET or GOLDBOARD_FILES"),
        ({"EMAIL_URL": "smtp://localhost"}, "needs GOLDBOARD_URL"),
        ({"GOLDBOARD_OIDC_CLIENT_SECRET": "hunter2"}, "OpenID Connect needs all of"),
        ({"GOLDBOARD_OIDC_ISSUER": "https://login.example"}, "OpenID Connect needs all of"),
        ({"GOLDBOARD_OIDC_ISSUER": "http://login.example"}, "must start with https://"),
        ({"GOLDBOARD_OIDC_ISSUER": "https://u:hunter2@login.example"}, "must be a URL of up to 200"),
    ],
)
def test_bad_settings_are_rejected_without_repeating_a_password(load_settings, monkeypatch, variables, message):
    monkeypatch.setattr(environment, "find_spec", lambda _: True)
    with pytest.raises(Refused, match=message) as error:
        load_settings(**variables)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("suffix", ["", "/", "/.well-known/openid-configuration"])
def test_each_spelling_of_an_issuer_names_the_same_provider(load_settings, suffix):
    client = {"GOLDBOARD_OIDC_CLIENT_ID": "id", "GOLDBOARD_OIDC_CLIENT_SECRET": "hunter2"}
    settings = load_settings(GOLDBOARD_OIDC_ISSUER=f"https://login.example/realm{suffix}", **client)
    assert (settings["OIDC_ISSUER"], settings["OIDC_NAME"]) == ("https://login.example/realm", "login.example")


@pytest.mark.parametrize(("variables", "extra"), [({"DATABASE_URL": "postgresql:///db"}, "postgresql"), (S3, "s3")])
def test_a_missing_extra_is_named(load_settings, monkeypatch, variables, extra):
    monkeypatch.setattr(environment, "find_spec", lambda _: None)
    with pytest.raises(Refused, match=rf"pip install 'goldboard\[{extra}\]'"):
        load_settings(**variables)


def test_secrets_come_from_files_as_editors_save_them(load_settings, monkeypatch, tmp_path):
    monkeypatch.setattr(environment, "find_spec", lambda _: True)
    (tmp_path / "key").write_bytes(f"\ufeff${KEY}\r\n".encode())
    (tmp_path / "url").write_text("postgresql://u:a%2Fb@localhost:5433/db?sslmode=require&connect_timeout=9\n")
    settings = load_settings(GOLDBOARD_SECRET_KEY_FILE=tmp_path / "key", DATABASE_URL_FILE=tmp_path / "url")
    database = settings["DATABASES"]["default"]
    assert (settings["SECRET_KEY"], database["PASSWORD"], database["PORT"]) == (f"${KEY}", "a/b", 5433)
    assert (database["OPTIONS"]["sslmode"], database["OPTIONS"]["connect_timeout"]) == ("require", 9)


def test_the_deployment_check_is_clean_with_https(site):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    variables = site.environment | {"GOLDBOARD_URL": "https://tasks.example.org"}
    del variables["DJANGO_SETTINGS_MODULE"]
    process = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stderr) == (0, "")


def test_a_data_directory_files_or_database_from_a_newer_version_is_rejected(site):
    def get_startup_error():
        process = run_goldboard("reveal", "morpho", env=site.environment)
        assert process.returncode and len(process.stderr.splitlines()) == 1
        return process.stderr

    assert "no competition" in get_startup_error()
    data = site.directory / "data"
    (label := data / "files" / "goldboard.json").write_text(label.read_text().replace(": 1", ": 2"))
    assert "files: is from a newer version" in get_startup_error()
    with closing(sqlite3.connect(data / "goldboard.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (NULL, 'competition', '9999_later', '2099-01-01')")
    assert "database is from a newer version" in get_startup_error()
    (data / "format").write_text("2")
    assert "data: is from a newer version" in get_startup_error()


@pytest.mark.parametrize("formatter", [log_formatters.TextFormatter, log_formatters.JsonFormatter])
@pytest.mark.parametrize(
    "text",
    [
        "Bearer gb_hunter2-_x",
        "/accounts/login/?next=%2Finvitations%2Fgb_hunter2%2F",
        "/accounts/password/reset/key/1-hunter2/",
        "/accounts/email/confirm/MQ:1:hunter2/",
        "redis://:a@hunter2@localhost/0",
    ],
)
def test_logs_hold_no_secrets(formatter, text):
    error = (ValueError, ValueError(text), None)
    record = logging.makeLogRecord({"msg": "%s", "args": (text,), "exc_info": error, "levelname": "ERROR"})
    line = formatter().format(record)
    assert "hunter2" not in line and line.count("***") == 2


def test_importing_the_settings_writes_nothing(load_settings, tmp_path):
    assert load_settings()["DATA_DIRECTORY"] == tmp_path / "data"
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(("url", "port"), [("smtp+tls://h", 587), ("smtp+ssl://h", 465), ("smtp+tls://h:2525", 2525)])
def test_the_smtp_port_follows_the_scheme(load_settings, settings, url, port):
    settings.MAILERS = load_settings(EMAIL_URL=url, GOLDBOARD_URL="https://tasks.example.org")["MAILERS"]
    assert mail.mailers["smtp"].port == port


def test_files_are_flushed_from_the_drive_cache_where_fsync_does_not(monkeypatch, tmp_path):
    commands = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: commands.append(command))
    with durability.write_atomically(tmp_path / "file") as file:
        file.write(b"data")
    assert commands == [51, 51]  # The file, then its directory.


TIMEOUTS_PROGRAM = """
import competition.wsgi
from django.db import connection
cursor = connection.cursor()
cursor.execute("SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout')")
print(*cursor.fetchone())
"""


@pytest.mark.faults
@pytest.mark.parametrize(("query", "expected"), [("", "30s 10min"), ("?options=-c%20lock_timeout%3D7s", "7s 10min")])
def test_options_in_the_database_url_override_only_the_timeouts_that_they_set(site, servers, query, expected):
    site.environment["DATABASE_URL"] = servers.postgresql.create_environment()["DATABASE_URL"] + query
    assert site.run_program(sys.executable, "-c", TIMEOUTS_PROGRAM).strip() == expected


@pytest.mark.faults
@pytest.mark.parametrize("pool_mode", ["session", "transaction"])
def test_a_site_runs_and_is_backed_up_through_pgbouncer(site, servers, pool_mode):
    database_url = servers.postgresql.create_environment()["DATABASE_URL"]
    with PgBouncer(servers.postgresql, pool_mode) as pooler:
        site.environment["DATABASE_URL"] = database_url.replace(f":{servers.postgresql.port}/", f":{pooler.port}/")
        site.run("load", factories.write_competition(site.directory / "morpho"))
        team = site.add_team("Alpha")
        server = site.start()
        assert site.wait_for_submission(team, site.upload(team, factories.PERFECT))["status"] == "scored"
        site.run("backup", site.directory / "backup.tar.gz")
        site.stop(server)
