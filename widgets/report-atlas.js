// What workbench/views/atlas_pages.py does in a kernel.
/** @import { AtlasData, PointData } from "./atlas.js" */
/** @import { KeptRun, Placed } from "./report-source.js" */
/** @import { Filter } from "./types.js" */
import { EXTENT } from "./atlas-canvas.js";

/**
 * @typedef {AtlasData["unit"]} Unit
 * @typedef {[step: number, x: number, y: number, topic: number]} Point
 * @typedef {Pick<AtlasData, "legend" | "regions" | "note">} Colouring
 *
 * @typedef {object} EmbeddedAtlas
 * @property {Record<Unit, {method: string, names: string[], colourings: Record<string, Colouring>}>} units
 * @property {Record<string, string>} colours  In the order of a run's `shades`.
 * @property {string} caveat
 */

/** Whether a brush or a region holds a point. @param {Filter} filter @returns {(point: Point) => boolean} */
export function holds({ kind, value }) {
  if (kind === "region") return (point) => point[3] === value.topic;
  const within = (/** @type {number} */ at, /** @type {number[]} */ [low, high]) => low <= at && at <= high;
  return ([, x, y]) => within(x / EXTENT, value.x) && within(y / EXTENT, value.y);
}

/** @param {Filter} filter */
export function isOfAtlas({ kind }) {
  return kind === "brush" || kind === "region";
}

/**
 * Replies to the requests of the Atlas tab.
 * @param {EmbeddedAtlas} embedded @param {Placed[]} drawn @param {Map<string, KeptRun>} kept
 * @param {() => Filter[]} filters @param {(run: Placed) => boolean} isSelected
 */
export function atlasReplies({ units, colours, caveat }, drawn, kept, filters, isSelected) {
  const choice = { unit: /** @type {Unit} */ ("step"), colour: Object.keys(colours)[0] };
  /** The runs are in random order, and take turns. @param {Unit} unit */
  const mixed = (unit) =>
    drawn
      .flatMap((run, place) =>
        run.points[unit].map((point, n) => ({ run, point, turn: ((n + 1) * 0.618 + place * 0.4142) % 1 })),
      )
      .sort((a, b) => a.turn - b.turn);
  const all = { step: mixed("step"), run: mixed("run") };
  return {
    /** @param {Partial<typeof choice>} chosen */
    atlas(chosen) {
      const { unit, colour } = Object.assign(choice, chosen);
      const { method, names, colourings } = units[unit];
      const column = (/** @type {number} */ n) => all[unit].map(({ point }) => point[n]);
      const regions = colourings[colour].regions.map((region) => ({ ...region, name: names[region.topic] }));
      const shade = all[unit].map(({ run }) => run.shades[Object.keys(colours).indexOf(colour)]);
      const points = { x: column(1), y: column(2), topic: column(3), shade };
      return { ...colourings[colour], ...points, unit, method, caveat, colour, colours, regions };
    },
    /** @param {{unit: Unit}} args */
    atlas_selection({ unit }) {
      const [runs, areas] = [new Set(drawn.filter(isSelected)), filters().filter(isOfAtlas)];
      const tests = areas.filter(({ value }) => value.unit === unit).map(holds);
      const flags = all[unit].map(({ run, point }) =>
        runs.has(run) && tests.every((test) => test(point)) ? 1 + Number(kept.has(run.run_id)) : 0,
      );
      return { selected: filters().length ? flags : null };
    },
    /** @param {{unit: Unit, points: number[]}} args @returns {PointData[]} */
    atlas_points: ({ unit, points }) =>
      points.map((index) => {
        const [{ run_id }, [number]] = [all[unit][index].run, all[unit][index].point];
        const [run, step] = [kept.get(run_id), unit === "step" ? number : null];
        if (!run)
          return {
            run_id,
            step,
            opens_at: step,
            title: run_id,
            model: "",
            verdict: null,
            text: "Left out of this report.",
          };
        const { tool, summary } = run.steps[number] ?? {};
        const text = step === null ? run.answers.run.task.slice(0, 320) : `${tool ?? ""} ${summary}`;
        return {
          run_id,
          step,
          opens_at: step ?? run.row.opens_at,
          title: run.row.title,
          model: run.row.model,
          verdict: run.row.verdict,
          text,
        };
      }),
  };
}
