import numpy as np
import pytest

from workbench import WorkbenchError
from workbench.intervals import mean_interval, share_interval


def test_repeating_a_task_does_not_narrow_the_interval():
    values, tasks = np.arange(20) % 2, np.arange(20)
    once, fifty_times = (
        mean_interval(values, tasks),
        mean_interval(np.repeat(values, 50), np.repeat(tasks, 50)),
    )
    assert fifty_times == pytest.approx(once)
    assert once == pytest.approx((0.5, 0.28, 0.72), abs=0.04)


def test_no_hits_still_leave_room_for_some():
    assert share_interval([False] * 10, range(10)) == pytest.approx((0, 0, 0.2775), abs=1e-4)


def test_a_bad_seed_is_refused():
    with pytest.raises(WorkbenchError, match="seed must be"):
        mean_interval([1], [0], seed=-1)


def test_nothing_to_measure_is_unknown():
    assert np.isnan(share_interval([], [])).all()
