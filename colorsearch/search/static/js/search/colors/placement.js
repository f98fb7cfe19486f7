// The small frame: drop any swatch on a part of it to ask for that colour there.
import { $, $$, button, dot, named, refill } from "../../dom.js";
import { toast } from "../../toast.js";
import { chosenColors, withColor } from "./chosen.js";
import { drag } from "../drag.js";
import { colorOf, fullName, watchColors } from "./names.js";
import { paint } from "./srgb.js";
import * as state from "../state.js";

const USUAL_SHARE = 30; // About what a side of the frame holds.
let selected; // The colour that a click on the frame places, for those who do not drag.

function selectedColor() {
  const colors = chosenColors();
  return colors.find(({ id }) => id === selected) ?? colors.at(-1);
}

function place(id, position) {
  selected = id;
  const alone = chosenColors().every((color) => color.id === id && !color.share && !color.range);
  // A lone colour aims for the whole picture, which leaves no meaning to "at the top".
  state.update(withColor(id, { position, ...(alone && position ? { share: USUAL_SHARE } : {}) }));
}

function render() {
  const colors = chosenColors();
  const token = (color) =>
    button({
      ...named(`Place ${fullName(color)}`), "data-color": color.id, "aria-pressed": color.id === selectedColor().id, style: paint(color.hex),
      onclick: () => {
        selected = color.id;
        render();
      },
    });
  refill($("#tokens"), colors.map(token));
  for (const zone of $$("#frame button")) {
    const here = colors.filter(({ position }) => position === zone.dataset.position);
    zone.replaceChildren(...here.map(({ hex }) => dot(hex)));
    zone.ariaPressed = here.some(({ id }) => id === selectedColor().id);
  }
}

function revealFrame() {
  $("#frame").closest("details").open = true;
  $("#frame").scrollIntoView({ block: "nearest" });
}

function dragSwatch(down) {
  const id = down.target.closest("[data-color]")?.dataset.color;
  if (!id) return;
  const ghost = dot(colorOf(id).hex);
  ghost.classList.add("ghost");
  const zoneAt = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest("#frame button");
  const markTarget = (target) => $$("#frame button").forEach((zone) => zone.classList.toggle("target", zone === target));
  drag(down, {
    move(event) {
      if (!ghost.isConnected) document.body.append(ghost);
      if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 30) revealFrame();
      ghost.style.translate = `${event.clientX}px ${event.clientY}px`;
      markTarget(zoneAt(event));
    },
    end(event) {
      ghost.remove();
      markTarget(null);
      if (event.type === "pointerup" && zoneAt(event)) place(id, zoneAt(event).dataset.position);
    },
  });
}

function clickZone({ currentTarget: zone }) {
  const color = selectedColor();
  if (!color) return toast("Pick a colour first");
  place(color.id, color.position === zone.dataset.position ? "" : zone.dataset.position);
}

export function startPlacement() {
  watchColors(render);
  document.addEventListener("pointerdown", dragSwatch);
  for (const zone of $$("#frame button")) zone.addEventListener("click", clickZone);
}
