"""Taxonomies, and the store that keeps a team's labels."""

from workbench.labels.store import LabelStore, RunLabels, labels_of_run
from workbench.labels.taxonomy import Category, Taxonomy, load_taxonomy

__all__ = ["Category", "LabelStore", "RunLabels", "Taxonomy", "labels_of_run", "load_taxonomy"]
