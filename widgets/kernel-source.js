/** @import { Source } from "./types.js" */
import { newId } from "./dom.js";

/**
 * @typedef {(content: any, buffers: DataView<ArrayBuffer>[]) => void} Listener
 *
 * @typedef {object} WidgetModel  The part of anywidget's model that is used here.
 * @property {(key: string) => any} get
 * @property {(key: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(content: object) => void} send
 * @property {(event: string, listener: Listener) => void} on
 * @property {(event: string, listener: Listener) => void} off
 * @property {{get_model: (id: string) => Promise<any>}} widget_manager
 */

const PROBE_MS = 4000;

/**
 * Report when the server that served this page stops answering, and when it answers again. Messages to a kernel
 * only queue up in that case.
 * @param {AbortSignal} closed @param {(isDown: boolean) => void} changed
 */
export function watchServer(closed, changed) {
  // Any of the page's own scripts will do, in JupyterLab and Voilà alike, and needs no token.
  const own = [...document.scripts].find(({ src }) => src.startsWith(`${location.origin}/`));
  if (!own || !location.protocol.startsWith("http")) return;
  const timer = setInterval(async () => {
    if (document.hidden) return;
    const reply = await fetch(own.src, { method: "HEAD", cache: "no-store" }).catch(() => null);
    // JupyterHub answers for a stopped server with 424 or 503.
    changed(!reply || reply.status === 424 || reply.status >= 500);
  }, PROBE_MS);
  closed.addEventListener("abort", () => clearInterval(timer));
}

/**
 * A source backed by the kernel. A request waits for as long as the kernel is busy.
 * @param {WidgetModel} model
 * @param {AbortSignal} closed
 * @returns {Source}
 */
export function kernelSource(model, closed) {
  /** @type {Map<string, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
  const waiting = new Map();

  /** @param {string} event @param {Listener} listener */
  function listen(event, listener) {
    model.on(event, listener);
    closed.addEventListener("abort", () => model.off(event, listener));
  }

  listen("msg:custom", ({ id, answer, error, arrays = [] }, buffers) => {
    for (const [n, [key, width]] of arrays.entries()) {
      // A copy, since a view into the message may start at an odd byte.
      const { buffer, byteOffset, byteLength } = buffers[n];
      answer[key] = new (width === 1 ? Uint8Array : Uint16Array)(buffer.slice(byteOffset, byteOffset + byteLength));
    }
    if (error) waiting.get(id)?.reject(new Error(error));
    else waiting.get(id)?.resolve(answer);
    waiting.delete(id);
  });

  return {
    closed,
    hasKernel: true,
    ask: (request, args = {}) =>
      new Promise((resolve, reject) => {
        const id = newId();
        waiting.set(id, { resolve, reject });
        model.send({ id, request, args });
      }),
    get: (key) => model.get(`_${key}`),
    set(key, value) {
      model.set(`_${key}`, value);
      try {
        model.save_changes();
      } catch {
        // The kernel is gone. What is already loaded can still be read and labelled.
      }
    },
    watch: (key, changed) => listen(`change:_${key}`, changed),
  };
}
