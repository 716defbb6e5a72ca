"""The main job, in real JupyterLab."""

import json
import re
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Notebook, lab_server

SAMPLE = (
    'import workbench as wb\nexplorer = wb.explore(wb.datasets.load("sample"), annotator="ana")\nexplorer'
)
CURRENT_CARD = ".twb-step[aria-current=true]"


def current_step(page, selector=CURRENT_CARD):
    return int(page.locator(selector).get_attribute("data-step"))


def open_explorer(notebook, code=SAMPLE):
    notebook.run(code)
    notebook.page.get_by_role("tab", name="Runs").click()
    notebook.page.locator(CURRENT_CARD).locator(".twb-step-number").click()
    return notebook.page


def test_a_label_made_by_keyboard_outlives_the_kernel(notebook, outside_data):
    logs = outside_data / "corpora" / "tau-airline"
    page = open_explorer(
        notebook, f"import workbench as wb\nexplorer = wb.explore(wb.load({str(logs)!r}))\nexplorer"
    )
    cells = notebook.sources()

    page.get_by_role("tab", name="Causes").click()
    cause = page.locator(".twb-cause-tree tbody tr").first
    cause.click()
    expect(page.locator(".twb-header-panel")).to_contain_text(
        f"{cause.locator('td').nth(1).inner_text()} selected"
    )
    page.locator(".twb-main").click()
    run_id = notebook.value("explorer.selected.runs['run_id'][2]")
    page.locator(f"[data-run='{run_id}']").click()
    expect(page.locator(".twb-run-title b")).to_have_attribute("title", run_id)

    page.get_by_role("tab", name="Tree").click()
    node = ".twb-node[aria-selected=true]"
    notebook.press("Home", "j", "ArrowLeft")
    expect(page.locator(node)).to_have_attribute("aria-expanded", "false")
    expect(page.locator(".twb-node[data-step='2']")).to_have_count(0)
    notebook.press("ArrowRight", "ArrowRight", "j", "j", "k")
    assert current_step(page, node) == 3

    notebook.press("c")
    page.keyboard.type("José")
    notebook.press("Enter")
    expect(page.locator(".twb-annotator")).to_contain_text("José")
    notebook.press("c", "2", "t")
    page.keyboard.type("add a bad id")
    notebook.press("Enter", "d", "d", "a", "b", "z")
    expect(page.locator(".twb-save-status")).to_have_text("✓ Saved")
    assert notebook.sources() == cells
    on_disk = wb.LabelStore(notebook.folder / "labels").frame()
    assert on_disk[["run_id", "step", "kind", "category", "note", "annotator"]].to_numpy().tolist() == [
        [run_id, 3, "critical", "invented_information", "add a bad id", "José"]
    ]

    notebook.restart_kernel()
    notebook.run_all()
    notebook.value("0", before=f"explorer.run_id = {run_id!r}; explorer.step = 3")
    expect(page.locator(".twb-step[data-step='3']")).to_contain_text("◆ critical")
    expect(page.locator(".twb-step[data-step='3']")).to_contain_text("add a bad id")


