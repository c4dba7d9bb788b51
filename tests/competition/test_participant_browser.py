"""A participant's flows in Chromium, with no console error and no serious axe finding."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from competition.models import Submission
from competition.services import entry_links, teams
from tests.helpers import factories
from tests.helpers.browser import assert_accessible, click_by_name, open_phone_page
from tests.helpers.factories import PERFECT, run_jobs
from tests.helpers.organizing import CONSOLE, HOME
from tests.helpers.packing import build_zip

DROP_SCRIPT = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    for (const type of ["dragover", "drop"]) {
        const event = new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true });
        document.querySelector("h1").dispatchEvent(event);
    }
}"""
PAPER_URL = "https://example.org/2027.task-1.5"


@pytest.fixture
def open_page(transactional_db, live_server, monkeypatch):
    """Return a context manager that opens `path` with the session of a test client. Tests run the jobs themselves."""
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")  # Playwright runs an event loop in this thread.

    @contextmanager
    def open_path(client, path, **options):
        url = live_server.url
        cookies = [{"name": name, "value": cookie.value, "url": url} for name, cookie in client.cookies.items()]
        with open_phone_page(base_url=url, reduced_motion="reduce", **options) as page:
            expect.set_options(timeout=20_000)
            page.context.add_cookies(cookies)
            page.goto(path)
            yield page

    return open_path


def drop_files(page, contents):
    page.evaluate(DROP_SCRIPT, [[name, list(data)] for name, data in contents.items()])


def choose_file(page, data):
    page.set_input_files("[name=file]", {"name": "run.txt", "mimeType": "text/plain", "buffer": data})


def run_jobs_between_polls(page):
    """Run the jobs while no request is in progress, because the server's threads share the database connection."""
    with page.expect_response(lambda response: "hx-request" in response.request.headers):
        pass
    run_jobs()


def test_a_dropped_archive_is_checked_and_a_double_click_submits_it_once(open_page, member):
    archive = build_zip({"eng.txt": PERFECT, "fin.txt": PERFECT + b"cat s\n"})
    with open_page(member, f"{HOME}submit/") as page:
        drop_files(page, {"eng.txt": PERFECT, "fin.txt": PERFECT})
        expect(page.get_by_role("alert")).to_contain_text("Drop one file")
        assert_accessible(page)
        drop_files(page, {"run.zip": archive})
        expect(page.get_by_role("alert")).to_have_count(0)
        page.get_by_label("Only check").check()
        click_by_name(page, "Upload", "button")
        page.wait_for_url(re.compile("/uploads/"))
        run_jobs_between_polls(page)
        expect(page.locator(".messages .warning")).to_have_count(1)
        assert_accessible(page)

        page.get_by_role("button", name="Submit 2 languages").dblclick()
        expect(page.get_by_text("Queued")).to_have_count(2)
        run_jobs_between_polls(page)
        expect(page.get_by_text("Automatic entry")).to_have_count(2)
        click_by_name(page, "Make it primary in all its languages", "button")
        expect(page.get_by_text("Chosen entry")).to_have_count(2)
        assert_accessible(page)
    assert Submission.objects.filter(check_only=False).count() == 2


def test_an_upload_shows_its_progress(open_page, member):
    with open_page(member, f"{HOME}submit/") as page:
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        conditions = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 400_000}
        session.send("Network.emulateNetworkConditions", conditions)
        choose_file(page, PERFECT + b"\n" * 800_000)
        click_by_name(page, "Upload", "button")
        expect(page.locator("#upload-progress")).to_contain_text(re.compile(r"Sent [1-9]\d* KB of 78\d KB"))
        expect(page.get_by_role("button", name="Upload", exact=True)).to_be_disabled()
        page.wait_for_url(re.compile("/submissions/"))
        page.go_back()
        expect(page.get_by_role("button", name="Upload", exact=True)).to_be_enabled()


def test_a_failed_upload_keeps_the_file_and_a_retry_counts_once(open_page, alpha, member):
    for _ in range(3):
        factories.submit_file(alpha)
    with open_page(member, f"{HOME}submit/", expected_errors="status of 429|net::ERR_") as page:
        choose_file(page, PERFECT)
        click_by_name(page, "Upload", "button")
        expect(page.get_by_role("alert")).to_contain_text("used its 3 submissions")

        page.get_by_label("Language", exact=True).select_option("fin")
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        session.send("Network.setBlockedURLs", {"urls": ["*/submissions/*"]})  # The file arrives, but no response.
        click_by_name(page, "Upload", "button")
        expect(page.get_by_role("alert")).to_contain_text("The connection failed")
        assert Submission.objects.filter(test_set__language="fin").exists()
        session.send("Network.setBlockedURLs", {"urls": []})
        click_by_name(page, "Upload", "button")
        page.wait_for_url(re.compile("/submissions/"))
    assert Submission.objects.filter(test_set__language="fin").count() == 1


