"""What has been looked at so far, and whether new categories are still turning up."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.study.queues import NO_PATTERN, pattern_names, to_label

_COUNT, _SHARE = pa.int64(), pa.float64()
_COVERAGE = pa.schema(
    {
        "by": TEXT,
        "value": TEXT,
        "runs": _COUNT,
        "seen": _COUNT,
        "share_of_runs": _SHARE,
        "share_of_seen": _SHARE,
    }
)
_SATURATION = pa.schema(
    {"runs": _COUNT, "run_id": TEXT, "categories": _COUNT, "new": TEXT, "since_new": _COUNT}
)


def coverage_of(corpus: Corpus, seen: Collection[str], by: Sequence[str]) -> pd.DataFrame:
    """Count each value among the runs that did not pass or were seen, and among those seen."""
    runs = corpus.runs[corpus.runs["run_id"].isin([*to_label(corpus), *seen])]
    run_ids = runs["run_id"].tolist()
    rows = []
    for column in by:
        if column in runs:
            values = [
                "unknown" if v is None else str(v) for v in runs[column].to_numpy(object, na_value=None)
            ]
        elif column == "pattern":
            values = [pattern_names(corpus).get(run_id, NO_PATTERN) for run_id in run_ids]
        else:
            raise WorkbenchError(f"Cannot count by {column!r}. Use 'pattern' or a column of corpus.runs.")
        looked_at = Counter(value for value, run_id in zip(values, run_ids, strict=True) if run_id in seen)
        for value, n in Counter(values).most_common():
            share = looked_at[value] / looked_at.total() if looked_at else None
            rows.append((column, value, n, looked_at[value], n / len(values), share))
    return frame_of(rows, _COVERAGE)


def saturation_of(run_ids: Sequence[str], categories: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """A row per run in the order read, from (run id, category) pairs."""
    of_run: dict[str, dict[str, None]] = {}
    for run_id, category in categories:
        of_run.setdefault(run_id, {})[category] = None
    known: set[str] = set()
    rows, since = [], 0
    for count, run_id in enumerate(run_ids, 1):
        new = [category for category in of_run.get(run_id, ()) if category not in known]
        known.update(new)
        since = 0 if new else since + 1
        rows.append((count, run_id, len(known), ", ".join(new) or None, since))
    return frame_of(rows, _SATURATION)
