"""A form or an upload that is sent twice has one effect, and both requests get the same outcome."""

import copy
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from click.testing import CliRunner
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from competition import storage
from competition.cli import submit as submit_command
from competition.models import IdempotencyRecord, Submission, Token
from competition.services import accounts, administration, teams
from tests.competition.test_api import SUBMISSIONS, create_api_client, post_submission
from tests.helpers import factories
from tests.helpers.factories import PERFECT, TOML
from tests.helpers.packing import build_zip
from tests.helpers.pages import Page, crawl_site
from tests.support import ROOT

HOME = "/competitions/morpho/"
TEAM_URL = f"{HOME}team/"
SUBMIT_URL = f"{HOME}submit/"


def create_browser(user=None):
    browser = Client(enforce_csrf_checks=True)
    if user:
        browser.force_login(user)
    return browser


def clone_browser(browser):
    """Return a client with the same cookies, like a browser that has not received the response to its first click."""
    clone = create_browser()
    clone.cookies = copy.deepcopy(browser.cookies)
    return clone


def get_form_data(browser, url, **fields):
    token = Page(url, browser.get(url).text).forms[-1].fields["csrfmiddlewaretoken"]
    return {"csrfmiddlewaretoken": token, **fields}


def post_upload(browser, form_data, content=PERFECT):
    upload = {"track": "seg", "language": "eng", "file": SimpleUploadedFile("run.txt", content)}
    return browser.post(SUBMIT_URL, form_data | upload)


def dump_database():
    return {model.__name__: list(model.objects.order_by("pk").values()) for model in apps.get_models()}


def run_concurrently(monkeypatch, send_request):
    """Call `send_request` twice, the second time while the first request is storing its file."""
    first_is_storing = threading.Event()
    second_is_storing = threading.Event()
    save_bytes = storage.save_bytes

    def save_slowly(data):
        if first_is_storing.is_set():
            second_is_storing.set()
        else:
            first_is_storing.set()
            second_is_storing.wait(0.5)
        return save_bytes(data)

    def send_and_disconnect():
        try:
            return send_request()
        finally:
            connection.close()

    monkeypatch.setattr(storage, "save_bytes", save_slowly)
    with ThreadPoolExecutor(2) as executor:
        first = executor.submit(send_and_disconnect)
        assert first_is_storing.wait(60)
        second = executor.submit(send_and_disconnect)
        return first.result(), second.result()


@pytest.fixture
def browser(alpha):
    return create_browser(alpha.memberships.get().user)


def test_every_post_form_in_the_templates_has_the_token_that_identifies_it():
    version_fields = (ROOT / "templates/organizer/version_fields.html").read_text()
    form_count = 0
    for path in (ROOT / "templates").rglob("*.html"):
        text = re.sub(r'\{% include "organizer/version_fields.html".*?%}', version_fields, path.read_text())
        assert not re.search(r"hx-(post|put|patch|delete)|formmethod", text), path
        for form in re.findall(r"<form\b[^>]*method=.?post.*?</form>", text, re.DOTALL | re.IGNORECASE):
            assert "{% csrf_token %}" in form, path
            form_count += 1
    assert form_count > 25


def test_every_reachable_form_has_one_effect_when_it_is_sent_twice(competition, alpha, beta, browser, tmp_path):
    user = alpha.memberships.get().user
    accounts.make_owner(user)
    competition.organizers.add(user)
    teams.issue_token(alpha)
    submission = factories.submit_and_score(alpha)
    administration.post_announcement(competition, "Welcome.", "test")
    files = {
        "/new/": build_zip(
            {path.name: path.read_bytes() for path in tmp_path.iterdir()}
            | {"competition.toml": TOML.replace('"morpho"', '"other"')}
        )
    }
    field_values = {"closes": "", "path": "", "password": "correct horse"}

    def post_form(client, form, button):
        form_data = dict(button)
        for name, value in form.fields.items():
            if value is None:
                form_data[name] = SimpleUploadedFile("upload", files.get(form.url, PERFECT))
            else:
                form_data[name] = value or field_values.get(name, "some text")
        return client.post(form.url, form_data)

    buttons_by_key = {}
    for page in crawl_site(browser, submission.get_absolute_url()):
        for form in page.forms:
            for button in form.buttons or [{}]:
                if form.method == "post":
                    buttons_by_key[form.url, button.get("action")] = (form, button)

    effective_keys = set()
    initial_state = dump_database()
    for key, (form, button) in buttons_by_key.items():
        with transaction.atomic():
            first_response = post_form(clone_browser(browser), form, button)
            state = dump_database()
            second_response = post_form(clone_browser(browser), form, button)
            # A download is made again, and the audit log truthfully records both.
            if "Content-Disposition" not in first_response:
                assert dump_database() == state, key
                assert second_response.status_code == first_response.status_code, key
                assert second_response.get("Location") == first_response.get("Location"), key
            if state | {"IdempotencyRecord": []} != initial_state:
                effective_keys.add(key)
            transaction.set_rollback(True)
    assert effective_keys >= {
        (SUBMIT_URL, None),
        ("/new/", None),
        (TEAM_URL, "new-token"),
        (f"{HOME}organize/news/", "announce"),
        (f"{HOME}organize/teams/", "add-team"),
        ("/accounts/logout/", None),
    }


def test_a_double_click_spends_one_upload_and_a_new_page_or_file_spends_another(browser):
    form_data = get_form_data(browser, SUBMIT_URL)
    first_url = post_upload(browser, form_data)["Location"]
    assert post_upload(browser, form_data)["Location"] == first_url
    assert Submission.objects.count() == 1
    post_upload(browser, form_data, factories.GOOD_IN_FINAL)
    post_upload(browser, get_form_data(browser, SUBMIT_URL))
    assert Submission.objects.count() == 3
    assert storage.read_bytes(Submission.objects.first().file) == PERFECT


