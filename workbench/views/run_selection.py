"""The explorer's filters, turned into runs and the steps at which they matched."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.views.rows import Row
from workbench.views.run_queue import RunQueue

OF_THE_TREE = ("cause", "pattern")
"""The kinds of filter that choose a row of the Causes tab. All others narrow what that tab counts."""
_MARKED = ["run_id", "step", "quote"]


class RunSelection:
    """Applies ``Filter`` of widgets/types.js, and lists the result in a queue.

    Attributes
    ----------
    kinds : dict
        For each kind of filter, a function from its value to a frame of what matches: ``run_id``, and
        optionally ``step``, a ``quote`` to mark there, and a ``rank`` to list the runs by. A run opens at
        its first row. ``attrs["note"]`` of the frame is shown under the header.
    scope : frozenset or None
        The runs that pass the filters which are not rows of the Causes tab; None with no such filter.
    """

    def __init__(self, queue: RunQueue, order: Sequence[str]) -> None:
        self.kinds: dict[str, Callable[[Any], pd.DataFrame]] = {}
        self.scope: frozenset[str] | None = None
        self._queue, self._order = queue, order
        self._steps: pd.DataFrame | None = None

    def apply(self, filters: Sequence[Row], opening_steps: Mapping[str, int]) -> None:
        """List the runs that pass every filter. Each opens where the last filter with steps matched."""
        self.scope = self._steps = complaint = None
        try:
            found = self._find(filters)
        except WorkbenchError as error:
            found, complaint = [pd.DataFrame(columns=["run_id"])], str(error)
        run_ids, steps, is_ranked = list(self._order), dict(opening_steps), False
        for matches in found:
            run_ids = list(filter(_run_ids(matches).__contains__, run_ids))
            if "rank" in matches:
                ranks, is_ranked = matches.groupby("run_id")["rank"].min().to_dict(), True
                run_ids.sort(key=ranks.__getitem__)
            first = _with_steps(matches).drop_duplicates("run_id")
            steps |= zip(first["run_id"].to_numpy(object), first["step"].to_numpy(int).tolist(), strict=True)
        # The step of a cause is shown as a cause, not as a match.
        searches = [each for each, f in zip(found, filters, strict=False) if f["kind"] not in OF_THE_TREE]
        if marked := [own for each in reversed(searches) if len(own := _with_steps(each))]:
            self._steps = marked[0][marked[0]["run_id"].isin(run_ids)]
        self._queue.show(run_ids, steps, self._steps)
        self._queue.heading = f"Runs · {'best match first' if is_ranked else 'by priority'}"
        self._queue.complaint = complaint
        self._queue.note = " ".join(filter(None, (each.attrs.get("note") for each in found)))

    def steps(self) -> pd.DataFrame | None:
        """``run_id``, ``step`` and ``quote`` in the listed runs, by the last search, brush or region."""
        return self._steps

    def _find(self, filters: Sequence[Row]) -> list[pd.DataFrame]:
        found = {
            place: self.kinds[each["kind"]](each["value"])
            for place, each in enumerate(filters)
            if each["kind"] not in OF_THE_TREE
        }
        if found:
            self.scope = frozenset.intersection(*map(_run_ids, found.values()))
        # The tree's rows come last, since they depend on the scope.
        return [found[p] if p in found else self.kinds[f["kind"]](f["value"]) for p, f in enumerate(filters)]


def _run_ids(matches: pd.DataFrame) -> frozenset[str]:
    """By way of NumPy, since ``tolist`` takes a second for the hits of one search in a large store."""
    return frozenset(matches["run_id"].drop_duplicates().to_numpy(object))


def _with_steps(matches: pd.DataFrame) -> pd.DataFrame:
    return matches.reindex(columns=_MARKED).dropna(subset="step").astype({"step": "int64[pyarrow]"})
