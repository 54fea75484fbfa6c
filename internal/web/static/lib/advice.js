// The pages' voice. A message's settings and commands come as data, and are spelled here as labels and buttons.

import { button } from "./controls.js";
import { h } from "./dom.js";
import { capital, fullStop } from "./format.js";
import { commandWords, settingWords, valueLabel } from "./words.js";

/** @import { Note, Part, Use } from "./types.js" */
/**
 * Whoever can act on a message. With `only`, other settings are named but get no button.
 * @typedef {{apply: (uses: Use[]) => unknown, only?: string[]}} Taker
 * @typedef {(use: Use) => HTMLElement | undefined} MakeButton
 */

/** A message that names nothing has no parts. @param {Part[] | undefined} parts @param {string} spelled */
export function partsOr(parts, spelled) {
  return parts ?? [{ words: spelled }];
}

const [flags, commands] = [settingWords, commandWords].map((words) => Object.keys(words).join("|"));
const inFlags = new RegExp(`(^|[\\s(])(--(${flags})|lading (${commands}))\\b`);

/**
 * Folds away a message that was stored without parts, and so is known only as the command line spelled it.
 * @param {Part[] | undefined} parts @param {string} spelled
 * @returns {HTMLElement | false} false for any other message
 */
export function foldedIfInFlags(parts, spelled) {
  return !parts && inFlags.test(spelled)
    && h("details", {}, h("summary", {}, "As worded for the command line"), spelled);
}

/** The settings that would apply a message's remedies. @param {Part[]} [parts] @returns {Use[]} */
export function offersOf(parts = []) {
  return parts.flatMap(({ setting, aside }) => (setting?.offer ? [setting] : offersOf(aside)));
}

/** Spells a message with no buttons. @param {Part[]} parts */
export function plainly(parts) {
  return spell(parts, () => undefined).join("");
}

/**
 * Spells a message as sentences, in which each offer that the taker can apply is a button.
 * @param {Part[]} parts @param {Taker} [taker]
 * @param {Use[]} [along] offers that have no button, but go with every other
 */
export function advise(parts, taker, along = []) {
  const said = spell(parts, (use) => {
    if (!taker || !use.offer || along.includes(use) || !isOnPages({ setting: use })) return undefined;
    if (taker.only && !taker.only.includes(use.name)) return undefined;
    return button(offerLabel(use), () => taker.apply([use, ...along]), { class: "offer" });
  });
  return [capital(String(said[0])), ...said.slice(1), fullStop(String(said.at(-1)))];
}

/** @param {Note} note @param {Taker} [taker] */
export function adviseOn({ code, column, message, parts }, taker) {
  const folded = foldedIfInFlags(parts, message);
  if (folded) return [`${titleOf(code)}${column ? `, in column ${column}` : ""}.`, folded];
  // A note is of a reading that had no bad rows, so setting them aside is of use only with its other offer.
  const offers = offersOf(parts);
  const along = offers.length > 1 ? offers.filter(({ name }) => name === "on-error") : [];
  return advise(partsOr(parts, message), taker, along);
}

/**
 * @param {Part[]} parts @param {MakeButton} makeButton
 * @returns {(string | HTMLElement)[]} text and buttons in turn, with text, which may be empty, at both ends
 */
function spell(parts, makeButton) {
  /** @type {(string | HTMLElement)[]} */
  const said = [];
  let text = "";
  /** @type {Use | undefined} */
  let last;
  for (const { words = "", setting, command, lead } of usable(parts)) {
    text += command ? commandPhrase(command, lead) : words;
    if (!setting) continue;
    const control = makeButton(setting);
    const phrase = !control ? settingPhrase(setting, last) : setting.verb ? "choose " : "";
    last = setting;
    text += text.endsWith(". ") ? capital(phrase) : phrase;
    if (!control) continue;
    said.push(text, control);
    text = "";
  }
  return [...said, text];
}

/** Opens the asides that the pages can act on, and leaves out the others. @param {Part[]} parts @returns {Part[]} */
function usable(parts) {
  return parts.flatMap((part) => (!part.aside ? [part] : part.aside.every(isOnPages) ? usable(part.aside) : []));
}

/** @param {Part} part */
function isOnPages({ setting, command }) {
  if (setting) return setting.name in settingWords && !settingWords[setting.name].elsewhere;
  return !command || Boolean(commandWords[command[0]]);
}

/** Makes words of a name that the pages have none for. @param {string} name such as no_header or BadRow */
export function titleOf(name) {
  return name[0].toUpperCase() + name.slice(1).replace(/[-_]|(?=[A-Z])/g, " ").toLowerCase();
}

/** @param {string[]} command @param {Part["lead"]} lead */
function commandPhrase([verb], lead) {
  const phrase = commandWords[verb] ?? `Lading's “${verb}” command on the server`;
  return lead ? `${lead === "run" ? "use" : lead} ${phrase}` : phrase;
}

/** @param {Use} use */
function offerLabel({ name, value = "", column = "" }) {
  const { label, offer } = settingWords[name];
  return offer?.(value, column) ?? (value ? `${label}: ${valueLabel(name, value)}` : label);
}

/** @param {Use} use @param {Use} [last] the one before it in the message, to which it may only add another value */
function settingPhrase({ name, column, value, blank, verb }, last) {
  const isAlternative = !verb && last?.name === name && last.column === column && last.value && !last.blank;
  if (isAlternative && value && !blank) return `“${valueLabel(name, value)}”`;
  const { label, kind, elsewhere } = settingWords[name] ?? { label: titleOf(name) };
  const named = `“${label}”${elsewhere ? ` (${elsewhere})` : ""}`;
  if (name === "exclude") return `${verb ? "untick" : "the tick"} ${named}${value && !blank ? ` for ${value}` : ""}`;
  const whose = column && !blank ? `${named} of ${column}` : named;
  if (!value || blank) return `${!verb ? "" : kind === "switch" ? "choose " : "set "}${whose}`;
  return `${verb ? `set ${whose}` : `${whose} set`} to “${valueLabel(name, value)}”`;
}
