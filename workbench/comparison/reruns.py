"""What a plain rerun would show on tasks that were chosen because they failed, and whether a fix did more."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from workbench.intervals import LEVEL
from workbench.phrasing import counted, plain_lines

Counts = NDArray[np.int64]
_DRAWS = 4000
_GRID = 50
_STATUSES = {
    "gone": "gone from {:,}",
    "remains": "still in {:,}",
    "traded": "replaced by another failure in {:,}",
    "not rerun": "untested in {:,} (not rerun)",
}


class Rerun(NamedTuple):
    """The later runs that show the cause, how many would with nothing changed, and the chance of so few."""

    seen: int
    runs: int
    expected: float
    p_value: float
    is_whole_job: bool = False


class FixCheck:
    """Whether a fix worked. Get one from :meth:`RegressionSet.check`.

    Attributes
    ----------
    verdict : str
        The answer, with its figures.
    fixed : bool
        The cause is rarer than a plain rerun would leave it, and has left more tasks than it was traded in.
    p_value : float
        The chance that a plain rerun shows the cause this seldom. Under 0.025 counts, as in ``wb.compare``.
    tasks : DataFrame
        ``task_id`` and ``status``: gone, remains, traded (it now fails more by other causes) or not rerun.
        Then the counts before and now, and a failed run's cause (``now``), ``run_id`` and ``step``.
    """

    def __init__(self, name: str, tasks: pd.DataFrame, rerun: Rerun) -> None:
        counts = tasks["status"].value_counts().reindex(list(_STATUSES), fill_value=0)
        is_rarer = rerun.p_value < LEVEL / 2
        self.tasks, self.p_value = tasks, rerun.p_value
        self.fixed = bool(is_rarer and counts["gone"] > counts["traded"])
        if not is_rarer:
            answer = "No clear improvement: a plain rerun could have done as well."
        elif self.fixed:
            answer = "The fix helped with this cause: it is rarer than a plain rerun would leave it."
        else:
            answer = "The cause is rarer, but at least half of the tasks that it left fail in other ways."
        expected = f"{rerun.expected:.{0 if rerun.expected >= 10 else 1}f}"
        is_lower_bound = not rerun.is_whole_job and (tasks["baseline_runs"] == 1).all()
        about = "at least" if is_lower_bound else "about"
        where = "of the whole job" if rerun.is_whole_job else "of these tasks"
        statuses = ", ".join(_STATUSES[status].format(n) for status, n in counts.items() if n)
        lines = [
            f"{name}. {answer}",
            f"Of its {counted(len(tasks), 'task')}, the cause is {statuses}.",
            f"It is in {rerun.seen:,} of {counted(rerun.runs, 'run')} {where}, where a plain "
            f"rerun would give {about} {expected} (p = {rerun.p_value:.2g}).",
        ]
        if self.fixed:
            lines.append("Other causes may have grown, so compare the versions for the pass rate.")
        elif is_lower_bound and not is_rarer:
            lines.append("The set comes from single trials, so rerun the whole job for a sharper test.")
        self.verdict, self._lines = " ".join(lines), lines

    def __repr__(self) -> str:
        return plain_lines(self._lines)


def plain_rerun(hits: Counts, runs: Counts, reruns: Counts, seen: int) -> Rerun:
    """From ``hits`` in ``runs`` of every earlier task, chosen or not, and how often each was run again.

    Each task has a chance of its own of showing the cause, drawn from a beta distribution whose mean and
    spread are fitted to all the tasks. That discounts the bad luck which got a task chosen. Single trials
    cannot show the spread, so it is then taken to be nil, which expects the fewest and is hardest to beat.
    """
    centres = (np.arange(_GRID) + 0.5) / _GRID
    likeness = centres if np.count_nonzero(runs > 1) >= len(runs) / 2 else np.array([1e-4])
    # Jeffreys' prior for the mean, which spaces the grid closely among rare causes.
    mean, weight = (each.ravel() for each in np.meshgrid(np.sin(centres * np.pi / 2) ** 2, 1 / likeness - 1))
    a, b = mean * weight, (1 - mean) * weight
    (k, n), tasks = np.unique([hits, runs], axis=1, return_counts=True)
    fit = (
        scipy.special.betaln(a[:, None] + k, b[:, None] + n - k) - scipy.special.betaln(a, b)[:, None]
    ) @ tasks
    rng = np.random.default_rng(0)
    drawn = rng.choice(len(fit), _DRAWS, p=scipy.special.softmax(fit))
    totals = np.zeros(_DRAWS)
    for task in np.flatnonzero(reruns):
        totals += rng.binomial(
            reruns[task], rng.beta(a[drawn] + hits[task], b[drawn] + runs[task] - hits[task])
        )
    p_value = float(((totals <= seen).sum() + 1) / (_DRAWS + 1))
    return Rerun(seen, int(reruns.sum()), float(totals.mean()), p_value)
