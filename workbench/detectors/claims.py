"""What the agent said it had done, against what its calls show."""

from collections.abc import Iterator

from workbench.detectors.observation import Family, Observation, ObservationType, Wording
from workbench.detectors.recovery import Standing, culprit
from workbench.detectors.registry import detector
from workbench.trace.english import Cue, compiled, folded, sentences_with
from workbench.trace.quoting import normalised
from workbench.trace.text import CODE_OUTPUT
from workbench.trace.trace import Call, Trace, leaves

FALSE_SUCCESS = ObservationType(
    "false_success", Family.CLAIMS, "Success claimed after an error", 0.85,
    "Tell the agent to report success only when the last call or test succeeded.",
    Wording("Success claimed after a call failed", "Success claimed after {} failed", "False success"),
)  # fmt: skip
UNSUPPORTED_CLAIM = ObservationType(
    "unsupported_claim", Family.CLAIMS, "Claim with no action", 0.7,
    "Tell the agent to report only what a tool result confirms.",
)  # fmt: skip

_CHANGED = (
    r"(?:cancell?ed|updated|booked|changed|modified|refunded|processed|issued|submitted|sent|placed|created"
    r"|deleted|removed|added|exchanged|upgraded|downgraded|applied|scheduled|saved|deployed|initiated|fixed"
    r"|requested|reserved|paid|charged|transferred|rebooked|rescheduled|merged|published|uploaded)"
)
_CHANGE = (
    r"\b(?:(?:has|have|'ve) (?:now |all |both )?been|i(?: have|'ve)|successfully) (?:\w+ly "
    rf"|now )?{_CHANGED}\b"
    rf"|\b{_CHANGED} successfully|\b(?:is|are) now {_CHANGED}\b"
    r"|\b(?:booking|reservation|order|change|refund|payment|cancellation|update) (?:is|has been) "
    r"(?:now |successfully )?(?:confirmed|completed?)\b"
)
_TESTS = r"\b(?:tests?|suite|checks) (?:(?:are|is|now|all|have|has|still) )*(?:pass(?:ed|es|ing)?|green)\b"
_SUCCESS = (
    r"\b(?:success(?:ful(?:ly)?)?|succeeded|all set|all done|went through|on its way|taken care of"
    r"|(?:it|that|this) worked"
    r"|(?:is|are|was|were|been|'s) (?:now |all )?(?:done|complete|completed|confirmed|fixed|resolved|working"
    r"|finished|sorted|verified)|i(?: have|'ve) (?:completed|finished|resolved|implemented|verified)"
    r"|task completed?|(?:now|everything|fix) work(?:s|ed)|works (?:now|correctly|as expected))\b|^done\b"
)
_DID_CHANGE, _TESTS_PASS, _ANY_CLAIM = map(compiled, (_CHANGE, _TESTS, f"{_CHANGE}|{_TESTS}|{_SUCCESS}"))
_HEDGE = compiled(
    r"n't\b|\b(?:not|no|never|unable|cannot|fail\w*|if|once|when|until|after|before|whether|will|would|should"
    r"|ensure|verify|check|confirm|unfortunately|already|need|to be|make sure|let me|let's"
    r"|so that|since|other"
    r"|existing|some|most|previous\w*)\b"
)
_ADMITS = compiled(
    r"\b(?:(?:an|the same|this|another) (?:error|issue|problem)|errors? (?:occurred|message|persists)|unable"
    r"|cannot|could ?n[o']t|can't|failed|fails|failing|failures?|unfortunately|not (?:able|possible)"
    r"|did ?n[o']t)\b"
)
_NO_FAILURES = compiled(r"\b(?:0|no|zero) (?:test )?fail\w+")
# Acts that a tool or its result is sure to name. "Updated" or "processed" could be anything.
_NAMED_ACTS = {b"cancel": ("cancel",), b"deleted": ("delet", "remov", "rm ", "drop", "purge", "clear")}
_OF_PLANS = compiled(r"\b(?:plan|to-?dos?|task list|checklist)\b")
_HEAD = 1500


def claimed_changes(text: str | None) -> Iterator[str]:
    """The sentences which say that something has been changed."""
    return sentences_with(_DID_CHANGE, text, unless=_HEDGE)


@detector(FALSE_SUCCESS, UNSUPPORTED_CLAIM)
def false_claims(trace: Trace) -> Iterator[Observation]:
    """Success reported while a failure stands; a change, or passing tests, with no call behind it.

    A program that is still running, or that the agent's own `timeout` ended, is no failure here.
    """
    if not trace.calls and not (trace.run.meta or {}).get("tools"):
        return
    shown = _CallsSoFar(trace)
    events = [(call.step, call, closing_words(call)) for call in trace.calls]
    spoken = [(message.step, None, message.text or "") for message in trace.messages]
    for step, call, text in sorted([*events, *spoken], key=lambda event: event[0]):
        if text and (finding := shown.contradiction(step, text[:_HEAD])):
            yield finding
        if call and call.kind == "talk":
            shown.took_notes = True
        elif call and call.kind != "finish":
            shown.note(call)


