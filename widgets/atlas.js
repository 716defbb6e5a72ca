/** @import { Source, Verdict } from "./types.js" */
import { AtlasCanvas } from "./atlas-canvas.js";
import { byInterest, regionList } from "./atlas-regions.js";
import { button, fill, h, notice, onResize } from "./dom.js";
import { addFilter, removeFilters } from "./filters.js";
import { counted } from "./format.js";
import { bindKeys } from "./keyboard.js";
import { teachPanel } from "./teach.js";

/**
 * @typedef {object} AtlasData  The points are in random order, so that no colour covers the others.
 * @property {"step" | "run"} unit
 * @property {"pca" | "umap"} method
 * @property {string} caveat  What is not drawn, or not yet.
 * @property {string} colour
 * @property {Record<string, string>} colours  The title of each choice.
 * @property {{name: string, colour: string}[]} legend
 * @property {Region[]} regions  By topic.
 * @property {string} note  What the regions were tested for.
 * @property {Uint16Array} x
 * @property {Uint16Array} y
 * @property {Uint8Array} topic
 * @property {Uint8Array} shade  Index into `legend`.
 *
 * @typedef {{topic: number, name: string, points: number, runs: number, excess: Excess[]}} Region
 * @typedef {{value: string, paired: boolean}
 *   & Record<"share" | "share_others" | "difference" | "low" | "high" | "tasks", number>} Excess
 * @typedef {{run_id: string, step: number | null, opens_at: number | null, title: string, verdict: Verdict | null,
 *   model: string, text: string}} PointData
 */

const PAGE = 20;
const HOVER_DELAY_MS = 40;

/** @param {PointData} point */
function described({ title, model, step, verdict, text }) {
  const where = h("span", "twb-point-title", step === null ? title : `${title} · step ${step}`);
  const who = h("span", "twb-point-line", h("span", "twb-muted", model), h("span", `twb-${verdict}`, verdict));
  return [h("span", "twb-point-line", where), h("span", "twb-point-text", text), who];
}

/**
 * Steps or runs as points, their regions, and a side panel.
 * @param {HTMLElement} root @param {Source} source
 */
