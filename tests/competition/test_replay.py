"""SIGMORPHON 2022's word-level task, run again from its real entries through pages and the API alone."""

import csv
import gzip
import io
import json
import re
from collections import defaultdict

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from competition.archive.verification.checks import verify_archive
from competition.models import StatisticsJob
from competition.services import accounts
from tests.competition.conftest import create_signed_in_client, create_user
from tests.helpers import factories
from tests.helpers.archives import parse_latex_rows
from tests.helpers.forms import read_form
from tests.helpers.packing import build_zip
from tests.support import get_shared_directory

SITE = "/competitions/sigmorphon/"
API = "/api/v1/competitions/sigmorphon/"
LANGUAGES = ("ces", "eng", "fra", "mon")
RESAMPLED = ("ces", "mon")
BASELINES = ("BERT", "Morfessor", "ULM")
CONTRASTIVE = "DeepSPIN-2"
COLUMNS = ("f_measure", "precision", "recall")


def read_data_file(name):
    path = get_shared_directory("morphemes") / name
    return path.read_bytes() if path.exists() else gzip.decompress(path.with_name(f"{path.name}.gz").read_bytes())


def get_team_name(system):
    return re.sub(r"(-\d|_B)$", "", system).replace("_", " ")


def build_bundle():
    """Czech gold starts with an error: its first 1,500 lines are one system's output."""
    toml = f'slug = "sigmorphon"\ntitle = "SIGMORPHON 2022"\n{factories.PHASE}blind = true\n'
    toml += '[[tracks]]\nslug = "word"\ntask = "morphemes"\n'
    files = {
        f"{code}/{name}.tsv": read_data_file(f"{code}/{name}.tsv") for code in LANGUAGES for name in ("gold", "input")
    }
    for code in LANGUAGES:
        toml += f'[tracks.languages.{code}]\ngold = "{code}/gold.tsv"\ninput = "{code}/input.tsv"\nsplit.final = 1\n'
        # NUM DI sent the Czech development words. By default that is rejected, but the published table has its score.
        toml += "options.max_differing = 1\n" * (code == "ces")
    faulty, right = (read_data_file(f"ces/{name}.tsv").splitlines(keepends=True) for name in ("systems/CLUZH", "gold"))
    files |= {"ces/gold.tsv": b"".join(faulty[:1500] + right[1500:]), "competition.toml": toml}
    return build_zip({f"sigmorphon/{path}": data for path, data in files.items()})


def post_form(browser, url, **fields):
    response = browser.post(url, fields, follow=True)
    assert response.status_code == 200 and not re.search(r"notice error|errorlist", response.text), response.text
    return response


def press_button(browser, url, action, **fields):
    target_url, form_data = read_form(browser, url, action, **fields)
    return post_form(browser, target_url, **form_data)


def sign_up(team):
    """Returns a client with the new team's token."""
    browser = Client()
    password = "a long enough password"
    post_form(browser, "/accounts/signup/", username=team.replace(" ", ""), password1=password, password2=password)
    post_form(browser, f"{SITE}team/", name=team)
    token = re.search(r"gb_[\w-]{30,}", post_form(browser, f"{SITE}team/", action="new-token").text)[0]
    return Client(headers={"Authorization": f"Bearer {token}"})


def submit_system(api, system, entries):
    files = {
        f"{system}/{entry['language']}.word.test.predictions": read_data_file(entry["submission"]) for entry in entries
    }
    upload = SimpleUploadedFile("run.zip", build_zip(files | {"__MACOSX/._ces.txt": b"\0"}))
    submissions = api.post(f"{API}submissions", {"track": "word", "system": system, "file": upload}).json()[
        "submissions"
    ]
    factories.run_jobs()
    assert len(submissions) == len(entries)
    for submission in submissions:
        role = "contrastive" if system == CONTRASTIVE else "primary"
        updated = api.patch(f"/api/v1/submissions/{submission['id']}", {"role": role}, "application/json").json()
        assert (updated["status"], updated["entry"], updated["scores"]) == ("scored", role, {})


def run_background_jobs():
    """Resampling the two large languages would take longer than all the rest."""
    StatisticsJob.objects.exclude(test_set__language__in=RESAMPLED).delete()
    factories.run_background_jobs()


def find_numbers(text):
    return re.findall(r"\d+\.\d\d\b", text)


def format_percent(value):
    return f"{100 * value:.2f}"


def read_all_formats(client, path):
    """JSON's rows, CSV's, and the figures in each row of the page and of LaTeX."""
    table, latex = (client.get(f"{API}leaderboards/{path}?format={format}").text for format in ("csv", "tex"))
    page = client.get(f"{SITE}boards/{path}/").text.split("<tbody>")[1].split("</tbody>")[0]
    return zip(
        client.get(f"{API}leaderboards/{path}").json()["rows"],
        csv.DictReader(io.StringIO(table)),
        page.split("</tr>")[:-1],
        [" & ".join(cells) for cells in parse_latex_rows(latex.partition("\\midrule")[2])],
        strict=True,
    )


