"""Overall standings on a site: visibility, releases, statistics jobs, exports and the archive."""

import csv
import io
import json
import re

import pytest

from competition.archive.verification.checks import verify_archive
from competition.models import OverallStatistics, Role, StatisticsJob
from competition.services import administration, competitions, corrections, entries, teams
from tests.helpers import archives, factories, programs
from tests.helpers.packing import build_zip

API_URL = "/api/v1/competitions/morpho/leaderboards/seg"
PAGE_URL = "/competitions/morpho/boards/seg/"
OVERALL = '[tracks.overall]\nmetrics = ["f_measure", "recall"]\ngroups = { small = ["fin"] }\n'
TOML = 'conditions.data = ["open", "closed"]\n' + factories.TOML
# With four public and four final items in each of two languages, only the group of all languages has statistics.
HALF_RIGHT = factories.build_system_output("cat s", "jump ing", "play ed", "re do")


@pytest.fixture
def competition(db, tmp_path):
    return factories.load_competition(tmp_path, TOML + OVERALL)


@pytest.fixture
def uploads(alpha, beta):
    """Alpha mixes two systems and has a contrastive third. Beta entered only English."""
    factories.submit_and_score(alpha, HALF_RIGHT, system="one", conditions={"data": "open"})
    factories.submit_and_score(alpha, factories.PERFECT, language="fin", system="two", conditions={"data": "closed"})
    contrastive = factories.submit_and_score(alpha, factories.build_system_output("cat s"), system="three")
    entries.set_role(contrastive, Role.CONTRASTIVE)
    factories.submit_and_score(beta, factories.PERFECT, system="only", conditions={"data": "open"})


def get_rows(client, **query):
    return client.get(API_URL, query).json()["rows"]


def get_standings(client, **query):
    return [(row["rank"], row["team"], row["mean"]) for row in get_rows(client, **query)]


def verify_files(directory, files):
    (directory / "archive.zip").write_bytes(build_zip(files))
    return verify_archive(directory / "archive.zip")


def test_before_the_reveal_everything_follows_from_rounded_scores(competition, uploads, client):
    factories.run_background_jobs()
    # Alpha's English F is 2/3, which is published as 0.67. The exact mean would round to 0.83.
    assert get_standings(client) == [(1, "Alpha", 0.84), (2, "Beta", 0.5)]
    for row in get_rows(client):
        assert row["interval"] == [round(bound, 2) for bound in row["interval"]]
        assert row["interval"][0] <= row["mean"] <= row["interval"][1]
    assert client.get(API_URL, {"subset": "final"}).status_code == 403
    assert "Winner" not in client.get(PAGE_URL).text


def test_metrics_groups_and_systems_have_standings_of_their_own(competition, uploads, client):
    factories.reveal_competition(competition)
    assert get_standings(client) == [(1, "Alpha", 11 / 14), (2, "Beta", 0.5)]
    assert get_standings(client, metric="recall") == [(1, "Alpha", 0.7), (2, "Beta", 0.5)]
    assert get_standings(client, group="small") == [(1, "Alpha", 1.0)]
    assert [row["systems"] for row in get_rows(client)] == [["one", "two"], ["only"]]
    by_system = [(row["rank"], *row["systems"]) for row in get_rows(client, by="system")]
    assert by_system == [(1, "two"), (1, "only"), (3, "one"), (4, "three")]
    assert get_standings(client, condition="data:open") == [(2, "Beta", 0.5)]
    for query in ({"metric": "precision"}, {"group": "large"}):
        assert client.get(API_URL, query).status_code == 404
    assert client.get(PAGE_URL).text.count(">Winner<") == 1
    assert ">Winner<" not in client.get(PAGE_URL, {"by": "system"}).text


def test_one_job_computes_the_statistics_after_those_of_the_languages(competition, uploads, beta, client):
    assert "being computed" in client.get(PAGE_URL).text
    factories.run_background_jobs()
    assert "stratified by language" in client.get(PAGE_URL).text
    assert [row["rank_range"] for row in get_rows(client)] == [[1, 2], [1, 2]]
    assert get_rows(client, group="small")[0]["interval"] is None
    factories.submit_and_score(beta, HALF_RIGHT, language="fin")
    assert get_rows(client)[0]["interval"] is None
    factories.run_background_jobs()
    assert get_rows(client)[0]["interval"]
    assert (OverallStatistics.objects.count(), StatisticsJob.objects.count()) == (2, 0)


