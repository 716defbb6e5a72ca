"""Answers on disk, a file each, so that no call is paid for twice."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import platformdirs

from workbench.errors import WorkbenchError
from workbench.files import local_path, write_whole
from workbench.llm.replies import Reply

VERSION = 1


class Cache:
    """A file holds a reply alone. Of the request, only a hash is kept: the file's name."""

    def __init__(self, folder: str | os.PathLike[str] | bool) -> None:
        if not isinstance(folder, str | os.PathLike | bool):
            raise WorkbenchError(f"cache must be a folder, True or False, not {folder!r}.")
        if folder is True:
            folder = platformdirs.user_cache_path("trajectory-workbench") / "judge"
        self.folder = local_path(folder) if folder else None

    def open(self) -> None:
        """Fail before anything is paid for, if answers could not be kept."""
        if self.folder:
            write_whole(self.folder / ".judge-cache", b"")

    def get(self, key: str) -> Any:
        """None also for a file that is damaged or of a later version: the call is then made again."""
        try:
            entry = json.loads(self._path(key).read_bytes()) if self.folder else {}
            return entry["reply"] if entry["version"] == VERSION else None
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def put(self, key: str, reply: Reply) -> None:
        if self.folder:
            write_whole(self._path(key), json.dumps({"version": VERSION, "reply": reply}).encode())

    def _path(self, key: str) -> Path:
        return Path(self.folder or "", key[:2], f"{key}.json")


def key_of(request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
