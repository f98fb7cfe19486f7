// Modal dialogs and their fields. A dialog is made when it is wanted, and goes when it is closed.
import { $, button, html, icon, named } from "../js/dom.js";

const styles = html("link", { rel: "stylesheet", href: new URL("dialogs.css", import.meta.url) });
await new Promise((resolve) => {
  styles.onload = styles.onerror = resolve;
  document.head.append(styles);
});

export function openDialog(title, content, kind = "") {
  $("dialog.dialog")?.remove();
  const close = button({ class: "button quiet square", ...named("Close"), onclick: () => dialog.close() }, icon("close"));
  const head = html("div", { class: "dialog-head" }, html("h2", { id: "dialog-title" }, title), close);
  const dialog = html("dialog", { class: `dialog ${kind}`, "aria-labelledby": "dialog-title", onclose: () => dialog.remove() }, head, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const field = (label, control) => html("label", { class: "field" }, label, control);

export const checkbox = (label, properties) => html("label", { class: "check" }, html("input", { type: "checkbox", ...properties }), label);

/** `submit` gets the fields' values. If it throws, the form stays open with what was typed, and says why. */
export function openForm(title, content, submitLabel, submit) {
  const fault = html("p", { class: "fault", role: "alert" });
  const go = html("button", { class: "button primary" }, submitLabel);
  async function onsubmit(event) {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    }
    go.disabled = false;
  }
  const dialog = openDialog(title, html("form", { class: "dialog-form", onsubmit }, content, fault, go));
  $("input, textarea", dialog)?.focus();
}

export const nameField = (label, name, properties) => field(label, html("input", { type: "text", name, required: "", maxlength: 100, ...properties }));
