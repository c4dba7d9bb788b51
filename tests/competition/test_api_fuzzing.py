"""Invalid values in every parameter of the API and every field of the forms, and markup in every name."""

import csv
import io
import json
import re
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

import pytest
from allauth.account.models import EmailAddress
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import resolve

from competition.services import accounts, administration, submissions, teams
from tests.helpers import factories
from tests.helpers.factories import GOLD, PERFECT, TOML
from tests.helpers.mutators import SCALE, generate_seeded_randoms
from tests.helpers.pages import crawl_site
from tests.support import ROOT

API = "/api/v1"
INVALID_VALUES = [
    "",
    " ",
    "\0",
    "a\0.md",
    "\r\nX: 1",
    "-1",
    "9" * 19,
    "9" * 5000,
    "٣",
    "²",
    "1e999",
    "%_\\'\"<",
    "../..",
    "ﷺ" * 99,
]
INVALID_VALUES += ["x" * 20_000, "0001-01-01T00:00+23:00", "9999-12-31T23:59-23:00", "a:\0", "\u202e", "//[", "İ" * 100]
QUERY_PARAMETERS = [
    "page",
    "q",
    "subset",
    "phase",
    "release",
    "condition",
    "sort",
    "version",
    "with",
    "path",
    "next",
    "track",
]
TRANSCRIPTS = '\n[[tracks]]\nslug = "speech"\ntask = "transcription"\n[tracks.languages.eng]\ngold = "references.txt"\n'
TRANSCRIPTS += 'subsets = { sample = "first.txt", public = "second.txt", final = "third.txt" }\n'
TRANSCRIPT_FILES = {"references": "u1 a b\nu2 c\nu3 d\n", "first": "u1", "second": "u2", "third": "u3"}


@pytest.fixture
def competition(db, tmp_path):
    return factories.load_competition(
        tmp_path, f'conditions.data = ["open"]\npublish_gold = true\n{TOML}{TRANSCRIPTS}', GOLD, **TRANSCRIPT_FILES
    )


@pytest.fixture
def owner(competition, alpha, member):
    """A client that sees all_responses page: a team's member who also owns the site."""
    user = alpha.memberships.get().user
    accounts.make_owner(user)
    competition.organizers.add(user)
    member.raise_request_exception = False
    return member


@pytest.fixture
def api_client(alpha):
    return Client(raise_request_exception=False, headers={"Authorization": f"Bearer {teams.issue_token(alpha)}"})


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def list_operations(schema):
    return [(method, path, item) for path, methods in schema["paths"].items() for method, item in methods.items()]


def test_the_schema_declares_the_errors_that_the_manual_lists(client, db):
    section = (ROOT / "docs/api.md").read_text().partition("## Errors")[2]
    listed = set(re.findall(r"\b[45]\d\d\b", section))
    all_responses = [item["responses"] for *_, item in list_operations(client.get(f"{API}/openapi.json").json())]
    assert {status for responses in all_responses for status in responses if status >= "400"} == listed


def test_invalid_parameters_get_a_response_that_the_schema_declares(alpha, api_client):
    schema = api_client.get(f"{API}/openapi.json").json()
    failures = []
    defaults = {
        "slug": "morpho",
        "track": "seg",
        "language": "eng",
        "name": "input",
        "id": factories.submit_and_score(alpha).pk,
    }

    def send_request(method, path, operation, name, value):
        parameters = defaults | {name: value}
        locations = {item["name"]: item["in"] for item in operation["parameters"]}
        path = path.format_map(
            {key: urlencode({"": value})[1:] for key, value in parameters.items() if locations.get(key) == "path"}
        )
        path += f"?{urlencode({name: value})}" if locations.get(name) == "query" else ""
        if method == "patch":
            return api_client.patch(path, json.dumps({name: value}), "application/json")
        if "requestBody" in operation:
            return api_client.post(path, {"file": SimpleUploadedFile("a", PERFECT)} | parameters)
        return api_client.generic(method.upper(), path)

    for method, path, operation in list_operations(schema):
        cases = [(item["name"], value) for item in operation["parameters"] for value in INVALID_VALUES]
        for body in operation.get("requestBody", {"content": {}})["content"].values():
            body_schema = schema["components"]["schemas"].get(
                body["schema"].get("$ref", "").split("/")[-1], body["schema"]
            )
            values = (
                [*INVALID_VALUES, "\ud800", None, 1e999, [], {"data": "\ud800"}, {"\0": ""}]
                if method == "patch"
                else INVALID_VALUES
            )
            cases += [(name, value) for name in body_schema["properties"] for value in values]
        for name, value in cases:
            with rolled_back():
                response = send_request(method, path, operation, name, value)
            if response.status_code >= 500 or str(response.status_code) not in operation["responses"]:
                failures.append((method, path, name, ascii(value)[:30], response.status_code))
            elif response.status_code >= 400:
                assert response.json()["detail"]
    assert failures == []


