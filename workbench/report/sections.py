"""What the written parts of a report say, for page.html.jinja."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from urllib.parse import quote, urlencode

import pandas as pd
from markupsafe import escape

from workbench.comparison import Comparison, display, pass_k
from workbench.corpus.summary import acts_by_tool_calls, problem_lines, verdict_counts
from workbench.intervals import share_interval, task_codes
from workbench.phrasing import counted, listed
from workbench.report.packing import KeptRun
from workbench.report.results import Results, without_folders
from workbench.study.agreement import agreement, overview_of
from workbench.views import charts
from workbench.views.captions import duration
from workbench.views.category_counts import NO_CATEGORY
from workbench.views.charts.theme import AnyChart, svg_of
from workbench.views.rows import Row

_TOP_CAUSES, _TOP_DETAILS = 3, 3
_LISTED = 8
_ORIGINS = {"human": "by people", "model": "model-labelled", "simulated": "simulated"}


def example_ids(results: Results) -> list[str]:
    """The runs that the page points to: each row's first example, then each one's second, and so on."""
    rows = sorted(results.causes.answers["causes"]["rows"], key=lambda row: (row["depth"], -row["runs"]))
    turns = zip_longest(*(row["examples"] for row in rows))
    of_causes = [example["run_id"] for turn in turns for example in turn if example]
    return list(dict.fromkeys([*of_causes, *results.checks["run_id"].tolist()]))


def sections_of(results: Results, seed: int) -> Row:
    """All that does not depend on which runs are kept."""
    runs, causes = results.corpus.runs, results.causes.answers["causes"]
    explained = [row for row in causes["rows"] if row["depth"] == 1 and row["gain"] is not None]
    top = sorted(explained, key=lambda row: -row["runs"])[:_TOP_CAUSES] or _to_review(causes["rows"])
    return {
        "name": without_folders(results.corpus.name),
        "verdicts": verdict_counts(runs),
        "total": len(runs),
        "about_runs": list(_about_runs(runs)),
        "figures": list(_figures(results, seed)),
        "warnings": causes["warnings"],
        "explained": sum(row["runs"] for row in explained),
        "top_causes": [row | {"details": _details(row, causes["rows"])} for row in top],
        "has_history": bool(results.causes.answers["history"]),
        "checks": results.checks.to_dict("records"),
        "comparison": results.comparison and _comparison(results.comparison),
        "labels": _labels(results, seed) if len(results.corpus.labels) else None,
        "inputs": _inputs(results),
    }


class Links:
    """Addresses of steps, for the runs that a report keeps."""

    def __init__(self, kept: Mapping[str, KeptRun]) -> None:
        self._kept = kept

    def to(self, run_id: str, step: int | None = None) -> Row | None:
        """The run's row of the list, with the address of ``step``, or else of the step that it opens at."""
        if run_id not in self._kept:
            return None
        row = self._kept[run_id].contents["row"]
        step = row["opens_at"] if step is None else int(step)
        # As markup, or the page would take an encoded placeholder for another address to redact.
        href = escape("#" + urlencode({"run": run_id} | ({} if step is None else {"step": step})))
        return {**row, "href": href, "step": step}


def _about_runs(runs: pd.DataFrame) -> Iterator[str]:
    tasks, times = runs["task_id"].nunique(), runs["started_at"].dropna()
    yield counted(len(runs), "run") + (f" of {counted(tasks, 'task')}" if tasks else "")
    for column in ("group", "model"):
        if names := runs[column].value_counts().index.tolist():
            yield listed(names)
    if len(times):
        days = dict.fromkeys(f"{time.day} {time:%B %Y}" for time in (times.min(), times.max()))
        yield " to ".join(days)


