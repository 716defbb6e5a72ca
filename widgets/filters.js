/** @import { Cursor, Filter, Source } from "./types.js" */

/** Whether a filter chooses a row of the Causes tab. Any other narrows what that tab counts. @param {string} kind */
export function isOfTree(kind) {
  return kind === "cause" || kind === "pattern";
}

/** A new filter replaces the one that has its slot. Searches add up. @param {Filter} filter */
function slotOf({ kind, value }) {
  if (kind === "text") return `text ${value}`;
  return isOfTree(kind) ? "cause" : kind === "region" ? "brush" : kind;
}

/** Narrow the runs. @param {Source} source @param {Filter} filter */
export function addFilter(source, filter) {
  source.set("filters", [...source.get("filters").filter((other) => slotOf(other) !== slotOf(filter)), filter]);
}

/** @param {Source} source @param {(filter: Filter) => boolean} unwanted */
export function removeFilters(source, unwanted) {
  const filters = source.get("filters");
  if (filters.some(unwanted))
    source.set(
      "filters",
      filters.filter((filter) => !unwanted(filter)),
    );
}

/**
 * List the runs behind a link of the Causes tab, and show the first, or the one given.
 * @param {Source} source @param {string} key @param {string} label @param {Cursor} [at]
 */
export function readRuns(source, key, label, at) {
  // A report's tree counts every run, so there any other filter would leave fewer than the link promised.
  const kept = source.get("filters").filter(({ kind }) => source.hasKernel && !isOfTree(kind));
  source.set("filters", [...kept, { kind: "cause", value: key, label, ...(at && { at }) }]);
  if (at) source.set("cursor", at);
  source.set("tab", "runs");
}
