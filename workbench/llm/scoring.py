"""What ``workbench score-judge`` prints: a judge's scores on a labelled corpus, beside the baselines."""

import warnings
from typing import Any

import pandas as pd

from workbench.corpus import Corpus
from workbench.diagnosis.api import detect
from workbench.diagnosis.inputs import labelled_mistakes
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.llm.judge import Judge
from workbench.study.evaluation import evaluate
from workbench.study.judges import as_suspects

_METRICS = ("exact", "within_1", "within_3", "actor", "category")
_BASELINES = ("position", "last_step", "random")


def score_judge_on(
    judge: Judge, corpus: Corpus, *, with_examples: bool, dry_run: bool, **options: Any
) -> str:
    if not labelled_mistakes(corpus, corpus.labels):
        raise WorkbenchError(f"{corpus.name} has no critical labels to score against.")
    # The shipped localizer was fitted on the public corpora, so its suspects would leak their labels
    # into what a condensed run keeps, and into the ranking of "combined".
    focus = as_suspects(detect(corpus, use_reference=options["use_reference"]))
    if options["method"] == "combined":  # The model's half is scored alone.
        focus = focus.assign(rank=-focus["score"], score=0.0)
    examples = corpus.labels if with_examples else None
    with warnings.catch_warnings(record=True, action="always", category=WorkbenchWarning) as caught:
        result = judge.localize(corpus, examples=examples, suspects=focus, dry_run=dry_run, **options)
        if judge._runner.is_waiting:  # A score now would count each missing reply as a miss.
            return "\n  ".join([f"{corpus.name}: not scored yet", *(str(each.message) for each in caught)])
        scores = None if dry_run else evaluate(corpus, result, corpus.labels)
    errors = result.dropna(subset="error")
    counts = [frame["run_id"].nunique() for frame in (result, result[result["condensed"]], errors)]
    lines = ["{}: {:,} runs, {:,} condensed, {:,} with errors".format(corpus.name, *counts)]
    if len(errors):
        lines.append(f"  The commonest error: {errors['error'].mode().iloc[0]}")
    if scores is None:
        calls, tokens, most = (result[name].sum() for name in ("calls", "input_tokens", "output_tokens"))
        return "\n".join([*lines, f"  {calls:,} calls: about {tokens:,} tokens in, at most {most:,} out"])
    return "\n".join([*lines, *_table(scores), "  In percent. A run with no verdict counts as a miss."])


def _table(scores: pd.DataFrame) -> list[str]:
    cells = {(row["metric"], row["method"]): row for row in scores.to_dict("records")}
    lines = [
        f"  {'':<9}{'runs':>5}{'judge':>7}{'95% interval':>14}" + "".join(f"{b:>11}" for b in _BASELINES)
    ]
    for metric in _METRICS:
        if row := cells.get((metric, "suspects")):
            interval = "-" if pd.isna(row["low"]) else f"{100 * row['low']:.0f} to {100 * row['high']:.0f}"
            others = [
                f"{100 * cells[metric, b]['value']:.1f}" if (metric, b) in cells else "-" for b in _BASELINES
            ]
            own = f"  {metric:<9}{row['n']:>5}{100 * row['value']:>7.1f}{interval:>14}"
            lines.append(own + "".join(f"{other:>11}" for other in others))
    return lines
