"""Kernels are compiled by the first command or by `precompile`, and never again."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.benchmarks.startup import write_example_arguments
from tests.helpers.site_process import Site
from tests.scoring.tracks import COUNTING_TASK_NAMES
from tests.support import GOLDBOARD, ROOT

KERNEL_SCRIPT = """
from scoring.cli.terminal import announce_compilation
from scoring.jit import compile_kernel

@compile_kernel
def double(number):
    return 2 * number

with announce_compilation(precompile_on_exit=False):
    print(double(2))
"""


@pytest.mark.parametrize("name", COUNTING_TASK_NAMES)
def test_after_precompiling_no_input_needs_another_kernel(name, tmp_path):
    command = [sys.executable, "-m", "tests.scoring.varied_inputs", *map(str, write_example_arguments(name, tmp_path))]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout) == (0, ""), process.stderr


def test_only_the_jit_module_calls_njit():
    importing_paths = [path for path in (ROOT / "scoring").rglob("*.py") if "njit" in path.read_text("utf-8")]
    assert importing_paths == [ROOT / "scoring" / "jit.py"]


@pytest.mark.lengthy
def test_the_first_command_announces_compilation_and_compiles_for_all_later_ones(tmp_path):
    def get_standard_error(name):
        command = [*GOLDBOARD, "score", *write_example_arguments(name, tmp_path)]
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr

    assert [line.split()[0] for line in get_standard_error("segmentation").splitlines()] == ["Compiling"]
    assert not [name for name in COUNTING_TASK_NAMES if "Compiling" in get_standard_error(name)]


@pytest.mark.lengthy
def test_a_new_worker_machine_compiles_before_any_task_is_loaded(tmp_path):
    with Site(tmp_path / "site") as site:
        site.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
        site.start("worker")
        command = [*GOLDBOARD, "score", *write_example_arguments("parsing", tmp_path)]
        assert subprocess.run(command, env=site.environment, capture_output=True, check=True).stderr == b""


@pytest.fixture
def run_read_only(tmp_path):
    """Run a kernel whose directory can hold no cache. Unlike permissions, a file named __pycache__ stops root too."""
    (tmp_path / "kernel.py").write_text(KERNEL_SCRIPT)
    (tmp_path / "__pycache__").touch()
    base_environment = {
        name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    }

    def run(home):
        environment = {**base_environment, "HOME": str(tmp_path / home), "TMPDIR": str(tmp_path)}
        process = subprocess.run(
            [sys.executable, tmp_path / "kernel.py"], env=environment, capture_output=True, check=True
        )
        assert process.stdout == b"4\n"
        return process.stderr.decode()

    return run


@pytest.mark.parametrize(
    ("home", "cache_directory"), [("home", "home"), ("kernel.py", f"goldboard-kernels-{os.getuid()}")]
)
def test_a_read_only_install_compiles_once_with_or_without_a_home(run_read_only, tmp_path, home, cache_directory):
    assert run_read_only(home).startswith("Compiling")
    assert run_read_only(home) == ""
    assert list((tmp_path / cache_directory).rglob("*.nbc"))


def test_a_temporary_directory_that_others_can_write_is_not_used(run_read_only, tmp_path):
    directory = tmp_path / f"goldboard-kernels-{os.getuid()}"
    directory.mkdir()
    directory.chmod(0o777)
    assert "Set NUMBA_CACHE_DIR" in run_read_only("kernel.py")
    assert not list(directory.iterdir())


IMPORTING_KERNEL_SCRIPT = """
from scoring.jit import compile_kernel
from scoring.intermediate import (
    VALUE,
)

kernel = compile_kernel(lambda: VALUE)
print(kernel(), bool(kernel.stats.cache_hits))
"""


def test_a_kernel_is_recompiled_only_when_a_module_that_it_imports_changes(tmp_path):
    package = shutil.copytree(ROOT / "scoring", tmp_path / "scoring", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "kernel.py").write_text(IMPORTING_KERNEL_SCRIPT)
    (package / "intermediate.py").write_text("from scoring import constant\nVALUE = constant.VALUE")
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def write_and_run(module, value):
        (package / f"{module}.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-m", "scoring.kernel"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert write_and_run("constant", 1) == "1 False"
    assert write_and_run("unrelated", 5) == "1 True"
    assert write_and_run("constant", 22) == "22 False"
