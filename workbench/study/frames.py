"""Moved to workbench.corpus.frames."""

from workbench.corpus.frames import rows_in

__all__ = ["rows_in"]
