"""What a provider's response says: a reply and its cost, or a failure and what that means for the job."""

import json
import re
from typing import Any, NamedTuple

from workbench.errors import WorkbenchError
from workbench.llm.replies import TooLongError, UnansweredError
from workbench.trace.quoting import shortened

_OVERFLOW = re.compile(
    r"context.{0,12}(length|size|window)|(prompt|input|messages?).{0,20}too long|too many (input )?tokens"
    r"|input token count|request too large",
    re.IGNORECASE,
)
# OpenAI and Groq name the tokens a minute that the account may use, which one request has exceeded.
_TOKEN_LIMIT = re.compile(r"request too large.{0,200}?\blimit (\d{3,9})")
_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|credit balance|reached your.{0,20}usage limit")
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|moderation|flagged")
_NO_MODEL = re.compile(
    r"(invalid|unknown|no such).model|model\b.{0,80}(not.found|not exist)|not a valid model|model_not_found"
)
_BAD_KEY = re.compile(r"api.key")
_LEAST_WINDOW = 2000


class OutageError(UnansweredError):
    """The endpoint failed, which says nothing about the prompt."""


class Completion(NamedTuple):
    """A reply that was paid for. With a ``fault``, it is of no use."""

    content: str
    fault: str | None
    input_tokens: int | None
    output_tokens: int | None


def completion_in(text: str) -> Completion | None:
    try:
        data = json.loads(text)
        choice, usage = data["choices"][0], data.get("usage") or {}
        content, refusal = _text_of(choice["message"].get("content")), choice["message"].get("refusal")
        counts = (usage.get(f"{name}_tokens") for name in ("prompt", "completion", "total"))
        read, written, total = (n if isinstance(n, int) and n > 0 else 0 for n in counts)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    fault = None
    if refusal or choice.get("finish_reason") == "content_filter":
        fault = f"The model refused: {shortened(str(refusal or 'its content filter stopped it.'), 200)}"
    elif choice.get("finish_reason") == "length":
        fault = "The reply was cut off. Raise max_output=."
    elif not content.strip():
        fault = "The reply is empty."
    # Gemini counts its thinking in the total alone.
    return Completion(content, fault, read or None, max(written, total - read if read else 0) or None)


def _text_of(content: Any) -> str:
    """Mistral's reasoning models send parts, and an assistant that writes a batch file may send an object."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    return json.dumps(content) if isinstance(content, dict) else str(content or "")


def require_read_whole(completion: Completion, estimate: int) -> None:
    """Ollama cuts a prompt to its window without a word, but counts only the tokens that it kept.

    So the count is far below the ``estimate``, or else all but exactly a power of two.
    """
    if (read := completion.input_tokens or 0) < _LEAST_WINDOW:
        return
    is_window = any(abs(read - 2**power) <= 4 for power in range(11, 21))
    if estimate > read * (0.9 if is_window else 2.5):
        raise TooLongError(
            f"The endpoint read only {read:,} tokens of a longer prompt. Start it with a larger context "
            "(for Ollama, OLLAMA_CONTEXT_LENGTH), and set context= to the same.",
            read,
        )


def is_overflow(text: str) -> bool:
    return bool(_OVERFLOW.search(text))


def is_lasting(status: int, text: str) -> bool:
    """Whether an error would come again after any wait, though its status invites another try."""
    return status == 429 and bool(re.search("request too large|" + _NO_CREDIT.pattern, text.lower()))


def failure_of(status: int, text: str, *, where: str, model: str, has_key: bool) -> Exception:
    """UnansweredError spoils this call; WorkbenchError would spoil every call."""
    said, heard = text.lower(), f"{status}: {message_in(text)}"
    if status == 402 or _NO_CREDIT.search(said):
        return WorkbenchError(f"{where} says that you are out of credit ({heard}). Top it up.")
    if _FILTERED.search(said):
        return UnansweredError(f"The endpoint's content filter refused the request ({heard}).")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        cause = "refused the key" if has_key else "wants a key"
        return WorkbenchError(f"{where} {cause} ({heard}). Give the right one as api_key=.")
    if status in (404, 405) or (status == 400 and _NO_MODEL.search(said)):
        return WorkbenchError(
            f"{where} does not serve the model {model!r} ({heard}). "
            "Check the model's name, and base_url, which usually ends in /v1."
        )
    if status < 400:
        return WorkbenchError(f"{where} redirects elsewhere ({status}). Name the final address.")
    if limit := _TOKEN_LIMIT.search(said):
        advice = f"Set context= to {int(limit[1]):,} or less."
        return TooLongError(
            f"One request exceeds the account's rate limit ({heard}). {advice}", int(limit[1])
        )
    if status == 429 and not is_lasting(status, text):
        return OutageError(f"The rate limit was reached ({heard}). Lower concurrency= or raise retries=.")
    if status == 413 or is_overflow(text):
        return TooLongError(f"The prompt is too long for the model ({heard}). Set context= to its size.")
    return OutageError(f"The endpoint failed ({heard}).")


def message_in(text: str) -> str:
    """The sentence in an error's body. Gemini puts the body in a list, and vLLM one error in another."""
    try:
        said = json.loads(text)
    except ValueError:
        said = text
    while isinstance(said, list | dict) and said:
        said = said[0] if isinstance(said, list) else said.get("error") or said.get("message")
    return shortened(said if isinstance(said, str) else text, 200).rstrip(".")
