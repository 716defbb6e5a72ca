"""How far annotators agree on the critical step and its category."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import require_whole
from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.intervals import UNMEASURED, Estimate, share_interval, task_codes
from workbench.labels.events import DECISIONS
from workbench.labels.sources import LabelSource, labels_with_orphans
from workbench.phrasing import counted
from workbench.study import agreement_summary
from workbench.study.coefficients import Rated, cohen_kappa, corrected, krippendorff_alpha
from workbench.study.decisions import Decision, Ratings, consensus_frame, decisions_of, ratings_of, turns_of
from workbench.study.judges import as_labels, judge_rates

_TOLERANCES = {"step_exact": 0, "step_within_1": 1, "step_within_3": 3}
_NUMBER = pa.float64()
_SUMMARY = pa.schema({"metric": TEXT, "value": _NUMBER, "low": _NUMBER, "high": _NUMBER, "n": pa.int64()})
_PAIRS = pa.schema([("annotator_a", TEXT), ("annotator_b", TEXT), *_SUMMARY])
_CONFUSION = pa.schema(
    {"annotator_a": TEXT, "annotator_b": TEXT, "category_a": TEXT, "category_b": TEXT, "runs": pa.int64()}
)
_DISAGREEMENTS = pa.schema(
    {
        "run_id": TEXT,
        "on": TEXT,
        "distance": pa.int64(),
        "annotators": pa.list_(TEXT),
        "kinds": pa.list_(TEXT),
        "steps": pa.list_(pa.int64()),
        "categories": pa.list_(TEXT),
        "adjudicated": pa.bool_(),
    }
)


def agreement(
    corpus: Corpus, labels: LabelSource, *, judges: Mapping[str, pd.DataFrame] | None = None, seed: int = 0
) -> "Agreement":
    """Compare annotators' critical steps and categories on the runs that two or more have labelled.

    Steps are compared by turn. Two clean labels agree, and unsure is a missing rating. Adjudicated
    labels settle the consensus and do not count as ratings.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : DataFrame, LabelStore, folder, or a list of those
        A frame needs run_id, step and kind, and annotator to tell people apart. Labels whose origin is
        "model" are compared in ``.pairs`` and ``.judges`` only, unless no person has labelled.
    judges : dict, optional
        More annotators, by name: frames of labels, suspects (the top one counts) or findings (the most severe
        counts, and a run with none is clean).
    seed : int
        For the 95% intervals, which resample whole tasks.

    Returns
    -------
    Agreement
        With ``.summary``, ``.pairs``, ``.confusion``, ``.disagreements``, ``.consensus`` and ``.judges``.

    Examples
    --------
    >>> wb.agreement(corpus, "labels/").disagreements

    References
    ----------
    Cohen (1960), A coefficient of agreement for nominal scales. Krippendorff (2011), Computing
    Krippendorff's alpha-reliability. Rogan and Gladen (1978), Estimating prevalence from the results
    of a screening test.
    """
    frame = labels_with_orphans(corpus, labels)
    decisions = decisions_of(corpus, frame)
    orphaned = int(frame["kind"].isin(DECISIONS).sum()) - len(decisions)
    if not isinstance(judges, Mapping | None):
        raise WorkbenchError("Give each judge a name, as in judges={'my-model': suspects}.")
    people = {d.annotator for d in decisions if d.origin != "model"}
    # A model's stored labels are measured against people, and do not count towards people's agreement.
    raters = {*(people or (d.annotator for d in decisions)), *map(str, judges or ())}
    for name, output in (judges or {}).items():
        if name in people:
            raise WorkbenchError(f"{name!r} is one of the annotators. Give the judge another name.")
        decisions += decisions_of(corpus, as_labels(corpus, name, output))
    seed = require_whole("seed", seed, 0)
    return Agreement(corpus, ratings_of(decisions), raters=raters, orphaned=orphaned, seed=seed)


@dataclass(slots=True)
class _Pair:
    """Two annotators' decisions on one run, and the run's turns."""

    a: Decision
    b: Decision
    task: int
    turns: tuple[int, ...]

    def agrees(self, tolerance: int) -> bool:
        if self.a.turn is None or self.b.turn is None:
            return self.a.turn == self.b.turn
        return abs(self.a.turn - self.b.turn) <= tolerance


class Agreement:
    """The result of :func:`agreement`. Each table is computed when it is first asked for."""

    def __init__(
        self,
        corpus: Corpus,
        ratings: dict[str, Ratings],
        *,
        raters: Collection[str],
        orphaned: int,
        seed: int,
    ) -> None:
        self._ratings, self._raters, self._orphaned, self._seed = ratings, raters, orphaned, seed
        self._tasks = dict(zip(corpus.runs["run_id"].tolist(), task_codes(corpus.runs).tolist(), strict=True))
        shared = {run_id: rated for run_id, run in ratings.items() if len(rated := run.rated) > 1}
        steps = turns_of(corpus, shared)
        self._every_pair: list[_Pair] = []
        self._shared: dict[str, list[Decision]] = {}
        for run_id, rated in sorted(shared.items()):
            turns = tuple(sorted({turn for turn, _ in steps[run_id]}))
            self._every_pair += [_Pair(a, b, self._tasks[run_id], turns) for a, b in combinations(rated, 2)]
            if len(counting := [d for d in rated if d.annotator in raters]) > 1:
                self._shared[run_id] = counting
        self._pairs = [p for p in self._every_pair if p.a.annotator in raters and p.b.annotator in raters]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per metric: value, low, high, and n, the pairs of ratings compared (for alpha, the runs)."""
        return frame_of(_metrics(self._pairs, self._seed), _SUMMARY)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The same metrics for each annotator_a and annotator_b who share a run, models included."""
        by_names: dict[tuple[str, str], list[_Pair]] = {}
        for pair in self._every_pair:
            by_names.setdefault((pair.a.annotator, pair.b.annotator), []).append(pair)
        rows = [
            {"annotator_a": a, "annotator_b": b, **row}
            for (a, b), theirs in sorted(by_names.items())
            for row in _metrics(theirs, self._seed)
        ]
        return frame_of(rows, _PAIRS)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """In how many runs annotator_a chose category_a where annotator_b chose category_b."""
        cells = Counter((*p.annotators, p.first, p.second) for p in _categorised(self._pairs))
        return frame_of([(*cell, n) for cell, n in sorted(cells.items())], _CONFUSION)

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """A row per run on whose step or category annotators differ: open ones first, then the widest.

        ``distance`` is in turns, and null where some call the run clean. The lists are in step with
        ``annotators``.
        """
        found = (_disagreement(rated, self._ratings[run_id]) for run_id, rated in self._shared.items())
        rows = sorted(
            filter(None, found),
            key=lambda r: (r["adjudicated"], r["distance"] is not None, -(r["distance"] or 0), r["run_id"]),
        )
        return frame_of(rows, _DISAGREEMENTS)

    @cached_property
    def consensus(self) -> pd.DataFrame:
        """One label per run, with its ``basis``: adjudicated, unanimous, majority, step_only or single.

        With step_only, no category has a majority. ``votes`` of the run's ``raters`` chose that turn.
        A run with no majority is left out.
        """
        return consensus_frame(self._ratings)

    @cached_property
    def judges(self) -> pd.DataFrame:
        """Each model or check against people's consensus, on failing at all and on each category.

        ``tpr`` and ``tnr`` are measured on the ``positives`` and ``negatives`` that people labelled.
        ``reported`` is its rate over the runs that it ``judged``, and ``prevalence`` that rate corrected.
        """
        return judge_rates(self._ratings, self._tasks, seed=self._seed)

    def __repr__(self) -> str:
        return agreement_summary.as_text(*overview_of(self))

    def _repr_html_(self) -> str:
        return agreement_summary.as_html(*overview_of(self))

    def _notes(self) -> list[str]:
        unsure = sum(d.kind == "unsure" for run in self._ratings.values() for d in run.by_annotator.values())
        assisted = sum(d.mode == "assisted" for rated in self._shared.values() for d in rated)
        differing, settled = len(self.disagreements), int(self.disagreements["adjudicated"].sum())
        notes = []
        if not self._shared:
            notes.append("No run has been labelled by two annotators yet, so there is nothing to compare.")
        if len(self._pairs) < len(self._every_pair):
            notes.append("A model's labels count only in the rows that name the model.")
        if differing:
            notes.append(
                f"They differ on {counted(differing, 'run')}, {settled:,} adjudicated. See .disagreements."
            )
        if assisted:
            notes.append(
                f"{counted(assisted, 'label')} made with suggestions in view, which raises agreement."
            )
        if unsure:
            notes.append(f"{counted(unsure, 'unsure label')} counted as missing.")
        if self._orphaned:
            notes.append(
                f"{counted(self._orphaned, 'label')} left out, whose run or step is not in this corpus."
            )
        if self.judges["prevalence"].isna().any():
            notes.append(
                "A corrected rate needs people's labels on both kinds of run, clean ones too, "
                "and a judge that beats chance on them."
            )
        return notes


def overview_of(agreed: Agreement) -> tuple[str, list[agreement_summary.Table], list[str]]:
    """Its title, tables and notes. For the library's own use, which is why it is no method."""
    names = {name for run in agreed._ratings.values() for name in run.by_annotator if name in agreed._raters}
    title = f"{counted(len(names), 'annotator')}, {counted(len(agreed._shared), 'run')} in common"
    return title, agreement_summary.tables(agreed.summary, agreed.pairs, agreed.judges), agreed._notes()


