"""Before the reveal, public scores have few digits, wherever they are shown."""

import csv
import io
from fractions import Fraction

import pytest

from competition import visibility
from competition.models import LeaderboardStatistics, Result
from competition.services import entries, teams
from competition.visibility.rounding import build_metric_format, round_to_digits
from scoring.metrics import MetricFormat
from tests.helpers import factories
from tests.helpers.factories import build_system_output, join_lines, submit_and_score
from tests.helpers.pages import get_visible_text

HOME = "/competitions/morpho/"
API = "/api/v1/competitions/morpho/leaderboards"
TRANSCRIPTION_TOML = f"""slug = "morpho"
title = "Morpho"
{factories.PHASE}
[[tracks]]
slug = "speech"
task = "transcription"
[tracks.languages.eng]
gold = "references.txt"
subsets = {{ public = "public_ids.txt", final = "final_ids.txt" }}
"""
UTTERANCE_COUNT = 100


def load_transcription(directory, public_indexes, slug="morpho"):
    final_indexes = sorted(set(range(UTTERANCE_COUNT)) - set(public_indexes))
    return factories.load_competition(
        directory,
        TRANSCRIPTION_TOML.replace('"morpho"', f'"{slug}"'),
        references=join_lines(f"u{index} word{index} b c" for index in range(UTTERANCE_COUNT)),
        public_ids=join_lines(f"u{index}" for index in public_indexes),
        final_ids=join_lines(f"u{index}" for index in final_indexes),
    )


def build_transcripts(junk_counts):
    """Return correct transcripts, with `junk_counts[index]` words inserted into each utterance."""
    lines = [f"u{index} word{index} b c" + " x" * junk_counts.get(index, 0) for index in range(UTTERANCE_COUNT)]
    return join_lines(lines).encode()


@pytest.mark.parametrize(("item_count", "expected"), [(1, 2), (99, 2), (100, 3), (2999, 3), (3000, 4)])
def test_decimal_places_follow_the_subset_size(item_count, expected):
    assert visibility.get_public_decimal_places(item_count) == expected


@pytest.mark.parametrize(
    ("value", "digits", "expected_value", "expected_percent", "expected_plain"),
    [
        ("0.56789", 2, "0.57", "57", "0.57"),
        ("0.56789", 3, "0.568", "56.8", "0.57"),
        ("0.56789", 4, "0.5679", "56.79", "0.57"),
        ("0.004", 2, "0", "0", "0.00"),
        ("0.9996", 3, "1", "100", "1.00"),
        ("1.23456", 2, "1.2", "120", "1.2"),
        ("1.23456", 4, "1.235", "123.5", "1.24"),
        ("-12.3456", 3, "-12.3", "-1230", "-12.3"),
        ("123456", 2, "120000", "12000000", "120000"),
    ],
)
def test_values_are_rounded_and_shown_without_padding(value, digits, expected_value, expected_percent, expected_plain):
    assert round_to_digits(Fraction(value), digits) == Fraction(expected_value)
    for percent, expected_text in [(True, expected_percent), (False, expected_plain)]:
        metric = build_metric_format(MetricFormat("rate", "Rate", percent=percent), digits)
        assert metric.format_value(Fraction(value)) == expected_text


def test_junk_words_in_powers_of_two_do_not_identify_the_public_items(db, tmp_path):
    """Utterance k gets 100 * 2**k junk words, so the exact insertion rate is a bit mask of the public utterances."""
    probe = build_transcripts({index: 100 * 2**index for index in range(13)})
    exact_values = []
    visible_scores = []
    for slug, low_indexes in [("first", [0, 1, 3]), ("second", [1, 2, 4])]:
        competition = load_transcription(tmp_path / slug, [*low_indexes, 12, *range(54, 100)], slug)
        submission = submit_and_score(teams.create_team(competition, "Prober"), probe, track="speech")
        exact_values.append(submission.results.get().totals["public"]["values"])
        visible_scores.append(visibility.get_scores(submission).by_subset["public"])
    assert exact_values[0] != exact_values[1]
    assert visible_scores[0].values == visible_scores[1].values
    assert visible_scores[0].values["error_rate"] == 2700
    assert not visible_scores[0].counts


def test_every_output_is_rounded_until_the_reveal_and_ranks_stay_exact(db, client, tmp_path):
    competition = load_transcription(tmp_path, range(50))
    for name, junk_count in [("A", 186), ("B", 185)]:
        submit_and_score(teams.create_team(competition, name), build_transcripts({0: junk_count}), track="speech")
    factories.run_background_jobs()
    url = f"{API}/speech/eng"
    rows = client.get(url).json()["rows"]
    assert [(row["rank"], row["team"], row["metrics"]["error_rate"]) for row in rows] == [(1, "B", 1.2), (2, "A", 1.2)]
    assert rows[0]["interval"] == [0, 3.7]
    csv_row = next(csv.DictReader(io.StringIO(client.get(f"{url}?format=csv").text)))
    assert (csv_row["error_rate"], csv_row["interval_high"]) == ("1.2", "3.7")
    assert r"\textbf{120} & 0--370" in client.get(f"{url}?format=tex").text
    assert " 120 0–370 " in get_visible_text(client.get(f"{HOME}boards/speech/eng/"))
    assert " 120 " in get_visible_text(client.get(HOME))

    factories.reveal_competition(competition)
    assert client.get(f"{url}?subset=public").json()["rows"][0]["metrics"]["error_rate"] == 185 / 150
    assert " 123.33 " in get_visible_text(client.get(f"{HOME}boards/speech/eng/?subset=public"))


def test_a_mean_is_rounded_like_its_scores(alpha, client):
    submit_and_score(alpha, build_system_output("un kind ness"))
    submit_and_score(alpha, build_system_output("cat s"), language="fin")
    assert client.get(f"{API}/seg").json()["rows"][0]["mean"] == 0.54
    assert "Alpha run.txt 67 rank 1 40 rank 1 54 " in get_visible_text(client.get(f"{HOME}boards/seg/"))


def test_a_teams_pages_round_only_the_public_score(alpha, member):
    submission = submit_and_score(alpha, build_system_output("walk ed", "un kind ness"))
    assert " F 66.67 67 " in get_visible_text(member.get(submission.get_absolute_url()))
    assert " Automatic entry 67 " in get_visible_text(member.get(f"{HOME}team/"))


@pytest.mark.parametrize("is_revealed", [False, True])
def test_too_few_items_get_no_statistics_even_if_some_are_stored(competition, alpha, beta, client, is_revealed):
    first = submit_and_score(alpha)
    second = submit_and_score(beta, factories.GOOD_IN_FINAL)
    if is_revealed:
        factories.reveal_competition(competition)
    Result.objects.update(intervals={"public": [0.339, 0.339], "final": [0.339, 0.339]})
    LeaderboardStatistics.objects.create(
        test_set=first.test_set,
        digest=factories.get_leaderboard(competition).digest,
        rank_ranges=[[first.pk, 1, 1, 0], [second.pk, 2, 2, 1]],
    )
    entries.invalidate_leaderboard_cache(first.test_set)
    assert factories.get_leaderboard(competition).has_statistics
    for row in client.get(f"{API}/seg/eng").json()["rows"]:
        assert not row.keys() & {"interval", "rank_range"}
    text = get_visible_text(client.get(f"{HOME}boards/seg/eng/"))
    assert "there are no intervals or rank ranges" in text
    assert "The lead" not in text
