"""What the explorer's header and its table of patterns show."""

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.summary import counted, problem_lines, verdict_counts
from workbench.intervals import share_interval, task_codes
from workbench.patterns import Patterns
from workbench.views import palette
from workbench.views.advice import Row
from workbench.views.map_layout import pattern_colours

NO_PATTERN = "No clear pattern"


def header_of(corpus: Corpus) -> Row:
    runs, problems = corpus.runs, corpus.problems
    verdicts, models = verdict_counts(runs), runs["model"].nunique()
    skipped = int((problems["level"] == "skipped").sum())
    facts = [
        counted(len(runs), "run"),
        verdicts["ungraded"] < len(runs) and f"{verdicts['failed']:,} failed",
        verdicts["ungraded"] and f"{verdicts['ungraded']:,} ungraded",
        models > 1 and counted(models, "model"),
        skipped and f"{counted(skipped, 'input')} skipped",
        len(problems) > skipped and counted(len(problems) - skipped, "warning"),
    ]
    return {"name": corpus.name, "facts": list(filter(None, facts)), "problems": problem_lines(problems)}


def pattern_rows(corpus: Corpus, found: Patterns) -> Row:
    """``PatternRow`` of widgets/patterns.js for each pattern, then one for the runs that fit none."""
    colours = pattern_colours(found.table)
    rows = [
        {
            **{name: row[name] for name in ("pattern", "name", "rule", "runs", "tasks")},
            "colour": colours[row["pattern"]],
            "tools": "" if pd.isna(row["tools"]) else row["tools"],
            "failed": _share(row, "share_failed"),
            "passed": _share(row, "share_passed"),
            "tags": ["as common in passes"] if row["common_in_passes"] else [],
        }
        for row in found.table.to_dict("records")
    ]
    base = "failed" if verdict_counts(corpus.runs)["failed"] else "ungraded"
    return {"rows": [*rows, *_unmatched(corpus, found, base)], "note": found.note, "base": base}


def _share(row: Row, name: str) -> list[float] | None:
    return None if pd.isna(row[name]) else [row[name], row[f"{name}_low"], row[f"{name}_high"]]


def _unmatched(corpus: Corpus, found: Patterns, base: str) -> list[Row]:
    runs = corpus.runs
    loose = runs["run_id"].isin(found.members["run_id"][found.members["pattern"].isna()])
    if not loose.any():
        return []
    counts = (runs["success"].isna() if base == "ungraded" else ~runs["success"].fillna(True)).to_numpy(bool)
    tasks = task_codes(runs)
    row = {
        "pattern": None,
        "name": NO_PATTERN,
        "rule": "These runs fit none of the rules above.",
        "colour": palette.GREY,
        "tools": "",
        "runs": int(loose.sum()),
        "tasks": len(set(tasks[loose.to_numpy(bool)])),
        "failed": list(share_interval(loose.to_numpy(bool)[counts], tasks[counts])),
        "passed": None,
        "tags": [],
    }
    return [row]
