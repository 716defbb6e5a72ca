"""Measure ``judge.localize(method="combined")`` on the runs that people labelled, for docs/accuracy.md.

WORKBENCH_TEST_DATA=... python -m tests.benchmarks.judge           scores the recorded answers again
WORKBENCH_TEST_DATA=... python -m tests.benchmarks.judge FOLDER    writes batch files; once they are
                                                                   answered, it records the answers
"""

import sys
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import workbench as wb
from tests.benchmarks.accuracy import by_best_position, hits, left_out, markdown
from tests.benchmarks.localizer_coefficients import PUBLIC, labelled, real
from workbench.intervals import mean_interval
from workbench.llm.combining import weigh_with_suspects

ANSWERS = Path(__file__).with_name("labels") / "judge_steps.csv"
"""A model's ranked steps, before they are weighed with the localizer's."""
WAYS = ("Together", "Model alone", "Localizer", "Best fixed position")


def is_design(task):
    return int(sha256(f"judge:{task}".encode()).hexdigest(), 16) % 2 == 0


def suspects_of(name):
    """By coefficients that have not seen the corpus, so that no label shapes a condensed run."""
    return left_out(name).suspects([run.turns for run in labelled(name, True)], 5).to_pandas()


def ask(folder):
    judge, answers = wb.Judge("claude", batch=folder, cache=False), []
    for name in PUBLIC:
        corpus, suspects = real(name), suspects_of(name)
        chosen = corpus.filter(corpus.runs["run_id"].isin(suspects["run_id"]).to_numpy())
        with patch("workbench.llm.localizing.weigh_with_suspects", lambda run, verdicts, _: verdicts):
            rows = judge.localize(chosen, method="combined", findings=wb.detect(corpus), suspects=suspects)
        answers.append(rows.dropna(subset="step")[["run_id", "step", "score"]].round(3))
    if judge.waiting:
        sys.exit(repr(judge))
    pd.concat(answers).to_csv(ANSWERS, index=False)


def outcomes(name, answers):
    """A row for each labelled run: whether the first step and the top 3 hit, in each way."""
    suspects, runs = suspects_of(name), labelled(name, True)
    for run, position in zip(runs, by_best_position(runs), strict=True):
        record = run.turns.trace.run
        model, offline = (f[f["run_id"] == record.run_id].to_dict("records") for f in (answers, suspects))
        rankings = (weigh_with_suspects(record, model, offline), model, offline)
        found = [hits([run.turns.position_of[row["step"]] for row in rows], run) for rows in rankings]
        yield {"corpus": name, "task": run.turns.task} | dict(zip(WAYS, [*found, position], strict=True))


def summary(title, found):
    hit = {way: np.array(found[way].tolist(), float) for way in WAYS}
    row = {"Runs": title, "n": str(len(found))}
    row |= {way: " / ".join(f"{count:.0f}" for count in hit[way].sum(axis=0)) for way in WAYS}
    for way in WAYS[1:3]:
        lead = mean_interval(hit["Together"][:, 0] - hit[way][:, 0], found["task"].tolist(), seed=0)
        row[f"Lead over {way.split()[0].lower()}"] = "{:.0f} ({:.0f} to {:.0f})".format(*np.array(lead) * 100)
    return row


def main():
    answers = pd.read_csv(ANSWERS, dtype={"run_id": str})
    found = pd.DataFrame(row for name in PUBLIC for row in outcomes(name, answers))
    design = found["task"].map(is_design)
    parts = [("**Set aside**", found[~design])]
    parts += [(f"of which {name}", part) for name, part in found[~design].groupby("corpus", sort=False)]
    print(markdown([summary(*part) for part in [*parts, ("Design (in-sample)", found[design])]]))


if __name__ == "__main__":
    if sys.argv[1:]:
        ask(sys.argv[1])
    main()
