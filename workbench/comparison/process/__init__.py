"""How runs unfold, as frames. ``wb.charts`` draws each under the same name."""

from workbench.comparison.process.costs import step_costs
from workbench.comparison.process.flow import transitions, unlikely_runs
from workbench.comparison.process.onset import failure_transitions, onsets
from workbench.comparison.process.profiles import action_profile, sequences

__all__ = [
    "action_profile",
    "failure_transitions",
    "onsets",
    "sequences",
    "step_costs",
    "transitions",
    "unlikely_runs",
]
