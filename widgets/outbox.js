/** @import { Change, Label, Source } from "./types.js" */

const RETRY_MS = 3000;

/**
 * Label changes that the kernel has not confirmed yet, sent one at a time and in order.
 *
 * They are also kept in the browser's storage, so those made while the kernel was dead are
 * delivered when the same labels folder is next opened.
 */
export class Outbox {
  /** @type {Change[]} */
  pending = [];
  /** Why the last attempt failed, if it did. @type {string | null} */
  error = null;
  #sending = false;
  #source;
  #prefix;
  #changed;

  /**
   * @param {Source} source
   * @param {string} store
   * @param {(confirmed?: {run_id: string, labels: Label[]}) => void} changed
   */
  constructor(source, store, changed) {
    this.#source = source;
    this.#prefix = `trajectory-workbench:unsaved:${store}:`;
    this.#changed = changed;
  }

  /** Deliver what an earlier view of this folder left, for the runs that this one has. */
  async resume() {
    /** @type {Change[]} */
    const left = Object.entries(localStorage)
      .filter(([key]) => key.startsWith(this.#prefix))
      .map(([, text]) => JSON.parse(text));
    if (!left.length) return;
    const here = new Set(await this.#source.ask("known_runs", { run_ids: left.map((change) => change.run_id) }));
    this.pending.push(...left.filter((change) => here.has(change.run_id)).sort((a, b) => a.made_at - b.made_at));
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
    while (this.pending.length && !this.#source.closed.aborted) {
      const [change] = this.pending;
      try {
        const labels = await this.#source.ask("change", { change });
        localStorage.removeItem(this.#prefix + change.id);
        this.pending.shift();
        this.error = null;
        this.#changed({ run_id: change.run_id, labels });
      } catch (error) {
        this.error = /** @type {Error} */ (error).message;
        this.#changed();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    this.#sending = false;
  }
}
