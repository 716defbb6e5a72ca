/** @import { AtlasData, Excess, Region } from "./atlas.js" */
import { fill, h } from "./dom.js";
import { counted, percent } from "./format.js";

/** Those that stand out come first, the clearest on top, and then the largest. @param {Region[]} regions */
export function byInterest(regions) {
  const lead = (/** @type {Region} */ { excess }) => excess[0]?.low ?? -1;
  return regions.toSorted((a, b) => lead(b) - lead(a) || b.points - a.points);
}

/** @param {number} share */
const points = (share) => Math.round(100 * share);

/** @param {AtlasData} data @param {Excess} excess */
function excessLine({ colour, legend }, { value, share, share_others, difference, low, high, tasks, paired }) {
  const isVerdict = colour === "success";
  const how = paired ? `within each of ${counted(tasks, "task")}` : `across ${counted(tasks, "task")}, which differ`;
  const dot = `--kind:${legend.find(({ name }) => name === value)?.colour}`;
  return h(
    "div",
    { class: "twb-excess", title: `Share of runs that reach this region, compared ${how}. The interval is 95%.` },
    h("span", { class: "twb-dot", style: dot }),
    h(
      "span",
      {},
      `${percent(share)} of ${value} runs, ${percent(share_others)} of ${isVerdict ? "passing" : "others"} `,
      h("span", "twb-muted", `+${points(difference)} (${points(low)}–${points(high)})`),
    ),
  );
}

/**
 * The regions as a list box. The arrow keys choose one.
 * @param {(topic: number) => void} choose @param {(topic: number) => void} point Gets -1 when none is pointed at.
 */
export function regionList(choose, point) {
  const list = h("div", { class: "twb-list", role: "listbox", tabindex: 0, "aria-label": "Regions" });
  const [heading, note] = [h("div", "twb-heading"), h("div", "twb-caption")];
  /** @type {number[]} */
  let order = [];
  let chosen = -1;
  list.onpointerleave = () => point(-1);
  return {
    element: h("div", "twb-atlas-regions", heading, note, list),
    /** @param {AtlasData} data */
    show(data) {
      const regions = byInterest(data.regions);
      const standing = regions.filter(({ excess }) => excess.length).length;
      order = regions.map(({ topic }) => topic);
      fill(
        heading,
        `${counted(regions.length, "region")}${standing ? ` · ${standing} stand${standing > 1 ? "" : "s"} out` : ""}`,
      );
      fill(note, data.note);
      const option = (/** @type {Region} */ { topic, name, points, runs, excess }) =>
        h(
          "div",
          { role: "option", "data-topic": topic, onclick: () => choose(topic), onpointerenter: () => point(topic) },
          h(
            "div",
            "twb-region-name",
            h(excess.length ? "b" : "span", { title: name }, name),
            h("span", { class: "twb-muted", title: counted(points, data.unit) }, counted(runs, "run")),
          ),
          ...excess.slice(0, 3).map((each) => excessLine(data, each)),
        );
      fill(list, ...regions.map(option));
    },
    /** @param {number} topic -1 for none. */
    mark(topic) {
      const hasMoved = topic !== chosen;
      chosen = topic;
      list.ariaActiveDescendantElement = null;
      for (const option of /** @type {HTMLCollectionOf<HTMLElement>} */ (list.children)) {
        option.ariaSelected = String(option.dataset.topic === `${topic}`);
        if (option.ariaSelected === "false") continue;
        list.ariaActiveDescendantElement = option;
        if (hasMoved) option.scrollIntoView({ block: "nearest" });
      }
    },
    /** @param {number} by */
    move(by) {
      if (order.length) choose(order[Math.max(0, Math.min(order.length - 1, order.indexOf(chosen) + by))]);
      list.focus({ preventScroll: true });
    },
  };
}
