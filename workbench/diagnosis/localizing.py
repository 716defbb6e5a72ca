"""``localize`` and the ``Localizer``: fitting, calibrating and predicting."""

import math
import numbers
import warnings
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import RulesLike, require_whole
from workbench.corpus import Corpus, Run, require_corpus
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.schema import TEXT, as_frame
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.findings import in_run_order
from workbench.diagnosis.inputs import critical_steps, ranked_suspects, read_rules
from workbench.diagnosis.suspects import KEPT_SUSPECTS, described_runs, did_not_pass
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import local_path
from workbench.intervals import task_codes
from workbench.labels.sources import LabelSource
from workbench.localizer import ranges, serialization
from workbench.localizer.ranking import Ranker
from workbench.localizer.scorer import Floats, LinearScorer, Scorer, best_temperature, softmax
from workbench.localizer.turns import Turns

RANGES = pa.schema({"run_id": TEXT, "first": pa.int64(), "last": pa.int64()})
_PARAMETERS = ("rules", "use_reference", "start", "scorer")
_DEFAULT_COVERAGE = 0.8


class Localizer:
    """Ranks the turns of a failed run by named features, and learns their weights from your labels.

    It predicts without being fitted.

    Parameters
    ----------
    rules : path, name, Rules or list, optional
        As for :func:`detect`. Violations become features.
    use_reference : bool
        Use the answer key, where a run has one.
    start : mapping, optional
        The coefficients to start from, by feature name, in place of the shipped ones.
    scorer : object, optional
        Replaces the linear model. It has ``fit``, ``score`` and ``contributions``, as
        ``workbench.localizer.scorer.Scorer`` describes. A localizer with one cannot be saved.

    Attributes
    ----------
    coef_ : Series
        The coefficients in use, in log odds, by feature name.
    calibrated : bool
        Whether :meth:`calibrate` has seen enough labels for 80% ranges. Only then is a suspect's
        ``score`` a chance; before, it only orders the turns.
    n_calibration_ : int
        How many labelled runs it saw.

    Examples
    --------
    >>> model = wb.Localizer().fit(some_tasks, labels).calibrate(other_tasks, labels)
    >>> model.predict(corpus), model.predict_range(corpus)
    """

    def __init__(
        self,
        *,
        rules: RulesLike | None = None,
        use_reference: bool = True,
        start: Mapping[str, float] | None = None,
        scorer: Scorer | None = None,
    ) -> None:
        self.rules = rules
        self.use_reference = use_reference
        self.start = start
        self.scorer = scorer
        self._learned: Ranker | None = None
        self._fitted_tasks: frozenset[str] = frozenset()
        self._calibration: list[float] = []
        self._temperature = 1.0

    @property
    def coef_(self) -> pd.Series:
        return pd.Series(self._coefficients, name="coefficient").rename_axis("feature").sort_index()

    @property
    def calibrated(self) -> bool:
        return self.n_calibration_ >= ranges.labels_needed(_DEFAULT_COVERAGE)

    @property
    def n_calibration_(self) -> int:
        return len(self._calibration)

    def fit(
        self,
        corpus: Corpus,
        labels: LabelSource,
        *,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
    ) -> Self:
        """Move the starting coefficients as far as the critical labels warrant.

        Each call starts afresh, and undoes :meth:`calibrate`.

        Parameters
        ----------
        corpus : Corpus
            The runs, with the other trials of their tasks.
        labels : DataFrame, LabelStore, folder, or a list of those
            Its ``critical`` labels are used.
        findings : DataFrame, optional
            Findings to use in place of running the checks and the rules.
        suspects : DataFrame, optional
            Another method's ranking, to weigh as one more feature.

        Returns
        -------
        Localizer
            This localizer.
        """
        runs, critical = self._labelled(corpus, labels, findings, suspects)
        self._learned = self._start.fitted(runs, critical)
        self._fitted_tasks = frozenset(run.task for run in runs)
        self._calibration, self._temperature = [], 1.0
        return self

    def calibrate(
        self,
        corpus: Corpus,
        labels: LabelSource,
        *,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
    ) -> Self:
        """Learn how wide ranges must be, and how far to trust scores, from tasks that fit has not seen.

        Parameters
        ----------
        corpus : Corpus
            The runs, with the other trials of their tasks.
        labels : DataFrame, LabelStore, folder, or a list of those
            Its ``critical`` labels are used.
        findings : DataFrame, optional
            Findings to use in place of running the checks and the rules.
        suspects : DataFrame, optional
            Another method's ranking, to weigh as one more feature.

        Returns
        -------
        Localizer
            This localizer.
        """
        runs, critical = self._labelled(corpus, labels, findings, suspects)
        if seen := sorted(self._fitted_tasks.intersection(run.task for run in runs)):
            raise WorkbenchError(
                f"fit has seen {len(seen)} of these tasks, such as {seen[0]}, so ranges would be too narrow. "
                "Split the labelled runs by task_id, fit on one part and calibrate on the other."
            )
        scores = list(map(self._ranker.scores, runs))
        # Each run counts once, by the turn that most of its labels name, and else the earliest.
        chosen = [max(sorted(turns), key=turns.count) for turns in critical]
        self._calibration = sorted(
            float(_costs(run, run_scores)[turn])
            for run, run_scores, turn in zip(runs, scores, chosen, strict=True)
        )
        self._temperature = best_temperature(scores, chosen)
        return self

    @fewer_collections()
    def predict(
        self,
        corpus: Corpus,
        *,
        top: int | None = 5,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """The ``top`` suspects of each run that did not pass, one per turn; all of them for None.

        Parameters
        ----------
        corpus : Corpus
            The runs, with the other trials of their tasks.
        top : int or None
            How many suspects to give per run.
        findings : DataFrame, optional
            Findings to use in place of running the checks and the rules.
        suspects : DataFrame, optional
            Another method's ranking, to weigh as one more feature.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``rank`` (from 1), ``score`` (summing to 1 over a run's turns),
            ``reason``, ``actor`` and ``stands_out`` (false where only its place and kind speak for it).
        """
        runs = self._runs(corpus, did_not_pass, findings, suspects)
        found = self._ranker.suspects(runs, _checked_top(top), self._temperature if self.calibrated else None)
        return as_frame(in_run_order(corpus, found))

    def predict_range(
        self,
        corpus: Corpus,
        *,
        coverage: float = _DEFAULT_COVERAGE,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """For each run that did not pass, the steps that hold the critical one in ``coverage`` of runs.

        The promise is an average over runs like those given to :meth:`calibrate`. With too few of those,
        the range is the whole run, and a warning says so.

        Parameters
        ----------
        corpus : Corpus
            The runs, with the other trials of their tasks.
        coverage : float
            Between 0 and 1.
        findings : DataFrame, optional
            Findings to use in place of running the checks and the rules.
        suspects : DataFrame, optional
            Another method's ranking, to weigh as one more feature.

        Returns
        -------
        DataFrame
            ``run_id``, ``first`` and ``last`` (inclusive). A range always holds the top suspect.
        """
        if not isinstance(coverage, numbers.Real) or not 0 < coverage < 1:
            raise WorkbenchError(f"coverage must lie between 0 and 1, such as 0.8, not {coverage!r}.")
        limit = ranges.threshold(self._calibration, coverage)
        if limit == math.inf:
            warnings.warn(
                f"Every range is the whole run: {coverage * 100:g}% ranges need calibrate() on at least "
                f"{ranges.labels_needed(coverage)} labelled runs, and it has seen {self.n_calibration_}.",
                WorkbenchWarning,
                stacklevel=2,
            )
        found, ranker = [], self._ranker
        for run in self._runs(corpus, did_not_pass, findings, suspects):
            first, last = ranges.within(_costs(run, ranker.scores(run)), limit)
            last_step = max(turn.last for turn in run.all[first : last + 1])
            found.append({"run_id": run.trace.run.run_id, "first": run.all[first].first, "last": last_step})
        return as_frame(in_run_order(corpus, pa.Table.from_pylist(found, RANGES)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the coefficients, the calibration and the rules to a JSON file.

        Parameters
        ----------
        path : path
            The file, which is replaced if it exists.
        """
        rules = read_rules(self.rules)
        content = serialization.SavedLocalizer(
            dict(self._coefficients),
            bool(self.use_reference),
            self.rules is not None,
            None if rules is None or any(rule.check for rule in rules) else rules.to_dict(),
            sorted(self._fitted_tasks),
            self._calibration,
            self._temperature,
        )
        serialization.write(local_path(path), content)

    @classmethod
    def load(cls, path: str | PathLike[str], *, rules: RulesLike | None = None) -> Self:
        """Read a saved localizer. Rules written in Python are not in the file, so pass them again.

        Parameters
        ----------
        path : path
            A file that :meth:`save` wrote.
        rules : path, name, Rules or list, optional
            To use in place of the saved ones.

        Returns
        -------
        Localizer
            With the saved coefficients and calibration.
        """
        content = serialization.read(local_path(path))
        rules = content.rules if rules is None else rules
        if content.needs_rules and rules is None:
            raise WorkbenchError(f"{path} was made with rules that it does not hold. Pass them as rules=.")
        model = cls(rules=rules, use_reference=content.use_reference)
        model._learned = Ranker.linear(content.coefficients)
        model._fitted_tasks = frozenset(content.fitted_tasks)
        model._calibration, model._temperature = content.calibration, content.temperature
        return model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn's ``clone`` asks for them.

        Parameters
        ----------
        deep : bool
            Ignored.

        Returns
        -------
        dict
            By name.
        """
        return {name: getattr(self, name) for name in _PARAMETERS}

    def __repr__(self) -> str:
        fitted = f"fitted on {len(self._fitted_tasks):,} tasks" if self._fitted_tasks else "not fitted"
        calibrated = f"calibrated on {self.n_calibration_:,} runs" if self.calibrated else "not calibrated"
        return f"<Localizer: {fitted}, {calibrated}>"

    @property
    def _start(self) -> Ranker:
        if self.scorer is not None:
            methods = ("fit", "score", "contributions")
            if self.start is not None or not all(hasattr(self.scorer, name) for name in methods):
                raise WorkbenchError(
                    "scorer needs fit, score and contributions, and takes the place of start."
                )
            return Ranker(self.scorer)
        start = serialization.shipped() if self.start is None else self.start
        try:
            return Ranker.linear({str(name): float(value) for name, value in start.items()})
        except (AttributeError, TypeError, ValueError):
            raise WorkbenchError(
                "start must give a number for each feature's name, as another localizer's coef_ does."
            ) from None

    @property
    def _ranker(self) -> Ranker:
        return self._learned or self._start

    @property
    def _coefficients(self) -> dict[str, float]:
        if not isinstance(scorer := self._ranker.scorer, LinearScorer):
            raise WorkbenchError("Only the built-in scorer has coefficients to show or save.")
        return scorer.coefficients

    def _runs(
        self,
        corpus: Corpus,
        wanted: Callable[[Run], bool],
        findings: pd.DataFrame | None,
        suspects: pd.DataFrame | None,
    ) -> Iterator[Turns]:
        diagnosis = Diagnosis(corpus, rules=self.rules, use_reference=self.use_reference, findings=findings)
        ranked = {} if suspects is None else ranked_suspects(corpus, suspects)
        suggested = {run_id: [row["step"] for row in rows] for run_id, rows in ranked.items()}
        return (run for batch in diagnosis.batches() for run in described_runs(batch, wanted, suggested))

    def _labelled(
        self,
        corpus: Corpus,
        labels: LabelSource,
        findings: pd.DataFrame | None,
        suspects: pd.DataFrame | None,
    ) -> tuple[list[Turns], list[list[int]]]:
        critical = critical_steps(require_corpus(corpus), labels)
        if not critical:
            warnings.warn(
                "No run of this corpus has a critical label, so there is nothing to learn from.",
                WorkbenchWarning,
                stacklevel=3,
            )
            return [], []
        # Of a large corpus, only the labelled runs and the other trials of their tasks are read.
        if next(corpus.batches()) is not corpus:
            tasks = task_codes(corpus.runs)
            corpus = corpus.filter(np.isin(tasks, tasks[corpus.runs["run_id"].isin(list(critical))]))
        runs = list(self._runs(corpus, lambda run: run.run_id in critical, findings, suspects))
        return runs, [[run.position_of[step] for step in critical[run.trace.run.run_id]] for run in runs]


def localize(
    corpus: Corpus,
    *,
    top: int | None = 5,
    rules: RulesLike | None = None,
    use_reference: bool = True,
    findings: pd.DataFrame | None = None,
    suspects: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Rank the steps at which each run that did not pass most likely went wrong.

    This is :meth:`Localizer.predict` with the shipped coefficients.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    top : int or None
        How many suspects to give per run. None gives one for every turn.
    rules : path, name, Rules or list, optional
        As for :func:`detect`.
    use_reference : bool
        Use the answer key, where a run has one.
    findings : DataFrame, optional
        Findings to use in place of running the checks and the rules.
    suspects : DataFrame, optional
        Another method's ranking, such as an LLM judge's, to weigh as one more feature.

    Returns
    -------
    DataFrame
        ``run_id``, ``step``, ``rank`` (from 1), ``score``, ``reason``, ``actor`` and ``stands_out``,
        which is false where nothing but its place and kind speaks for a turn.

    Examples
    --------
    >>> suspects = wb.localize(corpus)
    >>> suspects[(suspects["rank"] == 1) & suspects["stands_out"]]
    """
    if suspects is not None or (top := _checked_top(top)) is None or top > KEPT_SUSPECTS:
        model = Localizer(rules=rules, use_reference=use_reference)
        return model.predict(corpus, top=top, findings=findings, suspects=suspects)
    kept = Diagnosis(corpus, rules=rules, use_reference=use_reference, findings=findings).suspects
    return kept if top == KEPT_SUSPECTS else kept[kept["rank"] <= top].reset_index(drop=True)


def _checked_top(top: int | None) -> int | None:
    return None if top is None else require_whole("top", top, 1)


def _costs(run: Turns, scores: Floats) -> Floats:
    # The temperature is left out: it is fitted on the calibration labels, which must stay unseen here.
    return ranges.costs(softmax(scores), [turn.size for turn in run.all])
