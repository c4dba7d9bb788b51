"""A segmentation task that injects the fault named on an upload's first line. The fault tests' workers load it."""

import ctypes
import errno
import os
import signal
import time
from pathlib import Path

from scoring.segmentation import Segmentation


def get_control_path(name):
    return Path(os.environ["FAULT_CONTROL_DIRECTORY"], name)


def record_event(event):
    with get_control_path("trace").open("a") as trace:
        trace.write(f"{event} {os.getpid()}\n")


def hold_gil(seconds):
    ctypes.PyDLL(None).sleep(seconds)


class FaultyTask(Segmentation):
    def __init__(self, gold, input, options):
        super().__init__(gold, input, options)
        if gold.name == "gold":
            if get_control_path("crash_on_gold").exists() and b"poison" in gold.data:
                os.kill(os.getpid(), signal.SIGKILL)
            record_event("prepare")

    @classmethod
    def precompile(cls):
        super().precompile()
        record_event("precompile")

    def tally(self, system):
        fault = system.data.split(b"\n")[0].decode()
        if system.name != "example":
            record_event(fault)
        match fault:
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                hold_gil(120)
            case "hold_gil":
                hold_gil(12)
            case "exhaust_memory":
                self.buffers = [bytearray(50 << 20) for _ in range(20)]
            case "fill_disk" if not get_control_path("unblock").exists():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            case "block":
                while not get_control_path("unblock").exists():
                    time.sleep(0.05)
        return super().tally(system)


class SlowFaultyTask(FaultyTask):
    slow = True
