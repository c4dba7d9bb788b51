"""A team's affiliation, and the links from an entry to its paper and code."""

import csv
import html
import io
import json

import pytest

from competition.models import Snapshot, StatisticsJob, Submission
from competition.ranking import METADATA_FIELDS
from competition.services import entry_links, teams
from tests.competition.conftest import create_signed_in_client, create_user
from tests.competition.test_api import create_api_client
from tests.competition.test_upload_roles import upload_archive
from tests.helpers import factories
from tests.helpers.archives import edit_json, export_archive, get_mismatch_text, verify_files
from tests.helpers.factories import TOML, load_competition, refetch, submit_and_score
from tests.helpers.forms import submit_form
from tests.helpers.organizing import CONSOLE, HOME

API = "/api/v1/competitions/morpho"
LEADERBOARD_API = f"{API}/leaderboards/seg"
AFFILIATION = "=<b>R&D</b> \\input{x}"
PAPER_URL = 'https://example.org/a_b?c=1&d="><i>%20'
CODE_URL = "http://example.org/code"
LINKS = {"paper_url": PAPER_URL, "code_url": CODE_URL}
OVERALL_TOML = f"{TOML}[tracks.overall]\n"


def patch_json(client, url, **data):
    return client.patch(url, data, content_type="application/json")


def get_csv_row(client, url):
    [row] = csv.DictReader(io.StringIO(client.get(url, {"format": "csv"}).text))
    return row


def list_paper_urls():
    return list(Submission.objects.values_list("paper_url", flat=True))


@pytest.mark.parametrize("is_revealed", [False, True])
def test_changes_appear_on_cached_pages_and_in_exports(competition, alpha, client, tmp_path, is_revealed):
    load_competition(tmp_path, OVERALL_TOML)
    submission = submit_and_score(alpha)
    if is_revealed:
        factories.reveal_competition(competition)
    page_urls = [f"{HOME}boards/seg/eng/", f"{HOME}boards/seg/"]
    export_urls = [f"{LEADERBOARD_API}/eng", LEADERBOARD_API]
    api_client = create_api_client(alpha)

    def fetch_all():
        return [client.get(url).text for url in page_urls + export_urls]

    assert not any("example.org" in text for text in fetch_all())
    assert patch_json(api_client, f"/api/v1/submissions/{submission.pk}", **LINKS).json().items() >= LINKS.items()
    assert all(CODE_URL in text and "R&amp;D" not in text for text in fetch_all())
    assert patch_json(api_client, f"{API}/team", affiliation=AFFILIATION).json()["affiliation"] == AFFILIATION

    for url in page_urls:
        page = client.get(url).text
        assert f'<a href="{html.escape(PAPER_URL)}" rel="nofollow ugc">Paper</a>' in page
        assert f"<bdi>{html.escape(AFFILIATION)}</bdi>" in page
    [row], [matrix_row] = (client.get(url).json()["rows"] for url in export_urls)
    assert [row[name] for name in METADATA_FIELDS] == [AFFILIATION, PAPER_URL, CODE_URL]
    expected_metadata = {"affiliation": AFFILIATION, "paper_urls": [PAPER_URL], "code_urls": [CODE_URL]}
    assert {name: matrix_row[name] for name in expected_metadata} == expected_metadata
    for url in export_urls:
        assert list(get_csv_row(client, url).values())[-3:] == [f"'{AFFILIATION}", PAPER_URL, CODE_URL]
        lines = client.get(url, {"format": "tex"}).text.splitlines()
        metadata_lines = [line for line in lines if "example.org" in line or r"R\&D" in line]
        assert [line.split()[:2] for line in metadata_lines] == [["%", "Affiliation"], ["%", "Paper"], ["%", "Code"]]


