"""``load``: discovery, then each file read by itself, then assembly."""

import os
from pathlib import PurePath
from typing import Any

from workbench.corpus import Corpus
from workbench.errors import WorkbenchError
from workbench.readers.assembly import Assembly
from workbench.readers.discovery import Found, discover
from workbench.readers.entries import Origin
from workbench.readers.images import Images
from workbench.readers.log_file import LogFile
from workbench.readers.options import Options
from workbench.readers.reading import read_file


def load(source: Any, *, name: str | None = None, **options: Any) -> Corpus:
    """Read agent logs."""
    chosen = Options(**options)
    found = [f for one in (source if isinstance(source, list) else [source]) for f in discover(one)]
    assembly = Assembly(chosen)
    for files in found:
        _read(files, assembly)
    assembly.settle()
    if not assembly.entries:
        causes = "".join(f"\n  {p.source}: {p.message}" for p in assembly.problems[:5])
        raise WorkbenchError(f"No runs could be read from {source}.{causes}")
    label = name or (PurePath(source).name if isinstance(source, str | os.PathLike) else "runs")
    return assembly.corpus(label, Images([files.folder for files in found], chosen))


def _read(found: Found, assembly: Assembly) -> None:
    origins: dict[str, Origin] = {}
    claimed: set[str] = set()
    for path in found.paths:
        if path in claimed:
            continue
        file = LogFile(found.folder, path, assembly.options)
        origins[path] = Origin(file.source, f"{found.folder.location}/{path}", found.group)
        assembly.add(origins[path], read_file(file))
        for companion in file.report.claimed - {path}:
            claimed.add(companion)
            if companion in origins:
                origins[companion].claimed = True
