"""Getting one question answered: from the cache, the endpoint or batch files, or in a dry run by nobody."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from workbench.corpus import Run
from workbench.errors import WorkbenchError
from workbench.llm.batch_files import BatchFolder, Response
from workbench.llm.budget import USAGE, Budget
from workbench.llm.cache import Cache, key_of
from workbench.llm.circuit_breaker import CircuitBreaker
from workbench.llm.completions import Completion, require_read_whole
from workbench.llm.endpoint import Endpoint
from workbench.llm.prompts import BYTES_PER_TOKEN, Prompt, Question, escape_markup, prompt_of, tokens_in
from workbench.llm.replies import (
    Reply,
    Schema,
    TooLongError,
    UnansweredError,
    parse_reply,
    restrict_steps,
    validate_reply,
)
from workbench.llm.transcript import RunTranscript
from workbench.redaction.redaction import Redaction

T = TypeVar("T")
WAITING = "Waiting for a reply in the batch folder."
# The share of the context that each try fills, when the endpoint finds the one before too long.
_TRIES = (1, 0.6, 0.3)
# A batch cannot find out cheaply that the older name is refused, as OpenAI's reasoning models do.
_BATCH_LIMIT = "max_completion_tokens"


@dataclass(frozen=True)
class Setup:
    """What the jobs of one judge share."""

    endpoint: Endpoint
    cache: Cache
    budget: Budget
    context: int
    max_output: int
    batch: BatchFolder | None = None

    def require_route(self) -> None:
        """Say that the endpoint or the SDK is missing, unless requests go to files."""
        if self.batch is None:
            self.endpoint.open()


class Caller:
    """Asks the questions about one run, task or pattern. With no breaker, it only counts them."""

    def __init__(self, setup: Setup, breaker: CircuitBreaker | None, redaction: Redaction) -> None:
        self.plan: Counter[str] = Counter(dict.fromkeys(USAGE, 0))
        self.condensed = False
        self.overflow: str | None = None
        """Why a prompt was sent again, shorter than the context allows."""
        self.is_waiting = False
        """Whether a reply is still to come in a batch file, so that what builds on it should not be asked."""
        self.first_prompt: Prompt | None = None
        self._setup, self._breaker = setup, breaker
        self._redaction = redaction.renumbered()

    def transcript(self, run: Run) -> RunTranscript:
        if not run.steps:
            raise UnansweredError("The run has no steps to read.")
        return RunTranscript(run, self.clean)

    def clean(self, text: str) -> str:
        return escape_markup(self._redaction.text(self._setup.endpoint.without_key(text)))

    def ask(self, question: Question) -> Reply:
        room = (self._setup.context - self._setup.max_output) * BYTES_PER_TOKEN
        prompt = prompt_of(question, room, self.clean)
        size = prompt.tokens * BYTES_PER_TOKEN
        self.first_prompt = self.first_prompt or prompt
        for share in _TRIES[1:]:
            try:
                return self._answer(question, prompt)
            except TooLongError as overflow:
                room = int(size * share)
                if window := overflow.window:
                    fits = (window - min(self._setup.max_output, window // 4)) * BYTES_PER_TOKEN
                    room = min(fits, int(prompt.tokens * BYTES_PER_TOKEN * _TRIES[1]))
                try:
                    prompt = prompt_of(question, room, self.clean)
                except TooLongError:
                    raise overflow from None
                self.overflow = str(overflow)
        return self._answer(question, prompt)

    def _answer(self, question: Question, prompt: Prompt) -> Reply:
        setup, endpoint = self._setup, self._setup.endpoint
        self.condensed |= prompt.condensed
        parameters = {
            _BATCH_LIMIT if setup.batch else "max_tokens": setup.max_output,
            "temperature": question.temperature,
            "response_format": _response_format(restrict_steps(question.schema, prompt.steps or ())),
        }
        # max_tokens is no part of it: an answer that was whole stays good when the limit is raised.
        asked = [prompt.messages, question.schema, question.temperature, question.sample]
        key = key_of([endpoint.base_url, endpoint.model, endpoint.options, *asked])
        if (kept := _validate_cached(setup.cache.get(key), question, prompt)) is not None:
            self.plan["cached"] += 1
            setup.budget.settle(0, cached=int(self._breaker is not None))
            return kept
        if setup.batch:
            return self._answer_from_files(setup.batch, key, question, prompt, parameters)
        if self._breaker is None:
            return self._count(question, prompt)
        with self._breaker.admit():
            reply = self._reply_in(self._send(prompt, parameters, self._breaker), question, prompt)
            setup.cache.put(key, reply)
        return reply

    def _count(self, question: Question, prompt: Prompt) -> Reply:
        self.plan.update(calls=1, input_tokens=prompt.tokens, output_tokens=self._setup.max_output)
        return question.dry_reply

    def _reply_in(self, completion: Completion, question: Question, prompt: Prompt) -> Reply:
        require_read_whole(completion, prompt.tokens)
        if completion.fault:
            raise UnansweredError(completion.fault)
        values = map(self._setup.endpoint.without_key, parse_reply(completion.content))
        return _only(
            values,
            lambda value: _validate(json.loads(value), question, prompt),
            "The reply gives different answers.",
        )

    def _answer_from_files(
        self, batch: BatchFolder, key: str, question: Question, prompt: Prompt, parameters: dict[str, Any]
    ) -> Reply:
        """The reply to the first attempt that has a usable one. Failing that, ask again."""
        setup, faults = self._setup, []

        def read(response: Response) -> Reply:
            try:
                completion = setup.endpoint.read(*response)
            except WorkbenchError as fault:  # The file stays when the account or the model has been mended.
                raise UnansweredError(str(fault)) from None
            if self._breaker is not None and batch.is_new(key, response):
                setup.budget.settle(0, **_usage(prompt, completion))
            return self._reply_in(completion, question, prompt)

        for responses in batch.attempts(key):
            setup.budget.promise(key, 0)
            try:
                # An error beside a good reply is a request that was submitted again, and no doubling.
                reply = _only(responses, read, "The batch files hold different replies to one request.")
            except TooLongError:
                raise
            except UnansweredError as fault:
                faults.append(f"{str(fault).rstrip('.')}. It is asked again.")
                continue
            self.plan["cached"] += 1
            if self._breaker is not None:
                setup.cache.put(key, reply)
            return reply
        if self._breaker is None:
            return self._count(question, prompt)
        if not setup.budget.promise(key, most := prompt.tokens + setup.max_output):
            raise UnansweredError(f"Not sent: {_no_room(setup.budget, most)}")
        for rejection in batch.rejections:
            setup.endpoint.note_refused(*rejection, parameters)
        body = {"model": setup.endpoint.model, "messages": prompt.messages} | setup.endpoint.body(parameters)
        self.is_waiting |= batch.add(key, len(faults) + 1, body)
        raise UnansweredError(faults[-1] if faults else WAITING)

    def _send(self, prompt: Prompt, parameters: dict[str, Any], breaker: CircuitBreaker) -> Completion:
        budget, most = self._setup.budget, prompt.tokens + self._setup.max_output
        if not budget.reserve(most):
            breaker.stopped = _no_room(budget, most)
            breaker.require_running()
        used = {}
        try:
            breaker.require_running()
            completion = self._setup.endpoint.complete(prompt.messages, parameters)
            used = _usage(prompt, completion)
        finally:
            budget.settle(most, **used)
        return completion


def _only(sources: Iterable[T], read: Callable[[T], Reply], if_several: str) -> Reply:
    """The one reply that can be read from them. Between two, nothing is guessed."""
    replies, faults = {}, []
    for source in sources:
        try:
            reply = read(source)
            replies[key_of(reply)] = reply
        except UnansweredError as fault:
            faults.append(fault)
    if len(replies) != 1:
        raise UnansweredError(if_several) if replies else faults[-1]
    return replies.popitem()[1]


def _usage(prompt: Prompt, completion: Completion) -> dict[str, int]:
    return {
        "calls": 1,
        "input_tokens": completion.input_tokens or prompt.tokens,
        "output_tokens": completion.output_tokens or tokens_in(completion.content),
    }


def _no_room(budget: Budget, tokens: int) -> str:
    return (
        f"the budget of {budget.tokens:,} tokens has no room for a call of up to {tokens:,}. "
        "Make a Judge with a larger one to go on."
    )


def _validate(reply: Any, question: Question, prompt: Prompt) -> Reply:
    return validate_reply(reply, question.accepted or question.schema, prompt.steps)


def _validate_cached(kept: Any, question: Question, prompt: Prompt) -> Reply | None:
    try:
        return None if kept is None else _validate(kept, question, prompt)
    except UnansweredError:
        return None


def _response_format(schema: Schema) -> dict[str, Any]:
    # Strict mode takes no object with free keys.
    strict = '"additionalProperties": true' not in json.dumps(schema)
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": strict}}
