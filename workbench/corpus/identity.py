"""Run keys, by which a label or a verdict finds its run again under any id.

An id is not enough. Next week's run may have the same one, and a run gets another when its log grows or
a namesake is loaded beside it. Keys are stored, so every hash here is part of a stored format.
"""

import hashlib
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from workbench.corpus.corpus import Corpus, as_loaded, derived_by_id, iter_runs, run_ids_of
from workbench.corpus.schema import Run, Step
from workbench.corpus.tables import records_without_steps

AGENT_KINDS = ("message", "thought", "tool")
_SAMPLE = 12
"""How many hashes of each sort a key keeps."""
_MOST_CANDIDATES = 500
"""A name or a task that more runs share tells none of them apart, and is not worth reading them for."""
_ID = re.compile(r"(.*?)(?:-([0-9a-f]{8}))?(#\d+)?", re.DOTALL)


class RunKey(NamedTuple):
    """Short hashes of what is known about a run, each empty where that is unknown."""

    digest: str
    model: str
    trial: str
    started_at: str
    task_id: str
    task: str
    group: str
    source: str
    success: str
    has_calls: str
    details: str
    ending: str
    """The last thing that the agent wrote."""
    actions: str
    """The lowest hashes of what the agent wrote, which are a sample that growth does not disturb."""
    inputs: str
    """The same of what it was given: prompts and results."""

    def as_text(self) -> str:
        """One cell, which a spreadsheet leaves alone."""
        return "R" + ".".join(self)

    @classmethod
    def from_text(cls, text: str | None) -> "RunKey | None":
        parts = (text or "").strip().lower().removeprefix("r").split(".")
        return cls(*parts[: len(cls._fields)]) if len(parts) >= len(cls._fields) else None


class RunId(NamedTuple):
    """An id without what loading adds to it, the start of a digest, and a repeat's ``#2``."""

    stem: str
    digest: str
    repeat: str

    @classmethod
    def parse(cls, run_id: str) -> "RunId":
        return cls(*_ID.fullmatch(run_id).groups(""))  # type: ignore[union-attr]


class RunContent:
    """A run's key, and the hashes that other keys are compared with."""

    def __init__(self, run: Run) -> None:
        actions = [short_hash(content_of(step)) for step in run.steps if step.kind in AGENT_KINDS]
        prompts = (content_of(step) for step in run.steps if step.kind not in AGENT_KINDS)
        results = ((step.result or "").strip() for step in run.steps)
        self.actions = set(actions) - {""}
        self.inputs = set(map(short_hash, (*prompts, *results))) - {""}
        digests = list(_growing_digests(run.steps))
        self.digests = {digest[:8] for digest in digests[1:]}
        """How an id that was made from its steps ended, at each point as it grew."""
        self._facts = {short_hash(fact) for step in run.steps for fact in (step.model, _second(step))}
        facts = run.model, run.trial, _second(run), run.task_id, run.task, run.group, run.source, run.success
        self.key = RunKey._make(
            (
                digests[-1][:12],
                *map(short_hash, facts),
                "1" if run.n_tool_calls else "",
                details_of(run),
                next(filter(None, reversed(actions)), ""),
                *("-".join(sorted(hashes)[:_SAMPLE]) for hashes in (self.actions, self.inputs)),
            )
        )

    def is_run_of(self, old: RunKey, *, is_named_alike: bool) -> bool:
        """Whether this is the run that had that key, as it was, grown, or read differently."""
        new = self.key
        # A session may switch models, and a better reading may find that it began earlier.
        changed = (name for name in ("model", "trial", "started_at") if _conflict(old, new, name))
        if any(getattr(old, name) not in self._facts for name in changed):
            return False
        actions, inputs = _sample(old.actions), _sample(old.inputs)
        present = self.actions | self.inputs
        kept = len(actions & present)
        same_start = bool(old.started_at) and old.started_at == new.started_at
        # Short runs are often alike, so under another name it takes more.
        if not (is_named_alike or same_start or kept >= _SAMPLE / 2):
            return False
        if old.digest == new.digest or (kept and old.digest[:8] in self.digests):
            return True
        if same_start and is_named_alike:
            return 3 * len((actions | inputs) & present) >= len(actions | inputs)
        # Another attempt may begin in the same way, but seldom also ends in the same words.
        if old.ending not in present or _conflict(old, new, "success"):
            return False
        were_calls_misread = bool(new.has_calls) and not old.has_calls and old.task == new.task
        if actions | inputs <= present or were_calls_misread:
            return True
        if not _has_more(self.actions, actions) and not _has_more(self.inputs, inputs):
            return 2 * kept >= len(actions)
        # Attempts at a task share most of their calls, so only one thing may have been read differently.
        if inputs <= present:
            return kept >= max(2, len(actions) - 1)
        return kept == len(actions) >= _SAMPLE / 2


