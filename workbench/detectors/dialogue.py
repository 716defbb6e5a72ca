"""What the user's words show: the misalignment, disengagement and satisfaction of the Signals taxonomy."""

import re
from collections.abc import Iterator
from itertools import pairwise

from workbench.corpus import Step
from workbench.detectors.observation import Family, Observation, ObservationType, Tag
from workbench.detectors.registry import detector
from workbench.trace import english
from workbench.trace.domains import Topic
from workbench.trace.english import compiled, folded
from workbench.trace.quoting import quoted
from workbench.trace.trace import Trace

USER_CORRECTION = ObservationType(
    "user_correction", Family.MISALIGNMENT, "User corrects the agent", 0.4,
    "Turn the corrections that recur into lines of the agent's instructions, and have it restate the request "
    "before it acts.",
)  # fmt: skip
USER_REPHRASE = ObservationType(
    "user_rephrase", Family.MISALIGNMENT, "User asks again", 0.3,
    "Have the agent check earlier turns before it asks or answers.",
)  # fmt: skip
WORK_UNDONE = ObservationType(
    "work_undone", Family.MISALIGNMENT, "User undoes the agent's work", 0.5,
    "Have the agent propose a change of this size before it makes it.",
    tags=Tag.REPLACEABLE,
)  # fmt: skip
USER_CONFUSION = ObservationType(
    "user_confusion", Family.MISALIGNMENT, "User is confused", 0.25,
    "Ask for shorter replies, with one question at a time.",
)  # fmt: skip
ESCALATION = ObservationType(
    "escalation", Family.DISENGAGEMENT, "User asks for a person", 0.3,
    "Read the turn before: the agent may lack a tool or a permission that users need.",
)  # fmt: skip
USER_QUIT = ObservationType(
    "user_quit", Family.DISENGAGEMENT, "User gives up", 0.35,
    "Read the turn before, and remove the obstacle that it names.",
)  # fmt: skip
USER_FRUSTRATION = ObservationType(
    "user_frustration", Family.DISENGAGEMENT, "User is frustrated", 0.25,
    "Check whether the complaint is about the agent or about the policy.",
)  # fmt: skip
SATISFACTION = ObservationType(
    "satisfaction", Family.SATISFACTION, "User is satisfied", 0.0,
    "Nothing to change.",
)  # fmt: skip
DRAGGING = ObservationType(
    "dragging", Family.STAGNATION, "Conversation drags on", 0.15,
    "Have the agent ask for all that it needs in one message.",
)  # fmt: skip

