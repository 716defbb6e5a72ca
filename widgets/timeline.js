/** @import { OpenRun } from "./open-run.js" */
/** @import { Tab } from "./run-view.js" */
import { stepCard } from "./card.js";
import { h, notice } from "./dom.js";
import { Folds } from "./episodes.js";
import { VirtualList } from "./virtual-list.js";

const MOST_INDENTS = 3;

/**
 * The steps, each followed by all that is below it. Parallel calls are logged first, and their sub-agents after.
 * @param {(number | null)[]} parent
 */
function underTheirParents(parent) {
  const children = Map.groupBy(parent.keys(), (step) => parent[step]);
  const ordered = [];
  const stack = (children.get(null) ?? []).reverse();
  for (let step = stack.pop(); step !== undefined; step = stack.pop()) {
    ordered.push(step);
    for (const child of children.get(step)?.reverse() ?? []) stack.push(child);
  }
  return ordered;
}

/**
 * A card per step. A long run is folded by episode.
 * @param {OpenRun} run @param {AbortSignal} closed
 * @returns {Tab}
 */
export function timeline(run, closed) {
  if (!run.length) return { element: notice("The log of this run has no steps.") };
  const { parent } = run.data.outline;

  const folds = new Folds(run, closed, "listitem", () => arrange(true));
  const steps = run.data.by_state ? [...parent.keys()] : underTheirParents(parent);
  let rows = folds.rows(steps);

  /** @param {boolean} keepPlace */
  function arrange(keepPlace) {
    rows = folds.rows(steps);
    list.reset(rows.length, keepPlace);
  }

  /** @param {number} index */
  function row(index) {
    const step = rows[index];
    if (typeof step !== "number") return folds.line(step);
    let depth = 0;
    for (let up = parent[step]; !run.data.by_state && up !== null && depth < MOST_INDENTS; up = parent[up]) depth++;
    return h(
      "div",
      {
        class: "twb-step",
        role: "listitem",
        "aria-current": step === run.step,
        "aria-posinset": step + 1,
        "aria-setsize": run.length,
        "data-step": step,
        style: `--depth:${depth}`,
        onclick: () => step !== run.step && run.go(step),
      },
      h("span", "twb-step-number", String(step)),
      stepCard(run, step, { resized: () => list.layout() }),
    );
  }

  const list = new VirtualList(
    { class: "twb-timeline", role: "list", "aria-label": "Steps" },
    { estimate: 72, row, closed },
  );
  arrange(false);
  list.reveal(rows.indexOf(run.step));
  run.on("content", closed, () => list.refresh());
  run.on("labels", closed, () => list.refresh());
  run.on("step", closed, () => {
    // Cards are kept, so that text being selected in one survives the click.
    if (run.search.text || run.matches.get(run.step)) list.refresh([rows.indexOf(run.step)]);
    for (const element of list.element.querySelectorAll(".twb-step")) {
      element.setAttribute("aria-current", String(element.getAttribute("data-step") === String(run.step)));
    }
    list.reveal(rows.indexOf(run.step));
  });

  return {
    element: folds.above(list.element),
    move: (by) => run.go(steps[steps.indexOf(run.step) + by] ?? run.step),
    toggle() {
      for (const fold of list.element.querySelectorAll("[aria-current=true] .twb-fold")) {
        /** @type {HTMLElement} */ (fold).click();
      }
    },
  };
}
