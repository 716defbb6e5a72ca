"""Corpora that were opened separately, such as two stores, as one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.corpus.corpus import Corpus, step_source_of
from workbench.corpus.schema import STEPS, TEXT
from workbench.corpus.step_source import StepSource
from workbench.corpus.tables import row_ranges, with_run_ids


def joined(corpora: Mapping[str, Corpus]) -> Corpus:
    """One corpus whose groups are these. Steps stay where they are, and labels and images are left out.

    A run keeps its id, unless a later corpus has that id too. Then it is ``group/id``.
    """
    runs: list[pd.DataFrame] = []
    origins: dict[str, tuple[int, str, int]] = {}
    for number, (group, corpus) in reversed(list(enumerate(corpora.items()))):
        ids = []
        for own, size in zip(corpus.runs["run_id"].tolist(), corpus.runs["n_steps"].tolist(), strict=True):
            run_id = own
            while run_id in origins:
                run_id = f"{group}/{run_id}"
            origins[run_id] = number, own, size
            ids.append(run_id)
        names = {"run_id": ids, "group": [group] * len(ids)}
        runs.insert(0, corpus.runs.assign(**{k: pd.array(v, pd.ArrowDtype(TEXT)) for k, v in names.items()}))
    return Corpus(
        pd.concat(runs, ignore_index=True),
        _JoinedSteps([step_source_of(corpus) for corpus in corpora.values()], origins),
        problems=pd.concat([corpus.problems for corpus in corpora.values()], ignore_index=True),
        name=", ".join(corpora),
    )


class _JoinedSteps:
    """``origins`` gives each run's source, its id there, and its number of steps."""

    def __init__(self, sources: Sequence[StepSource], origins: Mapping[str, tuple[int, str, int]]) -> None:
        self._sources, self._origins = sources, origins

    def read(self, run_ids: Sequence[str], schema: pa.Schema = STEPS) -> pa.Table:
        origins = [self._origins[run_id] for run_id in run_ids]
        parts = [
            source.read([own for place, own, _ in origins if place == number]).select(STEPS.names[1:])
            for number, source in enumerate(self._sources)
        ]
        sizes = np.array([size for *_, size in origins], int)
        order = np.argsort([place for place, *_ in origins], kind="stable")
        starts = np.empty_like(sizes)
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        steps = row_ranges(pa.concat_tables(parts), zip(starts.tolist(), sizes.tolist(), strict=True))
        return with_run_ids(steps, list(run_ids), sizes.tolist())
