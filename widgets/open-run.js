/** @import { Label, RunData, Source, StepData } from "./types.js" */
import { Pages } from "./pages.js";

const STEPS_PER_PAGE = 40;
/** Lower ranks would mark half of a short run. They are listed under Findings. */
const MARKED_RANKS = 3;

/**
 * One run as the strip, the timeline and the tree share it.
 * Emits "step" (the current step moved), "content" (text or a search arrived) and "labels".
 */
export class OpenRun extends EventTarget {
  step = 0;
  /** @type {Label[]} */
  labels = [];
  search = { text: "", steps: /** @type {number[]} */ ([]) };
  /** The words to mark at each step that the explorer's filters matched. @type {Map<number, string>} */
  matches = new Map();
  /** The blocks that are unfolded, as "step/block", with where their shown part starts. @type {Map<string, number>} */
  unfolded = new Map();

  /** @param {Source} source @param {RunData} data */
  constructor(source, data) {
    super();
    this.source = source;
    this.data = data;
    this.length = data.outline.kind.length;
    this.findingsAt = Map.groupBy(data.findings ?? [], (finding) => finding.step);
    this.suspectAt = new Map(data.suspects.slice(0, MARKED_RANKS).map((suspect) => [suspect.step, suspect]));
    /** @type {Pages<StepData>} */
    this.steps = new Pages(
      STEPS_PER_PAGE,
      (start, count) => this.ask("steps", { start, count }),
      () => this.emit("content"),
    );
  }

  /**
   * Load a run, with the text around `step`.
   * @param {Source} source @param {string} runId @param {number | null} step
   */
  static async load(source, runId, step) {
    // Both are sent for at once, which saves a trip to the kernel.
    const start = Math.max(0, step ?? 0) - (Math.max(0, step ?? 0) % STEPS_PER_PAGE);
    const [data, first] = await Promise.all([
      source.ask("run", { run_id: runId }),
      source.ask("steps", { run_id: runId, start, count: STEPS_PER_PAGE }),
    ]);
    const run = new OpenRun(source, data);
    run.steps.put(start, first);
    await run.steps.load(Math.max(0, Math.min(run.length - 1, step ?? 0)));
    return run;
  }

  /** @param {string} request @param {object} [args] */
  ask(request, args) {
    return this.source.ask(request, { run_id: this.data.run_id, ...args });
  }

  /** @param {string} event */
  emit(event) {
    this.dispatchEvent(new Event(event));
  }

  /** @param {string} event @param {AbortSignal} signal @param {() => void} listener */
  on(event, signal, listener) {
    this.addEventListener(event, listener, { signal });
  }

  /** @param {number} step */
  go(step) {
    this.step = Math.max(0, Math.min(this.length - 1, step));
    this.emit("step");
    for (const near of [this.step + STEPS_PER_PAGE / 2, this.step - STEPS_PER_PAGE / 2]) {
      if (near >= 0 && near < this.length) this.steps.load(near);
    }
  }

  /** Go to the nearest of `steps` in a direction, wrapping round. @param {number[]} steps @param {1 | -1} direction */
  goAmong(steps, direction) {
    const ordered = steps.toSorted((a, b) => (a - b) * direction);
    if (ordered.length) this.go(ordered.find((step) => (step - this.step) * direction > 0) ?? ordered[0]);
  }

  /** The steps with a suspect or a finding. */
  flagged() {
    return [...this.suspectAt.keys(), ...this.findingsAt.keys()].filter((step) => step !== null);
  }

  /** @param {Label[]} labels */
  setLabels(labels) {
    this.labels = labels;
    this.emit("labels");
  }

  /** @param {string} text */
  async find(text) {
    const search = { text, steps: [] };
    this.search = search;
    if (text) search.steps = await this.ask("find", { text });
    this.emit("content");
  }

  /** @param {number} step */
  actorAt(step) {
    return this.data.actors[this.data.outline.actor[step]];
  }
}
