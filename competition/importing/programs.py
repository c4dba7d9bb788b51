"""Loading a track whose task is an organizer's program: its limits, its trial run, and what it must not contain."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from django.conf import settings

from competition import storage
from competition.importing.config_file import ConfigFile
from competition.importing.test_set_specs import TestSetSpec
from competition.models import Subset
from scoring.errors import Refused, format_examples, quote_text
from scoring.packing import read_packed_source, unpack_files
from scoring.program.runs import ProgramFailure, ProgramScores
from scoring.program.sandbox import Limits, validate_sandbox
from scoring.program.task import Program

MAX_RUNS_PER_JOB = 4
"""One for each subset, and a trial after a failure."""


def apply_site_limits(gold: Program) -> None:
    """Give the program's runs this site's limits, and hide the site's data even if it is below a system directory."""
    gold.runner.limits = Limits(seconds=settings.JOB_SECONDS / MAX_RUNS_PER_JOB, memory_bytes=settings.JOB_MEMORY)
    gold.runner.hidden_paths = [Path(settings.DATA_DIRECTORY), Path(settings.FILES_DIRECTORY)]


def validate_settings(config: ConfigFile, spec: TestSetSpec, gold: Program) -> None:
    """Reject subsets that the program's items cannot form, and a site that has no working sandbox."""
    if gold.options.items == "file":
        shares = dict(spec.dataset.split or {})
        if 1 not in (shares.get(Subset.PUBLIC), shares.get(Subset.FINAL)):
            message = (
                "a whole file is one item, so give split = { public = 1 } or split = { final = 1 }. "
                'For several subsets, set the option items to "lines" or "blocks".'
            )
            raise config.build_error(message, (*spec.key_path, "split" if shares else "subsets"))
    elif spec.input is None:
        message = f'a program that scores {gold.options.items} needs input = "FILE", with one for each of gold\'s.'
        raise config.build_error(message, spec.key_path)
    with config.locate_errors((*spec.key_path[:2], "task")):
        validate_sandbox()


def run_trial(config: ConfigFile, spec: TestSetSpec, gold: Program, subset_codes: bytes) -> list[str]:
    """Run the program on each subset of the example submission. Return notes for the organizers."""
    apply_site_limits(gold)
    report = gold.score_example()
    submission = "the example submission" if gold.options.example else "gold itself"
    notes = []
    for subset in Subset:
        if subset.code not in subset_codes:
            continue
        try:
            scores = report.run_program(np.frombuffer(subset_codes, np.uint8) == subset.code)
        except ProgramFailure as failure:
            hint = "" if gold.options.example else " If gold is not a valid submission, name one in the option example."
            message = (
                f"the trial run on {submission} failed on the {subset} subset of {spec.key}. {failure.cause}{hint}"
            )
            error = config.build_error(message, spec.options["program"].key_path)
            raise Refused(error.problem + failure.format_log(), error.file, error.line) from None
        notes = _describe_trial(gold, scores, f"The trial run on {submission}")
    return notes


def _describe_trial(gold: Program, scores: ProgramScores, subject: str) -> list[str]:
    values = ", ".join(f"{name} = {float(value):g}" for name, value in scores.values.items())
    notes = [f"{subject} gave {values}."]
    if scores.undeclared_names:
        names = format_examples([quote_text(name) for name in scores.undeclared_names], len(scores.undeclared_names))
        notes.append(f"The program also writes {names}, which the option metrics does not declare, so none is shown.")
    for metric in gold.options.metrics:
        if metric.percent and abs(scores.values[metric.name]) > 1:
            notes.append(f"{quote_text(metric.name)} is above 1, but is shown multiplied by 100. Set percent = false.")
    return notes


def get_gold_member_keys(config: ConfigFile, spec: TestSetSpec) -> set[str]:
    """Return the storage keys of the files that gold consists of, if the task is a program."""
    if spec.task is not Program:
        return set()
    files = unpack_files(read_packed_source(config.read_raw_file(spec.gold), "gold"))
    return {storage.compute_key(data) for data in files.values()}


def validate_no_gold_in_programs(
    config: ConfigFile, visible_specs: Sequence[TestSetSpec], final_specs: Sequence[TestSetSpec]
) -> None:
    """Reject a program of `visible_specs`, whose runs participants observe, if it holds gold of `final_specs`."""
    references = {spec.option_files["program"] for spec in visible_specs if spec.task is Program}
    if not references:
        return
    gold_keys = {
        spec.key: get_gold_member_keys(config, spec) or {config.get_file_key(spec.gold)} for spec in final_specs
    }
    for reference in references:
        files = unpack_files(read_packed_source(config.read_raw_file(reference), "program"))
        program_keys = {storage.compute_key(data) for data in files.values()}
        for test_set_key, keys in gold_keys.items():
            if keys <= program_keys:
                message = f"the program holds the gold of {test_set_key}, which a public run must not see."
                raise config.build_error(f"{message} Move gold out of its directory.", reference.key_path)
