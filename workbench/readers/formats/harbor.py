"""Harbor job folders. Every trial is a run, also one that left no trajectory.

The trajectory may lie anywhere in the trial's folder. Without one, the agent's own log is read. A reward
file that ``result.json`` does not confirm leaves the run ungraded, with a warning. ``reference.grader`` has
the verdict in parts: ``tests`` (from ``ctrf.json``), ``output`` (the last 4,000 characters that the
verifier printed) and ``exception``.
"""

import posixpath
from collections.abc import Iterator
from typing import Any

from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder, note
from workbench.readers.formats import atif
from workbench.readers.formats._coding import first_prompt
from workbench.readers.log_file import DAMAGED, UNREADABLE, LogFile, cause_of
from workbench.readers.registry import reader_for
from workbench.readers.values import as_dict, as_flag, as_number, as_text, dicts, dig, first_of, without

NAME = "harbor"
PRIORITY = 85

_TRIAL_FILES = ("config.json", "result.json", "lock.json", "exception.txt", "trial.log")
_TRIAL_FOLDERS = ("agent", "verifier", "steps", "artifacts")
_OWN_LOG = 25
"""The lowest priority of a format that holds a whole run. Plain chats in a trial are single model calls."""
_OUTPUT_KEPT = 4000
_MESSAGE_KEPT = 500
_USAGE = {
    "input_tokens": "n_input_tokens",
    "cached_tokens": "n_cache_tokens",
    "output_tokens": "n_output_tokens",
    "cost_usd": "cost_usd",
}


def detect(file: LogFile) -> bool:
    return _is_trial(file) or _is_job(file) or _is_trajectory_of_trial(file)


def read(file: LogFile) -> Iterator[RunBuilder]:
    if _is_job(file):
        file.claim(file, *map(file.by_layout, ("config.json", "lock.json", "job.log")))
    elif _is_trial(file):
        yield _TrialFolder(file, "").run()
    else:
        yield _TrialFolder(file, "../").run()


def _is_trial(file: LogFile) -> bool:
    keys = as_dict(file.json).keys()
    return "trial_name" in keys and not keys.isdisjoint(("task_name", "task", "is_resolved"))


def _is_job(file: LogFile) -> bool:
    keys = as_dict(file.json).keys()
    return {"n_total_trials", "stats"} <= keys or {"job_name", "jobs_dir"} <= keys


def _is_trajectory_of_trial(file: LogFile) -> bool:
    """Loaded without its trial's summary, it must still get the trial's id and verdict."""
    if file.name != "trajectory.json" or file.folders[-1] != "agent" or not atif.is_trajectory(file.first):
        return False
    names = ("result.json", "config.json", "verifier/reward.txt", "verifier/reward.json")
    return any(file.by_layout(f"../{name}") for name in names)


def _failure_mode(result: dict[str, Any]) -> str | None:
    """Terminal-Bench 1 says why a trial ended in this field."""
    mode = as_text(result.get("failure_mode"))
    return None if mode in ("unset", "none") else mode


def _test(test: dict[str, Any]) -> dict[str, Any]:
    """A test of a CTRF report. pytest marks the lines of a trace that say what went wrong with an E."""
    lines = str(test.get("trace") or "").splitlines()
    message = "\n".join(line[1:].strip() for line in lines if line.startswith("E ")) or test.get("message")
    brief = message[:_MESSAGE_KEPT] if isinstance(message, str) else None
    return without({"name": test.get("name"), "status": test.get("status"), "message": brief})