def check_leaderboard(client, code, published):
    published = sorted(published, key=lambda entry: -float(entry["published_table_f_measure"]))
    ranked = [entry["system"] for entry in published if entry["system"] not in (*BASELINES, CONTRASTIVE)]
    for entry, (row, line, page, latex) in zip(published, read_all_formats(client, f"word/{code}"), strict=True):
        system = entry["system"]
        official = entry["official_script"]["all"]
        rank = ranked.index(system) + 1 if system in ranked else None
        assert (row["rank"], row["team"], row["system"]) == (rank, get_team_name(system), system)
        assert (line["rank"], line["system"]) == (str(rank or ""), system)
        assert latex.startswith(f"{rank or '--'} & {get_team_name(system)} & ")
        assert re.search(r'"number">([^<]+)', page)[1] == str(rank or "–") and f"<bdi>{system}</bdi>" in page

        metrics = row["metrics"]
        assert {name: float(line[name]) for name in metrics | row["counts"]} == metrics | row["counts"]
        interval = row["interval"] if code in RESAMPLED else []
        assert [float(line[end]) for end in ("interval_low", "interval_high") if line[end]] == interval
        assert [int(line[end]) for end in ("rank_best", "rank_worst") if line[end]] == row.get("rank_range", [])
        expected = [*(format_percent(metrics[name]) for name in COLUMNS), f"{metrics['distance']:.2f}"]
        assert (
            expected[:3] == [official[name] for name in COLUMNS] and expected[0] == entry["published_table_f_measure"]
        )
        assert f"{metrics['distance']:.2f}" == official["distance"]
        assert find_numbers(page) == find_numbers(latex) == [expected[0], *map(format_percent, interval), *expected[1:]]


def check_matrix(client, published):
    primary = {
        (get_team_name(entry["system"]), entry["language"]): entry
        for entry in published
        if entry["system"] != CONTRASTIVE
    }
    with_a_mean = []
    for row, line, page, latex in read_all_formats(client, "word"):
        team_entries = [primary[row["team"], code] for code in LANGUAGES if (row["team"], code) in primary]
        scores = {code: entry["metrics"]["f_measure"] for code, entry in row["languages"].items()}
        mean = {} if row["mean"] is None else {"mean": row["mean"]}
        assert {name: float(line[name]) for name in (*LANGUAGES, "mean") if line[name]} == scores | mean
        expected = [
            *(entry["published_table_f_measure"] for entry in team_entries),
            *map(format_percent, mean.values()),
        ]
        assert find_numbers(page) == find_numbers(latex) == expected
        if mean:
            with_a_mean.append(row["team"])
            scored = [entry["published_scores"]["all"]["f_measure"] for entry in team_entries]
            assert 100 * row["mean"] == pytest.approx(sum(scored) / 4)
    assert with_a_mean == ["DeepSPIN", "JB132"]


def check_view_by_system(client, published):
    expected_scores = defaultdict(dict)
    for entry in published:
        expected_scores[entry["system"]][entry["language"]] = entry["published_table_f_measure"]
    scores = {}
    for row in client.get(f"{API}leaderboards/word?by=system").json()["rows"]:
        [system] = row["systems"]
        assert row["team"] == get_team_name(system)
        assert (row["mean"] is not None) == (len(row["languages"]) == len(LANGUAGES))
        scores[system] = {
            code: format_percent(entry["metrics"]["f_measure"]) for code, entry in row["languages"].items()
        }
    assert scores == expected_scores
    page = client.get(f"{SITE}boards/word/?by=system").text
    assert page.count('<th scope="row"') == len(expected_scores)


def test_the_real_entries_arrive_at_the_published_order(db, client, tmp_path):
    published = json.loads(read_data_file("expected.json"))
    by_system = defaultdict(list)
    for entry in published:
        by_system[entry["system"]].append(entry)
    accounts.make_owner(owner := create_user("owner"))  # The install's one step in a shell.
    organizer = create_signed_in_client(owner)
    post_form(organizer, "/new/", file=SimpleUploadedFile("sigmorphon.zip", build_bundle()))
    press_button(organizer, f"{SITE}organize/", "publish")

    teams = {team: sign_up(team) for team in dict.fromkeys(map(get_team_name, by_system))}
    for system, entries in by_system.items():
        submit_system(teams[get_team_name(system)], system, entries)
    for name in BASELINES:
        url = re.search(r'href="([^"]+/teams/\d+/)"', organizer.get(f"{SITE}organize/teams/?q={name}").text)[1]
        press_button(organizer, url, "baseline")
    assert client.get(f"{API}leaderboards/word/ces?subset=final").status_code == 403

    press_button(organizer, f"{SITE}organize/", "reveal", confirmed="on")
    first = client.get(f"{API}leaderboards/word/ces").json()["rows"]
    assert first[0]["team"] == "CLUZH"
    gold = SimpleUploadedFile("gold.tsv", read_data_file("ces/gold.tsv"))
    post_form(
        organizer, f"{SITE}organize/correction/", path="ces/gold.tsv", file=gold, reason="Czech gold was mixed up."
    )
    run_background_jobs()
    assert "93.85" in organizer.get(f"{SITE}organize/correction/").text
    press_button(organizer, f"{SITE}organize/correction/", "apply")
    run_background_jobs()

    archived = client.get(f"{API}leaderboards/word/ces?release=1").json()["rows"]
    assert [row["metrics"] for row in archived] == [row["metrics"] for row in first]
    for code in LANGUAGES:
        check_leaderboard(client, code, [entry for entry in published if entry["language"] == code])
    check_matrix(client, published)
    check_view_by_system(client, published)

    archive = organizer.post(f"{SITE}organize/archive/", {"gold": "on"})
    (tmp_path / "archive.zip").write_bytes(b"".join(archive.streaming_content))
    findings = verify_archive(tmp_path / "archive.zip")
    assert (findings.mismatches, findings.unchecked) == ([], [])
    assert findings.checked[-1].endswith("of 52 rows, 36 intervals and 20 rank ranges")
