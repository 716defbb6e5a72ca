"""ATIF 1.0 to 1.8: one trajectory as a JSON object, or one per line.

Continuations and sub-agents, embedded or in files, join the run that names them. Copied context, token ids
and the filler of Harbor's Claude Code converter make no steps. A terminal's output for several commands is
cut where each is echoed; those calls have ``meta.shares_output``, and one without an echo has no result.
"""

from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._atif_steps import Trajectories
from workbench.readers.formats._ids import UUID
from workbench.readers.log_file import LogFile
from workbench.readers.messages import tool_schemas
from workbench.readers.run_fields import apply_run_fields
from workbench.readers.values import as_dict, as_text, first_of, without

NAME = "atif"
PRIORITY = 80

_STRUCTURE = ("agent", "steps", "final_metrics", "extra", "subagent_trajectories", "continued_trajectory_ref")


def detect(file: LogFile) -> bool:
    return any(map(is_trajectory, file.head))


def is_trajectory(record: dict[str, Any]) -> bool:
    return str(record.get("schema_version")).startswith("ATIF-") and "steps" in record


def read(file: LogFile) -> Iterator[RunBuilder]:
    return file.each(lambda document: run_of(document, file))


def run_of(document: dict[str, Any], file: LogFile) -> RunBuilder:
    """A trajectory with its continuations and sub-agents."""
    if not str(document["schema_version"]).startswith("ATIF-v1."):
        file.warn(f"{document['schema_version']} is newer than this reader, which knows ATIF 1.")
    builder = Trajectories(file).run_of(document)
    run, agent = builder.run, as_dict(document.get("agent"))
    run.agent = as_text(agent.get("name"))
    run.model = as_text(agent.get("model_name"))
    apply_run_fields(builder, without(as_dict(document.get("extra")), "labels"))
    details = {
        "agent_version": agent.get("version"),
        "agent_extra": agent.get("extra"),
        "tools": tool_schemas(agent.get("tool_definitions")) or None,
    }
    run.meta = without(document, *_STRUCTURE) | without(details) | (run.meta or {})
    # Only a UUID is sure to be unique; other ids are as often "test-session" or "0".
    own_id = as_text(first_of(document, "trajectory_id", "session_id")) or ""
    if UUID.fullmatch(own_id):
        run.run_id = run.run_id or own_id
    elif not run.task_id:
        builder.stem = own_id or run.agent
    return builder
