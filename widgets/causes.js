/** @import { Source } from "./types.js" */
import { causeCard } from "./cause-card.js";
import { button, fill, h, notice } from "./dom.js";
import { addFilter, isOfTree, readRuns } from "./filters.js";
import { CHANGE_GLYPHS, counted, percent, spending } from "./format.js";
import { bindKeys } from "./keyboard.js";

/**
 * @typedef {object} Causes
 * @property {number} failed  With none, the rows are patterns and findings, as shares of all runs.
 * @property {number} passed
 * @property {CauseRow[]} rows  Each is followed by those under it.
 * @property {boolean} is_narrowed  It counts only the runs of a search, a region or the like.
 * @property {string[]} sides  Those compared, the baseline first.
 * @property {{key: string, message: string}[]} warnings
 * @property {string} note  What is missing, and common faults that explain no failure.
 *
 * @typedef {object} CauseRow
 * @property {string} key  The value of the filter that selects its runs.
 * @property {number} depth
 * @property {string} name
 * @property {string} source
 * @property {string} about
 * @property {string} advice
 * @property {number} runs
 * @property {number} tasks
 * @property {[number, number, number]} share  With its interval.
 * @property {number | null} passing  How many passing runs show the same.
 * @property {number | null} sampled  How many passing runs a model searched for it.
 * @property {number | null} gain
 * @property {{cause: string, detail: string | null} | null} saves_as  For a regression set.
 * @property {(import("./types.js").Spent & {moments: number}) | null} totals  In a review of runs with no verdict.
 * @property {boolean} uses_reference
 * @property {boolean} is_taught
 * @property {Record<string, number>} bases  How many runs are proven, likely and so on.
 * @property {{side: string, baseline_value: number, value: number, change: "up" | "down" | "unclear"}[]} changes
 * @property {{run_id: string, title: string, side: string | null, step: number | null, evidence: string}[]} examples
 */

/** Causes start unfolded, the largest first, until about so many rows show. */
const ROWS_AT_FIRST = 15;
const FEW_DETAILS = 7;
/** Below this, a percentage of the passing runs would look surer than it is. */
const FEW_PASSES = 10;

/**
 * Why runs failed: the warnings, the sources, the tree, and a card for one of its rows.
 * @param {HTMLElement} root @param {Source} source
 */
