"""``explain``: why runs failed, whose fault it is, and what to change."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT, as_frame
from workbench.diagnosis import cause_text, causes, review
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.inputs import labelled_mistakes
from workbench.diagnosis.job_warnings import job_notes, job_warnings
from workbench.diagnosis.policy import policy_table, rule_counts
from workbench.errors import WorkbenchError
from workbench.intervals import share_interval, task_codes
from workbench.labels.sources import LabelSource
from workbench.phrasing import counted

if TYPE_CHECKING:
    from workbench.meaning.behavior import Behavior
    from workbench.patterns import Patterns

_RUNS = ["run_id", "source", "cause", "detail", "step", "evidence", "basis", "uses_reference"]
_TABLE = pa.schema(
    {"source": TEXT, "cause": TEXT, "detail": TEXT, "name": TEXT, "runs": pa.int64(), "tasks": pa.int64()}
    | dict.fromkeys(["share", "share_low", "share_high", "share_passed", "gain"], pa.float64())
    | {"proven": pa.int64(), "advice": TEXT, "controls": pa.int64()}
)
_DOUBTFUL_PASSES = 3


def explain(
    corpus: Corpus,
    *,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
    labels: "LabelSource | None" = None,
) -> "Explanation":
    """Say why each failed run failed, who has to act, and what to change.

    Parameters
    ----------
    corpus : Corpus
        The runs. Passing ones are the control, and ungraded ones get a review in place of causes.
    rules : Rules, path or list, optional
        Your own policy; see :class:`Rules`. A broken rule can be a cause.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours; see :class:`Behavior`. They join the findings, in the family ``behavior``.
    use_reference : bool
        Read the answer key and the grader's output, where a run has them.
    labels : DataFrame, LabelStore or folder, optional
        A critical label's step replaces that of the cause, and its category replaces the cause.

    Returns
    -------
    Explanation
        ``runs`` has a cause for each failed run, and ``table`` counts them. For ungraded runs,
        ``review`` ranks their struggles, corrections and risks, and ``moments`` lists each.

    Examples
    --------
    >>> why = wb.explain(wb.load("logs/"))
    >>> why.causes[["name", "runs", "gain", "advice"]]
    >>> print(why.to_markdown())
    """
    return Explanation(
        Diagnosis(corpus, rules=rules, behaviors=behaviors, use_reference=use_reference), labels
    )


class Explanation:
    """Why the runs of a corpus failed. Get one from :func:`workbench.explain`.

    Attributes
    ----------
    runs : DataFrame
        A row per failed run: ``run_id``, ``source`` (agent, harness, benchmark, user or unknown), ``cause``,
        ``detail``, ``step``, ``evidence``, ``basis`` (proven, likely, labelled or model) and
        ``uses_reference``. A run that is not explained has the name of its mined pattern as its detail.
    warnings : DataFrame
        Faults of the harness that put the whole score in doubt: ``cause``, ``share`` of runs, ``message``,
        ``runs``, and ``group`` if only one group has the fault.
    notes : DataFrame
        Like ``warnings``, for common faults that explain no failure but are worth fixing.
    """

    def __init__(
        self,
        diagnosis: Diagnosis,
        labels: "LabelSource | None" = None,
        patterns: "Patterns | Callable[[], Patterns] | None" = None,
        attribution: causes.Attribution | None = None,
    ) -> None:
        self.corpus = corpus = diagnosis.corpus
        attribution = attribution or causes.attribute(corpus.runs, diagnosis.possible_causes)
        self._diagnosis, self._candidates = diagnosis, attribution.candidates
        self._chosen = attribution.chosen.copy()
        if labels is not None:
            causes.apply_labels(corpus, self._chosen, labelled_mistakes(corpus, labels))
        self._attribution = attribution._replace(chosen=self._chosen.copy())
        if (self._chosen["cause"] == causes.UNEXPLAINED.name).any():
            found = diagnosis.patterns if patterns is None else patterns
            self._add_patterns(found() if callable(found) else found)
        self.runs = self._chosen[_RUNS].copy()
        self.warnings = job_warnings(corpus.runs, self._candidates)
        told = {*self.warnings["cause"], *self.runs["cause"], *(each.name for each in diagnosis.behaviors)}
        offline = attribution.candidates[attribution.candidates["basis"] != "model"]
        self.notes = job_notes(corpus.runs, offline, told, also=[*attribution.notes, *self._doubts()])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per source, cause and detail, the commonest cause first and the unexplained runs last.

        ``share`` is of the failed runs, with a 95% interval by task (``share_low``, ``share_high``).
        ``share_passed`` is the share of passing runs that show the same, of the ``controls`` that were
        examined: all of them, or for a model's cause a sample. ``gain`` is the most that fixing it could add
        to the pass rate. ``proven`` counts the runs whose log proves it.
        """
        order = {cause: place for place, cause in enumerate(self.causes["cause"])}
        table = self._counted(["source", "cause", "detail"])
        return table.sort_values(
            "cause", key=lambda cause: cause.map(order), kind="stable", ignore_index=True
        )

    @cached_property
    def causes(self) -> pd.DataFrame:
        """Like :attr:`table`, with a row per cause."""
        return self._counted(["source", "cause"])

    @cached_property
    def moments(self) -> pd.DataFrame:
        """A row for each struggle, correction, risk and behavior (``kind``) in the runs with no verdict.

        It has a ``cause`` with its ``name``, ``advice`` and ``severity``, a ``detail``, the steps from
        ``step`` to ``last``, and ``evidence``. ``duration_s``, ``cost_usd`` and ``tokens`` are what the agent
        spent on the struggle, or on the work that was corrected. No step is counted twice.
        """
        runs = self.corpus.runs
        ungraded = runs.loc[runs["success"].isna(), "run_id"]
        table = self._diagnosis.per_run("moments", review.moment_table) if len(ungraded) else None
        moments = as_frame(review.MOMENTS.empty_table() if table is None else table)
        return moments[moments["run_id"].isin(ungraded)].reset_index(drop=True)

    @cached_property
    def review(self) -> pd.DataFrame:
        """:attr:`moments` added up by cause: those that took the most time first, and then the risks."""
        return review.ranked(self.moments)

    @cached_property
    def policy(self) -> pd.DataFrame:
        """A row per rule, unbroken ones too: the runs in which it ``applied``, and those that broke it."""
        rules = self._diagnosis.rules
        counts = None if rules is None else self._diagnosis.per_run("rules", partial(rule_counts, rules))
        return policy_table(self.corpus.runs, rules, counts)

    def to_markdown(self) -> str:
        """The causes with examples and advice, for a ticket or as lessons for a prompt. Secrets are redacted.

        Returns
        -------
        str
        """
        return cause_text.as_markdown(self._summary())

    def __repr__(self) -> str:
        return cause_text.as_text(self._summary())

    def _repr_html_(self) -> str:
        return cause_text.as_html(self._summary())

    def _summary(self) -> cause_text.Summary:
        # Where runs failed, their causes are the answer.
        moments = self.moments if self.runs.empty else as_frame(review.MOMENTS.empty_table())
        return cause_text.Summary(
            self.corpus.runs, self.runs, self.causes, self.table, self.warnings, self.notes, moments
        )

    def _doubts(self) -> Iterator[str]:
        """The model's causes that half of the passing runs show.

        ``share`` is no yardstick: a failed run counts for one cause, and a passing run for all that it shows.
        """
        for cause in self.causes.query("controls > 0").itertuples() if self._attribution.controls else ():
            passes = round(cause.share_passed * cause.controls)
            is_usual = passes >= max(_DOUBTFUL_PASSES, cause.controls / 2)
            if is_usual and cause.cause.startswith(causes.MODEL_PREFIX):
                yield (
                    f'"{cause.name}" also shows in {passes} of {cause.controls} passing runs, '
                    "so it may not be what fails runs."
                )

    def _add_patterns(self, patterns: "Patterns") -> None:
        """Where no cause was seen, a mined pattern that passing runs lack is the next best lead."""
        table = patterns.table[~patterns.table["common_in_passes"].fillna(False)]
        leads = patterns.matches.merge(table[["pattern", "name"]])
        rank = {pattern: place for place, pattern in enumerate(table["pattern"])}
        leads = leads.sort_values("pattern", key=lambda each: each.map(rank), kind="stable")
        unexplained = self._chosen["cause"] == causes.UNEXPLAINED.name
        own = self._chosen[["run_id"]].merge(leads.drop_duplicates("run_id"), how="left")
        self._chosen["detail"] = self._chosen["detail"].mask(unexplained, own["name"])
        self._chosen["step"] = self._chosen["step"].mask(
            unexplained & self._chosen["step"].isna(), own["step"]
        )
        in_passes = {"source": "unknown", "cause": causes.UNEXPLAINED.name}
        self._candidates = pd.concat(
            [self._candidates, leads[["run_id", "step"]].assign(detail=leads["name"], **in_passes)],
            ignore_index=True,
        )

    def _counted(self, by: list[str]) -> pd.DataFrame:
        runs, chosen = self.corpus.runs, self._chosen
        tasks = task_codes(runs)[runs["success"].isin([False])]
        passed = runs.loc[runs["success"].isin([True]), "run_id"]
        control = self._candidates[self._candidates["run_id"].isin(passed)].fillna({"detail": ""})
        in_passes = control.groupby(by)["run_id"].nunique()
        rows: list[dict[str, Any]] = []
        for key, own in chosen.fillna({"detail": ""}).groupby(by):
            row: dict[str, Any] = dict(zip(by, key, strict=True))
            is_own = np.isin(np.arange(len(chosen)), own.index)
            is_known = row["source"] != "unknown" or bool(row.get("detail"))
            controls = len(passed) if is_known else 0
            if row["cause"].startswith(causes.MODEL_PREFIX):
                # Only the runs that fit no listed cause have details.
                is_tested = own["detail"].eq("").all() and row["source"] != causes.UNTESTED_SOURCE
                controls = len(self._attribution.controls) if is_tested else 0
            rows.append(
                row
                | share_interval(is_own, tasks).columns("share")
                | {
                    "detail": row.get("detail") or None,
                    "name": " – ".join(filter(None, [own["title"].iloc[0], row.get("detail")])),
                    "runs": len(own),
                    "tasks": len(np.unique(tasks[is_own])),
                    "share_passed": in_passes.get(key, 0) / controls if controls else None,
                    "controls": controls,
                    "gain": len(own) / (len(chosen) + len(passed)),
                    "proven": int(own["basis"].eq("proven").sum()),
                    "advice": own["advice"].iloc[0],
                }
            )
        return frame_of(sorted(rows, key=lambda row: (row["source"] == "unknown", -row["runs"])), _TABLE)


