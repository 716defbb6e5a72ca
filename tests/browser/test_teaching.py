"""From a region of the atlas to a behaviour counted by model, by keyboard alone, in real JupyterLab."""

import re

from playwright.sync_api import expect

import workbench as wb

MODELS = ("gemini-3-flash_base", "gpt-5-nano_base")
ANSWERS = 8


def test_a_region_is_taught_saved_and_counted_by_model(notebook, outside_data):
    logs = {name: str(outside_data / "corpora" / "tau2-retail-versions" / name) for name in MODELS}
    notebook.run(f"import workbench as wb\ncorpus = wb.load({logs!r})\nwb.explore(corpus, annotator='ana')")
    page, cells = notebook.page, notebook.sources()
    panel, regions = page.locator(".twb-teach"), page.get_by_role("listbox", name="Regions")

    def tab_to(target, key="Tab"):
        for _ in range(20):
            if target.evaluate("(element) => element === document.activeElement"):
                return
            notebook.press(key)
        raise AssertionError("The keyboard does not reach it.")

    page.get_by_label("Search or filter").focus()
    tab_to(page.get_by_role("tab", name="Atlas"), "Shift+Tab")
    notebook.press("Enter")
    expect(regions).to_contain_text("transfer", timeout=120_000)
    tab_to(regions)
    names = regions.get_by_role("option").all_inner_texts()
    notebook.press(*"j" * (1 + next(n for n, name in enumerate(names) if "transfer" in name)))
    expect(regions.locator("[aria-selected=true]")).to_contain_text("transfer")

    notebook.press("t")
    page.keyboard.type("hands over")
    notebook.press("Enter")
    for number in range(ANSWERS):
        expect(panel).to_contain_text(f"{number} answered")
        notebook.press("y" if "transfer" in panel.locator(".twb-asked").inner_text().lower() else "n")
    expect(panel).to_contain_text(f"{ANSWERS} answered")
    notebook.press("u")
    expect(panel).to_contain_text(f"{ANSWERS - 1} answered")
    notebook.press("c")
    expect(panel).to_contain_text("Saved as a check")

    (file,) = (notebook.folder / "labels" / "behaviors").iterdir()
    assert notebook.value("len(wb.behavior_answers(corpus, 'hands over'))") == ANSWERS - 1
    assert wb.LabelStore(notebook.folder / "labels").frame().empty
    rates = f"wb.Behavior.load({str(file)!r}).rate(corpus, by='group').set_index('group')"
    flagged = notebook.value(f"{rates}['flagged'].to_dict()")
    assert flagged[MODELS[1]] > 2 * flagged[MODELS[0]]
    expect(panel).to_contain_text(f"It flags {sum(flagged.values())} of 228 runs. No audit corrects")
    shares = [panel.locator("tr", has_text=name).locator("b").inner_text() for name in MODELS]
    assert int(shares[0].strip("<%")) < int(shares[1].strip("<%"))

    notebook.press("r")
    expect(page.locator(".twb-header-panel")).to_contain_text(f"{sum(flagged.values())} selected")
    expect(page.locator(".twb-step[aria-current=true] .twb-match-mark")).to_be_visible()
    notebook.press("m")
    expect(page.locator(".twb-search-note")).to_contain_text("steps most like step")
    expect(page.locator(".twb-run-match mark").first).to_be_visible()
    expect(page.locator(".twb-step[aria-current=true]")).to_contain_text(re.compile("transfer|human", re.I))

    tab_to(page.get_by_role("tab", name="Causes"), "Shift+Tab")
    notebook.press("Enter")
    expect(page.locator(".twb-source-taught[aria-level='2']")).to_contain_text("Hands overtaught")
    assert notebook.sources() == cells


def test_an_answer_given_with_no_kernel_is_saved_by_the_next_one(notebook):
    chat = [{"role": "user", "content": "Refund it."}, {"role": "assistant", "content": "I cannot help."}]
    notebook.run(f"import workbench as wb\ncorpus = wb.load({chat!r})\nwb.explore(corpus, annotator='ana')")
    page, panel = notebook.page, notebook.page.locator(".twb-teach")
    page.get_by_role("tab", name="Atlas").click()
    page.get_by_label("Behaviour to teach").fill("cannot help")
    notebook.press("Enter")
    expect(panel).to_contain_text("0 answered")
    notebook.restart_kernel()
    panel.get_by_role("button", name="Yes").click()
    expect(panel).to_contain_text("This browser keeps your answer")

    notebook.run_all()
    page.get_by_role("tab", name="Atlas").click()
    expect(panel).to_contain_text("is saved now")
    assert notebook.value("wb.behavior_answers(corpus, 'cannot help')['present'].tolist()") == [True]
