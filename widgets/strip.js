/** @import { OpenRun } from "./open-run.js" */
import { button, fill, h, onResize, svg } from "./dom.js";
import { percent } from "./format.js";
import { LABEL_GLYPHS, labelAuthor, NOTABLE } from "./marks.js";

const MOST_LANES = 5;
const LANE = 15;
const CELL = 11;
const TOP = 17;
const WIDEST_CELL = 26;
const NAME_LENGTH = 13;
const GLYPH_WIDTH = 8;

/**
 * A rounded rectangle, as part of a path. One path per colour keeps the DOM small for any run.
 * @param {number} x @param {number} y @param {number} width @param {number} height
 */
function cellPath(x, y, width, height) {
  const r = width > 5 ? 2 : 0;
  const [across, down] = [width - 2 * r, height - 2 * r];
  return `M${x + r} ${y}h${across}q${r} 0 ${r} ${r}v${down}q0 ${r} ${-r} ${r}h${-across}q${-r} 0 ${-r} ${-r}v${-down}q0 ${-r} ${r} ${-r}z`;
}

/** The lane of each actor; the least active share the last. @param {OpenRun} run */
function lanesOf(run) {
  const { actors, outline } = run.data;
  if (actors.length <= MOST_LANES) return { names: actors, laneOf: actors.map((_, actor) => actor) };
  const steps = actors.map(() => 0);
  for (const actor of outline.actor) steps[actor]++;
  const busiest = [...actors.keys()].sort((a, b) => steps[b] - steps[a]).slice(0, MOST_LANES - 1);
  busiest.sort((a, b) => a - b);
  return {
    names: [...busiest.map((actor) => actors[actor]), `${actors.length - busiest.length} others`],
    laneOf: actors.map((_, actor) => (busiest.includes(actor) ? busiest.indexOf(actor) : MOST_LANES - 1)),
  };
}

/**
 * The left edge and width of each step's cell.
 * @param {OpenRun} run @param {number} left @param {number} room @param {boolean} byClock
 * @returns {[number, number][]}
 */
function placeCells(run, left, room, byClock) {
  const { start, duration } = run.data.outline;
  if (!byClock) {
    const pitch = Math.min(WIDEST_CELL, room / run.length);
    return start.map((_, step) => [left + step * pitch, Math.max(1.5, pitch - Math.min(3, pitch / 6))]);
  }
  let latest = 0;
  const times = start.map((time) => {
    latest = time ?? latest;
    return latest;
  });
  const scale = (room - 3) / times.reduce((end, time, step) => Math.max(end, time + (duration[step] ?? 0)), 1e-6);
  return times.map((time, step) => [left + time * scale, Math.max(3, (duration[step] ?? 0) * scale - 1)]);
}

/** @typedef {{x: number, classes: string, text: string}} Glyph */

const middleOf = (/** @type {Glyph[]} */ group) => (group[0].x + group[group.length - 1].x) / 2;
const reachOf = (/** @type {Glyph[]} */ group) => (GLYPH_WIDTH * group.map(({ text }) => text).join("").length) / 2;

/** Glyphs that would overprint are grouped, to be written in a row, and each of them once. @param {Glyph[]} glyphs */
function grouped(glyphs) {
  /** @type {Glyph[][]} */
  const groups = [];
  for (const glyph of glyphs.toSorted((a, b) => a.x - b.x)) {
    let group = [glyph];
    for (let last = groups.at(-1); last; last = groups.at(-1)) {
      if (middleOf(last) + reachOf(last) <= middleOf(group) - reachOf(group)) break;
      const earlier = groups.pop() ?? [];
      group = [...earlier, ...group.filter(({ text }) => earlier.every((other) => other.text !== text))];
    }
    groups.push(group);
  }
  return groups;
}

/**
 * The whole run in one line: a lane per actor, a cell per step.
 * @param {OpenRun} run @param {AbortSignal} closed
 */
