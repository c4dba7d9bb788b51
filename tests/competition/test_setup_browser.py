"""The set-up pages in Chromium."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from competition.demo import DATA as DEMO
from competition.services import accounts
from tests.competition.conftest import create_user
from tests.helpers.browser import assert_accessible, click_by_name, open_phone_page
from tests.helpers.organizing import CONSOLE, run_without_isolation  # noqa: F401

DROP_FILES = """(zone, texts) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(texts)) dataTransfer.items.add(new File([text], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def owner(transactional_db, monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop in the test's thread.
    accounts.make_owner(create_user("chair"))


def sign_in_as_owner(page):
    page.fill("[name=login]", "chair")
    page.fill("[name=password]", "correct horse")
    with page.expect_navigation():
        click_by_name(page, "Sign In", "button")


def drop_demo_files(page, label, filename):
    texts = {f"{code}.{filename}": (DEMO / code / filename).read_text() for code in ("eng", "fin")}
    page.locator(".drop-zone", has_text=label).evaluate(DROP_FILES, texts)


def submit_and_check(page, button_name):
    with page.expect_navigation():
        page.get_by_role("button", name=button_name, exact=True).click()
    assert_accessible(page)


def test_a_newcomer_publishes_a_competition_with_forms_alone(owner, live_server, client):
    with open_phone_page(timezone_id="Europe/Helsinki", reduced_motion="reduce") as page:
        page.goto(f"{live_server.url}/new/")
        sign_in_as_owner(page)
        page.get_by_label("Title").fill("Morpho")
        page.get_by_label("Task").select_option("segmentation")
        page.get_by_label("Closes", exact=True).fill("2020-02-20")
        expect(page.get_by_text("21 Feb 2020, 13:59")).to_be_visible()
        submit_and_check(page, "Create the draft")
        expect(page.get_by_text("The phase closes before it opens")).to_be_visible()
        page.get_by_label("Closes", exact=True).fill("2099-02-20")
        submit_and_check(page, "Create the draft")

        drop_demo_files(page, "Gold files", "gold.txt")
        click_by_name(page, "Upload and check", "button")
        expect(page.get_by_text("Add the input of eng, fin")).to_be_visible()
        expect(page.get_by_text("eng.gold.txt, fin.gold.txt")).to_be_visible()
        assert_accessible(page)
        drop_demo_files(page, "Input files", "wordlist.txt")
        submit_and_check(page, "Upload and check")
        expect(page.locator(".notice.success")).to_contain_text("Checked and saved")
        expect(page.locator("tbody td:first-of-type")).to_have_text(["380", "380"])

        click_by_name(page, "fin")
        page.get_by_label("Name", exact=True).first.fill("Finnish")
        submit_and_check(page, "Save")
        click_by_name(page, "Task options and overall standings")
        expect(page.get_by_label("Missing", exact=True)).to_be_hidden()
        page.get_by_label("Overall standings").check()
        page.get_by_label("Max missing").fill("3")
        submit_and_check(page, "Save")
        expect(page.get_by_label("Max missing")).to_be_focused()
        page.get_by_label("Max missing").fill("0.05")
        page.get_by_label("Missing", exact=True).select_option("exclude")
        submit_and_check(page, "Save")

        click_by_name(page, "Console")
        click_by_name(page, "Write the rules")
        page.get_by_label("Title").fill("Rules")
        page.get_by_label("Text", exact=True).fill("Be fair.")
        submit_and_check(page, "Add the page")
        click_by_name(page, "Console")
        submit_and_check(page, "Publish the competition")

    assert "Be fair." in client.get("/competitions/morpho/pages/rules/").text
    assert "Finnish" in client.get("/competitions/morpho/boards/segmentation/").text


@pytest.mark.parametrize(
    ("path", "label", "button_name"),
    [("setup/general/", "Summary", "Save"), ("files/edit/?path=rules.md", "Text", "Check and save")],
)
def test_typing_survives_an_expired_session(owner, competition, live_server, path, label, button_name):
    with open_phone_page(reduced_motion="reduce") as page:
        page.goto(live_server.url + CONSOLE + path)
        sign_in_as_owner(page)
        page.get_by_label(label).fill("An hour's work")
        Session.objects.all().delete()
        click_by_name(page, button_name, "button")
        with page.expect_popup() as popup:
            click_by_name(page, "Sign in again in a new tab")
        sign_in_as_owner(popup.value)
        popup.value.close()

        expect(page.get_by_label(label)).to_have_value("An hour's work")
        submit_and_check(page, button_name)
        page.goto(live_server.url + CONSOLE + path)
        expect(page.get_by_label(label)).to_have_value("An hour's work")
