/** @import { Tab } from "./run-view.js" */
import { stepCard } from "./card.js";
import { fill, h, notice } from "./dom.js";
import { verdictBadge } from "./marks.js";
import { OpenRun } from "./open-run.js";
import { VirtualList } from "./virtual-list.js";

/** @typedef {{step_a: number | null, step_b: number | null, status: string, divergence: boolean}} Pair */

/** @type {Record<string, string>} */
const SIGNS = { same: "=", changed: "≠", only_a: "◂", only_b: "▸" };

/**
 * A side's heading names what sets its version apart from the other's, or all of it if nothing does.
 * @param {OpenRun} side @param {OpenRun} other
 */
function title({ data }, other) {
  const own = data.version.filter((part) => !other.data.version.includes(part));
  const version = (own.length ? own : data.version).join(" · ");
  return h("span", {}, version && h("b", {}, `${version} · `), `${data.title} `, verdictBadge(data.verdict));
}

/**
 * This run beside another of its task, opened where they part.
 * @param {OpenRun} run @param {AbortSignal} closed
 * @returns {Tab}
 */
export function sideBySide(run, closed) {
  if (!run.data.has_passing_trial) {
    const where = run.source.hasKernel ? "among these runs" : "in this report";
    const remedy = run.source.hasKernel ? " Load more trials, or another model's runs, with the same task_id." : "";
    return { element: notice(`No passing trial of this task is ${where}, so there is none to compare with.${remedy}`) };
  }
  const element = h("div", "twb-side-by-side", notice("Aligning the two runs…"));

  async function show() {
    /** @type {{other: string, pairs: Pair[]}} */
    const { other: otherId, pairs } = await run.ask("alignment");
    const parting = pairs.findIndex((pair) => pair.divergence);
    const other = await OpenRun.load(run.source, otherId, pairs[parting]?.step_b ?? 0);
    const resized = () => list.layout();

    /** @param {OpenRun} side @param {number | null} step */
    const half = (side, step) =>
      step === null
        ? h("div", "twb-gap", "No such step")
        : h(
            "div",
            { class: "twb-step", "aria-current": side === run && step === run.step, onclick: () => side.go(step) },
            h("span", "twb-step-number", String(step)),
            stepCard(side, step, { resized, brief: true }),
          );

    /** @param {number} index */
    function row(index) {
      const { step_a, step_b, status, divergence } = pairs[index];
      return h(
        "div",
        `twb-pair twb-${status}`,
        divergence && h("div", "twb-parting", "The runs part here"),
        half(run, step_a),
        h("span", { class: "twb-sign", title: status.replace(/_[ab]/, " in one run") }, SIGNS[status]),
        half(other, step_b),
      );
    }

    const list = new VirtualList({ "aria-label": "Aligned steps" }, { estimate: 64, row, closed });
    const same = parting < 0 && h("div", "twb-caption", "The two runs take the same actions.");
    fill(element, h("div", "twb-pair-titles", title(run, other), title(other, run)), same, list.element);
    list.reset(pairs.length);
    if (parting >= 0) list.reveal(parting);
    for (const side of [run, other]) side.on("content", closed, () => list.refresh());
    run.on("labels", closed, () => list.refresh());
    run.on("step", closed, () => {
      list.refresh();
      list.reveal(pairs.findIndex((pair) => pair.step_a === run.step));
    });
  }

  show().catch((error) => fill(element, notice(error)));
  return { element };
}
