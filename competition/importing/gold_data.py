"""One version of a test set's gold as plain data, before it is saved."""

import re
from dataclasses import dataclass, fields
from pathlib import PurePath
from typing import Any

lazy import numpy as np

from competition import storage
from competition.importing.subsets import Assignments
from competition.importing.test_set_specs import TestSetSpec
from competition.models import Gold, Subset
from scoring import Source
from scoring.metrics import MetricFormat
from scoring.packing import is_packed
from scoring.task import Task

SCORING_FIELDS = ("task", "gold_file", "input", "subsets", "signature")


@dataclass(frozen=True)
class GoldData:
    """The fields of `Gold` that the competition's files determine. Files are given by their storage keys."""

    task: str
    slow: bool
    has_item_counts: bool
    options: dict[str, Any]
    option_files: dict[str, dict[str, Any]]
    gold_file: str
    input: str
    input_is_implied: bool
    subsets: str
    subset_listing: str
    sample_gold_file: str
    sample_input: str
    split: dict[str, float]
    sizes: dict[str, int]
    metrics: list[dict[str, Any]]
    ranked_by: list[str]
    headline: list[str]
    signature: str
    empty_scores: dict[str, dict[str, str | None]] | None

    @classmethod
    def from_model(cls, gold: Gold) -> GoldData:
        return cls(**{field.name: getattr(gold, field.name) for field in fields(cls)})

    @property
    def is_all_sample(self) -> bool:
        return not (self.sizes[Subset.PUBLIC] or self.sizes[Subset.FINAL])

    def is_scoring_equivalent(self, other: Gold | GoldData) -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in SCORING_FIELDS)


def build_gold_data(
    spec: TestSetSpec, gold: Task[Any], input_source: Source | None, assignments: Assignments
) -> tuple[GoldData, dict[str, bytes]]:
    """Return the data of the prepared `gold`, and the contents of the files that it references, by storage key."""
    files: dict[str, bytes] = {}

    def add_file(content: bytes | str | None) -> str:
        if content is None:
            return ""
        data = content.encode() if isinstance(content, str) else content
        key = storage.compute_key(data)
        files[key] = data
        return key

    option_files = {}
    for name in spec.option_files:
        source = getattr(gold.options, name)
        is_secret = gold.options.get_file_options()[name].secret
        option_files[name] = {"key": add_file(source.data), "suffix": _get_suffix(source), "secret": is_secret}

    sample_rows = assignments.get_rows(Subset.SAMPLE)
    sample = gold.excerpt(sample_rows) if sample_rows else None
    input_content = input_source.data if input_source else gold.excerpt(range(len(assignments.keys))).input
    metrics = [
        {field.name: getattr(metric, field.name) for field in fields(MetricFormat)}
        for metric in gold.metrics(gold.options)
    ]
    gold_data = GoldData(
        task=spec.track.task,
        slow=gold.slow,
        has_item_counts=gold.has_item_counts,
        options=spec.option_values | dict(gold.get_inferred_options()),
        option_files=option_files,
        gold_file=add_file(gold.source.data),
        input=add_file(input_content),
        input_is_implied=input_source is None,
        subsets=add_file(assignments.codes),
        subset_listing=add_file(assignments.format_listing()),
        sample_gold_file=add_file(sample.gold if sample else None),
        sample_input=add_file(sample.input if sample else None),
        split=dict(spec.dataset.split or {}),
        sizes={subset.value: assignments.codes.count(subset.code) for subset in Subset},
        metrics=metrics,
        ranked_by=list(gold.ranking(gold.options)),
        headline=list(gold.headline(gold.options)),
        signature=gold.signature,
        empty_scores=_score_empty_file(gold, assignments) if spec.track.overall else None,
    )
    return gold_data, files


def _score_empty_file(gold: Task[Any], assignments: Assignments) -> dict[str, dict[str, str | None]]:
    """Return what a missing entry scores on each subset that has items, as exact fractions such as "4/7"."""
    report = gold.score_missing()
    subset_codes = np.frombuffer(assignments.codes, np.uint8)
    scores = {}
    for subset in (Subset.PUBLIC, Subset.FINAL):
        if subset.code in assignments.codes:
            values = report.totals(subset_codes == subset.code).values
            scores[subset.value] = {name: None if value is None else str(value) for name, value in values.items()}
    return scores


def _get_suffix(source: Source) -> str:
    if is_packed(source):
        return ".tar"
    suffix = PurePath(source.name.removesuffix(".gz")).suffix
    return suffix if re.fullmatch(r"\.\w{1,8}", suffix, re.ASCII) else ".txt"
