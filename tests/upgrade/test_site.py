"""The current code serves an earlier release's data directory and backup with the same results."""

import hashlib
import html
import re
from functools import partial

from tests.upgrade.comparison import assert_matches, parse_body
from tests.upgrade.site_process import retry_until_passing


def assert_same_response(site, record):
    body = site.get(record["path"], record["token"]).text.replace(site.url, "")
    assert_matches(parse_body(record["path"], body), parse_body(record["path"], record["body"]), record)


def assert_page_shows(client, path, fragments):
    response = client.get(path)
    assert response.status_code == 200, f"{path}: {response.status_code}"
    for fragment in fragments:
        assert fragment in html.unescape(response.text), f"{path} lacks {fragment!r}."


def submit_form(client, path, marker, fields):
    """Post `fields` with the hidden inputs of the form at `path` whose HTML contains `marker`."""
    forms = re.findall(r"<form\b.*?</form>", client.get(path).text, re.DOTALL)
    matching_forms = [form for form in forms if marker in form]
    assert matching_forms, f"{path} has no form with {marker}."
    hidden_fields = {}
    for tag in re.findall(r"<input\b[^>]*>", matching_forms[0]):
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        if attributes.get("type") == "hidden":
            hidden_fields[attributes["name"]] = html.unescape(attributes.get("value", ""))
    response = client.post(path, data=hidden_fields | fields)
    assert response.is_redirect, response.text


def test_tokens_get_the_same_submissions_and_leaderboards(site, expected):
    for record in expected["api"]:
        retry_until_passing(partial(assert_same_response, site, record))


def test_downloads_are_unchanged(site, expected):
    for record in expected["downloads"]:
        content = site.get(record["path"], record["token"]).content
        assert hashlib.sha256(content).hexdigest() == record["sha256"], record["path"]


def test_sessions_stay_signed_in(site, expected):
    assert site.client.get("/accounts/").is_redirect
    for username, session_key in expected["sessions"].items():
        with site.create_client(session_key) as client:
            assert_page_shows(client, "/accounts/", [username])


def test_password_stays_valid(site, expected):
    with site.create_client() as client:
        submit_form(client, "/accounts/login/", 'name="password"', expected["login"])
        assert_page_shows(client, "/accounts/", [expected["login"]["login"]])


def test_error_views_and_comparisons_render(site, expected):
    with site.create_client(expected["sessions"]["alice"]) as client:
        for page in expected["error_views"]:
            retry_until_passing(partial(assert_page_shows, client, **page))


def test_organizer_pages_render_only_for_the_organizer(site, expected):
    with site.create_client(expected["sessions"]["organizer"]) as client:
        for page in expected["pages"]:
            assert_page_shows(client, **page)
    with site.create_client(expected["sessions"]["alice"]) as client:
        assert client.get("/competitions/running/organize/").status_code in (403, 404)


def test_queued_emails_are_sent(site, expected):
    def assert_emails_received():
        received = [{"to": message["To"], "subject": message["Subject"]} for message in site.emails]
        for message in expected["emails"]:
            assert message in received

    retry_until_passing(assert_emails_received)


def test_competition_continues_from_a_pending_correction_to_the_same_release(site, expected):
    continuation = expected["continuation"]
    api_path = "/api/v1/competitions/pending"
    with site.create_client(expected["sessions"]["organizer"]) as client:
        path = "/competitions/pending/organize/correction/"
        retry_until_passing(partial(assert_page_shows, client, path, [continuation["reason"], "Alpha"]))
        submit_form(client, path, 'value="apply"', {"action": "apply"})
    retry_until_passing(partial(assert_page_shows, site.client, api_path, [continuation["reason"]]))
    response = site.client.post(
        f"{api_path}/submissions",
        headers={"Authorization": f"Bearer {continuation['token']}"},
        data={"track": "segmentation", "language": "eng"},
        files={"file": ("run.txt", continuation["upload"].encode())},
    )
    assert response.status_code == 202, response.text
    site.wait_until_scored(response.json()["submissions"][0]["id"], continuation["token"])
    site.run_goldboard("reveal", "pending")
    for record in continuation["leaderboards"]:
        retry_until_passing(partial(assert_same_response, site, record))


def test_new_archive_of_old_results_verifies(site):
    site.run_goldboard("archive", "finished", "results.zip", "--with-gold")
    site.run_goldboard("verify", "results.zip")
