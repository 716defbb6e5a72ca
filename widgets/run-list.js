/** @import { RunRow, Source } from "./types.js" */
import { fill, h, notice, svg } from "./dom.js";
import { VERDICT_GLYPHS } from "./marks.js";
import { Pages } from "./pages.js";
import { VirtualList } from "./virtual-list.js";

const RUNS_PER_PAGE = 30;
const CELL_CLASSES = { ".": "twb-plain-cell", "!": "twb-finding-cell", x: "twb-error-cell", "^": "twb-suspect-cell" };
const PROGRESS_GLYPHS = { labelled: "◆", done: "◆", skipped: "↷" };

/** A run's steps in miniature. Marked cells are taller as well as coloured. @param {string} cells */
function miniature(cells) {
  const paths = Object.entries(CELL_CLASSES).map(([mark, classes]) => {
    const [y, height] = mark === "." ? [1, 6] : [0, 8];
    const d = [...cells].map((cell, x) => (cell === mark ? `M${x} ${y}h.8v${height}h-.8z` : "")).join("");
    return svg("path", { class: classes, d });
  });
  const viewBox = `0 0 ${Math.max(cells.length, 16)} 8`;
  return svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true }, ...paths);
}

/** The selected runs, in order. Emits "change" when their number or progress has changed. */
export class RunList extends EventTarget {
  total = 0;
  done = 0;
  /** Where the open run is in the list, or -1. */
  #position = -1;
  /** The rows on screen stay until their replacements arrive. @type {Map<number, RunRow>} */
  #known = new Map();
  /** @type {Pages<RunRow> | null} */
  #pages = null;
  #heading = h("div", "twb-heading", "Runs");
  #empty = h("div");
  #source;
  #list;

  /** @param {Source} source */
  constructor(source) {
    super();
    this.#source = source;
    this.#list = new VirtualList(
      { role: "listbox", "aria-label": "Runs" },
      { estimate: 45, row: (index) => this.#row(index), closed: source.closed },
    );
    this.element = h("section", "twb-runs", this.#heading, this.#empty, this.#list.element);
    source.watch("runs_version", () => this.#reload(false));
    source.watch("labels_version", () => this.#reload(true));
    source.watch("cursor", () => this.#locate());
    this.#reload(false);
  }

  /** The run before or after the open one. @param {1 | -1} by */
  async neighbour(by) {
    const index = this.#position + by;
    if (index < 0 || index >= this.total) return undefined;
    const row = this.#known.get(index) ?? (await this.#pages?.load(index));
    if (row) this.#known.set(index, row);
    return row;
  }

  /** Open the run before or after this one, and say whether there was one. @param {1 | -1} by */
  async move(by) {
    const row = await this.neighbour(by);
    if (row) this.#open(row);
    return Boolean(row);
  }

  /** @param {RunRow} row */
  #open({ run_id, opens_at }) {
    this.#source.set("cursor", { run_id, step: opens_at });
  }

  /** @param {boolean} sameRuns */
  async #reload(sameRuns) {
    /** @type {Pages<RunRow>} */
    const pages = new Pages(
      RUNS_PER_PAGE,
      (start, count) => this.#source.ask("runs", { start, count }),
      () => this.#pages === pages && this.#list.refresh(),
    );
    try {
      const { total, done, heading, empty } = await this.#source.ask("queue");
      if (!sameRuns) await pages.load(0);
      Object.assign(this, { total, done });
      this.#heading.textContent = heading;
      fill(this.#empty, !total && notice(empty));
    } catch (error) {
      fill(this.#empty, notice(/** @type {Error} */ (error)));
    }
    this.#pages = pages;
    if (sameRuns) this.#list.refresh();
    else {
      this.#known.clear();
      this.#position = -1;
      this.#list.reset(this.total);
      await this.#locate();
    }
    this.dispatchEvent(new Event("change"));
  }

  async #locate() {
    const { run_id } = this.#source.get("cursor");
    if (run_id === this.#known.get(this.#position)?.run_id) return;
    const known = [...this.#known].find(([, row]) => row.run_id === run_id);
    const position = known ? known[0] : await this.#source.ask("position", { run_id });
    if (run_id !== this.#source.get("cursor").run_id) return;
    this.#position = position;
    this.#list.refresh();
    if (position >= 0) this.#list.reveal(position);
  }

  /** @param {number} index */
  #row(index) {
    const row = this.#pages?.peek(index) ?? this.#known.get(index);
    if (!row) return h("div", "twb-run-row twb-muted", this.#pages?.error?.message ?? "…");
    this.#known.set(index, row);
    const { title, model, verdict, progress } = row;
    return h(
      "div",
      {
        class: "twb-run-row",
        role: "option",
        "aria-selected": index === this.#position,
        "data-run": row.run_id,
        title: [title, model, verdict, progress].filter(Boolean).join(" · "),
        onclick: () => this.#open(row),
      },
      h(
        "div",
        "twb-run-line",
        h("span", `twb-verdict twb-${verdict}`, VERDICT_GLYPHS[verdict]),
        h("span", "twb-run-name", title),
        progress && h("span", "twb-labelled", PROGRESS_GLYPHS[progress]),
        h("span", "twb-run-model", model),
      ),
      miniature(row.cells),
    );
  }
}
