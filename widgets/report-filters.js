/** @import { Filter } from "./types.js" */
/** @import { KeptRun, Placed } from "./report-source.js" */

/** Where a run meets a filter: a step, null for the run as a whole, or undefined if it does not. @typedef {number | null | undefined} Match */

const CONDITION = /^(\w+)\s*(==|!=|>=|<=|=|>|<)\s*(\S.*)$/;
const NAMES = ["run_id", "task_id", "model", "group"];
/** @type {Record<string, (a: any, b: any) => boolean>} */
const COMPARISONS = {
  "==": (a, b) => a === b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  ">=": (a, b) => a >= b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  "<": (a, b) => a < b,
};

/**
 * What workbench/views/filters.py does in a kernel. A run that was left out has no text to match.
 * @param {Placed | KeptRun} run @param {Filter} filter
 * @returns {Match}
 */
export function matchOf(run, { kind, value }) {
  if (kind === "text") return "steps" in run ? typed(run, value) : undefined;
  if (kind === "brush")
    return run.point && within(run.point[0], value.x) && within(run.point[1], value.y) ? null : undefined;
  return run.matches.find((match) => match.kind === kind && match.pattern === value)?.step;
}

/** The steps that contain `text`, in any case. @param {KeptRun} run @param {string} text */
export function stepsWith(run, text) {
  const has = containing(text);
  return run.steps.flatMap(({ tool, signature, blocks }, step) =>
    has(tool) || has(signature) || blocks.some((block) => has(block.text)) ? [step] : [],
  );
}

/** @param {string} text */
function containing(text) {
  const sought = text.toLowerCase();
  return (/** @type {unknown} */ within) => typeof within === "string" && within.toLowerCase().includes(sought);
}

/** @param {number} value @param {number[]} ends */
function within(value, ends) {
  return Math.min(...ends) <= value && value <= Math.max(...ends);
}

/** Conditions on columns, or else text to find. @param {KeptRun} run @param {string} text @returns {Match} */
function typed(run, text) {
  const { columns, data } = run;
  const parts = text.split(/\s+and\s+/);
  const conditions = parts
    .map((part) => part.match(CONDITION)?.slice(1) ?? [])
    .filter(([name]) => Object.hasOwn(columns, name));
  if (conditions.length === parts.length) {
    const holds = (/** @type {string[]} */ [name, comparison, value]) =>
      columns[name] !== null && COMPARISONS[comparison](columns[name], valueLike(columns[name], value, name));
    return conditions.every(holds) ? null : undefined;
  }
  const named = [data.task, ...NAMES.map((name) => columns[name])].some(containing(text));
  return stepsWith(run, text)[0] ?? (named ? null : undefined);
}

/** Typed text as a value of the same type as `example`. @param {unknown} example @param {string} typed @param {string} name */
function valueLike(example, typed, name) {
  const text = typed.trim().replace(/^["']|["']$/g, "");
  if (typeof example === "string") return text;
  if (typeof example === "number" && !Number.isNaN(Number(text))) return Number(text);
  if (typeof example === "boolean" && /^(true|false)$/i.test(text)) return /^true$/i.test(text);
  throw new Error(`${name} cannot be compared with ${text}. Its values look like ${example}.`);
}
