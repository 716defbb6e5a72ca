"""What is already known of a run, as the sections of a prompt."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from workbench.corpus import Run
from workbench.corpus.tables import to_json
from workbench.detectors.edits import submitted_patch
from workbench.detectors.grading import criteria, grader_of
from workbench.detectors.observation import Observation, Observed
from workbench.llm.transcript import clip, task_beside
from workbench.trace.alignment import Outline, aligned
from workbench.trace.nearest_trials import TrialIndex
from workbench.trace.paths import is_test_file, patched_files
from workbench.trace.trace import Trace

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_FAILURES_SHOWN, _FINDINGS_SHOWN, _LEADS_SHOWN = 12, 40, 6
_LINE_BYTES, _FIX_BYTES, _TRIAL_BYTES = 400, 6000, 3000
Clean = Callable[[str], str]


class Briefing(NamedTuple):
    """A run, with what the offline diagnosis made of it."""

    observed: Observed
    suspects: Sequence[int]
    offline_cause: str
    passing_trials: list[Trace]
    use_reference: bool
    policy: str

    def blind_sections(self, clean: Clean) -> dict[str, str]:
        """Those that do not give the verdict away."""
        trace = self.observed.trace
        return {
            "the agent's policy": self.policy,
            "task": task_beside(trace.run),
            "answer key": answer_key(trace.run) if self.use_reference else "",
            "submitted patch": _patch(trace, clean),
        }

    def sections(self, clean: Clean) -> dict[str, str]:
        trace = self.observed.trace
        findings = sorted((f for f in self.observed.findings if f.severity > 0), key=lambda f: -f.severity)
        steps = ", ".join(map(str, self.suspects))
        leads = [
            self.offline_cause and f"Suggested cause: {self.offline_cause}",
            steps and f"Suspected steps, the likeliest first: {steps}",
            findings_log(findings[:_LEADS_SHOWN]),
        ]
        return self.blind_sections(clean) | {
            "grading": _grading(trace, clean) if self.use_reference else "",
            "passing trial": _passing_trial(trace, self.passing_trials, clean),
            "leads": "\n".join(filter(None, leads)),
        }


def answer_key(run: Run) -> str:
    """What was expected, without the grader's output, which would give the verdict away."""
    key = {name: value for name, value in (run.reference or {}).items() if name != "grader"}
    return to_json(key) if key else ""


def findings_log(findings: list[Observation]) -> str:
    """The gravest findings, in the order of the run."""
    lines = [
        f"At step {each.step}, {each.check}, severity {each.severity:.1f}: {' '.join(each.message.split())}"
        for each in sorted(findings[:_FINDINGS_SHOWN], key=lambda finding: finding.step)
    ]
    rest = len(findings) - len(lines)
    return "\n".join([*lines, *[f"{rest} lesser findings are left out."] * (rest > 0)])


def _patch(trace: Trace, clean: Clean) -> str:
    """The fix first. Tests and new files, which are mostly scratch scripts, get less room."""
    files = list(filter(str.strip, _FILE_START.split(clean(trace.once(submitted_patch) or ""))))
    sizes = {diff: 3 * _LINE_BYTES for diff in files if "\nnew file mode" in diff}
    sizes |= {diff: _LINE_BYTES for diff in files if any(map(is_test_file, patched_files(diff)))}
    files.sort(key=lambda diff: diff in sizes)
    return "\n".join(clip(diff.encode(), sizes.get(diff, _FIX_BYTES)) for diff in files)


def _grading(trace: Trace, clean: Clean) -> str:
    parts = criteria(trace)
    if not parts:
        return str(grader_of(trace).get("output") or "")
    counts = Counter((part.role, part.kind, part.passed) for part in parts)
    lines = [
        f"{role} {kind}s: {counts[role, kind, True]} passed, {counts[role, kind, False]} failed"
        for role, kind in dict.fromkeys((part.role, part.kind) for part in parts)
    ]
    failures = sorted((part for part in parts if part.passed is False), key=lambda part: part.role == "other")
    for part in failures[:_FAILURES_SHOWN]:
        line = f"Failed ({part.role}): {part.name} {part.message or ''}"
        lines.append(clip(" ".join(clean(line).split()).encode(), _LINE_BYTES))
    return "\n".join(lines)


def _passing_trial(trace: Trace, trials: list[Trace], clean: Clean) -> str:
    """Where the nearest passing trial parts from the run, and what it changed and said in the end."""
    others = {Outline(trial): trial for trial in trials}
    if (other := TrialIndex(list(others)).nearest(own := Outline(trace))) is None:
        return ""
    trial = others[other]
    parting = next((row.step_a for row in aligned(own, other) if row.divergence), None)
    changes = (call for call in trial.calls if call.changes_state and call.error is None)
    lines = [
        "" if parting is None else f"The failed run first departs from it at step {parting}.",
        _patch(trial, clean) or "\n".join(f"It called {call.tool} with {call.key[1]}" for call in changes),
        *(f"Its last message: {message.text}" for message in trial.messages[-1:]),
    ]
    return clip(clean("\n".join(filter(None, lines))).encode(), _TRIAL_BYTES)
