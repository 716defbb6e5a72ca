"""The tasks behind a cause, kept to find out whether a fix worked."""

import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import did_you_mean
from workbench.comparison.differences import PerTask, difference
from workbench.comparison.periods import version_column
from workbench.comparison.reruns import FixCheck, Rerun, plain_rerun
from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.detectors.custom import REGISTERED
from workbench.detectors.observation import TYPES
from workbench.diagnosis.causes import UNEXPLAINED
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation, behaviors_of
from workbench.documents import document_bytes, fields_of, read_document
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import PathLike, local_path, read_whole, write_whole
from workbench.phrasing import counted, listed, plain_lines
from workbench.redaction.redactor import Redactor, redaction_for

_COUNTS = ["runs", "failed", "with_cause"]
_TASKS = pa.schema({"task_id": TEXT} | dict.fromkeys(_COUNTS, pa.int64()))
_STATUS = pa.schema(
    {"task_id": TEXT, "status": TEXT}
    | dict.fromkeys([*(f"baseline_{name}" for name in _COUNTS), *_COUNTS], pa.int64())
    | {"now": TEXT, "run_id": TEXT, "step": pa.int64()}
)
_NEEDS = {
    "answer_key": "the answer key. Give runs that have it, with use_reference=True",
    "rules": "a policy rule. Give wb.explain(later, rules=...) with the same rules",
    "behaviors": "a taught behaviour. Give wb.explain(later, behaviors=...) with the same behaviour",
    "labels": "labels. Give wb.explain(later, labels=...)",
    "model": "a model. Give judge.explain(later)",
}
# Of the tasks outside the set. Each one that is missing hides a place where the cause might have appeared.
_WHOLE_JOB = 0.95
_REDACTED = "[redacted]"
"""In a detail, it stands for any text."""


