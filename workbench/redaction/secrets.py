"""Finding keys, tokens and passwords in log text: by a vendor's prefix, or by what is written before them."""

import re
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import re2

from workbench.redaction.contexts import CONTEXTS, LOOSE_CONTEXTS, Context
from workbench.redaction.credentials import is_stand_in, looks_random
from workbench.redaction.escapes import Unescaped, encode, readings, unescape
from workbench.redaction.placeholders import is_placeholder

# The kind, the prefixes that its vendors publish, and what follows them.
_PREFIXED = (
    (
        "API key",
        r"sk-|[sr]k_(?:live|test)_|whsec_|AIza|GOCSPX-|gsk_|xai-|pplx-|r8_|nvapi-|tvly-|lsv2_(?:pt|sk)_"
        r"|pcsk_|lin_api_|PMAK-|NRAK-|sq0(?:atp|csp)-",
        r"[\w-]{16,}",
    ),
    ("API key", r"SG\.", r"[\w.-]{29,}[\w-]"),
    ("AWS access key", r"AKIA|ASIA", r"[0-9A-Z]{16}\b"),
    ("GitHub token", r"gh[pousr]_|github_pat_", r"\w{20,}"),
    (
        "access token",
        r"hf_|gl(?:pat|rt|ptt|dt)-|npm_|pypi-AgE|dckr_pat_|do[opr]_v1_|shp(?:at|ca|pa|ss)_|hv[sb]\.|ntn_|sbp_"
        r"|dapi|glsa_|sntry[su]_|ATATT|figd_|1//0",
        r"[\w-]{20,}",
    ),
    ("access token", r"ya29\.", r"[\w.-]{19,}[\w-]"),
    ("access token", r"\d{8,10}:AA", r"[\w-]{32,}"),
    ("Slack token", r"xox[abeprs]-|xapp-", r"[\w-]{10,}"),
    (
        "webhook",
        r"hooks\.slack\.com/(?:services|workflows)/|discord(?:app)?\.com/api/webhooks/",
        r"[\w/-]{20,}",
    ),
    ("private key", r"AGE-SECRET-KEY-1", r"\w{30,}"),
)
_SHAPES = (
    (
        "private key",
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[\w\s+/=\\:,'\x02→|>#]|-[\w\s])+-----END [A-Z ]*-----"
        r"|(?:\s*(?:[\w-]+: .*|[\w+/=]{16,}))+)",
    ),
    ("web token", r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    *((kind, rf"\b(?:{prefixes}){rest}") for kind, prefixes, rest in _PREFIXED),
)
_BATCH_BYTES = 4_000
_PREFIX = re.compile("|".join(prefixes for _, prefixes, _ in _PREFIXED))


class _Shape:
    """A secret that is known by how it looks, whatever stands beside it."""

    def __init__(self, kind: str, pattern: str) -> None:
        self.kind, self.regex = kind, re2.compile(pattern.encode())

    def find(self, text: bytes) -> Iterator[tuple[int, int]]:
        return (
            key.span() for key in self.regex.finditer(text) if _is_issued(key[0].decode(errors="replace"))
        )


class _SecretRules:
    """Rules of which one pass over a text tells which apply at all. In most texts none does."""

    def __init__(self, *rules: _Shape | Context) -> None:
        options = re2.Options()
        # With the default of 8 MB, the automaton is thrown away and built again as varied text goes by.
        options.max_mem = 32 << 20
        self._rules, self._set = rules, re2.Set.SearchSet(options)
        for rule in rules:
            self._set.Add(rule.regex.pattern)
        self._set.Compile()

    def applying_to(self, text: bytes) -> list[_Shape | Context]:
        return [self._rules[index] for index in sorted(self._set.Match(text) or ())]


# In two passes, because one automaton for both has so many states that it is three times slower.
_STRICT, _LOOSE = _SecretRules(*starmap(_Shape, _SHAPES), *CONTEXTS), _SecretRules(*LOOSE_CONTEXTS)


class Secret(NamedTuple):
    """A value with its escapes undone, and where it is written in the UTF-8 bytes of the text."""

    kind: str
    value: str
    offset: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """The keys, tokens and passwords in ``text``, in order."""
    data, start = encode(text), 0
    found: list[Secret] = []
    # Texts joined by NUL go a few at a time, so that a telling word or an escape costs only its neighbours.
    while start < len(data):
        end = data.find(b"\0", start + _BATCH_BYTES)
        batch = data[start : end if end > 0 else None]
        found += [
            secret._replace(offset=start + secret.offset, end=start + secret.end)
            for secret in secrets_in(batch, readings(batch))
        ]
        start += len(batch)
    return found


def redact_secrets(text: str) -> str:
    """Replace each secret with a note such as ``[masked API key]``. JSON text stays valid JSON."""
    secrets = find_secrets(text)
    return splice(text, ((secret, f"[masked {secret.kind}]") for secret in secrets)) if secrets else text


def secrets_in(data: bytes, read: list[Unescaped]) -> list[Secret]:
    """As :func:`find_secrets`, for a text that has been read already."""
    found = []
    for reading in read:
        loose = _LOOSE.applying_to(reading.text) if reading is read[-1] else []
        for rule in _STRICT.applying_to(reading.text) + loose:
            for start, end in starmap(reading.locate, rule.find(reading.text)):
                # A value with no URL escape in it is left to the last reading, which knows where it starts.
                if reading is read[-1] or (b"%" in data[start:end] and data[start - 1] != ord("%")):
                    found.append(Secret(rule.kind, unescape(data[start:end]), start, end))
    return without_overlaps(found) if found else found


def without_overlaps(found: Iterable[Secret]) -> list[Secret]:
    """In order. Of two that overlap, the earlier, longer or first listed stays, and covers both."""
    kept: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.offset, -secret.end)):
        if not kept or secret.offset >= kept[-1].end:
            kept.append(secret)
        elif secret.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=secret.end)
    return kept


def splice(text: str, replacements: Iterable[tuple[Secret, str]]) -> str:
    """The text with something else in place of each secret."""
    data, pieces, position = encode(text), [], 0
    for secret, replacement in replacements:
        pieces += [data[position : secret.offset], replacement.encode()]
        position = secret.end
    return b"".join([*pieces, data[position:]]).decode(errors="surrogatepass")


def vendor_prefix(value: str) -> str:
    """The start of a key that all of its vendor's keys have, such as ``ghp_``."""
    prefix = _PREFIX.match(value)
    return re.sub(r"^\d{8,}", lambda bot: "0" * len(bot[0]), prefix[0]) if prefix else ""


def _is_issued(key: str) -> bool:
    """Not ``sk-your-key-here``, nor a name such as ``hf_hub_download_with_retries``."""
    if key.startswith("-----"):
        return bool(re.search(r"[A-Za-z\d+/]{16}", key))
    rest = key[len(vendor_prefix(key)) :]
    is_unbroken = re.search(r"[A-Za-z\d]{16}|\d{6}", rest) and not re.fullmatch(
        r"(?:[A-Z]?[a-z]{3,}_?){3,}", rest
    )
    return is_placeholder(key) or (bool(is_unbroken or looks_random(rest)) and not is_stand_in(rest))
