"""The map of failures as a chart of its own, for notebooks and reports."""

from itertools import cycle
from typing import Literal

import altair as alt
import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.patterns import Patterns
from workbench.views.cause_tree import NO_PATTERN
from workbench.views.charts.drawing import distinct_labels
from workbench.views.charts.theme import INK, PAPER, AnyChart, notice, themed
from workbench.views.colour_classes import colour_classes
from workbench.views.palette import CATEGORIES, GREY

_WIDTH, _HEIGHT = 620, 400
_MOST_NAMES = 12
_REACH = 0.12
_MOST_DRAWN = 5000
_DOMAIN = [-0.12, 1.12]


def failure_map(
    patterns: Patterns,
    *,
    color: str = "pattern",
    method: Literal["pca", "umap"] = "umap",
    runs: Literal["failed", "all"] = "failed",
) -> AnyChart:
    """A dot for each run, near the runs that went wrong in the same way, with the patterns named.

    Parameters
    ----------
    patterns : Patterns
        The result of :func:`workbench.find_patterns`.
    color : str
        "pattern", or any column of ``corpus.runs``, your own too.
    method, runs
        As for :meth:`Patterns.coordinates`, which gives the points as a frame.

    Returns
    -------
    Altair chart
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
    legend = distinct_labels(dict(zip(patterns.table["pattern"], patterns.table["name"], strict=True)))
    names = drawn["pattern"].map(legend).fillna(NO_PATTERN)
    if color == "pattern":
        values = names.tolist()
        colours = {legend[key]: shade for key, shade in zip(patterns.table["pattern"], cycle(CATEGORIES))}
        colours |= dict.fromkeys(set(values) - colours.keys(), GREY)
    else:
        values, colours = colour_classes(columns.loc[drawn["run_id"], color])
    per_line = max(1, 100 // (4 + max(map(len, colours))))
    colour = alt.Color("value:N").scale(domain=list(colours), range=list(colours.values()))
    colour = colour.legend(columns=per_line, symbolOpacity=1)
    # Field names are ours: Vega would read a dot or bracket in a user's column name as a path.
    data = pd.DataFrame(
        {"run": drawn["run_id"].tolist(), "pattern": names.tolist(), "value": values}
        | {axis: drawn[axis].to_numpy(dtype=float).round(4) for axis in "xy"}
    )
    x, y = alt.X("x:Q", axis=None).scale(domain=_DOMAIN), alt.Y("y:Q", axis=None).scale(domain=[-0.08, 1.12])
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
    labels = alt.Chart(_name_places(points, patterns.table, character=0.012, line=0.045))
    labels = labels.encode(x, y, text="text:N")
    halo = labels.mark_text(fontSize=12, stroke=PAPER, strokeWidth=3, strokeJoin="round", opacity=0.85)
    shown = f"{len(drawn):,} of {len(points):,} runs drawn. " if len(drawn) < len(points) else ""
    title = alt.Title(
        "Map of failures"
        if runs == "failed" and patterns.corpus.runs["success"].notna().all()
        else "Map of runs",
        subtitle=f"{shown}Runs that went wrong alike lie together. The axes have no meaning.",
    )
    layers = alt.layer(dots, halo, labels.mark_text(fontSize=12, color=INK))
    return themed(layers.properties(width=_WIDTH, height=_HEIGHT, title=title))


def _name_places(points: pd.DataFrame, table: pd.DataFrame, *, character: float, line: float) -> pd.DataFrame:
    """Put each pattern's short name beside its runs, where it covers the fewest and no other name.

    ``character`` and ``line`` are the size of the lettering in the map's own units.
    """
    every = points[["x", "y"]].to_numpy(dtype=float)
    places = []
    boxes: list[tuple[np.ndarray, np.ndarray]] = []
    for row in table.head(_MOST_NAMES).itertuples():
        own = every[points["pattern"].isin([row.pattern]).to_numpy(dtype=bool)]
        if not len(own):
            continue
        centre = own[np.linalg.norm(own - np.median(own, axis=0), axis=1).argmin()]
        near = own[np.linalg.norm(own - centre, axis=1) < _REACH]
        half = np.array([character * len(row.short_name), line]) / 2
        (left, bottom), (right, top) = near.min(axis=0) - half - line / 4, near.max(axis=0) + half + line / 4
        x, y = np.median(near, axis=0)
        spots = np.array([(x, top), (x, bottom), (right, y), (left, y), (x, top + line), (x, bottom - line)])
        spots = np.clip(spots, half - 0.07, 1.07 - half + [0, line])
        free = [spot for spot in spots if not any((abs(spot - at) < half + size).all() for at, size in boxes)]
        if free:
            covered = [(abs(every - spot) < half + line / 8).all(axis=1).sum() for spot in free]
            best = free[int(np.argmin(covered))]
            boxes.append((best, half))
            places.append((*best.round(4), row.short_name))
    return pd.DataFrame(places, columns=["x", "y", "text"])
