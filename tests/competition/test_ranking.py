"""Which submission is a team's entry, and how entries rank."""

from fractions import Fraction

import pytest

from competition import visibility
from competition.exceptions import NotAllowed
from competition.models import Role
from competition.services import entries, teams
from tests.helpers.factories import (
    GOOD_IN_FINAL,
    GOOD_IN_PUBLIC,
    PERFECT,
    PHASE,
    TOML,
    build_system_output,
    get_leaderboard,
    get_standings,
    load_competition,
    refetch,
    reveal_competition,
    submit_and_score,
)


def get_entry_ids(competition):
    return [row.submission for row in get_leaderboard(competition).rows]


def test_precision_breaks_an_exact_tie_and_true_ties_share_a_rank(competition):
    # Of 4 gold boundaries, 1 correct of 2 and 4 correct of 20 both give F = 1/3. Floats would prefer the second.
    high_precision = build_system_output("cat s", "d og")
    high_recall = build_system_output("j u m p i n g", "c a t s", "u n k i n d n e s s", "d o g")
    outputs = {
        "High recall": high_recall,
        "Precise": high_precision,
        "Also precise": high_precision,
        "Zero": build_system_output(),
    }
    for name, output in outputs.items():
        submit_and_score(teams.create_team(competition, name), output)
    assert get_standings(competition) == [(1, "Also precise"), (1, "Precise"), (3, "High recall"), (4, "Zero")]
    assert [row.totals.metrics["f_measure"] for row in get_leaderboard(competition).rows] == [0.33, 0.33, 0.33, 0]


def test_the_default_entry_has_the_earliest_best_public_score_whatever_its_final_score(competition, alpha):
    submit_and_score(alpha, GOOD_IN_FINAL)
    best = submit_and_score(alpha, GOOD_IN_PUBLIC)
    submit_and_score(alpha, PERFECT)
    assert get_entry_ids(competition) == [best.pk]
    reveal_competition(competition)
    [row] = get_leaderboard(competition).rows
    assert row.submission == best.pk
    assert row.totals.values["f_measure"] == 0


def test_a_chosen_primary_is_the_entry_until_the_choice_is_undone(competition, alpha):
    best = submit_and_score(alpha, GOOD_IN_PUBLIC)
    chosen = submit_and_score(alpha, GOOD_IN_FINAL)
    entries.set_role(submit_and_score(alpha, build_system_output()), Role.PRIMARY)
    entries.set_role(chosen, Role.PRIMARY)
    assert get_entry_ids(competition) == [chosen.pk]
    entries.set_role(chosen, None)
    assert get_entry_ids(competition) == [best.pk]


def test_only_a_scored_submission_can_be_chosen(alpha):
    with pytest.raises(NotAllowed):
        entries.set_role(submit_and_score(alpha, b"nonsense\n"), Role.PRIMARY)


def test_a_blind_phase_shows_no_public_score_and_takes_the_latest_submission(competition, alpha, beta, tmp_path):
    load_competition(tmp_path, TOML.replace("= 3", "= 3\nblind = true"))
    submit_and_score(beta)
    submit_and_score(alpha, GOOD_IN_PUBLIC)
    latest = submit_and_score(alpha, GOOD_IN_FINAL)
    submit_and_score(alpha, b"nonsense\n")
    assert get_leaderboard(competition).rows == []
    assert get_leaderboard(competition).unranked == ["Alpha", "Beta"]
    assert list(visibility.get_scores(latest).by_subset) == ["sample"]
    reveal_competition(competition)
    row = get_leaderboard(competition, "public").rows[1]
    assert row.submission == latest.pk
    assert row.totals.values["f_measure"] == Fraction(2, 5)


def test_a_blind_score_does_not_change_the_live_leaderboard(competition, alpha, tmp_path):
    visible = submit_and_score(alpha, GOOD_IN_FINAL)
    blind_phase = PHASE.replace("evaluation", "blind").replace("2020", "2021") + "blind = true\n"
    load_competition(tmp_path, TOML.replace(PHASE, PHASE.replace("2099", "2021") + blind_phase))
    hidden = submit_and_score(alpha)
    assert get_entry_ids(competition) == [visible.pk]
    assert refetch(visible).entry == ""
    assert hidden.entry == "primary"


def test_each_language_has_its_own_leaderboard(competition, alpha, beta):
    submit_and_score(alpha)
    submit_and_score(beta, language="fin")
    assert [row.team for row in get_leaderboard(competition, language="eng").rows] == ["Alpha"]
    assert [row.team for row in get_leaderboard(competition, language="fin").rows] == ["Beta"]
