// The popover that edits one colour: its word or shade, share or range, position and harmonies.
import { api } from "../../api.js";
import { $, $$, button, html, named } from "../../dom.js";
import { placeUnder } from "../popover.js";
import * as state from "../state.js";
import { suggest } from "../suggestions.js";
import { chosenColors, portions, rounded, withColor, withEdit, withExcluded } from "./chosen.js";
import { fullName, shade, typedColor, watchColors, wordsStarting } from "./names.js";
import { paint } from "./srgb.js";

const editor = $("#color-editor");
const fields = editor.elements;
let index = 0;

function close() {
  editor.hidePopover();
  $$("#color-chips .chip-edit")[index]?.focus();
}

function finishWith(changes) {
  state.update(changes);
  close();
}

async function showHarmonies() {
  const { id } = chosenColors()[index];
  const { harmonies } = await api("/harmonies", { c: id });
  if (chosenColors()[index]?.id !== id) return;
  const swatch = (color) =>
    button({ ...named(`Add ${fullName(color)}`), style: paint(color.hex), onclick: () => finishWith(withColor(color.id)) }, color.name);
  const row = ({ name, colors, names }) => [html("span", {}, name), html("div", {}, colors.map((hex, at) => swatch(shade({ hex, name: names[at] }))))];
  $("#harmonies").replaceChildren(...harmonies.flatMap(row));
}

/** `typing` is a field to leave as it is. */
function fill(typing) {
  const colors = chosenColors();
  if (!colors[index]) return editor.hidePopover();
  const { hex, name, word, share, range, position } = colors[index];
  const portion = portions(colors)[index];
  fields.picked.value = hex;
  fields.reach.value = word ? "word" : "shade";
  $("#any-of-word").textContent = `Any ${name}`;
  fields.amount.value = range ? "range" : share ? "share" : "auto";
  const [least, most] = range ?? [Math.floor(portion / 2), Math.max(1, Math.ceil(portion))];
  const texts = { typed: word ? name : hex, share: Math.max(0.1, rounded(portion)), least, most };
  for (const [field, text] of Object.entries(texts)) if (fields[field] !== typing) fields[field].value = text;
  fields.position.value = position ?? "";
  for (const row of $$("[data-amount]", editor)) row.hidden = row.dataset.amount !== fields.amount.value;
}

function typedAmount(changed) {
  const [least, most] = [fields.least.valueAsNumber, fields.most.valueAsNumber];
  // The end just typed wins: the other one gives way.
  const range = least < most ? [least, most] : changed === fields.most ? [0, most] : [Math.min(least, 99), 100];
  const amount = fields.amount.value;
  return { share: amount === "share" && fields.share.valueAsNumber, range: amount === "range" ? range : null };
}

function edit(details) {
  const edited = { ...chosenColors()[index], ...details };
  state.update(withEdit(index, details));
  // It moves up if it has replaced an earlier one.
  index = chosenColors().findIndex(({ id, position }) => id === edited.id && (position || "") === (edited.position || ""));
  fill();
}

function recolor(id) {
  if (!id) return fill();
  edit({ id });
  showHarmonies();
}

async function applyTyped() {
  const color = await typedColor(fields.typed);
  if (color) recolor(color.id);
}

function apply({ target }) {
  if (target === fields.typed) applyTyped();
  else if (target === fields.picked || target.value === "shade") recolor(fields.picked.value.slice(1));
  else if (target.name === "reach") recolor(chosenColors()[index].name);
  else if (target.reportValidity()) edit(target === fields.position ? { position: target.value } : typedAmount(target));
}

export function openEditor(colorIndex, anchor) {
  index = colorIndex;
  fill();
  editor.showPopover();
  placeUnder(editor, anchor);
  fields.picked.focus();
  showHarmonies();
}

export function startColorEditor() {
  watchColors(() => editor.matches(":popover-open") && fill(document.activeElement));
  suggest(fields.typed, wordsStarting, applyTyped);
  editor.addEventListener("change", apply);
  fields.picked.addEventListener("input", () => state.preview(withEdit(index, { id: fields.picked.value.slice(1) })));
  fields.exclude.addEventListener("click", () => finishWith(withExcluded(chosenColors()[index].id)));
  fields.done.addEventListener("click", close);
}
