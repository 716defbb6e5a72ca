"""Requests written to a folder in OpenAI's batch format, and the replies that someone puts beside them."""

import json
import re
import tempfile
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import PathLike, drafting, local_path, read_whole, write_whole
from workbench.phrasing import counted

# The least that the providers' batch services take in one file.
_MOST_REQUESTS, _MOST_BYTES = 50_000, 100 * 10**6
_OUR_FILES = re.compile(r"requests(-\d+)?\.jsonl")
# Services take ids of up to 64 characters, and an assistant has to copy them.
_ID_LENGTH = 24
# A request that has failed this often is still written, but no later stage waits for it.
_ATTEMPTS_AWAITED = 2


class Response(NamedTuple):
    """What an endpoint would have sent."""

    status: int
    text: str


class Request(NamedTuple):
    """A request that has no usable reply, and where its line is spooled."""

    attempt: int
    offset: int
    size: int


class BatchFolder:
    """An id is a request's hash and its attempt, so the files alone say how far a job has come."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = local_path(folder)
        self.waiting: dict[str, Request] = {}
        """By cache key, over all the jobs of a judge."""
        self.rejections: list[Response] = []
        """Some of the responses that may refuse a parameter."""
        self._responses: dict[str, set[Response]] = {}
        self._counted: set[int] = set()
        self._lock = threading.Lock()
        # The prompts of a large corpus do not fit in memory.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    def read(self) -> None:
        if self.folder.is_file():
            raise WorkbenchError(f"{self.folder} is a file. Give batch= a folder for requests and replies.")
        self._responses = {}
        for path in sorted(self.folder.glob("[!.]*.[jJ][sS][oO][nN][lL]")):
            if not _OUR_FILES.fullmatch(path.name):
                for custom_id, response in _responses_in(path):
                    self._responses.setdefault(custom_id, set()).add(response)
            elif not all(map(_is_request, filter(str.strip, _lines_of(path)))):
                raise WorkbenchError(
                    f"{path} holds more than requests, and would be overwritten. Rename it, to "
                    "replies.jsonl if it has replies, and call this again."
                )
        rejected = Counter(r for found in self._responses.values() for r in found if r.status in (400, 422))
        self.rejections = [response for response, _ in rejected.most_common(10)]

    def attempts(self, key: str) -> Iterator[list[Response]]:
        """The different responses to each attempt at a request. The same file saved twice doubles none."""
        for attempt in count(1):
            if not (responses := self._responses.get(_custom_id(key, attempt))):
                return
            yield sorted(responses)

    def is_new(self, key: str, response: Response) -> bool:
        """True once, so that its tokens are counted once."""
        with self._lock:
            new = hash((key, response)) not in self._counted
            self._counted.add(hash((key, response)))
        return new

    def add(self, key: str, attempt: int, body: dict[str, Any]) -> bool:
        """Whether later stages should wait for the reply."""
        fields = {"custom_id": _custom_id(key, attempt), "method": "POST", "url": "/v1/chat/completions"}
        # In ASCII, since some readers break lines at Unicode's separators.
        line = json.dumps(fields | {"body": body}).encode() + b"\n"
        with self._lock:
            if key not in self.waiting or self.waiting[key].attempt != attempt:
                self.waiting[key] = Request(attempt, self._spool.seek(0, 2), len(line))
                self._spool.write(line)
        return attempt <= _ATTEMPTS_AWAITED

    def write(self) -> list[Path]:
        """Replace the request files with what is waiting now."""
        parts: list[list[Request]] = []
        size = 0
        for key, request in sorted(self.waiting.items()):
            if _custom_id(key, request.attempt) in self._responses:
                del self.waiting[key]
                continue
            if not parts or len(parts[-1]) == _MOST_REQUESTS or size + request.size > _MOST_BYTES:
                parts.append([])
                size = 0
            parts[-1].append(request)
            size += request.size
        paths = [self.folder / f"requests{f'-{n + 1}' * (n > 0)}.jsonl" for n in range(len(parts))]
        for path, part in zip(paths, parts, strict=True):
            write_whole(path, b"".join(map(self._line, part)))
        for path in set(self.folder.glob("requests*.jsonl")) - set(paths):
            if _OUR_FILES.fullmatch(path.name):
                with drafting(path) as removed:
                    path.replace(removed)
        return paths

    def _line(self, request: Request) -> bytes:
        self._spool.seek(request.offset)
        return self._spool.read(request.size)


def _custom_id(key: str, attempt: int) -> str:
    return key[:_ID_LENGTH] + f"-{attempt}" * (attempt > 1)


def _lines_of(path: Path) -> list[str]:
    data = read_whole(path)
    return re.split(r"\r\n?|\n", data.decode(json.detect_encoding(data), "replace"))


def _is_request(line: str) -> bool:
    try:
        return json.loads(line).keys() == {"custom_id", "method", "url", "body"}
    except (ValueError, AttributeError, RecursionError):
        return False


def _responses_in(path: Path) -> Iterator[tuple[str, Response]]:
    unreadable = []
    for number, line in enumerate(_lines_of(path), 1):
        try:
            if line.strip() and not ("body" in (entry := json.loads(line)) and "url" in entry):
                yield entry["custom_id"].strip(), _response(entry)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            unreadable.append(number)
    if unreadable:
        message = (
            f"Skipped {counted(len(unreadable), 'line')} of {path}, first line {unreadable[0]}: "
            "a reply is one line of JSON with a custom_id. Their requests are still waiting."
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=2)


def _response(entry: dict[str, Any]) -> Response:
    """An error comes with a status from vLLM, and with none from OpenAI if the request expired."""
    response = entry.get("response")
    if not isinstance(response, dict):
        response = {"body": response}
    status = response.get("status_code")
    status = status if isinstance(status, int) else 200
    if error := entry.get("error"):
        return Response(status if status >= 400 else 500, json.dumps({"error": error}))
    body = response.get("body", response)
    return Response(status, body if isinstance(body, str) else json.dumps(body, sort_keys=True))
