"""Answers to the label panel's download and upload buttons."""

import base64
import os
from collections.abc import Callable

import pandas as pd

from workbench.study.transfer import Transfer
from workbench.views.advice import Row
from workbench.views.panel import Answers

_SET_ON_BINDER = ("BINDER_LAUNCH_HOST", "BINDER_REPO_URL", "BINDER_SERVICE_HOST")


class LabelFiles:
    """Files travel as base64, and upwards in parts, because the server drops a long message.

    Parameters
    ----------
    table : callable
        Gives the labels for the CSV.
    take : callable
        Imports a file by name and content, and says what that did.
    """

    def __init__(
        self, transfer: Transfer, table: Callable[[], pd.DataFrame], take: Callable[[str, bytes], str]
    ) -> None:
        self.disk_is_temporary = any(map(os.environ.get, _SET_ON_BINDER))
        self._transfer, self._table, self._take = transfer, table, take
        self._parts: dict[str, list[bytes]] = {}

    def answers(self) -> Answers:
        return {"download": self.download, "upload": self.upload, "undownloaded": self.at_risk}

    def at_risk(self) -> int:
        return self._transfer.undownloaded() if self.disk_is_temporary else 0

    def download(self, format: str) -> Row:
        name, data = self._transfer.table(self._table()) if format == "csv" else self._transfer.label_file()
        return {"name": name, "data": base64.b64encode(data).decode()}

    def upload(self, id: str, name: str, data: str, last: bool) -> str | None:
        self._parts.setdefault(id, []).append(base64.b64decode(data))
        return self._take(name, b"".join(self._parts.pop(id))) if last else None
