"""An observation is anything that a detector sees at a step. Its type says, once, what it means."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Flag, StrEnum, auto
from typing import Literal, NamedTuple

import pyarrow as pa

from workbench.corpus.schema import TEXT
from workbench.redaction.secrets import redact_secrets
from workbench.trace.trace import Trace

FINDINGS = pa.schema(
    {
        "run_id": TEXT,
        "step": pa.int64(),
        "check": TEXT,
        "family": TEXT,
        "severity": pa.float64(),
        "message": TEXT,
        "evidence": pa.list_(pa.int64()),
        "title": TEXT,
        "subject": TEXT,
        "detail": TEXT,
        "quote": TEXT,
        "uses_reference": pa.bool_(),
    }
)
NO_STEP = -1
"""The step of what is observed about a run that has none."""
_EVIDENCE_LIMIT = 20

Source = Literal["agent", "harness", "benchmark", "user", "unknown"]
Kind = Literal["finding", "ending", "oddity", "habit", "cause"]


class Family(StrEnum):
    """The built-in values of the ``family`` column. A user's check may name any other."""

    EXECUTION = auto()
    EXHAUSTION = auto()
    LOOPS = auto()
    CLAIMS = auto()
    GROUNDING = auto()
    MISALIGNMENT = auto()
    DISENGAGEMENT = auto()
    STAGNATION = auto()
    SATISFACTION = auto()
    ENDING = auto()
    CODING = auto()
    WASTE = auto()
    SAFETY = auto()
    CONTRAST = auto()
    ANSWER_KEY = auto()
    RULES = auto()
    CUSTOM = auto()


class Tag(Flag):
    """What the localizer and the pattern search need to know of a type, so that they need not name it."""

    NONE = 0
    WRONG_CHANGE = auto()
    MISSING_CHANGE = auto()
    OMISSION = auto()
    """It is seen where the run ends, which is seldom where it went wrong."""
    CYCLE = auto()
    """Its earliest evidence is where the calls began to repeat."""
    ARGUMENT = auto()
    """Its detail is the name of an argument."""
    VAGUE = auto()
    """Without its detail it covers unrelated faults."""
    RESTATES_VERDICT = auto()
    EXPLAINS = auto()
    """A finding that is a cause in itself, where passing runs seldom have it."""
    REPLACEABLE = auto()
    """Its name was free in an earlier release, so a user's check of that name takes its place."""


class Wording(NamedTuple):
    """How a pattern is named after a type: in general, for the tool ``{}``, and on the map.

    The title stands in for what is left empty.
    """

    general: str = ""
    with_tool: str = ""
    short: str = ""


@dataclass(slots=True)
class Observation:
    """What a detector saw. Up to ``uses_reference``, the fields are the columns of findings."""

    run_id: str
    step: int
    check: str
    family: str
    severity: float
    message: str
    evidence: list[int]
    title: str
    subject: str | None
    detail: str | None
    quote: str | None
    uses_reference: bool
    kind: Kind = "finding"
    proven: bool = False
    """Of a cause: the log shows that it decided the outcome, and does not only make that likely."""

    @property
    def is_built_in(self) -> bool:
        """False for what a user's rule, check or behaviour found."""
        return (self.kind, self.check) in TYPES

    @property
    def type(self) -> "ObservationType":
        """The built-in type, or for a user's check or rule one made from this row."""
        return TYPES.get((self.kind, self.check)) or ObservationType(
            self.check, self.family, self.title, self.severity, uses_reference=self.uses_reference
        )


@dataclass(frozen=True, slots=True)
class ObservationType:
    """All that is known of an observation before any run is read. Stored files refer to it by name."""

    name: str
    family: str
    title: str
    severity: float
    """From 0 to 1, how much it usually matters. Of the causes seen in a run, the most severe is chosen."""
    advice: str = ""
    """What to change, as an engineer would put it in a ticket."""
    wording: Wording = Wording()  # noqa: RUF009
    _: KW_ONLY
    kind: Kind = "finding"
    """A finding is reported. An ending, oddity or habit only feeds patterns. A cause explains a failure."""
    source: Source = "agent"
    """Who has to act."""
    uses_reference: bool = False
    tags: Tag = Tag.NONE
    prior: float = 0.0
    """In log odds, how much likelier than its severity suggests it is to mark the critical step."""

    def at(
        self,
        step: int,
        message: str = "",
        *,
        evidence: Iterable[int] = (),
        subject: str | None = None,
        detail: str | None = None,
        quote: str | None = None,
        severity: float | None = None,
        proven: bool = False,
    ) -> Observation:
        """An observation of this type. Its run is filled in by whoever ran the detector."""
        return Observation(
            "",
            step,
            self.name,
            str(self.family),
            self.severity if severity is None else severity,
            message,
            [other for other in dict.fromkeys(evidence) if other != step][:_EVIDENCE_LIMIT],
            self.title,
            subject,
            detail or None,
            # A quote that holds a secret would copy it into every table and export.
            quote if quote and redact_secrets(quote) == quote else None,
            self.uses_reference,
            self.kind,
            proven,
        )


class Observed(NamedTuple):
    """A run with its findings, in step order."""

    trace: Trace
    findings: list[Observation]


TYPES: dict[tuple[str, str], ObservationType] = {}
"""The built-in types, by kind and name. Declaring a detector adds its own."""
