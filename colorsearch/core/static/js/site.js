// Every page: the light and dark switch, the link to the lightbox, and the buttons that a photo may have.
import * as lightboxes from "../delivery/lightboxes.js";
import { $, $$ } from "./dom.js";
import { toast } from "./toast.js";

$("#theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.getItem("theme") || system) === "dark" ? "light" : "dark";
  const override = theme === system ? "" : theme; // Switching back follows the system again.
  localStorage.setItem("theme", override);
  document.documentElement.style.colorScheme = override;
});

const opening = (module) => async (value) => (await import(`../delivery/${module}.js`)).open(value);

// By attribute: a button with data-pick="12" saves photo 12. Dialogs are fetched when they are first wanted.
const BUTTONS = { pick: lightboxes.toggle, choose: opening("choosing"), download: opening("downloading"), enquire: opening("enquiring") };

document.addEventListener("click", ({ target }) => {
  for (const [name, act] of Object.entries(BUTTONS)) {
    const control = target.closest(`[data-${name}]`);
    if (control) act(control.dataset[name]).catch((error) => toast(error.message));
  }
});

lightboxes.watch(() => {
  const lightbox = lightboxes.current();
  const count = lightbox?.photos.length ?? 0;
  Object.assign($("#lightbox-link"), { href: lightbox ? `/lightboxes/${lightbox.id}` : "/lightboxes", ariaLabel: `Lightbox ${count || ""}` });
  Object.assign($("#lightbox-count"), { textContent: count, hidden: !count });
  for (const control of $$("[data-pick]")) control.ariaPressed = lightboxes.isPicked(control.dataset.pick);
});

// Another tab, or the page that the visitor has come back from, may have changed them.
const reload = () => document.hidden || lightboxes.load().catch(() => {});
document.addEventListener("visibilitychange", reload);
reload();
