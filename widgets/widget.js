import { kernelSource } from "./kernel-source.js";
import { mount } from "./panels.js";

/**
 * anywidget's entry point.
 * @param {{model: import("./kernel-source.js").WidgetModel, el: HTMLElement}} view
 */
function render({ model, el }) {
  const open = new AbortController();
  mount(model.get("_panel"), el, kernelSource(model, open.signal));
  return () => open.abort();
}

export default { render };
