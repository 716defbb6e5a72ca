"""What each cause is called, who has to act, and what to change."""

from workbench.detectors.observation import Family, ObservationType, Source

SPECIFIC, GENERAL = 0.7, 0.6
"""The severity of a cause that names a mechanism, and of one that only says what kind of fault it was."""
RECORD_CAUSES: list[ObservationType] = []


def _cause(
    name: str, title: str, advice: str, source: Source = "agent", severity: float = SPECIFIC
) -> ObservationType:
    RECORD_CAUSES.append(
        ObservationType(name, Family.ANSWER_KEY, title, severity, advice, kind="cause", source=source)
    )
    return RECORD_CAUSES[-1]


RECORD_NOT_OPENED = _cause(
    "record_not_opened", "Never opened the record that the request was about",
    "Tell the agent to open every listed record and match it to the user's description, instead of stopping "
    "at the first or offering bare ids. Or return a summary of each record with the list.",
)  # fmt: skip
ASKED_INSTEAD_OF_LOOKUP = _cause(
    "asked_instead_of_lookup", "Asked the user for something that it could look up",
    "State in the prompt which lookup gives ids and saved details, and to use it when the user has none.",
)  # fmt: skip
GUESSED_VALUE = _cause(
    "guessed_value", "Filled in a value without the lookup or question that gives it",
    "Require the lookup or the question that gives this value before the change.",
)  # fmt: skip
MISCOPIED_ID = _cause(
    "miscopied_id", "Made a typo in copying an id",
    "Have the tool reject an id that it does not know and list the valid ones, or use shorter ids.",
)  # fmt: skip
WRONG_OPTION = _cause(
    "wrong_option", "Picked the wrong one of the options that it had looked up",
    "Have the agent list every option that meets the request, keep what the user did not ask to change, and "
    "let the user choose. A lookup that filters and sorts removes the guesswork.",
)  # fmt: skip
WRONG_RECORD = _cause(
    "wrong_record", "Changed a different record from the one meant",
    "Have the agent check each candidate record against all that the user said and against the policy.",
)  # fmt: skip
WRONG_ITEMS = _cause(
    "wrong_items", "Left an item out of a change, or added one",
    "Have the agent read the full list back, ask if there is more, and send exactly the list confirmed. "
    "Where the simulated user asked for just what was sent, correct its script instead.",
)  # fmt: skip
WRONG_FIGURE = _cause(
    "wrong_figure", "Got a sum, count or allowance wrong",
    "Have tools return totals, counts and allowances, or require a calculator call for every figure.",
)  # fmt: skip
WHOLE_FOR_PART = _cause(
    "whole_for_part", "Changed a whole record when the user meant one item of it",
    "Say in the tool's description that it applies to the whole record, and have the agent tell the user so.",
)  # fmt: skip
RECORD_LOCKED = _cause(
    "record_locked", "Made a change that locked the record against the next one",
    "Say in the tool's description what it rules out, and have the agent collect all requests for a record "
    "and settle their order before the first call.",
)  # fmt: skip
CHANGED_TWICE = _cause(
    "changed_twice", "Made a change too soon, then had to redo it",
    "Have the agent confirm the final details before the call: a correction does not undo the first one.",
)  # fmt: skip
SHOULD_HAVE_DECLINED = _cause(
    "should_have_declined", "Made a change that the task does not call for",
    "Where the policy forbids these changes, have the tool enforce its conditions; written as rules, they "
    "show which one is broken. Where it allows them and the user agreed, correct the script or the key.",
)  # fmt: skip
REFUSED_ALLOWED_CHANGE = _cause(
    "refused_allowed_change", "Refused a change that it was meant to make",
    "Compare the refusals with the policy. If they misread it, add the case as an example; if they follow "
    "it, correct the task.",
)  # fmt: skip
NOT_RETRIED = _cause(
    "not_retried", "Left a change undone after the tool rejected it",
    "Make the error say what to correct or which tool to use instead, and have the agent act on it.",
)  # fmt: skip
REPORTED_NOT_MADE = _cause(
    "reported_not_made", "Told the user that a change was made, and never made it",
    "Tell the agent to report only what a tool result confirms, and check its messages against its calls.",
)  # fmt: skip
HANDED_OVER_EARLY = _cause(
    "handed_over_early", "Handed over with a step still untried",
    "List in the prompt what must be checked or offered before a handover, beginning with these steps.",
    severity=GENERAL,
)  # fmt: skip
REQUEST_DROPPED = _cause(
    "request_dropped", "Carried out some requests and dropped another",
    "Have the agent keep a list of the requests, and check each against a tool result before it closes.",
    severity=GENERAL,
)  # fmt: skip
CHANGE_NOT_OFFERED = _cause(
    "change_not_offered", "Talked the request through and ended without the change that solves it",
    "Tell the agent to offer only what its tools can do, and to name the nearest of those when the request "
    "cannot be met as put.",
    severity=GENERAL,
)  # fmt: skip
ANSWER_NOT_GIVEN = _cause(
    "answer_not_given", "Left out a figure or fact that the user was to be told",
    "Have the agent keep questions on its list of requests, and answer each with the exact value.",
    severity=GENERAL,
)  # fmt: skip

SERVICE_DOWN = _cause(
    "service_down", "A service was down when the change needed it",
    "Retry such errors in the tool with backoff, and rerun these tasks before comparing scores.",
    "harness",
)  # fmt: skip

USER_LEFT_EARLY = _cause(
    "user_left_early", "The user ended the conversation before the agent could act",
    "Give the agent one more turn after a closing message, or bar the simulator from closing while a change "
    "awaits its confirmation.",
    "user",
)  # fmt: skip
USER_WITHHELD = _cause(
    "user_withheld", "The simulated user held back an id that its script gives",
    "Say in the script which id this is, tell the simulator to give it when asked, and rerun.",
    "user",
)  # fmt: skip
USER_INVENTED = _cause(
    "user_invented", "The simulated user made up a value",
    "Tell the simulator to say that it does not know what its script does not give, and rerun.",
    "user",
)  # fmt: skip
USER_OFF_SCRIPT = _cause(
    "user_off_script", "The simulated user asked for something other than its script's goal",
    "Spell out the choice in the script, or use a stronger model as the user, and rerun.",
    "user",
)  # fmt: skip

SPELLING_ONLY = _cause(
    "spelling_only", "The value differs from the expected one only in spelling",
    "Normalise this field before comparing, or state its format in the tool's description.",
    "benchmark",
)  # fmt: skip
SCRIPT_OMITS_DETAIL = _cause(
    "script_omits_detail", "The task is graded on a detail that the user's script leaves open",
    "Put the detail in the script, or accept any valid value.",
    "benchmark",
)  # fmt: skip
DOUBTFUL_KEY = _cause(
    "doubtful_key", "The answer key looks wrong or out of reach",
    "Check these tasks' keys against their scripts and the policy before changing the agent.",
    "benchmark", severity=0.8,
)  # fmt: skip
