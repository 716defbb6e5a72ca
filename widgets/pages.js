/**
 * A long list that is fetched a page at a time, as its entries are wanted.
 * @template T
 */
export class Pages {
  /** @type {Map<number, T>} */
  #entries = new Map();
  /** @type {Map<number, Promise<void>>} */
  #requests = new Map();
  /** @type {Error | null} */
  error = null;
  #size;
  #fetch;
  #arrived;

  /**
   * @param {number} size
   * @param {(start: number, count: number) => Promise<T[]>} fetch
   * @param {() => void} arrived
   */
  constructor(size, fetch, arrived) {
    this.#size = size;
    this.#fetch = fetch;
    this.#arrived = arrived;
  }

  /** The entry if it is here; if not, it is sent for. @param {number} index */
  peek(index) {
    if (!this.#entries.has(index)) this.load(index);
    return this.#entries.get(index);
  }

  /** @param {number} index */
  async load(index) {
    const start = index - (index % this.#size);
    if (!this.#requests.has(start)) this.#requests.set(start, this.#receive(start));
    await this.#requests.get(start);
    return this.#entries.get(index);
  }

  /** Keep a page that is already at hand. @param {number} start @param {T[]} entries */
  put(start, entries) {
    for (const [offset, entry] of entries.entries()) this.#entries.set(start + offset, entry);
    this.#requests.set(start, Promise.resolve());
  }

  /** @param {number} start */
  async #receive(start) {
    try {
      this.put(start, await this.#fetch(start, this.#size));
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    this.#arrived();
  }
}
