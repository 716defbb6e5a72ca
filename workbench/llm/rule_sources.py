"""What rules are written from: a policy, the tools, and each task."""

import json
import os
from collections import Counter
from typing import Any

from workbench.corpus import Corpus, Run, iter_runs
from workbench.corpus.tables import to_json
from workbench.detectors.policy import task_of
from workbench.errors import WorkbenchError
from workbench.files import local_path, read_whole

_READ_PER_CALL = 5000
_TEXT_FILES = (".md", ".txt", ".rst", ".markdown", ".yaml", ".yml", ".json", ".html", ".pdf", ".docx")


class Sources:
    """The policy and tools that were given, or else those in the logs."""

    def __init__(self, corpus: Corpus, policy: object, tools: object) -> None:
        self.corpus = corpus
        self.tasks: dict[str, str] = {}
        self._instructions: Counter[str] = Counter()
        self._declared: dict[str, Any] = {}
        self.calls: dict[str, tuple[str, str]] = {}
        """The arguments and the result of one call of each tool."""
        given_policy = None if policy is None else read_policy(policy)
        given_tools = None if tools is None else _tools(tools)
        for run in iter_runs(corpus):
            self._note(run)
        self.policy = given_policy or max(self._instructions, key=self._instructions.__getitem__, default="")
        self.tools = "\n".join(map(to_json, given_tools or self._declared.values()))

    def _note(self, run: Run) -> None:
        if run.task:
            self.tasks.setdefault(task_of(run), run.task)
        self._instructions.update([s.text for s in run.steps if s.kind == "system" and s.text][:1])
        declared = (run.meta or {}).get("tools")
        for tool in declared if isinstance(declared, list) else ():
            if isinstance(tool, dict):
                self._declared.setdefault(str(tool.get("name")), tool)
        for step in run.steps:
            if step.tool and step.tool not in self.calls and not step.is_error and step.result:
                self.calls[step.tool] = (step.args or "")[:_READ_PER_CALL], step.result[:_READ_PER_CALL]


def read_policy(policy: object) -> str:
    if not isinstance(policy, str | os.PathLike):
        raise WorkbenchError(f"policy must be text or the path of a text file, not {type(policy).__name__}.")
    # One word, or one line that ends as a file's name does, is a path: a mistyped one is no policy.
    if isinstance(policy, str) and (
        "\n" in policy or (len(policy.split()) != 1 and not policy.lower().endswith(_TEXT_FILES))
    ):
        text = policy
    else:
        try:
            text = read_whole(local_path(policy), most_mb=1).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise WorkbenchError(f"{policy} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    if not text.strip():
        raise WorkbenchError("The policy is empty. Give its text, or leave it out to use the system prompt.")
    return "\n".join(text.splitlines())


def _tools(tools: object) -> list[Any]:
    source = "tools"
    if isinstance(tools, str | os.PathLike):
        try:
            source, tools = str(tools), json.loads(read_whole(local_path(tools), most_mb=1))
        except (ValueError, RecursionError) as error:
            raise WorkbenchError(f"{tools} is not valid JSON: {error}.") from None
    tools = tools.get("tools") if isinstance(tools, dict) else tools
    if not tools or not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise WorkbenchError(f"{source} must be a list of tool schemas, as your agent is given them.")
    return tools
