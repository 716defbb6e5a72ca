"""The simulated sample and the public corpora, by name."""

from workbench.datasets.catalogue import available, load

__all__ = ["available", "load"]
