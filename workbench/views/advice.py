"""What the diagnosis has to say, looked up one run at a time."""

import pandas as pd

from workbench.corpus import Corpus
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.views.rows import Row, RowsByRun

NOTABLE = 0.3
"""The severity from which a finding is marked on a strip and counted in a report."""
_COVERAGE = 0.8


class Advice:
    """The findings and suspects of a diagnosis, in the form that the widgets take."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        localizer, self._corpus = diagnosis.localizer, diagnosis.corpus
        self._calibrated = localizer if localizer is not None and localizer.calibrated else None
        self.findings, self.suspects = diagnosis.findings, diagnosis.suspects
        shown = ("step", "check", "title", "message", "severity", "evidence", "quote", "uses_reference")
        self._findings = RowsByRun(self.findings, *shown)
        self._suspects = RowsByRun(self.suspects, "step", "rank", "reason", "score", "stands_out")

    def findings_of(self, run_id: str) -> list[Row]:
        """``Finding`` of widgets/types.js, the gravest of each step first."""
        # A severity of 0 marks what went well, such as a user's thanks.
        return [row for row in self._findings.of(run_id) if row["severity"] > 0]

    def suspects_of(self, run_id: str) -> list[Row]:
        """``Suspect`` of widgets/types.js. A score is a chance only once the localizer is calibrated."""
        rows = self._suspects.of(run_id)
        # A turn is named only for a reason, and a run has no suspects where its likeliest turn has none.
        rows = [row for row in rows if row.pop("stands_out")] if rows and rows[0]["stands_out"] else []
        for row in rows:
            score = row.pop("score")
            row["chance"] = score if self._calibrated else None
        return rows

    def top_suspect(self, run_id: str) -> int | None:
        return next((suspect["step"] for suspect in self.suspects_of(run_id)), None)

    def range_of(self, run_id: str) -> Row | None:
        if self._calibrated is None or not self._suspects.of(run_id):
            return None
        ranges = self._calibrated.predict_range(trials_of(self._corpus, run_id), coverage=_COVERAGE)
        rows = RowsByRun(ranges, "first", "last").of(run_id)
        return {**rows[0], "coverage": _COVERAGE} if rows else None


def trials_of(corpus: Corpus, run_id: str) -> Corpus:
    """A run and the other runs of its task, which is all that its diagnosis depends on."""
    alone = corpus.filter([run_id])
    task_id = alone.runs["task_id"].iloc[0]
    return alone if pd.isna(task_id) else corpus.filter(corpus.runs["task_id"] == task_id)
