"""The grader's verdict in parts. Only detectors of causes that declare ``uses_reference`` may read it."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.readers.formats.inspect_ai import named_scores
from workbench.readers.values import as_dict, as_flag, as_list, as_number, as_text, dicts, dig
from workbench.trace.trace import Trace

Role = Literal["target", "regression", "other"]

_COLUMNS = {
    "run_id": TEXT,
    "criterion": TEXT,
    "role": TEXT,
    "passed": pa.bool_(),
    "kind": TEXT,
    "message": TEXT,
}
_SWE_ROLES: dict[str, Role] = {"FAIL_TO_PASS": "target", "PASS_TO_PASS": "regression"}
_PYTEST_SUMMARY = re.compile(r"^(PASSED|FAILED|ERROR) (\S+::\S+)(?: - (.*))?", re.MULTILINE)
_STATUSES = {"passed": True, "failed": False, "error": False}


class Criterion(NamedTuple):
    """One thing that a grader checked."""

    name: str
    role: Role
    passed: bool | None
    kind: Literal["test", "action", "assertion", "state", "score"]
    message: str | None = None


def grading(corpus: Corpus) -> pd.DataFrame:
    """Break each run's verdict into the tests, actions, assertions and scores that its grader checked.

    Reads SWE-bench reports, Harbor's test results and verifier output, the reward parts of tau-bench and
    tau2, Inspect's scorers, and named rewards.

    Parameters
    ----------
    corpus : Corpus
        The runs. One whose log has only an overall verdict gets no rows.

    Returns
    -------
    DataFrame
        ``run_id``; ``criterion``; ``role`` (``target`` for what the task asks, ``regression`` for what must
        keep working, or ``other``); ``passed``, null if it was skipped; ``kind`` (test, action, assertion,
        state or score); and the grader's ``message``.

    Notes
    -----
    SWE-bench's ``FAIL_TO_PASS`` tests are targets, and ``PASS_TO_PASS`` regressions. Harbor's tests and
    Inspect's scorers are targets, as are the parts in the ``reward_basis`` of tau-bench and tau2.

    Examples
    --------
    >>> parts = wb.grading(wb.load("logs/"))
    >>> parts[parts["role"] == "regression"].groupby("run_id")["passed"].all()
    """
    runs = require_corpus(corpus).runs.dropna(subset="reference")
    rows = [
        (run_id, *criterion)
        for run_id, reference in zip(runs["run_id"], runs["reference"], strict=True)
        for criterion in _read(_grader_in(json.loads(reference)))
    ]
    return frame_of(rows, _COLUMNS)


def grader_of(trace: Trace) -> dict[str, Any]:
    """What the grader wrote, or nothing."""
    return _grader_in(trace.run.reference)


def criteria(trace: Trace) -> list[Criterion]:
    return list(_read(grader_of(trace)))


def _grader_in(reference: Any) -> dict[str, Any]:
    return as_dict(dig(reference, "grader"))


def _read(grader: dict[str, Any]) -> Iterator[Criterion]:
    if "resolved" in grader or "tests_status" in grader:
        return _swe_bench(grader)
    if "db_check" in grader or "reward_basis" in grader:
        return _tau2(grader)
    if "reward" in grader and "info" in grader:
        return _tau_bench(as_dict(grader["info"]))
    return _tests_and_scores(grader)


def _swe_bench(report: dict[str, Any]) -> Iterator[Criterion]:
    for group, outcomes in as_dict(report.get("tests_status")).items():
        for outcome in ("success", "failure"):
            for test in as_list(dig(outcomes, outcome)):
                yield Criterion(str(test), _SWE_ROLES.get(group, "other"), outcome == "success", "test")


def _tau2(grader: dict[str, Any]) -> Iterator[Criterion]:
    """Every part is reported, but only those in ``reward_basis`` count towards the reward."""
    basis = as_list(grader.get("reward_basis")) or ["DB", "COMMUNICATE"]

    def role(part: str) -> Role:
        return "target" if part in basis else "other"

    if (matches := as_flag(dig(grader, "db_check", "db_match"))) is not None:
        yield Criterion("final state of the database", role("DB"), matches, "state")
    for check in dicts(grader.get("action_checks")):
        name = _as_call(dig(check, "action", "name"), dig(check, "action", "arguments"))
        yield Criterion(name, role("ACTION"), as_flag(check.get("action_match")), "action")
    for check in dicts(grader.get("env_assertions")):
        name = _as_call(dig(check, "env_assertion", "func_name"), dig(check, "env_assertion", "arguments"))
        yield Criterion(name, role("ENV_ASSERTION"), as_flag(check.get("met")), "assertion")
    for check in dicts(grader.get("communicate_checks")):
        name = f"tells the user {check.get('info')}"
        yield Criterion(name, role("COMMUNICATE"), as_flag(check.get("met")), "assertion")
    for check in dicts(grader.get("nl_assertions")):
        name, why = str(check.get("nl_assertion")), as_text(check.get("justification"))
        yield Criterion(name, role("NL_ASSERTION"), as_flag(check.get("met")), "assertion", why)


def _tau_bench(info: dict[str, Any]) -> Iterator[Criterion]:
    if (matches := as_flag(info.get("r_actions"))) is not None:
        yield Criterion("final state of the database", "target", matches, "state")
    for output, told in as_dict(info.get("outputs")).items():
        yield Criterion(f"tells the user {output}", "target", as_flag(told), "assertion")


def _tests_and_scores(grader: dict[str, Any]) -> Iterator[Criterion]:
    tests = [
        (test.get("status"), test.get("name"), test.get("message")) for test in dicts(grader.get("tests"))
    ]
    for status, name, message in tests or _PYTEST_SUMMARY.findall(as_text(grader.get("output")) or ""):
        yield Criterion(
            str(name), "target", _STATUSES.get(str(status).lower()), "test", as_text(message) or None
        )
    for name, score in grader.items():
        if isinstance(score, dict) and "value" in score:
            for part, number in named_scores(name, score["value"]):
                yield Criterion(part, "target", number >= 1, "score", as_text(score.get("explanation")))
        # The overall reward is the verdict itself, and no part of it.
        elif name != "reward" and isinstance(score, int | float) and as_number(score) is not None:
            yield Criterion(name, "other", score >= 1, "score")


def _as_call(name: Any, arguments: Any) -> str:
    given = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in as_dict(arguments).items())
    return f"{name}({', '.join(given)})"
