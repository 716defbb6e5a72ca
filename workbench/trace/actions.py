"""What kind of thing each step does, as the domains read it and as the user has corrected it."""

import json
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import pandas as pd

from workbench.arguments import did_you_mean
from workbench.corpus import Corpus, Run, Step, require_corpus
from workbench.errors import WorkbenchError
from workbench.trace.domains import Domain, WrittenCall, all_domains
from workbench.trace.effects import KINDS, Action, Effect
from workbench.trace.text import CODE_OUTPUT

Overrides = Mapping[str, str | Mapping[str, Any]]
_META_KEY = "action_classes"
# Ten million steps hold a few hundred distinct actions, so they share the objects.
_shared = lru_cache(maxsize=4096)(Action)


class Reading(NamedTuple):
    """A step's action, with what was parsed on the way. Plain talk has no domain."""

    action: Action
    domain: Domain | None = None
    effect: Effect | None = None
    arguments: dict[str, Any] | None = None
    written: WrittenCall | None = None


_NO_ACTION, _TALK, _FINISH, _OUTPUT = (Reading(Action(kind)) for kind in (None, "talk", "finish", "read"))


def with_actions(corpus: Corpus, classes: Overrides) -> Corpus:
    """Correct the action class of some tools, for every view and analysis of the returned corpus.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    classes : dict
        From a tool, or a shell program, to its class: ``search``, ``read``, ``edit``, ``execute``,
        ``test``, ``delegate``, ``talk`` or ``finish``. Only ``edit`` changes state, unless you give
        ``{"kind": ..., "changes_state": ...}``.

    Returns
    -------
    Corpus
        The same runs, with the corrections in their ``meta``.

    Examples
    --------
    >>> corpus = wb.with_actions(corpus, {"rebate": "edit"})
    >>> corpus = wb.with_actions(corpus, {"sql": {"kind": "execute", "changes_state": True}})
    """
    runs = require_corpus(corpus).runs
    if not isinstance(classes, Mapping):
        raise WorkbenchError('Give the classes as a dict, such as {"issue_refund": "edit"}.')
    checked = {str(tool): _override(str(tool), value) for tool, value in classes.items()}
    stored = {tool: {"kind": a.kind, "changes_state": a.changes_state} for tool, a in checked.items()}

    @cache
    def noted(text: str) -> str:
        meta = json.loads(text)
        return json.dumps(meta | {_META_KEY: _corrections(meta) | stored}, ensure_ascii=False)

    meta = pd.array([noted(text) for text in runs["meta"].fillna("{}")], dtype=runs["meta"].dtype)
    return corpus._with_runs(runs.assign(meta=meta))


def classify(run: Run) -> list[Action]:
    """The action of each step."""
    return [reading.action for reading in read_steps(run)]


def read_steps(run: Run) -> list[Reading]:
    chosen = overrides_of(run)
    readings = [
        read_call(step.tool or "tool", arguments_of(step), chosen)
        if step.kind == "tool"
        else _read_spoken(step, step is run.steps[-1])
        for step in run.steps
    ]
    for domain in reversed(all_domains()):
        for call in domain.find_calls(run.steps):
            readings[call.step] = read_call(call.tool, call.arguments, chosen)._replace(written=call)
            if call.reply is not None and run.steps[call.reply].kind != "system":
                readings[call.reply] = _OUTPUT
    return readings


def read_call(tool: str, arguments: dict[str, Any], overrides: Mapping[str, Action]) -> Reading:
    for domain in all_domains():
        if effect := domain.read_call(tool, arguments):
            action = overrides.get(effect.name) or overrides.get(tool) or _shared(*effect[:3])
            return Reading(action, domain, effect, arguments)
    raise AssertionError("The api domain takes every tool.")


def overrides_of(run: Run) -> dict[str, Action]:
    return {tool: _override(tool, value) for tool, value in _corrections(run.meta or {}).items()}


def _corrections(meta: Mapping[str, Any]) -> dict[str, Any]:
    """A log may use the same key for something else."""
    return found if isinstance(found := meta.get(_META_KEY), dict) else {}


def arguments_of(step: Step) -> dict[str, Any]:
    """A call's arguments by name. Anything that is not a JSON object is given as ``input``."""
    if not step.args:
        return {}
    try:
        parsed = json.loads(step.args)
    except (ValueError, RecursionError):
        parsed = step.args
    return parsed if isinstance(parsed, dict) else {"input": parsed}


def _read_spoken(step: Step, is_last: bool) -> Reading:
    if step.kind in ("system", "span"):
        return _NO_ACTION
    if CODE_OUTPUT.match(step.text or ""):
        return _OUTPUT
    if step.kind != "message":
        return _TALK
    for domain in all_domains():
        if effect := domain.read_message(step):
            return Reading(_shared(effect.kind, effect.changes_state, effect.name or None), domain, effect)
    return _FINISH if is_last else _TALK


def _override(tool: str, value: str | Mapping[str, Any]) -> Action:
    fields = dict(value) if isinstance(value, Mapping) else {"kind": value}
    kind = fields.pop("kind", None)
    changes = fields.pop("changes_state", kind == "edit")
    if kind not in KINDS:
        hint = did_you_mean(kind, KINDS) or f"Use one of: {', '.join(KINDS)}."
        raise WorkbenchError(f"{kind!r}, given for {tool}, is not an action class. {hint}")
    if fields or not isinstance(changes, bool):
        raise WorkbenchError(f"The class of {tool} takes only 'kind' and 'changes_state' (True or False).")
    return Action(kind, changes, tool)
