"""A site in real processes, used through its commands and its API."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress

import httpx

from tests.servers import find_free_ports
from tests.support import GOLDBOARD, find_program

CELERY = [sys.executable, "-m", "celery", "-A", "competition"]
STARTUP_MESSAGE = "Press Ctrl-C"
EVALUATION_PROGRAM = """
import json
from competition.runtime import startup
startup.open_site()
from competition.models import *
from competition.services import administration
print(json.dumps({expression}))
"""


def find_free_port():
    return find_free_ports(1)[0]


def wait_until(condition, timeout_seconds=120):
    """Return the first true value of `condition()`. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_seconds} seconds."
        time.sleep(0.1)
    return value


def list_child_processes(parent_pid):
    """Return the arguments of each child of `parent_pid`, by its pid."""
    output = subprocess.check_output(["ps", "-ww", "-A", "-o", "pid=,ppid=,args="], text=True)
    rows = (line.split() for line in output.splitlines())
    return {int(pid): arguments for pid, ppid, *arguments in rows if int(ppid) == parent_pid}


def list_descendant_processes(parent_pid):
    pids = []
    for child_pid in list_child_processes(parent_pid):
        pids += [child_pid, *list_descendant_processes(child_pid)]
    return pids


def find_celery_process(launcher, queue_name="quick"):
    """Return the pid of the Celery main process that `goldboard serve` or `worker` runs for `queue_name`, or None."""
    for pid, arguments in list_child_processes(launcher.pid).items():
        if f"--queues={queue_name}" in arguments:
            return pid
    return None


def list_pool_processes(launcher, queue_name="quick"):
    """Return the pids of the processes that run the jobs of `queue_name`."""
    celery_pid = find_celery_process(launcher, queue_name)
    return list(list_child_processes(celery_pid)) if celery_pid else []


def kill_processes(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def is_process_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return state.strip()[:1] not in ("", "Z")


class Site(ExitStack):
    """Stops the processes that it has started when its `with` block ends."""

    def __init__(self, directory, goldboard_command=GOLDBOARD):
        super().__init__()
        directory.mkdir()
        self.directory = directory
        self.goldboard_command = goldboard_command
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"GOLDBOARD_DATA": str(directory / "data")}
        self.http = self.enter_context(httpx.Client(base_url=self.url, trust_env=False, timeout=60))
        self.log = directory / "log"
        self.log.touch()
        self.is_scaled_out = False

    def run(self, *arguments):
        """Run a `goldboard` command that must succeed, and return its output."""
        return self.run_program(*self.goldboard_command, *arguments)

    def run_program(self, *command):
        process = subprocess.run(
            list(map(str, command)),
            env=self.environment,
            cwd=self.directory,
            capture_output=True,
            text=True,
            check=False,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    def evaluate(self, expression):
        """Return the JSON-serializable value of `expression`, which can use the models and `administration`."""
        return json.loads(self.run_program(sys.executable, "-c", EVALUATION_PROGRAM.format(expression=expression)))

    def scale_out(self, servers):
        """Use `servers`, and give each process that is started from now on its own data directory."""
        self.environment |= servers.create_environment()
        self.is_scaled_out = True

    def spawn(self, *command):
        environment = dict(self.environment)
        if self.is_scaled_out:
            environment["GOLDBOARD_DATA"] = tempfile.mkdtemp(dir=self.directory)
        with self.log.open("a") as log:
            process = subprocess.Popen(command, env=environment, cwd=self.directory, stdout=log, stderr=log)
        self.callback(self.stop, process)
        return process

    def start(self, command="serve", port=None):
        """Start `goldboard COMMAND`, and return its process once it reports that it is running."""
        previous_count = self.log.read_text().count(STARTUP_MESSAGE)
        options = [] if command == "worker" else ["--port", str(port or self.port)]
        process = self.spawn(*self.goldboard_command, command, *options)

        def has_started_or_exited():
            return process.poll() is not None or self.log.read_text().count(STARTUP_MESSAGE) > previous_count

        wait_until(has_started_or_exited, timeout_seconds=600)  # It may have to compile every kernel.
        assert process.poll() is None, self.log.read_text()
        return process

    def stop(self, process):
        """Stop `process` as Ctrl-C would, and return its exit status."""
        process.send_signal(signal.SIGINT)
        try:
            return process.wait(30)
        finally:
            process.kill()

    def use_redis(self):
        port = str(find_free_port())
        process = self.spawn(find_program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "")
        wait_until(lambda: "Ready to accept connections" in self.log.read_text())
        self.environment["REDIS_URL"] = f"redis://127.0.0.1:{port}/0"
        return process

    def add_team(self, name, slug="morpho"):
        """Create a team, and return the headers that authenticate it."""
        token = self.run("team", "add", slug, name).splitlines()[-1]
        return {"Authorization": f"Bearer {token}"}

    def add_teams(self, count, slug="morpho"):
        call = f"administration.add_team(Competition.objects.get(slug={slug!r}), f'Team {{index}}', 'test')"
        tokens = self.evaluate(f"[{call}[1] for index in range({count})]")
        return [{"Authorization": f"Bearer {token}"} for token in tokens]

    def post(self, team, data, track="seg", language="eng", slug="morpho"):
        """Send an upload, and return the response."""
        fields = {"track": track, "language": language}
        url = f"/api/v1/competitions/{slug}/submissions"
        return self.http.post(url, headers=team, data=fields, files={"file": ("run.txt", data)})

    def upload(self, *arguments, **fields):
        """Send an upload that must be accepted, and return the id of its first submission."""
        response = self.post(*arguments, **fields)
        assert response.status_code == 202, response.text
        return response.json()["submissions"][0]["id"]

    def get_submission(self, team, submission_id):
        response = self.http.get(f"/api/v1/submissions/{submission_id}", headers=team)
        assert response.status_code == 200, response.text
        return response.json()

    def wait_for_submission(self, team, submission_id):
        """Return the submission once it is neither queued nor being scored."""

        def get_finished_submission():
            submission = self.get_submission(team, submission_id)
            return None if submission["status"] in ("queued", "scoring") else submission

        return wait_until(get_finished_submission)

    def get_leaderboard_rows(self, track="seg", language="eng", subset="public", slug="morpho"):
        response = self.http.get(f"/api/v1/competitions/{slug}/leaderboards/{track}/{language}?subset={subset}")
        assert response.status_code == 200, response.text
        return response.json()["rows"]

    def get_down_components(self):
        return self.http.get("/readyz").json()["down"]
