"""Features of what the agents wrote: who brought something new, on what ground, and what came of it.

The cues are English. In another language the features that count numbers and words still work.
"""

import math
import re
from collections.abc import Iterable

from workbench.diagnosis.actions import CODE_OUTPUT
from workbench.diagnosis.localizer.turns import Feature, Turn, Turns

FEATURES = {
    "brief": Feature(-1.5),
    "announces": Feature(-0.7),
    "novelty": Feature(1.0, "Most of what it says is new to the run."),
    "contributes": Feature(0.5),
    "first_contribution": Feature(0.8, "It is the first real contribution, on which the rest builds."),
    "earlier_contributions": Feature(-0.7),
    "writes_code": Feature(0.2, "It writes code."),
    "repairs_code": Feature(-0.4),
    "unsourced_numbers": Feature(0.5, "It states numbers that no earlier step holds."),
    "first_unsourced_numbers": Feature(0.5, "It is the first to state numbers that no earlier step holds."),
    "assumes": Feature(0.4, "It admits to assumed or made-up data."),
    "first_assumption": Feature(0.6, "It is the first to fall back on assumed or made-up data."),
    "glosses_over_failure": Feature(0.5, "It moves on after code failed, without running any."),
    "first_conclusion": Feature(0.5, "It is the first to draw a conclusion."),
    "origin_of_answer": Feature(1.0, "What the run concludes first appears here."),
    "takes_up_result": Feature(0.7, "It decides what to make of another agent's result."),
    "gives_up": Feature(0.5, "The agent says that it cannot do what was asked."),
    "last_word": Feature(0.3, "It is the agent's last word."),
    "near_expected_output": Feature(3.0),
}

_HEAD, _TAIL = 3000, 1000
_BRIEF = 80
_DIGITS = bytes(byte if chr(byte) in "0123456789." else 32 for byte in range(256))
_LETTERS = bytes(
    ord(chr(byte).lower()) if chr(byte).isalnum() and byte < 128 else byte if byte > 127 else 32
    for byte in range(256)
)
_ASSUMES = (
    "assum", "simulat", "hypothetic", "mock", "synthetic", "placeholder", "dummy", "sample data",
    "example data", "for demonstration", "replace with", "replace this", "manually", "estimat",
)  # fmt: skip
_CONCLUDES = (
    "answer is", "final answer", "therefore", "thus,", "conclu", "the result is", "in summary",
    "task is complete", "terminate",
)  # fmt: skip
_INTENDS = ("i will", "i'll", "let's", "let me", "we will", "we need to", "please")
_GIVES_UP = ("i can't", "i cannot", "i'm unable", "i am unable", "i can’t", "i’m unable", "not possible")
_ANNOUNCES_NO_CODE = re.compile(r"\bno code\b.{0,60}\b(?:execute|run)\b")


def add_features(turns: Turns) -> None:
    spoken = [turn for turn in turns.all if turn.role == "message"]
    if spoken:
        spoken[-1].features["last_word"] = 1.0
    _numbers(turns)
    if turns.setting in ("chat", "led"):
        _teamwork(turns)
    else:
        _mark_first("gives_up", (turn for turn in spoken if _says(turn.text[:400].lower(), _GIVES_UP)))
        _mark_first("first_assumption", (t for t in spoken if _says(t.text[:400].lower(), _ASSUMES)))


def add_expected_outputs(turns: Turns) -> None:
    """Where an expected number was never said, find the message that gave another in its place."""
    outputs = (turns.trace.run.reference or {}).get("outputs")
    expected = {number for output in outputs or () for number in _numbers_in(str(output))}
    said = [(turn, _numbers_in(turn.text)) for turn in turns.all if turn.role == "message"]
    for wanted in sorted(expected.difference(*(numbers for _, numbers in said))):
        for turn, numbers in said:
            # A long number is an id, which its shape gives away. A short one must be of the agent's making.
            pool = numbers if len(wanted) > 8 else turn.unsourced
            if alike := sorted(number for number in pool - expected if _alike(number, wanted)):
                turn.features["near_expected_output"] = 1.0
                turn.note = f"It says {alike[0].decode()}, where the answer key has {wanted.decode()}."
                break


def _alike(a: bytes, b: bytes) -> bool:
    return len(a) == len(b) and a.find(b".") == b.find(b".")


def _numbers(turns: Turns) -> None:
    """Mark the messages that state numbers which nobody gave and no tool returned."""
    trace = turns.trace
    stating = [
        t
        for t in turns.all
        if t.role == "message" and trace.actions[t.step.step].kind not in ("read", "search")
    ]
    known, read_to = _numbers_in(trace.run.task or ""), 0
    for turn in stating:
        if not (numbers := _numbers_in(_prose(turn.text)) - known):
            continue
        for step in trace.steps[read_to : turn.first]:
            known |= _numbers_in(step.result or step.text or "")
        read_to = max(read_to, turn.first)
        turn.unsourced = {n for n in numbers if len(n) > 1 and known.isdisjoint(_spellings(n))}
        if turn.unsourced:
            turn.features["unsourced_numbers"] = min(1.0, math.log1p(len(turn.unsourced)) / 2)
    _mark_first("first_unsourced_numbers", (turn for turn in stating if turn.unsourced))


