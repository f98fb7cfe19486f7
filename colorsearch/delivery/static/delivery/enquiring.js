// The form for an enquiry.
import { $, html } from "../js/dom.js";
import { toast } from "../js/toast.js";
import { field, nameField, openForm } from "./dialogs.js";
import { send } from "./lightboxes.js";

let draft = {}; // Closing the form by accident loses nothing.

/** `ids` is a list such as "12,40", and may be empty. */
export function open(ids) {
  const photos = ids.split(",").filter(Boolean).map(Number);
  const kept = (name) => ({ value: draft[name] ?? "", oninput: ({ target }) => (draft[name] = target.value) });
  const placeholder = "What is it for, where will it appear, and by when do you need it?";
  const fields = [
    nameField("Your name", "name", { autocomplete: "name", ...kept("name") }),
    field("Your email", html("input", { type: "email", name: "email", required: "", autocomplete: "email", ...kept("email") })),
    field("Message", html("textarea", { name: "message", required: "", rows: 5, maxlength: 5000, placeholder, oninput: kept("message").oninput }, draft.message)),
  ];
  const about = ["Send an enquiry", "Enquire about this photo"][photos.length] ?? `Enquire about these ${photos.length} photos`;
  openForm(about, fields, "Send", async (values) => {
    await send("POST", "/enquiries", { ...values, photos, link: $("main").dataset.link });
    draft = { ...draft, message: "" };
    toast("Sent. The answer will come by email.");
  });
}
