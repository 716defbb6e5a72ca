import { h } from "./dom.js";

/**
 * A button that shows its key. Its `data-means` is shown beside the panel on hover.
 * @param {string | undefined} key @param {string} name @param {string} means @param {() => unknown} onclick
 */
export function choice(key, name, means, onclick) {
  const attributes = {
    class: "twb-choice",
    type: "button",
    "data-means": means || null,
    "aria-description": means || null,
    "aria-keyshortcuts": key,
    onclick,
  };
  return h("button", attributes, h("kbd", { "aria-hidden": true }, key), h("span", {}, name));
}

/** Explains the choice that is under the pointer or has the focus. @param {HTMLElement} panel */
export function explainChoices(panel) {
  const tip = h("div", { class: "twb-definition", role: "tooltip" });
  /** @param {Event} event */
  function show({ target }) {
    const shown = /** @type {Element} */ (target).closest("[data-means]");
    if (!shown) return tip.remove();
    tip.replaceChildren(h("b", {}, shown.querySelector("span")?.textContent), shown.getAttribute("data-means") ?? "");
    panel.append(tip);
    const top = shown.getBoundingClientRect().top - panel.getBoundingClientRect().top - 6;
    tip.style.top = `${Math.max(0, Math.min(top, panel.clientHeight - tip.offsetHeight - 6))}px`;
  }
  for (const event of ["pointerover", "focusin"]) panel.addEventListener(event, show);
  for (const event of ["pointerleave", "focusout"]) panel.addEventListener(event, () => tip.remove());
}
