// The bar whose dividers set each colour's share of the picture. Its last part is "anything".
import { $, $$, html } from "../../dom.js";
import { openEditor } from "./editor.js";
import { amountLabel, chosenColors, portions, withColors } from "./chosen.js";
import { ARROWS, clamp, drag } from "../drag.js";
import { fullName, watchColors } from "./names.js";
import { paint } from "./srgb.js";
import * as state from "../state.js";

const bar = $("#share-bar");

/** State changes that move the divider after colour `index` by `step` per cent. */
function withDividerMoved(colors, index, step) {
  const sizes = portions(colors).map(Math.floor).map((size, at) => Math.max(size, at < colors.length ? 1 : 0));
  const last = index === colors.length - 1;
  if (last) sizes[index + 1] = Math.max(0, 100 - sizes.slice(0, -1).reduce((total, size) => total + size));
  const moved = clamp(Math.round(step), 1 - sizes[index], sizes[index + 1] - (last ? 0 : 1));
  sizes[index] += moved;
  sizes[index + 1] -= moved;
  const keepsRange = (color, at) => color.range && at !== index && at !== index + 1;
  return withColors(colors.map((color, at) => (keepsRange(color, at) ? color : { ...color, range: null, share: sizes[at] })));
}

function divider(index) {
  const onpointerdown = (down) => {
    const colors = chosenColors();
    const changes = ({ clientX }) => withDividerMoved(colors, index, (100 * (clientX - down.clientX)) / bar.clientWidth);
    drag(down, { move: (event) => state.preview(changes(event)), end: () => state.update({}) });
  };
  const onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    state.preview(withDividerMoved(chosenColors(), index, (across - down) * (event.shiftKey ? 1 : 5)));
  };
  const onkeyup = () => state.update({});
  return html("div", { class: "divider", role: "slider", tabindex: 0, onpointerdown, onkeydown, onkeyup });
}

function build(count) {
  const part = (properties) => html("div", { class: "part", ...properties }, html("span", { class: "name" }), html("span"));
  const parts = Array.from({ length: count }, (_, index) => [
    part({ onclick: ({ currentTarget }) => openEditor(index, currentTarget) }),
    divider(index),
  ]);
  bar.replaceChildren(...parts.flat(), part({ class: "part anything" }));
}

/** Beside a subject or a picture to be like, a colour with no amount or place is the subject's, however little of the frame that fills. */
const isTheSubjects = ({ share, range, position }) => (state.get("about") || state.mode() !== "color") && !(share || range || position);

function render() {
  const colors = chosenColors();
  const sizes = portions(colors);
  bar.hidden = colors.length === 0;
  // Parts are kept while their number stays the same, so that a divider keeps the focus as it moves.
  if ($$(".divider", bar).length !== colors.length) build(colors.length);
  $$(".part", bar).forEach((part, index) => {
    const color = colors[index];
    part.style.flexGrow = sizes[index];
    part.firstChild.textContent = color?.name ?? "anything";
    if (!color) return;
    for (const entry of Object.entries(paint(color.hex))) part.style.setProperty(...entry);
    part.lastChild.textContent = isTheSubjects(color) ? "subject" : amountLabel(color, sizes[index]);
    part.dataset.color = color.id;
    Object.assign(part.nextSibling, {
      ariaLabel: `Share of ${fullName(color)}`,
      ariaValueNow: Math.round(sizes[index]),
      ariaValueText: part.lastChild.textContent,
    });
  });
}

export function startShareBar() {
  watchColors(render);
  state.watch(["about", "mode"], render);
}
