"""The chart of a history."""

import altair as alt
import pandas as pd

from workbench.comparison import trends
from workbench.views.charts.drawing import Source, distinct_labels, first_of, frame_from
from workbench.views.charts.theme import MUTED, AnyChart, notice, themed
from workbench.views.palette import BLUE, FAILED, PASSED

_PANELS = 9
_MOST_LABELS = 8


def history(source: Source, **options: object) -> AnyChart:
    """The pass rate, the cost and what changed or is commonest, by period, with intervals.

    Parameters
    ----------
    source : Corpus or DataFrame
        The runs, or the result of ``wb.history``. Filter that to choose the panels.
    **options
        With a corpus, those of ``wb.history``.

    Returns
    -------
    Altair chart
    """
    needs = ["period", "kind", "name", "id", "rate", "low", "high", "change"]
    frame = frame_from(source, trends.history, needs, options)[needs]
    if frame.empty:
        return notice("There are no verdicts, costs or findings to follow.")
    labels = distinct_labels({period: period for period in frame["period"].unique()}, 28)
    frame = frame.assign(period=frame["period"].map(labels))
    measures = [rows for _, rows in frame.groupby(["kind", "id"], sort=False)]
    measures.sort(key=lambda rows: rows["kind"].iloc[0] not in trends.OVERALL and rows["change"].isna().all())
    panels = [_panel(rows, list(labels.values())) for rows in measures[:_PANELS]]
    lines = [alt.hconcat(*panels[start : start + 3], spacing=28) for start in range(0, len(panels), 3)]
    about = (
        f"With 95% intervals. ▲ and ▼ mark clear changes.{first_of(len(panels), len(measures), 'measures')}"
    )
    return themed(alt.vconcat(*lines, spacing=24, title=alt.Title("History", subtitle=about)))


def _panel(rows: pd.DataFrame, periods: list[str]) -> AnyChart:
    kind, name = rows.iloc[0][["kind", "name"]]
    shown = periods[:: -(-len(periods) // _MOST_LABELS)]
    axis = alt.Axis(values=shown, labelAngle=-30, labelFontSize=10, labelColor=MUTED)
    base = alt.Chart(rows).encode(x=alt.X("period:O", title=None, scale=alt.Scale(domain=periods), axis=axis))
    y = alt.Y(
        "rate:Q",
        title=None,
        axis=alt.Axis(format="$.3~r" if kind == "cost" else ".1~%", tickCount=3, labelFlush=True),
    )
    layers = [
        base.mark_rule(color=BLUE, opacity=0.25, strokeWidth=4).encode(y="low:Q", y2="high:Q"),
        base.mark_line(color=BLUE, point=alt.OverlayMarkDef(size=30, color=BLUE)).encode(
            y, tooltip=list(rows)
        ),
    ]
    for change, glyph in (("up", "▲"), ("down", "▼")):
        colour = PASSED if (change == "up") == (kind == "pass_rate") else FAILED
        mark = base.mark_text(text=glyph, color=colour, dx=13, fontSize=13).encode(y)
        layers.append(mark.transform_filter(alt.datum.change == change))
    about = "" if kind in trends.OVERALL else f"{trends.KINDS[kind]}, share of runs"
    title = alt.Title(distinct_labels({name: name}, 44)[name], subtitle=about or " ", fontSize=12, offset=4)
    return alt.layer(*layers, title=title, width=240, height=100)
