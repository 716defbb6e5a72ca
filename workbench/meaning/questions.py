"""Choosing the steps that a behaviour asks about, and reading the answers."""

import numpy as np
import pandas as pd

from workbench.arguments import require_choice
from workbench.corpus.cells import cell_flag, cell_number, cell_text
from workbench.corpus.frames import rows_in
from workbench.errors import WorkbenchError
from workbench.meaning.answers import PURPOSES
from workbench.meaning.audit import audit_questions
from workbench.meaning.classifier import FLAGGED, Classifier
from workbench.meaning.search import is_about_users, phrase_weights
from workbench.meaning.vectors import Floats, Rows, StepVectors

_COLUMNS = {"run_id": object, "step": np.int64, "present": bool, "purpose": object}
NO_ANSWERS = pd.DataFrame(columns=[*_COLUMNS]).astype(_COLUMNS)
# An audit tells most once the classifier has settled.
_FIRST_AUDIT, _SETTLED = 12, 40
_CANDIDATES = 3000


def answers_in(vectors: StepVectors, given: object, *, blanks: bool = False) -> pd.DataFrame:
    """The last answer about each searchable step, with its ``row``. ``blanks`` keeps the unanswered."""
    needed = ["run_id", "step", "present"][: 3 - blanks]
    if not isinstance(given, pd.DataFrame) or (len(given) and not {*needed} <= {*given.columns}):
        raise WorkbenchError(f"Give the answers as a DataFrame with the columns {', '.join(needed)}.")
    records = []
    for row in rows_in(given):
        try:
            step, present = cell_number(row["step"]), cell_flag(row.get("present"))
            purpose = require_choice("purpose", cell_text(row.get("purpose")) or "learn", PURPOSES)
            if step is None or step % 1 or not 0 <= step < 2**31:
                raise WorkbenchError("Steps are whole numbers from 0.")
        except WorkbenchError as error:
            raise WorkbenchError(
                f"The answer about step {row['step']} of {row['run_id']} cannot be used. {error}"
            ) from None
        if blanks or present is not None:
            records.append((str(row["run_id"]), int(step), bool(present), purpose))
    answers = pd.DataFrame(records, columns=[*_COLUMNS]).astype(_COLUMNS)
    answers["row"] = vectors.rows_of(answers)
    return answers[answers["row"] >= 0].drop_duplicates("row", keep="last")


def first_questions(vectors: StepVectors, phrase: str, answers: pd.DataFrame, n: int) -> pd.DataFrame:
    """The best matches of a phrase."""
    of_sentences = vectors.match(phrase_weights(vectors, phrase)) * ~vectors.is_template
    applies = (vectors.is_users == is_about_users(phrase)) & ~vectors.is_output
    worth = np.where(applies, vectors.best(of_sentences), -np.inf)
    rows = _unlike(vectors, worth, of_sentences, answers["row"], n)
    return vectors.quoted(rows, of_sentences).assign(purpose="learn")


def next_questions(
    vectors: StepVectors, classifier: Classifier, answers: pd.DataFrame, n: int
) -> pd.DataFrame:
    """The likeliest steps while most answers are no, and else the most doubtful; with audits among them."""
    scores, of_sentences = classifier.scores(vectors), classifier.sentence_scores(vectors)
    aim = 1 if answers.loc[answers["purpose"] == "learn", "present"].mean() < 0.5 else FLAGGED
    worth = np.where(classifier.applies(vectors), -abs(scores - aim), -np.inf)
    places = len(answers) + np.arange(min(n, len(worth)))
    is_audit = (places >= _FIRST_AUDIT) & (places % np.where(places < _SETTLED, 4, 2) == 0)
    audits = audit_questions(vectors, scores, answers, is_audit.sum()) if is_audit.any() else places[:0]
    is_audit &= np.cumsum(is_audit) <= len(audits)
    rows = np.full(len(places), -1)
    rows[is_audit] = audits
    asked = np.r_[answers["row"], rows[is_audit]]
    lessons = _unlike(vectors, worth, of_sentences, asked, (~is_audit).sum())
    rows[np.flatnonzero(~is_audit)[: len(lessons)]] = lessons
    purposes = np.where(is_audit, "audit", "learn")
    return vectors.quoted(rows[rows >= 0], of_sentences).assign(purpose=purposes[rows >= 0])


def _unlike(vectors: StepVectors, worth: Floats, of_sentences: Floats, asked: Rows, n: int) -> Rows:
    """The ``n`` steps of most worth. Those that hang on a sentence already asked about come last."""
    order = np.argsort(-worth, kind="stable")
    order = order[np.isfinite(worth[order]) & ~np.isin(order, asked)][: _CANDIDATES + n]
    is_repeat = (
        pd.Series(vectors.best_sentences(np.r_[asked, order], of_sentences))
        .duplicated()
        .to_numpy()[len(asked) :]
    )
    return np.r_[order[~is_repeat], order[is_repeat]][:n]
