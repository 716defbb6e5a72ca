"""The files of ``search/``: each part's text, laid out to be searched several times as fast as Parquet.

They only save time. A write makes them, and so does the first search of a local store that lacks them.
A store in which one is still missing, or cannot be read, is searched through its parts. A local file that
cannot be read is deleted, so the next search makes it anew.

Version 1 is an LZ4 Arrow file with a batch for each row group of the part, and a row for each step.
"""

import logging
import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench.corpus.packing import UNPACKING
from workbench.corpus.schema import STEPS, TEXT
from workbench.corpus.store.folder import Place
from workbench.corpus.store.manifest import Manifest, search_path
from workbench.corpus.threads import map_on_threads
from workbench.errors import WorkbenchError

SEARCHED = ("text", "tool", "args", "result")
HITS = pa.schema(map(STEPS.field, ("run_id", "step", "kind")))
_SCHEMA = pa.schema([*HITS, ("folded", TEXT), ("first_row", pa.int32())])
"""``folded`` is null where an earlier step of the batch has the same text. That step is ``first_row``."""
# The parts of a smaller store are searched in a tenth of a second.
_FEWEST_STEPS = 50_000
_BETWEEN_COLUMNS = "\0"
# All that RE2 takes for another case of an ASCII letter, outside ASCII.
_LIKE_ASCII = {"\N{KELVIN SIGN}": "k", "\N{LATIN SMALL LETTER LONG S}": "s"}
_log = logging.getLogger(__name__)


def write_search_index(place: Place, manifest: Manifest) -> None:
    """Write the files that the store lacks. A part never changes, so its file is never outdated."""
    try:
        with place.explaining("written"):
            if (parts := _not_indexed(place, manifest)) and _count_steps(place, manifest) >= _FEWEST_STEPS:
                map_on_threads(partial(_write_file, place), parts)
    except WorkbenchError as error:
        _log.info("%s Its runs are all there, but searching them is slower.", error)


def indexed_hits(place: Place, manifest: Manifest, text: str) -> pa.Table | None:
    """The steps of the whole store that have ``text`` in any case. None if the index cannot tell."""
    if not text or _BETWEEN_COLUMNS in text:
        return None
    if place.is_local:  # An object store refuses a reader's file only once that has been made.
        write_search_index(place, manifest)
    try:
        with place.explaining("read"):
            if _not_indexed(place, manifest):
                return None
            found = map_on_threads(partial(_hits_in, place, _pattern(text)), manifest.steps)
    except WorkbenchError:
        return None
    return pa.concat_tables([HITS.empty_table(), *found])


def _not_indexed(place: Place, manifest: Manifest) -> list[str]:
    present = {f"search/{name}" for name in place.names("search")}
    return [part for part in manifest.steps if search_path(part) not in present]


def _count_steps(place: Place, manifest: Manifest) -> int:
    with place.open(manifest.table("runs")) as stream:
        return pq.ParquetFile(stream).read(["n_steps"])[0].to_numpy().sum()


def _write_file(place: Place, part: str) -> None:
    packing = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with (
        place.whole(f"steps/{part}") as stream,
        place.creating(search_path(part)) as file,
        pa.ipc.new_file(file, _SCHEMA, options=packing) as writer,
    ):
        source = pq.ParquetFile(stream, pre_buffer=False)
        for number in range(source.num_row_groups):
            steps = source.read_row_group(number, columns=[*HITS.names, *SEARCHED], use_threads=False)
            writer.write_table(_index_rows(steps).combine_chunks())


def _index_rows(steps: pa.Table) -> pa.Table:
    joined = pc.binary_join_element_wise(
        *steps.select(SEARCHED).columns, pa.scalar(_BETWEEN_COLUMNS, TEXT), null_handling="replace"
    )
    texts = joined.combine_chunks().dictionary_encode()
    codes = texts.indices.to_numpy()
    first_rows = np.unique(codes, return_index=True)[1][codes]
    folded = _folded(texts.dictionary).take(pa.array(codes, mask=first_rows != np.arange(len(codes))))
    return pa.table([*steps.select(HITS.names).columns, folded, first_rows], schema=_SCHEMA)


def _folded(texts: pa.Array) -> pa.Array:
    """With each ASCII letter in one form, since RE2 finds exact bytes far faster than either case."""
    for odd, letter in _LIKE_ASCII.items():
        if pc.any(pc.match_substring_regex(texts, odd)).as_py():
            texts = pc.replace_substring(texts, odd, letter)
    return pc.ascii_lower(texts)


def _pattern(text: str) -> str:
    """The cases of other letters are left to RE2, so that the hits are those of a search of the parts."""
    folded = _folded(pa.array([text]))[0].as_py()
    return "".join(re.escape(letter) if letter.isascii() else f"(?i:{letter})" for letter in folded)


def _hits_in(place: Place, pattern: str, part: str) -> pa.Table:
    hits = []
    for batch in _batches_in(place, search_path(part)):
        has_text = pc.match_substring_regex(batch["folded"], pattern).take(batch["first_row"])
        hits.append(batch.select(HITS.names).filter(has_text))
    return pa.Table.from_batches(hits, HITS).combine_chunks()


def _batches_in(place: Place, path: str) -> Iterator[pa.RecordBatch]:
    try:
        with place.whole(path) as stream:
            file = pa.ipc.open_file(stream, options=UNPACKING)
            if file.schema != _SCHEMA:
                raise pa.ArrowInvalid(f"{path} has other columns")
            for batch in map(file.get_batch, range(file.num_record_batches)):
                batch.validate(full=True)
                yield batch
    except (OSError, pa.ArrowException):
        if place.is_local:
            place.remove(path)
        raise
