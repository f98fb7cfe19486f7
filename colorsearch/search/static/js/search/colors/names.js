// What each colour is called and how it looks. The server decides both; its answers are kept here.
// A colour is {id, hex, name, word}. Its id is how a search writes it: "sky blue" for a word, "ff7f50" for a shade.
import { api } from "../../api.js";
import * as state from "../state.js";

const PAUSE_MILLISECONDS = 100; // A drag in the free picker passes many shades that need no name.
const HEX = /^#?([\da-f]{6})$/i;
const known = new Map(); // By spelling; null for what is no colour.
const unnamed = new Set();
const listeners = [];
let timer;

function learn(spelling, { hex, name, word = false }) {
  const color = { id: word ? name : hex.slice(1), hex, name, word };
  known.set(spelling, color).set(color.id, color);
  return color;
}

export const WORDS = state.sent.words.map((word) => learn(word.name, word));
for (const [spelling, color] of Object.entries(state.sent.colors)) learn(spelling, color);

/** A shade that a reply has named. */
export const shade = ({ hex, name }) => learn(hex, { hex, name });

/** Throws an ApiError, with advice, for what is no colour. */
export const lookUp = async (spelling) => known.get(spelling) ?? learn(spelling, (await api("/colors", { c: spelling })).colors[0]);

async function nameTheUnnamed() {
  const inUse = [...unnamed].filter((spelling) => state.pairs(["c", "not"]).some(([, term]) => term.includes(spelling)));
  unnamed.clear();
  await Promise.all(inUse.map((spelling) => lookUp(spelling).catch(() => known.set(spelling, null))));
  for (const listener of listeners) listener();
}

/** At once: a new shade has no name at first, and a new spelling no colour. `watchColors` tells when they do. */
export function colorOf(spelling) {
  if (!known.has(spelling)) {
    unnamed.add(spelling);
    clearTimeout(timer);
    timer = setTimeout(nameTheUnnamed, PAUSE_MILLISECONDS);
  }
  const digits = spelling.match(HEX)?.[1].toLowerCase();
  return known.get(spelling) ?? (digits && { id: digits, hex: `#${digits}`, name: "", word: false });
}

export function watchColors(listener) {
  listeners.push(listener);
  state.watch(["c", "not"], listener);
}

export const fullName = ({ hex, name, word }) => (word ? name : `${name} ${hex}`.trim());

const squeezed = (text) => text.toLowerCase().replace(/[\s-]/g, "").replace("gray", "grey");

/** Suggestions: the words that start with what was typed, then those whose last word does. */
export function wordsStarting(typed) {
  const matching = (part) => WORDS.filter(({ name }) => squeezed(part(name)).startsWith(squeezed(typed)));
  const words = new Set([...matching((name) => name), ...matching((name) => name.split(" ").at(-1))]);
  return [...words].map(({ name, hex }) => ({ label: name, value: name, hex }));
}

/** The colour typed in a text field; null after telling the user why it is none. */
export async function typedColor(field) {
  const typed = field.value.trim();
  try {
    return await lookUp(typed);
  } catch (error) {
    if (field.value.trim() !== typed) return null;
    field.setCustomValidity(error.message);
    field.reportValidity();
    field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
    return null;
  }
}
