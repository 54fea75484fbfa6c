// The files that this browser has been given and has not imported, with their settings, so that a reload loses none.

import * as api from "./api.js";
import { destinationOf, newTable } from "./settings.js";
import * as tus from "./tus.js";

/** @import { Problem, Settings, StoredFile } from "./types.js" */
/**
 * @typedef {object} Remembered
 * @property {string} key the browser's own name for it
 * @property {string} [id] the server's, once the upload has begun
 * @property {string} name
 * @property {number} size
 * @property {number} modified
 * @property {number} began
 * @property {Settings} [settings]
 * @property {Problem} [refusal] why the server would not take the file
 */

const prefix = "upload ";

/** @returns {Remembered[]} oldest first */
export function remembered() {
  return Object.entries(localStorage).filter(([key]) => key.startsWith(prefix))
    .map(([key, json]) => ({ ...JSON.parse(json), key })).sort((a, b) => a.began - b.began);
}

let latest = 0;

/** Starts a record. @param {{name: string, size: number, lastModified?: number}} file @returns {Remembered} */
export function recordOf({ name, size, lastModified = 0 }) {
  latest = Math.max(Date.now(), latest + 1); // which keeps the order of files that are dropped together
  return { key: `${prefix}${latest} ${Math.random()}`, name, size, modified: lastModified, began: latest };
}

/** Changes a record, and stores it. @param {Remembered} record @param {Partial<Remembered>} change */
export function remember(record, change) {
  localStorage.setItem(record.key, JSON.stringify(Object.assign(record, change)));
}

/** @param {Remembered} record */
export function forget({ key }) {
  localStorage.removeItem(key);
}

/** Forgets a file, and has the server delete it. @param {Remembered} record */
export async function discard(record) {
  forget(record);
  if (record.id) await api.discard(record.id).catch(() => undefined); // what is left expires
}

/** @param {Remembered} known @param {File} file */
export function isOf(known, file) {
  return known.name === file.name && known.size === file.size && known.modified === file.lastModified;
}

/** The server's record of an upload, or nothing if it has none. @param {Remembered} record */
export async function find({ id }) {
  try {
    return id ? await api.file(id) : undefined;
  } catch (error) {
    if (api.problemOf(error).status !== 404) throw error;
    return undefined;
  }
}

/** The record of an upload of this file that was cut short. @param {File} file */
export async function unfinished(file) {
  for (const record of remembered().filter((known) => isOf(known, file))) {
    if ((await find(record))?.status === "UPLOADING") return record;
  }
  return undefined;
}

/**
 * The settings to start from, for a file that this browser has none for.
 * @param {StoredFile} file @returns {Settings}
 */
export function startingSettings({ settings, suggestedTableName = "" }) {
  if (!settings.targetTableName && !settings.connectionId) return { ...settings, ...newTable(suggestedTableName) };
  return { ...destinationOf(suggestedTableName), ...settings, mode: settings.mode?.toLowerCase() || "append" };
}

/**
 * Sends a file, or the rest of it if the record's upload was cut short.
 * @param {Remembered} record @param {File} file
 * @param {AbortSignal} signal cancels the upload, and discards what was sent
 * @param {(sent: number, reachable: boolean) => void} onprogress
 */
export async function upload(record, file, signal, onprogress) {
  try {
    await tus.checkReadable(file);
    const id = (await find(record))?.id ?? (await tus.create(file, signal));
    remember(record, { id, refusal: undefined });
    await tus.send(id, file, signal, onprogress);
    return await api.file(id);
  } catch (error) {
    if (signal.aborted) await discard(record);
    else if (!api.isPassing(error)) remember(record, { id: undefined, refusal: api.problemOf(error) });
    throw error;
  }
}
