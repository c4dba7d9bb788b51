import re

import pytest
from playwright.sync_api import expect

from tests.helpers import factories
from tests.helpers.browser import click_by_name, open_phone_page, sign_in
from tests.helpers.packing import build_zip


@pytest.fixture
def page():
    with open_phone_page() as phone_page:
        yield phone_page


def test_a_new_user_signs_up_uploads_and_is_ranked_and_the_organizer_reveals(site, page):
    site.start("demo")
    demo_output = site.log.read_text()
    page.goto(site.url)
    click_by_name(page, "Morphs and Trees")
    click_by_name(page, "Sign up")
    for field, value in {"username": "newcomer", "password1": "long enough", "password2": "long enough"}.items():
        page.fill(f"[name={field}]", value)
    click_by_name(page, "Sign Up", "button")
    page.get_by_label("Team name").fill("Ünïcode & <Co>")
    click_by_name(page, "Create team", "button")

    click_by_name(page, "Data")
    with page.expect_download() as download:
        click_by_name(page, "Input")
    click_by_name(page, "Submit")
    page.locator("[name=file]").set_input_files(download.value.path())
    click_by_name(page, "Upload", "button")
    expect(page.locator(".notice.error")).to_contain_text("line 1")

    click_by_name(page, "Send a corrected file")
    page.locator("[name=file]").set_input_files(re.search(r"File to try: +(\S+)", demo_output)[1])
    page.get_by_label("System name").fill("endings")
    click_by_name(page, "Upload", "button")
    public = page.locator("tr.main td").last
    expect(public).to_have_text(re.compile(r"^\d+(\.\d)?$"))
    score = public.inner_text()
    click_by_name(page, "Segmentation, English")
    expect(page.locator("tr.own")).to_contain_text(re.compile(f"Ünïcode & <Co>.*endings.*{score}", re.DOTALL))

    click_by_name(page, "Sign out", "button")
    page.goto(f"{site.url}/competitions/demo/organize/")
    sign_in(page, "demo-organizer", demo_output)
    page.get_by_label("End the competition early").check()
    click_by_name(page, "Reveal the final results", "button")
    expect(page.get_by_role("heading", name="Winners")).to_be_visible()
    click_by_name(page, "English")
    expect(page.locator("tbody tr").first).to_contain_text("Winner")
    expect(page.locator("tbody tr")).to_have_count(7)


@pytest.mark.lengthy
def test_an_organizer_creates_a_competition_and_enters_it_without_javascript(site, tmp_path):
    owner_output = site.run("owner", "add", "chair")
    site.start()
    directory = factories.write_competition(tmp_path / "task").parent
    (tmp_path / "task.zip").write_bytes(
        build_zip({f"task/{file.name}": file.read_bytes() for file in directory.iterdir()})
    )
    (tmp_path / "run.txt").write_bytes(factories.GOOD_IN_FINAL)
    with open_phone_page(java_script_enabled=False) as page:
        page.goto(f"{site.url}/accounts/login/")
        sign_in(page, "chair", owner_output)
        click_by_name(page, "Create a competition", "button")
        page.set_input_files("[name=file]", tmp_path / "task.zip")
        click_by_name(page, "Check and create", "button")
        click_by_name(page, "Publish the competition", "button")
        click_by_name(page, "Submit")
        page.get_by_label("Team name").fill("Chairs")
        click_by_name(page, "Create team", "button")
        page.set_input_files("[name=file]", tmp_path / "run.txt")
        click_by_name(page, "Upload", "button")
        expect(page.locator("tr.main td").last).to_have_text("40")
        expect(page.locator("#errors")).to_contain_text("walked")


def test_polling_erases_nothing_that_is_being_typed(transactional_db, live_server, alpha, member):
    url = live_server.url + factories.submit_and_score(alpha).get_absolute_url()
    cookies = [{"name": name, "value": cookie.value, "url": url} for name, cookie in member.cookies.items()]
    with open_phone_page() as page:
        page.context.add_cookies(cookies)
        page.goto(url)  # No worker runs, so the page polls for its error analysis indefinitely.
        page.get_by_text("Describe the system").click()
        field = page.get_by_label("System name")
        field.fill("half a na")
        for _ in range(2):
            page.wait_for_event("response")
        page.keyboard.type("me")
        expect(field).to_have_value("half a name")
