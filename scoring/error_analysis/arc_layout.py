"""The geometry of a dependency diagram: gold's arcs above the words, and the system's below.

Coordinates are pixels, with y = 0 in the middle of the words. The font sizes agree with views.css.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from scoring.error_analysis.typography import detect_direction, estimate_width, truncate
from scoring.report import Evidence

WORD_FONT_SIZE = 14
LABEL_FONT_SIZE = 11
WORD_GAP = 16
ROW_HEIGHT = 20
LEVEL_HEIGHT = 19
CORNER = 6
HEAD_OFFSET = 5
"""An arc leaves its head off centre, so that it does not cover the arrow that points at that word."""
MAX_CHARACTERS = 40
ROOT = -1
SIDES = {"gold": -1, "system": 1}
"""The vertical direction in which each side's arcs grow."""
STATUS_DESCRIPTIONS = {
    "matched": "correct",
    "label": "wrong label",
    "head": "wrong head",
    "token": "other tokenization",
}
STATUS_SIGNS = {"matched": "", "label": "~", "head": "×", "token": "∗"}


@dataclass(frozen=True)
class Word:
    x: int
    y: int
    width: int
    text: str
    is_aligned: bool


@dataclass(frozen=True)
class Tag:
    x: int
    y: int
    text: str
    is_wrong: bool


@dataclass(frozen=True)
class Arc:
    status: str
    title: str
    path: str
    arrow_path: str
    label: str
    label_x: int
    label_y: int
    label_width: int


@dataclass(frozen=True)
class Diagram:
    width: int
    top: int
    height: int
    band_height: int
    direction: str
    words: list[Word]
    tags: list[Tag]
    arcs: list[Arc]


def lay_out_arcs(evidence: Evidence) -> Diagram:
    """Place aligned words in one column. Between them, each side's own words go in a row of their own."""
    positions, width = _place_words(evidence)
    direction = detect_direction("".join(word["form"] for word in evidence["gold"]))
    if direction == "rtl":
        positions = {side: [width - x for x in side_positions] for side, side_positions in positions.items()}
    is_all_aligned = all(word["partner"] is not None for side in SIDES for word in evidence[side])
    band_height = ROW_HEIGHT + 2 if is_all_aligned else 2 * ROW_HEIGHT + 6

    words = []
    tags = []
    arcs: list[Arc] = []
    for side, sign in SIDES.items():
        for word, x in zip(evidence[side], positions[side], strict=True):
            text = truncate(word["form"], MAX_CHARACTERS)
            is_aligned = word["partner"] is not None
            if side == "gold" or not is_aligned:
                y = 0 if is_aligned else sign * (ROW_HEIGHT // 2 + 1)
                words.append(Word(x, y, _measure_width(text, WORD_FONT_SIZE) + 6, text, is_aligned))
            is_wrong = side == "system" and is_aligned and word["upos"] != evidence["gold"][word["partner"]]["upos"]
            tags.append(Tag(x, sign * (band_height // 2 + 9), truncate(word["upos"], MAX_CHARACTERS), is_wrong))
        arcs.extend(_lay_out_side(evidence[side], positions[side], sign, band_height // 2 + 18))

    label_heights = [arc.label_y for arc in arcs]
    top = min(label_heights) - 10
    bottom = max(band_height, *label_heights) + 10
    return Diagram(width, top, bottom - top, band_height, direction, words, tags, arcs)


def _place_words(evidence: Evidence) -> tuple[dict[str, list[int]], int]:
    """Return the centre of each side's words from the left, and the total width."""
    positions: dict[str, list[int]] = {side: [] for side in SIDES}
    left = 0
    for column in _iterate_columns(evidence):
        widths = {side: [_measure_word(word) for word in words] for side, words in column.items()}
        column_width = max(map(sum, widths.values()))
        for side, side_widths in widths.items():
            start = left + (column_width - sum(side_widths)) // 2
            ends = accumulate(side_widths)
            positions[side].extend(start + end - width // 2 for end, width in zip(ends, side_widths, strict=True))
        left += column_width
    return positions, left


def _iterate_columns(evidence: Evidence) -> Iterator[dict[str, list[Evidence]]]:
    """Yield the unaligned words before each aligned pair, then the pair, and at the end the remaining words."""
    gold = evidence["gold"]
    system = evidence["system"]
    gold_start = 0
    system_start = 0
    for index, word in enumerate(gold):
        partner = word["partner"]
        if partner is not None:
            yield {"gold": gold[gold_start:index], "system": system[system_start:partner]}
            yield {"gold": [word], "system": [system[partner]]}
            gold_start = index + 1
            system_start = partner + 1
    yield {"gold": gold[gold_start:], "system": system[system_start:]}


def _lay_out_side(words: list[Evidence], positions: list[int], sign: int, base_height: int) -> Iterator[Arc]:
    """Raise each arc just above the shorter ones that it spans. An arc with no head here goes straight out."""
    # By the gap before each word, and one after the last.
    gap_levels = [0] * (len(words) + 1)

    def get_gaps(index: int) -> range:
        head = words[index]["head"]
        return range(index, index + 2) if head in (ROOT, None) else range(min(index, head) + 1, max(index, head) + 1)

    for index in sorted(range(len(words)), key=lambda index: (words[index]["head"] == ROOT, len(get_gaps(index)))):
        word = words[index]
        gaps = get_gaps(index)
        level = 1 + max(gap_levels[gaps.start : gaps.stop])
        gap_levels[gaps.start : gaps.stop] = [level] * len(gaps)
        x = positions[index]
        base = sign * base_height
        peak = sign * (base_height + level * LEVEL_HEIGHT)
        if word["head"] in (ROOT, None):
            head_x = x
            path = f"M{x} {base}V{peak}"
            head_text = "the root" if word["head"] == ROOT else "a word of another sentence"
        else:
            step = 1 if x > positions[word["head"]] else -1
            head_x = positions[word["head"]] + step * HEAD_OFFSET
            shoulder = peak - sign * CORNER
            path = (
                f"M{head_x} {base}V{shoulder}Q{head_x} {peak} {head_x + step * CORNER} {peak}"
                f"H{x - step * CORNER}Q{x} {peak} {x} {shoulder}V{base}"
            )
            head_text = words[word["head"]]["form"]
        label = _format_label(word)
        title = f"{word['form']}: {word['relation']} of {head_text}, {STATUS_DESCRIPTIONS[word['status']]}"
        arrow_path = f"M{x} {base}l-3 {sign * 6}h6z"
        label_width = _measure_width(label, LABEL_FONT_SIZE) + 4
        yield Arc(word["status"], title, path, arrow_path, label, (x + head_x) // 2, peak, label_width)


def _format_label(word: Evidence) -> str:
    ellipsis = " …" if word["head"] is None else ""
    return f"{STATUS_SIGNS[word['status']]}{truncate(word['relation'], MAX_CHARACTERS)}{ellipsis}"


def _measure_word(word: Evidence) -> int:
    """Leave space for the word, its tag, and its label on an arc to a neighbour."""
    form_width = _measure_width(truncate(word["form"], MAX_CHARACTERS), WORD_FONT_SIZE)
    tag_width = _measure_width(truncate(word["upos"], MAX_CHARACTERS), LABEL_FONT_SIZE)
    return max(form_width, tag_width, _measure_width(_format_label(word), LABEL_FONT_SIZE)) + WORD_GAP


def _measure_width(text: str, font_size: int) -> int:
    return round(estimate_width(text) * font_size)
