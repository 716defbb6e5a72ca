"""The explorer's two Altair charts. widgets/charts.js sizes them and sets their ``selected`` and ``open``."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from workbench.views import palette

_FADED = "#a9b1be88"
_MOST_NAMES = 10


def map_spec(points: pd.DataFrame, colours: Mapping[str, str], *, legend: bool) -> dict[str, Any]:
    """Runs as points, with patterns named on them.

    ``points`` has run_id, x and y (from 0 to 1), opens_at, title, name, short_name, and a colour that is
    a key of ``colours``.
    """
    selected, opened = alt.param(name="selected", value=None), alt.param(name="open", value=None)
    brush = alt.selection_interval(name="brush", encodings=["x", "y"], mark={"fillOpacity": 0.1})
    position = {
        "x": alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-0.08, 1.08], nice=False)),
        "y": alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[-0.06, 1.14], nice=False)),
    }
    colour = alt.Color(
        "colour:N",
        scale=alt.Scale(domain=list(colours), range=list(colours.values())),
        legend=alt.Legend(orient="bottom", title=None, offset=0, columns=3, labelLimit=90)
        if legend
        else None,
    )
    runs = alt.Chart(_inline(points)).encode(**position)
    dots = runs.mark_circle(
        size=max(10, min(48, 12_000 / len(points))), opacity=0.85, cursor="pointer"
    ).encode(
        color=alt.when(alt.expr.isValid(selected) & ~selected[alt.datum.run_id])
        .then(alt.value(_FADED))
        .otherwise(colour),
        tooltip=[alt.Tooltip("title:N", title="Run"), alt.Tooltip("name:N", title="Pattern")],
    )
    ring = runs.mark_text(text="◯", fontSize=13, fontWeight="bold", dy=0.5).transform_filter(
        alt.datum.run_id == opened
    )
    names = alt.Chart(_inline(_name_places(points))).encode(text="short_name:N", **position)
    text: dict[str, Any] = {"fontSize": 11, "dy": -9}
    chart = alt.layer(
        dots.add_params(brush),
        ring,
        names.mark_text(style="halo", strokeWidth=3, opacity=0.8, **text),
        names.mark_text(opacity=0.8, **text),
    )
    return _spec(
        chart.add_params(selected, opened).properties(autosize={"type": "fit", "contains": "padding"})
    )


def category_spec(counts: pd.DataFrame) -> dict[str, Any]:
    """Bars from the columns category, side and runs."""
    chart = (
        alt.Chart(_inline(counts), height=alt.Step(20), autosize={"type": "fit-x", "contains": "padding"})
        .mark_bar(cornerRadius=2, height=12)
        .encode(
            x=alt.X("runs:Q", title=None, axis=alt.Axis(tickMinStep=1, tickCount=4, format="d", grid=False)),
            y=alt.Y("category:N", title=None, sort="-x", axis=alt.Axis(labelLimit=150, ticks=False)),
            color=alt.Color(
                "side:N",
                scale=alt.Scale(range=palette.CATEGORIES),
                legend=alt.Legend(orient="top", title=None, offset=2, symbolType="circle"),
            ),
            tooltip=["category:N", alt.Tooltip("side:N", title="of"), "runs:Q"],
        )
    )
    return _spec(chart.properties(padding={"left": 12, "right": 12, "top": 0, "bottom": 4}))


def _name_places(points: pd.DataFrame) -> pd.DataFrame:
    """Put each name above the middle of its pattern, largest first, unless it would cover another."""
    places: list[dict[str, Any]] = []
    groups = sorted(
        points.dropna(subset="short_name").groupby("short_name"), key=lambda group: -len(group[1])
    )
    for short_name, group in groups[:_MOST_NAMES]:
        xy = group[["x", "y"]].astype(float)
        middle = xy.loc[(xy - xy.median()).abs().sum(axis=1).idxmin()]
        top = xy["y"][(xy - middle).abs().max(axis=1) < 0.07].max()
        width = len(str(short_name)) * 0.02
        left = min(max(middle["x"] - width / 2, -0.05), 1.05 - width)
        for y in (top, top + 0.08, top - 0.17):
            rivals = (p for p in places if left < p["x"] + p["width"] and p["x"] < left + width)
            if -0.1 < y < 1.04 and all(abs(rival["y"] - y) >= 0.075 for rival in rivals):
                places.append({"short_name": short_name, "x": left, "y": y, "width": width})
                break
    return pd.DataFrame([{**place, "x": place["x"] + place["width"] / 2} for place in places])


def _inline(frame: pd.DataFrame) -> dict[str, Any]:
    return {"values": frame.astype(object).where(frame.notna(), None).to_dict("records")}


def _spec(chart: Any) -> dict[str, Any]:
    # Validating thousands of inline rows against the schema takes seconds. The tests validate it.
    return chart.properties(background="transparent").configure_view(stroke=None).to_dict(validate=False)