export async function causes(root, source) {
  fill(root, notice("Reading the runs for causes…"));
  /** @type {[Causes, unknown]} */
  let [whole, labelling] = await Promise.all([source.ask("causes"), source.ask("labelling")]);
  let data = whole;
  let isStale = false;
  let scope = source.get("filters").filter(({ kind }) => !isOfTree(kind));
  /** The row on the card. Before any is chosen, that is the largest cause. @type {CauseRow | undefined} */
  let current;
  const open = new Set(openAtFirst(data.rows));
  const top = h("div");
  const tree = h("div", "twb-cause-tree");
  const card = h("aside", { class: "twb-cause-card", "aria-label": "Cause" });

  const hasChildren = (/** @type {CauseRow} */ row) => data.rows[data.rows.indexOf(row) + 1]?.depth > row.depth;
  const parentOf = (/** @type {CauseRow} */ row) =>
    data.rows.slice(0, data.rows.indexOf(row)).findLast(({ depth }) => depth < row.depth);
  /** A review ranks by time, or by the number of moments where the logs have no times. */
  const weight = (/** @type {CauseRow} */ { totals }) => (isTimed() ? totals?.duration_s : totals?.moments) ?? 0;
  const isTimed = () => data.rows.some(({ totals }) => totals?.duration_s);
  const isReview = () => data.rows.some(({ totals }) => totals);
  const hasControl = () => data.rows.some(({ passing }) => passing !== null);
  const ofPassing = (/** @type {number} */ runs, /** @type {number | null} */ sampled) =>
    sampled || data.passed < FEW_PASSES ? `${runs} of ${sampled || data.passed}` : percent(runs / data.passed);
  const chosenKey = () => source.get("filters").find(({ kind }) => kind === "cause")?.value;

  function visibleRows() {
    let foldedAt = Infinity;
    return data.rows.filter(({ depth, key }) => {
      if (depth > foldedAt) return false;
      foldedAt = open.has(key) ? Infinity : depth;
      return true;
    });
  }

  /** @param {CauseRow | undefined} row */
  function choose(row) {
    if (row) addFilter(source, { kind: "cause", value: row.key, label: row.name });
  }

  /** @param {CauseRow} row @param {boolean} unfolded */
  function fold(row, unfolded) {
    open[unfolded ? "add" : "delete"](row.key);
    drawTree();
  }

  /** @param {CauseRow} row */
  function line(row) {
    const { name, depth, runs, share, passing, changes } = row;
    const isOpen = open.has(row.key);
    /** @param {MouseEvent} event */
    function toggle(event) {
      if (!hasChildren(row)) return;
      // The row is about to be replaced, so the click would never reach the panel, which takes the keys.
      event.stopPropagation();
      root.focus({ preventScroll: true });
      fold(row, !isOpen);
    }
    const [time, cost] = row.totals ? spending(row.totals) : ["", ""];
    const bar = isReview() ? (0.8 * weight(row)) / Math.max(...data.rows.map(weight)) : share[0];
    const [change] = data.sides.length === 2 ? changes : [];
    return h(
      "tr",
      {
        class: `twb-source-${row.source}`,
        style: `--depth:${depth};--share:${bar}`,
        "aria-level": depth + 1,
        "aria-expanded": hasChildren(row) ? isOpen : null,
        "aria-selected": row === current,
        onclick() {
          open.add(row.key);
          choose(row);
          drawTree();
        },
      },
      h(
        "td",
        { title: name },
        h("span", { class: "twb-fold", onclick: toggle }, hasChildren(row) && (isOpen ? "▾" : "▸")),
        h("span", "twb-cause-name", name),
        row.is_taught && h("span", "twb-tag twb-taught", "taught"),
      ),
      h("td", "twb-number", runs.toLocaleString("en")),
      isReview() && h("td", "twb-number", row.totals?.moments.toLocaleString("en")),
      h("td", {}, bar > 0 && h("i", "twb-bar"), isReview() ? time : percent(share[0])),
      isReview() && h("td", "twb-number twb-muted twb-cost", cost),
      hasControl() && h("td", "twb-number twb-muted", passing !== null && ofPassing(passing, row.sampled)),
      data.sides.length === 2 &&
        h(
          "td",
          `twb-change twb-${change?.change}`,
          change && h("span", {}, CHANGE_GLYPHS[change.change]),
          change && `${percent(change.baseline_value)} → ${percent(change.value)}`,
        ),
    );
  }

  /** Failures and a review are counted in different columns, so a corpus with both shows one at a time. */
  function otherHalf() {
    const other = whole.rows.find((row) => !data.rows.includes(row));
    return other && button("twb-action", () => choose(other), other.totals ? "Review them" : "Why the others failed");
  }

  function drawTree() {
    const { failed, sides, rows, note } = data;
    const titles = h(
      "tr",
      {},
      h(
        "th",
        {},
        failed ? `Why ${counted(failed, data.is_narrowed ? "selected run" : "run")} failed` : "What looks wrong",
      ),
      h("th", "twb-number", "Runs"),
      isReview() && h("th", "twb-number", "Times"),
      h("th", {}, failed ? "Of failed" : isReview() ? isTimed() && "Time spent" : "Of all"),
      isReview() && h("th", "twb-number twb-cost", "Cost"),
      hasControl() &&
        h("th", { class: "twb-number", title: "The share of passing runs that show the same" }, "Passing"),
      sides.length === 2 &&
        h(
          "th",
          { class: "twb-change", title: `${sides.join(" → ")}, as a share of runs. ▲ and ▼ mark clear changes.` },
          h("div", {}, sides[0]),
          h("div", {}, `→ ${sides[1]}`),
        ),
    );
    const body = h("tbody", {}, ...visibleRows().map(line));
    const table =
      rows.length > 0 && h("table", { role: "treegrid", "aria-label": "Causes" }, h("thead", {}, titles), body);
    const missing = note && h("p", { class: "twb-missing", role: "note" }, note, " ", otherHalf());
    // With no failure, what is missing matters more than the rows.
    fill(tree, ...(failed ? [table, missing] : [missing, table]));
  }

  function draw() {
    data = halfWith(whole, chosenKey());
    const { rows, warnings, failed } = data;
    const find = (/** @type {string | undefined} */ key) => rows.find((row) => row.key === key);
    const largest = rows.filter(({ depth, source }) => depth === 1 && !["unknown", "taught"].includes(source));
    const first =
      find(chosenKey()) ??
      find(current?.key) ??
      largest.toSorted((a, b) => weight(b) - weight(a) || b.runs - a.runs)[0];
    current = first ?? rows[1] ?? rows[0];
    for (let row = current && parentOf(current); row; row = parentOf(row)) open.add(row.key);

    const warning = (/** @type {Causes["warnings"][0]} */ { key, message }) =>
      h(
        "p",
        "twb-warning",
        `⚠ ${message} `,
        button("twb-action", () => readRuns(source, key, message.replace(/ in [\d,]+ of .*/s, "")), "Show"),
      );
    const segment = (/** @type {CauseRow} */ row) =>
      h(
        "button",
        {
          class: `twb-source-${row.source}`,
          style: `flex-grow:${row.runs}`,
          title: `${row.name}: ${counted(row.runs, "run")}`,
          onclick: () => choose(row),
        },
        `${row.name} ${row.runs.toLocaleString("en")}`,
      );
    fill(
      top,
      ...warnings.map(warning),
      failed > 0 &&
        h("div", "twb-sources", ...rows.filter(({ depth, source }) => !depth && source !== "taught").map(segment)),
    );
    drawTree();
    revealCurrent();
    fill(
      card,
      ...(current
        ? causeCard(
            current,
            parentOf(current),
            data.sides,
            source,
            Boolean(labelling) && failed > 0 && current.source !== "taught",
          )
        : []),
    );
  }

  /** Not by scrollIntoView, which would move the notebook too. */
  function revealCurrent() {
    const row = /** @type {HTMLElement | null} */ (tree.querySelector("[aria-selected=true]"));
    if (!row) return;
    const lowest = row.offsetTop + row.offsetHeight - tree.clientHeight;
    const highest = row.offsetTop - (tree.querySelector("th")?.offsetHeight ?? 0);
    // A row from below the fold goes to the top, so that what is under it shows.
    if (tree.scrollTop < lowest || tree.scrollTop > highest) tree.scrollTop = highest;
  }

  async function refresh() {
    if (!isStale || source.get("tab") !== "causes") return;
    isStale = false;
    const known = new Set(whole.rows.map(({ key }) => key));
    whole = await source.ask("causes");
    for (const { key, depth } of whole.rows) if (!depth && !known.has(key)) open.add(key);
    draw();
  }

  /** @param {1 | -1} by */
  function move(by) {
    const rows = visibleRows();
    choose(rows[rows.indexOf(/** @type {CauseRow} */ (current)) + by]);
  }

  fill(root, top, h("div", "twb-cause-columns", tree, card));
  bindKeys(root, [
    { keys: ["j", "k"], also: ["ArrowDown", "ArrowUp"], does: "next and previous row", press: (i) => move(i ? -1 : 1) },
    { keys: ["ArrowRight", "ArrowLeft"], does: "unfold and fold", press: (i) => current && fold(current, !i) },
    { keys: ["Enter"], does: "read its runs", press: () => current && readRuns(source, current.key, current.name) },
  ]);
  source.watch("filters", draw);
  source.watch("tab", refresh);
  source.watch("runs_version", () => {
    const before = scope;
    scope = source.get("filters").filter(({ kind }) => !isOfTree(kind));
    // Choosing a row changes nothing that the tree counts.
    isStale ||= scope.length + before.length > 0;
    if (JSON.stringify(scope) !== JSON.stringify(before)) current = undefined;
    refresh();
  });
  source.watch("labels_version", () => {
    isStale = true;
    refresh();
  });
  draw();
}

