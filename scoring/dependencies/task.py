"""The `dependencies` task."""

from collections.abc import Sequence
from functools import cached_property

from pydantic import Field

from scoring.dependencies import inputs
from scoring.dependencies.breakdowns import compute_breakdowns
from scoring.dependencies.conllu import read_document, scan_document
from scoring.dependencies.evidence import SentenceEvidence, format_trace
from scoring.dependencies.matching import Matching
from scoring.dependencies.metrics import ENHANCED_METRICS, TITLES, MetricName, build_metrics, get_count_names
from scoring.dependencies.readers import Treebank, read_treebank
from scoring.files import Source
from scoring.metrics import Metric
from scoring.options import Options
from scoring.report import Breakdown, Evidence, Report, Tally
from scoring.task import Excerpt, Task
from scoring.text.diagnostics import describe_unmatched_labels
from scoring.text.ranges import Array

NO_SPACING_NOTE = (
    "Gold has neither # text comments nor SpaceAfter=No marks, so the input that participants download has no spaces: "
    "they would give its tokens away. Supply the raw text as the input."
)
EXAMPLE_GOLD = """\
# text = Vamos al mar.
1\tVamos\tir\tVERB\t_\tNumber=Plur\t0\troot\t0:root\t_
2-3\tal\t_\t_\t_\t_\t_\t_\t_\t_
2\ta\ta\tADP\t_\t_\t4\tcase\t4:case\t_
3\tel\tel\tDET\t_\t_\t4\tdet\t4:det\t_
4\tmar\tmar\tNOUN\t_\t_\t1\tobl\t1:obl:a\tSpaceAfter=No
5\t.\t.\tPUNCT\t_\t_\t1\tpunct\t1:punct\t_

1\tVen\tvenir\tVERB\t_\t_\t0\troot\t0:root\t_
2\tya\tya\tADV\t_\t_\t1\tadvmod\t1:advmod\t_

"""
EXAMPLE_SYSTEM = """\
1\tVamos\tir\tVERB\t_\tNumber=Plur\t0\troot\t0:root\t_
2\tal\tal\tADP\t_\t_\t3\tcase\t3:case\t_
3\tmar\tmar\tNOUN\t_\t_\t1\tobj\t1:obl\t_
4\t.\t.\tPUNCT\t_\t_\t1\tpunct\t1:punct\t_

1\tVen\tver\tVERB\t_\t_\t0\troot\t0:root\t_
2\tya\tya\tADV\t_\t_\t1\tadvmod\t1:advmod\t_

"""


class DependenciesOptions(Options):
    rank_by: MetricName = Field("las", description="The F1 score that ranks. Its precision breaks ties.")
    allow_multiple_roots: bool = Field(False, description="Whether a sentence may have several words with HEAD 0.")


class Dependencies(Task[DependenciesOptions]):
    name = "dependencies"
    version = 1
    title = "LAS, MLAS, BLEX and the other Universal Dependencies scores of raw-text parses"
    item = "sentence"
    formats = {
        "input": "Raw text, or CoNLL-U without a parse where the organizers supply the tokenization.",
        "gold": "CoNLL-U.",
        "system": "CoNLL-U whose tokens spell the whole input. Its sentences, tokens and words need not be gold's.",
    }
    counts = tuple(count for name in TITLES for count in get_count_names(name))
    option_type = DependenciesOptions
    example = (EXAMPLE_GOLD, EXAMPLE_SYSTEM)

    def __init__(self, gold: Source, input: Source | None, options: DependenciesOptions) -> None:
        super().__init__(gold, input, options)
        self._input = input
        self._treebank = read_treebank(read_document(gold), options.allow_multiple_roots)
        if input is not None:
            inputs.validate_text(self._treebank.document, inputs.read_input_text(input))

    @classmethod
    def metrics(cls, options: DependenciesOptions) -> Sequence[Metric]:
        return build_metrics(options.rank_by)

    @classmethod
    def ranking(cls, options: DependenciesOptions) -> Sequence[str]:
        return (options.rank_by, "precision")

    @classmethod
    def headline(cls, options: DependenciesOptions) -> Sequence[str]:
        return tuple(dict.fromkeys([options.rank_by, "las", "uas", "mlas", "blex"]))

    @classmethod
    def get_headline_counts(cls, options: DependenciesOptions) -> Sequence[str]:
        return get_count_names(options.rank_by)

    @classmethod
    def get_plot_metrics(cls, options: DependenciesOptions) -> tuple[str, str]:
        return ("precision", "recall")

    @classmethod
    def check(cls, input: Source, system: Source, options: DependenciesOptions) -> Sequence[str]:
        return _read_system(system, inputs.read_input_text(input), options)[1]

    def tally(self, system: Source) -> Tally:
        treebank, warnings = _read_system(system, self._treebank.document.text, self.options)
        gold_relations = self._treebank.relations.count_names()
        note = describe_unmatched_labels(treebank.relations.count_names(), gold_relations, "relation")
        return self._count_matches(treebank, warnings, [note] if note else [])

    def tally_missing(self) -> Tally:
        empty_document = scan_document(Source("missing", b""))
        return self._count_matches(read_treebank(empty_document, allow_multiple_roots=True), [], [])

    def _count_matches(self, treebank: Treebank, warnings: list[str], notes: list[str]) -> Tally:
        matching = Matching.from_treebanks(self._treebank, treebank)
        return Tally(matching.count_by_sentence(), warnings, SentenceEvidence(matching), notes=notes)

    @cached_property
    def keys(self) -> list[str]:
        document = self._treebank.document
        return inputs.get_sentence_texts(document, inputs.get_sentence_blocks(document))

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        document = self._treebank.document
        blocks = inputs.get_sentence_blocks(document)
        gold_text = "".join(f"{blocks[row]}\n\n" for row in rows)
        if self._input is not None and inputs.is_conllu(self._input):
            return Excerpt(gold_text, "".join(f"{inputs.remove_annotation(blocks[row])}\n\n" for row in rows))
        input_text = inputs.format_raw_text(document, self.keys, list(rows))
        if self._input is None and not inputs.has_original_spacing(document, blocks):
            input_text = input_text.replace(" ", "").replace("\n", "") + "\n"
        return Excerpt(gold_text, input_text)

    def get_derived_input_notes(self) -> Sequence[str]:
        document = self._treebank.document
        if inputs.has_original_spacing(document, inputs.get_sentence_blocks(document)):
            return ()
        return [NO_SPACING_NOTE]

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        assert isinstance(report.tally.evidence, SentenceEvidence)
        return compute_breakdowns(report, report.tally.evidence.matching, rows)

    def describe(self, evidence: Evidence) -> str:
        return format_trace(evidence)


def _read_system(system: Source, input_text: bytes, options: DependenciesOptions) -> tuple[Treebank, list[str]]:
    """Return the system's treebank and the warnings about it."""
    document = read_document(system)
    treebank = read_treebank(document, options.allow_multiple_roots)
    inputs.validate_text(document, input_text)
    if options.rank_by in ENHANCED_METRICS and not len(treebank.edges.words):
        return treebank, [f"{TITLES[options.rank_by]} counts the edges in DEPS, the ninth column, which has none."]
    return treebank, []
