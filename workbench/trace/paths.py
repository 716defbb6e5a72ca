"""The files that calls and patches name."""

import re

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|testing)/|(?:^|/)(?:test_[^/]*|run_?tests?[^/]*|tests?\.\w+|test)$"
    r"|[_.](?:test|spec)s?\.\w+$"
)
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ (?:b/)?)(?!/dev/)(\S+)", re.M)


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def patched_files(patch: str) -> tuple[str, ...]:
    """The files that a unified diff, or an ``apply_patch`` envelope, changes."""
    return tuple(dict.fromkeys(_PATCHED_FILE.findall(patch)))
