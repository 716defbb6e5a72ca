/** Someone who does nothing for longer than this has gone away. */
const LONGEST_PAUSE_MS = 120_000;

/** The time spent on each run, over all visits to it, without breaks or time in another tab. */
export class Stopwatch {
  /** @type {Map<string, number>} */
  #spent = new Map();
  /** @type {string | null} */
  #runId = null;
  #since = performance.now();
  #hidden = document.hidden;

  /** @param {AbortSignal} closed */
  constructor(closed) {
    for (const event of ["keydown", "pointerdown", "wheel", "visibilitychange"]) {
      document.addEventListener(event, () => this.#lap(), { capture: true, passive: true, signal: closed });
    }
  }

  /** @param {string | null} runId */
  switchTo(runId) {
    this.#lap();
    this.#runId = runId;
  }

  /** @param {string} runId */
  seconds(runId) {
    this.#lap();
    return (this.#spent.get(runId) ?? 0) / 1000;
  }

  /** Start again from nothing, on the same run. */
  reset() {
    this.#lap();
    this.#spent.clear();
  }

  #lap() {
    const now = performance.now();
    const lap = this.#hidden ? 0 : Math.min(now - this.#since, LONGEST_PAUSE_MS);
    if (this.#runId !== null) this.#spent.set(this.#runId, (this.#spent.get(this.#runId) ?? 0) + lap);
    [this.#since, this.#hidden] = [now, document.hidden];
  }
}
