// Keeps the keywords, filters and settings in step with the URL, and shows a chip for each that is set.
import { $, $$, html, refill } from "../dom.js";
import { chip } from "./chips.js";
import { showSheet } from "./layout.js";
import * as state from "./state.js";
import { suggest, tagsStarting } from "./suggestions.js";

const SHOWN_ELSEWHERE = ["about", "c", "not"];
const controls = $$("#options [name]");
const isTicked = ({ type }) => type === "radio" || type === "checkbox";
const controlOf = (name) => controls.find((each) => each.name === name && (!isTicked(each) || each.checked));

function chipText(name, value) {
  if (name === "ids") return `${value.split(",").length} chosen ${value.includes(",") ? "photos" : "photo"}`;
  const control = controlOf(name);
  const text = control?.dataset.chip ?? control?.closest("[data-chip]")?.dataset.chip;
  return text?.replace("{}", () => control.selectedOptions?.[0]?.text ?? value) ?? `${name}: ${value}`;
}

function reveal(name) {
  const control = controlOf(name);
  if (!control) return;
  showSheet("options");
  control.closest("details").open = true;
  control.focus();
}

function optionChip([name, value]) {
  const text = chipText(name, value);
  return chip(text, html("span", {}, text), { title: "Change", onclick: () => reveal(name) }, () => state.without([name]));
}

function render() {
  for (const control of controls) {
    if (isTicked(control)) control.checked = control.value === state.get(control.name);
    else control.value = state.get(control.name);
    if (state.get(control.name)) control.closest("details").open = true;
  }
  refill($("#option-chips"), state.conditions().filter(([name]) => !SHOWN_ELSEWHERE.includes(name)).map(optionChip));
}

function apply(control) {
  if (!control.reportValidity()) return;
  state.update({ [control.name]: control.type === "checkbox" && !control.checked ? "" : control.value.trim() });
}

/** Tags that complete the last word typed. */
async function keywordCompletions(typed) {
  const [, before, word] = typed.match(/^(.*?-?)([^\s-]\S*|)$/s);
  const tags = word ? await tagsStarting(word) : [];
  return tags.map(({ label }) => ({ label, value: before + label }));
}

export function startOptions() {
  state.watch(state.ALL_PARAMETERS.filter((name) => !SHOWN_ELSEWHERE.includes(name)), render);
  for (const type of ["change", "search"]) $("#options").addEventListener(type, ({ target }) => apply(target));
  $("#options").addEventListener("submit", (event) => event.preventDefault());
  suggest(controlOf("q"), keywordCompletions, () => apply(controlOf("q")));
}
