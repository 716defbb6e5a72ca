/** @import { Change, Label, Labelling, Source } from "./types.js" */
import { newId } from "./dom.js";
import { Outbox } from "./outbox.js";

/** An annotator holds one of these per run. */
const DECISIONS = ["critical", "clean", "unsure"];

/** The labels of each run as the annotator should see them: what is on disk, plus what is on its way. Emits "change". */
export class LabelBook extends EventTarget {
  /** @type {Map<string, Label[]>} */
  #confirmed = new Map();
  /** @type {{run_id: string, added: Label[], removed: Label[]}[]} */
  #history = [];
  /** An undone label comes back under a new id. @type {Map<string, string>} */
  #restoredAs = new Map();
  #openedAt = performance.now();
  #source;

  /** @param {Source} source @param {Labelling} labelling */
  constructor(source, { store, annotator }) {
    super();
    this.#source = source;
    this.annotator = annotator;
    this.outbox = new Outbox(source, store, (confirmed) => {
      if (confirmed) this.#confirmed.set(confirmed.run_id, confirmed.labels);
      this.dispatchEvent(new Event("change"));
    });
  }

  /** Fetch a run's labels and start its clock. @param {string} runId */
  async open(runId) {
    this.#openedAt = performance.now();
    this.#confirmed.set(runId, await this.#source.ask("labels", { run_id: runId }));
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} name */
  async signIn(name) {
    this.annotator = await this.#source.ask("sign_in", { name });
  }

  /** @param {string} runId */
  labelsOf(runId) {
    let labels = this.#confirmed.get(runId) ?? [];
    for (const { run_id, add, remove } of this.outbox.pending) {
      if (run_id !== runId) continue;
      const replaced = new Set([...remove, ...add.map((label) => label.label_id)]);
      labels = [...labels.filter((label) => !replaced.has(label.label_id)), ...add];
    }
    return labels;
  }

  /** @param {string} runId */
  mine(runId) {
    return this.labelsOf(runId).filter((label) => label.editable && label.annotator === this.annotator);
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
    const annotator = this.annotator ?? "";
    const label = { category, note, ...fields, label_id: newId(), annotator, origin: "human", editable: true };
    this.#record(runId, [label], removed);
  }

  /** Add this label, or take it away if it is there. @param {string} runId @param {string} kind @param {number | null} step */
  toggle(runId, kind, step) {
    const same = this.mine(runId).filter((label) => label.kind === kind && label.step === step);
    if (same.length) this.#record(runId, [], same);
    else this.put(runId, { kind, step });
  }

  /** @param {string} runId @param {Pick<Change, "status" | "verdict">} fields */
  mark(runId, fields) {
    this.#send(runId, fields);
  }

  /** Revert the last change. @returns {import("./types.js").Cursor | null} Where it was made. */
  undo() {
    const last = this.#history.pop();
    if (!last) return null;
    const remove = last.added.map(({ label_id }) => this.#restoredAs.get(label_id) ?? label_id);
    const add = last.removed.map((label) => {
      const restored = { ...label, label_id: newId() };
      const original = [...this.#restoredAs].find(([, id]) => id === label.label_id)?.[0];
      this.#restoredAs.set(original ?? label.label_id, restored.label_id).set(label.label_id, restored.label_id);
      return restored;
    });
    this.#send(last.run_id, { add, remove });
    return { run_id: last.run_id, step: [...add, ...last.added][0].step };
  }

  /** @param {string} runId @param {Label[]} added @param {Label[]} removed */
  #record(runId, added, removed) {
    this.#history.push({ run_id: runId, added, removed });
    this.#send(runId, { add: added, remove: removed.map((label) => label.label_id) });
  }

  /** @param {string} runId @param {Partial<Change>} fields */
  #send(runId, fields) {
    const now = performance.now();
    this.outbox.send({
      id: newId(),
      made_at: performance.timeOrigin + now,
      run_id: runId,
      annotator: this.annotator ?? "",
      seconds: Math.round((now - this.#openedAt) / 100) / 10,
      add: [],
      remove: [],
      ...fields,
    });
  }
}
