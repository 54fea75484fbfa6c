// The first rows, under headers that rename, retype and exclude their columns.

import { adviseOn } from "../lib/advice.js";
import { button, checkbox, select, textInput, typeChoices } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { count, dotted, number } from "../lib/format.js";
import { headRow, numberedRow, scroller, valueCell } from "../lib/grid.js";
import { actions } from "../lib/notice.js";
import { spread } from "./spread.js";

/** @import { Choice } from "../lib/controls.js" */
/** @import { Note, Preview, Value } from "../lib/types.js" */
/** @import { Draft, Slot } from "./draft.js" */

const mostColumns = 600;

/** The warnings that are shown by their columns, by the column's name. @param {Preview} preview */
export function columnWarnings({ notes, columns }) {
  const names = new Set(columns.map(({ name }) => name));
  return Map.groupBy(notes.filter(({ level, code, column = "" }) => level === "warning" && code !== "rows_rejected" && names.has(column)), ({ column }) => column);
}

/** @param {Draft} draft @param {Preview} preview @param {string} wanted part of the name of each column to show */
export function sampleGrid(draft, preview, wanted) {
  const matching = draft.slots.filter((slot) => `${slot.key}\n${slot.preview?.name ?? ""}`.toLowerCase().includes(wanted.toLowerCase()));
  const slots = matching.slice(0, mostColumns);
  const warnings = columnWarnings(preview);
  /** @param {Slot} slot */
  const doubts = (slot) => warnings.get(slot.preview?.name) ?? [];
  const head = h("thead", {}, headRow(slots.map((slot) => header(draft, slot, preview.profiledRows, doubts(slot).length > 0))),
    slots.some((slot) => doubts(slot).length > 0) && h("tr", { class: "doubts" },
      h("td", { class: "position" }), slots.map((slot) => doubtCell(draft, preview, doubts(slot))),
      h("td", { "aria-hidden": "true" })));
  const body = h("tbody", {}, preview.previewRows.map((row, i) => numberedRow(i,
    slots.map(({ preview: column }) => (column ? valueCell(row[column.name], column.type) : h("td", { class: "excluded" }))))));
  const rows = preview.previewRows.length;
  return [
    scroller("Preview", "", h("table", { class: "grid data sample" }, head, body)),
    h("p", { class: "grid-foot" }, dotted(
      rows === 0 ? "No rows to show" : rows < preview.totalRows - preview.rowsRejected ? `The first ${count(rows, "row")}` : rows === 1 ? "The only row" : `All ${count(rows, "row")}`,
      slots.length < draft.slots.length && `${number(slots.length)} of ${count(draft.slots.length, "column")}; find others by name`,
      preview.totalRowsEstimated ? `Types and charts come from the first ${count(preview.profiledRows, "row")}; the import checks every row` : "Types and charts come from every row")),
  ];
}

/** @param {Draft} draft @param {Slot} slot @param {number} rows @param {boolean} doubted */
function header(draft, { key, preview: column }, rows, doubted) {
  const renamed = new Map(Object.entries(draft.settings.columnMappings ?? {})).get(key);
  const asked = new Map(Object.entries(draft.settings.columnTypes ?? {})).get(key);
  const name = (draft.readable ? column?.name : undefined) ?? renamed ?? key;
  // A percentage is a way to read a number, so the column that it makes has another type.
  const type = (draft.readable && asked !== "percent" ? undefined : asked) ?? column?.type ?? "";
  /** @type {Choice[]} */
  const types = asked ? [...typeChoices, ["", "detect again"]] : typeChoices;
  return h("th", { scope: "col", class: !column ? "excluded" : doubted && "warning", "aria-label": name, "data-column": name },
    h("div", { class: "column" },
      h("div", { class: "column-name" },
        checkbox(!draft.settings.excludeColumns?.includes(key), (included) => draft.include(key, included),
          { "aria-label": `Import ${name}`, title: "Import this column", "data-key": `include ${key}` }),
        textInput(name, (typed) => draft.rename(key, typed.trim()), {
          "aria-label": `Name of column ${key}`, title: column?.sourceName && `In the file: ${column.sourceName}`,
          required: true, pattern: ".*\\S.*", size: Math.min(Math.max(name.length, 6), 36), disabled: !column,
          "data-key": `name ${key}`,
        })),
      column ? [select(types, type, (chosen) => draft.retype(key, chosen), { "aria-label": `Type of ${name}`, "data-key": `type ${key}` }), spread(column, rows)]
        : h("p", { class: "spread" }, "Left out")));
}

/** @param {Draft} draft @param {Preview} preview @param {Note[]} notes */
function doubtCell(draft, { previewRows }, notes) {
  return h("td", { class: notes.length > 0 && "warning" }, notes.map((note) => {
    const question = note.code === "ambiguous_date_order"
      && dateQuestion(draft, previewRows.map((row) => row[note.column ?? ""]));
    return h("div", { class: "doubt", role: "group", "aria-label": `Warning about ${note.column}` },
      question || h("p", {}, adviseOn(note, draft)));
  }));
}

/**
 * Asks for the date order by the first value that reads as two different days.
 * @param {Draft} draft @param {Value[]} values
 */
function dateQuestion(draft, values) {
  /** @param {number} day @param {number} month */
  const spelled = (day, month) =>
    new Date(2024, month - 1, day).toLocaleDateString("en-GB", { day: "numeric", month: "long" });
  for (const value of values) {
    const [first, second] = /^\s*(\d\d?)\D(\d\d?)\D/.exec(value ?? "")?.slice(1).map(Number) ?? [];
    if (first === second || ![first, second].every((n) => n >= 1 && n <= 12)) continue;
    const days = { dmy: spelled(first, second), mdy: spelled(second, first) };
    return [h("p", {}, `${value}: ${days.dmy}, or ${days.mdy}?`),
      actions(Object.entries(days)
        .map(([dateOrder, day]) => button(day, () => draft.setOptions({ dateOrder }), { class: "compact" })))];
  }
  return false;
}
