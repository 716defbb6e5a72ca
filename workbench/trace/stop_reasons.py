"""What the reason that a log gives for a run's end says."""

import re
from enum import Enum, auto


class Stopper(Enum):
    """The limit or error that ends a run."""

    LOOP = auto()
    ERRORS = auto()
    FORMAT = auto()
    CONTEXT = auto()
    PROVIDER = auto()
    CRASH = auto()
    TIME = auto()
    STEPS = auto()


# The first that matches a stop reason has it.
_STOPS = [
    (stopper, re.compile(pattern, re.IGNORECASE))
    for stopper, pattern in (
        (Stopper.LOOP, r"stuck|loop.?detect"),
        (Stopper.ERRORS, r"too.many.errors|max.?(?:consecutive.)?(?:errors|failures)"),
        (Stopper.FORMAT, r"exit_format|format.?error|llm.?parse"),
        (Stopper.CONTEXT, r"context.?(?:window|length|limit)|exit_context|(?:prompt|input) is too long|"
                          r"^(?:model_)?length$|max.?(?:output.)?tokens|output.?length"),
        (Stopper.PROVIDER, r"rate.?limit|quota|overloaded|(?<![a-z])api|internal.?server|service.?unavailable"
                           r"|bad.?(?:gateway|request)|authentication|content.?filter|litellm|^timeout$(?-i:(?<=Timeout))"
                           r"|(?:error|status|code)\W+(?:429|5\d\d)\b"),
        (Stopper.CRASH, r"(?:environment|setup|install|sandbox|build)\w*(?:time.?out|fail)"),
        (Stopper.TIME, r"time.?out|timed out|(?:time|working).?limit|deadline|(?:execution|max).time"),
        (Stopper.STEPS, r"limit|max.{0,15}(?:step|turn|iter|round|message)|budget|exit_cost|recursion"),
        (Stopper.CRASH, r"error|exception|crash"),
    )
]  # fmt: skip
_INTERRUPTED = re.compile("interrupt|abort|cancel", re.IGNORECASE)
_UNNAMED_LIMIT = re.compile("exceed|too.many|truncat|length|context", re.IGNORECASE)


def stopper_of(reason: str) -> Stopper | None:
    return next((stopper for stopper, cue in _STOPS if cue.search(reason[:300])), None)


def is_interruption(reason: str) -> bool:
    return _INTERRUPTED.search(reason) is not None


def is_forced(reason: str) -> bool:
    """Whether the run was stopped, by whatever or whomever."""
    return bool(stopper_of(reason) or is_interruption(reason) or _UNNAMED_LIMIT.search(reason))
