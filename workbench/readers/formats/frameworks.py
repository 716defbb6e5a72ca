"""The messages of agent frameworks, in any wrapper: a format for each name in ``dialects``."""

from collections.abc import Iterator
from functools import partial

from workbench.corpus.identity import AGENT_KINDS
from workbench.readers.builder import RunBuilder
from workbench.readers.chats import dialect_in, read_chats
from workbench.readers.dialects import DIALECTS
from workbench.readers.formats import table
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_logged_message
from workbench.readers.registry import Reader

_PRIORITY = 25


def _detect(name: str, file: LogFile) -> bool:
    # A row per message with the run's own columns is a table.
    return dialect_in(file) == name and ("steps" in file.first or not table.detect(file))


def _read(file: LogFile) -> Iterator[RunBuilder]:
    for run in read_chats(file, add_logged_message):
        speakers = (step.actor for step in run.steps if step.kind in AGENT_KINDS)
        run.run.agent = run.run.agent or next((name for name in speakers if name != run.actor), None)
        yield run


READERS = [
    Reader(name, _PRIORITY, partial(_detect, name), _read)
    for name in dict.fromkeys(dialect.name for dialect in DIALECTS)
]
