/** @import { OpenRun } from "./open-run.js" */
/** @import { Keymap } from "./keyboard.js" */
/** @import { RunView } from "./run-view.js" */
/** @import { Match, Source } from "./types.js" */

/**
 * Mark in the open run what the explorer's search or region matched, and offer more like any step.
 * @param {RunView} view @param {Source} source
 * @returns {Keymap}
 */
export function showMatches(view, source) {
  async function mark() {
    const { run } = view;
    if (!run) return;
    /** @type {Match[]} */
    const matches = source.get("filters").length ? await run.ask("matches") : [];
    if (!matches.length && !run.matches.size) return;
    run.matches = new Map(matches.toReversed().map(({ step, quote }) => [step, quote ?? ""]));
    run.emit("content");
  }
  view.addEventListener("open", mark);
  source.watch("runs_version", mark);
  mark();

  /** @type {Keymap} */
  const keymap = [
    {
      keys: ["f", "F"],
      does: "next and previous match",
      press: (i) => view.run?.goAmong([...view.run.matches.keys()], i ? -1 : 1),
    },
  ];
  const like = () => view.run && moreLike(view.run, view.run.step);
  return source.hasKernel ? [...keymap, { keys: ["m"], does: "more steps like this one", press: like }] : keymap;
}

/** @param {OpenRun} run @param {number} step */
export function moreLike({ source, data: { run_id, title } }, step) {
  // A search or a cause that led here would leave only the few runs that pass both.
  const kept = source.get("filters").filter(({ kind }) => kind === "python");
  source.set("filters", [...kept, { kind: "like", value: { run_id, step }, label: `Like ${title} · step ${step}` }]);
}
