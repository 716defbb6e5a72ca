"""The classes of action, and what the verb in a tool's name says about its class."""

import re
from functools import lru_cache
from typing import NamedTuple

KINDS = ("search", "read", "edit", "execute", "test", "delegate", "talk", "finish")
LOOKUPS = ("search", "read")
Class = tuple[str, bool]
"""One of ``KINDS``, and whether the action changes state."""


class Action(NamedTuple):
    """The class of a step. ``name`` is the tool, or the program of a shell command."""

    kind: str | None
    changes_state: bool = False
    name: str | None = None


class Effect(NamedTuple):
    """All that a domain can tell of a call from its tool and arguments."""

    kind: str
    changes_state: bool
    name: str
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    runner: str | None = None
    """The last program or test that it runs, whatever else it does."""
    command: str | None = None
    """The command line, if a shell was given one."""


def classes(*rows: tuple[str, bool, str]) -> dict[str, Class]:
    """A table from rows of a kind, whether it changes state, and names separated by spaces."""
    return {name: (kind, changes) for kind, changes, names in rows for name in names.split()}


_VERBS = classes(
    ("search", False, "search find grep glob query list ls lookup locate retrieve websearch explore"),
    ("read", False, "get read view open fetch show describe cat inspect check look browse visit load"),
    ("read", False, "navigate goto screenshot scroll webfetch status can is has extract observe count"),
    ("read", False, "verify validate"),
    ("edit", True, "edit write create update modify delete remove set add insert replace patch apply"),
    ("edit", True, "cancel book send post return exchange refund issue pay transfer move rename copy put"),
    ("edit", True, "change upload reset enable disable toggle suspend resume schedule reserve purchase save"),
    ("edit", True, "buy sell place charge approve reject assign close merge commit push deploy publish"),
    ("edit", True, "grant revoke archive drop append make register reschedule upgrade downgrade undo"),
    ("edit", True, "activate deactivate lock unlock reply forward invite mark clear restore multiedit"),
    ("edit", True, "connect disconnect subscribe unsubscribe deposit withdraw refuel rebook purge wipe"),
    ("edit", True, "swap extend renew redeem enroll waive"),
    ("execute", True, "click type press drag select fill install build kill restart reboot start stop"),
    ("execute", False, "run execute exec calculate compute eval evaluate convert wait sleep"),
    ("test", False, "test tests pytest unittest"),
    ("delegate", False, "delegate handoff escalate spawn subagent dispatch"),
    ("talk", False, "think plan todo todos todowrite ask say respond note reflect clarify"),
    ("finish", False, "finish submit done final terminate complete completion"),
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HANDS_OVER = re.compile(r"^(?:(?:transfer|hand off|hand over|route) to\b|(?:task|agent)$|call \w+ agent$)")
# A speed test or a blood test is no test of code.
_TEST_OF_CODE = re.compile(
    r"\b(?:run|exec\w*|unit|integration|regression|smoke|e e|single|one|code|py\w*|npm|go|cargo) test$"
)
_OPERATION_ARGUMENTS = ("command", "action", "operation", "method")


@lru_cache(maxsize=4096)
def tool_words(name: str) -> tuple[str, ...]:
    """The words of a tool's own name, without the server or module in front."""
    return tuple(word.lower() for word in _WORD.findall(re.split(r"__|[./:]", name)[-1]))


def operations(arguments: dict[str, object]) -> list[str]:
    """The values of the arguments by which one tool offers several operations."""
    values = map(arguments.get, _OPERATION_ARGUMENTS)
    return [value for value in values if isinstance(value, str) and len(value) < 30]


def class_by_name(tool: str, arguments: dict[str, object]) -> Class:
    """Class a tool by the verb in the argument that picks its operation, or else in its name."""
    if tool.lower() in ("stop", "answer"):  # With no object, it is the run that stops.
        return _VERBS["finish"]
    if arguments.keys().isdisjoint(_OPERATION_ARGUMENTS):
        return class_of_verb(tool) or _VERBS["run"]
    return next(filter(None, map(class_of_verb, [*operations(arguments), tool])), _VERBS["run"])


@lru_cache(maxsize=4096)
def class_of_verb(name: str) -> Class | None:
    words = tool_words(name)
    if _HANDS_OVER.match(" ".join(words)):
        return _VERBS["delegate"]
    if words == ("add",):
        return _VERBS["calculate"]
    if len(words) > 1 and words[-1] == "test" and not _TEST_OF_CODE.search(" ".join(words)):
        words = words[:-1]
    found = [_VERBS[word] for word in words if word in _VERBS]
    # The object can say more than the verb: run_tests, update_plan, mark_task_complete.
    if len(found) > 1 and words[-1] in ("tests", "test", "plan", "todos", "complete"):
        bookkeeping = words[-1] != "plan" or words == ("update", "plan")
        return found[-1] if bookkeeping and found[0][0] in ("execute", "edit") else found[0]
    return found[0] if found else None
