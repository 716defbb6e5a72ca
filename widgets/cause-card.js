/** @import { CauseRow } from "./causes.js" */
/** @import { Source } from "./types.js" */
import { button, fill, h, withCode } from "./dom.js";
import { readRuns } from "./filters.js";
import { BASES, CHANGE_GLYPHS, counted, percent, spending } from "./format.js";

/** What became of a save, kept while the same card is drawn again. @type {WeakMap<Source, HTMLElement>} */
const outcomes = new WeakMap();

/**
 * One row of the tree: how much it matters, what to try, and three examples.
 * @param {CauseRow} row @param {CauseRow | undefined} parent
 * @param {string[]} sides @param {Source} source @param {boolean} takesLabels
 */
export function causeCard(row, parent, sides, source, takesLabels) {
  const { key, name, about, advice, runs, passing, examples } = row;

  /** @param {CauseRow["examples"][0]} example */
  function open({ run_id, step }) {
    readRuns(source, key, name, { run_id, step });
  }
  /** @param {CauseRow["examples"][0]} example */
  const example = (example) =>
    button(
      "twb-example",
      () => open(example),
      h(
        "span",
        "twb-action",
        example.title,
        example.step !== null && ` · step ${example.step}`,
        example.side && h("span", "twb-muted", ` · ${example.side}`),
      ),
      h("span", { title: example.evidence }, ...withCode(example.evidence)),
    );
  function correct() {
    open(examples[0]);
    source.set("correcting", true);
  }
  if (outcomes.get(source)?.dataset.key !== key)
    outcomes.set(source, h("p", { class: "twb-saved-set twb-muted", role: "status", "data-key": key }));
  const saved = /** @type {HTMLElement} */ (outcomes.get(source));
  async function save() {
    const period = source.get("filters").find(({ kind }) => kind === "period")?.value ?? null;
    fill(saved, "Saving…");
    const reply = source.ask("save_regression_set", { ...row.saves_as, period });
    fill(saved, ...withCode(await reply.catch((error) => `Not saved. ${error.message}`)));
  }
  return [
    h(
      "div",
      "twb-cause-text",
      !!parent?.depth && h("div", "twb-muted", `${parent.name} ›`),
      h("h3", {}, name),
      h("p", "twb-muted", facts(row).join(" · ")),
      about && h("p", {}, about),
      advice && h("div", "twb-heading", "What to try"),
      advice && h("p", {}, ...withCode(advice)),
      runs > 0 && h("div", "twb-heading", "Examples"),
      ...examples.map(example),
      sides.length > 2 && bySide(row, sides),
    ),
    h(
      "div",
      "twb-cause-actions",
      runs > 0 &&
        button(
          "twb-main",
          () => readRuns(source, key, name),
          runs > 1 ? `Read the ${counted(runs, "run")}` : "Read the run",
        ),
      !!passing && button("", () => readRuns(source, `passing/${key}`, `Passing: ${name}`), `${passing} passing`),
      source.hasKernel && row.saves_as && button("", save, "Save as regression set"),
      takesLabels && button("", correct, row.source === "unknown" ? "Name the cause" : "Wrong cause?"),
      saved,
    ),
  ];
}

/** @param {CauseRow} row */
function facts({ runs, tasks, share: [share, low, high], bases, gain, uses_reference, totals }) {
  if (totals)
    return [`${counted(totals.moments, "time")} in ${counted(runs, "run")}`, ...spending(totals)].filter(Boolean);
  const counts = Object.entries(bases).map(([basis, n]) => (n === runs ? BASES[basis] : `${n} ${BASES[basis]}`));
  return [
    `${counted(runs, "run")} in ${counted(tasks, "task")}`,
    `${percent(share)} (${Math.round(100 * low)}–${Math.round(100 * high)})`,
    counts.join(", "),
    uses_reference && "by the answer key",
    gain && `fixing it gains at most ${(100 * gain).toFixed(1)} points`,
  ].filter(Boolean);
}

/** @param {CauseRow} row @param {string[]} sides */
function bySide({ changes }, sides) {
  const [baseline] = sides;
  const others = changes.toSorted((a, b) => sides.indexOf(a.side) - sides.indexOf(b.side));
  const all = [{ side: baseline, value: changes[0]?.baseline_value ?? 0, change: "unclear" }, ...others];
  const most = Math.max(0.001, ...all.map(({ value }) => value));
  return h(
    "div",
    "twb-sides",
    h(
      "div",
      { class: "twb-heading", title: `▲ and ▼ mark clear changes from ${baseline}` },
      "Share of each side's runs",
    ),
    ...all.flatMap(({ side, value, change }) => [
      h("span", { title: side }, side),
      h(
        "span",
        { class: `twb-${change}`, style: `--share:${(0.6 * value) / most}` },
        h("i", "twb-bar"),
        `${percent(value)} ${CHANGE_GLYPHS[change]}`,
      ),
    ]),
  );
}
