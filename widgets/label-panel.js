/** @import { Keymap } from "./keyboard.js" */
/** @import { RunList } from "./run-list.js" */
/** @import { RunView } from "./run-view.js" */
/** @import { Label, Labelling, Source } from "./types.js" */
import { button, fill, h } from "./dom.js";
import { focusKeys } from "./keyboard.js";
import { LabelBook } from "./label-book.js";
import { signInForm } from "./sign-in.js";

const STEP_KINDS = [
  { key: "c", kind: "critical", name: "Critical step", means: "The earliest mistake that was never repaired" },
  { key: "e", kind: "error", name: "Another error", means: "A mistake, but not the one that decided the run" },
  { key: "s", kind: "symptom", name: "Symptom", means: "Where the failure became visible" },
  { key: "r", kind: "recovery", name: "Recovery", means: "Where the agent repaired a mistake" },
];
const RUN_KINDS = [
  { key: "o", kind: "clean", name: "Clean", means: "The agent made no mistake in this run" },
  { key: "x", kind: "unsure", name: "Unsure", means: "I cannot tell where this run went wrong" },
];
const DIGITS = [..."1234567890"];

/** @param {string | undefined} key @param {string} name @param {string} title @param {boolean} pressed @param {() => unknown} onclick */
function choice(key, name, title, pressed, onclick) {
  const attributes = {
    class: "twb-choice",
    type: "button",
    title,
    "aria-pressed": pressed,
    "aria-keyshortcuts": key,
    onclick,
  };
  return h("button", attributes, h("kbd", { "aria-hidden": true }, key), h("span", {}, name));
}

/** Marks, categories and notes for the open run. */
export class LabelPanel {
  #progress = h("div");
  #stepName = h("b");
  #status = h("span", { class: "twb-save-status", role: "status" });
  #signIn = h("div");
  #kinds = h("div");
  #categories = h("div", "twb-categories");
  #wholeRun = h("div", "twb-whole-run");
  #filter = h("input", { type: "search", placeholder: "Filter  f", "aria-label": "Filter the categories" });
  #note = h("textarea", { rows: 2, placeholder: "Note  t", "aria-label": "Note" });
  /** Saves the note being typed to the label it was begun on. @type {(() => void) | null} */
  #saveNote = null;
  #runShown = new AbortController();
  #atEnd = false;
  /** @type {Map<string, boolean>} */
  #verdicts = new Map();
  #source;
  #view;
  #list;
  #labelling;

  /** @param {Source} source @param {Labelling} labelling @param {RunView} view @param {RunList} list @param {() => void} showKeys */
  constructor(source, labelling, view, list, showKeys) {
    this.#source = source;
    this.#labelling = labelling;
    this.#view = view;
    this.#list = list;
    this.book = new LabelBook(source, labelling);
    this.element = h(
      "section",
      { class: "twb-label-panel", "aria-label": "Label" },
      this.#progress,
      h("div", "twb-label-step", this.#stepName, this.#status),
      this.#signIn,
      this.#kinds,
      h("div", "twb-heading", "Category", labelling.categories.length > DIGITS.length && this.#filter),
      this.#categories,
      this.#note,
      this.#wholeRun,
      button("twb-primary", () => this.#finish("done"), "Done, next run ↵"),
      h(
        "div",
        "twb-label-footer",
        choice("u", "undo", "", false, () => this.#undo()),
        choice("?", "all keys", "", false, showKeys),
      ),
    );
    this.#wireText();
    this.book.addEventListener("change", () => this.#labelsChanged());
    list.addEventListener("change", () => this.#draw());
    view.addEventListener("open", () => this.#runOpened());
    this.#runOpened();
    this.book.outbox.resume();
  }

  /** @returns {Keymap} */
  keys() {
    const keysOf = (/** @type {{key: string}[]} */ kinds) => kinds.map(({ key }) => key);
    return [
      {
        keys: keysOf(STEP_KINDS),
        does: "mark critical, error, symptom, recovery",
        press: (i) => this.#toggle(STEP_KINDS[i].kind),
      },
      { keys: DIGITS, does: "category", press: (i) => this.#categorise(this.#shownCategories()[i]?.id) },
      ...(this.#filter.parentNode
        ? [{ keys: ["f"], does: "filter the categories", press: () => this.#filter.focus() }]
        : []),
      { keys: ["t"], does: "note; Enter ends it", press: () => this.#note.focus() },
      { keys: keysOf(RUN_KINDS), does: "the run is clean, I am unsure", press: (i) => this.#toggle(RUN_KINDS[i].kind) },
      { keys: ["+", "-"], does: "an ungraded run passed, failed", press: (i) => this.#grade(i === 0) },
      {
        keys: ["Enter", "."],
        does: "done or skip, and on to the next run",
        press: (i) => this.#finish(i ? "skipped" : "done"),
      },
      { keys: ["u"], does: "undo", press: () => this.#undo() },
    ];
  }

  #wireText() {
    this.#filter.oninput = () => this.#draw();
    this.#filter.onkeydown = ({ key }) => {
      if (key !== "Enter") return;
      this.#categorise(this.#shownCategories()[0]?.id);
      focusKeys(this.element);
    };
    this.#note.oninput = () => {
      const { run } = this.#view;
      if (!run || this.#saveNote) return;
      const target = this.#target();
      this.#saveNote = () => {
        const note = this.#note.value.trim();
        this.#saveNote = null;
        this.#signedIn(() => this.book.put(run.data.run_id, { ...target, note }));
      };
      this.#drawStatus();
    };
    this.#note.onblur = () => this.#saveNote?.();
    this.#note.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      focusKeys(this.element);
    };
  }

  #runOpened() {
    const { run } = this.#view;
    this.#saveNote?.();
    this.#atEnd = false;
    this.#runShown.abort();
    this.#runShown = new AbortController();
    run?.on("step", this.#runShown.signal, () => this.#draw());
    if (run) this.book.open(run.data.run_id).catch((error) => fill(this.#signIn, h("p", "twb-failed", error.message)));
    this.#labelsChanged();
  }

  #labelsChanged() {
    const { run } = this.#view;
    const labels = run ? this.book.labelsOf(run.data.run_id) : [];
    if (JSON.stringify(labels) !== JSON.stringify(run?.labels)) run?.setLabels(labels);
    this.#draw();
  }

  #mine() {
    return this.#view.run ? this.book.mine(this.#view.run.data.run_id) : [];
  }

  /**
   * The label that a category or note belongs to: the one on this step, else the run's decision, else a new critical step.
   * @returns {Pick<Label, "kind" | "step"> & Partial<Label>}
   */
  #target() {
    const { step = 0, length = 0 } = this.#view.run ?? {};
    const mine = this.#mine();
    const existing =
      mine.findLast((label) => label.step === step) ??
      mine.find((label) => label.kind === "critical" || label.step === null);
    return existing ?? (length ? { kind: "critical", step } : { kind: "unsure", step: null });
  }

  /** Do something now, or once the annotator has given a name. @param {() => void} action */
  #signedIn(action) {
    if (this.book.annotator) return action();
    const form = signInForm(async (name) => {
      await this.book.signIn(name);
      focusKeys(this.element);
      form.remove();
      action();
    });
    fill(this.#signIn, form);
    form.querySelector("input")?.select();
  }

  /** @param {string} kind */
  #toggle(kind) {
    const { run } = this.#view;
    const step = RUN_KINDS.some((other) => other.kind === kind) ? null : (run?.step ?? 0);
    if (run && (step === null || run.length)) this.#signedIn(() => this.book.toggle(run.data.run_id, kind, step));
  }

  /** @param {string | undefined} id */
  #categorise(id) {
    const { run } = this.#view;
    if (!run || !id) return;
    const target = this.#target();
    this.#filter.value = "";
    this.#signedIn(() => this.book.put(run.data.run_id, { ...target, category: target.category === id ? null : id }));
  }

  /** @param {boolean} verdict */
  #grade(verdict) {
    const data = this.#view.run?.data;
    if (data?.verdict !== "ungraded") return;
    this.#signedIn(() => {
      this.#verdicts.set(data.run_id, verdict);
      this.book.mark(data.run_id, { verdict });
    });
  }

  /** @param {"done" | "skipped"} status */
  #finish(status) {
    const { run } = this.#view;
    if (!run) return;
    this.#signedIn(async () => {
      this.book.mark(run.data.run_id, { status });
      this.#atEnd = !(await this.#list.move(1));
      this.#draw();
    });
  }

  #undo() {
    const where = this.book.undo();
    if (where) this.#source.set("cursor", where);
  }

