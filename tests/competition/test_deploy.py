"""The files in deploy/, given to the programs that read them. No container or systemd unit is started."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.helpers import factories
from tests.helpers.site_process import Site, wait_until
from tests.servers import HOST, find_free_ports
from tests.support import ROOT, find_program, run_goldboard

pytestmark = pytest.mark.faults

DEPLOY = ROOT / "deploy"
# Where .ci/run puts conda-forge's Compose.
COMPOSE = Path("~/.cache/goldboard/compose/bin/docker-compose").expanduser()
PASSWORD = "correct horse battery"
LIMIT_MB = 32
SUBMISSIONS = "/api/v1/competitions/morpho/submissions"
FIELDS = {"track": "seg", "language": "eng"}


def run_program(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class ProxiedSite(Site):
    """Behind the Caddyfile as shipped, but on loopback and with a certificate from an authority of its own."""

    def start_proxy(self, **variables):
        port, self.plain_port = find_free_ports(2)
        self.public_url = f"https://localhost:{port}"
        self.environment |= {
            "GOLDBOARD_URL": self.public_url,
            "GOLDBOARD_MAX_UPLOAD_MB": str(LIMIT_MB),
            "UPSTREAMS": f"{HOST}:{self.port}",
            "XDG_DATA_HOME": str(self.directory),
            "XDG_CONFIG_HOME": str(self.directory),
            **variables,
        }
        local = f"local_certs\nskip_install_trust\ndefault_bind {HOST}\nhttp_port {self.plain_port}\nhttps_port {port}"
        shipped = (DEPLOY / "Caddyfile").read_text()
        assert shipped.count("\tadmin off\n") == 1
        (self.directory / "Caddyfile").write_text(shipped.replace("\tadmin off\n", f"admin off\n{local}\n"))
        self.spawn(find_program("caddy"), "run", "--config", "Caddyfile")
        wait_until(lambda: "certificate obtained successfully" in self.log.read_text() and is_listening(port), 30)
        self.trust = ssl.create_default_context(cafile=self.directory / "caddy/pki/authorities/local/root.crt")
        self.direct, self.http = self.http, self.create_client()

    def create_client(self):
        return self.enter_context(
            httpx.Client(base_url=self.public_url, verify=self.trust, trust_env=False, timeout=60)
        )

    def send_form(self, client, path, fields, **options):
        token = re.search('name="csrfmiddlewaretoken" value="(.*?)"', client.get(path).text)[1]
        fields = fields | {"csrfmiddlewaretoken": token}
        response = client.post(path, data=fields, headers={"Origin": self.public_url}, **options)
        assert response.status_code == 302, response.text
        return response


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    directory = tmp_path_factory.mktemp("proxied")
    with ProxiedSite(directory / "site") as site:
        site.start_proxy()
        site.run("load", factories.write_competition(directory))
        site.start("worker")
        site.web = site.start("web")
        yield site


def test_a_user_signs_up_and_uploads_over_tls(proxied):
    client = proxied.create_client()
    account = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}
    proxied.send_form(client, "/accounts/signup/", account)
    assert {cookie.name: cookie.secure for cookie in client.cookies.jar}["sessionid"]
    proxied.send_form(client, "/competitions/morpho/team/", {"name": "Alpha"})
    proxied.send_form(
        client, "/competitions/morpho/submit/", FIELDS, files={"file": ("run.txt", factories.GOOD_IN_FINAL)}
    )
    assert wait_until(
        lambda: [row["metrics"]["f_measure"] for row in proxied.get_leaderboard_rows() if row["team"] == "Alpha"]
    ) == [0.4]
    assert f"{proxied.public_url}/invitations/" in client.get("/competitions/morpho/team/").text
    assert client.get("/static/goldboard/site.css").status_code == 200
    assert wait_until(lambda: client.get("/readyz").status_code == 200)


def test_plain_http_is_sent_to_https(proxied):
    response = proxied.direct.get(f"http://{HOST}:{proxied.plain_port}/accounts/login/", headers={"Host": "localhost"})
    assert re.fullmatch(r"https://localhost(:\d+)?/accounts/login/", response.headers["Location"])


@pytest.mark.parametrize("path", ["/metrics", "/metrics?a=b", "//metrics", "/%6Detrics", "/%2Fmetrics"])
def test_metrics_are_served_only_behind_the_proxy(proxied, path):
    assert "goldboard_queue_depth" in proxied.direct.get(proxied.url + path).text
    assert proxied.http.get(proxied.public_url + path).status_code == 404


def test_an_upload_near_the_limit_passes(proxied):
    team = proxied.add_team("Large")
    unlisted = b"".join(b"%0200d\n" % number for number in range(((LIMIT_MB - 1) << 20) // 201))
    assert proxied.wait_for_submission(team, proxied.upload(team, factories.PERFECT + unlisted))["status"] == "scored"


@pytest.mark.parametrize("megabytes", [LIMIT_MB + 0.5, 2 * LIMIT_MB])
def test_an_upload_past_the_limit_is_told_so(proxied, megabytes):
    team = proxied.add_team("Too large")
    data = b"a" * int(megabytes * 2**20)
    for _ in range(20):  # The rejection races with the upload.
        response = proxied.http.post(SUBMISSIONS, headers=team, data=FIELDS, files={"file": data})
        assert (response.status_code, f"{LIMIT_MB} MB" in response.text) == (413, True), response.text


def test_a_reader_waits_while_the_web_server_restarts(proxied):
    proxied.stop(proxied.web)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(proxied.http.get, "/competitions/morpho/")
        time.sleep(1)
        proxied.web = proxied.start("web")
    assert waiting.result().status_code == 200


@pytest.mark.parametrize(("trusted_proxies", "expected_client"), [("", HOST), (f"{HOST}/32", "198.51.100.7")])
def test_the_client_address_passes_a_load_balancer_only_if_it_is_trusted(tmp_path, trusted_proxies, expected_client):
    with ProxiedSite(tmp_path / "site") as site:
        logging_variables = {"GOLDBOARD_LOG_FORMAT": "json", "GOLDBOARD_LOG_LEVEL": "info"}
        site.start_proxy(TRUSTED_PROXIES=trusted_proxies, GOLDBOARD_PROXIES="2", **logging_variables)
        site.start("web")
        site.http.get("/healthz", headers={"X-Forwarded-For": "203.0.113.1, 198.51.100.7"})
        assert re.findall(r'"client": "(.*?)"', site.log.read_text()) == [expected_client]


def test_the_daily_backup_script_writes_one_backup_and_deletes_old_ones(site):
    site.run("load", factories.write_competition(site.directory / "morpho"))
    backups = site.directory / "backups"
    backups.mkdir()
    for name in ("daily-2020-01-01.tar.gz", "manual.tar.gz"):
        (backups / name).touch()
        os.utime(backups / name, (0, 0))
    # A failing `sleep` ends the script after its first pass.
    (site.directory / "sleep").symlink_to(find_program("false"))
    path = os.pathsep.join([str(site.directory), str(Path(sys.executable).parent), os.environ["PATH"]])
    for _ in range(2):
        process = run_program("sh", DEPLOY / "daily-backup.sh", backups, env=site.environment | {"PATH": path})
        assert process.stderr == ""
    daily_backup, manual_backup = sorted(backups.iterdir())
    assert manual_backup.name == "manual.tar.gz"
    assert "is a whole backup" in site.run("restore", "--check", daily_backup)


def test_systemd_finds_no_fault_in_the_units_and_their_commands_exist(tmp_path):
    shutil.copytree(DEPLOY / "systemd", tmp_path, dirs_exist_ok=True)
    for unit in tmp_path.glob("*.service"):
        command = re.search(r"/opt/goldboard/bin/goldboard (\w+)", unit.read_text())[1]
        assert run_goldboard(command, "--help").returncode == 0
        unit.write_text(unit.read_text().replace("/opt/goldboard/bin", str(Path(sys.executable).parent)))
    services = sorted(tmp_path.glob("*.service"))
    process = run_program(
        find_program("systemd-analyze"), "verify", "--recursive-errors=no", *services, *tmp_path.glob("*.timer")
    )
    assert (process.returncode, process.stdout + process.stderr) == (0, "")
    for unit in services:  # Of 100. A unit that misses the shared hardening gets over 90.
        assert run_program("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit).returncode == 0


def run_compose_config(directory, settings):
    shutil.copy(DEPLOY / "compose.yaml", directory)
    (directory / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    command = [find_program(str(COMPOSE), "docker-compose"), "config", "--format", "json"]
    return run_program(*command, cwd=directory, env={"PATH": os.environ["PATH"], "HOME": str(directory)})


REQUIRED = {"GOLDBOARD_URL": "https://tasks.example.org", "POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second"}


def test_compose_passes_settings_on_and_publishes_only_the_proxy(tmp_path):
    process = run_compose_config(tmp_path, REQUIRED | {"GOLDBOARD_WORKERS": "4"})
    assert (process.returncode, process.stderr) == (0, "")
    services = json.loads(process.stdout)["services"]
    ports = [(name, port) for name, service in services.items() for port in service.get("ports", [])]
    assert {name for name, port in ports if port.get("host_ip") != HOST} == {"proxy"}
    environment = services["worker"]["environment"]
    assert environment == services["web"]["environment"] == services["backup"]["environment"]
    show = "import competition.settings as s; print(s.WORKERS, s.DATABASES['default']['PASSWORD'], s.REDIS_URL)"
    process = run_program(sys.executable, "-c", show, env=os.environ | environment)
    assert process.stdout.split() == ["4", "first", "redis://:second@redis/0"], process.stderr


@pytest.mark.parametrize("name", REQUIRED)
def test_compose_has_no_default_password_or_address(tmp_path, name):
    process = run_compose_config(tmp_path, REQUIRED | {name: ""})
    assert process.returncode and f"{name} is missing" in process.stderr


def test_the_manual_lists_every_setting_and_no_other():
    source = "".join((ROOT / "competition" / name).read_text() for name in ("settings.py", "runtime/data_directory.py"))
    variables = set(re.findall(r'(?:env\.\w+|environ\.get)\(\s*"([A-Z][A-Z0-9_]+)"', source))
    rows = re.findall(r"^\| (`[A-Z].*?) \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == variables
