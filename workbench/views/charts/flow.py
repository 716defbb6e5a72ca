"""Charts of which action follows which."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from workbench.comparison import process
from workbench.comparison.process.flow import END, START
from workbench.views.charts.actions import NO_ACTIONS
from workbench.views.charts.drawing import Source, failed_against_passed, first_of, frame_from, shortened
from workbench.views.charts.theme import INK, AnyChart, notice, themed
from workbench.views.palette import FAILED, GREY, PASSED

_EDGES = 24
_GAPS = 12
_SIZE = 380
_RADIUS = 150
_CLEARANCE = 13


def transitions(source: Source, **options: object) -> AnyChart:
    """The transition graph, beside the edges on which failed and passing runs differ most.

    Parameters
    ----------
    source : Corpus or DataFrame
        The runs, or the result of ``wb.process.transitions``.
    **options
        With a corpus, those of ``wb.process.transitions``.

    Returns
    -------
    Altair chart
    """
    needs = ["source", "target", "runs", "success_rate", "share_failed", "share_passed"]
    frame = frame_from(source, process.transitions, needs, options)
    if frame.empty:
        return notice(NO_ACTIONS)
    frame = frame.assign(edge=shortened(frame["source"].str.cat(frame["target"], sep=" → ")))
    contrast = frame.dropna(subset=["share_failed", "share_passed"])
    if contrast.empty:
        return themed(_graph(frame, coloured=False))
    both = alt.hconcat(_graph(frame, coloured=True), _gaps(contrast), spacing=30)
    return themed(both.resolve_scale(color="independent", shape="independent", size="independent"))


def unlikely_runs(source: Source, **options: object) -> AnyChart:
    """How surprising the order of actions is in failed and in passing runs.

    Parameters
    ----------
    source : Corpus or DataFrame
        The runs, or the result of ``wb.process.unlikely_runs``.
    **options
        With a corpus, those of ``wb.process.unlikely_runs``.

    Returns
    -------
    Altair chart
    """
    frame = frame_from(source, process.unlikely_runs, ["success", "surprise", "unlikely"], options)
    if frame.empty:
        return notice(NO_ACTIONS)
    surprise, flagged = frame["surprise"].to_numpy(dtype=float), frame["unlikely"].to_numpy(dtype=bool)
    edges = np.histogram_bin_edges(surprise, 30)
    verdicts = frame["success"].astype("string").map({"True": "passed", "False": "failed"}).fillna("ungraded")
    panels = []
    for verdict, colour in (("failed", FAILED), ("passed", PASSED), ("ungraded", GREY)):
        if not (these := (verdicts == verdict).to_numpy(dtype=bool)).any():
            continue
        data = pd.DataFrame(
            {"from": edges[:-1], "to": edges[1:], "runs": np.histogram(surprise[these], edges)[0]}
        )
        x = alt.X("from:Q", bin="binned", title="Bits per transition", axis=alt.Axis(format=".1f"))
        y = alt.Y("runs:Q", title="Runs", axis=alt.Axis(tickMinStep=1, tickCount=3))
        layers = [alt.Chart(data).mark_bar(color=colour).encode(x=x, x2="to:Q", y=y, tooltip=list(data))]
        if flagged.any():
            cut = pd.DataFrame({"from": [surprise[flagged].min()]})
            layers.append(alt.Chart(cut).mark_rule(color=INK, strokeDash=[4, 3]).encode(x="from:Q"))
        text = f"{flagged[these].sum():,} of {these.sum():,} {verdict} runs are unlikely"
        panels.append(alt.layer(*layers, title=alt.Title(text, fontSize=12, offset=4), width=520, height=90))
    subtitle = "How surprising each run's order of actions is. Unlikely runs lie past the dashed line."
    return themed(
        alt.vconcat(*panels, title=alt.Title("Unlikely runs", subtitle=subtitle)).resolve_scale(x="shared")
    )


def _graph(frame: pd.DataFrame, *, coloured: bool) -> AnyChart:
    edges = frame.sort_values("runs", ascending=False, kind="stable").head(_EDGES)
    met = dict.fromkeys(edges[["source", "target"]].to_numpy().ravel())
    names = sorted(met, key=lambda name: (name != START, name == END))
    # Points are complex numbers, in pixels from the centre. The ring begins at the left and runs clockwise.
    ring = dict(zip(names, -np.exp(-2j * np.pi * np.arange(len(names)) / len(names)), strict=True))
    curves, tips = [], []
    for edge in edges.to_dict("records"):
        points = _curve(ring[edge["source"]] * _RADIUS, ring[edge["target"]] * _RADIUS)
        facts = {name: edge[name] for name in ("edge", "runs", "success_rate")}
        curves += [{**facts, "x": point.real, "y": point.imag, "order": i} for i, point in enumerate(points)]
        heading = 90 - np.angle(points[-1] - points[-2], deg=True)
        tips.append({**facts, "x": points[-1].real, "y": points[-1].imag, "angle": heading % 360})
    nodes = pd.DataFrame(
        {"name": names, "x": [z.real for z in ring.values()], "y": [z.imag for z in ring.values()]}
    )
    square = alt.Scale(domain=[-_SIZE / 2, _SIZE / 2], nice=False)
    place: dict[str, Any] = {
        "x": alt.X("x:Q", axis=None, scale=square),
        "y": alt.Y("y:Q", axis=None, scale=square),
    }
    colour = _by_success(edges) if coloured else alt.value(GREY)
    width = alt.StrokeWidth("runs:Q", scale=alt.Scale(range=[0.8, 6]), legend=None)
    lines = alt.Chart(pd.DataFrame(curves)).mark_line(opacity=0.85)
    arrows = alt.Chart(pd.DataFrame(tips)).mark_point(shape="triangle", filled=True, size=130, opacity=1)
    labels = alt.Chart(nodes.assign(x=nodes["x"] * (_RADIUS + 12), y=nodes["y"] * (_RADIUS + 16)))
    outward = alt.ExprRef("datum.x > 40 ? 'left' : datum.x < -40 ? 'right' : 'center'")
    subtitle = "Wider edges are in more runs." + first_of(len(edges), len(frame), "edges")
    return alt.layer(
        lines.encode(
            **place,
            detail="edge:N",
            order="order:Q",
            color=colour,
            strokeWidth=width,
            tooltip=["edge", "runs"],
        ),
        arrows.encode(**place, color=colour, angle=alt.Angle("angle:Q", scale=None)),
        alt.Chart(nodes.assign(x=nodes["x"] * _RADIUS, y=nodes["y"] * _RADIUS))
        .mark_circle(color=INK, size=90, opacity=1)
        .encode(**place),
        labels.mark_text(fontSize=12, fontWeight="bold", align=outward).encode(**place, text="name:N"),
        title=alt.Title("Which action follows which", subtitle=subtitle),
        width=_SIZE,
        height=_SIZE,
    )


def _curve(start: complex, end: complex) -> list[complex]:
    """Points along an edge, clear of its nodes. It bows to one side, so the way back takes another line."""
    t = np.linspace(0, 1, 41)
    if start == end:
        inward = -start / abs(start)
        points = start + inward * 17 * (1 - np.exp(2j * np.pi * t))
    else:
        bend = (start + end) / 2 + 0.13j * (end - start)
        points = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
    # Neighbours on a crowded ring are nearer than two clearances.
    clearance = min(_CLEARANCE, abs(end - start) / 3 or _CLEARANCE)
    return list(points[np.minimum(abs(points - start), abs(points - end)) > clearance])


def _by_success(edges: pd.DataFrame) -> alt.Color:
    """Grey is the usual success rate, which is near that of the edge most runs take."""
    rates = edges["success_rate"].dropna()
    usual = float(rates.iloc[0]) if len(rates) else 0.5
    stops = [max(usual - 0.2, 0), usual, min(usual + 0.2, 1)]
    scale = alt.Scale(domain=stops, range=[FAILED, GREY, PASSED], clamp=True, interpolate="rgb")
    legend = alt.Legend(format=".0%", values=stops, titleLimit=0)
    return alt.Color(
        "success_rate:Q", title="Runs on this edge that end up passing", scale=scale, legend=legend
    )


def _gaps(edges: pd.DataFrame) -> AnyChart:
    edges = edges.assign(gap=edges["share_failed"] - edges["share_passed"])
    data = edges.sort_values("gap", key=abs, ascending=False).head(_GAPS).sort_values("gap", ascending=False)
    title = alt.Title("Failed against passing", subtitle="The edges on which they differ most.")
    remarks = [f"{rate:.0%} pass" for rate in data["success_rate"]]
    return failed_against_passed(data, "edge", remarks).properties(title=title)
