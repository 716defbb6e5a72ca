"""The sessions of coding agents: finding their lines and their sub-agents, and giving each its place."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import commonpath
from typing import Any

from workbench.corpus import Step
from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder
from workbench.readers.folder import uncompressed
from workbench.readers.log_file import DAMAGED, UNREADABLE, LogFile
from workbench.readers.values import as_dict, as_text, decoded

Line = tuple[int, dict[str, Any]]
"""A record, with its place in its file."""
WITHOUT_SESSION = "This sub-agent's session was not loaded, so it is a run of its own."


@dataclass(slots=True)
class SubAgent:
    """A sub-agent that has been read."""

    run: RunBuilder
    call_id: str | None
    """The call that spawned it, if the log tells."""

    @property
    def started_at(self) -> float:
        return next((step.started_at for step in self.run.steps if step.started_at), float("inf"))


class SubAgents:
    """Nests each under its call. One that no call spawned gets a span of its own, when it started."""

    def __init__(self, run: RunBuilder, agents: list[SubAgent]) -> None:
        self._run = run
        self._spawned = [agent for agent in agents if agent.call_id]
        self.unspawned = sorted((a for a in agents if not a.call_id), key=lambda agent: -agent.started_at)

    def add_started_by(self, time: float | None) -> None:
        """Call this between turns."""
        while self.unspawned and time and self.unspawned[-1].started_at <= time:
            self._nest(self.unspawned.pop(), None)

    def add_rest(self) -> None:
        for agent in [*self._spawned, *reversed(self.unspawned)]:
            self._nest(agent, self._run.call_with(agent.call_id))

    def _nest(self, agent: SubAgent, under: Step | None) -> None:
        run = self._run
        if under is None:
            run.turn(time=agent.started_at)
            under = run.add("span", agent.run.actor, agent.run.actor)
            under.source_index = None
            run.turn()
        run.nest(agent.run, under)


def children_of(
    file: LogFile, session: str, pattern: str, parent_in: Callable[[dict[str, Any]], Any]
) -> list[LogFile]:
    """The files named like ``pattern`` whose first line names this session as parent, nearest first.

    A loaded folder is searched throughout; for a single loaded file, only its own folder is.
    """
    folder = file.folder

    def index() -> dict[str, list[str]]:
        paths = folder.paths if folder.is_listed else folder.glob(file.directory, pattern)
        by_parent = defaultdict(list)
        for path in paths:
            if fnmatchcase(uncompressed(path).rpartition("/")[2], pattern):
                by_parent[str(parent_in(_first_line(file.at(path))))].append(path)
        return by_parent

    found = folder.look_up(f"{pattern} in {'' if folder.is_listed else file.directory}", index, session)
    nearest = sorted(found, key=lambda path: -len(commonpath([path, file.path])))
    return [file.at(path) for path in nearest if path != file.path]


def printed_sessions(file: LogFile, id_key: str) -> dict[str, list[Line]]:
    """What a program printed, by session: ``>>`` collects many, and a line without an id follows on."""
    sessions: dict[str, list[Line]] = {}
    session = ""
    for index, line in enumerate(file.records):
        if isinstance(line, dict):
            session = as_text(line.get(id_key)) or session
            sessions.setdefault(session, []).append((index, line))
        else:
            file.unknown("lines that are not objects")
    return sessions


def records_of(companion: LogFile) -> list[Any]:
    """A damaged companion gives nothing. Left unclaimed, it is reported under its own name."""
    try:
        return companion.records
    except UNREADABLE:
        return []


def _first_line(file: LogFile) -> dict[str, Any]:
    try:
        with file.open() as stream:
            lines = iter(lambda: stream.readline(file.options.record_bytes), b"")
            texts = (line.decode("utf-8-sig", "replace").strip() for line in lines)
            return as_dict(decoded(next(filter(None, texts), None)))
    except (WorkbenchError, *DAMAGED):
        return {}
