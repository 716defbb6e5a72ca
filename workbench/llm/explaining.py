"""The stages of ``Judge.explain``: statements, a cause list, and then assignment with its control."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.corpus.schema import as_frame
from workbench.detectors.causes.graded_tests import BREAKS_EXISTING, OUTPUT_MISSING, PARTIAL_FIX
from workbench.diagnosis import causes
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.intervals import task_codes
from workbench.llm.briefing import Briefing
from workbench.llm.calls import WAITING, Caller
from workbench.llm.cause_list import ListedCause, read_causes, write_causes
from workbench.llm.cause_questions import MOST_PROPOSED, check_control, propose_causes, state_cause, testable
from workbench.llm.jobs import Job, Row, Runner
from workbench.llm.localizing import focus_steps
from workbench.phrasing import counted
from workbench.trace.trace import by_task, passing_trials

# Proven, but they only say which part of the grading failed.
_SYMPTOMS = [BREAKS_EXISTING.name, OUTPUT_MISSING.name, PARTIAL_FIX.name]
# The statements must fit into one prompt.
_MOST_STATEMENTS = 60
_NO_LESSON = "Read these runs, and write a lesson for this cause into the cause list."
_UNLISTED_ADVICE = "Read these runs. If some have a cause in common, add it to the cause list."
_STAND_INS = [ListedCause(f"cause_{n}", "." * 60, "agent", "." * 300, "", []) for n in range(MOST_PROPOSED)]


class Explaining:
    """The failed runs that are left to the model, and the passing runs that are their control."""

    def __init__(self, diagnosis: Diagnosis, cause_list: Path | None, controls: int, policy: str) -> None:
        self._diagnosis, self._path, self._policy = diagnosis, cause_list, policy
        self._saved = read_causes(cause_list) if cause_list and cause_list.exists() else []
        runs = diagnosis.corpus.runs
        self._offline = causes.attribute(runs, diagnosis.possible_causes)
        chosen = self._offline.chosen
        stands = chosen["basis"].isin(["proven"]) & ~chosen["cause"].isin(_SYMPTOMS)
        readable = runs[runs["n_steps"] > 0]
        failed = readable[readable["run_id"].isin(chosen["run_id"][~stands])]
        self._failed = failed["run_id"].tolist()
        self._stated = _sample(failed, _MOST_STATEMENTS)
        self._controls = _sample(readable[readable["success"].isin([True])], controls if self._failed else 0)

    def plan(self, runner: Runner) -> pd.DataFrame:
        """Until there is a cause list, one of the greatest length stands in for it."""
        statement = dict.fromkeys(["summary", "source", "explanation", "remedy"], "." * 150)
        jobs = {}
        if self._failed and not self._saved:
            jobs["statement"] = self._statement_job()
            jobs["proposal"] = self._proposal_job([statement] * len(self._stated))
        jobs["assignment"] = self._assignment_job(self._saved or _STAND_INS)
        return pd.concat(
            [runner.plan(job).assign(stage=name) for name, job in jobs.items()], ignore_index=True
        )

    def attribute(self, runner: Runner) -> causes.Attribution:
        """Go through the stages as far as there are replies."""
        if not self._failed:
            return self._offline
        listed = self._saved
        if not listed:
            rows = runner.rows(self._statement_job())
            statements = [row for row in rows if "evidence" in row]
            if statements and not runner.is_waiting:
                rows = runner.rows(self._proposal_job(statements))
            if not (listed := [row["cause"] for row in rows if "cause" in row]):
                note = " ".join(["The model has proposed no causes yet, so these are offline.", *_gaps(rows)])
                return self._offline._replace(notes=[note])
            if self._path:
                write_causes(self._path, listed)
        return self._attribution(runner.rows(self._assignment_job(listed)), listed)

    def _statement_job(self) -> Job:
        return self._job(self._stated, [], [])

    def _proposal_job(self, statements: Sequence[Row]) -> Job:
        units = [(None, partial(propose_causes, statements))]
        return Job("run_id", [None], units, [self._diagnosis.corpus])

    def _assignment_job(self, listed: Sequence[ListedCause]) -> Job:
        return self._job(self._failed, self._controls if testable(listed) else [], listed)

    def _job(self, failed: list[str], passed: list[str], listed: Sequence[ListedCause]) -> Job:
        diagnosis = self._diagnosis
        asks = dict.fromkeys(failed, state_cause) | dict.fromkeys(passed, check_control)
        suspects, known = focus_steps(diagnosis.suspects), self._offline.chosen.dropna(subset="basis")
        leads = {row.run_id: f"{row.title}. {row.evidence}" for row in known.itertuples()}

        def units() -> Iterator[tuple[str, Callable[[Caller], list[Row]]]]:
            for batch in diagnosis.batches():
                observed = {each.trace: each for each in batch}
                for trials in by_task(observed):
                    for trace, others in passing_trials(trials).items():
                        if ask := asks.get(run_id := trace.run.run_id):
                            hints = suspects.get(run_id, []), leads.get(run_id, "")
                            briefing = Briefing(
                                observed[trace], *hints, others, diagnosis.use_reference, self._policy
                            )
                            yield run_id, partial(ask, briefing, listed)

        texts = [f"{cause.name}. {cause.definition}" for cause in listed]
        return Job("run_id", [*asks], units(), [diagnosis.corpus], [*texts, self._policy])

    def _attribution(self, rows: list[Row], listed: Sequence[ListedCause]) -> causes.Attribution:
        by_id, runs = {cause.id: cause for cause in listed}, self._diagnosis.corpus.runs
        keyed = set(runs["run_id"][runs["reference"].notna()]) if self._diagnosis.use_reference else set()
        assigned = [_candidate(row, by_id.get(row["cause"])) for row in rows if "evidence" in row]
        controls = [row for row in rows if "shown" in row]
        shown = [
            _candidate(row | sighting, by_id[cause])
            for row in controls
            for cause, sighting in row["shown"].items()
        ]
        cells = [each | {"uses_reference": each["run_id"] in keyed} for each in [*assigned, *shown]]
        found = as_frame(pa.Table.from_pylist(cells, causes.CANDIDATES))
        offline = self._offline.chosen
        chosen = pd.concat([found.head(len(assigned)), offline]).drop_duplicates("run_id")
        account = (
            f"A model gave the cause of {len(assigned):,} of {counted(len(offline), 'failed run')}, "
            f"and looked for its causes in {counted(len(controls), 'passing run')}."
        )
        return causes.Attribution(
            offline[["run_id"]].merge(chosen),
            pd.concat([self._offline.candidates, found], ignore_index=True),
            [row["run_id"] for row in controls],
            [" ".join([account, *_gaps(rows)])],
        )


def _sample(runs: pd.DataFrame, size: int) -> list[str]:
    """Of as many tasks as can be. By hash, so that when runs are added most replies stay cached."""
    hashes = [hashlib.sha256(run_id.encode()).hexdigest() for run_id in runs["run_id"]]
    drawn = runs[["run_id"]].assign(hash=hashes, task=task_codes(runs)).sort_values("hash")
    drawn = drawn.assign(trial=drawn.groupby("task").cumcount()).sort_values("trial", kind="stable")
    return list(drawn["run_id"].head(size))


def _candidate(row: Row, cause: ListedCause | None) -> Row:
    cells = {name: row[name] for name in ("run_id", "step", "evidence")} | {"basis": "model", "severity": 0.5}
    if cause is None:
        source = row["source"]
        cells |= {"detail": " ".join(row["summary"].split()) or "No summary"}
        cause = ListedCause(
            f"other:{source}", f"Other faults of the {source}", source, "", _UNLISTED_ADVICE, []
        )
    advice = cause.lesson or _NO_LESSON
    name = causes.MODEL_PREFIX + cause.id
    return cells | {"source": cause.source, "cause": name, "title": cause.name, "advice": advice}


def _gaps(rows: list[Row]) -> Iterator[str]:
    errors = Counter(row["error"] for row in rows if row.get("error"))
    if waiting := errors.pop(WAITING, 0):
        yield f"Waiting for replies to {counted(waiting, 'request')}."
    for reason, _ in errors.most_common(1):
        yield f"{counted(errors.total(), 'request')} gave nothing. The commonest reason: {reason}"
