"""Charts of a labelling study: which categories get confused, saturation, and coverage."""

from collections import Counter

import altair as alt
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.labels import load_taxonomy
from workbench.labels.taxonomy import BUILT_IN
from workbench.phrasing import counted
from workbench.study.agreement import Agreement
from workbench.study.open_coding import OpenCoding
from workbench.study.study import Study
from workbench.views.charts.drawing import distinct_labels
from workbench.views.charts.theme import INK, LINE, MUTED, AnyChart, notice, themed
from workbench.views.palette import BLUE, GREY

_MOST_ROWS = 20
_LONGEST = 60
_DISAGREED = "#dd8129"


def confusion(agreement: Agreement, *, pair: tuple[str, str] | None = None) -> AnyChart:
    """Which category one annotator chose where another chose which.

    Parameters
    ----------
    agreement : Agreement
        The result of :func:`workbench.agreement`.
    pair : two names, optional
        With more than two annotators and no pair, every pair is counted in one triangle.

    Returns
    -------
    Altair chart
    """
    cells = agreement.confusion
    pairs = set(zip(cells["annotator_a"], cells["annotator_b"], strict=True))
    if not pairs:
        return notice("No run has a category from two annotators yet.")
    if pair is not None and tuple(sorted(pair)) not in pairs:
        raise WorkbenchError(f"{pair!r} are not two annotators with categories on one run. See .confusion.")
    names = pair or (pairs.pop() if len(pairs) == 1 else None)
    counts: Counter[tuple[str, str]] = Counter()
    for a, b, first, second, runs in cells.itertuples(index=False):
        if names is None or (a, b) == tuple(names):
            counts[first, second] += runs
        elif (b, a) == tuple(names):
            counts[second, first] += runs
    used = Counter(category for cell in counts.elements() for category in cell)
    order = [category for category, _ in used.most_common(_MOST_ROWS)]
    shown = _display_names(order)
    grid = pd.DataFrame(
        {"row": shown[y], "column": shown[x], "agreed": x == y}
        | {"runs": counts[y, x] + (counts[x, y] if names is None and x != y else 0)}
        for i, y in enumerate(order)
        for x in (order if names else order[: i + 1])
    )
    agreed = sum(n for (first, second), n in counts.items() if first == second)
    subtitle = f"The same category in {agreed:,} of {counted(counts.total(), 'comparison')}"
    if len(used) > len(order):
        subtitle += f"; the {len(order)} commonest of {len(used)} categories are shown"
    row_title, column_title = names or (None, None)
    base = alt.Chart(grid).encode(
        alt.X("column:N", sort=list(shown.values()), title=column_title, axis=alt.Axis(labelAngle=-40)),
        alt.Y("row:N", sort=list(shown.values()), title=row_title),
    )
    some = base.transform_filter("datum.runs > 0")
    layers = [
        base.mark_rect(filled=False, stroke=LINE, strokeWidth=1),
        some.mark_rect().encode(
            color=alt.condition("datum.agreed", alt.value(BLUE), alt.value(_DISAGREED)),
            opacity=alt.Opacity("runs:Q", scale=alt.Scale(range=[0.12, 0.65], zero=True), legend=None),
        ),
        some.mark_text(fontSize=12, color=INK).encode(text="runs:Q"),
    ]
    title = alt.Title("Which categories get confused", subtitle=subtitle)
    return themed(alt.LayerChart(layer=layers, title=title, width=alt.Step(36), height=alt.Step(30)))


def saturation(study: Study | OpenCoding) -> AnyChart:
    """How many categories had appeared after each run was read. A long flat end means it is time to stop.

    Parameters
    ----------
    study : Study or OpenCoding
        Whose labels to count.

    Returns
    -------
    Altair chart
    """
    curve = study.saturation()
    if not len(curve) or not curve["categories"].iloc[-1]:
        return notice("No label has a category yet.")
    last = curve.iloc[-1]
    since = f"none new in the last {counted(last['since_new'], 'run')}"
    subtitle = f"{last['categories']} after {counted(last['runs'], 'run')}; " + (
        since if last["since_new"] else "the last run still added one"
    )
    points = curve[curve["new"].notna()][["runs", "categories", "new"]].to_dict("records")
    line = [{"runs": 0, "categories": 0}, *points, {"runs": last["runs"], "categories": last["categories"]}]
    base = alt.Chart(pd.DataFrame(line)).encode(
        alt.X(
            "runs:Q", title="Runs read", axis=alt.Axis(tickMinStep=1, format="d"), scale=alt.Scale(nice=False)
        ),
        alt.Y("categories:Q", title="Categories", axis=alt.Axis(tickMinStep=1, format="d")),
    )
    layers = [
        base.mark_line(interpolate="step-after", color=BLUE),
        base.transform_filter("isValid(datum.new)").mark_circle(size=45, opacity=1).encode(tooltip="new:N"),
    ]
    title = alt.Title("Categories found", subtitle=subtitle)
    return themed(alt.LayerChart(layer=layers, title=title, width=520, height=220))


def coverage(study: Study, *, by: str | tuple[str, ...] = ("pattern", "model")) -> AnyChart:
    """How many runs of each pattern and model have been looked at, against how many there are.

    Parameters
    ----------
    study : Study
        Whose progress to show.
    by : str or tuple of str
        "pattern" or run columns. Each gets a panel.

    Returns
    -------
    Altair chart
    """
    table = study.coverage(by=by)
    if not len(table):
        return notice("There are no runs to label.")
    panels = []
    scale = alt.Scale(domain=[0, float(table["runs"].max()) * 1.15], nice=False)
    for name, rows in table.groupby("by", sort=False):
        top = rows.head(_MOST_ROWS)
        data = pd.DataFrame({column: top[column].tolist() for column in ("runs", "seen")})
        data["value"] = list(_display_names(top["value"].tolist()).values())
        data["text"] = [
            f"{seen:,} of {runs:,}" for seen, runs in zip(data["seen"], data["runs"], strict=True)
        ]
        heading = f"By {name}" + (f", the {len(top)} largest of {len(rows)}" if len(rows) > len(top) else "")
        base = alt.Chart(data).encode(alt.Y("value:N", sort=data["value"].tolist(), title=None))
        layers = [
            base.mark_bar(color=GREY, opacity=0.4).encode(alt.X("runs:Q", axis=None, scale=scale)),
            base.mark_bar(color=BLUE).encode(x="seen:Q"),
            base.mark_text(align="left", dx=6, color=MUTED).encode(x="runs:Q", text="text:N"),
        ]
        title = alt.Title(heading, fontSize=12, offset=4, frame="group")
        panels.append(alt.LayerChart(layer=layers, title=title, width=340, height=alt.Step(22)))
    seen, runs = table[table["by"] == table["by"].iloc[0]][["seen", "runs"]].sum()
    title = alt.Title(
        "What has been looked at", subtitle=f"{seen:,} of {counted(runs, 'run')} labelled or done"
    )
    return themed(alt.VConcatChart(vconcat=panels, title=title))


def _display_names(values: list[str]) -> dict[str, str]:
    """Built-in categories go by their names."""
    known = {c.id: c.name for taxonomy in reversed(BUILT_IN) for c in load_taxonomy(taxonomy).categories}
    return distinct_labels({value: known.get(value, value) for value in values}, _LONGEST)
