"""The files of the host that a sandboxed program may read: system software, interpreters and its own inputs."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Neither all of /usr nor all of /etc: /usr/src, /usr/local/etc and /etc can hold a checkout or secrets.
SYSTEM_PATHS = (
    *("/bin", "/sbin", "/lib", "/lib64"),
    *("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/usr/local/bin", "/usr/local/lib", "/etc/alternatives", "/etc/ld.so.cache"),
)
# Not the whole prefix: a virtual environment can share its directory with a checkout or the data directory.
PREFIX_ENTRIES = ("bin", "lib", "lib64", "pyvenv.cfg")
INSPECTION_SCRIPT = "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix]))"
INSPECTION_TIMEOUT_SECONDS = 60


class SandboxError(RuntimeError):
    """The sandbox could not start, or ended without a result."""


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    prefixes: tuple[Path, ...]


def get_current_interpreter() -> Interpreter:
    # Under uWSGI or mod_wsgi, `sys.executable` is not Python.
    executable = Path(sys.exec_prefix, "bin", f"python{sys.version_info.major}.{sys.version_info.minor}")
    return Interpreter(executable, (Path(sys.prefix), Path(sys.base_prefix)))


def get_scorer_interpreter() -> Interpreter:
    """Return the interpreter that GOLDBOARD_SCORER_PYTHON names, or else the current one."""
    name = os.environ.get("GOLDBOARD_SCORER_PYTHON")
    return _inspect_interpreter(name) if name else get_current_interpreter()


@cache
def _inspect_interpreter(name: str) -> Interpreter:
    command = [shutil.which(name) or name, "-E", "-c", INSPECTION_SCRIPT]
    try:
        output = subprocess.check_output(command, cwd="/", timeout=INSPECTION_TIMEOUT_SECONDS)
        executable, *prefixes = json.loads(output)
    except (OSError, subprocess.SubprocessError, ValueError) as error:
        raise SandboxError(f"GOLDBOARD_SCORER_PYTHON={name} is not a working Python interpreter: {error}") from error
    return Interpreter(Path(executable), tuple(map(Path, prefixes)))


def build_mount_options(directories: dict[Path, Path], hidden_paths: Sequence[Path]) -> list[str]:
    """Return bwrap's options for all read-only mounts. `directories` maps further mount points to their sources."""
    interpreters = (get_current_interpreter(), get_scorer_interpreter())
    mounts = {path: path.resolve() for path in _list_software_paths(interpreters)}
    options = []
    # Python warns at each start unless these exist, so they are created empty.
    for directory in _list_editable_directories(interpreters):
        options += ["--perms", "0755", "--dir", directory]
    for link_path in _list_executable_links(interpreters):
        if not any(link_path.is_relative_to(mount_point) for mount_point in mounts):
            options += [*_build_parent_options(link_path), "--symlink", str(link_path.resolve()), str(link_path)]
    mounts |= {mount_point: source.resolve() for mount_point, source in directories.items()}
    for mount_point, source in mounts.items():
        options += [*_build_parent_options(mount_point), "--ro-bind", str(source), str(mount_point)]

    for hidden_path in _remove_nested_paths({path.resolve() for path in hidden_paths if path.exists()}):
        for mount_point, source in mounts.items():
            if not hidden_path.is_relative_to(source):
                continue
            masked_path = str(mount_point / hidden_path.relative_to(source))
            if hidden_path.is_dir():
                options += ["--tmpfs", masked_path, "--remount-ro", masked_path]
            else:
                options += ["--ro-bind", os.devnull, masked_path]
    return options


def _build_parent_options(path: Path) -> list[str]:
    """Create the parent directories of `path`, which bwrap would otherwise make accessible to their owner alone."""
    return ["--perms", "0755", "--dir", str(path.parent)]


def _list_software_paths(interpreters: Sequence[Interpreter]) -> list[Path]:
    paths = set(map(Path, SYSTEM_PATHS))
    for interpreter in interpreters:
        for prefix in interpreter.prefixes:
            paths.update(prefix / name for name in PREFIX_ENTRIES)
            paths.update(prefix.resolve() / name for name in PREFIX_ENTRIES)
    return _remove_nested_paths({path for path in paths if path.exists()})


def _list_editable_directories(interpreters: Sequence[Interpreter]) -> list[str]:
    """Return the directories that editable installs add to the module search path."""
    directories: set[str] = set()
    for interpreter in interpreters:
        for path in interpreter.prefixes[0].glob("lib/python*/site-packages/*.pth"):
            directories.update(line for line in path.read_text().splitlines() if line.startswith("/"))
    return sorted(directories)


def _list_executable_links(interpreters: Sequence[Interpreter]) -> list[Path]:
    """Return the symbolic links that lead from each interpreter's executable to its file."""
    link_paths = set()
    for interpreter in interpreters:
        path = interpreter.executable
        while path != path.resolve():
            link_paths.add(path)
            path = Path(os.path.normpath(path.parent / path.readlink())) if path.is_symlink() else path.resolve()
    return sorted(link_paths)


def _remove_nested_paths(paths: set[Path]) -> list[Path]:
    return sorted(path for path in paths if paths.isdisjoint(path.parents))
