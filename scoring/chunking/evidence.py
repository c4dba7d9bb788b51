"""One sentence's comparison as data for error analysis, and as a text report for each of the three evaluations."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from scoring.chunking.chunks import Chunk, ChunkArray
from scoring.chunking.comparison import Comparison
from scoring.chunking.metrics import NOT_LISTED
from scoring.errors import format_count
from scoring.report import Evidence

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def build_evidence(
    comparison: Comparison,
    row: int,
    text: str,
    max_entries: int,
    to_character_offsets: Callable[[ChunkArray], ChunkArray] | None = None,
) -> Evidence:
    """Return the evidence of sentence `row`, with up to `max_entries` of its n-best list.

    `to_character_offsets` is required if `comparison` counts in tokens.
    """
    predictions = comparison.predictions
    predicted_rows = predictions.first_best.get_item_rows(row)
    gold_chunks = comparison.gold.chunks.select_item(row)
    predicted_chunks = predictions.first_best[predicted_rows]
    if to_character_offsets:
        gold_chunks = to_character_offsets(gold_chunks)
        predicted_chunks = to_character_offsets(predicted_chunks)
    gold = gold_chunks.to_list()
    matched = set(predicted_chunks[comparison.is_matched[predicted_rows]].to_list())

    evidence: Evidence = {
        "kind": "spans",
        "text": text,
        "gold": _build_spans(text, gold, matched, "missed"),
        "system": _build_spans(text, predicted_chunks.to_list(), matched, "extra"),
    }
    if predictions.is_present["nbest"][row]:
        evidence["nbest"] = _build_nbest_evidence(comparison, row, text, set(gold), max_entries)
    if predictions.is_present["confidence"][row]:
        evidence["confidence"] = _build_confidence_evidence(comparison, row, text, set(gold))
    return evidence


def format_case_report(evidence: Evidence, include_first_best: bool = True) -> str:
    """Return the sentence and the report of each evaluation that `evidence` has."""
    parts = [_replace_control_characters(evidence["text"])]
    if include_first_best:
        parts.append(format_first_best_report(evidence))
    if "nbest" in evidence:
        parts.append(format_nbest_report(evidence))
    if "confidence" in evidence:
        parts.append(format_confidence_report(evidence))
    return "\n".join(parts)


def format_first_best_report(evidence: Evidence) -> str:
    extra_spans = [span for span in evidence["system"] if span["status"] == "extra"]
    spans = sorted([*evidence["gold"], *extra_spans], key=lambda span: (span["start"], span["end"]))
    if not spans:
        return "First-best: no chunks on either side"
    lines = [f"  {span['status']:<8}{_format_span(span)}" for span in spans]
    return "\n".join(["First-best:", *lines])


def format_nbest_report(evidence: Evidence) -> str:
    nbest = evidence["nbest"]
    outcome = "gold is not listed" if nbest["rank"] == NOT_LISTED else f"gold has rank {nbest['rank']}"
    lines = [f"N-best: {outcome} among {format_count(nbest['examined'], 'chunking')}"]
    for rank, entry in enumerate(nbest["entries"]):
        marker = "*" if rank == nbest["rank"] else " "
        chunks = ", ".join(map(_format_span, entry["chunks"])) or "no chunks"
        lines.append(f"  {marker}{rank:>3} {_format_score(entry['score']):>10}  {chunks}")
    return "\n".join(lines)


def format_confidence_report(evidence: Evidence) -> str:
    confidence = evidence["confidence"]
    lines = [f"Confidence: {format_count(len(confidence['candidates']), 'candidate')}"]
    for span in [*confidence["candidates"], *confidence["missed"]]:
        lines.append(f"  {span['status']:<8}{_format_score(span.get('score')):>10}  {_format_span(span)}")
    return "\n".join(lines)


def _build_nbest_evidence(comparison: Comparison, row: int, text: str, gold: set[Chunk], max_entries: int) -> Evidence:
    predictions = comparison.predictions
    first_entry = int(comparison.nbest_offsets[row])
    entry_count = int(predictions.nbest_sizes[row])
    entries = []
    for entry in range(first_entry, first_entry + min(entry_count, max_entries)):
        score = float(predictions.nbest_scores[entry])
        spans = _build_spans(text, predictions.nbest_chunks.select_item(entry).to_list(), gold, "extra")
        entries.append({"score": None if math.isnan(score) else score, "chunks": spans})
    return {"rank": int(comparison.gold_ranks[row]), "examined": entry_count, "entries": entries}


def _build_confidence_evidence(comparison: Comparison, row: int, text: str, gold: set[Chunk]) -> Evidence:
    predictions = comparison.predictions
    rows = predictions.candidates.get_item_rows(row)
    chunks = predictions.candidates[rows].to_list()
    candidates = []
    for chunk, score in zip(chunks, predictions.candidate_scores[rows].tolist(), strict=True):
        candidates.append(_build_span(text, chunk, score=score, status="matched" if chunk in gold else "extra"))
    return {"candidates": candidates, "missed": _build_spans(text, gold.difference(chunks), set(), "missed")}


def _build_spans(text: str, chunks: Iterable[Chunk], matched: set[Chunk], unmatched_status: str) -> list[Evidence]:
    return [
        _build_span(text, chunk, status="matched" if chunk in matched else unmatched_status) for chunk in sorted(chunks)
    ]


def _build_span(text: str, chunk: Chunk, **attributes: Any) -> Evidence:
    start, end, type_name = chunk
    return {"start": start, "end": end, "type": type_name, "text": text[start:end], **attributes}


def _format_span(span: Mapping[str, Any]) -> str:
    return _replace_control_characters(f'{span["type"]} {span["start"]}-{span["end"]} "{span["text"]}"')


def _format_score(score: float | None) -> str:
    return "" if score is None else f"{score:.4g}"


def _replace_control_characters(text: str) -> str:
    """Replace line breaks and control characters by spaces, which preserves the offsets."""
    return CONTROL_CHARACTER.sub(" ", text)
