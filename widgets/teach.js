/** @import { Keymap } from "./keyboard.js" */
/** @import { Labelling, Source } from "./types.js" */
import { markedExcerpt } from "./block.js";
import { button, fill, h, newId } from "./dom.js";
import { percent } from "./format.js";
import { focusKeys } from "./keyboard.js";
import { SignIn } from "./sign-in.js";
import { ratesView } from "./teach-rates.js";

/**
 * @typedef {object} Lesson  A behaviour as it is being taught.
 * @property {string} name
 * @property {number} answered
 * @property {number} yes
 * @property {number} by_model
 * @property {[number, number]} accuracy  How many answers it predicted before learning them, and how many rightly.
 * @property {Question[]} recent
 * @property {Question | null} question
 * @property {boolean} is_taught  It can flag steps.
 * @property {boolean} is_saved  As it is now.
 * @property {string} note
 *
 * @typedef {object} Question
 * @property {string} run_id
 * @property {number} step
 * @property {string} title
 * @property {string | null} actor
 * @property {string} text
 * @property {string | null} quote
 * @property {"learn" | "audit"} purpose
 * @property {boolean | null} present  The answer, once there is one.
 */

const STARTS = ["text", "like", "region", "brush"];
const UNSAVED = "trajectory-workbench:unsaved-answer:";
const PATIENCE_MS = 5000;
/** The rates wait for a pause, so that they never hold up the next question. */
const PAUSE_MS = 300;

/**
 * Teach a behaviour by answering yes or no. Without a kernel it stays empty.
 * @param {HTMLElement} element @param {Source} source
 * @returns {Keymap}
 */
