// The state of the library: how to fill an empty one, and whatever keeps a search from finding every photo.
import { api } from "../../api.js";
import { $, html } from "../../dom.js";
import * as state from "../state.js";
import { afterEachSearch, isComplete, refresh } from "./results.js";
import { photoCount } from "./tiles.js";

const POLL_MILLISECONDS = 2000;
const MODEL_ON_ITS_WAY = ["missing", "downloading", "preparing"];
const REPAIRING = "The search index is being repaired. Some photos may be missing until it is done.";
let last;
let polling = false;

const line = (text, done) => html("p", {}, done !== undefined && html("progress", { value: done, "aria-label": "Progress" }), text);

function lines({ photos, pending, repairing, model }) {
  return [
    repairing.length && !$("#results").textContent.includes(REPAIRING) && line(REPAIRING),
    pending && line(`Indexing: ${photoCount(pending)} to go`, 1 - pending / Math.max(photos, pending)),
    model.message && model.state !== "off" && line(model.message, model.total ? model.done / model.total : undefined),
  ].filter(Boolean);
}

const isBusy = ({ pending, repairing }) => pending > 0 || repairing.length > 0;

function show(status) {
  $("#empty-library").hidden = status.photos > 0 || isBusy(status);
  $("#status").replaceChildren(...lines(status));
  if (!last || state.mode() !== "color" || scrollY > 0) return;
  // A long list is refreshed only at the end: it would keep jumping under the visitor's eyes.
  const grown = last.photos !== status.photos && isComplete();
  const finished = (isBusy(last) && !isBusy(status)) || (last.model.state !== "ready" && status.model.state === "ready");
  if (grown || finished) refresh();
}

async function poll() {
  polling = true;
  const status = await api("/status", { details: true }).catch(() => null);
  if (status) show(status);
  last = status ?? last;
  polling = !status || status.photos === 0 || isBusy(status) || MODEL_ON_ITS_WAY.includes(status.model.state);
  if (polling) setTimeout(poll, POLL_MILLISECONDS);
}

// The notice about the link's unknown parameters is outdated once the visitor has chosen other filters.
const getFilters = () => state.pairs(state.FILTERS).join();
const initialFilters = getFilters();
state.watch(state.FILTERS, () => ($("#unknown-parameters").hidden = getFilters() !== initialFilters));

/** An empty reply may be the first sign of a damaged index. */
export const startStatus = () => afterEachSearch(() => polling || (last && $("#results .tile")) || poll());
