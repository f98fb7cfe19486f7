// Putting a popover next to the control that opened it.
import { clamp } from "./drag.js";

const MARGIN = 8;

/** Under `anchor`, or above it if there is room only there. */
export function placeUnder(popover, anchor) {
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const [lowest, above] = [clientHeight, top].map((edge) => edge - popover.offsetHeight - MARGIN);
  const flipped = bottom + MARGIN > lowest && above >= MARGIN;
  popover.style.left = `${clamp(left, MARGIN, clientWidth - popover.offsetWidth - MARGIN)}px`;
  popover.style.top = `${flipped ? above : Math.max(MARGIN, Math.min(bottom + MARGIN, lowest))}px`;
}
