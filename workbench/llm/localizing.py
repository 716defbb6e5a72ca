"""The job of finding each run's critical step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import cast

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.schema import TEXT
from workbench.detectors.observation import Observed
from workbench.detectors.policy import Rules, without_questions
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.labels import Taxonomy
from workbench.llm import rule_questions
from workbench.llm.briefing import answer_key, findings_log
from workbench.llm.calls import Caller
from workbench.llm.combining import rank_by_votes, weigh_with_suspects
from workbench.llm.examples import Examples
from workbench.llm.jobs import OUTCOME, STEPS, Job, Row
from workbench.llm.methods import METHODS, Sampling
from workbench.llm.replies import UnansweredError
from workbench.llm.transcript import task_beside
from workbench.localizer.ranking import SUSPECTS

_JUDGED = {"category": TEXT, "taxonomy": TEXT, "evidence": STEPS, "kind": TEXT}
VERDICTS = {field.name: field.type for field in SUSPECTS if field.name != "stands_out"} | _JUDGED | OUTCOME
_SUSPECTS_KEPT_WHOLE = 5
_TEMPERATURE_OF_SAMPLES = 0.7


@dataclass(frozen=True)
class Localizing:
    """The options of ``Judge.localize``."""

    method: str
    samples: int
    taxonomy: Taxonomy
    rules: Rules | None
    use_reference: bool
    examples: Examples | None
    every_run: bool

    def job(self, corpus: Corpus, findings: pd.DataFrame | None, suspects: pd.DataFrame | None) -> Job:
        offline = without_questions(self.rules) if self.rules else None
        diagnosis = Diagnosis(
            corpus, rules=offline, use_reference=self.use_reference, findings=findings, suspects=suspects
        )
        passed = corpus.runs["success"].fillna(False).to_numpy(dtype=bool)
        run_ids = corpus.runs["run_id"][~passed | self.every_run].tolist()
        wanted, offline_suspects = set(run_ids), _first_suspects(diagnosis.suspects)

        def units() -> Iterator[tuple[str, Callable[[Caller], list[Row]]]]:
            for observed in chain.from_iterable(diagnosis.batches()):
                if (run_id := observed.trace.run.run_id) in wanted:
                    yield (
                        run_id,
                        partial(self._rows, observed, offline_suspects.get(run_id, []), findings is None),
                    )

        if self.examples is None:
            return Job("run_id", run_ids, units(), [corpus])
        corpora = [corpus] if self.examples.corpus is corpus else [corpus, self.examples.corpus]
        return Job("run_id", run_ids, units(), corpora, self.examples.notes)

    def _rows(self, observed: Observed, suspects: list[Row], ask_rules: bool, caller: Caller) -> list[Row]:
        shows_findings = self.method in ("agentrx", "combined")
        run, findings = observed.trace.run, observed.findings if shows_findings else []
        transcript = caller.transcript(run)
        errors = []
        if self.rules and ask_rules and shows_findings:
            answers = list(rule_questions.answers(self.rules, observed.trace, caller))
            findings = [*findings, *rule_questions.findings_in(answers)]
            errors = [f"{a['check']} at step {a['step']}: {a['error']}" for a in answers if "error" in a]
            if caller.is_waiting:  # The answers are part of the next prompt.
                return [{"error": error} for error in errors]
        findings = sorted((f for f in findings if f.severity > 0), key=lambda finding: -finding.severity)
        sections = {
            "examples": self.examples.text_for(run, caller) if self.examples else "",
            "task": task_beside(run),
            "answer key": answer_key(run) if self.use_reference else "",
            "findings": findings_log(findings),
        }
        focus = [*(row["step"] for row in suspects), *(finding.step for finding in findings[:3])]
        failed = run.success is False and not self.every_run
        temperature = _TEMPERATURE_OF_SAMPLES if self.samples > 1 else 0
        verdicts = []
        for sample in range(self.samples):
            sampling = Sampling(
                caller, transcript, self.taxonomy, sections, focus, failed, temperature, sample
            )
            try:
                verdicts += METHODS[self.method](sampling)
            except UnansweredError as error:
                errors.append(str(error))
        rows = rank_by_votes(run, verdicts, self.samples, failed=failed)
        for row in rows:
            row["taxonomy"] = self.taxonomy.name if row["category"] else None
            row["reason"] += " (Judged on a condensed copy of the run.)" * caller.condensed
        if self.method == "combined":
            rows = weigh_with_suspects(run, rows, suspects)
        return [*rows, *({"error": error} for error in dict.fromkeys(errors))]


def focus_steps(suspects: pd.DataFrame) -> dict[str, list[int]]:
    """The steps of each run to condense it around, from the ranked suspects of a diagnosis."""
    return {run_id: [row["step"] for row in rows] for run_id, rows in _first_suspects(suspects).items()}


def _first_suspects(suspects: pd.DataFrame) -> dict[str, list[Row]]:
    first: dict[str, list[Row]] = {}
    for row in suspects[suspects["rank"] <= _SUSPECTS_KEPT_WHOLE].to_dict("records"):
        first.setdefault(row["run_id"], []).append(cast(Row, row))
    return first
