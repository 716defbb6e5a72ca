/** @import { EmbeddedAtlas, Point, Unit } from "./report-atlas.js" */
/** @import { Kind, Match } from "./report-filters.js" */
/** @import { Filter, RunData, RunRow, Shared, Source, StepData } from "./types.js" */
import { counted } from "./format.js";
import { atlasReplies, holds, isOfAtlas } from "./report-atlas.js";
import { isPhrase, marksIn, matching, stepsWith } from "./report-filters.js";

/**
 * What workbench/report/ embeds in the page.
 *
 * @typedef {object} Embedded
 * @property {Record<string, unknown>} answers  To the requests that are recorded once.
 * @property {Record<string, Kind>} kinds  Of the run columns.
 * @property {string[]} set_keys  Those of the Causes tab's links.
 * @property {EmbeddedAtlas} atlas
 * @property {Placed[]} drawn  The runs on the atlas, kept or not.
 * @property {KeptRun[]} runs  In reading order.
 * @property {number} left_out
 *
 * @typedef {object} Placed
 * @property {string} run_id
 * @property {Record<Unit, Point[]>} points
 * @property {number[]} shades  Its place in the legend of each colour.
 * @property {Record<number, number | null>} sets  Its step in each set that holds it, by the place of the set's key.
 *
 * @typedef {object} Contents
 * @property {RunRow} row
 * @property {Record<string, string | number | boolean | null>} columns
 * @property {{run: RunData, alignment: {other: string} | null} & Record<string, unknown>} answers  Recorded per run.
 * @property {StepData[]} steps
 * @property {Record<string, string>} images  By "step/index".
 *
 * @typedef {Placed & Contents} KeptRun
 */

/**
 * A source that answers from the page's own data, and takes no labels.
 * @param {Embedded} embedded
 * @returns {Source}
 */
export function reportSource({ answers, kinds, set_keys, atlas, drawn, runs, left_out }) {
  const kept = new Map(runs.map((run) => [run.run_id, run]));
  const changes = new EventTarget();
  /** @type {Shared} */
  const shared = {
    cursor: { run_id: null, step: null },
    filters: [],
    runs_version: 0,
    labels_version: 0,
    atlas_version: 0,
    tab: "causes",
    correcting: false,
  };
  /** @type {RunRow[]} */
  let listed = [];
  /** One for each filter. @type {((run: Placed) => Match)[]} */
  let tests = [];
  /** @type {string | null} */
  let complaint = null;

  /** @type {Source["set"]} */
  function set(key, value) {
    if (JSON.stringify(value) === JSON.stringify(shared[key])) return;
    shared[key] = value;
    changes.dispatchEvent(new Event(key));
  }

  /** A run that was left out has no text to match. @param {Filter} filter @returns {(run: Placed) => Match} */
  function testOf(filter) {
    const { kind, value } = filter;
    if (isOfAtlas(filter))
      return ({ points }) => {
        const point = points[/** @type {Unit} */ (value.unit)].find(holds(filter));
        return point && (value.unit === "step" ? point[0] : null);
      };
    if (kind !== "text") return ({ sets }) => sets[set_keys.indexOf(value)];
    const test = matching(runs, kinds, value);
    return ({ run_id }) => (kept.has(run_id) ? test(opened(run_id)) : undefined);
  }

  function select() {
    const { filters, cursor } = shared;
    complaint = null;
    try {
      tests = filters.map(testOf);
    } catch (error) {
      tests = [() => undefined];
      complaint = /** @type {Error} */ (error).message;
    }
    listed = runs.flatMap((run) => {
      const steps = tests.map((test) => test(run));
      const opens_at = steps.findLast((step) => step !== null) ?? run.row.opens_at;
      return steps.includes(undefined) ? [] : [{ ...run.row, opens_at }];
    });
    // Lifting the last filter leaves the open run in place.
    if (filters.length || cursor.run_id === null)
      set("cursor", filters.at(-1)?.at ?? { run_id: listed[0]?.run_id ?? null, step: listed[0]?.opens_at ?? null });
    set("runs_version", shared.runs_version + 1);
  }

  /** @param {string} runId */
  function opened(runId) {
    const run = kept.get(runId);
    if (run) return run;
    const why = left_out ? ` It leaves out ${counted(left_out, "run")} to stay under its size limit.` : "";
    throw new Error(`The run ${runId} is not in this report.${why}`);
  }

  const typed = () => shared.filters.flatMap(({ kind, value }) => (kind === "text" ? [value] : []));

  /** @type {Record<string, (args: any) => unknown>} */
  const replies = {
    labelling: () => null,
    queue: () => ({
      total: listed.length,
      of: left_out ? `, of the ${counted(runs.length, "run")} kept here` : "",
      done: 0,
      heading: "Runs · by priority",
      empty: runs.length ? "No run matches these filters." : "This report holds no runs.",
      complaint,
      note: typed().some(isPhrase) ? "A report finds exact text only. The explorer also searches by meaning." : "",
    }),
    matches: ({ run_id }) => typed().flatMap((text) => marksIn(opened(run_id), text)),
    runs: ({ start, count }) => listed.slice(start, start + count),
    position: ({ run_id }) => listed.findIndex((row) => row.run_id === run_id),
    ...atlasReplies(
      atlas,
      drawn,
      kept,
      () => shared.filters,
      (run) => tests.every((test) => test(run) !== undefined),
    ),
    run({ run_id }) {
      const { run, alignment } = opened(run_id).answers;
      return { ...run, has_passing_trial: alignment !== null && kept.has(alignment.other) };
    },
    steps: ({ run_id, start, count }) => opened(run_id).steps.slice(start, start + count),
    find: ({ run_id, text }) => stepsWith(opened(run_id), text),
    image: ({ run_id, step, index }) =>
      opened(run_id).images[`${step}/${index}`] ?? Promise.reject(new Error("This image is not in the report.")),
    block: () => Promise.reject(new Error("The rest was left out of this report.")),
  };

  changes.addEventListener("filters", select);
  select();
  return {
    closed: new AbortController().signal,
    async ask(request, args = {}) {
      if (request in replies) return replies[request](args);
      if (request in answers) return answers[request];
      return opened(/** @type {{run_id: string}} */ (args).run_id).answers[request];
    },
    get: (key) => shared[key],
    set,
    watch: (key, changed) => changes.addEventListener(key, () => changed()),
  };
}