class _TrialFolder:
    """A trial's folder, reached from one of its files."""

    def __init__(self, file: LogFile, base: str) -> None:
        self.file, self.base = file, base
        is_result = _is_trial(file) and not {"task", "agent"} <= file.first.keys()
        self.result = file.first if is_result else self._object("result.json")
        self.config = as_dict(self.result.get("config")) or self._object("config.json")

    def run(self) -> RunBuilder:
        result, config = self.result, self.config
        builder = self._steps()
        run = builder.run
        run.run_id = as_text(result.get("trial_name") or config.get("trial_name")) or run.run_id
        task_path = as_text(dig(config, "task", "path")) or ""
        task = result.get("task_name") or dig(config, "task", "name") or posixpath.basename(task_path)
        run.task_id = as_text(task or result.get("task_id")) or run.task_id
        run.task = as_text(result.get("instruction")) or run.task
        run.agent = dig(result, "agent_info", "name") or dig(config, "agent", "name") or run.agent
        named_model = dig(result, "agent_info", "model_info", "name")
        run.model = dig(config, "agent", "model_name") or run.model or named_model
        run.format, run.source = NAME, run.source or self.file.source
        failure = as_dict(result.get("exception_info"))
        run.stop_reason = failure.get("exception_type") or _failure_mode(result) or run.stop_reason
        details = {"dataset": result.get("source"), "exception": failure.get("exception_message")}
        if not result and (exception := self._at("exception.txt")):
            details["exception"] = exception.text
        note(run, **details)
        self._add_verdict(builder)
        self._add_grader(builder, failure.get("exception_type"))
        self._add_times_and_usage(builder)
        self._claim_the_rest()
        return builder

    def _at(self, name: str) -> LogFile | None:
        path = posixpath.normpath(posixpath.join(self.file.directory, self.base + name))
        other = self.file.by_layout(self.base + name)
        is_this = other and (other.path == self.file.path or path == "../agent/trajectory.json")
        return self.file if is_this else other

    def _object(self, name: str) -> dict[str, Any]:
        other = self._at(name)
        try:
            return as_dict(other and other.json)
        except (WorkbenchError, *DAMAGED) as error:
            (other or self.file).skip(cause_of(error))
            return {}

    def _steps(self) -> RunBuilder:
        order = [part.get("step_name") for part in dicts(self.result.get("step_results"))]
        stages = {
            file.folders[-2]: file for file in self.file.glob(f"{self.base}steps/*/agent/trajectory.json")
        }
        if not stages:
            return self._trajectory(self._at("agent/trajectory.json")) or self._elsewhere() or self._empty()
        builder = RunBuilder()
        for name in sorted(stages, key=lambda name: order.index(name) if name in order else len(order)):
            if stage := self._trajectory(stages[name]):
                builder.turn()
                builder.nest(stage, builder.add("span", stage.actor, name))
                builder.run.model = stage.run.model
                builder.run.task = builder.run.task or first_prompt(stage)
        return builder

    def _trajectory(self, file: LogFile | None) -> RunBuilder | None:
        if file is None:
            return None
        try:
            builder = atif.run_of(file.first, file)
        except UNREADABLE as error:
            file.skip(f"{cause_of(error)} Its trial is kept, without these steps.")
            return None
        builder.run.source = file.source
        return builder

    def _elsewhere(self) -> RunBuilder | None:
        """A trajectory in another place or, where Harbor did not convert it, the agent's own log."""
        is_own_folder = self.base or self.file.name in ("result.json", "results.json", "config.json")
        found = []
        for file in self.file.glob(f"{self.base}{'' if is_own_folder else 'agent/'}**/*.json*"):
            try:
                reader = None if file.path == self.file.path else reader_for(file)
            except UNREADABLE as error:
                file.skip(cause_of(error))
                continue
            if reader and reader.name != NAME and reader.priority >= _OWN_LOG:
                found.append((file, reader))
        # Sub-agents and continuations have longer names than the trajectory that refers to them.
        found.sort(key=lambda pair: (pair[1].name != atif.NAME, len(pair[0].name)))
        for file, reader in found:
            try:
                if run := next((run for run in reader.read(file) if isinstance(run, RunBuilder)), None):
                    run.run.source = file.source
                    self.file.claim(file)
                    return run
            except UNREADABLE as error:
                file.skip(cause_of(error))
        return None

    def _empty(self) -> RunBuilder:
        self.file.warn("This trial left no trajectory, so it is a run without steps.")
        return RunBuilder()

    def _add_verdict(self, builder: RunBuilder) -> None:
        rewards = as_dict(dig(self.result, "verifier_result", "rewards"))
        if not rewards and (written := self._written_rewards()):
            if self.result:
                self.file.warn(
                    "The verifier left a reward, but Harbor recorded no result (it may have timed out), "
                    "so the run is ungraded."
                )
            else:
                rewards = written
        builder.scores = {name: n for name, value in rewards.items() if (n := as_number(value)) is not None}
        builder.run.score, builder.run.success = (
            builder.scores.get("reward"),
            as_flag(self.result.get("is_resolved")),
        )

    def _add_grader(self, builder: RunBuilder, exception: Any) -> None:
        """The verdict in parts: each test, the end of what the verifier printed, and what cut it short."""
        statuses = as_dict(self.result.get("parser_results"))
        tests = dicts(dig(self._object("verifier/ctrf.json"), "results", "tests"))
        tests = tests or [{"name": name, "status": status} for name, status in statuses.items()]
        printed = self._at("verifier/test-stdout.txt")
        parts = {
            "tests": list(map(_test, tests)) or None,
            "output": (printed and self._ending(printed)) or None,
            "exception": exception,
        }
        if grader := without(parts):
            builder.run.reference = (builder.run.reference or {}) | {"grader": builder.scores | grader}

    def _ending(self, file: LogFile) -> str | None:
        try:
            return file.text[-_OUTPUT_KEPT:].strip()
        except (WorkbenchError, *DAMAGED) as error:
            file.skip(cause_of(error))
            return None

    def _written_rewards(self) -> dict[str, Any]:
        if rewards := self._object("verifier/reward.json"):
            return rewards
        plain = self._at("verifier/reward.txt")
        return without({"reward": as_number(plain and plain.text)})

    def _add_times_and_usage(self, builder: RunBuilder) -> None:
        run, result = builder.run, self.result
        period = as_dict(result.get("agent_execution")) or result
        start = builder.time(first_of(period, "agent_started_at", "started_at"))
        end = builder.time(first_of(period, "agent_ended_at", "finished_at"))
        if start and end:
            run.started_at, run.duration_s = start, end - start
        parts = [as_dict(part.get("agent_result")) for part in (result, *dicts(result.get("step_results")))]
        for name, key in _USAGE.items():
            stated = as_number(parts[0].get(key)) or sum(as_number(part.get(key)) or 0 for part in parts)
            builder.raise_total(name, stated or as_number(result.get(f"total_{name}")))

    def _claim_the_rest(self) -> None:
        """The agent's own logs and its episodes are the same run again."""
        file = self.file
        file.claim(*map(self._at, _TRIAL_FILES))
        if self.base:
            file.claim(*file.glob("**/*"))
        for folder in _TRIAL_FOLDERS:
            file.claim(*file.glob(f"{self.base}{folder}/**/*"))
