/** @import { Keymap } from "./keyboard.js" */
/** @import { Source } from "./types.js" */
import { fill, h, notice, SLOW_MS } from "./dom.js";
import { expectedTab } from "./expected.js";
import { findingsTab } from "./findings.js";
import { verdictBadge } from "./marks.js";
import { OpenRun } from "./open-run.js";
import { sideBySide } from "./side-by-side.js";
import { strip } from "./strip.js";
import { timeline } from "./timeline.js";
import { tree } from "./tree.js";

/**
 * @typedef {object} Tab
 * @property {HTMLElement} element
 * @property {(by: 1 | -1) => void} [move]  Next or previous step, where that is not the next number.
 * @property {(by: 1 | -1) => void} [sideways]
 * @property {() => void} [toggle]
 * @property {boolean} [listsLinks]  It shows no steps, so following a link leaves it for the timeline.
 */

/** @type {Record<string, {make: (run: OpenRun, closed: AbortSignal) => Tab, title: (run: OpenRun) => string | false}>} */
const TABS = {
  timeline: { make: timeline, title: () => "Timeline" },
  tree: { make: tree, title: () => "Tree" },
  findings: {
    make: findingsTab,
    title: ({ data }) => data.findings !== null && `Findings ${data.findings.length || ""}`,
  },
  expected: { make: expectedTab, title: ({ data }) => data.expected.length > 0 && "Expected" },
  compare: {
    make: sideBySide,
    title: ({ data }) => (data.has_passing_trial || (data.findings !== null && data.verdict === "failed")) && "Compare",
  },
};
const RUNS_KEPT = 8;

/** The run that the shared cursor names: header, strip and tabs. Emits "open" when it shows another. */
export class RunView extends EventTarget {
  element = h("section", { class: "twb-run", "aria-label": "Run" });
  /** @type {OpenRun | null} */
  run = null;
  /** @type {Tab | null} */
  #tab = null;
  /** @type {Map<string, Promise<OpenRun>>} */
  #loaded = new Map();
  #runShown = new AbortController();
  #tabShown = new AbortController();
  #tabs = h("div", { class: "twb-tabs", role: "tablist" });
  #body = h("div", { class: "twb-tab-body", role: "tabpanel" });
  #matches = h("span", { class: "twb-muted", role: "status" });
  #search = h("input", { type: "search", placeholder: "Search  /", "aria-label": "Search this run" });
  #source;
  #tabName;

