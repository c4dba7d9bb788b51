"""The built-in web server, other WSGI servers, and the responses to outages and oversized requests."""

import json
import resource
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest
from django.db import OperationalError
from django.utils import timezone

from competition import storage
from competition.middleware import ARRIVAL_TIME_KEY
from competition.models import Submission
from competition.runtime import web_server
from competition.services import retention, teams
from tests.helpers import factories
from tests.helpers.site_process import wait_until

LEADERBOARD_PATH = "/competitions/morpho/boards/seg/eng/"


@pytest.mark.parametrize(
    ("module", "function_name", "error"),
    [
        (storage, "write_atomically", OSError(28, "No space left")),
        (retention, "protect_files", OperationalError("gone")),
    ],
)
def test_an_upload_that_cannot_be_stored_gets_503(alpha, member, monkeypatch, module, function_name, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(module, function_name, raise_error)
    member.raise_request_exception = False
    token = {"Authorization": f"Bearer {teams.issue_token(alpha)}"}
    for url in ("/api/v1/competitions/morpho/submissions", "/competitions/morpho/submit/"):
        fields = {"track": "seg", "language": "eng", "file": storage.ContentFile(factories.PERFECT, "run.txt")}
        response = member.post(url, fields, headers=token)
        assert (response.status_code, response["Retry-After"]) == (503, "10") and "Try again" in response.text
    assert not Submission.objects.exists()


def test_behind_a_proxy_limits_and_logs_see_the_client(site):
    site.environment |= {"GOLDBOARD_URL": "https://tasks.example.org", "GOLDBOARD_SIGNUP_RATE": "40"}
    site.environment |= {"GOLDBOARD_LOG_FORMAT": "json", "GOLDBOARD_LOG_LEVEL": "info"}
    site.start("web")

    def sign_up(chain):
        proxy = {"X-Forwarded-For": chain, "X-Forwarded-Proto": "https", "Origin": "https://tasks.example.org"}
        token = {"Cookie": f"csrftoken={'a' * 32}", "X-CSRFToken": "a" * 32}
        return site.http.post("/accounts/signup/", headers=proxy | token).status_code

    with ThreadPoolExecutor(20) as pool:  # The proxy adds the last address; a client can claim any before it.
        assert set(pool.map(sign_up, [f"203.0.113.{number}, 198.51.100.1" for number in range(40)])) == {200}
    assert (sign_up("198.51.100.1"), sign_up("198.51.100.2")) == (429, 200)
    assert site.http.get("/invitations/gb_hunter2/").headers["Location"].startswith("https://tasks.example.org/")
    assert site.http.get("/healthz").status_code == 200
    lines = [json.loads(line) for line in site.log.read_text().splitlines() if line.startswith("{")]
    assert [line["client"] for line in lines if line.get("status") == 429] == ["198.51.100.1"]
    assert lines[-2]["path"] == "/invitations/gb_***/" and "hunter2" not in site.log.read_text()


@pytest.mark.parametrize("host", ["10.1.2.3:8000", "web"])
def test_only_the_monitoring_endpoints_answer_for_any_host(db, client, host):
    for path in ("/healthz", "/readyz", "/metrics"):
        assert client.get(path, headers={"Host": host}).status_code in (200, 503)
    assert client.get("/", headers={"Host": host}).status_code == 400


@pytest.mark.lengthy
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_body_that_is_too_large_or_cannot_be_written_is_never_acknowledged(site):
    site.environment["GOLDBOARD_MAX_UPLOAD_MB"] = "1"
    site.run("load", factories.write_competition(site.directory / "morpho"))
    team = site.add_team("Alpha")
    server = site.start("web")
    response = site.post(team, b"a" * (2**20 + 1))
    assert response.status_code == 413 and "limit of 1 MB" in response.json()["detail"]
    with socket.create_connection(("127.0.0.1", site.port), timeout=10) as sender:
        sender.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n")
        assert sender.recv(12) == b"HTTP/1.1 413"

    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
    response = site.post(team, b"a" * 300_000)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "10")
    with pytest.raises(httpx.TransportError):  # waitress cannot spool this one, and closes the connection.
        site.post(team, b"a" * 900_000)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert site.upload(team, b"a" * 900_000) == 1
    assert not list(site.directory.rglob("*.partial"))


