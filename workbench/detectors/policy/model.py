"""What a rule may say. These classes are the file format, and docs/rules.md describes them."""

import fnmatch
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import re2
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from workbench.detectors.policy.comparing import valid_comparison

VERSION = 2
CHECK_KEYS = (
    "never", "must", "preceded_by", "followed_by", "confirmed", "argument_from", "different",
    "only_actors", "any", "at_most", "at_least", "ask", "check",
)  # fmt: skip


@lru_cache(maxsize=1024)
def regex(pattern: str) -> Any:
    """Users' patterns are RE2, which takes linear time whatever they say. Letter case is ignored."""
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.dot_nl = True
    return re2.compile(pattern, options)


@lru_cache(maxsize=4096)
def named(name: str | None, patterns: tuple[str, ...]) -> bool:
    """Whether a tool or actor is among ``patterns``, in which ``*`` stands for anything."""
    return name is not None and any(fnmatch.fnmatchcase(name.lower(), each.lower()) for each in patterns)


def _valid_regex(pattern: str) -> str:
    try:
        regex(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(
            f"{pattern!r} is not a regular expression that RE2 takes ({cause}). "
            "Put \\ before a literal bracket; lookarounds and back-references are not supported"
        ) from None
    return pattern


def _several(value: Any) -> Any:
    """One name, or ``a, b`` without brackets, is a list too."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, bool | int | float) else value


_Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
_Regex = Annotated[_Text, AfterValidator(_valid_regex)]
_Names = Annotated[tuple[_Text, ...], BeforeValidator(_several), Field(min_length=1)]
_Comparisons = Annotated[
    tuple[Annotated[_Text, AfterValidator(valid_comparison)], ...],
    BeforeValidator(_listed),
    Field(min_length=1),
]
_Kind = Literal["system", "user", "message", "thought", "tool", "span"]
_Action = Literal["search", "read", "edit", "execute", "test", "delegate", "talk", "finish"]


class _RulePart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Match(_RulePart):
    """Picks steps. Every field given must hold."""

    tool: _Names | None = None
    kind: Annotated[tuple[_Kind, ...], BeforeValidator(_several), Field(min_length=1)] | None = None
    action: Annotated[tuple[_Action, ...], BeforeValidator(_several), Field(min_length=1)] | None = None
    actor: _Names | None = None
    changes_state: bool | None = None
    error: bool | None = None
    text: _Regex | None = None
    command: _Regex | None = None
    result: _Regex | None = None
    args: dict[str, _Regex] | None = None
    compare: _Comparisons | None = None
    unless: "Match | None" = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(getattr(self, name) is None for name in Match.model_fields):
            raise ValueError("it picks no steps. Give a tool, kind, action, actor or text")
        return self


class Other(Match):
    """Picks another step than the trigger: one with the ``same`` values in these arguments."""

    same: _Names | None = None


class Earlier(Other):
    """The latest such step must also show these fields in its JSON result, and meet these comparisons."""

    shows: dict[str, _Regex] | None = None
    requires: _Comparisons | None = None


class Source(Other):
    """Where the values of ``argument`` must have appeared."""

    argument: _Text


class RuleCondition(_RulePart):
    """Exactly one check that each trigger passes or fails by itself."""

    never: Literal[True] | None = None
    must: Match | None = None
    preceded_by: Earlier | None = None
    followed_by: Other | None = None
    confirmed: Literal[True] | None = None
    argument_from: Source | None = None
    different: Annotated[tuple[_Text, _Text], BeforeValidator(_several)] | None = None
    only_actors: _Names | None = None

    @field_validator("never", "confirmed", mode="before")
    @classmethod
    def _switched_on(cls, value: Any) -> Any:
        return True if isinstance(value, str) and value.lower() in ("true", "yes", "on") else value

    @model_validator(mode="after")
    def _has_one_check(self) -> Self:
        given = [key for key in CHECK_KEYS if getattr(self, key, None) is not None]
        if not given:
            known = [key for key in CHECK_KEYS[:-1] if key in type(self).model_fields]
            raise ValueError(f"it has no check. Add one of: {', '.join(known)}")
        if len(given) > 1:
            remedy = "Make a rule of each" if isinstance(self, Rule) else "Put a - before each"
            raise ValueError(f"it has {' and '.join(given)}. {remedy}")
        return self

    @property
    def kind(self) -> str:
        """Which check it has."""
        return next(key for key in CHECK_KEYS if getattr(self, key, None) is not None)


_Alternative = Annotated[tuple[RuleCondition, ...], BeforeValidator(_listed), Field(min_length=1)]


class _Heading(_RulePart):
    """The keys that come before the check when a rule is saved."""

    name: _Text
    description: str | None = None
    severity: Annotated[float, Field(ge=0, le=1)] = 0.7
    tasks: _Names | None = None
    when: Match


class Rule(RuleCondition, _Heading):
    """A trigger, ``when``, and exactly one check."""

    any: Annotated[tuple[_Alternative, ...], Field(min_length=1)] | None = None
    at_most: Annotated[int, Field(ge=0)] | None = None
    at_least: Annotated[int, Field(ge=1)] | None = None
    ask: _Text | None = None
    check: SkipJsonSchema[Callable[..., Any] | None] = None

    per: _Names | None = None
    per_turn: bool | None = None
    distinct: _Text | None = None

    @model_validator(mode="after")
    def _groups_a_count(self) -> Self:
        if (self.per or self.per_turn or self.distinct) and self.kind != "at_most":
            raise ValueError("per, per_turn and distinct go with at_most")
        return self


class RuleFile(_RulePart):
    """A whole file."""

    version: Annotated[int, Field(ge=1)] = VERSION
    rules: tuple[Rule, ...]


def selectors(part: BaseModel) -> Iterator[Match]:
    """Every selector in a rule."""
    for _, value in part:
        alternatives = value if isinstance(value, tuple) else ()
        for each in [value, *(item for group in alternatives if isinstance(group, tuple) for item in group)]:
            if isinstance(each, Match):
                yield each
            if isinstance(each, BaseModel):
                yield from selectors(each)


def version_of(rules: Iterable[Rule]) -> int:
    """The oldest version of the format that holds these rules, so that older releases can read them."""
    for rule in rules:
        if rule.any or any(each.compare or getattr(each, "requires", None) for each in selectors(rule)):
            return 2
    return 1
