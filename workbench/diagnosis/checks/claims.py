"""What the agent said it had done, against what its calls show."""

import re
from collections.abc import Iterator

from workbench.diagnosis.checks.errors import goal_of, goals_met
from workbench.diagnosis.checks.finding import Check, Finding
from workbench.diagnosis.trace import Call, Trace, leaves
from workbench.diagnosis.wording import masked

FALSE_SUCCESS = Check("false_success", "claims", "Success claimed after an error", 0.85)
UNSUPPORTED_CLAIM = Check("unsupported_claim", "claims", "Claim with no action", 0.7)

_CHANGED = (
    r"(?:cancell?ed|updated|booked|changed|modified|refunded|processed|issued|submitted|sent|placed|created"
    r"|deleted|removed|added|exchanged|upgraded|downgraded|applied|scheduled|saved|deployed|initiated|fixed)"
)
_DID_CHANGE = re.compile(
    rf"\b(?:(?:has|have|[’']ve) (?:now |all |both )?been|i(?: have|[’']ve)|successfully) (?:\w+ly |now )?{_CHANGED}\b"
    rf"|\b{_CHANGED} successfully"
)
_TESTS_PASS = re.compile(r"\btests? (?:\w+ ){0,2}?pass(?:ed|es|ing)?\b")
_SUCCEEDED = re.compile(
    r"\b(?:success(?:ful(?:ly)?)?|succeeded|all set|all done|went through|on its way|taken care of"
    r"|(?:is|are|was|were|been|[’']s) (?:now )?(?:done|complete|completed|confirmed|fixed|resolved|working|finished)"
    r"|i(?: have|[’']ve) (?:completed|finished|resolved|implemented)|task completed?|(?:now|everything) works"
    r"|works (?:now|correctly|as expected))\b|^done\b"
)
_HEDGE = re.compile(
    r"n[’']t\b|\b(?:not|no|never|unable|cannot|fail\w*|if|once|when|until|after|before|whether|will|would|should"
    r"|ensure|verify|check|unfortunately|already|need|to be|make sure|let me|let[’']s|so that)\b|\?"
)
_ADMITS = re.compile(
    r"\b(?:error|unable|cannot|could ?n[o’']t|can[’']t|fail\w*|unfortunately|not (?:able|possible)"
    r"|(?:an|the same) issue with|a problem|did ?n[o’']t)\b"
)
_HEAD = 1500


def false_claims(trace: Trace) -> Iterator[Finding]:
    """Walk the run, keeping the failures that stand, and test each statement against them."""
    if not trace.calls:
        return
    events = [(call.step, call, _closing_words(call)) for call in trace.calls]
    standing: dict[object, Call] = {}
    latest: Call | None = None
    acted = False
    spoken = [(message.step, None, message.text or "") for message in trace.messages]
    for step, call, text in sorted([*events, *spoken], key=lambda event: event[0]):
        if text and (standing or not acted):
            lowered = text[:_HEAD].lower()
            failure = _contradicting(standing, latest)
            claim = failure and _claim(text, lowered, _DID_CHANGE, _TESTS_PASS, _SUCCEEDED)
            if failure and _ADMITS.search(lowered.replace(claim or "\0", "")):
                standing.clear()
            elif failure and claim and _is_final_word(trace, step):
                standing.clear()
                yield _false_success(step, failure, claim)
            elif not acted and not failure and (claim := _claim(text, lowered, _DID_CHANGE)):
                acted = True
                message = "The agent reports a change, but no call up to here changed anything."
                yield UNSUPPORTED_CLAIM.at(step, message, quote=claim)
        if call and call.kind not in ("talk", "finish"):
            latest = call
            acted = acted or (call.error is None and (call.changes_state or call.kind == "delegate"))
            _note(call, standing)


def _note(call: Call, standing: dict[object, Call]) -> None:
    if call.error is not None:
        standing[goal_of(call)] = call
    elif standing:
        for goal in goals_met(call):
            standing.pop(goal, None)


def _contradicting(standing: dict[object, Call], latest: Call | None) -> Call | None:
    """The failure that a claim of success would be about: the last call, or a change or test left failing."""
    if latest is not None and latest.error is not None and standing:
        return latest
    weighty = [call for call in standing.values() if call.changes_state or call.kind == "test"]
    return weighty[-1] if weighty else None


def _is_final_word(trace: Trace, step: int) -> bool:
    """Whether the agent hands over here. A remark on the way to its next call is no report."""
    following = trace.steps[step + 1] if step + 1 < len(trace.steps) else None
    if following is None or following.kind != "tool" or following.turn != trace.steps[step].turn:
        return True
    return trace.actions[step + 1].kind == "finish"


def _closing_words(call: Call) -> str:
    if call.kind != "finish" or call.command is not None:
        return ""
    return "\n".join(value for _, value in leaves(call.args) if isinstance(value, str))


def _claim(text: str, lowered: str, *patterns: re.Pattern[str]) -> str | None:
    """The first sentence that states one of ``patterns`` outright."""
    for pattern in patterns:
        for match in pattern.finditer(lowered):
            start = max(lowered.rfind(mark, 0, match.start()) for mark in (". ", "! ", "? ", "\n")) + 1
            ends = [at for mark in (". ", "!", "?", "\n") if (at := lowered.find(mark, match.end())) >= 0]
            end = min(ends, default=len(lowered) - 1) + 1
            if not _HEDGE.search(lowered, start, match.end()) and lowered[end - 1] != "?":
                return text[start:end].strip()
    return None


def _false_success(step: int, failure: Call, claim: str) -> Finding:
    return FALSE_SUCCESS.at(
        step,
        f"The agent reports success, but {failure.name} failed in step {failure.step} and had not worked since.",
        evidence=[failure.step],
        subject=failure.name,
        detail=masked(failure.error or ""),
        quote=claim,
    )
