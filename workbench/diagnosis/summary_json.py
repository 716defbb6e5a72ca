"""What ``workbench summary`` prints, as JSON for a program to read."""

from workbench.corpus.frames import rows_in
from workbench.corpus.summary import verdict_counts
from workbench.diagnosis.explanation import Explanation
from workbench.documents import document_bytes
from workbench.redaction.redactor import redaction_for


def summary_json(why: Explanation) -> bytes:
    """Its lists have the columns of the frames of the same names. It is redacted, as CI logs keep it."""
    corpus = why.corpus
    verdicts, redaction = verdict_counts(corpus.runs), redaction_for(True, corpus)
    graded = verdicts["passed"] + verdicts["failed"]
    tables = {name: getattr(why, name) for name in ("causes", "table", "warnings", "review", "policy")}
    content = {
        "name": redaction.text(corpus.name),
        "runs": len(corpus),
        "tasks": corpus.runs["task_id"].nunique(),
        **verdicts,
        "pass_rate": verdicts["passed"] / graded if graded else None,
        **{
            name: redaction.value(rows_in(table))
            for name, table in (tables | {"problems": corpus.problems}).items()
        },
    }
    return document_bytes(content, as_json=True)
