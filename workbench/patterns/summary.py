"""What found patterns say about themselves, in a notebook and in a terminal."""

from html import escape
from typing import Any

import pandas as pd

from workbench.cards import MUTED, html_card, html_table
from workbench.corpus.summary import not_passing
from workbench.phrasing import counted, plain_lines

_CELL = "padding:5px 16px 5px 0;background:none;vertical-align:top"
_FAILED, _PASSED = "#d6534a", "#7c8798"


def as_text(table: pd.DataFrame, members: pd.DataFrame, note: str | None, runs: pd.DataFrame) -> str:
    lines = [_heading(table, members, runs)]
    for row in table.itertuples():
        sides = [(row.share_failed, "failed"), (row.share_passed, "passing")]
        facts = [counted(row.runs, "run"), counted(row.tasks, "task")]
        facts += [f"{share:.0%} of {side}" for share, side in sides if pd.notna(share)]
        lines.append(f"  {row.name} ({'; '.join([', '.join(facts), *_marks(row)])})")
    lines += filter(None, [_unassigned(members), note])
    return plain_lines(lines)


def as_html(table: pd.DataFrame, members: pd.DataFrame, note: str | None, runs: pd.DataFrame) -> str:
    head = [
        ("Pattern", "left"),
        ("Runs", "right"),
        ("Tasks", "right"),
        ("Of failed runs", "left"),
        ("Of passing runs", "left"),
    ]
    rows = [[_cell(title, side, f"{MUTED};white-space:nowrap") for title, side in head]] if len(table) else []
    for row in table.itertuples():
        marks = "".join(f' <span style="{MUTED};white-space:nowrap">· {mark}</span>' for mark in _marks(row))
        rule = f'<div style="{MUTED};font-size:11px">{escape(_particulars(row))}</div>'
        rows.append(
            [
                _cell(f"{escape(row.name)}{marks}{rule}", "left"),
                _cell(f"{row.runs:,}", "right"),
                _cell(f"{row.tasks:,}", "right"),
                _bar(row.share_failed, row.share_failed_low, row.share_failed_high, _FAILED),
                _bar(row.share_passed, row.share_passed_low, row.share_passed_high, _PASSED),
            ]
        )
    content = f"<b>{_heading(table, members, runs)}</b>{html_table(rows, 'width:100%')}"
    return html_card(content, filter(None, [_unassigned(members), note]))


def _heading(table: pd.DataFrame, members: pd.DataFrame, runs: pd.DataFrame) -> str:
    return f"{counted(len(table), 'pattern')} in {counted(len(members), 'run')} {not_passing(runs)}"


def _unassigned(members: pd.DataFrame) -> str | None:
    count = int(members["pattern"].isna().sum())
    return f"{counted(count, 'run')} {'fits' if count == 1 else 'fit'} no pattern." if count else None


def _particulars(row: Any) -> str:
    """The rule, and the tools concerned unless there is just the one that it names."""
    several = pd.notna(row.tools) and f" on {row.tools.rpartition(' (')[0]}" not in row.rule
    return f"{row.rule} · {row.tools}" if several else row.rule


def _marks(row: Any) -> list[str]:
    marks = {
        "new": row.new,
        "common in passes too": row.common_in_passes,
        "by the answer key": row.uses_reference,
    }
    return [mark for mark, applies in marks.items() if pd.notna(applies) and applies]


def _cell(content: str, side: str, style: str = "") -> str:
    return f'<td style="{_CELL};text-align:{side};{style}">{content}</td>'


def _bar(share: float, low: float, high: float, colour: str) -> str:
    if pd.isna(share):
        return _cell("–", "left", MUTED)
    bar = (
        f"display:inline-block;height:8px;border-radius:2px;width:{1 + share * 90:.0f}px;background:{colour}"
    )
    interval = f'<span style="{MUTED}">({low * 100:.0f}–{high * 100:.0f})</span>'
    return _cell(f'<span style="{bar}"></span> {share:.0%} {interval}', "left", "white-space:nowrap")
