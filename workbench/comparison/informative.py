"""Which tasks tell versions apart, by item response theory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy

from workbench.arguments import require_whole
from workbench.comparison.differences import Numbers
from workbench.comparison.periods import version_column
from workbench.comparison.sides import By, side_names
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError

_BANDS = 5
# Standard deviations of the priors, without which a task that nobody passes has no finite difficulty.
_ABILITY, _EASINESS, _LOG_SLOPE = 1.0, 2.0, 0.5
_COLUMNS = pa.schema(
    {"task_id": TEXT, "chosen": pa.bool_(), "status": TEXT, "runs": pa.int64()}
    | dict.fromkeys(["pass_rate", "difficulty", "discrimination", "information"], pa.float64())
    | {"task": TEXT}
)


def informative_tasks(corpus: Corpus, *, n: int | None = None, by: By | None = None) -> pd.DataFrame:
    """Pick the tasks that best tell versions apart, and list those that are flaky or never pass.

    A two-parameter item response model is fitted to the verdicts. As in PTA-IRT, the tasks with the most
    Fisher information are taken evenly from five bands of pass rate, so that the subset is about as hard as
    the whole. Unlike PTA-IRT, it reads no summaries of the runs. See docs/accuracy.md before you rely on it.

    Parameters
    ----------
    corpus : Corpus
        Graded runs of past versions on the same tasks. With one version, only ``status`` says much.
    n : int, optional
        How many tasks to choose. By default a quarter.
    by : str or list of str, optional
        The run column that names the versions. By default version, group or model.

    Returns
    -------
    DataFrame
        A row per task, the ``chosen`` first: ``task_id``, ``status``, ``runs``, ``pass_rate``,
        ``difficulty``, ``discrimination``, ``information`` and ``task``. ``status`` is "never passed",
        "always passed", "flaky" (one version both passed and failed it) or "varies" (between versions,
        which with one trial each may be flakiness too).

    Examples
    --------
    >>> tasks = wb.informative_tasks(corpus, n=30)
    >>> tasks.query("chosen")["task_id"]
    >>> tasks.query("status == 'flaky'")
    """
    runs = require_corpus(corpus).runs
    runs = runs[runs["success"].notna() & runs["task_id"].notna()]
    if runs.empty:
        raise WorkbenchError(
            "No run has both a verdict and a task_id. Add verdicts with outcomes= in wb.load."
        )
    by = version_column(runs) if by is None else by
    versions = pd.factorize(runs["model"] if by is None else side_names(runs, by), use_na_sentinel=False)[0]
    tasks, ids = pd.factorize(runs["task_id"], sort=True)
    n = max(1, len(ids) // 4) if n is None else require_whole("n", n, 1)
    if n > len(ids):
        raise WorkbenchError(f"n is {n:,}, but only {len(ids):,} tasks have a graded run.")
    passed = pd.Series(runs["success"].to_numpy(float))
    rate = passed.groupby(tasks).mean().to_numpy()
    is_flaky = (passed.groupby([tasks, versions]).nunique() > 1).groupby(level=0).any().to_numpy()
    status = np.select([rate == 0, rate == 1, is_flaky], ["never passed", "always passed", "flaky"], "varies")
    ability, easiness, slope = _fit(passed.to_numpy(), versions, tasks)
    chance = scipy.special.expit(slope[:, None] * ability + easiness[:, None])
    information = slope**2 * (chance * (1 - chance)).mean(axis=1)
    texts = runs["task"].iloc[np.unique(tasks, return_index=True)[1]]
    columns = (
        _chosen(rate, information, n),
        status,
        np.bincount(tasks),
        rate,
        -easiness / slope,
        slope,
        information,
    )
    table = frame_of(zip(ids, *(each.tolist() for each in columns), texts.tolist(), strict=True), _COLUMNS)
    return table.sort_values(["chosen", "information"], ascending=False, kind="stable", ignore_index=True)


def _fit(passed: Numbers, versions: np.ndarray, tasks: np.ndarray) -> tuple[Numbers, Numbers, Numbers]:
    """The most probable ability of each version, and easiness and slope of each task."""
    sizes = [versions.max() + 1, tasks.max() + 1, tasks.max() + 1]
    precision = np.repeat([_ABILITY, _EASINESS, _LOG_SLOPE], sizes) ** -2

    def unpack(values: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        ability, easiness, log_slope = np.split(values, np.cumsum(sizes)[:2])
        return ability, easiness, np.exp(log_slope)

    def loss(values: Numbers) -> tuple[float, Numbers]:
        ability, easiness, slope = unpack(values)
        pull = slope[tasks] * ability[versions]
        logit = pull + easiness[tasks]
        miss = scipy.special.expit(logit) - passed
        gradient = np.concatenate(
            [
                np.bincount(versions, miss * slope[tasks]),
                np.bincount(tasks, miss),
                np.bincount(tasks, miss * pull),
            ]
        )
        misfit = (np.logaddexp(0, logit) - passed * logit).sum()
        return misfit + precision @ values**2 / 2, gradient + precision * values

    return unpack(scipy.optimize.minimize(loss, np.zeros(sum(sizes)), jac=True, method="L-BFGS-B").x)


def _chosen(rate: Numbers, information: Numbers, n: int) -> np.ndarray:
    standing = np.empty(len(rate))
    for band in np.array_split(np.argsort(rate, kind="stable"), min(_BANDS, n)):
        # Rounded, so that tasks with the same verdicts tie whatever the optimiser's last digits.
        best_first = band[np.argsort(-information[band].round(6), kind="stable")]
        standing[best_first] = (np.arange(len(band)) + 0.5) / len(band)
    return np.isin(np.arange(len(rate)), np.lexsort((-information.round(6), standing))[:n])
