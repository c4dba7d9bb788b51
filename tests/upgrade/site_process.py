"""Runs the current code as its users do: through the `goldboard` command and HTTP."""

import email
import email.policy
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.upgrade.releases import get_environment, run_command

GOLDBOARD = Path(sys.executable).with_name("goldboard")
HOST = "127.0.0.1"
STARTUP_TIMEOUT = 300
"""In seconds. It includes compiling every task."""


def retry_until_passing(check, timeout=90):
    """Call `check` until it raises no AssertionError, or for `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.5)


class SmtpHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 localhost\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"QUIT"):
                self.wfile.write(b"221 Bye\r\n")
                return
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 Continue\r\n")
                self.read_message()
            self.wfile.write(b"250 OK\r\n")

    def read_message(self):
        lines = []
        for line in self.rfile:
            if line == b".\r\n":
                break
            lines.append(line)
        self.server.messages.append(email.message_from_bytes(b"".join(lines), policy=email.policy.default))


@contextmanager
def run_smtp_server():
    with socketserver.ThreadingTCPServer((HOST, 0), SmtpHandler) as server:
        server.messages = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Site:
    def __init__(self, directory, plugin_directory):
        self.directory = directory
        self.data_directory = directory / "data"
        self.environment = get_environment()
        self.environment["GOLDBOARD_DATA"] = str(self.data_directory)
        self.environment["PYTHONPATH"] = str(plugin_directory)

    def run_goldboard(self, *arguments):
        return run_command(GOLDBOARD, *arguments, cwd=self.directory, env=self.environment)

    @contextmanager
    def serve(self):
        """Run `goldboard serve` with a mail server, whose messages are in `self.emails`."""
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://{HOST}:{port}"
        log_path = self.directory / "serve.log"
        with run_smtp_server() as smtp_server, log_path.open("w") as log, self.create_client() as self.client:
            self.emails = smtp_server.messages
            self.environment["GOLDBOARD_URL"] = self.url
            self.environment["EMAIL_URL"] = f"smtp://{HOST}:{smtp_server.server_address[1]}"
            command = [GOLDBOARD, "serve", "--port", str(port)]
            process = subprocess.Popen(command, cwd=self.directory, env=self.environment, stdout=log, stderr=log)
            try:
                retry_until_passing(lambda: self.check_health(process), STARTUP_TIMEOUT)
                yield
            finally:
                process.send_signal(signal.SIGINT)
                try:
                    process.wait(60)
                finally:
                    process.kill()
                    print(log_path.read_text())

    def check_health(self, process):
        if process.poll() is not None:
            raise RuntimeError(f"goldboard serve exited with {process.returncode}.")
        try:
            self.get("/healthz")
        except httpx.TransportError as error:
            raise AssertionError(error) from error

    def create_client(self, session_key=None):
        cookies = {"sessionid": session_key} if session_key else {}
        return httpx.Client(base_url=self.url, cookies=cookies, trust_env=False, timeout=60)

    def get(self, path, token=None):
        response = self.client.get(path, headers={"Authorization": f"Bearer {token}"} if token else {})
        assert response.status_code == 200, f"{path}: {response.status_code} {response.text}"
        return response

    def wait_until_scored(self, submission_id, token):
        def get_final_status():
            status = self.get(f"/api/v1/submissions/{submission_id}", token).json()["status"]
            assert status not in ("queued", "scoring"), f"Submission {submission_id} is still {status}."
            return status

        assert retry_until_passing(get_final_status, STARTUP_TIMEOUT) == "scored"
