"""Keeping the verdicts that ``outcomes=`` gave in earlier ingests, which the logs cannot give again."""

from collections.abc import Callable, Sequence

from workbench.corpus import Corpus, Problem, Run
from workbench.corpus.corpus import stored_steps
from workbench.corpus.identity import run_finder
from workbench.corpus.tables import records_without_steps
from workbench.phrasing import counted, listed
from workbench.readers.entries import Entry
from workbench.readers.options import Options
from workbench.readers.verdicts import passes


def keep_outcomes(
    stored: Corpus,
    entries: Sequence[Entry],
    checksums: Sequence[int],
    corpus: Callable[[], Corpus],
    options: Options,
) -> list[Problem]:
    """Give each such verdict in the store to its run among ``entries``, unless that has a newer one."""
    index = stored_steps(stored).index  # type: ignore[union-attr]
    now = {entry.run.run_id: (entry, checksum) for entry, checksum in zip(entries, checksums, strict=True)}
    if "has_outcome" in index.column_names:
        given = index["has_outcome"].to_pandas()
    else:  # The first release did not record it, so it is every verdict that the logs no longer give.
        graded = [entry.run.run_id for entry in entries if entry.run.success is not None]
        given = (
            stored.runs["success"].notna()
            & ~stored.runs["run_id"].isin(graded)
            & (len(graded) < len(entries))
        )
    rows = given.to_numpy(bool).nonzero()[0]
    earlier = records_without_steps(stored.runs.iloc[rows])
    changed = []
    for run, checksum in zip(earlier, index["checksum"].take(rows).to_pylist(), strict=True):
        entry, checksum_now = now.get(run.run_id, (None, None))
        if entry and (checksum, _facts(run)) == (checksum_now, _facts(entry.run)):
            _keep(run, entry, options)
        else:
            changed.append(run)
    if not changed:
        return []
    contents = run_finder(stored).contents(run.run_id for run in changed)
    # The stored verdict is not the log's, so it says nothing about which run this is.
    keys = [(run.run_id, contents[run.run_id].key._replace(success="").as_text()) for run in changed]
    found, lost = run_finder(corpus()).find(keys), []
    for run, key in zip(changed, keys, strict=True):
        if run_id := found[key]:
            _keep(run, now[run_id][0], options)
        else:
            lost.append(run.run_id)
    message = f"Dropped the earlier outcomes of {counted(len(lost), 'run')} no longer among the logs"
    return [Problem("outcomes", None, "warning", f"{message}: {listed(lost, 5)}.")] if lost else []


def _facts(run: Run) -> tuple[object, ...]:
    return run.group, run.model, run.trial, run.started_at, run.source


def _keep(earlier: Run, entry: Entry, options: Options) -> None:
    if not entry.has_outcome:
        entry.run.success, entry.run.score, entry.has_outcome = earlier.success, earlier.score, True
        if earlier.score is not None and options.success_threshold is not None:
            entry.run.success = passes(earlier.score, options)
