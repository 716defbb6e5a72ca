"""Weighing a model's likeliest steps with the offline localizer's."""

from collections.abc import Sequence

import pandas as pd

from workbench.corpus import Run
from workbench.llm.jobs import Row

# Chosen on half of the labelled tasks: see docs/accuracy.md.
_OFFLINE_WEIGHT = 1 / 3


def weigh_with_suspects(run: Run, verdicts: list[Row], suspects: Sequence[Row]) -> list[Row]:
    """A row per turn that either names, by a weighted mean of their chances.

    Where the model names no step, the suspects do not speak in its place.
    """
    if not verdicts or verdicts[0]["step"] is None or not suspects:
        return verdicts
    by_turn = {run.steps[v["step"]].turn: v | {"score": v["score"] * (1 - _OFFLINE_WEIGHT)} for v in verdicts}
    for suspect, chance in zip(suspects, _chances(suspects), strict=True):
        step = run.steps[suspect["step"]]
        unnamed: Row = {
            "step": step.step,
            "actor": step.actor,
            "kind": "critical",
            "evidence": [],
            "score": 0,
        }
        reason = f"Not named by the model. {suspect.get('reason', '')}".strip()
        by_turn.setdefault(step.turn, unnamed | {"reason": reason})["score"] += chance * _OFFLINE_WEIGHT
    ranked = sorted(by_turn.values(), key=lambda row: -row["score"])
    return [row | {"rank": rank} for rank, row in enumerate(ranked, 1)]


def _chances(suspects: Sequence[Row]) -> list[float]:
    """A caller's own scores may be on any scale, or missing. Then each rank has half of the one before."""
    scores = pd.Series([row["score"] for row in suspects], dtype="Float64")
    if scores.between(0, 1).fillna(False).all():
        return (scores / max(1, scores.sum())).tolist()
    return [0.5**rank for rank in range(1, len(suspects) + 1)]
