"""One run of a program: laying out its files, and reading the scores that it writes."""

import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from scoring.errors import Refused, format_examples, quote_text
from scoring.program.sandbox import Limits, run_sandboxed

MAX_SCORE_MAGNITUDE = 1e100
"""A larger score could overflow a float when it is scaled or summed."""

type Files = Mapping[str, bytes]


class ProgramFailure(Refused):
    """The program gave no valid scores. The message and `log` depend on gold, and may quote it."""

    def __init__(self, cause: str, log: str) -> None:
        self.cause = cause
        self.log = log
        super().__init__(f"the scoring program failed. {cause}{self.format_log()}")
        self.args = (cause, log)  # For pickling.

    def format_log(self) -> str:
        return f"\nIts output:\n{self.log.rstrip()}" if self.log.strip() else ""


@dataclass(frozen=True)
class ProgramScores:
    values: dict[str, Fraction]
    undeclared_names: list[str]
    log: str


@dataclass
class Runner:
    files: Files
    command: str
    metric_names: Sequence[str]
    limits: Limits = field(default_factory=Limits)
    hidden_paths: Sequence[Path] = ()

    def compute_scores(self, gold_files: Files, system_files: Files) -> ProgramScores:
        """Run the program in the sandbox. Raise `ProgramFailure` unless it writes every declared metric."""
        with tempfile.TemporaryDirectory(prefix="goldboard-program-") as directory_name:
            program_directory = Path(directory_name, "program")
            input_directory = Path(directory_name, "input")
            _write_files(program_directory, self.files, mode=0o755)  # A bundle does not preserve file modes.
            _write_files(input_directory / "ref", gold_files, mode=0o644)
            _write_files(input_directory / "res", system_files, mode=0o644)
            arguments = ["/bin/sh", "-c", self.command]
            run = run_sandboxed(arguments, program_directory, input_directory, self.limits, self.hidden_paths)
        if run.failure:
            raise ProgramFailure(run.failure, run.log)
        try:
            written_scores = _parse_score_files(run.score_files)
            values = {name: _convert_score(name, written_scores) for name in self.metric_names}
        except Refused as error:
            raise ProgramFailure(error.problem, run.log) from None
        return ProgramScores(values, [name for name in written_scores if name not in values], run.log)


def _write_files(directory: Path, files: Files, mode: int) -> None:
    for relative_path, data in files.items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(mode)


def _parse_score_files(score_files: Files) -> dict[str, Any]:
    if "scores.json" in score_files:
        try:
            scores = json.loads(score_files["scores.json"])
        except ValueError, RecursionError:
            scores = None
        if not isinstance(scores, dict):
            raise Refused("Its scores.json is not a JSON object.")
        return scores
    if "scores.txt" not in score_files:
        raise Refused("It wrote neither scores.json nor scores.txt in $output.")
    scores = {}
    for line in score_files["scores.txt"].decode("utf-8-sig", "replace").splitlines():
        name, separator, value = line.rpartition(":")
        if separator:
            scores[name.strip(" \t'\"")] = value.strip(" \t'\"")
    return scores


def _convert_score(name: str, scores: Mapping[str, Any]) -> Fraction:
    """Return the score as the shortest decimal fraction that denotes its float."""
    if name not in scores:
        listing = format_examples([quote_text(written) for written in scores], len(scores), limit=20) or "none"
        raise Refused(f"It wrote no score {quote_text(name)}, which the option metrics declares. It wrote: {listing}.")
    score = scores[name]
    try:
        value = math.nan if isinstance(score, bool) else float(score)
    except TypeError, ValueError, OverflowError:
        value = math.nan
    if not abs(value) <= MAX_SCORE_MAGNITUDE:
        raise Refused(f"Its score {quote_text(name)} is {quote_text(str(score))}, which is not a finite number.")
    return Fraction(repr(value))
