/** @import { Source } from "./types.js" */
import { fill, h, notice } from "./dom.js";
import { addFilter, removeFilters } from "./filters.js";
import { percent } from "./format.js";

/**
 * @typedef {object} PatternRow
 * @property {string | null} pattern  Null for the runs that fit none.
 * @property {string} name
 * @property {string} rule
 * @property {string} tools  Those concerned, with their runs.
 * @property {string} colour
 * @property {number} runs
 * @property {number} tasks
 * @property {[number, number, number] | null} failed  A share and its interval.
 * @property {[number, number, number] | null} passed
 * @property {string[]} tags
 */

/**
 * The recurring failures. Choosing one narrows the runs.
 * @param {HTMLElement} root @param {Source} source
 */
export async function patterns(root, source) {
  /** @type {{rows: PatternRow[], note: string | null, base: string}} */
  const { rows, note, base } = await source.ask("patterns");
  const widest = Math.max(0.01, ...rows.flatMap((row) => [row.failed?.[0] ?? 0, row.passed?.[0] ?? 0]));
  const hasPasses = rows.some((row) => row.passed);
  const body = h("tbody");

  /** @param {PatternRow} row @param {"pattern" | "passing"} kind */
  const isChosen = (row, kind) =>
    source.get("filters").some((filter) => filter.kind === kind && filter.value === row.pattern);

  /** @param {PatternRow} row @param {"pattern" | "passing"} kind */
  function choose(row, kind) {
    if (isChosen(row, kind)) removeFilters(source, (filter) => filter.kind === kind);
    else addFilter(source, { kind, value: row.pattern, label: kind === "passing" ? `Passing: ${row.name}` : row.name });
  }

  /** @param {[number, number, number]} share @param {string} classes */
  const bar = ([share], classes) => [
    h("i", { class: `twb-bar ${classes}`, style: `--share:${share / widest}` }),
    percent(share),
  ];
  /** @param {[number, number, number]} share */
  const interval = ([, low, high]) => `${Math.round(low * 100)}–${Math.round(high * 100)}`;

  /** @param {PatternRow} row */
  function line(row) {
    const { name, rule, failed, passed } = row;
    const chosen = isChosen(row, "pattern") || isChosen(row, "passing");
    const passing =
      passed &&
      h(
        "button",
        {
          title: `95% interval ${interval(passed)}%. Click to see these passing runs.`,
          onclick(event) {
            event.stopPropagation();
            choose(row, "passing");
          },
        },
        ...bar(passed, "twb-passed-bar"),
      );
    return h(
      "tr",
      { class: chosen ? "twb-chosen" : "", onclick: () => choose(row, "pattern") },
      h(
        "td",
        { title: [name, rule, row.tools].filter(Boolean).join("\n") },
        h(
          "button",
          { class: "twb-pattern-name", "aria-pressed": chosen },
          h("i", { class: "twb-dot", style: `--kind:${row.colour}` }),
          h("span", {}, name, ...row.tags.map((tag) => h("span", "twb-tag", tag))),
        ),
      ),
      h("td", "twb-number", row.runs.toLocaleString("en")),
      h("td", "twb-number", row.tasks.toLocaleString("en")),
      h(
        "td",
        "twb-share",
        ...(failed ? [...bar(failed, "twb-failed-bar"), h("span", "twb-muted", ` (${interval(failed)})`)] : []),
      ),
      hasPasses && h("td", "twb-share", passing),
    );
  }

  const draw = () => fill(body, ...rows.map(line));
  const titles = h(
    "tr",
    {},
    h("th", {}, "Pattern"),
    h("th", "twb-number", "Runs"),
    h("th", "twb-number", "Tasks"),
    h("th", { class: "twb-share", title: "With a 95% interval that resamples tasks" }, `Of ${base}`),
    hasPasses && h("th", "twb-share", "Of passing"),
  );
  fill(
    root,
    h("div", "twb-heading", "Failure patterns"),
    note && notice(note),
    rows.length > 0 && h("div", "twb-pattern-table", h("table", {}, h("thead", {}, titles), body)),
  );
  source.watch("filters", draw);
  draw();
}