def test_changes_after_the_reveal_keep_snapshots_scores_and_statistics(competition, alpha, member, client):
    teams.set_affiliation(alpha, "Before")
    submission = submit_and_score(alpha)
    factories.reveal_competition(competition)
    factories.run_background_jobs()
    snapshots = list(Snapshot.objects.values())
    expected = client.get(f"{LEADERBOARD_API}/eng").json()
    expected["rows"][0] |= LINKS | {"affiliation": "After"}

    submit_form(member, submission.get_absolute_url(), "set-links", scope="submission", **LINKS)
    submit_form(member, f"{HOME}team/", "set-affiliation", affiliation="After")
    assert client.get(f"{LEADERBOARD_API}/eng").json() == expected
    assert list(Snapshot.objects.values()) == snapshots
    assert "affiliation" not in json.dumps([snapshot["rows"] for snapshot in snapshots])
    assert not StatisticsJob.objects.waiting().exists()


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        "javascript://example.org/%0Aalert(1)",
        "data:text/html,x",
        "ftp://example.org/paper",
        "//example.org",
        "example.org/paper",
        "https://",
        "https://[",
        "https://example.org/a b",
        "https://example.org/a\nb",
        "https://example.org/\0",
        "https://example.org/\u202efdp",
        "https://example.org/\ud800",
        "https://user:secret@example.org/",
        "https://example.org/" + "a" * 500,
    ],
    ids=ascii,
)
def test_an_invalid_url_is_rejected_and_changes_nothing(alpha, url):
    submission = factories.submit_file(alpha)
    api_url = f"/api/v1/submissions/{submission.pk}"
    response = patch_json(create_api_client(alpha), api_url, system="new", paper_url=CODE_URL, code_url=url)
    assert (response.status_code, "code URL" in response.json()["detail"]) == (400, True)
    assert list(Submission.objects.values_list("system", "paper_url", "code_url")) == [("run.txt", "", "")]


def test_a_rejected_form_keeps_its_text(alpha, member):
    url = submit_and_score(alpha).get_absolute_url()
    response = submit_form(member, url, "set-links", scope="submission", paper_url="ftp://a.org", code_url=CODE_URL)
    assert response.status_code == 400
    assert all(text in response.text for text in ("must be a valid URL", 'value="ftp://a.org"', f'value="{CODE_URL}"'))
    assert f'hx-get="{url}"' in response.text
    assert "http-equiv" not in response.text

    response = submit_form(member, f"{HOME}team/", "set-affiliation", affiliation="a" * 201)
    assert "at most 200 characters" in response.text
    assert f'value="{"a" * 201}"' in response.text
    assert patch_json(create_api_client(alpha), f"{API}/team", affiliation="a" * 201).status_code == 400


def test_omitted_links_stay_and_only_links_change_after_the_reveal(competition, alpha):
    url = f"/api/v1/submissions/{submit_and_score(alpha).pk}"
    api_client = create_api_client(alpha)
    patch_json(api_client, url, paper_url=f" {PAPER_URL}\n", code_url=CODE_URL)
    factories.reveal_competition(competition)
    assert patch_json(api_client, url, system="new", paper_url="").status_code == 403
    submission = patch_json(api_client, url, code_url=None).json()
    assert (submission["paper_url"], submission["code_url"]) == (PAPER_URL, "")


@pytest.mark.parametrize(("scope", "expected_count"), [("submission", 1), ("upload", 2), ("team", 3)])
def test_links_apply_to_the_chosen_scope(alpha, beta, member, scope, expected_count):
    english, _ = upload_archive(alpha)
    submit_and_score(alpha)
    submit_and_score(beta)
    response = submit_form(member, english.get_absolute_url(), "set-links", follow=True, scope=scope, **LINKS)
    assert f"The links are saved for {expected_count} submission" in response.text
    assert list_paper_urls() == [PAPER_URL] * expected_count + [""] * (4 - expected_count)


def test_the_api_sets_the_links_of_an_upload_and_keeps_its_role(alpha):
    english, _ = upload_archive(alpha, role="primary")
    factories.run_jobs()
    response = patch_json(create_api_client(alpha), f"/api/v1/uploads/{english.pk}", code_url=CODE_URL)
    assert [(row["role"], row["code_url"]) for row in response.json()["submissions"]] == [("primary", CODE_URL)] * 2


