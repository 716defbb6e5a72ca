"""A decision as plain data, redacted. It is the JSON, and the other outputs are made from it."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from workbench.comparison.gate.decision import GateDecision, Result
from workbench.comparison.gate.faults import COMPLETENESS, FaultTable
from workbench.comparison.gate.settings import PASS_RATE
from workbench.corpus import Corpus
from workbench.corpus.frames import rows_in
from workbench.diagnosis.causes import UNEXPLAINED
from workbench.redaction.redaction import Redaction

Record = dict[str, Any]
_EXAMPLES = 3
_LONGEST_EVIDENCE = 300
_STATUSES = ("failed", "warning", "passed")
# Of several names for one fault, the first is reported.
_KINDS = (COMPLETENESS, PASS_RATE, "rule", "behavior", "limit", "finding", "cause", "pattern")
_FIGURES = ("baseline_value", "value", "difference", "low", "high")


class Recorder:
    """Makes the ``results`` of a record."""

    def __init__(self, corpus: Corpus, evidence: FaultTable, redaction: Redaction) -> None:
        self._corpus, self._evidence, self._redaction = corpus, evidence, redaction

    def results(self, decision: GateDecision) -> list[Record]:
        """The failures first. One that restates or narrows an earlier one is ``same_as`` that."""

        def order(each: Result) -> tuple[object, ...]:
            kind = 2 if each.fault.is_own else _KINDS.index(each.fault.kind)
            return _STATUSES.index(each.status), each.reason != "never", kind, np.nan_to_num(each.p_value)

        reported: list[Result] = []
        records = []
        for result in sorted(decision.results, key=order):
            can_fold = result.reason not in (None, "never")
            same = next((each for each in reported if can_fold and result.restates(each)), None)
            reported += [result] * bool(result.reason and same is None)
            records.append(self._result(result) | {"same_as": same and self._name(same)})
        return records

    def _result(self, result: Result) -> Record:
        fault = result.fault
        numbers = {name: getattr(result.change, name) for name in _FIGURES}
        numbers |= {"p_value": result.p_value, "p_adjusted": result.p_adjusted, "limit": result.limit}
        examples = self._failures(result) if fault.kind == PASS_RATE else self._occurrences(result)
        return {
            "kind": fault.kind,
            "name": self._name(result),
            "title": self._redaction.text(fault.title),
            "status": result.status,
            "reason": result.reason,
            **{name: None if np.isnan(value) else float(f"{value:.6g}") for name, value in numbers.items()},
            "runs": len(result.runs),
            "advice": self._redaction.text(fault.advice) or None,
            "examples": list(examples) if result.reason else [],
        }

    def _name(self, result: Result) -> str:
        """A pattern's id spells out log text in a form that redaction cannot recognise. Its hash is safe."""
        fault = result.fault
        is_mined = fault.kind == "pattern" and not fault.is_own
        if is_mined or (fault.kind == "pattern" and self._redaction.text(fault.title) != fault.title):
            return f"pattern-{fault.name.rpartition('-')[2]}"
        return self._redaction.text(fault.name)

    def _occurrences(self, result: Result) -> Iterator[Record]:
        """Runs of different tasks."""
        fault, found = result.fault, self._evidence.found
        own = found[(found["kind"] == fault.kind) & (found["name"] == fault.name)]
        rows = self._runs(result).merge(own, how="left", on="run_id").drop_duplicates("task_id")
        return map(self._example, rows_in(rows.head(_EXAMPLES)))

    def _failures(self, result: Result) -> Iterator[Record]:
        """A run for each of the commonest causes, in the tasks that got worse."""
        found = self._evidence.found
        rows = self._runs(result).merge(found[found["kind"] == "cause"], on="run_id")
        counts = rows["name"].value_counts()
        advice = {each.name: each.advice for each in self._evidence.faults if each.kind == "cause"}
        for name in sorted(counts.index, key=lambda n: (n == UNEXPLAINED.name, -counts[n], n))[:_EXAMPLES]:
            (row,) = rows_in(rows[rows["name"] == name].head(1))
            cause = {"title": row["title"], "runs": int(counts[name]), "advice": advice.get(name)}
            yield self._example(row) | {"cause": {k: self._redaction.value(v) for k, v in cause.items()}}

    def _runs(self, result: Result) -> pd.DataFrame:
        return self._evidence.runs[["run_id", "task_id"]].iloc[result.runs]

    def _example(self, row: Record) -> Record:
        step, evidence = row["step"], row["evidence"]
        if row["kind"] == "pattern" and step is not None:  # A rule's text is the same for every run.
            for shown in rows_in(self._corpus.steps_of(row["run_id"]).iloc[step : step + 1]):
                called = shown["tool"] and f"{shown['tool']}({shown['args']}) gave: {shown['result']}"
                evidence = called or shown["text"]
        evidence = " ".join(self._redaction.text(evidence or "").split())
        return {
            **{name: self._redaction.value(row[name]) for name in ("run_id", "task_id")},
            "step": step,
            "evidence": evidence[:_LONGEST_EVIDENCE] + "…" * (len(evidence) > _LONGEST_EVIDENCE),
        }


def sensitivity(decision: GateDecision, drop: float) -> Record:
    """What these runs could have shown. Without verdicts, ``drop`` stands for a new fault as common."""
    design = decision.of_pass_rate or decision.of_faults
    smallest = decision.of_pass_rate and decision.of_pass_rate.smallest_change()
    passing = next((e.change.baseline_value for e in decision.results if e.fault.kind == PASS_RATE), 1)
    tasks = design.tasks_for(drop)
    more = tasks and max(0, ceil((tasks - design.tasks) * design.trials))
    return {
        "smallest_drop": smallest if smallest and smallest <= passing else None,
        "smallest_rise": decision.of_faults.smallest_change(),
        "drop": drop,
        "more_runs": more and int(float(f"{more:.2g}")),
    }
