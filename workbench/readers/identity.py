"""Which runs are the same run, and ids that tell the others apart."""

from collections import Counter, defaultdict
from functools import cache

from workbench.corpus import Problem
from workbench.corpus.identity import RunId
from workbench.phrasing import counted, listed
from workbench.readers.entries import Entry, FileOrigin

_TELLING = ("task_id", "trial", "model", "success", "started_at")
_MEASURED = ("duration_s", "input_tokens", "output_tokens", "cost_usd")
_COMPLETED_BY_A_COPY = ("task_id", "trial", "model", "agent", "success", "score", "reference")


def distinct_runs(entries: list[Entry]) -> tuple[list[Entry], list[Problem]]:
    """Drop the runs met again in another file, and make the ids of the rest unique."""
    entries, problems = _without_excerpts(entries)
    kept, copies = _without_copies(entries)
    problems += copies + _separate_namesakes(kept)
    taken = {entry.run.run_id for entry in kept}
    seen: Counter[str] = Counter()
    for entry in kept:
        name = entry.run.run_id
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}#{seen[name]}" in taken:
                seen[name] += 1
            entry.run.run_id = f"{name}#{seen[name]}"
    return kept, problems


def _without_excerpts(entries: list[Entry]) -> tuple[list[Entry], list[Problem]]:
    """A replay or training export among the logs would otherwise be a namesake of the run that it quotes."""
    excerpts = [entry for entry in entries if entry.read.is_excerpt]
    whole = {(e.run.group, RunId.parse(e.own_id).stem) for e in entries if excerpts and not e.read.is_excerpt}
    quoting = {e.origin: None for e in excerpts if (e.run.group, RunId.parse(e.own_id).stem) in whole}
    message = "It is an export that quotes runs which are loaded from their logs."
    problems = [Problem(origin.source, None, "skipped", message) for origin in quoting]
    return [entry for entry in entries if entry.origin not in quoting], problems


def _without_copies(entries: list[Entry]) -> tuple[list[Entry], list[Problem]]:
    kept = []
    alike: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
    in_file: Counter[tuple[object, ...]] = Counter()
    copies: Counter[tuple[str, str]] = Counter()
    held: dict[FileOrigin, set[tuple[str, str]]] = defaultdict(set)
    for entry in entries:
        if entry.read.details:
            held[entry.origin].add((entry.own_id.removesuffix(entry.read.digest[:8]), entry.read.digest))

    @cache
    def are_separate_jobs(a: FileOrigin, b: FileOrigin) -> bool:
        """Whether each file has its own answer to some problem."""
        return not {name for name, _ in held[a] - held[b]}.isdisjoint(name for name, _ in held[b] - held[a])

    def is_copy(a: Entry, b: Entry) -> bool:
        """Two models can give the same short answer, and that is two runs."""
        if _differ(a, b, _TELLING):
            return False
        ours, theirs = a.read.details, b.read.details
        if not ours or not theirs or ours.rpartition(":")[0] != theirs.rpartition(":")[0]:
            return True
        return ours == theirs and not are_separate_jobs(a.origin, b.origin)

    originals = _originals_of_redacted(entries)
    for entry in entries:
        run = entry.run
        identity = (run.group, run.run_id, entry.read.digest)
        # A file's second repeat of a run can only be a copy of another file's second.
        in_file[identity, entry.origin] += 1
        candidates = alike[identity, in_file[identity, entry.origin]]
        first = originals.get(entry) or next((other for other in candidates if is_copy(other, entry)), None)
        if first is None:
            candidates.append(entry)
            kept.append(entry)
            continue
        copies[entry.origin.source, first.origin.source] += 1
        first.read.labels += entry.read.labels
        for name in _COMPLETED_BY_A_COPY:
            if getattr(first.run, name) in (None, {}):
                setattr(first.run, name, getattr(run, name))
    return kept, [
        Problem(source, None, "warning", f"Loaded once: {counted(count, 'run')} also in {first}.")
        for (source, first), count in copies.items()
    ]


def _originals_of_redacted(entries: list[Entry]) -> dict[Entry, Entry]:
    """Redaction changes the digest, so such a copy is known by its size, and its name or else its times."""

    def name(entry: Entry) -> tuple[object, ...]:
        return entry.run.group, RunId.parse(entry.own_id).stem, entry.counts

    def times(entry: Entry) -> tuple[object, ...]:
        run = entry.run
        return run.group, run.started_at, run.duration_s, run.trial, run.success, entry.counts

    def may_be_original(entry: Entry, copy: Entry) -> bool:
        """An id that was made from the steps still says which steps those were."""
        digests = "", RunId.parse(entry.own_id).digest, entry.read.digest[:8]
        return RunId.parse(copy.own_id).digest in digests and not _differ(entry, copy, _TELLING + _MEASURED)

    if not (redacted := [entry for entry in entries if entry.read.is_redacted]):
        return {}
    by_name = defaultdict(list)
    by_times: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        if not entry.read.is_redacted:
            by_name[name(entry)].append(entry)
            if entry.run.started_at is not None and entry.run.duration_s:
                by_times.setdefault(times(entry), entry)
    originals = {}
    for copy in redacted:
        namesakes = (each for each in by_name[name(copy)] if may_be_original(each, copy))
        if original := next(namesakes, None) or by_times.get(times(copy)):
            originals[copy] = original
    return originals


def _differ(a: Entry, b: Entry, names: tuple[str, ...]) -> bool:
    facts = ((getattr(a.run, name), getattr(b.run, name)) for name in names)
    return any(x is not None and y is not None and x != y for x, y in facts)


def _separate_namesakes(entries: list[Entry]) -> list[Problem]:
    """None of them keeps the bare id, or a label made on one could land on another."""
    by_id = defaultdict(list)
    for entry in entries:
        by_id[entry.run.run_id].append(entry)
    shared = defaultdict(list)
    for run_id, namesakes in by_id.items():
        if len({entry.read.digest for entry in namesakes}) > 1:
            shared[namesakes[-1].origin.source].append(run_id)
            for entry in namesakes:
                entry.run.run_id = f"{run_id}-{entry.read.digest[:8]}"
    message = "Different runs share an id, so each got a suffix: {}."
    return [
        Problem(source, None, "warning", message.format(listed(ids, 5))) for source, ids in shared.items()
    ]
