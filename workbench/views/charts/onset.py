"""Charts of where failures begin."""

import altair as alt
import numpy as np
import pandas as pd

from workbench.comparison import process
from workbench.phrasing import counted
from workbench.views.charts.drawing import PERCENT, Source, first_of, frame_from
from workbench.views.charts.theme import INK, AnyChart, notice, themed
from workbench.views.palette import FAILED, GREY

_ACTIONS = 12
_NO_FAILURES = "No run that did not pass has a critical step or a suspect."
_DELAYS = {"at once": 0, "1–2": 2, "3–5": 5, "6–10": 10, "11–20": 20, "over 20": np.inf}
_RUNS = alt.Y("runs:Q", title="Runs", axis=alt.Axis(tickMinStep=1))


def onsets(source: Source, **options: object) -> AnyChart:
    """Where failures begin, and how long they stay hidden.

    Parameters
    ----------
    source : Corpus or DataFrame
        The runs, or the result of ``wb.process.onsets``.
    **options
        With a corpus, those of ``wb.process.onsets``.

    Returns
    -------
    Altair chart
    """
    frame = frame_from(source, process.onsets, ["basis", "position", "hidden_steps"], options)
    if frame.empty:
        return notice(_NO_FAILURES)
    runs, edges = np.histogram(frame["position"].to_numpy(dtype=float), 10, (0, 1))
    title = alt.Title("Where failures begin", subtitle=_basis((frame["basis"] == "label").sum(), len(frame)))
    where = alt.Chart(pd.DataFrame({"from": edges[:-1], "to": edges[1:], "runs": runs}), title=title)
    x = alt.X("from:Q", bin="binned", title="Way through the run", axis=PERCENT)

    hidden = frame["hidden_steps"].dropna().to_numpy(dtype=float)
    shown = np.bincount(np.searchsorted(list(_DELAYS.values()), hidden), minlength=len(_DELAYS))
    never = len(frame) - len(hidden)
    delays = pd.DataFrame({"delay": [*_DELAYS, "never"], "runs": [*shown, never]})
    subtitle = f"{never / len(frame):.0%} never show as an error, a complaint or a labelled symptom."
    how_long = alt.Chart(delays, title=alt.Title("How long they stay hidden", subtitle=subtitle))
    return themed(
        alt.hconcat(
            where.mark_bar(color=FAILED).encode(x=x, x2="to:Q", y=_RUNS).properties(width=320, height=200),
            how_long.mark_bar()
            .encode(
                x=alt.X(
                    "delay:N", title="Steps from onset to symptom", sort=None, axis=alt.Axis(labelAngle=0)
                ),
                y=_RUNS,
                color=alt.condition(alt.datum.delay == "never", alt.value(GREY), alt.value(FAILED)),
            )
            .properties(width=360, height=200),
            spacing=36,
        )
    )


def failure_transitions(source: Source, **options: object) -> AnyChart:
    """Last good action against first failing action.

    Parameters
    ----------
    source : Corpus or DataFrame
        The runs, or the result of ``wb.process.failure_transitions``.
    **options
        With a corpus, those of ``wb.process.failure_transitions``.

    Returns
    -------
    Altair chart
    """
    needs = ["last_good", "first_failing", "runs", "labelled"]
    frame = frame_from(source, process.failure_transitions, needs, options)
    if frame.empty:
        return notice(_NO_FAILURES)
    good, failing = (
        frame.groupby(column)["runs"].sum().sort_values(ascending=False).index[:_ACTIONS].tolist()
        for column in ("last_good", "first_failing")
    )
    data = frame[frame["last_good"].isin(good) & frame["first_failing"].isin(failing)]
    total = int(frame["runs"].sum())
    subtitle = _basis(frame["labelled"].sum(), total) + first_of(int(data["runs"].sum()), total, "runs")
    base = alt.Chart(data).encode(
        x=alt.X("first_failing:N", title="First failing action", sort=failing, axis=alt.Axis(labelAngle=-35)),
        y=alt.Y("last_good:N", title="Last good action", sort=good),
    )
    shade = alt.Opacity("runs:Q", scale=alt.Scale(domainMin=0, range=[0.08, 0.85]), legend=None)
    return themed(
        alt.layer(
            base.mark_rect(color=FAILED, cornerRadius=3).encode(opacity=shade, tooltip=list(data)),
            base.mark_text(color=INK, fontSize=12).encode(text="runs:Q"),
            title=alt.Title("Where runs go wrong", subtitle=subtitle),
            width=alt.Step(48),
            height=alt.Step(28),
        )
    )


def _basis(labelled: int, runs: int) -> str:
    if labelled in (0, runs):
        basis = "labelled critical step" if labelled else "top suspect, not labels"
        return f"{counted(runs, 'run')}, by {basis}."
    return f"{counted(labelled, 'run')} by labelled critical step, {runs - labelled:,} by top suspect."
