"""Take docs/explorer.png from the simulated sample: ``python -m tests.browser.screenshot``."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.lab import Notebook, lab_server, launch_chromium

PICTURE = Path(__file__).parents[2] / "docs" / "explorer.png"
CELL = """
import workbench as wb
explorer = wb.explore(wb.datasets.load("sample"), annotator="annotator-1")
explorer
"""


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        sync_playwright() as playwright,
        lab_server(Path(home)) as lab,
    ):
        notebook = Notebook(launch_chromium(playwright), lab, width=1460, height=1400)
        page = notebook.page
        notebook.run(CELL)
        page.get_by_text("UMAP").first.wait_for(timeout=600_000)
        page.locator(".twb-pattern-name", has_text="issue_refund").click()
        page.locator(".twb-card", has_text="appears nowhere earlier").first.click()
        notebook.press("c", "2")
        page.get_by_text("✓ Saved").wait_for()
        page.mouse.move(0, 0)
        page.wait_for_timeout(2000)  # The map redraws on a canvas, with nothing to wait for.
        page.locator(".twb-screen").screenshot(path=PICTURE)
        notebook.close()


if __name__ == "__main__":
    main()
