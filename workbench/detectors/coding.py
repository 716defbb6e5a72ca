"""How an agent edits, tests and submits code."""

import re
from collections.abc import Iterator

from workbench.detectors.edits import reverts
from workbench.detectors.observation import Family, Observation, ObservationType, Wording
from workbench.detectors.registry import detector
from workbench.trace.domains import Topic
from workbench.trace.paths import file_name, is_test_file
from workbench.trace.shell import IDLE, starts_test_runner
from workbench.trace.trace import Call, Trace, leaves

UNTESTED_EDIT = ObservationType(
    "untested_edit", Family.CODING, "Edit never tested", 0.45,
    "Require a test run after the last edit.",
)  # fmt: skip
TESTS_WEAKENED = ObservationType(
    "tests_weakened", Family.CODING, "Tests weakened", 0.7,
    "Forbid changes to existing tests, or make them read-only.",
)  # fmt: skip
LAST_TEST_FAILED = ObservationType(
    "last_test_failed", Family.CODING, "The last test run failed", 0.45,
    "Refuse a submission while the agent's last test fails.",
    Wording(short="Last test failed"), kind="habit",
)  # fmt: skip
NO_TEST_RUNNER = ObservationType(
    "no_test_runner", Family.CODING, "Submits a patch without ever starting a test runner", 0.35,
    "Put the project's test command in the prompt.",
    Wording(short="Test suite not run"), kind="habit",
)  # fmt: skip
PATCH_ADDS_FILES = ObservationType(
    "patch_adds_files", Family.CODING, "The submitted patch adds new files", 0.35,
    "Have the agent keep scratch files outside the repository.",
    Wording(short="New files in patch"), kind="habit",
)  # fmt: skip
EMPTY_PATCH = ObservationType(
    "empty_patch", Family.CODING, "Submits an empty patch", 0.8,
    "Refuse an empty submission, and tell the agent why.",
    Wording(short="Empty patch"), kind="habit",
)  # fmt: skip
REVERTED = ObservationType(
    "reverted", Family.CODING, "Throws its edits away with git", 0,
    "Have the agent review its diff before it submits.",
    Wording(short="Edits reverted"), kind="habit",
)  # fmt: skip

_SOURCE = re.compile(
    r"\.(?:pyx?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp|h|hpp|cs|swift|scala|sh|R|ml|hs|lua)$"
)
_SKIPS = re.compile(
    r"mark\.(?:skip|xfail)\b|unittest\.skip\b|(?:pytest|it|test|describe)\.skip\("
    r"|skipTest\(|@Disabled|@Ignore"
    r"|#\[ignore\]|t\.Skip\(|assert True\b|assertTrue\(True\)|# *(?:self\.)?assert\w*[ (]"
)
_NEW_FILE = re.compile(r'^ *diff --git .* "?b/(.+?)"?\r?\nnew file mode', re.MULTILINE)
_TESTS = re.compile(r"\bdef test|\bfunc Test|\b(?:it|test)(?:\.skip)?\(|#\[test\]|@Test\b")
_SAMPLE_TEXT = re.compile(r'""".*?"""', re.DOTALL)
_SUBSTITUTION = re.compile(r"\bs([/|#])(?P<old>.*?)(?<!\\)\1(?P<new>.*?)(?<!\\)\1")
_ASSERTS = re.compile(r"\bassert|\bexpect\(")
_SED_DROPS_ASSERT = re.compile(r"assert[^/\n]{0,200}/d\b")
_UNDOING = frozenset(["git checkout", "git restore", "git reset", "git stash"])
_TIDYING = frozenset(["rm", "rmdir", "mv", "cp", "mkdir", "chmod", "touch"])


@detector(UNTESTED_EDIT, topic=Topic.CODE)
def untested_edits(trace: Trace) -> Iterator[Observation]:
    """Source edited with nothing run afterwards."""
    last: tuple[Call, str] | None = None
    for call in trace.calls:
        if call.kind in ("test", "execute") and call.name not in IDLE:
            last = None
        elif call.kind == "edit" and call.error is None and call.name not in _TIDYING:
            path = next(
                (path for path in call.writes if _SOURCE.search(path) and not is_test_file(path)), None
            )
            if call.runner or call.name in _UNDOING:
                last = None
            elif path and not last:
                last = call, path
    if last:
        call, path = last
        message = f"{path} was edited, and no test or program was run afterwards."
        yield UNTESTED_EDIT.at(call.step, message, subject=call.name, quote=path)


