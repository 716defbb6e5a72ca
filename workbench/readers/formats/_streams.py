"""Responses that were recorded as the text of their server-sent events."""

from typing import Any

from workbench.readers.log_file import LogFile
from workbench.readers.values import decoded, dicts, dig


def has_stream(file: LogFile, opening: str) -> bool:
    bodies = (dig(record, "response", "body") or record.get("response") for record in file.head)
    return any(isinstance(body, str) and body.lstrip().startswith(opening) for body in bodies)


def events_in(text: str) -> list[dict[str, Any]]:
    return dicts([decoded(line.removeprefix("data:")) for line in text.split("\n")])
