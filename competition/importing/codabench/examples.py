"""Find a submission that the scoring program accepts, for the trial run of a load."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import scoring
from competition.importing.codabench.bundle import Bundle, Files, is_container
from competition.importing.codabench.manifest import Manifest, Task
from competition.importing.programs import apply_site_limits
from scoring import Refused
from scoring.packing import is_valid_path, pack_files
from scoring.program.runs import ProgramFailure
from scoring.program.sandbox import validate_sandbox
from scoring.program.task import Program

MAX_CANDIDATES = 8
MISSING_FILE_PATTERN = re.compile(r"/app/input/+res/+([\w./-]*\w)")


def choose_example(
    bundle: Bundle, manifest: Manifest, task: Task, program: Files, metrics: list[dict[str, Any]]
) -> tuple[Files | None, str]:
    """Return an example submission for `task`, or None for gold itself, and a sentence on the choice.

    Each candidate is tried in the sandbox: Codabench does not run a bundle's solutions, so they can be wrong.
    """
    reference = bundle.read_dataset(task.reference_data)
    candidates = list(islice(_iterate_candidates(bundle, manifest, task), MAX_CANDIDATES))
    default_example = candidates[0][1] if candidates else None
    try:
        validate_sandbox()
    except Refused as error:
        return default_example, f"No example submission was tried, as {error}."
    gold = scoring.prepare(
        "program",
        pack_files(task.reference_data, reference),
        program=pack_files(task.scoring_program, program),
        metrics=metrics,
    )
    assert isinstance(gold, Program)
    apply_site_limits(gold)

    failures = []

    def is_accepted(files: Files) -> bool:
        try:
            gold.score(pack_files("example", files)).run_program()
        except ProgramFailure as failure:
            failures.append(failure)
            return False
        return True

    for name, files in candidates:
        if is_accepted(files):
            return files, f"The example submission is {name}."
    if is_accepted(reference):
        return None, "The example submission is the reference data."

    # A program that expects answer.txt names that file when it fails on truth.txt.
    missing_file = MISSING_FILE_PATTERN.search(failures[-1].log)
    if missing_file and is_valid_path(missing_file[1]):
        for name, data in islice(reference.items(), MAX_CANDIDATES):
            files = {missing_file[1]: data}
            if is_accepted(files):
                return files, f"The example submission is the reference file {name}, renamed {missing_file[1]}."
    last_line = failures[0].log.strip().rpartition("\n")[2]
    return default_example, (
        "The scoring program failed on every example submission, so a load will fail until it runs and the option "
        f"example names a valid submission. {failures[0].cause} {last_line}"
    )


def _iterate_candidates(bundle: Bundle, manifest: Manifest, task: Task) -> Iterator[tuple[str, Files]]:
    """Yield the solutions, the task's own first, then the starting kits and the archives inside them."""
    solutions = sorted(manifest.solutions, key=lambda solution: task.index not in solution.tasks)
    for path in dict.fromkeys(solution.path for solution in solutions):
        with suppress(Refused):
            yield path, bundle.read_dataset(path)
    for path in dict.fromkeys(phase.starting_kit for phase in manifest.phases):
        with suppress(Refused):
            files = bundle.read_dataset(path)
            for name, data in files.items():
                if is_container(name, data):
                    yield f"{name} of the starting kit", bundle.unpack_archive(name, data)
            yield path, files
