"""How fast the widgets are in real JupyterLab: ``python -m tests.benchmarks.browser_speed``."""

import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from tests.benchmarks.processes import measured, row
from tests.browser.lab import Notebook, lab_server, launch_chromium

LONG_RUNS = """
import dataclasses, itertools
import workbench as wb
from workbench.corpus import Run, corpus_of, run_records

model = [step for run in run_records(wb.datasets.load("sample")) for step in run.steps]

def run_of(length):
    steps = zip(range(length), itertools.cycle(model))
    copies = [dataclasses.replace(step, step=n, turn=n, parent=None) for n, step in steps]
    return Run("r", success=False, steps=copies)

huge = run_of(30)
next(step for step in huge.steps if step.tool).result = "a line of output\\n" * 1_250_000
runs = {"100 steps": run_of(100), "10,000 steps": run_of(10_000), "a 20 MB result": huge}
corpora = {name: corpus_of([run]) for name, run in runs.items()}
"""
KERNEL_CPU = "__import__('time').process_time()"

# Each resolves in the task after the frame in which the change was drawn.
WATCH_FIRST_PAINT = """() => { window.painted = new Promise((resolve) => {
  let mounted;
  const check = () => {
    if (document.querySelector(".twb")) mounted ??= performance.now();
    if (document.querySelector(".twb-step .twb-text")) setTimeout(() => resolve(performance.now() - mounted));
    else requestAnimationFrame(check);
  };
  check();
}); }"""
FIRST_SCREEN_DRAWN = """() => new Promise((resolve) => {
  const parts = [".twb-header-facts", ".twb-cause-tree tr", ".twb-example"];
  const check = () =>
    parts.every((part) => document.querySelector(part)) ? setTimeout(resolve) : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""
KEY_TO_PAINT = """(key) => new Promise((resolve) => {
  const start = performance.now();
  document.querySelector(".twb").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
})"""


def long_runs(notebook):
    print("run: Python builds the widget, widget to first paint, key to paint (median, worst), elements")
    notebook.run(LONG_RUNS, "")
    page = notebook.page
    for name in notebook.value("list(runs)"):
        start = time.perf_counter()
        notebook.value("0", before=f"view = wb.Timeline(corpora[{name!r}], 'r'); view.step = 5")
        built = time.perf_counter() - start
        page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(1).sharedModel.setSource('view')")
        page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
        notebook.command("notebook:clear-all-cell-outputs")
        page.evaluate(WATCH_FIRST_PAINT)
        notebook.command("notebook:run-cell")
        first = page.evaluate("window.painted")
        keys = [page.evaluate(KEY_TO_PAINT, key) for key in ["j"] * 60 + ["End", "Home"]]
        elements = page.locator(".twb *").count()
        usual, worst = statistics.median(keys), max(keys)
        print(f"{name}: {built:.2f} s, {first:.0f} ms, {usual:.0f} ms, {worst:.0f} ms, {elements}")


def first_explorer(notebook):
    notebook.run("")
    notebook.page.wait_for_timeout(2000)  # JupyterLab is still busy starting.
    cell = 'import workbench as wb\nwb.explore(wb.datasets.load("sample"))'
    notebook.page.evaluate(
        "(code) => jupyterapp.shell.currentWidget.model.cells.get(0).sharedModel.setSource(code)", cell
    )
    start, used = time.perf_counter(), notebook.value(KERNEL_CPU)
    notebook.run_all()
    notebook.page.evaluate(FIRST_SCREEN_DRAWN)
    waited, used = time.perf_counter() - start, notebook.value(KERNEL_CPU) - used
    detail = f"{used:.1f} s of the kernel's CPU; `import pandas` takes {measured('import pandas').cpu:.2f} s"
    row("The sample's first screen from a new kernel, with empty caches: seconds", waited, detail)


def in_jupyterlab(*measures):
    """Give each a new notebook and kernel."""
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, XDG_CACHE_HOME=home),
        lab_server(Path(home)) as server,
        sync_playwright() as playwright,
    ):
        browser = launch_chromium(playwright)
        for measure in measures:
            notebook = Notebook(browser, server)
            measure(notebook)
            notebook.close()


if __name__ == "__main__":
    in_jupyterlab(first_explorer, long_runs)
