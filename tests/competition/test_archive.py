"""Writing the results archive."""

import json
import re
from html import unescape

import pytest
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext

from competition import demo, storage, visibility
from competition.cli import archive as commands
from competition.demo import baselines
from competition.exceptions import NotAllowed
from competition.exports.latex_layout import escape_latex
from competition.importing.split_files import SPLIT_KEY_FILENAME
from competition.services import entries, teams
from competition.services.competitions import load_competition
from scoring.metrics import MetricFormat
from scoring.progress import listen_to_progress
from tests.helpers import archives, factories
from tests.helpers.archives import (
    LEADERBOARD_STEM,
    MATRIX_STEM,
    build_finished_competition,
    check_links,
    export_archive,
    verify_files,
)

ARCHIVE_URL = "/competitions/morpho/organize/archive/"


def test_every_link_has_a_target_and_every_table_has_a_link(archive_files):
    linked_paths = check_links(archive_files)
    for path in archive_files:
        assert re.fullmatch(r"[\w-]+(/[\w-]+)*(\.[\w-]+)+", path, re.ASCII)
        if path.startswith(("boards/", "pages/")) and "/phase-1" not in path:
            # Pages link to the CSV file that has a byte-order mark.
            assert re.sub(r"(\.spreadsheet)?\.csv$", ".spreadsheet.csv", path) in linked_paths
    directories = {path.split("/")[2] for path in archive_files if path.startswith("boards/")}
    assert directories == {"release-1", "release-2", "phase-1-release-1", "phase-1-release-2", "phase-3"}
    assert {f"{LEADERBOARD_STEM}.{suffix}" for suffix in ("html", "json", "tex", "svg")} <= linked_paths
    assert "data/1-seg/version-2-fin/file-1.txt" in linked_paths


def test_pages_keep_their_text_and_lose_only_broken_links(archive_files):
    rules = archive_files["pages/1-rules.html"].decode()
    assert 'href="../data.html#top"' in rules
    assert 'href="../boards/1-seg/release-1/public-eng.html"' in rules
    assert 'href="https://example.org/a"' in rules
    assert "your team, a typo and" in rules
    assert b"<strong>results</strong>" in archive_files["index.html"]
    assert b"One word was oversplit." in archive_files["data.html"]
    assert b"&lt;b&gt;R&amp;D&lt;/b&gt;" in archive_files[f"{LEADERBOARD_STEM}.html"]
    assert b"<b>" not in archive_files[f"{LEADERBOARD_STEM}.html"]
    assert b"Afterwards" in archive_files["boards/1-seg/phase-3/final-eng.html"]


def parse_html_rows(page):
    """Return the pieces of text in each cell of each row of the page's table body."""
    body = re.search(r"<tbody.*</tbody>", page.decode(), re.DOTALL)
    rows = []
    for row in re.findall(r"<tr.*?</tr>", body[0] if body else "", re.DOTALL):
        cells = re.findall(r"<t[dh].*?</t[dh]>", row, re.DOTALL)
        rows.append([[unescape(text).strip() for text in re.split("<[^>]*>", cell) if text.strip()] for cell in cells])
    return rows


def remove_spaces(cells):
    """A name may be wrapped inside a word, which parsing cannot tell from a space."""
    return [cell.replace(" ", "") for cell in cells]


def format_latex_value(text, is_bold):
    text = text.replace("–", "--")
    return rf"\textbf{{{text}}}" if is_bold else text