def _spellings(number: bytes) -> tuple[bytes, ...]:
    bare = number.rstrip(b"0").rstrip(b".") if b"." in number else number
    return number, bare, bare + b".0", bare + b".00", bare + b"0" * (b"." in bare)


def _teamwork(turns: Turns) -> None:
    known: set[bytes] = words_in(turns.trace.run.task or "")
    brought: list[tuple[Turn, set[bytes]]] = []
    contributions = 0
    for before, turn in zip([None, *turns.all], turns.all, strict=False):
        text = _clipped(turn.text)
        words = words_in(text)
        new = words - known
        known |= new
        # What code prints is its author's doing.
        brought.append((before if turn.role == "output" and before else turn, new))
        if turn.role in ("thought", "direction"):
            turn.features["brief"] = float(len(text) < _BRIEF)
            if before and before.role in ("message", "call", "output"):
                turn.features["takes_up_result"] = 1.0
        elif turn.role in ("message", "briefing"):
            turn.features["novelty"] = len(new) / (len(words) + 10) if turn.role == "message" else 0.0
            _read_message(turn, text.lower(), before, turns)
        elif turn.role == "call":
            turn.features["contributes"] = 1.0
        if turn.role not in ("context", "request"):
            turn.features["earlier_contributions"] = math.log1p(contributions)
        contributions += "contributes" in turn.features
    _mark_first("first_contribution", (turn for turn in turns.all if "contributes" in turn.features))
    _mark_first("first_assumption", (turn for turn in turns.all if "assumes" in turn.features))
    concluding = [turn for turn in turns.all if turn.features.pop("concludes", 0)]
    _mark_first("first_conclusion", concluding)
    _origin_of_answer(turns, concluding, brought)


def _read_message(turn: Turn, lowered: str, before: Turn | None, turns: Turns) -> None:
    features, actions = turn.features, turns.trace.actions
    acts = actions[turn.step.step].kind in ("read", "search")
    writes_code = actions[turn.step.step].kind == "execute" or "```python" in lowered
    if turn.role == "briefing":
        if writes_code:
            features["writes_code"] = features["contributes"] = 1.0
        return
    if acts:
        features["contributes"] = 1.0
        return
    if _ANNOUNCES_NO_CODE.search(lowered, 0, 120):
        del features["message"]
        turn.role, features["output"] = "output", 1.0
        return
    after_failure = before is not None and before.role == "output" and _failed(before.text)
    concludes = not writes_code and len(lowered) >= _BRIEF and _says(lowered[-600:], _CONCLUDES)
    substance = writes_code or concludes or bool(turn.unsourced)
    announces = not substance and _says(lowered[-200:], _INTENDS)
    flags = {
        "brief": len(lowered) < _BRIEF and not substance,
        "announces": announces,
        "contributes": substance or (len(lowered) >= _BRIEF and not announces),
        "writes_code": writes_code,
        "repairs_code": writes_code and after_failure,
        "glosses_over_failure": after_failure and not writes_code and substance,
        "assumes": _says(lowered, _ASSUMES),
        "concludes": concludes,
    }
    features.update((name, 1.0) for name, raised in flags.items() if raised)


def _origin_of_answer(turns: Turns, concluding: list[Turn], brought: list[tuple[Turn, set[bytes]]]) -> None:
    """Share the names and numbers of the conclusion out among the turns that first brought them."""
    last = concluding or [turn for turn in turns.all if "contributes" in turn.features]
    if not last:
        return
    particulars = words_in(" ".join(_PARTICULAR.findall(_prose(last[-1].text)[-600:])))
    counts = [(turn, len(new & particulars)) for turn, new in brought if turn.role in ("message", "call")]
    total = sum(count for _, count in counts) + 1
    for turn, count in counts:
        if count:
            turn.features["origin_of_answer"] = turn.features.get("origin_of_answer", 0.0) + count / total


_PARTICULAR = re.compile(r"\*\*[^*\n]+\*\*|\d[\d.,]+|(?<=[a-z,:] )[A-Z][a-z]+")


def _failed(output: str) -> bool:
    status = CODE_OUTPUT.match(output)
    return status is not None and (status[1] != "0" or len(output) < 60)


def _mark_first(feature: str, turns: Iterable[Turn]) -> None:
    if first := next(iter(turns), None):
        first.features[feature] = 1.0


def _says(lowered: str, cues: tuple[str, ...]) -> bool:
    return any(map(lowered.__contains__, cues))


def _clipped(text: str) -> str:
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} {text[-_TAIL:]}"


def _prose(text: str) -> str:
    """A message without its code blocks."""
    return _clipped(" ".join(text.split("```")[::2]))


def _numbers_in(text: str) -> set[bytes]:
    # Translating bytes is ten times as fast as a regular expression, and every tool result passes here.
    return set(f"{text} ".encode().translate(_DIGITS, b",").replace(b". ", b" ").split())


def words_in(text: str) -> set[bytes]:
    return set(text.encode().translate(_LETTERS).split())
