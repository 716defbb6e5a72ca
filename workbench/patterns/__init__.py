"""Recurring failures: signatures, clustering, the rules distilled from it, and the map."""

from workbench.patterns.finder import find_patterns
from workbench.patterns.patterns import Patterns, start_umap
from workbench.patterns.projection import warm_umap

__all__ = ["Patterns", "find_patterns", "start_umap", "warm_umap"]
