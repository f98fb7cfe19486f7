// The import pages: takes dropped files, and keeps progress and reports up to date.

import { droppedFiles, pickedFiles, withoutSkipped } from "./dropping.js";
import { showTimeLeft } from "./time-left.js";
import { Uploader } from "./uploading.js";

const REFRESH_MS = 1500;
const live = document.getElementById("live");
const form = document.getElementById("import-form");
let liveUrl = location.href;
let refreshes = 0;
let uploads = Promise.resolve();
let unfinishedDrops = 0;

async function refresh() {
  const asked = ++refreshes;
  const page = await fetch(liveUrl).then((response) => response.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("live");
  if (!fresh || asked !== refreshes) return; // An older reply must not replace a newer one.
  const focused = live.contains(document.activeElement) && document.activeElement.id;
  live.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus();
  showTimeLeft(live.querySelectorAll("progress"));
}

async function keepFresh() {
  const started = performance.now();
  if (unfinishedDrops || live.querySelector("[data-busy]")) await refresh();
  // A huge import's report takes the server a while, and the import should have most of its time.
  setTimeout(keepFresh, Math.max(REFRESH_MS, 5 * (performance.now() - started)));
}

function showUpload({ url, sent, total, trouble }) {
  if (url && url !== liveUrl) {
    liveUrl = url;
    history.replaceState(null, "", url);
    document.getElementById("import-options")?.setAttribute("hidden", "");
    refresh();
  }
  say(trouble || `Uploading: ${Math.floor((100 * sent) / (total || 1))}%. Keep this page open.`);
}

function say(text, isError = false) {
  const line = document.getElementById("upload-status");
  line.textContent = text;
  line.classList.toggle("errornote", isError);
}

function upload(listing) {
  unfinishedDrops += 1;
  uploads = uploads.then(async () => {
    try {
      // Here, as the server is told of a large drop in pieces.
      const files = withoutSkipped(await listing);
      await new Uploader(form, showUpload).upload(files);
      say(files.length ? "Uploaded. The import goes on even if you close this page." : "There were no files to upload.");
    } catch (error) {
      say(error.message, true);
    }
    await refresh();
    unfinishedDrops -= 1;
  });
}

if (form) {
  const zone = document.getElementById("drop-zone");
  for (const input of form.querySelectorAll("input[type=file]")) {
    input.addEventListener("change", () => {
      upload(pickedFiles(input));
      input.value = "";
    });
  }
  // The whole page takes drops: on a near miss, the browser would leave it to open the file.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("hovered");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("hovered"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("hovered");
    upload(droppedFiles(event.dataTransfer));
  });
  let cancelling = false;
  live.addEventListener("submit", (event) => (cancelling = event.submitter.id === "cancel"));
  window.addEventListener("beforeunload", (event) => unfinishedDrops && !cancelling && event.preventDefault());
}
keepFresh();
