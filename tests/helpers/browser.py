"""Chromium, for tests that use the site as people do."""

import re
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import find_program


@contextmanager
def open_phone_page(expected_errors=None, **options):
    """Yield a page of the width of a phone. A console error fails the test, unless it matches `expected_errors`."""
    chromium = find_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 375, "height": 700}, **options)
        errors = []

        def record_console_error(message):
            if message.type == "error" and not (expected_errors and re.search(expected_errors, message.text)):
                errors.append((page.url, message.text))

        page.on("console", record_console_error)
        page.on("pageerror", lambda error: errors.append((page.url, str(error))))
        expect.set_options(timeout=90_000)
        yield page
        browser.close()
    assert errors == [], errors


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} is too wide for a phone"


def assert_accessible(page):
    """Assert that the page fits a phone, and that axe finds no serious or critical violation."""
    assert_fits(page)
    violations = Axe().run(page).response["violations"]
    serious_violations = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
    assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious_violations] == [], page.url


def click_by_name(page, name, role="link"):
    assert_fits(page)
    page.get_by_role(role, name=name).first.click()


def sign_in(page, name, command_output):
    """Sign in from the sign-in page, with the password that follows `name` in `command_output`."""
    page.fill("[name=login]", name)
    page.fill("[name=password]", re.search(rf"{name} .*password (\S+)", command_output)[1])
    click_by_name(page, "Sign In", "button")
