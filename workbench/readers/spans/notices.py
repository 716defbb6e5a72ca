"""What a file of traces has to tell the user. It can hold thousands, so each thing is said once."""

from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_number


def warn_once(file: LogFile, message: str) -> None:
    said: set[str] = file.folder.memo(("said of traces", file.path), set)
    if message not in said:
        said.add(message)
        file.warn(message)


def offer_scores(file: LogFile, run: RunBuilder, scores: dict[str, Any]) -> None:
    """Scores give a verdict only on request. Users name them, and 1 can as well mean toxic as correct."""
    numbers = {name: number for name, score in scores.items() if (number := as_number(score)) is not None}
    if file.options.scorer is not None or file.options.success_threshold is not None:
        run.scores = numbers
    elif numbers:
        names = ", ".join(sorted(numbers))
        warn_once(file, f"Ungraded, though it has scores ({names}). Name the one that counts with scorer=.")
