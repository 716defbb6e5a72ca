"""Small files on this machine: read within a limit, and written whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from workbench.errors import WorkbenchError

PathLike: TypeAlias = str | os.PathLike[str]
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")


def local_path(path: object) -> Path:
    """A path that a user gave, made absolute. An address such as s3://… would become a folder named s3:."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "://" in os.fspath(path):
        raise WorkbenchError(f"Expected a path on this machine, not {path!r:.60}.")
    return expanded(path).absolute()


def expanded(path: PathLike) -> Path:
    """With the home folder in place of ``~``."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises for ~$book.csv.


def read_whole(path: Path, *, most_mb: int = 1000) -> bytes:
    try:
        if path.stat().st_size > most_mb * 10**6:
            raise WorkbenchError(f"{path} is over {most_mb:,} MB. Check the path, or cut the file down.")
        return path.read_bytes()
    except OSError as error:
        raise WorkbenchError(f"Cannot read {str(path)[:300]}: {error.strerror}. Check the path.") from error


def write_whole(path: Path, data: bytes) -> None:
    """Replace a file so that a crash or a full disk leaves the old one intact."""
    with drafting(target := path.resolve()) as draft:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """An unused path beside ``target``. What is still there at the end is removed."""
    # Not tempfile: on Windows, files made in its folders stay private to their owner once moved out.
    folder = target.parent / f".draft-{uuid.uuid4().hex[:12]}"
    try:
        folder.mkdir(parents=True)
        yield folder / target.name
    except OSError as error:
        raise WorkbenchError(
            f"Cannot write {target}: {error.strerror or error}. Free some space or choose another path."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)