export function teachPanel(element, source) {
  if (!source.hasKernel) return [];
  /** @type {Lesson | null} */
  let lesson = null;
  /** @type {SignIn | null} */
  let signIn = null;
  let [annotator, store, isWaiting, pause] = ["", "", false, 0];
  const [status, rates] = [h("p", { role: "status" }), h("div", "twb-teach-rates")];
  const [hint, others] = [h("p", "twb-muted"), h("div", "twb-teach-others")];
  const name = h("input", { placeholder: "What does the agent do?", "aria-label": "Behaviour to teach" });
  name.onkeydown = ({ key, isComposing }) => void (key === "Enter" && !isComposing && start(name.value, origin()));

  const origin = () => source.get("filters").findLast(({ kind }) => STARTS.includes(kind));

  /** @param {string} text */
  const say = (text, classes = "twb-muted") => Object.assign(status, { textContent: text, className: classes });

  /**
   * One request at a time, so that no key answers a question that has not been seen. A message can be lost with
   * the connection, so a change is repeated until it is confirmed; its id makes that harmless.
   * @param {string} request @param {object} args @param {{waiting: string, done?: string, repeat?: boolean}} texts
   * @param {string} [keptAs] The key under which this browser keeps the request until it is confirmed.
   */
  async function send(request, args, { waiting, done = "", repeat = false }, keptAs) {
    if (isWaiting) return;
    isWaiting = true;
    say(waiting);
    const named = { name: lesson?.name, ...args };
    const kept = keptAs ? " This browser keeps your answer, and saves it when you next open the explorer." : "";
    let timer = 0;
    try {
      if (keptAs) localStorage.setItem(keptAs, JSON.stringify(named));
      lesson = await new Promise((resolve, reject) => {
        const ask = () => source.ask(request, named).then(resolve, reject);
        timer = setInterval(() => {
          if (source.closed.aborted) return reject(new Error("This view is closed."));
          if (!repeat) return;
          say(`Not saved yet: the kernel is busy or has stopped.${kept}`, "twb-unsaved");
          ask();
        }, PATIENCE_MS);
        ask();
      });
      if (keptAs) localStorage.removeItem(keptAs);
      say(done);
      draw();
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      // That is the whole of what ipywidgets says once its kernel is gone.
      const reason = message === "Cannot send" ? "Not saved: the kernel has stopped. Run the cell again." : message;
      say(reason + kept, "twb-failed");
    }
    clearInterval(timer);
    isWaiting = false;
  }

  /** @param {string} typed @param {import("./types.js").Filter} [from] */
  async function start(typed, from) {
    /** @param {string} given */
    async function accept(given) {
      annotator = await source.ask("sign_in", { name: given });
      return annotator;
    }
    if (!signIn) {
      /** @type {Labelling} */
      const labelling = await source.ask("labelling");
      [annotator, store] = [labelling.annotator ?? "", labelling.store];
      signIn = new SignIn(labelling, accept);
    }
    const first = from?.kind === "like" ? from.value : null;
    fill(rates);
    await send("start_lesson", { name: typed, start: from?.kind, first }, { waiting: "Reading the steps…" });
    if (!lesson) return;
    // The first answer needs a name, so that is asked for first.
    const nameField = signIn.element.querySelector("input");
    if (nameField) nameField.focus();
    else focusKeys(element);
  }

  /** @param {boolean} present */
  function answer(present) {
    if (!lesson?.question || !signIn?.require()) return;
    const { run_id, step, purpose } = lesson.question;
    const args = { annotator, answer: { id: newId(), run_id, step, purpose, present } };
    const keptAs = `${UNSAVED}${store}:${JSON.stringify([lesson.name, annotator, run_id, step])}`;
    send("answer", args, { waiting: "Saving…", done: "Answer saved.", repeat: true }, keptAs);
  }

  /** Save the answers that an earlier view of these labels left. One about other logs is refused, and waits. */
  async function resume() {
    const left = Object.entries(localStorage).filter(([key]) => key.startsWith(UNSAVED));
    if (!left.length) return;
    const { store } = await source.ask("labelling");
    for (const [key, args] of left.filter(([key]) => key.startsWith(`${UNSAVED}${store}:`))) {
      if (!(await source.ask("answer", JSON.parse(args)).catch(() => null))) continue;
      localStorage.removeItem(key);
      say("The answer that this browser kept is saved now.");
    }
  }

  function undo() {
    if (lesson && signIn?.require())
      send("undo_answer", { annotator, id: newId() }, { waiting: "Undoing…", repeat: true });
  }

  function skip() {
    const { run_id, step } = lesson?.question ?? {};
    if (run_id) send("skip_question", { run_id, step }, { waiting: "" });
  }

  async function save() {
    const texts = { waiting: "Saving, and counting it in every run…", done: "Saved. It is in the Causes tab." };
    if (!lesson || isWaiting) return;
    await send("save_behavior", {}, texts);
    // With the region or the search still chosen, the Causes tab would count it in those runs only.
    if (lesson.is_saved) source.set("filters", [{ kind: "cause", value: `taught/${lesson.name}`, label: lesson.name }]);
  }

  function readRuns() {
    if (!lesson?.is_taught) return;
    // The id makes it a new filter, since the behaviour may have changed.
    const value = { name: lesson.name, id: newId() };
    source.set("filters", [{ kind: "behavior", value, label: lesson.name }]);
    source.set("tab", "runs");
  }

  /** @param {Question | null | undefined} question */
  function open(question) {
    if (!question) return;
    source.set("cursor", { run_id: question.run_id, step: question.step });
    source.set("tab", "runs");
  }

  function close() {
    if (isWaiting) return;
    lesson = null;
    say("");
    draw();
  }

  /** @param {Question} question */
  function card(question) {
    const { title, step, actor, text, quote, purpose, present } = question;
    const mark = present === null ? purpose === "audit" && "drawn at random" : present ? "✓ yes" : "✕ no";
    return h(
      "div",
      { class: `twb-question ${present === null ? "twb-asked" : ""}`, "aria-live": present === null ? "polite" : null },
      h(
        "div",
        "twb-question-head",
        button("twb-action", () => open(question), `${title} · step ${step}`),
        h("span", "twb-muted", [present === null && actor, mark].filter(Boolean).join(" · ")),
      ),
      h("div", "twb-question-text", ...markedExcerpt(text, quote)),
    );
  }

  /** @param {string} key @param {string} text @param {() => unknown} action */
  const keyed = (key, text, action, classes = "") => button(classes, action, text, " ", h("kbd", {}, key));

  /** @param {Lesson} lesson */
  function drawLesson({ name, answered, yes, by_model, accuracy: [tried, right], recent, question, ...state }) {
    // A behaviour that flags nothing is mostly right too.
    const commoner = Math.max(yes, answered - yes);
    const baseline = `Always guessing “${commoner === yes ? "yes" : "no"}” gets ${percent(commoner / answered)}.`;
    const facts = [
      `${answered} answered${by_model ? ` (${by_model} by a model)` : ""}, ${yes} yes.`,
      tried > 0 && `It picks hard steps, and guessed ${right} of ${tried} answers right (${percent(right / tried)}).`,
      tried > 0 && answered > 0 && baseline,
    ];
    const none = answered > 0 && "No yes yet. If none comes, start from other words, or from a step that shows it.";
    fill(
      element,
      h("div", "twb-question-head", h("h3", {}, `Teach: ${name}`), button("twb-action", close, "Close")),
      h("p", "twb-muted", facts.filter(Boolean).join(" ")),
      state.note && h("p", "twb-muted", state.note),
      signIn?.element,
      question ? card(question) : h("p", {}, "There is no step left to ask about."),
      h(
        "div",
        "twb-cause-actions",
        question && keyed("y", "Yes", () => answer(true)),
        question && keyed("n", "No", () => answer(false)),
        question && keyed("s", "Skip", skip),
        answered > 0 && keyed("u", "Undo", undo),
      ),
      status,
      state.is_taught ? rates : none && h("p", {}, none),
      state.is_taught &&
        h(
          "div",
          "twb-cause-actions",
          state.is_saved
            ? h("span", "twb-passed", "✓ Saved as a check")
            : keyed("c", "Save as a check", save, "twb-main"),
          keyed("r", "Read the runs", readRuns),
        ),
      recent.length > 0 && h("div", "twb-heading", "Last answers"),
      ...recent.toReversed().map(card),
    );
    for (const text of element.querySelectorAll(".twb-question-text")) {
      const mark = text.querySelector("mark");
      if (mark && mark.offsetTop + mark.offsetHeight > text.clientHeight) text.scrollTop = mark.offsetTop;
    }
    clearTimeout(pause);
    rates.ariaBusy = "true";
    if (state.is_taught) pause = setTimeout(() => drawRates(name), PAUSE_MS);
  }

  /** @param {string} name */
  async function drawRates(name) {
    const shown = await source.ask("behavior_rates", { name }).then(ratesView, ({ message }) => [message]);
    if (lesson?.name === name) fill(rates, ...shown).ariaBusy = "false";
  }

  function drawOrigin() {
    const from = origin();
    if (document.activeElement !== name) name.value = from && ["text", "region"].includes(from.kind) ? from.label : "";
    fill(hint, from ? `It starts from the steps of “${from.label}”.` : "Or start from a region, a drag or a search.");
  }

  async function drawStart() {
    const row = h(
      "div",
      "twb-teach-start",
      name,
      button("twb-action", () => start(name.value, origin()), "Start"),
    );
    fill(element, h("div", "twb-heading", "Teach a behaviour ", h("kbd", {}, "t")), row, hint, status, others);
    drawOrigin();
    /** @type {{name: string, is_saved: boolean}[]} */
    const known = await resume()
      .then(() => source.ask("behaviors"))
      .catch(({ message }) => say(message, "twb-failed") && []);
    const link = (/** @type {(typeof known)[0]} */ { name, is_saved }) =>
      button("twb-action", () => start(name), name, h("span", "twb-tag", is_saved ? "saved" : "not saved"));
    fill(others, ...known.map(link));
  }

  function draw() {
    const hadKeys = element.contains(document.activeElement);
    element.classList.toggle("twb-teaching", Boolean(lesson));
    if (lesson) drawLesson(lesson);
    else drawStart();
    // Focus that falls to the page would hand the next keys to the notebook.
    if (hadKeys) focusKeys(element);
  }

  function nameAnother() {
    if (lesson) close();
    name.focus();
    name.select();
  }

  source.watch("filters", drawOrigin);
  draw();
  return [
    { keys: ["t"], does: "teach a behaviour", press: nameAnother },
    { keys: ["y", "n"], does: "the step shows it, or does not", press: (i) => answer(!i) },
    { keys: ["s", "u"], does: "skip the question; undo an answer", press: (i) => (i ? undo() : skip()) },
    { keys: ["o"], does: "open the step in its run", press: () => open(lesson?.question) },
    { keys: ["c", "r"], does: "save it as a check; read its runs", press: (i) => (i ? readRuns() : save()) },
  ];
}
