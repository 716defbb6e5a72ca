/** @import { Source } from "./types.js" */
import { button, fill, h, notice } from "./dom.js";
import { addFilter, removeFilters } from "./filters.js";
import { counted } from "./format.js";
import { figure, historyCard, mark } from "./history-card.js";
import { bindKeys } from "./keyboard.js";

/**
 * @typedef {object} History
 * @property {string} by
 * @property {{key: string, name: string, runs: number}[]} periods  Oldest first.
 * @property {number} left_out  Runs with no period.
 * @property {HistoryRow[]} rows
 *
 * @typedef {{key: string, kind: string, heading: string, name: string, cells: Cell[]}} HistoryRow
 *
 * @typedef {object} Cell  The columns of `wb.history`. With no `runs` it has no figures.
 * @property {number} rate
 * @property {number} low
 * @property {number} high
 * @property {number | null} adjusted
 * @property {number | null} count
 * @property {number} runs
 * @property {"up" | "down" | null} change
 * @property {number} before
 * @property {number} after
 * @property {boolean | null} paired
 * @property {boolean} new
 */

/** Rows of one kind that show at first, beside those that changed. */
const ROWS_AT_FIRST = 5;
/** Past so many periods the cells have room for bars only. */
const MOST_WITH_FIGURES = 8;

/**
 * A row for each measure and a column for each period, and a card for one row.
 * @param {HTMLElement} root @param {Source} source
 */