def test_each_release_keeps_its_standings(competition, uploads, alpha, client, tmp_path):
    factories.reveal_competition(competition)
    corrected_gold = (tmp_path / "gold.txt").read_bytes().replace(b"sing er s", b"singers")
    correction = corrections.propose_correction(competition, {"gold.txt": corrected_gold}, "A typo.", "test")
    factories.run_background_jobs()
    corrections.approve_correction(correction, "test")
    exclude_toml = f'{TOML}{OVERALL}missing = "exclude"\n'
    competition = factories.load_competition(
        tmp_path, exclude_toml, factories.GOLD | {"final": [*factories.GOLD["final"][:3], "singers"]}
    )
    administration.disqualify_team(factories.refetch(alpha), "Trained on the test set.", "test")

    assert get_standings(client, release=1) == [(1, "Alpha", 11 / 14), (2, "Beta", 0.5)]
    assert get_standings(client, release=2) == [(1, "Alpha", 31 / 40), (2, "Beta", 3 / 8)]
    assert get_standings(client, release=3) == [(1, "Alpha", 31 / 40), (None, "Beta", None)]
    assert get_standings(client, release=4) == [(None, "Beta", None)]
    findings = verify_files(tmp_path, archives.export_archive(competition))
    assert (findings.mismatches, findings.unchecked) == ([], [])


def test_standings_can_be_declared_after_the_reveal(db, tmp_path, client):
    toml = factories.TOML.replace('"segmentation"', '"morphemes"')
    words = "".join(f"{factories.join_morphs(line)}\n" for line in factories.ALL)
    path = factories.write_competition(tmp_path, toml, words=words)
    gold_text = "".join(f"{factories.join_morphs(line)}\t{line.replace(' ', ' @@')}\n" for line in factories.ALL)
    (tmp_path / "gold.txt").write_text(gold_text)
    competition, _ = competitions.load_competition(path)
    factories.submit_and_score(teams.create_team(competition, "Alpha"), gold_text.encode())
    factories.reveal_competition(competition)
    assert "rank" not in get_rows(client)[0]

    path.write_text(f'{toml}[tracks.overall]\nmetrics = ["distance"]\n')
    competitions.load_competition(path)
    # An empty file is as far from gold as gold is long: "play|ed", "re|do", "bird|s" and "sing|er|s".
    assert get_standings(client) == [(1, "Alpha", (7 + 5 + 6 + 9) / 4 / 2)]
    assert "rank" not in get_rows(client, release=1)[0]


def test_a_language_counts_only_where_it_has_items(db, tmp_path, client):
    toml = TOML.replace(', public = "public.txt", final = "final.txt" }', ', public = "public.txt" }', 1)
    toml = toml.replace('public = "public.txt", final', "final")
    competition = factories.load_competition(tmp_path, toml + OVERALL)
    team = teams.create_team(competition, "Alpha")
    for language in ("eng", "fin"):
        factories.submit_and_score(team, HALF_RIGHT, language=language)
    assert get_standings(client) == [(1, "Alpha", 0.67)]
    assert client.get(PAGE_URL, {"group": "small"}).status_code == 200
    factories.reveal_competition(competition)
    assert get_standings(client) == get_standings(client, subset="final") == [(1, "Alpha", 13 / 21)]
    assert f"{API_URL}?subset=final" in client.get(PAGE_URL).text
    assert verify_files(tmp_path, archives.export_archive(competition)).mismatches == []


def test_the_archive_has_every_view_and_verify_detects_changes(competition, uploads, tmp_path):
    factories.reveal_competition(competition)
    files = archives.export_archive(competition)
    stem = "boards/1-seg/release-1/final"
    linked_views = set(re.findall(r'href="(final\.view-[^"]+)"', files[f"{stem}.html"].decode()))
    assert linked_views == {"final.view-1-system.html", "final.view-2-small.html", "final.view-4-recall.html"}
    table = list(csv.DictReader(io.StringIO(files[f"{stem}.view-1-system.csv"].decode())))
    assert [row["role"] for row in table] == ["primary", "primary", "primary", "contrastive"]
    assert verify_files(tmp_path, files).mismatches == []

    changes = {"rank": 2, "mean": 0.9, "systems": ["one"], "interval": [0.1, 0.9], "rank_range": [1, 1]}
    for name, value in changes.items():
        data = json.loads(files[f"{stem}.json"])
        data["rows"][0][name] = value
        mismatches = verify_files(tmp_path, files | {f"{stem}.json": json.dumps(data)}).mismatches
        assert re.search(rf"final\.json: the [a-z ]*{name.replace('_', ' ')}[a-z ]* of 'Alpha'", "\n".join(mismatches))
    findings = verify_files(tmp_path, archives.export_archive(competition, with_gold=False))
    assert findings.mismatches == []
    assert "tables of overall standings" in findings.unchecked[-1]


def test_the_standings_of_a_program_have_ranks_but_no_intervals(db, tmp_path, client):
    competition, _ = programs.load_competition(tmp_path, programs.TOML + "[tracks.overall]")
    factories.submit_and_score(teams.create_team(competition, "Alpha"), programs.build_output(), track="emotion")
    factories.reveal_competition(competition)
    assert verify_files(tmp_path, archives.export_archive(competition)).mismatches == []
    [row] = client.get(API_URL.replace("seg", "emotion")).json()["rows"]
    assert (row["rank"], row["mean"], row["interval"], row["rank_range"]) == (1, 1, None, None)
    assert "There are no intervals" in client.get(PAGE_URL.replace("seg", "emotion")).text
