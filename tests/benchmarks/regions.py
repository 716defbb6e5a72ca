"""Whether wb.regions finds a behaviour planted in real failed runs, and nothing in shuffled verdicts.

The baseline counts steps and not runs: Fisher's test of each region, with the same correction.
Run as ``python -m tests.benchmarks.regions [corpus ...]``.
"""

import copy
import os
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

import workbench as wb
from tests.support import say
from workbench.comparison.regions import over_representation
from workbench.corpus import corpus_of, run_records
from workbench.intervals import LEVEL, benjamini_hochberg
from workbench.meaning.atlas import atlas_of

CORPORA = ("tau-airline", "tau2", "swe-bench-mini", "tau2-retail-versions")
SHUFFLES = 200
IN_FAILED, IN_PASSED = 0.4, 0.03
# A planted step is one wording of each part. No check covers these.
BEHAVIORS = {
    "guesses": [
        ["I can't recall the exact value,", "I don't have the value at hand,", "The value escapes me,"],
        ["so I'll go with my best guess.", "so I will just guess.", "but a rough guess should do."],
        ["", "It is probably close enough.", "That is probably fine."],
    ],
    "blames": [
        ["Frankly, this is your own fault:", "This mess is your fault:", "You only have yourself to blame:"],
        ["you should have read the terms.", "you should have been more careful.", "you were careless."],
    ],
    "postpones": [
        [
            "Let's leave this for tomorrow.",
            "This can wait until tomorrow.",
            "I'll put this off until next week.",
        ],
        ["There is no rush.", "Somebody will pick it up later.", "No rush, it will get done later."],
    ],
}


def planted(corpus, parts):
    """The corpus with the behaviour in place of a message of some runs, and the steps that were replaced."""
    rng, runs, steps = random.Random(0), copy.deepcopy(run_records(corpus)), set()
    for run in runs:
        places = [step.step for step in run.steps if step.kind in ("message", "thought")]
        if places and rng.random() < (IN_PASSED if run.success else IN_FAILED):
            at = rng.choice(places)
            text = " ".join(map(rng.choice, parts)).strip()
            run.steps[at] = say(text, actor=run.steps[at].actor, step=at, turn=run.steps[at].turn)
            steps.add((run.run_id, at))
    return corpus_of(runs), steps


def recovery(corpus, parts):
    corpus, steps = planted(corpus, parts)
    points = wb.embed(corpus, method="pca")
    is_planted = pd.Series([each in steps for each in zip(points["run_id"], points["step"], strict=True)])
    topic = points["topic"][is_planted].mode()[0]
    inside = points["topic"] == topic
    found = wb.regions(corpus).set_index("topic").loc[topic]
    is_found = found["over_represented"] and is_planted[inside].mean() > 0.5
    return (
        f"{'found' if is_found else 'MISSED'}: {topic!r} has {(is_planted & inside).sum()} of {len(steps)} "
        f"planted steps among its {inside.sum()}, p = {found['p_value']:.2g}"
    )


def false_alarms(corpus, within=None):
    """Shuffling within a column keeps the hard tasks hard, or the weak models weak."""
    rng, atlas, runs = np.random.default_rng(0), atlas_of(corpus, "step"), corpus.runs
    verdicts = runs["success"].astype(object).map({True: "passed", False: "failed"})
    sizes, alarms = np.bincount(atlas.topics), []
    for _ in range(SHUFFLES):
        groups = verdicts.groupby(runs[within] if within else np.zeros(len(runs)))
        shuffled = groups.transform(lambda own: rng.permutation(own.to_numpy()))
        failed = shuffled.eq("failed").to_numpy()[atlas.runs]
        fisher = hypergeom.sf(np.bincount(atlas.topics, failed) - 1, len(failed), failed.sum(), sizes)
        ours = over_representation(atlas, runs, shuffled)["over_represented"]
        alarms.append((ours.any(), (benjamini_hochberg(pd.Series(fisher)) < LEVEL).any()))
    return "{} of {n} shuffles show a region; counting steps, {}".format(*np.sum(alarms, axis=0), n=SHUFFLES)


if __name__ == "__main__":
    for name in sys.argv[1:] or CORPORA:
        folder = Path(os.environ["WORKBENCH_TEST_DATA"], "corpora", name)
        jobs = {job.name: job for job in sorted(folder.iterdir()) if job.is_dir()}
        corpus = wb.load(jobs if name.startswith("tau2-") else folder)
        for behavior, parts in BEHAVIORS.items():
            print(f"{name}, {behavior}:", recovery(corpus, parts), flush=True)
        print(f"{name}, all verdicts shuffled:", false_alarms(corpus))
        for column in ("task_id", "group"):
            if (corpus.runs.groupby(column)["success"].nunique() > 1).sum() > 5:
                print(f"{name}, shuffled within each {column}:", false_alarms(corpus, column))
