// A lightbox's page. The server draws it; this sends each change, and then has the rest drawn again.
import { queryString } from "../js/api.js";
import { $, $$, html } from "../js/dom.js";
import { copy, toast } from "../js/toast.js";
import { checkbox, field, nameField, openForm } from "./dialogs.js";
import { allSaved, change, current, makeCurrent, offerAction, send, watch } from "./lightboxes.js";

const main = $("main");
const list = $("#items");
const id = Number(main.dataset.lightbox);
let redraws = 0;

const shownIds = (within = list) => $$(".item", within).map((item) => Number(item.dataset.id));
const report = (error) => toast(error.message);
const saveOrder = (order = shownIds()) => change("PATCH", `/${id}`, { order });
const asStaff = (method, path, body) => send(method, path, body, { "X-CSRFToken": $("[name=csrfmiddlewaretoken]").value });

/** Photos that are still there are left alone, so that a note being typed and the keyboard focus stay. */
async function redraw() {
  const turn = ++redraws;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (turn !== redraws) return;
  if (!$("#items", page)) return location.reload();
  for (const part of $$("[data-refresh]")) {
    const drawn = page.getElementById(part.id);
    if (drawn.outerHTML !== part.outerHTML) part.replaceWith(drawn);
  }
  if (shownIds(page).sort().join() !== shownIds().sort().join()) {
    list.replaceChildren(...$$(".item", page).map((item) => $(`[data-id="${item.dataset.id}"]`, list) ?? item));
  }
  document.title = page.title;
}

const confirmThen = (title, text, label, act) => openForm(title, html("p", {}, text), label, act);

function move(control, place) {
  place(control.closest(".item"));
  control.focus();
  return saveOrder();
}

const ACTIONS = {
  earlier: (control) => move(control, (item) => item.previousElementSibling?.before(item)),
  later: (control) => move(control, (item) => item.nextElementSibling?.after(item)),
  async remove(control) {
    const [item, order] = [control.closest(".item"), shownIds()];
    const path = `/${id}/photos/${item.dataset.id}`;
    await change("DELETE", path);
    $("[data-action=remove]", item.nextElementSibling ?? item.previousElementSibling ?? item).focus();
    item.remove();
    const undo = () => Promise.all([change("PUT", path, { note: $("textarea", item).value }), saveOrder(order)]).then(() => location.reload(), report);
    offerAction("Removed", "Undo", undo);
  },
  empty: () => confirmThen("Remove all photos?", "Their notes go with them.", "Remove all", () => change("DELETE", `/${id}/photos`)),
  discard: () =>
    confirmThen("Delete this lightbox?", "Its notes go with it, and any client links to it end.", "Delete", async () => {
      await send("DELETE", `/lightboxes/${id}`);
      location.replace("/lightboxes");
    }),
  create: () => openForm("New lightbox", nameField("Name", "name", { autocomplete: "off" }), "Create", createAndOpen),
  saveCopy: () => createAndOpen({ name: $("#name").textContent, photos: shownIds() }),
  download: ({ href }) => allSaved().then(() => location.assign(href)), // With the note that was just typed.
  copyLink() {
    const name = ($("[name=name]", main)?.value || $("#name").textContent).trim();
    copy(`${location.origin}/lightbox${queryString({ ids: shownIds(), name })}`, "Link copied. It shows the public photos, without your notes.");
  },
  async print() {
    await Promise.allSettled($$("img", list).map((image) => Object.assign(image, { loading: "eager" }).decode()));
    print();
  },
  share() {
    const fields = [
      nameField("Who is it for?", "client", { autocomplete: "off" }),
      field("Days until it expires", html("input", { type: "number", name: "days", value: 14, min: 1, max: 365, required: "" })),
      checkbox("Grant full size, with no watermark", { name: "full_size" }),
      checkbox("Include unpublished photos", { name: "unpublished" }),
      html("p", { class: "hint" }, "Anyone who has the link sees this lightbox, with its notes and whatever you add later."),
    ];
    openForm("Share with a client", fields, "Create link", async (values) => {
      await asStaff("POST", `/lightboxes/${id}/links`, values);
      await redraw();
      setTimeout(() => $("[data-action=copyClientLink]").focus()); // Once the dialog has closed.
    });
  },
  copyClientLink: (control) => copy(location.origin + control.closest("li").dataset.url, "Client link copied"),
  revoke: (control) =>
    confirmThen("Revoke this link?", "It stops working at once, and cannot be brought back.", "Revoke link", async () => {
      await asStaff("DELETE", `/links/${control.closest("li").dataset.linkId}`);
      await redraw();
    }),
};

async function createAndOpen(lightbox) {
  location.assign(`/lightboxes/${(await change("POST", "", lightbox)).id}`);
}

main.addEventListener("click", (event) => {
  const control = event.target.closest("[data-action]");
  if (!control) return;
  event.preventDefault();
  Promise.resolve(ACTIONS[control.dataset.action](control)).catch(report);
});

function startEditing() {
  main.addEventListener("change", ({ target }) => {
    const item = target.closest(".item");
    if (item) $(".note", item).textContent = target.value;
    if (target.name === "name" && !target.value.trim()) target.value = $("#name").textContent;
    (item ? change("PUT", `/${id}/photos/${item.dataset.id}`, { note: target.value }) : change("PATCH", `/${id}`, { [target.name]: target.value })).catch(report);
  });
  addEventListener("pagehide", () => document.activeElement.blur()); // Saves a note that is still being typed.

  let dragged;
  list.addEventListener("dragstart", ({ target }) => (dragged = target.closest?.(".frame")?.closest(".item")));
  list.addEventListener("dragover", (event) => {
    const over = event.target.closest(".item");
    if (!dragged) return;
    event.preventDefault();
    if (over && over !== dragged) over[dragged.compareDocumentPosition(over) & Node.DOCUMENT_POSITION_FOLLOWING ? "after" : "before"](dragged);
  });
  list.addEventListener("drop", (event) => dragged && event.preventDefault());
  list.addEventListener("dragend", () => dragged && saveOrder().catch(report));

  // Bookmarks add to the lightbox that was looked at last.
  makeCurrent(id);
  addEventListener("focus", () => current()?.id === id || makeCurrent(id));
  let seen;
  watch(() => {
    if (current()?.id !== id) return;
    const now = JSON.stringify(current());
    if (now !== (seen ?? now) || current().photos.length !== shownIds().length) redraw().catch(() => {});
    seen = now;
  });
}

if (id) startEditing();
