// The visitor's lightboxes, which the server keeps, and the current one, which bookmarks add to.
import { api } from "../js/api.js";
import { $, button } from "../js/dom.js";
import { toast } from "../js/toast.js";

let lightboxes = [];
let last = Promise.resolve();
const listeners = [];

export const all = () => lightboxes;
export const current = () => lightboxes.find(({ id }) => id === Number(localStorage.getItem("lightbox"))) ?? lightboxes[0];
export const isPicked = (photo) => current()?.photos.includes(Number(photo)) ?? false;
export const watch = (listener) => listeners.push(listener);

export function makeCurrent(id) {
  localStorage.setItem("lightbox", id);
  for (const listener of listeners) listener();
}

/** A request with a JSON body. It is completed even if the visitor leaves the page. */
export const send = (method, path, body, headers) =>
  api(path, {}, { method, keepalive: true, headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });

/** Changes wait for each other, or two quick clicks would each make a first lightbox. */
function inTurn(work) {
  const result = last.then(work);
  last = result.catch(() => {});
  return result;
}

async function save(method, path, body) {
  const saved = await send(method, `/lightboxes${path}`, body);
  lightboxes = [saved, ...lightboxes.filter(({ id }) => id !== saved.id)];
  makeCurrent(saved.id);
  return saved;
}

/** `path` follows /lightboxes. The lightbox that was changed becomes the current one. */
export const change = (method, path, body) => inTurn(() => save(method, path, body));

export const allSaved = () => last;

export function offerAction(text, label, action) {
  toast(text);
  $("#toast").append(button({ class: "toast-action", onclick: action }, label));
}

export const toggle = (photo) =>
  inTurn(async () => {
    const lightbox = current();
    if (isPicked(photo)) return toast(`Removed from “${(await save("DELETE", `/${lightbox.id}/photos/${photo}`)).name}”`);
    const saved = await (lightbox ? save("PUT", `/${lightbox.id}/photos/${photo}`, {}) : save("POST", "", { photos: [photo] }));
    const choose = async () => (await import("./choosing.js")).openMoveDialog(photo, saved.id);
    offerAction(`Saved to “${saved.name}”${saved.shared ? ", which a client can see" : ""}`, "Change", choose);
  });

/** A shortlist that this browser has kept becomes a lightbox. */
async function adoptShortlist() {
  const photos = (localStorage.getItem("shortlist") ?? "").split(",").map(Number).filter(Boolean);
  if (photos.length) await save("POST", "", { name: "Shortlist", photos });
  localStorage.removeItem("shortlist");
}

export const load = () =>
  inTurn(async () => {
    ({ lightboxes } = await api("/lightboxes"));
    for (const listener of listeners) listener();
    await adoptShortlist();
  });
