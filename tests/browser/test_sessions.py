"""The review of ungraded sessions, and a run folded by episode, in real JupyterLab."""

from pathlib import Path

from playwright.sync_api import expect

OPEN = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import workbench as wb
from tests.support import corpus, run, say
from tests.views.faults import work_sessions
from workbench.corpus import run_records
wb.explore(corpus(*run_records(work_sessions()), run("graded", say("No."), success=False)), annotator="ana")
"""


def test_from_the_costliest_struggle_to_its_folded_run(notebook):
    notebook.run(OPEN)
    page = notebook.page
    for link in ("Review them", "Why the others failed", "Review them"):
        page.get_by_role("button", name=link).click()
    row = page.locator(".twb-cause-tree tbody tr", has_text="Commits or pushes fail")
    expect(row.locator("td:nth-child(n+2)")).to_have_text(["2", "2", "6 min", "$3.00"])
    row.click()
    page.locator(".twb-cause-card .twb-example").last.click()

    requests, cards = page.locator(".twb-request"), page.locator(".twb-step")
    expect(requests).to_contain_text(["Commit the fix.", "no, not to main"])
    expect(page.locator(".twb-struggle")).to_contain_text("git commit failed 2 times")
    expect(cards).to_have_count(1)
    expect(cards).to_have_attribute("data-step", "2")
    notebook.press("j")
    expect(requests.first).to_have_attribute("aria-expanded", "true")
    expect(page.locator(".twb-step[aria-current=true]")).to_have_attribute("data-step", "3")

    page.get_by_role("tab", name="Tree").click()
    expect(page.locator(".twb-node")).to_have_count(7)
    page.get_by_text("Fold all", exact=True).click()
    expect(page.locator(".twb-node")).to_have_count(1)
