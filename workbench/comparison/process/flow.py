"""Which action follows which, and the runs that take an unlikely way."""

from collections import Counter
from itertools import pairwise
from math import log2

import pandas as pd
import pyarrow as pa

from workbench.comparison.process.paths import ActionPath, Level, paths
from workbench.comparison.process.tally import OUTCOMES, Tally
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT

START, END = "start", "end"
_Edge = tuple[str, str]
_TRANSITIONS = pa.schema(
    {"source": TEXT, "target": TEXT, "count": pa.int64(), "probability": pa.float64(), **OUTCOMES}
    | {"run_id": TEXT, "step": pa.int64()}
)
_UNLIKELY = pa.schema(
    {"run_id": TEXT, "success": pa.bool_(), "surprise": pa.float64(), "step": pa.int64(), "reason": TEXT}
)
_FEWEST_PASSES = 20
_USUAL = 0.95


def transitions(corpus: Corpus, *, level: Level = "class") -> pd.DataFrame:
    """The graph of which action follows which, from ``start`` to ``end``, commonest edge first.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    level : {"class", "tool"}
        Name an action by its class (search, read, edit, ...), or by its tool or shell program.

    Returns
    -------
    DataFrame
        ``source``, ``target``, ``count``, ``probability`` of that target after that source, the ``runs``
        and ``tasks`` that take the edge, its ``share_failed`` and ``share_passed`` of failed and passing
        runs, the ``success_rate`` of graded runs that take it, and an example's ``run_id`` and ``step``.
    """
    tally: Tally[_Edge] = Tally()
    chain = _Chain()
    for batch in paths(corpus, level):
        walks = [(path.run, _walk(path)) for path in batch]
        tally.add((run, dict(reversed(walk))) for run, walk in walks)
        for _, walk in walks:
            chain.add(walk)
    rows = [
        [
            *edge,
            count,
            count / chain.leaving[edge[0]],
            *tally.outcomes(seen := tally.items[edge]),
            *seen.example,
        ]
        for edge, count in chain.edges.most_common()
    ]
    return frame_of(rows, _TRANSITIONS)


def unlikely_runs(corpus: Corpus, *, level: Level = "class") -> pd.DataFrame:
    """How surprising each run's order of actions is, most surprising first.

    A run is judged by the transitions of the other passing runs, or of all other runs if fewer than 20
    passed. Runs without actions are left out.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    level : {"class", "tool"}
        Name an action by its class (search, read, edit, ...), or by its tool or shell program.

    Returns
    -------
    DataFrame
        ``run_id``, ``success``, ``surprise`` (bits per transition), the ``step`` and ``reason`` of its
        least likely transition, and ``unlikely``: more surprising than 95% of the runs it is judged by.
    """
    by_passes = require_corpus(corpus).runs["success"].sum() >= _FEWEST_PASSES
    usual = _Chain()
    for batch in paths(corpus.filter("success == True") if by_passes else corpus, level):
        for path in batch:
            usual.add(_walk(path))
    others = "other passing runs" if by_passes else "other runs"
    rows = []
    for batch in paths(corpus, level):
        for path in batch:
            if path.actions:
                own = _Chain()
                if path.run.success or not by_passes:
                    own.add(_walk(path))
                rows.append([path.run.run_id, path.run.success, *_surprise(path, usual, own, others)])
    frame = frame_of(rows, _UNLIKELY).sort_values(
        "surprise", ascending=False, kind="stable", ignore_index=True
    )
    judges = frame[frame["success"].fillna(False)] if by_passes else frame
    return frame.assign(unlikely=frame["surprise"] > judges["surprise"].quantile(_USUAL))


class _Chain:
    """How often each edge was taken."""

    def __init__(self) -> None:
        self.edges: Counter[_Edge] = Counter()
        self.leaving: Counter[str] = Counter()

    def add(self, walk: list[tuple[_Edge, int]]) -> None:
        self.edges.update(edge for edge, _ in walk)
        self.leaving.update(source for (source, _), _ in walk)


def _walk(path: ActionPath) -> list[tuple[_Edge, int]]:
    """Each edge, with the step that it leads to."""
    if not path.actions:
        return []
    return list(zip(pairwise([START, *path.actions, END]), [*path.steps, path.steps[-1]], strict=True))


def _surprise(path: ActionPath, usual: _Chain, own: _Chain, others: str) -> tuple[float, int, str]:
    def counts(edge: _Edge) -> tuple[int, int]:
        return usual.edges[edge] - own.edges[edge], usual.leaving[edge[0]] - own.leaving[edge[0]]

    def bits(edge: _Edge) -> float:
        # Half a count for every target keeps a transition that was never seen finite.
        taken, chances = counts(edge)
        return -log2((taken + 0.5) / (chances + 0.5 * (len(usual.leaving) + 1)))

    walk = _walk(path)
    surprises = [bits(edge) for edge, _ in walk]
    (source, target), step = walk[surprises.index(max(surprises))]
    taken, chances = counts((source, target))
    reason = (
        f"At step {step}, {target} follows {source}; in {others} it does so {taken:,} times in {chances:,}."
    )
    return sum(surprises) / len(walk), step, reason
