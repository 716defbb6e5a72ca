"""The ``OutcomeModel``."""

import warnings
from collections.abc import Iterator
from os import PathLike
from typing import Any, Self, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from workbench.arguments import require_whole
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import local_path
from workbench.outcomes import serialization
from workbench.outcomes.evidence import Evidence, dissents, evidence_of
from workbench.outcomes.rate import estimate_rate, looks_chosen
from workbench.outcomes.reasons import strongest_step
from workbench.outcomes.serialization import Learned, Quality
from workbench.outcomes.training import fingerprint, learn
from workbench.phrasing import counted
from workbench.trace.trace import by_task, traces_of

_PREDICTIONS = {
    "run_id": TEXT,
    "p_fail": pa.float64(),
    "step": pa.int64(),
    "reason": TEXT,
    "trial_rank": pa.int64(),
    "in_training": pa.bool_(),
}
_RATES = (
    {"method": TEXT}
    | dict.fromkeys(("rate", "low", "high"), pa.float64())
    | dict.fromkeys(("more_to_halve", "graded", "runs"), pa.int64())
)
_TYPES = {str: TEXT, int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_QUALITY = {name: _TYPES[kind] for name, kind in get_type_hints(Quality).items()}


class OutcomeModel:
    """Learns from graded runs how likely an ungraded run is to have failed.

    It reads the steps of a run and compares its changes with other trials of its task. It never reads a
    verdict, answer key, grader's output or task text of the runs that it scores.

    Parameters
    ----------
    seed : int
        For the folds and the resampling.

    Attributes
    ----------
    quality_ : DataFrame
        How well it did on tasks held out in five-fold cross-validation, a row for each thing that it
        ``sees``: ``runs``, ``failed``, ``auroc`` with a 95% interval (``_low``, ``_high``),
        ``auroc_length`` (of run length alone), ``brier``, ``brier_base_rate`` and ``beats_length``.

    Examples
    --------
    >>> model = wb.OutcomeModel().fit(graded)
    >>> model.predict(production).nlargest(20, "p_fail")
    """

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed
        self._fitted: Learned | None = None

    @property
    def quality_(self) -> pd.DataFrame:
        return frame_of(self._learned.quality, _QUALITY)

    @fewer_collections()
    def fit(self, graded: Corpus) -> Self:
        """Learn from the runs that have a verdict. It warns if the result is no better than run length.

        Parameters
        ----------
        graded : Corpus
            Runs like those to be scored. Of more than 5,000 runs or 250,000 steps, it samples tasks.

        Returns
        -------
        OutcomeModel
            This model.
        """
        self._fitted = learn(require_corpus(graded), require_whole("seed", self.seed, 0))
        weak = [row for row in self._fitted.quality if row.sees.startswith("whole") and not row.beats_length]
        if weak:
            where = "On held-out tasks" if weak[0] is self._fitted.quality[0] else "Without other trials"
            _warn(
                f"{where}, this model is no better than run length, or not clearly: {_figures(weak[0])}. "
                "Do not rely on its order of runs. More graded tasks may help."
            )
        return self

    @fewer_collections()
    def predict(self, corpus: Corpus, upto: int | None = None) -> pd.DataFrame:
        """Give each run its chance of having failed.

        Parameters
        ----------
        corpus : Corpus
            The runs, with any other trials of their tasks. Their verdicts are ignored.
        upto : int, optional
            See only this many steps of each run, for an early warning. A run with fewer is taken to
            have ended.

        Returns
        -------
        DataFrame
            A row per run: ``run_id``, ``p_fail``, the ``step`` that raised it most (null if none did),
            ``reason``, ``trial_rank`` (1 for the trial of each task that is likeliest to have passed) and
            ``in_training`` (true for a run that it was fitted on, whose chance is too sure).
        """
        upto = None if upto is None else require_whole("upto", upto, 1)
        learned, runs = self._learned, require_corpus(corpus).runs
        fitted_runs, tools = set(learned.fitted_runs), set(learned.tools)
        rows: dict[str, tuple[Any, ...]] = {}
        familiar = []
        for trials in (trials for batch in corpus.batches() for trials in by_task(traces_of(batch))):
            seen = [evidence_of(trace, upto) for trace in trials]
            scored = sorted(zip(self._scored(seen), trials, strict=True), key=lambda each: each[0][:2])
            for rank, ((chance, run_id, step, reason), trace) in enumerate(scored, 1):
                rows[run_id] = (run_id, chance, step, reason, rank, fingerprint(trace) in fitted_runs)
            familiar += [np.mean([c.tool in tools for c in r.trace.calls]) for r in seen if r.trace.calls]
        if familiar and np.mean(familiar) < 0.5:
            _warn(
                "Most calls of these runs are to tools that the model was not fitted on, so its chances do "
                "not hold for them. Fit it on graded runs of the same agent."
            )
        return frame_of(map(rows.__getitem__, runs["run_id"]), _PREDICTIONS)

    def failure_rate(self, corpus: Corpus) -> pd.DataFrame:
        """Estimate the share of a corpus that failed, from a random sample's verdicts and the model's scores.

        The interval holds however poor the model is; a better model only makes it narrower.

        Parameters
        ----------
        corpus : Corpus
            All the runs. Those with a verdict must be a simple random sample of them, and none that the
            model was fitted on.

        Returns
        -------
        DataFrame
            A row for "verdicts and model", and to compare with, one for "verdicts alone": ``method``,
            ``rate``, ``low`` and ``high`` (a 95% interval), ``more_to_halve`` (how many more random
            verdicts would make it half as wide), ``graded`` and ``runs``.

        Examples
        --------
        >>> model.failure_rate(wb.load("logs/", outcomes=store.outcomes()))
        """
        failed = 1 - require_corpus(corpus).runs["success"].to_numpy(float, na_value=np.nan)
        if not (sampled := ~np.isnan(failed)).any():
            raise WorkbenchError(
                "No run of this corpus has a verdict. Grade a random sample, such as corpus.runs.sample(50), "
                "and give the verdicts to wb.load as outcomes=."
            )
        predicted = self.predict(corpus)
        scores = predicted["p_fail"].to_numpy(float)
        methods = {"verdicts and model": scores, "verdicts alone": np.zeros(len(scores))}
        if known := int(predicted["in_training"][sampled].sum()):
            del methods["verdicts and model"]
            _warn(
                f"The model was fitted on {counted(known, 'run')} of the sample, so its scores would make "
                "the interval too narrow, and only the verdicts are used. Fit it on other runs."
            )
        elif looks_chosen(scores[sampled], scores):
            _warn(
                f"The graded runs do not look like a random sample: their mean p_fail is "
                f"{scores[sampled].mean():.2f}, and that of all runs {scores.mean():.2f}. If they were "
                "picked, by triage for example, the intervals do not hold."
            )
        sizes = int(sampled.sum()), len(failed)
        return frame_of([(name, *estimate_rate(failed, by), *sizes) for name, by in methods.items()], _RATES)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file. It holds words and phrases that three or more tasks share.

        Parameters
        ----------
        path : path
            The file, which is replaced if it exists.
        """
        serialization.write(local_path(path), self._learned)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a saved model.

        Parameters
        ----------
        path : path
            A file that :meth:`save` wrote.

        Returns
        -------
        OutcomeModel
            Fitted, with its ``quality_``.
        """
        learned = serialization.read(local_path(path))
        model = cls(seed=learned.seed)
        model._fitted = learned
        return model

    def __repr__(self) -> str:
        if self._fitted is None:
            return "<OutcomeModel: not fitted>"
        rows = (row for row in self._fitted.quality if row.sees.startswith("whole"))
        return f"<OutcomeModel: {'; '.join(f'{row.sees}, {_figures(row)}' for row in rows)}>"

    @property
    def _learned(self) -> Learned:
        if self._fitted is None:
            raise WorkbenchError("This OutcomeModel is not fitted. Call fit with a corpus of graded runs.")
        return self._fitted

    def _scored(self, trials: list[Evidence]) -> Iterator[tuple[float, str, int | None, str]]:
        for run, dissent in zip(trials, dissents(trials), strict=True):
            # Where the graded runs were too short to cut, their first steps were all of them.
            regression = self._learned.whole if run.ended else self._learned.early or self._learned.whole
            score = sum(regression.weights.get(clue, 0.0) for clue in run.clues)
            odds = regression.calibration(dissent is not None).log_odds(
                score, dissent.level if dissent else 0
            )
            chance, (step, reason) = float(expit(odds)), strongest_step(run, dissent, regression)
            if step is not None and chance < self._learned.base_rate:
                reason = f"Less likely to fail than the average run. Most against it: {reason}"
            yield chance, run.trace.run.run_id, step, reason


def _figures(row: Quality) -> str:
    interval = f"{row.auroc_low:.2f} to {row.auroc_high:.2f}"
    return f"AUROC {row.auroc:.2f} ({interval}) where length gets {row.auroc_length:.2f}"


def _warn(message: str) -> None:
    warnings.warn(message, WorkbenchWarning, stacklevel=4)
