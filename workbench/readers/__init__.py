"""Reading logs: discovery finds the files, a reader per format reads each, assembly joins the runs."""

from workbench.readers.loading import load
from workbench.readers.own_runs import register_reader

__all__ = ["load", "register_reader"]
