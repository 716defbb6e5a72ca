/** @import { OpenRun } from "./open-run.js" */
/** @import { Finding, Label, Verdict } from "./types.js" */
import { button, h, withCode } from "./dom.js";
import { percent } from "./format.js";

/** The severity from which a finding is marked. It is the same in views/advice.py. */
export const NOTABLE = 0.3;
/** Each kind of label has its own shape, so that none is told by colour alone. @type {Record<string, string>} */
export const LABEL_GLYPHS = { critical: "◆", error: "◇", symptom: "○", recovery: "↺" };
export const VERDICT_GLYPHS = { passed: "✓", failed: "✕", ungraded: "?" };

/** @param {Verdict} verdict */
export function verdictBadge(verdict) {
  return h("span", `twb-badge twb-${verdict}`, `${VERDICT_GLYPHS[verdict]} ${verdict}`);
}

/** Who made a label, and whether that was a person. @param {Label} label */
export function labelAuthor({ annotator, origin }) {
  if (origin === "human") return annotator;
  return origin === "model" ? `${annotator}, model-labelled` : origin;
}

/** The suspect and label marks of a step. @param {OpenRun} run @param {number} step */
export function stepMarks(run, step) {
  const suspect = run.suspectAt.get(step);
  const chance = suspect?.chance == null ? "" : ` · ${percent(suspect.chance)}`;
  const kinds = Map.groupBy(
    run.labels.filter((label) => label.step === step),
    (label) => label.kind,
  );
  return [
    suspect && h("span", { class: "twb-suspect", title: suspect.reason }, `▲ suspect ${suspect.rank}${chance}`),
    ...[...kinds].map(([kind, labels]) => {
      const ours = labels.some((label) => label.editable);
      const attributes = {
        class: `twb-labelled ${ours ? "" : "twb-given"}`,
        title: labels.map(labelAuthor).join(", "),
      };
      // A label that came with the logs must not be mistaken for the annotator's own.
      return h("span", attributes, ours ? `${LABEL_GLYPHS[kind]} ${kind}` : `${LABEL_GLYPHS[kind]} in the data`);
    }),
  ];
}

/** @param {OpenRun} run @param {number} step */
export function stepLink(run, step, text = `step ${step}`) {
  return button(
    "twb-link",
    (event) => {
      event.stopPropagation();
      run.go(step);
      run.emit("follow");
    },
    text,
  );
}

/** A sentence in which each "step N" is a link, unless it is quoted. @param {OpenRun} run @param {string} sentence */
export function withStepLinks(run, sentence) {
  return sentence.split(/("[^"]*"|\b[Ss]tep \d+\b)/).flatMap((part, index) => {
    if (index % 2 === 0) return withCode(part);
    const step = part.startsWith('"') ? Number.NaN : Number(part.slice("step ".length));
    return step < run.length ? stepLink(run, step, part) : part;
  });
}

/** @param {OpenRun} run @param {Finding} finding */
export function findingNote(run, finding) {
  const cited = new Set([finding.step, ...(finding.message.match(/(?<=\b[Ss]tep )\d+/g) ?? []).map(Number)]);
  const uncited = finding.evidence.filter((step) => !cited.has(step)).slice(0, 4);
  return h(
    "div",
    `twb-finding ${finding.severity < NOTABLE ? "twb-minor" : ""}`,
    h("b", {}, `${finding.title}. `),
    ...withStepLinks(run, finding.message),
    ...uncited.flatMap((step, index) => [index ? ", " : " See ", stepLink(run, step)]),
    uncited.length > 0 && ".",
    finding.uses_reference && h("span", "twb-tag", "answer key"),
  );
}
