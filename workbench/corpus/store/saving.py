"""Writing a corpus as a store."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus.schema import PROBLEMS, TEXT, Problem
from workbench.corpus.store.folder import PENDING, Place, new_name
from workbench.corpus.store.manifest import SCHEMAS, Manifest, commit, pending_name, writing
from workbench.corpus.store.parts import INDEX, PartWriter, RowLocation
from workbench.corpus.store.search_index import write_search_index
from workbench.corpus.tables import table_of
from workbench.errors import WorkbenchError
from workbench.files import PICTURE_SUFFIXES, PathLike

_IMAGE_INDEX = pa.schema({"reference": TEXT, "file": TEXT})


def save(
    path: PathLike,
    name: str,
    frames: Mapping[str, pd.DataFrame],
    batches: Iterable[tuple[pd.DataFrame, pa.Table]],
    read_image: Callable[[str], bytes],
) -> None:
    """Write the runs, labels and problems in ``frames``, and the steps that come with each batch of runs."""
    place = Place.of(path)
    tables = {table: _as_table(frames[table], schema) for table, schema in SCHEMAS.items()}
    with writing(place) as before:
        writer = PartWriter(place)
        locations: dict[str, RowLocation] = {}
        references: dict[str, None] = {}
        for runs, steps in batches:
            locations.update(
                zip(runs["run_id"].tolist(), writer.add(steps, runs["n_steps"].tolist()), strict=True)
            )
            shown = pc.list_flatten(steps["images"]).drop_null()
            references |= dict.fromkeys(shown.filter(pc.invert(pc.starts_with(shown, "data:"))).to_pylist())
        writer.close(even_if_empty=True)
        pictures, lost = copy_pictures(references, read_image, place)
        known = set(frames["problems"]["source"].tolist())
        lost_now = table_of([problem for problem in lost if problem.source not in known], PROBLEMS)
        tables["problems"] = pa.concat_tables([tables["problems"], lost_now])
        tables["index"] = table_of(
            [locations[run_id] for run_id in frames["runs"]["run_id"].tolist()], INDEX.remove(0)
        )
        after = Manifest(name, new_name(), writer.parts)
        publish(place, before, after, tables, pictures)
        write_search_index(place, after)


def publish(
    place: Place,
    before: Manifest,
    after: Manifest,
    tables: Mapping[str, pa.Table],
    pictures: Mapping[str, str],
    keep: Collection[str] = (),
) -> None:
    """Write runs, labels, problems and index beside the written parts, and make them the store."""
    index = tables["index"].add_column(0, INDEX.field(0), tables["runs"]["run_id"])
    image_index = pa.table([list(pictures), list(pictures.values())], schema=_IMAGE_INDEX)
    for name, table in {**tables, "index": index, "image_index": image_index}.items():
        place.write_table(f"{PENDING}/{pending_name(after.table(name))}", table)
    commit(place, before, after, {*keep, *(f"images/{name}" for name in pictures.values())})


def copy_pictures(
    references: Iterable[str], read: Callable[[str], bytes], place: Place
) -> tuple[dict[str, str], list[Problem]]:
    """Copy pictures into ``images/``, named by their hash. Gives their files, and warnings for any lost."""
    files, problems = {}, []
    for reference in references:
        try:
            data = read(reference)
        except WorkbenchError:
            problems.append(Problem(reference, None, "warning", "This image could not be read to be stored."))
            continue
        suffix = next(filter(reference.lower().endswith, PICTURE_SUFFIXES), "")
        files[reference] = name = hashlib.sha256(data).hexdigest()[:32] + suffix
        if not place.fs.exists(place.full(f"images/{name}")):
            place.write(f"images/{name}", data)
    return files, problems


def _as_table(frame: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    """Our columns as the schema has them, and the user's own as they are."""
    if missing := [name for name in schema.names if name not in frame]:
        raise WorkbenchError(f"The corpus cannot be saved without its column {missing[0]}. Load it again.")
    columns = {}
    for name, column in frame.items():
        try:
            columns[str(name)] = pa.array(column, schema.field(name).type if name in schema.names else None)
        except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
            raise WorkbenchError(
                f"The column {name} cannot be saved: {error}. Give it one type, as with .astype(str)."
            ) from error
    return pa.table(columns)
