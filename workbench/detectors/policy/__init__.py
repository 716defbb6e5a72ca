"""Rules: a team's own policy, as a trigger and a check each."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import yaml
from rapidfuzz import process
from rapidfuzz.distance import OSA

from workbench.arguments import RulesLike
from workbench.assets import DATASETS
from workbench.corpus import Run
from workbench.detectors.observation import Observation
from workbench.detectors.policy.checking import violations
from workbench.detectors.policy.model import Rule, selectors, version_of
from workbench.detectors.policy.reading import SIZE_LIMIT, rules_from_yaml, validated
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import expanded, local_path, write_whole
from workbench.phrasing import listed
from workbench.trace.trace import Trace


class Rules:
    """A validated set of rules. Whatever makes one can also be passed as ``rules=``.

    Parameters
    ----------
    rules : path, str, dict or list
        A YAML file, the name of a shipped example (``"retail"`` or ``"airline"``), YAML text, one rule as
        a dict with the keys of the file format, or a list of any of these. In a dict, ``check`` may be a
        function ``(step, earlier_steps)`` that returns False, or a sentence, when the step breaks the rule.

    Examples
    --------
    >>> rules = wb.Rules([{"name": "ask-first", "when": {"tool": "issue_refund"}, "confirmed": True}])
    >>> wb.detect(corpus, rules=rules)
    >>> rules.save("policy.yaml")
    """

    def __init__(self, rules: RulesLike) -> None:
        self._rules = validated(_gathered(rules), "Rules")
        self._by_task: dict[str | None, list[Rule]] = {}
        for rule in self._rules:
            for task in dict.fromkeys(rule.tasks or [None]):
                self._by_task.setdefault(task, []).append(rule)

    def to_dict(self) -> dict[str, Any]:
        """Convert the rules to plain data.

        Returns
        -------
        dict
            ``version`` and ``rules``, as in the file. ``Rules`` takes it back.
        """
        if coded := [rule.name for rule in self if rule.check]:
            raise WorkbenchError(
                f"The rule {coded[0]} has a Python check, and a rules file holds no code. Keep it in Python."
            )
        return {
            "version": version_of(self),
            "rules": [rule.model_dump(mode="json", exclude_defaults=True) for rule in self],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules as YAML.

        Parameters
        ----------
        path : path
            The file to write. One that exists is replaced.
        """
        text = yaml.safe_dump(self.to_dict(), sort_keys=False, allow_unicode=True, width=100)
        write_whole(local_path(path), text.encode())

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._rules == other._rules

    def __hash__(self) -> int:
        return hash(tuple(rule.name for rule in self))

    def __repr__(self) -> str:
        return f"Rules({', '.join(rule.name for rule in self)})"


def task_of(run: Run) -> str:
    """What a rule's ``tasks`` calls the task of this run."""
    return run.task_id or run.run_id


def rules_for(rules: Rules, run: Run) -> list[Rule]:
    """The rules for every run, then those for this run's task."""
    return [*rules._by_task.get(None, ()), *rules._by_task.get(task_of(run), ())]


def without_questions(rules: Rules) -> Rules:
    return Rules([rule for rule in rules if not rule.ask])


def broken_rules(rules: Rules, traces: list[Trace]) -> Iterator[tuple[Trace, Observation]]:
    """The violations of every rule that needs no model."""
    if questions := [rule.name for rule in rules if rule.ask]:
        message = (
            f"Rules that ask a question need a model, and were not checked: {listed(questions, 5)}. "
            "Use the detect method of a wb.Judge."
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=2)
    _warn_of_misspelt_tools(rules, traces)
    for trace in traces:
        for rule in rules_for(rules, trace.run):
            for finding in () if rule.ask else violations(rule, trace):
                yield trace, finding


def _warn_of_misspelt_tools(rules: Rules, traces: list[Trace]) -> None:
    """A rule about a tool that nobody calls is silent, which looks just like a rule that is kept."""
    called = {name.lower() for trace in traces for call in trace.all_calls for name in (call.tool, call.name)}
    for rule in rules:
        for tool in (tool for part in selectors(rule) for tool in part.tool or ()):
            close = process.extractOne(tool.lower(), sorted(called), scorer=OSA.distance, score_cutoff=1)
            if close and close[1] and len(tool) > 5 and "*" not in tool:
                message = (
                    f"The rule {rule.name} names {tool}, which is never called. Did you mean {close[0]}?"
                )
                warnings.warn(message, WorkbenchWarning, stacklevel=3)


def _gathered(source: Any) -> list[Any]:
    if isinstance(source, str) and "\n" in source:
        return list(rules_from_yaml(source, "Rules"))
    if isinstance(source, str | os.PathLike):
        return list(_from_file(source))
    if isinstance(source, Mapping) and "rules" in source:
        return list(validated(source, "Rules"))
    if isinstance(source, Mapping | Rule):
        return [source]
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return [rule for part in source for rule in _gathered(part)]
    advice = " A function (run, steps) is a check: pass it to wb.register_check." if callable(source) else ""
    raise WorkbenchError(
        f"Rules are a YAML file, a dict or a list of them, not {type(source).__name__}.{advice}"
    )


def _from_file(name: str | os.PathLike[str]) -> tuple[Rule, ...]:
    shipped = {path.stem: path for path in (DATASETS / "rules").glob("*.yaml")}
    path = expanded(name)
    if str(name) in shipped and not path.is_file():
        path = shipped[str(name)]
    try:
        with path.open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise WorkbenchError(
            f"Cannot read the rules file {name}: {error.strerror}. Give a YAML file, "
            f"or one of: {', '.join(sorted(shipped))}."
        ) from None
    return rules_from_yaml(content, str(name))