def _metrics(pairs: Sequence[_Pair], seed: int) -> Iterator[dict[str, Any]]:
    def share(some: Sequence[Any], hits: Sequence[bool]) -> Estimate:
        return share_interval(hits, [pair.task for pair in some], seed=seed)

    steps = {name: share(pairs, [p.agrees(within) for p in pairs]) for name, within in _TOLERANCES.items()}
    for name, estimate in steps.items():
        yield _row(name, estimate, len(pairs))
    for name, within in _TOLERANCES.items():
        yield _row(
            f"{name}_kappa",
            corrected(steps[name], _chance(pairs, within)) if pairs else UNMEASURED,
            len(pairs),
        )
    named = [p for p in pairs if p.a.actor and p.b.actor]
    yield _row("actor_exact", share(named, [p.a.actor == p.b.actor for p in named]), len(named))
    rated = _categorised(pairs)
    yield _row("category_exact", share(rated, [p.first == p.second for p in rated]), len(rated))
    yield _row("category_kappa", cohen_kappa(rated, seed=seed), len(rated))
    units: dict[tuple[str, int], dict[str, str]] = {}
    for p in pairs:
        if p.a.category and p.b.category:
            unit = units.setdefault((p.a.run_id, p.task), {})
            unit |= {p.a.annotator: p.a.category, p.b.annotator: p.b.category}
    alpha = krippendorff_alpha(
        [list(u.values()) for u in units.values()], [task for _, task in units], seed=seed
    )
    yield _row("category_alpha", alpha, len(units))


