"""What a reader gives for a side file, in place of a run."""

from dataclasses import dataclass, field
from typing import Any

from workbench.corpus import Label


@dataclass(slots=True)
class Attachment:
    """What a side file says about a run of another file.

    It goes to the runs whose ``task_id`` is ``key``, or whose builder lists it in ``keys``; of
    several, to those that lie nearest to the side file. A label's ``step`` is a ``source_index`` or
    a span's id.
    """

    key: str
    success: bool | None = None
    score: float | None = None
    reference: dict[str, Any] = field(default_factory=dict)
    """Merged into the run's, such as ``{"grader": report}``."""
    labels: list[Label] = field(default_factory=list)
    fallback: bool = False
    """A summary: it yields to any other verdict, and is not missed if its run is absent."""
