"""Opening a store without reading any step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus.schema import STEPS, TEXT, fill_columns
from workbench.corpus.store.folder import Place
from workbench.corpus.store.manifest import OWN_FILE, SCHEMAS, Manifest, damaged, read_manifest
from workbench.corpus.store.parts import PartReader, RowLocation, row_locations
from workbench.corpus.tables import inline_image
from workbench.errors import WorkbenchError


def read_store(place: Place, manifest: Manifest) -> tuple[dict[str, pa.Table], "StoredSteps"]:
    """The runs, labels and problems, and the way to the steps."""
    if manifest.generation is None:
        raise WorkbenchError(
            f"The store {place.shown} is empty: its first write is under way or was cut short. "
            "Wait, or run the ingest or save again."
        )
    try:
        with _reading(place):
            tables = {
                name: fill_columns(place.read_table(manifest.table(name)), SCHEMAS[name]) for name in SCHEMAS
            }
            index = place.read_table(manifest.table("index"))
    except WorkbenchError:
        if (newer := read_manifest(place)) is None or newer == manifest:
            raise
        return read_store(place, newer)
    return tables, StoredSteps(place, manifest, index.append_column("n_steps", tables["runs"]["n_steps"]))


class StoredSteps:
    """Steps read from a store when they are asked for.

    If the store is written again meanwhile, runs that did not change are found where they now lie.
    """

    def __init__(
        self, place: Place, manifest: Manifest, index: pa.Table, paths: Mapping[str, str] | None = None
    ) -> None:
        self.place, self.manifest, self.index = place, manifest, index
        self._paths = paths or {}
        """Where the parts lie that are not yet in ``steps/``."""
        self._reader = PartReader(self._open_part)
        self._successor: StoredSteps | None = None

    def read(self, run_ids: Sequence[str], schema: pa.Schema = STEPS) -> pa.Table:
        locations, counts = self.locate(run_ids)
        try:
            with _reading(self.place):
                return self._reader.read(locations, counts, schema)
        except WorkbenchError:
            if (newer := self._newer()) is None:
                raise
        self._require_unchanged(run_ids, newer)
        return newer.read(run_ids, schema)

    def locate(self, run_ids: Sequence[str]) -> tuple[list[RowLocation], list[int]]:
        """Where these runs lie, and how many steps each has."""
        rows = self._rows_of(pa.array(run_ids, TEXT))
        return row_locations(rows), rows["n_steps"].to_pylist()

    def only(self, run_ids: pa.ChunkedArray) -> "StoredSteps":
        """The steps of these runs alone, small enough to send to a worker."""
        return StoredSteps(self.place, self.manifest, self._rows_of(run_ids))

    def image(self, reference: str) -> bytes:
        if reference.startswith("data:"):
            return inline_image(reference)
        try:
            with _reading(self.place):
                if OWN_FILE.fullmatch(file := self._pictures.get(reference, "")):
                    return self.place.read(f"images/{file}")
        except WorkbenchError:
            if (newer := self._newer()) is None:
                raise
            return newer.image(reference)
        raise WorkbenchError(f"The image {reference[:200]} is not in the store {self.place.shown}.")

    def _rows_of(self, run_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
        """Their rows of the index, null if they have none. Only the wanted ids are put in a hash table."""
        rows = self.index.filter(pc.is_in(self.index["run_id"], run_ids))
        return rows.take(pc.index_in(run_ids, rows["run_id"]))

    @cached_property
    def _pictures(self) -> dict[str, str]:
        table = self.place.read_table(self.manifest.table("image_index"))
        return dict(zip(*table.to_pydict().values(), strict=True))

    def _open_part(self, part: str) -> pa.NativeFile:
        if not OWN_FILE.fullmatch(part):
            raise damaged(self.place.shown, "its index has been altered")
        return self.place.open(self._paths.get(part, f"steps/{part}"))

    def _newer(self) -> "StoredSteps | None":
        """The store as it is now, if it has been written since it was opened."""
        newer = read_manifest(self.place)
        if newer is None or newer.generation == self.manifest.generation:
            return None
        if self._successor is None or self._successor.manifest != newer:
            self._successor = read_store(self.place, newer)[1]
        return self._successor

    def _require_unchanged(self, run_ids: Sequence[str], newer: "StoredSteps") -> None:
        def contents(steps: StoredSteps) -> list[tuple[int, int]]:
            return [
                (location.checksum, count) for location, count in zip(*steps.locate(run_ids), strict=True)
            ]

        if contents(self) != contents(newer):
            raise WorkbenchError(
                f"These runs have changed in the store {self.place.shown} since it was opened. Load it again."
            )


@contextmanager
def _reading(place: Place) -> Iterator[None]:
    with place.explaining("read"):
        try:
            yield
        except FileNotFoundError as error:
            raise damaged(place.shown, f"a file is missing ({error})") from error
        except pa.ArrowException as error:
            raise damaged(place.shown, str(error).rstrip(".")) from error
