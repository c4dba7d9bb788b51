"""Rounding of public scores before the reveal.

Each digit of a score carries information about which items are public. The number of digits therefore depends on the
subset's size, and it also limits the significant digits, because an upload can make an error rate arbitrarily large.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from fractions import Fraction

from competition.models import Gold, Subset
from scoring.metrics import MetricFormat, Value
from scoring.report import ScoreSummary

MAX_PUBLIC_DIGITS = 4


def get_public_decimal_places(item_count: int) -> int:
    """Return the decimal places, as a fraction, of scores on a public subset of `item_count` items."""
    if item_count < 100:
        return 2
    if item_count < 3000:
        return 3
    return MAX_PUBLIC_DIGITS


def get_public_digits(gold: Gold) -> int:
    if not gold.has_item_counts and sum(gold.sizes.values()) == 1:
        return MAX_PUBLIC_DIGITS  # A program scores a whole file, which has no final items to identify.
    return get_public_decimal_places(gold.sizes[Subset.PUBLIC])


def _get_rounding_position(value: Fraction, digits: int) -> int:
    """Return the position of the last digit to keep, as the second argument of `round`."""
    integer_part = int(abs(value))
    return digits - len(str(integer_part)) if integer_part else digits


def round_to_digits(value: Fraction, digits: int) -> Fraction:
    """Round `value` to at most `digits` decimal places and at most `digits` significant digits."""
    return round(value, _get_rounding_position(value, digits))


@dataclass(frozen=True, kw_only=True)
class RoundedMetricFormat(MetricFormat):
    """The format of a metric whose values are rounded. It does not pad them with zeros that would imply precision."""

    digits: int

    def format_value(self, value: Value) -> str:
        if value is None:
            return super().format_value(value)
        value = round_to_digits(value, self.digits)
        decimal_places = _get_rounding_position(value, self.digits)
        if self.percent:
            value *= 100
            decimal_places -= 2
        decimal_places = max(0, min(decimal_places, self.places))
        return f"{float(value):.{decimal_places}f}"


def build_metric_format(metric: MetricFormat, digits: int | None) -> MetricFormat:
    """Return the format for values of `metric` that are rounded to `digits`, or exact if `digits` is None."""
    if digits is None:
        return metric
    field_values = {field.name: getattr(metric, field.name) for field in fields(MetricFormat)}
    return RoundedMetricFormat(**field_values, digits=digits)


def round_public_totals(gold: Gold, totals: ScoreSummary) -> ScoreSummary:
    """Return the rounded values of `totals`, without secret metrics and without counts."""
    digits = get_public_digits(gold)
    values = {}
    for name, value in totals.values.items():
        if not gold.metric_formats[name].secret:
            values[name] = None if value is None else round_to_digits(value, digits)
    return ScoreSummary({}, values)


def get_coarsest_format(metrics: Iterable[MetricFormat]) -> MetricFormat:
    """Return the first metric's format with the fewest digits among `metrics`, which is the format of their mean."""
    metrics = list(metrics)
    digit_counts = [metric.digits for metric in metrics if isinstance(metric, RoundedMetricFormat)]
    return build_metric_format(metrics[0], min(digit_counts, default=None))


def round_to_format(value: Fraction, metric: MetricFormat) -> Fraction:
    """Round `value` if `metric` is a rounded format, and otherwise return it unchanged."""
    return round_to_digits(value, metric.digits) if isinstance(metric, RoundedMetricFormat) else value
