"""What the user asked of a load."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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

    @property
    def record_bytes(self) -> int:
        return int(self.max_record_mb * MEGABYTE)

    @property
    def unpacked_bytes(self) -> int:
        return int(self.max_unpacked_mb * MEGABYTE)

    def past(self, limit: str, what: str) -> LimitError:
        """The refusal for input past the option called ``limit``."""
        return LimitError(f"{what} the limit {limit}={getattr(self, limit):g}. Pass a higher one to read it.")
