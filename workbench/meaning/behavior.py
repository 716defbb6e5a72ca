"""``Behavior``: a detector that a user teaches by example."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, require_column, require_whole
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.tables import table_of
from workbench.detectors.observation import FINDINGS, TYPES, ObservationType
from workbench.documents import document_bytes
from workbench.errors import WorkbenchError
from workbench.files import local_path, write_whole
from workbench.meaning import audit, storage
from workbench.meaning.classifier import FLAGGED, Classifier, train
from workbench.meaning.questions import NO_ANSWERS, answers_in, first_questions, next_questions
from workbench.meaning.search import phrase_weights
from workbench.meaning.vectors import MOST_STEPS, StepVectors, batch_vectors, step_vectors
from workbench.redaction.secrets import redact_secrets
from workbench.trace.quoting import quoted


class Accuracy(NamedTuple):
    """Of the ``answers`` that were predicted before they were learnt from, how many were ``right``."""

    answers: int
    right: int


_ADVICE = "Read the flagged steps. If it is a fault, say in the prompt what to do instead, with an example."


class Behavior:
    """Something that agents do, taught by answering yes or no about steps.

    Parameters
    ----------
    name : str
        What findings and tables call it.
    description : str
        A phrase to start from, as for :func:`search`. By default the name.

    Attributes
    ----------
    name, description : str
        As given.
    accuracy_ : named tuple
        Of the ``answers`` that it predicted without having learnt from them, how many it got ``right``.
        It asks about the steps that it finds hardest, so it is right more often on the others.

    Examples
    --------
    >>> gives_up = wb.Behavior("gives up", "says that it cannot help")
    >>> asked = gives_up.questions(corpus, n=3)
    >>> gives_up.fit(corpus, asked.assign(present=[True, False, True])).rate(corpus, by="model")
    >>> wb.explain(corpus, behaviors=gives_up)
    """

    def __init__(self, name: str, description: str = "") -> None:
        if not isinstance(name, str) or not name.strip() or not isinstance(description, str):
            raise WorkbenchError(
                'A behaviour needs a name and a description in words, such as Behavior("gives up").'
            )
        self.name, self.description = name.strip(), description
        self.accuracy_ = Accuracy(0, 0)
        self._fitted: Classifier | None = None
        self._answers = NO_ANSWERS

    def fit(self, corpus: Corpus, examples: pd.DataFrame) -> Self:
        """Learn from answers, in place of anything learnt before.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        examples : DataFrame
            ``run_id``, ``step`` and ``present``, in the order of answering. Of two answers about a step the
            later counts, and steps that cannot be searched are left out. Keep the ``purpose`` of
            :meth:`questions`: audit answers are not learnt from, but correct :meth:`rate`.

        Returns
        -------
        Behavior
            Itself.
        """
        vectors = step_vectors(corpus)
        answers = answers_in(vectors, examples)
        if not answers["present"].any():
            raise WorkbenchError(
                f"{self.name!r} has no positive example among the messages and calls of these runs. "
                "Answer yes for at least one step, which wb.search can help to find."
            )
        is_audit = (answers["purpose"] == "audit").to_numpy(bool)
        is_audit = is_audit & answers["present"][~is_audit].any()
        rows, present = answers["row"].to_numpy(np.intp), answers["present"].to_numpy(bool)
        self._fitted, right = train(
            vectors, phrase_weights(vectors, self._phrase), rows[~is_audit], present[~is_audit]
        )
        if is_audit.any():
            right = np.r_[
                right, (self._fitted.scores(vectors)[rows] >= FLAGGED)[is_audit] == present[is_audit]
            ]
        self.accuracy_ = Accuracy(len(right), int(right.sum()))
        self._answers = answers.assign(text=vectors.texts(rows))
        return self

    def predict(self, corpus: Corpus) -> pd.DataFrame:
        """Score every step that it could apply to: the agent's, or users' if it was taught on theirs.

        Parameters
        ----------
        corpus : Corpus
            Any runs.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``score`` (0 to 1), ``present`` (from 0.5) and the best ``sentence``.
        """
        classifier = self._classifier
        if require_corpus(corpus).runs["n_steps"].sum() <= MOST_STEPS:
            return classifier.predict(step_vectors(corpus))
        return pd.concat(
            [classifier.predict(batch_vectors(each)) for each in corpus.batches()], ignore_index=True
        )

    def questions(self, corpus: Corpus, *, n: int = 10, answered: pd.DataFrame | None = None) -> pd.DataFrame:
        """The steps to ask about next: at first the best matches, then the most doubtful, and audits.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        n : int
            How many, at most.
        answered : DataFrame, optional
            The answers so far, which are not asked again. By default those that it was fitted on.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``sentence`` and ``purpose``: "learn", or "audit" for the likeliest step
            of a random run. From the 13th answer every fourth is an audit, and from the 41st every second.
        """
        vectors, n = step_vectors(corpus), require_whole("n", n, 1)
        answers = (
            self._own_answers(vectors) if answered is None else answers_in(vectors, answered, blanks=True)
        )
        if self._fitted is None:
            return first_questions(vectors, self._phrase, answers, n)
        return next_questions(vectors, self._fitted, answers, n)

    def rate(self, corpus: Corpus, by: str | None = None) -> pd.DataFrame:
        """The share of runs that show it, corrected by the audit answers that it was fitted with.

        Parameters
        ----------
        corpus : Corpus
            Any runs.
        by : str, optional
            A column of ``runs``, for a row per value.

        Returns
        -------
        DataFrame
            The number of ``runs``, and of those ``flagged`` and ``audited``; then ``share``, ``share_failed``
            and ``share_passed``, each with a 95% interval (``_low``, ``_high``). With no audit of these runs,
            shares are of flagged runs, and intervals leave out the classifier's errors. With under about 25
            audited runs the intervals are wide, since so few cannot show how many it misses.
        """
        classifier, vectors = self._classifier, step_vectors(corpus)
        if by is not None:
            require_column(by, corpus.runs.columns)
        runs = (
            corpus.runs[corpus.runs["run_id"].isin(vectors.runs["run_id"])]
            if len(vectors.runs) < len(corpus)
            else corpus.runs
        )
        scores = classifier.scores(vectors)
        flagged = np.isin(np.arange(len(runs)), vectors.owners[scores >= FLAGGED])
        outcomes = audit.audit_outcomes(vectors, scores, self._own_answers(vectors))[0]
        failed, passed = (runs["success"].isin([verdict]).to_numpy(bool) for verdict in (False, True))
        codes, values = (
            pd.factorize(runs[by], sort=True, use_na_sentinel=False) if by else (np.zeros(len(runs)), [0])
        )
        rows = []
        for own in (codes == code for code in range(len(values))):
            row = {
                "runs": own.sum(),
                "flagged": flagged[own].sum(),
                "audited": np.isfinite(outcomes[own]).sum(),
            }
            for name, among in (
                ("share", own),
                ("share_failed", own & failed),
                ("share_passed", own & passed),
            ):
                row |= audit.corrected_share(runs, flagged, outcomes, among).columns(name)
            rows.append(row)
        return pd.concat([pd.DataFrame({by: values} if by else {}), pd.DataFrame(rows)], axis=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a small JSON file, for ``behaviors=`` or :meth:`load`. It has no text of the runs or answers.

        Parameters
        ----------
        path : path
            The file. In a folder of behaviours, its name must end in ``.json``.
        """
        write_whole(
            local_path(path),
            document_bytes(
                storage.content_of(self.name, self.description, self.accuracy_, self._classifier),
                as_json=True,
            ),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what :meth:`save` wrote.

        Parameters
        ----------
        path : path
            The file.

        Returns
        -------
        Behavior
            It predicts as the saved one did. Its rates are not corrected, since audits are not saved.
        """
        name, description, accuracy, classifier = storage.read_behavior(local_path(path))
        behavior = cls(name, description)
        behavior.accuracy_, behavior._fitted = Accuracy(*accuracy), classifier
        return behavior

    def __repr__(self) -> str:
        return f"Behavior({self.name!r}, {self.description!r})"

    @property
    def _phrase(self) -> str:
        return redact_secrets(self.description.strip() or self.name)

    @property
    def _classifier(self) -> Classifier:
        if self._fitted is None:
            raise WorkbenchError(f"{self.name!r} has not been taught. Call fit with some examples first.")
        return self._fitted

    def _own_answers(self, vectors: StepVectors) -> pd.DataFrame:
        """Those about these runs. Next week's logs may use the same ids for other steps."""
        answers = self._answers.assign(row=vectors.rows_of(self._answers)).query("row >= 0")
        return answers[answers["text"] == vectors.texts(answers["row"])] if len(answers) else answers


def read_behaviors(given: BehaviorsLike) -> list[Behavior]:
    """What ``behaviors=`` stands for: a Behavior, a file, a folder of them, or a list of these."""
    behaviors = list({fingerprint(each): each for each in _listed(given)}.values())
    for name, count in Counter(each.name for each in behaviors).items():
        if count > 1 or ("finding", name) in TYPES or ("cause", name) in TYPES:
            taken = "two behaviours" if count > 1 else "a behaviour and of a built-in check or cause"
            raise WorkbenchError(f"{name!r} is the name of {taken}. Give the behaviour another name.")
    return behaviors


def fingerprint(behavior: Behavior) -> str:
    """The same for two behaviours that make the same findings."""
    content = storage.content_of(behavior.name, "", (0, 0), behavior._classifier)
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def findings_table(behavior: Behavior, batch: Corpus) -> pa.Table:
    """A finding at each step that shows it."""
    title = behavior.name.replace("_", " ")
    known = ObservationType(behavior.name, "behavior", title[0].upper() + title[1:], 0.5, _ADVICE)
    found, findings = behavior._classifier.predict(batch_vectors(batch)), []
    for row in found[found["present"]].itertuples():
        findings.append(known.at(row.step, f"Flagged for {quoted(row.sentence, 130)}", quote=row.sentence))
        findings[-1].run_id = row.run_id
    return table_of(findings, FINDINGS)


def _listed(given: object) -> list[Behavior]:
    if isinstance(given, Behavior):
        return [given]
    if isinstance(given, str | os.PathLike):
        path = local_path(given)
        paths = sorted(path.glob("[!.]*.json")) if path.is_dir() else [path]
        if not paths:
            raise WorkbenchError(f"{path} has no saved behaviours. They are files that end in .json.")
        return list(map(Behavior.load, paths))
    if not isinstance(given, Iterable):
        raise WorkbenchError(f"behaviors= takes a Behavior, a path or a list, not {type(given).__name__}.")
    return [behavior for each in given for behavior in _listed(each)]
