"""Labels to and from the browser, for a machine whose disk is out of reach or thrown away."""

import base64
import os
import time
from collections.abc import Callable

import pandas as pd
import psutil

from workbench.corpus import Corpus
from workbench.labels import LabelStore
from workbench.labels.event_log import file_stem
from workbench.labels.events import Event, encode
from workbench.labels.state import in_time
from workbench.labels.store import lock_history
from workbench.study import exporting
from workbench.views.panel import Answers
from workbench.views.rows import Row

_SET_ON_BINDER = ("BINDER_LAUNCH_HOST", "BINDER_REPO_URL", "BINDER_SERVICE_HOST")


class LabelFiles:
    """Files travel as base64, and upwards in parts, because the server drops a long message.

    Parameters
    ----------
    only : str or None
        The annotator whose work is downloaded; None for everyone's.
    table : callable
        Gives the labels for the CSV.
    take : callable
        Imports a file by name and content, and says what that did.
    """

    def __init__(
        self,
        corpus: Corpus,
        store: LabelStore,
        *,
        only: str | None,
        table: Callable[[], pd.DataFrame],
        take: Callable[[str, bytes], str],
    ) -> None:
        self.disk_is_temporary = any(map(os.environ.get, _SET_ON_BINDER))
        self._corpus, self._store, self._only, self._table, self._take = corpus, store, only, table, take
        self._parts: dict[str, list[bytes]] = {}
        self._safe: set[str] = set()

    def answers(self) -> Answers:
        return {"download": self.download, "upload": self.upload, "undownloaded": self.undownloaded}

    def undownloaded(self) -> int:
        """How many runs have changes that would go with the disk: made here, and in no download or upload."""
        if not self.disk_is_temporary:
            return 0
        # What is older than the container's first process came with the repository, or from a file.
        started = psutil.Process(1).create_time()
        return len({e.run_id for e in self._events() if e.created_at > started and e.id not in self._safe})

    def download(self, format: str) -> Row:
        """A table of the labels for "csv"; for "jsonl", all events, to upload or to drop into a folder."""
        if format == "csv":
            labels = self._table()
            labels = labels if self._only is None else labels[labels["annotator"] == self._only]
            data = exporting.as_bytes(self._corpus, self._store, "csv", labels)
        else:
            events = sorted(self._events(), key=in_time)
            self._safe.update(event.id for event in events)
            data = b"".join(map(encode, events))
        name = f"{file_stem(self._only or 'labels')}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}.{format}"
        return {"name": name, "data": base64.b64encode(data).decode()}

    def upload(self, id: str, name: str, data: str, last: bool) -> str | None:
        self._parts.setdefault(id, []).append(base64.b64decode(data))
        if not last:
            return None
        before = {event.id for event in self._events()}
        outcome = self._take(name, b"".join(self._parts.pop(id)))
        self._safe.update({event.id for event in self._events()} - before)
        return outcome

    def _events(self) -> list[Event]:
        with lock_history(self._store) as history:
            return [event for event in history.events.values() if self._only in (None, event.annotator)]
