"""browser-use's saved history. It names neither the task nor the model.

A turn's first step has the page before it. The log's ``success`` is the agent's own claim, kept as
``meta.claimed_success``.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_dict, as_flag, as_text, dicts, dig, without

NAME = "browser-use"
PRIORITY = 50

_REASONING = ("thinking", "evaluation_previous_goal", "memory", "next_goal")


def detect(file: LogFile) -> bool:
    return {"model_output", "result", "state"} <= as_dict(dig(file.first, "history", 0)).keys()


def read(file: LogFile) -> Iterator[RunBuilder]:
    return file.each(lambda record: _run(file, record))


def _run(file: LogFile, record: dict[str, Any]) -> RunBuilder:
    run = RunBuilder(agent="browser-use", meta=without(record, "history"))
    for index, item in enumerate(record["history"]):
        if isinstance(item, dict):
            _add_item(file, run, index, item)
        else:
            run.unknown("history items that are not objects")
    last = as_dict(dig(record, "history", -1, "result", -1))
    if last.get("is_done"):
        run.run.stop_reason = "done"
        # The agent's own claim is no verdict.
        run.run.meta = without({**(run.run.meta or {}), "claimed_success": last.get("success")})
    if judgement := as_dict(last.get("judgement")):
        run.run.success, run.run.reference = as_flag(judgement.get("verdict")), {"grader": judgement}
    return run


def _add_item(file: LogFile, run: RunBuilder, index: int, item: dict[str, Any]) -> None:
    output, state, metadata = (as_dict(item.get(key)) for key in ("model_output", "state", "metadata"))
    start, end = run.time(metadata.get("step_start_time")), run.time(metadata.get("step_end_time"))
    run.turn(index, time=start)
    first = len(run.steps)
    reasoning = as_dict(output.get("current_state")) | output
    run.think("\n".join(f"{key}: {as_text(reasoning[key])}" for key in _REASONING if reasoning.get(key)))
    for action, result in zip_longest(dicts(output.get("action")), dicts(item.get("result"))):
        _add_action(run, action, result)
    if first == len(run.steps):
        return
    # The page is what the model saw before it acted.
    step = run.steps[first]
    step.meta = without({"url": state.get("url"), "title": state.get("title"), **(step.meta or {})})
    step.duration_s = end - start if start and end and end >= start else None
    if screenshot := state.get("screenshot"):
        step.images = [f"data:image/png;base64,{screenshot}"]
    elif path := as_text(state.get("screenshot_path")):
        step.images = _screenshot(file, path)
        if not step.images:
            step.meta["missing_image"] = path
    run.usage(metadata.get("input_tokens") or None)


def _add_action(run: RunBuilder, action: dict[str, Any] | None, result: dict[str, Any] | None) -> None:
    outcome = as_dict(result)
    texts = [outcome.get("extracted_content") or outcome.get("long_term_memory"), outcome.get("error")]
    text = "\n".join(as_text(text) or "" for text in texts if text)
    failed = bool(outcome.get("error"))
    if action is not None:
        name, args = next(iter(without(action).items()), ("action", None))
        # An action after one that changed the page is not run, and has no result.
        run.call(name, args, **({} if result is None else {"result": text, "is_error": failed}))
    elif text:
        run.add("system", "environment", text, is_error=failed, meta={"result_without_call": True})


def _screenshot(file: LogFile, path: str) -> list[str] | None:
    """The path is on the machine that ran the agent, so look for the picture beside the history."""
    name = path.replace("\\", "/").rpartition("/")[2]
    image = file.image(next((near for near in (path, f"screenshots/{name}") if file.sibling(near)), name))
    return [image] if image else None
