"""The leaderboard's plot of precision against recall.

It writes SVG directly: its layout is fixed, and Matplotlib would take as long as resampling the leaderboard does.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from matplotlib.ticker import MaxNLocator

from scoring.error_analysis.plot_style import (
    COLOURS,
    FONT_FAMILIES,
    FONT_SIZE,
    LABEL_FONT_SIZE,
    MUTED_COLOUR,
    POINTS_PER_INCH,
    TEXT_COLOUR,
    WIDTH,
    sanitize_label,
)
from scoring.error_analysis.typography import estimate_width
from scoring.metrics import Column

MAX_NAMED_SYSTEMS = 300
MAX_LABELLED_POINTS = 60
"""Further systems are identified by their coordinates in the key."""

# Lengths are in typographic points. A position is relative to the axes' lower left corner, with y pointing up.
_MIN_WIDTH = WIDTH * POINTS_PER_INCH
_AXES_LEFT = 46
_AXES_TOP = 25
_AXES_SIZE = np.array([296, 277])
_AXES_BOTTOM = 36
_KEY_MARGIN = 11
_KEY_ROW_HEIGHT = 13
_TICK_LENGTH = 3.5

_MARKER_RADIUS = 3.5
_LABEL_GAPS = (5, 14, 26, 40)
_LABEL_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_CANDIDATE_GAPS = np.repeat(_LABEL_GAPS, len(_LABEL_DIRECTIONS))[:, None]
_CANDIDATE_DIRECTIONS = np.tile(_LABEL_DIRECTIONS, (len(_LABEL_GAPS), 1))
_TICK_STEPS = (1, 2, 5, 10)
_CONTOUR_STYLE = {"stroke": "#b4bac3", "stroke-width": "0.7", "stroke-dasharray": "3 2"}

type _Position = Sequence[float] | Column


class _Label(NamedTuple):
    text: str
    point: Column
    centre: Column
    leader_end: Column | None
    """Where the line from the point ends, for a label that is not next to it."""


def plot_precision_recall(systems: Sequence[tuple[str, float, float, bool]]) -> str:
    """Plot each system, given its name, precision, recall and whether it is ranked, as SVG.

    A name that does not fit beside its point is replaced by a number, and listed in full in a key below the plot.
    """
    systems = sorted(systems, key=lambda system: (not system[3], -_compute_f(system[1], system[2])))
    names = [sanitize_label(name) for name, *_ in systems[:MAX_NAMED_SYSTEMS]]
    points = 100 * np.array([(recall, precision) for _, precision, recall, _ in systems], float).reshape(-1, 2)
    limits = np.array([_compute_limits(points[:, 0]), _compute_limits(points[:, 1])])
    positions = _scale_points(points, limits)
    labels, key_entries = _position_labels(names, points, positions)
    if len(systems) > len(names):
        key_entries.append(f"Only the first {len(names)} of {len(systems):,} systems are named.")

    entry_width = max(map(estimate_width, key_entries), default=0) * LABEL_FONT_SIZE + _KEY_MARGIN
    width = max(_MIN_WIDTH, _KEY_MARGIN + entry_width)
    column_count = max(1, int((width - _KEY_MARGIN) / entry_width))
    row_count = ceil(len(key_entries) / column_count)
    key_height = row_count * _KEY_ROW_HEIGHT + _KEY_MARGIN if key_entries else 0
    left = _AXES_LEFT + (width - _MIN_WIDTH) / 2
    svg, canvas = _create_canvas(width, _AXES_TOP + _AXES_SIZE[1] + _AXES_BOTTOM + key_height, left)
    _draw_axes(canvas, limits)
    _draw_f_contours(canvas, limits)
    for label in labels:
        if label.leader_end is not None:
            _draw_line(canvas, [label.point, label.leader_end], {"stroke-width": "0.5"})
    is_ranked = [system[3] for system in systems]
    _draw_points(canvas, positions, is_ranked)
    _draw_legend(canvas, is_ranked)
    for label in labels:
        _draw_text(canvas, label.text, label.centre, "middle")
    for index, entry in enumerate(key_entries):
        column, row = divmod(index, row_count)
        x = _KEY_MARGIN + column * entry_width - left
        _draw_text(canvas, entry, (x, -_AXES_BOTTOM - (row + 0.75) * _KEY_ROW_HEIGHT))
    return tostring(svg, encoding="unicode")


def _compute_f(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall or 1)


def _compute_limits(values: Column) -> tuple[float, float]:
    if not len(values):
        return 0, 100
    padding = max(1, 0.14 * np.ptp(values))
    return max(0, values.min() - padding), min(100, values.max() + padding)


def _scale_points(points: Column, limits: Column) -> Column:
    """Convert pairs of recall and precision to positions."""
    return (points - limits[:, 0]) / (limits[:, 1] - limits[:, 0]) * _AXES_SIZE


def _position_labels(names: Sequence[str], points: Column, positions: Column) -> tuple[list[_Label], list[str]]:
    """Return the labels that fit among the points, and the key's entry for every name that does not."""
    # In a large field, labels may cover the markers of the systems that have none.
    markers = positions[:MAX_LABELLED_POINTS]
    occupied_boxes = np.hstack([markers - _MARKER_RADIUS, markers + _MARKER_RADIUS])
    labels = []
    key_entries: list[str] = []

    def try_label(text: str, index: int) -> bool:
        nonlocal occupied_boxes
        if index >= MAX_LABELLED_POINTS:
            return False
        half_size = np.array([estimate_width(text), 1.2]) * LABEL_FONT_SIZE / 2
        centres = positions[index] + _CANDIDATE_DIRECTIONS * (_CANDIDATE_GAPS + half_size)
        lows = centres - half_size
        highs = centres + half_size
        is_inside = ((lows >= 1) & (highs <= _AXES_SIZE)).all(axis=1)
        overlaps = ((lows[:, None] < occupied_boxes[:, 2:]) & (highs[:, None] > occupied_boxes[:, :2])).all(axis=2)
        is_free = is_inside & ~overlaps.any(axis=1)
        if not is_free.any():
            return False
        choice = is_free.argmax()
        occupied_boxes = np.vstack([occupied_boxes, [*lows[choice], *highs[choice]]])
        gap = _CANDIDATE_GAPS[choice, 0]
        leader_end = positions[index] + _CANDIDATE_DIRECTIONS[choice] * gap if gap > _LABEL_GAPS[0] else None
        labels.append(_Label(text, positions[index], centres[choice], leader_end))
        return True

    for index, name in enumerate(names):
        if len(names) > MAX_LABELLED_POINTS // 2 or not try_label(name, index):
            number = len(key_entries) + 1
            try_label(str(number), index)
            recall, precision = points[index]
            key_entries.append(f"{number}. {name} (P {precision:.3g}, R {recall:.3g})")
    return labels, key_entries


