"""False alarms of history, new patterns and regression sets on unchanged runs, and the error of fewer tasks.

``python -m tests.benchmarks.weekly_loop [history] [new] [fixes] [subsets]``
"""

import sys
import tempfile
import warnings
from collections import defaultdict
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from tests.benchmarks.replicas import outside
from workbench.comparison.occurrences import occurrences
from workbench.comparison.trends import history_of
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation

SHUFFLES = 100


def airline():
    return wb.load(outside("corpora", "tau-airline"))


def versions():
    jobs = sorted(job for job in outside("corpora", "tau2-retail-versions").iterdir() if job.is_dir())
    return wb.load({job.name: job for job in jobs})


def trials(corpus, numbers):
    return corpus.filter(corpus.runs["trial"].isin(numbers))


def unchanged_weeks():
    """One trial of tau-airline against another, and two against the other two."""
    halves = [(pair, sorted({0, 1, 2, 3} - set(pair))) for pair in combinations(range(4), 2)]
    return [([a], [b]) for a, b in permutations(range(4), 2)] + halves


def report(name, flags):
    print(f"  {name}: {sum(flags)} of {len(flags)}")


def history():
    """Each task's four trials are dealt to four weeks. In a changed mix, they lose tasks unevenly."""
    corpus, rng = airline(), np.random.default_rng(0)
    runs = corpus.runs
    for use_reference in (True, False):
        diagnosis = Diagnosis(corpus, use_reference=use_reference)
        patterns = diagnosis.patterns()
        found = occurrences(findings=diagnosis.findings, why=Explanation(diagnosis), patterns=patterns)
        ease = runs.groupby("task_id")["success"].transform("mean").to_numpy(float)
        alarms = defaultdict(list)
        for _ in range(SHUFFLES):
            week = pd.Series(rng.random(len(runs))).groupby(runs["task_id"]).rank().to_numpy(int) - 1
            dropped = rng.random(len(runs)) < 0.8 * np.where(week < 2, ease < 0.5, ease >= 0.5)
            for name, codes in (("same tasks", week), ("changed mix", np.where(dropped, -1, week))):
                table = history_of(runs, pd.Categorical.from_codes(codes, list("abcd")), found)
                alarms[f"{name}, any change"].append(bool(table["change"].notna().any()))
                alarms[f"{name}, any new"].append(bool(table["new"].any()))
                rates = table[table["kind"] == "pass_rate"]
                alarms[f"{name}, intervals apart"].append(rates["low"].max() > rates["high"].min())
        print(f"history, use_reference={use_reference}")
        for name, flags in alarms.items():
            report(name, flags)


def new():
    corpus = airline()
    for use_reference in (True, False):
        alarms = defaultdict(list)
        for first, second in unchanged_weeks():
            found = wb.find_patterns(trials(corpus, first), use_reference=use_reference)
            with tempfile.TemporaryDirectory() as folder:
                found.save(path := Path(folder, "patterns.yaml"))
                for name, known in (("from the runs", found), ("from the file", path)):
                    later = wb.find_patterns(trials(corpus, second), known=known, use_reference=use_reference)
                    alarms[name].append(bool(later.table["new"].any()))
            alarms["any further pattern"].append(len(later) > len(found))
        print(f"new patterns, use_reference={use_reference}")
        for name, flags in alarms.items():
            report(name, flags)


def fixes():
    """A set for every cause with three tasks or more, checked on a rerun of the job and of its own tasks."""
    corpus, claims, gone = airline(), defaultdict(list), []
    for first, second in unchanged_weeks():
        why, later = wb.explain(trials(corpus, first)), trials(corpus, second)
        whole = wb.explain(later)
        for cause in why.causes.query("source != 'unknown' and tasks >= 3")["cause"].unique():
            kept = wb.RegressionSet.from_cause(why, cause)
            own = later.filter(later.runs["task_id"].isin(kept.tasks["task_id"]))
            claims["whole job"].append((result := kept.check(whole)).fixed)
            claims["own tasks"].append(kept.check(own).fixed)
            claims["half its tasks lost the cause"].append(
                (result.tasks["status"] != "remains").mean() >= 0.5
            )
            gone += (result.tasks["status"] != "remains").tolist()
    print("fixes claimed on a plain rerun")
    for name, flags in (claims | {"tasks that lost the cause": gone}).items():
        report(name, flags)
    corpus, claims = versions(), defaultdict(list)
    old, later = (corpus.filter(f"group == '{job}_base'") for job in ("gpt-5-nano", "gemini-3-flash"))
    why, whole = wb.explain(old), wb.explain(later)
    for cause in why.causes.query("source != 'unknown' and tasks >= 5")["cause"].unique():
        kept = wb.RegressionSet.from_cause(why, cause)
        claims["whole job"].append(kept.check(whole).fixed)
        claims["own tasks"].append(
            kept.check(later.filter(later.runs["task_id"].isin(kept.tasks["task_id"]))).fixed
        )
    print("fixes found from gpt-5-nano to gemini-3-flash")
    for name, flags in claims.items():
        report(name, flags)


def subsets():
    """With each job left out: the error of its pass rate, and how often it is ranked wrongly."""
    corpus, rng = versions(), np.random.default_rng(0)
    passed = corpus.runs.pivot_table("success", "task_id", "group").astype(float)
    for n in (15, 30, 57):
        rows = []
        for job in passed:
            tasks = wb.informative_tasks(corpus.filter(corpus.runs["group"] != job), n=n)
            draws = {"chosen": [tasks.query("chosen")["task_id"]]}
            draws["random"] = [rng.choice(passed.index, n, replace=False) for _ in range(500)]
            truth = passed.mean()
            for name, samples in draws.items():
                for sample in samples:
                    rates = passed.loc[sample].mean()
                    order = np.sign((rates[job] - rates) * (truth[job] - truth)).drop(job)
                    rows.append([name, job, 100 * abs(rates[job] - truth[job]), 100 * (1 - order).mean() / 2])
        table = pd.DataFrame(rows, columns=["subset", "job", "error", "misranked"])
        by_job = table.groupby(["subset", "job"]).mean()
        wins = (by_job.loc["chosen"] < by_job.loc["random"]).sum().to_dict()
        print(f"{n} tasks: jobs won {wins}\n{by_job.groupby('subset').mean().round(1)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", wb.WorkbenchWarning)
    for part in sys.argv[1:] or ["history", "new", "fixes", "subsets"]:
        globals()[part]()