@pytest.mark.django_db(transaction=True)
def test_simultaneous_requests_of_one_form_get_one_outcome(browser, monkeypatch):
    form_data = get_form_data(browser, SUBMIT_URL)
    responses = run_concurrently(monkeypatch, lambda: post_upload(clone_browser(browser), form_data))
    assert [response["Location"] for response in responses] == [Submission.objects.get().get_absolute_url()] * 2


def test_reloading_the_token_page_shows_the_same_token_and_stores_no_secret(browser):
    form_data = get_form_data(browser, TEAM_URL, action="new-token")
    page = browser.post(TEAM_URL, form_data).text
    secret = re.search(r'id="token">(gb_[\w-]+)', page)[1]
    assert browser.post(TEAM_URL, form_data).text == page
    assert Token.objects.count() == 1
    assert secret[8:] not in str(dump_database())
    assert form_data["csrfmiddlewaretoken"] not in str(dump_database())


def test_a_stored_response_is_withheld_from_other_clients_and_after_signing_out(browser, beta):
    form_data = get_form_data(browser, TEAM_URL, action="new-token")
    browser.post(TEAM_URL, form_data)
    outsider = create_browser(beta.memberships.get().user)
    outsider.get(TEAM_URL)
    assert outsider.post(TEAM_URL, form_data).status_code == 403
    browser.post("/accounts/logout/", get_form_data(browser, TEAM_URL))
    assert browser.post(TEAM_URL, form_data)["Location"].startswith("/accounts/login/")


def test_a_double_click_on_sign_up_signs_in_whether_or_not_the_first_response_arrived(db):
    browser = create_browser()
    password = "long enough"
    form_data = get_form_data(browser, "/accounts/signup/", username="new", password1=password, password2=password)
    interrupted_browser = clone_browser(browser)
    for client in (browser, browser, interrupted_browser):
        assert client.post("/accounts/signup/", form_data).status_code == 302
        assert "Sign out" in client.get("/").text


def test_a_form_that_failed_can_be_sent_again(competition, browser):
    form_data = get_form_data(browser, SUBMIT_URL)
    competition.teams.update(approved=False)
    assert post_upload(browser, form_data).status_code == 403
    competition.teams.update(approved=True)
    assert post_upload(browser, form_data).status_code == 302


def test_a_form_whose_request_was_interrupted_is_not_run_again(browser):
    form_data = get_form_data(browser, SUBMIT_URL)
    post_upload(browser, form_data)
    IdempotencyRecord.objects.update(encrypted_response="", created_at=timezone.now() - timedelta(hours=1))
    assert "already sent" in post_upload(browser, form_data).text
    assert Submission.objects.count() == 1


def test_records_are_deleted_after_a_day(browser):
    post_upload(browser, get_form_data(browser, SUBMIT_URL))
    IdempotencyRecord.objects.update(created_at=timezone.now() - timedelta(hours=25))
    post_upload(browser, get_form_data(browser, SUBMIT_URL))
    assert IdempotencyRecord.objects.count() == 1


def post_with_key(client, key):
    form_data = {"track": "seg", "language": "eng", "file": SimpleUploadedFile("run.txt", PERFECT)}
    response = client.post(SUBMISSIONS, form_data, headers={"Idempotency-Key": key})
    assert response.status_code == 202
    return [submission["id"] for submission in response.json()["submissions"]]


def test_a_repeated_idempotency_key_returns_the_teams_first_submissions_even_after_the_end(competition, alpha, beta):
    client = create_api_client(alpha)
    first_ids = post_with_key(client, "key")
    assert post_with_key(client, "key") == first_ids
    assert post_with_key(client, "other key") != first_ids
    assert post_with_key(create_api_client(beta), "key") != first_ids
    assert [post_submission(client).status_code for _ in range(2)] == [202, 429]
    assert post_with_key(client, "key") == first_ids
    factories.run_jobs()
    factories.reveal_competition(competition)
    assert post_with_key(client, "key") == first_ids


@pytest.mark.django_db(transaction=True)
def test_simultaneous_requests_with_one_idempotency_key_create_one_submission(alpha, monkeypatch):
    headers = {"Authorization": f"Bearer {teams.issue_token(alpha)}"}
    results = run_concurrently(monkeypatch, lambda: post_with_key(Client(headers=headers), "key"))
    assert results == ([Submission.objects.get().pk],) * 2


def test_the_submit_command_repeats_a_request_whose_response_was_lost(alpha, tmp_path, monkeypatch):
    responses = []

    def forward_to_django(transport, request):
        headers = {name: request.headers[name] for name in ("Authorization", "Idempotency-Key")}
        content_type = request.headers["Content-Type"]
        responses.append(Client().generic("POST", request.url.path, request.read(), content_type, headers=headers))
        if len(responses) == 1:
            raise httpx.ReadError("The connection was reset.")
        return httpx.Response(responses[-1].status_code, json=responses[-1].json())

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", forward_to_django)
    monkeypatch.setattr("competition.client.UPLOAD_RETRY_DELAYS_SECONDS", (0,))
    (tmp_path / "run.txt").write_bytes(PERFECT)
    arguments = ["morpho", "seg", str(tmp_path / "run.txt"), "--language", "eng", "--no-wait"]
    environment = {"GOLDBOARD_URL": "http://testserver", "GOLDBOARD_TOKEN": teams.issue_token(alpha)}
    result = CliRunner().invoke(submit_command.submit, arguments, env=environment, catch_exceptions=False)
    assert len(responses) == 2
    assert f"Received as {Submission.objects.get().pk}." in result.output
