"""How often ``workbench check`` raises a false alarm, finds a planted fault, and judges real versions."""

import copy
import os
import random
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from tests.benchmarks.planted_faults import KINDS
from workbench.comparison.gate.decision import decide
from workbench.comparison.gate.faults import gather
from workbench.comparison.gate.settings import Settings
from workbench.corpus import corpus_of, run_records
from workbench.corpus.concatenation import joined

SPLITS = 200
SPLITS_PER_FAULT = 10
PLANTED = 15
# The gate was designed on the plantings of seed 0.
SEED = 100
DEFAULTS = Settings()


def random_half(runs, rng, *, within_task=True, first=()):
    draw = pd.Series(rng.random(len(runs)))
    draw.iloc[list(first)] -= 1
    return ((draw.groupby(runs["task_id"]) if within_task else draw).rank(pct=True) <= 0.5).to_numpy()


def without_verdicts(corpus):
    records = run_records(corpus)
    for run in records:
        run.success = run.score = run.reference = None
    return corpus_of(records)


def false_alarms(corpus, *, within_task=True):
    """The evidence does not depend on the sides, so one diagnosis serves every split."""
    rng, evidence = np.random.default_rng(0), gather(corpus, DEFAULTS)
    halves = [random_half(corpus.runs, rng, within_task=within_task) for _ in range(SPLITS)]
    decisions = [decide(evidence, is_new, DEFAULTS) for is_new in halves]
    uncorrected = sum(any(each.p_value < 0.05 for each in one.results) for one in decisions)
    return f"{sum(one.has_failed for one in decisions)} of {SPLITS} fail; uncorrected, {uncorrected}"


def planted_fault(corpus, plant, seed, *, fails):
    """In how many splits the gate fails, names the fault, and a test of the pass rate alone would fail.

    The planted runs are always new, and the other trials are split afresh each time.
    """
    rng, records = random.Random(seed), copy.deepcopy(run_records(corpus))
    half = np.flatnonzero(random_half(corpus.runs, splitter := np.random.default_rng(seed))).tolist()
    planted = []
    for row in rng.sample(half, len(half)):
        if len(planted) < PLANTED and plant(run := records[row], rng):
            for number, step in enumerate(run.steps):
                step.step = step.turn = step.source_index = number
            if fails:
                run.success, run.score = False, 0.0
            planted.append(row)
    evidence, counts = gather(corpus_of(records), DEFAULTS), np.zeros(3, int)
    for _ in range(SPLITS_PER_FAULT):
        decision = decide(evidence, random_half(corpus.runs, splitter, first=planted), DEFAULTS)
        is_lower = any(each.fault.kind == "pass_rate" and each.p_value < 0.05 for each in decision.results)
        counts += [decision.has_failed, any(is_named(each, planted) for each in decision.results), is_lower]
    return counts


def is_named(result, planted):
    """It fails the gate, most planted runs show it, and they are most of what it gained in 100 runs."""
    if result.status != "failed" or result.fault.kind == "pass_rate":
        return False
    return 2 * len(set(result.runs) & set(planted)) > max(len(planted), 100 * result.change.difference)


def planted_faults(corpus, seed, *, fails):
    rows = {
        kind: planted_fault(corpus, plant, seed + number, fails=fails)
        for number, (kind, plant) in enumerate(KINDS.items())
    }
    table = pd.DataFrame.from_dict(rows, "index", columns=["fails", "named", "pass rate alone"])
    return f"{table}\nOf {len(rows) * SPLITS_PER_FAULT}: {table.sum().to_dict()}"


def stated_drop(corpus):
    """How often a drop of the size that the gate says it could show does fail it."""
    rng, evidence, drops, failed = np.random.default_rng(0), gather(corpus, DEFAULTS), [], []
    for _ in range(SPLITS):
        is_new = random_half(corpus.runs, rng)
        drops.append(decide(evidence, is_new, DEFAULTS).of_pass_rate.smallest_change())
        passed = corpus.runs["success"].to_numpy(bool).copy()
        passed[rng.choice(np.flatnonzero(passed & is_new), round(drops[-1] * is_new.sum()), False)] = False
        worse = evidence._replace(runs=corpus.runs.assign(success=passed))
        failed.append(decide(worse, is_new, DEFAULTS).has_failed)
    return f"a median of {np.median(drops):.0%}, which fails {sum(failed)} of {SPLITS}"


def verdict(old, new):
    both = joined({"old": old, "new": new})
    decision = decide(gather(both, DEFAULTS), (both.runs["group"] == "new").to_numpy(bool), DEFAULTS)
    worse = [
        f"{e.fault.name} ({e.reason})"
        for e in decision.results
        if e.reason in ("clear", "lost", "outweighed")
    ]
    return f"{'fails' if decision.has_failed else 'passes'} {' '.join(worse)}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", wb.WorkbenchWarning)
    corpora = Path(os.environ["WORKBENCH_TEST_DATA"], "corpora")
    airline = wb.load(corpora / "tau-airline")
    print("Each task's trials halved:", false_alarms(airline))
    print("The same, without verdicts or key:", false_alarms(without_verdicts(airline)))
    print("All runs halved:", false_alarms(airline, within_task=False))
    print("The smallest drop that it states:", stated_drop(airline))
    for folder, names in (
        ("tau2-retail-versions", ("gemini-3-flash_base", "gpt-5-nano_base")),
        ("tau2-telecom", ("gpt-4.1", "fine-tuned")),
    ):
        jobs = {name: wb.load(corpora / folder / name) for name in names}
        for old, new in permutations(jobs):
            print(f"{new} against {old}:", verdict(jobs[old], jobs[new]))
    print("Planted, and the run fails:", planted_faults(airline, SEED, fails=True), sep="\n")
    print(
        "Planted, with no verdicts:", planted_faults(without_verdicts(airline), SEED, fails=False), sep="\n"
    )
