"""Real PostgreSQL, Redis and SeaweedFS, on free loopback ports and with data that is thrown away.

    with Servers() as servers:
        environment = os.environ | servers.create_environment()  # Give each process its own data directory.
        servers.postgresql.restart()
        with servers.redis.suspended():
            ...

`python -m tests.servers COMMAND...` runs a command with TEST_DATABASE_URL set to such a PostgreSQL.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import redis
lazy import boto3
lazy import psycopg
lazy from botocore.config import Config
lazy from botocore.exceptions import BotoCoreError, ClientError

from tests.support import find_program, skip_outside_ci

HOST = "127.0.0.1"
# Where .ci/run puts conda-forge's SeaweedFS.
SEAWEEDFS = Path("~/.cache/goldboard/seaweedfs/bin/weed").expanduser()


def find_free_ports(count):
    """Return `count` ports below the ephemeral range, where a client could take a stopped server's port."""
    ports = set()
    while len(ports) < count:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port := 10_000 + secrets.randbelow(20_000)))
            ports.add(port)
    return list(ports)


class Server:
    """Runs inside a `with`. After `stop` or `kill`, `start` brings it back on the same port with the same data."""

    stop_signal = signal.SIGTERM
    user_options = {}

    def __enter__(self):
        self.process = None
        self.directory = Path(tempfile.mkdtemp(prefix="goldboard-server-"))
        self.port, *self.other_ports = find_free_ports(8)
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.resume()
            self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def prepare(self):
        """Create the files that the first start needs."""

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def start(self):
        log = self.directory / "log"
        with log.open("a") as file:
            self.process = subprocess.Popen(
                self.build_command(), cwd=self.directory, stdout=file, stderr=file, **self.user_options
            )
        deadline = time.monotonic() + 120
        while not self.is_ready():
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.05)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        self._signal_all(signal.SIGKILL)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def suspend(self):
        """Suspend the server: its port stays open, and no request is answered."""
        self._signal_all(signal.SIGSTOP)

    def resume(self):
        self._signal_all(signal.SIGCONT)

    @contextmanager
    def suspended(self):
        self.suspend()
        try:
            yield
        finally:
            self.resume()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _signal_all(self, signal_number):
        """Signal the server and its children, as each child of PostgreSQL has its own process group."""
        if self.process.poll() is None:
            children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, check=False).stdout
            for pid in [self.process.pid, *map(int, children.split())]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal_number)


class PostgreSQL(Server):
    stop_signal = signal.SIGINT  # Fast shutdown: it disconnects its clients.

    def prepare(self):
        if not find_spec("psycopg"):
            skip_outside_ci("needs the extra called postgresql")
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))
        self.program_directory = Path(find_program(*debian[-1:], "initdb")).parent
        self.password = secrets.token_hex(8)
        (self.directory / "password").write_text(self.password)
        if os.geteuid() == 0:  # It will not run as root.
            self.user_options = {"user": "postgres", "group": "postgres", "extra_groups": []}
            for path in (self.directory, self.directory / "password"):
                shutil.chown(path, "postgres")
        options = ["--username=goldboard", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        command = [self.program_directory / "initdb", "--pgdata=data", "--no-sync", "--locale=C", *options]
        subprocess.run(command, cwd=self.directory, stdout=subprocess.DEVNULL, check=True, **self.user_options)

    def build_command(self):
        return [
            self.program_directory / "postgres",
            "-D",
            "data",
            "-h",
            HOST,
            "-p",
            str(self.port),
            "-k",
            "",
            "-N",
            "200",
        ]

    def is_ready(self):
        command = [self.program_directory / "pg_isready", "-q", "-h", HOST, "-p", str(self.port), "-U", "goldboard"]
        return subprocess.run([*command, "-d", "postgres"], check=False).returncode == 0

    def url(self, database="postgres"):
        return f"postgresql://goldboard:{self.password}@{HOST}:{self.port}/{database}"

    def create_environment(self):
        """Create a database, and return the variables that select it."""
        name = f"site_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {"DATABASE_URL": self.url(name)}


class PgBouncer(Server):
    """A connection pooler in front of every database of `postgresql`."""

    def __init__(self, postgresql, pool_mode):
        self.postgresql = postgresql
        self.pool_mode = pool_mode
        self.user_options = postgresql.user_options

    def prepare(self):
        (self.directory / "users").write_text(f'"goldboard" "{self.postgresql.password}"')
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={self.postgresql.port}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = users\npool_mode = {self.pool_mode}\n"
        )
        if self.user_options:
            for path in (self.directory, *self.directory.iterdir()):
                shutil.chown(path, self.user_options["user"])

    def build_command(self):
        return [find_program("pgbouncer", "/usr/sbin/pgbouncer"), "pgbouncer.ini"]


