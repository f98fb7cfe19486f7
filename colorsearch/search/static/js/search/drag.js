// Dragging with a mouse, pen or finger.

const SLACK = 3; // Pixels a pointer may wander and still click.

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Follow the pointer from its `down` event. `end` gets the last event, and runs only if there was a `move`. */
export function drag(down, { move, end }) {
  if (down.button !== 0) return;
  const listening = new AbortController();
  const listen = (type, listener) =>
    addEventListener(type, (event) => event.pointerId === down.pointerId && listener(event), { signal: listening.signal });
  let moved = false;
  listen("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > SLACK;
    if (moved) move(event);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    listen(type, (event) => {
      listening.abort();
      if (moved) end(event);
    });
  }
}
