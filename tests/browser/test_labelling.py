"""Labelling with no name given, across restarts, in two tabs, and as the server stops."""

import json
import re
import time
from urllib.parse import urlsplit

from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Notebook, lab_server

CHAT = [{"role": role, "content": f"Message {n}"} for n, role in enumerate(["user", "assistant"] * 3)]
OPEN = f"""
import workbench as wb
open("chat.json", "w").write({json.dumps(CHAT)!r})
corpus = wb.load("chat.json")
"""
STATUS = ".twb-save-status"


def stored(notebook):
    labels = (
        wb.LabelStore(notebook.folder / "labels").frame().fillna({"category": "", "note": "", "step": -1})
    )
    return labels[["annotator", "kind", "step", "category", "note"]].to_numpy().tolist()


def focus(page):
    page.locator(".twb-step[aria-current=true] .twb-step-number").click()


def saved(notebook, *keys):
    notebook.press(*keys)
    expect(notebook.page.locator(STATUS)).to_have_text("✓ Saved")
    return stored(notebook)


def test_the_annotator_is_known_before_any_key_and_after_a_restart(notebook):
    page, who = notebook.page, notebook.page.locator(".twb-annotator")
    notebook.run(OPEN + "wb.explore(corpus)")
    page.get_by_role("tab", name="Runs").click()
    expect(page.get_by_label("Your name")).to_be_visible()
    focus(page)
    notebook.press("c", "3", "Enter")
    expect(page.locator(".twb-sign-in")).to_contain_text("A name starts with a letter")
    assert not (notebook.folder / "labels").exists()
    page.keyboard.type("Ana\n")
    expect(who).to_contain_text("Labelling as Ana")

    notebook.press("Home", "t")
    page.keyboard.type("wrong order")
    assert saved(notebook, "Enter") == [["Ana", "note", -1, "", "wrong order"]]
    assert saved(notebook, "j", "c", "3") == [["Ana", "critical", 1, "invalid_invocation", "wrong order"]]
    expect(page.locator(".twb-label-note")).to_have_text("◆ critical (Ana) · Invalid call: wrong order")

    notebook.restart_kernel()
    notebook.run_all()
    page.get_by_role("tab", name="Runs").click()
    expect(who).to_contain_text("Labelling as Ana")
    expect(page.get_by_label("Note", exact=True)).to_have_value("wrong order")
    expect(page.get_by_role("button", name="Invalid call")).to_have_attribute("aria-pressed", "true")
    focus(page)
    assert saved(notebook, "End", "2") == [["Ana", "critical", 1, "invented_information", "wrong order"]]
    assert saved(notebook, "c") == [["Ana", "critical", 5, "invented_information", "wrong order"]]

    who.get_by_role("button", name="Change").click()
    handed_over = time.monotonic()
    page.keyboard.type("Ben\n")
    expect(who).to_contain_text("Labelling as Ben")
    assert [label[:3] for label in saved(notebook, "c")] == [["Ana", "critical", 5], ["Ben", "critical", 5]]
    # None of Ana's time is Ben's. Seconds are stored to a tenth.
    seconds = wb.LabelStore(notebook.folder / "labels").frame().set_index("annotator")["seconds"]
    assert seconds["Ben"] <= time.monotonic() - handed_over + 0.05


def test_a_note_typed_as_the_server_stops_is_kept_and_overwrites_nothing(browser, tmp_path):
    screen = OPEN + "wb.annotate(corpus, 'labels', annotator='ana', mode='blind')"
    with lab_server(tmp_path) as server:
        notebook = Notebook(browser, server)
        page, note = notebook.page, notebook.page.get_by_label("Note", exact=True)
        notebook.run(screen)
        focus(page)
        saved(notebook, "j", "c")

        # Another writer's change reaches the open screen.
        corpus, store = wb.load(notebook.folder / "chat.json"), wb.LabelStore(notebook.folder / "labels")
        (run_id,) = corpus.runs["run_id"]
        store.add(corpus, run_id, 1, annotator="ana", note="seen")
        expect(note).to_have_value("seen")
        notebook.press("t", "End")
        page.keyboard.type(", and")
    # Not key by key, since JupyterLab's own notice of the lost server takes the keyboard at any moment.
    note.fill("seen, and half a")
    expect(page.locator(STATUS)).to_contain_text(re.compile("Not saved yet.*The server has stopped"))
    note.fill("seen, and half a thought")
    # As in a crash, the page gets no chance to tidy up.
    left = notebook.context.storage_state()
    notebook.context.close()
    store.add(corpus, run_id, 3, annotator="ana", note="later")

    with lab_server(tmp_path, port=urlsplit(server["url"]).port) as server:
        folder, notebook = notebook.folder, Notebook(browser, server, storage_state=left)
        notebook.open(f"{folder.name}/test.ipynb")
        notebook.run_all()
        page, notebook.folder = notebook.page, folder
        other = page.get_by_role("group", name="Other version")
        expect(other).to_have_text([re.compile("critical step 1seen, and half a thought")])
        expect(page.get_by_role("group", name="Counts now")).to_contain_text("critical step 3later")
        assert stored(notebook) == [["ana", "critical", 3, "", "later"]]

        other.get_by_role("button", name="Keep this").click()
        assert saved(notebook) == [["ana", "critical", 1, "", "seen, and half a thought"]]
        assert (notebook.errors, store.conflicts().empty) == ([], True)
        notebook.close()