def test_log_text_stays_text(notebook, tmp_path):
    hostile = ['<img src=x onerror="window.ran=1">', "</script><script>window.ran=1</script>", "$x^2$ **b**"]
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": hostile[0], "arguments": json.dumps({"q": hostile[1]})},
    }
    remote = {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": hostile[0]}, remote]},
        {"role": "assistant", "content": hostile[1], "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": f"Error: {hostile[0]}"},
        {"role": "assistant", "content": hostile[2]},
    ]
    path = tmp_path / "hostile.jsonl"
    runs = [
        {"messages": messages, "reward": 0, "model": hostile[0], "task_id": f"{hostile[1]}{n}"}
        for n in range(6)
    ]
    path.write_text("\n".join(map(json.dumps, runs)))

    notebook.run(f"import workbench as wb\ncorpus = wb.load({str(path)!r})\ncorpus", "wb.explore(corpus)")
    page = notebook.page
    expect(page.locator(".twb-cause-card")).to_contain_text(hostile[1][:20])
    page.get_by_role("tab", name="Atlas").click()
    page.get_by_role("listbox", name="Regions").get_by_role("option").first.click()
    expect(page.locator(".twb-point").first).to_contain_text(hostile[1][:20])
    page.get_by_role("tab", name="Runs").click()
    for text in hostile:
        expect(page.locator(".twb-timeline")).to_contain_text(text)
    for tab in ("Tree", "Findings"):
        page.get_by_role("tab", name=tab).click()
    expect(page.locator(".jp-OutputArea :is(img, script)")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_selection_is_shared_by_the_atlas_the_filter_box_and_python(notebook):
    page = open_explorer(notebook)
    header = page.locator(".twb-header-panel")
    page.get_by_placeholder("Search or filter").fill("model == desk-v2 and success = false")
    notebook.press("Enter")
    expected = notebook.value(
        "len(wb.datasets.load('sample').filter('model == \"desk-v2\" and not success'))"
    )
    expect(header).to_contain_text(f"{expected} selected")
    page.locator(".twb-chip").click()
    expect(header).not_to_contain_text("selected")

    page.get_by_role("tab", name="Atlas").click()
    # UMAP's own process may take a minute to compile, and would move the points under the brush.
    page.get_by_role("img", name="Atlas of steps").wait_for()
    notebook.value("0", before="explorer._atlas.jobs['step'].wait()")
    canvas = page.get_by_role("img", name="Atlas of steps · UMAP")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + 7, box["y"] + 7)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 7, steps=5)
    page.mouse.up()
    expect(header).to_contain_text(re.compile(r"Area of the atlas ×\d+ selected"))
    listed = page.locator(".twb-atlas-steps .twb-heading")
    xs = notebook.value("explorer.atlas['x'].tolist()")
    brushed = int(re.sub(r"\D", "", listed.text_content()))
    assert 0 < sum(x < 0.49 for x in xs) <= brushed <= sum(x < 0.51 for x in xs) < len(xs)

    # A listed step is circled on the atlas, where hovering reads it and a click opens its run.
    for card in page.locator(".twb-point").all():
        card.hover()
        ring = page.locator(".twb-atlas-ring").bounding_box()
        page.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
        if page.locator(".twb-on-point").count():  # Else a name covers it.
            break
    page.get_by_role("tooltip").wait_for()
    step = re.search(r"· step (\d+)", page.get_by_role("tooltip").inner_text())[1]
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(CURRENT_CARD)).to_be_visible()
    expect(page.locator(CURRENT_CARD)).to_have_attribute("data-step", step)

    page.get_by_role("tab", name="Atlas").click()
    page.get_by_role("listbox", name="Regions").press("ArrowDown")
    first = page.locator(".twb-region-name > :first-child").first.text_content()
    expect(page.locator(".twb-chip")).to_have_text(f"{first} ×")
    expect(listed).to_contain_text(f"{notebook.value('explorer.atlas.topic.tolist()').count(first)} steps")

    notebook.value("0", before="explorer.selected = 'trial == 0'")
    expect(header).to_contain_text("trial == 0 ×60 selected")

    page.locator(".twb-chip").first.click()
    page.get_by_placeholder("Search or filter").fill("Error: payment method card_")
    notebook.press("Enter")
    page.get_by_role("tab", name="Runs").click()
    page.get_by_role("tab", name="Findings").click()
    expect(page.locator(".twb-evidence")).to_contain_text(re.compile(r"uses card_\d+, which appears nowhere"))


