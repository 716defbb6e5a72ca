/** @import { AtlasData } from "./atlas.js" */
import { fill, h, onResize } from "./dom.js";

const MARGIN = 24;
/** Points come as whole numbers from 0 to this. */
export const EXTENT = 65535;
const NAME_HEIGHT = 17;
const REACH = 12;
const MOST_ZOOM = 60;
const UNSELECTED = [150, 158, 170];

/**
 * @typedef {object} Gestures
 * @property {(point: number) => void} hovered  -1 when the pointer is on none.
 * @property {(point: number) => void} clicked
 * @property {(area: {x: number[], y: number[]}) => void} brushed  From 0 to 1.
 * @property {(topic: number) => void} named  A region's name was clicked.
 */

/** Where each region is densest, since it may lie in several pieces. @param {AtlasData} data */
function centresOf({ x, y, topic, regions }) {
  const samples = regions.map(() => /** @type {number[]} */ ([]));
  for (let i = 0; i < x.length; i++) if (samples[topic[i]].length < 60) samples[topic[i]].push(i);
  return samples.map((sample) => {
    const crowding = sample.map((i) =>
      sample.reduce((sum, j) => sum + 1 / (1 + (Math.hypot(x[i] - x[j], y[i] - y[j]) / (EXTENT / 30)) ** 2), 0),
    );
    return sample[crowding.indexOf(Math.max(...crowding))];
  });
}

/** A long name's first phrase, unless that says little. @param {string} name */
function shortened(name) {
  const [first] = name.split(", ");
  return name.length > 24 && first.length > 9 ? first : name;
}

/** The pixels of a dot, as offsets in the picture and how much of each it covers. */
function stampOf(/** @type {number} */ radius, /** @type {number} */ width) {
  const [offsets, cover, reach] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([]), Math.ceil(radius)];
  for (let dy = -reach; dy <= reach; dy++)
    for (let dx = -reach; dx <= reach; dx++) {
      const inside = Math.min(1, radius + 0.5 - Math.hypot(dx, dy));
      if (inside <= 0) continue;
      offsets.push(4 * (dy * width + dx));
      cover.push(inside);
    }
  return { offsets, cover, reach };
}

