"""Large logs for the benchmarks: real runs copied with fresh ids and varied text.

A copy renames its runs and tasks, and swaps the digits 1 to 9 among themselves in every number of three
digits or more. So no cache is helped by a repeated text, while a value still agrees with its source.
"""

import json
import os
import random
import re
import uuid
from functools import cache
from itertools import count
from pathlib import Path

_ESCAPE_OR_NUMBER = re.compile(
    r"(\\u[0-9a-fA-F]{4}|step_id\W+\d+|\d{4}-\d\d-\d\d[T\d:.+]*|(?<=[ \[])\d+\.\d+|\d{3,})"
)
_UUID = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


def outside(*parts):
    return Path(os.environ["WORKBENCH_TEST_DATA"], *parts)


@cache
def _pieces(text):
    pieces = _ESCAPE_OR_NUMBER.split(text)
    return pieces, [place for place in range(1, len(pieces), 2) if pieces[place].isdigit()]


def varied(text, copy):
    digits = "123456789"
    swap = str.maketrans(digits, "".join(random.Random(copy).sample(digits, 9)))
    pieces, numbers = _pieces(text)
    pieces = pieces.copy()
    for place in numbers:
        pieces[place] = pieces[place].translate(swap)
    return "".join(pieces)


def tau_copies():
    """Files of 200 airline runs."""
    runs = json.loads(next(outside("corpora", "tau-airline").rglob("*.json")).read_bytes())
    for run in runs:
        run["task_id"] = f"<{run['task_id']}>"
    text = json.dumps(runs)
    task = re.compile(r'"task_id": "<(\d+)>"')
    for copy in count():
        renamed = task.sub(lambda match: f'"task_id": {copy * 100 + int(match[1])}', varied(text, copy))  # noqa: B023
        yield {f"airline-{copy:05}.json": renamed}


def harbor_copies():
    """One trial at a time."""
    trials = sorted(path.parent for path in outside("corpora", "terminal-bench-harbor").glob("*/result.json"))
    for copy in count():
        for trial in trials:
            task, name = trial.name.split("__")[0], trial.name.replace("__", f"-{copy}__")
            files = {
                f"{name}/{path.relative_to(trial)}": _fresh(varied(path.read_text(), copy), copy)
                for path in trial.rglob("*")
                if path.is_file()
            }
            result = json.loads(files[f"{name}/result.json"]) | {"trial_name": name}
            yield files | {
                f"{name}/result.json": json.dumps(result | {"task_name": f"{task}-{copy}"}, indent=4)
            }


def claude_copies():
    """Every session that lies in one file, a copy of them all at a time."""
    paths = sorted(outside("formats", "claude-code").rglob("*.jsonl"))
    texts = [path.read_text() for path in paths if not path.name.startswith("agent-")]
    sessions = [text for text in texts if '"sessionId"' in text and _is_json_lines(text)]
    for copy in count():
        files = {}
        for number, text in enumerate(sessions):
            session = uuid.uuid5(uuid.NAMESPACE_OID, f"{copy} {number}")
            text = re.sub(r'("sessionId": ?")[^"]*', rf"\g<1>{session}", _fresh(varied(text, copy), copy))
            files[f"project-{copy}/{session}.jsonl"] = text
        yield files


COPIES = {"tau-bench": tau_copies, "Harbor": harbor_copies, "Claude Code": claude_copies}


def write(folder, copies, *, megabytes=None, count=None):
    """Write copies until there are enough, unless the folder is already there."""
    if folder.exists():
        return folder
    unfinished, size = folder.with_name(f"{folder.name}.unfinished"), 0
    for done, files in enumerate(copies, 1):
        for name, text in files.items():
            data = text.encode()
            size += len(data)
            path = unfinished / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        if done == count or (megabytes and size >= megabytes * 1e6):
            return unfinished.rename(folder)
    raise AssertionError("The copies never end.")


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _fresh(text, copy):
    renamed = cache(lambda old: str(uuid.uuid5(uuid.NAMESPACE_OID, f"{copy} {old}")))
    return _UUID.sub(lambda match: renamed(match[0]), text)


def _is_json_lines(text):
    try:
        return all(isinstance(json.loads(line), dict) for line in text.split("\n") if line)
    except ValueError:
        return False
