"""The clues of each run, packed small enough to hold for ten million steps."""

import json
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa

from workbench.corpus import Corpus
from workbench.corpus.analyses import Analysis
from workbench.corpus.schema import TEXT
from workbench.diagnosis.findings import traces_of
from workbench.patterns.clues import Clue
from workbench.patterns.run_clues import clues_of

_SCHEMA = pa.schema({"run_id": TEXT, "clues": pa.large_binary()})


@lru_cache(maxsize=20_000)
def clue_text(clue: Clue) -> str:
    """A clue as one line."""
    return json.dumps(clue, default=str)


def clues_in(texts: Iterable[str]) -> list[Clue]:
    return list(map(Clue._make, json.loads(f"[{','.join(texts)}]")))


def unpacked(table: pa.Table) -> Iterator[tuple[list[str], list[int]]]:
    """For each run of the ``SIGHTINGS`` table, the texts of its clues and their steps."""
    for piece in table.to_batches(1000):
        for packed in piece["clues"].to_pylist():
            text, _, steps = zlib.decompress(packed).partition(b"\0")
            yield text.decode().splitlines(), np.frombuffer(steps, "<i4").tolist()


def _packed(batch: Corpus) -> pa.Table:
    rows = []
    for trace in traces_of(batch):
        seen = dict.fromkeys(clues_of(trace.run, trace.actions))
        text = "\n".join([clue_text(clue) for clue, _ in seen]).encode()
        steps = np.array([step for _, step in seen], "<i4").tobytes()
        rows.append({"run_id": trace.run.run_id, "clues": zlib.compress(text + b"\0" + steps, 1)})
    return pa.Table.from_pylist(rows, _SCHEMA)


SIGHTINGS = Analysis("clues", None, _packed, "clues")
