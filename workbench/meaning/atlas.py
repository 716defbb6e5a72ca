"""Steps or runs as points, in regions. Verdicts, causes and patterns play no part in it."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy

from workbench.arguments import require_choice, require_whole
from workbench.corpus import Corpus, derived
from workbench.corpus.schema import TEXT, as_frame
from workbench.errors import WorkbenchWarning
from workbench.intervals import task_codes
from workbench.meaning.topics import Codes, cluster, distinct_names, topic_names
from workbench.meaning.vectors import StepVectors, step_vectors
from workbench.patterns.embedders import Embedder
from workbench.patterns.projection import Points, Vectors, pca_points
from workbench.patterns.umap_job import UmapJob

Unit = Literal["step", "run"]
Method = Literal["pca", "umap"]

_NAMED_FROM = 30
_MIN_DIST = 0.25


def embed(
    corpus: Corpus,
    *,
    unit: Unit = "step",
    method: Method = "umap",
    embedder: str | Embedder | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Place what the agents said and did on a map, and divide it into named regions.

    Verdicts, causes and patterns play no part, so a region full of failed runs is a finding:
    :func:`regions` lists those.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    unit : "step" or "run"
        A point for each message, thought and call of an agent, or for each run.
    method : "umap" or "pca"
        PCA is instant. UMAP takes seconds, and a minute or two the first time on a machine. With under
        ten different points you get PCA, and also, with a warning, if UMAP fails. The topics are the same.
    embedder : str or callable, optional
        As in :func:`search`.
    seed : int
        For the clusters and for UMAP.

    Returns
    -------
    DataFrame
        ``run_id``, ``step`` (null for a run), ``x`` and ``y`` from 0 to 1, and ``topic``: the name of the
        point's region.

    Examples
    --------
    >>> wb.embed(corpus)["topic"].value_counts()
    """
    require_choice("method", method, ("umap", "pca"))
    atlas = atlas_of(corpus, unit, embedder=embedder, seed=seed)
    return atlas.frame(atlas.wait_for(method))


def atlas_of(corpus: Corpus, unit: Unit, *, embedder: str | Embedder | None = None, seed: int = 0) -> "Atlas":
    """The atlas of a corpus, which it remembers."""
    require_choice("unit", unit, ("step", "run"))
    seed, vectors = require_whole("seed", seed, 0), step_vectors(corpus, embedder=embedder)
    steps = derived(corpus, ("atlas", vectors, seed), lambda: StepAtlas(corpus.runs, vectors, seed))
    return steps if unit == "step" else steps.of_runs


class Atlas:
    """Vectors, their topics and their places.

    Attributes
    ----------
    points : DataFrame
        ``run_id`` and ``step`` of each.
    runs : array
        Each point's row of ``corpus.runs``.
    topics : array
        Each point's place in ``names``.
    """

    unit: Unit

    def __init__(self, points: pd.DataFrame, runs: Codes, vectors: Vectors, seed: int) -> None:
        self.points, self.runs, self.topics = points, runs, cluster(vectors, seed)
        self.places: dict[Method, Points] = {"pca": pca_points(vectors)}
        self._vectors, self._seed = vectors, seed

    @cached_property
    def names(self) -> list[str]:
        raise NotImplementedError

    def counts(self, runs: int) -> "scipy.sparse.csc_array":
        """How many points each of the corpus's ``runs`` has in each topic."""
        shape = runs, self.topics.max(initial=-1) + 1
        return scipy.sparse.csc_array((np.ones(len(self.runs)), (self.runs, self.topics)), shape)

    def start_umap(self, on_done: Callable[[], None] = lambda: None) -> UmapJob:
        """``on_done`` is called from another thread, whether or not ``places`` has gained "umap"."""

        def keep(points: Points | None) -> None:
            if points is not None:
                self.places["umap"] = points
            on_done()

        return UmapJob(lambda: self._vectors, keep, seed=self._seed, min_dist=_MIN_DIST)

    def wait_for(self, method: Method) -> Method:
        """Work out the places by ``method``, and return it, or "pca" if that must stand in."""
        if method not in self.places:
            job = self.start_umap()
            job.wait()
            if job.error:
                warnings.warn(f"{job.error}. The atlas shows PCA.", WorkbenchWarning, stacklevel=3)
        return method if method in self.places else "pca"

    def frame(self, method: Method) -> pd.DataFrame:
        x, y = self.places[method].T
        placed = pa.table({"x": x, "y": y, "topic": pa.array(self.names, TEXT).take(self.topics)})
        return self.points.join(as_frame(placed))


