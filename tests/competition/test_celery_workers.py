"""Celery's own commands and the broker's settings, in real processes."""

import json
import subprocess
import sys

import pytest

from tests.helpers import factories
from tests.helpers.site_process import CELERY, find_free_port, wait_until
from tests.support import find_program, run_goldboard

CONNECTION_PROGRAM = """
from competition.celery import app
with app.connection_for_write() as connection:
    connection.connect()
    print(connection.default_channel.client.connection_pool.connection_kwargs["socket_timeout"])
"""


@pytest.mark.faults
@pytest.mark.parametrize("broker", ["filesystem", "redis"])
def test_a_plain_celery_worker_scores_uploads_and_celery_inspect_sees_it(site, tmp_path, broker):
    if broker == "redis":
        site.use_redis()
    site.run("load", factories.write_competition(tmp_path))
    team = site.add_team("Alpha")
    for variable in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"):
        site.environment[variable] = "memory://"
    site.start("web")
    worker = site.spawn(*CELERY, "worker", "-Q", "quick")
    assert site.wait_for_submission(team, site.upload(team, factories.PERFECT))["status"] == "scored"

    output = site.run_program(*CELERY, "inspect", "stats", "--json", "--timeout", "10")
    [statistics] = json.loads(output).values()
    assert statistics["pid"] == worker.pid
    assert "prefork" in statistics["pool"]["implementation"]
    assert statistics["total"]["competition.tasks.run_quick_job"] >= 1
    assert 'goldboard_workers{lane="quick"} 1' in site.http.get("/metrics").text

    worker.terminate()
    assert worker.wait(60) == 0
    assert "quick worker" in site.get_down_components()
    assert "Traceback" not in site.log.read_text()


def connect_to_broker(site, redis_url):
    environment = site.environment | {"REDIS_URL": redis_url}
    command = [sys.executable, "-c", CONNECTION_PROGRAM]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_rediss_verifies_the_certificate_and_the_host_name_and_takes_options(site, tmp_path):
    certificate = tmp_path / "certificate.pem"
    key = tmp_path / "key.pem"
    key_options = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", key]
    name_options = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    site.run_program(find_program("openssl"), "req", "-x509", *key_options, *name_options, "-out", certificate)
    port = find_free_port()
    tls_options = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    server_options = ["--bind", "127.0.0.1", "--port", "0", "--save", "", "--tls-auth-clients", "no"]
    site.spawn(find_program("redis-server"), *server_options, *tls_options)
    wait_until(lambda: "Ready to accept connections" in site.log.read_text())

    untrusted = connect_to_broker(site, f"rediss://localhost:{port}/0")
    assert "certificate verify failed: self-signed certificate" in untrusted.stderr
    wrong_host = connect_to_broker(site, f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
    assert "certificate verify failed: IP address mismatch" in wrong_host.stderr
    trusted = connect_to_broker(site, f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}&socket_timeout=7.5")
    assert (trusted.stdout, trusted.stderr) == ("7.5\n", "")
    unverified = connect_to_broker(site, f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs=none")
    assert unverified.stdout == "2\n", unverified.stderr


@pytest.mark.parametrize(
    ("query", "message"),
    [("socket_timeout=soon", "must be a number, not 'soon'"), ("timeout=5", "has the unknown option 'timeout'")],
)
def test_an_invalid_redis_option_is_reported_at_start_up(site, query, message):
    environment = site.environment | {"REDIS_URL": f"redis://127.0.0.1:{site.port}/0?{query}"}
    process = run_goldboard("serve", "--port", 0, env=environment, timeout=120)
    assert process.returncode == 1
    assert message in process.stderr
    assert "Traceback" not in process.stderr
