"""The table of systems by category."""

import csv
import io

import pytest

from competition.models import CategoryScores
from competition.services import results, teams
from scoring import find_task
from scoring.task import Task
from tests.competition.test_api import create_api_client
from tests.helpers import factories
from tests.helpers.pages import get_visible_text

PAGE_URL = "/competitions/morpho/boards/chunks/eng/categories/"
API_URL = "/api/v1/competitions/morpho/leaderboards/chunks/eng/categories"
TRACK = """
[[tracks]]
slug = "chunks"
task = "chunking"
[tracks.languages.eng]
gold = "chunks.txt"
subsets = { public = "one.txt", final = "rest.txt" }
"""


def build_chunks(*tags):
    sentences = [["Oslo"], ["Ann", "met", "Bo"], ["in", "Rome"]]
    tag_iterator = iter(tags)
    return "\n".join("".join(f"{word} {next(tag_iterator)}\n" for word in words) for words in sentences)


GOLD = build_chunks("B-CITY", "B-PER", "O", "B-PER", "O", "B-LOC")
# On the final subset: one of two PER, no LOC, and a label that gold lacks.
WEAK = build_chunks("B-CITY", "B-PER", "B-PRIVATE", "O", "O", "O")


def load_scored_competition(directory, options="publish_gold = true\n"):
    toml = f'{options}slug = "morpho"\ntitle = "Morpho"\n{factories.PHASE}{TRACK}'
    competition = factories.load_competition(directory, toml, chunks=GOLD, one="1\n", rest="2\n3\n", terms="Be fair.")
    for name, output in [("=Weak_1", WEAK), ("Best", GOLD)]:
        team = teams.create_team(competition, name)
        assert factories.submit_and_score(team, output.encode(), track="chunks", system="run").status == "scored"
    return competition


def test_a_worker_computes_the_table_for_the_page_and_every_export(db, tmp_path, client):
    factories.reveal_competition(load_scored_competition(tmp_path))
    assert PAGE_URL in client.get(PAGE_URL.removesuffix("categories/")).text
    assert "2 entries to go" in client.get(PAGE_URL).text
    assert client.get(API_URL).status_code == 202
    factories.run_background_jobs()

    table = client.get(API_URL).json()
    assert (table["breakdown"], table["metric"], table["subset"]) == ("type", "f_measure", "final")
    assert [(row["team"], row["values"]) for row in table["rows"]] == [
        ("Best", {"PER": 1, "LOC": 1}),
        ("=Weak_1", {"PER": 2 / 3, "LOC": 0}),
    ]
    _, weak_row = csv.DictReader(io.StringIO(client.get(f"{API_URL}?format=csv&metric=recall").text))
    assert [weak_row[name] for name in ("rank", "team", "PER", "LOC")] == ["2", "'=Weak_1", "0.5", "0.0"]
    latex = client.get(f"{API_URL}?format=tex").text
    assert r"Best & run & \textbf{100.00} & \textbf{100.00}" in latex
    assert r"=Weak\_1 & run & " in latex
    assert "66.67" in latex
    assert "66.67" in get_visible_text(client.get(PAGE_URL))
    for url in (PAGE_URL, API_URL):
        assert [client.get(f"{url}?{query}").status_code for query in ("metric=x", "breakdown=x")] == [404, 404]
    assert CategoryScores.objects.count() == 2

    client.get(f"{API_URL}?subset=public")
    factories.run_background_jobs()
    assert client.get(f"{API_URL}?subset=public").json()["categories"] == ["CITY"]


@pytest.mark.parametrize(("options", "is_revealed"), [("publish_gold = true\n", False), ("", True)])
def test_unpublished_gold_gives_no_table_and_no_job(db, tmp_path, client, options, is_revealed):
    competition = load_scored_competition(tmp_path, options)
    if is_revealed:
        factories.reveal_competition(competition)
    for url in (PAGE_URL, API_URL):
        assert {client.get(f"{url}?subset={subset}").status_code for subset in ("public", "final")} == {403}
    assert "categories" not in client.get(PAGE_URL.removesuffix("categories/")).text
    assert not CategoryScores.objects.exists()


def test_the_table_is_only_for_those_who_may_download_gold(db, tmp_path, client):
    competition = load_scored_competition(tmp_path, 'publish_gold = true\nterms = "terms.txt"\n')
    factories.reveal_competition(competition)
    assert [client.get(url).status_code for url in (PAGE_URL, API_URL)] == [403, 403]
    assert create_api_client(competition.teams.first()).get(API_URL).status_code == 202


def test_a_task_without_categories_is_not_scored_again(db, tmp_path, client, monkeypatch):
    factories.reveal_competition(load_scored_competition(tmp_path))
    monkeypatch.setattr(find_task("chunking"), "breakdowns", Task.breakdowns)
    monkeypatch.setattr(results, "score_submission", lambda *arguments: pytest.fail("It was scored again."))
    client.get(PAGE_URL)
    factories.run_background_jobs()
    assert "This task has no scores by category." in client.get(PAGE_URL).text
    assert client.get(API_URL).status_code == 404
