"""Template filters and tags, available without {% load %}."""

from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction

from django import template
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from competition.markdown import render_markdown
from competition.visibility import Scores
from scoring.metrics import MetricFormat, Value
from scoring.report import ScoreSummary

register = template.Library()

ANYWHERE_ON_EARTH = timezone(timedelta(hours=-12), "AoE")


@register.filter
def format_metric(totals: ScoreSummary | None, metric: MetricFormat) -> str:
    """Format the value that `totals` has for `metric`."""
    return metric.format_value(totals.values.get(metric.name) if totals else None)


@register.filter
def format_value(value: Value | float, metric: MetricFormat) -> str:
    return metric.format_value(None if value is None else Fraction(value))


@register.simple_tag
def format_score(scores: Scores, subset: str, metric: MetricFormat) -> str:
    """Format a submission's value of `metric` on `subset`, with no more digits than are visible."""
    return scores.format_value(subset, metric)


@register.filter
def format_count(totals: ScoreSummary, name: str) -> str:
    return f"{round(totals.counts[name], 2):,}" if totals.counts else "–"


@register.filter
def format_rank_change(ranks_gained: int) -> str:
    if ranks_gained > 0:
        return f"▲ {ranks_gained}"
    if ranks_gained < 0:
        return f"▼ {-ranks_gained}"
    return "same"


@register.filter
def humanize_name(name: str) -> str:
    return name.replace("_", " ")


def _format_datetime(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M %Z}"


@register.filter
def format_time(time: datetime) -> str:
    """Return a <time> element in UTC, which site.js converts to the reader's time zone."""
    time = time.astimezone(UTC)
    return format_html('<time datetime="{}">{}</time>', f"{time:%Y-%m-%dT%H:%M:%SZ}", _format_datetime(time))


@register.filter
def format_aoe_time(time: datetime) -> str:
    return _format_datetime(time.astimezone(ANYWHERE_ON_EARTH))


@register.filter(name="markdown")
def format_markdown(text: str) -> str:
    return mark_safe(render_markdown(text))
