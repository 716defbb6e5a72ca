/** @import { Source } from "./types.js" */
import { fill, h, notice } from "./dom.js";

/** @typedef {{sides: {name: string, colour: string}[], categories: {name: string, runs: number[]}[]}} Counts */

/**
 * Runs by the category of their critical step, split by model or group. It is counted only while it is open.
 * @param {Source} source
 */
export function categoryCounts(source) {
  const body = h("div");
  const element = h("details", "twb-category-counts", h("summary", "twb-muted", "Labelled categories"), body);

  async function draw() {
    if (!element.open) return;
    /** @type {Counts} */
    const { sides, categories } = await source.ask("categories");
    if (!categories.length) return void fill(body, notice("No run has a critical step labelled yet."));
    const total = (/** @type {number[]} */ runs) => runs.reduce((sum, n) => sum + n);
    const most = total(categories[0].runs);
    const rows = categories.map(({ name, runs }) => {
      const title = sides.map((side, n) => `${side.name}: ${runs[n]}`).join(", ");
      const parts = sides.map(({ colour }, n) =>
        h("i", { style: `width:${(100 * runs[n]) / most}%;--kind:${colour}` }),
      );
      const bar = h("div", { role: "img", title }, ...parts);
      return h("div", "twb-category-count", h("span", { title: name }, name), h("b", {}, `${total(runs)}`), bar);
    });
    const keys = sides.map(({ name, colour }) =>
      h("span", {}, h("span", { class: "twb-dot", style: `--kind:${colour}` }), name),
    );
    fill(body, ...rows, h("div", "twb-colour-key", ...keys));
  }

  const redraw = () => draw().catch((error) => fill(body, notice(error)));
  element.ontoggle = redraw;
  source.watch("labels_version", redraw);
  return element;
}
