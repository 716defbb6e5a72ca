"""Giving runs the verdicts and labels that other files hold for them."""

from collections import defaultdict
from dataclasses import replace

from workbench.corpus import Problem
from workbench.phrasing import counted, listed
from workbench.readers.attachment import Attachment
from workbench.readers.entries import Entry, FileOrigin, shared_depth


def attach(entries: list[Entry], attachments: list[tuple[FileOrigin, Attachment]]) -> list[Problem]:
    """Apply each attachment to the nearest runs with its key, and report those that found none."""
    by_key = defaultdict(list)
    for entry in entries if attachments else ():
        for key in {entry.run.task_id, *entry.read.keys} if entry.read.takes_verdict else ():
            by_key[key].append(entry)
    verdicts: dict[Entry, list[tuple[tuple[bool, int], FileOrigin, Attachment]]] = defaultdict(list)
    missed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for origin, attachment in attachments:
        key = str(attachment.key)
        candidates = [entry for entry in by_key[key] if entry.origin.group == origin.group]
        nearest = max((_nearness(origin, entry) for entry in candidates), default=0)
        matches = [entry for entry in candidates if _nearness(origin, entry) == nearest]
        if not matches and not attachment.fallback:
            missed[origin.source, "no run that was loaded"].append(key)
        elif attachment.labels and len({entry.read.digest for entry in matches}) > 1:
            missed[origin.source, "several runs"].append(key)
            continue
        for entry in matches:
            verdicts[entry].append(((not attachment.fallback, nearest), origin, attachment))
            if not _add_labels(entry, attachment):
                missed[origin.source, "a run without the labelled step"].append(key)
    problems = [
        Problem(
            source,
            None,
            "warning",
            f"Not used: {counted(len(keys), 'record')} for {why} ({listed(keys, 5)}).",
        )
        for (source, why), keys in missed.items()
    ]
    for entry, offers in verdicts.items():
        problems += _add_verdict(entry, offers)
    return problems


def _nearness(origin: FileOrigin, entry: Entry) -> int:
    return shared_depth([origin.location.rpartition("/")[0], entry.origin.location.rpartition("/")[0]])


def _add_labels(entry: Entry, attachment: Attachment) -> bool:
    anchors = entry.read.anchors
    placed = [label for label in attachment.labels if label.step is None or label.step in anchors]
    entry.read.labels += [replace(x, step=None if x.step is None else anchors[x.step]) for x in placed]
    return len(placed) == len(attachment.labels)


def _add_verdict(
    entry: Entry, offers: list[tuple[tuple[bool, int], FileOrigin, Attachment]]
) -> list[Problem]:
    run = entry.run
    offers.sort(key=lambda offer: offer[0])
    for _, _, attachment in offers:
        run.reference = {**(run.reference or {}), **attachment.reference}
    graded = [offer for offer in offers if offer[2].success is not None or offer[2].score is not None]
    if not graded:
        return []
    rank, origin, best = graded[-1]
    if best.fallback and (run.success is not None or run.score is not None):
        return []
    for other_rank, other, attachment in graded:
        if other_rank == rank and attachment.success != best.success:
            message = f"It disagrees with {other.source} about {best.key}, so neither verdict was used."
            return [Problem(origin.source, None, "warning", message)]
    run.success, run.score = best.success, best.score
    return []
