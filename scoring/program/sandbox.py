"""Run an untrusted program under bubblewrap, with no network and with limits on its resources."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from scoring.errors import Refused
from scoring.program.mounts import SandboxError, build_mount_options, get_current_interpreter, get_scorer_interpreter

LAUNCHER_PATH = Path(__file__).with_name("launcher.py")
# How long after `Limits.seconds` an unresponsive launcher is killed from outside.
LAUNCHER_GRACE_SECONDS = 10
# The launcher needs these as root. The program loses them with its change of user.
ROOT_CAPABILITIES = ("CAP_SETUID", "CAP_SETGID", "CAP_KILL", "CAP_DAC_READ_SEARCH")
ENVIRONMENT = {
    "HOME": "/tmp",
    "USER": "nobody",
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    # A fixed order of sets, so that `verify` reproduces a score.
    "PYTHONHASHSEED": "0",
    # By default these libraries start a thread for each core, and threads count as processes.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Limits:
    """The resources of one run, over all of its processes."""

    seconds: float = 120
    memory_bytes: int = 4 * 2**30  # Resident memory, plus the files in /tmp and /dev/shm.
    process_count: int = 64  # Threads included.
    output_bytes: int = 64 * 2**20  # For /app/output, and again for stdout and stderr together.


@dataclass(frozen=True)
class ProgramRun:
    """The outcome of one run. The program controls `log` and `score_files`, so both can quote gold."""

    failure: str  # A sentence, or "" after a success.
    log: str
    score_files: dict[str, bytes]
    seconds: float


def run_sandboxed(
    arguments: list[str],
    program_directory: Path,
    input_directory: Path,
    limits: Limits,
    hidden_paths: Sequence[Path] = (),
) -> ProgramRun:
    """Run `arguments` in /app/program, with /app/input to read and /app/output and /tmp to write.

    `hidden_paths` are masked where they lie inside a mounted directory.
    Raise `SandboxError` if the sandbox itself fails, which is no fault of the program or of its input.
    """
    bubblewrap = shutil.which("bwrap")
    if bubblewrap is None:
        raise SandboxError("bwrap is not on the PATH")
    interpreter = get_scorer_interpreter()
    directories = {Path("/app/program"): program_directory, Path("/app/input"): input_directory}
    command = [bubblewrap, *_build_isolation_options()]
    with ExitStack() as stack:
        if os.geteuid() == 0:
            staging_directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="goldboard-sandbox-")))
            for mount_point, directory in directories.items():
                copy_path = staging_directory / mount_point.name
                _copy_for_unprivileged_user(directory, copy_path, hidden_paths)
                directories[mount_point] = copy_path
        command += _build_writable_options(limits)
        command += build_mount_options(directories, hidden_paths)

        # A symbolic link would not do: Python finds its virtual environment from the path that started it.
        wrapper_script = f'#!/bin/sh\nexec {shlex.quote(str(interpreter.executable))} "$@"\n'
        wrapper_descriptors = []
        for name in ("python", "python3"):
            descriptor = stack.enter_context(tempfile.TemporaryFile()).fileno()
            os.pwrite(descriptor, os.fsencode(wrapper_script), 0)
            wrapper_descriptors.append(descriptor)
            command += ["--perms", "0755", "--file", str(descriptor), f"/app/bin/{name}"]

        search_path = f"/app/bin:{interpreter.executable.parent}:/usr/local/bin:/usr/bin:/bin"
        request = {"arguments": arguments, "environment": ENVIRONMENT | {"PATH": search_path}, **asdict(limits)}
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/app/program", "--"]
        command += [str(get_current_interpreter().executable), "-I", "-S"]
        command += ["-c", LAUNCHER_PATH.read_text(), json.dumps(request)]
        return _run_launcher(command, wrapper_descriptors, limits)


def validate_sandbox() -> None:
    """Raise `Refused`, with the remedy, unless the scorer's interpreter starts in the sandbox."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            run = run_sandboxed(["python3", "-c", ""], Path(directory), Path(directory), Limits())
        except SandboxError as error:
            cause = str(error)
        else:
            if not run.failure:
                return
            cause = f"{run.failure} {run.log}".strip()
    raise Refused(
        f"scoring programs run only in a bubblewrap sandbox, which cannot start here ({cause}). "
        "It needs Linux, the package (apt-get install bubblewrap) and permission to create user namespaces: "
        'see "Scoring programs" in docs/deployment.md'
    )


def _build_isolation_options() -> list[str]:
    options = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    options += ["--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.geteuid() != 0:
        return [*options, "--unshare-user"]
    for capability in ROOT_CAPABILITIES:
        options += ["--cap-add", capability]
    return options


def _build_writable_options(limits: Limits) -> list[str]:
    """Mount the writable directories in memory, so that their size is bounded and nothing survives the run."""
    options = ["--proc", "/proc", "--dev", "/dev", "--dir", "/app", "--dir", "/app/bin"]
    sizes = {"/tmp": limits.memory_bytes, "/dev/shm": limits.memory_bytes, "/app/output": limits.output_bytes}
    for mount_point, size in sizes.items():
        options += ["--perms", "0777", "--size", str(size), "--tmpfs", mount_point]
    return options


def _copy_for_unprivileged_user(directory: Path, copy_path: Path, hidden_paths: Sequence[Path]) -> None:
    """Copy `directory` with read permission for all, since root's programs run as another user."""
    resolved_paths = {path.resolve() for path in hidden_paths}

    def list_hidden_names(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name) in resolved_paths]

    shutil.copytree(directory.resolve(), copy_path, symlinks=True, ignore=list_hidden_names)
    for path in (copy_path, *copy_path.rglob("*")):
        if not path.is_symlink():
            is_executable = path.stat().st_mode & 0o100
            path.chmod(0o755 if is_executable else 0o644)


def _run_launcher(command: list[str], descriptors: list[int], limits: Limits) -> ProgramRun:
    # The launcher exits at the end of its stdin, so the sandbox never outlives this process.
    read_descriptor, write_descriptor = os.pipe()
    timeout = limits.seconds + LAUNCHER_GRACE_SECONDS
    try:
        process = subprocess.run(
            command,
            stdin=read_descriptor,
            capture_output=True,
            env={},
            pass_fds=descriptors,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return ProgramRun(f"The program exceeded the time limit of {limits.seconds:g} s.", "", {}, timeout)
    except OSError as error:
        raise SandboxError(str(error)) from error
    finally:
        os.close(read_descriptor)
        os.close(write_descriptor)
    if process.returncode != 0:
        message = process.stderr.decode(errors="replace").strip()
        raise SandboxError(message or f"bwrap exited with status {process.returncode}")
    result = json.loads(process.stdout)
    score_files = {name: bytes.fromhex(content) for name, content in result["score_files"].items()}
    return ProgramRun(result["failure"], result["log"], score_files, result["seconds"])
