import { h } from "./dom.js";

const LAST_NAME = "trajectory-workbench:annotator";

/**
 * Asks who is labelling.
 * @param {(name: string) => Promise<void>} accept Rejects with the reason if the name will not do.
 */
export function signInForm(accept) {
  const input = h("input", { value: localStorage.getItem(LAST_NAME), autocomplete: "off" });
  const hint = h("small", { role: "status" }, "Press Enter to save the label.");

  // Not a form: JupyterLab cancels the Enter that would submit one.
  /** @param {KeyboardEvent} event */
  async function onkeydown({ key, isComposing }) {
    if (key !== "Enter" || isComposing) return;
    hint.textContent = "Waiting for the kernel…";
    try {
      await accept(input.value);
      localStorage.setItem(LAST_NAME, input.value);
    } catch (error) {
      hint.textContent = /** @type {Error} */ (error).message;
    }
  }

  return h("div", { class: "twb-sign-in", onkeydown }, h("label", {}, "Your name", input), hint);
}
