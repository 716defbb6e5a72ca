"""Replacing each secret with one placeholder, in everything that goes into one output."""

import copy
import json
import re
from bisect import bisect_right
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import ahocorasick_rs
import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, read_image, require_corpus
from workbench.corpus.corpus import step_source_of, steps_table_of
from workbench.corpus.schema import STEPS, as_frame
from workbench.corpus.tables import to_json
from workbench.phrasing import listed
from workbench.redaction import placeholders
from workbench.redaction.addresses import EMAIL
from workbench.redaction.contexts import IN_ADDRESS, NAMED
from workbench.redaction.credentials import is_distinctive
from workbench.redaction.escapes import PLAIN_QUOTES, Unescaped, encode, readings
from workbench.redaction.secrets import Secret, splice, vendor_prefix, without_overlaps

Recogniser = Callable[[bytes, list[Unescaped], bool], list[Secret]]
"""Given a text, its readings and whether only secrets are wanted, what can be told from that text alone."""
_CUT_SHORT = "cut short"
_ELLIPSIS = re.compile(rb"\.\.\.(?!\.)|\xe2\x80\xa6")
_WORD_START = re.compile(rb"(?<![\w\x80-\xff])[\w\x80-\xff]")
_ABOUT_A_PASSWORD = re.compile(rb"(?i)(?:pass(?:wo?r?d|phrase|code)|secret)\b[^\n\"]*\"?$")
_LONGEST_CUT = 200
# In characters, with what an entry itself takes.
_MOST_REMEMBERED, _ENTRY_SIZE = 2_000_000, 100
_PLURALS = {IN_ADDRESS: "passwords in addresses", NAMED: "passwords or keys"}


