"""The Causes tab, in real JupyterLab."""

from pathlib import Path

from playwright.sync_api import expect

import workbench as wb

OPEN = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import workbench as wb
from tests.views.faults import with_known_causes
corpus, findings = with_known_causes()
explorer = wb.explore(corpus, annotator="ana", findings=findings)
explorer
"""


def test_from_a_cause_to_its_runs_and_back_with_a_correction(notebook):
    notebook.run(OPEN)
    page, cells = notebook.page, notebook.sources()
    card, header = page.locator(".twb-cause-card"), page.locator(".twb-header-panel")

    def row(name):
        return page.locator(".twb-cause-tree tbody tr", has=page.get_by_text(name, exact=True))

    expect(row("Rude").locator("td")).to_have_text(["▾Rude", "10", "59%", "1 of 7", "▼83% → 0%"])
    expect(card).to_contain_text("fixing it gains at most 41.7 points")
    expect(card.locator(".twb-example")).to_have_count(3)
    page.locator(".twb-causes-panel .twb-warning").get_by_text("Show").click()
    expect(page.locator("[data-run]:visible")).to_have_count(4)

    page.get_by_role("tab", name="Causes").click()
    row("Rude").click()
    notebook.press("j", "j", "d", "d", "a")
    expect(card.locator("h3")).to_have_text("sneers")
    expect(header).to_contain_text("sneers ×3 selected")
    assert notebook.value("explorer.cause") == ["rude", "sneers"]
    assert notebook.sources() == cells

    card.locator(".twb-example", has_text="old-8").click()
    expect(page.locator(".twb-run-title b")).to_have_attribute("title", "old-8")
    expect(page.locator(".twb-step[aria-current=true]")).to_have_attribute("data-step", "2")
    cause = page.get_by_role("note", name="Cause of this run")
    expect(cause).to_contain_text("Swore in old-8.")

    cause.get_by_text("Wrong cause?").click()
    notebook.press("j")
    cause.get_by_label("Cause", exact=True).select_option("empty_patch")
    cause.get_by_text("Save label").click()
    expect(cause).to_contain_text("labelled · step 3")
    stored = wb.LabelStore(notebook.folder / "labels").frame()
    assert stored[["run_id", "step", "kind", "category", "taxonomy"]].to_numpy().tolist() == [
        ["old-8", 3, "critical", "empty_patch", "causes"]
    ]
    expect(header).to_contain_text("3 selected")
    page.get_by_role("tab", name="Causes").click()
    expect(row("sneers").locator("td").nth(1)).to_have_text("2")
    expect(header).to_contain_text("2 selected")

    card.get_by_text("Wrong cause?").click()
    expect(cause.get_by_label("Cause", exact=True)).to_be_visible()
    notebook.press("u")
    expect(cause).to_contain_text("Swore in old-8.")

    page.get_by_role("tab", name="Causes").click()
    row("sneers").click()
    card.get_by_text("Save as regression set").click()
    expect(card).to_contain_text("Saved 3 tasks of old")
    assert wb.RegressionSet.load(notebook.folder / "labels/regression-sets/rude.yaml").detail == "sneers"
    header.get_by_text("sneers").click()
    page.get_by_role("tab", name="History").click()
    history = page.get_by_role("table", name="History")
    history.get_by_role("button", name="old").click()
    expect(header).to_contain_text("old ×12 selected")
    history.get_by_role("rowheader", name="Rude", exact=True).first.click()
    expect(header).to_contain_text("10 selected")
    expect(page.get_by_label("Measure")).to_contain_text("Fell in new: 83% → 0% on the same tasks.")

    page.get_by_text("Full window").click()
    assert page.locator(".twb-explorer").bounding_box() == {"x": 0, "y": 0, **page.viewport_size}
    page.get_by_text("Exit full window").click()
    assert page.locator(".twb-explorer").bounding_box()["x"] > 0