def test_a_check_is_submitted_without_javascript(open_page, member):
    with open_page(member, f"{HOME}submit/", java_script_enabled=False) as page:
        choose_file(page, PERFECT)
        page.get_by_label("Only check").check()
        click_by_name(page, "Upload", "button")
        expect(page.get_by_text("Queued")).to_be_visible()
        run_jobs()
        click_by_name(page, "Submit this file", "button")
        expect(page.get_by_text("Queued")).to_be_visible()
        run_jobs()
        expect(page.get_by_text("Preparing this view")).to_be_visible()
        expect(page.get_by_text("Describe the system")).to_be_hidden()  # The page still reloads itself.
        run_jobs()
        expect(page.get_by_text("Describe the system")).to_be_visible()


def test_a_team_adds_its_affiliation_and_links_after_the_reveal(open_page, competition, alpha, member):
    submission = factories.submit_and_score(alpha)
    factories.reveal_competition(competition)
    with open_page(member, f"{HOME}team/", expected_errors="status of 400") as page:
        page.get_by_label("Affiliation").fill("Université de Genève")
        click_by_name(page, "Save the affiliation", "button")
        expect(page.get_by_role("status")).to_have_text("The affiliation is saved.")
        assert_accessible(page)

        page.goto(submission.get_absolute_url())
        page.get_by_text("Link the paper and code").click()
        page.get_by_label("Paper URL").fill("ftp://example.org")
        click_by_name(page, "Save the links", "button")
        expect(page.get_by_role("alert")).to_contain_text("must be a valid URL")
        page.get_by_label("Paper URL").fill(PAPER_URL[:-3])
        for _ in range(2):  # No worker runs, so the page polls for its error analysis indefinitely.
            page.wait_for_event("response")
        page.keyboard.type(PAPER_URL[-3:])
        click_by_name(page, "Save the links", "button")
        expect(page.get_by_role("link", name=PAPER_URL)).to_be_visible()
        assert_accessible(page)

        for path in ("boards/seg/eng/", "boards/seg/"):
            page.goto(HOME + path)
            expect(page.locator("tr.own")).to_contain_text("Université de Genève")
            expect(page.get_by_role("link", name="Paper")).to_have_attribute("href", PAPER_URL)
            assert_accessible(page)


def test_the_team_page_updates_its_quota_and_keeps_what_is_typed(open_page, alpha, member):
    factories.submit_file(alpha, b"w alked\n" + PERFECT)
    with open_page(member, f"{HOME}team/") as page:
        english_quota = page.locator("[data-language=eng]")
        expect(english_quota).to_contain_text("2 of 3")
        expect(page.get_by_text("You cannot leave")).to_be_visible()
        page.get_by_label("Affiliation").fill("Half a na")
        run_jobs_between_polls(page)
        expect(english_quota).to_contain_text("3 of 3")
        expect(page.get_by_label("Affiliation")).to_have_value("Half a na")
        click_by_name(page, "Leave the team", "button")
        expect(page.get_by_role("status")).to_have_text("You have left the team Alpha.")
        assert_accessible(page)


def test_an_invitation_survives_sign_up_from_the_header(open_page, alpha, client):
    with open_page(client, f"/invitations/{alpha.invitation}/") as page:
        assert_accessible(page)
        page.locator("header").get_by_role("link", name="Sign up").click()
        for field, value in {"username": "friend", "password1": "long enough", "password2": "long enough"}.items():
            page.fill(f"[name={field}]", value)
        click_by_name(page, "Sign Up", "button")
        click_by_name(page, "Join the team", "button")
        expect(page.get_by_text("You have joined the team Alpha.")).to_be_visible()


def test_an_organizer_declines_a_team_and_removes_links(open_page, competition, alpha, beta, organizer):
    entry_links.update_links(factories.submit_and_score(alpha), {"paper_url": PAPER_URL})
    teams.set_affiliation(beta, "Unknown Institute")
    competition.teams.filter(pk=beta.pk).update(approved=False)
    with open_page(organizer, CONSOLE) as page:
        click_by_name(page, "1 team is waiting")
        expect(page.get_by_text("Unknown Institute")).to_be_visible()
        assert_accessible(page)
        click_by_name(page, "Decline", "button")
        expect(page.get_by_role("status")).to_contain_text("Beta is removed")
        click_by_name(page, "Alpha")
        expect(page.get_by_label("Affiliation")).to_be_visible()
        assert_accessible(page)
        click_by_name(page, "Remove its paper and code links", "button")
        expect(page.get_by_role("status")).to_have_text("The links are removed.")


def test_polling_after_the_session_has_ended_erases_nothing(open_page, alpha, member):
    with open_page(member, factories.submit_and_score(alpha).get_absolute_url()) as page:
        page.get_by_text("Describe the system").click()
        page.get_by_label("System name").fill("half a name")
        page.context.clear_cookies()
        for _ in range(2):
            page.wait_for_event("response", lambda response: "/accounts/login/" in response.url)
        expect(page.get_by_label("System name")).to_have_value("half a name")
