"""The isolation and the limits of scoring programs, against files and listeners that each test creates."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from scoring import Refused
from scoring.program.sandbox import Limits, run_sandboxed, validate_sandbox
from tests.support import ROOT, find_program

MEGABYTE = 2**20


@pytest.fixture
def run_script(tmp_path):
    find_program("bwrap")
    for name in ("program", "input"):
        (tmp_path / name).mkdir(mode=0o700)

    def run(script, hidden_paths=(), **limits):
        arguments = ["python3", "-c", f"import os, subprocess, sys, time\n{script}"]
        return run_sandboxed(arguments, tmp_path / "program", tmp_path / "input", Limits(**limits), hidden_paths)

    return run


def is_running(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes().endswith(f"\0{marker}\0".encode()):
                return True
    return False


def wait_until(predicate):
    deadline = time.monotonic() + 30
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_program_reads_its_input_and_writes_scores_with_installed_packages(run_script, tmp_path):
    (tmp_path / "input/gold.txt").write_text("1 2 3")
    (tmp_path / "input/gold.txt").chmod(0o600)
    (tmp_path / "program/helper.py").write_text("NAME = 'mean'")
    run = run_script(
        "import helper, multiprocessing, numpy\n"
        "multiprocessing.Lock()\n"
        "print(f'{helper.NAME}:', numpy.loadtxt('../input/gold.txt').mean(), file=open('../output/scores.txt', 'w'))\n"
        "print(os.getcwd()); print('warning', file=open('/dev/stderr', 'w'))"
    )
    assert (run.failure, run.log) == ("", "/app/program\nwarning\n")
    assert run.score_files == {"scores.txt": b"mean: 2.0\n"}


def test_a_failure_gives_the_exit_status_or_the_signal(run_script, tmp_path):
    run = run_script("import missing_module")
    assert run.failure == "The program exited with status 1."
    assert "No module named 'missing_module'" in run.log
    assert "killed by signal 6" in run_script("os.abort()").failure
    run = run_sandboxed(["missing-command"], tmp_path, tmp_path, Limits())
    assert "Cannot start 'missing-command'" in run.log


def test_other_files_and_the_environment_are_invisible(run_script, tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_SECRET", "value")
    secret_path = tmp_path / "secret"
    secret_path.write_text("value")
    (tmp_path / "input/link").symlink_to(secret_path)
    paths = [str(secret_path), "/app/input/link", str(ROOT / "pyproject.toml"), f"/proc/{os.getpid()}"]
    run = run_script(f"print([path for path in {paths} if os.path.exists(path)], 'TEST_SECRET' in os.environ)")
    assert run.log == "[] False\n"


def test_only_the_output_and_temporary_directories_are_writable_and_nothing_persists(run_script):
    directories = ["/", "/app", "/app/bin", "/app/program", "/app/input", "/app/output", "/tmp", "/dev", "/usr/lib"]
    run = run_script(f"print([path for path in {directories} if os.access(path, os.W_OK)]); open('/tmp/state', 'w')")
    assert (run.failure, run.log) == ("", "['/app/output', '/tmp']\n")
    assert run_script("print(os.path.exists('/tmp/state'))").log == "False\n"


def test_another_interpreter_is_used_and_hidden_paths_inside_it_are_masked(run_script, tmp_path, monkeypatch):
    prefix = tmp_path / "scorer environment"
    venv.create(prefix, symlinks=True)
    (prefix / "lib/data").mkdir()
    (next(prefix.glob("lib/*/site-packages")) / "editable.pth").write_text(f"{tmp_path / 'program'}\n")
    paths = [prefix / name for name in ("lib/visible", "lib/data/gold", "lib/key", "beside")]
    for path in paths:
        path.write_text("content")
    monkeypatch.setenv("GOLDBOARD_SCORER_PYTHON", str(prefix / "bin/python"))
    script = f"print(sys.prefix); subprocess.run(['cat', *{list(map(str, paths))}], stderr=subprocess.DEVNULL)"
    assert run_script(script).log == f"{prefix}\n{'content' * 3}"
    assert run_script(script, [prefix / "lib/data", prefix / "lib/key"]).log == f"{prefix}\ncontent"


def test_a_loopback_listener_is_unreachable(run_script):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run = run_script(f"import socket; socket.create_connection({listener.getsockname()}, 5)")
    assert "ConnectionRefusedError" in run.log


def test_the_program_has_no_privileges_over_the_launcher(run_script):
    assert "CapEff:\t0000000000000000" in run_script("print(open('/proc/self/status').read())").log
    assert "PermissionError" in run_script("open('/proc/1/fd/1', 'w')").log
    assert "PermissionError" in run_script("os.unshare(os.CLONE_NEWUSER)").log


def test_the_time_limit_holds_after_the_log_is_closed(run_script):
    run = run_script("os.close(1); os.close(2); time.sleep(600)", seconds=0.5)
    assert run.failure == "The program exceeded the time limit of 0.5 s."


def test_one_allocation_cannot_exceed_the_memory_limit(run_script):
    assert "MemoryError" in run_script("bytearray(200 * 2**20)", memory_bytes=100 * MEGABYTE).log


@pytest.mark.parametrize(
    "script",
    [
        "os.fork(); os.fork(); data = b'x' * 40 * 2**20",
        "for name in ('/tmp/a', '/dev/shm/b'): open(name, 'wb').write(bytes(50 * 2**20))",
    ],
)
def test_the_memory_limit_covers_all_processes_and_temporary_files(run_script, script):
    run = run_script(f"{script}\ntime.sleep(600)", memory_bytes=100 * MEGABYTE, seconds=30)
    assert run.failure == "The program exceeded the memory limit of 100 MB."


def test_the_process_limit_applies_to_each_run_separately(run_script):
    script = "for _ in range({}): subprocess.Popen(['sleep', '600'])\ntime.sleep(1)"
    assert "limit of 8 processes" in run_script(script.format(20), process_count=8).failure
    with ThreadPoolExecutor() as executor:
        runs = [executor.submit(run_script, script.format(7), process_count=8) for _ in range(2)]
    assert [run.result().failure for run in runs] == ["", ""]


@pytest.mark.parametrize("script", ["while True: print('x' * 9999)", "open('../output/a', 'wb').write(bytes(2**21))"])
def test_output_is_limited(run_script, script):
    assert run_script(script, output_bytes=MEGABYTE).failure == "The program exceeded the output limit of 1 MB."


def test_a_long_log_retains_its_start_and_its_end(run_script):
    run = run_script("print('start', 'x' * 200_000, 'end')")
    assert run.log.startswith("start") and run.log.endswith("end\n")
    assert "bytes omitted" in run.log and len(run.log) < 20_000


@pytest.mark.parametrize("call", ["os.symlink('/app/input/gold', path)", "os.mkfifo(path)", "os.mkdir(path)"])
def test_only_regular_score_files_are_read(run_script, tmp_path, call):
    (tmp_path / "input/gold").write_text("{}")
    run = run_script(f"path = '/app/output/scores.json'; {call}")
    assert (run.failure, run.score_files) == ("The program's scores.json is not a regular file.", {})


def test_a_background_process_ends_with_the_run(run_script):
    marker = uuid.uuid4().hex
    command = ["sh", "-c", "sleep 600; true", marker]
    assert run_script(f"subprocess.Popen({command}, start_new_session=True)").failure == ""
    assert not is_running(marker)


def test_the_program_ends_when_its_caller_is_killed(tmp_path):
    find_program("bwrap")
    marker = uuid.uuid4().hex
    (tmp_path / "empty").mkdir()
    script = (
        "from scoring.program.sandbox import *\n"
        f"run_sandboxed({json.dumps(['sh', '-c', 'sleep 60; true', marker])}, Path('empty'), Path('empty'), Limits())"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment) as caller:
        try:
            wait_until(lambda: is_running(marker))
        finally:
            caller.kill()
    wait_until(lambda: not is_running(marker))


def test_validation_gives_the_cause_and_a_hint(tmp_path, monkeypatch):
    find_program("bwrap")
    validate_sandbox()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match=r"not on the PATH.*apt-get install bubblewrap"):
        validate_sandbox()
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permission to create a namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(Refused, match=r"No permission to create a namespace.*docs/deployment.md"):
        validate_sandbox()
