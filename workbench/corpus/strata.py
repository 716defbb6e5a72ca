"""Passing runs as a fair control where a corpus mixes domains, such as airline with retail."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Fewer passes than this are no control, so such domains are pooled, and if still too few keep their weight.
_FEWEST_PASSES = 8


def control_weights(runs: pd.DataFrame) -> NDArray[np.float64]:
    """A weight for each run, which gives the passing runs the failed runs' mix of domains.

    Otherwise whatever only a hard domain does would look like a mark of failure. A run's domain is what its
    ``task_id`` has before a slash. The passing runs' weights average 1, and other runs weigh 1.
    """
    passed, failed = (runs["success"].isin([verdict]).to_numpy(bool) for verdict in (True, False))
    prefixes = runs["task_id"].astype("string").str.extract("^([^/]+)/", expand=False)
    domains = pd.factorize(prefixes)[0] + 1
    domains[np.bincount(domains, passed)[domains] < _FEWEST_PASSES] = 0
    passes, failures = np.bincount(domains, passed), np.bincount(domains, failed)
    weights = (failures / np.maximum(passes, 1))[domains]
    if 0 < passes[:1].sum() < _FEWEST_PASSES:
        weights[domains == 0] = failed.sum() / passed.sum()
    if 2 * weights[passed].sum() <= failed.sum():  # Most failures have no control of their own domain.
        return np.ones(len(runs))
    return np.where(passed, np.round(weights / weights[passed].mean(), 12), 1)