@dataclass(frozen=True, eq=False, repr=False)
class RegressionSet:
    """The tasks in which a cause was seen. Make one with :meth:`from_cause`, or on the cause's card.

    Attributes
    ----------
    name, cause, detail : str
        The cause as it reads, its id, and its detail or None.
    tasks : DataFrame
        ``task_id``, its graded ``runs``, how many ``failed``, and how many of those ``with_cause``.

    Examples
    --------
    >>> wb.RegressionSet.from_cause(wb.explain(before), "wrong_value").save("wrong-value.yaml")
    >>> wb.RegressionSet.load("wrong-value.yaml").check(after)
    """

    name: str
    cause: str
    detail: str | None
    tasks: pd.DataFrame
    _others: dict[str, int]
    _needs: list[str]

    @classmethod
    def from_cause(
        cls,
        why: Explanation | Corpus,
        cause: str,
        *,
        detail: str | None = None,
        mask: bool | Redactor = False,
    ) -> "RegressionSet":
        """The tasks of the runs that failed by a cause.

        Parameters
        ----------
        why : Explanation or Corpus
            The runs of the version that is to be fixed, or :func:`workbench.explain` of them.
        cause : str
            An id from ``why.table["cause"]``.
        detail : str, optional
            One of its details, to leave out the others.
        mask : bool or Redactor
            Redact the name and the detail, which may quote a log. Ids cannot be redacted, since later runs
            are found by them, so an id that holds such a value is an error.

        Returns
        -------
        RegressionSet
        """
        why = _explained(why)
        known = why.causes.loc[why.causes["cause"] != UNEXPLAINED.name].drop_duplicates("cause")
        names = dict(zip(known["cause"], known["name"], strict=True))
        if not isinstance(cause, str) or cause not in names:
            remedy = did_you_mean(cause, names) or f"The causes are: {', '.join(names) or 'none'}."
            raise WorkbenchError(f"No run failed by a known cause {cause!r}. {remedy}")
        if _failed_by(why, cause, detail).empty:
            raise WorkbenchError(f"{cause} has no detail {detail!r}. They are in why.table['detail'].")
        redaction = redaction_for(mask, why.corpus)
        detail = detail and redaction.blanked(detail, _REDACTED)
        if (kept := regression_set_of(why, cause, detail, why.corpus.runs)) is None:
            raise WorkbenchError("These runs have no task_id, so their tasks cannot be found in later runs.")
        ids = [cause, *kept.tasks["task_id"], *kept._others]
        if exposed := [each for each in ids if redaction.occurrences(each)]:
            raise WorkbenchError(
                f"The id {exposed[0]!r} holds a value to redact, and later runs are matched by it. "
                "Change such ids in the logs, or allow the value with wb.Redactor(keep=...)."
            )
        return replace(kept, name=redaction.blanked(kept.name, _REDACTED))

    @classmethod
    def load(cls, path: PathLike) -> "RegressionSet":
        """Read a saved set.

        Parameters
        ----------
        path : str or path
            The YAML or JSON file.

        Returns
        -------
        RegressionSet
        """
        path = local_path(path)
        keys = ["name", "cause", "detail", "needs", "tasks", "other_tasks"]
        fields = fields_of(read_document(path), keys, path)
        shapes = dict(zip(keys, [str, str, str, list, dict, dict], strict=True))
        for key, shape in shapes.items():
            if not isinstance(fields.get(key, shape()), shape) or (
                key in ("cause", "tasks") and not fields.get(key)
            ):
                raise WorkbenchError(f"{path}: {key} is missing or malformed. Save the regression set again.")
        if unknown := [need for need in fields.get("needs", []) if str(need) not in _NEEDS]:
            raise WorkbenchError(f"{path}: needs takes {', '.join(_NEEDS)}, not {unknown[0]!r}.")
        rows = [
            [task, *_read_counts(entry, f"Task {task} of {path}")] for task, entry in fields["tasks"].items()
        ]
        others = {
            task: _read_count(runs, f"Task {task} of {path}")
            for task, runs in fields.get("other_tasks", {}).items()
            if task not in fields["tasks"]
        }
        name, needs = fields.get("name", fields["cause"]), fields.get("needs", [])
        return cls(name, fields["cause"], fields.get("detail"), frame_of(rows, _TASKS), others, needs)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the set as YAML, or JSON for a .json path.

        Parameters
        ----------
        path : str or path
            The file.
        overwrite : bool
            Replace a file that holds something else.
        """
        path = local_path(path)
        if not overwrite and would_replace(self, path):
            raise WorkbenchError(
                f"{path} exists and holds something else. Choose another path, or overwrite=True."
            )
        write_whole(path, _as_bytes(self, path))

    def check(self, later: Explanation | Corpus) -> "FixCheck":
        """Say for each task whether the cause is gone, and whether a plain rerun would have done as much.

        Parameters
        ----------
        later : Explanation or Corpus
            The runs of the changed version alone. Rerun the whole job if you can: where the set was made
            from single trials, its own tasks can show only a very large effect.

        Returns
        -------
        FixCheck
            ``verdict`` in words, ``fixed``, and ``tasks`` with the status of each.
        """
        why = _explained(later)
        own = _failed_by(why, self.cause, self.detail)
        now = _per_task(why.corpus.runs, own)
        if not self.tasks["task_id"].isin(now.index).any():
            raise WorkbenchError(
                f"None of these tasks has a graded run among the later ones: {listed(self.tasks['task_id'])}."
            )
        if lacking := [need for need in self._needs if need not in _at_hand(why, self.cause)]:
            raise WorkbenchError(
                f"The cause would only seem to be gone: it was found by {_NEEDS[lacking[0]]}."
            )
        if len(why.runs) and {*self._needs} <= {"answer_key"} and self.cause not in _checked_for(why):
            raise WorkbenchError(
                f"The cause would only seem to be gone: nothing looks for {self.cause!r}. "
                + (did_you_mean(self.cause, _checked_for(why)) or "Register your check of that name first.")
            )
        tasks = _statuses(self.tasks, now, why, own)
        return FixCheck(self.name, tasks, self._plain_rerun(now))

    def __len__(self) -> int:
        return len(self.tasks)

    def __repr__(self) -> str:
        return plain_lines([f"Regression set of {counted(len(self), 'task')}: {self.name}"])

    def _plain_rerun(self, now: pd.DataFrame) -> Rerun:
        later = now.reindex([*self.tasks["task_id"], *self._others], fill_value=0)
        seen, reruns = (later[name].to_numpy(int) for name in ("with_cause", "runs"))
        hits = np.array([*self.tasks["with_cause"], *[0] * len(self._others)])
        runs, in_set = (
            np.array([*self.tasks["runs"], *self._others.values()]),
            np.arange(len(hits)) < len(self),
        )
        if (reruns > 0).sum() < 2 or (reruns[~in_set] > 0).sum() < _WHOLE_JOB * len(self._others):
            return plain_rerun(hits, runs, reruns * in_set, int(seen[in_set].sum()))
        # Over the whole job nothing was chosen: luck takes the cause from some tasks and gives it to others.
        found = difference(PerTask(1.0 * hits, 1.0 * runs), PerTask(1.0 * seen, 1.0 * reruns), share=True)
        expected = float((hits / runs) @ reruns)
        return Rerun(int(seen.sum()), int(reruns.sum()), expected, found.one_sided(-1), is_whole_job=True)


def regression_set_of(
    why: Explanation, cause: str, detail: str | None, runs: pd.DataFrame
) -> RegressionSet | None:
    """The set among some of the runs, if the cause is in any of their tasks."""
    own = _failed_by(why, cause, detail)
    counts = _per_task(runs, own)
    if not (is_chosen := counts["with_cause"] > 0).any():
        return None
    name = " – ".join(filter(None, [why.causes.loc[why.causes["cause"] == cause, "name"].iloc[0], detail]))
    tasks, others = frame_of(counts[is_chosen].itertuples(), _TASKS), counts.loc[~is_chosen, "runs"].to_dict()
    return RegressionSet(name, cause, detail, tasks, others, _needed_for(why, own))


def would_replace(tasks: RegressionSet, path: Path) -> bool:
    """Whether saving there would lose something."""
    return path.exists() and read_whole(path) != _as_bytes(tasks, path)


def _as_bytes(kept: RegressionSet, path: Path) -> bytes:
    about = {"name": kept.name, "cause": kept.cause, "detail": kept.detail, "needs": kept._needs}
    tasks = {"tasks": kept.tasks.set_index("task_id").to_dict("index"), "other_tasks": kept._others}
    content = {key: value for key, value in (about | tasks).items() if value}
    return document_bytes(content, as_json=path.suffix.lower() == ".json")


def _read_counts(entry: Any, source: str) -> list[int]:
    fields = fields_of(entry, _COUNTS, source)
    runs, failed, with_cause = (_read_count(fields.get(name), f"{source}: {name}") for name in _COUNTS)
    if not with_cause <= failed <= runs:
        raise WorkbenchError(f"{source}: with_cause cannot exceed failed, nor failed exceed runs.")
    return [runs, failed, with_cause]


def _read_count(text: Any, source: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", str(text).strip()):
        raise WorkbenchError(f"{source} must be a number of runs, 1 or more, not {text!r:.40}.")
    return int(float(text))


def _explained(runs: Explanation | Corpus) -> Explanation:
    why = runs if isinstance(runs, Explanation) else Explanation(Diagnosis(runs))
    if column := version_column(why.corpus.runs):
        message = f"Runs of each {column} count as trials of one version. Filter the corpus to one first."
        warnings.warn(message, WorkbenchWarning, stacklevel=3)
    return why


def _failed_by(why: Explanation, cause: str, detail: str | None) -> pd.DataFrame:
    own = why.runs[why.runs["cause"] == cause]
    if detail is None:
        return own
    wanted = re.compile(".+".join(map(re.escape, str(detail).split(_REDACTED))), re.DOTALL)
    return own[own["detail"].isin(list(filter(wanted.fullmatch, own["detail"].dropna().unique())))]


def _per_task(runs: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    runs = runs.dropna(subset=["task_id", "success"])
    counts = {"runs": 1, "failed": ~runs["success"], "with_cause": runs["run_id"].isin(own["run_id"])}
    return pd.DataFrame(counts).astype(int).groupby(runs["task_id"], sort=False).sum()


def _needed_for(why: Explanation, own: pd.DataFrame) -> list[str]:
    """What most of these runs' cause could not have been found without."""
    shares = {
        "answer_key": own["uses_reference"].isin([True]),
        "rules": own["cause"].str.startswith("rule:"),
        "behaviors": own["cause"].isin([each.name for each in behaviors_of(why)]),
        "labels": own["basis"].isin(["labelled"]),
        "model": own["basis"].isin(["model"]),
    }
    return [need for need, applies in shares.items() if applies.mean() >= 0.5]


