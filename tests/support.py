"""Short ways to write runs in tests."""

import json
import os

import pytest

from workbench.corpus import Run, Step, corpus_of


def skip_or_fail(reason):
    """A missing prerequisite skips a test on a laptop and fails it in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def user(text, **fields):
    return Step(kind="user", actor="user", text=text, **fields)


def say(text, actor="agent", **fields):
    return Step(kind="message", actor=actor, text=text, **fields)


def call(tool, args=None, result="ok", error=False, actor="agent", **fields):
    arguments = json.dumps(args or {})
    return Step(kind="tool", actor=actor, tool=tool, args=arguments, result=result, is_error=error, **fields)


def run(run_id, *steps, **fields):
    """A run whose steps are numbered in order, a turn each."""
    for number, step in enumerate(steps):
        step.step = step.turn = step.source_index = number
    return Run(run_id=run_id, steps=list(steps), **fields)


def corpus(*runs, **options):
    return corpus_of(runs, **options)


def watch_checks(monkeypatch, watcher):
    """Call ``watcher`` with each batch of traces, before the checks that need no key run on it."""
    from workbench.diagnosis import findings

    real = findings.observations

    def watched(traces, stage, uses_reference=False):
        if (stage, uses_reference) == ("findings", False):
            watcher(traces)
        return real(traces, stage, uses_reference=uses_reference)

    monkeypatch.setattr(findings, "observations", watched)
