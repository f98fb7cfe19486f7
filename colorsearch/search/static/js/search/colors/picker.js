// Choosing colours: the basic words, the swatches, the free picker and the text field.
import { $, $$, button, dot, named } from "../../dom.js";
import { ARROWS } from "../drag.js";
import * as state from "../state.js";
import { suggest } from "../suggestions.js";
import { chosenColors, excludedColors, withColor, withExcluded, withoutColor, withoutExcluded } from "./chosen.js";
import { typedColor, watchColors, WORDS, wordsStarting } from "./names.js";
import { mix, paint } from "./srgb.js";

const BASIC_WORDS = 11; // They come first.
const HUES = {
  red: "#dc2626", coral: "#ff6f4a", orange: "#ff9416", yellow: "#ffd21f", lime: "#9fc72e", green: "#38a046",
  teal: "#14a89a", azure: "#2aa9e6", blue: "#2361d8", violet: "#6a45d0", purple: "#b53cc0", pink: "#f0478f",
};
// A row mixes every hue with white, black or grey. Photographs are mostly duller than screens, hence the muted rows.
const ROWS = [
  ["pale", "#ffffff", 0.78], ["light", "#ffffff", 0.52], ["soft", "#ffffff", 0.26], ["vivid", "#ffffff", 0],
  ["deep", "#000000", 0.28], ["dark", "#000000", 0.56], ["muted", "#5c5c5c", 0.6], ["dusty", "#b4b4b4", 0.62],
];
const COLUMNS = Object.keys(HUES).length;

const excluding = () => $("#intent :checked").value === "exclude";

/** State changes that find or exclude a colour, as the switch says. */
export const withPicked = (id) => (excluding() ? withExcluded(id) : withColor(id));

/** A second click undoes the first. With the switch the other way, it moves the colour to the other list. */
function toggle({ currentTarget: { dataset: { color: id } } }) {
  const [listed, withoutIt] = excluding() ? [excludedColors(), withoutExcluded] : [chosenColors(), withoutColor];
  state.update(listed.some((color) => color.id === id) ? withoutIt(id) : withPicked(id));
}

const word = ({ id, hex, name }) => button({ "data-color": id, title: `Any ${name}`, onclick: toggle }, dot(hex), name);

const swatch = (name, hex) => button({ ...named(`${name} ${hex}`), "data-color": hex.slice(1), tabindex: -1, style: paint(hex), onclick: toggle });

function greySwatch(column) {
  const name = { 0: "white", [COLUMNS - 1]: "black" }[column] ?? "grey";
  return swatch(name, mix("#ffffff", "#000000", column / (COLUMNS - 1)));
}

function startSwatches() {
  const swatches = [
    ...ROWS.flatMap(([tone, other, amount]) => Object.entries(HUES).map(([hue, hex]) => swatch(`${tone} ${hue}`, mix(hex, other, amount)))),
    ...Array.from({ length: COLUMNS }, (_, column) => greySwatch(column)),
  ];
  $("#swatches").append(...swatches);

  // The palette is one tab stop, crossed with the arrow keys.
  swatches[3 * COLUMNS].tabIndex = 0;
  $("#swatches").addEventListener("focusin", ({ target }) => swatches.forEach((each) => (each.tabIndex = each === target ? 0 : -1)));
  $("#swatches").addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    swatches[swatches.indexOf(event.target) + across + down * COLUMNS]?.focus();
  });
}

function markPicked() {
  const [chosen, excluded] = [chosenColors(), excludedColors()].map((colors) => colors.map(({ id }) => id));
  for (const each of $$(".picker [data-color]")) {
    each.ariaPressed = [...chosen, ...excluded].includes(each.dataset.color);
    each.classList.toggle("excluded", excluded.includes(each.dataset.color));
  }
}

function startFreePicker() {
  // While the browser's picker is open, each new colour takes the place of the last one tried.
  let before = null;
  const tryColor = (apply, hex) => {
    before ??= { c: state.getAll("c"), not: state.getAll("not") };
    state.preview(before);
    apply(withPicked(hex.slice(1)));
  };
  $("#free-picker").addEventListener("input", ({ target }) => tryColor(state.preview, target.value));
  $("#free-picker").addEventListener("change", ({ target }) => {
    tryColor(state.update, target.value);
    before = null;
  });
}

async function addTyped() {
  const field = $("#color-text");
  const color = await typedColor(field);
  if (!color) return;
  state.update(withPicked(color.id));
  field.value = "";
}

export function startPicker() {
  $("#words").append(...WORDS.slice(0, BASIC_WORDS).map(word));
  startSwatches();
  startFreePicker();
  watchColors(markPicked);
  suggest($("#color-text"), wordsStarting, addTyped);
  $("#color-entry").addEventListener("submit", (event) => {
    event.preventDefault();
    addTyped();
  });
}
