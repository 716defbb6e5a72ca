"""Search and taught behaviours against model-labelled steps: ``python -m tests.benchmarks.behaviors PART``.

PART is accuracy (an embedder's name may follow), coverage or speed. It needs WORKBENCH_TEST_DATA.
"""

import os
import sys
import time
import zlib
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import workbench as wb
from workbench.corpus.corpus import corpus_of, run_records
from workbench.meaning.vectors import step_vectors

LABELS = Path(__file__).with_name("labels")
STEP = ["run_id", "step"]
ANSWERS, AT_ONCE = 40, 10


def read_labels(name):
    frame = pd.read_csv(LABELS / name)
    return frame.assign(run_id=frame["corpus"] + "/" + frame["run_id"])


POOL, EXAMPLES = read_labels("behavior_steps.csv"), read_labels("behavior_examples.csv")
BEHAVIORS = pd.read_csv(LABELS / "behaviors.csv")


@cache
def all_runs():
    runs = []
    for name in POOL["corpus"].unique():
        folder = Path(os.environ["WORKBENCH_TEST_DATA"]) / "corpora" / name
        jobs = {job.name: job for job in sorted(folder.iterdir()) if job.is_dir()}
        for run in run_records(wb.load(jobs if name.startswith("tau2-") else folder)):
            runs.append(replace(run, run_id=f"{name}/{run.run_id}", task_id=f"{name}/{run.task_id}"))
    return runs


def labelled_only(by):
    """The labelled steps as a corpus, in their runs or each alone, and where each step now is."""
    runs, kept = {run.run_id: run for run in all_runs()}, []
    pool = POOL.assign(run_id=POOL["run_id"] if by == "run" else POOL.index.astype(str))
    for run_id, own in POOL.groupby(pool["run_id"]):
        run = runs[own["run_id"].iloc[0]]
        steps = [replace(run.steps[step], step=n, parent=None) for n, step in enumerate(own["step"])]
        kept.append(replace(run, run_id=run_id, task_id=run.task_id if by == "run" else None, steps=steps))
    return corpus_of(kept), pool.assign(step=pool.groupby("run_id").cumcount())[STEP]


def truth_of(name):
    return POOL.set_index(STEP).index.isin(EXAMPLES[EXAMPLES["name"] == name].set_index(STEP).index)


def scores_of(pool, found):
    return pool.merge(found, how="left", on=STEP)["score"].fillna(0).to_numpy(float)


def taught(truth, scores, refit):
    """Half of the runs' steps are answered from the top of the ranking, and the other half's are scored."""
    results = []
    for side in (0, 1):
        is_open = np.array([zlib.crc32(run.encode()) >> 2 & 1 == side for run in POOL["run_id"]])
        now, asked = scores, []
        while len(asked) < ANSWERS:
            order = np.argsort(-now, kind="stable")
            asked += list(order[is_open[order] & ~np.isin(order, asked)][:AT_ONCE])
            if truth[asked].any():
                now = refit(asked, truth[asked])
        results.append(average_precision_score(truth[~is_open], now[~is_open]))
    return np.mean(results)


def vote(truth, similarity):
    """Of the ten nearest labelled steps in other runs."""
    runs = POOL["run_id"].to_numpy(object)
    nearest = np.argpartition(np.where(runs[:, None] == runs, np.inf, -similarity), 10)[:, :10]
    return average_precision_score(truth, truth[nearest].mean(axis=1))


def refit_ours(corpus, pool, behavior, asked, present):
    fitted = wb.Behavior(behavior.name, behavior.phrase).fit(corpus, pool.iloc[asked].assign(present=present))
    return scores_of(pool, fitted.predict(corpus))


def refit_tfidf(words, asked, present):
    if present.all():
        return words @ np.asarray(words[asked].mean(axis=0))[0]
    model = LogisticRegression(C=10, class_weight="balanced", solver="liblinear", dual=True, random_state=0)
    return model.fit(words[asked], present).decision_function(words)


