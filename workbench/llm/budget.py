"""Counting tokens, and keeping calls within a budget."""

import threading
from collections import Counter

USAGE = ("calls", "cached", "input_tokens", "output_tokens")


class Budget:
    """A call reserves the most that it may cost, so that calls in flight cannot overspend together."""

    def __init__(self, tokens: int | None) -> None:
        self.tokens = tokens
        self.usage: Counter[str] = Counter(dict.fromkeys(USAGE, 0))
        self._reserved = 0
        self._promises: dict[str, int] = {}
        self._promised = 0
        self._changed = threading.Condition()

    @property
    def spent(self) -> int:
        return self.usage["input_tokens"] + self.usage["output_tokens"]

    def reserve(self, tokens: int) -> bool:
        """Whether there is room, once the calls in flight have given back what they did not use."""
        with self._changed:
            while self.tokens is not None and self.spent + self._reserved + tokens > self.tokens:
                if not self._reserved:
                    return False
                self._changed.wait()
            self._reserved += tokens
            return True

    def promise(self, key: str, tokens: int) -> bool:
        """Hold room for a request in a batch file, in place of any that it held. 0 gives it back."""
        with self._changed:
            others = self._promised - self._promises.get(key, 0)
            if tokens and self.tokens is not None and self.spent + others + tokens > self.tokens:
                return False
            self._promises[key], self._promised = tokens, others + tokens
            return True

    def settle(self, reserved: int, **used: int) -> None:
        with self._changed:
            self._reserved -= reserved
            self.usage.update(used)
            self._changed.notify_all()