  #shownCategories() {
    const typed = this.#filter.value.trim().toLowerCase();
    return this.#labelling.categories.filter(({ name }) => name.toLowerCase().includes(typed));
  }

  #draw() {
    const { run } = this.#view;
    const { done, total } = this.#list;
    const mine = this.#mine();
    const target = this.#target();
    /** @param {typeof STEP_KINDS[0]} option @param {number | null | undefined} step */
    const kindChoice = ({ key, kind, name, means }, step) =>
      choice(
        key,
        name,
        means,
        mine.some((label) => label.kind === kind && label.step === step),
        () => this.#toggle(kind),
      );

    fill(
      this.#progress,
      h("div", "twb-heading", `Label · ${done.toLocaleString("en")} of ${total.toLocaleString("en")} done`),
      h("progress", { value: done, max: total || 1, "aria-label": "Runs done" }),
      this.#atEnd && h("p", "twb-muted", "That was the last run in the list."),
    );
    this.#stepName.textContent = run?.length ? `Step ${run.step}` : "No step";
    fill(this.#kinds, ...STEP_KINDS.map((option) => kindChoice(option, run?.step)));
    fill(
      this.#categories,
      ...this.#shownCategories().map(({ id, name, definition }, index) =>
        choice(DIGITS[index], name, definition, target.category === id, () => this.#categorise(id)),
      ),
    );
    const given = this.#verdicts.get(run?.data.run_id ?? "");
    fill(
      this.#wholeRun,
      ...RUN_KINDS.map((option) => kindChoice(option, null)),
      choice(".", "Skip", "Leave this run for now", false, () => this.#finish("skipped")),
      ...(run?.data.verdict === "ungraded" ? [true, false] : []).map((passed) =>
        choice(
          passed ? "+" : "-",
          passed ? "Passed" : "Failed",
          "Your verdict on this ungraded run",
          given === passed,
          () => this.#grade(passed),
        ),
      ),
    );
    if (!this.#saveNote) this.#note.value = target.note ?? "";
    this.#drawStatus();
  }

  #drawStatus() {
    const { pending, error } = this.book.outbox;
    const unsaved = pending.length > 0 || this.#saveNote !== null;
    this.#status.className = `twb-save-status ${unsaved ? "twb-unsaved" : "twb-passed"}`;
    fill(
      this.#status,
      unsaved ? "Not saved yet" : this.#mine().length > 0 && "✓ Saved",
      error && h("small", {}, `${error} Trying again.`),
    );
  }
}