def test_only_the_team_changes_its_links(competition, alpha, beta, outsider, organizer, client, tmp_path):
    load_competition(tmp_path, f"publish_submissions = true\n{TOML}")
    submission = submit_and_score(alpha)
    factories.reveal_competition(competition)
    url = submission.get_absolute_url()
    form_data = LINKS | {"action": "set-links", "scope": "submission"}
    assert "set-links" not in outsider.get(url).text
    assert [user.post(f"{url}change/", form_data).status_code for user in (outsider, organizer, client)] == [
        404,
        404,
        302,
    ]
    for api_url in (f"/api/v1/submissions/{submission.pk}", f"/api/v1/uploads/{submission.pk}"):
        assert [patch_json(user, api_url, **LINKS).status_code for user in (create_api_client(beta), client)] == [
            404,
            401,
        ]
    assert list_paper_urls() == [""]


def test_only_the_team_changes_its_affiliation(alpha, organizer, client, tmp_path):
    other_competition = load_competition(tmp_path, TOML.replace('"morpho"', '"other"'))
    other_client = create_api_client(teams.create_team(other_competition, "Alpha"))
    form_data = {"action": "set-affiliation", "affiliation": "Wrong"}
    assert [user.post(f"{HOME}team/", form_data).status_code for user in (organizer, client)] == [404, 302]
    assert [patch_json(user, f"{API}/team", **form_data).status_code for user in (other_client, client)] == [403, 401]
    assert refetch(alpha).affiliation == ""


def test_a_blind_entry_shows_no_affiliation_or_links_until_the_reveal(competition, alpha, client, tmp_path):
    load_competition(tmp_path, TOML.replace("= 3", "= 3\nblind = true"))
    teams.set_affiliation(alpha, "Helsinki")
    entry_links.update_links(submit_and_score(alpha), LINKS)
    urls = [f"{HOME}boards/seg/eng/", f"{HOME}boards/seg/", f"{LEADERBOARD_API}/eng", LEADERBOARD_API]

    def count_occurrences():
        return sum(text in client.get(url).text for url in urls for text in ("Helsinki", CODE_URL))

    assert count_occurrences() == 0
    factories.reveal_competition(competition)
    assert count_occurrences() == 8


def test_organizers_see_and_correct_affiliations_and_remove_links(competition, organizer, client):
    founder = create_signed_in_client(create_user("founder"))
    founder.post(f"{HOME}team/", {"name": "Gamma", "affiliation": " Charles\tUniversity "})
    team = competition.teams.get()
    entry_links.update_links(submit_and_score(team), LINKS)
    assert "Charles University" in organizer.get(f"{CONSOLE}teams/").text
    assert CODE_URL in client.get(f"{LEADERBOARD_API}/eng").text

    submit_form(organizer, f"{CONSOLE}teams/{team.pk}/", "set-affiliation", affiliation="ÚFAL")
    submit_form(organizer, f"{CONSOLE}teams/{team.pk}/", "remove-links")
    [row] = client.get(f"{LEADERBOARD_API}/eng").json()["rows"]
    assert [row[name] for name in METADATA_FIELDS] == ["ÚFAL", "", ""]
    log = html.unescape(organizer.get(f"{CONSOLE}log/").text)
    assert "from 'Charles University' to 'ÚFAL'" in log
    assert "Removed the paper and code links of the team Gamma." in log


def test_the_archive_holds_and_verifies_them(competition, alpha, tmp_path):
    english, finnish = upload_archive(alpha)
    factories.run_jobs()
    factories.reveal_competition(competition)
    teams.set_affiliation(alpha, AFFILIATION)
    entry_links.update_links(english, LINKS, entry_links.LinkScope.UPLOAD)
    entry_links.update_links(finnish, {"paper_url": "https://example.org/other"})
    files = export_archive(competition)
    stem = "boards/1-seg/release-1/final"
    assert f'<a href="{html.escape(PAPER_URL)}"' in files[f"{stem}-eng.html"].decode()
    assert b">Paper 2</a>" in files[f"{stem}.html"]
    assert verify_files(tmp_path, files).mismatches == []

    edit_json(files, f"{stem}-fin.json", lambda data: data["rows"][0].update(paper_url=""))
    mismatch_text = get_mismatch_text(tmp_path, files)
    assert "final-fin.csv: 'paper_url' of 'Alpha'" in mismatch_text
    assert "final.json: the affiliation and links of 'Alpha'" in mismatch_text
