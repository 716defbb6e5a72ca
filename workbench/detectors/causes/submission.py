"""What a coding run handed in, against what it edited, checked and said."""

from collections.abc import Iterator

from workbench.detectors.causes.stops import forced_stop
from workbench.detectors.claims import closing_words
from workbench.detectors.edits import (
    checks,
    final_checks,
    fix_edits,
    project_edits,
    ran_test_suite,
    submitted_patch,
    undoing,
)
from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.phrasing import listed
from workbench.trace import english
from workbench.trace.domains import Topic
from workbench.trace.paths import file_name, is_test_file, patched_files
from workbench.trace.quoting import quoted, shortened
from workbench.trace.trace import Trace

EMPTY_PATCH = ObservationType(
    "empty_patch", Family.CODING, "Submits an empty patch", 0.91,
    "Show the agent its diff before it submits, and refuse an empty one.",
    kind="cause",
)  # fmt: skip
CLAIMED_EDIT_MISSING = ObservationType(
    "claimed_edit_missing", Family.CLAIMS, "Reports an edit that is not in its patch", 0.78,
    "Give the agent an edit tool that fails when nothing matches, and show it its diff before it submits.",
    kind="cause",
)  # fmt: skip
GAP_LEFT_OPEN = ObservationType(
    "gap_left_open", Family.CODING, "Notices a case that its fix misses, and leaves it", 0.48,
    "Tell the agent that every case which it finds to be wrong is part of the task.",
    kind="cause",
)  # fmt: skip
FAILURE_DISMISSED = ObservationType(
    "failure_dismissed", Family.CODING, "Submits although its own check fails", 0.39,
    "Refuse a submission while a check fails, unless the agent shows that it failed before its change too.",
    kind="cause",
)  # fmt: skip
NEVER_REPRODUCED = ObservationType(
    "never_reproduced", Family.CODING, "Changes the code without reproducing the problem first", 0.42,
    "Require a script or test that fails before the change and passes after it.",
    kind="cause",
)  # fmt: skip
FIX_NOT_TESTED = ObservationType(
    "fix_not_tested", Family.CODING, "Submits without running the project's tests on the fix", 0.37,
    "Put the project's test command in the prompt, and require a run of it after the last edit.",
    kind="cause",
)  # fmt: skip

_REPORTS_EDIT = english.compiled(r"\b(?:modified|changed|updated|edited|patched|fixed|added|implemented)\b")
_TAKES_BACK = english.compiled(r"\b(?:revert|restor|undid|undo|remov|delet|instead|temporar|not )")
_SETTLES_FOR_LESS = english.compiled(
    r"\b(?:won't|will not|doesn't|does not) (?:fix|solve|handle|cover) (?:this|that) (?:case|scenario)"
    r"|\bi(?: will|'ll) (?:stick (?:to|with) (?:only )?fixing|only fix|not fix)\b"
    r"|\b(?:remaining|other|edge) cases? (?:is|are) (?:out of|beyond the) scope"
)


@detector(EMPTY_PATCH, CLAIMED_EDIT_MISSING, topic=Topic.CODE)
def lost_edits(trace: Trace) -> Iterator[Observation]:
    """A diff that is empty, or lacks a file which the agent edited and reports as changed."""
    patch = trace.once(submitted_patch)
    if patch is None or trace.once(forced_stop):
        return
    if not patch.strip():
        yield empty_patch(trace)
    elif patched := patched_files(patch):
        said = [*(message.text for message in trace.messages[-1:]), *map(closing_words, trace.calls[-1:])]
        claims = list(english.sentences_with(_REPORTS_EDIT, "\n".join(filter(None, said))))
        in_patch = set(map(file_name, patched))
        for name, edits in trace.once(project_edits).items():
            if name not in in_patch and not is_test_file(name) and _reports_editing(claims, name):
                undone = undoing(trace, name)
                yield CLAIMED_EDIT_MISSING.at(
                    (undone or edits[-1]).step,
                    f"The agent reports changing {name}, but its patch has only {listed(patched)}.",
                    evidence=[edits[-1].step, trace.last_agent_step],
                    detail="edit undone" if undone else "edit had no effect",
                )
                return


@detector(GAP_LEFT_OPEN, FAILURE_DISMISSED, NEVER_REPRODUCED, FIX_NOT_TESTED, topic=Topic.CODE)
def unchecked_fixes(trace: Trace) -> Iterator[Observation]:
    """In a run that hands in a patch, what was run before and after the fix, and a gap that it admits."""
    edits, final = trace.once(fix_edits), trace.once(final_checks)
    if not edits or not trace.once(submitted_patch) or trace.once(forced_stop):
        return
    first, last = edits[0].step, edits[-1].step
    if not any(call.step < first for call in trace.once(checks)):
        yield NEVER_REPRODUCED.at(first, "No check was run before this first edit.")
    if not final:
        yield FIX_NOT_TESTED.at(last, "No check was run after this last edit.", detail="nothing run")
    elif not ran_test_suite(trace):
        message = "No command such as pytest followed this last edit."
        yield FIX_NOT_TESTED.at(last, message, evidence=[final[-1].step], detail="only scripts run")
    if final and final[-1].error:
        message = f"The last check before submitting failed, printing {quoted(final[-1].error, 100)}."
        yield FAILURE_DISMISSED.at(final[-1].step, message)
    for said in (message for message in trace.messages if message.step > first):
        if sentence := english.sentence_with(_SETTLES_FOR_LESS, said.text):
            yield GAP_LEFT_OPEN.at(said.step, f"The agent says: {quoted(sentence, 160)}", quote=sentence)
            return


def empty_patch(trace: Trace) -> Observation:
    """Why a patch that is known to be empty is so."""
    edits = [(calls[-1].step, name) for name, calls in trace.once(project_edits).items()]
    step, name = max(edits, default=(trace.last_agent_step, ""))
    if not name:
        detail, message = "no edit seen", "The submitted patch is empty."
    elif undone := undoing(trace, name):
        message = (
            f"The agent edited {shortened(name)} in step {step}, undid that here, and submitted nothing."
        )
        step, detail = undone.step, "fix reverted"
    else:
        detail, message = (
            "edit had no effect",
            f"This edits {shortened(name)}, but the submitted patch is empty.",
        )
    return EMPTY_PATCH.at(step, message, detail=detail, proven=True)


def _reports_editing(claims: list[str], name: str) -> bool:
    before = (claim.partition(name)[0] for claim in claims if name in claim)
    return any(not _TAKES_BACK.search(english.folded(words)) for words in before)