class StepAtlas(Atlas):
    """What agents say, think and call, in the ``covered`` runs: all, or a sample of a large corpus."""

    unit = "step"

    def __init__(self, runs: pd.DataFrame, vectors: StepVectors, seed: int) -> None:
        self._rows = np.flatnonzero((vectors.steps["kind"] != "user").to_numpy(bool))
        self._step_vectors, self._tasks, self.corpus_size = vectors, task_codes(runs), len(runs)
        self.covered = pd.Index(runs["run_id"]).get_indexer(vectors.runs["run_id"])
        points = vectors.steps[["run_id", "step"]].iloc[self._rows].reset_index(drop=True)
        positions = pd.Index(runs["run_id"]).get_indexer(points["run_id"])
        super().__init__(points, positions, vectors.dense[self._rows], seed)

    @cached_property
    def of_runs(self) -> "RunAtlas":
        """A run is the sum of its steps, less the mean run: what all runs do tells none apart."""
        from sklearn.preprocessing import normalize

        cells = np.ones(len(self.runs), np.float32), (self.runs, np.arange(len(self.runs)))
        sums = (scipy.sparse.csr_array(cells, (self.corpus_size, len(self.runs))) @ self._vectors)[
            self.covered
        ]
        if len(sums):
            sums = normalize(normalize(sums) - normalize(sums).mean(axis=0))
        steps = pd.Series(index=range(len(sums)), dtype=self.points["step"].dtype)
        points = self._step_vectors.runs[["run_id"]].reset_index(drop=True).assign(step=steps)
        return RunAtlas(self, points, sums, self._seed)

    def texts(self, points: Codes) -> list[str]:
        return self._step_vectors.texts(self._rows[points])

    @cached_property
    def names(self) -> list[str]:
        return self.named(str)

    def named(self, redact: Callable[[str], str]) -> list[str]:
        """From steps of as many tasks as there are, so that one task's words do not become a name.

        The texts are redacted first. Redacting a name would miss a secret that it has in pieces.
        """
        order = np.random.default_rng(self._seed).permutation(len(self.runs))
        steps = pd.DataFrame({"topic": self.topics, "task": self._tasks[self.runs]}).iloc[order]
        turns = steps.groupby(["topic", "task"]).cumcount().sort_values(kind="stable")
        sampled = steps.loc[turns.index].groupby("topic").head(_NAMED_FROM).groupby("topic")
        return topic_names([list(map(redact, self.texts(own.index.to_numpy()))) for _, own in sampled])


class RunAtlas(Atlas):
    """Every run that the atlas of steps covers."""

    unit = "run"

    def __init__(self, steps: StepAtlas, points: pd.DataFrame, vectors: Vectors, seed: int) -> None:
        super().__init__(points, steps.covered, vectors, seed)
        self._steps = steps

    @cached_property
    def names(self) -> list[str]:
        return self.named_after(self._steps.names)

    def named_after(self, step_regions: list[str]) -> list[str]:
        """After the regions of steps that its runs reach more often than all runs do."""
        names = [name.partition(", ")[0] for name in step_regions]
        size = self._steps.corpus_size
        reached, members = self._steps.counts(size).sign(), self.counts(size)
        shares = (members.T @ reached).toarray() / members.sum(axis=0)[:, None]
        leads = shares - reached.sum(axis=0) / max(1, len(self.runs))
        ranked = [np.argsort(-lead, kind="stable") for lead in leads]
        return distinct_names(
            [
                list(dict.fromkeys(names[n] for n in best[:5] if own[n]))
                for best, own in zip(ranked, shares, strict=True)
            ]
        )
