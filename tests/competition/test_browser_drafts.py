"""An organizer tries, renames, publishes and deletes drafts, and reopens a competition, in Chromium."""

from playwright.sync_api import expect

from tests.helpers import factories
from tests.helpers.browser import assert_accessible, click_by_name, open_phone_page, sign_in
from tests.helpers.organizing import read_competition_files
from tests.helpers.packing import build_zip

PAST_TOML = factories.TOML.replace("2099-01-01", "2021-01-01")


def create_draft(page, site):
    bundle = site.directory / "bundle.zip"
    bundle.write_bytes(build_zip(read_competition_files(site.directory / "bundle", PAST_TOML)))
    page.goto(f"{site.url}/new/")
    form = page.locator("form:has([name=file])")
    form.locator("[name=file]").set_input_files(bundle)
    form.get_by_role("button").last.click()
    expect(page.get_by_role("heading", name="Console")).to_be_visible()


def test_a_draft_is_tried_renamed_published_and_reopened_and_another_is_deleted(site):
    owner_output = site.run("owner", "add", "chair")
    site.start()
    system_output = site.directory / "run.txt"
    system_output.write_bytes(factories.build_system_output("re do", "bird s"))
    with open_phone_page(reduced_motion="reduce") as page:
        page.goto(f"{site.url}/accounts/login/")
        sign_in(page, "chair", owner_output)
        create_draft(page, site)
        page.get_by_role("link", name="Data", exact=True).click()
        assert_accessible(page)
        with page.expect_download() as download:
            click_by_name(page, "Input")
        assert "unkindness" in download.value.path().read_text()

        click_by_name(page, "Submit")
        assert_accessible(page)
        click_by_name(page, "Try an upload", "button")
        assert_accessible(page)
        page.set_input_files("[name=file]", system_output)
        click_by_name(page, "Upload", "button")
        expect(page.locator("tr.main td").last).to_have_text("57.14")
        assert_accessible(page)

        click_by_name(page, "Organize")
        page.get_by_label("Slug").fill("morpho-2027")
        click_by_name(page, "Rename the draft", "button")
        expect(page).to_have_url(f"{site.url}/competitions/morpho-2027/organize/")
        assert_accessible(page)
        click_by_name(page, "Publish the competition", "button")
        expect(page.get_by_text("The competition is published.")).to_be_visible()
        assert site.get_leaderboard_rows(slug="morpho-2027") == []

        assert_accessible(page)
        page.get_by_label("New deadline", exact=True).fill("2080-01-01")
        click_by_name(page, "Reopen the competition", "button")
        expect(page.get_by_text("closes on 2080-01-02 11:59 UTC")).to_be_visible()

        create_draft(page, site)
        page.get_by_label("Delete its files").check()
        click_by_name(page, "Delete the draft", "button")
        expect(page.get_by_text("The draft Morpho is deleted.")).to_be_visible()
        page.goto(f"{site.url}/accounts/all/")
        expect(page.get_by_text("Deleted the draft morpho")).to_be_visible()
        assert_accessible(page)
