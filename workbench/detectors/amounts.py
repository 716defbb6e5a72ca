"""Sums of money that the agent states, but that nothing it saw adds up to."""

import re
from collections.abc import Iterator
from itertools import accumulate

from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.trace.domains import Topic
from workbench.trace.english import HEAD
from workbench.trace.lineage import links, text_of
from workbench.trace.text import AMOUNT
from workbench.trace.trace import Trace

UNGROUNDED_AMOUNT = ObservationType(
    "ungrounded_amount", Family.GROUNDING, "Amount does not add up", 0.4,
    "Have the agent work out amounts with a tool.",
)  # fmt: skip

# It looks back only after a first digit, for which the search is several times as fast.
_NUMBER = re.compile(r"\d(?<![\w.-]\d)\d{0,6}(?:\.\d{1,20})?(?![\w:-])")
_LOOKS = 8
_NEARBY_STEPS = 6
_TERMS = 60
_MULTIPLES = range(1, 7)


@detector(UNGROUNDED_AMOUNT, topic=Topic.RECORDS)
def ungrounded_amounts(trace: Trace) -> Iterator[Observation]:
    """A sum of money that is new, and no sum, difference or multiple of the figures nearby."""
    if Topic.CODE in trace.topics:
        return
    new = [
        link
        for link in trace.once(links)
        if link.source is None and link.sort == "number" and not link.argument
    ]
    looked: set[str] = set()
    for link in new:
        if link.value in looked or len(looked) == _LOOKS:
            continue
        text = (trace.steps[link.step].text or "")[:HEAD]
        amounts = AMOUNT.findall(text)
        if link.value not in amounts:
            continue
        looked.add(link.value)
        wanted = _cents(link.value)
        stated = [cents for cents in map(_cents, amounts[:_TERMS]) if cents != wanted]
        # A message in JSON gives its figures with no currency sign.
        bare = _NUMBER.findall(text)[:200] if text.lstrip().startswith("{") else []
        stated += [cents for cents in map(_cents, bare) if cents != wanted]
        if not (
            _follows(wanted, stated)
            or link.value in AMOUNT.findall(str((trace.run.meta or {}).get("policy", "")))
            or _follows_from_earlier(trace, link.step, wanted, stated)
        ):
            message = (
                f"{link.value} appears nowhere earlier, and is no sum, "
                "difference or multiple of the figures nearby."
            )
            yield UNGROUNDED_AMOUNT.at(link.step, message, quote=link.value)
            return


def _follows_from_earlier(trace: Trace, step: int, wanted: int, stated: list[int]) -> bool:
    terms = list(stated)
    for earlier in reversed(trace.steps[max(step - _NEARBY_STEPS, 0) : step]):
        pattern = _NUMBER if earlier.kind == "tool" else AMOUNT
        terms += map(_cents, pattern.findall(text_of(earlier)[:8000])[:200])
    return _follows(wanted, terms)


def _follows(wanted: int, terms: list[int]) -> bool:
    """Whether ``wanted`` is a small multiple of a term, of a sum or difference of two, or of a subtotal."""
    singles, totals = {0, *terms}, {0, *accumulate(terms)}
    parts = [wanted // times for times in _MULTIPLES if wanted % times == 0]
    return any(
        any(part - term in singles or part + term in singles for term in singles)
        or any(part + total in totals for total in totals)
        for part in parts
    )


def _cents(amount: str) -> int:
    return round(float(amount.replace(",", "")) * 100)
