"""The report, opened from a file with no server."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.lab import Watched
from tests.report.pages import HOSTILE, Page, logs_full_of
from tests.views import filter_cases

CURRENT = ".twb-step[aria-current=true]"


@pytest.fixture
def opened(browser, tmp_path, monkeypatch):
    """Write a report and open it. An error, or a request for anything else, fails the test."""
    monkeypatch.chdir(tmp_path)
    tab, requests = Watched(browser, 1280, 800), set()
    tab.page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    path = tmp_path / "report.html"

    def write_and_open(corpus, **options):
        report = wb.write_report(corpus, path, **options)
        tab.page.goto(path.as_uri())
        return tab.page, report

    yield write_and_open
    tab.context.close()
    assert (tab.errors, requests) == ([], {path.as_uri()})


def expect_step(page, run_id, step):
    expect(page.locator(".twb-run-title b")).to_have_attribute("title", run_id)
    expect(page.locator(CURRENT)).to_have_attribute("data-step", str(step))
    expect(page.locator(CURRENT)).to_be_in_viewport()


def test_links_history_filters_and_tabs(opened, sample):
    runs = sample.filter(sample.runs["task_id"] < "task-09")
    page, report = opened(runs, max_mb=1.2)
    why, kept = wb.explain(runs), runs.filter(report.run_ids)
    rows = Page(report).data["answers"]["causes"]["rows"]
    page.set_viewport_size({"width": 375, "height": 740})
    too_wide = "(all) => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id || e.tagName)"
    assert page.locator("html, main > section").evaluate_all(too_wide) == []
    page.set_viewport_size({"width": 1280, "height": 800})
    page.locator(".twb-screen").evaluate("(screen) => screen.scrollIntoView({block: 'end'})")
    page.locator(".twb-cause-tree tbody tr").first.click()
    expect(page.locator(".twb-cause-card h3")).to_have_text(rows[0]["name"])
    expect(page.get_by_text("Wrong cause?")).to_have_count(0)
    page.wait_for_url("**#cause=*")
    run_id, step = rows[0]["examples"][1]["run_id"], rows[0]["examples"][1]["step"]
    example = page.locator(".twb-example").nth(1)
    example.click()
    expect_step(page, run_id, step)
    page.wait_for_url(f"**#run={run_id}&step={step}")
    page.keyboard.press("k")
    page.wait_for_url(f"**#run={run_id}&step={step - 1}")
    page.keyboard.press("n")
    page.wait_for_url(lambda url: run_id not in url)
    page.go_back()
    expect_step(page, run_id, step - 1)
    page.go_back()
    expect(example).to_be_in_viewport()
    page.go_forward()
    page.reload()
    expect_step(page, run_id, step - 1)

    page.get_by_role("tab", name="Tree").click()
    expect(page.get_by_role("treeitem").first).to_be_visible()
    page.get_by_role("tab", name="Compare").click()
    expect(page.locator(".twb-pair-titles")).to_contain_text("passed")
    expect(page.locator(".twb-pair-titles > span")).to_contain_text(["desk-v", "desk-v"])

    cause = why.causes.iloc[0]
    page.goto(f"{report.path.as_uri()}#{urlencode({'cause': f'{cause.source}/{cause.cause}'})}")
    expect(page.locator(".twb-chip")).to_contain_text(cause["name"])
    matching = why.runs["run_id"][why.runs["cause"] == cause.cause].isin(report.run_ids)
    expect(page.locator(".twb-header-panel")).to_contain_text(f"×{matching.sum()} selected")
    page.locator(".twb-chip").click()
    # The last run to fit has its texts cut short, and may lose the word.
    shown = {
        run_id: str([run["steps"], run["answers"]["run"]["task"]])
        for run_id, run in Page(report).runs.items()
    }
    holding = set(kept.search("toaster")["run_id"])
    lost = {each for each in holding if "toaster" not in shown[each].lower()}
    assert all("'whole': False" in shown[each] for each in lost)
    for typed, count in [
        ("toaster", len(holding - lost)),
        ("n_steps > 25", len(kept.filter("n_steps > 25"))),
    ]:
        page.get_by_label("Search or filter").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(".twb-header-panel .twb-count")).to_have_text(
            f"{count} selected, of the {len(kept)} runs kept here"
        )
        page.locator(".twb-chip").click()

    page.get_by_role("tab", name="Atlas").click()
    page.locator(".twb-atlas-stage canvas").scroll_into_view_if_needed()
    box = page.locator(".twb-atlas-stage canvas").bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 8, box["y"] + box["height"] - 8, steps=3)
    page.mouse.up()
    expect(page.locator(".twb-header-panel")).to_contain_text(f"{len(kept)} selected")

    absent = next(each for each in runs.runs["run_id"] if each not in report.run_ids)
    page.goto(f"{report.path.as_uri()}#run={absent}")
    expect(page.locator(".twb-run")).to_contain_text("is not in this report")

    page.evaluate("location.hash = 'cause='")
    expect(page.locator(".twb-chip")).to_have_count(0)
    page.get_by_role("link", name="History").click()
    page.get_by_role("table", name="History").locator("tbody td").nth(1).click()
    failed = kept.filter("model == 'desk-v2' and success == False")
    expect(page.locator(".twb-count")).to_contain_text(f"{len(failed)} selected")


def test_the_filter_box_passes_the_shared_cases(opened):
    page, _ = opened(filter_cases.logs())
    complaint = page.locator(".twb-header-panel [role=alert]")

    def selected(typed):
        page.get_by_label("Search or filter").fill(typed)
        page.keyboard.press("Enter")
        page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
        listed = page.locator("[data-run]").evaluate_all("(rows) => rows.map((row) => row.dataset.run)")
        found = "".join(sorted(listed)), complaint.text_content()
        page.locator(".twb-chip").dispatch_event("click")
        return found

    for typed, run_ids in filter_cases.SELECTS:
        assert selected(typed) == (run_ids, ""), typed
    for typed, reason in filter_cases.COMPLAINS:
        run_ids, said = selected(typed)
        assert (run_ids, said[: len(reason)]) == ("", reason), typed
    selected('success == false and "cancel"')
    expect_step(page, "c", 2)


def test_hostile_text_stays_text(opened):
    page, report = opened(logs_full_of(HOSTILE), title=HOSTILE)
    start = HOSTILE[:40]
    expect(page.locator("h1")).to_contain_text(start)
    page.locator(".twb-example").first.click()
    expect(page.locator(CURRENT)).to_contain_text(start)
    page.goto(f"{report.path.as_uri()}#{urlencode({'run': f'0 {HOSTILE}', 'step': 1})}")
    expect(page.locator(f"{CURRENT} .twb-label-note")).to_contain_text(start)
    for tab in ("Tree", "Findings", "Expected"):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(".twb-tab-body")).to_contain_text(start)
    page.get_by_role("tab", name="Atlas").click()
    expect(page.locator(".twb-atlas-stage canvas")).to_be_visible()
    page.get_by_role("listbox", name="Regions").get_by_role("option").first.click()
    expect(page.locator(".twb-point").first).to_contain_text(start[:20])
    page.get_by_role("tab", name="Runs").click()
    page.get_by_text("Labelled categories").click()
    expect(page.locator(".twb-category-counts")).to_contain_text(start[:20])

    assert page.evaluate("[window.pwned, document.scripts.length]") == [None, 2]
    pictures = page.evaluate(
        "[...document.images].map((image) => [image.src.slice(0, 14), image.naturalWidth > 0])"
    )
    assert pictures == [["data:image/svg", True]] * 2


def test_the_policy_stops_a_script_that_got_into_the_page(browser, tmp_path):
    path = wb.write_report(logs_full_of("plain").filter(["7 plain"]), tmp_path / "report.html").path
    path.write_bytes(path.read_bytes().replace(b"<main>", b"<main><script>window.pwned = 1</script>"))
    tab = Watched(browser)
    tab.page.goto(path.as_uri())
    expect(tab.page.locator(".twb-missing")).to_be_visible()
    assert tab.page.evaluate("window.pwned") is None
    assert "Content Security Policy" in tab.errors[0]
    tab.context.close()
