"""Plots as SVG. The same data always gives the same text."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scoring.error_analysis.plot_style import (
    COLOURS,
    FONT_SIZE,
    LABEL_FONT_SIZE,
    POINTS_PER_INCH,
    WIDTH,
    create_axes,
    render_svg,
    sanitize_label,
)
from scoring.error_analysis.scatter_plot import MAX_NAMED_SYSTEMS, plot_precision_recall
from scoring.error_analysis.typography import estimate_width, truncate
from scoring.report import Chart

__all__ = ["plot_chart", "plot_intervals", "plot_precision_recall"]

MAX_AXIS_NAME_EMS = 15
"""Wider names go above their bars, as beside them they would leave the bars no space."""
MAX_BAR_LABELS = 24


def plot_intervals(
    title: str, systems: Sequence[tuple[str, float, float | None, float | None]], percent: bool, note: str = ""
) -> str:
    """Plot each system's name, value and interval bounds, from the top down. `note` goes below the plot.

    The bounds are None where there is no interval. With `percent`, the numbers are proportions from 0 to 1.
    """
    plotted_systems = systems[:MAX_NAMED_SYSTEMS]
    names = [sanitize_label(name) for name, *_ in plotted_systems]
    numbers = np.array([system[1:] for system in plotted_systems], float).reshape(-1, 3)
    values, lows, highs = numbers.T * (100 if percent else 1)
    positions = np.arange(len(names))

    caption = [sanitize_label(title) + (" (%)" if percent else "")]
    if not np.isnan(lows).all():
        caption[0] += ", with 95% interval"
    if len(systems) > len(names):
        caption.append(f"The first {len(names)} of {len(systems):,}")
    caption += textwrap.wrap(note, 50)

    name_ems = max(map(estimate_width, names), default=0)
    has_long_names = name_ems > MAX_AXIS_NAME_EMS
    width = max(WIDTH, name_ems * LABEL_FONT_SIZE / POINTS_PER_INCH + 0.4)
    row_height = 0.42 if has_long_names else 0.26
    with create_axes(0.68 + 0.17 * len(caption) + row_height * max(len(names), 2), width) as axes:
        axes.hlines(positions, lows, highs, color=COLOURS[0], lw=1.6)
        axes.plot([*lows, *highs], [*positions, *positions], "|", color=COLOURS[0], ms=9)
        axes.plot(values, positions, "o", color=COLOURS[0], ms=4.5)
        if has_long_names:
            axes.set_yticks(positions, [""] * len(names))
            for position, name in enumerate(names):
                transform = axes.get_yaxis_transform()
                axes.text(0.01, position - 0.24, name, transform=transform, size=LABEL_FONT_SIZE, in_layout=False)
        else:
            axes.set_yticks(positions, names)
        axes.tick_params(axis="y", length=0, pad=6)
        axes.set_xlabel("\n".join(caption), wrap=True)
        axes.set_ylim(max(len(names), 1) - 0.4, -0.7)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid()
        return render_svg(axes)


def plot_chart(chart: Chart) -> str:
    """Plot a task's chart. Its series differ in dashes or hatching as well as in colour."""
    with create_axes(3.4) as axes:
        if chart.kind == "bar":
            _draw_bars(axes, chart)
            axes.grid(axis="y")
        else:
            _draw_lines(axes, chart)
            axes.grid()
        axes.set(xlabel=_format_label(chart.x_title, 60), ylabel=_format_label(chart.y_title, 60))
        if len(chart.series) > 1:
            handles = axes.containers or axes.lines
            names = [_format_label(name, 24) for name in chart.series]
            axes.legend(handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
        return render_svg(axes)


def _format_label(text: str, max_length: int) -> str:
    return truncate(sanitize_label(text), max_length)


def _draw_lines(axes: Axes, chart: Chart) -> None:
    styles = zip(cycle(COLOURS), cycle(("-", "--", ":", "-.")), cycle("os^Dv"))
    for points, (colour, line_style, marker) in zip(chart.series.values(), styles, strict=False):
        x_values = [_format_label(x, 12) if isinstance(x, str) else x for x, _ in points]
        y_values = [y for _, y in points]
        axes.plot(x_values, y_values, color=colour, ls=line_style, marker=marker if len(points) <= 25 else "", ms=4)


def _draw_bars(axes: Axes, chart: Chart) -> None:
    categories = dict.fromkeys(x for points in chart.series.values() for x, _ in points)
    positions = {category: position for position, category in enumerate(categories)}
    bar_width = 0.8 / len(chart.series)
    styles = zip(cycle(COLOURS), cycle(("", "//", "..")))
    for index, (points, (colour, hatch)) in enumerate(zip(chart.series.values(), styles, strict=False)):
        x_values = [positions[x] - 0.4 + bar_width * (index + 0.5) for x, _ in points]
        axes.bar(x_values, [y for _, y in points], bar_width, color=colour, hatch=hatch, edgecolor="white", lw=0)
    labels = [_format_label(x if isinstance(x, str) else f"{x:g}", 16) for x in categories]
    step = ceil(len(labels) / MAX_BAR_LABELS) or 1
    required_width = max(map(estimate_width, labels), default=0) * FONT_SIZE * len(labels) / step
    label_style: dict[str, Any] = {}
    if required_width > 0.8 * POINTS_PER_INCH * WIDTH:
        label_style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(0, len(labels), step), labels[::step], **label_style)
