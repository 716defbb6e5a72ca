"""Splitting log text into sentences, words, numbers, prose and code."""

import re
import string
from functools import lru_cache

# Chats have no tool calls: code is posted in one message and its output comes back in the next.
CODE_OUTPUT = re.compile(r"\s*(?:exit ?code|return ?code|exit status)\W{1,3}(-?\d+)", re.IGNORECASE)
_NOTHING_TO_RUN = re.compile(r".{0,30}\bno code\b.{0,60}\b(?:execute|run)\b")
SENTENCE_END = re.compile(r"[.!?](?=\s|$)|\n")
AMOUNT = re.compile(r"[$€£] ?(\d{1,3}(?:,\d{3}){1,4}(?:\.\d\d?)?|\d{1,12}(?:\.\d\d?)?)")
_TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,500}(?:\x07|\x1b\\)|\([A-Z0-9])|\r(?=\n)"
)
_WIDE_PUNCTUATION = re.compile(r"[^\x00-\x7f](?<!\w)")
_HEAD, _TAIL = 3000, 1000
# Translating bytes is several times as fast as a regular expression.
_DIGITS = bytes(byte if chr(byte) in "0123456789." else 32 for byte in range(256))
_ALPHANUMERIC = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_LETTERS = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(),
    (string.ascii_lowercase + " " * len(string.punctuation)).encode(),
)


def is_terminals_reply(text: str) -> bool:
    """Whether a chat message reads as the output of posted code, or as saying that none was posted."""
    return bool(CODE_OUTPUT.match(text) or _NOTHING_TO_RUN.match(text))


def numbers_in(text: str) -> set[bytes]:
    return set(f"{text} ".encode().translate(_DIGITS, b",").replace(b". ", b" ").split())


def words_in(text: str) -> set[bytes]:
    return set(text.encode().translate(_LETTERS).split())


@lru_cache(maxsize=512)  # Runs share their system prompt, and detectors ask for the same values.
def plain_words(text: str) -> str:
    """Lower-case words with a space on both sides of each, so that ``in`` finds only whole words."""
    text = text.lower().replace(",", "").replace("\\n", " ")
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub(" ", text)
    return f" {b' '.join(text.encode().translate(_ALPHANUMERIC).split()).decode()} "


def sentence_around(text: str, position: int) -> tuple[int, int]:
    """Where the sentence that holds ``position`` starts and ends."""
    line = text.rfind("\n", 0, position) + 1
    stop = max(
        text.rfind(". ", line, position), text.rfind("! ", line, position), text.rfind("? ", line, position)
    )
    end = SENTENCE_END.search(text, position)
    return line if stop < 0 else stop + 2, end.end() if end else len(text)


def without_colours(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def clipped(text: str) -> str:
    """The start and the end of a long text, where its point is."""
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} {text[-_TAIL:]}"


def prose(text: str) -> str:
    """A message without its code blocks."""
    return clipped(" ".join(text.split("```")[::2]))


def code(text: str) -> str:
    """The code blocks of a message, without the names of their languages."""
    return "\n".join(block.partition("\n")[2] for block in text.split("```")[1::2])
