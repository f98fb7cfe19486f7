// What shows where: the mode tabs, the controls that a mode takes, and on a phone the sheet that holds them.
import { $, $$ } from "../dom.js";
import { areFromPicture } from "./colors/chosen.js";
import * as state from "./state.js";

const SITE_NAME = document.title;

/** A picture's own colours stay behind: in another mode they would narrow the search, unasked. */
const modeChange = ({ dataset: { tab } }) => (tab === "color" ? { mode: "" } : { mode: tab, ...(areFromPicture() && { c: "" }) });

function showMode() {
  $("#workspace").dataset.mode = state.mode();
  for (const element of $$("[data-only]")) element.classList.toggle("other-mode", element.dataset.only !== state.mode());
  for (const element of $$("[data-needs]")) element.classList.toggle("other-mode", !state.takes(element.dataset.needs));
  for (const tab of $$("[data-tab]")) tab.ariaCurrent = tab.dataset.tab === state.mode() ? "page" : null;
}

function showSearch() {
  for (const tab of $$("[data-tab]")) tab.href = state.urlWith(modeChange(tab));
  const mode = state.mode() !== "color" && $(".modes [aria-current]").textContent;
  document.title = [state.get("about"), mode, SITE_NAME].filter(Boolean).join(" · ");
}

/** Open the "colors" or "options" sheet, or none for "". */
export function showSheet(name) {
  $("#workspace").dataset.open = name;
  for (const control of $$(".dock [aria-expanded]")) control.ariaExpanded = control.dataset.sheet === name;
}

export function startLayout() {
  state.watch(["mode"], showMode);
  state.watch(["mode", "upload", "photo"], () => showSheet(""));
  state.watch(state.ALL_PARAMETERS, showSearch);
  for (const tab of $$("[data-tab]")) tab.addEventListener("click", state.followInPlace(() => modeChange(tab)));
  for (const control of $$(".dock button")) {
    control.addEventListener("click", () => {
      showSheet(control.ariaExpanded === "true" ? "" : control.dataset.sheet);
      if (control.ariaExpanded === "true" && scrollY < $("#main").offsetTop) scrollTo({ top: $("#main").offsetTop });
    });
  }
  addEventListener("keydown", ({ key }) => key === "Escape" && showSheet(""));
}
