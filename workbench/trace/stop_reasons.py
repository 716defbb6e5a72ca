"""What the reason that a log gives for a run's end says."""

import re

# The first that matches a stop reason has it.
_STOPS = [
    (cause, re.compile(pattern, re.IGNORECASE))
    for cause, pattern in (
        ("stuck_in_loop", r"stuck|loop.?detect"),
        ("too_many_errors", r"too.many.errors|max.?(?:consecutive.)?(?:errors|failures)"),
        ("replies_rejected", r"exit_format|format.?error|llm.?parse"),
        ("out_of_context", r"context.?(?:window|length|limit)|exit_context|(?:prompt|input) is too long|"
                           r"^(?:model_)?length$|max.?(?:output.)?tokens|output.?length"),
        ("provider_error", r"rate.?limit|quota|overloaded|(?<![a-z])api|internal.?server|service.?unavailable"
                           r"|bad.?(?:gateway|request)|authentication|content.?filter|litellm|^timeout$(?-i:(?<=Timeout))"
                           r"|(?:error|status|code)\W+(?:429|5\d\d)\b"),
        ("harness_crash", r"(?:environment|setup|install|sandbox|build)\w*(?:time.?out|fail)"),
        ("out_of_time", r"time.?out|timed out|(?:time|working).?limit|deadline|(?:execution|max).time"),
        ("out_of_steps", r"limit|max.{0,15}(?:step|turn|iter|round|message)|budget|exit_cost|recursion"),
        ("harness_crash", r"error|exception|crash"),
    )
]  # fmt: skip
_INTERRUPTED = re.compile("interrupt|abort|cancel", re.IGNORECASE)
_UNNAMED_LIMIT = re.compile("exceed|too.many|truncat|length|context", re.IGNORECASE)


def cause_of_stop(reason: str) -> str | None:
    """The name of the cause, if the reason says which limit or error stopped the run."""
    return next((cause for cause, cue in _STOPS if cue.search(reason[:300])), None)


def is_interruption(reason: str) -> bool:
    return _INTERRUPTED.search(reason) is not None


def is_forced(reason: str) -> bool:
    """Whether the run was stopped, by whatever or whomever."""
    return bool(cause_of_stop(reason) or is_interruption(reason) or _UNNAMED_LIMIT.search(reason))
