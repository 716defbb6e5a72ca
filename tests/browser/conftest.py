import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import Notebook, find_chromium, lab_server, launch_chromium
from tests.support import skip_or_fail

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        skip_or_fail("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    with lab_server(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def notebook(browser, server):
    """JupyterLab. A console error, or a request off loopback, fails the test."""
    opened = Notebook(browser, server)
    yield opened
    errors = list(opened.errors)
    opened.close()
    assert (errors, opened.outside_requests) == ([], [])
