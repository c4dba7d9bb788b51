"""The `transcription` task."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Literal

from pydantic import Field

from scoring.files import Source
from scoring.metrics import Metric
from scoring.options import Options
from scoring.report import Breakdown, Evidence, Report, Tally
from scoring.task import Excerpt, Task
from scoring.text.ranges import Array
from scoring.transcription.breakdowns import build_length_masks, build_speaker_masks
from scoring.transcription.diagnostics import compare_conventions
from scoring.transcription.evidence import build_evidence, format_evidence
from scoring.transcription.metrics import COUNTS, Units, build_metrics, count_edits
from scoring.transcription.readers import (
    format_transcripts,
    read_hypotheses,
    read_ids,
    read_references,
    validate_same_ids,
)


class TranscriptionOptions(Options):
    unit: Literal["words", "letters", "phonemes"] = Field(
        "words", description="What is counted: words, letters, or phonemes, which are written with spaces between them."
    )
    count_spaces: bool = Field(True, description="Whether the space between two words counts as a letter.")
    ignore_case: bool = Field(False, description="Whether upper and lower case are the same, in texts and ids.")


class Transcription(Task[TranscriptionOptions]):
    name = "transcription"
    version = 1
    title = "Word, letter or phoneme error rate of transcripts"
    item = "utterance"
    formats = {
        "input": "One utterance id per line.",
        "gold": "On each line an utterance id, a TAB or a space, and its reference text; or the text and then (id).",
        "system": "For each utterance, in any order: its id, a TAB or a space, and the recognized text. Or sclite's "
        "trn format: the text and then (id).",
    }
    counts = COUNTS
    option_type = TranscriptionOptions
    example = ("u1\tthe cat sat on the mat\nu2\tgood morning\n", "u1\tthe cats sat on mat\nu2\tgood morning all\n")

    def __init__(self, gold: Source, input: Source | None, options: TranscriptionOptions) -> None:
        super().__init__(gold, input, options)
        input_ids = {} if input is None else read_ids(input)
        references = read_references(gold, input_ids, allow_words_as_ids=options.unit == "phonemes")
        if input is not None:
            validate_same_ids(gold, references.line_numbers, input, input_ids)
        self._input_ids = input_ids or references.line_numbers
        self._ids = list(references.texts)
        self._references = list(references.texts.values())
        self.notes += references.notes

    @classmethod
    def metrics(cls, options: TranscriptionOptions) -> Sequence[Metric]:
        return build_metrics(options.unit)

    @classmethod
    def ranking(cls, options: TranscriptionOptions) -> Sequence[str]:
        return ("error_rate",)

    @classmethod
    def headline(cls, options: TranscriptionOptions) -> Sequence[str]:
        return ("error_rate", "utterance_error_rate")

    @classmethod
    def check(cls, input: Source, system: Source, options: TranscriptionOptions) -> Sequence[str]:
        return read_hypotheses(system, read_ids(input), options.ignore_case).feedback

    def tally(self, system: Source) -> Tally:
        hypotheses = read_hypotheses(system, self._input_ids, self.options.ignore_case)
        texts = [hypotheses.texts.get(utterance_id, "") for utterance_id in self._ids]
        return self._tally_texts(texts, hypotheses.feedback)

    def tally_missing(self) -> Tally:
        return self._tally_texts([""] * len(self._ids), [])

    @property
    def keys(self) -> Sequence[str]:
        return self._ids

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        references = {self._ids[row]: self._references[row] for row in rows}
        return Excerpt(format_transcripts(references), "".join(f"{utterance_id}\n" for utterance_id in references))

    def breakdowns(self, report: Report, rows: Array | None) -> Sequence[Breakdown]:
        length_masks = build_length_masks(report.tally.table["reference"])
        breakdowns = [
            report.by_masks(f"Length in {self.options.unit}", length_masks, rows),
            report.by_masks("Speaker", self._speaker_masks, rows),
        ]
        return [breakdown for breakdown in breakdowns if len(breakdown.groups) > 1]

    def describe(self, evidence: Evidence) -> str:
        return format_evidence(evidence)

    def _tally_texts(self, hypotheses: Sequence[str], feedback: list[str]) -> Tally:
        table = count_edits(self._split_units(self._references), self._split_units(hypotheses))
        notes = compare_conventions(hypotheses, self._references, self.options.ignore_case)
        return Tally(table, feedback, partial(self._build_evidence, hypotheses), notes=notes)

    def _build_evidence(self, hypotheses: Sequence[str], row: int) -> Evidence:
        reference, hypothesis = self._split_units([self._references[row], hypotheses[row]])
        return build_evidence(self._ids[row], reference, hypothesis)

    def _split_units(self, texts: Iterable[str]) -> Iterable[Units]:
        if self.options.ignore_case:
            texts = map(_fold_case, texts)
        if self.options.unit != "letters":
            return map(str.split, texts)
        return texts if self.options.count_spaces else (text.replace(" ", "") for text in texts)

    @cached_property
    def _speaker_masks(self) -> dict[str, Array]:
        return build_speaker_masks(self._ids)


def _fold_case(text: str) -> str:
    """Lower-case `text` letter for letter.

    `str.casefold` would make two letters of ß. `str.lower` makes two of İ, and picks ς or σ by what follows a Σ.
    """
    lowered = text.replace("İ", "i").lower().replace("ς", "σ")
    return unicodedata.normalize("NFC", lowered)
