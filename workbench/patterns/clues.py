"""What a run shows of how it went, apart from the findings: oddities, habits, phrases and its ending.

These let a pattern form around a fault that no check knows. None reads the verdict, the grader or
the task's wording. Saved rules refer to clues by these names, so a name keeps its meaning.
"""

from typing import NamedTuple


class Clue(NamedTuple):
    """One observation, from the general to the particular."""

    kind: str
    name: str
    subject: str | None = None
    detail: str | None = None


# Their subject is text from the log, and they say nothing without it.
OPEN_ENDED = ("phrase", "word")
# The form of what goes into a tool and comes out of it.
FORMS = ("argument", "value", "field")
KINDS = ("finding", "ending", "stop", "oddity", "habit", *OPEN_ENDED, *FORMS, "call", "action", "change")
# The kinds whose names are ours. The others are named after a check, a tool or a stop reason.
NAMES = {
    "ending": (
        "never_acted",
        "no_reply",
        "failed_call",
        "handoff",
        "refusal",
        "agent_question",
        "user_question",
    ),
    "oddity": (
        "empty_argument",
        "empty_result",
        "no_result",
        "huge_result",
        "broken_result",
        "empty_message",
        "user_unanswered",
        "html_result",
        "raw_message",
        "other_language",
        "repeating_text",
        "unfilled_template",
        "slow_call",
        "many_lookups",
    ),
    "habit": ("last_test_failed", "no_test_runner", "patch_adds_files", "empty_patch", "reverted"),
    "phrase": ("agent", "user", "system", "tool"),
    "word": ("agent", "error", "tool"),
    "action": ("search", "read", "edit", "execute", "test", "delegate", "talk", "finish"),
    "change": ("state",),
}
NO_STEP = -1
