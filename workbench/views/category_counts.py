"""The categories that labels give to critical steps, counted by model."""

from collections import Counter

import pandas as pd

from workbench.labels.taxonomy import Taxonomy, category_name
from workbench.views.colour_classes import colour_classes
from workbench.views.rows import Row

NO_CATEGORY = "No category"


def critical_categories(labels: pd.DataFrame, taxonomy: Taxonomy) -> pd.DataFrame:
    """run_id and the category's name, for each critical label."""
    critical = labels[labels["kind"].isin(["critical"]) & labels["step"].notna()]
    named = critical[["category", "taxonomy"]].to_numpy(object, na_value=None)
    names = [category_name(category, source, taxonomy) or NO_CATEGORY for category, source in named]
    return critical[["run_id"]].assign(category=pd.array(names, "string"))


def category_counts(runs: pd.DataFrame, categories: pd.DataFrame) -> Row:
    """``Counts`` of widgets/category-counts.js, from the result of ``critical_categories``."""
    sides, colours = colour_classes(
        runs["group" if runs["group"].nunique() > 1 else "model"].fillna("all runs")
    )
    labels = categories.drop_duplicates().merge(runs[["run_id"]].assign(side=sides), on="run_id")
    counts = Counter(zip(labels["category"].tolist(), labels["side"].tolist(), strict=True))
    return {
        "sides": [{"name": name, "colour": colour} for name, colour in colours.items()],
        "categories": [
            {"name": name, "runs": [counts[name, each] for each in colours]}
            for name in labels["category"].value_counts().index
        ],
    }
