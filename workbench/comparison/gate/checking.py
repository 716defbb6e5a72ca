"""From two sets of logs to a record."""

import warnings
from collections.abc import Iterator

from workbench.comparison.gate.decision import decide
from workbench.comparison.gate.faults import gather
from workbench.comparison.gate.record import Record, Recorder, sensitivity
from workbench.comparison.gate.settings import Settings
from workbench.corpus import Corpus
from workbench.corpus.concatenation import joined
from workbench.corpus.summary import problem_lines
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.phrasing import counted, listed
from workbench.redaction.redactor import Redactor, redaction_for


def check_runs(
    new: Corpus, baseline: Corpus, settings: Settings, *, drop: float = 0.05, mask: bool | Redactor = True
) -> Record:
    """Whether ``new`` regressed. Raises WorkbenchError where the logs cannot say."""
    old_tasks, new_tasks = (set(each.runs["task_id"].dropna()) for each in (baseline, new))
    _require_readable(new, baseline)
    if not (shared := old_tasks & new_tasks):
        raise _no_shared_tasks(old_tasks, new_tasks)
    # New runs of other tasks stay, since they too can break a rule or a limit.
    both = joined({"baseline": baseline.filter(baseline.runs["task_id"].isin(shared)), "new": new})
    has_key = [bool(each.runs["reference"].notna().any()) for each in (baseline, new)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", WorkbenchWarning)
        evidence = gather(both, settings, use_reference=all(has_key))
    is_new = (both.runs["group"] == "new").to_numpy(bool)
    decision = decide(evidence, is_new, settings, retired=len(old_tasks - shared))
    notes = [*_notes(new, baseline, len(new_tasks - shared), len(old_tasks - shared), has_key)]
    notes += [("Not all could be checked.", str(w.message)) for w in caught if w.category is WorkbenchWarning]
    redaction = redaction_for(mask, both)
    return {
        "status": "failed" if decision.has_failed else "passed",
        **{
            side: {"name": redaction.text(each.name), "runs": len(each), "tasks": len(tasks)}
            for side, each, tasks in (("new", new, new_tasks), ("baseline", baseline, old_tasks))
        },
        "shared_tasks": len(shared),
        "results": Recorder(both, evidence, redaction).results(decision),
        "sensitivity": sensitivity(decision, drop),
        "notes": [{"message": m, "detail": redaction.value(d)} for m, d in dict.fromkeys(notes)],
    }


def _require_readable(new: Corpus, baseline: Corpus) -> None:
    """A file that cannot be read may be the log of the run that crashed. Other files lie on both sides."""
    for corpus in (new, baseline):
        if not (corpus.runs["n_steps"].sum() or corpus.runs["success"].count()):
            raise WorkbenchError(f"{corpus.name} holds no run with a step or a verdict. Check the path.")
    problems = new.problems
    skipped = problems[
        (problems["level"] == "skipped") & ~problems["message"].isin(baseline.problems["message"])
    ]
    if len(skipped) and len(new) < len(baseline):
        heading = f"{new.name} has fewer runs than the baseline, and part of it cannot be read."
        raise WorkbenchError("\n  ".join([f"{heading} Mend or remove:", *problem_lines(skipped)]))


def _no_shared_tasks(old_tasks: set[str], new_tasks: set[str]) -> WorkbenchError:
    old, new = (listed(sorted(tasks), 2) or "no task ids" for tasks in (old_tasks, new_tasks))
    why = f"they have {new}, and it has {old}. Check the paths"
    return WorkbenchError(
        f"The new runs and the baseline share no task: {why if old != new else 'no run has a task id'}. "
        "To compare runs of different tasks, use workbench compare."
    )


def _notes(
    new: Corpus, baseline: Corpus, added: int, retired: int, has_key: list[bool]
) -> Iterator[tuple[str, str | None]]:
    """A sentence of ours, and any text from the logs that goes with it."""
    if not baseline.runs["success"].count():
        whose = "The baseline has no" if new.runs["success"].count() else "Neither side has"
        yield f"{whose} verdicts, so pass rates and causes were not compared.", None
    if added or retired:
        parts = [
            f"{counted(n, 'task')} only in {x}"
            for n, x in ((added, "the new runs"), (retired, "the baseline"))
            if n
        ]
        yield f"Left out of the rates: {listed(parts)}.", None
    if any(has_key) and not all(has_key):
        yield "Only one side has an answer key, so it was not used.", None
    for side, corpus in (("the new runs", new), ("the baseline", baseline)):
        is_skipped = corpus.problems["level"] == "skipped"
        for line in problem_lines(corpus.problems[is_skipped], most=3):
            yield f"In reading {side},", line
        if count := int((~is_skipped).sum()):
            yield f"Reading {side} gave {counted(count, 'warning')}, which workbench summary lists.", None
