"""Answering a behaviour's questions in the user's place, in rounds that each learn from the last."""

import warnings
from functools import partial

import pandas as pd

from workbench.corpus import Corpus, Run, run_record
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.llm.calls import Caller
from workbench.llm.examples import excerpt_around
from workbench.llm.jobs import Job, Row, Runner
from workbench.llm.prompts import Question
from workbench.llm.replies import record, words
from workbench.meaning.answers import AnswerStore, LabelsLike
from workbench.meaning.behavior import Behavior

_INSTRUCTIONS = """\
You decide whether one step of an AI agent's run shows a behaviour. Go by what the step means, not by the \
words that it shares with the description. The steps round it are only context: if the behaviour shows \
there and not in the step itself, the answer is false. Give your reason in one sentence."""
_EXCERPT_BYTES = 4000


class Teaching:
    """The stored answers are all of its state, so any later call goes on from them."""

    def __init__(
        self, behavior: Behavior, corpus: Corpus, labels: LabelsLike, model: str, answers: int
    ) -> None:
        if not isinstance(behavior, Behavior):
            raise WorkbenchError(f"Expected a wb.Behavior, not {type(behavior).__name__}.")
        self._behavior, self._corpus, self._model, self._wanted = behavior, corpus, model, answers
        self._store = AnswerStore(labels, behavior.name)

    def plan(self, runner: Runner) -> pd.DataFrame:
        """Later rounds will ask about other steps, of much the same size."""
        given = self._store.frame(self._corpus)
        return runner.plan(self._job(self._questions(given, self._wanted - given["by_model"].sum())))

    def teach(self, runner: Runner, per_round: int) -> Behavior:
        failed: list[Row] = []
        while True:
            given = self._store.frame(self._corpus)
            if given["present"].any():
                self._behavior.fit(self._corpus, given)
            if (left := self._wanted - given["by_model"].sum() - len(failed)) <= 0:
                break
            done = pd.concat([given, pd.DataFrame(failed)], ignore_index=True) if failed else given
            rows = runner.rows(self._job(asked := self._questions(done, min(left, per_round))))
            # Part of a round would change the next questions, and those that wait would be asked in vain.
            if runner.is_waiting:
                return self._behavior
            if not (answers := [row for row in rows if "present" in row]):
                break
            self._store.add(self._corpus, answers, annotator=self._model, by_model=True)
            failed += [asked[row["question"]] for row in rows if "present" not in row]
        if not given["present"].any():
            message = f"No answer is yes, so {self._behavior.name} was not fitted. Try another description."
            warnings.warn(message, WorkbenchWarning, stacklevel=3)
        return self._behavior

    def _questions(self, answered: pd.DataFrame, count: int) -> dict[str, Row]:
        if count <= 0:
            return {}
        questions = self._behavior.questions(self._corpus, n=int(count), answered=answered)
        return {f"{row['run_id']}, step {row['step']}": row for row in questions.to_dict("records")}

    def _job(self, asked: dict[str, Row]) -> Job:
        behavior, corpus = self._behavior, self._corpus
        about = f"{behavior.name}: {behavior.description}".removesuffix(": ")
        units = (
            (name, partial(_answer, about, run_record(corpus, row["run_id"]), row))
            for name, row in asked.items()
        )
        return Job("question", [*asked], units, [corpus], [about])


def _answer(behavior: str, run: Run, asked: Row, caller: Caller) -> list[Row]:
    step = int(asked["step"])
    question = Question(
        _INSTRUCTIONS,
        f"Does step {step} show the behaviour?",
        record({"reason": words(200), "present": {"type": "boolean"}}),
        {"present": False},
        {"behaviour": behavior, "excerpt": excerpt_around(run, step, caller, room=_EXCERPT_BYTES)},
    )
    return [asked | {"present": caller.ask(question)["present"]}]