def _at_hand(why: Explanation, cause: str) -> set[str]:
    if why.runs.empty:  # Nothing failed, so no cause was missed.
        return set(_NEEDS)
    diagnosis, bases = why._diagnosis, set(why.runs["basis"].dropna())
    has = {
        "answer_key": diagnosis.use_reference and why.corpus.runs["reference"].notna().any(),
        "rules": any(f"rule:{rule.name}" == cause for rule in diagnosis.rules or ()),
        "behaviors": any(each.name == cause for each in diagnosis.behaviors),
        "labels": "labelled" in bases,
        "model": "model" in bases,
    }
    return {need for need, is_there in has.items() if is_there}


def _checked_for(why: Explanation) -> set[str]:
    return {*(name for _, name in TYPES), *REGISTERED, *why.runs["cause"]}


def _statuses(tasks: pd.DataFrame, now: pd.DataFrame, why: Explanation, own: pd.DataFrame) -> pd.DataFrame:
    """Each task with a later run that failed, by the cause itself if one did."""
    failures = pd.concat([own, why.runs]).merge(why.corpus.runs[["run_id", "task_id"]])
    examples = failures.drop_duplicates("task_id").set_index("task_id").to_dict("index")
    names = dict(zip(why.causes["cause"], why.causes["name"], strict=True))
    rows = []
    later = now.reindex(tasks["task_id"], fill_value=0)
    for old, new in zip(tasks.itertuples(index=False), later.itertuples(index=False), strict=True):
        if not new.runs or new.with_cause:
            status = "remains" if new.runs else "not rerun"
        else:  # The task may have had other failures all along.
            status = "traded" if new.failed * old.runs > (old.failed - old.with_cause) * new.runs else "gone"
        example = examples.get(old.task_id, {})
        shown = [names.get(example.get("cause")), example.get("run_id"), example.get("step")]
        rows.append([old.task_id, status, *old[1:], *new, *shown])
    return frame_of(rows, _STATUS)
