"""The task `program`. Its scores come from one run for each set of items, and not from counts."""

import hashlib
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from scoring import progress
from scoring.errors import Refused, format_examples, quote_text
from scoring.files import FileLike, Source
from scoring.metrics import Mask, PooledMetric, Table, Value
from scoring.packing import is_packed, read_packed_source, unpack_files
from scoring.program.items import ItemFile, extract_only_file, get_item_noun, split_items
from scoring.program.options import MetricDeclaration, ProgramOptions, build_command
from scoring.program.runs import Files, ProgramScores, Runner
from scoring.report import Report, ScoreSummary, Tally
from scoring.task import Excerpt, Role, Task

FILE_KEY_DIGITS = 4
"""A whole file's key has this much of its hash: enough to tell gold files apart, and too little to test a guess."""


class Program(Task[ProgramOptions]):
    name = "program"
    version = 1
    title = "The organizers' own scoring program, run in a sandbox"
    item = "item"
    formats: ClassVar[Mapping[str, str]] = {
        "input": "As the organizers describe it.",
        "gold": "What the scoring program reads from $input/ref.",
        "system": "As the organizers describe it. The scoring program reads it from $input/res.",
    }
    counts = ()
    example = ("joy\nfear\n", "joy\nanger\n")
    option_type = ProgramOptions
    has_item_counts = False

    def __init__(self, gold: Source, input: Source | None, options: ProgramOptions) -> None:
        if options.program is None:
            raise Refused("the task program needs the option program: a directory, an archive or a single script.")
        program_files = unpack_files(options.program)
        gold, options = _resolve_gold(gold, options)
        super().__init__(gold, input, options)
        self.item = get_item_noun(options)  # type: ignore[misc]
        metric_names = [metric.name for metric in options.metrics]
        self.runner = Runner(program_files, build_command(options, program_files), metric_names)

        self.input_items: ItemFile | None = None
        self.gold_items: ItemFile | None = None
        if options.items != "file":
            self.input_items = split_items(input, options) if input else None
            self.gold_items = split_items(gold, options, len(self.input_items.items) if self.input_items else None)

    @classmethod
    def metrics(cls, options: ProgramOptions) -> Sequence[PooledMetric]:
        return [_build_metric(declaration) for declaration in options.metrics]

    @classmethod
    def ranking(cls, options: ProgramOptions) -> Sequence[str]:
        return [metric.name for metric in options.metrics]

    @classmethod
    def headline(cls, options: ProgramOptions) -> Sequence[str]:
        return cls.ranking(options)

    @classmethod
    def get_plot_metrics(cls, options: ProgramOptions) -> None:
        """A metric named "precision" need not be a proportion, so there is no precision-recall plot."""

    @classmethod
    def accepts_directories(cls, option_values: Mapping[str, Any]) -> bool:
        return option_values.get("items", "file") == "file"

    @classmethod
    def convert_value(cls, value: FileLike, role: Role) -> Source:
        is_stored_gold = role == "gold" and isinstance(value, Source)  # It may be a zip-based format, and is unnamed.
        if role == "input" or is_stored_gold:
            return super().convert_value(value, role)
        return read_packed_source(value, role)

    @classmethod
    def check(cls, input: Source, system: Source, options: ProgramOptions) -> Sequence[str]:
        _name_system_files(system, options)
        if options.items != "file":
            split_items(system, options, len(split_items(input, options).items))
        return ()

    def tally(self, system: Source) -> Tally:
        """Return a table without counts. `score` gives the report that runs the program."""
        return self._build_tally(is_answered=True)

    def tally_missing(self) -> Tally:
        return self._build_tally(is_answered=False)

    def _build_tally(self, is_answered: bool) -> Tally:
        return Tally({"answered": np.full(len(self.keys), is_answered)}, (), lambda row: {})

    def score(self, system: FileLike) -> ProgramReport:
        progress.report_stage("Scoring")
        return ProgramReport(self, self.convert_value(system, "system"))

    def score_example(self) -> ProgramReport:
        """Return the report of the example submission, or else of gold itself."""
        if self.options.example:
            return self.score(self.options.example)
        return self.score(Source(self.options.gold_filename or "gold", self.source.data))

    @cached_property
    def keys(self) -> Sequence[str]:
        if self.gold_items is None:
            return [f"file {self.source.digest[:FILE_KEY_DIGITS]}"]
        if self.input_items is None:
            return [str(number) for number in range(1, len(self.gold_items.items) + 1)]
        return [" ".join(item.split()) for item in self.input_items.items]

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        if self.gold_items is None:
            return Excerpt("", None)  # A whole file is never a sample, and need not be text.
        return Excerpt(self.gold_items.join_rows(rows), self.input_items.join_rows(rows) if self.input_items else None)

    def get_gold_files(self, rows: Sequence[int]) -> Files:
        """Return the content of $input/ref for a run on `rows`."""
        filename = self.options.gold_filename
        if filename is None:
            return unpack_files(self.source)
        return {filename: self.gold_items.join_rows(rows).encode() if self.gold_items else self.source.data}

    def get_inferred_options(self) -> Mapping[str, Any]:
        return {"gold_filename": self.options.gold_filename} if self.options.gold_filename else {}

    @classmethod
    def precompile(cls) -> None:
        """There are no kernels."""

    @classmethod
    def build_signature(cls, options: ProgramOptions, gold_id: str, secrets: bool = True) -> str:
        """Return a signature with the program's hash, and one hash of the other options that can change a score."""
        assert options.program is not None
        settings = options.model_dump_json(exclude={"program", "example"})
        settings_digest = hashlib.sha256(settings.encode()).hexdigest()
        parts = [f"{cls.name}:{cls.version}", f"program:{options.program.digest[:12]}"]
        return "|".join([*parts, f"options:{settings_digest[:12]}", f"gold:{gold_id}"])


