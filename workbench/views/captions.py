"""A run or a step in a few words."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import pandas as pd

from workbench.corpus import Corpus, Run, Step
from workbench.corpus.corpus import derived_by_id
from workbench.phrasing import counted

VERDICTS = {True: "passed", False: "failed", None: "ungraded"}
_LONGEST_TITLE, _LONGEST_SIDE = 44, 18
_EXCERPT, _BEFORE_QUOTE = 200, 24
_TASKS_COMPARED, _FEWEST_TASKS = 1000, 3
_SPACE = re.compile(r"\s+")
_OPAQUE = re.compile(r"[0-9a-f-]{16,}")


def title_of(run: Run, corpus: Corpus) -> str:
    """What people call a run: its task and trial, or failing those the start of what it was asked."""
    readable_id = not _OPAQUE.fullmatch(run.task_id or "") and run.task_id
    name = readable_id or " ".join(task_of(run, corpus)[:200].split()) or run.task_id or run.run_id
    name = f"task {name}" if name.isdigit() else clipped(name, _LONGEST_TITLE)
    return name if run.trial is None else f"{name} · trial {run.trial}"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def titles_of(runs: pd.DataFrame, corpus: Corpus) -> list[str]:
    rows = runs[["run_id", "task_id", "task", "trial"]].to_dict("records")
    return [title_of(Run(**row), corpus) for row in rows]


def task_of(run: Run, corpus: Corpus) -> str:
    """What the run was asked, without the lines that a harness puts before every task."""
    task = run.task or ""
    preamble = derived_by_id(corpus, "preamble", lambda: _preamble(corpus.runs))
    return task.removeprefix(preamble).strip() or task


def _preamble(runs: pd.DataFrame) -> str:
    """The whole lines that more than half of the different tasks begin with."""
    tasks = sorted(set(runs["task"].head(_TASKS_COMPARED).dropna()))
    # In sorted order, what two texts begin with is also the beginning of all between them.
    ends = zip(tasks, tasks[max(len(tasks) // 2, _FEWEST_TASKS - 1) :], strict=False)
    shared = max(map(commonprefix, ends), key=len, default="")
    return shared[: shared.rfind("\n") + 1]


def told_apart(names: Sequence[str]) -> dict[str, str]:
    """Names for a narrow column. Long ones lose the words that all begin with, and keep what differs."""
    shared = re.sub(r"[^-_/: ]*$", "", commonprefix(list(names)))  # noqa: RUF071 - these are no paths
    if max(map(len, names)) <= _LONGEST_SIDE or not shared or shared in names:
        return {name: name for name in names}
    return {name: f"…{name.removeprefix(shared)}" for name in names}


def verdict_of(run: Run) -> str:
    return VERDICTS[run.success]


def facts_of(run: Run) -> list[str]:
    """Model, size, cost and time, as far as the log has them."""
    tokens = (run.input_tokens or 0) + (run.output_tokens or 0)
    facts: list[Any] = [
        (run.meta or {}).get("simulated") and "simulated",
        run.group,
        run.model or run.agent,
        counted(run.n_steps, "step"),
        tokens and f"{_rounded(tokens)} tokens",
        run.cost_usd and _dollars(run.cost_usd),
        run.duration_s and duration(run.duration_s),
        run.stop_reason and f"ended: {run.stop_reason[:60]}",
    ]
    return [fact for fact in facts if fact]


def excerpt(step: Step, quote: str | None, *, length: int = _EXCERPT, before: int = _BEFORE_QUOTE) -> str:
    """The step's words from a little before ``quote``, or else from their beginning."""
    call = step.tool and f"{step.tool} {step.args or ''}"
    whole = "\n".join(filter(None, (step.text, call, step.result)))
    found = re.search(re.escape(quote), whole, re.IGNORECASE) if quote else None
    start = max(0, found.start() - before) if found else 0
    if found and start and (space := _SPACE.search(whole, start, found.start())):
        start = space.end()
    return "…" * (start > 0) + whole[start : start + length] + "…" * (start + length < len(whole))


def _rounded(n: int) -> str:
    if n >= 1_000_000:
        return f"{n / 1e6:.1f}M"
    return f"{n / 1e3:.0f}k" if n >= 10_000 else f"{n:,}"


def _dollars(cost: float) -> str:
    return "under $0.001" if cost < 0.001 else f"${cost:.{2 if cost >= 0.1 else 3}f}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