def attribution_of(why: Explanation | None, corpus: Corpus) -> causes.Attribution | None:
    """What a caller gave as ``causes=``, narrowed to the runs of ``corpus``."""
    if why is None:
        return None
    if not isinstance(why, Explanation):
        raise WorkbenchError(
            f"causes= takes what wb.explain or judge.explain returns, not {type(why).__name__}."
        )
    runs, (chosen, candidates, controls, notes) = corpus.runs, why._attribution
    failed = runs.loc[runs["success"].isin([False]), ["run_id"]]
    if len(missing := failed["run_id"][~failed["run_id"].isin(chosen["run_id"])]):
        raise WorkbenchError(
            f"causes= says nothing of {counted(len(missing), 'failed run')}, such as {missing.iloc[0]}. "
            "Explain the same corpus, or one that holds it."
        )
    own = set(runs["run_id"])
    return causes.Attribution(
        failed.merge(chosen),
        candidates[candidates["run_id"].isin(own)],
        [run_id for run_id in controls if run_id in own],
        notes if len(failed) == len(chosen) else (),
    )


def behaviors_of(why: Explanation) -> "list[Behavior]":
    return why._diagnosis.behaviors


def candidates_of(why: Explanation) -> pd.DataFrame:
    """All that could have explained each run, passing runs too."""
    return why._candidates


def controls_of(why: Explanation) -> list[str]:
    """The passing runs in which a model looked for its causes."""
    return list(why._attribution.controls)
