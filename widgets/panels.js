/** @import { Source } from "./types.js" */
import { atlas } from "./atlas.js";
import { causes } from "./causes.js";
import { fill, h, notice } from "./dom.js";
import { header, TABS } from "./header.js";
import { historyTab } from "./history.js";
import { focusKeys, holdKeys } from "./keyboard.js";
import { studyHeader } from "./study-header.js";
import { desk, singleRun } from "./workspace.js";

/** @type {Record<string, (root: HTMLElement, source: Source) => unknown>} */
const PANELS = {
  header,
  causes,
  atlas,
  history: historyTab,
  desk,
  study: studyHeader,
  timeline: singleRun("timeline"),
  tree: singleRun("tree"),
  compare: singleRun("compare"),
};

/** The header, and under it one tab at a time. @param {HTMLElement} root @param {Source} source */
function explorer(root, source) {
  const top = h("div");
  const bodies = Object.entries(TABS).map(([name, { title, panel }]) => {
    const body = h("div", { class: "twb-tab", role: "tabpanel", "aria-label": title });
    return { name, panel, body };
  });
  function show() {
    // Focus that falls to the page would hand the next keys to the notebook.
    const hadKeys = bodies.some(({ body }) => body.contains(document.activeElement));
    for (const { name, body } of bodies) body.hidden = name !== source.get("tab");
    if (hadKeys) focusKeys(root);
  }
  root.classList.add("twb-explorer");
  fill(root, top, ...bodies.map(({ body }) => body));
  show();
  source.watch("tab", show);
  mount("header", top, source);
  for (const { panel, body } of bodies) mount(panel, body, source);
}

/**
 * Show one panel in `root`.
 * @param {string} name @param {HTMLElement} root @param {Source} source
 */
export async function mount(name, root, source) {
  if (name === "explorer") return explorer(root, source);
  root.classList.add("twb", `twb-${name}-panel`);
  root.classList.toggle("twb-desk", name === "desk");
  holdKeys(root);
  try {
    await PANELS[name](root, source);
  } catch (error) {
    fill(root, notice(/** @type {Error} */ (error)));
  }
}
