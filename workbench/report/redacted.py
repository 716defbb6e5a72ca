"""The results as a report may show them: the same objects, with their texts and ids redacted.

The analysis runs on the logs as they are, so that a report's figures are those of the explorer.
"""

import copy
from functools import lru_cache

import pandas as pd

from workbench.comparison import Comparison
from workbench.corpus import Corpus, Run
from workbench.redaction.redaction import Redaction
from workbench.views import captions
from workbench.views.advice import Advice
from workbench.views.cause_pages import CausePages
from workbench.views.rows import Row, RowsByRun

_COMPARISON_TABLES = ("sides", "summary", "tasks", "causes", "patterns", "checks", "usage")


class RedactedAdvice(Advice):
    """Answers to redacted run ids. Only what is asked for is redacted, which on a large store is little."""

    def __init__(self, advice: Advice, redaction: Redaction, original_ids: dict[str, str]) -> None:
        self._advice, self._redaction, self._original_ids = advice, redaction, original_ids
        # A run's pages ask for each several times.
        self._of_run = lru_cache(maxsize=1)(self._look_up)

    def findings_of(self, run_id: str) -> list[Row]:
        return self._of_run(run_id)[0]

    def suspects_of(self, run_id: str) -> list[Row]:
        return self._of_run(run_id)[1]

    def range_of(self, run_id: str) -> Row | None:
        return self._advice.range_of(self._original_ids[run_id])

    def _look_up(self, run_id: str) -> list[list[Row]]:
        original = self._original_ids[run_id]
        found = self._advice.findings_of(original), self._advice.suspects_of(original)
        return [list(map(self._redacted, rows)) for rows in found]

    def _redacted(self, row: Row) -> Row:
        return {key: self._redaction.text(v) if isinstance(v, str) else v for key, v in row.items()}


class RedactedCauses:
    """The answers of the Causes and History tabs, and the runs behind each of their links."""

    def __init__(self, pages: CausePages, redaction: Redaction, corpus: Corpus, ids: dict[str, str]) -> None:
        """``corpus`` is the redacted one, and ``ids`` gives the original of each of its run ids."""
        self._pages, self._redaction, self._original_ids = pages, redaction, ids
        answers = {**pages.answers("once"), **pages.history.answers("once")}
        self.answers = {name: redaction.value(answer()) for name, answer in answers.items()}
        naming = RowsByRun(corpus.runs, "run_id", "task_id", "task", "trial")
        for example in (example for row in self.answers["causes"]["rows"] for example in row["examples"]):
            # A title is cut short, and the start of a secret cannot always be recognised.
            example["title"] = captions.title_of(Run(**naming.of(example["run_id"])[0]), corpus)
        run_sets = pages.run_sets | pages.history.run_sets
        self.set_keys = list(map(redaction.text, run_sets))
        sets = [rows.assign(number=number) for number, rows in enumerate(run_sets.values())]
        members = pd.concat(sets) if sets else pd.DataFrame(columns=["run_id", "number", "step"])
        self._members = RowsByRun(members, "number", "step")

    def cause(self, run_id: str) -> Row | None:
        return self._redaction.value(self._pages.cause(self._original_ids[run_id]))

    def sets_of(self, run_id: str) -> dict[int, int | None]:
        """The run's step in each set that holds it, by the set's place in ``set_keys``."""
        return {int(row["number"]): row["step"] for row in self._members.of(self._original_ids[run_id])}


def redacted_comparison(result: Comparison, redaction: Redaction) -> Comparison:
    redacted = copy.copy(result)
    vars(redacted).update({name: redaction.frame(getattr(result, name)) for name in _COMPARISON_TABLES})
    vars(redacted).update(baseline=redaction.text(result.baseline), notes=redaction.value(result.notes))
    return redacted
