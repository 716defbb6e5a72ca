/** @import { LabelBook } from "./label-book.js" */
/** @import { Labelling, Source } from "./types.js" */
import { button, fill, h, newId } from "./dom.js";
import { counted } from "./format.js";

/** The Jupyter server closes the connection on a message of over 10 MB. */
const PART_BYTES = 3e6;
const MOST_BYTES = 100e6;

/** @param {Blob} blob @returns {Promise<string>} */
function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** @param {string} name @param {string} base64 */
function saveFile(name, base64) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * The download and upload buttons, and the reminder to use them where the disk is thrown away.
 * @param {Source} source @param {Labelling} labelling @param {LabelBook} book
 */
export function labelFiles(source, { role, disk_is_temporary }, book) {
  const reminder = h("div", { class: "twb-reminder", role: "status" });
  const outcome = h("div", { role: "status", title: "Click to dismiss" });
  outcome.onclick = () => fill(outcome);
  const picker = h("input", { type: "file", hidden: true, multiple: true, "aria-label": "Label files" });
  let undownloaded = 0;

  async function remind() {
    if (!disk_is_temporary) return;
    undownloaded = await source.ask("undownloaded");
    const warning = `Binder will discard your work on ${counted(undownloaded, "run")}. `;
    fill(reminder, ...(undownloaded ? [warning, button("twb-link", downloadAs("jsonl"), "Download it")] : []));
  }

  /** @param {() => Promise<string>} work Resolves to what to tell the user. */
  async function report(work) {
    outcome.className = "twb-outcome twb-muted";
    fill(outcome, "Waiting for the kernel…");
    try {
      fill(outcome, await work());
    } catch (error) {
      outcome.className = "twb-outcome twb-failed";
      fill(outcome, /** @type {Error} */ (error).message);
    }
    remind();
  }

  /** @param {string} format */
  function downloadAs(format) {
    return () =>
      report(async () => {
        while (book.outbox.pending.length && !book.outbox.error) {
          await new Promise((resolve) => book.addEventListener("change", resolve, { once: true }));
        }
        const { name, data } = await source.ask("download", { format });
        saveFile(name, data);
        const unsaved = book.outbox.pending.length;
        return unsaved ? `The file lacks ${counted(unsaved, "change")} not saved yet.` : "";
      });
  }

  /** @param {File} file @returns {Promise<string>} */
  async function upload(file) {
    if (file.size > MOST_BYTES) {
      throw new Error(`${file.name} is over ${MOST_BYTES / 1e6} MB. Read it with Study.import_labels.`);
    }
    const id = newId();
    for (let start = 0; ; start += PART_BYTES) {
      const last = start + PART_BYTES >= file.size;
      const data = await base64Of(file.slice(start, start + PART_BYTES));
      const result = await source.ask("upload", { id, name: file.name, data, last });
      if (last) return result;
    }
  }

  picker.onchange = () => {
    const files = [...(picker.files ?? [])];
    // Or choosing the same file again, once it is corrected, would do nothing.
    picker.value = "";
    report(async () => {
      const results = [];
      for (const file of files) results.push(await upload(file));
      return results.join("\n");
    });
  };
  source.watch("labels_version", remind);
  addEventListener("beforeunload", (event) => undownloaded && event.preventDefault(), { signal: source.closed });
  remind();

  const whose = role === "annotator" ? "Your" : "Everyone's";
  const table = role === "adjudicator" ? "The agreed labels" : `${whose} labels`;
  /** @param {string} name @param {string} means @param {() => unknown} onclick */
  const action = (name, means, onclick) =>
    h("button", { type: "button", "data-means": means, "aria-description": means, onclick }, h("span", {}, name));
  const actions = h(
    "div",
    "twb-file-actions",
    action(
      "Download",
      `${whose} labels and progress in one file, to upload here later or elsewhere`,
      downloadAs("jsonl"),
    ),
    action("CSV", `${table} with their steps, for a spreadsheet`, downloadAs("csv")),
    action("Upload", "Add the labels in a download, a CSV or any other export", () => picker.click()),
  );
  return h("div", "twb-label-files", reminder, outcome, actions, picker);
}