@pytest.mark.lengthy
def test_reads_are_served_while_uploads_wait_for_the_write_lock(site):
    upload_count = 3 * web_server.ACTIVE_THREADS
    site.run("load", factories.write_competition(site.directory / "morpho"))
    teams = site.add_teams(upload_count)
    site.start("web")
    assert site.http.get(LEADERBOARD_PATH).status_code == 200
    files_directory = site.directory / "data" / "files"
    stored_count = len(list(files_directory.glob("??/*")))

    database = sqlite3.connect(site.directory / "data" / "goldboard.sqlite3", autocommit=True)
    with ThreadPoolExecutor(upload_count) as pool, closing(database):
        database.execute("BEGIN IMMEDIATE")
        uploads = [pool.submit(site.upload, team, b"word%d" % index) for index, team in enumerate(teams)]
        wait_until(lambda: len(list(files_directory.glob("??/*"))) >= stored_count + web_server.ACTIVE_THREADS)
        for path in ("/healthz", LEADERBOARD_PATH):
            assert site.http.get(path).status_code == 200
        assert not any(upload.done() for upload in uploads)
    assert len({upload.result() for upload in uploads}) == upload_count


def test_a_write_beyond_the_admitted_ones_waits_for_progress_and_gets_503_in_a_stall(monkeypatch):
    monkeypatch.setattr(web_server, "STALL_SECONDS", 0.05)
    entered = threading.Event()
    released = threading.Event()

    def run_blocking_application(environ, start_response):
        if environ["REQUEST_METHOD"] == "POST":
            entered.set()
            released.wait(60)
        start_response("200 OK", [])
        return []

    def send_request(method):
        statuses = []
        limiter({"REQUEST_METHOD": method, "PATH_INFO": "/api/"}, lambda status, headers: statuses.append(status))
        return statuses[0]

    limiter = web_server.WriteLimiter(run_blocking_application, max_admitted=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(send_request, "POST")
        entered.wait(60)
        assert (send_request("GET"), send_request("POST")) == ("200 OK", "503 Service Unavailable")
        monkeypatch.setattr(web_server, "STALL_SECONDS", 60)
        second = pool.submit(send_request, "POST")
        released.set()
    assert first.result() == second.result() == "200 OK"


@pytest.mark.parametrize("limit_threads", [web_server.WriteLimiter, web_server.run_in_thread_pool])
def test_a_request_that_waits_for_a_thread_keeps_its_arrival_time(limit_threads):
    released = threading.Event()
    environs = [{"REQUEST_METHOD": "POST"} for _ in range(3 * web_server.ACTIVE_THREADS)]
    running_environs = []

    def run_blocking_application(environ, start_response):
        running_environs.append(environ)
        released.wait(60)
        return []

    application = web_server.record_arrival_time(limit_threads(run_blocking_application))
    with ThreadPoolExecutor(len(environs)) as pool:
        for environ in environs:
            pool.submit(application, environ, None)
        wait_until(lambda: all(ARRIVAL_TIME_KEY in environ for environ in environs))
        wait_until(lambda: len(running_environs) == web_server.ACTIVE_THREADS)
        release_time = timezone.now()
        released.set()
    assert len(running_environs) == len(environs)
    assert all(environ[ARRIVAL_TIME_KEY] < release_time for environ in environs)


@pytest.mark.lengthy
def test_another_wsgi_server_serves_the_site(site):
    def is_healthy():
        with suppress(httpx.TransportError):
            return site.http.get("/healthz").status_code == 200

    site.environment["GOLDBOARD_MAX_UPLOAD_MB"] = "1"
    site.spawn(sys.executable, "-m", "gunicorn", "--preload", "--bind", f"127.0.0.1:{site.port}", "competition.wsgi")
    wait_until(is_healthy)
    site.run("load", factories.write_competition(site.directory / "morpho"))
    site.start("worker")
    team = site.add_team("Alpha")
    assert site.wait_for_submission(team, site.upload(team, factories.PERFECT))["status"] == "scored"
    assert site.http.get("/static/goldboard/site.css").status_code == 200
    with socket.create_connection(("127.0.0.1", site.port), timeout=60) as sender:
        sender.sendall(b"POST /api/v1/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n")
        assert sender.recv(12) == b"HTTP/1.1 413"
