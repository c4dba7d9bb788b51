"""The plug-in interface: the conformance check, the defaults, and the manual's examples."""

import re
import runpy
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import scoring
from scoring import Refused, Source
from scoring.conformance import ConformanceError, check_task
from scoring.error_analysis.analyses import build_analysis, render_analysis
from scoring.metrics import Metric
from scoring.options import Options
from scoring.significance.statistics import estimates, paired_tests
from scoring.task import Task
from tests.scoring import tracks
from tests.support import ROOT


@pytest.fixture
def tagging(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/example-task")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return __import__("goldboard_tagging").Tagging


def prepare_example(task, gold_text):
    return task(Source("gold", gold_text.encode()), None, task.option_type())


@pytest.mark.parametrize("track", tracks.TRACK_NAMES)
def test_every_registered_task_conforms(track):
    task = scoring.find_task(tracks.get_task_name(track))
    check_task(task, **tracks.build_sources(tracks.get_track_files(track)))


def test_the_example_conforms_and_renders_its_own_evidence_escaped(tagging):
    check_task(tagging)
    analysis = build_analysis(prepare_example(tagging, "cat\tN\nruns\tV\n").score(["N", "<b>"]), None)
    assert "<dt>System</dt><dd><bdi>&lt;b&gt;</bdi></dd>" in render_analysis(analysis)
    assert "1–1 of 1 line" in render_analysis(analysis, query="<b>")


def count_with_a_short_column(self, system):
    return replace(self.count_labels(self.labels), table={"right": np.ones(1), "lines": np.ones(1)})


def count_with_numpy_evidence(self, system):
    return replace(self.count_labels(self.labels), evidence=lambda row: {"row": np.int64(row)})


VIOLATIONS = {
    "check": (classmethod(lambda cls, input, system, options: []), "check and tally must give the same messages"),
    "headline": (classmethod(lambda cls, options: ["recall"]), "unknown metric, 'recall'"),
    "tally_missing": (Task.tally_missing, "must override tally_missing"),
    "formats": ({}, "formats must describe"),
    "counts": (("wrong",), "every column of counts"),
}


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        *((attribute, value, message) for attribute, (value, message) in VIOLATIONS.items()),
        ("tally", count_with_a_short_column, "has 1 rows, not 2"),
        ("tally", count_with_numpy_evidence, "is not JSON data"),
    ],
)
def test_a_violation_is_named(tagging, monkeypatch, attribute, value, message):
    monkeypatch.setattr(tagging, attribute, value)
    with pytest.raises(ConformanceError, match=message):
        check_task(tagging)


def test_an_excerpt_that_holds_other_rows_is_a_violation(tagging, monkeypatch):
    get_excerpt = tagging.excerpt
    monkeypatch.setattr(tagging, "excerpt", lambda self, rows: get_excerpt(self, [0, 1]))
    with pytest.raises(ConformanceError, match="that item alone"):
        check_task(tagging)


def declare_task(metric_names, ranking=None):
    class Example(Task):
        name = "example"

        @classmethod
        def metrics(cls, options):
            return [Metric(name, name, lambda table: (), secret=name == "bound") for name in metric_names.split()]

    if ranking:
        Example.ranking = classmethod(lambda cls, options: ranking)
    return Example


@pytest.mark.parametrize(
    ("task", "ranking", "headline", "plot_metrics"),
    [
        (
            declare_task("recall precision f_measure other"),
            "f_measure precision",
            "f_measure precision recall",
            ("precision", "recall"),
        ),
        (declare_task("a b recall c", ["c"]), "c", "c recall", None),
        (declare_task("accuracy", ["accuracy"]), "accuracy", "accuracy", None),
        (declare_task("bound a b c"), "a", "a bound b", None),
    ],
)
def test_the_defaults_follow_the_metrics(task, ranking, headline, plot_metrics):
    task.validate_declarations(Options())
    assert list(task.ranking(Options())) == ranking.split()
    assert list(task.headline(Options())) == headline.split()
    assert task.get_plot_metrics(Options()) == plot_metrics


@pytest.mark.parametrize(("ranking", "message"), [(["f1"], "unknown metric, 'f1'"), (["bound"], "is secret")])
def test_prepare_rejects_a_ranking_that_cannot_be_used(monkeypatch, ranking, message):
    monkeypatch.setattr(scoring.registry, "find_task", lambda name: declare_task("a bound", ranking))
    with pytest.raises(Refused, match=message):
        scoring.prepare("example", b"")


def test_the_manuals_macro_f1_is_right_and_can_be_resampled(tagging, tmp_path):
    source = re.search("```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1]
    (tmp_path / "macro.py").write_text(source)
    gold = prepare_example(runpy.run_path(tmp_path / "macro.py")["MacroTagging"], "a\tN\n" * 4 + "b\tV\n" * 2)
    report = gold.score(["N", "N", "N", "V", "V", "X"])
    assert report.overall.values["macro_f1"] == (Fraction(6, 7) + Fraction(1, 2)) / 2
    assert report.totals(np.arange(6) < 3).values["macro_f1"] == 1
    metric = gold.metrics(gold.options)[0]
    tables = [report.tally.table, gold.score(gold.labels).tally.table]
    assert estimates(metric, tables, resamples=100)[1].interval == (1, 1)
    assert paired_tests(metric, tables)[0].p_value == pytest.approx(0.5, abs=0.02)
