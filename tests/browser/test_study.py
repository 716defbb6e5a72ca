"""A labelling study, played through in real JupyterLab, and the pages with no code showing."""

import csv
import io
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Watched

STUDY = """
import os, time
import workbench as wb
from ipywidgets import Box

os.environ["BINDER_REPO_URL"] = "set as on Binder"
corpus = wb.datasets.load("sample")
names = ["annotator-1", "annotator-2"]
study = wb.Study.create(corpus, "labels", annotators=names, size=3, overlap=1, order="random")
shown = Box([wb.annotate(corpus, "labels", annotator="annotator-1")])
shown
"""
HOLD_THE_KERNEL = "open('busy', 'w').close()\nwhile os.path.exists('busy'): time.sleep(0.05)"
FILL_THE_DISK = "def full(_): raise OSError(28, os.strerror(28))\nfsync, os.fsync = os.fsync, full"
STATUS = ".twb-save-status"
CARD = ".twb-step[aria-current=true]"


def is_open(page, run_id):
    expect(page.locator(".twb-run-title b")).to_have_attribute("title", run_id)


def show(notebook, screen, title, run_id):
    notebook.value("0", before=f"shown.children = [{screen}]")
    expect(notebook.page.locator(".twb-study-line")).to_contain_text(title)
    is_open(notebook.page, run_id)
    notebook.page.locator(".twb-desk").focus()


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    return started.value


