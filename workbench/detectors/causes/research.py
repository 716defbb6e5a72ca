"""Why a team of agents, or an agent that acts by writing code, gives an answer that nothing supports."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from workbench.detectors.causes.stops import forced_stop
from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.trace.effects import LOOKUPS
from workbench.trace.quoting import normalised, quoted
from workbench.trace.trace import Call, Trace

NOTHING_LOOKED_UP = ObservationType(
    "nothing_looked_up", Family.GROUNDING, "Answers without looking anything up or running anything", 0.45,
    "Give the agents a search or code tool, and accept an answer only with the result that it rests on.",
    kind="cause",
)  # fmt: skip
CODE_NEVER_WORKED = ObservationType(
    "code_never_worked", Family.EXECUTION, "Ends without getting its code to work", 0.44,
    "Have the agent fix a failed program, or report that it has no answer, before the run may end.",
    kind="cause",
)  # fmt: skip
PLACEHOLDER_KEY = ObservationType(
    "placeholder_key", Family.GROUNDING, "Calls a service with a placeholder for its key", 0.55,
    "List in the prompt the services and credentials that exist, and say that nobody will fill in others.",
    kind="cause",
)  # fmt: skip

_PLACEHOLDER = re.compile(r"""["'<](your[_ -][\w -]{0,30}(?:key|token|secret)\w{0,10})[>"']""", re.IGNORECASE)
_SAME_PROGRAM = 80


@detector(CODE_NEVER_WORKED, PLACEHOLDER_KEY)
def failed_programs(trace: Trace) -> Iterator[Observation]:
    """Where agents act by writing programs: one has a key left to fill in, or the last ones all fail."""
    programs = [call for call in trace.calls if "code" in call.args and call.recorded and call.runner]
    for call in programs:
        if key := _PLACEHOLDER.search(str(call.args["code"])):
            yield PLACEHOLDER_KEY.at(call.step, f"The program is run with {quoted(key[1])} for a key.")
            break
    worked = max((call.step for call in trace.calls if call.error is None and call.recorded), default=-1)
    failed = [call for call in programs if call.step > worked and call.error]
    if failed and not trace.once(forced_stop) and not _is_mended_in_answer(trace, failed[-1]):
        error = failed[0].error or ""
        answers = any(call.kind == "finish" and call.step > failed[-1].step for call in trace.calls)
        later = "no program worked between it and the answer" if answers else "no later program worked"
        message = f"The program failed with {quoted(error, 100)}, and {later}."
        yield CODE_NEVER_WORKED.at(failed[0].step, message, detail=normalised(error.partition(":")[0]))


def _is_mended_in_answer(trace: Trace, failed: Call) -> bool:
    """The program that hands in the answer has no output to show that it worked."""
    answers = (call for call in trace.calls if call.step > failed.step and call.error is None)
    return any(fuzz.ratio(call.key[1][:5000], failed.key[1][:5000]) >= _SAME_PROGRAM for call in answers)


@detector(NOTHING_LOOKED_UP)
def unsupported_answers(trace: Trace) -> Iterator[Observation]:
    """Several agents talk, and none of them looks anything up."""
    speakers = {step.actor for step in trace.steps if step.kind == "message"}
    if len(speakers) > 1 and not trace.calls and not any(action.kind in LOOKUPS for action in trace.actions):
        message = f"{len(speakers)} agents talk, and the log shows no search, page or program run."
        first_reply = next(step.step for step in trace.steps[1:] if step.kind == "message")
        yield NOTHING_LOOKED_UP.at(first_reply, message)
