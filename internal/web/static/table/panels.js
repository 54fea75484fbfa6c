// What a table's tabs show.

import * as api from "../lib/api.js";
import { button, emptyState, textInput } from "../lib/controls.js";
import { announce, h, redraw } from "../lib/dom.js";
import { bytes, count, dotted, formatName, number, shortName, tablePage, time } from "../lib/format.js";
import { dataGrid, listing, scroller } from "../lib/grid.js";
import { actions, notice } from "../lib/notice.js";
import { rejectDownloads, rejectList } from "../lib/receipt.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Change, Column, Table } from "../lib/types.js" */

const pageRows = 100;
export const changesShown = 500;

/** Says why a table cannot be changed here. @param {Table} table */
export function captureNotice({ table, changeLog = "" }) {
  const current = table.replace(/__changes$/, "");
  return notice("info", h("p", {}, h("strong", {}, "Read-only. "), changeLog === table
    ? ["This is the log of changes captured from a database. The current rows are in ", h("a", { href: tablePage(current) }, shortName(current)), "."]
    : ["This table follows a database, so make changes there. Each one is listed in ", h("a", { href: tablePage(changeLog) }, shortName(changeLog)), "."]));
}

/** @param {Table} table @param {() => unknown} reload is called on finding that the table has changed */
export async function dataPanel(table, reload) {
  if (table.rows === 0) return emptyState("This table has no rows", `${table.readOnly ? "" : "Append a file to add some. "}Its columns are under Schema.`);
  const panel = h("div");
  /** @param {number} offset */
  async function show(offset) {
    const { columns, rows } = await api.rows(table.table, offset, pageRows);
    if (offset > 0 && rows.length !== Math.min(pageRows, table.rows - offset)) return reload();
    /** @param {string} label @param {number} to */
    const turn = (label, to) => button(label, () => show(to),
      { class: "compact", disabled: to < 0 || to >= table.rows, "data-key": label, "data-repeats": true });
    redraw(panel, dataGrid("Rows of the table", columns, rows, offset), h("div", { class: "grid-foot" },
      h("span", { role: "status" }, `Rows ${number(offset + 1)} to ${number(offset + rows.length)} of ${number(table.rows)}`),
      table.rows > pageRows && actions(turn("Previous", offset - pageRows), turn("Next", offset + pageRows))));
    panel.firstElementChild?.scrollTo({ top: 0 });
  }
  await show(0);
  return panel;
}

/** @param {Table} table @param {((column: Column) => unknown) | false} changeType */
export function schemaPanel(table, changeType) {
  return scroller("Columns", "", listing(table.columns, [
    ["Column", ({ name }) => h("strong", {}, name), "prose"],
    ["Header in the source", ({ sourceName }) => sourceName, "prose"],
    ["Type", (column) => h("div", { class: "actions spaced" }, h("code", {}, column.type),
      changeType && button("Change", () => changeType(column), { class: "link", "aria-label": `Change the type of ${column.name}` }))],
  ]));
}

/** @param {Table} table @param {boolean} editable */
export function filePanel({ connection }, editable) {
  if (!connection) {
    return emptyState("No file is kept for this table", "It was not made from an upload. History lists what was loaded into it.");
  }
  const saved = h("span", { class: "badge success", hidden: true }, "Saved");
  const typing = { "aria-label": "Description", placeholder: "Add one", size: 48,
    oninput: () => (saved.hidden = true) };
  /** @param {string} text */
  const describe = async (text) => {
    connection.description = (await api.describe(connection.id, text)).description;
    announce("The description is saved.");
    saved.hidden = false;
  };
  /** @type {[string, Child][]} */
  const facts = [
    ["File", h("a", { href: api.download.original(connection.id), download: true }, connection.originalFilename)],
    ["Description",
      editable ? [textInput(connection.description, describe, typing), " ", saved] : connection.description],
    ["Format", formatName(connection.fileFormat)],
    ["Size", bytes(connection.byteSize)],
    ["Uploaded", time(connection.uploadedAt)],
    ["Replaced", connection.replacedAt ? time(connection.replacedAt) : "Never"],
    ["Status", connection.status],
    ["SHA-256", h("code", {}, connection.checksumSha256)],
    ["Kept at", h("code", {}, connection.storageLocation)],
  ];
  return h("dl", { class: "card padded facts" }, facts.flatMap(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));
}

/** @param {Change} change */
export function changeName({ operation }) {
  return { create: "Create", append: "Append", replace: "Replace", merge: "Merge", "replace-file": "Replace of a file",
    alter: "Change of type", undo: "Undo", compact: "Small files joined" }[operation] ?? operation;
}

/**
 * A merge's key, the columns of a change of type, or what an undo took back.
 * @param {Change} change @param {Change[]} [history]
 */
export function changeDetail({ operation, key = [], options, undoes, dropped = [] }, history = []) {
  if (operation === "merge") return `by ${key.join(", ")}`;
  if (operation === "alter") {
    const pairs = [...Object.entries(options.types ?? {}), ...Object.entries(options.rename ?? {})];
    return [...pairs.map((pair) => pair.join(" to ")), ...dropped.map((name) => `${name} dropped`)].join(", ");
  }
  const undone = undoes ? history.find(({ id }) => id === undoes) : undefined;
  return undone ? `of ${changeName(undone)}${undone.file ? ` from ${undone.file}` : ""}` : "";
}

/** @param {Table} table @param {Change[]} history oldest first */
export function historyPanel({ view, changeLog = "" }, history) {
  const remark = dotted(history.length >= changesShown && `The latest ${count(history.length, "change")}`,
    view && `These are the loads of ${shortName(changeLog)}, and count its rows`);
  /** @param {Change} change */
  const isLoad = ({ operation }) => !["undo", "alter", "compact", "recipe"].includes(operation);
  return [scroller("History", "", listing(history.toReversed(), [
    ["When", (change) => time(change.time)],
    ["Change", (change) => [changeName(change), " ", h("span", { class: "muted" }, changeDetail(change, history)), " ",
      change.undone && h("span", { class: "badge" }, "undone")], "prose"],
    ["File", ({ file }) => file, "prose"],
    ["By", ({ actor }) => actor],
    ["Loaded", (change) => isLoad(change) && number(change.rowsLoaded), "number"],
    ["Rejected", (change) => isLoad(change) && number(change.rowsRejected), "number"],
    ["Replaced", (change) => isLoad(change) && number(change.rowsReplaced), "number"],
    ["Rows after", ({ tableRows }) => number(tableRows), "number"],
  ])), remark && h("div", { class: "grid-foot" }, remark)];
}

/** @param {Table} table */
export async function rejectsPanel({ table }) {
  const { rejects, truncated } = await api.rejects(table);
  if (rejects.length === 0) return emptyState("No rows were set aside", "Rows that an import cannot read are kept here, if you choose to set them aside.");
  return [rejectList(rejects), h("div", { class: "grid-foot" },
    truncated ? `The first ${count(rejects.length, "row")}; a download has them all` : count(rejects.length, "row"), rejectDownloads(table, ""))];
}
