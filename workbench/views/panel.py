"""The kernel's end of a view: a little shared state, and answers to requests."""

import json
import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from html import escape
from typing import Any, Literal, cast

import anywidget
import ipywidgets
import numpy as np
import traitlets
from IPython.display import publish_display_data

from workbench.corpus.gc_tuning import fewer_collections
from workbench.errors import WorkbenchError
from workbench.views import bundle

Answers = Mapping[str, Callable[..., Any]]
"""What a view may ask for, by name. Each takes JSON arguments and returns JSON.

The values of a dict may also be arrays of uint8 or uint16, which travel as binary buffers.
"""

# These take seconds the first time, and steps and labels must not queue behind them.
_SLOW_REQUESTS = {"atlas", "categories", "coverage"}
_slow_lane = ThreadPoolExecutor(2, thread_name_prefix="workbench-charts")


# The summary gives way to a view that its kernel has answered, and hides "model not found" where none will.
# A selector here that names no class would have the browser restyle at every change within a view.
_ONE_OR_THE_OTHER = (
    "<style>.jp-OutputArea-child:has(.twb-header-facts, .twb-run-title, .twb-run-row)"
    " + .jp-OutputArea-child:has(.twb-saved),"
    ".jp-OutputArea-child:has(> .jupyter-widgets):has(+ .jp-OutputArea-child .twb-saved)"
    " { display: none }</style>"
)


class _WithSummary:
    """Shows a widget's summary as an output of its own.

    JupyterLab picks the widget from an output that holds both, even when the kernel that made it is gone.
    """

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        shown = cast(Any, super())._repr_mimebundle_(**options) or {}
        data, metadata = shown if isinstance(shown, tuple) else (shown, {})
        return data | _without_kernel(repr(self)), metadata

    def _ipython_display_(self) -> None:
        data, metadata = self._repr_mimebundle_()
        publish_display_data({**data, "text/html": "<span></span>"}, metadata)  # type: ignore[no-untyped-call]
        publish_display_data({"text/html": data["text/html"] + _ONE_OR_THE_OTHER})  # type: ignore[no-untyped-call]


class Panel(_WithSummary, anywidget.AnyWidget):
    """One panel of widgets/panels.js. Its synced traits are ``Shared`` in widgets/types.js."""

    _panel = traitlets.Unicode().tag(sync=True)
    _own_id = traitlets.Unicode().tag(sync=True)
    _cursor: "traitlets.Dict[str, Any]" = traitlets.Dict({"run_id": None, "step": None}).tag(sync=True)
    _filters: traitlets.List[dict[str, Any]] = traitlets.List().tag(sync=True)
    _runs_version = traitlets.Int().tag(sync=True)
    _labels_version = traitlets.Int().tag(sync=True)
    _atlas_version = traitlets.Int().tag(sync=True)

    def __init__(self, panel: str, answers: Answers, **traits: Any) -> None:
        self._esm, self._css = bundle.script("widget.js"), bundle.styles()
        self._answers = answers
        self._answering = threading.Lock()
        model_id = uuid.uuid4().hex  # For reconnect() in widgets/widget.js.
        super().__init__(model_id=model_id, _own_id=model_id, _panel=panel, **traits)
        self.on_msg(self._receive)

    def _announce(self, what: Literal["runs", "labels", "atlas"]) -> None:
        """Tell the views that what they fetched of this is out of date."""
        self.set_trait(f"_{what}_version", getattr(self, f"_{what}_version") + 1)

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        if message["request"] in _SLOW_REQUESTS:
            _slow_lane.submit(self._answer, message)
        else:
            # JupyterLab may deliver messages on a thread of their own.
            with self._answering:
                self._answer(message)

    @fewer_collections()
    def _answer(self, message: dict[str, Any]) -> None:
        try:
            answer = self._answers[message["request"]](**message["args"])
            members = answer.items() if isinstance(answer, dict) else ()
            arrays = {key: value for key, value in members if isinstance(value, np.ndarray)}
            plain = as_json(answer | dict.fromkeys(arrays) if arrays else answer)
            widths = [(key, array.itemsize) for key, array in arrays.items()]
            buffers = [array.tobytes() for array in arrays.values()]
            self.send({"id": message["id"], "answer": plain, "arrays": widths}, buffers)
        except WorkbenchError as error:
            self.send({"id": message["id"], "error": str(error)})
        except Exception as error:
            self.send({"id": message["id"], "error": f"{type(error).__name__}: {error}"})
            raise


class Screen(_WithSummary, ipywidgets.Box):
    """Panels that share their state. The first one is where Python reads and sets it."""

    def __init__(self, state: Panel, *panels: Panel) -> None:
        super().__init__(panels)
        self.add_class("twb-screen")
        for panel in panels:
            for name in ("_cursor", "_filters", "_runs_version", "_labels_version", "_atlas_version"):
                if panel is not state:
                    traitlets.link((state, name), (panel, name))

    def close(self) -> None:
        for panel in self.children:
            panel.close()
        super().close()


class Position(traitlets.HasTraits):
    """The open run and its current step, as traits to read, set, observe and link."""

    run_id = traitlets.Unicode(None, allow_none=True)
    step = traitlets.CInt(None, allow_none=True)

    def _track(self, panel: Panel, opening_step: Callable[[str], int | None]) -> None:
        """Mirror the panel's cursor. ``opening_step`` raises for a run that is not there."""

        def cursor_moved(_change: object = None) -> None:
            cursor = panel._cursor
            self.run_id, self.step = cursor["run_id"], cursor["step"]

        def run_set(_change: object) -> None:
            if self.run_id == panel._cursor["run_id"]:
                return
            try:
                step = None if self.run_id is None else opening_step(self.run_id)
            except WorkbenchError:
                cursor_moved()
                raise
            panel._cursor = {"run_id": self.run_id, "step": step}

        def step_set(_change: object) -> None:
            panel._cursor = {"run_id": self.run_id, "step": self.step}

        cursor_moved()
        panel.observe(cursor_moved, "_cursor")
        self.observe(run_set, "run_id")
        self.observe(step_set, "step")


def _without_kernel(summary: str) -> dict[str, str]:
    """What a saved notebook shows in place of a widget."""
    html = (
        '<div class="twb-saved" style="padding:12px 16px;border-radius:8px;'
        'border:1px solid var(--jp-border-color2,#e0e4ea)">'
        f'<pre style="margin:0 0 8px;white-space:pre-wrap;word-break:normal">{escape(summary)}</pre>'
        '<span style="color:var(--jp-ui-font-color2,#667085)">'
        "Run this cell for the interactive view.</span></div>"
    )
    return {"text/plain": summary, "text/html": html}


def json_text(answer: Any) -> str:
    """An answer as a browser can parse it: no NaN, and no half of a surrogate pair."""
    try:
        text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except ValueError:
        return json_text(json.loads(json.dumps(answer), parse_constant=lambda _: None))
    return text.encode(errors="replace").decode()


def as_json(answer: Any) -> Any:
    return json.loads(json_text(answer))
