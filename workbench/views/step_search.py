"""The search box and "more like this": steps by exact text first, and then by meaning."""

from functools import lru_cache, partial
from typing import Any

import pandas as pd

from workbench.corpus import Corpus
from workbench.errors import WorkbenchError
from workbench.phrasing import counted
from workbench.views import filters

NEAREST = 100
"""A phrase that fewer steps contain is given the nearest in meaning, up to this many in all."""
_MOST_STEPS = 200_000
"""Making the vectors of more would hold the screen up for minutes, after a mere typing mistake."""
_REMEMBERED = 8


def search_kinds(corpus: Corpus) -> dict[str, Any]:
    """For ``RunSelection.kinds``. Results are remembered, since every filter is applied at each change."""
    like = lru_cache(_REMEMBERED)(partial(_like, corpus))
    return {"text": lru_cache(_REMEMBERED)(partial(_search, corpus)), "like": lambda place: like(**place)}


def _search(corpus: Corpus, phrase: str) -> pd.DataFrame:
    if not filters.is_phrase(phrase):
        return filters.matching(corpus, phrase)
    exact = filters.containing(corpus, phrase)
    steps = int(exact["step"].count())
    # One word that occurs is usually an id or a name, which nothing else is a substitute for.
    if steps >= NEAREST or (len(exact) and len(phrase.split()) == 1):
        return exact
    if corpus.runs["n_steps"].sum() > _MOST_STEPS:
        exact.attrs["note"] = (
            f"Past {_MOST_STEPS:,} steps the box finds exact text only. "
            "To search by meaning, use wb.search, or explore fewer runs."
        )
        return exact
    try:
        near = _nearest(corpus, query=phrase)
    except WorkbenchError:  # It has no words, such as "==>".
        return exact
    both = pd.concat([exact.assign(rank=0), near], ignore_index=True).drop_duplicates(["run_id", "step"])
    both = both.head(len(exact) + NEAREST - steps)
    if added := len(both) - len(exact):
        some = "step" if added == 1 else counted(added, "step")
        these = f"the {some} nearest in meaning, which may not {'all ' * (added > 1)}fit"
        note = (
            f"“{phrase}” is in {counted(steps, 'step')}, listed before {these}."
            if steps
            else f"No step has “{phrase}” word for word. The list has {these}."
        )
        both.attrs["note"] = f"{note} Put it in quotes for exact text only."
        return both
    return exact


def _like(corpus: Corpus, run_id: str, step: int) -> pd.DataFrame:
    near = _nearest(corpus, like=[(run_id, step)])
    near = near[(near["run_id"] != run_id) | (near["step"] != step)]
    near.attrs["note"] = f"The {counted(len(near), 'step')} most like step {step} of {run_id}."
    return near


def _nearest(corpus: Corpus, **wanted: Any) -> pd.DataFrame:
    from workbench.meaning.search import search  # SciPy is slow to import.

    found = search(corpus, top=NEAREST, **wanted)
    return found[["run_id", "step"]].assign(quote=found["sentence"], rank=range(1, len(found) + 1))