_CORRECTS = (
    r"that(?:'s| is) (?:not (?:what|right|correct|the)|wrong|incorrect)|not what i (?:asked|meant|want|said)"
    r"|i (?:did not|didn't|never) (?:ask|say|want|request|mean)|no, i (?:meant|said|asked)"
    r"|you (?:misunderstood|got (?:it|that) wrong|forgot|missed|made a mistake|broke)|(?:the|a) wrong \w+"
    r"|there(?:'s| is| must be| might be| may be| seems to be| has been|'s been) (?:a|some) "
    r"(?:mistake|misunderstanding|mix-?up)|please (?:undo|revert)"
)
_STILL_FAILS = (
    r"still (?:not working|broken|fail\w+|does ?n[o']t)|(?:that|it) (?:did|does) ?n[o']t (?:work|help)"
)
_PHRASES = {
    USER_CORRECTION: f"{_CORRECTS}|{_STILL_FAILS}",
    USER_REPHRASE: r"(?:as|like) i (?:already )?(?:said|mentioned|told you)|i (?:already|just) (?:said"
    r"|told you|gave you)"
    r"|let me (?:rephrase|repeat|say it again)",
    USER_CONFUSION: r"i (?:don't|do not) (?:understand|follow|get it)|what do you mean"
    r"|i(?:'m| am) (?:\w+ ){0,2}confused"
    r"|(?:makes no|doesn't make) sense",
    ESCALATION: r"(?:speak|talk|transfer(?: me|red)?|connect(?: me|ed)?) (?:to|with) (?:a |an |the |your )?"
    r"(?:human|real person|live agent|supervisor|manager|representative|someone)|escalate (?:this|it|my)",
    USER_QUIT: r"i give up|forget (?:it|about it)|never ?mind|i(?:'ll| will) (?:just )?(?:do it myself"
    r"|go elsewhere"
    r"|take my business)|waste of (?:my )?time",
    USER_FRUSTRATION: r"frustrat\w+|unacceptable|ridiculous|useless|(?:really|very|quite"
    r"|so) (?:disappoint\w+|upset"
    r"|annoy\w+)|not (?:happy|helpful|acceptable)|wtf",
}
_SAYS = {
    USER_CORRECTION: "corrects the agent",
    USER_REPHRASE: "has to say it again",
    WORK_UNDONE: "takes the work back",
    USER_CONFUSION: "does not follow",
    ESCALATION: "wants to be handed over",
    USER_QUIT: "drops the request",
    USER_FRUSTRATION: "complains",
}
_TROUBLE = {check: compiled(rf"\b(?:{phrases})\b") for check, phrases in _PHRASES.items()}
# At a service desk, "it still fails" is how troubleshooting goes on, and blames nobody.
_AT_A_DESK = _TROUBLE | {USER_CORRECTION: compiled(rf"\b(?:{_CORRECTS})\b")}
_ANY_TROUBLE = compiled(rf"\b(?:{'|'.join(_PHRASES.values())})\b")
# What comes before a phrase can make it a condition, a denial, or the user's own mistake.
_NOT_MEANT = compiled(
    r"\b(?:if|in case|otherwise)\b|\b(?:no need|don't|not|never)(?: (?:need|want|have|to|be))* $"
    r"|\bi(?:'ve)? (?:\w+ ){0,2}(?:gave|given|provided|entered|typed|sent|ordered|picked|chose)(?: you)? $"
)
# Someone who directs an agent's work is terser than a customer, and "no" is seldom an answer to a form.
_AT_WORK = {
    WORK_UNDONE: compiled(
        r"(?:^|[.,!?] |\b(?:please|can you|could you|let's|just|and|no) )(?:undo|revert|roll ?back)"
        r" (?:that|this|it|those|these|all|everything|your|what you|the (?:last )?(?:change|edit)s?)\b"
        r"|(?:^|let's |please )(?:undo|revert|roll ?back)(?:$|[,.!])|\b(?:put|change) (?:it|that|them) back\b"
        r"|\bi(?:'ve| have| just)* (?:reverted|undid|undone|rolled back|discarded) (?:that|it|your)"
    ),
    USER_REPHRASE: compiled(
        rf"\b(?:{_PHRASES[USER_REPHRASE]}|i (?:told|asked) you|how many times|i said\b)|^again[,:]"
    ),
    USER_CORRECTION: compiled(
        r"^\W*(?:(?:oh|hm+|um+|ah|actually|sorry|ok(?:ay)?)\W+)?"
        r"(?:no(?:pe)?\b[,.!]* (?:it|that|this|i|we|you|the\w*|not|no|don'?t|do|just|use|keep)\b|wrong\b"
        r"|(?:wait|stop)[,.!]|not (?:quite|like|that)\b|too (?:much|many|long|complex|complicated|verbose)\b)"
        rf"|\b(?:{_PHRASES[USER_CORRECTION]}|why (?:did|didn'?t|are|would) you"
        r"|you (?:did ?n[o']?t|should ?n[o']?t have|should have|were supposed|have ?n[o']t|removed|deleted)"
        r"|(?:but )?i thought (?:we|you)|i (?:don'?t|do not) (?:want|like) (?:that|this|it)"
        r"|still (?:see\w*|get\w*|show\w*|the same|happen\w*|wrong|red)|(?:is|are)(?: not|n'?t) working"
        r"|is(?: not|n'?t) (?:correct|right)|let's not|but .{0,40}(?:is|are) still|is also missing"
        r"|(?:does ?n[o']?t|did ?n[o']?t) (?:seem to )?work|same (?:error|issue|problem))\b"
    ),
}
_PASTED_ERROR = compiled(r"(?m)^\W*(?:(?:\w*error|fatal|panic): \S|traceback \(most|--- fail|failed \S+::)")
_CONCEDES = compiled(
    r"\byou(?:'re| are| were) (?:\w+ )?(?:right|correct)\b|\bgood catch\b|\bmy (?:mistake|bad|apologies)\b"
    r"|\bi apologi[sz]e\b|\bi (?:misunderstood|misread)\b|\bfor the correction\b"
)
_OPENING = 300
_CONTENT = re.compile(
    r"\b(?:(?P<success>(?:that|it) work(?:ed|s now)|(?:is|it's) (?:now )?(?:working|fixed|resolved))"
    r"|(?P<confirmation>perfect|exactly what|looks (?:good|great))|(?P<gratitude>thanks?|appreciate))\b"
)
_CLOSING: dict[str | None, str] = {
    "success": "word that it worked",
    "confirmation": "approval",
    "gratitude": "thanks",
}
_DRAGS_AT = 10
_HEAD = 600


