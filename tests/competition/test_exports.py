"""Leaderboards as CSV, JSON and LaTeX."""

import csv
import io
import re
import subprocess
from dataclasses import fields
from fractions import Fraction

import pytest

from competition import models
from competition.exports import latex
from competition.exports.filenames import build_file_stem
from competition.exports.latex_layout import escape_latex
from competition.exports.matrix import build_matrix
from competition.ranking import LeaderboardRow
from competition.services import administration, entries, teams
from competition.visibility import Leaderboard, TrackResults
from scoring.metrics import MetricFormat
from scoring.registry import find_task, list_task_names
from scoring.report import ScoreSummary
from tests import support
from tests.helpers import factories
from tests.helpers.archives import build_finished_competition, parse_latex_rows

API_URL = "/api/v1/competitions/morpho/leaderboards/seg"
FORMULA_NAMES = ['=HYPERLINK("x","y")', "+1, -1", "-2", "@SUM(A1)"]
LATEX_NAMES = [r"\input{secret} \\ ^^5c", "R&D 100% $x_1^2$ #1 ~", "[1em] <a|b>", "*}{", "a--b ``c'' !` ?` ,,d"]
SPECIAL_NAMES = FORMULA_NAMES + LATEX_NAMES
TYPICAL_NAMES = ["HIT-SCIR", "TurkuNLP", "UDPipe Future", "Université de Genève"]
LONG_NAMES = ["W" * 100, "m" * 100, "The Institute of Formal and Applied Linguistics, Charles University", "a_b/" * 25]


def get_csv_rows(client, path, **query):
    response = client.get(f"{API_URL}{path}", query | {"format": "csv"})
    return list(csv.DictReader(io.StringIO(response.text)))


def get_latex(client, path):
    return client.get(f"{API_URL}{path}", {"format": "tex"}).text


@pytest.fixture
def special_entries(competition):
    for name in SPECIAL_NAMES:
        factories.submit_and_score(teams.create_team(competition, name), system=name, description=name)


def test_formulas_are_escaped_in_csv_and_unchanged_in_json(special_entries, client):
    escaped_names = {f"'{name}" for name in FORMULA_NAMES} | set(LATEX_NAMES)
    for column in ("team", "system", "description"):
        assert {row[column] for row in get_csv_rows(client, "/eng")} == escaped_names
        assert {row[column] for row in client.get(f"{API_URL}/eng").json()["rows"]} == set(SPECIAL_NAMES)
    assert {row["team"] for row in get_csv_rows(client, "")} == escaped_names


@pytest.mark.parametrize(("path", "column_count"), [("/eng", 7), ("", 4)])
def test_names_contain_no_latex_commands(special_entries, client, path, column_count):
    _, *rows = parse_latex_rows(get_latex(client, path))
    assert len(rows) == len(SPECIAL_NAMES)
    for row in rows:
        assert len(row) == column_count
        assert row[0][0] not in "[*"
        for cell in row:
            unescaped_text = re.sub(r"\\[&%$#_{}]|\\text[a-z]+\{(\\char34|[\d.]*)\}|\{[\[*]?\}", "", cell)
            assert not set(unescaped_text) & set('\\{}&%$#_^~<>|`"'), cell


def test_escaping_prevents_ligatures():
    assert escape_latex("a--b---c-d ,,e''") == "a-{}-b-{}-{}-c-d ,{},e'{}'"


def test_matrix_has_primary_entries_and_means_only_for_complete_teams(competition, alpha, beta, client):
    factories.submit_and_score(alpha, factories.build_system_output("re do"))
    factories.submit_and_score(alpha, factories.PERFECT, language="fin")
    entries.set_role(factories.submit_and_score(alpha, factories.PERFECT), models.Role.CONTRASTIVE)
    factories.submit_and_score(beta, factories.PERFECT)
    administration.mark_baseline(beta, True, "test")
    factories.reveal_competition(competition)
    # One of five boundaries, with none wrong, gives F = 1/3.
    assert [list(row.values()) for row in get_csv_rows(client, "")] == [
        ["Alpha", "primary", str(1 / 3), "1.0", str(2 / 3), "run.txt", "", "", ""],
        ["Beta", "baseline", "1.0", "", "", "run.txt", "", "", ""],
    ]
    assert parse_latex_rows(get_latex(client, ""))[1:] == [
        ["Alpha", r"\textbf{33.33}", r"\textbf{100.00}", "66.67"],
        ["Beta (baseline)", "100.00", "--", "--"],
    ]
    assert [row["mean"] for row in client.get(API_URL).json()["rows"]] == [2 / 3, None]


def test_csv_has_no_counts_before_the_reveal(competition, alpha, client):
    factories.submit_and_score(alpha, factories.build_system_output("cat s", "dog", "un kindness", "j umping"))
    [row] = get_csv_rows(client, "/eng")
    assert row["precision"] == "0.67"
    assert "hits" not in row
    factories.reveal_competition(competition)
    [row] = get_csv_rows(client, "/eng", subset="public")
    assert (row["precision"], row["hits"]) == (str(2 / 3), "2")


@pytest.mark.parametrize("path", ["/eng", ""])
def test_only_the_pages_csv_download_has_a_byte_order_mark(competition, client, path):
    factories.submit_and_score(teams.create_team(competition, "Příliš žluťoučký"))
    api_content = client.get(f"{API_URL}{path}?format=csv").content
    assert api_content.startswith((b"rank,", b"team,"))
    assert "Příliš žluťoučký".encode() in api_content
    page = client.get(f"/competitions/morpho/boards/seg{path}/").text
    [url] = re.findall(r'href="([^"]*format=csv[^"]*)"', page)
    assert client.get(url.replace("&amp;", "&")).content == b"\xef\xbb\xbf" + api_content


