"""One chat completion through the openai SDK, and what each way of failing means for the job."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from workbench.errors import WorkbenchError, import_extra
from workbench.llm.replies import TooLongError, UnansweredError
from workbench.trace.quoting import shortened

_OPENAI = "https://api.openai.com/v1"
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
# Local servers take a made-up word as a key. Hiding "none" or "ollama" would garble the logs.
_SHORTEST_KEY = 8
_OVERFLOW = re.compile(
    r"context.{0,12}(length|size|window)|(prompt|input|messages?).{0,20}too long|too many (input )?tokens"
    r"|input token count"
)
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|moderation|flagged")
_NO_MODEL = re.compile(
    r"(invalid|unknown|no such).model|model\b.{0,80}(not.found|not exist)|not a valid model|model_not_found"
)
_BAD_KEY = re.compile(r"api.key")
# What to send in place of a parameter that the endpoint refuses by name.
_STAND_INS = {
    "max_tokens": "max_completion_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": None,
    "response_format": None,
}


class OutageError(UnansweredError):
    """The endpoint failed, which says nothing about the prompt."""


class Completion(NamedTuple):
    """A reply that was paid for. With a ``fault``, it is of no use."""

    content: str
    fault: str | None
    input_tokens: int | None
    output_tokens: int | None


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
        self.base_url = _checked_url(base_url)
        self.options = options
        self._name = self.base_url or "The batch service"
        # The SDK's variables describe one endpoint, and are sent to no other.
        ambient = _origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI)
        self._is_ambient = self.base_url is not None and _origin(self.base_url) == ambient
        if api_key is None and self._is_ambient:
            api_key = os.environ.get("OPENAI_API_KEY")
        self._key = _checked_key(api_key)
        self._timeout, self._retries = timeout, retries
        self._client: Any = None
        self._refused: frozenset[str] = frozenset()
        self._has_answered = False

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
        self._client = sdk.OpenAI(
            base_url=self.base_url,
            api_key=self._key or "unused",
            timeout=self._timeout,
            max_retries=self._retries,
            # A redirect would carry the logs to a host that nobody named.
            http_client=sdk.DefaultHttpxClient(follow_redirects=False),
        )
        extra = [] if self._is_ambient else self._client.default_headers
        self._headers = {name: sdk.Omit() for name in extra if name.lower() not in _PLAIN_HEADERS}
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else sdk.Omit()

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
        if status not in (400, 422) or _OVERFLOW.search(said):
            return False
        named = {name for name in sent if name in said and name not in self.options}
        self._refused |= named
        return bool(named)

    def read(self, status: int, text: str) -> Completion:
        if status >= 300:
            raise self._failure(status, text)
        return self._completion(text)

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
        if self._has_answered:
            raise OutageError(f"The connection was lost: {cause}.")
        raise WorkbenchError(
            f"Cannot reach {self.base_url}: {cause}. Check base_url, and that it is running."
        )

    def _failure(self, status: int, text: str) -> Exception:
        said, heard = text.lower(), f"{status}: {_message(text)}"
        if _FILTERED.search(said):
            return UnansweredError(f"The endpoint's content filter refused the request ({heard}).")
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
            cause = "refused the key" if self._key else "wants a key"
            return WorkbenchError(f"{self._name} {cause} ({heard}). Give the right one as api_key=.")
        if status == 402 or "insufficient_quota" in said:
            return WorkbenchError(f"{self._name} says that you are out of credit ({heard}). Top it up.")
        if status in (404, 405) or (status == 400 and _NO_MODEL.search(said)):
            return WorkbenchError(
                f"{self._name} does not serve the model {self.model!r} ({heard}). "
                "Check the model's name, and base_url, which usually ends in /v1."
            )
        if status < 400:
            return WorkbenchError(f"{self._name} redirects elsewhere ({status}). Name the final address.")
        if status == 429:
            return OutageError(f"The rate limit was reached ({heard}). Lower concurrency= or raise retries=.")
        if status == 413 or _OVERFLOW.search(said):
            return TooLongError(f"The prompt is too long for the model ({heard}). Set context= to its size.")
        return OutageError(f"The endpoint failed ({heard}).")

    def _completion(self, text: str) -> Completion:
        try:
            data = json.loads(text)
            choice, usage = data["choices"][0], data.get("usage") or {}
            content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
            counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        except (ValueError, LookupError, TypeError, AttributeError):
            if self._has_answered or self.base_url is None or text.lstrip().startswith("{"):
                raise OutageError(f"The endpoint sent no chat completion: {_message(text)}.") from None
            raise WorkbenchError(
                f"{self.base_url} is not a chat endpoint: it sent {_message(text)!r}. "
                "Check base_url, which usually ends in /v1."
            ) from None
        self._has_answered = True
        fault = None
        if refusal or choice.get("finish_reason") == "content_filter":
            fault = f"The model refused: {shortened(str(refusal or 'its content filter stopped it.'), 200)}"
        elif choice.get("finish_reason") == "length":
            fault = "The reply was cut off. Raise max_output=."
        elif not isinstance(content, str) or not content.strip():
            fault = "The reply is empty."
        return Completion(str(content), fault, *(n if isinstance(n, int) and n > 0 else None for n in counts))


def _message(text: str) -> str:
    """The sentence in an error's body."""
    try:
        error = json.loads(text)["error"]
        text = str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        pass
    return shortened(text, 200).rstrip(".")


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.strip().lower())
    return parts.scheme, parts.netloc


def _checked_url(url: str | None) -> str | None:
    if url is None or not (url := str(url).strip()):
        return None
    if re.search(r"[@?#]", url):
        # The address is printed in messages, so it may hold no secret.
        raise WorkbenchError("base_url cannot hold a password or a query. Give the key as api_key=.")
    if not re.fullmatch(r"(?i)https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/\S*)?", url):
        raise WorkbenchError(f"base_url must be an address such as http://localhost:8080/v1, not {url!r}.")
    return url.rstrip("/").removesuffix("/chat/completions")


def _checked_key(key: object) -> str:
    if not isinstance(key, str | None) or not re.fullmatch(r"[!-~]*", (key or "").strip()):
        raise WorkbenchError("api_key must be text with no spaces or accents in it. Copy it again.")
    return (key or "").strip()
