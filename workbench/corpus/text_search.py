"""Finding the steps that contain a text: in a store's search index if it has one, else by reading them."""

from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.corpus.schema import STEPS, TEXT
from workbench.corpus.step_source import StepSource
from workbench.corpus.store.opening import StoredSteps
from workbench.corpus.store.search_index import HITS, SEARCHED, indexed_hits
from workbench.corpus.threads import map_on_threads
from workbench.errors import WorkbenchError

_STEPS_AT_ONCE = 50_000
# The index takes about this share of the time that reading the same steps does.
_INDEXED_SHARE = 0.2


def matching_steps(runs: pd.DataFrame, source: StepSource, text: str, *, regex: bool, case: bool) -> pa.Table:
    """The steps of ``runs`` that contain ``text``, with every column."""
    if not isinstance(text, str):
        raise WorkbenchError(f"Cannot search for {text!r:.60}. Give text, in quotes.")
    if not regex and (hits := _from_index(runs, source, text)) is not None:
        runs = runs[runs["run_id"].isin(hits["run_id"].unique().to_pylist())]
    return _scanned(runs, source, text, STEPS, regex=regex, case=case)


def hits_of(runs: pd.DataFrame, source: StepSource, text: str) -> pa.Table:
    """``run_id``, ``step`` and ``kind`` of those that contain it in any case, which is far quicker."""
    hits = _from_index(runs, source, text)
    return _scanned(runs, source, text, HITS) if hits is None else hits


def _from_index(runs: pd.DataFrame, source: StepSource, text: str) -> pa.Table | None:
    """None where the steps must be read, or where that is quicker: the index covers the whole store."""
    if not isinstance(source, StoredSteps) or len(runs) < _INDEXED_SHARE * len(source.index):
        return None
    if (hits := indexed_hits(source.place, source.manifest, text)) is None:
        return None
    owners = pc.index_in(hits["run_id"], pa.array(runs["run_id"], TEXT)).fill_null(-1).to_numpy()
    return hits.take(np.argsort(owners, kind="stable")[(owners < 0).sum() :])


def _scanned(
    runs: pd.DataFrame,
    source: StepSource,
    text: str,
    schema: pa.Schema,
    *,
    regex: bool = False,
    case: bool = False,
) -> pa.Table:
    """Arrow's RE2 cannot be made to hang by a pattern."""
    match = pc.match_substring_regex if regex else pc.match_substring
    needed = pa.schema(field for field in STEPS if field.name in (*schema.names, *SEARCHED))

    def scan(run_ids: NDArray[np.object_]) -> pa.Table:
        steps = source.read(run_ids.tolist(), needed)
        try:
            hits = [match(steps[column], text, ignore_case=not case) for column in SEARCHED]
        except pa.ArrowInvalid as error:
            raise WorkbenchError(f"Cannot search for {text!r}. {error}") from error
        return steps.select(schema.names).filter(reduce(pc.or_kleene, hits))

    batch_of_run = np.cumsum(runs["n_steps"].to_numpy(np.int64)) // _STEPS_AT_ONCE
    batches = np.split(runs["run_id"].to_numpy(object), np.flatnonzero(np.diff(batch_of_run)) + 1)
    return pa.concat_tables(map_on_threads(scan, batches))
