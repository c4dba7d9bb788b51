"""What the leaderboard pages and the overview say, and where their links lead."""

import html
import re

import pytest

from competition.models import LeaderboardStatistics, Role
from competition.services import administration, entries, teams
from competition.views import leaderboard_content
from tests.competition.test_phases import DEVELOPMENT_FILES, DEVELOPMENT_TOML
from tests.helpers import factories
from tests.helpers.factories import TOML, join_lines, join_morphs, load_competition, submit_and_score
from tests.helpers.pages import get_visible_text

HOME = "/competitions/morpho/"
MATRIX_URL = f"{HOME}boards/seg/"
PAGE_URL = f"{HOME}boards/seg/eng/"
SETTINGS = 'max_contrastive = 1\nconditions.data = ["open", "closed"]\n'
GOLD_LINES = [f"w{index} s" for index in range(60)]


def find_link(response, label):
    return html.unescape(re.search(rf'<a href="([^"]+)"[^>]*>{label}</a>', response.text)[1])


@pytest.fixture
def large_competition(db, tmp_path):
    """A competition with enough public items for intervals and paired tests."""
    toml = SETTINGS + re.sub(r"subsets = .*", "split = { public = 1 }", TOML)
    return load_competition(tmp_path, toml, {"all": GOLD_LINES}, words=join_lines(map(join_morphs, GOLD_LINES)))


def submit_with_correct_count(team, correct_count, **fields):
    lines = [*GOLD_LINES[:correct_count], *map(join_morphs, GOLD_LINES[correct_count:])]
    return submit_and_score(team, join_lines(lines).encode(), **fields)


def test_a_blind_phase_lists_the_teams_of_every_language_and_explains_the_filter(alpha, beta, client, tmp_path):
    load_competition(tmp_path, SETTINGS + TOML.replace("= 3", "= 3\nblind = true"))
    submit_and_score(beta, language="fin", conditions={"data": "open"})
    text = get_visible_text(client.get(MATRIX_URL))
    assert "hidden until the reveal: Beta" in text
    assert "There are no" not in text
    submit_and_score(alpha)
    assert "hidden until the reveal: Alpha , Beta" in get_visible_text(client.get(MATRIX_URL))
    for url in (MATRIX_URL, f"{MATRIX_URL}fin/"):
        text = get_visible_text(client.get(f"{url}?condition=data:open"))
        assert "applies only to entries whose scores are visible" in text
        assert "No entry declares" not in text


def test_too_many_entries_is_claimed_only_if_ranked_entries_were_left_untested(large_competition, client):
    baseline = teams.create_team(large_competition, "Baseline")
    administration.mark_baseline(baseline, True, "test")
    submit_with_correct_count(baseline, 10)
    assert "being computed" in client.get(PAGE_URL).text
    factories.run_background_jobs()
    assert not re.search("too many entries|being computed", client.get(PAGE_URL).text)

    for name in ("A", "B"):
        team = teams.create_team(large_competition, name)
        submit_with_correct_count(team, 20)
    contrastive = submit_with_correct_count(team, 30, conditions={"data": "open"})
    entries.set_role(contrastive, Role.CONTRASTIVE)
    factories.run_background_jobs()
    filtered_page = client.get(f"{PAGE_URL}?condition=data:open").text
    assert "too many entries" not in filtered_page
    assert "format=svg" in filtered_page
    assert "The plot shows the whole leaderboard" in filtered_page

    LeaderboardStatistics.objects.update(rank_ranges=[])
    entries.invalidate_leaderboard_cache(contrastive.test_set)
    assert "too many entries" in client.get(PAGE_URL).text


@pytest.mark.parametrize(
    ("runner_up_count", "expected"),
    [
        (20, "The lead of A is significant"),
        (49, "The lead of A is not significant: paired tests do not separate it from 1 other ranked entry."),
        (50, "2 teams are tied for first place."),
    ],
)
def test_a_sentence_says_whether_the_lead_is_significant(large_competition, client, runner_up_count, expected):
    for name, correct_count in [("A", 50), ("B", runner_up_count), ("C", 5)]:
        submit_with_correct_count(teams.create_team(large_competition, name), correct_count)
    factories.run_background_jobs()
    assert expected in get_visible_text(client.get(PAGE_URL))
    for query, has_lines in [("", True), ("?sort=team", False)]:
        page = client.get(PAGE_URL + query).text
        assert (' gap">' in page) == has_lines
        assert ("A heavy line" in page) == has_lines


def test_links_keep_the_sort_order_and_the_filter(db, client, tmp_path, monkeypatch):
    monkeypatch.setattr(leaderboard_content, "PAGE_SIZE", 1)
    competition = load_competition(tmp_path, SETTINGS + DEVELOPMENT_TOML.replace("2098", "2021"), **DEVELOPMENT_FILES)
    for name in ("A", "B"):
        submit_and_score(teams.create_team(competition, name), conditions={"data": "open"})
    query = "condition=data%3Aopen&sort=recall"
    response = client.get(f"{PAGE_URL}?{query}")
    assert find_link(response, "Permanent link") == f"{PAGE_URL}?subset=public&{query}"
    assert find_link(response, "Development") == f"{PAGE_URL}?phase=development&{query}"
    assert find_link(response, "fin") == f"{MATRIX_URL}fin/?{query}"
    assert find_link(response, "Team(?=</a></th>)") == "?condition=data%3Aopen&sort=team"
    assert find_link(response, "Next →") == f"?{query}&page=2"
    assert "<bdi>B</bdi>" in client.get(f"{PAGE_URL}?{query}&page=2").text


def test_only_the_final_leaderboard_links_to_the_final_items(competition, alpha, client):
    submit_and_score(alpha)
    assert "final items" not in client.get(PAGE_URL).text
    factories.reveal_competition(competition)
    listing = client.get(find_link(client.get(PAGE_URL), "↓ List of final items")).getvalue().decode()
    assert re.search("final.*birds|birds.*final", listing)
    assert "final items" not in client.get(f"{PAGE_URL}?subset=public").text


@pytest.mark.parametrize("has_entries", [False, True])
def test_development_leaderboards_are_not_listed_under_winners(db, client, tmp_path, has_entries):
    competition = load_competition(tmp_path, DEVELOPMENT_TOML, **DEVELOPMENT_FILES)
    if has_entries:
        submit_and_score(teams.create_team(competition, "Alpha"), b"hat s\nredid\n")
    assert "Development leaderboards" in client.get(HOME).text
    factories.reveal_competition(competition)
    winners, _, development = client.get(HOME).text.partition("Development leaderboards")
    assert "Winners" in winners
    assert "phase=development" not in winners
    assert ("Alpha" in development) == has_entries
    assert bool(development) == has_entries
