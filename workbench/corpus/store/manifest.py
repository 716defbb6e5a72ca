"""The manifest. Replacing it is the one step that changes what a store holds."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from workbench.corpus.schema import LABELS, PROBLEMS, RUNS
from workbench.corpus.store.folder import PENDING, Place
from workbench.documents import refuse_newer
from workbench.errors import WorkbenchError

MANIFEST = "manifest.json"
FORMAT = "workbench-store"
VERSION = 1
SCHEMAS = {"runs": RUNS, "labels": LABELS, "problems": PROBLEMS}
TABLES = (*SCHEMAS, "index", "image_index")
FOLDERS = (*TABLES, "steps", "images", "results", "search", PENDING, "ingest")
"""In the order in which they are tidied. What is left in ``ingest`` shows that this was cut short."""
OWN_FILE = re.compile(r"[0-9a-f]{32}(\.\w+)*")
"""Only files named like this are ever deleted, so a user's own files in a store are safe."""
_LOCK = ".lock"
OWN_NAMES = (MANIFEST, _LOCK, *(f"{folder}/" for folder in FOLDERS))


@dataclass(frozen=True)
class Manifest:
    """``generation`` names the file of each table, and is None until the first write has finished."""

    name: str = "runs"
    generation: str | None = None
    steps: list[str] = field(default_factory=list)
    ingest: dict[str, Any] | None = None
    """A hash of what was ingested, if the store was made that way."""

    def table(self, name: str) -> str:
        return f"{name}/{self.generation}.parquet"

    def as_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=1).encode()


def parsed_manifest(data: bytes, shown: str) -> Manifest | None:
    """None if this is some other program's manifest."""
    try:
        stored = json.loads(data)
    except (ValueError, RecursionError):
        if FORMAT.encode() not in data[:100]:
            return None
        raise damaged(shown, f"{MANIFEST} is not whole") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        return None
    refuse_newer(f"The store {shown}", version := stored.get("version"), VERSION)
    generation, steps = stored.get("generation"), stored.get("steps")
    names = [*steps, generation or "0" * 32] if isinstance(steps, list) else [""]
    if version != VERSION or not all(OWN_FILE.fullmatch(str(name)) for name in names):
        raise damaged(shown, f"{MANIFEST} has been altered")
    return Manifest(str(stored.get("name")), generation, names[:-1], stored.get("ingest"))


def read_manifest(place: Place) -> Manifest | None:
    """None if there is no store here."""
    try:
        return parsed_manifest(place.read(MANIFEST), place.shown)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def damaged(shown: str, cause: str) -> WorkbenchError:
    return WorkbenchError(f"The store {shown} is damaged: {cause}. Copy it again, or make it anew.")


@contextmanager
def writing(place: Place) -> Iterator[Manifest]:
    """Become the store's one writer, making the store if nothing is there. Gives what it holds now."""
    with place.explaining("written"):
        if read_manifest(place) is None:
            _require_room(place)
        with _lock(place) if place.is_local else nullcontext():
            manifest = read_manifest(place)
            if manifest is None:
                # From here on the folder is known as ours, also if this process is killed.
                place.write(MANIFEST, (manifest := Manifest()).as_bytes())
            yield manifest


def commit(place: Place, before: Manifest, after: Manifest, keep: Collection[str]) -> None:
    """Move the pending files of ``after`` into place, switch to it, and delete all else but ``keep``."""
    if read_manifest(place) != before:
        raise WorkbenchError(f"Another process wrote to {place.shown} meanwhile. Write from one at a time.")
    files = [*(f"steps/{part}" for part in after.steps), *map(after.table, TABLES)]
    waiting = set(place.names(PENDING))
    for path in files:
        if (name := pending_name(path)) in waiting:
            place.move(f"{PENDING}/{name}", path)
    place.write(MANIFEST, after.as_bytes())
    _sweep(place, {*files, *map(search_path, after.steps), *keep})


def _sweep(place: Place, keep: Collection[str]) -> None:
    """Delete the store's own files, except those to keep."""
    for folder in FOLDERS:
        for name in place.names(folder):
            if OWN_FILE.fullmatch(name) and f"{folder}/{name}" not in keep:
                place.remove(f"{folder}/{name}")
    if place.is_local:
        with suppress(OSError):
            Path(place.full(PENDING)).rmdir()


def search_path(part: str) -> str:
    """A part's file in the search index. The name holds the version of its layout."""
    return f"search/{part.removesuffix('.parquet')}.v1.arrow"


def pending_name(path: str) -> str:
    """What ``folder/name`` is called while it waits."""
    folder, _, name = path.partition("/")
    return f"{name}.{folder}"


def _require_room(place: Place) -> None:
    if place.fs.isfile(place.root):
        raise WorkbenchError(f"{place.shown} is a file. A store is a folder: choose another path.")
    names = set(place.names()) - {_LOCK, ".DS_Store"}
    if all(map(OWN_FILE.fullmatch, place.names(PENDING))):
        names.discard(PENDING)
    if names:
        raise WorkbenchError(
            f"{place.shown} is not a store, and holds other files ({min(names)}). "
            "Choose a new or empty folder."
        )


@contextmanager
def _lock(place: Place) -> Iterator[None]:
    """The system lets go of it when the process ends, however it ends."""
    from filelock import FileLock, Timeout  # Slow to import, and only writers need it.

    Path(place.root).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(place.full(_LOCK)).acquire(blocking=False)
    except Timeout:
        raise WorkbenchError(f"Another process is writing to {place.shown}. Wait until it ends.") from None
    with held:
        yield
