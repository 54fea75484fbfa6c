// The server's drop folders, with what became of each file.

import { adviseOn } from "../lib/advice.js";
import * as api from "../lib/api.js";
import { byId, h, redraw } from "../lib/dom.js";
import { count, dotted, number, sentence, shortName, tablePage, time } from "../lib/format.js";
import { listing, scroller } from "../lib/grid.js";
import { complaint, problemNotice, remedyOf } from "../lib/notice.js";

/** @import { Watch, WatchedFile } from "../lib/types.js" */

const filesShown = 100;
const refreshMilliseconds = 5000;

/**
 * Shows the folders, if there are any, and keeps them up to date.
 * @param {() => unknown} onchange
 */
export async function watchFolders(onchange) {
  let { watches } = await api.watches();
  byId("watches").hidden = watches.length === 0;
  redraw(byId("folders"), watches.map(folder));
  while (watches.length > 0) {
    await api.pause(refreshMilliseconds);
    const latest = document.hidden ? undefined : await api.watches().catch(() => undefined);
    if (!latest || JSON.stringify(latest.watches) === JSON.stringify(watches)) continue;
    watches = latest.watches;
    redraw(byId("folders"), watches.map(folder));
    onchange();
  }
}

/** @param {WatchedFile} file */
const failed = (file) => Number(file.status === "failed");

/** @param {WatchedFile} file */
function result({ status, problem, table, notes }) {
  return [
    problem ? h("div", {}, h("p", { class: "verbatim" }, sentence(complaint(problem))), remedyOf(problem))
      : status === "loaded" && table && h("a", { href: tablePage(table) }, shortName(table)),
    ...notes.map((note) => h("p", {}, h("span", { class: "badge warning" }, "warning"), " ", adviseOn(note))),
  ];
}

/** @param {Watch} watch */
function folder({ name, source, table, problem, files }) {
  const shown = files.toSorted((a, b) => failed(b) - failed(a) || (b.time ?? "").localeCompare(a.time ?? "")).slice(0, filesShown);
  const summary = dotted(!!name && name !== source && source,
    table ? `into ${shortName(table)}` : "a table for each file", count(files.length, "file"),
    shown.length < files.length && `${filesShown} shown, failures and the latest first`);
  return scroller(`Files in ${source}`, "tall",
    h("div", { class: "folder-head stack" },
      h("p", {}, h("strong", {}, name || source), " ", h("span", { class: "muted" }, summary)),
      files.some((file) => failed(file) || file.notes.length > 0)
        && h("p", { class: "faint small" }, "A folder's settings are in the server's config."),
      problem && problemNotice(problem)),
    files.length === 0 ? h("p", { class: "empty" }, "Files that are put in this folder will load by themselves, and be listed here.") : listing(shown, [
      ["File", (file) => file.name, "prose"],
      ["Status", ({ status }) => h("span", { class: `badge ${{ loaded: "success", failed: "error" }[status] ?? ""}` }, status)],
      ["Result", result, "prose"],
      ["Rows", ({ status, rows }) => status === "loaded" && number(rows), "number"],
      ["When", (file) => file.time && time(file.time)],
    ]));
}