export function historyTab(root, source) {
  /** @type {History[]} */
  let all = [];
  let by = "";
  let isStale = true;
  /** The row on the card. */
  let key = "";
  const unfolded = new Set();
  const top = h("div", "twb-history-top");
  const grid = h("div", "twb-history-grid");
  const columns = h("div", "twb-cause-columns");
  const card = h("aside", { class: "twb-cause-card", "aria-label": "Measure" });

  const shown = () => all.find((each) => each.by === by) ?? all[0];
  const chosen = (/** @type {string} */ kind) => source.get("filters").find((each) => each.kind === kind)?.value;
  const changed = (/** @type {HistoryRow} */ { cells }) => cells.some(({ change }) => change);

  function sections() {
    const groups = Map.groupBy(shown().rows, ({ heading }) => heading);
    return [...groups].map(([heading, rows]) => ({
      heading,
      total: rows.length,
      rows: rows.filter((row, place) => place < ROWS_AT_FIRST || unfolded.has(heading) || changed(row)),
    }));
  }

  /** @param {HistoryRow | undefined} row */
  function choose(row) {
    if (!row) return;
    key = row.key;
    if (row.kind === "cost") removeFilters(source, ({ kind }) => kind === "shown");
    else addFilter(source, { kind: "shown", value: key, label: row.kind === "pass_rate" ? "Failed" : row.name });
    draw();
  }

  /** A second choice of it lifts the filter. @param {History["periods"][0]} period */
  function choosePeriod({ key, name }) {
    if (chosen("period") === key) removeFilters(source, ({ kind }) => kind === "period");
    else addFilter(source, { kind: "period", value: key, label: name });
  }

  /** @param {HistoryRow} row @param {number} most */
  function line(row, most) {
    const { periods } = shown();
    /** @param {Cell} cell @param {number} place */
    const box = (cell, place) =>
      h(
        "td",
        {
          class: periods[place].key === chosen("period") ? "twb-chosen" : null,
          title: `${periods[place].name}: ${figure(row, cell.rate)} of ${counted(cell.runs, "run")}`,
          onclick: () => (row.key === key || periods[place].key !== chosen("period")) && choosePeriod(periods[place]),
        },
        h("i", { style: `--share:${cell.rate / most || 0}` }),
        h("span", { class: cell.rate ? "twb-figure" : "twb-figure twb-muted" }, figure(row, cell.rate)),
        mark(row, cell),
      );
    return h(
      "tr",
      { class: `twb-kind-${row.kind}`, "aria-selected": row.key === key, onclick: () => choose(row) },
      h(
        "th",
        { scope: "row", title: row.name },
        h("span", "twb-cause-name", row.cells.some((cell) => cell.new) && h("b", "twb-badge twb-up", "new"), row.name),
      ),
      ...row.cells.map(box),
    );
  }

  /** Bars of one kind share a scale. @param {ReturnType<typeof sections>[0]} section */
  function body({ heading, rows, total }) {
    const highest = (/** @type {HistoryRow[]} */ some) =>
      Math.max(...some.flatMap(({ cells }) => cells.map(({ rate }) => rate)));
    function fold() {
      if (!unfolded.delete(heading)) unfolded.add(heading);
      draw();
    }
    const canFold = rows.length < total || unfolded.has(heading);
    const more = canFold && button("twb-action", fold, rows.length < total ? `${total - rows.length} more` : "fewer");
    const title = h("th", { colspan: shown().periods.length + 1 }, h("span", "twb-heading", heading), more);
    return h(
      "tbody",
      {},
      heading && h("tr", "twb-history-heading", title),
      ...rows.map((row) => line(row, highest(heading ? rows : [row]))),
    );
  }

  function draw() {
    if (!all.length) return;
    const { periods, rows, left_out } = shown();
    const current = rows.find((row) => row.key === key) ?? rows[0];
    if (!current) return fill(grid, notice("There are no verdicts, costs or findings to follow."));
    key = current.key;
    const moved = rows.filter(changed).length;
    /** @param {History} each */
    function option(each) {
      function pick() {
        by = each.by;
        removeFilters(source, ({ kind }) => kind === "period");
        draw();
      }
      return h("button", { "aria-pressed": each === shown(), onclick: pick }, each.by);
    }
    fill(
      top,
      h("b", {}, moved ? `${moved} of ${counted(rows.length, "measure")} changed.` : "No clear change."),
      h(
        "span",
        "twb-muted",
        moved ? "▲ ▼ mark where, allowing for chance and the tasks run." : "The differences may be chance.",
        left_out > 0 && ` Left out: ${counted(left_out, "run")} with no ${shown().by}.`,
      ),
      all.length > 1 && h("span", "twb-history-by", "By", ...all.map(option)),
    );
    const column = (/** @type {History["periods"][0]} */ period) =>
      h(
        "th",
        { class: period.key === chosen("period") ? "twb-chosen" : null, scope: "col" },
        h(
          "button",
          { title: `${period.name}: ${counted(period.runs, "run")}`, onclick: () => choosePeriod(period) },
          // A long name breaks after its separators.
          h("span", {}, period.name.replace(/^\d{4}-(?=\d\d-\d\d$)/, "").replace(/[_/]/g, "$&\u200b")),
          h("small", "twb-muted", counted(period.runs, "run")),
        ),
      );
    const classes = periods.length > MOST_WITH_FIGURES ? "twb-bars-only" : null;
    fill(
      grid,
      h(
        "table",
        { class: classes, style: `--periods:${periods.length}`, "aria-label": "History" },
        h("thead", {}, h("tr", {}, h("td"), ...periods.map(column))),
        ...sections().map(body),
      ),
    );
    const period = periods.findIndex((each) => each.key === chosen("period"));
    fill(card, ...historyCard(current, periods, period, () => read(current)));
  }

  /** @param {HistoryRow | undefined} row */
  function read(row) {
    choose(row);
    source.set("tab", "runs");
  }

  /** @param {number} by */
  function rowAt(by) {
    const rows = sections().flatMap(({ rows }) => rows);
    return rows[rows.findIndex((row) => row.key === key) + by];
  }

  async function refresh() {
    if (!isStale || source.get("tab") !== "history") return;
    isStale = false;
    if (!all.length) root.prepend(top, fill(columns, fill(grid, notice("Counting…")), card));
    try {
      all = await source.ask("history");
      draw();
    } catch (error) {
      isStale = true;
      fill(grid, notice(/** @type {Error} */ (error)));
    }
  }

  bindKeys(root, [
    {
      keys: ["j", "k"],
      also: ["ArrowDown", "ArrowUp"],
      does: "next and previous row",
      press: (i) => choose(rowAt(i ? -1 : 1)),
    },
    { keys: ["Enter"], does: "read its runs", press: () => read(rowAt(0)) },
  ]);
  source.watch("filters", draw);
  source.watch("tab", refresh);
  source.watch("labels_version", () => {
    isStale = true;
    refresh();
  });
  refresh();
}
