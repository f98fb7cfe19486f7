// Sends the chosen pictures as one file and a manifest: any number of them fit, and each keeps its folder.
const form = document.getElementById("load-products");

form.addEventListener("formdata", ({ formData }) => {
  const files = ["pictures", "folder"].flatMap((name) => [...form.elements[name].files]);
  formData.delete("pictures");
  formData.delete("folder");
  formData.delete("manifest");
  if (!files.length) return;
  formData.set("pictures", new Blob(files), "pictures");
  formData.set("manifest", JSON.stringify(files.map((file) => [file.webkitRelativePath || file.name, file.size])));
});

function showBusy(busy) {
  form.querySelector("[type=submit]").disabled = busy;
  form.querySelector("[role=status]").textContent = busy ? "Loading…" : "";
}

form.addEventListener("submit", () => showBusy(true));
addEventListener("pageshow", () => showBusy(false));