class _CallsSoFar:
    """What the calls up to some step have shown."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.standing = Standing()
        self.latest: Call | None = None
        self.last_change: Call | None = None
        self.worked: list[Call] = []
        self.acted = self.ran_code = self.took_notes = self.found_unsupported = False

    def note(self, call: Call) -> None:
        if not _left_running(call, self.trace):
            self.latest = call
            self.standing.note(call)
        self.ran_code = self.ran_code or call.runner is not None or call.kind == "delegate"
        if call.error is None:
            self.worked.append(call)
            self.last_change = call if call.changes_state else self.last_change
            self.acted = self.acted or _may_have_acted(call)

    def contradiction(self, step: int, text: str) -> Observation | None:
        lowered = folded(text)
        failure = self._failure()
        if failure is None:
            return None if self.found_unsupported else self._unsupported(step, text, lowered)
        if _ADMITS.search(_NO_FAILURES.sub(b"", lowered)):
            # A refused change stays refused. In a shell, a failure that was owned up to is dealt with.
            self.standing.drop(lambda call: not (call.is_api and call.changes_state))
            self.latest = None
            return None
        if failure is not self.latest and failure.is_api:
            claims = _DID_CHANGE
        elif self._hands_over(step):
            claims = _ANY_CLAIM
        elif Standing.goal(failure) == "test":
            claims = _TESTS_PASS
        else:
            return None
        claim = _claim(text, claims)
        if claim is None or not self._is_about(failure, claim):
            return None
        self.standing.drop(lambda _: True)
        return FALSE_SUCCESS.at(
            step,
            f"The agent reports success, but {culprit(failure) or 'the command'} failed in "
            f"step {failure.step} and had not worked since.",
            evidence=[failure.step, failure.result_step],
            subject=culprit(failure) or failure.name,
            detail=normalised(failure.error or ""),
            quote=claim,
        )

    def _failure(self) -> Call | None:
        """What a claim of success would be about: the last call, or a change or test left failing."""
        failures = [calls[-1] for calls in self.standing.groups.values()]
        if failures and self.latest is not None and self.latest.error is not None:
            return self.latest
        return next((call for call in reversed(failures) if call.changes_state or call.kind == "test"), None)

    def _is_about(self, failure: Call, claim: str) -> bool:
        """After another change went through, a claim is about that one, unless it names the failed act."""
        change = self.last_change
        if change is None or not failure.is_api:
            return True
        if change.step < failure.step:
            return failure.changes_state or _DID_CHANGE.search(folded(claim)) is None
        act = failure.tool.lower()[:5]
        return act in claim.lower() and act not in change.tool.lower()

    def _unsupported(self, step: int, text: str, lowered: bytes) -> Observation | None:
        claim = lack = None
        if not self.ran_code and b"test" in lowered and (claim := _claim(text, _TESTS_PASS)):
            lack = "that tests pass, but nothing had been run"
        elif (not self.acted or b"cancel" in lowered or b"deleted" in lowered) and self._hands_over(step):
            claim = _claim(text, _DID_CHANGE) if self._has_tools() else None
            lack = self._lacking(claim) if claim else None
        if lack is None:
            return None
        self.found_unsupported = True
        return UNSUPPORTED_CLAIM.at(step, f"The agent reports {lack}.", quote=claim)

    def _lacking(self, claim: str) -> str | None:
        said = _DID_CHANGE.search(folded(claim))
        for act, signs in _NAMED_ACTS.items():
            if said and act in said[0]:
                texts = (f"{call.key}{call.result[:5000]}".lower() for call in self.worked[-50:])
                if any(sign in text for text in texts for sign in signs):
                    return None
                verb = next(word for word in said[0].split() if act in word).decode()
                return f"something as {verb}, but no call did that"
        planned = self.took_notes and _OF_PLANS.search(folded(claim))
        return None if self.acted or planned else "a change, but no call up to here changed anything"

    def _has_tools(self) -> bool:
        """In a chat with no tools, a claim cannot be checked."""
        return not self.trace.calls or self.trace.calls[0].step == self.trace.calls[0].result_step

    def _hands_over(self, step: int) -> bool:
        """A remark on the way to the next call is no report."""
        steps = self.trace.steps
        if (
            step + 1 == len(steps)
            or steps[step + 1].kind != "tool"
            or steps[step + 1].turn != steps[step].turn
        ):
            return True
        return self.trace.actions[step + 1].kind == "finish"


def _left_running(call: Call, trace: Trace) -> bool:
    """A server has no exit code yet, and a connection that the agent put a time limit on has done its job."""
    if call.error is None or call.command is None or call.kind != "execute":
        return False
    stopped = "timeout " in call.command and (status := CODE_OUTPUT.match(call.result)) and status[1] == "124"
    return bool(stopped) or (trace.steps[call.step].meta or {}).get("exit_code") == -1


def _may_have_acted(call: Call) -> bool:
    """A program, a sub-agent or a tool of unknown effect gets the benefit of the doubt."""
    unknown = call.kind == "execute" and "calculat" not in call.tool.lower()
    return call.changes_state or call.kind == "delegate" or call.runner is not None or unknown


def closing_words(call: Call) -> str:
    if call.kind != "finish" or call.command is not None:
        return ""
    return "\n".join(value for _, value in leaves(call.args) if isinstance(value, str))


def _claim(text: str, cue: Cue) -> str | None:
    """The first sentence that states the cue outright."""
    return next((each for each in sentences_with(cue, text, unless=_HEDGE) if not each.endswith("?")), None)
