"""What a corpus says about itself, in a notebook and in a terminal."""

from html import escape

import pandas as pd

from workbench.cards import MUTED, html_card, html_table
from workbench.phrasing import counted, plain_lines

_LISTED = 4
_PROBLEMS_SHOWN = 5
_MOST_STEPS_PER_CALL = 20
_CELL = "text-align:left;padding:2px 16px 2px 0;background:none;vertical-align:top"


def verdict_counts(runs: pd.DataFrame) -> dict[str, int]:
    """How many runs passed, failed and are ungraded."""
    graded, passed = int(runs["success"].count()), int(runs["success"].sum())
    return {"passed": passed, "failed": graded - passed, "ungraded": len(runs) - graded}


def acts_by_tool_calls(runs: pd.DataFrame) -> bool:
    """Agents that write programs or actions in their messages make few calls, which miss their errors."""
    return bool(runs["n_tool_calls"].sum() * _MOST_STEPS_PER_CALL >= runs["n_steps"].sum())


def not_passing(runs: pd.DataFrame) -> str:
    """What to say after "runs" of those not known to have passed. A run with no verdict did not fail."""
    verdicts = verdict_counts(runs)
    if not verdicts["ungraded"]:
        return "that did not pass"
    return "that failed or have no verdict" if verdicts["failed"] else "with no verdict"


def as_text(name: str, runs: pd.DataFrame, problems: pd.DataFrame, labels: pd.DataFrame) -> str:
    lines = [f"{name}: {_size(runs)}"]
    lines += [f"  {title:<9} {value}" for title, value in _facts(runs, problems, labels).items()]
    lines += [f"    {line}" for line in problem_lines(problems)]
    return plain_lines(lines)


def as_html(name: str, runs: pd.DataFrame, problems: pd.DataFrame, labels: pd.DataFrame) -> str:
    colours = {"passed": "#3a9d6e", "failed": "#d6534a", "ungraded": "#a9b1be"}
    bar = "".join(
        f'<span style="flex:{n};background:{colours[verdict]}"></span>'
        for verdict, n in verdict_counts(runs).items()
    )
    table = html_table(
        [f'<td style="{_CELL};{MUTED}">{title}</td>', f'<td style="{_CELL}">{escape(value)}</td>']
        for title, value in _facts(runs, problems, labels).items()
    )
    return html_card(
        f'<b>{escape(name)}</b> <span style="{MUTED}">{_size(runs)}</span>'
        f'<div style="display:flex;height:6px;margin:8px 0;border-radius:3px;overflow:hidden">{bar}</div>'
        + table,
        problem_lines(problems),
    )


def problem_lines(problems: pd.DataFrame, *, most: int = _PROBLEMS_SHOWN) -> list[str]:
    """The problems in a line each, skipped input first and repeats of a message folded."""
    lines: list[str] = []
    groups = problems.sort_values("level", kind="stable").groupby(["level", "message"], sort=False)
    for (level, message), group in groups:
        if len(lines) == most:
            return [*lines, "… corpus.problems lists them all"]
        first = group.iloc[0]
        line = "" if pd.isna(first["line"]) else f", line {first['line']}"
        others = f" and {len(group) - 1:,} more" if len(group) > 1 else ""
        lines.append(f"{level}: {first['source']}{line}{others}: {message}")
    return lines


def _size(runs: pd.DataFrame) -> str:
    tasks = runs["task_id"].nunique()
    of_tasks = f" of {counted(tasks, 'task')}" if tasks else ""
    return f"{counted(len(runs), 'run')}{of_tasks}, {counted(int(runs['n_steps'].sum()), 'step')}"


def _facts(runs: pd.DataFrame, problems: pd.DataFrame, labels: pd.DataFrame) -> dict[str, str]:
    verdicts = verdict_counts(runs)
    graded = verdicts["passed"] + verdicts["failed"]
    facts = {
        "Verdicts": ", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.items() if n)
        + (f" (pass rate {verdicts['passed'] / graded:.0%})" if graded else "; add them with outcomes="),
        "Calls": _calls(runs),
        "Groups": _commonest(runs["group"]),
        "Models": _commonest(runs["model"]),
        "Formats": _commonest(runs["format"]),
        "Labels": _commonest(labels["origin"]),
        "Problems": _commonest(problems["level"]) or "none",
    }
    return {title: value for title, value in facts.items() if value} if len(runs) else {}


def _calls(runs: pd.DataFrame) -> str:
    calls, errors = counted(int(runs["n_tool_calls"].sum()), "tool call"), int(runs["n_errors"].sum())
    if acts_by_tool_calls(runs):
        return f"{calls}, {counted(errors, 'error')}"
    return f"{calls}{f', {errors:,} failed' * bool(errors)}; actions written in messages are not counted here"


def _commonest(column: pd.Series) -> str:
    counts = column.value_counts()
    named = [f"{value} ({n:,})" for value, n in counts.head(_LISTED).items()]
    return ", ".join(named) + (f" and {len(counts) - _LISTED} more" if len(counts) > _LISTED else "")
