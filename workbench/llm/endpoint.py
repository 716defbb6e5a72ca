"""One chat completion through the openai SDK."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from workbench.errors import WorkbenchError, import_extra
from workbench.llm.completions import (
    Completion,
    OutageError,
    completion_in,
    failure_of,
    is_lasting,
    is_overflow,
    message_in,
)
from workbench.trace.quoting import shortened

_OPENAI = "https://api.openai.com/v1"
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
# Local servers take a made-up word as a key. Hiding "none" or "ollama" would garble the logs.
_SHORTEST_KEY = 8
_AZURE_VERSION = re.compile(r"\?api-version=([\w.-]{1,40})$")
# What to send in place of a parameter that the endpoint refuses by name.
_STAND_INS = {
    "max_tokens": "max_completion_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": None,
    "response_format": None,
}


class Endpoint:
    """Where requests go. Nothing else holds the key."""

    def __init__(
        self,
        model: str,
        base_url: str | None,
        api_key: str | None,
        *,
        timeout: float,
        retries: int,
        options: Mapping[str, Any],
    ) -> None:
        self.model = model
        address, *version = _AZURE_VERSION.split(str(base_url or "").strip())
        self.base_url = _checked_url(address)
        self._query = {"api-version": version[0]} if version else {}
        self.options = options
        # The SDK's variables describe one endpoint, and are sent to no other.
        ambient = _origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI)
        self._is_ambient = self.base_url is not None and _origin(self.base_url) == ambient
        if api_key is None and self._is_ambient:
            api_key = os.environ.get("OPENAI_API_KEY")
        self._key = _checked_key(api_key)
        self._timeout, self._retries = timeout, retries
        self._client: Any = None
        self._refused: frozenset[str] = frozenset()
        self._was_reached = self._has_answered = False

    def open(self) -> None:
        """Get ready to send, or say what is missing."""
        if self.base_url is None:
            raise WorkbenchError(
                "No endpoint is named, so nothing was sent. Give one, as in "
                'wb.Judge(model, base_url="http://localhost:8080/v1"), or a folder as batch=, '
                "or pass dry_run=True."
            )
        if self._client is not None:
            return
        self._sdk = sdk = import_extra("openai", extra="llm")
        # A redirect would carry the logs to a host that nobody named.
        http_client = sdk.DefaultHttpxClient(follow_redirects=False)
        http_client.send = partial(self._exchange, http_client.send)
        self._client = sdk.OpenAI(
            base_url=self.base_url,
            api_key=self._key or "unused",
            timeout=self._timeout,
            max_retries=self._retries,
            default_query=self._query,
            http_client=http_client,
        )
        extra = [] if self._is_ambient else self._client.default_headers
        self._headers = {name: sdk.Omit() for name in extra if name.lower() not in _PLAIN_HEADERS}
        self._headers["Authorization"] = sdk.Omit()
        if self._key:  # An Azure address with a version takes the key in a header of its own.
            self._headers |= (
                {"api-key": self._key} if self._query else {"Authorization": f"Bearer {self._key}"}
            )

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[masked API key]") if len(self._key) >= _SHORTEST_KEY else text

    def complete(self, messages: list[dict[str, str]], parameters: Mapping[str, Any]) -> Completion:
        """Send a request. UnansweredError spoils this call; WorkbenchError would spoil every call."""
        while True:
            body = self.body(parameters)
            status, text = self._post(messages, body)
            if not self.note_refused(status, text, parameters.keys() & body.keys()):
                return self.read(status, text)

    def note_refused(self, status: int, text: str, sent: Iterable[str]) -> bool:
        """Whether the response refuses, by name, parameters that later requests can do without."""
        said = text.lower().replace("json_schema", "response_format")
        if status not in (400, 422) or is_overflow(text):
            return False
        named = {name for name in sent if name in said and name not in self.options}
        self._refused |= named
        return bool(named)

    def read(self, status: int, text: str) -> Completion:
        if status >= 300:
            where = self.base_url or "The batch service"
            raise failure_of(status, text, where=where, model=self.model, has_key=bool(self._key))
        if completion := completion_in(text):
            self._has_answered = True
            return completion
        if self._has_answered or self.base_url is None or text.lstrip()[:1] in ("{", ""):
            raise OutageError(f"The endpoint sent no chat completion: {message_in(text) or 'it is empty'}.")
        raise WorkbenchError(
            f"{self.base_url} is not a chat endpoint: it sent {message_in(text)!r}. "
            "Check base_url, which usually ends in /v1."
        )

    def body(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        ours = [(_STAND_INS[name] if name in self._refused else name, v) for name, v in parameters.items()]
        body = dict([*ours, *self.options.items()])
        return {name: value for name, value in body.items() if name and value is not None}

    def _post(self, messages: list[dict[str, str]], body: dict[str, Any]) -> tuple[int, str]:
        # The SDK's exceptions hold the request, key and all, so none is raised on or chained to.
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.model, messages=messages, extra_body=body, extra_headers=self._headers
            )
            return response.status_code, self.without_key(response.text)
        except self._sdk.APIStatusError as error:
            return error.status_code, self.without_key(error.response.text)
        except self._sdk.APITimeoutError:
            cause = None
        except self._sdk.APIConnectionError as error:
            cause = shortened(self.without_key(str(error.__cause__ or error)), 160).rstrip(".")
        if cause is None:
            raise OutageError(f"The request timed out after {self._timeout:g} s. Raise timeout=.")
        if self._was_reached:
            raise OutageError(f"The connection was lost: {cause}.")
        raise WorkbenchError(
            f"Cannot reach {self.base_url}: {cause}. Check base_url, and that it is running."
        )

    def _exchange(self, send: Callable[..., Any], request: Any, **options: Any) -> Any:
        """One try of the SDK's. Its own timeout starts again with every byte, so a trickle never ends."""
        httpx = sys.modules[type(request).__module__.partition(".")[0]]  # Later SDKs use a fork.
        deadline, chunks = time.monotonic() + self._timeout, []
        with closing(send(request, **options | {"stream": True})) as sent:
            self._was_reached = True
            for chunk in sent.iter_raw():
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The reply is too slow.", request=request)
                chunks.append(chunk)
        response = httpx.Response(
            sent.status_code, headers=sent.headers, content=b"".join(chunks), request=request
        )
        if is_lasting(response.status_code, response.text):
            response.headers["x-should-retry"] = "false"
        return response


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.strip().lower())
    return parts.scheme, parts.netloc


def _checked_url(url: str) -> str | None:
    if not url:
        return None
    if re.search(r"[@?#]", url):
        # The address is printed in messages, so it may hold no secret.
        raise WorkbenchError(
            "base_url cannot hold a password, or any query but ?api-version=. Give the key as api_key=."
        )
    if not re.fullmatch(r"(?i)https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/\S*)?", url):
        raise WorkbenchError(f"base_url must be an address such as http://localhost:8080/v1, not {url!r}.")
    return url.rstrip("/").removesuffix("/chat/completions")


def _checked_key(key: object) -> str:
    if not isinstance(key, str | None) or not re.fullmatch(r"[!-~]*", (key or "").strip()):
        raise WorkbenchError("api_key must be text with no spaces or accents in it. Copy it again.")
    return (key or "").strip()
