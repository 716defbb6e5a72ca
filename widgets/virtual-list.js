import { h, onResize } from "./dom.js";

const OVERSCAN = 160;

/**
 * A scrolling list that keeps only the visible rows, of any height, in the DOM.
 *
 * The position is a row and an offset into it, so the view holds still as other rows are measured.
 */
export class VirtualList {
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #heights = new Float32Array(0);
  #anchor = { index: 0, offset: 0 };
  #scrollTop = 0;
  #content = h("div", { class: "twb-list-content", role: "presentation" });
  #estimate;
  #makeRow;

  /**
   * @param {import("./dom.js").Attributes} attributes
   * @param {{estimate: number, row: (index: number) => HTMLElement, closed: AbortSignal}} options
   */
  constructor(attributes, { estimate, row, closed }) {
    this.#estimate = estimate;
    this.#makeRow = row;
    this.element = h("div", { ...attributes, onscroll: () => this.#scrolled() }, this.#content);
    this.element.classList.add("twb-list");
    onResize(this.element, closed, () => this.layout());
  }

  /** Start again with `count` rows, from the top unless `keepPlace`. @param {number} count */
  reset(count, keepPlace = false) {
    this.#heights = new Float32Array(count).fill(this.#estimate);
    if (!keepPlace || this.#anchor.index >= count) this.#anchor = { index: 0, offset: 0 };
    for (const index of this.#rows.keys()) if (!keepPlace || index >= count) this.#drop(index);
    this.refresh();
  }

  /** Make these rows anew, or all of them. @param {number[]} [indexes] */
  refresh(indexes = [...this.#rows.keys()]) {
    // All before any is measured, since the browser lays the list out again for each row that is added between.
    for (const index of indexes.filter((each) => this.#rows.has(each))) {
      this.#drop(index);
      this.#add(index);
    }
    this.layout();
  }

  /** Scroll as little as it takes to show a row; a distant one gets some context above it. @param {number} index */
  reveal(index) {
    const view = this.element.clientHeight;
    const top = this.#top(index) - this.#scrollTop;
    const height = this.#heights[index];
    if (!this.#rows.has(index) || !view) this.#anchor = { index, offset: -56 };
    else if (top < 0 || height > view) this.#anchor = { index, offset: 0 };
    else this.#anchor = { index, offset: -Math.min(top, view - height) };
    this.layout();
  }

  /** Measure and place the rows around the anchor. Call it after a row has changed its own height. */
  layout() {
    const count = this.#heights.length;
    const view = this.element.clientHeight;
    if (!view) return;
    let [first, end] = [this.#anchor.index, this.#anchor.index];
    let [above, below] = [-this.#anchor.offset, -this.#anchor.offset];
    while (end < count && below < view + OVERSCAN) below += this.#measure(end++);
    // Where the rows end short of the bottom, the scroll position will be pulled back by as much.
    const reach = -OVERSCAN - Math.max(0, view - below);
    while (first > 0 && above > reach) above -= this.#measure(--first);
    while (end < count && below - above < view + OVERSCAN) below += this.#measure(end++);

    for (const index of this.#rows.keys()) if (index < first || index >= end) this.#drop(index);
    this.#content.style.paddingTop = `${this.#top(first)}px`;
    this.#content.style.height = `${this.#top(count)}px`;
    const wanted = this.#top(this.#anchor.index) + this.#anchor.offset;
    if (Math.abs(this.element.scrollTop - wanted) >= 1) this.element.scrollTop = wanted;
    this.#scrollTop = this.element.scrollTop;
  }

  #scrolled() {
    if (!this.element.clientHeight || this.element.scrollTop === this.#scrollTop) return;
    let [index, offset] = [0, this.element.scrollTop];
    while (index < this.#heights.length - 1 && offset >= this.#heights[index]) offset -= this.#heights[index++];
    this.#anchor = { index, offset };
    this.layout();
  }

  /** @param {number} index */
  #add(index) {
    const row = this.#makeRow(index);
    const next = Math.min(...[...this.#rows.keys()].filter((other) => other > index));
    this.#content.insertBefore(row, this.#rows.get(next) ?? null);
    this.#rows.set(index, row);
    return row;
  }

  /** @param {number} index */
  #measure(index) {
    const row = this.#rows.get(index) ?? this.#add(index);
    this.#heights[index] = row.getBoundingClientRect().height || this.#estimate;
    return this.#heights[index];
  }

  /** @param {number} index */
  #drop(index) {
    const row = this.#rows.get(index);
    // Focus that falls to the page would hand the next keys to the notebook.
    if (row?.contains(document.activeElement)) {
      /** @type {HTMLElement | null} */ (this.element.closest(".twb"))?.focus({ preventScroll: true });
    }
    row?.remove();
    this.#rows.delete(index);
  }

  /** @param {number} index */
  #top(index) {
    let top = 0;
    for (let before = 0; before < index; before++) top += this.#heights[before];
    return top;
  }
}
