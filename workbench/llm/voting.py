"""From the verdicts of several samples to ranked suspects."""

from collections import Counter
from collections.abc import Sequence

from workbench.corpus import Run
from workbench.llm.jobs import Row
from workbench.llm.methods import Verdict


def elected(run: Run, verdicts: Sequence[Verdict], samples: int, *, failed: bool) -> list[Row]:
    """A row per turn that got a vote, the most votes first and then the earliest.

    Steps are never averaged, so each row is a step, a category and a reason that one sample gave. If
    finding no mistake has the most votes outright, it is the only row.
    """
    by_turn: dict[int, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.step is not None:
            by_turn.setdefault(run.steps[verdict.step].turn, []).append(verdict)
    ranked = [by_turn[turn] for turn in sorted(by_turn, key=lambda turn: (-len(by_turn[turn]), turn))]
    acquittals = [verdict for verdict in verdicts if verdict.step is None]
    if len(acquittals) > max(map(len, ranked), default=0):
        ranked = [acquittals]
    rows = []
    for rank, votes in enumerate(ranked, 1):
        steps, categories = Counter(v.step for v in votes), Counter(v.category for v in votes)
        chosen = max(votes, key=lambda v: (steps[v.step], -(v.step or 0), categories[v.category]))
        row = chosen._asdict() | {"rank": rank, "score": len(votes) / samples}
        if chosen.step is None:
            rows.append(row | {"kind": "unsure" if failed else "clean"})
        else:
            rows.append(row | {"kind": "critical", "actor": run.steps[chosen.step].actor})
    return rows
