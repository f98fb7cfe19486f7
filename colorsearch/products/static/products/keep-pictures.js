// A browser empties a file field when a form comes back with an error. This fills it again.
import { findUpload, keepUpload } from "../js/search/picture/uploads.js";

const KEY = `pictures for ${location.pathname}`;
const field = document.getElementById("id_pictures");

field?.addEventListener("change", () => sessionStorage.setItem(KEY, keepUpload([...field.files])));

if (field && document.querySelector(".errornote")) {
  const chosen = new DataTransfer();
  for (const file of (await findUpload(Number(sessionStorage.getItem(KEY)))) ?? []) chosen.items.add(file);
  field.files = chosen.files;
} else {
  sessionStorage.removeItem(KEY);
}
