"""Which runs to read first."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.corpus.frames import rows_in
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.schema import TEXT
from workbench.detectors.observation import Family, Observation, Observed
from workbench.errors import WorkbenchError
from workbench.phrasing import counted

TRIAGE = pa.schema({"run_id": TEXT, "priority": pa.float64(), "reason": TEXT})

# Weights are in log odds, set by reasoning and not fitted. The sizes are each added to a floor and
# compared with the median run on a log scale: a struggling agent explains more, an unhappy user
# writes more, and a larger change has more ways to be wrong.
_SIZES = (
    (0.8, 200, "The agent writes {} as much as in the median run."),
    (0.6, 200, "The user writes {} as much as in the median run."),
    (0.3, 100, "Its changes are {} as large as in the median run."),
)
_FINDINGS, _DISAGREEMENT, _OTHER_VERDICTS = 2.0, 2.0, 2.0
_BASE = -1.0
_WORTH_SAYING = 0.2


class _Pull(NamedTuple):
    log_odds: float
    sentence: str
    beyond_the_log: bool = False
    """It rests on a key, a verdict or the user's own rule, none of which an outcome model sees."""


class _Signs(NamedTuple):
    run_id: str
    success: bool | None
    sizes: tuple[int, int, int]
    pulls: list[_Pull]


def signs_table(batch: list[Observed]) -> pa.Table:
    """What can be said of each run before it is compared with the median one."""
    runs = list(_signs_of(batch))
    columns = [[run.run_id for run in runs], list(map(json.dumps, runs))]
    return pa.table(columns, schema=pa.schema({"run_id": TEXT, "signs": TEXT}))


@fewer_collections()
def in_order(signs: pa.Table, predictions: pd.DataFrame | None = None) -> pa.Table:
    runs = [_Signs(*json.loads(text)) for text in signs["signs"].to_pylist()]
    if not runs:
        return TRIAGE.empty_table()
    if predictions is None:
        sizes = np.array([run.sizes for run in runs]) + [floor for _, floor, _ in _SIZES]
        rows = list(map(_by_reasoning, runs, (sizes / np.median(sizes, axis=0)).tolist()))
    else:
        rows = list(map(_by_prediction, runs, _predictions_for(runs, predictions)))
    return pa.Table.from_pylist(sorted(rows, key=lambda row: (-row["priority"], row["run_id"])), TRIAGE)


def _signs_of(batch: Sequence[Observed]) -> Iterator[_Signs]:
    outcomes = [
        frozenset(call.key for call in each.trace.calls if call.changes_state and call.error is None)
        for each in batch
    ]
    tasks = [each.trace.run.task_id for each in batch]
    trials, alike = Counter(tasks), Counter(zip(tasks, outcomes, strict=True))
    verdicts = Counter((each.trace.run.task_id, each.trace.run.success) for each in batch)
    for each, task, outcome in zip(batch, tasks, outcomes, strict=True):
        run, pulls = each.trace.run, _from_findings(each)
        if task is not None and (others := trials[task] - 1):
            differing = trials[task] - alike[task, outcome]
            sentence = f"It ends with other changes than {differing} of {counted(others, 'other trial')}."
            pulls.append(_Pull(_DISAGREEMENT * (differing - others / 2) / (others + 1), sentence))
            failed, passed = (verdicts[task, value] - (run.success is value) for value in (False, True))
            sentence = f"{failed} of {counted(failed + passed, 'other graded trial')} failed."
            pulls.append(_Pull(_OTHER_VERDICTS * (failed - passed) / (failed + passed + 1), sentence, True))
        yield _Signs(run.run_id, run.success, _sizes(each), pulls)


def _sizes(run: Observed) -> tuple[int, int, int]:
    written = {"message": 0, "thought": 0, "user": 0}
    changed = 0
    for step, action in zip(run.trace.steps, run.trace.actions, strict=True):
        if step.kind in written:
            written[step.kind] += len(step.text or "")
        elif action.changes_state and not step.is_error:
            changed += len(step.args or "")
    return written["message"] + written["thought"], written["user"], changed


def _from_findings(run: Observed) -> list[_Pull]:
    """Each check counts once, and by its squared severity, so that many small things weigh little."""
    worst = {f.check: f for f in sorted(run.findings, key=lambda f: (f.severity, -f.step))}
    return [
        _Pull(_FINDINGS * each.severity**2 / place, f"{each.title} at step {each.step}.", _is_beyond(each))
        for place, each in enumerate(sorted(worst.values(), key=lambda f: -f.severity), 1)
    ]


def _is_beyond(finding: Observation) -> bool:
    return not finding.is_built_in or finding.uses_reference or finding.family == Family.CONTRAST


def _predictions_for(runs: list[_Signs], predictions: pd.DataFrame) -> list[dict[str, Any]]:
    remedy = "Give the frame that OutcomeModel.predict returns for this corpus."
    if not isinstance(predictions, pd.DataFrame) or not {"run_id", "p_fail"} <= set(predictions):
        raise WorkbenchError(f"predictions must be a DataFrame with the columns run_id and p_fail. {remedy}")
    chances = pd.to_numeric(predictions["p_fail"], errors="coerce").astype(float)
    rows = {
        str(row["run_id"]): row for row in rows_in(predictions.assign(p_fail=chances)[chances.between(0, 1)])
    }
    if lacking := [run.run_id for run in runs if run.run_id not in rows]:
        raise WorkbenchError(
            f"predictions has no p_fail from 0 to 1 for {counted(len(lacking), 'run')}, "
            f"such as {lacking[0]}. {remedy}"
        )
    if len(rows) < chances.between(0, 1).sum():
        raise WorkbenchError(f"predictions has more than one row for a run. {remedy}")
    return [rows[run.run_id] for run in runs]


def _by_reasoning(run: _Signs, ratios: list[float]) -> dict[str, Any]:
    pulls = [(pull, sentence) for pull, sentence, _ in run.pulls] + [
        (weight * math.log(ratio), sentence.format(f"{ratio:.1f} times"))
        for (weight, _, sentence), ratio in zip(_SIZES, ratios, strict=True)
    ]
    return _row(run, _BASE, pulls, [])


def _by_prediction(run: _Signs, predicted: Mapping[str, Any]) -> dict[str, Any]:
    chance = min(max(predicted["p_fail"], 1e-9), 1 - 1e-9)
    said = [f"The model's chance of failure is {min(max(chance, 0.01), 0.99):.0%}."]
    if reason := predicted.get("reason"):
        step = predicted.get("step")
        said.append(f"{reason}" if step is None else f"Step {step}: {reason}")
    pulls = [(pull, sentence) for pull, sentence, beyond_the_log in run.pulls if beyond_the_log]
    return _row(run, math.log(chance / (1 - chance)), pulls, said)


def _row(run: _Signs, base: float, pulls: list[tuple[float, str]], said: list[str]) -> dict[str, Any]:
    risk = (1 + math.tanh((base + sum(pull for pull, _ in pulls)) / 2)) / 2
    sentences = [sentence for pull, sentence in sorted(pulls, reverse=True)[:2] if pull >= _WORTH_SAYING]
    verdict = {True: "It passed. ", False: "It failed. ", None: ""}[run.success]
    return {
        "run_id": run.run_id,
        "priority": risk if run.success is None else (risk + (not run.success)) / 2,
        "reason": verdict + (" ".join(said + sentences) or "Nothing stands out."),
    }
