/** @import { Source } from "./types.js" */
import { fill, h, notice, onResize } from "./dom.js";
import { addFilter, removeFilters } from "./filters.js";

/** @typedef {(element: HTMLElement, spec: object, options: object) => Promise<{view: any, finalize: () => void}>} Embed */

/** The runs are worth more than the map, so they get the kernel first. */
const HEAD_START_MS = 500;

/** Vega comes from the source, not from a CDN, and once per page. @param {Source} source @returns {Promise<Embed>} */
async function loadVega(source) {
  const page = /** @type {{twbVegaEmbed?: Embed}} */ (/** @type {unknown} */ (globalThis));
  if (!page.twbVegaEmbed) {
    const address = URL.createObjectURL(new Blob([await source.ask("vega")], { type: "text/javascript" }));
    await import(address);
    URL.revokeObjectURL(address);
  }
  return /** @type {Embed} */ (page.twbVegaEmbed);
}

/** A canvas cannot read CSS variables, so the theme's colours are handed over. @param {HTMLElement} root */
function themeOf(root) {
  const { color, fontFamily, backgroundColor } = getComputedStyle(root);
  const text = { labelColor: color, titleColor: color };
  return { font: fontFamily, text: { color }, axis: text, legend: text, style: { halo: { stroke: backgroundColor } } };
}

/**
 * The map of failures, linked to the selection, and the count of labelled categories.
 * @param {HTMLElement} root @param {Source} source
 */
export async function charts(root, source) {
  const tabs = h("div", { class: "twb-chart-tabs", role: "tablist" });
  const stage = h("div", "twb-stage");
  const caption = h("div", "twb-caption");
  const titles = { map: "Map of failures", categories: "Labels" };
  let shown = /** @type {keyof typeof titles} */ ("map");
  /** @type {Awaited<ReturnType<Embed>> | null} */
  let chart = null;
  let drawing = Promise.resolve();
  let brush = /** @type {{x?: number[], y?: number[]} | null} */ (null);
  const isBrushed = () => source.get("filters").some((filter) => filter.kind === "brush");

  function drawTabs() {
    const tab = (/** @type {keyof typeof titles} */ name) =>
      h(
        "button",
        {
          class: "twb-heading",
          role: "tab",
          "aria-selected": name === shown,
          onclick() {
            shown = name;
            redraw();
          },
        },
        titles[name],
      );
    fill(tabs, tab("map"), tab("categories"));
  }

  async function draw() {
    const name = shown;
    const vega = loadVega(source);
    vega.catch(() => {}); // With no chart to draw, it is not missed.
    const { spec, title, note } = await source.ask(name);
    const embed = spec && (await vega);
    titles[name] = title;
    drawTabs();
    chart?.finalize();
    chart = brush = null;
    fill(caption, spec && note);
    const holder = h("div");
    fill(stage, spec ? h("div", { role: "img", "aria-label": title }, holder) : notice(note));
    if (!spec || !stage.clientWidth) return;
    const size = { width: stage.clientWidth - 4, ...(name === "map" && { height: stage.clientHeight - 4 }) };
    chart = await embed(holder, { ...spec, ...size }, { actions: false, renderer: "canvas", config: themeOf(root) });
    if (name !== "map") return;
    chart?.view.addSignalListener("brush", (/** @type {string} */ _, /** @type {typeof brush} */ value) => {
      brush = value;
    });
    chart?.view.addEventListener("click", (/** @type {Event} */ _, /** @type {any} */ item) => {
      const { run_id, opens_at } = item?.datum ?? {};
      if (run_id) source.set("cursor", { run_id, step: opens_at });
    });
    await showSelection();
  }

  function redraw() {
    drawing = drawing.then(draw).catch((error) => void fill(stage, notice(error)));
  }

  async function showSelection() {
    if (shown !== "map" || !chart) return;
    const { view } = chart;
    const selected = await source.ask("map_selection");
    if (!isBrushed()) view.signal("brush_x", [0, 0]).signal("brush_y", [0, 0]);
    await view.signal("selected", selected).signal("open", source.get("cursor").run_id).runAsync();
  }

  // The brush applies when the button comes up: the source applies it to every run, drawn or not.
  stage.addEventListener("pointerdown", () => {
    const before = brush;
    const released = () => {
      if (brush === before) return;
      if (brush?.x && brush.y)
        addFilter(source, { kind: "brush", value: { x: brush.x, y: brush.y }, label: "Area of the map" });
      else removeFilters(source, (filter) => filter.kind === "brush");
    };
    addEventListener("pointerup", () => setTimeout(released, 50), { once: true });
  });

  drawTabs();
  fill(root, tabs, fill(stage, notice("Drawing the map…")), caption);
  await new Promise((resolve) => setTimeout(resolve, HEAD_START_MS));
  source.watch("map_version", () => shown === "map" && redraw());
  source.watch("labels_version", () => shown === "categories" && redraw());
  source.watch("runs_version", showSelection);
  source.watch("cursor", () => shown === "map" && chart?.view.signal("open", source.get("cursor").run_id).runAsync());
  onResize(root, source.closed, redraw);
  const theme = new MutationObserver(redraw);
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  source.closed.addEventListener("abort", () => {
    theme.disconnect();
    chart?.finalize();
  });
}
