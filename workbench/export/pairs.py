"""A failed and a passing run of one task, split where they part, for preference training."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

import pandas as pd
import pyarrow as pa

from workbench.arguments import require_choice
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.export.chat import chat_messages, count_calls
from workbench.export.conversations import Conversations, Message, runs_to_export, tools_of
from workbench.export.writing import write_records
from workbench.files import PathLike
from workbench.readers.own_exports import Record
from workbench.readers.values import without
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor
from workbench.trace.alignment import Outline, aligned
from workbench.trace.nearest_trials import TrialIndex
from workbench.trace.trace import Trace

_PAIRS = pa.schema(
    {
        "task_id": TEXT,
        "rejected_run": TEXT,
        "rejected_step": pa.int64(),
        "chosen_run": TEXT,
        "chosen_step": pa.int64(),
        "same_prompt": pa.bool_(),
        "left_out": TEXT,
    }
)
_Side = tuple[list[Message], int]
"""A conversation, and the place of the reply at which it is cut."""


def preference_pairs(
    corpus: Corpus,
    path: PathLike,
    *,
    exact: bool = False,
    format: Literal["trl", "openai"] = "trl",
    mask: bool | Redactor = False,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Pair each failed run with the most similar passing run of its task, split at their divergence.

    The prompt of a pair is the passing run's.

    Parameters
    ----------
    corpus : Corpus
        The runs to write.
    path : path
        A ``.jsonl`` or ``.jsonl.gz`` file.
    exact : bool
        Split at the first message that differs at all, so that both runs had the very same prompt.
    format : {"trl", "openai"}
        ``"trl"`` writes ``prompt``, ``chosen`` and ``rejected`` as chat messages, for TRL's ``DPOTrainer``.
        ``"openai"`` writes ``input``, ``preferred_output`` and ``non_preferred_output``, with one reply a
        side, for OpenAI's preference fine-tuning.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses, and print how many.
    overwrite : bool
        Replace a file that exists.

    Returns
    -------
    DataFrame
        A row per failed run: ``task_id``, ``rejected_run``, ``rejected_step``, ``chosen_run``,
        ``chosen_step``, ``same_prompt`` and ``left_out``, which says why a run gave no pair.

    Notes
    -----
    In the ``"trl"`` format, ``chosen`` and ``rejected`` are the rest of each run, and ``rejected_prompt``
    is the failed run's own messages before the cut. Call arguments are JSON text. Where both runs diverge
    in a sub-agent, the pair is its conversation. The ``"openai"`` format drops thoughts, and pairs with
    pictures in the prompt. A simulated user who words each trial anew leaves few pairs for ``exact``.

    Examples
    --------
    >>> wb.export.preference_pairs(corpus, "pairs.jsonl")
    """
    require_choice("format", format, ("trl", "openai"))
    runs = require_corpus(corpus).runs
    verdicts = runs.dropna(subset=["task_id", "success"]).groupby("task_id")["success"].nunique()
    if not (verdicts == 2).any():
        raise WorkbenchError(
            f"No task of {corpus.name} has both a passing and a failed run, so there is nothing to pair. "
            "Load several graded trials of each task, with the same task_id."
        )
    rows: list[Record] = []

    def records(redaction: Redaction) -> Iterator[Record]:
        for failed, passed in _with_nearest_passing(corpus, redaction):
            row: Record = {"task_id": failed.run.task_id, "rejected_run": failed.run.run_id}
            row |= _pair(failed, passed, exact) if passed else {"left_out": "Its task has no passing run."}
            if "left_out" not in row:
                line = row if format == "trl" else _for_openai(row)
                if isinstance(line, str):
                    row["left_out"] = line
                else:
                    yield line
            rows.append({name: row.get(name) for name in _PAIRS.names})

    write_records(records, path, corpus, mask=mask, overwrite=overwrite)
    return frame_of(rows, _PAIRS)


def _with_nearest_passing(corpus: Corpus, redaction: Redaction) -> Iterator[tuple[Outline, Outline | None]]:
    for batch in corpus.batches():
        outlines = [
            Outline(Trace(run)) for run in runs_to_export(batch, redaction) if run.success is not None
        ]
        passing = defaultdict(list)
        for outline in outlines:
            if outline.run.success and outline.run.task_id is not None:
                passing[outline.run.task_id].append(outline)
        indexes = {task: TrialIndex(trials) for task, trials in passing.items()}
        for outline in outlines:
            if not outline.run.success:
                index = indexes.get(outline.run.task_id or "")
                yield outline, index.nearest(outline) if index else None


