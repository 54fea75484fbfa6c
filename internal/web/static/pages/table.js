import * as api from "../lib/api.js";
import { button, downloadMenu, rowDownloads, tabs } from "../lib/controls.js";
import { announce, byId, fill, h, redraw, typedById } from "../lib/dom.js";
import { count, dotted, queryPage, shortName } from "../lib/format.js";
import { notice, problemNotice } from "../lib/notice.js";
import { mayWrite, onPicked, start, subject } from "../lib/page.js";
import { askForType, askToDelete, askToUndo, lastStanding, loadInto } from "../table/changes.js";
import { captureNotice, changesShown, dataPanel, filePanel, historyPanel, rejectsPanel, schemaPanel } from "../table/panels.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Column, Session } from "../lib/types.js" */

const picker = typedById("picker", HTMLInputElement);
/** @type {(file: File) => unknown} */
let onfile;

start(async (session) => {
  byId("table-name").textContent = shortName(subject());
  document.title = `${shortName(subject())} · Lading`;
  onPicked(picker, ([file]) => onfile(file));
  await show(session);
});

/** @param {Session} session */
async function show(session) {
  const [table, { history }] = await Promise.all([api.table(subject()), api.history(subject(), changesShown)]);
  const { connection } = table;
  const [{ can }, writes] = [session, mayWrite(session) && !table.readOnly];
  /** @param {Child} outcome */
  const done = async (outcome) => {
    await show(session);
    announce(fill(byId("outcome"), outcome).textContent ?? "");
  };
  /** @param {string} mode */
  const pick = (mode) => {
    onfile = (file) => loadInto(table, mode, file);
    picker.click();
  };
  const changeType = writes && can.alter && ((/** @type {Column} */ column) => askForType(table, column, done));
  const reload = () => done(notice("info", h("p", {}, "The table has changed, and is now shown as it is.")));
  const downloads = can.query
    ? rowDownloads((format, verbatim) => api.download.table(table.table, format, verbatim)) : [];
  if (connection) downloads.push(["The original file", api.download.original(connection.id)]);

  byId("namespace").textContent = table.namespace;
  byId("facts").textContent = dotted(count(table.rows, "row"), count(table.columns.length, "column"), connection?.description);
  if (table.readOnly) fill(byId("outcome"), captureNotice(table));
  redraw(byId("table-actions"),
    writes && [button("Append", () => pick("append")), button("Replace", () => pick("replace")),
      button("Merge", () => pick("merge"))],
    changeType && button("Change type", () => changeType(table.columns[0]), { "data-key": "type" }),
    writes && can.undo && button("Undo", () => askToUndo(table, done), { disabled: history.length < changesShown && !lastStanding(history), "data-key": "undo" }),
    writes && can.drop && session.role === "admin"
      && button("Delete", () => askToDelete(table, done), { "data-key": "delete" }),
    downloads.length > 0 && downloadMenu(downloads),
    can.query && h("a", { class: "button primary", href: queryPage(table.table) }, "Query"));

  /** @param {string} id @param {string} label @param {() => Child | Promise<Child>} draw */
  const tab = (id, label, draw) => ({ id, label, draw: () => Promise.resolve().then(draw).catch((error) => problemNotice(api.problemOf(error))) });
  fill(byId("tabs"), tabs([
    ...(can.query ? [tab("data", "Data", () => dataPanel(table, reload))] : []),
    tab("schema", "Schema", () => schemaPanel(table, changeType)),
    ...(table.readOnly ? [] : [tab("file", "File", () => filePanel(table, writes))]),
    tab("history", "History", () => historyPanel(table, history)),
    ...(can.rejects && !table.readOnly ? [tab("rejects", "Rejects", () => rejectsPanel(table))] : []),
  ]));
}
