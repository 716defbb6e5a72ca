"""What several charts share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import altair as alt
import pandas as pd

from workbench.corpus import Corpus
from workbench.errors import WorkbenchError
from workbench.views.captions import clipped
from workbench.views.charts.theme import LINE, MUTED, AnyChart
from workbench.views.palette import FAILED, PASSED

Source: TypeAlias = Corpus | pd.DataFrame
PERCENT = alt.Axis(format=".0%")


def frame_from(
    source: Source, compute: Callable[..., pd.DataFrame], needs: Iterable[str], options: dict[str, Any]
) -> pd.DataFrame:
    """The frame to draw: worked out from a corpus, or given, perhaps after the user filtered it."""
    name = compute.__name__
    if isinstance(source, Corpus):
        return compute(source, **options)
    if not isinstance(source, pd.DataFrame) or not set(needs) <= set(source.columns):
        raise WorkbenchError(f"Give this chart a corpus, or the frame that {name}() returns.")
    if options:
        raise WorkbenchError(
            f"{next(iter(options))}= has no effect on a finished frame. Pass it to {name}()."
        )
    return source


def distinct_labels(names: Mapping[str, str], longest: int = 90) -> dict[str, str]:
    """Names cut to fit beside a chart. No two are alike, since an axis or a legend would merge them."""
    labels: dict[str, str] = {}
    for key, name in names.items():
        label = clipped(name, longest)
        labels[key] = f"{label} ({len(labels) + 1})" if label in labels.values() else label
    return labels


def shortened(texts: pd.Series) -> pd.Series:
    return texts.map(distinct_labels({text: text for text in texts.unique()}))


def failed_against_passed(rows: pd.DataFrame, name: str, remarks: list[str]) -> AnyChart:
    """A line per row, from its ``share_failed`` to its ``share_passed``, with a remark on the right."""
    verdicts = ["failed", "passed"]
    y = alt.Y(f"{name}:N", title=None, sort=rows[name].tolist(), axis=alt.Axis(labelPadding=12))
    base = alt.Chart(rows.assign(remark=remarks)).encode(y=y)
    shares = pd.concat(
        [rows.assign(verdict=each, share=rows[f"share_{each}"]) for each in reversed(verdicts)]
    )
    link = base.mark_rule(color=LINE, strokeWidth=3).encode(
        x=alt.X("share_failed:Q", title="Share of runs that have it", axis=PERCENT), x2="share_passed:Q"
    )
    dots = (
        alt.Chart(shares)
        .mark_point(filled=True, size=70, opacity=1)
        .encode(
            y=y,
            x="share:Q",
            color=alt.Color(
                "verdict:N", title=None, scale=alt.Scale(domain=verdicts, range=[FAILED, PASSED])
            ),
            shape=alt.Shape(
                "verdict:N", title=None, scale=alt.Scale(domain=verdicts, range=["diamond", "circle"])
            ),
            tooltip=[name, "verdict", alt.Tooltip("share:Q", format=".0%")],
        )
    )
    figures = base.mark_text(align="left", x="width", dx=12, color=MUTED).encode(text="remark:N")
    return alt.layer(link, dots, figures, width=240, height=24 * len(rows))


def first_of(shown: int, total: int, noun: str) -> str:
    """Says so when a chart leaves rows out."""
    return f" Showing {shown} of {total:,} {noun}." if shown < total else ""
