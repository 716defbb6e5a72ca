"""Inspect AI logs, as ``.eval`` or ``.json``. A run is one sample in one epoch.

``task_id`` is ``task/sample id``, and ``trial`` is the epoch. Scorers' model calls count in neither steps
nor tokens. C is 1, P is 0.5, and I and N are 0, unless the scorer also gives other letters or words. An
entry of a map or list is the score ``scorer.key``. The target goes to ``reference``, as does sample
metadata with a name such as ``answer``, ``patch`` or ``expected``.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from workbench.errors import WorkbenchError
from workbench.phrasing import listed
from workbench.readers.builder import USAGE_FIELDS, RunBuilder
from workbench.readers.formats._inspect_events import Events, add_span_usage
from workbench.readers.log_file import LogFile
from workbench.readers.spans import Span, add_spans, first_line
from workbench.readers.values import (
    as_dict,
    as_flag,
    as_list,
    as_number,
    as_text,
    dicts,
    dig,
    without,
)

NAME = "inspect-ai"
PRIORITY = 80

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ANSWER_KEY = re.compile(
    "answer|target|solution|patch|gold|expected|truth|label|flag|reference|test|correct|pass|explanation|rubric",
    re.IGNORECASE,
)
_FIRST_MEMBERS = (b"_journal/", b"header.json")


def detect(file: LogFile) -> bool:
    if file.start.startswith(b"PK"):
        return file.name.endswith(".eval") or file.start[30:].startswith(_FIRST_MEMBERS)
    return {"task", "model"} <= as_dict(file.first.get("eval")).keys()


def read(file: LogFile) -> Iterator[RunBuilder]:
    if not file.start.startswith(b"PK"):
        for log in file.records:
            samples = as_list(log.get("samples"))
            _check(file, log, samples)
            yield from file.each(partial(_run, file, log, _own_grades(file, samples)), samples)
        return
    from workbench.readers.formats._inspect_archive import EvalArchive

    with file.open() as stream:
        archive = EvalArchive(file, stream)
        header, names = archive.header(), archive.sample_names()
        _check(file, header, names)
        unread = _own_grades(file, archive.summaries())
        yield from file.each(lambda name: _run(file, header, unread, archive.sample(name)), names)


def _check(file: LogFile, header: dict[str, Any], samples: list[Any]) -> None:
    if not samples:
        raise WorkbenchError("It is an Inspect log without samples. Run the evaluation with log_samples on.")
    if (status := header.get("status")) not in ("success", None):
        file.warn(f"The evaluation has the status {status!r}, so samples may be missing.")
    elif (total := as_number(dig(header, "results", "total_samples")) or 0) > len(samples):
        file.warn(f"The evaluation ran {total:g} samples, but the log holds {len(samples)}.")


def _own_grades(file: LogFile, samples: list[Any]) -> set[str]:
    """The scorers that grade in words or letters of their own. Among A to E, a C does not mean correct."""
    grades: dict[str, set[str]] = {}
    for sample in dicts(samples):
        for scorer, score in as_dict(sample.get("scores")).items():
            if isinstance(value := dig(score, "value"), str) and value and not named_scores(scorer, value):
                grades.setdefault(scorer, set()).add(value[:20])
    for scorer, values in grades.items():
        file.warn(
            f"The grades of the scorer {scorer!r} are not understood ({listed(sorted(values), 5)}), so it "
            "gives no verdicts. Pass them with outcomes=."
        )
    return set(grades)


def _run(file: LogFile, header: dict[str, Any], unread: set[str], sample: dict[str, Any]) -> RunBuilder:
    spec = as_dict(header.get("eval"))
    task_id, epoch = f"{spec.get('task')}/{sample['id']}", sample.get("epoch", 1)
    # A retried evaluation copies its finished samples, and keeps both of these ids.
    unique = sample.get("uuid") or spec.get("task_id")
    solvers = [step.get("solver") for step in dicts(dig(header, "plan", "steps"))]
    run = RunBuilder(
        run_id=re.sub(r"[^\w.@+-]+", "-", f"{task_id}-e{epoch}-{unique}") if unique else "",
        task_id=task_id,
        trial=epoch,
        agent=as_text(spec.get("solver") or dig(solvers, -1)),
        model=spec.get("model"),
        duration_s=as_number(sample.get("total_time")),
    )
    run.run.started_at = run.time(sample.get("started_at"))
    events = Events(run, sample)
    run.run.task = _task(events.resolved(sample.get("input")))
    run.run.stop_reason = _stop_reason(sample)
    _read_grades(run, sample, events)
    run.scores = without(run.scores, *unread)
    run.run.meta = without(
        {
            "eval_id": spec.get("eval_id"),
            "task_args": spec.get("task_args") or None,
            "metadata": _metadata(sample, answer_key=False) or None,
            "choices": sample.get("choices"),
            "limit": sample.get("limit"),
            "error": dig(sample, "error", "message"),
            "retries": len(as_list(sample.get("error_retries"))) or None,
            "invalidation": sample.get("invalidation"),
        }
    )
    # The final messages can hold what no model call saw, and are all there is in a log without events.
    ending = Span("", role="transcript", prompt=as_list(events.resolved(sample.get("messages"))))
    add_spans(file, run, [*events.spans, ending])
    if run.total("input_tokens") is None:
        _read_total_usage(run, sample, events.grader_calls)
    if run.run.meta and "tools" in run.run.meta:
        run.run.meta["tools"] = events.resolved(run.run.meta["tools"])
    return run


def _task(given: Any) -> str | None:
    if isinstance(given, str):
        return given
    # Earlier user messages are worked examples.
    content = dig([message for message in dicts(given) if message.get("role") == "user"], -1, "content")
    return "\n".join(str(block["text"]) for block in dicts(content) if "text" in block) or (
        content if isinstance(content, str) else None
    )


def _stop_reason(sample: dict[str, Any]) -> str | None:
    if error := sample.get("error"):
        return first_line(as_text(dig(error, "message") or error) or "")
    if limit := dig(sample, "limit", "type"):
        return f"{limit} limit"
    return as_text(dig(sample, "output", "choices", 0, "stop_reason"))


def _read_grades(run: RunBuilder, sample: dict[str, Any], events: Events) -> None:
    scores = as_dict(sample.get("scores")) or without({"score": sample.get("score")})
    for scorer, score in scores.items():
        run.scores |= dict(named_scores(scorer, dig(score, "value")))
    target = sample.get("target")
    targets = [text for text in (target if isinstance(target, list) else [target]) if text]
    run.run.reference = without(
        {
            "answer": as_text(dig(targets, 0)),
            "accepted_answers": targets if len(targets) > 1 else None,
            "grader": events.resolved(scores) or None,
            "patch": as_text(dig(sample, "metadata", "patch")),
            "metadata": without(_metadata(sample, answer_key=True), "patch") or None,
        }
    )


def _metadata(sample: dict[str, Any], *, answer_key: bool) -> dict[str, Any]:
    """Datasets keep answer keys among a sample's other facts, and only the names tell which are."""
    metadata = as_dict(sample.get("metadata"))
    return {key: value for key, value in metadata.items() if bool(_ANSWER_KEY.search(key)) == answer_key}


def named_scores(name: str, value: Any) -> Iterable[tuple[str, float]]:
    """A map or a list of values is a score for each entry. Other text is no number, and no verdict."""
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        return [score for key, inner in entries for score in named_scores(f"{name}.{key}", inner)]
    number = _LETTERS.get(value, as_number(value))
    if number is None and (flag := as_flag(value)) is not None:
        number = float(flag)
    return [] if number is None else [(name, number)]


def _read_total_usage(run: RunBuilder, sample: dict[str, Any], grader_calls: list[Span]) -> None:
    """The sample's own total also covers its graders."""
    total = Span("")
    for usage in as_dict(sample.get("model_usage")).values():
        add_span_usage(total, usage)
    for name in USAGE_FIELDS:
        if used := getattr(total, name):
            setattr(run.run, name, max(used - sum(getattr(call, name) or 0 for call in grader_calls), 0))
