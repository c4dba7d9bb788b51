"""A complete task: each line of text gets one label, and accuracy ranks."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from scoring import Source
from scoring.metrics import Metric
from scoring.options import Options
from scoring.report import Tally
from scoring.task import Excerpt, Task


class TaggingOptions(Options):
    ignore_case: bool = Field(False, description="Whether NOUN and noun are the same label.")


def read_lines(source: Source) -> list[str]:
    return source.text().rstrip().split("\n")


def read_labels(system: Source, line_count: int) -> list[str]:
    """Parse a system's file. Participants read its errors, so they depend on the input alone, never on gold."""
    labels = [line.strip() for line in read_lines(system)]
    if len(labels) != line_count:
        problem = f"has {len(labels)} labels, but the input has {line_count} lines."
        raise system.refuse(problem, min(len(labels), line_count))
    return labels


class Tagging(Task[TaggingOptions]):
    name = "tagging"
    version = 1
    item = "line"
    title = "The proportion of lines with the right label"
    formats = {
        "input": "A text on each line.",
        "gold": "The text, a TAB and its label.",
        "system": "A label on each line.",
    }
    counts = ("right", "lines")
    option_type = TaggingOptions
    example = ("cat\tNOUN\nruns\tVERB\n", "NOUN\nNOUN\n")
    evidence_template = """
        <dl class="sides">
          <dt>Gold</dt><dd><bdi>{{ evidence.gold }}</bdi></dd>
          <dt>System</dt><dd><bdi>{{ evidence.system }}</bdi></dd>
        </dl>
    """

    def __init__(self, gold: Source, input: Source | None, options: TaggingOptions) -> None:
        super().__init__(gold, input, options)
        self.texts: list[str] = []
        self.labels: list[str] = []
        for line_number, line in enumerate(read_lines(gold), 1):
            fields = line.split("\t")
            if len(fields) != 2 or not fields[1].strip():
                raise gold.refuse("write the text, a TAB and its label.", line_number)
            self.texts.append(fields[0])
            self.labels.append(fields[1].strip())
        if input and read_lines(input) != self.texts:
            raise input.refuse("does not have gold's texts. Leave it out, and gold implies it.")

    @classmethod
    def metrics(cls, options: TaggingOptions) -> Sequence[Metric]:
        return [Metric("accuracy", "Accuracy", lambda table: (table["right"], table["lines"]))]

    @classmethod
    def ranking(cls, options: TaggingOptions) -> Sequence[str]:
        return ["accuracy"]

    @classmethod
    def check(cls, input: Source, system: Source, options: TaggingOptions) -> Sequence[str]:
        read_labels(system, len(read_lines(input)))
        return []

    def tally(self, system: Source) -> Tally:
        return self.count_labels(read_labels(system, len(self.texts)))

    def tally_missing(self) -> Tally:
        return self.count_labels([""] * len(self.texts))

    def count_labels(self, system_labels: list[str]) -> Tally:
        normalize = str.casefold if self.options.ignore_case else str
        pairs = zip(self.labels, system_labels, strict=True)
        is_correct = np.array([normalize(gold) == normalize(system) for gold, system in pairs], int)
        table = {"right": is_correct, "lines": np.ones_like(is_correct)}

        def get_evidence(row: int) -> dict[str, str]:
            return {"kind": "label", "gold": self.labels[row], "system": system_labels[row]}

        return Tally(table, [], get_evidence)

    @property
    def keys(self) -> list[str]:
        return self.texts

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        gold_text = "".join(f"{self.texts[row]}\t{self.labels[row]}\n" for row in rows)
        input_text = "".join(f"{self.texts[row]}\n" for row in rows)
        return Excerpt(gold_text, input_text)
