"""Features that only a team's own labels can give weight to: its agents, its tools and their words."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from workbench.diagnosis.localizer.particulars import words_in
from workbench.diagnosis.localizer.turns import Turn, Turns

_HEAD = 400
_WORDS = 300
# A word in fewer tasks than this describes the tasks, not the mistakes.
_TASKS = 5


def is_habit(name: str) -> bool:
    return name.rpartition("/")[2].startswith(("actor:", "tool:", "word:"))


def vocabulary(runs: Sequence[Turns]) -> set[str]:
    """The features of the words that are met in the most tasks."""
    by_task: dict[str, set[str]] = {}
    for run in runs:
        words = by_task.setdefault(run.trace.run.task_id or run.trace.run.run_id, set())
        words.update(*map(_words, run.all))
    tasks = Counter(word for words in by_task.values() for word in words)
    common = sorted(tasks, key=lambda word: (-tasks[word], word))[:_WORDS]
    return {word for word in common if tasks[word] >= _TASKS}


def add_features(run: Turns, known_words: Container[str]) -> None:
    for turn in run.all:
        step = turn.step
        if step.actor:
            turn.features[f"actor:{step.actor}"] = 1.0
        if step.kind == "tool":
            turn.features[f"tool:{run.trace.actions[step.step].name}"] = 1.0
        if known_words and (words := [word for word in _words(turn) if word in known_words]):
            turn.features.update(dict.fromkeys(words, len(words) ** -0.5))


def _words(turn: Turn) -> Iterable[str]:
    if turn.role == "context":
        return ()
    words = sorted(words_in(f"{turn.text[:_HEAD]} {(turn.step.args or '')[:_HEAD]}"))
    return [f"word:{word.decode()}" for word in words if len(word) > 2 and not word.isdigit()]
