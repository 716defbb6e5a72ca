"""How good the patterns are on real runs. Prints their tables in docs/accuracy.md.

python -m tests.benchmarks.pattern_quality [mechanism] [held-out] [planted] [embedders]

It needs the folder that WORKBENCH_TEST_DATA names, and for the embedders the semantic extra.
"""

import json
import os
import random
import sys
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import workbench as wb
from tests.benchmarks.further_faults import KEPT_BACK
from tests.benchmarks.planted_faults import KINDS, planted
from workbench.corpus import run_records

_CHANGES = ("book_", "cancel_", "update_", "send_")


def folder(name):
    return Path(os.environ["WORKBENCH_TEST_DATA"], "corpora", name)


@cache
def real(name):
    return wb.load(folder(name))


def mechanisms(corpus):
    """How each failed tau-airline run departs from its key, worked out apart from the product's checks."""
    found = {}
    for run in run_records(corpus.filter("success == False")):
        made = [(s.tool, json.loads(s.args)) for s in run.steps if (s.tool or "").startswith(_CHANGES)]
        due = [(a["tool"], a["args"]) for a in run.reference["actions"] if a["tool"].startswith(_CHANGES)]
        extra = {tool for tool, args in made if (tool, args) not in due}
        missing = {tool for tool, args in due if (tool, args) not in made}
        found[run.run_id] = (
            "wrong" if extra & missing else "extra" if extra else "missing" if missing else "other"
        )
    return pd.Series(found)


def groups(found):
    """Each failure's main pattern. Those that fit none are one group."""
    return found.members.set_index("run_id")["pattern"].fillna("none").astype(str)


def by_gravest_finding(corpus, use_reference=True, **_):
    """The baseline: each failure goes with the check of its most severe finding."""
    findings = wb.detect(corpus, use_reference=use_reference).query("severity > 0.16")
    gravest = findings.sort_values("severity", ascending=False, kind="stable").drop_duplicates("run_id")
    failed = corpus.runs.loc[~corpus.runs["success"].fillna(False), "run_id"]
    return gravest.set_index("run_id")["check"].reindex(failed).fillna("none").astype(str)


def mechanism_scores(corpus, **options):
    found = wb.find_patterns(corpus, **options)
    group = groups(found)
    baseline = by_gravest_finding(corpus, **options)[group.index]
    tasks = corpus.runs.set_index("run_id")["task_id"][group.index].astype(str)
    return {
        "patterns": len(found),
        "median tasks": found.table["tasks"].median(),
        "fit none": int((group == "none").sum()),
        "AMI with task": adjusted_mutual_info_score(tasks, group),
        "AMI with mechanism": adjusted_mutual_info_score(mechanisms(corpus)[group.index], group),
        "baseline with task": adjusted_mutual_info_score(tasks, baseline),
        "baseline with mechanism": adjusted_mutual_info_score(mechanisms(corpus)[group.index], baseline),
    }


def held_out_rules(corpus, seed):
    """How many rules found on half of the tasks mark failures on the other half (one-sided Fisher, 5%)."""
    tasks = sorted(set(corpus.runs["task_id"]))
    first = corpus.runs["task_id"].isin(random.Random(seed).sample(tasks, len(tasks) // 2))
    other = corpus.filter(~first)
    found = wb.find_patterns(corpus.filter(first), use_reference=False)
    table = found.apply(other).table
    passed = int(other.runs["success"].sum())
    failed, clear = len(other) - passed, 0
    for row in table[table["pattern"].isin(found.table["pattern"])].itertuples():
        passes = round(row.share_passed * passed)
        counts = [[row.runs, failed - row.runs], [passes, passed - passes]]
        clear += fisher_exact(counts, alternative="greater").pvalue < 0.05
    return int(clear)


def planted_score(source, seed, *, among=KINDS, keep_originals=True, passes=True, baseline=False, **options):
    rng = random.Random(seed)
    kinds = {kind: among[kind] for kind in rng.sample(sorted(among), rng.randint(4, 6))}
    corpus, truth = planted(
        source, kinds, seed=seed, each=15 if keep_originals else 10, keep_originals=keep_originals
    )
    corpus = corpus if passes else corpus.filter("success == False")
    group = by_gravest_finding(corpus, **options) if baseline else groups(wb.find_patterns(corpus, **options))
    return adjusted_rand_score([truth[run_id] for run_id in group.index], group)


def mechanism():
    corpus = real("tau-airline")
    return [{"answer key": key, **mechanism_scores(corpus, use_reference=key)} for key in (True, False)]


def held_out():
    counts = np.array([held_out_rules(real("tau-airline"), seed) for seed in range(100, 120)])
    return [
        {"splits": len(counts), "median rules": np.median(counts), "two or more": int((counts >= 2).sum())}
    ]


def planted_kinds():
    """The search was designed on other kinds of fault, and on seeds below 100."""
    settings = {
        "key and originals": {},
        "neither": {"keep_originals": False, "use_reference": False},
        "no passes": {"passes": False},
    }
    draws = list(zip(cycle(("tau-airline", "agentrx-retail", "tau2")), range(100, 112)))

    def score(**options):
        return np.mean([planted_score(real(name), seed, among=KEPT_BACK, **options) for name, seed in draws])

    return [
        {"setting": setting, "patterns": score(**options), "baseline": score(baseline=True, **options)}
        for setting, options in settings.items()
    ]


def embedders():
    corpus, rows = real("tau-airline"), []
    truth, task = mechanisms(corpus), corpus.runs.set_index("run_id")["task_id"]
    for embedder in ("tfidf", "minilm"):
        row = {"embedder": embedder}
        for key, words in ((True, "key"), (False, "no key")):
            row[f"AMI, {words}"] = mechanism_scores(corpus, use_reference=key, embedder=embedder)[
                "AMI with mechanism"
            ]
            found, alike = wb.find_patterns(corpus, use_reference=key, embedder=embedder), []
            for run_id in truth.index:
                others = [
                    other for other in found.nearest(run_id, top=8)["run_id"] if task[other] != task[run_id]
                ]
                alike += [truth[other] == truth[run_id] for other in others[:5]]
            row[f"neighbours alike, {words}"] = np.mean(alike)
        row["planted ARI"] = np.mean(
            [planted_score(corpus, seed, embedder=embedder) for seed in range(100, 110)]
        )
        rows.append(row)
    return rows


PARTS = {"mechanism": mechanism, "held-out": held_out, "planted": planted_kinds, "embedders": embedders}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}\n{pd.DataFrame(PARTS[part]()).round(2).to_string(index=False)}", flush=True)