@detector(*_PHRASES, WORK_UNDONE, DRAGGING, SATISFACTION)
def user_signals(trace: Trace) -> Iterator[Observation]:
    """The user corrects the agent, asks again, is confused, asks for a person, gives up or complains.

    Each counts once a run, where it first shows after the opening request. In work on code, every correction,
    repeated request and request to undo counts, and so do an error pasted back after a change and a remark
    that the agent concedes. Also ten or more user turns, and closing thanks, which have a severity of 0.
    """
    replies = trace.prompts[1:]
    pending = dict(_AT_A_DESK if trace.topics == Topic.RECORDS else _TROUBLE)
    if Topic.CODE in trace.topics and Topic.PAGES not in trace.topics:
        pending = {check: phrases for check, phrases in pending.items() if check not in _AT_WORK}
        yield from _corrections_at_work(trace)
    for turn in replies:
        text = (turn.text or "")[: 2 * _HEAD]
        lowered = folded(text[:_HEAD])
        for check, phrases in list(pending.items()) if _ANY_TROUBLE.search(lowered) else ():
            if sentence := english.sentence_with(phrases, text, unless=_NOT_MEANT):
                del pending[check]
                message = f"The user {_SAYS[check]}: {quoted(sentence, 140)}"
                yield check.at(turn.step, message, evidence=_provoked_by(trace, turn), quote=sentence)
    if len(replies) + 1 >= _DRAGS_AT:
        yield DRAGGING.at(replies[_DRAGS_AT - 2].step, f"The user needed {len(replies) + 1} turns in all.")
    if replies and (content := _CONTENT.search((replies[-1].text or "")[:_HEAD].lower())):
        yield SATISFACTION.at(
            replies[-1].step, f"The user ends with {_CLOSING[content.lastgroup]}.", detail=content.lastgroup
        )


def _corrections_at_work(trace: Trace) -> Iterator[Observation]:
    bounds = [*(turn.step for turn in trace.prompts), len(trace.steps)]
    for before, (start, end) in zip(bounds, pairwise(bounds[1:]), strict=False):
        turn, work = trace.steps[start], range(before + 1, start)
        if not any(trace.steps[step].kind in ("message", "tool") for step in work):
            continue
        has_changed = any(trace.actions[step].changes_state for step in work)
        if found := _correction_in(turn.text or "", trace.steps[start + 1 : end], has_changed):
            check, detail, says, words = found
            message = f"The user {says}: {quoted(words, 140)}"
            yield check.at(start, message, evidence=_provoked_by(trace, turn), detail=detail)


def _correction_in(
    text: str, answer: list[Step], has_changed: bool
) -> tuple[ObservationType, str | None, str, str] | None:
    """Only a turn's opening is searched for phrases, since the rest is often pasted."""
    for check, phrases in _AT_WORK.items():
        if (has_changed or check is not WORK_UNDONE) and (
            sentence := english.sentence_with(phrases, text[:_OPENING], unless=_NOT_MEANT)
        ):
            return check, None, _SAYS[check], text[text.find(sentence) :]
    if has_changed and (error := english.sentence_with(_PASTED_ERROR, text[:_HEAD])):
        return USER_CORRECTION, "error pasted back", "brings back an error after the agent's changes", error
    said = [step.text or "" for step in answer if step.kind == "message"]
    if any(_CONCEDES.search(folded(message[:100])) for message in said[:2]):
        return USER_CORRECTION, None, "raises a point that the agent concedes", text
    return None


def _provoked_by(trace: Trace, turn: Step) -> list[int]:
    return [step.step for step in trace.steps[max(turn.step - 1, 0) : turn.step] if step.kind == "message"]
