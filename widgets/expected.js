/** @import { OpenRun } from "./open-run.js" */
/** @import { Tab } from "./run-view.js" */
import { blockText } from "./block.js";
import { h } from "./dom.js";
import { bytes } from "./format.js";

/**
 * The answer key and the grader's output.
 * @param {OpenRun} run
 * @returns {Tab}
 */
export function expectedTab(run) {
  const sections = run.data.expected.flatMap(({ title, blocks }) => [
    h("div", "twb-heading", title),
    ...blocks.map((block) =>
      h(
        "div",
        "twb-block twb-result-block",
        block.name && h("span", "twb-block-name", block.name),
        blockText(block),
        !block.whole &&
          h("div", "twb-block-controls", `The beginning of ${bytes(block.size)}; runs["reference"] has it all.`),
      ),
    ),
  ]);
  return { element: h("div", "twb-expected", ...sections) };
}
