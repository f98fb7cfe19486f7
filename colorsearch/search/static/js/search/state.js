// The search, which lives in the URL. Controls update it; views watch it.
import { queryString } from "../api.js";
import { $ } from "../dom.js";

/** What the server sent with the page: see web/pages.py. */
export const sent = JSON.parse($("#sent").textContent);

export const FILTERS = sent.filters;
export const PICTURE_PARAMETERS = ["photo", "upload", "crop"];
export const ALL_PARAMETERS = [...new Set(["mode", ...PICTURE_PARAMETERS, ...Object.values(sent.modes).flat()])];

let current = new URLSearchParams(location.search);
let returnedTo = history.state?.scrollY ?? 0;
const watchers = [];

export const get = (name) => current.get(name) ?? "";
export const getAll = (name) => current.getAll(name).filter(Boolean);
export const mode = () => (Object.hasOwn(sent.modes, get("mode")) ? get("mode") : "color");
export const takes = (name) => sent.modes[mode()].includes(name);
export const hasPicture = () => Boolean(get("photo") || get("upload"));

/** The named parameters as [name, value] pairs. */
export const pairs = (names, from = current) =>
  names.flatMap((name) => from.getAll(name).filter(Boolean).map((value) => [name, value]));

/** The pairs that this mode takes. The URL keeps the others for the way back. */
export const conditions = () => pairs(sent.modes[mode()]);

/** Changes that remove the named parameters. */
export const without = (names) => Object.fromEntries(names.map((name) => [name, ""]));

/** The query string of this search after `changes`: {name: a value, a list of values, or "" to remove it}. */
export function queryWith(changes = {}) {
  const changed = new URLSearchParams(current);
  for (const [name, values] of Object.entries(changes)) {
    changed.delete(name);
    for (const value of [values].flat()) changed.append(name, value);
  }
  return queryString(pairs(ALL_PARAMETERS, changed));
}

export const urlWith = (changes) => `/${queryWith(changes)}`;

/** The results that came with the page: once, and only while the search is the one that it was loaded for. */
export function takeSentReply() {
  const { reply } = sent;
  sent.reply = null;
  return reply;
}

/** Notes that belong to this step of the history but not in a link, such as where its colours came from. */
export const notes = () => history.state ?? {};
export const note = (more) => history.replaceState({ ...notes(), ...more }, "");

/** How far down the visitor was, if they have come back to this search. */
export const formerScroll = () => returnedTo;

function show(url, scrolled = 0) {
  current = new URL(url, location.href).searchParams;
  returnedTo = scrolled;
  sent.reply = null;
  for (const watcher of watchers) watcher();
}

/** Change the search without a step in the history: for the middle of a drag. `update` keeps it; `revert` does not. */
export const preview = (changes) => show(urlWith(changes));
export const revert = () => show(location.href, notes().scrollY);

export function update(changes, { replace = false, noted = {} } = {}) {
  const url = urlWith(changes);
  const same = url === location.pathname + location.search;
  note({ scrollY });
  history[replace || same ? "replaceState" : "pushState"]({ ...notes(), scrollY: 0, ...noted }, "", url);
  show(url);
}

/** Call `listener` now, and whenever one of the named parameters changes. */
export function watch(names, listener) {
  let seen;
  const check = () => {
    const now = queryString(pairs(names));
    if (now === seen) return;
    seen = now;
    listener();
  };
  watchers.push(check);
  check();
}

/** A click handler for a link to another search: it stays on the page, unless a new tab is wanted. */
export const followInPlace = (changes) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  update(changes());
};

addEventListener("popstate", revert);
