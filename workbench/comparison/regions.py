"""The regions of the atlas that failed runs, or the runs of one model, reach more often than the others."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from workbench.arguments import require_column
from workbench.comparison.differences import Difference, Numbers, PerTask, difference
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.schema import TEXT, as_frame
from workbench.corpus.strata import control_weights
from workbench.errors import WorkbenchError
from workbench.intervals import LEVEL, benjamini_hochberg, task_codes
from workbench.meaning.atlas import Atlas, Unit, atlas_of
from workbench.meaning.topics import Codes
from workbench.patterns.embedders import Embedder

_MOST_VALUES = 30
_COLUMNS = {
    "topic": pa.int64(),
    "value": TEXT,
    "runs": pa.int64(),
    **dict.fromkeys(("share_others", "share", "difference", "low", "high", "p_value"), pa.float64()),
    "tasks": pa.int64(),
    "paired": pa.bool_(),
}


def regions(
    corpus: Corpus,
    *,
    by: str = "success",
    unit: Unit = "step",
    embedder: str | Embedder | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test each region of :func:`embed` for whether failed runs, or one model's, are over-represented in it.

    Runs are compared within their task where the tasks allow it, because hard tasks have subjects of their
    own. A longer run reaches more regions, so a region must also hold a larger part of those runs' steps,
    and for failed runs a larger part than is usual for their model.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    by : str
        "success" sets failed runs against passing ones. For any other run column, the runs with each value
        are set against the rest.
    unit, embedder, seed
        As in :func:`embed`.

    Returns
    -------
    DataFrame
        A row per ``topic`` and ``value``, the clearest first. ``runs`` with that value reach the region.
        ``share`` and ``share_others`` of runs do so, as means over ``tasks``, and ``low`` and ``high`` are
        the 95% interval of their ``difference``. ``paired`` says that they were compared within tasks.
        ``p_value`` is corrected for all rows (Benjamini and Hochberg), and decides ``over_represented``.

    Examples
    --------
    >>> wb.regions(corpus).query("over_represented")
    >>> wb.regions(corpus, by="model")
    """
    runs = require_corpus(corpus).runs
    values = runs[require_column(by, runs.columns)].astype(object).map(str, na_action="ignore")
    if by == "success":
        values = values.map({"True": "passed", "False": "failed"})
    if not 2 <= values.nunique() <= _MOST_VALUES:
        wanted = "both failed and passing runs" if by == "success" else f"2 to {_MOST_VALUES} values of {by}"
        raise WorkbenchError(f"Comparing regions takes {wanted}, which these runs do not have.")
    atlas = atlas_of(corpus, unit, embedder=embedder, seed=seed)
    table = over_representation(atlas, runs, values.rename(by))
    return table.assign(topic=pd.array([atlas.names[n] for n in table["topic"]], pd.ArrowDtype(TEXT)))


def over_representation(atlas: Atlas, runs: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """The result of :func:`regions` with topics as numbers. ``values`` has a text or a null for each run."""
    rows = [dict(zip(_COLUMNS, row, strict=True)) for row in _tests(atlas, runs, values)]
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    table["p_value"] = benjamini_hochberg(table["p_value"].astype(float))
    table = as_frame(pa.Table.from_pandas(table, pa.schema(_COLUMNS), preserve_index=False))
    table["over_represented"] = (table["p_value"] < LEVEL).fillna(False)
    return table.sort_values(["over_represented", "low"], ascending=False, ignore_index=True)


def _tests(atlas: Atlas, runs: pd.DataFrame, values: pd.Series) -> Iterator[tuple[object, ...]]:
    counts, tasks = atlas.counts(len(runs)), task_codes(runs)
    sizes = counts.sum(axis=1)
    # A run with no steps reaches no region, which says nothing about the regions.
    known = values.notna().to_numpy() & (sizes > 0)
    # A weak model's manner of speaking is no mark of failure, so a part counts from its model's mean.
    makers = runs.groupby(["group", "model"], dropna=False).ngroup().to_numpy() * (values.name == "success")
    for value in ["failed"] if values.name == "success" else sorted(values.dropna().unique()):
        own = known & values.isin([value]).to_numpy(bool)
        sides = known & ~own, own
        if not all(side.any() for side in sides):
            continue
        weights = np.ones(len(runs))
        if not _compared(weights, tasks, sides, share=True).paired:
            # With no task as a control, the others at least get the same mix of domains.
            weights = control_weights(runs.assign(success=pd.Series(~own, runs.index, object).where(known)))
        for topic, (start, end) in enumerate(pairwise(counts.indptr)):
            # One column of the counts. Indexing the matrix would take longer than the test does.
            steps = np.bincount(counts.indices[start:end], counts.data[start:end], len(runs))
            reach, p_value = _compared(weights * np.sign(steps), tasks, sides, share=True), 1.0
            # Long runs win on reach and short runs on parts, so both must hold, and the weaker decides.
            if reach.difference > 0:
                parts = steps / np.maximum(sizes, 1)
                usual = np.bincount(makers, parts * known) / np.maximum(np.bincount(makers, known), 1)
                part = _compared(weights * (parts - usual[makers]), tasks, sides, share=False)
                p_value = np.maximum(reach.p_value, part.p_value) if part.difference > 0 else 1.0
            yield topic, value, np.count_nonzero(steps[own]), *reach._replace(p_value=p_value)


def _compared(
    numbers: Numbers, tasks: Codes, sides: Iterable[NDArray[np.bool_]], *, share: bool
) -> Difference:
    return difference(*(PerTask.of(numbers, tasks, side) for side in sides), share=share)
