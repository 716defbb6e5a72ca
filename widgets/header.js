/** @import { Filter, Source } from "./types.js" */
import { button, fill, h, SLOW_MS } from "./dom.js";
import { addFilter, removeFilters } from "./filters.js";
import { focusKeys } from "./keyboard.js";

export const TABS = {
  causes: { title: "Causes", panel: "causes" },
  atlas: { title: "Atlas", panel: "atlas" },
  history: { title: "History", panel: "history" },
  runs: { title: "Runs", panel: "desk" },
};

/**
 * The corpus in a line, the tabs, the active filters, and the box that adds one.
 * @param {HTMLElement} root @param {Source} source
 */
export async function header(root, source) {
  /** @type {{name: string, facts: string[], problems: string[], has_history: boolean}} */
  const { name, facts, problems, has_history } = await source.ask("overview");
  const chips = h("span", "twb-chips");
  const count = h("span", { class: "twb-muted twb-count", role: "status" });
  const complaint = h("p", { class: "twb-warning", role: "alert" });
  const note = h("p", { class: "twb-search-note", role: "status" });
  const tabs = Object.entries(TABS)
    .filter(([tab]) => has_history || tab !== "history")
    .map(([tab, { title }]) => ({
      tab,
      element: h("button", { role: "tab", onclick: () => source.set("tab", tab) }, title),
    }));
  const box = h("input", {
    type: "search",
    placeholder: "Search or filter",
    "aria-label": "Search or filter",
    title: `${source.hasKernel ? 'What the agent does, "exact text"' : "Exact text"}, or conditions such as: n_steps > 30`,
  });
  box.onkeydown = ({ key }) => {
    const text = box.value.trim();
    if (key !== "Enter" || !text) return;
    box.value = "";
    addFilter(source, { kind: "text", value: text, label: text });
    if (source.get("tab") !== "atlas") source.set("tab", "runs");
    focusKeys(root);
  };

  function drawTabs() {
    for (const { tab, element } of tabs) element.ariaSelected = String(tab === source.get("tab"));
  }

  function drawChips() {
    const chip = (/** @type {Filter} */ { kind, label }) =>
      h(
        "button",
        {
          class: "twb-chip",
          title: `Remove the filter: ${label}`,
          onclick: () => removeFilters(source, (other) => other.kind === kind && other.label === label),
        },
        h("span", {}, label),
        " ×",
      );
    fill(chips, ...source.get("filters").map(chip));
  }

  async function drawCount() {
    const { total, of = "", complaint: why, note: about } = await source.ask("queue");
    count.textContent = source.get("filters").length && !why ? `${total.toLocaleString("en")} selected${of}` : "";
    fill(complaint, why);
    fill(note, about);
  }

  const summary = h("span", { class: "twb-muted twb-facts", title: problems.join("\n") }, facts.join(" · "));
  fill(
    root,
    h("div", "twb-header-facts", h("b", { title: name }, name), summary, chips, count),
    h("div", { class: "twb-tabs", role: "tablist", "aria-label": "Views" }, ...tabs.map(({ element }) => element)),
    box,
    fullWindowButton(root),
    complaint,
    note,
  );
  source.watch("tab", drawTabs);
  source.watch("filters", drawChips);
  // The first search by meaning reads every step.
  source.watch("filters", () => {
    const wait = setTimeout(() => fill(count, "Searching…"), SLOW_MS);
    drawCount().finally(() => clearTimeout(wait));
  });
  source.watch("runs_version", drawCount);
  drawTabs();
  drawChips();
  drawCount();
}

/** As a popover the screen escapes JupyterLab's panels, which confine fixed elements. @param {HTMLElement} within */
function fullWindowButton(within) {
  const toggle = button(
    "twb-action",
    () => {
      const screen = /** @type {HTMLElement} */ (within.closest(".twb-explorer"));
      screen.popover = screen.popover ? null : "manual";
      if (screen.popover) screen.showPopover();
      toggle.textContent = screen.popover ? "Exit full window" : "Full window";
    },
    "Full window",
  );
  return toggle;
}
