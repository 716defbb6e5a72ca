/** @import { Keymap } from "./keyboard.js" */
/** @import { RunList } from "./run-list.js" */
/** @import { RunView } from "./run-view.js" */
/** @import { Label, Labelling, Source } from "./types.js" */
import { button, fill, h } from "./dom.js";
import { counted } from "./format.js";
import { focusKeys } from "./keyboard.js";
import { LabelBook } from "./label-book.js";
import { CategoryList } from "./label-categories.js";
import { choice, explainChoices } from "./label-choice.js";
import { labelFiles } from "./label-files.js";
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

/** Marks, categories and notes for the open run. */
export class LabelPanel {
  #heading = h("div", "twb-heading");
  #progress = h("progress", { "aria-label": "Runs done" });
  #stepName = h("b");
  #status = h("span", { class: "twb-save-status", role: "status" });
  #signIn = h("div");
  #hint = h("div", { class: "twb-hint", role: "status" });
  #note = h("textarea", { rows: 2, placeholder: "Note  t", "aria-label": "Note" });
  // Buttons are made once: one that is replaced between press and release loses the click.
  #kinds = [...STEP_KINDS, ...RUN_KINDS].map(({ key, kind, name, means }) => ({
    kind,
    element: choice(key, name, means, () => this.#toggle(kind)),
  }));
  #verdicts = [true, false].map((passed) => ({
    passed,
    element: choice(passed ? "+" : "-", passed ? "Passed" : "Failed", "Your verdict on this ungraded run", () =>
      this.#grade(passed),
    ),
  }));
  /** Saves the note being typed to the label it was begun on. @type {(() => void) | null} */
  #saveNote = null;
  #runShown = new AbortController();
  /** Why the last key did less than expected. */
  #remark = "";
  /** Why the run's labels could not be fetched. */
  #unreadable = "";
  #categories;
  #inStudy;
  #source;
  #view;
  #list;

  /** @param {Source} source @param {Labelling} labelling @param {RunView} view @param {RunList} list @param {() => void} showKeys */
  constructor(source, labelling, view, list, showKeys) {
    this.#source = source;
    this.#view = view;
    this.#list = list;
    this.#inStudy = labelling.role !== "explorer";
    this.#categories = new CategoryList(labelling.categories, (id) => this.#categorise(id));
    this.book = new LabelBook(source, labelling);
    const kinds = this.#kinds.map(({ element }) => element);
    this.element = h(
      "section",
      { class: "twb-label-panel", "aria-label": "Label" },
      h("div", {}, this.#heading, this.#progress),
      h("div", "twb-label-step", this.#stepName, this.#status),
      this.#signIn,
      h("div", {}, ...kinds.slice(0, STEP_KINDS.length)),
      ...this.#categories.elements,
      this.#note,
      h(
        "div",
        "twb-whole-run",
        ...kinds.slice(STEP_KINDS.length),
        choice(".", "Skip", "Leave this run for now", () => this.#finish("skipped")),
        ...this.#verdicts.map(({ element }) => element),
      ),
      this.#hint,
      button("twb-primary", () => this.#finish("done"), "Done, next run ↵"),
      h(
        "div",
        "twb-label-footer",
        choice("u", "undo", "", () => this.#undo()),
        choice("?", "all keys", "", showKeys),
      ),
      labelFiles(source, labelling, this.book),
    );
    explainChoices(this.element);
    this.#wireNote();
    this.book.addEventListener("change", () => this.#labelsChanged());
    list.addEventListener("change", () => this.#draw());
    // An upload, or another tab on the same kernel, may have changed the open run.
    source.watch("labels_version", () => this.#fetchLabels());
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
      ...this.#categories.keys(),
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

  /** Where "done" leads in the list, or -1. A study passes over what is finished. */
  upcoming() {
    return this.#inStudy ? this.#list.nextUnfinished(this.book.statuses) : this.#list.beside(1);
  }

  #wireNote() {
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
    addEventListener("pagehide", () => this.#saveNote?.(), { signal: this.#source.closed });
  }

  #runOpened() {
    this.#saveNote?.();
    this.#remark = "";
    this.#runShown.abort();
    this.#runShown = new AbortController();
    this.#view.run?.on("step", this.#runShown.signal, () => this.#draw());
    this.#fetchLabels();
    this.#labelsChanged();
  }

  #fetchLabels() {
    const fetched = (/** @type {Error | void} */ error) => {
      this.#unreadable = error?.message ?? "";
      this.#draw();
    };
    this.book.open(this.#view.run?.data).then(fetched, fetched);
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
    this.#remark = "";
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

  /** The step that a label of this kind would go on. @param {string} kind */
  #stepFor(kind) {
    return RUN_KINDS.some((other) => other.kind === kind) ? null : (this.#view.run?.step ?? 0);
  }

  /** @param {string} kind */
  #toggle(kind) {
    const { run } = this.#view;
    const step = this.#stepFor(kind);
    if (run && (step === null || run.length)) this.#signedIn(() => this.book.toggle(run.data.run_id, kind, step));
  }

  /** @param {string} id */
  #categorise(id) {
    const { run } = this.#view;
    const target = this.#target();
    const category = target.category === id ? null : id;
    if (run) this.#signedIn(() => this.book.put(run.data.run_id, { ...target, category }));
  }

  /** @param {boolean} verdict */
  #grade(verdict) {
    const data = this.#view.run?.data;
    if (data?.verdict === "ungraded") this.#signedIn(() => this.book.grade(data.run_id, verdict));
  }

  /** @param {"done" | "skipped"} status */
  #finish(status) {
    const runId = this.#view.run?.data.run_id;
    if (runId === undefined) return;
    if (this.#inStudy && status === "done" && !this.book.isAnswered(runId)) {
      return this.#say("First mark the critical step, or the run as clean or unsure. Or skip it.");
    }
    this.#signedIn(async () => {
      this.book.finish(runId, status);
      if (await this.#list.open(this.upcoming())) return;
      if (!this.#inStudy) this.#say("That was the last run in the list.");
      else if (status === "skipped") this.#say("This is the only run left.");
    });
  }

  #undo() {
    const where = this.book.undo();
    this.#say(where ? "" : "Nothing to undo.");
    if (where) this.#source.set("cursor", where);
  }

  /** @param {string} remark */
  #say(remark) {
    this.#remark = remark;
    this.#draw();
  }

  #draw() {
    const { run } = this.#view;
    const { done, total } = this.#list;
    const { run_id = "", verdict = "" } = run?.data ?? {};
    const mine = this.#mine();
    const target = this.#target();

    this.#heading.textContent = `Label · ${done.toLocaleString("en")} of ${total.toLocaleString("en")} done`;
    Object.assign(this.#progress, { max: total || 1, value: done });
    this.#stepName.textContent = run?.length ? `Step ${run.step}` : "No step";
    for (const { kind, element } of this.#kinds) {
      element.ariaPressed = String(mine.some((label) => label.kind === kind && label.step === this.#stepFor(kind)));
    }
    for (const { passed, element } of this.#verdicts) {
      element.hidden = verdict !== "ungraded";
      element.ariaPressed = String(this.book.verdictOn(run_id) === passed);
    }
    this.#categories.show(target, run?.step);
    if (!this.#saveNote) this.#note.value = target.note ?? "";

    const orphans = this.book.orphansOn(run_id);
    const complete = this.#inStudy && total > 0 && done === total;
    fill(
      this.#hint,
      this.#remark && h("p", "twb-unsaved", this.#remark),
      this.#unreadable && !this.book.outbox.error && h("p", "twb-failed", this.#unreadable),
      orphans > 0 &&
        h("p", "twb-unsaved", `These logs no longer have the step of ${counted(orphans, "label")} of yours.`),
      complete && h("p", "twb-passed", "✓ Every run is done."),
    );
    this.#drawStatus();
  }

  #drawStatus() {
    const { pending, error } = this.book.outbox;
    const unsaved = pending.length > 0 || this.#saveNote !== null;
    const worked = this.#mine().length > 0 || this.book.verdictOn(this.#view.run?.data.run_id ?? "") !== null;
    this.#status.className = `twb-save-status ${unsaved ? "twb-unsaved" : "twb-passed"}`;
    fill(
      this.#status,
      unsaved ? "Not saved yet" : worked && "✓ Saved",
      error && h("small", {}, `${error} Trying again; this browser keeps ${counted(pending.length, "change")}.`),
    );
  }
}
