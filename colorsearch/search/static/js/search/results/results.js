// Runs the search whenever it changes, loads more on scroll, and returns to the place that the visitor left.
// modes/NAME.js exports search(). It resolves to a function that draws into the view, and may return the next page's search.
import { ApiError } from "../../api.js";
import { $, $$ } from "../../dom.js";
import { colorRepair } from "../colors/chosen.js";
import * as state from "../state.js";
import { notice, photoCount } from "./tiles.js";

const PAUSE_MILLISECONDS = 120; // Between searches during a drag: fluid, and well inside the rate limit.

const view = $("#results");
const more = $("#more");
const listeners = [];
// After the frame that shows the last of the first pictures.
const loaded = new Promise((resolve) => addEventListener("load", () => requestAnimationFrame(() => setTimeout(resolve))));
let modes;
let running = false;
let outdated = false;
let nextPage = null;

export const afterEachSearch = (listener) => listeners.push(listener);
export const isComplete = () => !nextPage;

function repair(parameter) {
  if (!state.get(parameter)) return null;
  if (parameter === "c" || parameter === "not") return colorRepair();
  return [`Remove ${parameter === "upload" ? "the picture" : `“${parameter}”`}`, state.without([parameter])];
}

function errorNotice(error) {
  const [label, changes] = repair(error.parameter === "image" ? "upload" : error.parameter) ?? [];
  return notice("This search did not work", error.message, [label ? [label, () => state.update(changes)] : ["Try again", () => refresh()]]);
}

async function searchInMode() {
  return state.mode() === "color" || state.hasPicture() ? modes[state.mode()].search() : () => view.replaceChildren();
}

async function run(search, drawError) {
  const mode = state.mode();
  const draw = await search().catch((error) => {
    if (!(error instanceof ApiError)) reportError(error);
    return () => void (outdated || drawError(errorNotice(error)));
  });
  if (state.mode() !== mode) return;
  nextPage = draw(view);
  more.hidden = !nextPage;
  $("#result-count").textContent = $(".notice:first-child h2", view)?.textContent ?? `${photoCount($$(".tile", view).length)} shown`;
}

/** Coming back, load as far as the visitor had scrolled. */
async function scrollBack(top) {
  while (nextPage && !outdated && document.documentElement.scrollHeight < top + innerHeight) await runNextPage();
  if (!outdated) scrollTo({ top });
}

const runNextPage = () => run(nextPage, (error) => view.append(error));

/** One search at a time; changes made meanwhile are answered by a single search after it. */
export async function refresh(top = 0) {
  outdated = { top };
  view.ariaBusy = true;
  if (running) return;
  running = true;
  while (outdated) {
    await null; // Lets changes made in one go settle.
    const { top } = outdated;
    outdated = nextPage = null;
    await run(searchInMode, (error) => view.replaceChildren(error));
    if (top > 0) await scrollBack(top);
    if (outdated) await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
  running = false;
  view.ariaBusy = false;
  await loaded; // Until then, other requests would hold up the first pictures.
  view.classList.add("loaded");
  watchForEnd();
  for (const listener of listeners) listener();
}

async function loadMore() {
  if (running || !nextPage) return;
  running = true;
  await runNextPage();
  running = false;
  if (outdated) await refresh(outdated.top);
  else watchForEnd();
}

const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && loadMore(), { rootMargin: "600px" });

function watchForEnd() {
  // Observing afresh reports at once if the end is still in view.
  nearEnd.disconnect();
  nearEnd.observe(more);
}

function showChangedSearch() {
  // With a phone's sheet open, the masthead would take the room that is left for the photos.
  if (view.firstChild) scrollTo({ top: $(".dock [aria-expanded=true]")?.checkVisibility() ? $("#main").offsetTop : 0 });
  refresh(state.formerScroll());
}

export function startResults(scripts) {
  modes = scripts;
  history.scrollRestoration = "manual";
  const notePlace = () => running || state.note({ scrollY });
  addEventListener("scrollend", notePlace);
  view.addEventListener("click", () => state.note({ scrollY }), { capture: true });
  more.addEventListener("click", loadMore);
  state.watch(["mode"], () => view.replaceChildren());
  state.watch(state.ALL_PARAMETERS, showChangedSearch);
}
