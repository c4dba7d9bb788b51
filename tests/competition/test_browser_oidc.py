"""Signing in with OpenID Connect in Chromium, which enforces the Content-Security-Policy on redirects."""

from playwright.sync_api import expect

from tests.helpers import factories
from tests.helpers.browser import assert_accessible, click_by_name, open_phone_page, sign_in
from tests.helpers.oidc_provider import OidcProvider


def test_one_user_signs_up_and_another_connects_an_account(site):
    site.run("load", factories.write_competition(site.directory / "morpho"))
    owner_output = site.run("owner", "add", "chair")
    with OidcProvider() as provider, open_phone_page(expected_errors="status of 502", reduced_motion="reduce") as page:
        site.environment |= provider.get_environment()
        site.start("web")
        page.goto(f"{site.url}/competitions/morpho/team/")
        assert_accessible(page)
        click_by_name(page, "Sign in with ORCID", "button")
        page.get_by_role("link", name="Deny").click()
        expect(page.get_by_text("You cancelled at ORCID")).to_be_visible()
        assert_accessible(page)
        click_by_name(page, "Try again", "button")
        page.get_by_role("link", name="Authorize").click()
        page.get_by_label("Username").fill("newcomer")
        assert_accessible(page)
        click_by_name(page, "Create the account", "button")
        expect(page.get_by_role("heading", name="Create a team")).to_be_visible()
        click_by_name(page, "newcomer")
        page.get_by_text("Delete your account").click()
        assert_accessible(page)
        click_by_name(page, "Set a password")
        assert_accessible(page)
        click_by_name(page, "Sign out", "button")

        provider.claims["sub"] = "0000-0000-0000-0002"
        page.goto(f"{site.url}/accounts/")
        sign_in(page, "chair", owner_output)
        assert_accessible(page)
        click_by_name(page, "Connect ORCID", "button")
        page.get_by_role("link", name="Authorize").click()
        expect(page.get_by_text("ORCID is connected")).to_be_visible()
        click_by_name(page, "Sign out", "button")
        click_by_name(page, "Sign up")
        assert_accessible(page)
        click_by_name(page, "Sign in with ORCID", "button")
        page.get_by_role("link", name="Authorize").click()
        expect(page.get_by_role("link", name="chair")).to_be_visible()

        click_by_name(page, "Sign out", "button")
        provider.server_close()
        click_by_name(page, "Sign in")
        click_by_name(page, "Sign in with ORCID", "button")
        expect(page.get_by_text("ORCID cannot be reached")).to_be_visible()
        assert_accessible(page)