def test_leaderboard_pages_and_latex_agree_with_json(archive_files):
    manifest = json.loads(archive_files["manifest.json"])
    row_count = 0
    for listing in manifest["boards"]:
        version = manifest["versions"][listing["version"]]
        formats = {fields["name"]: MetricFormat(**fields) for fields in version["figures"]}
        metrics = [formats[name] for name in version["columns"]]
        data = json.loads(archive_files[f"{listing['stem']}.json"])
        page = archive_files[f"{listing['stem']}.html"]
        latex_source = archive_files[f"{listing['stem']}.tex"].decode()
        latex_header, *latex_rows = archives.parse_latex_rows(latex_source)
        assert data["signature"] in page.decode()
        assert escape_latex(data["signature"]) in latex_source
        assert [latex_header[3], *latex_header[5:]] == [metric.title for metric in metrics]
        public_rows = json.loads(archive_files[f"{listing['public']}.json"])["rows"] if listing["public"] else []
        public_ranks = {row["team"]: row["rank"] for row in public_rows if row["rank"]}

        for row, html_row, latex_row in zip(data["rows"], parse_html_rows(page), latex_rows, strict=True):
            row_count += 1
            main_value, *other_values = (metric.format_value(row["metrics"][metric.name]) for metric in metrics)
            interval = "–".join(metrics[0].format_value(bound) for bound in row.get("interval", ()))
            rank_cell, name_cell, main_cell, *other_cells = html_row
            assert rank_cell[0] == str(row["rank"] or "–")
            best_rank, worst_rank = row.get("rank_range", (0, 0))
            assert rank_cell[1:] == ([f"{best_rank}–{worst_rank}"] if best_rank != worst_rank else [])
            assert name_cell[0] == row["team"]
            assert row["system"] in name_cell
            assert ("Winner" in name_cell) == (listing["decides"] and row["rank"] == 1)
            assert main_cell == ([main_value, interval] if interval else [main_value])
            assert other_cells[: len(other_values)] == [[value] for value in other_values]
            if row["rank"] and public_ranks:
                assert other_cells[-1][0] == str(public_ranks[row["team"]])

            system = row["system"] if row["rank"] else f"{row['system']} ({row['role']})"
            expected_latex = [
                str(row["rank"] or "--"),
                escape_latex(row["team"]),
                escape_latex(system),
                format_latex_value(main_value, row["rank"] == 1),
                format_latex_value(interval or "–", False),
                *other_values,
            ]
            assert remove_spaces(latex_row) == remove_spaces(expected_latex)
    assert row_count == 22


def test_matrix_pages_and_latex_agree_with_json(archive_files):
    metric = MetricFormat("f_measure", "F")
    row_count = 0
    for listing in json.loads(archive_files["manifest.json"])["matrices"]:
        data = json.loads(archive_files[f"{listing['stem']}.json"])
        html_rows = parse_html_rows(archive_files[f"{listing['stem']}.html"])
        _, *latex_rows = archives.parse_latex_rows(archive_files[f"{listing['stem']}.tex"].decode())
        for row, html_row, latex_row in zip(data["rows"], html_rows, latex_rows, strict=True):
            row_count += 1
            expected_html = [[row["team"], *(["Baseline"] if row["baseline"] else []), *row["systems"]]]
            expected_latex = [escape_latex(row["team"] + (" (baseline)" if row["baseline"] else ""))]
            if data["by"] == "system":
                expected_latex += map(escape_latex, row["systems"])
            for language in data["signatures"]:
                entry = row["languages"].get(language, {"rank": None, "metrics": {metric.name: None}})
                value = metric.format_value(entry["metrics"][metric.name])
                expected_html.append([value, f"rank {entry['rank']}"] if entry["rank"] else [value])
                expected_latex.append(format_latex_value(value, entry["rank"] == 1))
            mean = metric.format_value(row["mean"])
            assert html_row == [*expected_html, [mean]]
            expected_latex.append(format_latex_value(mean, False))
            assert remove_spaces(latex_row) == remove_spaces(expected_latex)
    assert row_count == 14 + 16  # By team, and by system where that differs.


