"""Splitting log text into sentences, words, numbers, prose and code."""

import re
import string
from functools import lru_cache

# Chats have no tool calls: code is posted in one message and its output comes back in the next.
CODE_OUTPUT = re.compile(r"\s*(?:exit ?code|return ?code|exit status)\W{1,3}(-?\d+)", re.IGNORECASE)
SENTENCE_END = re.compile(r"[.!?](?=\s|$)|\n")
_TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,500}(?:\x07|\x1b\\)|\([A-Z0-9])|\r(?=\n)"
)
_PUNCTUATION = re.compile(r"[\W_]+")
_HEAD, _TAIL = 3000, 1000
# Translating bytes is several times as fast as a regular expression.
_DIGITS = bytes(byte if chr(byte) in "0123456789." else 32 for byte in range(256))
_ALPHANUMERIC = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))
_LETTERS = bytes.maketrans(
    (string.ascii_uppercase + string.punctuation).encode(),
    (string.ascii_lowercase + " " * len(string.punctuation)).encode(),
)


def numbers_in(text: str) -> set[bytes]:
    return set(f"{text} ".encode().translate(_DIGITS, b",").replace(b". ", b" ").split())


def words_in(text: str) -> set[bytes]:
    return set(text.encode().translate(_LETTERS).split())


@lru_cache(maxsize=512)  # Runs share their system prompt, and detectors ask for the same values.
def plain_words(text: str) -> str:
    """Lower-case words with a space on both sides of each, so that ``in`` finds only whole words."""
    text = text.lower().replace(",", "").replace("\\n", " ")
    spaced = (
        text.encode().translate(_ALPHANUMERIC).decode() if text.isascii() else _PUNCTUATION.sub(" ", text)
    )
    return f" {' '.join(spaced.split())} "


def sentence_around(text: str, position: int) -> tuple[int, int]:
    """Where the sentence that holds ``position`` starts and ends."""
    start = max(text.rfind(mark, 0, position) + len(mark) - 1 for mark in (". ", "! ", "? ", "\n")) + 1
    end = SENTENCE_END.search(text, position)
    return start if start > 1 else 0, end.end() if end else len(text)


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