class ProgramReport(Report):
    """Runs the program when a score is first requested, on the requested items alone."""

    gold: Program

    def __init__(self, gold: Program, system: Source) -> None:
        super().__init__(gold, gold.tally(system), recount=partial(gold.tally, system))
        self._system = system
        self._system_files = _name_system_files(system, gold.options)
        self._system_items = split_items(system, gold.options, len(gold.keys)) if gold.gold_items else None
        self._scores_by_rows: dict[bytes, ProgramScores] = {}

    def run_program(self, rows: Mask | None = None) -> ProgramScores:
        """Return the program's scores and output for the rows that a mask selects. Raise `ProgramFailure`."""
        mask = np.ones(len(self.gold.keys), bool) if rows is None else rows
        cache_key = mask.tobytes()
        if cache_key not in self._scores_by_rows:
            row_indices = np.flatnonzero(mask).tolist()
            if not row_indices:
                raise Refused("a scoring program cannot score a subset that has no items.")
            system_files = self._system_files
            if self._system_items:
                system_files = dict.fromkeys(system_files, self._system_items.join_rows(row_indices).encode())
            gold_files = self.gold.get_gold_files(row_indices)
            self._scores_by_rows[cache_key] = self.gold.runner.compute_scores(gold_files, system_files)
        return self._scores_by_rows[cache_key]

    def totals(self, rows: Mask | None = None) -> ScoreSummary:
        return ScoreSummary({}, dict(self.run_program(rows).values))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tally"}


def _resolve_gold(gold: Source, options: ProgramOptions) -> tuple[Source, ProgramOptions]:
    """Return a single gold file with `gold_filename` set, or an archive of several without it."""
    filename = options.gold_filename
    if filename and not is_packed(gold):
        return gold, options
    gold = read_packed_source(gold, "gold")
    if options.items == "file" and filename is None and len(unpack_files(gold)) > 1:
        return gold, options
    path, gold = extract_only_file(gold)
    return gold, options.model_copy(update={"gold_filename": filename or path})


def _name_system_files(system: Source, options: ProgramOptions) -> Files:
    """Return the files of the packed `system` under the names that they have in $input/res."""
    files = unpack_files(system)
    filename = options.system_filename
    if filename is None or filename in files:
        return files
    if len(files) > 1:
        listing = format_examples([quote_text(path) for path in files], len(files), limit=3)
        raise system.refuse(f"must hold one file, or one named {quote_text(filename)}, but holds {listing}.")
    [data] = files.values()
    return {filename: data}


def _build_metric(declaration: MetricDeclaration) -> PooledMetric:
    """Return the metric. Its formula serves only a missing file, which has the worst score that can be known."""
    is_proportion = declaration.percent and declaration.higher_is_better
    missing_value = Fraction(0) if is_proportion else None

    def measure_missing_file(table: Table) -> Any:
        if table["answered"].any():
            raise Refused("a scoring program's scores cannot be computed from an item table.")

        def get_value(weights: object) -> Value:
            return missing_value

        return get_value

    default_places = 2 if declaration.percent else 4
    return PooledMetric(
        declaration.name,
        declaration.title or declaration.name,
        measure_missing_file,
        higher_is_better=declaration.higher_is_better,
        percent=declaration.percent,
        places=default_places if declaration.places is None else declaration.places,
    )