export function atlas(root, source) {
  /** @type {AtlasData | null} */
  let data = null;
  let [isStale, hovered, timer, drawing, selecting] = [true, -1, 0, 0, 0];
  const [bar, legend, steps] = [h("div", "twb-atlas-bar"), h("div", "twb-colour-key"), h("div", "twb-atlas-steps")];
  const [teach, tip] = [h("div", "twb-teach"), h("div", { class: "twb-atlas-tip", role: "tooltip", hidden: true })];
  const colours = h("select", { "aria-label": "Colour", onchange: ({ target }) => load({ colour: target.value }) });
  const units = h(
    "select",
    { "aria-label": "Points", onchange: ({ target }) => load({ unit: target.value }) },
    h("option", { value: "step" }, "steps"),
    h("option", { value: "run" }, "runs"),
  );
  const summary = h("span", { class: "twb-muted", role: "status" }, "Placing the steps…");
  const canvas = new AtlasCanvas(source.closed, {
    hovered: hover,
    named: choose,
    async clicked(point) {
      if (point >= 0) open((await read([point]))[0]);
      else removeFilters(source, ({ kind }) => kind === "brush" || kind === "region");
    },
    brushed(area) {
      const value = { ...area, unit: data?.unit, method: data?.method };
      if (data) addFilter(source, { kind: "brush", value, label: "Area of the atlas" });
    },
  });
  const regions = regionList(choose, (topic) => canvas.circleRegion(topic));

  /** @param {number[]} points @returns {Promise<PointData[]>} */
  function read(points) {
    return source.ask("atlas_points", { unit: data?.unit, points });
  }

  /** @param {number} topic */
  function choose(topic) {
    regions.mark(topic);
    if (data) addFilter(source, { kind: "region", value: { unit: data.unit, topic }, label: data.regions[topic].name });
  }

  /** @param {PointData} point */
  function open({ run_id, opens_at }) {
    source.set("cursor", { run_id, step: opens_at });
    source.set("tab", "runs");
  }

  /** @param {number} point */
  function hover(point) {
    if (point === hovered) return;
    hovered = point;
    clearTimeout(timer);
    const { left, top } = canvas.circle(point);
    canvas.element.classList.toggle("twb-on-point", point >= 0);
    tip.hidden = true;
    if (point < 0) return;
    timer = setTimeout(async () => {
      const [found] = await read([point]);
      if (point !== hovered) return;
      fill(tip, ...described(found)).hidden = false;
      const { clientWidth, clientHeight } = canvas.element;
      const y = top < clientHeight / 2 ? top + 14 : top - 14 - tip.offsetHeight;
      tip.style.translate = `${Math.max(0, Math.min(clientWidth - tip.offsetWidth, left - 40))}px ${y}px`;
    }, HOVER_DELAY_MS);
  }

  /** @param {number[]} points @param {HTMLElement} list */
  async function listPage(points, list) {
    const page = points.slice(0, PAGE);
    const cards = (await read(page)).map((point, n) => {
      const card = button("twb-point", () => open(point), ...described(point));
      card.onpointerenter = card.onfocus = () => canvas.circle(page[n]);
      card.onpointerleave = card.onblur = () => canvas.circle(-1);
      return card;
    });
    const more = button(
      "twb-action",
      async () => {
        more.remove();
        (await listPage(points.slice(PAGE), list))?.focus();
      },
      "Show more",
    );
    list.append(...cards, ...(points.length > PAGE ? [more] : []));
    return cards[0];
  }

  async function showSelection() {
    if (root.hidden || !data) return;
    const [{ unit, topic, regions: all }, turn] = [data, ++selecting];
    /** @type {{selected: Uint8Array | null}} */
    const { selected } = await source.ask("atlas_selection", { unit });
    if (turn !== selecting) return;
    const chosen = source.get("filters").find(({ kind, value }) => kind === "region" && value.unit === unit);
    const points = selected ? [...selected.keys()].filter((point) => selected[point]) : [];
    const counts = all.map(() => 0);
    for (const point of points) counts[topic[point]]++;
    const naming = byInterest(all).map(({ topic }) => topic);
    canvas.select(
      selected,
      naming.toSorted((a, b) => counts[b] - counts[a]),
    );
    regions.mark(chosen?.value.topic ?? -1);
    if (!selected) {
      const how = `Choose a region or drag over the atlas to list its ${unit}s. A click on a point opens its run.`;
      return void fill(steps, notice(`${how} Pinch, or scroll with Ctrl, to zoom.`));
    }
    const list = h("div", "twb-list");
    // A report flags with 2 the points whose text it holds.
    await listPage(
      points.toSorted((a, b) => selected[b] - selected[a]),
      list,
    );
    const heading = `${counted(points.length, unit)}${points.length > 1 && source.hasKernel ? ", in random order" : ""}`;
    if (turn === selecting) fill(steps, h("div", "twb-heading", heading), list);
  }

  /** @param {{unit?: string, colour?: string}} [choice] */
  async function load(choice = {}) {
    isStale = !root.clientWidth;
    if (isStale) return;
    const turn = ++drawing;
    try {
      const answer = /** @type {AtlasData} */ (await source.ask("atlas", choice));
      if (turn !== drawing) return;
      data = answer;
      const count = counted(data.x.length, data.unit);
      summary.title = `${count}, placed by what the agent says and does${data.caveat && `. ${data.caveat}`}`;
      fill(
        summary,
        data.x.length
          ? [count, data.caveat].filter(Boolean).join(" · ")
          : "No agent says or does anything in these runs.",
      );
      fill(colours, ...Object.entries(data.colours).map(([value, title]) => h("option", { value }, title)));
      [colours.value, units.value] = [data.colour, data.unit];
      const key = (/** @type {AtlasData["legend"][0]} */ { name, colour }) =>
        h("span", {}, h("span", { class: "twb-dot", style: `--kind:${colour}` }), name);
      fill(legend, ...data.legend.map(key));
      hover(-1);
      canvas.show(data, `Atlas of ${data.unit}s · ${data.method.toUpperCase()}`);
      regions.show(data);
      await showSelection();
    } catch (error) {
      fill(summary, /** @type {Error} */ (error).message);
    }
  }

  canvas.element.append(tip);
  fill(bar, summary, units, h("label", "twb-muted", "colour ", colours));
  fill(
    root,
    regions.element,
    h("div", "twb-atlas-map", bar, canvas.element, legend),
    h("aside", "twb-atlas-side", teach, steps),
  );
  bindKeys(root, [
    {
      keys: ["j", "k"],
      also: ["ArrowDown", "ArrowUp"],
      does: "next and previous region",
      press: (i) => regions.move(i ? -1 : 1),
    },
    ...teachPanel(teach, source),
  ]);
  // Nothing is worked out before the tab is first shown.
  onResize(root, source.closed, () => isStale && load());
  source.watch("atlas_version", () => load());
  source.watch("labels_version", () => data?.colour === "cause" && load());
  source.watch("runs_version", showSelection);
  source.watch("tab", showSelection);
}
