/** @import { Change, Conflict, Cursor, Label, Labelling, RunData, Source, Version, Work } from "./types.js" */
import { newId } from "./dom.js";
import { Stopwatch } from "./label-stopwatch.js";
import { Outbox } from "./outbox.js";

/** An annotator holds one of these per run. */
export const DECISIONS = ["critical", "clean", "unsure"];

/** @typedef {Pick<Label, "kind" | "step"> & Partial<Label>} LabelFields */

/** A note on a run waits for the run's decision, which takes it over. @param {{kind: string}} label */
const isOnRun = ({ kind }) => DECISIONS.includes(kind) || kind === "note";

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
  /** A label gets a new id when it is restored, and as its note is typed. @type {Map<string, string>} */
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
    /** Null until someone has signed in. */
    this.annotator = labelling.annotator;
    this.outbox = new Outbox(source, labelling, (confirmed) => {
      if (confirmed?.change.annotator === this.annotator) this.#confirmed.set(confirmed.change.run_id, confirmed.work);
      this.dispatchEvent(new Event("change"));
    });
  }

  /** Fetch a run's labels and put the clock on it. @param {RunData | undefined} run */
  async open(run) {
    this.#stopwatch.switchTo(run?.run_id ?? null);
    if (!run) return;
    this.#runs.set(run.run_id, run);
    await this.#fetch(run.run_id);
    this.dispatchEvent(new Event("change"));
  }

  /** Have a run's labels at hand when it opens, even if the kernel is busy by then. @param {string} runId */
  prefetch(runId) {
    // A failure is reported when the run is opened.
    if (!this.#confirmed.has(runId)) this.#fetch(runId).catch(() => {});
  }

  /** @param {string} name @returns {Promise<string>} The name as the folder spells it. */
  async signIn(name) {
    const accepted = await this.#source.ask("sign_in", { name });
    if (accepted !== this.annotator) {
      for (const kept of [this.#confirmed, this.#earlier, this.statuses]) kept.clear();
      this.#history = [];
      // Reading before anyone signed in counts for whoever does.
      if (this.annotator) this.#stopwatch.reset();
    }
    this.annotator = accepted;
    return accepted;
  }

  /** What the kernel last said of a run. @param {string} runId */
  workOn(runId) {
    return this.#confirmed.get(runId);
  }

  /** @param {string} runId */
  labelsOf(runId) {
    let labels = this.#confirmed.get(runId)?.labels ?? [];
    for (const { run_id, add, replaces, annotator } of this.outbox.pending) {
      if (run_id !== runId) continue;
      const replaced = new Set([...replaces, ...add.map((label) => label.label_id)]);
      labels = [...labels.filter((label) => label.annotator !== annotator || !replaced.has(label.label_id)), ...add];
    }
    return labels;
  }

  /** Those that are not settled yet. @param {string} runId */
  conflictsOn(runId) {
    const settled = this.outbox.pending.flatMap(({ rivals = [] }) => rivals);
    const conflicts = this.#confirmed.get(runId)?.conflicts ?? [];
    return conflicts.filter(({ rivals }) => rivals.some(({ label_id }) => !settled.includes(label_id)));
  }

  /** An adjudicator's own original is not among these: it stays as it is. @param {string} runId */
  mine(runId) {
    return this.labelsOf(runId).filter(
      ({ editable, annotator, mode }) =>
        editable && annotator === this.annotator && (mode === "adjudicated") === this.#adjudicating,
    );
  }

  /** The annotator's decision on a run, or else their note on it. @param {string} runId */
  decisionOn(runId) {
    const labels = this.mine(runId).filter(isOnRun);
    return labels.find(({ kind }) => kind !== "note") ?? labels.at(0);
  }

  /** @param {string} runId */
  verdictOn(runId) {
    return (this.#unsent(runId, "verdict") ?? this.#confirmed.get(runId))?.verdict ?? null;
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
   * Add a label in place of those that it supersedes. A run's decision keeps its note when it changes,
   * and a critical step that moves keeps its category too.
   * @param {string} runId @param {LabelFields} fields
   */
  put(runId, fields) {
    const orphaned = this.#confirmed.get(runId)?.orphaned ?? [];
    const removed = isOnRun(fields)
      ? [...orphaned, ...this.mine(runId)].filter(isOnRun)
      : this.mine(runId).filter(({ kind, step }) => kind === fields.kind && step === fields.step);
    const { category = null, category_name, taxonomy } = removed.findLast(({ kind }) => kind === fields.kind) ?? {};
    const note = [...new Set(removed.map((label) => label.note))].filter(Boolean).join("\n");
    this.#record(runId, [this.#label(runId, { category, category_name, taxonomy, note, ...fields })], removed);
  }

  /**
   * Begin to edit a label's note. Each save replaces the version that the typing began on, or the save before
   * it, whatever has become of the label meanwhile. One undo takes back all of them.
   * @param {string} runId @param {Label | undefined} label With none, the note is on the run.
   */
  editNote(runId, label) {
    let [base, isFirst] = [label, true];
    /** @param {string} note */
    const labelsWith = (note) => {
      const fields = { kind: "note", step: null, ...label, note };
      return note || fields.kind !== "note" ? [this.#label(runId, fields)] : [];
    };
    return {
      /** Keep it in the browser, in case the tab goes before the next save. @param {string} note */
      draft: (note) => this.outbox.keepDraft(this.#replacement(runId, labelsWith(note), base ? [base] : [])),
      /** @param {string} note */
      save: (note) => {
        if (note !== (base?.note ?? "")) {
          const [added, removed] = [labelsWith(note), base ? [base] : []];
          if (isFirst || !base || !added.length) this.#record(runId, added, removed);
          else {
            this.#rename(base.label_id, added[0].label_id);
            this.outbox.send(this.#replacement(runId, added, removed));
          }
          [base, isFirst] = [added.at(0), false];
        }
        this.outbox.keepDraft(null);
      },
    };
  }

  /**
   * Add this label, or take it away if it is there.
   * @param {string} runId @param {string} kind @param {number | null} step
   * @returns {Label[]} What was taken away.
   */
  toggle(runId, kind, step) {
    const same = this.mine(runId).filter((label) => label.kind === kind && label.step === step);
    if (same.length) this.#record(runId, [], same);
    else this.put(runId, { kind, step });
    return same;
  }

  /** @param {string} runId @param {Conflict} conflict @param {Version | null} kept */
  settle(runId, { current, rivals }, kept) {
    const change = this.#change(runId, {
      keep: kept?.label_id ?? null,
      rivals: rivals.map(({ label_id }) => label_id),
    });
    if (kept !== current) {
      change.replaces = current ? [current.label_id] : [];
      // The kernel stores the kept version under the id of the change.
      if (kept?.event === "label") change.add = [{ ...this.#label(runId, kept), label_id: change.id }];
    }
    this.outbox.send(change);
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
    this.outbox.send(this.#replacement(runId, added, removed));
    this.#history.push(() => {
      // A label whose step is gone cannot be made again.
      const restored = removed
        .filter(({ kind, step }) => step !== null || (isOnRun({ kind }) && kind !== "critical"))
        .map((label) => ({ ...label, label_id: this.#rename(label.label_id, newId()) }));
      const taken = added.map((label) => ({
        ...label,
        label_id: this.#restoredAs.get(label.label_id) ?? label.label_id,
      }));
      this.outbox.send(this.#replacement(runId, restored, taken));
      return { run_id: runId, step: [...restored, ...added].at(0)?.step ?? null };
    });
  }

  /** @param {string} before @param {string} after */
  #rename(before, after) {
    for (const [original, id] of this.#restoredAs) if (id === before) this.#restoredAs.set(original, after);
    this.#restoredAs.set(before, after);
    return after;
  }

  /** @param {string} runId */
  async #fetch(runId) {
    const { annotator } = this;
    /** @type {Work} */
    const work = await this.#source.ask("work", { run_id: runId, annotator });
    if (annotator !== this.annotator) return;
    this.#confirmed.set(runId, work);
    if (!this.#earlier.has(runId)) this.#earlier.set(runId, work.seconds);
  }

  /** @param {string} runId @param {"verdict" | "status"} field */
  #unsent(runId, field) {
    return this.outbox.pending.findLast((c) => c.run_id === runId && c.annotator === this.annotator && field in c);
  }

  /** @param {string} runId @param {LabelFields} fields @returns {Label} */
  #label(runId, fields) {
    const whose = { annotator: this.annotator ?? "", origin: "human", mode: this.#runs.get(runId)?.mode };
    return { category: null, note: "", ...fields, ...whose, label_id: newId(), editable: true };
  }

  /** @param {string} runId @param {Label[]} add @param {Label[]} removed */
  #replacement(runId, add, removed) {
    const decides = (/** @type {Label} */ { kind }) => DECISIONS.includes(kind);
    // A run whose answer is taken back is no longer done.
    const reopened = removed.some(decides) && !add.some(decides);
    // Deciding a run also overrules the other adjudicators' decisions that are on screen.
    const overruled = this.labelsOf(runId).filter(
      (label) => label.mode === "adjudicated" && label.annotator !== this.annotator && decides(label),
    );
    const replaces = [...removed, ...overruled].map((label) => label.label_id);
    return this.#change(runId, { add, replaces, ...(reopened && { status: "open" }) });
  }

  /** @param {string} runId @param {Partial<Change>} fields */
  #send(runId, fields) {
    this.outbox.send(this.#change(runId, fields));
  }

  /** @param {string} runId @param {Partial<Change>} fields @returns {Change} */
  #change(runId, fields) {
    const run = this.#runs.get(runId);
    const work = this.#confirmed.get(runId);
    const seen = [
      "status" in fields && (this.#unsent(runId, "status")?.id ?? work?.ids.mark),
      "verdict" in fields && (this.#unsent(runId, "verdict")?.id ?? work?.ids.verdict),
    ];
    if (fields.status) this.statuses.set(runId, fields.status);
    return {
      id: newId(),
      made_at: performance.timeOrigin + performance.now(),
      run_id: runId,
      run_length: run?.outline.kind.length ?? 0,
      run_version: work?.run_version,
      annotator: this.annotator ?? "",
      mode: run?.mode,
      seconds: Math.round(10 * ((this.#earlier.get(runId) ?? 0) + this.#stopwatch.seconds(runId))) / 10,
      add: [],
      ...fields,
      replaces: [...(fields.replaces ?? []), ...seen.flatMap((id) => id || [])],
    };
  }
}
