"""Checking that what a model quotes is in the run."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from workbench.detectors.edits import submitted_patch
from workbench.trace.trace import Trace

# Arguments are JSON, and a model may quote them with or without their escapes.
_LAYOUT = re.compile(r"\\+[nrt]|[\s\\]+")
_QUOTE_MARKS = str.maketrans("‘’“”", "''\"\"")
# Anything shorter is found in most runs by chance.
_SHORTEST = 10


class Quotation(NamedTuple):
    """Words of a run. With no step, they are in the submitted patch."""

    step: int | None
    text: str


def verified(
    quotations: Iterable[str], trace: Trace, near: int, clean: Callable[[str], str]
) -> list[Quotation]:
    """Those that the run holds, as the model was shown it, each at the step that is nearest to ``near``."""
    steps = sorted(trace.steps, key=lambda step: abs(step.step - near))
    places = [(step.step, text) for step in steps for text in (step.text, step.args, step.result)]
    texts = [
        (step, _bare(clean(text))) for step, text in [*places, (None, trace.once(submitted_patch))] if text
    ]
    held = []
    for quotation in dict.fromkeys(quotations):
        if len(wanted := _bare(quotation)) >= _SHORTEST:
            held += [Quotation(step, quotation) for step, text in texts if wanted in text][:1]
    return held


def _bare(text: str) -> str:
    return _LAYOUT.sub("", text).translate(_QUOTE_MARKS)
