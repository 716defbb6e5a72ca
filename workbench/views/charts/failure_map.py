"""The map of failures as a chart of its own, for notebooks and reports."""

from typing import Literal

import altair as alt
import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.patterns import Patterns
from workbench.patterns.wording import shortened
from workbench.views.charts.theme import INK, PAPER, notice, themed
from workbench.views.palette import CATEGORIES, FAILED, GREY, PASSED

_WIDTH, _HEIGHT = 620, 400
_MOST_DRAWN = 5000
_DOMAIN = [-0.12, 1.12]
_LINE_HEIGHT, _CHARACTER_WIDTH = 0.045, 0.012
_NO_PATTERN, _UNKNOWN, _OTHER = "No clear pattern", "unknown", "other"


def failure_map(
    patterns: Patterns,
    *,
    color: str = "pattern",
    method: Literal["pca", "umap"] = "umap",
    runs: Literal["failed", "all"] = "failed",
) -> alt.Chart | alt.LayerChart:
    """A dot for each run, near the runs that went wrong in the same way, with the patterns named.

    Parameters
    ----------
    color : str
        "pattern", or any column of ``corpus.runs``, your own too.
    method, runs
        As for :meth:`Patterns.coordinates`, which gives the points as a frame.
    """
    if not isinstance(patterns, Patterns):
        raise WorkbenchError(
            f"Expected Patterns, not {type(patterns).__name__}. Call wb.find_patterns() first."
        )
    columns = patterns.corpus.runs.set_index("run_id", drop=False)
    if color != "pattern" and color not in columns:
        raise WorkbenchError(f"Cannot colour by {color!r}. Choose from pattern, {', '.join(columns)}.")
    points = patterns.coordinates(method=method, runs=runs)
    if points.empty:
        return notice(patterns.note or "There are no runs to show.")
    drawn = points.sample(min(len(points), _MOST_DRAWN), random_state=0)
    names = drawn["pattern"].map(_legend_names(patterns.table)).fillna(_NO_PATTERN)
    if color == "pattern":
        order = list(_legend_names(patterns.table).values())
        values, colour = _categories(
            names, {name: CATEGORIES[n % len(CATEGORIES)] for n, name in enumerate(order)}
        )
    else:
        values, colour = _coloured(columns.loc[drawn["run_id"], color])
    # Field names are ours: Vega would read a dot or bracket in a user's column name as a path.
    data = pd.DataFrame(
        {"run": drawn["run_id"].tolist(), "pattern": names.tolist(), "value": values.tolist()}
        | {axis: drawn[axis].to_numpy(dtype=float).round(4) for axis in "xy"}
    )
    x, y = alt.X("x:Q", axis=None).scale(domain=_DOMAIN), alt.Y("y:Q", axis=None).scale(domain=[-0.04, 1.1])
    dots = (
        alt.Chart(data)
        .mark_circle(size=float(np.clip(9000 / len(data), 8, 55)), opacity=0.8)
        .encode(
            x,
            y,
            colour.title(None if color == "pattern" else color),
            tooltip=["run:N", "pattern:N", "value:N"],
        )
    )
    labels = alt.Chart(_labels(points, patterns.table)).encode(x, y, text="text:N")
    halo = labels.mark_text(fontSize=12, stroke=PAPER, strokeWidth=3, strokeJoin="round", opacity=0.85)
    shown = f"{len(drawn):,} of {len(points):,} runs drawn. " if len(drawn) < len(points) else ""
    title = alt.Title(
        "Map of failures" if runs == "failed" else "Map of runs",
        subtitle=f"{shown}Runs that went wrong alike lie together. The axes have no meaning.",
    )
    layers = alt.layer(dots, halo, labels.mark_text(fontSize=12, color=INK))
    return themed(layers.properties(width=_WIDTH, height=_HEIGHT, title=title))


def _legend_names(table: pd.DataFrame) -> dict[str, str]:
    names: dict[str, str] = {}
    for row in table.itertuples():
        name = shortened(row.name, 90)
        names[row.pattern] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return names


def _coloured(column: pd.Series) -> tuple[pd.Series, alt.Color]:
    if column.name == "success":
        words = column.astype(object).map({True: "passed", False: "failed"}).fillna("ungraded")
        return _categories(words, {"failed": FAILED, "passed": PASSED})
    if column.nunique() > len(CATEGORIES) and column.dtype.kind in "iufM":
        timed = column.dtype.kind == "M"
        values = column.map(lambda when: when.isoformat(), na_action="ignore") if timed else column
        scale = alt.Scale(scheme="viridis")
        colour = alt.Color("value:T" if timed else "value:Q", scale=scale)
        return values.astype(object).where(column.notna(), None), colour
    words = column.astype(object).map(lambda value: shortened(str(value), 40), na_action="ignore")
    commonest = sorted(words.value_counts().index[: len(CATEGORIES) - 1])
    words = words.where(words.isin(commonest) | words.isna(), _OTHER).fillna(_UNKNOWN)
    return _categories(words, dict(zip(commonest, CATEGORIES, strict=False)))


def _categories(words: pd.Series, colours: dict[str, str]) -> tuple[pd.Series, alt.Color]:
    """Colour by these words, in this order, and whatever else there is in grey."""
    colours = colours | dict.fromkeys(sorted(set(words) - colours.keys()), GREY)
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    per_line = max(1, 100 // (4 + max(map(len, colours))))
    return words, alt.Color("value:N", scale=scale, legend=alt.Legend(columns=per_line, symbolOpacity=1))


def _labels(points: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Each pattern's short name above its most central runs, moved where it would cover another."""
    placed: list[tuple[float, float, str]] = []
    for row in table.itertuples():
        own = points.loc[points["pattern"].isin([row.pattern]), ["x", "y"]].to_numpy(dtype=float)
        if not len(own):
            continue
        centre = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
        near = own[np.linalg.norm(own - centre, axis=1) < 0.12]
        x, top = float(np.median(near[:, 0])), float(near[:, 1].max()) + _LINE_HEIGHT
        heights = [top + _LINE_HEIGHT * lines for lines in (0, 1, -1, 2, -2, 3, -3, -4)]
        free = (
            y for y in heights if y < 1.1 and not any(_collide((x, y, row.short_name), p) for p in placed)
        )
        placed.append((x, next(free, top), row.short_name))
    return pd.DataFrame(placed, columns=["x", "y", "text"])


def _collide(a: tuple[float, float, str], b: tuple[float, float, str]) -> bool:
    reach = _CHARACTER_WIDTH * (len(a[2]) + len(b[2])) / 2
    return abs(a[0] - b[0]) < reach and abs(a[1] - b[1]) < 0.9 * _LINE_HEIGHT
