// What workbench/views/filters.py does in a kernel. Both must pass tests/views/filter_cases.py.
/** @import { KeptRun } from "./report-source.js" */

/**
 * @typedef {number | null | undefined} Match  A step, null for the run as a whole, or undefined for no match.
 * @typedef {"number" | "boolean" | "time" | "text" | "numeric text"} Kind
 */

const JOIN = /"[^"]*"|'[^']*'|`[^`]*`|\s+(and|or)\s+/gi;
const CONDITION = /^(`[^`]+`|[\p{L}\p{N}_.]+)\s*(==|!=|>=|<=|=|>|<)\s*(\S.*)$/u;
const QUOTED = /^("[^"]*"|'[^']*')$/;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[-+]\d\d:\d\d)?)?$/;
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
 * Where each run matches conditions and quoted texts joined by and/or, or else a phrase.
 * @param {KeptRun[]} runs @param {Record<string, Kind>} kinds Of every run column. @param {string} text
 * @returns {(run: KeptRun) => Match}
 */
export function matching(runs, kinds, text) {
  const alternatives = split(text);
  const terms = alternatives.flat();
  const isKnown = (/** @type {string} */ term) => Object.hasOwn(kinds, columnIn(term) ?? "");
  const odd = terms.find((term) => !QUOTED.test(term) && !isKnown(term));
  if (odd !== undefined) {
    const phrase = containing(runs, text);
    const isPlain = terms.length === 1 && !columnIn(text);
    if (!terms.some(isKnown) && (isPlain || runs.some((run) => phrase(run) !== undefined))) return phrase;
    throw new Error(
      columnIn(odd)
        ? `There is no column ${columnIn(odd)} to filter by. There are: ${Object.keys(kinds).join(", ")}.`
        : `Cannot read “${odd}”. On each side of and/or, write a condition such as n_steps > 30, or a ` +
            'text in quotes, such as "refund". In place of brackets, add a second filter.',
    );
  }
  const tests = alternatives.map((alternative) => alternative.map((term) => meeting(runs, kinds, term)));
  return (run) => {
    const met = tests.map((all) => all.map((test) => test(run))).filter((steps) => !steps.includes(undefined));
    return met.length ? (met.flat().find((step) => step !== null) ?? null) : undefined;
  };
}

/** The steps that contain `text`, in any case. @param {KeptRun} run @param {string} text */
export function stepsWith(run, text) {
  return run.steps.flatMap(({ tool, signature, blocks }, step) =>
    [tool, signature, ...blocks.map((block) => block.text)].some(has(text)) ? [step] : [],
  );
}

/** @param {string} text */
function has(text) {
  const sought = text.toLowerCase();
  return (/** @type {unknown} */ within) => typeof within === "string" && within.toLowerCase().includes(sought);
}

/** The alternatives, each a list of terms that must all hold. @param {string} text */
function split(text) {
  const alternatives = [/** @type {string[]} */ ([])];
  let start = 0;
  for (const { 0: whole, 1: join, index } of text.matchAll(JOIN)) {
    if (!join) continue;
    alternatives.at(-1)?.push(text.slice(start, index));
    if (join.toLowerCase() === "or") alternatives.push([]);
    start = index + whole.length;
  }
  alternatives.at(-1)?.push(text.slice(start));
  return alternatives;
}

/** @param {string} term */
function columnIn(term) {
  return term.match(CONDITION)?.[1].replaceAll("`", "");
}

/**
 * Many runs share a system prompt, so those count only where nothing else matches, and not if all do.
 * @param {KeptRun[]} runs @param {string} text @returns {(run: KeptRun) => Match}
 */
function containing(runs, text) {
  /** @param {KeptRun} run */
  function outsidePrompt(run) {
    const isNamed = [run.answers.run.task, ...NAMES.map((name) => run.columns[name])].some(has(text));
    return saidIn(run, text)[0] ?? (isNamed ? null : undefined);
  }
  const isShared = runs.length > 1 && runs.every((run) => stepsWith(run, text).length);
  return isShared || runs.some((run) => outsidePrompt(run) !== undefined)
    ? outsidePrompt
    : (run) => stepsWith(run, text)[0];
}

/** @param {KeptRun} run @param {string} text */
function saidIn(run, text) {
  return stepsWith(run, text).filter((step) => run.answers.run.outline.kind[step] !== "system");
}

/** The steps of a run to mark for what was typed. @param {KeptRun} run @param {string} text */
export function marksIn(run, text) {
  const quoted = split(text).flatMap((terms) => terms.filter((term) => QUOTED.test(term)));
  return (quoted.length ? quoted.map((term) => term.slice(1, -1)) : [text]).flatMap((quote) => {
    const said = saidIn(run, quote);
    return (said.length ? said : stepsWith(run, quote)).map((step) => ({ step, quote }));
  });
}

/** Whether a kernel would search for it by meaning too. @param {string} text */
export function isPhrase(text) {
  return !split(text).some((terms) => terms.some((term) => QUOTED.test(term) || columnIn(term)));
}

/**
 * @param {KeptRun[]} runs @param {Record<string, Kind>} kinds @param {string} term
 * @returns {(run: KeptRun) => Match}
 */
function meeting(runs, kinds, term) {
  const name = columnIn(term);
  if (!name) return containing(runs, term.slice(1, -1));
  const [, , comparison, typed] = term.match(CONDITION) ?? [];
  const asNumber = kinds[name].includes("text") && /^[<>]/.test(comparison) && NUMBER.test(typed);
  if (asNumber && kinds[name] === "text") {
    throw new Error(
      `${name} holds text, which cannot be compared with the number ${typed}. ` +
        `To compare in alphabetical order, write "${typed}".`,
    );
  }
  const value = parsed(name, asNumber ? "number" : kinds[name], QUOTED.test(typed) ? typed.slice(1, -1) : typed);
  return ({ columns: { [name]: cell } }) =>
    cell !== null && COMPARISONS[comparison](asNumber ? Number(cell) : cell, value) ? null : undefined;
}

/** @param {string} name @param {Kind} kind @param {string} text */
function parsed(name, kind, text) {
  if (kind === "text" || kind === "numeric text") return text;
  if (kind === "number" && NUMBER.test(text)) return Number(text);
  if (kind === "boolean" && /^(true|false)$/i.test(text)) return /^true$/i.test(text);
  const [, day, time = "00:00", zone = "Z"] = (kind === "time" && text.match(TIME)) || [];
  const moment = day ? Date.parse(`${day}T${time}${zone}`) : Number.NaN;
  if (!Number.isNaN(moment)) return moment;
  const wanted = { number: "a number", boolean: "true or false", time: "a date such as 2025-03-31" };
  throw new Error(`${name} cannot be compared with ${text}. Write ${wanted[kind]}.`);
}