def _figures(results: Results, seed: int) -> Iterator[tuple[str, str, str]]:
    """A value, its name and a remark, for each headline figure that the logs allow."""
    runs = results.corpus.runs
    graded = runs[runs["success"].notna()]
    if len(graded):
        rate = share_interval(graded["success"].to_numpy(bool), task_codes(graded), seed=seed)
        yield f"{rate.value:.0%}", "pass rate", f"95% interval {100 * rate.low:.0f}–{rate.high:.0%}"
    if len(graded) and graded["model"].nunique() <= 1 and graded["group"].nunique() <= 1:
        rates = pass_k(results.corpus, seed=seed)
        every_task = rates[rates["tasks"] == rates["tasks"].max()].iloc[-1]
        if (k := int(every_task["k"])) > 1:
            once = f"{every_task['pass_at_k']:.0%} pass at least once"
            yield f"{every_task['pass_hat_k']:.0%}", f"of tasks pass {k} times in {k}", once
    if len(runs):
        yield (
            f"{runs['n_steps'].median():,.0f}",
            "steps in the median run",
            f"{runs['n_steps'].sum():,} in all",
        )
    if (calls := runs["n_tool_calls"].sum()) and acts_by_tool_calls(runs):
        errors = runs["n_errors"].sum()
        yield f"{errors:,}", "error" if errors == 1 else "errors", f"in {counted(calls, 'tool call')}"
    if (costs := runs["cost_usd"].dropna()).sum():
        remark = f"${costs.sum():,.2f} for {counted(len(costs), 'run')}"
        yield f"${costs.mean():,.{2 if costs.mean() >= 0.1 else 3}f}", "per run", remark
    elif (seconds := runs["duration_s"].dropna()).sum():
        yield duration(seconds.median()), "for the median run", f"{duration(seconds.sum())} in all"


def _comparison(result: Comparison) -> Row:
    sides = []
    for side, verdict in zip(result.summary["side"], display.verdicts(result), strict=True):
        causes = result.causes[result.causes["side"] == side]
        answer, colon, figures = verdict.partition(": it passes")
        usage = result.usage[result.usage["side"] == side].itertuples()
        sides.append(
            {
                "name": side,
                "answer": answer,
                "figures": colon + figures,
                "worse": causes.query("change == 'up' and source != 'unknown'").to_dict("records"),
                "tasks": display.tasks_of(result, side),
                "usage": [display.usage_line(row) for row in usage if row.value or row.baseline_value],
            }
        )
    return {
        "baseline": result.baseline,
        "sides": sides,
        "rates": result.sides.to_dict("records"),
        "notes": result.notes,
        "chart": _picture(charts.comparison(result)),
    }


def _labels(results: Results, seed: int) -> Row:
    labels = results.corpus.labels
    agreed = agreement(results.corpus, labels, seed=seed)
    title, tables, notes = overview_of(agreed)
    categories = results.critical_categories().drop_duplicates()["category"]
    origins = labels["origin"].value_counts()
    return {
        "count": len(labels),
        "runs": labels["run_id"].nunique(),
        "origins": listed(
            f"{'all' if n == len(labels) else f'{n:,}'} {_ORIGINS.get(origin, origin)}"
            for origin, n in origins.items()
        ),
        "categories": categories[categories != NO_CATEGORY].value_counts().to_dict(),
        "names": {category.id: category.name for category in results.taxonomy.categories},
        "annotators": title if tables else None,
        "tables": tables,
        "notes": [note.replace(" See .disagreements.", "") for note in notes],
        "same_step": agreed.summary.query("metric == 'step_exact'").to_dict("records")[0],
        "disagreements": agreed.disagreements.head(_LISTED).to_dict("records"),
        "chart": _picture(charts.confusion(agreed)) if len(agreed.confusion) else None,
    }


def _inputs(results: Results) -> Row:
    runs = results.corpus.runs
    sources = runs["source"].dropna().unique().tolist()
    formats = runs["format"].value_counts()
    problems = [line for line in problem_lines(results.corpus.problems, most=_LISTED) if line[0] != "…"]
    return {
        "files": len(sources),
        "sources": listed(map(without_folders, sources)),
        "formats": listed((f"{name} ({counted(n, 'run')})" for name, n in formats.items()), _LISTED),
        "levels": results.corpus.problems["level"].value_counts().to_dict(),
        "problems": list(map(without_folders, problems)),
    }


def _picture(chart: AnyChart) -> str:
    """As an image, in which no script runs. It is not base64, so a search of the file finds its words."""
    return escape("data:image/svg+xml," + quote(svg_of(chart), safe=" =:/,.;()@'"))


def _details(cause: Row, rows: list[Row]) -> str:
    """What the advice applies to, such as the tools concerned."""
    own = [row for row in rows if row["key"].startswith(f"{cause['key']}/")]
    return listed([f"{row['name']} ({row['runs']:,})" for row in own], _TOP_DETAILS) if own else ""


def _to_review(rows: list[Row]) -> list[Row]:
    """The costliest causes of a review, and its gravest risk."""
    causes = [row for row in rows if row["totals"] and row["depth"] == 1]
    risks = [row for row in causes if row["source"] == "risk"]
    costly = [row for row in causes if row not in risks]
    costly.sort(key=lambda row: [-(row["totals"][name] or 0) for name in ("duration_s", "moments")])
    return costly[:_TOP_CAUSES] + risks[:1]