  /** @param {Source} source @param {string} tabName */
  constructor(source, tabName) {
    super();
    this.#source = source;
    this.#tabName = tabName;
    this.#search.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") this.#findNext(shiftKey ? -1 : 1);
    };
    this.#search.oninput = () => this.#search.value || this.#findNext(1);
    source.closed.addEventListener("abort", () => this.#close());
    source.watch("cursor", () => this.#follow());
    this.#follow();
  }

  /** @returns {Keymap} */
  keys() {
    /** @param {1 | -1} by */
    const move = (by) => (this.#tab?.move ? this.#tab.move(by) : this.run?.go(this.run.step + by));
    /** @param {1 | -1} by */
    const sideways = (by) => (this.#tab?.sideways ?? move)(by);
    return [
      {
        keys: ["j", "k"],
        also: ["ArrowDown", "ArrowUp"],
        does: "next and previous step",
        press: (i) => move(i ? -1 : 1),
      },
      {
        keys: ["ArrowRight", "ArrowLeft"],
        does: "open and close a node of the tree",
        press: (i) => sideways(i ? -1 : 1),
      },
      { keys: ["Home", "End"], does: "first and last step", press: (i) => this.run?.go(i ? Infinity : 0) },
      {
        keys: ["]", "["],
        does: "next and previous suspect or finding",
        press: (i) => this.run?.goAmong(this.run.flagged(), i ? -1 : 1),
      },
      { keys: [" "], does: "unfold or fold this step", press: () => this.#tab?.toggle?.() },
      { keys: ["v"], does: "next tab", press: () => this.#nextTab() },
      { keys: ["/"], does: "search this run", press: () => this.#search.focus() },
    ];
  }

  /** Fetch a run ahead of time, so that it opens at once. @param {string} runId @param {number | null} step */
  prefetch(runId, step) {
    const loading = this.#loaded.get(runId) ?? OpenRun.load(this.#source, runId, step);
    loading.catch(() => this.#loaded.delete(runId));
    this.#loaded.delete(runId);
    this.#loaded.set(runId, loading);
    for (const old of [...this.#loaded.keys()].slice(0, -RUNS_KEPT)) this.#loaded.delete(old);
    return loading;
  }

  /** Forget fetched runs, whose suspects are out of date. */
  forget() {
    this.#loaded.clear();
  }

  async #follow() {
    const { run_id, step } = this.#source.get("cursor");
    if (this.run && run_id === this.run.data.run_id) {
      if (step !== null && step !== this.run.step) this.run.go(step);
      return;
    }
    // At once, so that a key pressed while the next run loads cannot label the last one.
    this.#close();
    if (run_id === null) return this.#say("No run to show.");
    const wanted = () => !this.run && this.#source.get("cursor").run_id === run_id;
    const slow = setTimeout(() => wanted() && this.#say("Waiting for the kernel…"), SLOW_MS);
    try {
      const run = await this.prefetch(run_id, step);
      if (wanted()) this.#show(run);
    } catch (error) {
      if (wanted()) this.#say(/** @type {Error} */ (error));
    }
    clearTimeout(slow);
  }

  #close() {
    this.#runShown.abort();
    this.#tabShown.abort();
    this.run = this.#tab = null;
  }

  /** @param {string | Error} why */
  #say(why) {
    fill(this.element, notice(why));
    this.dispatchEvent(new Event("open"));
  }

  /** @param {OpenRun} run */
  #show(run) {
    const { run_id, title, verdict, facts, task } = run.data;
    this.run = run;
    this.#runShown = new AbortController();
    const closed = this.#runShown.signal;
    run.go(this.#source.get("cursor").step ?? 0);
    run.on("step", closed, () => this.#source.set("cursor", { run_id, step: run.step }));
    run.on("follow", closed, () => this.#tab?.listsLinks && this.#showTab("timeline"));
    this.#search.value = run.search.text;
    this.#matches.textContent = "";

    const taskLine = h("div", { class: "twb-task", title: "Click for the whole task" }, task);
    taskLine.onclick = () => taskLine.classList.toggle("twb-whole");
    fill(
      this.element,
      h(
        "div",
        "twb-run-title",
        h("b", { title: run_id }, title),
        verdictBadge(verdict),
        h("span", "twb-muted", facts.join(" · ")),
      ),
      task.trim() !== title && taskLine,
      strip(run, closed),
      h("div", "twb-tab-bar", this.#tabs, this.#matches, this.#search),
      this.#body,
    );
    this.#showTab(this.#tabName);
    this.dispatchEvent(new Event("open"));
  }

  /** @param {OpenRun} run */
  #tabNames(run) {
    return Object.keys(TABS).filter((name) => TABS[name].title(run));
  }

  /** @param {string} wanted */
  #showTab(wanted) {
    const { run } = this;
    if (!run) return;
    const names = this.#tabNames(run);
    this.#tabName = names.includes(wanted) ? wanted : "timeline";
    this.#tabShown.abort();
    this.#tabShown = new AbortController();
    this.#tab = TABS[this.#tabName].make(run, this.#tabShown.signal);
    const tab = (/** @type {string} */ name) =>
      h(
        "button",
        { role: "tab", "aria-selected": name === this.#tabName, onclick: () => this.#showTab(name) },
        TABS[name].title(run),
      );
    fill(this.#tabs, ...names.map(tab));
    fill(this.#body, this.#tab.element);
  }

  #nextTab() {
    const names = this.run ? this.#tabNames(this.run) : [];
    this.#showTab(names[(names.indexOf(this.#tabName) + 1) % names.length]);
  }

  /** @param {1 | -1} direction */
  async #findNext(direction) {
    const { run } = this;
    const text = this.#search.value;
    if (!run) return;
    if (text !== run.search.text) await run.find(text);
    const { steps } = run.search;
    run.goAmong(steps, direction);
    if (steps.length) run.emit("follow");
    this.#matches.textContent =
      text && (steps.length ? `${steps.indexOf(run.step) + 1} of ${steps.length}` : "no match");
  }
}