def test_labels_are_edited_moved_and_undone(notebook):
    page = open_explorer(notebook)
    first_run = notebook.value("explorer.run_id")

    def stored(*keys):
        notebook.press(*keys)
        expect(page.locator(".twb-save-status")).not_to_contain_text("Not saved")
        labels = wb.LabelStore(notebook.folder / "labels").frame().fillna({"category": "", "step": -1})
        return sorted(labels[["step", "kind", "category"]].to_numpy().tolist())

    assert stored("Home", "j", "c", "3") == [[1, "critical", "invalid_invocation"]]
    moved = [[2, "critical", "invalid_invocation"], [3, "symptom", ""]]
    assert stored("j", "c", "j", "s") == moved
    assert stored("o") == [[-1, "clean", ""], [3, "symptom", ""]]
    assert stored("u") == moved
    assert stored("u", "u", "u") == [[1, "critical", ""]]

    notebook.press("Enter")
    expect(page.locator(".twb-run-title b")).not_to_have_attribute("title", first_run)
    expect(page.locator(".twb-label-panel")).to_contain_text("1 of 240 done")
    assert stored("u") == []
    expect(page.locator(".twb-run-title b")).to_have_attribute("title", first_run)

    page.get_by_text("Labelled categories").click()
    expect(page.locator(".twb-category-counts")).to_contain_text("No run has a critical step")
    notebook.value("0", before="explorer.labels.add(explorer.selected, explorer.run_id, 1, annotator='ana')")
    expect(page.locator(".twb-category-count")).to_have_text("No category1")


def test_a_label_that_cannot_be_written_is_kept_and_said_to_be_unsaved(notebook):
    page = open_explorer(notebook)
    in_the_way = notebook.folder / "labels"
    in_the_way.write_text("a file where the folder should be")
    notebook.press("c")
    expect(page.locator(".twb-save-status")).to_contain_text(
        re.compile("Not saved yet.*labels.*Trying again")
    )
    expect(page.locator(CURRENT_CARD)).to_contain_text("◆ critical")

    in_the_way.unlink()
    expect(page.locator(".twb-save-status")).to_have_text("✓ Saved")
    assert wb.LabelStore(in_the_way).frame()["step"].tolist() == [current_step(page)]


def test_a_label_made_while_the_kernel_is_gone_arrives_with_the_next_one(notebook):
    page = open_explorer(notebook)
    run_id, step = notebook.value("explorer.run_id"), current_step(page)
    notebook.restart_kernel()
    page.locator(".twb-desk").focus()
    notebook.press("c")
    expect(page.locator(".twb-save-status")).to_contain_text("Not saved yet")

    notebook.run_all()
    expect(page.locator(".twb-save-status")).to_have_text("✓ Saved")
    assert wb.LabelStore(notebook.folder / "labels").frame()[["run_id", "step"]].to_numpy().tolist() == [
        [run_id, step]
    ]


def test_lab_opens_the_tour_on_the_logs_it_was_given(browser, tmp_path):
    chat = [
        {"role": "user", "content": "Where is my parcel?"},
        {"role": "assistant", "content": "On its way."},
    ]
    (tmp_path / "my logs.json").write_text(json.dumps(chat))
    with lab_server(tmp_path, "my logs.json") as server:
        assert urlsplit(server["url"]).hostname == "127.0.0.1"
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{server['url']}api/contents")

        tour = Notebook(browser, server, width=1366, height=768)
        tour.page.goto(f"{server['url']}?token={server['token']}")
        tour.wait_until_idle()
        tour.run_all()
        expect(tour.page.locator(".twb-missing")).to_contain_text("no verdicts")
        tour.page.get_by_role("tab", name="Runs").click()
        expect(tour.page.locator(".twb-timeline")).to_contain_text("On its way.")
        expect(tour.page.locator(".twb-explorer")).to_be_in_viewport(ratio=0.99)
        assert tour.page.locator(".twb-timeline").bounding_box()["height"] > 400
        expect(tour.page.get_by_text("Jupyter news")).to_have_count(0)
        assert (tour.errors, tour.outside_requests) == ([], [])
        tour.close()
