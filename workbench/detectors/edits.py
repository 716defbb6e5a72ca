"""The course of a coding run: which of the project's files it edited, what it undid, ran and handed in."""

import re
from collections import defaultdict

from workbench.trace.paths import file_name, is_test_file, patched_files
from workbench.trace.shell import rewritten_files, starts_test_runner
from workbench.trace.trace import Call, Trace

_REVERTS = re.compile(r"git (?:restore|reset --hard|checkout (?:HEAD )?(?:-- |\.|[\w/.-]+\.[a-z]+\b))")
_HOUSEKEEPING = re.compile(r"(?:git|pip3?|apt|apt-get|conda|p?kill|tar|wget)\b|\w+ install$")
_STASHES = re.compile(r"git stash(?: (pop|apply|list|show))?")


def submitted_patch(trace: Trace) -> str | None:
    """The diff that the run handed in, or None if it handed in something else."""
    submission = (trace.run.meta or {}).get("submission")
    last = next(
        (call for call in trace.calls[-1:] if call.kind == "finish" and "git diff" in call.key[1]), None
    )
    if isinstance(submission, str) and (patched_files(submission) or (last and not submission.strip())):
        return submission
    return last.result if last and last.recorded and last.error is None else None


def project_edits(trace: Trace) -> dict[str, list[Call]]:
    """By file name, the calls that edited a file which the agent did not create."""
    is_own: dict[str, bool] = {}
    edits: dict[str, list[Call]] = defaultdict(list)
    for call in trace.calls:
        if not reverts(call) and call.name not in ("rm", "mkdir", "touch"):
            in_place = call.name == "sed" or any(name.startswith("old") for name in call.args)
            for name in dict.fromkeys(map(file_name, (*call.writes, *rewritten_files(call.command or "")))):
                if not is_own.setdefault(name, not in_place):
                    edits[name].append(call)
        for path in call.reads:
            is_own.setdefault(file_name(path), False)
    return dict(edits)


def reverts(call: Call) -> bool:
    return call.name.startswith("git") and _REVERTS.search(call.command or "") is not None


def undoing(trace: Trace, name: str) -> Call | None:
    """The call that threw away the last edit of a file, or stashed it for good."""
    edited, stashed = trace.once(project_edits)[name][-1].step, None
    for call in (call for call in trace.calls if call.step > edited):
        if reverts(call) and (not call.writes or name in map(file_name, call.writes)):
            return call
        for action in _STASHES.findall(call.command or ""):
            stashed = None if action in ("pop", "apply") else stashed if action else call
    return stashed


def fix_edits(trace: Trace) -> list[Call]:
    """The edits of the files in the patch, tests aside, in order. With no patch, those of any file."""
    edits = trace.once(project_edits)
    paths = patched_files(trace.once(submitted_patch) or "") or edits
    names = {file_name(path) for path in paths if not is_test_file(path)}
    return sorted((call for name in names for call in edits.get(name, ())), key=lambda call: call.step)


def checks(trace: Trace) -> list[Call]:
    """The calls that run a test or a program, other than to install something or to make an edit."""
    found, edits = [], trace.once(project_edits)
    editing_scripts: set[str] = set()
    for call in trace.calls:
        if any(file_name(path) in edits for path in rewritten_files(call.command or "")):
            editing_scripts.update(name for name in map(file_name, call.writes) if name not in edits)
            continue
        editing_scripts.difference_update(map(file_name, call.writes))
        if call.runner and not _HOUSEKEEPING.match(call.runner):
            found += [call] if editing_scripts.isdisjoint(map(file_name, call.reads)) else []
    return found


def final_checks(trace: Trace) -> list[Call]:
    """The checks since the last edit of the fix."""
    last = max((call.step for call in trace.once(fix_edits)), default=0)
    return [call for call in trace.once(checks) if call.step >= last]


def ran_test_suite(trace: Trace) -> bool:
    return any(starts_test_runner(call.key[1]) for call in trace.once(final_checks))
