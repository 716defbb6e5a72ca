"""An explanation as a tree of source, cause and detail, with the runs under each node."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from workbench.detectors.observation import TYPES
from workbench.diagnosis import review
from workbench.diagnosis.cause_text import SOURCES
from workbench.diagnosis.causes import MODEL_PREFIX, UNEXPLAINED
from workbench.diagnosis.explanation import Explanation, behaviors_of, candidates_of, controls_of
from workbench.patterns import Patterns
from workbench.views.advice import NOTABLE

NO_PATTERN = "No clear pattern"
Choice = str | tuple[str, str | None]
"""How Python names a node: a source, a cause, or a cause and one of its details."""
_MOST_DETAILS = 15
_WHO_ACTS = {
    "agent": "Mistakes of the model or its prompt.",
    "harness": "Faults of the tools, limits and plumbing around the model.",
    "benchmark": "Faults of the task, its answer key or its grader.",
    "user": "Mistakes of the user, simulated or real.",
}
TAUGHT = "taught"
_ABOUT_TAUGHT = "Runs with a step that it flags, whatever their cause. No audit corrects these counts."
_KINDS = {
    "struggle": "The agent failed at one thing again and again, or its environment stood in the way.",
    "correction": "The user stopped or corrected the agent. The time is that of the work they answered.",
    "risk": "What the agent did unasked that could do harm or mislead.",
}


@dataclass
class Node:
    """Some runs that have a fault in common."""

    key: str
    name: str
    source: str
    runs: pd.DataFrame
    """``run_id`` and ``step``, with ``basis`` and ``uses_reference`` of a cause, or else any ``evidence``."""
    choice: Choice | None = None
    passing: pd.DataFrame | None = None
    """The passing runs that show the same."""
    sampled: int | None = None
    """How many passing runs were searched for it, if not all."""
    about: str = ""
    advice: str = ""
    pattern: str | None = None
    is_taught: bool = False
    totals: dict[str, Any] | None = None
    """In a review: how many moments, and what they took. ``runs`` then has the costliest of each run."""
    children: list["Node"] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple["Node", int]]:
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)


def in_scope(frame: pd.DataFrame, scope: frozenset[str] | None) -> pd.DataFrame:
    """The rows about some runs; with None, all."""
    return frame if scope is None else frame[frame["run_id"].isin(list(scope))]


def tree_of(
    why: Explanation,
    patterns: Callable[[], Patterns],
    findings: pd.DataFrame,
    scope: frozenset[str] | None = None,
) -> list[Node]:
    """The roots: a node per source, the largest first, and the review of ungraded runs.

    With no failed run, also what looks wrong.
    """
    names = [each.name for each in behaviors_of(why)]
    # Each node copies its rows, so what it does not need is left out first.
    runs = in_scope(why.corpus.runs[["run_id", "success"]], scope)
    failed = in_scope(why.runs.drop(columns="evidence"), scope)
    findings = in_scope(findings if failed.empty else findings[findings["family"].isin(["behavior"])], scope)
    if failed.empty:
        taught = _taught_root(names, findings, runs)
        others = _patterns_root(patterns(), scope), _findings_root(findings)
        reviewed = list(_review_roots(why, scope))
        return [*reviewed, *(root for root in (taught, *others) if root.children)]
    candidates = candidates_of(why)[["run_id", "step", "source", "cause", "detail"]]
    passing = candidates[candidates["run_id"].isin(runs["run_id"][runs["success"].isin([True])])]
    roots: dict[str, Node] = {}
    merged: list[str] = []
    for cause in why.causes.itertuples():
        own, control = (
            frame[(frame["source"] == cause.source) & (frame["cause"] == cause.cause)]
            for frame in (failed, passing)
        )
        if own.empty:
            continue
        source, key = cause.source, f"{cause.source}/{cause.cause}"
        node = Node(key, cause.name, source, own, cause.cause, control, advice=cause.advice)
        node.is_taught = cause.cause in names
        if node.is_taught and _is_sole_row(node, findings, failed):
            node.key = f"{TAUGHT}/{cause.cause}"
            merged.append(cause.cause)
        elif node.is_taught:
            node.name += ", with no other cause"
        if cause.cause.startswith(MODEL_PREFIX):
            node.sampled = int(runs["run_id"].isin(controls_of(why)).sum()) if cause.controls else 0
            node.passing = control if node.sampled else None
        node.children = list(_details(node, cause.cause, control))
        if cause.cause == UNEXPLAINED.name:
            roots[source] = _with_patterns(node, patterns())
            continue
        all_of_source = failed[failed["source"] == source]
        root = Node(source, SOURCES[source], source, all_of_source, source, about=_WHO_ACTS[source])
        roots.setdefault(source, root).children.append(node)
    for root in roots.values():
        root.children.sort(key=lambda node: -len(node.runs))
        for node, _ in root.walk():
            node.runs = node.runs.filter(["run_id", "step", "basis", "uses_reference"])
            node.passing = None if node.passing is None else node.passing[["run_id", "step"]]
    sources = sorted(roots.values(), key=lambda root: (root.source == "unknown", -len(root.runs)))
    rest = [name for name in names if name not in merged]
    taught = _taught_root(rest, findings[~findings["check"].isin(merged)], runs)
    reviewed = list(_review_roots(why, scope)) if runs["success"].isna().any() else []
    return [*sources, *([taught] if taught.children else []), *reviewed]


def _taught_root(names: list[str], findings: pd.DataFrame, runs: pd.DataFrame) -> Node:
    """Each behaviour in every run that shows it, whatever that run's cause. It may be no fault at all."""
    shown = findings[findings["family"].isin(["behavior"])].drop_duplicates(["check", "run_id"])
    shown = shown[["run_id", "step", "check", "title"]].assign(evidence=shown["quote"])
    has_failures = runs["success"].isin([False]).any()

    def node(key: str, name: str, own: pd.DataFrame) -> Node:
        failed, passed = (
            own[own["run_id"].isin(runs["run_id"][runs["success"].isin([v])])] for v in (False, True)
        )
        counted = (failed if has_failures else own).drop_duplicates("run_id")
        return Node(key, name, TAUGHT, counted, passing=passed if has_failures else None, about=_ABOUT_TAUGHT)

    root = node(TAUGHT, "Behaviours", shown)
    for name in dict.fromkeys([*names, *shown["check"]]) if len(runs) else ():
        own = shown[shown["check"] == name]
        root.children.append(child := node(f"{TAUGHT}/{name}", next(iter(own["title"]), name), own))
        child.is_taught = True
    root.children.sort(key=lambda node: -len(node.runs))
    return root


