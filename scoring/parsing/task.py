"""The `parsing` task. Numba is imported only when a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, field_validator

from scoring.files import FileLike, Source
from scoring.metrics import Metric
from scoring.options import File, Options
from scoring.parsing.evalb.parameters import COLLINS, Parameters, read_parameters
from scoring.parsing.limits import MAX_DIFFERING
from scoring.parsing.metrics import SHORT_PREFIX, build_metrics
from scoring.parsing.trace import format_trace
from scoring.report import Breakdown, Chart, Evidence, Report, Tally
from scoring.streams import stream_source
from scoring.task import Excerpt, Role, Task
from scoring.text.ranges import Array
lazy from scoring.parsing.breakdowns import break_down_by_label, break_down_by_length, build_length_chart
lazy from scoring.parsing.input_reader import apply_to_input, validate_input
lazy from scoring.parsing.readers import read_gold, read_system
lazy from scoring.parsing.scored_trees import ScoredTrees
lazy from scoring.parsing.tree_file import TreeFile
lazy from scoring.parsing.trees import Trees
lazy from scoring.parsing.vocabulary import Vocabulary
lazy from scoring.parsing.word_comparison import WordComparison


class ParsingOptions(Options):
    params: Annotated[Source | None, File()] = Field(
        None, description="An evalb parameter file. The default is Collins' parameters."
    )
    cutoff: int | None = Field(
        None, ge=0, lt=10**9, description="The most words in a short sentence. The default is the parameters' own."
    )
    rank_by: Literal["all", "short"] = Field("all", description="Which sentences rank the systems: all or short.")
    max_differing: float = Field(
        MAX_DIFFERING,
        ge=0,
        le=1,
        description="The share of words that may differ from the input before a file is rejected.",
    )

    @field_validator("params")
    @classmethod
    def _validate_params(cls, params: Source | None) -> Source | None:
        if params is not None:
            read_parameters(params)
        return params

    @property
    def parameters(self) -> Parameters:
        return COLLINS if self.params is None else read_parameters(self.params)

    @property
    def max_short_length(self) -> int:
        return self.parameters.cutoff if self.cutoff is None else self.cutoff


@dataclass(frozen=True, kw_only=True)
class TreeTally(Tally):
    scored_trees: ScoredTrees
    """For the counts by label. Labels differ from file to file, so they cannot be columns."""


class Parsing(Task[ParsingOptions]):
    name = "parsing"
    version = 1
    title = "Labelled bracket precision, recall and F of constituency trees"
    item = "sentence"
    formats = {
        "input": "One sentence per line, with spaces between its words.",
        "gold": "Bracketed trees in the style of the Penn Treebank, one per line or indented over several.",
        "system": "One bracketed tree for each input sentence, in order, such as (S (NP (NNS dogs)) (VP (VBP bark))): "
        "one per line (a blank line for no parse), indented over several lines, or in Stanford's XML.",
    }
    counts = ("matched", "predicted", "gold")
    option_type = ParsingOptions
    example = (
        "(TOP (S (NP (DT the) (NN dog)) (VP (VBZ barks)) (. .)))\n",
        "(TOP (S (DT the) (VP (NN dog) (VBZ barks)) (. .)))\n",
    )

    def __init__(self, gold: Source, input: Source | None, options: ParsingOptions) -> None:
        super().__init__(gold, input, options)
        self.trees = read_gold(gold, options.parameters)
        self.notes += options.parameters.warnings
        if input is not None:
            validate_input(input, self.trees)

    @classmethod
    def metrics(cls, options: ParsingOptions) -> Sequence[Metric]:
        return build_metrics(options.max_short_length)

    @classmethod
    def ranking(cls, options: ParsingOptions) -> Sequence[str]:
        return cls.headline(options)[:2]

    @classmethod
    def headline(cls, options: ParsingOptions) -> Sequence[str]:
        prefix = SHORT_PREFIX if options.rank_by == "short" else ""
        return tuple(prefix + name for name in ("f_measure", "precision", "recall"))

    @classmethod
    def resolve_metric(cls, name: str, options: ParsingOptions) -> str:
        """Select the metric over short sentences where `rank_by` says so, or where only `cutoff` is given."""
        if "rank_by" in options.model_fields_set:
            is_short = options.rank_by == "short"
        else:
            is_short = "cutoff" in options.model_fields_set and options.cutoff is not None
        short_name = SHORT_PREFIX + name
        return short_name if is_short and short_name in cls.get_metrics_by_name(options) else name

    @classmethod
    def get_length_limit_options(cls, max_length: int) -> dict[str, int | str]:
        return {"cutoff": max_length, "rank_by": "short"}

    @classmethod
    def convert_value(cls, value: FileLike, role: Role) -> Source:
        return stream_source(value, role)

    @classmethod
    def check(cls, input: Source, system: Source, options: ParsingOptions) -> Sequence[str]:
        def get_warnings(sentences: Trees) -> list[str]:
            return read_system(system, sentences, options.max_differing).warnings

        def count_trees() -> int:
            return len(TreeFile(system).guess_layout())

        return apply_to_input(input, Vocabulary.create(options.parameters), get_warnings, count_trees)

    def tally(self, system: Source) -> Tally:
        comparison, warnings = read_system(system, self.trees, self.options.max_differing)
        return self._build_tally(comparison, warnings)

    def tally_missing(self) -> Tally:
        return self._build_tally(WordComparison(self.trees, self.trees.clear_sentences()), [])

    def _build_tally(self, comparison: WordComparison, warnings: list[str]) -> Tally:
        scored = ScoredTrees(self.trees, comparison, self.options.parameters)
        table = scored.build_table(self.options.max_short_length)
        notes = scored.describe_unmatched_symbols()
        return TreeTally(table, warnings, scored.build_evidence, notes=notes, scored_trees=scored)

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        assert isinstance(report.tally, TreeTally)
        breakdowns = (break_down_by_length(report, rows), break_down_by_label(report.tally.scored_trees, rows))
        return [breakdown for breakdown in breakdowns if breakdown.groups]

    def charts(self, report: Report, rows: Array | None) -> Sequence[Chart]:
        return [build_length_chart(report, rows)]

    def describe(self, evidence: Evidence) -> str:
        return format_trace(evidence)

    @cached_property
    def keys(self) -> Sequence[str]:
        return [" ".join(self.trees.get_words(row)) for row in range(len(self.trees))]

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        file = TreeFile(self.source)
        trees = file.get_tree_texts(file.guess_layout(), rows)
        return Excerpt("".join(f"{tree}\n" for tree in trees), "".join(f"{self.keys[row]}\n" for row in rows))
