// Completions under a text field, as an ARIA combobox. Unlike a <datalist>, it can show each colour's dot.
import { api } from "../api.js";
import { dot, html } from "../dom.js";
import { clamp } from "./drag.js";
import { placeUnder } from "./popover.js";

const MOST_SHOWN = 7;
let lists = 0;

export async function tagsStarting(text) {
  const { tags } = await api("/tags", { q: text }).catch(() => ({ tags: [] }));
  return tags.map(({ tag }) => ({ label: tag, value: tag }));
}

/** `find(typed)` gives [{label, value, hex}]. Choosing one puts its value in the field, then calls `chosen`. */
export function suggest(field, find, chosen) {
  const list = html("ul", { id: `suggestions-${++lists}`, class: "popover suggestions", popover: "manual", role: "listbox", "aria-label": "Suggestions" });
  let active = -1;
  let wanted = false;

  function activate(index) {
    active = index;
    [...list.children].forEach((option, at) => (option.ariaSelected = at === index));
    if (index < 0) field.removeAttribute("aria-activedescendant");
    else field.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function show(found) {
    wanted = found.length > 0;
    const option = ({ label, value, hex }, at) =>
      html("li", { id: `${list.id}-${at}`, role: "option", onclick: () => choose(value) }, hex && dot(hex), label);
    const distinct = found.filter(({ label }, at) => found.findIndex((other) => other.label === label) === at);
    list.replaceChildren(...distinct.slice(0, MOST_SHOWN).map(option));
    list.style.minWidth = `${field.offsetWidth}px`;
    field.ariaExpanded = wanted;
    list.togglePopover(wanted);
    if (wanted) placeUnder(list, field);
    activate(-1);
  }

  function choose(value) {
    field.value = value;
    show([]);
    chosen();
  }

  field.after(list);
  Object.assign(field, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });
  field.setAttribute("aria-controls", list.id);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The field keeps the focus.
  field.addEventListener("blur", () => show([]));
  field.addEventListener("input", async () => {
    const typed = field.value;
    wanted = true;
    const found = typed.trim() ? await find(typed) : [];
    if (wanted && field.value === typed) show(found);
  });
  field.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const open = list.children.length > 0;
    if (event.isComposing) return;
    if (open && step) activate(clamp(active + step, -1, list.children.length - 1));
    else if (event.key === "Enter" && active >= 0) list.children[active].click();
    else if (event.key === "Escape" && open) show([]);
    else return void (event.key === "Enter" && show([]));
    event.preventDefault();
    event.stopPropagation();
  });
}
