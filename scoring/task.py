"""The interface that every task implements. docs/plugins.md introduces it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

from scoring import progress
from scoring.errors import Refused, quote_text
from scoring.files import FileLike, Source, read_source
from scoring.metrics import F_MEASURE, PRECISION, RECALL, AnyMetric, Mask
from scoring.options import Options
from scoring.report import Breakdown, Chart, Evidence, Report, Tally

type Role = Literal["gold", "input", "system"]

DEFAULT_HEADLINE_LENGTH = 3


@dataclass(frozen=True)
class Excerpt:
    """The gold of some items, as the text of files that the task can read."""

    gold: str
    input: str | None
    """The input of only those items, or None if the excerpt is scored with the whole input."""


class Task[OptionsT: Options](ABC):
    """The class declares a scorer. An instance is prepared gold, which can score any number of files."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Incremented whenever the same files would score differently."""
    title: ClassVar[str]
    """A one-line description."""
    item: ClassVar[str]
    """The singular noun for one row of the item table, such as "sentence"."""
    formats: ClassVar[Mapping[str, str]]
    """A short description each of the "input", "gold" and "system" files, for participants."""
    counts: ClassVar[tuple[str, ...]]
    """The columns whose sums a report shows."""
    example: ClassVar[tuple[str, str]]
    """The texts of a tiny gold file and of a system's output for it."""
    option_type: ClassVar[type[Any]] = Options
    needs_input: ClassVar[bool] = False
    """Whether a competition must supply the input, because an input derived from gold would reveal gold."""
    repeats_by_chance: ClassVar[bool] = True
    """Whether two corpora may share a few items by chance. If not, a competition may hide no published item at all."""
    slow: ClassVar[bool] = False
    """Whether scoring takes so long that a server must run it in the slow queue."""
    has_item_counts: ClassVar[bool] = True
    """False for the task `program` alone. Its scores come from a run for each subset, so they cannot be resampled."""
    parent_task: ClassVar[str | None] = None
    """The name of the task whose input and uploads this one reuses."""
    evidence_template: ClassVar[str | None] = None
    """Jinja2 source that renders the variable `evidence` as HTML, for a kind of evidence that is not built in."""

    def __init__(self, gold: Source, input: Source | None, options: OptionsT) -> None:
        """Subclasses parse `gold` here, validate it against `input`, and raise `Refused` if either is invalid."""
        self.source = gold
        self.options = options
        self.notes: list[str] = []
        """Warnings about gold, for those who hold it."""
        self.__input_source = input

    @classmethod
    @abstractmethod
    def metrics(cls, options: OptionsT) -> Sequence[AnyMetric]:
        """Return every metric, the main ones first."""

    @classmethod
    def ranking(cls, options: OptionsT) -> Sequence[str]:
        """Return the names of the metric that ranks and of those that break its ties.

        By default these are F and precision, or without F the first metric that is not secret.
        """
        names = [metric.name for metric in cls.metrics(options) if not metric.secret]
        if F_MEASURE in names:
            return tuple(name for name in (F_MEASURE, PRECISION) if name in names)
        return tuple(names[:1])

    @classmethod
    def headline(cls, options: OptionsT) -> Sequence[str]:
        """Return the names of the metrics that a leaderboard shows.

        By default these are the ranking metrics and recall. Without recall, the first metrics fill three columns.
        """
        ranking = cls.ranking(options)
        other_names = [metric.name for metric in cls.metrics(options) if metric.name not in ranking]
        if RECALL in other_names:
            return (*ranking, RECALL)
        return (*ranking, *other_names[: max(0, DEFAULT_HEADLINE_LENGTH - len(ranking))])

    @classmethod
    @abstractmethod
    def check(cls, input: Source, system: Source, options: OptionsT) -> Sequence[str]:
        """Validate a system's file without gold. The warnings and the `Refused` must be exactly those of `tally`."""

    @abstractmethod
    def tally(self, system: Source) -> Tally:
        """Count a system's file. Errors and feedback may depend on the input and the options, never on gold."""

    def tally_missing(self) -> Tally:
        """Count an absent file, in which no item is answered. Override this if `tally` rejects an empty file."""
        try:
            return self.tally(Source("missing file", b""))
        except Refused:
            raise Refused(f"the task {self.name} cannot score a missing file: it has no tally_missing.") from None

    @property
    @abstractmethod
    def keys(self) -> Sequence[str]:
        """Each item's text, which does not change when its gold annotation is corrected."""

    @property
    def excluded_keys(self) -> Sequence[str]:
        """The keys of gold entries that are not items, because the input lacks them."""
        return ()

    @abstractmethod
    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        """Return the gold of `rows` and of no others. For all rows, its `input` is the input derived from gold."""

    def get_derived_input_notes(self) -> Sequence[str]:
        """Return warnings about the input that gold implies, for organizers who supply none."""
        return ()

    def breakdowns(self, report: Report, rows: Mask | None) -> Sequence[Breakdown]:
        """Return scores by group, over the rows that a mask selects, or over all rows."""
        return ()

    def charts(self, report: Report, rows: Mask | None) -> Sequence[Chart]:
        """Return plots, over the rows that a mask selects, or over all rows."""
        return ()

    def describe(self, evidence: Evidence) -> str:
        """Format one item's evidence as text, for a trace."""
        return json.dumps(evidence, ensure_ascii=False)

    @classmethod
    def convert_value(cls, value: FileLike, role: Role) -> Source:
        """Convert an argument of `prepare`, `score` or `check`. Override this to accept further Python values."""
        return read_source(value, role)

    @classmethod
    def accepts_directories(cls, option_values: Mapping[str, Any]) -> bool:
        """Return whether one test set's gold, and one system's output, may consist of several files."""
        return False

    def get_inferred_options(self) -> Mapping[str, Any]:
        """Return the options that were inferred from gold's file name, which a server does not store."""
        return {}

    @classmethod
    def read_ahead(cls, system: Source) -> Source:
        """Return `system` with any parsing done that needs no gold. Another thread prepares gold meanwhile."""
        return system

    @classmethod
    def resolve_metric(cls, name: str, options: OptionsT) -> str:
        """Return the name of the metric that a comparison on `name` uses. An option may select a variant."""
        return name

    @classmethod
    def get_length_limit_options(cls, max_length: int) -> Mapping[str, Any] | None:
        """Return the options that restrict a comparison to items of at most `max_length`, if the task has any."""
        return None

    @classmethod
    def get_headline_counts(cls, options: OptionsT) -> Sequence[str]:
        """Return those of `counts` to show where space is short, as beside each item of an error view."""
        return cls.counts

    @classmethod
    def get_plot_metrics(cls, options: OptionsT) -> tuple[str, str] | None:
        """Return the names of the precision and the recall behind the ranking metric, if that is their F."""
        main_name = cls.ranking(options)[0]
        prefix = main_name.removesuffix(F_MEASURE)
        names = (prefix + PRECISION, prefix + RECALL)
        if main_name.endswith(F_MEASURE) and cls.get_metrics_by_name(options).keys() >= set(names):
            return names
        return None

    @classmethod
    def precompile(cls) -> None:
        """Compile the task's kernels, or load them from the cache, by scoring `example`."""
        gold, system = (Source("example", text.encode()) for text in cls.example)
        options = cls.option_type()
        input_source = cls(gold, None, options).derive_input()
        cls(gold, input_source, options).score(system).breakdowns()

    # Subclasses need not override anything below.

    def score(self, system: FileLike) -> Report:
        progress.report_stage("Scoring")
        count = partial(self.tally, self.convert_value(system, "system"))
        return Report(self, count(), recount=count)

    def score_missing(self) -> Report:
        """Score a language for which a system has no file."""
        return Report(self, self.tally_missing(), recount=self.tally_missing)

    def derive_input(self) -> Source:
        """Return the input that gold implies."""
        text = self.excerpt(range(len(self.keys))).input or "\n".join(self.keys) + "\n"
        return Source("input", text.encode())

    @classmethod
    def get_metrics_by_name(cls, options: OptionsT) -> dict[str, AnyMetric]:
        return {metric.name: metric for metric in cls.metrics(options)}

    @classmethod
    def validate_declarations(cls, options: OptionsT) -> None:
        """Raise `Refused` unless `ranking` and `headline` name metrics that they may use."""
        metrics = cls.get_metrics_by_name(options)
        ranking = cls.ranking(options)
        if not ranking:
            raise Refused(f"the task {cls.name} has no metric to rank by.")
        for method_name, names in (("ranking", ranking), ("headline", cls.headline(options))):
            for name in names:
                if name not in metrics:
                    problem = f"the {method_name} of the task {cls.name} names an unknown metric, {quote_text(name)}."
                    raise Refused(f"{problem} Its metrics are: {', '.join(metrics)}.")
        for name in ranking:
            if metrics[name].secret:
                raise Refused(f"the task {cls.name} ranks by {quote_text(name)}, which is secret and cannot rank.")

    @property
    def signature(self) -> str:
        """Identifies how a score was computed: the task, its version, the non-default options and gold's hash."""
        return self.build_signature(self.options, self.source.digest[:12])

    @classmethod
    def build_signature(cls, options: OptionsT, gold_id: str, secrets: bool = True) -> str:
        """Return a signature. Without `secrets`, omit secret files' hashes, which would let anyone test a guess."""
        parts = [f"{cls.name}:{cls.version}"]
        for name, value in options.get_changed_values():
            if isinstance(value, Source):
                is_hidden = not secrets and options.get_file_options()[name].secret
                value = "secret" if is_hidden else value.digest[:12]
            parts.append(f"{name}:{value}")
        return "|".join([*parts, f"gold:{gold_id}"])

    def get_masked_signature(self, gold_version: int) -> str:
        """Return the signature to show while gold is secret, with gold's version number in place of its hash."""
        return self.build_signature(self.options, f"v{gold_version}", secrets=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the files and the options. Unpickling prepares gold again."""
        return type(self), (self.source, self.__input_source, self.options)
