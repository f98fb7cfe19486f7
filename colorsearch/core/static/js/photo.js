// The photo page: overlays, copying the credit, and the way back to the search.
import { apiUrl } from "./api.js";
import { $, $$ } from "./dom.js";
import { copy, toast } from "./toast.js";

const overlay = $("#overlay");
const tolerance = new URLSearchParams(location.search).get("tolerance") ?? "normal";

const MOST_ENLARGED = 3;
for (const side of ["width", "height"]) {
  $(".stage figure").style.setProperty(`max-${side}`, `${$(".stage img").getAttribute(side) * MOST_ENLARGED}px`);
}

function showOverlay(url) {
  overlay.hidden = true; // Until it has loaded, so that the last one is not taken for it.
  if (url) overlay.src = url;
  else overlay.removeAttribute("src");
}

const showChosenOverlay = () => showOverlay($("#views :checked")?.value);

overlay.addEventListener("load", () => (overlay.hidden = !overlay.getAttribute("src")));
overlay.addEventListener("error", () => toast("The overlay could not be loaded"));
$("#views")?.addEventListener("change", showChosenOverlay);
addEventListener("pageshow", showChosenOverlay);

// Pointing at a colour lights up its pixels.
for (const link of $$("[data-light]")) {
  const light = () => showOverlay(apiUrl(`/photos/${overlay.dataset.photo}/highlight`, { c: link.dataset.light, tolerance }));
  for (const type of ["mouseenter", "focus"]) link.addEventListener(type, light);
  for (const type of ["mouseleave", "blur"]) link.addEventListener(type, showChosenOverlay);
}

$("#copy-credit").addEventListener("click", () => copy($("#credit").textContent, "Credit copied"));

// Going back, rather than forward to a like search, keeps the filters and the place in the results.
$("#back").addEventListener("click", (event) => {
  const from = URL.parse(document.referrer);
  if (from?.origin !== location.origin || from.pathname !== "/" || history.length < 2) return;
  event.preventDefault();
  history.back();
});
