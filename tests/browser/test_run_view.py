"""The strip, the timeline and the tree of one run."""

from playwright.sync_api import expect

SET_UP = """
import base64, json
import traitlets
import workbench as wb
from workbench.corpus import Run, Step, corpus_of

def corpus(*steps):
    for number, step in enumerate(steps):
        step.step = step.turn = number
    return corpus_of([Run("r", success=False, steps=list(steps))], images=lambda _: base64.b64decode(PIXEL))

def call(result, **fields):
    return Step(kind="tool", actor="agent", tool="look", args="{}", result=result, **fields)

PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
"""
# Holds the page up while a widget's script loads, for longer than the 2 s that anywidget allows.
BUSY_MACHINE = """
const address = URL.createObjectURL;
URL.createObjectURL = (blob) => {
  const until = performance.now() + (blob.type === "text/javascript" ? 2200 : 0);
  while (performance.now() < until);
  return address(blob);
};
"""


def test_a_long_run_keeps_a_small_page_and_can_be_searched_even_on_a_busy_machine(notebook):
    notebook.page.add_init_script(BUSY_MACHINE)
    notebook.run(
        SET_UP,
        "steps = [call(f'result {n}') for n in range(5000)]\n"
        "steps[4000].result = 'line of output\\n' * 200_000 + 'the needle'\n"
        "view = wb.Timeline(corpus(*steps), 'r')\nview.step = 7\nview",
    )
    page = notebook.page
    expect(page.locator(".twb-step[aria-current=true]")).to_contain_text("result 7")
    notebook.errors[:] = [error for error in notebook.errors if "Failed to initialize model" not in error]
    page.locator(".twb-step[aria-current=true] .twb-step-number").click()
    notebook.press("End")
    expect(page.locator(".twb-step[aria-current=true]")).to_contain_text("result 4999")
    expect(page.locator(".twb-step[aria-current=true]")).to_be_in_viewport(ratio=0.95)

    notebook.press("/")
    page.keyboard.type("NEEDLE")
    notebook.press("Enter")
    expect(page.locator(".twb-step[data-step='4000'] mark")).to_be_in_viewport()
    expect(page.locator(".twb-step[data-step='4000']")).to_contain_text("of 3,000,010")
    assert page.locator(".twb *").count() < 400
    assert len(page.locator(".twb").inner_text()) < 50_000
    assert notebook.value("view.step") == 4000

    strip = page.get_by_role("slider")
    strip.click(position={"x": 1, "y": 22})
    expect(strip).to_have_attribute("aria-valuenow", "0")


def test_a_tree_rolls_up_its_spans_and_follows_a_linked_timeline(notebook):
    notebook.run(
        SET_UP,
        "runs = corpus(Step(kind='span', actor='agent', text='research'),\n"
        "    call('no', parent=0, is_error=True, input_tokens=1000, started_at=0, duration_s=2),\n"
        "    call('no', parent=0, is_error=True, input_tokens=2000, started_at=2, duration_s=3,\n"
        "         images=['a']), call('one'), call('two'), call('a', parent=3), call('b', parent=4))\n"
        "tree, timeline = wb.TraceTree(runs, 'r'), wb.Timeline(runs, 'r')\n"
        "traitlets.link((tree, 'step'), (timeline, 'step'))\n"
        "display(tree, timeline)",
    )
    page = notebook.page
    expect(page.locator(".twb-node[data-step='0']")).to_contain_text("research")
    expect(page.locator(".twb-node[data-step='0']")).to_contain_text("✕ 23k5.0 s")
    for step in (0, 2):
        page.locator(f".twb-node[data-step='{step}']").click()
        expect(page.locator(".twb-step[aria-current=true]")).to_have_attribute("data-step", str(step))
    expect(page.locator(".twb-timeline img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".twb-timeline .twb-step-number")).to_have_text(list("0123546"))

    page.get_by_title("Enlarge").last.click()
    expect(page.locator(".twb-enlarged img")).to_be_visible()
    notebook.press("Escape")
    expect(page.locator(".twb-enlarged")).to_have_count(0)
    notebook.press("j", "j")
    expect(page.locator(".twb-step[aria-current=true]")).to_have_attribute("data-step", "5")

    page.get_by_role("tab", name="Compare").last.click()
    expect(page.get_by_text("No passing trial of this task")).to_be_visible()

    notebook.press("Escape")
    assert page.evaluate("document.activeElement.classList.contains('jp-Cell')")
