"""Process 1 of the sandbox: start the program, enforce its limits, and print the result as JSON.

It is passed to `python -c`, so it imports only the standard library. When it exits, the kernel kills every other
process of the sandbox.
"""

import json
import os
import resource
import select
import signal
import stat
import sys
import time
from pathlib import Path

NOBODY_ID = 65534
POLL_SECONDS = 0.02
LOG_PART_BYTES = 8192  # Retained from the start of the log, and again from its end.
READ_BYTES = 2**16
MAX_OPEN_FILES = 1024
MAX_SCORE_FILE_BYTES = 2**20
SCORE_FILENAMES = ("scores.json", "scores.txt")
OUTPUT_DIRECTORY = "/app/output"
# Indices into /proc/PID/stat, counted from the field after the command's name.
THREAD_COUNT_INDEX = 17
RESIDENT_PAGES_INDEX = 21


class ProgramError(Exception):
    """The run has failed. The message is a sentence that gives the cause."""


class Log:
    """The start and the end of what the program writes to a pipe."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.content = bytearray()
        self.byte_count = 0

    def read_block(self) -> bool:
        """Read from the pipe once. Return False at its end."""
        block = os.read(self.descriptor, READ_BYTES)
        self.byte_count += len(block)
        self.content += block
        del self.content[LOG_PART_BYTES:-LOG_PART_BYTES]
        return bool(block)

    def format_text(self) -> str:
        omitted_count = self.byte_count - len(self.content)
        marker = f"\n[{omitted_count:,} bytes omitted]\n".encode() if omitted_count else b""
        content = self.content[:LOG_PART_BYTES] + marker + self.content[LOG_PART_BYTES:]
        # PostgreSQL cannot store NUL in text.
        return content.decode(errors="replace").replace("\0", "\ufffd")


def restrict_process(request: dict) -> None:
    """Give up this process's privileges, and set its resource limits."""
    # When the machine runs out of memory, the kernel kills the program first.
    Path("/proc/self/oom_score_adj").write_text("1000")
    if os.getuid() == 0:
        # RLIMIT_NPROC does not apply to root.
        os.setgroups([])
        os.setgid(NOBODY_ID)
        os.setuid(NOBODY_ID)
    # In a user namespace of its own and with no mapped user, the program has its own process count,
    # cannot trace the launcher or open its descriptors, and cannot create further namespaces.
    os.unshare(os.CLONE_NEWUSER)
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_DATA: request["memory_bytes"],
        resource.RLIMIT_FSIZE: request["memory_bytes"],
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        # One more than allowed, so that `validate_usage` sees the excess and names it.
        resource.RLIMIT_NPROC: request["process_count"] + 1,
    }
    for resource_id, limit in limits.items():
        inherited_limit = resource.getrlimit(resource_id)[1]
        effective_limit = limit if inherited_limit == resource.RLIM_INFINITY else min(limit, inherited_limit)
        resource.setrlimit(resource_id, (effective_limit, effective_limit))


def start_program(request: dict) -> tuple[int, Log]:
    """Fork and execute the program. Return its process id and its log."""
    read_descriptor, write_descriptor = os.pipe()
    # So that the program can open /dev/stdout after a change of user.
    os.fchmod(write_descriptor, 0o622)
    process_id = os.fork()
    if process_id:
        os.close(write_descriptor)
        return process_id, Log(read_descriptor)
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(write_descriptor, 1)
        os.dup2(write_descriptor, 2)
        restrict_process(request)
        # Python ignores these two, and the program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execvpe(request["arguments"][0], request["arguments"], request["environment"])
    except OSError as error:
        os.write(2, f"Cannot start {request['arguments'][0]!r}: {error.strerror}\n".encode())
    finally:
        os._exit(127)


def measure_directory_bytes(mount_point: str) -> int:
    usage = os.statvfs(mount_point)
    # An empty file occupies about a kilobyte of the kernel's memory.
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + (usage.f_files - usage.f_ffree) * 1024


