"""The table of docs/performance.md. Run it as ``make bench``, or ``make bench ONLY="loading growth"``.

WORKBENCH_TEST_DATA names the real logs. WORKBENCH_SCOUT_PYTHON names a Python that has ``inspect-scout`` and
``harbor``. WORKBENCH_BENCH names a folder in which to keep the copied logs between runs.
"""

import copy
import gc
import json
import os
import platform
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import workbench as wb
from tests.benchmarks import browser_speed, large_store, replicas
from tests.benchmarks.processes import measured, row
from tests.support import call, run
from workbench.corpus import corpus_of, run_records

ANALYSES = (wb.detect, wb.localize, wb.find_patterns, wb.explain)
LOAD = """
import os, sys, psutil, workbench as wb
from tests.benchmarks.processes import highest_resident
wb.datasets.load("sample")
before = psutil.Process().memory_info().rss
corpus = wb.load(sys.argv[1])
corpus.steps
print(highest_resident(os.getpid()) - before)
"""
FRAMES = "import sys, workbench as wb; corpus = wb.load(sys.argv[1]); corpus.steps; print(len(corpus.runs))"
SCOUT = """
import asyncio, os, sys, tempfile
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or it is downloaded on import.
import pandas as pd
from inspect_scout import sources, transcripts_db

async def main(source, logs):
    with tempfile.TemporaryDirectory() as folder:
        async with transcripts_db(folder) as database:
            await database.insert(getattr(sources, source)(logs))
        tables = [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".parquet")]
        print(len(pd.concat(map(pd.read_parquet, tables))))

asyncio.run(main(*sys.argv[1:]))
"""


def seconds(work, *arguments):
    gc.collect()
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def parsing_seconds(logs):
    """Standard ``json`` on bytes that are already in memory, keeping nothing."""
    documents = [path.read_bytes() for path in logs.rglob("*.json")]
    documents += [line for path in logs.rglob("*.jsonl") for line in path.read_bytes().splitlines() if line]
    return seconds(lambda: all(json.loads(document) is not ... for document in documents))


def logs_of(folder, name, megabytes=100):
    return replicas.write(folder / f"{name}-{megabytes}", replicas.COPIES[name](), megabytes=megabytes)


