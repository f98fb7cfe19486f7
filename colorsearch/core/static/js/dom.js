// Finding and making elements. Strings always become text nodes, never markup.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Properties are attributes, except `onclick` and the like (listeners) and `style` (an object of CSS properties). */
function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.entries(value).forEach((entry) => node.style.setProperty(...entry));
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const button = (properties, ...children) => html("button", { type: "button", ...properties }, ...children);

export const icon = (name) => svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#icon-${name}` }));

/** The name and tooltip of a control that shows no text. */
export const named = (name) => ({ "aria-label": name, title: name });

export const dot = (hex) => html("span", { class: "dot", style: { "--color": hex } });

/** Replace a list's children, leaving the keyboard focus on the control at the same place. */
export function refill(list, children) {
  const focused = $$("button", list).indexOf(document.activeElement);
  list.replaceChildren(...children);
  const controls = $$("button", list);
  if (focused >= 0) (controls[focused] ?? controls.at(-1))?.focus();
}