def _pair(failed: Outline, passed: Outline, exact: bool) -> Record:
    both = Conversations(failed.run), Conversations(passed.run)
    sides = _at_first_difference(*both) if exact else _at_divergence(failed, passed, *both)
    if isinstance(sides, str):
        return {"chosen_run": passed.run.run_id, "left_out": sides}
    (bad, bad_cut), (good, good_cut) = sides
    prompt, own_prompt = chat_messages(good[:good_cut]), chat_messages(bad[:bad_cut])
    calls_before = max(count_calls(good[:good_cut]), count_calls(bad[:bad_cut]))
    return {
        "rejected_step": bad[bad_cut].head.step,
        "chosen_run": passed.run.run_id,
        "chosen_step": good[good_cut].head.step,
        "same_prompt": prompt == own_prompt,
        "prompt": prompt,
        "chosen": chat_messages(good[good_cut:], calls_before=calls_before),
        "rejected": chat_messages(bad[bad_cut:], calls_before=calls_before),
        "rejected_prompt": own_prompt,
        "tools": tools_of(passed.run),
    }


def _for_openai(pair: Record) -> Record | str:
    """The pair with one reply a side and no thoughts, or why OpenAI would not take it."""
    messages = [*pair["prompt"], pair["chosen"][0], pair["rejected"][0]]
    *prompt, chosen, rejected = (
        {key: value for key, value in message.items() if key != "reasoning_content"} for message in messages
    )
    if not prompt:
        return "The log has no prompt before the two replies."
    if any(isinstance(message["content"], list) for message in prompt):
        return "The prompt has pictures, and OpenAI's preference tuning takes only text."
    if chosen == rejected:
        return "The two replies differ only in their thoughts, which OpenAI's format leaves out."
    return {
        "input": without({"messages": prompt, "tools": pair["tools"] or None}),
        "preferred_output": [chosen],
        "non_preferred_output": [rejected],
    }


def _at_first_difference(a: Conversations, b: Conversations) -> tuple[_Side, _Side] | str:
    bad, good = a.messages[None], b.messages[None]
    alike = takewhile(
        lambda two: chat_messages(two[:1]) == chat_messages(two[1:]), zip(bad, good, strict=False)
    )
    cut = sum(1 for _ in alike)
    if cut == min(len(bad), len(good)):
        return "One run repeats the other until it ends."
    if not (bad[cut].is_reply and good[cut].is_reply) or _act(bad[cut]) == _act(good[cut]):
        return "The runs first differ in what the agent was told, not in what it did."
    return (bad, cut), (good, cut)


def _at_divergence(
    failed: Outline, passed: Outline, a: Conversations, b: Conversations
) -> tuple[_Side, _Side] | str:
    rows = aligned(failed, passed)
    start = next((place for place, row in enumerate(rows) if row.divergence), None)
    if start is None or not (a.callers and b.callers):
        return "One run repeats the other until it ends."
    # Where only one run has a step, the other is cut at what it did instead, or else at its end.
    step_a = next((row.step_a for row in rows[start:] if row.step_a is not None), len(a.callers) - 1)
    step_b = next((row.step_b for row in rows[start:] if row.step_b is not None), len(b.callers) - 1)
    if a.callers[step_a] is None or b.callers[step_b] is None:
        step_a, step_b = a.main_step(step_a), b.main_step(step_b)
    (bad, bad_cuts), (good, good_cuts) = _cuts(a, step_a), _cuts(b, step_b)
    for bad_cut, good_cut in zip(bad_cuts, good_cuts, strict=False):
        if _act(bad[bad_cut]) != _act(good[good_cut]):
            return (bad, bad_cut), (good, good_cut)
    return "From the divergence on, the agent gives no two replies that differ."


def _cuts(conversations: Conversations, step: int) -> tuple[list[Message], list[int]]:
    messages, places = conversations.replies_from(step)
    return messages, places or [place for place, message in enumerate(messages) if message.is_reply][-1:]


def _act(reply: Message) -> Record:
    """The reply without the results of its calls, which the agent did not choose."""
    return chat_messages([reply])[0]
