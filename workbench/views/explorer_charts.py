"""The explorer's two Altair charts. widgets/charts.js sizes them and sets their ``selected`` and ``open``."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from workbench.views import palette

_FADED = "#a9b1be88"


def map_spec(
    points: pd.DataFrame, names: pd.DataFrame, colours: Mapping[str, str], *, legend: bool
) -> dict[str, Any]:
    """Runs as points, with patterns named on them.

    ``points`` has run_id, x and y (from 0 to 1), opens_at, title, name, and a colour that is a key of
    ``colours``. ``names`` has x, y, text and colour.
    """
    selected, opened = alt.param(name="selected", value=None), alt.param(name="open", value=None)
    brush = alt.selection_interval(name="brush", encodings=["x", "y"], mark={"fillOpacity": 0.1})
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-0.08, 1.08], nice=False))
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[-0.08, 1.15], nice=False))
    colour = alt.Color(
        "colour:N",
        scale=alt.Scale(domain=list(colours), range=list(colours.values())),
        legend=alt.Legend(orient="bottom", title=None, offset=0, columns=3, labelLimit=90)
        if legend
        else None,
    )
    runs = alt.Chart(_inline(points)).encode(x, y)
    dots = runs.mark_circle(
        size=max(10, min(48, 12_000 / len(points))), opacity=0.85, cursor="pointer"
    ).encode(
        color=alt.when("isValid(selected) && !selected[datum.run_id]")
        .then(alt.value(_FADED))
        .otherwise(colour),
        tooltip=[alt.Tooltip("title:N", title="Run"), alt.Tooltip("name:N", title="Pattern")],
    )
    ring = runs.mark_text(text="◯", fontSize=13, fontWeight="bold", dy=0.5).transform_filter(
        alt.datum.run_id == opened
    )
    text = alt.Chart(_inline(names)).encode(x, y, text="text:N")
    halo = text.mark_text(style="halo", fontSize=11, strokeWidth=3, opacity=0.7)
    coloured = text.mark_text(fontSize=11) if legend else text.mark_text(fontSize=11).encode(colour)
    chart = alt.layer(dots.add_params(brush), ring, halo, coloured)
    return _spec(
        chart.add_params(selected, opened).properties(autosize={"type": "fit", "contains": "padding"})
    )


def category_spec(counts: pd.DataFrame) -> dict[str, Any]:
    """Bars from the columns category, side and runs."""
    most = int(counts.groupby("category")["runs"].sum().max())
    chart = (
        alt.Chart(_inline(counts), height=alt.Step(20), autosize={"type": "fit-x", "contains": "padding"})
        .mark_bar(cornerRadius=2, height=12)
        .encode(
            x=alt.X("runs:Q", title=None, axis=alt.Axis(tickCount=min(4, most), format="d", grid=False)),
            y=alt.Y(
                "category:N",
                title=None,
                sort="-x",
                axis=alt.Axis(labelLimit=150, labelPadding=6, ticks=False),
            ),
            color=alt.Color(
                "side:N",
                scale=alt.Scale(range=palette.CATEGORIES),
                legend=alt.Legend(orient="top", title=None, offset=2, symbolType="circle"),
            ),
            tooltip=["category:N", alt.Tooltip("side:N", title="of"), "runs:Q"],
        )
    )
    return _spec(chart.properties(padding={"left": 12, "right": 12, "top": 0, "bottom": 4}))


def _inline(frame: pd.DataFrame) -> dict[str, Any]:
    return {"values": frame.astype(object).where(frame.notna(), None).to_dict("records")}


def _spec(chart: Any) -> dict[str, Any]:
    # Validating thousands of inline rows against the schema takes seconds. The tests validate it.
    return chart.properties(background="transparent").configure_view(stroke=None).to_dict(validate=False)
