"""Each item's contribution to a system's errors."""

import numpy as np

from scoring.metrics import Column, Metric, Table
from scoring.significance.resampling import widen_columns


def get_metric_terms(metric: Metric, table: Table, row_indices: Column) -> tuple[Column, Column]:
    """Return the selected rows' numerator and denominator terms, as floats."""
    numerators, denominators = metric.terms(widen_columns(table))
    return numerators[row_indices].astype(np.float64), denominators[row_indices].astype(np.float64)


def compute_losses(metric: Metric, table: Table, row_indices: Column) -> Column:
    """Return the selected rows' errors: for F the missed plus the extra units, for an error rate the edits."""
    numerators, denominators = get_metric_terms(metric, table, row_indices)
    if not metric.higher_is_better:
        return numerators
    return denominators - numerators if metric.percent else -numerators