def validate_usage(request: dict, log: Log) -> None:
    """Raise `ProgramError` if the program's processes together exceed a limit other than time."""
    thread_count = 0
    memory_bytes = measure_directory_bytes("/tmp") + measure_directory_bytes("/dev/shm")
    for process_directory in Path("/proc").glob("[0-9]*"):
        if process_directory.name == "1":
            continue
        try:
            fields = (process_directory / "stat").read_bytes().rpartition(b")")[2].split()
        except FileNotFoundError, ProcessLookupError:
            continue
        thread_count += int(fields[THREAD_COUNT_INDEX])
        memory_bytes += int(fields[RESIDENT_PAGES_INDEX]) * resource.getpagesize()
    if thread_count > request["process_count"]:
        raise ProgramError(f"The program exceeded the limit of {request['process_count']} processes and threads.")
    if memory_bytes > request["memory_bytes"]:
        raise ProgramError(f"The program exceeded the memory limit of {request['memory_bytes'] / 2**20:g} MB.")
    if max(log.byte_count, measure_directory_bytes(OUTPUT_DIRECTORY)) > request["output_bytes"]:
        raise ProgramError(f"The program exceeded the output limit of {request['output_bytes'] / 2**20:g} MB.")


def wait_for_program(process_id: int, log: Log, request: dict) -> None:
    """Collect the log until the program exits. Raise `ProgramError` unless it succeeds within its limits."""
    deadline = time.monotonic() + request["seconds"]
    descriptors = [0, log.descriptor]
    while True:
        readable = select.select(descriptors, [], [], POLL_SECONDS)[0]
        if 0 in readable:
            sys.exit("The calling process has exited.")
        if log.descriptor in readable and not log.read_block():
            descriptors.remove(log.descriptor)
        validate_usage(request, log)
        if time.monotonic() > deadline:
            raise ProgramError(f"The program exceeded the time limit of {request['seconds']:g} s.")
        # Process 1 also inherits orphans, and must reap them.
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            if child[0] != process_id:
                continue
            exit_code = os.waitstatus_to_exitcode(child[1])
            validate_usage(request, log)
            if exit_code < 0:
                raise ProgramError(f"The program was killed by signal {-exit_code} ({signal.strsignal(-exit_code)}).")
            if exit_code > 0:
                raise ProgramError(f"The program exited with status {exit_code}.")
            return


def kill_remaining_processes() -> None:
    """Kill and reap every other process of the sandbox, so that the output directory can no longer change."""
    try:
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
    except ProcessLookupError, ChildProcessError:
        return


def read_score_file(filename: str) -> bytes:
    path = f"{OUTPUT_DIRECTORY}/{filename}"
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise ProgramError(f"The program's {filename} is not a regular file.")
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            content = file.read(MAX_SCORE_FILE_BYTES + 1)
    except PermissionError:
        raise ProgramError(f"The program's {filename} is not readable.") from None
    if len(content) > MAX_SCORE_FILE_BYTES:
        raise ProgramError(f"The program's {filename} is larger than {MAX_SCORE_FILE_BYTES // 2**20} MB.")
    return content


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The launcher must be process 1 of a sandbox.")
    # Process 1 receives only the signals that it handles.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    request = json.loads(sys.argv[1])
    start_time = time.monotonic()
    process_id, log = start_program(request)
    failure = ""
    score_files = {}
    try:
        try:
            wait_for_program(process_id, log, request)
        finally:
            kill_remaining_processes()
        for filename in SCORE_FILENAMES:
            if os.path.lexists(f"{OUTPUT_DIRECTORY}/{filename}"):
                score_files[filename] = read_score_file(filename).hex()
    except ProgramError as error:
        failure = str(error)
    while select.select([log.descriptor], [], [], 0)[0] and log.read_block():
        pass
    seconds = time.monotonic() - start_time
    print(json.dumps({"failure": failure, "log": log.format_text(), "score_files": score_files, "seconds": seconds}))


if __name__ == "__main__":
    main()