def test_malformed_requests_are_4xx(alpha, api_client):
    submission_url = f"{API}/submissions/{factories.submit_and_score(alpha).pk}"
    upload_url = f"{API}/competitions/morpho/submissions"
    part = b'--b\r\nContent-Disposition: form-data; name="file"; %s\r\n\r\nx\r\n--b--\r\n'
    requests = [
        ("PATCH", submission_url, body, "application/json")
        for body in (b"[" * 10**5, b"\xff", b"9" * 5000, b" " * 3**14)
    ]
    requests += [
        ("POST", upload_url, part % b'filename="a"', f"multipart/form-data{rest}") for rest in ("", "; boundary=é")
    ]
    requests += [
        ("POST", upload_url, part % name, "multipart/form-data; boundary=b")
        for name in (b"filename*=hex''%41", b"filename*=utf-7''+2AA-", b'filename=".."', b'filename="\0\xff"')
    ]
    requests += [("POST", upload_url, b"a=1&" * 2000, "application/x-www-form-urlencoded")]
    for request in requests:
        response = api_client.generic(*request)
        assert 400 <= response.status_code < 500 and response.json()["detail"], ascii(request)[:200]


@pytest.mark.parametrize("charset", ["utf-7", "hex", "idna", "utf-16", "undefined"])
def test_a_request_is_utf_8_whatever_it_claims(owner, charset):
    for path in (
        "/competitions/morpho/boards/seg/eng/?sort=",
        "/accounts/all/?q=",
        "/competitions/morpho/submit/?system=",
    ):
        assert owner.get(f"{path}%2B2AA-", CONTENT_TYPE=f"text/plain; charset={charset}").status_code == 200


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer ", "Basic YTpi", "Bearer a b", "Bearer \xff", "Bearer " + "x" * 9999]
)
def test_a_bad_token_is_401(competition, client, header):
    for path in ("team", "data/seg/eng/input"):
        assert client.get(f"{API}/competitions/morpho/{path}", headers={"Authorization": header}).status_code == 401


@pytest.mark.parametrize("page", ["login", "signup"])
def test_a_next_page_that_is_no_url_is_ignored(db, client, page):
    assert client.get(f"/accounts/{page}/?next=//[").status_code == 200


@pytest.mark.parametrize("role", ["owner", "user without team", "anonymous"])
def test_invalid_values_in_forms_and_queries_are_never_a_server_error(competition, alpha, beta, owner, role):
    factories.submit_and_score(alpha)
    factories.submit_and_score(alpha, factories.GOOD_IN_FINAL)
    administration.post_announcement(competition, "Welcome.", "test")
    users = {"owner": alpha.memberships.get().user, "user without team": accounts.create_account("new", "x")}
    user = users.get(role)
    browser = Client(raise_request_exception=False)
    if user:
        browser.force_login(user)
    session_cookies = {name: cookie.value for name, cookie in browser.cookies.items()}
    failures = []
    tested_fields = set()

    def send_request(method, url, values):
        with rolled_back():
            if user and method == "post":  # Some forms end the session.
                browser.force_login(user)
            files = {name: SimpleUploadedFile("a", PERFECT) for name, value in values.items() if value is None}
            response = getattr(browser, method)(url, values | files)
            if response.status_code >= 500:
                failures.append((url, ascii(values)[:200], repr(response.exc_info[1])[:100]))
        browser.cookies.clear()
        browser.cookies.load(session_cookies)

    def sample_values(*seed):
        """Return a sample of the invalid values, whose size grows with `SCALE`."""
        return [
            "\0",
            *next(generate_seeded_randoms(1, *seed)).sample(INVALID_VALUES, min(len(INVALID_VALUES), int(SCALE))),
        ]

    def fuzz_form(form):
        fields = dict(form.fields)
        fields.pop("csrfmiddlewaretoken", None)
        for name, value in fields.items():
            if value == "" and name != "closes":
                fields[name] = "long enough"
        for button in form.buttons or [{}]:
            for name in fields:
                key = (resolve(urlsplit(form.url).path).route, str(button), fields.get("action"), name)
                if key not in tested_fields:
                    tested_fields.add(key)
                    for value in sample_values(*key):
                        send_request(form.method, form.url, fields | button | {name: value})

    pages = crawl_site(browser, "/accounts/password/reset/", "/competitions/morpho/team/")
    for page in pages:
        if role == "user without team" and "/team/" not in page.url:
            continue
        path = page.url.partition("?")[0]
        for value in sample_values(page.url):
            send_request("get", path, dict.fromkeys(["page", "q", "sort", "next", "path"], value))
        if role == "owner" and re.search("(seg|eng|submit|compare|ons/[0-9]+)/$", page.url):
            for name in QUERY_PARAMETERS:
                for value in sample_values(name):
                    send_request("get", path, {name: value})
        for form in page.forms:
            fuzz_form(form)
    assert failures == []
    assert len(pages) >= 8
    assert tested_fields


