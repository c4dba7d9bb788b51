"""From systems' files to their intervals and paired tests."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from scoring.errors import Refused, quote_text
from scoring.files import FileLike, read_source
from scoring.metrics import AnyMetric, Mask, MetricFormat, Table, count_items
from scoring.registry import prepare
from scoring.report import Report, render_html_table
from scoring.significance import NO_ITEM_COUNTS_MESSAGE, describe_too_few_items
lazy from scoring.parsing.evalb.output_reader import read_outputs
lazy from scoring.parsing.metrics import BRACKET_METRICS
lazy from scoring.significance import statistics

# A dataclass evaluates its annotations. These aliases keep that from importing NumPy.
type Estimates = Sequence[statistics.Estimate]
type Pairs = Sequence[statistics.Pair]


@dataclass(frozen=True)
class Comparison:
    metric: AnyMetric
    names: Sequence[str]
    systems: Estimates
    """In the order of `names`. Each pair's `a` and `b` are indices into both."""
    pairs: Pairs
    trials: int
    seed: int
    one_sided: bool
    signature: str
    warnings: Sequence[str]
    tables: Sequence[Table] = field(repr=False)
    rows: Mask | None = field(repr=False)

    def format_systems(self) -> list[list[str]]:
        """Return a header row, and a row with each system's name, value and interval."""
        title = self.metric.title if self.metric.higher_is_better else f"{self.metric.title} (lower is better)"
        rows = [["System", title, "95% interval"]]
        for name, system in zip(self.names, self.systems, strict=True):
            rows.append([name, self.metric.format_value(system.value), format_interval(self.metric, system.interval)])
        return rows

    def format_pairs(self) -> list[list[str]]:
        """Return a header row, and a row with each pair's names, difference, p-values and significance."""
        rows = [["A", "B", "A - B", "p", "Holm p", ""]]
        for pair in self.pairs:
            names = [self.names[pair.a], self.names[pair.b]]
            p_values = [format_p_value(p_value, self.trials) for p_value in (pair.p_value, pair.p_holm)]
            rows.append([*names, self.metric.format_value(pair.difference), *p_values, "*" if pair.significant else ""])
        return rows

    def describe_method(self) -> str:
        sides = "One" if self.one_sided else "Two"
        return f"{sides}-sided paired randomization, {self.trials:,} trials, seed {self.seed}."

    def _repr_html_(self) -> str:
        """Return the tables that Jupyter displays."""
        systems = render_html_table(self.signature, self.format_systems())
        pairs = render_html_table(f"{self.describe_method()} * Holm p < 0.05.", self.format_pairs(), self.warnings)
        return f"{systems}\n{pairs}"


def compare(
    task: str,
    gold: FileLike,
    /,
    *systems: FileLike,
    input: FileLike | None = None,
    metric: str | None = None,
    trials: int | None = None,
    seed: int = 0,
    one_sided: bool = False,
    on_report: Callable[[Report], object] | None = None,
    **options: Any,
) -> Comparison:
    """Score two or more files and compare them, by default on the ranking metric. `on_report` receives each report."""
    _validate_system_count(systems)
    prepared_gold = prepare(task, gold, input=input, **options)
    if not prepared_gold.has_item_counts:
        raise Refused(NO_ITEM_COUNTS_MESSAGE)
    parsed_options = prepared_gold.options
    metric_name = prepared_gold.resolve_metric(metric or prepared_gold.ranking(parsed_options)[0], parsed_options)
    selected_metric = _find_metric(metric_name, prepared_gold.metrics(parsed_options))
    names = []
    tables = []
    warnings = list(prepared_gold.notes)
    for number, system in enumerate(systems, 1):
        source = prepared_gold.convert_value(system, "system")
        # A value without a file name is named after its role, which would not tell the systems apart.
        is_unnamed = source.name == "system" and source is not system and not isinstance(system, str)
        name = f"system {number}" if is_unnamed else source.name
        try:
            report = prepared_gold.score(source)
        except Refused as error:
            if error.file == source.name:
                raise Refused(error.problem, name, error.line) from None
            raise
        if on_report:
            on_report(report)
        names.append(name)
        tables.append(report.tally.table)
        warnings += [f"{name}: {warning}" for warning in (*report.tally.feedback, *report.tally.notes)]
    signature = prepared_gold.signature
    return _compare_tables(selected_metric, names, tables, None, trials, seed, one_sided, signature, warnings)


def compare_evalb(
    *outputs: FileLike,
    metric: str | None = None,
    cutoff: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    one_sided: bool = False,
) -> Comparison:
    """Compare two or more outputs of evalb, over the sentences of at most `cutoff` words, or over all."""
    _validate_system_count(outputs)
    selected_metric = _find_metric(metric or BRACKET_METRICS[0].name, BRACKET_METRICS)
    sources = [read_source(output, f"output {number}") for number, output in enumerate(outputs, 1)]
    tables, warnings = read_outputs(sources)
    rows = None
    signature = "evalb output"
    if cutoff is not None:
        rows = tables[0]["length"] <= cutoff
        if not rows.any():
            raise Refused(f"no sentence is within the cut-off of {cutoff}. Raise it.")
        selected_metric = replace(selected_metric, title=f"{selected_metric.title} (≤ {cutoff} words)")
        signature += f"|cutoff:{cutoff}"
    names = [source.name for source in sources]
    return _compare_tables(selected_metric, names, tables, rows, trials, seed, one_sided, signature, warnings)


def format_interval(metric: MetricFormat, interval: tuple[float, float] | None) -> str:
    if interval is None:
        return metric.format_value(None)
    return " to ".join(metric.format_value(Fraction(bound)) for bound in interval)


def format_p_value(p_value: float | None, trial_count: int) -> str:
    """Format `p_value` with enough decimal places that the smallest possible one does not round to zero."""
    if p_value is None:
        return "–"
    decimal_places = len(str(trial_count)) - 1
    if p_value < 10**-decimal_places / 2:
        decimal_places += 1
    return f"{p_value:.{decimal_places}f}"


def _validate_system_count(systems: Sequence[FileLike]) -> None:
    if len(systems) < 2:
        raise Refused("a comparison needs at least two systems.")


def _find_metric(name: str, metrics: Iterable[AnyMetric]) -> AnyMetric:
    metrics_by_name = {metric.name: metric for metric in metrics}
    if name not in metrics_by_name:
        raise Refused(f"there is no metric {quote_text(name)}. The metrics are: {', '.join(metrics_by_name)}.")
    return metrics_by_name[name]


def _compare_tables(
    metric: AnyMetric,
    names: Sequence[str],
    tables: Sequence[Table],
    rows: Mask | None,
    requested_trials: int | None,
    seed: int,
    one_sided: bool,
    signature: str,
    warnings: list[str],
) -> Comparison:
    trials = statistics.get_trial_count(len(tables), requested_trials)
    if requested_trials is not None and requested_trials < trials:
        warnings.append(f"Ran {trials:,} trials, not {requested_trials:,}: the minimum for {len(tables)} systems.")
    item_count = count_items(tables[0]) if rows is None else int(rows.sum())
    if warning := describe_too_few_items(item_count):
        warnings.append(warning)
    systems = statistics.estimates(metric, tables, rows, seed=seed)
    pairs = statistics.paired_tests(metric, tables, rows, seed=seed, trials=trials, one_sided=one_sided)
    return Comparison(metric, names, systems, pairs, trials, seed, one_sided, signature, warnings, tables, rows)
