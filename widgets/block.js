/** @import { OpenRun } from "./open-run.js" */
/** @import { Block } from "./types.js" */
import { button, fill, h } from "./dom.js";
import { bytes } from "./format.js";

/** How much shows before the fold: characters, then lines. */
const FOLDS = { prose: [700, 10], code: [400, 6], json: [170, Infinity], diff: [900, 14] };
const QUOTE_START = 80;
const MOST_HIGHLIGHTS = 200;

/**
 * Text with each occurrence of `quotes` marked.
 * @param {string} text @param {string[]} quotes
 * @returns {(Node | string)[]}
 */
export function highlighted(text, quotes) {
  const escaped = quotes.filter(Boolean).map((quote) => quote.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!escaped.length) return [text];
  const parts = text.split(new RegExp(`(${escaped.join("|")})`, "i"));
  const marked = parts.slice(0, MOST_HIGHLIGHTS * 2).map((part, index) => (index % 2 ? h("mark", {}, part) : part));
  return [...marked, parts.slice(MOST_HIGHLIGHTS * 2).join("")];
}

/** An excerpt with its quote marked, though the excerpt may end before the quote does.
 * @param {string} text @param {string | null} quote */
export function markedExcerpt(text, quote) {
  const start = quote ? text.toLowerCase().indexOf(quote.slice(0, QUOTE_START).toLowerCase()) : -1;
  if (!quote || start < 0) return [text];
  const end = start + quote.length;
  return [text.slice(0, start), h("mark", {}, text.slice(start, end)), text.slice(end)];
}

/** A block in full, as far as it was sent. @param {Block} block @param {string} text @param {string[]} quotes */
export function blockText(block, text = block.text, quotes = []) {
  if (block.style !== "diff") return h("div", `twb-text twb-${block.style}`, ...highlighted(text, quotes));
  /** @type {Record<string, string>} */
  const classes = { "+": "twb-added", "-": "twb-removed", "@": "twb-muted" };
  const lines = text.split("\n").map((line) => h("div", classes[line[0]] ?? "", ...highlighted(line || " ", quotes)));
  return h("div", "twb-text twb-diff", ...lines);
}

/** @param {string} text */
const oneLine = (text) => text.replace(/\s+/g, " ");

/** @param {Block} block @param {boolean} tight */
function folded(block, tight) {
  const [characters, lines] = tight ? [160, 2] : FOLDS[block.style];
  const text = block.style === "json" ? block.text.replace(/\n */g, " ") : (block.gist ?? block.text);
  // The link that unfolds takes room too, so a few characters more are not worth folding.
  const room = text.length < characters + 40 ? text.length : characters;
  const shown = text.slice(0, room).split("\n").slice(0, lines).join("\n");
  const goesOn = shown.length < text.length || (!block.whole && !block.gist);
  const hidesFailure = block.failure && !oneLine(shown).includes(oneLine(block.failure).slice(0, QUOTE_START));
  const rest = hidesFailure ? ` …\n${block.failure}` : " …";
  return { text: goesOn ? shown.trimEnd() + rest : shown, cut: goesOn || Boolean(block.gist) };
}

/**
 * A block of a step, folded if long. Unfolded, it shows one part at a time, so a 20 MB result costs little.
 * @param {OpenRun} run @param {number} step @param {number} index @param {Block} block
 * @param {{quotes: string[], tight: boolean, resized: () => void}} options
 */
export function blockView(run, step, index, block, { quotes, tight, resized }) {
  const key = `${step}/${index}`;
  const failed = block.role === "result" && run.data.outline.error[step];
  const element = h("div", `twb-block twb-${block.role}-block ${failed ? "twb-error-block" : ""}`);
  const name = block.name && h("span", "twb-block-name", block.name);
  const errorMark = failed && h("span", { class: "twb-error-mark", "aria-label": "error" }, "✕");

  /** @param {string} text @param {() => unknown} action @param {string} [classes] */
  const control = (text, action, classes = "") =>
    button(`twb-link ${classes}`, () => Promise.resolve(action()).then(resized), text);

  function fold() {
    run.unfolded.delete(key);
    const { text, cut } = folded(block, tight);
    const more = cut && control(`show all ${bytes(block.size)}`, () => unfold({ start: 0 }), "twb-fold");
    const body = blockText(block, text, quotes);
    if (more) body.append(" ", more);
    fill(element, name, errorMark, body);
  }

  /** @param {{start: number} | {around: string}} where */
  async function unfold(where) {
    let part = { text: block.text, start: 0, previous: null, next: null, place: "" };
    try {
      if (!block.whole) part = await run.ask("block", { step, index, ...where });
    } catch (error) {
      part.place = `Only the beginning is shown. ${/** @type {Error} */ (error).message}`;
    }
    run.unfolded.set(key, part.start);
    const { previous, next } = part;
    const body = blockText(block, part.text, quotes);
    body.classList.add("twb-unfolded");
    const controls = h(
      "div",
      "twb-block-controls",
      control("fold", fold, "twb-fold"),
      previous !== null && control("earlier", () => unfold({ start: previous })),
      next !== null && control("later", () => unfold({ start: next })),
      part.place,
    );
    fill(element, name, errorMark, body, controls);
    return body;
  }

  const start = run.unfolded.get(key);
  const searched = run.search.steps.includes(step) ? run.search.text : run.matches.get(step);
  const sought = (run.step === step && searched) || "";
  const has = (/** @type {string} */ text) => text.toLowerCase().includes(sought.toLowerCase());
  const shown = folded(block, tight);
  fold();
  if (sought && shown.cut && !has(shown.text) && (!block.whole || has(block.text))) {
    unfold({ around: sought }).then((body) => {
      const mark = body.querySelector("mark");
      if (mark) body.scrollTop = mark.offsetTop - 40;
      else fold();
      resized();
    });
  } else if (start !== undefined) unfold({ start }).then(resized);
  return element;
}
