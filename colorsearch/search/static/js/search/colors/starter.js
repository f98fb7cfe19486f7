// Until a colour is chosen, the bar offers the colours of the photos that the search has found so far.
import { api } from "../../api.js";
import { $, $$, button, named } from "../../dom.js";
import { afterEachSearch } from "../results/results.js";
import { photoCount } from "../results/tiles.js";
import * as state from "../state.js";
import { fullName, shade } from "./names.js";
import { withPicked } from "./picker.js";
import { paint } from "./srgb.js";

const SWATCH_PIXELS = 58; // Room for a name.
const LEAST_SHOWN = 12;
const BEST_PHOTOS = 20;

const wanted = () => state.mode() === "color" && !state.get("c") && !state.hasPicture();

function swatch({ count, ...found }) {
  const color = shade(found);
  const style = { ...paint(color.hex), "flex-grow": Math.sqrt(count) };
  return button({ ...named(`${fullName(color)}, ${photoCount(count)}`), style, onclick: () => state.update(withPicked(color.id)) }, color.name);
}

/** As many of the commonest as fit, in their order, and each name once. A phone has two rows. */
function fitting(colors) {
  const commonest = colors.toSorted((one, other) => other.count - one.count);
  const distinct = commonest.filter(({ name }, at) => commonest.findIndex((other) => other.name === name) === at);
  const shown = distinct.slice(0, Math.max(LEAST_SHOWN, $("#main").clientWidth / SWATCH_PIXELS));
  return colors.filter((color) => shown.includes(color));
}

function palette() {
  if (!state.get("about")) return api("/palette", state.pairs([...state.FILTERS, "not", "tolerance"]));
  const ids = $$("#results img").slice(0, BEST_PHOTOS).map(({ dataset }) => dataset.photo);
  return ids.length ? api("/palette", { ids }) : null; // A subject ranks all photos, so only the best stand for it.
}

async function fill() {
  if (!wanted()) return;
  const asked = state.queryWith();
  // A bad filter is reported once, with the results.
  const { photos, colors } = (await palette()?.catch(() => null)) ?? { photos: 0, colors: [] };
  if (state.queryWith() !== asked) return;
  $("#starter").replaceChildren(...fitting(colors).map(swatch));
  $("#starter").hidden = colors.length === 0;
  $("#starter-hint").textContent = colors.length && !state.get("about") ? `The colours of ${photoCount(photos)}. Pick one to start.` : "";
}

export function startStarter() {
  state.watch(["mode", "c", "photo", "upload"], () => ($("#starter").hidden = $("#starter-hint").hidden = !wanted()));
  afterEachSearch(fill);
}