/**
 * The failures or, if the chosen row is in it, the review of the runs with no verdict.
 * @param {Causes} whole @param {unknown} chosen @returns {Causes}
 */
function halfWith(whole, chosen) {
  if (!whole.failed) return whole;
  const review = whole.rows.filter(({ totals }) => totals);
  if (!review.some(({ key }) => key === chosen)) return { ...whole, rows: whole.rows.filter(({ totals }) => !totals) };
  const note = "This is a review of how the work went in the runs with no verdict.";
  return { ...whole, rows: review, failed: 0, sides: [], warnings: [], note };
}

/** @param {CauseRow[]} all @returns {string[]} */
function openAtFirst(all) {
  const review = all.filter(({ depth, totals }) => totals && !depth).map(({ key }) => key);
  const rows = all[0]?.totals ? [] : all.filter(({ totals }) => !totals);
  const isCause = (/** @type {CauseRow} */ { depth, source }) => depth === 1 && source !== "unknown";
  const detailsOf = (/** @type {CauseRow} */ cause) => rows.filter(({ key }) => key.startsWith(`${cause.key}/`)).length;
  let shown = rows.filter((row) => !row.depth || isCause(row)).length;
  const keys = rows.filter(({ depth, source }) => !depth && source !== "unknown").map(({ key }) => key);
  const others = rows.filter((row) => isCause(row) || (!row.depth && row.source === "unknown"));
  const largest = others.filter(({ source }) => source !== "taught").toSorted((a, b) => b.runs - a.runs);
  for (const row of largest) {
    if (row.depth && detailsOf(row) < 2) continue;
    shown += detailsOf(row);
    // The first one's advice is about its details, so they are worth a scroll.
    if (shown > ROWS_AT_FIRST && !(row === largest[0] && detailsOf(row) <= FEW_DETAILS)) break;
    keys.push(row.key);
  }
  return [...keys, ...review, "taught"];
}
