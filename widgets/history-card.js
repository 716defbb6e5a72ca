/** @import { Cell, History, HistoryRow } from "./history.js" */
import { button, h } from "./dom.js";
import { CHANGE_GLYPHS, counted, percent } from "./format.js";

/** A rate that the mix of tasks moved by less than this share of the chart is not worth a second mark. */
const NOTABLE_MIX = 0.03;

/** @param {HistoryRow} row @param {number | null} value */
export function figure({ kind }, value) {
  if (value === null) return "–";
  return kind === "cost" ? `$${value.toFixed(value < 0.1 ? 3 : 2)}` : percent(value);
}

/** ▲ or ▼, red where the change is for the worse. @param {HistoryRow} row @param {Cell} cell */
export function mark({ kind }, { change }) {
  const isWorse = (change === "up") !== (kind === "pass_rate");
  return change && h("b", { class: isWorse ? "twb-up" : "twb-down", "aria-label": change }, CHANGE_GLYPHS[change]);
}

/**
 * One row: where it changed, and each period's rate with its interval.
 * @param {HistoryRow} row @param {History["periods"]} periods
 * @param {number} chosen The place of the chosen period, or -1.
 * @param {() => void} read
 */
export function historyCard(row, periods, chosen, read) {
  const { name, kind, heading, cells } = row;
  const most = Math.max(...cells.flatMap(({ high, adjusted }) => [high, adjusted ?? 0])) || 1;
  const isMixed = (/** @type {Cell} */ { rate, adjusted }) =>
    adjusted !== null && Math.abs(adjusted - rate) > NOTABLE_MIX * most;

  /** @param {Cell} cell @param {number} place */
  const isUnlikeItsColumns = ({ before, after, rate }, place) =>
    cells.length > 2 &&
    (figure(row, before) !== figure(row, cells[place - 1].rate) || figure(row, after) !== figure(row, rate));
  /** @param {Cell} cell @param {number} place */
  const change = (cell, place) =>
    cell.change &&
    h(
      "p",
      {},
      mark(row, cell),
      ` ${cell.new ? "New" : cell.change === "up" ? "Rose" : "Fell"} in ${periods[place].name}: `,
      `${figure(row, cell.before)} → ${figure(row, cell.after)}`,
      h("span", "twb-muted", cell.paired ? " on the same tasks." : ". The tasks differ, which may be why."),
      isUnlikeItsColumns(cell, place) && h("span", "twb-muted", " Periods on each side may be pooled."),
    );
  /** @param {Cell} cell @param {number} place */
  const interval = (cell, place) =>
    h(
      "div",
      {
        class: place === chosen ? "twb-chosen" : null,
        title: `${periods[place].name}: ${figure(row, cell.low)} to ${figure(row, cell.high)}`,
      },
      h("span", {}, periods[place].name),
      h(
        "span",
        { class: "twb-interval", style: `--low:${cell.low / most};--high:${cell.high / most}` },
        cell.runs > 0 && h("i", { style: `--at:${cell.rate / most}` }),
        isMixed(cell) && h("i", { class: "twb-adjusted", style: `--at:${Number(cell.adjusted) / most}` }),
      ),
      h("span", {}, figure(row, cell.rate)),
    );

  const behind = (/** @type {Cell} */ { count, runs }) => (kind === "pass_rate" ? runs - Number(count) : (count ?? 0));
  const runs = (chosen < 0 ? cells : [cells[chosen]]).reduce((sum, cell) => sum + behind(cell), 0);
  const first = cells.findIndex(({ count }) => count);
  const unit = { pass_rate: "Share of graded runs", cause: "Share of graded runs that failed by it", cost: "Mean" }[
    kind
  ];
  return [
    h(
      "div",
      "twb-cause-text",
      h("h3", {}, name),
      h("p", "twb-muted", unit ?? "Share of runs that show it", heading && ` · first seen in ${periods[first].name}`),
      ...(cells.some((cell) => cell.change) ? cells.map(change) : [h("p", {}, "No clear change.")]),
      h("div", "twb-heading", "With 95% intervals"),
      h("div", `twb-intervals twb-kind-${kind}`, ...cells.map(interval)),
      cells.some(isMixed) && h("p", "twb-muted", "○ Estimated, had every period run the same tasks."),
    ),
    runs > 0 &&
      h(
        "div",
        "twb-cause-actions",
        button(
          "twb-main",
          read,
          `Read the ${counted(runs, kind === "pass_rate" ? "failed run" : "run")}`,
          chosen >= 0 && ` of ${periods[chosen].name}`,
        ),
      ),
  ];
}
