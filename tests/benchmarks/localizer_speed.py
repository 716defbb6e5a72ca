"""CPU time of localizing, fitting and aligning, as ratios.

WORKBENCH_TEST_DATA=... python -m tests.benchmarks.localizer_speed
"""

import copy
import json
import os
import time
from pathlib import Path

import pandas as pd

import workbench as wb
from tests.benchmarks.localizer_coefficients import real
from tests.support import run
from workbench.corpus import corpus_of, run_records


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def least_seconds(work, *arguments):
    return min(seconds(work, *arguments) for _ in range(3))


def copies(name, times):
    runs = [copy.copy(original) for _ in range(times) for original in run_records(real(name))]
    for number, each in enumerate(runs):
        each.run_id, each.task_id = str(number), f"{each.task_id}/{number // len(real(name))}"
    return corpus_of(runs)


def beside_parsing(name, times):
    """What localize adds once detect has run, over json.loads of the same logs."""
    files = [
        path.read_bytes() for path in Path(os.environ["WORKBENCH_TEST_DATA"], "corpora", name).rglob("*.json")
    ]
    parsing = min(sum(seconds(json.loads, file) for file in files) for _ in range(3)) * times
    corpus = copies(name, times)
    wb.detect(corpus)
    return least_seconds(wb.Localizer().predict, corpus) / parsing


def twins(length):
    """A failed and a passing run that differ in one step of fifty."""
    steps = [step for each in run_records(real("tau-airline")) for step in each.steps[1:]]
    steps = (steps * (length // len(steps) + 1))[:length]
    kept = [step for number, step in enumerate(steps) if number % 50]
    runs = corpus_of(
        [
            run("a", *map(copy.copy, steps), task_id="t", success=False),
            run("b", *map(copy.copy, kept), task_id="t", success=True),
        ]
    )
    wb.detect(runs)
    return runs


def fitting():
    corpus = copies("tau-airline", 1)
    labels = pd.DataFrame(
        {"run_id": corpus.runs["run_id"], "step": corpus.runs["n_steps"] // 2, "kind": "critical"}
    )
    return seconds(wb.Localizer().fit, corpus, labels)


if __name__ == "__main__":
    wb.localize(wb.datasets.load("sample"))
    for attempt in ("first", "second"):
        print(f"fit on 200 runs, checks included, {attempt} call: {fitting():.2f} s")
    for name, times in [
        ("tau-airline", 1),
        ("tau-airline", 15),
        ("terminal-bench-harbor", 1),
        ("swe-bench-mini", 1),
        ("who-and-when", 1),
    ]:
        print(f"localize, {name} x{times}: {beside_parsing(name, times):.1f} times json.loads")
    short, long = twins(4000), twins(40_000)
    works = {"localize": wb.Localizer().predict, "align": lambda corpus: wb.align(corpus, "a", "b")}
    for name, work in works.items():
        ratio = least_seconds(work, long) / least_seconds(work, short)
        print(f"{name}, a run ten times as long: {ratio:.1f} times the time")
