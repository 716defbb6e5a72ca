"""Altair charts that show offline. Most take a corpus, or the frame of the same name."""

from workbench.views.charts.actions import action_profile, sequences, step_costs
from workbench.views.charts.agreement import confusion, coverage, saturation
from workbench.views.charts.failure_map import failure_map
from workbench.views.charts.flow import transitions, unlikely_runs
from workbench.views.charts.onset import failure_transitions, onsets
from workbench.views.charts.rates import comparison, pass_k
from workbench.views.charts.theme import interactive, themed
from workbench.views.charts.trends import history

__all__ = [
    "action_profile",
    "comparison",
    "confusion",
    "coverage",
    "failure_map",
    "failure_transitions",
    "history",
    "interactive",
    "onsets",
    "pass_k",
    "saturation",
    "sequences",
    "step_costs",
    "themed",
    "transitions",
    "unlikely_runs",
]