def _create_canvas(width: float, height: float, axes_left: float) -> tuple[Element, Element]:
    """Return the document, with an opaque white background, and the group whose origin is that of the axes."""
    size = {"width": f"{width:.0f}pt", "height": f"{height:.0f}pt", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    style = {"font-family": ", ".join([*FONT_FAMILIES, "sans-serif"]), "font-size": str(LABEL_FONT_SIZE)}
    transform = f"translate({axes_left:.2f} {_AXES_TOP + _AXES_SIZE[1]})"
    return svg, SubElement(svg, "g", style, fill=TEXT_COLOUR, transform=transform)


def _draw_text(canvas: Element, text: str, position: _Position, anchor: str = "start") -> Element:
    """Draw `text` with its vertical centre at `position`."""
    x, y = position
    element = SubElement(canvas, "text", {"text-anchor": anchor}, x=f"{x:.2f}", y=f"{LABEL_FONT_SIZE / 3 - y:.2f}")
    element.text = text
    return element


def _draw_line(canvas: Element, positions: Sequence[_Position], style: dict[str, str] | None = None) -> None:
    points = " ".join(f"{x:.2f},{-y:.2f}" for x, y in positions)
    attributes = {"fill": "none", "stroke": MUTED_COLOUR, "stroke-width": "0.8"} | (style or {})
    SubElement(canvas, "polyline", attributes, points=points)


def _draw_marker(canvas: Element, position: _Position, is_ranked: bool, radius: float = _MARKER_RADIUS) -> None:
    x, y = position
    if is_ranked:
        style = {"fill": COLOURS[0], "stroke": "white", "stroke-width": "0.4"}
        SubElement(canvas, "circle", style, cx=f"{x:.2f}", cy=f"{-y:.2f}", r=f"{radius:g}")
    else:
        style = {"fill": "white", "stroke": COLOURS[1], "stroke-width": "1.2"}
        side = f"{2 * radius:g}"
        SubElement(canvas, "rect", style, x=f"{x - radius:.2f}", y=f"{-y - radius:.2f}", width=side, height=side)


def _get_ticks(low: float, high: float, max_count: int) -> list[float]:
    return [tick for tick in MaxNLocator(max_count, steps=_TICK_STEPS).tick_values(low, high) if low <= tick <= high]


def _draw_axes(canvas: Element, limits: Column) -> None:
    width, height = _AXES_SIZE
    _draw_line(canvas, [(0, height), (0, 0), (width, 0)])
    for tick in _get_ticks(limits[0, 0], limits[0, 1], 6):
        x = np.interp(tick, limits[0], (0, width))
        _draw_line(canvas, [(x, 0), (x, -_TICK_LENGTH)])
        _draw_text(canvas, f"{tick:g}", (x, -11), "middle")
    for tick in _get_ticks(limits[1, 0], limits[1, 1], 6):
        y = np.interp(tick, limits[1], (0, height))
        _draw_line(canvas, [(0, y), (-_TICK_LENGTH, y)])
        _draw_text(canvas, f"{tick:g}", (-7, y), "end")
    _draw_text(canvas, "Recall (%)", (width / 2, -25), "middle").set("font-size", str(FONT_SIZE))
    y_title = _draw_text(canvas, "Precision (%)", (height / 2, 37), "middle")
    y_title.attrib |= {"font-size": str(FONT_SIZE), "transform": "rotate(-90)"}


def _draw_points(canvas: Element, positions: Column, is_ranked: Sequence[bool]) -> None:
    is_crowded = len(positions) > 100
    group = SubElement(canvas, "g", {"fill-opacity": "0.7" if is_crowded else "1"})
    for position, point_is_ranked in zip(positions.tolist(), is_ranked, strict=True):
        _draw_marker(group, position, point_is_ranked, 2 if is_crowded else _MARKER_RADIUS)


def _draw_legend(canvas: Element, is_ranked: Sequence[bool]) -> None:
    y = _AXES_SIZE[1] + 13
    _draw_line(canvas, [(0, y), (18, y)], _CONTOUR_STYLE)
    _draw_text(canvas, "Equal F", (22, y))
    for index, marker_is_ranked in enumerate(sorted(set(is_ranked), reverse=True)):
        x = 80 + 65 * index
        _draw_marker(canvas, (x, y), marker_is_ranked)
        _draw_text(canvas, "Ranked" if marker_is_ranked else "Not ranked", (x + 9, y))


def _draw_f_contours(canvas: Element, limits: Column) -> None:
    """Draw curves of equal F. Each is labelled where it leaves the axes: on the right, or else at the bottom."""
    (left, right), (bottom, top) = limits
    min_f = _compute_f(bottom, left)
    max_f = _compute_f(top, right)
    for f in _get_ticks(min_f, max_f, 8):
        if not min_f < f < max_f:
            continue
        exits_right = _compute_f(bottom, right) <= f
        last_recall = right if exits_right else f * bottom / (2 * bottom - f)
        recalls = np.linspace(max(left, f * top / (2 * top - f)), last_recall, 80)
        positions = _scale_points(np.column_stack([recalls, f * recalls / (2 * recalls - f)]), limits)
        _draw_line(canvas, positions.tolist(), _CONTOUR_STYLE)
        label = _draw_text(canvas, f"F {f:g}", positions[-1] + ((5, 0) if exits_right else (1, 6)))
        label.attrib |= {"fill": MUTED_COLOUR, "font-size": "8"}
