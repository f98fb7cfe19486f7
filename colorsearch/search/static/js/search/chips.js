// The row under the bar: a chip for each colour, and the tools that act on the whole search.
import { apiUrl, queryString } from "../api.js";
import { $, $$, button, dot, html, icon, refill } from "../dom.js";
import { copy } from "../toast.js";
import { chosenColors, excludedColors, portions, rounded, withColor, withoutColorAt, withoutExcluded } from "./colors/chosen.js";
import { openEditor } from "./colors/editor.js";
import { fullName, watchColors } from "./colors/names.js";
import { placeUnder } from "./popover.js";
import * as state from "./state.js";

const CONDITIONS = state.ALL_PARAMETERS.filter((name) => name !== "mode");
const PLACES = { top: "at the top", bottom: "at the bottom", left: "on the left", right: "on the right", center: "in the centre" };

/** `edit` has the properties of the button that shows `content`; `removal` gives the changes that remove it. */
export const chip = (name, content, edit, removal) =>
  html("li", { class: "chip" },
    button(edit, content),
    button({ "aria-label": `Remove ${name}`, onclick: () => state.update(removal()) }, icon("close")));

const hint = (...notes) => notes.some(Boolean) && html("span", { class: "hint" }, ` ${notes.filter(Boolean).join(" · ")}`);

function colorChip(color, index) {
  const { id, hex, name, word, range, position } = color;
  const edit = { class: "chip-edit", title: "Share, position and harmonies", "data-color": id, onclick: ({ currentTarget }) => openEditor(index, currentTarget) };
  const content = [dot(hex), html("span", { class: "unseen" }, "Edit "), name, hint(!word && hex, range && `${range.join("–")}%`, PLACES[position])];
  return chip(fullName(color), content, edit, () => withoutColorAt(index));
}

function excludedChip(color) {
  const edit = { class: "excluded", title: "Find this colour instead", onclick: () => state.update(withColor(color.id)) };
  const content = [dot(color.hex), `no ${color.name}`, hint(!color.word && color.hex)];
  return chip(`no ${fullName(color)}`, content, edit, () => withoutExcluded(color.id));
}

function renderColors() {
  const colors = chosenColors();
  refill($("#color-chips"), [...colors.map(colorChip), ...excludedColors().map(excludedChip)]);
  const sizes = portions(colors);
  const swatches = colors.map(({ id }, index) => ["c", `${id}:${Math.max(0.1, rounded(sizes[index]))}`]);
  for (const link of $$("#export a")) link.href = apiUrl("/swatches", [...swatches, ["format", link.dataset.format]]);
}

function renderSubject() {
  const about = state.get("about");
  const edit = { title: "Change the subject", onclick: () => $("#brief input").focus() };
  const content = [icon("search"), html("span", { dir: "auto" }, about)];
  refill($("#subject-chips"), about ? [chip(about, content, edit, () => ({ about: "" }))] : []);
}

function renderTools() {
  $("#query-tools").hidden = !state.takes("q") || state.pairs(CONDITIONS).length === 0;
  $("#export-button").hidden = !state.takes("c") || !state.get("c");
  $("#copy-link").hidden = state.mode() !== "color" && Boolean(state.get("upload")); // An upload stays in this browser.
  $("#as-lightbox").hidden = !state.get("ids");
  $("#as-lightbox").search = queryString(state.pairs(["ids"]));
}

export function startChips() {
  watchColors(renderColors);
  state.watch(["about"], renderSubject);
  state.watch(state.ALL_PARAMETERS, renderTools);
  $("#clear").addEventListener("click", () => state.update(state.without(CONDITIONS)));
  $("#copy-link").addEventListener("click", () => copy(location.origin + state.urlWith({ upload: "" }), "Link copied"));
  $("#export").addEventListener("toggle", () => placeUnder($("#export"), $("#export-button")));
  $("#export").addEventListener("click", () => $("#export").hidePopover());
}