MARKUP = "=<x-evil onload=1>\"'&\\input{x}$^_%"


def test_names_and_uploaded_words_stay_text(competition, alpha, owner, client, settings, mailoutbox):
    settings.SENDS_MAIL = True
    user = alpha.memberships.get().user
    type(user).objects.filter(pk=user.pk).update(email="member@example.org")
    EmailAddress.objects.create(user=user, email="member@example.org", verified=True, primary=True)
    type(alpha).objects.filter(pk=alpha.pk).update(name=MARKUP)
    words = MARKUP.replace(" ", "/")
    name = f"{MARKUP}\r\nBcc: x@example.org"
    created = [
        submissions.create_submissions(
            factories.refetch(alpha), submissions.Upload(name, text.encode(), "speech", "eng", name, name)
        )[0]
        for text in (f"u1 {words}\n{words} a\n", "u1 a b\n", f"{words} a\n")
    ]
    factories.run_jobs()
    start = [item.get_absolute_url() for item in created]
    start += [f"{start[0]}compare/?with={created[1].pk}", f"{start[0]}?{urlencode({'q': MARKUP})}"]
    for is_revealed in (False, True):
        if is_revealed:
            factories.reveal_competition(competition)
        crawl_site(owner, *start)  # Queues the error analyses.
        factories.run_jobs()
        factories.run_background_jobs()
        pages = crawl_site(
            owner, *start, "/competitions/morpho/boards/speech/eng/", "/competitions/morpho/boards/speech/"
        )
        for page in pages:
            assert not [tag for tag, attributes in page.tags if "evil" in tag or "onload" in attributes], page.url
        assert sum("&lt;x-evil" in page.text for page in pages) >= 8
        assert any("&lt;x-evil/onload" in page.text for page in pages)

    leaderboard_url = f"{API}/competitions/morpho/leaderboards/speech"
    for url in (leaderboard_url, f"{leaderboard_url}/eng"):
        [row] = csv.DictReader(io.StringIO(client.get(f"{url}?format=csv").text))
        assert row["team"] == f"'{MARKUP}" and not any(cell.startswith("=") for cell in row.values())
        # A long name is wrapped over several lines of its cell.
        table = client.get(f"{url}?format=tex").text
        unwrapped_table = table.replace(r"\\", "")
        assert r"\textbackslash{}input\{x\}\$" in unwrapped_table
        assert r"\input" not in table
    plot = ElementTree.fromstring(client.get(f"{leaderboard_url}/eng?format=svg").content)
    assert not [item for item in plot.iter() if "evil" in item.tag or "onload" in item.attrib]
    disposition = owner.get(f"{start[0]}file")["Content-Disposition"]
    assert re.fullmatch(r'attachment; filename(\*=[^\s";]+|="([^"\\\r\n]|\\.)*")', disposition)
    assert mailoutbox and all(item.message()["Bcc"] is None and "x-evil" in item.subject for item in mailoutbox[:3])
