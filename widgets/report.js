/** @import { Causes } from "./causes.js" */
/** @import { Source } from "./types.js" */
import { focusKeys } from "./keyboard.js";
import { mount } from "./panels.js";
import { reportSource } from "./report-source.js";

/** Browsers refuse a page that rewrites its address many times a second. */
const ADDRESS_DELAY_MS = 300;

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * Open what the address names, `#run=ID&step=N`, `#cause=KEY` or `#history`, and keep it on what is shown.
 * @param {HTMLElement} screen @param {Source} source
 */
function linkToAddress(screen, source) {
  let pending = 0;
  const named = () => new URLSearchParams(location.hash.slice(1));

  /** @param {string} run_id @param {string} step */
  async function openRun(run_id, step) {
    if ((await source.ask("position", { run_id })) < 0) source.set("filters", []);
    const [row] = await source.ask("runs", { start: await source.ask("position", { run_id }), count: 1 });
    source.set("tab", "runs");
    // The tab that is open may show no steps.
    /** @type {HTMLElement | null} */ (screen.querySelector(".twb-tab-bar [role=tab]"))?.click();
    source.set("cursor", { run_id, step: /^\d+$/.test(step) ? Number(step) : (row?.opens_at ?? null) });
  }

  /** @param {string} key */
  async function openCause(key) {
    /** @type {Causes} */
    const { rows } = await source.ask("causes");
    const row = rows.find((row) => row.key === key);
    source.set("filters", row ? [{ kind: "cause", value: key, label: row.name }] : []);
    source.set("tab", "causes");
  }

  async function follow() {
    clearTimeout(pending);
    const [runId, cause] = [named().get("run"), named().get("cause")];
    if (runId !== null) await openRun(runId, named().get("step") ?? "");
    else if (cause !== null) await openCause(cause);
    else if (named().has("history")) source.set("tab", "history");
    else return;
    // The run shows a moment later, and moves the cursor if the address named no step.
    setTimeout(() => clearTimeout(pending));
    screen.scrollIntoView({ block: "end" });
    focusKeys(screen);
  }

  /** Each run is a stop for the back button, which its steps share. The tree is another. */
  function record() {
    const { run_id, step } = source.get("cursor");
    const cause = source.get("filters").find(({ kind }) => kind === "cause")?.value ?? "";
    if (source.get("tab") === "history") return named().has("history") || history.pushState(null, "", "#history");
    const isRun = source.get("tab") === "runs" && run_id !== null;
    const address = new URLSearchParams(isRun ? { run: run_id, step: `${step ?? 0}` } : { cause });
    const isSameStop = isRun ? named().get("run") === run_id : named().has("cause");
    history[isSameStop ? "replaceState" : "pushState"](null, "", `#${address}`);
  }

  function moved() {
    clearTimeout(pending);
    // Only a reader who is in the screen moves the address, or a link to a section would not stay one.
    if (screen.matches(":hover, :focus-within")) pending = setTimeout(record, ADDRESS_DELAY_MS);
  }

  for (const key of /** @type {const} */ (["cursor", "tab", "filters"])) source.watch(key, moved);
  addEventListener("hashchange", follow);
  // A link to the address that is already shown raises no hashchange.
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")?.hash === location.hash) follow();
  });
  follow();
}

const screen = element(".twb-screen");
const source = reportSource(JSON.parse(element("#embedded").textContent ?? ""));
mount("explorer", element(".twb-screen > div"), source);
// Once the panels have their heights, so that a linked step is scrolled into view.
setTimeout(() => linkToAddress(screen, source));