def tau_runs(folder, runs):
    return replicas.write(folder / f"runs-{runs}", replicas.tau_copies(), count=runs // 200)


def loading(folder):
    wb.datasets.load("sample")
    for name in replicas.COPIES:
        logs, tenth = logs_of(folder, name), logs_of(folder, name, 10)
        # Taken in turns, so that a busy spell of the machine falls on all three.
        rounds = [(parsing_seconds(logs), seconds(wb.load, logs), seconds(wb.load, tenth)) for _ in range(3)]
        parse, load, small = map(min, zip(*rounds, strict=True))
        size = replicas.size_of(logs)
        row(f"`load`, {name}: CPU over `json`", load / parse, f"{load:.2f} s, {parse:.2f} s")
        row(f"`load`, {name}: added memory over input", measured(LOAD, logs).said / size)
        row(f"`load`, {name}: ten times the bytes", load / small * 10 * replicas.size_of(tenth) / size)


def scout(folder):
    if not (python := os.environ.get("WORKBENCH_SCOUT_PYTHON")):
        print("Inspect Scout was not measured: WORKBENCH_SCOUT_PYTHON is not set.")
        return
    measured("import inspect_scout", python=python)  # The first import compiles it.
    for name, source in (("Harbor", "atif"), ("Claude Code", "claude_code")):
        logs = logs_of(folder, name)
        rounds = [(measured(FRAMES, logs), measured(SCOUT, source, logs, python=python)) for _ in range(2)]
        ours, theirs = (min(turns, key=lambda turn: turn.wall) for turns in zip(*rounds, strict=True))
        detail = f"{theirs.wall:.1f} s for {theirs.said} transcripts, {ours.wall:.1f} s for {ours.said} runs"
        row(f"Inspect Scout over `load`, {name}: on the clock", theirs.wall / ours.wall, detail)
        row("The same in CPU", theirs.cpu / ours.cpu, f"{theirs.cpu:.1f} s, {ours.cpu:.1f} s")


def analysis_seconds(corpus):
    """What each adds to the one before, on a corpus that remembers nothing."""
    fresh = corpus.filter(corpus.runs["run_id"])
    return [seconds(analysis, fresh) for analysis in ANALYSES]


def diagnosis(folder):
    wb.find_patterns(wb.datasets.load("sample"))
    logs = tau_runs(folder, 10_000)
    parse = parsing_seconds(logs)
    small, large = (analysis_seconds(wb.load(each)) for each in (tau_runs(folder, 1_000), logs))
    parse = min(parse, parsing_seconds(logs))
    detail = f"{' + '.join(f'{each:.1f}' for each in large)} s, {parse:.2f} s"
    row("The four analyses, 10,000 runs: CPU over `json`", sum(large) / parse, detail)
    for analysis, few, many in zip(ANALYSES, small, large, strict=True):
        row(f"`{analysis.__name__}`: 10,000 runs over 1,000", many / few)


def growth(folder):
    """A failed and a passing run made of real steps, which differ in one step of fifty."""
    steps = [step for each in run_records(wb.load(tau_runs(folder, 1_000))) for step in each.steps[1:]]

    def timed(length):
        kept = [step for number, step in enumerate(steps[:length]) if number % 50]
        twins = corpus_of(
            [
                run("a", *map(copy.copy, steps[:length]), task_id="t", success=False),
                run("b", *map(copy.copy, kept), task_id="t", success=True),
            ]
        )
        log = folder / f"long-{length}.json"
        rows = json.loads(
            twins.steps_of("a")[["kind", "text", "tool", "args", "result"]].to_json(orient="records")
        )
        log.write_text(json.dumps([{"run_id": "a", **each} for each in rows]))
        rounds = [
            [seconds(wb.load, log), *analysis_seconds(twins), seconds(wb.align, twins, "a", "b")]
            for _ in range(2)
        ]
        return map(min, zip(*rounds, strict=True))

    for work, short, long in zip((wb.load, *ANALYSES, wb.align), timed(2_000), timed(20_000), strict=True):
        row(f"`{work.__name__}`: runs of 20,000 steps over 2,000", long / short, f"{long:.2f} s")

    def with_result(lines):
        output = "".join(f"INFO 2031-01-01 order A-1001 line {n} of src/app.py\n" for n in range(lines))
        log = run(
            "a", call("bash", {"command": "cat app.log"}, output, error=True), call("get", {"id": "A-1001"})
        )
        return min(seconds(wb.detect, corpus_of([log])) for _ in range(3))

    short, long = with_result(36_000), with_result(360_000)
    row("`detect`: a result of 20 MB over one of 2 MB", long / short, f"{long:.2f} s")


def reporting(folder):
    wb.write_report(wb.datasets.load("sample"), folder / "report.html")
    corpus = wb.load(tau_runs(folder, 1_000))
    diagnosing = sum(analysis_seconds(corpus))
    diagnosed = corpus.filter(corpus.runs["run_id"])
    for analysis in ANALYSES:
        analysis(diagnosed)
    for state, runs in (("not yet diagnosed", corpus), ("already diagnosed", diagnosed)):
        writing = seconds(wb.write_report, runs, folder / "report.html")
        detail = f"{writing:.1f} s, {diagnosing:.1f} s"
        row(f"`write_report` on 1,000 runs {state}, over their diagnosis", writing / diagnosing, detail)


def pairs(folder):
    corpus = wb.load(tau_runs(folder, 1_000))

    def timed(trials):
        chosen = run_records(corpus.filter(corpus.runs["run_id"][:trials]))
        one_task = corpus_of([replace(each, task_id="t") for each in chosen])
        export = partial(wb.export.preference_pairs, one_task, folder / "pairs.jsonl", overwrite=True)
        return min(seconds(export) for _ in range(2))

    few, many = timed(100), timed(1_000)
    row("`preference_pairs`: 1,000 trials of a task over 100", many / few, f"{many:.2f} s")


def importing(_folder):
    codes = ("import pandas", "import workbench", "import workbench; workbench.load")
    pandas, bare, ready = (min(measured(code).cpu for _ in range(4)) for code in codes)
    row("`import workbench` over `import pandas`", bare / pandas)
    row("The same, with `load` and all that it imports", ready / pandas)


def first_screen(_folder):
    browser_speed.in_jupyterlab(browser_speed.first_explorer)


def explorer(folder):
    large_store.explore_in_browser(large_store.measure(folder, runs=100_000))


def ten_million(folder):
    """Left out unless named: it writes 8.5 GB of logs, and takes 45 minutes of CPU."""
    large_store.measure(folder, runs=472_400)


USUAL = (loading, scout, diagnosis, growth, reporting, pairs, importing, first_screen, explorer)

if __name__ == "__main__":
    parts = {part.__name__: part for part in (*USUAL, ten_million)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(parts)}.")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        for part in [parts[name] for name in sys.argv[1:]] or USUAL:
            part(Path(os.environ.get("WORKBENCH_BENCH", scratch)))
