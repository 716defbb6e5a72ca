/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** A wait that is longer than this is mentioned. */
export const SLOW_MS = 400;

/**
 * Make an element. Strings become text nodes, which is how log text stays text.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Attributes} [attributes] A class list, or attributes; `on…` functions are listeners.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(tag, attributes = {}, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

/**
 * @param {string} tag
 * @param {string | Attributes} attributes
 * @param {...Child} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), ...children);
}

/**
 * Replace an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 * @returns {E}
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * @param {string} classes
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {...Child} children
 */
export function button(classes, onclick, ...children) {
  return h("button", { class: classes, type: "button", onclick }, ...children);
}

/**
 * A sentence in place of content that is missing.
 * @param {string | Error} why
 */
export function notice(why) {
  return h("p", { class: "twb-notice", role: "status" }, why instanceof Error ? why.message : why);
}

/**
 * Call `resized` whenever the element gets a new size, until `closed` aborts.
 * @param {Element} element
 * @param {AbortSignal} closed
 * @param {() => void} resized
 */
export function onResize(element, closed, resized) {
  const observer = new ResizeObserver(() => element.clientWidth && resized());
  // The border box, so that a scroll bar which the handler brings about is no new size.
  observer.observe(element, { box: "border-box" });
  closed.addEventListener("abort", () => observer.disconnect());
}

/** An id for a request or a label. `crypto.randomUUID` is missing on plain http. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {string | Attributes} attributes
 */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, String(value));
  }
  return element;
}

/** Text in which what stands between backticks is code. @param {string} text */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}
