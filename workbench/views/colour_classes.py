"""The values of a run column as a few classes, each with a colour."""

from datetime import datetime

import numpy as np
import pandas as pd

from workbench.patterns.wording import shortened
from workbench.views import palette


def colour_classes(column: pd.Series) -> tuple[list[str], dict[str, str]]:
    """A class for each value, and the classes' colours: quartiles of numbers, else the commonest values."""
    if column.name == "success":
        words = column.astype(object).map({True: "passed", False: "failed"}).fillna("ungraded")
        colours = {"failed": palette.FAILED, "passed": palette.PASSED}
    elif column.dtype.kind in "iufM" and column.nunique() > len(palette.CATEGORIES):
        known = column.dropna()
        quartiles = known.groupby(np.ceil(4 * known.rank(pct=True)).astype(int))
        names = {n: f"{_brief(values.min())} to {_brief(values.max())}" for n, values in quartiles}
        words = (
            quartiles.ngroup().map(dict(enumerate(names.values()))).reindex(column.index).fillna("unknown")
        )
        colours = {name: palette.ORDERED[n - 1] for n, name in names.items()}
    else:
        words = column.astype(object).map(lambda value: shortened(str(value), 40), na_action="ignore")
        commonest = sorted(words.value_counts().index[: len(palette.CATEGORIES)])
        words = words.where(words.isin(commonest) | words.isna(), "other").fillna("unknown")
        colours = dict(zip(commonest, palette.CATEGORIES, strict=False))
    return words.tolist(), colours | dict.fromkeys(sorted(set(words) - colours.keys()), palette.GREY)


def _brief(value: float | datetime) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
