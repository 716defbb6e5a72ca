"""OSWorld: a folder per run, with ``traj.jsonl``, screenshots and ``result.txt``.

The model and the task id come from the folder names, and the task's text from
``evaluation_examples/examples/<domain>/<task id>.json`` in any folder above the run. A rerun appended to
``traj.jsonl`` is a run of its own, and ``result.txt`` grades the last. A call's screenshot shows the screen
after it.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from workbench.errors import WorkbenchError
from workbench.readers.attachment import Attachment
from workbench.readers.builder import RunBuilder
from workbench.readers.formats._ids import content_id
from workbench.readers.formats._sessions import Line
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_count, as_dict, as_flag, as_number, as_text, first_of, without

NAME = "osworld"
PRIORITY = 50

_OBSERVATION_TYPES = ("screenshot", "a11y_tree", "screenshot_a11y_tree", "som")
_SIGNALS = ("DONE", "FAIL", "WAIT")
_READ = (
    "step_num",
    "action_timestamp",
    "action",
    "response",
    "screenshot_file",
    "reward",
    "done",
    "instruction",
)
_LONGEST_PAUSE_S = 300
"""Between two actions of the first turn. After a longer one, the task was started again."""
_TIME = re.compile(r"(\d{8}@\d{6})\.?(\d*)")
_TASK_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def detect(file: LogFile) -> bool:
    if file.name == "traj.jsonl" and list(file.first) == ["Error"]:
        return True
    return _is_summary(file) or any({"step_num", "action_timestamp"} <= line.keys() for line in file.head)


def _is_summary(file: LogFile) -> bool:
    return {"application", "task_id", "status", "score"} <= file.first.keys()


def read(file: LogFile) -> Iterator[RunBuilder | Attachment]:
    if _is_summary(file):
        # The status only says whether the runner raised. A task that was run again is listed again.
        for task_id, row in {str(row.get("task_id")): row for row in file.records if as_dict(row)}.items():
            score = as_number(row.get("score")) if row.get("status") == "success" else None
            yield Attachment(f"osworld:{task_id}", score=score, fallback=True)
        return
    facts = _facts_from_folders(file)
    attempts = _attempts(file)
    if len(attempts) > 1:
        file.warn(f"It holds {len(attempts)} attempts, which are separate runs. Only the last is graded.")
    file.claim(*map(file.sibling, ("recording.mp4", "runtime.log")))
    for lines in attempts:
        run = _run(file, lines, facts)
        if lines is attempts[-1]:
            run.run.score = _score(file)
            run.keys = [f"osworld:{run.run.task_id}"]
        yield run


def _attempts(file: LogFile) -> list[list[Line]]:
    """The runner appends, so a rerun shows as numbering that starts again."""
    attempts: list[list[Line]] = [[]]
    last, ended, last_time = 0, False, None
    for index, line in enumerate(file.records):
        if not isinstance(line, dict):
            file.unknown("lines that are not objects")
            continue
        number, time = as_count(line.get("step_num")), _time(line.get("action_timestamp"))
        if number is not None:
            paused = time and last_time and time - last_time > _LONGEST_PAUSE_S
            if number < last or (number <= 1 and (ended or (paused and number == last))):
                attempts.append([])
            last, last_time = number, time
        ended = "Error" in line or line.get("done") is True
        attempts[-1].append((index, line))
    return attempts


def _facts_from_folders(file: LogFile) -> dict[str, Any]:
    """``<observation type>/<model>/<domain>/<task id>``, where the model's name may hold a slash."""
    folders = ["", *file.folders]
    *above, domain, task_id = folders
    start = next((n for n in reversed(range(len(above))) if above[n] in _OBSERVATION_TYPES), None)
    if start is None and not _TASK_ID.match(task_id):
        return {}
    facts: dict[str, Any] = {"task_id": task_id}
    if start is not None:
        facts["model"] = "/".join(above[start + 1 :]) or None
        facts["meta"] = {"domain": domain, "observation_type": above[start], "action_space": above[start - 1]}
    for levels in range(1, min(len(folders), 12)):
        example = file.by_layout(f"{'../' * levels}evaluation_examples/examples/{domain}/{task_id}.json")
        if example:
            return facts | _facts_from_example(file, example)
    return facts


def _facts_from_example(file: LogFile, example: LogFile) -> dict[str, Any]:
    try:
        task = as_dict(example.json)
    except WorkbenchError as error:
        file.warn(f"Its task file was not used. {error}")
        return {}
    file.claim(example)
    return {
        "task": as_text(task.get("instruction")),
        "reference": without({"evaluator": task.get("evaluator")}),
    }


def _score(file: LogFile) -> float | None:
    result = file.sibling("result.txt")
    if result is None:
        return None
    file.claim(result)
    text = result.text.strip()
    score = as_number(text)
    if score is None and (flag := as_flag(text)) is not None:
        score = float(flag)
    if score is None:
        result.warn("It holds no number, so the run is ungraded.")
    return score


def _run(file: LogFile, lines: list[Line], facts: dict[str, Any]) -> RunBuilder:
    run = RunBuilder(**facts)
    # The task is no step, so that steps keep their numbers where the task's file is absent.
    run.run.task = run.run.task or as_text(lines[0][1].get("instruction"))
    turn = None
    for run.index, line in lines:
        if "Error" in line and "action" not in line:
            run.run.stop_reason = run.observe(line["Error"], is_error=True).text
            continue
        time = _time(line.get("action_timestamp"))
        if line.get("step_num") != turn:
            turn = line.get("step_num")
            run.turn(time=time)
            run.say(line.get("response"))
        _add_action(file, run, line, time)
    if start := next((step.started_at for step in run.steps if step.started_at), None):
        actions = [[line.get("action_timestamp"), line.get("action")] for _, line in lines]
        run.run.run_id = content_id(f"{NAME}-{datetime.fromtimestamp(start, UTC):%Y%m%d-%H%M%S}", actions)
    return run


def _add_action(file: LogFile, run: RunBuilder, line: dict[str, Any], time: float | None) -> None:
    action = line.get("action")
    if action in _SIGNALS:
        tool, args = action.lower(), {}
        run.run.stop_reason = None if action == "WAIT" else action
    elif isinstance(action, dict):
        tool, args = first_of(action, "name", "action_type", "type") or "action", action
    else:
        tool, args = "pyautogui", {"code": action}
    # The screenshot shows the screen after the action. Its name may not lead out of the run's folder.
    name = as_text(line.get("screenshot_file"))
    image = file.image(name if ".." not in re.split(r"[\\/]", name) else None) if name else None
    meta = {key: value for key, value in without(line, *_READ).items() if value != {}}
    if name and not image:
        meta["missing_image"] = name
    fields: dict[str, Any] = {"images": [image] if image else None, "started_at": time, "meta": meta or None}
    if action is None:
        run.add("system", "environment", **fields)
    else:
        run.call(tool, args, **fields)


def _time(stamp: Any) -> float | None:
    """The runner's local time, which is taken as UTC since its zone is not recorded."""
    match = _TIME.fullmatch(str(stamp))
    try:
        moment = datetime.strptime(match[1] if match else "", "%Y%m%d@%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        return None
    return moment.timestamp() + float(f"0.{match[2] if match else ''}")
