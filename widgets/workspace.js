/** @import { LabelBook } from "./label-book.js" */
/** @import { Labelling, Source } from "./types.js" */
import { categoryCounts } from "./category-counts.js";
import { fill, h } from "./dom.js";
import { bindKeys } from "./keyboard.js";
import { labelLanes } from "./label-lanes.js";
import { Opinions } from "./label-opinions.js";
import { LabelPanel } from "./label-panel.js";
import { showMatches } from "./matches.js";
import { showCause } from "./run-cause.js";
import { RunList } from "./run-list.js";
import { RunView } from "./run-view.js";

/** @type {Record<string, string>} */
const MODES = {
  blind: "You see no suggestions and nobody else's labels on this run.",
  assisted: "Suggestions are shown, and your label records that they were.",
};

/** Show each run's labels where there is no panel to edit them. @param {RunView} view */
function showLabels(view) {
  const show = async () => view.run?.setLabels(await view.run.ask("labels"));
  view.addEventListener("open", show);
  show();
}

/**
 * Add to each run its mode, a lane for each annotator and, for an adjudicator, what each decided.
 * @param {RunView} view @param {LabelBook} book @param {Opinions | null} opinions
 */
function showStudyMarks(view, book, opinions) {
  let shown = new AbortController();
  function show() {
    const { run } = view;
    const strip = view.element.querySelector(".twb-strip");
    shown.abort();
    shown = new AbortController();
    if (!run || !strip) return;
    const { mode = "" } = run.data;
    const badge = mode in MODES && h("span", { class: `twb-badge twb-mode-${mode}`, title: MODES[mode] }, mode);
    if (badge) view.element.querySelector(".twb-badge")?.after(badge);
    if (opinions) strip.after(opinions.cards(run, shown.signal));
    strip.after(labelLanes(run, strip, () => book.mine(run.data.run_id), shown.signal));
  }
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
  if (root.closest(".twb-explorer")) list.element.append(categoryCounts(source));

  source.watch("runs_version", () => view.forget());

  const labelling = await asked;
  const panel = labelling && new LabelPanel(source, labelling, view, list, () => showKeys());
  const opinions = panel && labelling.role === "adjudicator" ? new Opinions(view, panel.book) : null;
  if (panel) {
    columns.append(panel.element);
    showStudyMarks(view, panel.book, opinions);
  } else showLabels(view);
  showCause(view, source, panel);

  async function prefetchNext() {
    for (const index of new Set([list.beside(1), panel?.upcoming() ?? -1])) {
      const next = await list.rowAt(index);
      if (!next) continue;
      view.prefetch(next.run_id, next.opens_at);
      panel?.book.prefetch(next.run_id);
    }
  }
  view.addEventListener("open", prefetchNext);
  list.addEventListener("change", prefetchNext);

  const showKeys = bindKeys(root, [
    { keys: ["n", "p"], does: "next and previous run", press: (i) => list.open(list.beside(i ? -1 : 1)) },
    // Without suspects or findings, the brackets are free for the annotators' marks.
    ...view.keys().filter(({ keys }) => !opinions || !keys.includes("]")),
    ...(root.closest(".twb-explorer") ? showMatches(view, source) : []),
    ...(opinions?.keys() ?? []),
    ...(panel?.keys() ?? []),
  ]);
  if (root.closest(".twb-page")) root.focus();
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
