"""The layout of two trees over one row of words: the gold tree above them, and the system's tree below."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from scoring.error_analysis.typography import detect_direction, estimate_width, truncate
from scoring.report import Evidence

# All lengths are in pixels. The font sizes must agree with views.css.
WORD_FONT_SIZE = 14
LABEL_FONT_SIZE = 11
LEVEL_HEIGHT = 23
WORD_GAP = 10
MARGIN = 12
TAG_OFFSET = 19
"""From the centre line of the words to that of their tags."""
BRANCH_OFFSET = 29
"""From the centre line of the words to the ends of the branches."""
MARK_PREFIXES = {"matched": "", "missed": "− ", "extra": "+ ", "crossing": "× "}

type Bracket = dict[str, Any]


@dataclass(frozen=True)
class Node:
    x: int
    y: int
    width: int
    text: str
    mark: str
    branches: str
    """An SVG path to the node's children."""
    title: str


@dataclass(frozen=True)
class Leaf:
    x: int
    word: str
    gold_tag: str
    system_tag: str
    mistagged: bool


@dataclass(frozen=True)
class TreeLayout:
    """The words are at y = 0."""

    width: int
    top: int
    height: int
    direction: str
    leaves: list[Leaf]
    nodes: list[Node]


class _Subtree(NamedTuple):
    end: int
    x: int
    distance: int
    """From the words to the subtree's root."""


def lay_out_trees(evidence: Evidence) -> TreeLayout:
    words = [truncate(word, 40) for word in evidence["words"]]
    tags = _format_tags(evidence["gold_tags"], evidence["system_tags"] or [""] * len(words))
    column_widths = _compute_column_widths(words, tags, [*evidence["gold"], *evidence["system"]])
    column_edges = list(accumulate((width + WORD_GAP for width in column_widths), initial=2.0))
    total_width = round(column_edges[-1]) + 2
    centres = [round((left + right) / 2) for left, right in pairwise(column_edges)]
    direction = detect_direction("".join(words))
    if direction == "rtl":
        centres = [total_width - x for x in centres]
    nodes = _lay_out_nodes(evidence["gold"], centres, words, y_sign=-1)
    nodes += _lay_out_nodes(evidence["system"], centres, words, y_sign=1)
    y_values = [-TAG_OFFSET, TAG_OFFSET, *(node.y for node in nodes)]
    top = min(y_values) - MARGIN
    bottom = max(y_values) + MARGIN
    leaves = [Leaf(x, word, *word_tags) for x, word, word_tags in zip(centres, words, tags, strict=True)]
    return TreeLayout(total_width, top, bottom - top, direction, leaves, nodes)


def _format_tags(gold_tags: list[str], system_tags: list[str]) -> list[tuple[str, str, bool]]:
    """Return each word's gold and system tags as they are displayed, and whether they differ."""
    tags = []
    for gold_tag, system_tag in zip(gold_tags, system_tags, strict=True):
        is_mistagged = system_tag not in ("", gold_tag)
        prefix = "! " if is_mistagged else ""
        tags.append((truncate(gold_tag, 24), prefix + truncate(system_tag, 24), is_mistagged))
    return tags


def _compute_column_widths(words: list[str], tags: list[tuple[str, str, bool]], brackets: list[Bracket]) -> list[float]:
    widths = []
    for word, (gold_tag, system_tag, _) in zip(words, tags, strict=True):
        tag_width = LABEL_FONT_SIZE * max(estimate_width(gold_tag), estimate_width(system_tag))
        widths.append(max(WORD_FONT_SIZE * estimate_width(word), tag_width))
    for bracket in brackets:
        # A label lies between its first and its last word, and must not overlap a neighbouring label.
        fraction = 1 if bracket["end"] - bracket["start"] == 1 else 0.6
        for index in (bracket["start"], bracket["end"] - 1):
            widths[index] = max(widths[index], fraction * _compute_box_width(_format_label(bracket)))
    return widths


def _lay_out_nodes(brackets: list[Bracket], centres: list[int], words: list[str], y_sign: int) -> list[Node]:
    subtrees_by_start = {index: _Subtree(index + 1, x, BRANCH_OFFSET) for index, x in enumerate(centres)}
    nodes = []
    # Brackets are in opening order, so in reverse every child precedes its parent.
    for bracket in reversed(brackets):
        start = bracket["start"]
        end = bracket["end"]
        children = [subtrees_by_start[start]]
        while children[-1].end < end:
            children.append(subtrees_by_start[children[-1].end])
        x = (children[0].x + children[-1].x) // 2
        distance = max(child.distance for child in children) + LEVEL_HEIGHT
        subtrees_by_start[start] = _Subtree(end, x, distance)
        y = y_sign * distance
        path = f"M{children[0].x} {y}H{children[-1].x}"
        path += "".join(f"M{child.x} {y}V{y_sign * child.distance}" for child in children)
        text = _format_label(bracket)
        title = f"{bracket['mark'].capitalize()} {bracket['label']}: {truncate(' '.join(words[start:end]), 80)}"
        nodes.append(Node(x, y, _compute_box_width(text), text, bracket["mark"], path, title))
    return nodes


def _format_label(bracket: Bracket) -> str:
    return MARK_PREFIXES[bracket["mark"]] + (truncate(bracket["label"], 24) or "·")


def _compute_box_width(text: str) -> int:
    return 2 * round(LABEL_FONT_SIZE * estimate_width(text) / 2 + 5)
