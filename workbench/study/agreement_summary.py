"""What an agreement says about itself, in a notebook and in a terminal."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd

from workbench.cards import MUTED, html_card, html_table
from workbench.phrasing import plain_lines

Table = list[list[str]]
"""Rows of cells, the first being the header."""

_SHARES = {
    "Same step": ("step_exact", "step_exact_kappa"),
    "Within 1 turn": ("step_within_1", "step_within_1_kappa"),
    "Within 3 turns": ("step_within_3", "step_within_3_kappa"),
    "Same actor": ("actor_exact", None),
    "Same category": ("category_exact", "category_kappa"),
}
_CELL = "text-align:left;padding:2px 20px 2px 0;background:none;font-variant-numeric:tabular-nums"


def tables(summary: pd.DataFrame, pairs: pd.DataFrame, judges: pd.DataFrame) -> list[Table]:
    """The tables that have something to say: overall, per pair if there are several, per judge."""
    metric = _by_metric(summary)
    overall = [["", "Agreed (95% interval)", "Beyond chance", "Compared"]]
    for title, (share, kappa) in _SHARES.items():
        if n := metric[share]["n"]:
            beyond = _coefficient("κ", metric[kappa]) if kappa else ""
            if share == "category_exact":
                beyond += "; " + _coefficient("α", metric["category_alpha"])
            overall.append([title, _share(metric[share]), beyond, f"{n:,}"])
    each = [["Pair", "Same step", "Within 3 turns", "Category", "Runs"]]
    for (a, b), rows in pairs.groupby(["annotator_a", "annotator_b"], sort=False):
        theirs = _by_metric(rows)
        steps = (_share(theirs["step_exact"]), _share(theirs["step_within_3"]))
        each.append(
            [
                f"{a} and {b}",
                *steps,
                _coefficient("κ", theirs["category_kappa"]),
                f"{theirs['step_exact']['n']:,}",
            ]
        )
    rates = [["Judge", "True positives", "True negatives", "Reports", "Corrected"]]
    for row in judges.to_dict("records"):
        tpr, tnr, prevalence = (
            _share({"value": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]})
            for name in ("tpr", "tnr", "prevalence")
        )
        rates.append([f"{row['judge']}: {row['category']}", tpr, tnr, f"{row['reported']:.0%}", prevalence])
    repeats_overall = len(each) == 2 and len(overall) > 1
    return [table for table in (overall, [] if repeats_overall else each, rates) if len(table) > 1]


def as_text(title: str, tables: list[Table], notes: list[str]) -> str:
    lines = [f"Agreement: {title}"]
    for table in tables:
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table] + [""]
    return plain_lines([*lines, *(f"  {note}" for note in notes)]).rstrip()


def as_html(title: str, tables: list[Table], notes: list[str]) -> str:
    body = "".join(html_table([_cells(header, MUTED), *map(_cells, rows)]) for header, *rows in tables)
    return html_card(f'<b>Agreement</b> <span style="{MUTED}">{escape(title)}</span>{body}', notes)


def _cells(row: list[str], style: str = "") -> list[str]:
    return [f'<td style="{_CELL};{style}">{escape(cell)}</td>' for cell in row]


def _by_metric(rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {row["metric"]: row for row in rows.to_dict("records")}


def _share(row: Mapping[str, Any]) -> str:
    if pd.isna(row["value"]):
        return "unknown"
    return f"{row['value']:.0%} ({100 * row['low']:.0f}–{100 * row['high']:.0f})"


def _coefficient(symbol: str, row: Mapping[str, Any]) -> str:
    if pd.isna(row["value"]):
        return f"{symbol} undefined"
    return f"{symbol} {row['value']:z.2f} ({row['low']:z.2f} to {row['high']:z.2f})"
