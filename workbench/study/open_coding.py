"""Open coding: from free notes to named categories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from html import escape

import pandas as pd
import pyarrow as pa

from workbench.arguments import require_share
from workbench.cards import html_card
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.labels import Category, LabelStore, Taxonomy
from workbench.labels.changes import revision_of
from workbench.labels.events import Event
from workbench.labels.store import append_events, lock_state
from workbench.labels.taxonomy import category_id
from workbench.phrasing import counted
from workbench.study.progress import saturation_of

_COUNT = pa.int64()
_GROUPS = pa.schema(
    {"group": _COUNT, "name": TEXT, "named": pa.bool_(), "labels": _COUNT, "runs": _COUNT, "example": TEXT}
)
_NOTES = pa.schema(
    {"group": _COUNT, "name": TEXT, "label_id": TEXT, "run_id": TEXT, "annotator": TEXT, "note": TEXT}
)


@dataclass
class _ProposedCategory:
    name: str
    labels: list[Event]
    definition: str = ""
    named: bool = False


class OpenCoding:
    """Notes grouped into proposed categories. Get one from :meth:`Study.open_coding`.

    Groups are referred to by number or name. Nothing is stored until :meth:`apply`.
    """

    def __init__(
        self,
        store: LabelStore,
        labels: Sequence[Event],
        *,
        read: Sequence[str],
        similarity: float,
        extend: Callable[[Sequence[Category]], Taxonomy],
    ) -> None:
        from workbench.study.note_groups import grouped  # scikit-learn takes a second to load.

        similarity = require_share("similarity", similarity)
        self._store, self._read, self._extend = store, read, extend
        self._groups = {
            number: _ProposedCategory(
                " ".join(keywords) or f"group {number}", [labels[place] for place in members]
            )
            for number, (members, keywords) in enumerate(
                grouped([label.note or "" for label in labels], similarity=similarity), 1
            )
        }

    @property
    def groups(self) -> pd.DataFrame:
        """A row per group, the largest first, with its most typical note as ``example``."""
        rows = [
            (number, g.name, g.named, len(g.labels), len({e.run_id for e in g.labels}), g.labels[0].note)
            for number, g in sorted(self._groups.items(), key=lambda item: -len(item[1].labels))
        ]
        return frame_of(rows, _GROUPS)

    @property
    def notes(self) -> pd.DataFrame:
        """A row per note, with its group."""
        groups = self._groups.items()
        return frame_of(
            [(n, g.name, e.id, e.run_id, e.annotator, e.note) for n, g in groups for e in g.labels], _NOTES
        )

    def rename(self, group: int | str, name: str, *, definition: str = "") -> "OpenCoding":
        """Name a group, which accepts it as a category. Giving two groups one name merges them.

        Parameters
        ----------
        group : int or str
            Its number or name.
        name : str
            The category's name.
        definition : str
            Shown to annotators on hover.

        Returns
        -------
        OpenCoding
            This object, so that calls can be chained.
        """
        if not isinstance(name, str) or not name.strip():
            raise WorkbenchError(f"A category needs a name, not {name!r}.")
        number = self._number(group)
        same = [n for n, g in self._groups.items() if g.named and category_id(g.name) == category_id(name)]
        self.merge(*same, number)
        proposal = self._groups[same[0] if same else number]
        proposal.name, proposal.named = name.strip(), True
        proposal.definition = definition or proposal.definition
        return self

    def merge(self, into: int | str, *groups: int | str) -> "OpenCoding":
        """Merge groups into the first, which keeps its number and name.

        Parameters
        ----------
        into, *groups : int or str
            Their numbers or names.

        Returns
        -------
        OpenCoding
            This object, so that calls can be chained.
        """
        target = self._number(into)
        for number in sorted({self._number(group) for group in groups} - {target}):
            self._groups[target].labels += self._groups.pop(number).labels
        return self

    def move(self, label_id: str, group: int | str | None = None) -> "OpenCoding":
        """Move one note to another group, or to a new one of its own.

        Parameters
        ----------
        label_id : str
            From :attr:`notes`.
        group : int or str, optional
            Where to move it. By default, to a new group.

        Returns
        -------
        OpenCoding
            This object, so that calls can be chained.
        """
        target = max(self._groups, default=0) + 1 if group is None else self._number(group)
        places = ((n, label) for n, g in self._groups.items() for label in g.labels if label.id == label_id)
        if (place := next(places, None)) is None:
            raise WorkbenchError(f"No note has the label_id {label_id!r}. They are listed in .notes.")
        source, label = place
        self._groups[source].labels.remove(label)
        self._groups.setdefault(target, _ProposedCategory(f"group {target}", [])).labels.append(label)
        if not self._groups[source].labels:
            del self._groups[source]
        return self

    def saturation(self) -> pd.DataFrame:
        """Like :meth:`Study.saturation`, for the groups as they stand.

        Returns
        -------
        DataFrame
            runs, run_id, categories, new, since_new.
        """
        names = {n: g.name if g.named else f"{n}. {g.name}" for n, g in self._groups.items()}
        return saturation_of(
            self._read, ((e.run_id, names[n]) for n, g in self._groups.items() for e in g.labels)
        )

    def apply(self) -> int:
        """Add the named groups to the study's taxonomy and give their labels that category.

        A label that its annotator has changed meanwhile is left alone.

        Returns
        -------
        int
            How many labels changed.
        """
        named = [group for group in self._groups.values() if group.named]
        if not named:
            raise WorkbenchError("No group has a name yet. Name those worth keeping with .rename(1, '...').")
        taxonomy = self._extend([Category(category_id(g.name), g.name, g.definition) for g in named])
        recoded: dict[str, Event] = {}
        with lock_state(self._store) as state:
            for group in named:
                category = (taxonomy.find(group.name) or Category(category_id(group.name), group.name)).id
                for label in group.labels:
                    if state.is_in_force(label) and label.category != category:
                        stored = state.events[label.id]
                        recoded[label.id] = revision_of(stored, category=category, taxonomy=taxonomy.name)
            append_events(self._store, recoded.values())
        for group in named:
            group.labels = [
                replace(recoded.get(label.id, label), run_id=label.run_id) for label in group.labels
            ]
        return len(recoded)

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.groups.to_string(index=False, max_colwidth=80, max_rows=40)}"

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", 200):
            table = self.groups.to_html(index=False, max_rows=40, border=0)
        return html_card(f"<b>{escape(self._title())}</b>{table}")

    def _title(self) -> str:
        notes = sum(len(group.labels) for group in self._groups.values())
        return f"{counted(notes, 'note')} in {counted(len(self._groups), 'group')}"

    def _number(self, group: int | str) -> int:
        found = [n for n, proposal in self._groups.items() if group in (n, proposal.name)]
        if len(found) != 1:
            raise WorkbenchError(
                f"{group!r} is not one group. Use a number from the group column of .groups."
            )
        return found[0]