def _row(metric: str, estimate: Estimate, n: int) -> dict[str, Any]:
    return {"metric": metric, "n": n, **estimate._asdict()}


def _categorised(pairs: Sequence[_Pair]) -> list[Rated]:
    return [
        Rated(p.task, (p.a.annotator, p.b.annotator), p.a.category, p.b.category)
        for p in pairs
        if p.a.category and p.b.category
    ]


def _chance(pairs: Sequence[_Pair], tolerance: int) -> float:
    """Agreement of two who call runs clean as often as these do, and otherwise pick any turn."""
    clean = np.mean([(p.a.kind == "clean", p.b.kind == "clean") for p in pairs])
    near = np.mean([_near_by_chance(p.turns, tolerance) for p in pairs])
    return float(clean**2 + (1 - clean) ** 2 * near)


@lru_cache(maxsize=1024)
def _near_by_chance(turns: tuple[int, ...], tolerance: int) -> float:
    at = np.array(turns)
    near = np.searchsorted(at, at + tolerance, "right") - np.searchsorted(at, at - tolerance, "left")
    return float(near.sum() / max(len(at), 1) ** 2)


def _disagreement(rated: list[Decision], run: Ratings) -> dict[str, Any] | None:
    turns = [d.turn for d in rated if d.turn is not None]
    differing = {
        "step": len({d.turn for d in rated}) > 1,
        "category": len({d.category for d in rated if d.category}) > 1,
    }
    if not any(differing.values()):
        return None
    return {
        "run_id": rated[0].run_id,
        "on": " and ".join(name for name, differs in differing.items() if differs),
        "distance": max(turns) - min(turns) if len(turns) == len(rated) else None,
        "annotators": [d.annotator for d in rated],
        "kinds": [d.kind for d in rated],
        "steps": [d.step for d in rated],
        "categories": [d.category for d in rated],
        "adjudicated": run.adjudicated is not None,
    }