class Redis(Server):
    """It saves nothing, so a restart loses every message."""

    database_count = 0

    def build_command(self):
        return [
            find_program("redis-server"),
            "--bind",
            HOST,
            "--port",
            str(self.port),
            "--save",
            "",
            "--databases",
            "256",
        ]

    def flush(self):
        with redis.Redis(HOST, self.port) as client:
            client.flushall()

    def create_environment(self):
        """Create a database, and return the variables that select it."""
        self.database_count += 1
        return {"REDIS_URL": f"redis://{HOST}:{self.port}/{self.database_count}"}


class SeaweedFS(Server):
    """It is slow to come back after `stop`, so `suspended` makes a quicker outage."""

    stop_signal = signal.SIGKILL  # An orderly stop takes half a minute.

    def prepare(self):
        if not find_spec("boto3"):
            skip_outside_ci("needs the extra called s3")
        self.keys = {"accessKey": secrets.token_hex(8), "secretKey": secrets.token_hex(16)}
        identity = {"name": "goldboard", "credentials": [self.keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.directory / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def build_command(self):
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = [f"-{name}={port}" for name, port in zip(names, [self.port, *self.other_ports], strict=True)]
        network_options = [f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false", "-master.peers=none"]
        s3 = ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
        sockets = [f"-{part}.localSocket={self.directory / part}.sock" for part in ("s3", "filer")]
        volumes = ["-volume.max=1000", "-master.volumeSizeLimitMB=1024", "-volume.preStopSeconds=0"]
        return [
            find_program("weed", str(SEAWEEDFS)),
            "server",
            f"-dir={self.directory}",
            *network_options,
            *ports,
            *s3,
            *sockets,
            *volumes,
        ]

    @cached_property
    def client(self):
        config = Config(retries={"total_max_attempts": 1}, read_timeout=60, proxies={})
        keys = {"aws_access_key_id": self.keys["accessKey"], "aws_secret_access_key": self.keys["secretKey"]}
        return boto3.client("s3", "us-east-1", endpoint_url=f"http://{HOST}:{self.port}", config=config, **keys)

    def is_ready(self):
        """Return whether an object can be stored, which is well after the port opens."""
        try:
            if not self.client.list_buckets().get("Buckets"):
                self.client.create_bucket(Bucket="probe")
            self.client.put_object(Bucket="probe", Key="probe", Body=b"probe")
            return self.client.get_object(Bucket="probe", Key="probe")["Body"].read() == b"probe"
        except BotoCoreError, ClientError:
            return False

    def create_environment(self):
        """Create a bucket, and return the variables that select it."""
        name = f"site-{secrets.token_hex(4)}"
        self.client.create_bucket(Bucket=name)
        # The first write to a bucket allocates volumes, which can take longer than the site's timeout.
        self.client.put_object(Bucket=name, Key="probe", Body=b"probe")
        self.client.delete_object(Bucket=name, Key="probe")
        return {
            "S3_BUCKET": name,
            "S3_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "S3_ACCESS_KEY_ID": self.keys["accessKey"],
            "S3_SECRET_ACCESS_KEY": self.keys["secretKey"],
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": HOST,
        }


class Servers(ExitStack):
    """PostgreSQL, Redis and SeaweedFS. Each starts when it is first used."""

    @cached_property
    def postgresql(self):
        return self.enter_context(PostgreSQL())

    @cached_property
    def redis(self):
        return self.enter_context(Redis())

    @cached_property
    def s3(self):
        return self.enter_context(SeaweedFS())

    def create_environment(self):
        """Return the variables of a new, empty site whose processes share no disk."""
        key = {"GOLDBOARD_SECRET_KEY": secrets.token_hex(32)}
        return (
            self.postgresql.create_environment() | self.redis.create_environment() | self.s3.create_environment() | key
        )


if __name__ == "__main__":
    with PostgreSQL() as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": server.url()}))