class Redaction:
    """Gives each value one placeholder, and counts the values. Redacting twice changes nothing more.

    With no recogniser it changes nothing at all, which is what ``mask=False`` asks for.
    """

    def __init__(self, recognise: Recogniser | None) -> None:
        self.is_on = recognise is not None
        self.counts: dict[str, int] = {}
        """How many different values of each kind were found, the commonest kind first."""
        self._recognise: Recogniser = recognise or (lambda *_: [])
        self._known = [_KnownValues()]
        self._kinds = ChainMap(self._known[0].kinds)
        self._placeholders: dict[str, str] = {}
        self._taken: set[str] = set()
        self._addresses: dict[str, tuple[int, int]] = {}
        self._serials: Counter[bool] = Counter()
        self._recent: dict[tuple[str, int], str] = {}
        self._recent_size = 0

    def summary(self) -> str:
        """A sentence such as "Redacted 12 e-mail addresses and 1 API key."."""
        if not self.is_on:
            return "Nothing was redacted, so any keys, tokens and e-mail addresses in the logs are included."
        parts = [f"{count:,} {kind if count == 1 else _plural(kind)}" for kind, count in self.counts.items()]
        if not parts:
            return "Found no keys, tokens or e-mail addresses to redact."
        return f"Redacted {listed(parts, len(parts))}."

    def learn(self, texts: Iterable[str]) -> None:
        """Take note of what the logs' own texts hold, before anything that repeats it is redacted."""
        for data in map(encode, texts):
            self._note(without_overlaps(self._recognise(data, readings(data), False)))

    def finish_learning(self, quoting: Iterable[str]) -> None:
        """Read the texts that may quote the logs, then count the values and give out their placeholders.

        So neither a count nor a placeholder depends on what an output shows, or in which order.
        """
        for text in quoting:
            self._find(text)
        values = {(kind, value.lower() if kind == EMAIL else value) for value, kind in self._kinds.items()}
        self.counts = dict(Counter(sorted(kind for kind, _ in values)).most_common())
        for value in list(self._kinds):
            self.placeholder(value)

    def renumbered(self) -> "Redaction":
        """One that knows the same values, and numbers them in the order in which it meets them.

        Each prompt gets one, so that it reads the same, and stays cached, when other runs are added.
        """
        other = Redaction(self._recognise if self.is_on else None)
        other._known[:0] = self._known
        other._kinds.maps += self._kinds.maps
        return other

    def occurrences(self, text: str) -> list[Secret]:
        """Where the text holds something to redact, in order."""
        return [found for found in self._find(text) if found.kind != _CUT_SHORT]

    def placeholder(self, value: str) -> str:
        if value not in self._placeholders:
            kind, folded = self._kinds[value], value.lower()
            if kind == EMAIL and folded in self._addresses:
                serial, spelling = self._addresses[folded]
                placeholder = placeholders.for_address(serial, spelling)
            else:
                (serial, placeholder), spelling = self._unused(kind, value), 0
            if kind == EMAIL:
                self._addresses[folded] = (serial, spelling + 1)
            self._placeholders[value] = placeholder
            self._taken.add(placeholder)
        return self._placeholders[value]

    def text(self, text: str) -> str:
        """The text, redacted. JSON text stays valid JSON."""
        # An output repeats itself. The result stays the same until another value becomes known.
        key = text, sum(map(len, self._kinds.maps))
        if (redacted := self._recent.get(key)) is None:
            redacted = self._replace(text, self._find(text))
            self._recent_size += len(text) + _ENTRY_SIZE
            if self._recent_size > _MOST_REMEMBERED:
                self._recent, self._recent_size = {}, 0
            else:
                self._recent[key] = redacted
        return redacted

    def blanked(self, text: str, mark: str) -> str:
        """The text with one mark for every value. A placeholder's number holds only within one corpus."""
        return splice(text, ((found, mark) for found in self._find(text)))

    def record(self, record: dict[str, Any]) -> dict[str, Any]:
        """A JSON object, redacted. A password is known by its key, which no single string of it shows."""
        if not self.is_on:
            return record
        data = encode(text := to_json(record))
        if named := self._note(self._recognise(data, readings(data), True)):
            record = json.loads(self._replace(text, named))
        return self.value(record)

    def value(self, value: Any) -> Any:
        """A copy of a string, list or dict with its strings and keys redacted."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        is_known = type(value) is int and len(digits := str(value)) > 3 and digits in self._kinds
        return int(self.placeholder(digits)) if is_known else value

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A copy of a frame with every text redacted, and the same column types."""
        redacted = frame.rename(columns=self.value)
        for position, (_, column) in enumerate(frame.items() if self.is_on else ()):
            if isinstance(column.dtype, pd.ArrowDtype):
                redacted.isetitem(position, pd.arrays.ArrowExtensionArray(self.column(pa.array(column))))
            elif isinstance(column.dtype, pd.CategoricalDtype):
                redacted.isetitem(position, column.cat.rename_categories(self.value))
            elif column.dtype == object or isinstance(column.dtype, pd.StringDtype):
                redacted.isetitem(position, pd.array([self.value(v) for v in column], dtype=column.dtype))
        return redacted

    def column(self, column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if column.null_count == len(column):
            return column
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            cells = column.to_pylist()
            redacted = {cell: cell and self.text(cell) for cell in dict.fromkeys(cells)}
            if any(cell != new for cell, new in redacted.items()):
                return pa.array([redacted[cell] for cell in cells], column.type)
        elif "string" in str(column.type):
            return pa.array([self.value(cell) for cell in column.to_pylist()], column.type)
        return column

    def corpus(self, corpus: Corpus) -> Corpus:
        """The corpus with every text redacted, ids included, and its steps numbered as before.

        Steps are redacted as they are read, so memory stays bounded. Screenshots are not changed.
        """
        if not self.is_on:
            return copy.copy(corpus)
        runs = self.frame(corpus.runs)
        steps = _RedactedSteps(self, corpus, runs["run_id"].tolist())
        problems, labels = self.frame(corpus.problems), self.frame(corpus.labels)
        return Corpus(
            runs, steps, problems=problems, labels=labels, name=self.text(corpus.name), images=steps.image
        )

    def _find(self, text: str) -> list[Secret]:
        if not self.is_on:
            return []
        read = readings(data := encode(text))
        elsewhere = [
            Secret(kind, value, *read[-1].locate(start, end))
            for known in self._known
            for kind, value, start, end in known.find(read[-1].text)
        ]
        # The start of a known value may look like a value of its own, and is not to be counted as one.
        cuts = {found.end for found in elsewhere if found.kind == _CUT_SHORT}
        here = [s for s in self._recognise(data, read, False) if s.end not in cuts or s.value in self._kinds]
        return self._note(without_overlaps([*here, *elsewhere]))

    def _note(self, found: list[Secret]) -> list[Secret]:
        """Remember the values, and leave out those that are placeholders already."""
        for kind, value, *_ in found:
            if kind == _CUT_SHORT or value in self._kinds:
                continue
            if value in self._taken or placeholders.is_placeholder(value):
                self._taken.add(value.lower() if kind == EMAIL else value)
            else:
                self._known[-1].add(value, kind)
        return [secret for secret in found if secret.kind == _CUT_SHORT or secret.value in self._kinds]

    def _replace(self, text: str, found: list[Secret]) -> str:
        new = ("masked" if secret.kind == _CUT_SHORT else self.placeholder(secret.value) for secret in found)
        return splice(text, zip(found, new, strict=True)) if found else text

    def _unused(self, kind: str, value: str) -> tuple[int, str]:
        prefix = "" if kind in (EMAIL, IN_ADDRESS) else vendor_prefix(value)
        while True:
            self._serials[kind == EMAIL] += 1
            serial = self._serials[kind == EMAIL]
            if kind == EMAIL:
                placeholder = placeholders.for_address(serial, 0)
            else:
                placeholder = placeholders.for_secret(kind, value, prefix, serial)
            if placeholder not in self._taken and placeholder not in self._kinds:
                return serial, placeholder


def tables_of(corpus: Corpus) -> Iterator[pd.DataFrame]:
    """All the tables of a corpus, with its steps a batch at a time."""
    yield from (require_corpus(corpus).runs, corpus.labels, corpus.problems)
    yield from (as_frame(steps_table_of(batch)) for batch in corpus.batches())


def texts_in(table: pd.DataFrame) -> Iterator[tuple[str, int, str]]:
    """Every text of a table, with its column's name and its row's position."""
    for name, column in table.items():
        if column.dtype.kind not in "OU":
            continue
        # Arrow makes a list several times as fast as pandas does of the same column.
        cells = pa.array(column).to_pylist() if isinstance(column.dtype, pd.ArrowDtype) else column.tolist()
        for row, cell in enumerate(cells):
            if type(cell) is str:
                yield str(name), row, cell
            elif type(cell) is list:
                yield from ((str(name), row, item) for item in cell if type(item) is str)


class _KnownValues:
    """Values that were recognised in one place, and can then be found in any other."""

    def __init__(self) -> None:
        self.kinds: dict[str, str] = {}
        self._secrets: list[str] = []
        self._search: ahocorasick_rs.BytesAhoCorasick | None = None
        self._sorted: list[bytes] = []

    def add(self, value: str, kind: str) -> None:
        self.kinds[value] = kind
        if kind != EMAIL and len(value) >= 4:
            self._secrets.append(value)
            self._search = None

    def find(self, text: bytes) -> Iterator[Secret]:
        if self._secrets:
            yield from self._repeated(text)
        if self.kinds and (b"..." in text or b"\xe2\x80\xa6" in text):
            yield from self._cut_short(text)

    def _repeated(self, text: bytes) -> Iterator[Secret]:
        if self._search is None:
            self._search = ahocorasick_rs.BytesAhoCorasick(list(map(encode, self._secrets)))
        found = self._search.find_matches_as_indexes(text.translate(PLAIN_QUOTES), overlapping=True)
        for index, start, end in found:
            value, before, after = self._secrets[index], text[max(start - 1, 0) : start], text[end : end + 1]
            # A short value may be part of another word by chance, and digits part of a number.
            is_part = before.isalnum() or after.isalnum() or (value.isdigit() and before == b".")
            if is_part and len(value) < 12 + 8 * value.isdigit():
                continue
            if is_distinctive(value) or _ABOUT_A_PASSWORD.search(text, max(start - 60, 0), start):
                yield Secret(self.kinds[value], value, start, end)

    def _cut_short(self, text: bytes) -> Iterator[Secret]:
        """The start of a known value, where a finding's quotation or a frame's display has cut it."""
        if len(self._sorted) != len(self.kinds):
            self._sorted = sorted(encode(value).lower() for value in self.kinds)
        for end in (ellipsis.start() for ellipsis in _ELLIPSIS.finditer(text)):
            for word in _WORD_START.finditer(text, max(end - _LONGEST_CUT, 0), end - 3):
                start = text[word.start() : end].lower()
                following = self._sorted[(place := bisect_right(self._sorted, start)) : place + 1]
                # A plain word, such as "support", is far more often just that.
                if following and following[0].startswith(start) and not start.rstrip(b"[({=:_- ").isalpha():
                    yield Secret(_CUT_SHORT, "", word.start(), end)
                    break


class _RedactedSteps:
    """The steps and pictures of a corpus, asked for by their redacted names."""

    def __init__(self, redaction: Redaction, corpus: Corpus, run_ids: Sequence[str]) -> None:
        self._redaction, self._corpus = redaction, corpus
        self._run_ids = dict(zip(run_ids, corpus.runs["run_id"].tolist(), strict=True))
        self._images: dict[str, str] = {}

    def read(self, run_ids: Sequence[str], schema: pa.Schema = STEPS) -> pa.Table:
        steps = step_source_of(self._corpus).read([self._run_ids[run_id] for run_id in run_ids])
        for names in steps["images"].drop_null().to_pylist():
            self._images |= {new: name for name in names if (new := self._redaction.text(name)) != name}
        return pa.table(list(map(self._redaction.column, steps.columns)), schema=steps.schema)

    def image(self, reference: str) -> bytes:
        return read_image(self._corpus, self._images.get(reference, reference))


def _plural(kind: str) -> str:
    return _PLURALS.get(kind, kind + ("es" if kind.endswith("s") else "s"))
