"""Each annotator's decision on each run, and the consensus among them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, derived, iter_runs
from workbench.corpus.corpus import run_ids_of
from workbench.corpus.schema import LABELS, TEXT, as_frame
from workbench.corpus.tables import table_of
from workbench.errors import WorkbenchError
from workbench.labels.events import DECISIONS
from workbench.labels.sources import LabelSource, labels_frame

T = TypeVar("T", bound=Hashable)

_COLUMNS = ("run_id", "annotator", "kind", "step", "category", "taxonomy", "note", "origin", "mode")
_CONSENSUS = pa.schema([*LABELS, ("basis", TEXT), ("votes", pa.int64()), ("raters", pa.int64())])


@dataclass(slots=True)
class Decision:
    """A critical, clean or unsure label. Only a critical one has a step, a turn and an actor."""

    run_id: str
    annotator: str
    kind: str
    step: int | None
    category: str | None
    taxonomy: str | None
    note: str | None
    origin: str | None
    mode: str | None
    turn: int | None = None
    actor: str | None = None


@dataclass(slots=True)
class Ratings:
    """The decisions on one run: the latest of each annotator, and the adjudicated one."""

    by_annotator: dict[str, Decision]
    adjudicated: Decision | None = None

    @property
    def rated(self) -> list[Decision]:
        """In name order. Unsure is a missing rating."""
        return [d for _, d in sorted(self.by_annotator.items()) if d.kind != "unsure"]


@dataclass(slots=True)
class Agreed:
    """A row of the consensus."""

    run_id: str
    step: int | None
    kind: str
    category: str | None
    taxonomy: str | None
    note: str | None
    origin: str | None
    mode: str | None
    basis: str
    votes: int
    raters: int
    annotator: str = "consensus"
    seconds: None = None
    created_at: None = None

    @property
    def label_id(self) -> str:
        return f"consensus:{self.run_id}"


def decisions_of(corpus: Corpus, labels: LabelSource) -> list[Decision]:
    """The decisions that point at something in the corpus, oldest first."""
    frame = labels_frame(corpus, labels)
    rows = frame[frame["kind"].isin(DECISIONS)].sort_values("created_at", kind="stable", na_position="first")
    unnamed = rows["run_id"][rows["annotator"].isna()]
    if unnamed.duplicated().any():
        raise WorkbenchError(
            f"Run {unnamed[unnamed.duplicated()].iloc[0]} has several labels with no annotator. "
            "Fill that column in, to tell whose they are."
        )
    every = map(Decision, *(rows[name].to_numpy(dtype=object, na_value=None) for name in _COLUMNS))
    known = run_ids_of(corpus)
    decisions = [d for d in every if d.run_id in known and (d.kind != "critical" or d.step is not None)]
    turns = turns_of(corpus, (d.run_id for d in decisions))
    for d in decisions:
        d.annotator = d.annotator or "unknown"
        if d.kind != "critical" or d.step is None:
            d.step = d.category = None
        elif d.step in range(len(turns[d.run_id])):
            d.turn, d.actor = turns[d.run_id][d.step]
        else:
            raise WorkbenchError(
                f"{d.annotator} labelled step {d.step!r} of run {d.run_id}, which has "
                f"{len(turns[d.run_id])} steps. Use store.frame(corpus), which follows renumbered steps."
            )
    return decisions


def turns_of(corpus: Corpus, run_ids: Iterable[str]) -> dict[str, list[tuple[int, str | None]]]:
    """The turn and the actor of each step of these runs."""
    known: dict[str, list[tuple[int, str | None]]] = derived(corpus, "turns and actors", dict)
    if wanted := [run_id for run_id in dict.fromkeys(run_ids) if run_id not in known]:
        known |= {
            run.run_id: [(s.turn, s.actor) for s in run.steps] for run in iter_runs(corpus.filter(wanted))
        }
    return known


def ratings_of(decisions: Iterable[Decision]) -> dict[str, Ratings]:
    ratings: dict[str, Ratings] = {}
    for decision in decisions:
        run = ratings.setdefault(decision.run_id, Ratings({}))
        if decision.mode == "adjudicated":
            run.adjudicated = decision
        else:
            run.by_annotator[decision.annotator] = decision
    return ratings


def agreed_on(run: Ratings) -> Agreed | None:
    """The adjudicated decision, else what more than half chose. Models vote only where no person has."""
    people = {name for name, d in run.by_annotator.items() if d.origin != "model"}
    voters = [d for d in run.rated if not people or d.annotator in people]
    if (final := run.adjudicated) is not None:
        votes = sum(final.kind != "unsure" and d.turn == final.turn for d in voters)
        return _agreed(final, final, "adjudicated", votes, len(voters))
    winner = _majority([(d.kind, d.turn) for d in voters])
    if winner is None:
        return None
    backers = [d for d in voters if (d.kind, d.turn) == winner]
    category = _majority([d.category for d in backers if d.category])
    if (n_categories := len({d.category for d in backers if d.category})) and not category:
        basis = "step_only"
    elif len(backers) < len(voters) or n_categories > 1:
        basis = "majority"
    else:
        basis = "single" if len(voters) == 1 else "unanimous"
    named = next((d for d in backers if category and d.category == category), None)
    agreed = _agreed(named or backers[0], named, basis, len(backers), len(voters))
    agreed.mode = backers[0].mode if len({d.mode for d in backers}) == 1 else None
    return agreed


def consensus_of(corpus: Corpus, labels: LabelSource) -> pd.DataFrame:
    return consensus_frame(ratings_of(decisions_of(corpus, labels)))


def consensus_frame(ratings: dict[str, Ratings]) -> pd.DataFrame:
    return as_frame(table_of([agreed for run in ratings.values() if (agreed := agreed_on(run))], _CONSENSUS))


def _agreed(d: Decision, named: Decision | None, basis: str, votes: int, raters: int) -> Agreed:
    category, taxonomy = (named.category, named.taxonomy) if named else (None, None)
    return Agreed(
        d.run_id, d.step, d.kind, category, taxonomy, d.note, d.origin, d.mode, basis, votes, raters
    )


def _majority(votes: Sequence[T]) -> T | None:
    return next((value for value, n in Counter(votes).items() if 2 * n > len(votes)), None)
