// How the file is read: what was detected, each open to change, and its first lines as written.

import { button, field, textInput } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { optionControl } from "../lib/options.js";
import { changesOf } from "../lib/settings.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Options } from "../lib/types.js" */
/** @import { Draft } from "./draft.js" */

const typing = ["date-order", "date-format", "timezone", "decimal-separator", "decimals", "keep-names", "all-text",
  "cut-nanoseconds"];

/** The settings that bear on a format: those always shown, and those folded away. @param {string} format */
function settingsOf(format) {
  switch (format) {
    case "xlsx": case "xls": case "ods":
      return [["sheet", "skip-rows", "header-row", "null", "on-error"],
        ["header-lines", "skip-footer", ...typing, "keep-totals"]];
    case "json": case "jsonl":
      return [["format", "encoding", "record-path", "no-flatten", "null", "on-error"], typing];
    case "parquet":
      return [["on-error", "keep-names", "cut-nanoseconds"], []];
  }
  return [["encoding", "delimiter", "quote", "skip-rows", "header-row", "null", "on-error"],
    ["format", "escape", "header-lines", "skip-footer", ...typing, "keep-totals", "no-trim"]];
}

/** Which of the folded parts are open, across redraws. */
const opened = new Set();

/** @param {string} title @param {Child[]} content */
function disclosure(title, ...content) {
  const details = h("details", { open: opened.has(title) }, h("summary", { "data-key": title }, title), ...content);
  details.addEventListener("toggle", () => (details.open ? opened.add(title) : opened.delete(title)));
  return details;
}

/** @param {Draft} draft */
export function readingPanel(draft) {
  const given = Object.fromEntries(Object.entries(draft.settings.options ?? {}).filter(([, value]) => value !== undefined));
  const detected = draft.readable ? draft.preview?.options : { format: draft.preview?.format };
  /** @type {Options} */
  const options = { onError: "fail", ...detected, ...given };
  const [main, more] = settingsOf(options.format ?? draft.preview?.format ?? draft.file.fileFormat);
  const lines = draft.problem?.rawLines ?? draft.preview?.rawLines ?? [];
  const sheets = draft.problem?.sheets ?? draft.preview?.sheets ?? [];
  const changes = changesOf(draft.request);
  /** @param {string[]} names */
  const controls = (names) => h("div", { class: "settings" },
    names.map((name) => optionControl(name, options, (change) => draft.setOptions(change), sheets)));
  const otherDelimiter = main.includes("delimiter") && field("Other delimiter",
    textInput("", (delimiter) => draft.setOptions({ delimiter: delimiter || undefined }), { "data-key": "other delimiter", placeholder: "such as ::" }));
  const folded = controls(more);
  if (otherDelimiter) folded.prepend(otherDelimiter);
  return [controls(main), h("div", { class: "disclosures" },
    lines.length > 0 && disclosure("First lines of the file",
      ...firstLines(draft, lines, main.includes("header-row") ? options : undefined)),
    more.length > 0 && disclosure("More options", folded),
    changesOf(draft.settings).length > 0
      && h("p", { class: "faint" }, changes.length > 0 && `You changed: ${changes.join(", ")}. `,
      button("Reset to what was detected", () => draft.reset(), { class: "link" })))];
}

/** @param {Draft} draft @param {string[]} lines @param {Options} [options] of a file that has a header to choose */
function firstLines(draft, lines, options) {
  if (!options) return [h("pre", { class: "lines text", tabindex: 0 }, lines.join("\n"))];
  const skipped = options.skipRows ?? 0;
  const header = options.headerRow === 0 ? -1 : skipped + (options.headerRow ?? 1) - 1;
  return [
    h("p", { class: "muted" }, "Click the line that holds the column names. The lines above it are skipped."),
    h("div", { class: "lines", "data-key": "lines" }, lines.map((line, i) => button([h("span", {}, String(i + 1)), h("span", {}, line)],
      () => draft.setOptions({ skipRows: i, headerRow: 1 }),
      { "aria-pressed": String(i === header), class: i < Math.max(header, skipped) && "skipped", "data-key": `line ${i + 1}` }))),
  ];
}
