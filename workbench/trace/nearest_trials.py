"""Finding the trial that is most like a run."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from workbench.corpus import Corpus, Run, records_by_id
from workbench.trace.alignment import Outline
from workbench.trace.trace import Trace

_TASKS_KEPT = 32


class PassingTrials:
    """Finds, for a run of a corpus, the other runs of its task that passed."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._index_of = lru_cache(_TASKS_KEPT)(self._index)

    def ids_for(self, run: Run) -> tuple[str, ...]:
        return tuple(other for other in self._by_task.get(run.task_id, ()) if other != run.run_id)

    def nearest(self, outline: Outline) -> Outline | None:
        """The one that is most like this run."""
        return self._index_of(self.ids_for(outline.run)).nearest(outline)

    @cached_property
    def _by_task(self) -> dict[str | None, list[str]]:
        runs, by_task = self._corpus.runs, defaultdict(list)
        passed = runs.loc[runs["success"].isin([True]), ["task_id", "run_id"]].dropna()
        for task_id, run_id in zip(passed["task_id"].tolist(), passed["run_id"].tolist(), strict=True):
            by_task[task_id].append(run_id)
        return by_task

    def _index(self, run_ids: tuple[str, ...]) -> "TrialIndex":
        return TrialIndex([Outline(Trace(run)) for run in records_by_id(self._corpus, run_ids)])


class TrialIndex:
    """Runs among which to find the most similar, indexed so that a task may have thousands of trials."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self._outlines = outlines
        holders = defaultdict(list)
        for place, outline in enumerate(outlines):
            for item in chain(*outline.bags):
                holders[item].append(place)
        self._holders = {item: np.array(places) for item, places in holders.items()}
        self._sizes = np.array([list(map(len, outline.bags)) for outline in outlines]).T
        self._models = np.array([outline.run.model for outline in outlines], dtype=object)

    def nearest(self, outline: Outline) -> Outline | None:
        """The most similar by Dice's coefficient. Ties go to the same model, then to the first."""
        if not self._outlines:
            return None
        likeness = np.zeros(len(self._outlines))
        for bag, sizes in zip(outline.bags, self._sizes, strict=True):
            shared = np.zeros(len(sizes))
            for item in bag & self._holders.keys():
                shared[self._holders[item]] += 1
            total = sizes + len(bag)
            likeness += np.where(total, 2 * shared / np.maximum(total, 1), 1)
        best = np.flatnonzero(likeness == likeness.max())
        return self._outlines[best[np.argmax(self._models[best] == outline.run.model)]]
