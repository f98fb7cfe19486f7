// The search box. The server reads a brief into parameters, which then show as chips like any others.
// A new brief replaces what the box's text stood for, and keeps what was chosen with the other controls.
import { api } from "../api.js";
import { $ } from "../dom.js";
import { toast } from "../toast.js";
import { chosenColors, excludedColors, parseTerms, withMerged } from "./colors/chosen.js";
import { wordsStarting } from "./colors/names.js";
import * as state from "./state.js";
import { suggest, tagsStarting } from "./suggestions.js";

const COLOR_LISTS = { c: chosenColors, not: excludedColors };
const box = $("#brief input");
let shownText = "";

const ids = (terms = []) => parseTerms(terms).map(({ id }) => id);

function holds([name, values]) {
  if (!COLOR_LISTS[name]) return state.get(name) === values[0];
  return ids(values).every((id) => COLOR_LISTS[name]().some((color) => color.id === id));
}

/** The brief as it was typed, until one of its chips is removed or changed. After that, only the subject. */
function shownBrief() {
  const { brief } = state.notes();
  const about = state.get("about");
  const whole = brief && Object.entries({ about: [""], ...brief.parameters }).every(holds);
  return whole ? brief : { text: about, parameters: { about: [about] } };
}

function apply(brief) {
  const former = shownBrief().parameters;
  const { c = [], not = [], ...others } = brief.parameters;
  const kept = (name) => COLOR_LISTS[name]().filter(({ id }) => !ids(former[name]).includes(id));
  const touchesColors = [former, brief.parameters].some((each) => each.c || each.not);
  const colors = touchesColors && withMerged({ c: kept("c"), not: kept("not") }, { c: parseTerms(c), not: parseTerms(not) });
  const suitsMode = state.hasPicture() && Object.keys(brief.parameters).every(state.takes);
  state.update({ ...state.without(Object.keys(former)), ...others, ...colors, ...(!suitsMode && { mode: "" }) }, { noted: { brief } });
  render();
}

async function read() {
  const text = box.value.trim();
  try {
    const reading = await api("/brief", { text });
    if (box.value.trim() === text) apply({ text, ...reading });
  } catch (error) {
    toast(error.message);
  }
}

function otherReadingLabel({ text, other_reading: other }) {
  const literal = other.about?.[0] === text.replace(/\s+/g, " ");
  if (text.includes(" ")) return literal ? "Take it all as the subject" : "Take colours and filters from it";
  return `“${text}” as a ${literal ? "subject" : other.c ? "colour" : "filter"}`;
}

function render() {
  const brief = shownBrief();
  if (brief.text !== shownText) box.value = shownText = brief.text; // Otherwise it may hold a draft.
  $("#other-reading").hidden = !brief.other_reading;
  if (brief.other_reading) $("#other-reading").textContent = otherReadingLabel(brief);
}

/** Colour words and tags that complete the last clause. */
async function completions(typed) {
  const [, before, started] = typed.match(/^((?:.*[,;])?\s*(?:.*\b(?:no|not|mostly|without|and|or|in|of) )?)(.*)$/is);
  if (started.length < 2) return [];
  const found = [...wordsStarting(started), ...(before ? [] : await tagsStarting(started))];
  return found.map((each) => ({ ...each, value: before + each.value }));
}

export function startBrief() {
  state.watch(state.ALL_PARAMETERS, render);
  suggest(box, completions, read);
  $("#brief").addEventListener("submit", (event) => {
    event.preventDefault();
    if (matchMedia("(hover: none)").matches) box.blur(); // The keyboard would hide the results.
    read();
  });
  box.addEventListener("search", () => box.value || read());
  $("#other-reading").addEventListener("click", () => {
    const { text, parameters, other_reading: other } = shownBrief();
    apply({ text, parameters: other, other_reading: parameters });
  });
}
