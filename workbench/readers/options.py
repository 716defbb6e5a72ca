"""What the user asked of a load."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

from workbench.errors import WorkbenchError

MEGABYTE = 1_000_000


class LimitError(WorkbenchError):
    """Input past a limit, which the message names."""


@dataclass(frozen=True, slots=True)
class Options:
    """The options of ``load`` that reading a file depends on."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    success_threshold: float | None = None
    scorer: str | None = None
    max_record_mb: float = 1_000
    max_depth: int = 200
    max_unpacked_mb: float = 20_000

    def __post_init__(self) -> None:
        for name in ("max_record_mb", "max_depth", "max_unpacked_mb"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not float(value) > 0:
                raise WorkbenchError(f"{name} must be a number above 0, not {value!r}.")
        threshold = self.success_threshold
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise WorkbenchError(f"success_threshold must be a number, not {threshold!r}.")

    @property
    def record_bytes(self) -> int:
        return int(min(self.max_record_mb * MEGABYTE, 2**62))

    @property
    def unpacked_bytes(self) -> int:
        return int(min(self.max_unpacked_mb * MEGABYTE, 2**62))

    def past(self, limit: str, what: str) -> LimitError:
        """The refusal for input past the option called ``limit``."""
        return LimitError(f"{what} the limit {limit}={getattr(self, limit):g}. Pass a higher one to read it.")
