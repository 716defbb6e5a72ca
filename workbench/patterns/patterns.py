"""The result of ``find_patterns``."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

import workbench as wb
from workbench.arguments import RulesLike, did_you_mean, require_choice, require_whole
from workbench.corpus import Corpus, corpus_of, run_record
from workbench.corpus.schema import as_frame
from workbench.detectors.observation import NO_STEP
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import local_path
from workbench.labels.sources import LabelSource
from workbench.patterns import summary
from workbench.patterns.focus import Focus
from workbench.patterns.index import ClueIndex
from workbench.patterns.marks import failure_marks
from workbench.patterns.novelty import EarlierRuns
from workbench.patterns.projection import Points, Vectors, pca_points
from workbench.patterns.rules import Definition
from workbench.patterns.signatures import Signatures
from workbench.patterns.storage import write_patterns
from workbench.patterns.tables import NO_PATTERN, Matching
from workbench.patterns.umap_job import UmapJob
from workbench.patterns.wording import shortened
from workbench.phrasing import listed

Runs = Literal["failed", "all"]

# How much sharing a main pattern draws runs together on the map, beside a signature of length 1.
_PATTERN_PULL = 0.8
_WEIGHTED = "These runs mix domains, so passing runs are weighted to the failed runs' mix."


@dataclass(frozen=True)
class SearchRecord:
    """What patterns keep of the search that found them."""

    signatures: Signatures
    stability: Mapping[str, float]
    new: Mapping[str, bool | None]
    earlier: ClueIndex | EarlierRuns | None
    """Only where there are no runs: those of the patterns that were given."""
    note: str | None
    seed: int
    find_in: Callable[..., "Patterns"] = field(repr=False)


class Patterns:
    """Recurring ways in which runs go wrong. Get them from :func:`workbench.find_patterns`.

    Attributes
    ----------
    table : DataFrame
        A row per pattern. ``runs`` counts the runs that did not pass and match its rule, and ``main_runs``
        those of them whose main pattern it is.
    members : DataFrame
        ``run_id``, ``step``, ``pattern``: each run that did not pass, with its main pattern or null.
    matches : DataFrame
        ``run_id``, ``step``, ``pattern``: each rule that each run matches, passing runs too.
    note : str or None
        A sentence on what is missing, such as verdicts.
    corpus : Corpus
        The runs that all this is about.
    """

    def __init__(self, definitions: Sequence[Definition], origin: SearchRecord) -> None:
        self._definitions = list(definitions)
        self._origin = origin
        self._index = origin.signatures.matrix.index
        self._matching = Matching(self._index, definitions)
        self._points: dict[tuple[str, str], Points] = {}
        self.corpus = self._index.corpus
        self.note = origin.note
        if (self._index.weights != 1).any():
            self.note = f"{origin.note or ''} {_WEIGHTED}".strip()
        self.table = self._matching.table(origin.stability, origin.new)
        self.members = self._matching.members()
        self.matches = self._matching.matches()
        self._matching.release()

    def rename(self, pattern: str, name: str, *, short_name: str | None = None) -> "Patterns":
        """A copy in which a pattern, given by id or name, has another name. Its id and rule stay.

        Parameters
        ----------
        pattern : str
            Its id or name.
        name : str
            The new name.
        short_name : str, optional
            For the map. By default the start of the name.

        Returns
        -------
        Patterns
        """
        old = self._definition(pattern)
        renamed = _named(old, name, short_name)
        return Patterns([renamed if each is old else each for each in self._definitions], self._origin)

    def merge(self, *patterns: str, name: str | None = None) -> "Patterns":
        """A copy in which these patterns are one, which matches what any did and keeps the first's id.

        Parameters
        ----------
        *patterns : str
            Two or more ids or names.
        name : str, optional
            By default their names, joined.

        Returns
        -------
        Patterns
        """
        parts = list(dict.fromkeys(map(self._definition, patterns)))
        if len(parts) < 2:
            raise WorkbenchError("Give two or more different patterns to merge.")
        merged = replace(
            _named(parts[0], "; or ".join(part.name for part in parts) if name is None else name, None),
            rules=tuple(rule for part in parts for rule in part.rules),
            uses_reference=any(part.uses_reference for part in parts),
        )
        definitions = dict.fromkeys(merged if each in parts else each for each in self._definitions)
        stability = {key: value for key, value in self._origin.stability.items() if key != merged.pattern}
        return Patterns(list(definitions), replace(self._origin, stability=stability))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the names and rules as YAML, or JSON for a .json path, for :meth:`load` or any ``patterns=``.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced.
        """
        runs = self._runs_seen
        counts = EarlierRuns.of(runs) if isinstance(runs, ClueIndex) else runs
        write_patterns(local_path(path), self._definitions, counts)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, rules: RulesLike | None = None) -> "Patterns":
        """Read what :meth:`save` wrote. The patterns have no runs until you :meth:`apply` them to some.

        Parameters
        ----------
        path : str or path
            The file.
        rules : Rules, path or list, optional
            For :meth:`apply`, if a pattern was formed on a broken rule.

        Returns
        -------
        Patterns
        """
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", WorkbenchWarning)  # That they cannot match, with no runs.
            return wb.find_patterns(corpus_of([]), rules=rules, known=local_path(path))

    def apply(self, corpus: Corpus, *, labels: "LabelSource | None" = None) -> "Patterns":
        """Match these patterns against other runs, with the options that they were found with.

        Failures that fit none are searched for further patterns. ``table["new"]`` flags those that were
        clearly rarer in the earlier runs.

        Parameters
        ----------
        corpus : Corpus
            The other runs.
        labels : DataFrame, LabelStore or folder, optional
            As for :func:`workbench.find_patterns`.

        Returns
        -------
        Patterns
        """
        return self._origin.find_in(corpus, labels=labels, known=self)

    def nearest(self, run_id: str, step: int | None = None, *, top: int = 10) -> pd.DataFrame:
        """The other runs that did not pass and went wrong most like this one.

        Parameters
        ----------
        run_id : str
            The run to compare with.
        top : int
            How many runs to give.
        step : int, optional
            Compare what happened around this step, in place of the run's label or suspects.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``pattern``, ``similarity`` (a cosine) and ``shared``, the weightiest
            thing that the two have in common. ``step`` is where the other run shows that.
        """
        run, signatures = run_record(self.corpus, run_id), self._origin.signatures
        step = None if pd.isna(step) is True else step  # As ``members`` has it where there is no step.
        if step is not None and step not in range(run.n_steps):
            raise WorkbenchError(
                f"Run {run_id!r} has no step {step!r}. Its {run.n_steps} steps count from 0."
            )
        top = require_whole("top", top, 1)
        focus = self._index.focus.of(run_id) if step is None else Focus(((int(step), 1.0),), True)
        asked = signatures.matrix.row_of(self._index.seen_in(run, focus), focus)
        rows = self._rows("failed")
        similarity = self._failure_vectors @ signatures.of(asked)[0]
        similarity[rows == self._index.run_ids.index(run_id)] = 0
        best = np.argsort(-similarity, kind="stable")[:top]
        best = best[similarity[best] > 1e-6]
        shared = [signatures.shared(asked, row) for row in rows[best]]
        columns = {
            "run_id": self._matching.run_ids(rows[best]),
            "step": pa.array([None if at == NO_STEP else at for at, _ in shared], pa.int64()),
            "pattern": self._matching.identifiers(self._matching.main[rows[best]]),
            "similarity": np.minimum(similarity[best], 1).astype(float),
            "shared": pa.array([words for _, words in shared], pa.large_string()),
        }
        return as_frame(pa.table(columns))

    def coordinates(self, *, method: Literal["pca", "umap"] = "pca", runs: Runs = "failed") -> pd.DataFrame:
        """Where each run lies on the map: ``run_id``, ``x`` and ``y`` from 0 to 1, and ``pattern``.

        Parameters
        ----------
        method : "pca" or "umap"
            PCA is instant. UMAP takes a few seconds, and a minute or two the first time on a machine.
            With under ten different signatures you get PCA, and also, with a warning, if UMAP fails.
        runs : "failed" or "all"
            The runs that did not pass, or every run.

        Returns
        -------
        DataFrame
            A row per run.
        """
        require_choice("method", method, ("pca", "umap"))
        rows = self._rows(runs)
        if method == "umap" and (method, runs) not in self._points:
            found: list[Points | None] = []
            job = UmapJob(lambda: self._map_vectors(runs), found.append, seed=self._origin.seed)
            job.wait()
            if found[0] is not None:
                self._points[method, runs] = found[0]
            if job.error:
                warnings.warn(f"{job.error}. The map shows PCA.", WorkbenchWarning, stacklevel=2)
            method = "umap" if ("umap", runs) in self._points else "pca"
        if (method, runs) not in self._points:
            self._points[method, runs] = pca_points(self._map_vectors(runs))
        x, y = self._points[method, runs].T
        pattern = self._matching.identifiers(self._matching.main[rows])
        return as_frame(
            pa.table({"run_id": self._matching.run_ids(rows), "x": x, "y": y, "pattern": pattern})
        )

    def __copy__(self) -> "Patterns":
        """With frames of its own, which a caller may edit."""
        other = object.__new__(Patterns)
        for name, value in vars(self).items():
            setattr(other, name, value.copy() if isinstance(value, pd.DataFrame) else value)
        return other

    def __len__(self) -> int:
        return len(self._definitions)

    def __repr__(self) -> str:
        return summary.as_text(self.table, self.members, self.note, self.corpus.runs)

    def _repr_html_(self) -> str:
        return summary.as_html(self.table, self.members, self.note, self.corpus.runs)

    @property
    def _runs_seen(self) -> ClueIndex | EarlierRuns | None:
        return self._index if len(self.corpus) else self._origin.earlier

    @cached_property
    def _failure_vectors(self) -> Vectors:
        return self._origin.signatures.of_runs(self._rows("failed"))

    def _rows(self, runs: Runs) -> np.ndarray:
        require_choice("runs", runs, ("failed", "all"))
        return np.flatnonzero(~self._index.passed | (runs == "all"))

    def _map_vectors(self, runs: Runs) -> Vectors:
        rows = self._rows(runs)
        vectors = self._failure_vectors if runs == "failed" else self._origin.signatures.of_runs(rows)
        in_pattern = self._matching.main[rows, None] == np.arange(NO_PATTERN, len(self))
        return np.hstack([vectors, _PATTERN_PULL * in_pattern], dtype=np.float32)

    def _definition(self, pattern: str) -> Definition:
        by_id = {each.pattern: each for each in self._definitions}
        if isinstance(pattern, str) and pattern in by_id:
            return by_id[pattern]
        named = [each for each in self._definitions if isinstance(pattern, str) and each.name == pattern]
        if len(named) > 1:
            ids = listed(each.pattern for each in named)
            raise WorkbenchError(f"Several patterns are called {pattern!r}. Give an id: {ids}.")
        if not named:
            known = [*by_id, *(each.name for each in self._definitions)]
            remedy = did_you_mean(pattern, known) or "The ids are in table['pattern']."
            raise WorkbenchError(f"There is no pattern {pattern!r}. {remedy}")
        return named[0]


PatternsLike: TypeAlias = Patterns | str | os.PathLike[str]


def _named(definition: Definition, name: str, short_name: str | None) -> Definition:
    if not isinstance(name, str) or not name.strip():
        raise WorkbenchError(f"A pattern's name must be some text, not {name!r}.")
    return replace(definition, name=name.strip(), short_name=str(short_name or shortened(name.strip())))


def seed_of(patterns: Patterns) -> int:
    """The seed with which they were found."""
    return patterns._origin.seed


def with_marks(patterns: Patterns) -> Patterns:
    """These patterns, and one for each other condition that marks failures."""
    known = {each.pattern for each in patterns._definitions}
    marks = [each for each in failure_marks(patterns._origin.signatures.matrix) if each.pattern not in known]
    return Patterns([*patterns._definitions, *marks], patterns._origin)


def definitions_of(patterns: Patterns) -> list[Definition]:
    return patterns._definitions