def stored(folder, annotator, *columns):
    labels = wb.LabelStore(folder).frame().fillna({"category": "", "note": "", "step": -1})
    return labels[labels["annotator"] == annotator][list(columns)].to_numpy().tolist()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_a_study_from_blind_labels_to_an_agreed_export(notebook):
    page, received = notebook.page, []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(str(frame))))
    notebook.run(STUDY)
    labels = notebook.folder / "labels"
    first, second, third = notebook.value("list(study.queue('annotator-1')['run_id'])")
    page.locator(CARD).locator(".twb-step-number").click()
    expect(page.locator(".twb-mode-blind")).to_be_visible()
    expect(page.locator(".twb-reminder")).to_be_hidden()
    page.get_by_role("button", name="Invalid call").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("A call could not work as written")

    notebook.press("Enter")
    expect(page.locator(".twb-hint")).to_contain_text("First mark the critical step")
    notebook.press("j", "j", "c", "t")
    page.keyboard.type("=1+1 zebra")
    # Leaving the note saves it, which must not cost the click.
    page.get_by_role("button", name="Invented information").click(delay=50)
    expect(page.locator(STATUS)).to_have_text("✓ Saved")

    notebook.start(HOLD_THE_KERNEL)
    wait_for((notebook.folder / "busy").exists)
    notebook.press("Enter")
    is_open(page, second)
    notebook.press("j", "c", "3")
    expect(page.locator(CARD)).to_contain_text("◆ critical")
    (notebook.folder / "busy").unlink()
    expect(page.locator(STATUS)).to_have_text("✓ Saved")
    assert stored(labels, "annotator-1", "run_id", "step", "category", "note", "mode") == [
        [first, 2, "invented_information", "=1+1 zebra", "blind"],
        [second, 1, "invalid_invocation", "", "blind"],
    ]

    notebook.value("0", before=FILL_THE_DISK)
    notebook.press("Enter")
    is_open(page, third)
    notebook.press("o", "Enter")
    expect(page.locator(STATUS)).to_contain_text(re.compile("Not saved yet.*No space left.*keeps 3 changes"))
    notebook.value("0", before="os.fsync = fsync")
    expect(page.locator(".twb-hint")).to_contain_text("Every run is done")
    assert all(seconds > 0 for (seconds,) in stored(labels, "annotator-1", "seconds"))

    expect(page.locator(".twb-reminder")).to_contain_text("Binder will discard your work on 3 runs")
    own_file = download(page, "Download")
    own_file.save_as(own_path := notebook.folder / own_file.suggested_filename)
    expect(page.locator(".twb-reminder")).to_be_hidden()

    assert any("zebra" in frame for frame in received)
    received.clear()
    show(notebook, "wb.annotate(corpus, 'labels', annotator='annotator-2')", "annotator-2", first)
    notebook.press(".")
    is_open(page, second)
    notebook.press("j", "c", "3", "Enter")
    is_open(page, third)
    notebook.press("j", "c", "1", "Enter")
    is_open(page, first)
    notebook.press("j", "j", "j", "j", "j", "c", "4", "Enter")
    expect(page.locator(".twb-hint")).to_contain_text("Every run is done")
    answers = "".join(frame for frame in received if '"answer"' in frame)
    assert "annotator-2" in answers
    assert not re.search(r'zebra|annotator-1|"rank"|"severity"|"editable": ?false', answers)

    agreed = notebook.value("study.agreement().summary.set_index('metric')['value'].dropna().to_dict()")
    assert (agreed["step_exact"], agreed["category_exact"]) == pytest.approx((1 / 3, 1 / 2))

    show(notebook, "wb.adjudicate(corpus, 'labels', annotator='lead')", "2 disagreements", third)
    expect(page.locator(".twb-author-lane")).to_have_text(
        [re.compile("annotator-1: clean"), re.compile("-2")]
    )
    notebook.press("Shift+B", "Enter")
    is_open(page, first)
    expect(page.locator(".twb-opinion").first).to_contain_text("step 2 · Invented information=1+1 zebra")
    for name, step in [("annotator-2", 5), ("annotator-1", 2)]:
        notebook.press("]")
        mark = page.get_by_role("button", name=f"{name}: critical, step {step}").bounding_box()
        cell = page.locator(".twb-strip-current").bounding_box()
        assert mark["x"] + mark["width"] / 2 == pytest.approx(cell["x"] + cell["width"] / 2, abs=2)
    notebook.press("Shift+A")
    expect(page.get_by_label("Note", exact=True)).to_have_value("=1+1 zebra")
    notebook.press("Shift+B")
    expect(page.get_by_label("Note", exact=True)).to_have_value("")
    notebook.press("k", "k", "c", "2", "Enter")
    expect(page.locator(".twb-decided")).to_contain_text("decided by lead")
    expect(page.locator(".twb-hint")).to_contain_text("Every run is done")

    table = download(page, "CSV").path().read_bytes()
    rows = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    assert {row["run_id"]: (row["step"], row["category"], row["basis"]) for row in rows} == {
        first: ("3", "invented_information", "adjudicated"),
        second: ("1", "invalid_invocation", "unanimous"),
        third: ("1", "plan_adherence", "adjudicated"),
    }
    export = "study.export('agreed.csv', labels=study.consensus())"
    assert notebook.value("len(study.store.frame())", before=export) == 8
    assert (notebook.folder / "agreed.csv").read_bytes() == table

    new_session = "wb.annotate(corpus, 'new', annotator='annotator-1', order='random', mode='blind')"
    show(notebook, new_session, "annotator-1", first)
    upload = page.get_by_label("Label files")
    upload.set_input_files({"name": "x.csv", "mimeType": "text/csv", "buffer": b"run_id,step\nnope,1\n"})
    expect(page.locator(".twb-outcome")).to_contain_text(
        re.compile("Nothing was imported.*x.csv, line 2", re.S)
    )
    upload.set_input_files(own_path)
    expect(page.locator(".twb-outcome")).to_contain_text("3 labels added")
    expect(page.locator(".twb-label-panel")).to_contain_text(re.compile(r"3 of \d+ done"))
    expect(page.get_by_label("Note", exact=True)).to_have_value("=1+1 zebra")
    expect(page.locator(".twb-reminder")).to_be_hidden()


