"""The files of ``results/``: what was worked out from a store, kept until the code or the data change.

They are a cache. One that is missing, damaged or outdated is worked out again, and a store that cannot
be written to keeps none.
"""

import hashlib
import logging
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from workbench.corpus.packing import PACKING, UNPACKING
from workbench.corpus.store.checksums import checksums
from workbench.corpus.store.folder import in_one_piece
from workbench.corpus.store.opening import StoredSteps
from workbench.corpus.tables import runs_table
from workbench.errors import WorkbenchError
from workbench.intervals import task_codes

Keys = NDArray[np.uint64]
_DECIDING_CODE = (
    "corpus",
    "redaction",
    "trace",
    "detectors",
    "localizer",
    "patterns",
    "meaning",
    "diagnosis",
)
_ROWS_AT_ONCE = 5_000
_log = logging.getLogger(__name__)


class ResultCache:
    """The kept results, as they bear on some runs of a store."""

    def __init__(self, steps: StoredSteps, runs: pd.DataFrame) -> None:
        self._steps, self.runs = steps, runs

    @cached_property
    def task_keys(self) -> Keys:
        """For each run, a hash of all the runs of its task, their steps included."""
        facts = runs_table(self.runs).drop_columns("source")
        pieces = (facts.slice(start, _ROWS_AT_ONCE) for start in range(0, len(facts), _ROWS_AT_ONCE))
        of_facts = [each for piece in pieces for each in checksums(piece, range(len(piece) + 1))]
        of_steps = self._steps.only(facts["run_id"]).index["checksum"].to_numpy().astype(np.uint64)
        tasks = task_codes(self.runs)
        places = pd.Series(tasks).groupby(tasks).cumcount().to_numpy(np.uint64)
        of_runs = pd.util.hash_array(np.array(of_facts, np.uint64) << np.uint64(32) | of_steps)
        keys = np.zeros(len(tasks), np.uint64)
        np.add.at(keys, tasks, pd.util.hash_array(of_runs + places))
        return keys[tasks]

    @cached_property
    def corpus_key(self) -> Keys:
        """One hash of every run, in order."""
        return np.frombuffer(hashlib.sha256(self.task_keys.tobytes()).digest()[:8], np.uint64)

    def read(self, name: str, options: str, wanted: Keys) -> tuple[pa.Table, NDArray[np.bool_]] | None:
        """A kept table, and which of the ``wanted`` keys it covers; None if it covers none."""
        place = self._steps.place
        try:
            with place.explaining("read"), place.whole(_path(name, options)) as stream:
                file = pa.ipc.open_file(stream, options=UNPACKING)
                about = file.schema.metadata or {}
                if about.get(b"code") != code_version().encode():
                    return None
                covered = pd.Index(wanted).isin(
                    np.frombuffer(bytes.fromhex(about[b"covers"].decode()), "<u8")
                )
                return (
                    (in_one_piece(file.read_all().replace_schema_metadata()), covered)
                    if covered.any()
                    else None
                )
        except WorkbenchError:
            return None

    def write(self, name: str, options: str, table: pa.Table, covers: Keys) -> bool:
        """Whether the table was kept. That of a selection of runs is not: it would replace the store's."""
        if len(self.runs) < len(self._steps.index):
            return False
        place, keys = self._steps.place, pd.unique(covers).astype("<u8").tobytes().hex()
        table = table.replace_schema_metadata({"options": options, "code": code_version(), "covers": keys})
        try:
            with (
                place.explaining("written"),
                place.creating(_path(name, options)) as file,
                pa.ipc.new_file(file, table.schema, options=PACKING) as writer,
            ):
                writer.write_table(table)
        except WorkbenchError as error:
            _log.info("%s Its %s are not kept.", error, name)
            return False
        return True


@cache
def code_version() -> str:
    """A hash of the code and the coefficients that results depend on."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(path for folder in _DECIDING_CODE for path in (root / folder).rglob("*.*")):
        if path.suffix in (".py", ".json", ".txt"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:32]


def _path(name: str, options: str) -> str:
    return f"results/{hashlib.sha256(options.encode()).hexdigest()[:32]}.{name}.arrow"
