"""Stopping a job whose calls would all fail."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.errors import WorkbenchError
from workbench.llm.completions import OutageError
from workbench.llm.replies import UnansweredError

_OUTAGES_IN_A_ROW = 20


class CircuitBreaker:
    """Lets the calls of a job through, until there is a reason to stop."""

    def __init__(self) -> None:
        self.stopped: str | None = None
        """Why no more calls are sent."""
        self._outages = 0
        self._first = threading.Lock()
        self._tried = False

    @contextmanager
    def admit(self) -> Iterator[None]:
        """The first call goes alone, so that a wrong key or model costs one request."""
        with self._first:
            if not self._tried:
                self._tried = True
                with self._count_failures():
                    yield
                return
        with self._count_failures():
            yield

    def require_running(self) -> None:
        if self.stopped:
            raise UnansweredError(f"Not sent: {self.stopped}")

    @contextmanager
    def _count_failures(self) -> Iterator[None]:
        self.require_running()
        try:
            yield
        except WorkbenchError as error:
            self.stopped = str(error)
            raise
        except OutageError:
            self._outages += 1
            if self._outages >= _OUTAGES_IN_A_ROW:
                self.stopped = f"{_OUTAGES_IN_A_ROW} calls in a row had failed. Run it again to go on."
            raise
        self._outages = 0
