/** @import { OpenRun } from "./open-run.js" */
import { blockView, highlighted } from "./block.js";
import { button, fill, h } from "./dom.js";
import { duration } from "./format.js";
import { focusKeys } from "./keyboard.js";
import { findingNote, LABEL_GLYPHS, labelAuthor, stepMarks, withStepLinks } from "./marks.js";
import { moreLike } from "./matches.js";

const MOST_FINDINGS = 2;

/**
 * One step: who did what, its result, and what was found there.
 * @param {OpenRun} run @param {number} step
 * @param {{resized: () => void, brief?: boolean}} options `brief` folds tightly and leaves out the notes.
 */
export function stepCard(run, step, { resized, brief = false }) {
  const { outline } = run.data;
  const kind = outline.kind[step];
  const data = run.steps.peek(step);
  const findings = run.findingsAt.get(step) ?? [];
  const found = findings.slice(0, MOST_FINDINGS).map((finding) => finding.quote ?? "");
  const quotes = [run.search.text, run.matches.get(step) ?? "", ...found];
  // Only the explorer has tabs, and a corpus to search.
  const offersLike = run.source.hasKernel && run.source.get("tab") && !brief && kind !== "system";
  const seconds = outline.duration[step];
  /** @param {MouseEvent} event */
  function more(event) {
    event.stopPropagation(); // Or the card would take the cursor back from the first match.
    moreLike(run, step);
    focusKeys(head);
  }
  const head = h(
    "div",
    "twb-card-head",
    h(
      "span",
      "twb-marks",
      offersLike && button("twb-more-like", more, "more like this"),
      run.matches.has(step) && h("mark", "twb-match-mark", "match"),
      ...stepMarks(run, step),
      seconds ? h("span", "twb-muted", duration(seconds)) : null,
    ),
    h("span", "twb-muted", speaker(run, step), " "),
    data?.tool && h("code", {}, h("b", {}, data.tool), ...highlighted(data.signature, quotes)),
  );
  const tight = brief || kind === "system";
  const blocks = data?.blocks.map((block, index) => blockView(run, step, index, block, { quotes, tight, resized }));
  // A short remark fits on the line that names its speaker.
  const only = data?.blocks.length === 1 && !data.tool ? data.blocks[0] : null;
  if (blocks && only && only.text.length < 160 && !only.text.includes("\n")) head.append(...blocks.splice(0));

  const state = outline.error[step] ? "twb-failed-step" : "";
  return h(
    "div",
    `twb-card twb-kind-${kind} ${state}`,
    head,
    ...(blocks ?? [h("div", "twb-muted", run.steps.error?.message ?? "Loading…")]),
    ...Array.from({ length: brief ? 0 : (data?.images ?? 0) }, (_, index) => screenshot(run, step, index, resized)),
    ...(brief ? [] : notes(run, step)),
  );
}

/** @param {OpenRun} run @param {number} step */
export function speaker(run, step) {
  const kind = run.data.outline.kind[step];
  const actor = run.actorAt(step);
  return ["thought", "system"].includes(kind) && actor !== kind ? `${actor} · ${kind}` : actor;
}

/** @param {OpenRun} run @param {number} step */
function notes(run, step) {
  const findings = run.findingsAt.get(step) ?? [];
  const suspect = run.suspectAt.get(step);
  const others = findings.slice(MOST_FINDINGS);
  const showOthers = () => {
    run.unfolded.set(`${step}/findings`, 0);
    run.emit("content");
  };
  const shown = run.unfolded.has(`${step}/findings`) ? findings : findings.slice(0, MOST_FINDINGS);
  const titles = [...new Set(others.map((finding) => finding.title.toLowerCase()))].join(", ");
  return [
    ...shown.map((finding) => findingNote(run, finding)),
    shown.length < findings.length && button("twb-also", showOthers, `▸ Also: ${titles}`),
    suspect && !findings.length && h("div", "twb-reason", "▲ ", ...withStepLinks(run, suspect.reason)),
    ...run.labels
      .filter((label) => label.step === step && (label.note || label.category || !label.editable))
      .map((label) =>
        h(
          "div",
          "twb-label-note",
          h("b", {}, `${LABEL_GLYPHS[label.kind]} ${label.kind} (${labelAuthor(label)})`),
          label.category && ` · ${label.category_name ?? label.category}`,
          label.note && `: ${label.note}`,
        ),
      ),
  ];
}

/** @param {OpenRun} run @param {number} step @param {number} index @param {() => void} resized */
function screenshot(run, step, index, resized) {
  const frame = h("div", "twb-screenshot twb-muted", "Loading the image…");
  run.ask("image", { step, index }).then(
    // The source answers with a data: address only, so nothing remote is ever fetched.
    (src) => {
      const image = h("img", { src, alt: `Image ${index + 1} of step ${step}`, onload: resized });
      fill(frame, h("button", { title: "Enlarge", onclick: () => enlarge(image) }, image));
    },
    (error) => fill(frame, error.message),
  );
  return frame;
}

/** Show an image over the whole window, until a click or a key. @param {HTMLElement} image */
function enlarge(image) {
  const panel = /** @type {HTMLElement} */ (image.closest(".twb"));
  const large = h("dialog", { class: "twb-enlarged", "data-lm-suppress-shortcuts": "true" }, image.cloneNode());
  /** @param {Event} event */
  function close(event) {
    event.preventDefault();
    event.stopPropagation();
    large.remove();
    panel.focus({ preventScroll: true });
  }
  large.onclick = large.onkeydown = close;
  // Outside the panel, whose keys would label the run behind it.
  document.body.append(large);
  large.showModal();
}
