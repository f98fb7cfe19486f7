// Choosing the lightboxes that hold a photo.
import { $, button, html } from "../js/dom.js";
import { toast } from "../js/toast.js";
import { checkbox, nameField, openForm } from "./dialogs.js";
import { all, change, load } from "./lightboxes.js";

function choice({ id, name, photos, shared }, photo) {
  const onchange = ({ target }) =>
    change(target.checked ? "PUT" : "DELETE", `/${id}/photos/${photo}`, {}).catch((error) => {
      target.checked = !target.checked;
      $("dialog .fault").textContent = error.message;
    });
  return checkbox(shared ? `${name} (a client can see it)` : name, { onchange, ...(photos.includes(Number(photo)) && { checked: "" }) });
}

export async function open(photo) {
  await load();
  const choices = html("div", { class: "choices" }, all().map((lightbox) => choice(lightbox, photo)));
  openForm("Save to", [choices, nameField("A new lightbox", "name", { autocomplete: "off" })], "Create and save", async ({ name }) => {
    toast(`Saved to “${(await change("POST", "", { name, photos: [photo] })).name}”`);
  });
}

/** Move `photo` from the lightbox `sourceId` to an existing or a new one. Each move is one request. */
export async function openMoveDialog(photo, sourceId) {
  await load();
  async function movePhoto(method, path, body) {
    const { name, shared } = await change(method, path, { ...body, move_from: sourceId });
    await load();
    $("dialog.dialog")?.close();
    toast(`Moved to “${name}”${shared ? ", which a client can see" : ""}`);
  }
  function createTargetButton({ id, name, shared }) {
    const onclick = () => {
      for (const control of choices.children) control.disabled = true;
      movePhoto("PUT", `/${id}/photos/${photo}`).catch((error) => {
        for (const control of choices.children) control.disabled = false;
        $("dialog .fault").textContent = error.message;
      });
    };
    return button({ class: "button", onclick }, shared ? `${name} (a client can see it)` : name);
  }
  const choices = html("div", { class: "choices" }, all().filter(({ id }) => id !== sourceId).map(createTargetButton));
  openForm("Move to", [choices, nameField("A new lightbox", "name", { autocomplete: "off" })], "Create and move", ({ name }) =>
    movePhoto("POST", "", { name, photos: [photo] }),
  );
}