def accuracy(embedder=None):
    settings = {"single steps": labelled_only("step")}
    if embedder is None:
        settings["whole corpora"] = corpus_of(all_runs()), POOL[STEP]
    rows = []
    for setting, (corpus, pool) in settings.items():
        steps, vectors = corpus.steps, step_vectors(corpus, embedder=embedder)
        texts = steps[["text", "tool", "args"]].fillna("").astype(object).agg(" ".join, axis=1).str[:3000]
        tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts)
        words = tfidf.transform(pool.merge(steps[STEP].assign(text=texts), on=STEP)["text"])
        dense = vectors.dense[vectors.rows_of(pool)]
        for behavior in BEHAVIORS.itertuples():
            truth = truth_of(behavior.name)
            ours = scores_of(pool, wb.search(corpus, behavior.phrase, top=None, embedder=embedder))
            plain = (words @ tfidf.transform([behavior.phrase]).T).toarray()[:, 0]
            rows.append(
                {"setting": setting, "aside": behavior.aside, "name": behavior.name, "chance": truth.mean()}
                | {"phrase": average_precision_score(truth, ours)}
                | {"phrase tfidf": average_precision_score(truth, plain)}
                | {
                    "taught": np.nan
                    if embedder
                    else taught(truth, ours, partial(refit_ours, corpus, pool, behavior))
                }
                | {"taught tfidf": taught(truth, plain, partial(refit_tfidf, words))}
                | {
                    "vote": vote(truth, dense @ dense.T),
                    "vote tfidf": vote(truth, (words @ words.T).toarray()),
                }
            )
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False))
    print(table.drop(columns="name").groupby(["setting", "aside"]).mean().round(3).to_string())


def coverage(repeats=2):
    """Teach through ``questions`` on the labelled steps of random runs, and hold rates to the labels."""
    (whole, pool), rows = labelled_only("run"), []
    for seed in range(int(repeats)):
        # The audit's order follows the ids, so new ids make a new draw.
        corpus = corpus_of([replace(run, run_id=f"{seed} {run.run_id}") for run in run_records(whole)])
        runs = corpus.runs
        for each in BEHAVIORS.itertuples():
            labels = pool.assign(run_id=f"{seed} " + pool["run_id"], present=truth_of(each.name))
            shows = runs["run_id"].isin(labels.loc[labels["present"], "run_id"])
            behavior, answers = wb.Behavior(each.name, each.phrase), labels[:0].assign(purpose="learn")
            while len(answers) < 100:
                asked = behavior.questions(corpus, n=20, answered=answers)
                answers = pd.concat([answers, asked.drop(columns="sentence").merge(labels)])
                if not answers["present"].any() or (behavior.fit(corpus, answers), len(answers))[1] not in (
                    40,
                    100,
                ):
                    continue
                found = labels.merge(behavior.predict(corpus), on=STEP, suffixes=("", "_found"))
                right, flagged = (
                    (found["present"] & found["present_found"]).sum(),
                    found["present_found"].sum(),
                )
                unaudited = wb.Behavior(each.name, each.phrase).fit(
                    corpus, answers.query("purpose == 'learn'")
                )
                for audited, rate in ((True, behavior.rate(corpus)), (False, unaudited.rate(corpus))):
                    for name, verdict in (("share_failed", False), ("share_passed", True)):
                        true = shows[runs["success"].isin([verdict])].mean()
                        share, low, high = rate.iloc[0][[name, f"{name}_low", f"{name}_high"]]
                        rows.append(
                            {"answers": len(answers), "audited": audited, "covered": low <= true <= high}
                            | {
                                "width": high - low,
                                "error": abs(share - true),
                                "bias": share - true,
                                "true": true,
                            }
                            | {"precision": right / max(flagged, 1), "recall": right / found["present"].sum()}
                        )
    print(pd.DataFrame(rows).groupby(["answers", "audited"]).mean().round(3).to_string())


def speed():
    """Two copies of the corpora. Each sentence of the second is made distinct."""
    second = [
        replace(
            run,
            run_id=f"2 {run.run_id}",
            steps=[
                replace(
                    step, text=step.text and step.text.replace(" ", "  "), args=step.args and f"{step.args} "
                )
                for step in run.steps
            ],
        )
        for run in all_runs()
    ]
    corpus = corpus_of([*all_runs(), *second])

    def timed(name, work, repeats=5):
        start = time.process_time()
        results = [work() for _ in range(repeats)]
        print(f"{name}: {(time.process_time() - start) / repeats:.3f} CPU seconds")
        return results[0]

    timed(f"vectors of {corpus.runs['n_steps'].sum():,} steps", partial(step_vectors, corpus), 1)
    timed("dense", lambda: step_vectors(corpus).dense, 1)
    found = timed("search", partial(wb.search, corpus, "gave up"))
    timed("search, every step", partial(wb.search, corpus, "gave up", top=None))
    timed("more like this", partial(wb.search, corpus, like=found.head(1)))
    answers = found[:ANSWERS].assign(
        present=np.arange(ANSWERS) % 3 > 0, purpose=["learn"] * 33 + ["audit"] * 7
    )
    behavior = wb.Behavior("gave up")
    timed(
        "an answer: fit and the next question", lambda: behavior.fit(corpus, answers).questions(corpus, n=1)
    )
    timed("rate", partial(behavior.rate, corpus))


if __name__ == "__main__":
    {"accuracy": accuracy, "coverage": coverage, "speed": speed}[sys.argv[1]](*sys.argv[2:])
