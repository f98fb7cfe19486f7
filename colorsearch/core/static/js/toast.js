// Brief confirmations at the foot of the page.
import { $, html } from "./dom.js";

const LEAST_MILLISECONDS = 3500;
const MILLISECONDS_A_LETTER = 80;
let timer;

export function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => $("#toast").replaceChildren(), Math.max(LEAST_MILLISECONDS, text.length * MILLISECONDS_A_LETTER));
}

export function copy(text, confirmation) {
  // navigator.clipboard is missing on plain HTTP, which is how an office network often reaches the site.
  const focused = document.activeElement;
  const field = html("textarea", { class: "unseen", style: { position: "fixed", top: 0 } }, text);
  document.body.append(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused.focus();
  toast(copied ? confirmation : "The browser did not allow copying");
}