class RunFinder:
    """Finds runs among all that were loaded together, so that a filter cannot change the answer."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._contents: dict[str, RunContent] = {}
        self._found: dict[tuple[str, str], str | None] = {}

    def contents(self, run_ids: Iterable[str]) -> dict[str, RunContent]:
        """Content by run id, covering those of ``run_ids`` that are here. Each run is read once."""
        present = run_ids_of(self.corpus)
        if wanted := [
            name for name in dict.fromkeys(run_ids) if name in present and name not in self._contents
        ]:
            self._contents |= {run.run_id: RunContent(run) for run in iter_runs(self.corpus.filter(wanted))}
        return self._contents

    def find(self, runs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str | None]:
        """The id that each ``(run_id, run_key)`` has here, or None if it is absent or cannot be told."""
        wanted = {pair: RunKey.from_text(pair[1]) for pair in set(runs) - self._found.keys()}
        contents = self.contents(run_id for run_id, _ in wanted)
        candidates = {}
        for (run_id, text), key in wanted.items():
            if key is None or (run_id in contents and contents[run_id].key == key):
                self._found[run_id, text] = run_id if run_id in contents else None
            else:
                candidates[run_id, text] = key, self.candidates(run_id, key)
        self.contents(name for _, names in candidates.values() for name in names)
        for pair, (key, names) in candidates.items():
            self._found[pair] = self._best(pair[0], key, names)
        return self._found

    def candidates(self, run_id: str, key: RunKey | None = None) -> list[str]:
        """The runs that may once have had this id, told without reading their steps."""
        stem, digest, _ = RunId.parse(run_id)
        clues = [("stem", stem), ("digest", digest), ("digest", key.digest[:8] if key else "")]
        clues += [(name, getattr(key, name, "")) for name in ("task_id", "task", "started_at")]
        clues += [("unnamed", "yes" if digest else "")]
        shared = (self._index.get(clue, []) for clue in clues)
        names = [name for runs in shared if len(runs) <= _MOST_CANDIDATES for name in runs]
        return list(dict.fromkeys([run_id, *names] if run_id in run_ids_of(self.corpus) else names))

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[str]]:
        index = defaultdict(list)
        for run in records_without_steps(self.corpus.runs):
            stem, digest, _ = RunId.parse(run.run_id)
            clues = {"stem": stem, "digest": digest, "unnamed": "yes" if digest and not run.task_id else ""}
            clues |= {"task_id": short_hash(run.task_id), "task": short_hash(run.task)}
            for name, value in (*clues.items(), ("started_at", short_hash(_second(run)))):
                if value:
                    index[name, value].append(run.run_id)
        return index

    def _best(self, old_id: str, old: RunKey, names: list[str]) -> str | None:
        was = RunId.parse(old_id)
        ranked = defaultdict(list)
        for name in names:
            now, new = RunId.parse(name), self._contents[name].key
            is_exact = old.digest == new.digest
            # An id that was made from the steps is no name of the run's own.
            is_made = is_exact and old.digest[:8] in (was.digest, now.digest)
            is_named_alike = was.stem == now.stem or (is_made and not _conflict(old, new, "task_id"))
            if self._contents[name].is_run_of(old, is_named_alike=is_named_alike):
                agreement = (
                    was.stem == now.stem,
                    is_exact,
                    *(
                        getattr(old, fact) == getattr(new, fact)
                        for fact in ("started_at", "model", "details")
                    ),
                    not _conflict(old, new, "success"),
                    old.group == new.group,
                    old.source == new.source,
                    is_exact and was.repeat == now.repeat,
                )
                ranked[agreement].append(name)
        best = ranked[max(ranked)] if ranked else []
        return best[0] if len(best) == 1 else None


def run_finder(corpus: Corpus) -> RunFinder:
    """The finder of a corpus. What it finds may have been filtered out of ``corpus``."""
    whole = as_loaded(corpus)
    return derived_by_id(whole, "run finder", lambda: RunFinder(whole))


def lasting_part(run_key: str | None) -> RunKey | None:
    """A key without what depends on how its run was loaded."""
    key = RunKey.from_text(run_key)
    return key and key._replace(group="", source="", success="")


def digest_of(steps: Iterable[Step]) -> str:
    """A hash of all that the steps hold. Run ids are made from it."""
    return hashlib.sha256(b"\0".join(_parts(steps))).hexdigest()


def details_of(run: Run) -> str:
    """A hash of the facts in which two runs with the same steps may differ."""
    facts = run.agent, run.duration_s, run.input_tokens, run.output_tokens, run.cost_usd
    numbers = [fact if isinstance(fact, str | None) else str(fact).removesuffix(".0") for fact in facts]
    return short_hash(json.dumps([numbers, run.meta or None], default=str))


def content_of(step: Step) -> str:
    """A call's arguments with sorted keys, or the text with its white space collapsed."""
    if step.kind != "tool":
        return " ".join((step.text or "").split())
    with suppress(ValueError, RecursionError):
        return f"{step.tool}\0{json.dumps(json.loads(step.args or '{}'), sort_keys=True)}"
    return f"{step.tool}\0{step.args}"


def short_hash(value: object) -> str:
    """Six hex digits, or none for nothing."""
    if value is None or value == "":
        return ""
    return f"{zlib.crc32(str(value).encode('utf-8', 'surrogatepass')) >> 8:06x}"


def _parts(steps: Iterable[Step]) -> list[bytes]:
    parts = [part for step in steps for part in (step.text, step.tool, step.args, step.result) if part]
    return [str(part).encode("utf-8", "surrogatepass") for part in parts]


def _growing_digests(steps: Iterable[Step]) -> Iterator[str]:
    digest = hashlib.sha256()
    yield digest.hexdigest()
    for number, part in enumerate(_parts(steps)):
        digest.update(b"\0" + part if number else part)
        yield digest.hexdigest()


def _second(timed: Run | Step) -> int | None:
    return None if timed.started_at is None else int(timed.started_at)


def _conflict(old: RunKey, new: RunKey, fact: str) -> bool:
    before, now = getattr(old, fact), getattr(new, fact)
    return bool(before and now and before != now)


def _sample(hashes: str) -> set[str]:
    return set(hashes.split("-")) - {""}


def _has_more(hashes: set[str], sample: set[str]) -> bool:
    """Whether there is a hash that the sample would hold, had its run had it."""
    return any(len(sample) < _SAMPLE or each < max(sample) for each in hashes - sample)
