"""A comparison in words, for a notebook and a terminal."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from workbench.cards import MUTED, html_card, html_table
from workbench.comparison.task_changes import TaskGroup, noise_remark, task_groups
from workbench.intervals import LEVEL
from workbench.phrasing import counted, plain_lines

if TYPE_CHECKING:
    from workbench.comparison.comparing import Comparison

_ROWS = 6
_LONGEST_INLINE_ID = 30
AMONG_MANY = "may be chance among so many measures"
"""Why a change whose own interval leaves out zero is still not clear."""
USAGE = {
    "n_steps": ("Steps", "{:,.1f}"),
    "n_errors": ("Tool errors", "{:,.2f}"),
    "input_tokens": ("Input tokens", "{:,.0f}"),
    "output_tokens": ("Output tokens", "{:,.0f}"),
    "cost_usd": ("Cost", "${:,.3f}"),
    "duration_s": ("Time", "{:,.0f} s"),
}
_CELL = "text-align:left;padding:2px 16px 2px 0;max-width:none"
_MARKS = {"up": ("▲", "color:#d6534a"), "down": ("▼", "color:#3a9d6e"), "unclear": ("", MUTED)}


class _ChangeLine(NamedTuple):
    name: str
    values: str
    difference: str
    change: str


def verdicts(result: "Comparison") -> Iterator[str]:
    """A sentence for each side."""
    graded = dict(zip(result.sides["side"], result.sides["graded"], strict=True))
    for row in result.summary.itertuples():
        if pd.isna(row.difference):
            lacking = " or ".join(side for side in (row.baseline, row.side) if not graded[side])
            yield f"No run of {lacking} has a verdict, so pass rates cannot be compared."
            continue
        rates = f"{row.value:.0%} against {row.baseline_value:.0%}"
        tasks = f"the same {row.tasks:,} tasks" if row.paired else "different tasks"
        tasks = "one task" if row.tasks == 1 else tasks
        if pd.isna(row.low):
            yield f"Too few runs to tell {row.side} from {row.baseline}: it passes {rates} on {tasks}."
            continue
        answer = {
            "up": "did better than",
            "down": "did worse than",
            "unclear": "is not clearly different from",
        }
        corrected = row.change == "unclear" and row.low * row.high > 0
        yield (
            f"{row.side} {answer[row.change]} {row.baseline}: it passes {rates} on {tasks} "
            f"({points(row.difference)} points, 95% interval {points(row.low)} to {points(row.high)}"
            f"{', which may be chance among this many sides' if corrected else ''})."
        )


def as_text(result: "Comparison") -> str:
    lines = []
    for side, verdict in zip(result.summary["side"], verdicts(result), strict=True):
        lines += [verdict, *(f"  {line}" for line in _task_lines(result, side))]
        for title, rows, rest in _sections(result, side):
            lines += [f"  {title}", *(f"    {r.name}: {r.values}, {r.difference}" for r in rows)]
            lines += [f"    {rest}"] * bool(rest)
    return plain_lines(lines + result.notes)


def as_html(result: "Comparison") -> str:
    parts = []
    for side, verdict in zip(result.summary["side"], verdicts(result), strict=True):
        answer, colon, figures = verdict.partition(": it passes")
        headline = f"<b>{escape(answer)}</b>{colon}{escape(figures)}"
        remark, groups = tasks_of(result, side)
        body = f"<div>{escape(remark)}</div>" + "".join(
            f"<details><summary>{group.title}</summary>{escape(_named(group))}</details>" for group in groups
        )
        body += html_table(row for section in _sections(result, side) for row in _section_rows(*section))
        if len(result.summary) == 1:
            parts.append(f'<div style="font-size:14px;margin-bottom:8px">{headline}</div>{body}')
        else:
            parts.append(f'<details style="margin:4px 0"><summary>{headline}</summary>{body}</details>')
    return html_card("".join(parts), result.notes)


def _section_rows(title: str, lines: list[_ChangeLine], rest: str) -> Iterator[list[str]]:
    def cell(text: str, style: str = "", span: int = 1) -> str:
        return f'<td colspan="{span}" style="{_CELL};{style}">{escape(text)}</td>'

    yield [cell(title, f"{MUTED};font-weight:600;padding-top:12px", 3)]
    for line in lines:
        mark, colour = _MARKS[line.change]
        yield [
            cell(line.name),
            cell(line.values, "text-align:right;white-space:nowrap"),
            cell(f"{mark} {line.difference}", f"white-space:nowrap;{colour}"),
        ]
    if rest:
        yield [cell(rest, MUTED, 3)]


def tasks_of(result: "Comparison", side: str) -> tuple[str, list[TaskGroup]]:
    tasks = result.tasks[result.tasks["side"] == side]
    return noise_remark(tasks), list(task_groups(tasks))


def _task_lines(result: "Comparison", side: str) -> list[str]:
    remark, groups = tasks_of(result, side)
    lines = [remark] * bool(remark)
    for group in groups:
        ids = [task["task_id"] for task in group.tasks]
        if max(map(len, ids)) <= _LONGEST_INLINE_ID:
            lines.append(f"  {group.title}: {_named(group)}")
        else:
            lines += [f"  {group.title}:", *(f"    {each}" for each in [*ids, group.rest] if each)]
    return lines


def _named(group: TaskGroup) -> str:
    return f"{', '.join(task['task_id'] for task in group.tasks)} {group.rest}".strip()


def share_tables(result: "Comparison") -> Iterator[tuple[pd.DataFrame, str, str]]:
    """Each table of shares with its noun and title. Patterns stand in where most failures have no cause."""
    causes = result.causes.dropna(subset="difference")
    weights = causes["baseline_value"] + causes["value"]
    yield causes, "cause", "Failures by cause"
    if 2 * weights[causes["source"] == "unknown"].sum() >= weights.sum():
        yield result.patterns, "pattern", "Patterns"
    yield result.checks, "check", "Checks"


def _sections(result: "Comparison", side: str) -> Iterator[tuple[str, list[_ChangeLine], str]]:
    """A title, the lines worth showing, and a remark on the rest."""
    for table, noun, title in share_tables(result):
        rows = table[table["side"] == side]
        # What only the correction makes unclear is listed too: a regression is worth a look even so.
        moved = rows[(rows["p_value"] < LEVEL).fillna(False)]
        grew = moved["difference"] > 0
        shown = pd.concat([moved[grew].head(_ROWS), moved[~grew].head(_ROWS)])
        shown = shown.sort_values("difference", ascending=False)
        rest = [f"{len(moved) - len(shown)} more in the {noun}s table."] * (len(moved) > len(shown))
        if unclear := len(rows) - len(moved):
            rest.append(f"No clear change in {counted(unclear, f'other {noun}' if len(moved) else noun)}.")
        if len(rows):
            yield (
                f"{title}, as a share of runs",
                [_share_line(row) for row in shown.itertuples()],
                " ".join(rest),
            )
    usage = result.usage[result.usage["side"] == side]
    yield "Per run", [usage_line(row) for row in usage.itertuples() if row.value or row.baseline_value], ""


def _share_line(row: Any) -> _ChangeLine:
    change = f"{points(row.difference)} points ({points(row.low)} to {points(row.high)})"
    change += f", {AMONG_MANY}" * (row.change == "unclear")
    return _ChangeLine(row.name, f"{row.baseline_value:.0%} → {row.value:.0%}", change, row.change)


def usage_line(row: Any) -> _ChangeLine:
    name, form = USAGE[row.measure]
    change = f"{row.difference / row.baseline_value:+.0%}".replace("-", "−") if row.baseline_value else "more"
    values = f"{form.format(row.baseline_value)} → {form.format(row.value)}"
    return _ChangeLine(name, values, "no clear change" if row.change == "unclear" else change, row.change)


def points(share: float) -> str:
    """Percentage points, with a decimal where rounding would hide the sign."""
    size = 100 * share
    return f"{size:+.{int(abs(size) < 1)}f}".replace("-", "−") if abs(size) > 1e-9 else "0"
