"""Pass rates, comparing versions, and views of the process."""

from workbench.comparison import process
from workbench.comparison.comparing import Comparison, compare
from workbench.comparison.pass_rates import pass_k

__all__ = ["Comparison", "compare", "pass_k", "process"]
