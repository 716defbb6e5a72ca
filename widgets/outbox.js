/** @import { Change, Labelling, Source, Work } from "./types.js" */

const RETRY_MS = 3000;

/**
 * Label changes that the kernel has not confirmed yet, sent one at a time and, for each run, in order.
 *
 * They are also kept in the browser's storage, so those made while the kernel was dead are
 * delivered when the same labels folder is next opened.
 */
export class Outbox {
  /** @type {Change[]} */
  pending = [];
  /** Why the last attempt failed, while any change is held up. @type {string | null} */
  error = null;
  #sending = false;
  #source;
  #labelling;
  #prefix;
  #changed;

  /**
   * @param {Source} source
   * @param {Labelling} labelling
   * @param {(confirmed?: {run_id: string, work: Work}) => void} changed
   */
  constructor(source, labelling, changed) {
    this.#source = source;
    this.#labelling = labelling;
    this.#prefix = `trajectory-workbench:unsaved:${labelling.store}:`;
    this.#changed = changed;
  }

  /** Deliver what an earlier view of this folder left. */
  async resume() {
    const { role, annotator } = this.#labelling;
    /** @type {Change[]} */
    const left = Object.entries(localStorage)
      .filter(([key]) => key.startsWith(this.#prefix))
      .map(([, text]) => JSON.parse(text))
      // Pending changes are drawn, and an annotator may be blind to everything but their own.
      .filter((change) => role !== "annotator" || (change.annotator === annotator && change.mode !== "adjudicated"));
    if (!left.length) return;
    const lengths = await this.#source.ask("run_lengths", { run_ids: left.map((change) => change.run_id) });
    // A step's number means nothing in a run that was read differently. Such a change waits for its own corpus.
    const here = left.filter((change) => lengths[change.run_id] === change.run_length);
    this.pending.push(...here);
    this.pending.sort((a, b) => a.made_at - b.made_at);
    this.#deliver();
  }

  /** @param {Change} change */
  send(change) {
    this.pending.push(change);
    this.#deliver();
    localStorage.setItem(this.#prefix + change.id, JSON.stringify(change));
  }

  async #deliver() {
    this.#changed();
    if (this.#sending) return;
    this.#sending = true;
    /** A change that is refused holds up its own run only. @type {Set<string>} */
    const refused = new Set();
    while (this.pending.length && !this.#source.closed.aborted) {
      const change = this.pending.find(({ run_id }) => !refused.has(run_id));
      if (!change) {
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        refused.clear();
        continue;
      }
      try {
        const work = await this.#source.ask("change", { change });
        localStorage.removeItem(this.#prefix + change.id);
        this.pending.splice(this.pending.indexOf(change), 1);
        if (!refused.size) this.error = null;
        this.#changed({ run_id: change.run_id, work });
      } catch (error) {
        refused.add(change.run_id);
        this.error = /** @type {Error} */ (error).message;
        this.#changed();
      }
    }
    this.#sending = false;
  }
}
