"""Answers to what the Causes tab asks for, in the explorer and in a report."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.comparison import Comparison
from workbench.comparison.comparing import share_changes
from workbench.comparison.periods import natural_periods
from workbench.corpus import Run, run_record
from workbench.corpus.corpus import run_index
from workbench.corpus.summary import problem_lines, verdict_counts
from workbench.detectors.observation import TYPES, Tag
from workbench.detectors.registry import observations
from workbench.diagnosis.cause_text import SOURCES
from workbench.diagnosis.causes import UNEXPLAINED
from workbench.diagnosis.explanation import Explanation, candidates_of
from workbench.intervals import share_interval, task_codes
from workbench.patterns import Patterns
from workbench.phrasing import counted
from workbench.trace.trace import Trace
from workbench.views import captions
from workbench.views.advice import Advice
from workbench.views.cause_tree import TAUGHT, Node, in_scope, tree_of
from workbench.views.history_pages import HistoryPages
from workbench.views.requests import Pages, request
from workbench.views.rows import Row, RowsByRun

EXAMPLES = 3
_FEW_FAILURES = 5
_MOST_CONSIDERED = 300


class CausePages(Pages):
    """One explanation, as rows to draw and as the runs behind each.

    Parameters
    ----------
    order : sequence of str
        The run ids, those most worth reading first.
    comparison : Comparison, optional
        Gives each row its share on each side.
    scope : frozenset of str, optional
        The runs to count, if not all.
    """

    def __init__(
        self,
        why: Explanation,
        patterns: Callable[[], Patterns],
        advice: Advice,
        order: Sequence[str],
        comparison: Comparison | None,
        scope: frozenset[str] | None = None,
    ) -> None:
        self.why = why
        self._patterns, self._advice, self._comparison = patterns, advice, comparison
        self._scope = scope
        self._narrowed: CausePages | None = None
        # A corpus may have half a million runs, so no text is copied and its ids are shared.
        self._runs = in_scope(why.corpus.runs[["run_id", "task_id", "success", "group"]], scope)
        ids, self._order = run_index(why.corpus), order
        self._ids = ids if scope is None else ids[ids.isin(scope)]
        self._has_failed = self._runs["success"].isin([False]).to_numpy(bool)
        self._verdicts, self._tasks = verdict_counts(self._runs), task_codes(self._runs)
        self._graded = int(why.corpus.runs["success"].count())
        shown = ("source", "cause", "detail", "step", "evidence", "basis", "uses_reference")
        self._naming = RowsByRun(why.corpus.runs, "task_id", "task", "trial", "group", "model")
        self._by_run = RowsByRun(why.runs, *shown)

    def within(self, scope: frozenset[str] | None) -> "CausePages":
        """The same causes, counted among some runs. Sides are not compared: the scope may favour one."""
        if scope is None:
            return self
        if self._narrowed is None or self._narrowed._scope != scope:
            self._narrowed = CausePages(self.why, self._patterns, self._advice, self._order, None, scope)
        return self._narrowed

    @cached_property
    def history(self) -> HistoryPages:
        """These causes by version or date."""
        return HistoryPages(self.why, self._patterns(), self._advice.findings)

    @cached_property
    def nodes(self) -> list[tuple[Node, int]]:
        """Each node with its depth, in the order shown."""
        roots = tree_of(self.why, self._patterns, self._advice.findings, self._scope)
        return [pair for root in roots for pair in root.walk()]

    @cached_property
    def run_sets(self) -> dict[str, pd.DataFrame]:
        """``run_id`` and ``step`` of the runs that each link of the tab leads to, by its key."""
        sets = {node.key: node.runs for node, _ in self.nodes}
        sets |= {f"passing/{node.key}": node.passing for node, _ in self.nodes if node.passing is not None}
        sets |= {key: runs for key, _, runs in self._warnings()}
        return {key: runs[["run_id", "step"]].drop_duplicates("run_id") for key, runs in sets.items()}

    @cached_property
    def opening_steps(self) -> dict[str, int]:
        """Where the cause of each run began."""
        placed, ids = self.why.runs[["run_id", "step", "basis"]].dropna(), run_index(self.why.corpus)
        run_ids = ids[ids.get_indexer(placed["run_id"].to_numpy(object))]
        return dict(zip(run_ids, placed["step"].to_numpy(int).tolist(), strict=True))

    @request(recorded="once")
    def overview(self) -> Row:
        """The corpus in a line, for the header."""
        runs, problems, verdicts = self.why.corpus.runs, self.why.corpus.problems, self._verdicts
        groups, models = runs["group"].nunique(), runs["model"].nunique()
        skipped = int((problems["level"] == "skipped").sum())
        facts = [
            counted(len(runs), "run"),
            verdicts["ungraded"] < len(runs) and f"{verdicts['failed']:,} failed",
            verdicts["ungraded"] and f"{verdicts['ungraded']:,} ungraded",
            counted(groups, "group") if groups > 1 else models > 1 and counted(models, "model"),
            skipped and f"{counted(skipped, 'input')} skipped",
            len(problems) > skipped and counted(len(problems) - skipped, "warning"),
        ]
        name = self.why.corpus.name
        return {
            "name": name,
            "facts": list(filter(None, facts)),
            "problems": problem_lines(problems),
            "has_history": bool(natural_periods(runs)),
        }

    @request(recorded="once")
    def causes(self) -> Row:
        """``Causes`` of widgets/causes.js."""
        sides = [] if self._comparison is None else self._comparison.sides["side"].tolist()
        changes = self._changes()
        return {
            "failed": self._verdicts["failed"],
            "passed": self._verdicts["passed"],
            "rows": [
                self._row(node) | {"depth": depth, "changes": changes.get(node.key, [])}
                for node, depth in self.nodes
            ],
            "is_narrowed": self._scope is not None,
            "sides": sides if changes else [],
            "warnings": [{"key": key, "message": message} for key, message, _ in self._warnings()],
            "note": "\n".join([*self.why.notes["message"], " ".join(self._what_is_missing())]).strip(),
        }

    @request()
    def cause(self, run_id: str) -> Row | None:
        """``Cause`` of widgets/types.js, for a failed run."""
        for row in self._by_run.of(run_id):
            if row["basis"] is not None:
                return row | {"name": self._names[row["cause"]], "who": SOURCES[row["source"]]}
        if self._has_failed[self._ids.get_loc(run_id)]:
            return {"source": "unknown", "cause": UNEXPLAINED.name, "name": UNEXPLAINED.title, "step": None}
        return None

    @request()
    def cause_choices(self) -> list[Row]:
        """The causes that a label can name: those seen in these runs first, then the other built-in ones."""
        seen = candidates_of(self.why).dropna(subset="title")[["cause", "title", "source"]].drop_duplicates()
        built_in = (
            (each.name, each.title, each.source)
            for each in TYPES.values()
            if each.kind == "cause" or Tag.EXPLAINS in each.tags
        )
        groups = {name: (title, "Seen in these runs") for name, title, _ in seen.itertuples(index=False)}
        for name, title, source in built_in:
            groups.setdefault(name, (title, SOURCES[source]))
        groups[UNEXPLAINED.name] = ("None of these", SOURCES["unknown"])
        return [{"id": name, "name": title, "group": group} for name, (title, group) in groups.items()]

    @cached_property
    def _names(self) -> dict[str, str]:
        return dict(zip(self.why.causes["cause"], self.why.causes["name"], strict=True))

    @cached_property
    def _positions(self) -> dict[str, NDArray[np.intp]]:
        """Where the runs of each node are among all runs, by its key."""
        return {
            node.key: self._ids.get_indexer(node.runs["run_id"].to_numpy(object)) for node, _ in self.nodes
        }

    @cached_property
    def _reading_places(self) -> NDArray[np.intp]:
        return pd.Index(self._order, dtype=object).get_indexer(self._ids)

    def _row(self, node: Node) -> Row:
        """``CauseRow`` of widgets/causes.js."""
        failed, passed = self._verdicts["failed"], self._verdicts["passed"]
        is_own = np.zeros(len(self._ids), bool)
        is_own[self._positions[node.key]] = True
        base = self._has_failed if failed else np.ones_like(is_own)
        bases = Counter(node.runs["basis"].dropna().to_numpy(object) if "basis" in node.runs else ())
        passing = node.passing["run_id"].nunique() if passed and node.passing is not None else None
        is_cause = node.source not in ("unknown", TAUGHT) and not node.totals
        return {
            **{name: getattr(node, name) for name in ("key", "name", "source", "about", "advice", "totals")},
            "is_taught": node.is_taught,
            "saves_as": _cause_and_detail(node) if failed and is_cause else None,
            "runs": len(node.runs),
            "tasks": len(np.unique(self._tasks[is_own])),
            "share": list(share_interval(is_own[base], self._tasks[base])),
            "passing": passing,
            "sampled": node.sampled,
            "uses_reference": "uses_reference" in node.runs and bool(node.runs["uses_reference"].all()),
            "gain": len(node.runs) / self._graded if failed and is_cause else None,
            "bases": dict(bases.most_common()),
            "examples": [self._example(run, node) for run in self._typical(node)],
        }

    def _typical(self, node: Node) -> list[Row]:
        """Runs of different tasks and of the largest children, the proven ones first."""
        runs, positions = node.runs, self._positions[node.key]
        is_proven = (
            runs["basis"].isin(["proven"]).to_numpy(bool) if "basis" in runs else np.zeros(len(runs), bool)
        )
        places = np.arange(len(runs)) if node.totals else self._reading_places[positions]
        child_of = np.zeros(len(self._ids), int)
        for number, child in reversed(list(enumerate(node.children))):
            child_of[self._positions[child.key]] = number
        tasks, children = self._tasks[positions], child_of[positions]
        rest = np.lexsort((places, ~is_proven))[:_MOST_CONSIDERED]
        chosen: list[int] = []
        while len(rest) and len(chosen) < EXAMPLES:
            same_task, same_child = ((of[rest, None] == of[chosen]).sum(axis=1) for of in (tasks, children))
            chosen.append(rest[np.lexsort((children[rest], same_child, same_task))[0]])
            rest = rest[rest != chosen[-1]]
        names = [name for name in ("run_id", "step", "evidence") if name in runs]
        columns = (runs[name].array.take(chosen).tolist() for name in names)
        return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]

    def _example(self, run: Row, node: Node) -> Row:
        """With no evidence of a cause, what was found at the step stands in for it."""
        run_id = run["run_id"]
        evidence = (self._by_run.of(run_id)[0] if "basis" in node.runs else run).get("evidence")
        step = self._advice.top_suspect(run_id) if pd.isna(run["step"]) else run["step"]
        if pd.isna(evidence) or not evidence:
            said = self._signs(run_id, step, node.name) if node.pattern else []
            said += [each["message"] for each in self._advice.findings_of(run_id) if each["step"] == step]
            said += [each["reason"] for each in self._advice.suspects_of(run_id) if each["step"] == step]
            evidence = next(filter(None, said), "")
        named = Run(run_id, **self._naming.of(run_id)[0])
        side = (named.group or named.model) if self._comparison is not None else None
        title = captions.title_of(named, self.why.corpus)
        return {"run_id": run_id, "title": title, "side": side, "step": step, "evidence": evidence}

    def _signs(self, run_id: str, step: int | None, pattern_name: str) -> list[str]:
        """What the signs in a pattern's name say of a step. Unlike findings, they are not kept."""
        signs = observations([Trace(run_record(self.why.corpus, run_id))], "signs")
        return [sign.message for _, sign in signs if sign.step == step and sign.title in pattern_name]

    def _changes(self) -> dict[str, list[Row]]:
        """False alarms are controlled among the sources, among the causes and among the details."""
        if self._comparison is None or not self._verdicts["failed"]:
            return {}
        levels: list[dict[str, pd.Series]] = [{}, {}, {}]
        for node in (node for node, _ in self.nodes if not node.totals):
            # A cause is that of failed runs, but a behaviour is counted wherever it shows.
            shown = pd.concat([node.runs, node.passing]) if node.source == TAUGHT else node.runs
            levels[min(node.key.count("/"), 2)][node.key] = shown["run_id"]
        table = pd.concat([share_changes(self._comparison, level) for level in levels])
        table = table.dropna(subset="difference")[["key", "side", "baseline_value", "value", "change"]]
        changes: dict[str, list[Row]] = {}
        for row in table.to_dict("records"):
            changes.setdefault(row.pop("key"), []).append(row)
        return changes

    def _warnings(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        if self._scope is not None:  # They are about the whole job.
            return
        candidates, runs = candidates_of(self.why), self._runs
        for number, warning in enumerate(self.why.warnings.to_dict("records")):
            touched = candidates[(candidates["cause"] == warning["cause"]) & (candidates["severity"] > 0)]
            if warning["group"] is not None:
                touched = touched[touched["run_id"].isin(runs["run_id"][runs["group"] == warning["group"]])]
            yield f"warning/{number}", warning["message"], touched

    def _what_is_missing(self) -> Iterator[str]:
        passed, failed, ungraded = self._verdicts.values()
        if not len(self._runs):
            yield "There are no runs." if self._scope is None else "No run matches these filters."
        elif self._scope is not None and not failed:
            yield f"Of the {counted(len(self._runs), 'run')} selected, none is known to have failed."
        elif not failed and len(self.why.moments):
            yield f"With no verdicts for {counted(ungraded, 'run')}, this is a review of how the work went."
            yield "Add them with outcomes= in wb.load."
            return
        elif not failed:
            yield (
                f"No run {'with a verdict ' * bool(ungraded)}failed, so there is no failure to explain."
                if passed
                else "These runs have no verdicts, so none is known to have failed. "
                "Add them with outcomes= in wb.load."
            )
            yield "This is what looks wrong all the same." if self.nodes else "No check found anything."
            return
        if failed and ungraded:
            yield f"Not counted: {counted(ungraded, 'run')} with no verdict."
        if 0 < failed < _FEW_FAILURES:
            yield f"With only {counted(failed, 'failed run')}, the shares say little."
        if failed and not passed:
            yield "No run passed, so there is no control: a likely cause may also occur in good runs."


def _cause_and_detail(node: Node) -> Row | None:
    """What a regression set of the node follows. A whole source has none, nor have the other details."""
    if isinstance(node.choice, tuple):
        return {"cause": node.choice[0], "detail": node.choice[1]} if node.choice[1] else None
    return {"cause": node.choice, "detail": None} if "/" in node.key else None
