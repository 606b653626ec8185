"""The page, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from probekit import Report
from support import HOSTILE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    if not (path := os.environ.get("CHROMIUM") or next(filter(None, found), None)):
        pytest.skip("needs Chromium on the PATH, or named by CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def report(folders, across, trained, tmp_path_factory):
    report = Report(*folders, *across.values(), trained)
    return report.save(tmp_path_factory.mktemp("page") / "report.html")


@pytest.mark.parametrize("width", [1300, 380])
def test_the_page_stands_alone_fits_and_shows_text_as_text(browser, report, width):
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(report.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")

    assert ([url for url in requests if not url.startswith("data:")], messages) == ([page.url], [])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(i => i.naturalWidth > 200 && i.alt)")
    assert page.locator("img").count() == page.locator("figure").count() >= 4
    assert HOSTILE in page.locator("tbody th").all_inner_texts()
    assert HOSTILE in " ".join(page.locator(".excerpts").all_inner_texts())
    assert page.locator(".excerpts mark").count() == page.locator(".excerpts li").count() > 0
    assert "too few encoders for a correlation" in " ".join(
        page.locator("figcaption").all_inner_texts()
    )
    for link in page.locator("nav a").all():
        assert page.locator(f"{link.get_attribute('href')} h2").inner_text() == link.inner_text()
