import { kernelSource } from "./kernel-source.js";
import { focusKeys } from "./keyboard.js";
import { mount } from "./panels.js";

/**
 * anywidget drops every message from the kernel, for good, if this module took over 2 s to load, as it can on a busy
 * machine. Such a model is given the handler of a plain widget, and asks for the state that it missed.
 * @param {import("./kernel-source.js").WidgetModel} model
 */
async function reconnect(model) {
  const own = await model.widget_manager.get_model(model.get("_own_id"));
  const nothing = { content: { data: {} } };
  await own._handle_comm_msg(nothing).catch(() => {
    const plainWidget = Object.getPrototypeOf(Object.getPrototypeOf(own));
    own._handle_comm_msg = plainWidget._handle_comm_msg.bind(own);
    own.comm.on_msg(own._handle_comm_msg);
    own.comm.send({ method: "request_state" });
  });
}

/**
 * A screen appears under its cell, mostly below the fold. Bring it into view, unless the reader is elsewhere.
 * As a whole page, it takes the keys.
 * @param {HTMLElement} screen
 */
function revealOnce(screen) {
  const watcher = new ResizeObserver(() => {
    if (!screen.offsetHeight) return;
    watcher.disconnect();
    if (screen.closest(".twb-page")) focusKeys(screen);
    const cell = screen.closest(".jp-Cell")?.getBoundingClientRect();
    if (cell && cell.top > 0 && cell.top < innerHeight) screen.scrollIntoView({ block: "nearest" });
  });
  watcher.observe(screen);
}

/**
 * anywidget's entry point.
 * @param {{model: import("./kernel-source.js").WidgetModel, el: HTMLElement}} view
 */
async function render({ model, el }) {
  // Hosts other than Jupyter have no such model, and no such limit.
  await reconnect(model).catch(() => {});
  const open = new AbortController();
  mount(model.get("_panel"), el, kernelSource(model, open.signal));
  if (model.get("_panel") === "explorer") revealOnce(el);
  return () => open.abort();
}

export default { render };