/** Points on a canvas, with the names of their regions. Only a new view, size or selection paints them again. */
export class AtlasCanvas {
  #canvas = h("canvas", { role: "img" });
  #names = h("div", { class: "twb-atlas-names", "aria-hidden": "true" });
  #ring = h("div", { class: "twb-atlas-ring", hidden: true });
  #brush = h("div", { class: "twb-atlas-brush", hidden: true });
  element = h("div", "twb-atlas-stage", this.#canvas, this.#names, this.#brush, this.#ring);
  /** @type {AtlasData | null} */
  #data = null;
  /** @type {Uint8Array | null} */
  #selected = null;
  /** @type {number[]} */
  #centres = [];
  /** @type {number[]} */
  #naming = [];
  #view = { left: 0, top: 0, zoom: 1 };
  #frame = 0;
  #gestures;

  /** @param {AbortSignal} closed @param {Gestures} gestures */
  constructor(closed, gestures) {
    this.#gestures = gestures;
    onResize(this.element, closed, () => this.#repaint());
    this.element.onpointerdown = (event) => this.#press(event);
    this.element.onpointermove = (event) => event.buttons || gestures.hovered(this.#nearest(event));
    this.element.onpointerleave = () => gestures.hovered(-1);
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** @param {AtlasData} data @param {string} title */
  show(data, title) {
    if (data.unit !== this.#data?.unit || data.method !== this.#data.method) this.#view = { left: 0, top: 0, zoom: 1 };
    [this.#data, this.#centres] = [data, centresOf(data)];
    this.#canvas.ariaLabel = title;
  }

  /** @param {Uint8Array | null} selected A flag a point. @param {number[]} naming Topics, in the order to be named. */
  select(selected, naming) {
    [this.#selected, this.#naming] = [selected, naming];
    this.#repaint();
  }

  /** Circle a point, or none for -1. Returns where it is. @param {number} point */
  circle(point) {
    this.#ring.hidden = point < 0;
    const [left, top] = this.#place(Math.max(0, point));
    this.#ring.style.translate = `${left}px ${top}px`;
    return { left, top };
  }

  /** Circle the middle of a region. @param {number} topic */
  circleRegion(topic) {
    this.circle(this.#centres[topic] ?? -1);
  }

  /** A point is at `left + x * across` and `top - y * down`, in CSS pixels. */
  #scale() {
    const { left, top, zoom } = this.#view;
    const [width, height] = [this.element.clientWidth - 2 * MARGIN, this.element.clientHeight - 2 * MARGIN];
    return {
      left: left + MARGIN * zoom,
      top: top + (MARGIN + height) * zoom,
      across: (width * zoom) / EXTENT,
      down: (height * zoom) / EXTENT,
    };
  }

  /** @param {number} point */
  #place(point, { left, top, across, down } = this.#scale()) {
    return [left + (this.#data?.x[point] ?? 0) * across, top - (this.#data?.y[point] ?? 0) * down];
  }

  /** @param {MouseEvent} event */
  #pointer({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** @param {MouseEvent} event */
  #nearest(event) {
    if (!this.#data || event.target !== this.#canvas) return -1;
    const [{ x, y }, { left, top, across, down }, [atX, atY]] = [this.#data, this.#scale(), this.#pointer(event)];
    let [nearest, least] = [-1, REACH ** 2];
    for (let i = 0; i < x.length; i++) {
      const distance = (left + x[i] * across - atX) ** 2 + (top - y[i] * down - atY) ** 2;
      if (distance >= least) continue;
      nearest = i;
      least = distance;
    }
    return nearest;
  }

  /** A drag brushes, and anything shorter is a click. @param {PointerEvent} pressed */
  #press(pressed) {
    if (pressed.button) return;
    const [from, held] = [this.#pointer(pressed), new AbortController()];
    const sides = (/** @type {MouseEvent} */ event) =>
      this.#pointer(event).map((to, axis) => [Math.min(from[axis], to), Math.max(from[axis], to)]);
    const moved = (/** @type {PointerEvent} */ event) => {
      const [[left, right], [top, bottom]] = sides(event);
      if (right - left + bottom - top > 6) this.#brush.hidden = false;
      this.#brush.style.cssText = `left:${left}px;top:${top}px;width:${right - left}px;height:${bottom - top}px`;
    };
    const ended = (/** @type {PointerEvent} */ event) => {
      const [isDrag, { left, top, across, down }, [xs, ys]] = [!this.#brush.hidden, this.#scale(), sides(event)];
      const { topic } = /** @type {HTMLElement} */ (pressed.target).dataset;
      held.abort();
      this.#brush.hidden = true;
      if (event.type === "pointercancel") return;
      if (isDrag)
        this.#gestures.brushed({
          x: xs.map((at) => (at - left) / across / EXTENT),
          y: ys.map((at) => (top - at) / down / EXTENT).reverse(),
        });
      else if (topic) this.#gestures.named(Number(topic));
      else this.#gestures.clicked(this.#nearest(event));
    };
    this.#gestures.hovered(-1);
    addEventListener("pointermove", moved, { signal: held.signal });
    addEventListener("pointerup", ended, { signal: held.signal });
    addEventListener("pointercancel", ended, { signal: held.signal });
  }

  /** A pinch arrives as a wheel with Ctrl. The wheel alone is left to scroll the notebook. @param {WheelEvent} event */
  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const [old, [x, y]] = [this.#view, this.#pointer(event)];
    const turn = Math.max(-30, Math.min(30, event.deltaY));
    const zoom = Math.max(1, Math.min(MOST_ZOOM, old.zoom * Math.exp(-turn / 100)));
    const about = (/** @type {number} */ at, /** @type {number} */ start, /** @type {number} */ size) =>
      Math.min(0, Math.max(size * (1 - zoom), at - ((at - start) * zoom) / old.zoom));
    const { clientWidth, clientHeight } = this.element;
    this.#view = { left: about(x, old.left, clientWidth), top: about(y, old.top, clientHeight), zoom };
    this.#gestures.hovered(-1);
    this.#repaint();
  }

  #repaint() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      if (!this.#data || !this.element.clientWidth || !this.element.clientHeight) return;
      this.#paint(this.#data);
      this.#name(this.#data);
    });
  }

  /** Straight into the pixels, which is many times as fast as a path for each dot. @param {AtlasData} data */
  #paint({ x, y, shade, legend }) {
    const [ratio, { left, top, across, down }, selected] = [devicePixelRatio, this.#scale(), this.#selected];
    const width = Math.round(this.element.clientWidth * ratio);
    const height = Math.round(this.element.clientHeight * ratio);
    const picture = new ImageData(width, height);
    const pixels = picture.data;
    const radius = Math.max(0.8, Math.min(4, 16 * (x.length / this.#view.zoom ** 2) ** -0.25));
    const { offsets, cover, reach } = stampOf(radius * ratio, width);
    const colours = legend.map(({ colour }) => [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16)));
    for (const isLit of selected ? [0, 1] : [1])
      for (let i = 0; i < x.length; i++) {
        if (selected && Math.sign(selected[i]) !== isLit) continue;
        const column = Math.round((left + x[i] * across) * ratio);
        const row = Math.round((top - y[i] * down) * ratio);
        if (column < reach || row < reach || column >= width - reach || row >= height - reach) continue;
        const colour = isLit ? colours[shade[i]] : UNSELECTED;
        for (let k = 0; k < offsets.length; k++) {
          const at = 4 * (row * width + column) + offsets[k];
          const over = cover[k] * (isLit ? 0.75 : 0.3);
          // Grey dots do not add up, so that a crowd of them stays faint.
          const alpha = isLit ? over + (pixels[at + 3] / 255) * (1 - over) : Math.max(over, pixels[at + 3] / 255);
          const weight = isLit ? over / alpha : 1;
          for (let c = 0; c < 3; c++) pixels[at + c] += (colour[c] - pixels[at + c]) * weight;
          pixels[at + 3] = 255 * alpha;
        }
      }
    Object.assign(this.#canvas, { width, height }).getContext("2d")?.putImageData(picture, 0, 0);
  }

  /** A name is left out if it would touch one that comes before it. @param {AtlasData} data */
  #name({ regions }) {
    const [scale, { clientWidth, clientHeight }] = [this.#scale(), this.element];
    const pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    pen.font = `600 11.5px ${getComputedStyle(this.#names).fontFamily}`;
    /** @type {{x: number, y: number, half: number}[]} */
    const taken = [];
    const names = this.#naming.map((topic) => {
      if (this.#centres[topic] === undefined) return null;
      const [name, { excess }] = [shortened(regions[topic].name), regions[topic]];
      const [[middle, level], half] = [this.#place(this.#centres[topic], scale), pen.measureText(name).width / 2 + 8];
      // Above the middle, so as not to hide a small region.
      const y = level - NAME_HEIGHT * 0.75;
      const x = Math.max(half, Math.min(clientWidth - half, middle));
      const touches = taken.some((at) => Math.abs(at.x - x) < at.half + half && Math.abs(at.y - y) < NAME_HEIGHT + 6);
      if (touches || middle < 0 || middle > clientWidth || y < NAME_HEIGHT / 2 || y > clientHeight) return null;
      taken.push({ x, y, half });
      const style = `left:${x}px;top:${y}px`;
      return h("span", { "data-topic": topic, class: excess.length ? "twb-stands-out" : null, style }, name);
    });
    fill(this.#names, ...names);
  }
}
