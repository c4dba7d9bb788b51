"""The three evaluations of a live chunker, one case at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TextIO

import numpy as np

from scoring.chunking.chunks import Chunk, ChunkArray, GoldIndex
from scoring.chunking.comparison import Comparison
from scoring.chunking.confidence import Confidence
from scoring.chunking.evidence import (
    build_evidence,
    format_case_report,
    format_confidence_report,
    format_first_best_report,
    format_nbest_report,
)
from scoring.chunking.metrics import (
    COUNTS,
    FIRST_BEST_METRICS,
    N_BEST_METRICS,
    NOT_LISTED,
    CandidatePool,
    build_confidence_metrics,
    count_ranks,
    summarize_first_best,
)
from scoring.chunking.options import ChunkingOptions
from scoring.chunking.predictions import Predictions
from scoring.chunking.readers.json_lines import validate_record
from scoring.chunking.tags import TagSequence, decode_tags
from scoring.errors import Refused, format_count
from scoring.metrics import AnyMetric
from scoring.report import Evidence, ScoreSummary
from scoring.text.ranges import Array


class ChunkerEvaluator:
    """Evaluates whichever of these methods the chunker has. Offsets count code points.

    - `chunk(text)` returns `(start, end, type)` chunks. A plain function may stand for it.
    - `n_best(text, limit)` yields `(score, chunks)`, best first.
    - `n_best_chunks(text, limit)` yields `(start, end, type, score)`.

    Each may return None for no output. `options` are those of the `chunking` task. If `verbose` is a stream, each
    case's reports are written to it. A result is None if the chunker lacks the method that it needs.
    """

    def __init__(self, chunker: Any, verbose: TextIO | None = None, **options: Any) -> None:
        self.options = ChunkingOptions.parse(options)
        self.verbose = verbose
        self._chunk = getattr(chunker, "chunk", chunker if callable(chunker) else None)
        self._n_best = getattr(chunker, "n_best", None)
        self._n_best_chunks = getattr(chunker, "n_best_chunks", None)
        if not (self._chunk or self._n_best or self._n_best_chunks):
            raise TypeError("the chunker needs a method chunk, n_best or n_best_chunks, or must be a function")
        self.cases = 0
        self.ill_formed_tags = 0
        self.last_case: Evidence | None = None
        """The evidence that the last case's reports show."""
        self._counts_by_type: defaultdict[str, Counter[str]] = defaultdict(Counter)
        no_chunks = ChunkArray.from_lists([])
        empty_comparison = Comparison(GoldIndex(no_chunks, 0), Predictions.from_first_best(no_chunks, 0))
        self._tables = [empty_comparison.table]

    def add_case(self, text: str, chunks: Iterable[Chunk]) -> None:
        """Run the chunker on `text`, whose gold is `chunks`. A case that raises an error is not counted."""
        gold = self._convert_record({"text": text, "chunks": list(chunks)}, "gold").first_best
        predictions = self._convert_record(self._run_chunker(text), "the chunker's output")
        comparison = Comparison(GoldIndex(gold, 1), predictions)
        table = comparison.table
        self._tables.append(table | {name: table[name] + self.cases for name in ("pool_item", "pool_sentence")})
        for type_name, counts in comparison.count_by_type().items():
            self._counts_by_type[type_name].update(counts)
        self.cases += 1
        self.last_case = build_evidence(comparison, 0, text, self.options.max_nbest_report)
        if self.verbose is not None:
            report = format_case_report(self.last_case, include_first_best=bool(self._chunk))
            self.verbose.write(f"Sentence {self.cases}\n{report}\n\n")

    def add_tagged(self, tokens: Sequence[str], tags: Sequence[str], whitespace: Sequence[str] | None = None) -> None:
        """Add a case from gold `tags`. `whitespace` has a string before each token and one after the last."""
        if whitespace is None:
            whitespace = [" " if 0 < index < len(tokens) else "" for index in range(len(tokens) + 1)]
        if not len(tokens) == len(tags) == len(whitespace) - 1:
            raise Refused(
                f"{format_count(len(tokens), 'token')} need as many tags and one whitespace string more, "
                f"not {len(tags):,} and {len(whitespace):,}."
            )

        def build_error(message: str, token_index: int) -> Refused:
            return Refused(message, f"case {self.cases + 1}, token {token_index + 1}")

        sentence_offsets = np.array([0, len(tags)])
        decoded = decode_tags(
            TagSequence.from_strings(tags), sentence_offsets, build_error, self.options.scheme, self.options.strict
        )
        text = whitespace[0]
        token_starts = []
        token_ends = []
        for token, trailing_whitespace in zip(tokens, whitespace[1:], strict=True):
            token_starts.append(len(text))
            token_ends.append(len(text) + len(token))
            text += token + trailing_whitespace
        chunks = [(token_starts[start], token_ends[end - 1], name) for start, end, name in decoded.chunks.to_list()]
        self.add_case(text, chunks)
        self.ill_formed_tags += len(decoded.ill_formed_indices)

    @property
    def first_best(self) -> ScoreSummary | None:
        if not self._chunk:
            return None
        type_counts = self._counts_by_type.values()
        return summarize_first_best({name: sum(counts[name] for counts in type_counts) for name in COUNTS})

    @property
    def per_type(self) -> dict[str, ScoreSummary] | None:
        if not self._chunk:
            return None
        return {name: summarize_first_best(counts) for name, counts in sorted(self._counts_by_type.items())}

    @property
    def n_best(self) -> ScoreSummary | None:
        if not self._n_best:
            return None
        table = self._merge_tables()
        listed_count = int(np.count_nonzero(table["rank"] != NOT_LISTED))
        values = {metric.name: metric.compute_value(table) for metric in N_BEST_METRICS}
        return ScoreSummary({"cases": self.cases, "listed": listed_count}, values)

    @property
    def rank_histogram(self) -> dict[int, int] | None:
        """How many cases have the gold chunking at each rank, from 0. The rank -1 stands for not listed."""
        return count_ranks(self._merge_tables()["rank"]) if self._n_best else None

    @property
    def confidence(self) -> Confidence | None:
        if not self._n_best_chunks:
            return None
        candidates = CandidatePool(self._merge_tables()).select_items(np.ones(self.cases, np.int64))
        return candidates or Confidence(np.empty(0, bool), 0)

    def first_best_report(self) -> str:
        """Return the last case's report, or "" before the first case or if the chunker lacks `chunk`."""
        return format_first_best_report(self.last_case) if self.last_case and self._chunk else ""

    def n_best_report(self) -> str:
        """Return the last case's report, or "" before the first case or if the chunker lacks `n_best`."""
        return format_nbest_report(self.last_case) if self.last_case and self._n_best else ""

    def confidence_report(self) -> str:
        """Return the last case's report, or "" before the first case or if the chunker lacks `n_best_chunks`."""
        return format_confidence_report(self.last_case) if self.last_case and self._n_best_chunks else ""

    def summary(self) -> str:
        """Return the results of all cases so far as text."""
        lines = [format_count(self.cases, "case")]
        if first_best := self.first_best:
            lines.append("First-best:")
            lines.append(_format_first_best("all types", first_best))
            lines += [_format_first_best(name, score) for name, score in (self.per_type or {}).items()]
        if (histogram := self.rank_histogram) is not None:
            lines.append("N-best:")
            lines += self._format_metrics(N_BEST_METRICS)
            for rank, case_count in histogram.items():
                label = "Not listed" if rank == NOT_LISTED else f"Rank {rank}"
                lines.append(f"  {label}: {format_count(case_count, 'case')}")
        if confidence := self.confidence:
            candidates = format_count(confidence.candidates, "candidate")
            lines.append(f"Confidence: {candidates}, {confidence.right:,} right, {confidence.missed:,} missed")
            lines += self._format_metrics(build_confidence_metrics(self.options.precision_at))
        return "\n".join(lines)

    __str__ = summary

    def _format_metrics(self, metrics: Sequence[AnyMetric]) -> list[str]:
        table = self._merge_tables()
        return [f"  {metric.title}: {metric.format_value(metric.compute_value(table))}" for metric in metrics]

    def _merge_tables(self) -> dict[str, Array]:
        """Return the item table of all cases, and retain it in place of its parts."""
        merged = {name: np.concatenate([table[name] for table in self._tables]) for name in self._tables[0]}
        self._tables = [merged]
        return merged

    def _run_chunker(self, text: str) -> dict[str, Any]:
        """Return the chunker's output as a record of JSON Lines."""
        record: dict[str, Any] = {"text": text}
        if self._chunk:
            record["chunks"] = _to_list(self._chunk(text))
        if self._n_best:
            entries = _to_list(self._n_best(text, self.options.max_nbest), self.options.max_nbest)
            record["nbest"] = [{"score": score, "chunks": _to_list(chunks)} for score, chunks in entries]
        if self._n_best_chunks:
            record["confidence"] = _to_list(self._n_best_chunks(text, self.options.max_candidates))
        return record

    def _convert_record(self, values: dict[str, Any], origin: str) -> Predictions:
        """Validate a record. An error names the case and `origin`."""

        def build_error(message: str, _record_index: int = 0) -> Refused:
            return Refused(message, f"case {self.cases + 1}, {origin}")

        record = validate_record(values, build_error)
        return Predictions.from_records([record], np.array([len(values["text"])]), self.options, build_error)


def _format_first_best(title: str, score: ScoreSummary) -> str:
    metrics = [f"{metric.title} {metric.format_value(score.values[metric.name])}" for metric in FIRST_BEST_METRICS]
    counts = [f"{score.counts[name]:,} {name}" for name in COUNTS]
    return f"  {title}: {', '.join([*metrics, *counts])}"


def _to_list(values: Iterable[Any] | None, limit: int | None = None) -> list[Any]:
    return [] if values is None else list(islice(values, limit))
