"""OpenAI chat-completions messages, in any wrapper. Also any chat without tools."""

from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.chats import messages_in, read_chats
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_message, add_usage

NAME = "openai-chat"
PRIORITY = 10


def detect(file: LogFile) -> bool:
    return any("role" in message for message in messages_in(file))


def read(file: LogFile) -> Iterator[RunBuilder]:
    return read_chats(file, _add)


def _add(run: RunBuilder, message: dict[str, Any]) -> None:
    add_message(run, message)
    if usage := message.get("usage"):
        add_usage(run, usage)
