"""Joining what the files gave into one corpus: copies, ids, side files and verdicts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import pyarrow as pa

from workbench.corpus import Corpus, Label, Problem, Step
from workbench.corpus.corpus import ImageLoader
from workbench.corpus.schema import COUNTS, LABELS, PROBLEMS, RUNS, STEPS, as_frame
from workbench.corpus.step_source import MemorySteps
from workbench.corpus.tables import row_ranges, table_of, with_run_ids
from workbench.readers.attachment import Attachment
from workbench.readers.entries import Entry, FileOrigin
from workbench.readers.identity import distinct_runs
from workbench.readers.options import Options
from workbench.readers.outcomes import Outcomes
from workbench.readers.reading import Item, ReadRun
from workbench.readers.side_files import attach
from workbench.readers.verdicts import settle_scores

_CHUNK_STEPS = 2_000
_STEP_COLUMNS = STEPS.remove(0)


@dataclass(slots=True)
class Assembly:
    """Takes each file's runs as they are read, and moves their steps to Arrow in chunks."""

    options: Options
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _attachments: list[tuple[FileOrigin, Attachment]] = field(default_factory=list)
    _file_problems: list[tuple[FileOrigin, Problem]] = field(default_factory=list)
    _chunks: list[pa.Table] = field(default_factory=list)
    _steps: list[Step] = field(default_factory=list)
    _rows: int = 0

    def add(self, origin: FileOrigin, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, ReadRun):
                self._add_run(origin, item)
            elif isinstance(item, Attachment):
                self._attachments.append((origin, item))
            else:
                self._file_problems.append((origin, item))

    def settle(self, outcomes: Outcomes | None = None) -> None:
        """Once every file is in: drop companions and copies, and give ids and the logs' verdicts."""
        self.problems += [problem for origin, problem in self._file_problems if not origin.claimed]
        entries = [entry for entry in self.entries if not entry.origin.claimed]
        attachments = [(origin, item) for origin, item in self._attachments if not origin.claimed]
        self.problems += attach(entries, attachments)
        options = replace(self.options, scorer=None) if outcomes and outcomes.has_scorer else self.options
        self.problems += settle_scores(entries, options)
        self.entries, notes = distinct_runs(entries)
        self.problems += notes

    def corpus(self, name: str, images: ImageLoader | None = None) -> Corpus:
        self._flush()
        entries = self.entries
        runs = table_of([entry.run for entry in entries], RUNS)
        for place, column in enumerate(COUNTS):
            counts = pa.array([entry.counts[place] for entry in entries], pa.int64())
            runs = runs.set_column(RUNS.get_field_index(column), column, counts)
        run_ids, sizes = runs["run_id"].to_pylist(), runs["n_steps"].to_pylist()
        kept = row_ranges(pa.concat_tables(self._chunks), ((e.first_row, e.counts[0]) for e in entries))
        return Corpus(
            as_frame(runs),
            MemorySteps(with_run_ids(kept, run_ids, sizes), run_ids, sizes),
            problems=as_frame(table_of(self.problems, PROBLEMS)),
            labels=as_frame(table_of(labels_of(entries), LABELS)),
            name=name,
            images=images,
        )

    def _add_run(self, origin: FileOrigin, read: ReadRun) -> None:
        run = read.run
        run.group = origin.group or run.group
        self.entries.append(
            Entry(read, origin, self._rows, (run.n_steps, run.n_tool_calls, run.n_errors), run.run_id)
        )
        self._rows += run.n_steps
        self._steps += run.steps
        run.steps = []
        if len(self._steps) >= _CHUNK_STEPS:
            self._flush()

    def _flush(self) -> None:
        self._chunks.append(table_of(self._steps, _STEP_COLUMNS))
        self._steps = []


def labels_of(entries: Iterable[Entry]) -> list[Label]:
    """The runs' labels, each once, with an id that is the same in every load."""
    labels: list[Label] = []
    seen: Counter[str] = Counter()
    for entry in entries:
        for label in {
            repr((x.annotator, x.kind, x.step, x.category, x.note)): x for x in entry.read.labels
        }.values():
            seen[name := f"{entry.run.run_id}:{label.annotator}"] += 1
            labels.append(replace(label, run_id=entry.run.run_id, label_id=f"{name}:{seen[name]}"))
    return labels
