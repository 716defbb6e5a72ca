"""The gate's optional settings file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.arguments import did_you_mean
from workbench.comparison.display import USAGE
from workbench.detectors.observation import TYPES
from workbench.diagnosis import inputs
from workbench.documents import fields_of, read_document
from workbench.errors import WorkbenchError
from workbench.files import expanded
from workbench.patterns.storage import read_patterns

if TYPE_CHECKING:
    from workbench.detectors.policy import Rules
    from workbench.meaning.behavior import Behavior

PASS_RATE, NO_VERDICT, CRASHED, TASKS_NOT_RUN = "pass_rate", "no_verdict", "crashed", "tasks_not_run"
KINDS = ("cause", "pattern", "behavior", "finding", "rule")
_KEYS = ("rules", "patterns", "behaviors", "never", "margins", "limits", "ignore")
# A comma is left out: 1,500 could be one and a half.
_AMOUNT = re.compile(r"\+?\$?(\d+(?:\.\d*)?|\.\d+)(e[+-]?\d{1,2})?\s*(%|points?)?", re.IGNORECASE)


class Limit(NamedTuple):
    """The most that a run may use on average, or if ``relative`` the share by which that may grow."""

    amount: float
    relative: bool


@dataclass(frozen=True)
class Settings:
    """``never``, ``margins`` and ``ignore`` hold names; the last two also kinds, such as ``findings``."""

    rules: "Rules | None" = None
    patterns: Path | None = None
    behaviors: "list[Behavior]" = field(default_factory=list)
    never: frozenset[str] = frozenset()
    margins: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, Limit] = field(default_factory=dict)
    ignore: frozenset[str] = frozenset()


def read_settings(path: Path) -> Settings:
    """Every file that it names is read and every name is checked, before any log is."""
    fields = fields_of(read_document(path), _KEYS, path)

    def beside(name: str) -> Path:
        return path.parent / expanded(name)

    def paths(key: str) -> list[Path]:
        return [beside(name) for name in _names(fields, key, path)]

    # A bare word may be the name of shipped rules.
    rule_files = [
        n if n.isalpha() and not beside(n).exists() else beside(n) for n in _names(fields, "rules", path)
    ]
    rules = inputs.read_rules(rule_files or None)
    behaviors = inputs.read_behaviors(paths("behaviors"))
    if "behaviors" in fields and not behaviors:
        raise WorkbenchError(f"{path}: there is no saved behaviour in {fields['behaviors']}. Check the path.")
    if len(saved := paths("patterns")) > 1:
        raise WorkbenchError(f"{path}: patterns takes one file.")
    # A name that nothing can match would read as a rule that holds.
    shown = {name for kind, name in TYPES if kind in ("finding", "cause")}
    shown |= {rule.name for rule in rules or () if not rule.ask} | {each.name for each in behaviors}
    shown |= {each.pattern for file in saved for each in read_patterns(file)[0]}
    measured = shown | {PASS_RATE, NO_VERDICT, CRASHED, TASKS_NOT_RUN} | {f"{kind}s" for kind in KINDS}

    def known(key: str, name: str, names: set[str]) -> str:
        if name in {rule.name for rule in rules or () if rule.ask}:
            raise WorkbenchError(f"{path}: the rule {name} asks a question, which only a judge can check.")
        if name not in names:
            remedy = did_you_mean(name, names) or "docs/comparing.md says which names can be used."
            raise WorkbenchError(f"{path}: {key} has the unknown name {name!r}. {remedy}")
        return name

    return Settings(
        rules,
        next(iter(saved), None),
        behaviors,
        never=frozenset(
            known("never", name, shown | {NO_VERDICT, CRASHED}) for name in _names(fields, "never", path)
        ),
        margins={
            known("margins", name, measured): share_in(value, f"{path}: the margin of {name}")
            for name, value in _mapping(fields, "margins", path).items()
        },
        limits={
            known("limits", name, set(USAGE)): _limit(value, f"{path}: the limit of {name}")
            for name, value in _mapping(fields, "limits", path).items()
        },
        ignore=frozenset(known("ignore", name, measured) for name in _names(fields, "ignore", path)),
    )


def share_in(value: Any, what: str) -> float:
    """``5%`` or ``5 points`` as 0.05. A bare 0.5 could be either half a point or fifty."""
    found = _AMOUNT.fullmatch(str(value).strip())
    if not found or not (found[3] or float(found[1]) == 0) or _number(found) > 100:
        raise WorkbenchError(f"{what} must be from 0% to 100%, such as 2.5%, not {value!r}.")
    return _number(found) / 100


def _limit(value: Any, what: str) -> Limit:
    found = _AMOUNT.fullmatch(text := str(value).strip())
    if not found or (found[3] or "%") != "%" or text.startswith("+") != bool(found[3]):
        raise WorkbenchError(
            f"{what} must be an amount, such as 0.25, or a rise, such as +20%, not {value!r}."
        )
    return Limit(_number(found) / (100 if found[3] else 1), bool(found[3]))


def _number(found: re.Match[str]) -> float:
    return float(found[1] + (found[2] or ""))


def _names(fields: dict[str, Any], key: str, path: Path) -> list[str]:
    names = fields.get(key, [])
    names = names if isinstance(names, list) else [names]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise WorkbenchError(f"{path}: {key} takes a name or a list of them, such as [first, second].")
    return [name.strip() for name in names]


def _mapping(fields: dict[str, Any], key: str, path: Path) -> dict[str, Any]:
    if not isinstance(entries := fields.get(key, {}), dict):
        raise WorkbenchError(f"{path}: {key} takes indented lines of the form name: value.")
    return {name.strip(): value for name, value in entries.items()}