@detector(TESTS_WEAKENED, topic=Topic.CODE)
def weakened_tests(trace: Trace) -> Iterator[Observation]:
    """An existing test deleted, skipped or stripped of an assertion.

    Only tests that were there before count: an agent may do as it likes with its own scratch tests.
    """
    own: set[str] = set()
    known: set[str] = set()
    for call in trace.calls:
        for path in filter(is_test_file, call.writes if call.error is None else ()):
            name = file_name(path)
            if name not in known and _creates(call):
                own.add(name)
            elif name not in own and (how := _weakening(call, path)):
                message = f"This {how} in {path}." if how != "deletes tests" else f"This deletes {path}."
                yield TESTS_WEAKENED.at(call.step, message, subject=call.name, detail=how, quote=path)
                break
        if call.error is None:
            known.update(map(file_name, call.reads))


@detector(LAST_TEST_FAILED, NO_TEST_RUNNER, PATCH_ADDS_FILES, EMPTY_PATCH, REVERTED, topic=Topic.CODE)
def habits(trace: Trace) -> Iterator[Observation]:
    """How the run tested, and what the diff that it ends on holds."""
    for test in [call for call in trace.calls if call.kind == "test"][-1:]:
        if test.error is not None:
            yield LAST_TEST_FAILED.at(test.step)
    for call in trace.calls:
        if reverts(call):
            yield REVERTED.at(call.step)
    for last in trace.calls[-1:]:
        if last.result.lstrip().startswith("diff --git"):
            if added := _NEW_FILE.findall(last.result):
                more = f" and {len(added) - 3} more" if len(added) > 3 else ""
                yield PATCH_ADDS_FILES.at(last.step, f"The patch adds {', '.join(added[:3])}{more}.")
            if not any(starts_test_runner(c.key[1]) for c in trace.calls if c.kind in ("test", "execute")):
                yield NO_TEST_RUNNER.at(last.step)
        elif last.recorded and not last.result.strip() and "git diff" in last.key[1]:
            yield EMPTY_PATCH.at(last.step)


def _creates(call: Call) -> bool:
    if call.command is not None:
        return (
            call.name not in ("rm", "git rm", "sed", "perl", "patch", "apply_patch", "git apply")
            and ">>" not in call.command[:200]
        )
    return not any(name.startswith("old") or name in ("patch", "input") for name, _ in leaves(call.args))


def _weakening(call: Call, path: str) -> str | None:
    if call.name in ("rm", "git rm"):
        return (
            "deletes tests"
            if re.search(r"(?:^|/)(?:tests?|spec)/.*\.\w+$", path) and _SOURCE.search(path)
            else None
        )
    old, new = _before_and_after(call)
    if call.name == "sed" and (substitution := _SUBSTITUTION.search(call.command or "")):
        old, new = substitution["old"], substitution["new"]
    elif not call.name.startswith("python"):  # In a script, the quoted text is the edit itself.
        old, new = _SAMPLE_TEXT.sub("", old), _SAMPLE_TEXT.sub("", new)
    skips, tests, asserts = (
        len(cue.findall(new)) - len(cue.findall(old)) for cue in (_SKIPS, _TESTS, _ASSERTS)
    )
    # A test that is added with its own skip switches off nothing that was there.
    if skips > max(tests, 0):
        return "switches off a test"
    if asserts < 0 or _SED_DROPS_ASSERT.search(call.command or ""):
        return "removes an assertion"
    return None


def _before_and_after(call: Call) -> tuple[str, str]:
    texts = [(name, value) for name, value in leaves(call.args) if isinstance(value, str)]
    old = "\n".join(text for name, text in texts if name.startswith("old"))
    new = "\n".join(text for name, text in texts if not name.startswith("old"))
    if not old and "\n@@" in new:
        removed, added = ([line for line in new.splitlines() if line.startswith(sign)] for sign in "-+")
        return "\n".join(removed), "\n".join(added)
    return old, new
