import { h } from "./dom.js";
import { counted, percent } from "./format.js";

/**
 * @typedef {Record<string, number>} Rate  A row of `Behavior.rate`. A share is null where it has no runs.
 * @typedef {{all: Rate, by: string | null, sides: (Rate & {name: string})[], basis: string}} Rates
 */

/** How many runs show a behaviour: the failed, the passing, and those of each model. @param {Rates} rates */
export function ratesView({ all, by, sides, basis }) {
  const byVerdict = [
    { name: "Failed runs", rate: all, share: "share_failed" },
    { name: "Passing runs", rate: all, share: "share_passed" },
  ].filter(({ share }) => all[share] !== null);
  const lines = byVerdict.length ? byVerdict : [{ name: "All runs", rate: all, share: "share" }];
  const bySide = sides.map((rate) => ({ name: rate.name, rate, share: "share" }));
  const most = Math.max(0.01, ...[...lines, ...bySide].map(({ rate, share }) => rate[share]));

  /** @param {(typeof lines)[0]} line */
  function row({ name, rate, share }) {
    const [low, high] = ["low", "high"].map((end) => Math.round(100 * rate[`${share}_${end}`]));
    return h(
      "tr",
      { style: `--share:${rate[share] / most}` },
      h("th", { scope: "row", title: name }, name),
      h("td", {}, h("i", "twb-bar")),
      h("td", {}, h("b", {}, percent(rate[share])), h("span", "twb-muted", ` (${low}–${high})`)),
    );
  }
  const heading = sides.length > 0 && h("tr", {}, h("td", { colspan: 3, class: "twb-muted" }, `All runs, by ${by}`));
  return [
    h("table", { "aria-label": "Runs that show it" }, ...lines.map(row), heading, ...bySide.map(row)),
    h("p", "twb-muted", `It flags ${all.flagged.toLocaleString("en")} of ${counted(all.runs, "run")}. ${basis}`),
  ];
}
