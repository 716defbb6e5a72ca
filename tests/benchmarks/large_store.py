"""A large store from logs to the explorer. Each stage has a process of its own, as it would for a user."""

import json
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks import replicas
from tests.benchmarks.processes import highest_resident, measured, row

INGEST = """
import json, sys, workbench as wb
corpus = wb.ingest(sys.argv[1], sys.argv[2], diagnose=sys.argv[3] == "diagnose")
print(int(corpus.runs["n_steps"].sum()))
"""
EXPLORE = "from tests.benchmarks.large_store import use_explorer; use_explorer()"


def measure(folder, *, runs):
    logs = replicas.write(folder / f"runs-{runs}", replicas.tau_copies(), count=runs // 200)
    store = folder / f"store-{runs}"
    shutil.rmtree(store, ignore_errors=True)
    for work, stage in (("read", "read"), ("diagnose", "diagnose"), ("find nothing new in", "diagnose")):
        done = measured(INGEST, logs, store, stage)
        row(f"`ingest`: {work} {runs:,} runs, {done.said:,} steps: CPU s", done.cpu, _detail(done))
    kept = {name: store / name for name in ("steps", "runs", "search", "results")}
    sizes = (f"{name} {replicas.size_of(path) / 1e6:,.0f}" for name, path in kept.items())
    row("The store: MB", replicas.size_of(store) / 1e6, ", ".join(sizes))
    explore(store)
    return store


def explore(store):
    done = measured(EXPLORE, store, is_shown=True)
    row("Explorer, all of that, with UMAP's process: CPU s", done.cpu, _detail(done))


def explore_in_browser(store):
    """Seconds on the clock in JupyterLab, from running the cell in a new kernel."""
    from playwright.sync_api import sync_playwright

    from tests.browser.lab import Notebook, lab_server, launch_chromium

    with (
        tempfile.TemporaryDirectory() as home,
        sync_playwright() as playwright,
        lab_server(Path(home)) as server,
    ):
        notebook = Notebook(launch_chromium(playwright), server)
        page = notebook.page
        notebook.run("")

        def timed(work, act, shown, text=None):
            start = time.perf_counter()
            act()
            page.locator(shown, has_text=text).first.wait_for(timeout=120_000)
            row(f"Explorer in JupyterLab, {work}: s", time.perf_counter() - start)

        cell = f"import workbench as wb\nwb.explore(wb.load({str(store)!r}))"
        page.evaluate(
            "(code) => jupyterapp.shell.currentWidget.model.cells.get(0).sharedModel.setSource(code)", cell
        )
        timed("causes shown", notebook.run_all, ".twb-example")
        timed("atlas drawn", page.get_by_role("tab", name="Atlas").click, ".twb-atlas-names span")
        runs = page.get_by_role("tab", name="Runs")
        timed("runs listed and one open", runs.click, ".twb-desk:has([data-run]) .twb-step .twb-text")
        for number in (3, 5):
            run_id = (listed := page.locator("[data-run]").nth(number)).get_attribute("data-run")
            timed(
                "a run opens", partial(listed.dispatch_event, "click"), f".twb-run-title b[title='{run_id}']"
            )
        page.get_by_role("tab", name="Causes").click()
        for number in (0, 1):
            cause = page.locator(".twb-cause-tree tbody tr").nth(number)
            selected = f"{cause.locator('td').nth(1).inner_text()} selected"
            timed("filter by cause", partial(cause.dispatch_event, "click"), ".twb-header-panel", selected)
        notebook.close()


def use_explorer():
    """What the kernel does for the first screen, for each kind of filter, and to open a run."""

    def timed(name, work):
        cpu, wall = time.process_time(), time.perf_counter()
        result = work()
        wall, peak = time.perf_counter() - wall, highest_resident(os.getpid()) / 1e6
        detail = f"{wall:.2f} s on the clock, peak so far {peak:,.0f} MB"
        row(f"Explorer, {name}: CPU s", time.process_time() - cpu, detail)
        return result

    def ask(name, **arguments):
        return json.dumps(explorer._desk._answers[name](**arguments), default=str)

    def filtered(kind, value):
        explorer._desk._filters = [{"kind": kind, "value": value, "label": ""}]
        ask("queue"), ask("runs", start=0, count=30)

    def brushed():
        filtered("brush", {"x": [0, 0.6], "y": [0, 0.6], "unit": "step", "method": "pca"})
        ask("atlas_selection", unit="step")

    def opened(run_id):
        ask("run", run_id=run_id), ask("steps", run_id=run_id, start=0, count=40)

    wb = timed("imports", _imported)
    with tempfile.TemporaryDirectory() as labels:
        explorer = timed("`explore(load(store))`", lambda: wb.explore(wb.load(sys.argv[1]), labels))
        timed("first screen", lambda: (ask("overview"), ask("causes"), ask("runs", start=0, count=30)))
        timed("first run", lambda: opened(explorer.run_id))
        timed("filter by pattern", lambda: filtered("pattern", explorer.patterns.table["pattern"].iloc[0]))
        timed("filter by condition", lambda: filtered("text", "n_steps > 20"))
        for text in ("HAT123", "gift card"):  # In a few steps, and in a tenth of them.
            timed(f"search of all step text for “{text}”", partial(filtered, "text", text))
        timed("causes of the runs found", lambda: ask("causes"))
        timed("another run", lambda: opened(explorer.suspects["run_id"].iloc[-1]))
        timed("atlas", explorer._atlas.atlas)
        timed("filter by brush", brushed)
        timed("rest of UMAP", explorer._atlas.jobs["step"].wait)
        explorer.close()


def _imported():
    import workbench as wb

    _ = wb.load, wb.explore
    return wb


def _detail(done):
    return f"{done.wall:.0f} s on the clock, peak {done.peak_mb:,.0f} MB"