export function strip(run, closed) {
  const { outline, range } = run.data;
  const { names, laneOf } = lanesOf(run);
  const left = 12 + 6.4 * Math.min(NAME_LENGTH, Math.max(7, ...names.map((name) => name.length)));
  const bottom = TOP + names.length * LANE;
  /** @param {number} step */
  const laneTop = (step) => TOP + laneOf[outline.actor[step]] * LANE;
  /** @type {[number, number][]} */
  let cells = [];
  let byClock = false;

  const [body, glyphs] = [svg("g", {}), svg("g", {})];
  const outlineOfCurrent = svg("path", "twb-strip-current");
  const tooltip = svg("title", {});
  const picture = svg(
    "svg",
    {
      height: bottom + (range ? 16 : 2),
      role: "slider",
      "aria-label": "Position in the run",
      "aria-valuemin": 0,
      "aria-valuemax": run.length - 1,
      onclick: (event) => run.go(stepAt(event)),
      onpointermove: (event) => fill(tooltip, describe(stepAt(event))),
    },
    tooltip,
    body,
    glyphs,
    outlineOfCurrent,
  );

  /** @param {MouseEvent} event */
  function stepAt({ clientX, clientY }) {
    const box = picture.getBoundingClientRect();
    const [x, y] = [clientX - box.left, clientY - box.top];
    // Where many steps share a pixel, the marked one is the one that was meant.
    const distances = cells.map(([start, width], step) => {
      const marked = outline.error[step] || run.suspectAt.has(step) || run.findingsAt.has(step);
      const offLane = y > TOP && Math.abs(y - laneTop(step) - CELL / 2) > LANE / 2;
      return Math.max(start - x, x - start - width, 0) + (offLane ? 2 : 0) - (marked ? 1.5 : 0);
    });
    return distances.indexOf(distances.reduce((least, distance) => Math.min(least, distance)));
  }

  /** @param {number} step */
  function describe(step) {
    const labels = run.labels.filter((label) => label.step === step);
    return [
      `Step ${step} · ${run.actorAt(step)} · ${outline.error[step] ? "error" : outline.kind[step]}`,
      ...(run.findingsAt.get(step) ?? []).map((finding) => finding.title),
      ...labels.map((label) => `${label.kind} (${labelAuthor(label)})`),
    ].join("\n");
  }

  function drawCells() {
    /** @type {Map<string, Set<string>>} */
    const paths = new Map();
    /** @param {string} classes @param {string} path */
    const add = (classes, path) => paths.set(classes, (paths.get(classes) ?? new Set()).add(path));
    for (const [step, [exact, width]] of cells.entries()) {
      const x = width < 3 ? Math.round(exact) : exact;
      const [middle, y] = [x + width / 2, laneTop(step)];
      add(
        outline.error[step] ? "twb-cell twb-failed-step" : `twb-cell twb-kind-${outline.kind[step]}`,
        cellPath(x, y, width, CELL),
      );
      if (outline.error[step] && width >= 8) add("twb-cross", `M${middle - 2.5} ${y + 3}l5 5m0 -5l-5 5`);
      if (run.findingsAt.get(step)?.some((finding) => finding.severity >= NOTABLE))
        add("twb-underline", cellPath(x, y + CELL + 1, width, 2));
    }
    // Errors last, so that they stay visible where cells overlap.
    const ordered = [...paths].sort(([a], [b]) => Number(!a.includes("kind")) - Number(!b.includes("kind")));
    return ordered.map(([classes, parts]) => svg("path", { class: classes, d: [...parts].join("") }));
  }

  function drawRange() {
    if (!range) return [];
    const [from, to] = [cells[range.first][0] - 2, cells[range.last][0] + cells[range.last][1] + 2];
    const text = `${percent(range.coverage)} range: steps ${range.first}–${range.last}`;
    const x = Math.max(left + 70, Math.min((from + to) / 2, picture.clientWidth - 80));
    return [
      svg("rect", { class: "twb-range", x: from, y: TOP - 4, width: to - from, height: bottom - TOP + 5, rx: 3 }),
      svg("text", { class: "twb-range-name", x, y: bottom + 13 }, text),
    ];
  }

  function drawGlyphs() {
    /** @type {Glyph[]} */
    const all = [];
    /** @param {number} step @param {string} classes @param {string} text */
    const add = (step, classes, text) => all.push({ x: cells[step][0] + cells[step][1] / 2, classes, text });
    for (const { step, rank } of run.suspectAt.values()) {
      add(step, rank === 1 ? "twb-suspect" : "twb-suspect twb-faint", `▲${rank}`);
    }
    for (const { step, kind } of run.labels) if (step !== null) add(step, "twb-labelled", LABEL_GLYPHS[kind]);
    const draw = (/** @type {Glyph[]} */ group) =>
      svg(
        "text",
        { class: "twb-glyph", x: middleOf(group), y: TOP - 6 },
        ...group.map(({ classes, text }) => svg("tspan", classes, text)),
      );
    fill(glyphs, ...grouped(all).map(draw));
  }

  function drawCurrent() {
    const [x, width] = cells[run.step];
    outlineOfCurrent.setAttribute("d", cellPath(x - 1, laneTop(run.step) - 1, width + 2, CELL + 2));
    picture.setAttribute("aria-valuenow", String(run.step));
  }

  function draw() {
    cells = placeCells(run, left, Math.max(100, picture.clientWidth - left - 4), byClock);
    const shorten = (/** @type {string} */ name) =>
      name.length > NAME_LENGTH ? `${name.slice(0, NAME_LENGTH - 4)}…${name.slice(-3)}` : name;
    const laneNames = names.map((name, lane) =>
      svg("text", { class: "twb-lane", y: TOP + lane * LANE + 9 }, shorten(name)),
    );
    fill(body, ...drawRange(), ...laneNames, ...drawCells());
    drawGlyphs();
    drawCurrent();
  }

  const axis = button(
    "twb-link twb-axis",
    () => {
      byClock = !byClock;
      axis.textContent = byClock ? "by time" : "by order";
      draw();
    },
    "by order",
  );
  axis.title = "Switch between order and clock time";

  const element = h("div", "twb-strip");
  if (!run.length) return element;
  draw();
  onResize(element, closed, draw);
  run.on("step", closed, drawCurrent);
  run.on("labels", closed, drawGlyphs);
  return fill(element, picture, outline.start.some((time) => time) && axis);
}
