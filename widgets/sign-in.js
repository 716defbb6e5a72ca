/** @import { Labelling } from "./types.js" */
import { button, fill, h } from "./dom.js";
import { focusKeys } from "./keyboard.js";

const REMEMBERED = "trajectory-workbench:signed-in";
const MOST_OFFERED = 6;

/** Who is labelling: given in Python, remembered by this browser, or asked for. */
export class SignIn {
  element = h("div");
  #input = h("input", { autocomplete: "off" });
  #hint = h("small", { role: "status" });
  /** @type {string | null} */
  #name = null;
  #isWaiting = false;
  #labelling;
  #accept;

  /**
   * @param {Labelling} labelling
   * @param {(name: string) => Promise<string>} accept Rejects with the reason if the name will not do.
   */
  constructor(labelling, accept) {
    this.#labelling = labelling;
    this.#accept = accept;
    // Not a form: JupyterLab cancels the Enter that would submit one.
    this.#input.onkeydown = ({ key, isComposing }) => {
      if (key === "Enter" && !isComposing) this.#submit(this.#input.value);
      if (key === "Escape" && this.#name) this.#show(this.#name);
    };
    const remembered = localStorage.getItem(REMEMBERED);
    if (labelling.annotator) this.#show(labelling.annotator);
    else {
      this.#ask();
      // Once the panel that `accept` belongs to is complete.
      if (remembered) queueMicrotask(() => this.#submit(remembered));
      else addEventListener(REMEMBERED, () => this.#follow(), { once: true });
    }
  }

  /** Whether the annotator and their labels are known. If not, the name is asked for. */
  require() {
    if (this.#isWaiting) return false;
    if (this.#name) return true;
    this.#say("Nothing was labelled. First enter your name.", "twb-unsaved");
    this.#input.focus();
    return false;
  }

  /** A name that was given in another panel holds here too. */
  #follow() {
    if (!this.#name) this.#submit(localStorage.getItem(REMEMBERED) ?? "");
  }

  /** @param {string} name */
  #show(name) {
    this.#name = name;
    const isFixed = this.#labelling.role !== "explorer";
    const title = isFixed ? "To change it, open this screen with another annotator name." : null;
    const change = () => {
      this.#ask();
      this.#input.focus();
    };
    const who = [h("span", {}, "Labelling as "), h("b", {}, name), !isFixed && button("twb-link", change, "Change")];
    fill(this.element, h("div", { class: "twb-annotator", title }, ...who));
  }

  #ask() {
    const offered = this.#labelling.annotators.slice(0, MOST_OFFERED);
    const names = offered.map((name) => button("twb-link", () => this.#submit(name), name));
    this.#input.value = "";
    this.#say(this.#name ? `Esc keeps ${this.#name}.` : "Enter it once, then start labelling.");
    fill(this.element, h("div", "twb-sign-in", h("label", {}, "Your name", this.#input), this.#hint, ...names));
  }

  /** @param {string} typed */
  async #submit(typed) {
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    this.#say("Waiting for the kernel…");
    try {
      const name = await this.#accept(typed);
      if (this.element.contains(document.activeElement)) focusKeys(this.element);
      this.#show(name);
      localStorage.setItem(REMEMBERED, name);
      dispatchEvent(new Event(REMEMBERED));
    } catch (error) {
      this.#say(/** @type {Error} */ (error).message, "twb-failed");
      this.#input.select();
    }
    this.#isWaiting = false;
  }

  /** @param {string} text */
  #say(text, classes = "twb-muted") {
    Object.assign(this.#hint, { textContent: text, className: classes });
  }
}
