"""The tables that every format becomes."""

from workbench.corpus.corpus import (
    Corpus,
    corpus_of,
    derived,
    iter_runs,
    read_image,
    records_by_id,
    require_corpus,
    run_record,
    run_records,
)
from workbench.corpus.schema import Label, Problem, Run, Step

__all__ = [
    "Corpus",
    "Label",
    "Problem",
    "Run",
    "Step",
    "corpus_of",
    "derived",
    "iter_runs",
    "read_image",
    "records_by_id",
    "require_corpus",
    "run_record",
    "run_records",
]
