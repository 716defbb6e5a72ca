/** @import { Filter, Source } from "./types.js" */

/** @type {Record<Filter["kind"], string>} */
const SLOTS = { pattern: "pattern", passing: "pattern", brush: "brush", python: "python", text: "text" };

/**
 * Narrow the runs. Texts add up; a pattern or a brush replaces the one before it.
 * @param {Source} source @param {Filter} filter
 */
export function addFilter(source, filter) {
  const replaced = (/** @type {Filter} */ { kind, value }) =>
    SLOTS[kind] === SLOTS[filter.kind] && (kind !== "text" || value === filter.value);
  source.set("filters", [...source.get("filters").filter((other) => !replaced(other)), filter]);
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
