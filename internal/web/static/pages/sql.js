import * as api from "../lib/api.js";
import { button, downloadMenu, emptyState, rowDownloads } from "../lib/controls.js";
import { announce, byId, fill, h, typedById } from "../lib/dom.js";
import { count, dotted, shortName, sqlName } from "../lib/format.js";
import { dataGrid } from "../lib/grid.js";
import { problemNotice } from "../lib/notice.js";
import { start } from "../lib/page.js";

/** @import { Table } from "../lib/types.js" */

const editor = typedById("sql", HTMLTextAreaElement);
const filter = typedById("outline-filter", HTMLInputElement);
const result = byId("result");
let running = new AbortController();
/** Where the tab keeps the SQL of whoever is signed in. */
let kept = "";

start(async ({ name }) => {
  kept = `sql ${name}`;
  const asked = new URLSearchParams(location.search).get("table");
  editor.value ||= sessionStorage.getItem(kept) ?? "";
  editor.addEventListener("input", () => sessionStorage.setItem(kept, editor.value));
  editor.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
  byId("editor").addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  typedById("run", HTMLButtonElement).disabled = false;
  byId("stop").addEventListener("click", () => {
    running.abort();
    settle(emptyState("Stopped", "Change the query, or run it again."));
    editor.focus();
  });
  editor.focus();

  const { tables } = await api.tables();
  filter.addEventListener("input", () => drawOutline(tables, asked));
  drawOutline(tables, asked);
  const table = tables.find((t) => t.table === asked);
  if (table) {
    history.replaceState(null, "", "/sql"); // so that a reload keeps what the user writes next
    await showRows(table);
  } else if (!result.hasChildNodes()) {
    fill(result, tables.length > 0 ? emptyState("Results appear here", "Write a query and run it, or open a table in the list to see its columns.")
      : emptyState("No tables to query yet", h("a", { href: "/" }, "Import a file"), " to make one."));
  }
});

/** Adds a query below what the user has written, and runs it alone. @param {Table} table */
function showRows(table) {
  const sql = `SELECT *\nFROM ${table.sqlName}\nLIMIT 100`;
  // One such query is enough.
  const written = editor.value.replace(/(^|\n\n)SELECT \*\nFROM \S+\nLIMIT 100$/, "").trimEnd();
  editor.value = written ? `${written}\n\n${sql}` : sql;
  if (written) editor.setSelectionRange(editor.value.length - sql.length, editor.value.length);
  sessionStorage.setItem(kept, editor.value);
  editor.focus();
  return run();
}

async function run() {
  const sql = editor.value.slice(editor.selectionStart, editor.selectionEnd).trim() || editor.value.trim();
  if (!sql) return editor.focus();
  running.abort();
  const { signal } = (running = new AbortController());
  const began = performance.now();
  result.ariaBusy = "true";
  byId("stop").hidden = false;
  try {
    const { columns, rows, truncated } = await api.query(sql, signal);
    const summary = truncated ? `The first ${count(rows.length, "row")}; a download has them all` : count(rows.length, "row");
    settle(h("div", { class: "section-head" },
      h("span", { id: "result-summary", class: "muted" }, dotted(summary, `${((performance.now() - began) / 1000).toFixed(2)} s`)),
      h("div", { class: "actions" },
        downloadMenu(rowDownloads((format, verbatim) => api.download.query(sql, format, verbatim))))),
    dataGrid("Rows of the result", columns, rows));
    announce(summary);
  } catch (error) {
    if (signal.aborted) return;
    settle(problemNotice(api.problemOf(error)));
  }
}

/** @param {Node[]} content */
function settle(...content) {
  fill(result, content).ariaBusy = "false";
  byId("stop").hidden = true;
}

/** @param {string} name */
function insert(name) {
  editor.setRangeText(/[\w"]$/.test(editor.value.slice(0, editor.selectionStart)) ? ` ${name}` : name, editor.selectionStart, editor.selectionEnd, "end");
  sessionStorage.setItem(kept, editor.value);
  editor.focus();
}

/** @param {Table[]} tables @param {string | null} opened */
function drawOutline(tables, opened) {
  const wanted = filter.value.trim().toLowerCase();
  const items = tables.flatMap((table) => {
    const named = shortName(table.table).includes(wanted);
    const columns = named ? table.columns : table.columns.filter(({ name }) => name.toLowerCase().includes(wanted));
    if (!named && columns.length === 0) return [];
    const list = h("ul");
    // Columns are drawn on opening, since a warehouse may have tens of thousands.
    const ontoggle = () => fill(list,
      h("li", {}, button(h("span", { class: "faint" }, "Show its rows"), () => showRows(table), { class: "quiet" })),
      columns.map(({ name, type }) => h("li", {}, button([h("span", {}, name), h("span", { class: "type" }, type.split("<")[0])],
        () => insert(sqlName(name)), { class: "quiet", title: `Put ${name} in the query` }))));
    return [h("details", { open: !named || table.table === opened || tables.length === 1, ontoggle }, h("summary", {}, shortName(table.table)), list)];
  });
  fill(byId("outline"), items.length > 0 ? items : h("p", { class: "empty" }, wanted ? "Nothing matches." : "No tables yet."));
}
