/** @import { Progress, Queue, RunRow, Source } from "./types.js" */
import { markedExcerpt } from "./block.js";
import { fill, h, notice, svg } from "./dom.js";
import { VERDICT_GLYPHS } from "./marks.js";
import { Pages } from "./pages.js";
import { VirtualList } from "./virtual-list.js";

const RUNS_PER_PAGE = 30;
const CELL_CLASSES = {
  ".": "twb-plain-cell",
  "!": "twb-finding-cell",
  x: "twb-error-cell",
  "^": "twb-suspect-cell",
  "*": "twb-label-cell",
};
const PROGRESS_GLYPHS = { started: "◇", labelled: "◆", done: "◆", skipped: "↷" };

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
  /** @type {Record<number, Progress>} */
  #progress = {};
  #heading = h("div", "twb-heading", "Runs");
  #empty = h("div", "twb-wraps");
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

  /** The place before or after the open run's, or -1. @param {1 | -1} by */
  beside(by) {
    return this.#position + by < this.total ? Math.max(-1, this.#position + by) : -1;
  }

  /**
   * The place of the next run that is not finished, wrapping round, or -1. Skipped ones come last.
   * @param {Map<string, string>} marked Statuses by run id, of which the kernel may not know yet.
   */
  nextUnfinished(marked) {
    let skipped = -1;
    for (let ahead = 1; ahead <= this.total; ahead++) {
      const index = (this.#position + ahead) % this.total;
      const state = marked.get(this.#known.get(index)?.run_id ?? "") ?? this.#progress[index];
      if (index === this.#position || state === "done") continue;
      if (state !== "skipped") return index;
      if (skipped < 0) skipped = index;
    }
    return skipped;
  }

  /** @param {number} index */
  async rowAt(index) {
    if (index < 0) return undefined;
    // A row from before the last change will do while the kernel is busy.
    const row = this.#pages?.peek(index) ?? this.#known.get(index) ?? (await this.#pages?.load(index));
    if (row) this.#remember(index, row);
    return row;
  }

  /** Open the run at a place, and say whether there was one. @param {number} index */
  async open(index) {
    const row = await this.rowAt(index);
    if (row) this.#source.set("cursor", { run_id: row.run_id, step: row.opens_at });
    return Boolean(row);
  }

  /** @param {number} index @param {RunRow} row */
  #remember(index, row) {
    if (this.#known.get(index)?.run_id !== row.run_id) {
      // A queue by uncertainty moves the runs that are still to come.
      for (const [other, { run_id }] of this.#known) if (run_id === row.run_id) this.#known.delete(other);
    }
    this.#known.set(index, row);
  }

  /** @param {boolean} sameRuns */
  async #reload(sameRuns) {
    /** @type {Pages<RunRow>} */
    const pages = new Pages(
      RUNS_PER_PAGE,
      (start, count) => this.#source.ask("runs", { start, count }),
      () => {
        if (this.#pages !== pages) return;
        if (pages.error) fill(this.#empty, notice(pages.error));
        this.#list.refresh();
      },
    );
    try {
      /** @type {Queue} */
      const { total, done, progress = {}, heading, empty } = await this.#source.ask("queue");
      if (!sameRuns) await pages.load(0);
      Object.assign(this, { total, done });
      this.#progress = progress;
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
    if (!row) return h("div", { class: "twb-run-row twb-muted", title: this.#pages?.error?.message }, "…");
    this.#remember(index, row);
    const { title, model, verdict, progress, tag, match } = row;
    return h(
      "div",
      {
        class: "twb-run-row",
        role: "option",
        "aria-selected": index === this.#position,
        "data-run": row.run_id,
        title: [title, model, verdict, tag, progress].filter(Boolean).join(" · "),
        onclick: () => this.open(index),
      },
      h(
        "div",
        "twb-run-line",
        h("span", `twb-verdict twb-${verdict}`, VERDICT_GLYPHS[verdict]),
        h("span", "twb-run-name", title),
        progress && h("span", "twb-labelled", PROGRESS_GLYPHS[progress]),
        tag && h("span", "twb-run-tag", tag),
      ),
      h("div", "twb-run-under", miniature(row.cells), model && h("span", "twb-run-model", model)),
      match &&
        h(
          "div",
          "twb-run-match",
          h("span", "twb-muted", `Step ${match.step}${match.steps > 1 ? ` and ${match.steps - 1} more` : ""}: `),
          ...markedExcerpt(match.text, match.quote),
        ),
    );
  }
}
