"""Ranking the steps of a failed run by how likely each is to be the critical one."""

from workbench.diagnosis.localizer.model import Localizer, localize

__all__ = ["Localizer", "localize"]
