"""Recognising e-mail addresses in log text, which is often code or JSON."""

import json
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import re2

# Scripts written without spaces are left out, or an address would swallow the sentence around it.
_LETTER = r"(?:[\w\p{Latin}\p{Greek}\p{Cyrillic}]|\\u0(?:0[c-fC-F]|[1-4][[:xdigit:]])[[:xdigit:]])"
_ADDRESS = re2.compile(
    (
        rf"\\*{_LETTER}(?:{_LETTER}|[.+-]|'[a-zA-Z]{{2}})*(?:@|%40)"
        rf"(?:{_LETTER}(?:{_LETTER}|-)*\.)+(?:[a-zA-Z]{{2,}}|\p{{Cyrillic}}{{2,}})"
    ).encode()
)
# What comes before the address without being part of it: JSON escapes, and a Python string's prefix.
_LEAD = re2.compile(rb"(?:\\+(?:u[[:xdigit:]]{4}|[bfnrt])?[.+-]*|[bfru]')?")
# Git remotes, file names and matrix products.
_NO_PERSON = re2.compile(
    rb"^git@|@[1-4]x\.|\.(?:png|jpe?g|gif|svg|webp|json|txt|service)$|@(?:j?np|torch|self)\.\w{4,}$"
)


class Address(NamedTuple):
    """An address with its escapes undone, and where it lies in the bytes."""

    value: str
    start: int
    end: int


def find_addresses(data: bytes) -> Iterator[Address]:
    """The e-mail addresses in UTF-8 text, in order."""
    if b"@" not in data and b"%40" not in data:
        return
    for match in _ADDRESS.finditer(data):
        written = match.group(0)
        written = written[_LEAD.match(written).end() :]
        if written.startswith((b"@", b"%")) or _NO_PERSON.search(written):
            continue
        text = written.decode()
        if "\\" in text:
            text = re2.sub(r"\\u[[:xdigit:]]{4}", lambda escape: json.loads(f'"{escape.group(0)}"'), text)
        yield Address(unquote(text), match.end() - len(written), match.end())
