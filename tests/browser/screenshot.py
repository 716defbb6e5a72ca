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
        notebook = Notebook(launch_chromium(playwright), lab, width=1460, height=740)
        page = notebook.page
        notebook.run(CELL)
        page.locator(".twb-example").first.wait_for()
        page.locator(".twb-screen").screenshot(path=PICTURE)
        notebook.close()


if __name__ == "__main__":
    main()
