"""The rules of overall standings: their declaration, and the ranking as a pure function."""

from fractions import Fraction

import pytest

from competition import overall
from competition.overall import Entry, Language, OverallRules
from scoring import Refused
from scoring.metrics import MetricFormat
from tests.helpers import factories

F = MetricFormat("f", "F")
RECALL = MetricFormat("recall", "Recall")
ERROR_RATE = MetricFormat("error_rate", "Error rate", higher_is_better=False)
LOSS = MetricFormat("loss", "Loss", higher_is_better=False, percent=False)
LOG_LIKELIHOOD = MetricFormat("log_likelihood", "Log-likelihood", percent=False)
ZERO = OverallRules([], "zero", [])
EXCLUDE = OverallRules([], "exclude", [])


def build_languages(scores_by_team, metrics=(F,)):
    """Each team has a score for each of two languages: None for no entry, or a value for each of `metrics`."""
    languages = []
    for index, code in enumerate(["eng", "fin"]):
        entries = []
        for team, scores in scores_by_team.items():
            if scores[index] is not None:
                values = dict(
                    zip([metric.name for metric in metrics], map(Fraction, scores[index].split()), strict=True)
                )
                entries.append(Entry(team, "run", "baseline" if team == "Base" else "primary", None, 1, values))
        formats = {metric.name: metric for metric in metrics}
        languages.append(Language(code, formats, list(formats), entries, {"error_rate": Fraction(1)}))
    return languages


def rank_teams(rules, scores_by_team, metrics=(F,)):
    languages = build_languages(scores_by_team, metrics)
    standings = overall.compute_standings(rules, metrics[0], languages, overall.collect_competitors(languages, "team"))
    return [(standing.rank, standing.competitor.team, standing.mean) for standing in standings]


def test_means_compare_exactly_and_true_ties_share_a_rank():
    just_above = str(Fraction(3, 10) + Fraction(1, 10**30))
    scores = {"A": ["1/10", "2/10"], "B": ["3/10", "0"], "C": [just_above, "0"], "D": ["0", "0"], "Base": ["1", "1"]}
    assert [row[:2] for row in rank_teams(ZERO, scores)] == [(None, "Base"), (1, "C"), (2, "A"), (2, "B"), (4, "D")]


def test_the_mean_of_the_next_ranking_metric_breaks_a_tie():
    scores = {"A": ["1/2 1/4", "1/2 1/4"], "B": ["1 1", None]}
    assert rank_teams(ZERO, scores, [F, RECALL]) == [(1, "B", Fraction(1, 2)), (2, "A", Fraction(1, 2))]


@pytest.mark.parametrize(
    ("rules", "metric", "value", "expected_mean"),
    [
        (ZERO, F, "1/2", Fraction(1, 4)),
        (ZERO, ERROR_RATE, "1/2", Fraction(3, 4)),
        (ZERO, LOSS, "1/2", None),
        (ZERO, LOG_LIKELIHOOD, "-3", None),
        (EXCLUDE, F, "1/2", None),
    ],
)
def test_a_missing_language_never_helps(rules, metric, value, expected_mean):
    rows = rank_teams(rules, {"A": [value, None], "B": [value, value]}, [metric])
    assert rows == [(1, "B", Fraction(value)), (expected_mean and 2, "A", expected_mean)]


def test_equal_means_are_ordered_by_the_ranks_in_the_languages():
    values = {"f": Fraction(1, 2)}
    entries = [Entry("Zeta", "run", "primary", 1, 1, values), Entry("Alpha", "run", "primary", 2, 2, values)]
    languages = [Language("eng", {"f": F}, ["f"], entries, {})]
    standings = overall.compute_standings(None, F, languages, overall.collect_competitors(languages, "team"))
    assert [standing.competitor.team for standing in standings] == ["Zeta", "Alpha"]


def test_a_system_counts_with_its_primary_entry_or_else_its_latest():
    runs = [("one", "primary"), ("one", "contrastive"), ("two", "contrastive"), ("two", "contrastive")]
    entries = [Entry("A", system, role, None, number, {}) for number, (system, role) in enumerate(runs)]
    languages = [Language("eng", {}, [], [*entries, Entry("B", "one", "disqualified", None, 9, {})], {})]
    assert sorted(competitor.key for competitor in overall.collect_competitors(languages, "system")) == [0, 3]
    assert [competitor.key for competitor in overall.collect_competitors(languages, "team")] == [0]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('metrics = ["las"]', "has no metric 'las' that can rank. Choose from f_measure"),
        ('groups = { small = ["eng", "swe"] }', "the group 'small' names 'swe'"),
        ('groups = { all = ["eng"] }', "always holds every language"),
        ('missing = "skip"', "'zero' or 'exclude'"),
    ],
)
def test_an_invalid_declaration_is_rejected_with_its_line(db, tmp_path, setting, message):
    toml = f"{factories.TOML}[tracks.overall]\n{setting}"
    with pytest.raises(Refused, match=message) as error:
        factories.load_competition(tmp_path, toml)
    assert error.value.line == len(toml.splitlines())
