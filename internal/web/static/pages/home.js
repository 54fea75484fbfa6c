import { Catalog } from "../home/catalog.js";
import { watchFolders } from "../home/folders.js";
import { Queue } from "../home/queue.js";
import * as api from "../lib/api.js";
import { byId, typedById } from "../lib/dom.js";
import { bytes, formatName } from "../lib/format.js";
import { hasFiles, mayWrite, onPicked, start } from "../lib/page.js";

start(async (session) => {
  const catalog = new Catalog(mayWrite(session));
  byId("main").ariaBusy = "true"; // or the tables would show, and then move down from under the pointer
  try {
    await catalog.refresh();
    if (mayWrite(session)) await offerUploads(catalog);
  } finally {
    byId("main").ariaBusy = "false";
  }
  await watchFolders(() => catalog.refresh());
});

/** @param {Catalog} catalog */
async function offerUploads(catalog) {
  const picker = typedById("picker", HTMLInputElement);
  const queue = new Queue(catalog, () => picker.click());
  const [{ formats, maxFileSize }] = await Promise.all([api.formats(), queue.restore()]);
  const names = new Intl.ListFormat("en-GB", { type: "disjunction" })
    .format(new Set(formats.map(({ name }) => formatName(name))));
  byId("formats").textContent = `${names}, up to ${bytes(maxFileSize)} each`;
  byId("drop").hidden = false;

  byId("browse").addEventListener("click", () => picker.click());
  onPicked(picker, (files) => queue.add(files));
  addEventListener("dragover", (event) => document.body.classList.toggle("dragging", hasFiles(event)));
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    if (event.dataTransfer?.files.length) queue.add([...event.dataTransfer.files]);
  });
  document.addEventListener("paste", (event) => {
    const files = event.clipboardData && !(event.target instanceof HTMLInputElement) ? pasted(event.clipboardData) : [];
    if (files.length > 0) queue.add(files);
  });
}

/** A spreadsheet copies its cells both as text and as a picture, and the picture is of no use. @param {DataTransfer} clipboard */
function pasted(clipboard) {
  const text = clipboard.getData("text/plain");
  const files = [...clipboard.files].filter(({ type }) => !type.startsWith("image/"));
  return files.length === 0 && /[\n\t]|^[[{]/.test(text.trim()) ? [new File([text], "pasted.txt")] : files;
}
