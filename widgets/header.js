/** @import { Source } from "./types.js" */
import { fill, h } from "./dom.js";
import { addFilter, removeFilters } from "./filters.js";
import { focusKeys } from "./keyboard.js";

/**
 * The corpus in a line, the active filters, and the box that adds one.
 * @param {HTMLElement} root @param {Source} source
 */
export async function header(root, source) {
  /** @type {{name: string, facts: string[], problems: string[]}} */
  const { name, facts, problems } = await source.ask("overview");
  const chips = h("span", "twb-chips");
  const count = h("span", { class: "twb-muted", role: "status" });
  const box = h("input", {
    type: "search",
    placeholder: "Filter or search steps",
    "aria-label": "Filter or search steps",
    title: "Text to find in any step, or a condition on a column, such as: n_steps > 30",
  });
  box.onkeydown = ({ key }) => {
    const text = box.value.trim();
    if (key !== "Enter" || !text) return;
    box.value = "";
    addFilter(source, { kind: "text", value: text, label: text });
    focusKeys(root);
  };

  function drawChips() {
    const chip = (/** @type {import("./types.js").Filter} */ { kind, label }) =>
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
    const { total, complaint } = await source.ask("queue");
    count.textContent = complaint ?? (source.get("filters").length ? `${total.toLocaleString("en")} selected` : "");
  }

  const summary = h("span", { class: "twb-muted", title: problems.join("\n") }, facts.join(" · "));
  fill(root, h("div", "twb-header-facts", h("b", {}, name), summary, chips, count), box);
  source.watch("filters", drawChips);
  source.watch("runs_version", drawCount);
  drawChips();
  drawCount();
}
