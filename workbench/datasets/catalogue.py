"""Which datasets there are, and loading one."""

import os
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import yaml

from workbench import readers
from workbench.arguments import did_you_mean
from workbench.assets import DATASETS
from workbench.corpus import Corpus
from workbench.corpus.schema import TEXT, as_frame
from workbench.datasets.download import PublicCorpus
from workbench.errors import WorkbenchError

SAMPLE = DATASETS / "sample.jsonl.gz"
_COLUMNS = pa.schema(
    {
        "name": TEXT,
        "description": TEXT,
        "runs": pa.int64(),
        "megabytes": pa.float64(),
        "licence": TEXT,
        "credit": TEXT,
        "url": TEXT,
        "on_disk": pa.bool_(),
    }
)


def load(name: str | list[str] = "sample") -> Corpus:
    """Load the simulated sample or a public corpus.

    A public corpus is downloaded on first use, checked against its checksums, and kept in the folder
    that the environment variable ``WORKBENCH_DATA`` names, or else in the user's cache folder.

    Parameters
    ----------
    name : str or list of str
        One of the names that :func:`available` lists. Several are loaded as one corpus, a ``group`` each.

    Returns
    -------
    Corpus
        Its runs, with the labels that were published with them.

    Examples
    --------
    >>> corpus = wb.datasets.load("tau-airline")
    """
    if isinstance(name, list):
        return readers.load({each: fetch(each) for each in name})
    return readers.load(fetch(name), name="support desk (simulated)" if name == "sample" else name)


def available() -> pd.DataFrame:
    """List the datasets, without using the network.

    Returns
    -------
    DataFrame
        ``name``, ``description``, ``runs``, ``megabytes``, ``licence``, ``credit``, ``url``, ``on_disk``.
    """
    sample = {
        "name": "sample",
        "description": "A simulated support desk: two model versions, 30 tasks, 4 trials, planted faults",
        "runs": 240,
        "megabytes": round(SAMPLE.stat().st_size / 1e6, 1),
        "licence": "MIT",
        "credit": "Simulated by Trajectory Workbench",
        "on_disk": True,
    }
    public = [
        {column: getattr(each, column) for column in _COLUMNS.names} for each in public_corpora().values()
    ]
    return as_frame(pa.Table.from_pylist([sample, *public], _COLUMNS))


def fetch(name: str) -> Path:
    """Where a dataset is on disk, once it has been downloaded."""
    if name == "sample":
        return SAMPLE
    names = ["sample", *public_corpora()]
    if not isinstance(name, str) or name not in names:
        remedy = did_you_mean(name, names) or "For logs of your own, use wb.load()."
        raise WorkbenchError(f"There is no dataset {name!r}; there are {', '.join(names)}. {remedy}")
    return public_corpora()[name].fetch()


def is_dataset(logs: str) -> bool:
    """Whether what was typed on the command line names a dataset. A file of that name comes first."""
    return not os.path.exists(logs) and logs in ("sample", *public_corpora())  # noqa: PTH110


def load_logs_or_dataset(logs: str | dict[str, str]) -> Corpus:
    if isinstance(logs, dict):
        return readers.load({name: fetch(each) if is_dataset(each) else each for name, each in logs.items()})
    return load(logs) if is_dataset(logs) else readers.load(logs)


@cache
def public_corpora() -> dict[str, PublicCorpus]:
    entries = yaml.safe_load((DATASETS / "public.yaml").read_bytes())
    return {name: PublicCorpus(name=name, **entry) for name, entry in entries.items()}
