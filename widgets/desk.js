/** @import { Labelling, Source } from "./types.js" */
import { fill, h } from "./dom.js";
import { bindKeys } from "./keyboard.js";
import { LabelPanel } from "./label-panel.js";
import { RunList } from "./run-list.js";
import { RunView } from "./run-view.js";

/** Show each run's labels where there is no panel to edit them. @param {RunView} view */
function showLabels(view) {
  const show = async () => view.run?.setLabels(await view.run.ask("labels"));
  view.addEventListener("open", show);
  show();
}

/**
 * The runs, one run, and the label panel where the source takes labels.
 * @param {HTMLElement} root @param {Source} source
 */
export async function desk(root, source) {
  /** @type {Promise<Labelling | null>} */
  const asked = source.ask("labelling");
  const view = new RunView(source, "timeline");
  const list = new RunList(source);
  const columns = h("div", "twb-columns", list.element, view.element);
  fill(root, columns);

  async function prefetchNext() {
    const next = await list.neighbour(1);
    if (next) view.prefetch(next.run_id, next.opens_at);
  }
  view.addEventListener("open", prefetchNext);
  list.addEventListener("change", prefetchNext);
  source.watch("runs_version", () => view.forget());

  const labelling = await asked;
  const panel = labelling && new LabelPanel(source, labelling, view, list, () => showKeys());
  if (panel) columns.append(panel.element);
  else showLabels(view);
  const showKeys = bindKeys(root, [
    { keys: ["n", "p"], does: "next and previous run", press: (i) => list.move(i ? -1 : 1) },
    ...view.keys(),
    ...(panel?.keys() ?? []),
  ]);
}

/**
 * One run on its own.
 * @param {string} tab The tab it opens on.
 */
export function singleRun(tab) {
  return (/** @type {HTMLElement} */ root, /** @type {Source} */ source) => {
    const view = new RunView(source, tab);
    showLabels(view);
    root.classList.add("twb-single");
    fill(root, view.element);
    bindKeys(root, view.keys());
  };
}