@contextmanager
def page_server(folder, *arguments):
    """Run ``workbench annotate`` or ``explore``, and yield the address that it prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "workbench", *arguments, "--no-browser", f"--port={port}"]
    with (log := folder / "server.log").open("w") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            wait_for(lambda: server.poll() is not None or "http://" in log.read_text())
            address = re.search(r"http://127\.0\.0\.1:\d+/\?token=\w{32,}", log.read_text())
            assert address, log.read_text()
            yield address[0]
        finally:
            server.terminate()
            server.wait(60)


def test_the_page_shows_no_code_and_takes_its_arguments_as_data(browser, tmp_path):
    name, logs = "José \"'); 1/0 <b>", 'it\'s "{1%0}".jsonl'
    lookup = {"id": "1", "type": "function", "function": {"name": "get_order", "arguments": "{}"}}
    chats = [
        [
            {"role": "user", "content": f"Where is parcel {number}?"},
            {"role": "assistant", "tool_calls": [lookup]},
            {"role": "tool", "tool_call_id": "1", "content": "Error: no order id"},
            {"role": "assistant", "content": "It was delivered."},
        ]
        for number in range(3)
    ]
    (tmp_path / logs).write_text("\n".join(json.dumps({"messages": chat}) for chat in chats))
    top = wb.localize(wb.load(tmp_path / logs), top=1).set_index("run_id")["step"]

    with page_server(tmp_path, "annotate", logs, "--annotator", name) as address:
        assert "/login" in urllib.request.urlopen(address.partition("?")[0]).url
        visit = Watched(browser, 1280, 800)
        page = visit.page
        page.goto(address)
        expect(page.locator(".twb-study-line b")).to_have_text(name, timeout=90_000)
        expect(page.locator(CARD)).to_contain_text("suspect 1")
        expect(page.locator(".twb-desk")).to_be_focused()
        assert "import" not in page.locator("body").inner_text()
        run_id = page.locator(".twb-run-title b").get_attribute("title")

        visit.press("c", "3", "Enter")
        expect(page.locator(".twb-run-title b")).not_to_have_attribute("title", run_id)
        expect(page.locator(".twb-study-line")).to_contain_text("suggestions refitted on 1 run")
        assert stored(tmp_path / "labels", name, "run_id", "step", "mode") == [
            [run_id, top[run_id], "assisted"]
        ]

        visit.press("+", "-", "u")
        expect(page.get_by_role("button", name="Passed")).to_have_attribute("aria-pressed", "true")
        expect(page.locator(STATUS)).to_have_text("✓ Saved")
        assert wb.LabelStore(tmp_path / "labels").outcomes()["success"].tolist() == [True]
        page.get_by_role("button", name="Coverage").click()
        expect(page.get_by_role("table", name="Looked at, by model")).to_contain_text("1 of 3")
        assert (visit.errors, visit.outside_requests) == ([], [])
        with page.expect_response("**/voila/api/shutdown/*") as leaving:
            page.evaluate("dispatchEvent(new Event('beforeunload'))")
        assert leaving.value.status == 204
        visit.context.close()


def test_explore_fills_the_window_and_keeps_its_labels_over_a_reload(browser, tmp_path):
    chat = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "On its way."}]
    (tmp_path / "my logs.json").write_text(json.dumps(chat))
    with page_server(tmp_path, "explore", "my logs.json", "--annotator", "ana") as address:
        visit = Watched(browser, 1366, 768)
        page = visit.page
        page.goto(address)
        page.get_by_role("tab", name="Runs").click(timeout=90_000)
        assert page.locator(".twb-explorer").bounding_box() == {"x": 0, "y": 0, "width": 1366, "height": 768}
        expect(page.locator(".twb-timeline")).to_contain_text("On its way.")
        assert "import" not in page.locator("body").inner_text()
        visit.press("End", "c")
        expect(page.locator(STATUS)).to_have_text("✓ Saved")
        assert stored(tmp_path / "labels", "ana", "step") == [[1]]
        assert (visit.errors, visit.outside_requests) == ([], [])

        page.reload()
        page.get_by_role("tab", name="Runs").click(timeout=90_000)
        expect(page.locator(".twb-step[data-step='1']")).to_contain_text("◆ critical")
        visit.context.close()
