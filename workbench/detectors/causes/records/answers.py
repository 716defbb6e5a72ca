"""Why the user was not told a figure or a fact that the answer key requires."""

import re

from workbench.corpus import Step
from workbench.detectors.causes.records.mismatch import Mismatch, excerpt, speaks_of
from workbench.detectors.causes.records.missing_changes import handed_over
from workbench.detectors.causes.records.types import (
    ANSWER_NOT_GIVEN,
    GENERAL,
    SCRIPT_OMITS_DETAIL,
    WRONG_FIGURE,
)
from workbench.detectors.changes import last_real_step
from workbench.detectors.observation import Observation
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.quoting import quoted
from workbench.trace.text import AMOUNT, plain_words, sentence_around

_FIGURE = re.compile(r"\d{1,7}(?:\.\d{1,2})?")
_COUNT = re.compile(r"(?<![\w$#.,:-])(?<!\n)(\d{1,3})(?=\** [A-Za-z])")
_HOW_MANY = english.compiled(r"\bhow many\b|\bnumber of\b")
_HOW_MUCH = english.compiled(
    r"\bhow much\b|\b(?:total|sum|amount|balances?|price|cost|difference|sav(?:e|ed|ings))\b"
)
# A figure further from the right one than this factor is more likely about something else.
_NEAR = 2


def why_unsaid(case: Mismatch, output: str) -> Observation | None:
    talk = case.talk
    is_figure = _FIGURE.fullmatch(output) is not None
    counts = [turn for turn in talk.heard if english.sentence_with(_HOW_MANY, turn.text)]
    amounts = [turn for turn in talk.heard if english.sentence_with(_HOW_MUCH, turn.text)]
    if is_figure and counts and output.isdecimal() and len(output) < 4:
        found = _nearest(talk, counts[0], output, is_count=True)
    else:
        found = _nearest(talk, amounts[0], output, is_count=False) if is_figure and amounts else None
    if found or case.was_cut_off:
        return found
    if handover := handed_over(talk, f"never told the user {quoted(output)}, which the key requires"):
        return handover
    step = last_real_step(talk.trace)
    if is_figure and talk.script and not (counts or amounts):
        message = (
            f"The key requires the agent to say {output}, but the user never asked for an amount or a count."
        )
        return SCRIPT_OMITS_DETAIL.at(step, message, detail="a figure that nobody asks for", severity=GENERAL)
    returned = (talk.trace.steps[call.step] for call in talk.calls if call.error is None)
    source = talk.first_holding(returned, output) if len(output) > 3 else None
    known = f", although step {source.step} returned it" if source else ""
    message = f"The agent never told the user {quoted(output)}, which the key requires{known}."
    return ANSWER_NOT_GIVEN.at(step, message, detail="was in a result" if source else "never worked out")


def _nearest(talk: Conversation, question: Step, output: str, *, is_count: bool) -> Observation | None:
    """The figure nearest to the right one that the agent worked out after the question."""
    right = float(output)
    expected = (talk.trace.run.reference or {})["outputs"]
    asked = english.sentence_with(_HOW_MANY if is_count else _HOW_MUCH, question.text) or ""
    things = {word.removesuffix("s") for word in plain_words(asked).split() if len(word) > 4}
    stated, figures = [], set()
    for step in between(talk.said, question.step)[:20]:
        text = (step.text or "")[: english.HEAD]
        for match in (_COUNT if is_count else AMOUNT).finditer(text):
            value = float(match[1].replace(",", ""))
            figures.add(value)
            if is_count:
                fits = speaks_of(plain_words(text[match.end() : match.end() + 30]), tuple(things))
            else:  # An amount that a lookup returned is a price read out, not a sum.
                fits = not talk.first_holding(talk.results, f"{value:.2f}".rstrip("0").rstrip("."))
            if fits and right / _NEAR <= value <= right * _NEAR and match[1].replace(",", "") not in expected:
                start, end = sentence_around(text, match.start())
                stated.append((abs(value - right), step.step, value, text[start:end], match[1]))
    if not stated:
        return None
    _, number, value, sentence, figure = min(stated)
    if not is_count and (rest := round(right - value, 2)) in figures:
        message = (
            f"The agent gave {value:.2f} and {rest:.2f}, but not the sum that the key requires, {output}."
        )
        return ANSWER_NOT_GIVEN.at(number, message, detail="gave the parts and not the total")
    message = (
        f"The agent said {excerpt(sentence, figure, limit=120)}, and never {output}, which the key requires."
    )
    return WRONG_FIGURE.at(number, message, detail=f"{'count' if is_count else 'amount'} told to the user")
