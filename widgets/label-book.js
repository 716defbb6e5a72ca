/** @import { Change, Cursor, Label, Labelling, RunData, Source, Work } from "./types.js" */
import { newId } from "./dom.js";
import { Stopwatch } from "./label-stopwatch.js";
import { Outbox } from "./outbox.js";

/** An annotator holds one of these per run. */
export const DECISIONS = ["critical", "clean", "unsure"];

/** The labels of each run as the annotator should see them: what is on disk, plus what is on its way. Emits "change". */
export class LabelBook extends EventTarget {
  /** Done, skipped or open again, for the runs marked in this view. @type {Map<string, string>} */
  statuses = new Map();
  /** @type {Map<string, Work>} */
  #confirmed = new Map();
  /** @type {Map<string, RunData>} */
  #runs = new Map();
  /** Seconds spent on each run before this view opened. @type {Map<string, number>} */
  #earlier = new Map();
  /** Each reverts a change, and says where that was. @type {(() => Cursor)[]} */
  #history = [];
  /** An undone label comes back under a new id. @type {Map<string, string>} */
  #restoredAs = new Map();
  #stopwatch;
  #adjudicating;
  #source;

  /** @param {Source} source @param {Labelling} labelling */
  constructor(source, labelling) {
    super();
    this.#source = source;
    this.#adjudicating = labelling.role === "adjudicator";
    this.#stopwatch = new Stopwatch(source.closed);
    this.annotator = labelling.annotator;
    this.outbox = new Outbox(source, labelling, (confirmed) => {
      if (confirmed) this.#confirmed.set(confirmed.run_id, confirmed.work);
      this.dispatchEvent(new Event("change"));
    });
  }

  /** Fetch a run's labels and put the clock on it. @param {RunData | undefined} run */
  async open(run) {
    this.#stopwatch.switchTo(run?.run_id ?? null);
    if (!run) return;
    const { run_id } = run;
    const first = !this.#runs.has(run_id);
    this.#runs.set(run_id, run);
    /** @type {Work} */
    const work = await this.#source.ask("work", { run_id });
    this.#confirmed.set(run_id, work);
    if (first) this.#earlier.set(run_id, work.seconds);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} name */
  async signIn(name) {
    this.annotator = await this.#source.ask("sign_in", { name });
  }

  /** @param {string} runId */
  labelsOf(runId) {
    let labels = this.#confirmed.get(runId)?.labels ?? [];
    for (const { run_id, add, remove } of this.outbox.pending) {
      if (run_id !== runId) continue;
      const replaced = new Set([...remove, ...add.map((label) => label.label_id)]);
      labels = [...labels.filter((label) => !replaced.has(label.label_id)), ...add];
    }
    return labels;
  }

  /** An adjudicator's own original is not among these: it stays as it is. @param {string} runId */
  mine(runId) {
    return this.labelsOf(runId).filter(
      ({ editable, annotator, mode }) =>
        editable && annotator === this.annotator && (mode === "adjudicated") === this.#adjudicating,
    );
  }

  /** @param {string} runId */
  verdictOn(runId) {
    const unsent = this.outbox.pending.findLast((change) => change.run_id === runId && "verdict" in change);
    return (unsent ?? this.#confirmed.get(runId))?.verdict ?? null;
  }

  /** How many of the annotator's labels on a run point at a step that is gone. @param {string} runId */
  orphansOn(runId) {
    return this.#confirmed.get(runId)?.orphaned ?? 0;
  }

  /** Whether the run has what it takes to be done. @param {string} runId */
  isAnswered(runId) {
    const labels = this.#adjudicating
      ? this.labelsOf(runId).filter(({ mode }) => mode === "adjudicated")
      : this.mine(runId);
    return (
      labels.some(({ kind }) => DECISIONS.includes(kind)) || (!this.#adjudicating && this.verdictOn(runId) !== null)
    );
  }

  /**
   * Add a label in place of those it supersedes. A critical step that moves keeps its category and note.
   * @param {string} runId @param {{kind: string, step: number | null, category?: string | null, note?: string}} fields
   */
  put(runId, fields) {
    const removed = this.mine(runId).filter(({ kind, step }) =>
      DECISIONS.includes(fields.kind) ? DECISIONS.includes(kind) : kind === fields.kind && step === fields.step,
    );
    const { category = null, note = "" } = removed.find(({ kind }) => kind === fields.kind) ?? {};
    const whose = { annotator: this.annotator ?? "", origin: "human", mode: this.#runs.get(runId)?.mode };
    this.#record(runId, [{ category, note, ...fields, ...whose, label_id: newId(), editable: true }], removed);
  }

  /** Add this label, or take it away if it is there. @param {string} runId @param {string} kind @param {number | null} step */
  toggle(runId, kind, step) {
    const same = this.mine(runId).filter((label) => label.kind === kind && label.step === step);
    if (same.length) this.#record(runId, [], same);
    else this.put(runId, { kind, step });
  }

  /** Give this verdict, or withdraw it if it is given. @param {string} runId @param {boolean} verdict */
  grade(runId, verdict) {
    const before = this.verdictOn(runId);
    this.#send(runId, { verdict: before === verdict ? null : verdict });
    this.#undoWith(runId, { verdict: before });
  }

  /** @param {string} runId @param {"done" | "skipped"} status */
  finish(runId, status) {
    this.#send(runId, { status });
    // After "done", undo goes straight to the label, which is what someone who was too quick wants back.
    if (status === "skipped") this.#undoWith(runId, { status: "open" });
  }

  /** Revert the last change. @returns {Cursor | undefined} Where it was made. */
  undo() {
    return this.#history.pop()?.();
  }

  /** @param {string} runId @param {Partial<Change>} fields */
  #undoWith(runId, fields) {
    this.#history.push(() => {
      this.#send(runId, fields);
      return { run_id: runId, step: null };
    });
  }

  /** @param {string} runId @param {Label[]} added @param {Label[]} removed */
  #record(runId, added, removed) {
    this.#replace(runId, added, removed);
    this.#history.push(() => {
      const restored = removed.map((label) => {
        const label_id = newId();
        for (const [original, id] of this.#restoredAs)
          if (id === label.label_id) this.#restoredAs.set(original, label_id);
        this.#restoredAs.set(label.label_id, label_id);
        return { ...label, label_id };
      });
      const taken = added.map((label) => ({
        ...label,
        label_id: this.#restoredAs.get(label.label_id) ?? label.label_id,
      }));
      this.#replace(runId, restored, taken);
      return { run_id: runId, step: [...restored, ...added][0].step };
    });
  }

  /** @param {string} runId @param {Label[]} add @param {Label[]} removed */
  #replace(runId, add, removed) {
    const decides = (/** @type {Label} */ { kind }) => DECISIONS.includes(kind);
    // A run whose answer is taken back is no longer done.
    const reopened = removed.some(decides) && !add.some(decides);
    this.#send(runId, { add, remove: removed.map((label) => label.label_id), ...(reopened && { status: "open" }) });
  }

  /** @param {string} runId @param {Partial<Change>} fields */
  #send(runId, fields) {
    const run = this.#runs.get(runId);
    if (fields.status) this.statuses.set(runId, fields.status);
    this.outbox.send({
      id: newId(),
      made_at: performance.timeOrigin + performance.now(),
      run_id: runId,
      run_length: run?.outline.kind.length ?? 0,
      annotator: this.annotator ?? "",
      mode: run?.mode,
      seconds: Math.round(10 * ((this.#earlier.get(runId) ?? 0) + this.#stopwatch.seconds(runId))) / 10,
      add: [],
      remove: [],
      ...fields,
    });
  }
}
