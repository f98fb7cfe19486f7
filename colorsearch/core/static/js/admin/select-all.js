// The box that ticks all the others of its form.

document.getElementById("select-all")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[name=_selected_action]")) box.checked = target.checked;
});
