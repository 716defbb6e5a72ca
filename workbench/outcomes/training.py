"""Fitting on a corpus, and measuring the fit on tasks that were held out of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.identity import digest_of
from workbench.errors import WorkbenchError
from workbench.intervals import RESAMPLES, task_codes
from workbench.localizer.scorer import Floats
from workbench.outcomes.evidence import dissents, evidence_of
from workbench.outcomes.regression import (
    FEWEST_TASKS,
    Codes,
    Flags,
    RowFacts,
    TrainingRows,
    can_learn,
    fit_regression,
)
from workbench.outcomes.serialization import Learned, Quality
from workbench.phrasing import counted
from workbench.trace.trace import Trace, by_task, traces_of

# These bound the memory that a fit takes, whatever the size of the store.
MOST_RUNS, MOST_STEPS, MOST_TRIALS = 5000, 250_000, 50
_CUTS = (4, 8, 16, 32, 64, 128)


def learn(corpus: Corpus, seed: int) -> Learned:
    graded = _training_runs(corpus, seed)
    whole, early = TrainingRows(), TrainingRows()
    digests, tools = set[str](), set[str]()
    all_trials = (trials for batch in graded.batches() for trials in by_task(traces_of(batch)))
    for task, trials in enumerate(all_trials):
        runs = list(map(evidence_of, trials))
        for trace, run, dissent in zip(trials, runs, dissents(runs), strict=True):
            failed, level = not trace.run.success, dissent.level if dissent else np.nan
            whole.add(run.clues, (failed, task, level, np.nan, len(run.trace.steps)))
            for upto in (cut for cut in _CUTS if cut <= len(run.trace.steps)):
                written = sum(len(step.text or step.args or "") for step in trace.steps[:upto])
                early.add(evidence_of(trace, upto).clues, (failed, task, np.nan, upto, written))
            digests.add(fingerprint(trace))
            tools.update(call.tool for call in run.trace.calls)
    fitted, facts = fit_regression(whole, seed), whole.facts
    quality = [
        *_quality("whole run and other trials", facts, fitted.among_trials, seed),
        *_quality("whole run", facts, fitted.alone, seed),
    ]
    early_regression, facts = None, early.facts
    if can_learn(facts.failed, facts.task):
        early_regression, chances, _ = fit_regression(early, seed)
        for upto in _CUTS:
            of_cut = np.where(facts.upto == upto, chances, np.nan)
            quality += _quality(f"first {upto} steps", facts, of_cut, seed)
    return Learned(
        seed=seed,
        base_rate=float(whole.facts.failed.mean()),
        quality=quality,
        tools=sorted(tools),
        fitted_runs=sorted(digests),
        whole=fitted.regression,
        early=early_regression,
    )


def fingerprint(trace: Trace) -> str:
    return digest_of(trace.steps)[:16]


def auroc(failed: Flags, scores: Floats) -> float:
    """The chance that a failed run scores above a passing one. NaN without both."""
    return _weighted_auroc(failed, np.unique(scores, return_inverse=True)[1], np.ones(len(failed)))


def resampled_aurocs(failed: Flags, scores: Floats, task: Codes, seed: int) -> Floats:
    """The AUROC in each resample of whole tasks. One seed gives the same resamples for any scores."""
    task, level = (np.unique(each, return_inverse=True)[1] for each in (task, scores))
    tasks = task.max() + 1
    draws = np.random.default_rng(seed).multinomial(tasks, np.full(tasks, 1 / tasks), RESAMPLES)
    found = np.array([_weighted_auroc(failed, level, counts[task]) for counts in draws])
    return found[~np.isnan(found)]


def _weighted_auroc(failed: Flags, level: Codes, weights: Floats) -> float:
    """``level`` numbers the distinct scores, from the lowest."""
    failures, passes = (np.bincount(level, weights * side) for side in (failed, ~failed))
    pairs = failures.sum() * passes.sum()
    return float(failures @ (passes.cumsum() - passes / 2) / pairs) if pairs else np.nan


def _quality(sees: str, facts: RowFacts, chances: Floats, seed: int) -> Iterator[Quality]:
    rows = ~np.isnan(chances)
    failed, task, length, chances = facts.failed[rows], facts.task[rows], facts.length[rows], chances[rows]
    if not can_learn(failed, task):
        return
    # Where it is short runs that fail, length is as good a guide the other way round.
    length = length if auroc(failed, length) >= 0.5 else -length
    own, by_length = (resampled_aurocs(failed, each, task, seed) for each in (chances, length))
    low, high = np.quantile(own, [0.025, 0.975]).tolist()
    yield Quality(
        sees, len(failed), int(failed.sum()), auroc(failed, chances), low, high, auroc(failed, length),
        float(np.mean((chances - failed) ** 2)), float(failed.var()),
        bool(np.quantile(own - by_length, 0.05) > 0),
    )  # fmt: skip


def _training_runs(corpus: Corpus, seed: int) -> Corpus:
    """The graded runs or, of very many, those of tasks drawn at random."""
    runs = corpus.runs[corpus.runs["success"].notna()]
    failed, task = ~runs["success"].to_numpy(bool), task_codes(runs)
    if not can_learn(failed, task):
        in_failed, in_passed = (counted(len(set(task[side])), "task") for side in (failed, ~failed))
        raise WorkbenchError(
            f"fit needs failed runs of at least {FEWEST_TASKS} tasks, and passing runs of as many. This "
            f"corpus has failed runs of {in_failed} and passing runs of {in_passed}. Grade more runs, and "
            "give their verdicts to wb.load as outcomes=."
        )
    random = np.random.default_rng(seed)
    order = np.lexsort((random.random(len(task)), random.permutation(task.max() + 1)[task]))
    order = order[pd.Series(order).groupby(task[order]).cumcount() < MOST_TRIALS]
    fits = runs["n_steps"].to_numpy(int)[order].cumsum() <= MOST_STEPS
    chosen = np.sort(order[fits][:MOST_RUNS])
    if not can_learn(failed[chosen], task[chosen]):
        raise WorkbenchError(
            f"fit reads at most {MOST_RUNS:,} runs and {MOST_STEPS:,} steps, and a random sample of that "
            "size has too few runs of one verdict. Use corpus.filter to keep fewer runs of the other."
        )
    return corpus if len(chosen) == len(corpus.runs) else corpus.filter(runs["run_id"].iloc[chosen].tolist())