def test_downloads_name_the_phase_release_and_filter(db, tmp_path, client):
    build_finished_competition(tmp_path)
    cases = [
        ("", "final-official-release-2", ["official", "2", "none"]),
        ("release=1", "final-official-release-1", ["official", "1", "none"]),
        ("condition=data:open", "final-official-release-2-data-open", ["official", "2", "data:open"]),
        (
            "phase=post-evaluation",
            "final-phase-post-evaluation",
            ["post-evaluation", "none (live leaderboard)", "none"],
        ),
        ("phase=../dev", "public-phase-dev-release-2", ["../dev", "2", "none"]),
    ]
    for query, expected_stem, expected_header in cases:
        for path, prefix in [("/eng", "morpho-seg-eng"), ("", "morpho-seg")]:
            for suffix in ("csv", "tex"):
                response = client.get(f"{API_URL}{path}?{query}&format={suffix}")
                assert response["Content-Disposition"] == f'attachment; filename="{prefix}-{expected_stem}.{suffix}"'
            assert re.findall(r"^% (?:Phase|Release|Filter): (.*)", response.text, re.MULTILINE) == expected_header


def test_filter_text_stays_inside_the_comment_and_file_name():
    leaderboard = build_leaderboard("segmentation", TYPICAL_NAMES)
    conditions = ['a:"/\r\n\\input{x}', "ž" * 500]
    assert r"% Filter: a:\texttt{\char34}/ \textbackslash{}input" in latex.format_leaderboard_latex(
        leaderboard, conditions
    )
    assert re.fullmatch(r"[\w-]{1,150}", build_file_stem(leaderboard, conditions))


def build_leaderboard(task_name, team_names, language="English"):
    """Return a revealed leaderboard of unsaved models, with the task's default columns and wide values."""
    task = find_task(task_name)
    options = task.option_type()
    metrics = task.metrics(options)
    gold = models.Gold(
        metrics=[{field.name: getattr(metric, field.name) for field in fields(MetricFormat)} for metric in metrics],
        ranked_by=task.ranking(options),
        headline=task.headline(options),
        sizes={"public": 10, "final": 10},
    )
    track = models.Track(competition=models.Competition(slug="morpho", release_id=1), slug="track", title="Track")
    test_set = models.TestSet(track=track, language=language, name=language)
    values = {metric.name: Fraction(1) if metric.percent else Fraction(12345) for metric in metrics}
    rows = []
    for rank, name in enumerate(team_names, start=1):
        rows.append(
            LeaderboardRow(rank, "primary", rank, name, name, rank, ScoreSummary({}, values), interval=(0.9, 1))
        )
    return Leaderboard(test_set, gold, models.Subset.FINAL, rows)


def assert_latex_fits(directory, tables):
    """Compile `tables` with the manual's preamble. Those with one tabular go in a float."""
    parts = [r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}\begin{document}"]
    for index, table in enumerate(tables):
        (directory / f"table-{index}.tex").write_text(table, encoding="utf-8")
        command = rf"\input{{table-{index}.tex}}"
        if table.count(r"\toprule") == 1:
            command = rf"\begin{{table}}\centering{command}\caption{{Results.}}\end{{table}}"
        parts.append(command + r"\clearpage")
    parts.append(r"\end{document}")
    (directory / "article.tex").write_text("\n".join(parts))
    # Draft mode typesets everything, but needs no font outlines.
    arguments = [
        support.find_program("pdflatex"),
        "-draftmode",
        "-halt-on-error",
        "-interaction=batchmode",
        "article.tex",
    ]
    process = subprocess.run(arguments, cwd=directory, capture_output=True, check=False)
    log = (directory / "article.log").read_text(errors="replace")
    assert process.returncode == 0, log[-2000:]
    assert re.findall(r"Overfull.*|Float too large.*", log) == []


@pytest.mark.parametrize("task_name", list_task_names())
def test_latex_exports_fit_an_article(tmp_path, task_name):
    tables = []
    for team_names in (TYPICAL_NAMES, SPECIAL_NAMES, LONG_NAMES, TYPICAL_NAMES * 30, []):
        leaderboard = build_leaderboard(task_name, team_names)
        tables.append(latex.format_leaderboard_latex(leaderboard))
        tables.append(latex.format_matrix_latex(build_matrix(TrackResults([leaderboard]))))
    assert_latex_fits(tmp_path, tables)


def test_speech_table_is_not_split():
    table = latex.format_leaderboard_latex(build_leaderboard("speech", TYPICAL_NAMES))
    assert table.count(r"\toprule") == 1


def test_latex_matrix_of_80_languages_fits_an_article_and_is_complete(tmp_path):
    team_names = [f"{TYPICAL_NAMES[index % 4]} {index}" for index in range(26)]
    language_names = ["Old Church Slavonic PROIEL", "grc_perseus", "Norwegian-NynorskLIA", "cs"]
    languages = [f"{language_names[index % 4]} {index}" for index in range(80)]
    leaderboards = [build_leaderboard("segmentation", team_names, language) for language in languages]
    table = latex.format_matrix_latex(build_matrix(TrackResults(leaderboards)))
    assert table.count("100.00") == 26 * 81
    assert_latex_fits(tmp_path, [table])
