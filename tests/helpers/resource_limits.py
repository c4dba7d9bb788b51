"""Running something in a process whose memory and processor time the kernel caps."""

import multiprocessing
import resource
from pathlib import Path

import pytest

from scoring import Refused

USAGE = Path("/proc/self/statm")


def run_with_limits(function, megabytes=500, seconds=10):
    """What the function returns, or the message of its refusal. The memory is on top of what the tests hold."""
    if not USAGE.exists():
        pytest.skip("needs Linux")
    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)

    def run():
        held = int(USAGE.read_text().split()[5]) * resource.getpagesize()
        for kind, cap in {"DATA": held + (megabytes << 20), "CPU": seconds, "CORE": 0}.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (cap, cap))
        try:
            sending.send(function())
        except Refused as error:
            sending.send(str(error))

    (process := context.Process(target=run)).start()
    sending.close()
    try:
        return receiving.recv()
    except EOFError:
        process.join()
        pytest.fail(f"crashed, or took over {megabytes} MB or {seconds} s (exit code {process.exitcode})")
    finally:
        process.join()
        receiving.close()
