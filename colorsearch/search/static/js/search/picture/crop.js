// The crop box over the query picture. A box is {left, top, right, bottom}, in fractions of the picture.
import { $ } from "../../dom.js";
import { ARROWS, clamp, drag } from "../drag.js";
import * as state from "../state.js";

const SIDES = ["left", "top", "right", "bottom"];
const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };
const SMALLEST = 0.05;
const area = $("#crop");
let shown = WHOLE;

export function cropBox() {
  const numbers = state.get("crop").split(",").map(parseFloat);
  if (numbers.length !== 4 || numbers.some(Number.isNaN)) return WHOLE;
  return Object.fromEntries(SIDES.map((side, index) => [side, numbers[index]]));
}

function draw(box) {
  shown = box;
  for (const side of SIDES) area.style.setProperty(`--${side}`, box[side]);
}

function commit() {
  const crop = SIDES.map((side) => +shown[side].toFixed(3)).join();
  const changed = crop === "0,0,1,1" ? "" : crop;
  state.update({ crop: changed });
}

function withCornerMoved(box, corner, across, down) {
  const limits = {
    left: [0, box.right - SMALLEST], right: [box.left + SMALLEST, 1],
    top: [0, box.bottom - SMALLEST], bottom: [box.top + SMALLEST, 1],
  };
  const [x, y] = corner.split(" ");
  return { ...box, [x]: clamp(box[x] + across, ...limits[x]), [y]: clamp(box[y] + down, ...limits[y]) };
}

function shifted({ left, top, right, bottom }, across, down) {
  const [x, y] = [clamp(across, -left, 1 - right), clamp(down, -top, 1 - bottom)];
  return { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
}

function drawnFrom(x, y, across, down) {
  const [left, top] = [x, y].map((start) => clamp(start, SMALLEST, 1 - SMALLEST));
  const corner = `${across < 0 ? "left" : "right"} ${down < 0 ? "top" : "bottom"}`;
  return withCornerMoved({ left, top, right: left, bottom: top }, corner, across, down);
}

function startDrag(down) {
  const { x, y, width, height } = area.getBoundingClientRect();
  const box = shown;
  const { corner } = down.target.dataset;
  const inside = state.get("crop") && down.target.matches(".crop-box");
  const move = ({ clientX, clientY }) => {
    const step = [(clientX - down.clientX) / width, (clientY - down.clientY) / height];
    if (corner) draw(withCornerMoved(box, corner, ...step));
    else if (inside) draw(shifted(box, ...step));
    else draw(drawnFrom((down.clientX - x) / width, (down.clientY - y) / height, ...step));
  };
  drag(down, { move, end: commit });
}

export function startCrop() {
  state.watch(["crop"], () => {
    draw(cropBox());
    area.classList.toggle("cropped", Boolean(state.get("crop")));
    $("#uncrop").hidden = !state.get("crop");
    $("#crop-hint").hidden = Boolean(state.get("crop"));
  });
  area.addEventListener("pointerdown", startDrag);
  area.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    draw(withCornerMoved(shown, event.target.dataset.corner, ...ARROWS[event.key].map((step) => step * SMALLEST)));
  });
  area.addEventListener("keyup", ({ key }) => ARROWS[key] && commit());
  $("#uncrop").addEventListener("click", () => state.update({ crop: "" }));
}
