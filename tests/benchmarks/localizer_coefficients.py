"""Refit the coefficients that ship with the localizer.

WORKBENCH_TEST_DATA=... python -m tests.benchmarks.localizer_coefficients
"""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import workbench as wb
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.inputs import critical_steps
from workbench.diagnosis.suspects import described_runs
from workbench.intervals import task_codes
from workbench.localizer import serialization
from workbench.localizer.features import FEATURES
from workbench.localizer.scorer import LinearScorer
from workbench.localizer.turns import Turns

FAILURES = pd.read_csv(Path(__file__).with_name("labels") / "failures.csv")
"""Model-labelled. ``aside`` marks the tasks that nothing was designed from."""
PUBLIC = ("who-and-when", "agentrx-retail", "trail-swe")
CORPORA = (*PUBLIC, *sorted(set(FAILURES["corpus"])))
# The prior's standard deviations, for a shared coefficient and for a setting's own.
SCALES = (0.3, 0.15)
PRIORS = {name: feature.prior for name, feature in FEATURES.items()}


class Labelled(NamedTuple):
    turns: Turns
    critical: list[int]

    @property
    def example(self):
        return self.turns.example._replace(critical=self.critical)


@cache
def real(name):
    folder = Path(os.environ["WORKBENCH_TEST_DATA"], "corpora", name)
    if name in ("tau2-retail-versions", "tau2-telecom"):
        return wb.load({job.name: job for job in sorted(folder.iterdir()) if job.is_dir()})
    return wb.load([folder, folder.with_name(f"{name}-second-labels")] if name == "who-and-when" else folder)


def labels_of(name):
    if name not in PUBLIC:
        return FAILURES.loc[FAILURES["corpus"] == name, ["run_id", "step"]].dropna().assign(kind="critical")
    labels = real(name).labels
    if name == "trail-swe":
        return labels[labels["note"].str.startswith("High impact.")].assign(kind="critical")
    return labels


@cache
def labelled(name, use_reference):
    corpus = real(name)
    critical = critical_steps(corpus, labels_of(name))
    tasks = task_codes(corpus.runs)
    corpus = corpus.filter(np.isin(tasks, tasks[corpus.runs["run_id"].isin(list(critical))]))
    return [
        Labelled(run, [run.position_of[step] for step in critical[run.trace.run.run_id]])
        for batch in Diagnosis(corpus, use_reference=use_reference).batches()
        for run in described_runs(batch, lambda run: run.run_id in critical, {})
    ]


def refitted(without=()):
    """The coefficients that would ship if these tasks had never been labelled.

    Most logs come with no answer key, so each run is learned from both with its key and without.
    """
    runs = [run for name in CORPORA for keyed in (True, False) for run in labelled(name, keyed)]
    # The prior of early_action rests on 140 published runs, and no corpus here is of their kind.
    scorer = LinearScorer(PRIORS, SCALES, lambda name: 0.02 if name.endswith("early_action") else None)
    scorer.fit([run.example for run in runs if run.turns.task not in without])
    return {name: round(value, 3) for name, value in scorer.coefficients.items() if abs(value) >= 0.01}


if __name__ == "__main__":
    serialization.write(serialization.SHIPPED, serialization.SavedLocalizer(refitted()))
    print(f"Wrote {serialization.SHIPPED.name}.")