def test_overview_and_data_page_agree_with_json(archive_files):
    winner = json.loads(archive_files[f"{LEADERBOARD_STEM}.json"])["rows"][0]
    link = re.search(f'href="{LEADERBOARD_STEM}.html".*?</a>', archive_files["index.html"].decode(), re.DOTALL)[0]
    assert f"<bdi>{winner['team']}</bdi>" in link
    assert f"{100 * winner['metrics']['f_measure']:.2f}" in link
    for version in json.loads(archive_files["manifest.json"])["versions"].values():
        for key in ("salt", "gold_hash", "subsets_hash"):
            assert version[key] in archive_files["data.html"].decode()


def test_exports_equal_those_of_the_api(competition, alpha, client):
    factories.submit_and_score(alpha)
    factories.reveal_competition(competition)
    files = export_archive(competition)
    for path, name in [("seg/eng", "final-eng"), ("seg", "final")]:
        for suffix, query in {"json": "json", "csv": "csv", "tex": "tex", "spreadsheet.csv": "csv&bom=true"}.items():
            response = client.get(f"/api/v1/competitions/morpho/leaderboards/{path}?format={query}")
            assert files[f"boards/1-seg/release-1/{name}.{suffix}"] == response.content


def test_archive_holds_only_the_scored_files_of_entries(archive_files):
    assert {data for path, data in archive_files.items() if path.startswith("entries/")} == {
        archives.GOOD_IN_FINAL,
        archives.GOOD_IN_PUBLIC,
        archives.PERFECT,
        archives.build_system_output("re do"),
        archives.build_system_output("bird s"),
    }
    assert not any(b"private notes" in data for data in archive_files.values())


def test_unmodified_archive_verifies_completely(archive_files, tmp_path):
    findings = verify_files(tmp_path, archive_files, update_checksums=False)
    assert (findings.mismatches, findings.unchecked) == ([], [])
    assert "of 22 rows, 11 intervals and 7 rank ranges" in findings.checked[-1]


def test_data_under_terms_is_excluded(db, tmp_path):
    (tmp_path / "terms.md").write_text("Do not pass the data on.")
    competition = factories.load_competition(tmp_path, f'terms = "terms.md"\npublish_gold = true\n{factories.TOML}')
    factories.reveal_competition(competition)
    files = export_archive(competition, with_gold=False)
    assert "terms.html" in check_links(files)
    assert not [path for path in files if path.startswith("data/")]
    assert verify_files(tmp_path, files).mismatches == []


def test_every_page_of_a_long_table_is_archived(db, tmp_path, monkeypatch):
    monkeypatch.setattr("competition.views.leaderboard_content.PAGE_SIZE", 1)
    settings = "publish_gold = true\npublish_submissions = true\n"
    files = export_archive(build_finished_competition(tmp_path / "competition", settings))
    assert {f"{LEADERBOARD_STEM}.4.html", f"{MATRIX_STEM}.3.html"} <= check_links(files)
    assert f"{LEADERBOARD_STEM}.5.html" not in files
    assert verify_files(tmp_path, files).mismatches == []


def test_description_with_line_breaks_verifies(competition, alpha, tmp_path):
    submission = factories.submit_and_score(alpha)
    type(submission).objects.update(description="first\r\nsecond\rthird")
    factories.reveal_competition(competition)
    files = export_archive(competition)
    assert b"first\r\nsecond" in files["boards/1-seg/release-1/final-eng.csv"]
    assert verify_files(tmp_path, files).mismatches == []


@pytest.mark.lengthy
def test_every_task_of_the_demo_verifies(db, tmp_path):
    config_path = demo.write_files(tmp_path / "demo")
    config_path.with_name(SPLIT_KEY_FILENAME).write_text("0" * 64)  # Gives the same subsets in every run.
    competition, _ = load_competition(config_path)
    team = teams.create_team(competition, "Baseline", None)
    for test_set in competition.get_test_sets().filter(follows=None):
        input_text = storage.read_bytes(test_set.gold.input).decode()
        *_, output = baselines.run_baselines(test_set.gold.task, input_text, config_path.parent).values()
        track = test_set.track.slug
        submission = factories.submit_and_score(team, output.encode(), language=test_set.language, track=track)
        assert submission.status == "scored", submission.error_message
    factories.reveal_competition(competition)
    findings = verify_files(tmp_path, export_archive(competition))
    assert (findings.mismatches, findings.unchecked) == ([], [])
    assert f"of {2 * competition.get_test_sets().count()} rows" in findings.checked[-1]


