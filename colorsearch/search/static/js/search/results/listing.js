// A ranked list of photos: full matches, then partial ones, and what to relax when there are none.
import { $, dot, html } from "../../dom.js";
import { withColors } from "../colors/chosen.js";
import * as state from "../state.js";
import { filterRemedies, grid, notice, percent, tile } from "./tiles.js";

/** How much of the photo the asked colours fill: a strip to compare by eye, and one figure. */
function sharesCaption(shares) {
  const text = shares.map(({ name, share }) => `${name} ${percent(share)}`).join(", ");
  const total = shares.reduce((sum, { share }) => sum + share, 0);
  const parts = shares.map(({ hex, share }) => html("i", { style: { "--color": hex, "--share": share } }));
  return [html("span", { class: "shares", role: "img", "aria-label": text, title: text }, parts), html("span", { title: text }, percent(Math.min(total, 1)))];
}

const listedTile = (photo) => tile(photo, { caption: photo.shares?.length && sharesCaption(photo.shares) });

function remedy({ message, changes, colors = [] }) {
  const apply = () => state.update(changes.c?.length === 0 ? { ...withColors([]), ...changes } : changes);
  return [[...colors.map(({ hex }) => dot(hex)), message], apply];
}

function deadEnd({ results, relax, notice: why }) {
  const remedies = relax?.map(remedy) ?? filterRemedies();
  if (results.length) return notice("No full match", why ?? "The nearest photos are below.", remedies);
  return notice("No photo matches", why ?? (relax?.length && "There are some if you relax the search."), remedies);
}

/** Add a page of results to the grids in `view`. */
export function appendResults(view, results) {
  const [full, partial] = [false, true].map((wanted) => results.filter((photo) => Boolean(photo.partial) === wanted));
  if (full.length && !$(".grid", view)) view.append(grid([], "full"));
  $(".full", view)?.append(...full.map(listedTile));
  if (partial.length && !$(".partial", view)) {
    const shortOf = [state.get("about") && "the subject", state.get("c") && "a colour"].filter(Boolean).join(" or ");
    if ($(".full", view)) view.append(notice("Partial matches", `These come nearest, but fall short${shortOf && ` on ${shortOf}`}.`));
    view.append(grid([], "partial"));
  }
  $(".partial", view)?.append(...partial.map(listedTile));
}

export function drawResults(view, reply) {
  const fresh = html("div");
  const searched = state.conditions().length > 0 || state.hasPicture();
  if (searched && reply.results.every(({ partial }) => partial)) fresh.append(deadEnd(reply));
  else if (reply.notice) fresh.append(notice("", reply.notice));
  appendResults(fresh, reply.results);
  view.replaceChildren(...fresh.children);
}
