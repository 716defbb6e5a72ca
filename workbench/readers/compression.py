"""Files that are compressed on their own."""

import bz2
import gzip
import lzma
import posixpath
import sys
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZstdError = zstd.ZstdError
OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".zst": zstd.open,
    ".zstd": zstd.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def decompressed(stored: IO[bytes], path: str) -> IO[bytes]:
    """The content of a stream, going by the suffix of its path. Closing it closes ``stored``."""
    opener = OPENERS.get(posixpath.splitext(path)[1].lower())
    if opener is None:
        return stored
    stream = opener(stored)
    # These openers close only a file that they opened themselves, which each records in its own way.
    stream.myfileobj = stored
    stream._closefp = stream._close_fp = True
    return stream
