"""Span assembly: from the spans of any tracing format to one run that reads as a conversation.

A format fills in :class:`Span` records and calls :func:`add_spans`.

- A model call gives its reply, after whatever is new in its prompt. Without a reply it is a ``span`` step.
- A call, whether seen as a request, a span or history, is one ``tool`` step, where its span stands and in
  the turn of its request.
- A request that never ran, where tools are traced, is a ``message`` with ``meta.not_executed``. Structured
  output often looks like this.
- A call in the history from before the trace is a ``system`` step, since the trace in which it ran counts
  it.
- Usage is counted on the deepest span that reports it.
- Calls inside an evaluator's span are a grader's. They are ``span`` steps, and their usage is in ``meta``.
- Two records are one call if one encloses the other, or they overlap in time and have one id or the same
  content.
- An error has ``is_error`` where it began, and ``meta.error`` above.
- A span whose parent is missing, or in a cycle, is a step at the top level, with a warning.
- HTTP, queue and other spans that say nothing of the agent are counted in ``problems``, unless they enclose
  a step or fail inside a call.
- A step's ``meta`` has its ``span_id``, the ``model_span_id`` that asked for a call, and the
  ``inner_span_ids`` that made no step.
"""

from workbench.readers.spans.assemble import add_spans, first_line, offer_scores
from workbench.readers.spans.span import Role, Span, is_evaluator

__all__ = ["Role", "Span", "add_spans", "first_line", "is_evaluator", "offer_scores"]
