// The picture a search starts from: chosen, dropped, pasted, or a photo of the library.
import { api, ApiError } from "../../api.js";
import { $, $$ } from "../../dom.js";
import { toast } from "../../toast.js";
import { areFromPicture } from "../colors/chosen.js";
import * as state from "../state.js";
import { findUpload, keepUpload } from "./uploads.js";

export const previewImage = $("#crop img");

let onTrial; // The key of an upload that the server has yet to accept.

/** State changes that start from another picture. In a search by colour, its colours replace the present ones. */
export const withPicture = (source) => ({ ...state.without(state.PICTURE_PARAMETERS), ...(state.mode() === "color" && { c: "" }), ...source });

export async function uploadedFile() {
  const file = await findUpload(Number(state.get("upload")));
  if (!file) throw new ApiError("The picture for this search is no longer in this browser. Choose it again.", "upload");
  return file;
}

/** Search in one of the API's picture modes. */
export async function searchByPicture(mode, parameters) {
  const body = new FormData();
  for (const pair of state.pairs(["photo", "crop"])) body.append(...pair);
  if (!state.get("photo")) body.append("image", await uploadedFile());
  const upload = state.get("upload");
  try {
    return await api(`/search/${mode}`, parameters, { method: "POST", body });
  } catch (error) {
    if (isOnTrial(upload) && error.parameter === "image") {
      toast(error.message);
      state.revert();
    }
    throw error;
  } finally {
    if (isOnTrial(upload)) {
      onTrial = null;
      state.update({});
    }
  }
}

const isOnTrial = (upload) => upload === String(onTrial) && upload === state.get("upload");

async function previewUrl() {
  if (!state.get("photo")) return URL.createObjectURL(await uploadedFile());
  return (await api(`/photos/${encodeURIComponent(state.get("photo"))}`)).preview_url;
}

async function showPreview() {
  const source = () => state.pairs(["photo", "upload"]).join();
  const wanted = source();
  $("#picture").hidden = !state.hasPicture();
  $("#crop").hidden = true;
  if (!state.hasPicture()) return;
  const url = await previewUrl().catch(() => null); // The search itself reports why.
  if (source() !== wanted) return;
  $("#picture").hidden = !url;
  URL.revokeObjectURL(previewImage.src);
  if (url) previewImage.src = url;
}

/** Only the server knows what it can read. If it refuses the file, the search goes back to what it was. */
function use([file]) {
  if (!file) return;
  onTrial = keepUpload(file);
  state.preview(withPicture({ upload: onTrial }));
}

function showTools() {
  $("#invitation").hidden = state.mode() === "color" || state.hasPicture();
  $("#retake").hidden = state.mode() !== "color" || !state.get("c") || areFromPicture();
}

function acceptDropAndPaste() {
  const markDropping = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    markDropping(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || markDropping(false));
  addEventListener("drop", (event) => {
    markDropping(false);
    if (event.dataTransfer.files.length) event.preventDefault();
    use(event.dataTransfer.files);
  });
  addEventListener("paste", ({ clipboardData }) => use(clipboardData.files));
}

export function startPicture() {
  state.watch(["photo", "upload"], showPreview);
  state.watch(["mode", "photo", "upload", "c"], showTools);
  $("#retake").addEventListener("click", () => state.update({ c: "" }));
  // The server reads formats that browsers cannot show, such as HEIC and TIFF.
  for (const type of ["load", "error"]) {
    previewImage.addEventListener(type, () => {
      $("#crop").hidden = type === "error";
      $("#no-preview").hidden = type === "load";
    });
  }
  for (const control of $$("[data-opens]")) control.addEventListener("click", () => $(`#${control.dataset.opens}`).click());
  for (const input of $$("input[type=file]")) {
    input.addEventListener("change", () => {
      use(input.files);
      input.value = ""; // Or choosing the same file again would go unnoticed.
    });
  }
  $("#remove-picture").addEventListener("click", () => state.update(state.without(state.PICTURE_PARAMETERS)));
  acceptDropAndPaste();
}
