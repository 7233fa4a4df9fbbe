"""Driving a page in headless Chromium. Import the fixtures `browser` and `page` to use them."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import wait_for

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
TIMEOUT_MS = 60_000
WALL = {"width": 1920, "height": 1080}
PHONE = {"width": 390, "height": 844}

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium(need):
    path = need(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def tab(browser, url, **options):
    """A tab which must throw nothing, break no policy, and ask no other host."""
    options = {"base_url": url, "viewport": WALL, "timezone_id": "Asia/Kolkata"} | options
    with browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda it: it.url.startswith(url) or faults.append(it.url))
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert not faults


@pytest.fixture(scope="module")
def browser(need):
    with chromium(need) as browser:
        yield browser


@pytest.fixture
def page(browser, service):
    with tab(browser, service.url) as page:
        yield page


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(page, view):
    page.locator("#views").get_by_role("link", name=view, exact=True).click()


def until(page, condition):
    """Wait while letting Playwright handle its events."""
    return wait_for(lambda: page.wait_for_timeout(50) or condition(), every_s=0)
