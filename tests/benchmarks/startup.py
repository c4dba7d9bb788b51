"""Each task's whole command on a small file, against a Python that only imports the task's libraries."""

import sys

import numpy as np

import scoring
from tests.benchmarks.costs import measure_command
from tests.scoring.tracks import COUNTING_TASK_NAMES
from tests.support import GOLDBOARD

LIBRARIES = ("click", "numba", "numpy", "pandas", "pydantic", "rapidfuzz")
REPEATS = 5


def write_example_arguments(name, directory):
    """Write a task's example into `directory`, and return the arguments with which `goldboard score` scores it."""
    gold, system = scoring.find_task(name).example
    (directory / "gold").write_text(gold)
    (directory / "system").write_text(system)
    arguments = [name, directory / "gold", directory / "system"]
    if name == "speech":
        (directory / "corpus").write_text("cat\ncats\n")
        (directory / "units").write_text("<blank>\n<w>\nc\na\nt\ns\n")
        with (directory / "posteriors").open("wb") as stream:
            np.savez(stream, u1=20 * np.eye(6)[[2, 3, 4, 5, 1]] - 20)
        arguments += [f"-O{option}={directory / option}" for option in ("corpus", "units", "posteriors")]
        arguments += ["--input", directory / "corpus"]
    return arguments


def find_imported_libraries(arguments):
    """Run the command once, which also compiles if necessary, and return the `LIBRARIES` that it imported."""
    code = "import sys; from competition.cli import main; main.main(standalone_mode=False); print(*sys.modules)"
    _, output = measure_command([sys.executable, "-c", code, *arguments], 1)
    modules = output.splitlines()[-1].split()
    return [library for library in LIBRARIES if library in modules]


def run(bench):
    for name in COUNTING_TASK_NAMES:
        arguments = ["score", *write_example_arguments(name, bench.directory)]
        libraries = ", ".join(find_imported_libraries(arguments))
        command_costs = []
        import_costs = []
        # The two alternate, since the machine's speed drifts by more than they differ.
        for _ in range(REPEATS):
            command_costs.append(measure_command([*GOLDBOARD, *arguments], 1)[0])
            import_costs.append(measure_command([sys.executable, "-c", f"import {libraries}"], 1)[0])
        cost = min(command_costs)
        baseline = min(import_costs)
        print(
            f"  {name:<14}{cost.seconds:6.3f} s, {cost.seconds / baseline.seconds:.2f}x as long   "
            f"CPU {cost.cpu_seconds:.3f} s, {cost.cpu_seconds / baseline.cpu_seconds:.2f}x "
            f"{cost.megabytes:5.0f} MB   {libraries}",
            flush=True,
        )