def _is_sole_row(cause: Node, findings: pd.DataFrame, failed: pd.DataFrame) -> bool:
    """Whether a behaviour is the cause of just the failed runs that show it, and so needs no second row."""
    shown = findings.loc[findings["check"] == cause.choice, "run_id"]
    return set(shown[shown.isin(failed["run_id"])]) == set(cause.runs["run_id"])


def _details(parent: Node, cause: str, passing: pd.DataFrame) -> Iterator[Node]:
    """The commonest details, then the rest as one."""
    common = parent.runs["detail"].value_counts().index[:_MOST_DETAILS].tolist()
    # Grouped once, since filtering the frames for each detail is slow.
    own_rows, control_rows = (
        frame.groupby(frame["detail"].where(frame["detail"].isin(common)).fillna("")).indices
        for frame in (parent.runs, passing)
    )
    for detail in [*common, None] if common else []:
        if (detail or "") in own_rows:
            own = parent.runs.take(own_rows[detail or ""])
            control = None if parent.passing is None else passing.take(control_rows.get(detail or "", []))
            key, choice = f"{parent.key}/{detail or ''}", (cause, detail)
            yield Node(key, detail or "Other", parent.source, own, choice, control, advice=parent.advice)


def _with_patterns(unexplained: Node, patterns: Patterns) -> Node:
    """The details of the unexplained runs are mined patterns, which have a rule but no evidence."""
    by_name = {row.name: row for row in patterns.table.itertuples()}
    for node, _ in unexplained.walk():
        node.runs = node.runs[["run_id", "step"]]
    unexplained.passing, unexplained.about = None, "No known cause shows in these logs."
    for node in unexplained.children:
        if row := by_name.get(node.name):
            node.pattern, node.about = row.pattern, f"A mined pattern: {row.rule}."
        else:
            node.name, node.passing = NO_PATTERN, None
    return unexplained


def _review_roots(why: Explanation, scope: frozenset[str] | None) -> Iterator[Node]:
    """A node per kind of moment, then cause, then detail, each level with the costliest first."""
    moments = review.costliest_first(in_scope(why.moments, scope))

    def node(key: str, name: str, own: pd.DataFrame, choice: Choice, **texts: Any) -> Node:
        runs = own.drop_duplicates("run_id")[["run_id", "step", "evidence"]]
        return Node(key, name, own["kind"].iloc[0], runs, choice, totals=review.totals(own), **texts)

    ranked = why.review if scope is None else review.ranked(moments)
    # Taught behaviours have a root of their own.
    for kind, causes in ranked[ranked["kind"] != review.TAUGHT_KIND].groupby("kind", sort=False):
        of_kind = moments[moments["kind"] == kind]
        root = node(kind, review.KINDS[kind], of_kind, kind, about=_KINDS[kind])
        for cause in causes.itertuples():
            own, key = of_kind[of_kind["cause"] == cause.cause], f"{kind}/{cause.cause}"
            root.children.append(parent := node(key, cause.name, own, cause.cause, advice=cause.advice))
            for detail in review.ranked_details(own)[:_MOST_DETAILS]:
                alike, choice = own[own["detail"].isin([detail])], (cause.cause, detail)
                parent.children.append(node(f"{key}/{detail}", detail, alike, choice, advice=cause.advice))
        yield root


def _patterns_root(patterns: Patterns, scope: frozenset[str] | None) -> Node:
    members = in_scope(patterns.members, scope).dropna(subset="pattern")
    root = Node("patterns", "Patterns", "unknown", members, about="What recurs in the runs with no verdict.")
    for row in patterns.table.itertuples():
        if len(own := members[members["pattern"] == row.pattern]):
            about = f"A mined pattern: {row.rule}."
            node = Node(f"patterns/{row.name}", row.name, "unknown", own, about=about, pattern=row.pattern)
            root.children.append(node)
    return root


def _findings_root(findings: pd.DataFrame) -> Node:
    notable = findings[(findings["severity"] >= NOTABLE) & ~findings["family"].isin(["behavior"])]
    notable = notable.sort_values("severity", ascending=False, kind="stable")
    notable = notable[["run_id", "step", "check", "title"]].assign(evidence=notable["message"])
    about = "What the checks found, minor findings aside. A run can have several."
    root = Node("findings", "Findings", "findings", notable.drop_duplicates("run_id"), about=about)
    for check, own in notable.drop_duplicates(["check", "run_id"]).groupby("check"):
        advice = known.advice if (known := TYPES.get(("finding", check))) else ""
        root.children.append(Node(f"findings/{check}", own["title"].iloc[0], "findings", own, advice=advice))
    root.children.sort(key=lambda node: -len(node.runs))
    return root
