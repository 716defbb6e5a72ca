/** @import { OpenRun } from "./open-run.js" */
/** @import { Episode } from "./types.js" */
import { button, h } from "./dom.js";
import { counted, spending } from "./format.js";
import { NOTABLE } from "./marks.js";

/** The requests that are unfolded, which the timeline and the tree share. @type {WeakMap<OpenRun, Set<Episode>>} */
const UNFOLDED = new WeakMap();

/** Folds a list of steps by request. The current step always shows, and moving to another unfolds its request. */
export class Folds {
  #run;
  #role;
  #changed;
  #requests;
  #open;
  /** The request that each step belongs to. @type {(Episode | undefined)[]} */
  #requestAt;

  /** @param {OpenRun} run @param {AbortSignal} closed @param {string} role @param {() => void} changed */
  constructor(run, closed, role, changed) {
    this.#run = run;
    this.#role = role;
    this.#changed = changed;
    this.#requests = run.data.episodes.filter(({ kind }) => kind === "request");
    this.#requestAt = new Array(run.length);
    for (const request of this.#requests) this.#requestAt.fill(request, request.first, request.last + 1);
    this.#open = UNFOLDED.get(run) ?? new Set(this.#requests.length === 1 ? this.#requests : []);
    UNFOLDED.set(run, this.#open);
    let current = run.step;
    run.on("step", closed, () => {
      const request = this.#requestAt[run.step];
      if (request && run.step !== current && !this.#open.has(request)) this.#set([request], true);
      current = run.step;
    });
  }

  /** Each request, then its struggles, then those of `steps` that show. @param {number[]} steps */
  rows(steps) {
    if (!this.#requests.length) return steps;
    const stepsOf = Map.groupBy(steps, (step) => this.#requestAt[step]);
    const episodesOf = Map.groupBy(this.#run.data.episodes, ({ first }) => this.#requestAt[first]);
    return this.#requests.flatMap((request) => [
      ...(episodesOf.get(request) ?? []),
      ...(stepsOf.get(request) ?? []).filter((step) => this.#open.has(request) || step === this.#run.step),
    ]);
  }

  /** @param {Episode} episode */
  line(episode) {
    const { first, last, kind, summary, resolved, spent } = episode;
    const [isRequest, isOpen] = [kind === "request", this.#open.has(episode)];
    const titles = (isRequest ? (this.#run.data.findings ?? []) : [])
      .filter(({ step, severity }) => step !== null && step >= first && step <= last && severity >= NOTABLE)
      .map(({ title }) => title);
    const [time, cost] = spending(spent);
    return h(
      "div",
      {
        class: `twb-episode twb-${kind}`,
        role: this.#role,
        "aria-expanded": isRequest ? isOpen : null,
        onclick: () => (isRequest ? this.#set([episode], !isOpen) : this.#run.go(first)),
      },
      h("span", "twb-step-number", String(first)),
      h("span", { class: "twb-twisty", "aria-hidden": true }, isRequest ? (isOpen ? "▾" : "▸") : "↻"),
      h("span", { class: "twb-episode-summary", title: summary }, summary || "(no text)"),
      isRequest && resolved === false && h("span", "twb-tag", "unresolved"),
      titles.length > 0 &&
        h("span", { class: "twb-tag", title: [...new Set(titles)].join("\n") }, counted(titles.length, "finding")),
      ...[counted(last - first + 1, "step"), time, cost].map((fact) => h("span", "twb-episode-fact", fact)),
    );
  }

  /** The list, under a line that folds or unfolds all of it. @param {HTMLElement} list */
  above(list) {
    const requests = this.#requests;
    if (!requests.length) return list;
    const struggles = this.#run.data.episodes.length - requests.length;
    return h(
      "div",
      "twb-folded",
      h(
        "div",
        "twb-caption",
        counted(requests.length, "request"),
        struggles > 0 && `, ${counted(struggles, "struggle")}`,
        button("twb-link", () => this.#set(requests, false), "Fold all"),
        button("twb-link", () => this.#set(requests, true), "Unfold all"),
      ),
      list,
    );
  }

  /** @param {Episode[]} requests @param {boolean} open */
  #set(requests, open) {
    for (const request of requests) this.#open[open ? "add" : "delete"](request);
    this.#changed();
  }
}
