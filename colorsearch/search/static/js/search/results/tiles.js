// One result in the justified grid, and the notices that stand between grids.
import { downloadButton, pickButton } from "../../../delivery/buttons.js";
import { $, button, html, icon, named } from "../../dom.js";
import * as state from "../state.js";

export const percent = (fraction) => `${fraction > 0 && fraction < 0.01 ? "<1" : Math.round(fraction * 100)}%`;

// Not toLocaleString, whose first call loads a locale and would hold up the first frame.
export const photoCount = (count) => `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${count === 1 ? "photo" : "photos"}`;

export const photoName = (photo) => photo.title || photo.filename;

/** The photo's page. It is given the whole search, to show where the colours are and to lead back. */
export const photoUrl = (photo) => `/photos/${photo.id}${state.queryWith()}`;

function thumbnail(photo) {
  // Reusing an image already on the page keeps the grid from flickering while a share is dragged.
  const shown = $(`#results img[data-photo="${photo.id}"]`);
  return shown ?? html("img", { loading: document.readyState === "complete" ? "lazy" : "eager", src: photo.thumbnail_url, alt: photoName(photo), "data-photo": photo.id });
}

/** Where the text could go, if copy space was asked for. */
function copySpace({ copy_space: sides }) {
  const asked = state.get("copy_space");
  const marked = asked ? (sides ?? []).filter((side) => asked === "any" || asked === side) : [];
  return marked.map((side) => html("span", { class: "copy-space", "data-side": side, role: "img", "aria-label": `Room for text: ${side}` }));
}

function actions(photo) {
  const sameColors = { ...state.without([...state.PICTURE_PARAMETERS, "mode", "c", "ids"]), photo: photo.id };
  const link = { ...named("More like these colours"), href: state.urlWith(sameColors), onclick: state.followInPlace(() => sameColors) };
  return [html("a", link, icon("colors")), pickButton(photo), downloadButton(photo)];
}

/** `caption` goes under the photo, `overlay` on top of it. */
export function tile(photo, { caption, overlay } = {}) {
  const style = { "--aspect": photo.width / photo.height, "--color": photo.palette[0]?.hex ?? "transparent" };
  return html(
    "li", { class: "tile", style },
    html("a", { class: "tile-photo", href: photoUrl(photo), title: photoName(photo) }, thumbnail(photo), overlay, copySpace(photo)),
    caption && html("div", { class: "tile-caption" }, caption),
    html("div", { class: "tile-actions" }, actions(photo)),
  );
}

export const grid = (tiles, kind = "") => html("ul", { class: `grid ${kind}` }, tiles);

/** `remedies` are [label, action] pairs. */
export function notice(heading, text, remedies = []) {
  const buttons = remedies.map(([label, onclick]) => button({ class: "button small", onclick }, label));
  return html("div", { class: "notice" },
    heading && html("h2", {}, heading), text && html("p", {}, text), buttons.length && html("div", { class: "row" }, buttons));
}

/** A remedy for a picture search that found nothing, if filters narrowed it. */
export const filterRemedies = () =>
  state.pairs(state.FILTERS).length ? [["Search without the filters", () => state.update(state.without(state.FILTERS))]] : [];