def test_queries_per_language_do_not_grow_with_the_languages(db, tmp_path):
    query_counts = []
    for language_count in (2, 4, 6):
        toml = factories.TOML.replace('"morpho"', f'"morpho-{language_count}"')
        toml += "".join(factories.LANGUAGE.format(code=f"x{index}") for index in range(2, language_count))
        competition = factories.load_competition(tmp_path / str(language_count), toml)
        factories.reveal_competition(competition)
        factories.run_background_jobs()
        with CaptureQueriesContext(connection) as queries:
            export_archive(competition)
        query_counts.append(len(queries))
    assert query_counts[2] - query_counts[1] <= query_counts[1] - query_counts[0]


def test_writing_and_verifying_report_progress(competition, alpha, tmp_path):
    factories.submit_and_score(alpha)
    factories.reveal_competition(competition)
    factories.run_background_jobs()
    stages = []
    with listen_to_progress(lambda name, fraction_done: stages.append((name, fraction_done))):
        verify_files(tmp_path, export_archive(competition))
    assert ("Writing pages", 0.5) in stages
    assert ("Scoring against data/1-seg/version-1-fin", 0.5) in stages
    assert stages[-1] == ("Checking the tables of all languages", 0.5)


def test_archive_command_computes_pending_statistics(db, tmp_path, monkeypatch):
    competition = build_finished_competition(tmp_path / "competition")
    monkeypatch.setattr(commands, "open_competition", lambda slug: competition)
    assert commands.get_statistics_jobs(competition).waiting().exists()
    path = str(tmp_path / "out.zip")
    assert CliRunner().invoke(commands.archive, ["morpho", path, "--with-gold"]).exit_code == 0
    result = CliRunner().invoke(commands.verify, [path])
    assert result.exit_code == 0
    assert result.output.endswith("11 intervals and 7 rank ranges\nEvery number is as published.\n")


def test_only_organizers_export_and_only_finished_leaderboards(competition, alpha, organizer, member, outsider, client):
    factories.submit_and_score(alpha)
    assert "no archive before" in organizer.post(ARCHIVE_URL, {"gold": "on"}, follow=True).text
    factories.reveal_competition(competition)
    assert "still being computed" in organizer.post(ARCHIVE_URL, follow=True).text
    factories.run_background_jobs()
    for other_client, expected_status in [(member, 404), (outsider, 404), (client, 302)]:
        assert other_client.post(ARCHIVE_URL, {"gold": "on"}).status_code == expected_status
    assert organizer.get(ARCHIVE_URL).status_code == 405
    assert not competition.events.filter(message__contains="archive").exists()

    files = archives.read_zip(b"".join(organizer.post(ARCHIVE_URL).streaming_content))
    assert not [path for path, data in files.items() if b"organize/" in data or path.startswith("entries/")]
    assert str(competition.events.first()) == "organizer: Exported the static archive, without gold and submissions."


def test_export_fails_if_a_leaderboard_changes_meanwhile(competition, monkeypatch):
    factories.reveal_competition(competition)
    get_gold_versions = visibility.get_gold_versions

    def invalidate_and_get_gold_versions(test_set):
        entries.invalidate_leaderboard_cache(test_set, False)
        return get_gold_versions(test_set)

    monkeypatch.setattr(visibility, "get_gold_versions", invalidate_and_get_gold_versions)
    with pytest.raises(NotAllowed, match="changed while"):
        export_archive(competition)
