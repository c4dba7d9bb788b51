"""The built-in kinds of evidence, and the functions that prepare their data for templates/evidence.j2."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import batched, groupby, pairwise

from scoring.report import Evidence

MAX_SPAN_LAYERS = 4
MAX_MERGED_STEPS = 12
SIDES = ("gold", "system")


@dataclass(frozen=True)
class EvidenceKind:
    """A kind of evidence. The macro of the same name in evidence.j2 renders it."""

    get_search_text: Callable[[Evidence], str]
    """Returns what a search matches, besides the item's own text."""
    items_per_page: int = 25


def _join_morphemes(evidence: Evidence) -> str:
    return " / ".join(" ".join(morpheme["text"] for morpheme in evidence[side]) for side in SIDES)


def _list_bracket_errors(evidence: Evidence) -> str:
    brackets = (*evidence["gold"], *evidence["system"])
    errors = {f"{bracket['mark']}:{bracket['label']}" for bracket in brackets if bracket["mark"] != "matched"}
    return " ".join(sorted(errors))


def _join_transcripts(evidence: Evidence) -> str:
    separator = "" if evidence["letters"] else " "
    return " / ".join(separator.join(step[side] for step in evidence["steps"]) for side in SIDES)


def _list_span_errors(evidence: Evidence) -> str:
    spans = (*evidence["gold"], *evidence["system"])
    errors = {f"{span['status']}:{span['type']}" for span in spans if span["status"] != "matched"}
    return " ".join([evidence["text"], *sorted(errors)])


def _list_arc_errors(evidence: Evidence) -> str:
    """List each wrong arc's relation, with and without its subtype."""
    errors = set()
    for side, mark in zip(SIDES, ("missed", "extra"), strict=True):
        for word in evidence[side]:
            if word["status"] != "matched":
                errors.add(f"{mark}:{word['relation']}")
                errors.add(f"{mark}:{word['relation'].partition(':')[0]}")
    return " ".join(sorted(errors))


KINDS = {
    "arcs": EvidenceKind(_list_arc_errors, items_per_page=10),
    "boundaries": EvidenceKind(lambda evidence: f"{evidence['gold']} / {evidence['answer']}"),
    "morphemes": EvidenceKind(_join_morphemes),
    "trees": EvidenceKind(_list_bracket_errors, items_per_page=10),
    "alignment": EvidenceKind(_join_transcripts, items_per_page=10),
    "spans": EvidenceKind(_list_span_errors),
    "symbol": EvidenceKind(lambda evidence: f"gold:{evidence['gold']} system:{evidence['system'] or ''}"),
    "text": EvidenceKind(lambda evidence: evidence["text"]),
}
PRERENDERED_KIND = "prerendered"
"""The stored kind of evidence that a task's own template has rendered. A task cannot return it."""


def get_page_size(kind: str) -> int:
    return KINDS.get(kind, KINDS["text"]).items_per_page


def split_at_boundaries(evidence: Evidence) -> list[tuple[str, str | None]]:
    """Split a word at both sides' boundaries. Return each segment with the mark of the boundary that ends it."""
    marks = {offset: mark for mark in ("hit", "insertion", "deletion") for offset in evidence[f"{mark}s"]}
    word = evidence["word"]
    return [(word[start:end], marks.get(end)) for start, end in pairwise([0, *sorted(marks), len(word)])]


def group_alignment_steps(evidence: Evidence) -> list[list[dict[str, str]]]:
    """Group an alignment's steps by word, so that a line breaks only between words.

    In an alignment of characters, consecutive steps with the same edit are merged.
    """
    if not evidence["letters"]:
        return [[step] for step in evidence["steps"]]
    groups: list[list[dict[str, str]]] = [[]]
    for (edit, is_space), run in groupby(evidence["steps"], lambda step: (step["edit"], step["gold"] == " ")):
        for steps in batched(run, MAX_MERGED_STEPS, strict=False):
            texts = {side: "".join(step[side] for step in steps) for side in SIDES}
            if edit != "match":
                texts = {side: text.replace(" ", "␣") for side, text in texts.items()}
            groups[-1].append({"edit": edit, **texts})
        if is_space:
            groups.append([])
    return [group for group in groups if group]


def assign_span_layers(text: str, spans: list[Evidence]) -> list[list[tuple[str, Evidence | None]]]:
    """Split `text` into segments, each with its span or None. Overlapping spans go to further copies of the text.

    The last layer takes all remaining spans, so its segments may repeat some of the text.
    """
    layers: list[list[tuple[str, Evidence | None]]] = [[] for _ in range(MAX_SPAN_LAYERS)]
    layer_ends = [0] * MAX_SPAN_LAYERS
    for span in sorted(spans, key=lambda span: (span["start"], -span["end"])):
        free_layers = (index for index, end in enumerate(layer_ends) if end <= span["start"])
        index = next(free_layers, MAX_SPAN_LAYERS - 1)
        layers[index] += [(text[layer_ends[index] : span["start"]], None), (span["text"], span)]
        layer_ends[index] = max(layer_ends[index], span["end"])
    used_layers = [[*layer, (text[end:], None)] for layer, end in zip(layers, layer_ends, strict=True) if layer]
    return used_layers or [[(text, None)]]


def list_nbest_rows(evidence: Evidence) -> list[tuple[float | None, list[Evidence]]]:
    return [(entry["score"], entry["chunks"]) for entry in evidence["nbest"]["entries"]]


def list_candidate_rows(evidence: Evidence) -> list[tuple[float | str, list[Evidence]]]:
    confidence = evidence["confidence"]
    rows = [(span["score"], [span]) for span in confidence["candidates"]]
    if confidence["missed"]:
        rows.append(("not listed", confidence["missed"]))
    return rows
