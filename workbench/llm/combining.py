"""Ranking steps by the votes of several samples, and weighing them with the offline localizer's."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from workbench.corpus import Run
from workbench.llm.jobs import Row
from workbench.llm.methods import Verdict

# Chosen on half of the labelled tasks: see docs/accuracy.md.
_OFFLINE_WEIGHT = 1 / 3


def rank_by_votes(run: Run, verdicts: Sequence[Verdict], samples: int, *, failed: bool) -> list[Row]:
    """A row per turn that got a vote, the most votes first and then the earliest.

    Steps are never averaged, so each row is a step, a category and a reason that one sample gave. If
    finding no mistake has the most votes outright, it is the only row.
    """
    by_turn: dict[int, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.step is not None:
            by_turn.setdefault(run.steps[verdict.step].turn, []).append(verdict)
    ranked = [by_turn[turn] for turn in sorted(by_turn, key=lambda turn: (-_votes(by_turn[turn]), turn))]
    acquittals = [verdict for verdict in verdicts if verdict.step is None]
    if acquittals and _votes(acquittals) > max(map(_votes, ranked), default=0):
        ranked = [acquittals]
    rows = []
    for rank, votes in enumerate(ranked, 1):
        steps, categories = Counter(v.step for v in votes), Counter(v.category for v in votes)
        chosen = max(votes, key=lambda v: (steps[v.step], v.score, -(v.step or 0), categories[v.category]))
        row = chosen._asdict() | {"rank": rank, "score": _votes(votes) / samples}
        if chosen.step is None:
            rows.append(row | {"kind": "unsure" if failed else "clean"})
        else:
            rows.append(row | {"kind": "critical", "actor": run.steps[chosen.step].actor})
    return rows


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


def _votes(verdicts: Sequence[Verdict]) -> float:
    return sum(verdict.score for verdict in verdicts)
